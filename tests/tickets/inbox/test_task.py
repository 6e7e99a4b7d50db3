import re

from django import forms
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client

from tests.support.databases import on_postgres
from tests.support.purchases import Purchase, task_of
from tickets import Field, engine
from tickets.models import Step

pytestmark = on_postgres

TYPED = {"sign-cost_centre": "<b>4711</b>"}
KEPT = 'value="&lt;b&gt;4711&lt;/b&gt;"'


def status_of(ticket):
    ticket.refresh_from_db()
    return ticket.status


def test_a_task_is_done_once_and_leads_on_to_the_next(purchases, visit):
    first, second = purchases.new(item="<i>Lamp</i>", amount=70), purchases.new()
    page = visit(purchases.manager, first)
    assert "Item <i>Lamp</i> Amount 70" in page.text and "<i>" not in page.html
    assert "Assigned to manager" in page.text

    done = page.press("Approve")
    assert "“Approve” is done." in done.text and status_of(first) == "APPROVED"
    assert "Nothing was done again" in page.press("Approve").text
    assert Step.objects.filter(action="approve").count() == 1
    last = done.follow("Next task")
    assert last.path == f"/inbox/{second.pk}/"
    assert "No other task is waiting for you" in last.press("Approve").text

    old_link = page.visitor.open(first)
    assert "Your last step was “Approve”" in old_link.text and "is done." not in old_link.text


def test_a_hidden_task_is_answered_as_one_that_does_not_exist(purchases, visit):
    hidden, own = purchases.new(), purchases.new("APPROVED")
    page = visit(purchases.clerk, own)
    answers = set()
    for pk in (hidden.pk, 999, 10**30):
        for address in (f"{pk}/", f"{pk}/reassign/"):
            page.path = f"/inbox/{address}"
            for each in (page.visitor.open(address), page.press("Sign"), page.press("Claim")):
                answers.add((each.status, re.sub('value="[^"]+"', "", each.html)))
    [(status, text)] = answers
    assert status == 404 and "If a mail led you here" in text


def test_whoever_only_reads_a_task_is_not_given_its_forms(purchases, visit):
    page = visit(purchases.lead, purchases.new("APPROVED"))
    assert "You can read this task, but not act on it." in page.text
    token = page.visitor.client.cookies["csrftoken"].value
    form = {"action": "sign", "stay": 1, "csrfmiddlewaretoken": token}
    refused = page.visitor.client.post(page.path, form)
    assert refused.status_code == 403 and "Cost centre" not in page.text + refused.text


def test_a_claim_has_one_winner_and_the_other_keeps_what_they_typed(purchases, visit):
    ticket = purchases.new("APPROVED")
    User.objects.filter(username="clerk").update(first_name="The", last_name="Clerk")
    winner, loser = visit(purchases.clerk, ticket), visit(purchases.colleague, ticket)
    claimed = winner.press("Claim")
    assert "You have claimed this task." in claimed.text
    assert "You did not get this task. The Clerk has this task." in loser.press("Claim").text
    refused = loser.press("Sign", TYPED)
    assert "The Clerk has this task" in refused.text and KEPT in refused.html
    assert "<button disabled>Sign" in refused.html

    assert "is released" in claimed.press("Release").text
    assert task_of(ticket).assignee is None


def test_a_ticket_that_has_moved_out_of_sight_keeps_what_was_typed(purchases, visit):
    ticket = purchases.new("APPROVED")
    page = visit(purchases.clerk, ticket)
    engine.act(ticket, "sign", by=purchases.colleague)
    late = page.press("Sign", TYPED)
    assert "Meanwhile colleague moved it" in late.text and KEPT in late.html
    assert "Meanwhile colleague moved it" in page.press("Claim").text
    assert page.visitor.open(ticket).status == 404


def test_an_old_form_does_not_show_what_the_subject_has_become(purchases, visit):
    class Check(forms.Form):
        item = forms.CharField(disabled=True)
        remark = forms.CharField()

        def __init__(self, *args, subject, **kwargs):
            super().__init__(*args, initial={"item": subject.item}, **kwargs)

    purchases.type.move("check", source="APPROVED", permission="tickets.add_note", form=Check)
    ticket = purchases.new("APPROVED")
    page = visit(purchases.clerk, ticket)
    assert 'value="Desk"' in page.html
    engine.act(ticket, "sign", by=purchases.colleague)
    Purchase.objects.update(item="Yacht")
    late = page.press("Check", {"check-remark": "<b>Fine</b>"})
    assert "Meanwhile colleague" in late.text and "Remark <b>Fine</b>" in late.text
    assert "Yacht" not in late.html


def test_an_error_stands_in_its_own_form_which_keeps_its_place(purchases, visit):
    purchases.type.move(
        "query",
        source="APPROVED",
        target="ASKED",
        permission="tickets.add_note",
        arguments=[Field("why"), Field("amount", "number")],
    )
    page = visit(purchases.clerk, purchases.new("APPROVED"))
    assert "<summary>Query" in page.html
    back = page.press("Query", {"query-why": "Too dear", "query-amount": "lots"})
    assert "<summary>Query" not in back.html and 'value="Too dear"' in back.html
    assert back.html.count("autofocus") == 1 and "<title>Not done: " in back.html
    assert back.html.index(">Sign</button>") < back.html.index("Enter a number")


def test_a_form_outlives_an_expired_login(purchases, visit):
    ticket = purchases.new("APPROVED")
    page = visit(purchases.clerk, ticket)
    Session.objects.all().delete()
    expired = page.press("Sign", TYPED)
    assert "Your login has expired" in expired.text and "<b>4711</b>" in expired.text
    assert f'href="/login/?next=/inbox/{ticket.pk}/"' in expired.html

    page.visitor.client.force_login(purchases.clerk)
    again = page.visitor.open(ticket)
    assert KEPT in again.html and status_of(ticket) == "APPROVED"
    assert "“Sign” is done." in again.press("Sign", TYPED).text


def test_a_kept_form_has_no_secret_and_is_for_its_own_user_alone(purchases, visit):
    purchases.type.move(
        "seal",
        source="APPROVED",
        target="SIGNED",
        permission="tickets.add_note",
        arguments=[Field("note"), Field("pin", secret=True)],
    )
    ticket = purchases.new("APPROVED")
    page = visit(purchases.clerk, ticket)
    Session.objects.all().delete()
    expired = page.press("Seal", {"seal-note": "Private", "seal-pin": "hunter2"})
    stored = str(dict(page.visitor.client.session))
    assert "Private" in stored and "hunter2" not in stored + expired.html
    page.visitor.client.force_login(purchases.colleague)
    assert "Private" not in page.visitor.open(ticket).html


def test_a_post_without_its_csrf_token_never_acts(purchases, visit):
    ticket = purchases.new("APPROVED")
    page = visit(purchases.clerk, ticket)
    void = {"csrfmiddlewaretoken": "x" * 64}
    back = page.press("Sign", TYPED | void)
    assert "This page was out of date" in back.text and KEPT in back.html
    assert page.press("Sign", TYPED | void | {"shown": ""}).status == 403
    assert page.press("Claim", void).status == 403
    assert status_of(ticket) == "APPROVED" and task_of(ticket).assignee is None

    stranger = Client().post(page.path, {"action": "sign", "stay": 1, **TYPED})
    assert stranger.status_code == 302 and not stranger.cookies
