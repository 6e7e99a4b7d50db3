from datetime import timedelta
from functools import partial

import psycopg
import pytest
from django.test import Client

from handlers.record import Acted, Answer, Effects, Looked, Record
from tests.support.databases import on_postgres, on_sqlite
from tests.support.jobs import WORKING
from tests.support.leases import Lease, together
from tickets.engine import act, create
from tickets.links import confirmation_link


@pytest.fixture
def ticket(jobs):
    return create(jobs[0], by="test")


@pytest.fixture
def link(ticket, settings):
    settings.USHER_PUBLIC_URL = "http://testserver/"
    question, week = "Is <b>this</b> you?", timedelta(weeks=1)
    return confirmation_link(
        ticket, "reply", expires=week, question=question, payload={"ok": True}, then="/next/"
    )


@on_sqlite
def test_opening_a_link_only_asks(ticket, link):
    page = Client().get(link)
    assert "Is &lt;b&gt;this&lt;/b&gt; you?" in page.text and "<button" in page.text
    assert (page["Referrer-Policy"], ticket.events.count()) == ("no-referrer", 0)


def test_a_link_works_once_even_in_a_race(ticket, link):
    posts = [partial(Client(enforce_csrf_checks=True).post, link) for _ in range(3)]
    assert sorted(page.status_code for page in together(*posts)) == [200, 410, 410]
    assert [(event.name, event.payload) for event in ticket.events.all()] == [
        ("reply", {"ok": True})
    ]
    page = Client().get(link)
    assert "Already confirmed" in page.text and '<a href="/next/">' in page.text


@on_postgres
def test_a_link_whose_ticket_stays_locked_offers_its_button_again(database, ticket, link, settings):
    settings.USHER_LOCK_TIMEOUT_SECONDS = 0.05
    with psycopg.connect(database) as other:
        other.execute("SELECT 1 FROM tickets_ticket FOR UPDATE")
        page = Client().post(link)
    assert page.status_code == 503 and "<button" in page.text
    assert Client().post(link).status_code == 200


@on_sqlite
@pytest.mark.parametrize("spoiled", ["has expired", "no longer needed", "not valid"])
def test_a_link_that_cannot_work_says_why(ticket, link, clock, spoiled):
    if spoiled == "has expired":
        clock.advance(weeks=1, seconds=1)
    elif spoiled == "no longer needed":
        act(ticket, "finish", by="test")
    else:
        link = f"{link[:-3]}/"
    for page in (Client().get(link), Client().post(link)):
        assert spoiled in page.text and "<button" not in page.text
    assert not ticket.events.exists()


@on_sqlite
def test_a_link_whose_matter_ended_in_time_never_says_to_start_again(ticket, link, clock):
    act(ticket, "finish", by="test")
    clock.advance(weeks=2)
    assert "no longer needed" in Client().get(link).text


@on_sqlite
def test_a_confirmation_that_no_handler_took_is_said_to_have_had_no_effect(ticket, link):
    Client().post(link)
    act(ticket, "finish", by="test")
    assert "had no effect" in Client().get(link).text


@on_sqlite
@pytest.mark.parametrize(
    ("result", "title"), [("ok", "Already confirmed"), ("refused", "This link has been used")]
)
def test_a_confirmation_that_led_to_a_refusal_is_not_called_confirmed(
    jobs, ticket, link, result, title
):
    Client().post(link)
    event = ticket.events.get().pk
    steps = [Looked("reply", event), Acted("note", Answer(result))]
    record = Record("waiting", steps=steps, awaiting=["reply"], effects=Effects(taken=[event]))
    Lease(jobs[1], WORKING).report(record)
    assert f"<h1>{title}" in Client().get(link).text
