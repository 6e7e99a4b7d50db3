import pytest
from django import forms
from django.contrib.auth.models import Permission
from msgspec.structs import replace

from tests.codegen.build import handler, require
from tests.support.backend import client_for
from tests.support.forms import hidden_inputs
from tests.support.publishing import publish
from tests.support.purchases import DECIDE
from tickets import Field, Refused, Status, TicketType
from tickets.diagnosis import diagnose
from tickets.engine import act, create
from tickets.models import Ticket
from tickets.simulation.forecast import Press, advised, forecast

TICKETS = "/admin/tickets/ticket/"


@pytest.fixture
def desk(purchases, client):
    """The manager, as staff."""
    user = purchases.manager
    user.is_staff = True
    user.save()
    user.user_permissions.add(Permission.objects.get(codename="view_ticket"))
    client.force_login(user)
    return client


@pytest.fixture
def quotes(purchases):
    made = []

    @purchases.type.action(
        "quote",
        source="ASKED",
        permission=DECIDE,
        refusals=["too_dear"],
        # The desk's own inputs have these names too.
        arguments=[Field("next", "money", currency="EUR"), Field("tickets", optional=True)],
    )
    def quote(purchase, call):
        if call.arguments["next"].amount > purchase.amount:
            raise Refused("too_dear", "That is over the budget.", argument="next")
        made.append((purchase.item, str(call.arguments["next"].amount)))

    return made


def send(desk, page, **typed):
    return desk.post(f"{TICKETS}operate/", hidden_inputs(page.text) | typed, follow=True)


def open_form(desk, ticket, name, **typed):
    page = desk.get(f"{TICKETS}{ticket.pk}/change/")
    assert f'name="form_of" value="action-{name}"' in page.text
    return send(desk, page, form_of=f"action-{name}", **typed)


def choose(desk, name, *tickets):
    data = {"action": f"action-{name}", "_selected_action": [each.pk for each in tickets]}
    return desk.post(TICKETS, data, follow=True)


def status_of(ticket):
    return Ticket.objects.get(pk=ticket.pk).status


def test_a_form_keeps_its_text_until_it_acts_once(purchases, desk, quotes):
    ticket = purchases.new()
    page = send(desk, open_form(desk, ticket, "quote"), **{"quote-next": "1 200"})
    assert 'id="id_quote-next_error">That is over the budget.' in page.text
    assert 'value="1 200"' in page.text
    done = send(desk, page, **{"quote-next": "12,50"})
    assert done.redirect_chain == [(f"{TICKETS}{ticket.pk}/change/", 302)]
    assert "Quote: done for" in done.text
    assert "was sent already" in send(desk, page, **{"quote-next": "12,50"}).text
    assert quotes == [("Desk", "12.50")]


def test_a_form_says_who_has_moved_the_ticket(purchases, desk, quotes):
    ticket = purchases.new(manager=purchases.clerk)
    page = open_form(desk, ticket, "quote")
    act(ticket, "approve", by=purchases.clerk)
    page = send(desk, page, **{"quote-next": "7"})
    assert "Meanwhile clerk moved it to “Approved”" in page.text
    assert 'value="7"' in page.text
    assert quotes == []


def test_buttons_follow_the_rule_for_this_ticket(purchases, desk):
    mine, other = purchases.new(), purchases.new(manager=purchases.clerk)
    page = desk.get(f"{TICKETS}{other.pk}/change/").text
    assert "action-approve" not in page
    assert "“Approve” is only for the person who has the task." in page
    send(desk, open_form(desk, mine, "approve"))
    assert status_of(mine) == "APPROVED"


def test_a_bulk_action_leaves_out_what_the_rule_forbids(purchases, desk):
    *mine, other = purchases.new(), purchases.new(), purchases.new(manager=purchases.clerk)
    assert "Nothing was changed. 1 will be left alone" in choose(desk, "approve", other).text
    page = choose(desk, "approve", *mine, other)
    assert "1 will be left alone" in page.text
    send(desk, page)
    assert [status_of(each) for each in (*mine, other)] == ["APPROVED", "APPROVED", "ASKED"]


def test_a_bulk_form_comes_back_for_those_that_were_refused(purchases, desk, quotes):
    cheap, dear = purchases.new(item="Pen", amount=5), purchases.new()
    page = send(desk, choose(desk, "quote", cheap, dear), **{"quote-next": "50"})
    assert hidden_inputs(page.text)["tickets"] == f"{cheap.pk}:1"
    assert 'value="50"' in page.text
    send(desk, page, **{"quote-next": "4"})
    assert quotes == [("Desk", "50"), ("Pen", "4")]


def test_a_reason_alone_still_acts_or_is_carried_to_the_form(purchases, desk):
    arguments = [Field("reason"), Field("until", format="date", optional=True)]
    purchases.type.move("defer", source="ASKED", permission=DECIDE, arguments=arguments)
    ticket = purchases.new()
    assert 'value="Away"' in open_form(desk, ticket, "defer", reason="Away").text
    data = {"operation": "action-defer", "tickets": f"{ticket.pk}:1", "reason": "Away"}
    desk.post(f"{TICKETS}operate/", data)
    assert ticket.notes.get(action="defer").arguments == {"reason": "Away"}


def test_a_form_that_knows_its_subject_is_no_bulk_action(purchases, desk):
    class Rename(forms.Form):
        item = forms.CharField()

        def __init__(self, *args, subject, **kwargs):
            super().__init__(*args, initial={"item": subject.item}, **kwargs)

    purchases.type.move(
        "rename", source="ASKED", permission=DECIDE, arguments=[Field("item")], form=Rename
    )
    ticket = purchases.new()
    assert "action-rename" not in desk.get(TICKETS).text
    page = open_form(desk, ticket, "rename")
    assert 'value="Desk"' in page.text
    send(desk, page, **{"rename-item": "Chair"})
    assert ticket.notes.get(action="rename").arguments == {"item": "Chair"}


def test_a_reason_that_the_action_has_no_place_for_is_not_dropped_in_silence(purchases, desk):
    assert (
        "not be recorded: “Fine”" in open_form(desk, purchases.new(), "approve", reason="Fine").text
    )


def test_advice_says_when_its_step_is_not_the_users_to_take(purchases):
    diagnosis = replace(diagnose(purchases.new().pk), next_step="Press “Approve”.")
    assert advised(diagnosis, by=purchases.manager).next_step == "Press “Approve”."
    assert advised(diagnosis, by=purchases.clerk).next_step.endswith("who has the task.")


def test_a_forecast_uses_what_was_typed(purchases, quotes):
    purchases.type.forecast = True
    given = {"next": {"amount": "500", "currency": "EUR"}}
    press = Press("quote", purchases.type.actions["quote"], arguments=given)
    assert "over the budget" in forecast(purchases.new(), press, by=purchases.manager).refused


def test_a_refusal_names_its_field_in_the_api(purchases, quotes):
    body = {"arguments": {"next": {"amount": "500", "currency": "EUR"}}}
    answer = client_for(purchases.manager).post(f"tasks/{purchases.new().pk}/actions/quote/", body)
    assert answer.status_code == 409
    assert answer.json()["fields"] == {"next": ["That is over the budget."]}


def test_a_filled_form_shows_what_a_handler_would_do_next_before_it_acts(purchases, desk):
    purchases.type.forecast = True
    purchases.type.move("refer", source="APPROVED", target="ASKED", capability="refer")
    arguments = [Field("limit", "number")]
    purchases.type.move(
        "allow", source="ASKED", target="APPROVED", permission=DECIDE, arguments=arguments
    )
    publish(handler(require("refer"), queue="purchase:APPROVED"), "approved")
    ticket = purchases.new()
    page = send(desk, open_form(desk, ticket, "allow"), **{"allow-limit": "70"})
    assert "Nothing has been changed yet" in page.text and 'value="70"' in page.text
    assert status_of(ticket) == "ASKED"
    send(desk, page, **{"allow-limit": "70"})
    assert ticket.moves.get(action="allow").arguments == {"limit": 70}


def test_a_form_for_tickets_of_several_types_is_refused_on_the_list(purchases, desk, quotes):
    chore = TicketType("chore", statuses=[Status("OPEN"), Status("OVER", final=True)])
    mine, other = purchases.new(), create(chore, by="test")
    page = choose(desk, "quote", mine, other)
    assert page.status_code == 200 and "Choose tickets of one type" in page.text
    assert "is not yours to do for this type" in choose(desk, "quote", other).text

    arguments = [Field("reason"), Field("until", format="date", optional=True)]
    purchases.type.move("defer", source="ASKED", permission=DECIDE, arguments=arguments)
    chore.move("defer", source="OPEN", permission=DECIDE, arguments=arguments)
    page = choose(desk, "defer", mine, other)
    assert "Choose tickets of one type" in send(desk, page, form_of="action-defer").text
    send(desk, page, operation="action-defer", reason="Away")
    assert [each.notes.filter(action="defer").count() for each in (mine, other)] == [1, 1]
