"""An incident's page lists its tickets, and retries them all."""

import re

import pytest
from django.contrib.auth.models import Permission, User
from django.test import Client

from tests.codegen import build
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.payments import FINISH, calling
from tickets.desk import incidents
from tickets.engine import controls
from tickets.engine.actors import Actor
from tickets.models import Incident, Note


def browser(user):
    client = Client()
    client.force_login(user)
    return client


def holder_of(*codenames):
    user = User.objects.create_user("-".join(codenames), is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    return browser(user)


def address(view="change"):
    return f"/admin/tickets/incident/{Incident.objects.earliest('pk').pk}/{view}/"


def retry(client, **fields):
    page = client.post(address("retry"), {"reason": "Mended", **fields}, follow=True)
    return page, [each.message for each in page.context["messages"]]


def listed(page):
    return [int(pk) for pk in re.findall(r"/tickets/ticket/(\d+)/change/", page.text)]


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    monkeypatch.setattr(incidents, "BUDGET_SECONDS", 3600)


@pytest.fixture
def stopped(payments, usher, monkeypatch):
    """Five tickets whose call has failed for good, at a service that is mended since."""
    monkeypatch.setattr(incidents, "CHUNK", 2)
    payments.answer_with(lambda request: 400)
    payments.handler(calling("charge", failed=()), FINISH)
    tickets = payments.start(5)
    usher.skip(seconds=70)
    payments.answer_with(lambda request: (200, {"receipt": "r-1"}, {}))
    return [each.pk for each in tickets]


@on_sqlite
def test_it_shows_the_cause_and_pages_through_the_tickets(stopped, monkeypatch):
    monkeypatch.setattr(incidents, "PAGE", 3)
    support = browser(member_of("Support"))
    first = support.get(address())
    second = support.get(address() + re.search(r'href="(\?after=\d+)"', first.text)[1])
    assert (listed(first), listed(second)) == (stopped[:3], stopped[3:])
    assert "failed with http_400" in first.text and "Next page" not in second.text
    assert Incident.objects.get().example.startswith('block "')
    assert "block &quot;" not in first.text + support.get("/admin/tickets/incident/").text
    assert listed(support.get(address(), {"after": "9" * 30})) == stopped[:3]


def test_it_retries_them_all_once(payments, usher, stopped):
    support = browser(member_of("Support"))
    assert retry(support)[1] == ["Made due for another try: 5 tickets."]
    assert retry(support)[1] == ["Left alone: 5 tickets. It is due for another try already."]
    usher.run()
    assert (payments.statuses(), Note.objects.filter(ticket__in=stopped).count()) == (
        ["DONE"] * 5,
        5,
    )
    assert "Retry all" not in support.get(address()).text
    assert retry(support)[1] == ["Nothing was changed. No ticket is left to retry."]


@on_sqlite
def test_when_time_runs_out_the_next_press_goes_on_from_there(stopped, monkeypatch):
    monkeypatch.setattr(incidents, "BUDGET_SECONDS", 0)
    support = browser(member_of("Support"))
    page, said = retry(support)
    assert "the last 3 tickets" in said[1]
    monkeypatch.setattr(incidents, "BUDGET_SECONDS", 3600)
    done_to = re.search(r'name="done_to" value="(\d+)"', page.text)[1]
    assert retry(support, done_to=done_to)[1] == ["Made due for another try: 3 tickets."]


@on_sqlite
def test_it_rechecks_where_no_call_failed_and_leaves_a_paused_ticket(payments, usher):
    payments.handler(calling("charge"), build.require("finish"))
    payments.ledger_is_down = True
    _, paused = payments.start(2)
    usher.skip(seconds=70)
    payments.ledger_is_down = False
    controls.control("pause", {paused.pk: 1}, Actor("test"), "Disputed")
    assert retry(browser(member_of("Support")))[1] == [
        "Made due for another try: 1 ticket.",
        "Left alone: 1 ticket. It is paused.",
    ]
    usher.run()
    assert (payments.statuses(), len(payments.service.requests)) == (["DONE", "OPEN"], 2)


@on_sqlite
def test_it_keeps_to_the_users_rights(stopped):
    onlooker = holder_of("view_incident")
    page = onlooker.get(address())
    assert (listed(page), "Retry all" in page.text) == ([], False)
    assert onlooker.post(address("retry"), {"reason": "Mended"}).status_code == 403
    [said] = retry(holder_of("view_incident", "view_ticket", "recheck_ticket"))[1]
    assert said == "Left alone: 5 tickets. This needs the permission tickets.settle_call."
