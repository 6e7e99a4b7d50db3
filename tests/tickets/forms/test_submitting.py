import pytest
from django.contrib.auth.models import User

from tests.support.purchases import DECIDE
from tickets import BadArguments, Field, Refused, forms
from tickets.engine import act
from tickets.models import Note


@pytest.fixture
def calls(purchases):
    made = []

    @purchases.type.action(
        "query",
        source="ASKED",
        permission=DECIDE,
        refusals=["closed"],
        arguments=[Field("text", format="long"), Field("pin", secret=True, optional=True)],
    )
    def query(purchase, call):
        match call.arguments["text"]:
            case "short":
                raise BadArguments("too_short", "Say more.", argument="text")
            case "<late>":
                raise Refused("closed", "The books are closed.")
            case "again":
                call.nothing_to_do("That was asked before.")
            case _:
                made.append(dict(call.arguments))

    return made


def test_a_form_that_is_sent_twice_acts_once_though_the_ticket_stays(purchases, page, calls):
    ticket = purchases.new()
    served = page(ticket, "query")
    first, second = served.send(text="Why?"), served.send(text="Why?")
    assert (first.done, first.repeated, second.done, second.repeated) == (True, False, True, True)
    assert second.message.startswith(first.message)
    assert Note.objects.filter(action="query").count() == len(calls) == 1
    assert not page(ticket, "query").send(text="Why?").repeated


def test_a_repeat_of_a_move_is_not_taken_for_someone_elses(purchases, page):
    served = page(purchases.new(), "approve")
    assert [served.send().done, served.send().done] == [True, True]


def test_a_refusal_keeps_all_but_secrets_and_can_be_sent_again(purchases, page, calls):
    served = page(purchases.new(), "query")
    result = served.send(text="<late>", pin="s3cret")
    assert (result.done, result.message) == (False, "“Query” was not done. The books are closed.")
    assert "&lt;late&gt;</textarea>" in served.html
    assert "s3cret" not in served.html
    assert not served.send(text="<late>", pin="s3cret").repeated
    assert served.send(text="again").message == "Nothing was changed. That was asked before."
    assert served.send(text="One\r\ntwo", pin=" s3cret").done
    assert calls == [{"text": "One\ntwo", "pin": " s3cret"}]


def test_a_functions_error_stands_beside_its_field(purchases, page, calls):
    served = page(purchases.new(), "query")
    assert served.send(text="short").form.form.errors == {"text": ["Say more."]}
    assert 'aria-describedby="id_query-text_error"' in served.html
    assert 'id="id_query-text_error">Say more.' in served.html


def test_a_ticket_that_has_moved_says_who_moved_it_and_where(purchases, page, calls, clock):
    ticket = purchases.new()
    served = page(ticket, "query", purchases.clerk)
    act(ticket, "approve", by=purchases.manager)
    User.objects.filter(username="manager").update(first_name="The", last_name="Manager")
    clock.advance(minutes=3)
    message = served.send(text="My words").message
    assert "Meanwhile The Manager moved it to “Approved”, 3 minutes ago." in message
    assert "My words" in served.html
    assert "<button disabled>" in served.html
    assert 'name="shown"' not in served.html
    assert calls == []


def test_the_rule_is_told(purchases, page):
    result = page(purchases.new(), "approve", purchases.clerk).send()
    assert "only for the person who has the task" in result.message
    assert not result.form.can_send


def test_the_proof_of_a_served_form_fits_one_user_ticket_and_stay(purchases, page):
    ticket = purchases.new()
    served = page(ticket, "approve")
    assert forms.was_shown(served.request(), ticket.pk)
    assert not forms.was_shown(served.request(), ticket.pk + 1)
    served.user = purchases.clerk
    assert not forms.was_shown(served.request(), ticket.pk)
    served.user, served.hidden["stay"] = purchases.manager, "2"
    assert not forms.was_shown(served.request(), ticket.pk)


def test_no_error_quotes_a_secret(purchases, page):
    limit = Field("limit", "number", secret=True)
    purchases.type.move("cap", source="ASKED", permission=DECIDE, arguments=[limit])
    served = page(purchases.new(), "cap")
    assert served.send(limit="7,654").form.form.errors == {"limit": ["This is not valid."]}
    assert "7,654" not in served.html
