"""No event, and no number of events, leaves a ticket beyond help."""

import re

import pytest
from django.test import Client

from handlers.record import Effects, Looked, Record
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.jobs import WORKING
from tests.support.leases import Lease
from tickets import Refused
from tickets.diagnosis import diagnose
from tickets.engine import create, events, send_event

pytestmark = on_sqlite

DESK = "/admin/tickets/ticket"


@pytest.fixture
def ticket(jobs):
    return create(jobs[0], by="test")


@pytest.fixture
def support(database):
    return logged_in("Support")


def logged_in(group):
    client = Client()
    client.force_login(member_of(group))
    return client


def send(ticket, name, id, **payload):
    return send_event(ticket, name, id=str(id), payload=payload, by="test")


def fail_after_taking_the_first(api, code="division_by_zero"):
    lease = Lease(api, WORKING)
    first = lease.context["events"][0]
    steps = [Looked(first["name"], first["id"])]
    lease.report(Record("processing_error", steps=steps, error_code=code, error="It failed."))


def pick(client, ticket, *chosen):
    ids = ",".join(str(event.pk) for event in chosen)
    form = {"ticket": ticket.pk, "events": ids, "reason": "Junk."}
    return client.post(f"{DESK}/set_aside/", form, follow=True)


def test_the_event_that_fails_a_handler_is_named_and_set_aside_once(ticket, jobs, support, api):
    send(ticket, "reply", "wrong"), send(ticket, "reply", "corrected")
    fail_after_taking_the_first(jobs[1])
    assert "the event reply (id wrong)" in diagnose(ticket.pk).summary
    wrong = ticket.events.get(sender_id="wrong")
    page = support.get(f"{DESK}/{ticket.pk}/change/").text
    assert re.search(r'name="events" value="([0-9,]+)"', page)[1] == str(wrong.pk)

    assert "Set aside: 1 event" in pick(support, ticket, wrong).text
    assert "had left the inbox" in pick(support, ticket, wrong).text

    [note] = ticket.notes.all()
    assert (note.actor, note.text) == ("user:support", "Junk.")
    assert note.arguments == {"events": "reply (id wrong)"}
    listed = api.get(f"tickets/{ticket.pk}/events/").json()["results"]
    assert [each["state"] for each in listed] == ["set_aside", "waiting"]
    [left] = Lease(jobs[1], WORKING).context["events"]
    assert ticket.events.get(pk=left["id"]).sender_id == "corrected"
    assert send(ticket, "reply", "wrong") == "duplicate"


@pytest.mark.parametrize("code", ["transport", "busy", "action_timeout"])
def test_no_event_is_blamed_for_trouble_in_the_backend(ticket, jobs, code):
    send(ticket, "reply", "good")
    fail_after_taking_the_first(jobs[1], code)
    assert "aside" not in diagnose(ticket.pk).next_step


def test_a_pass_under_way_cannot_act_on_an_event_that_was_set_aside(ticket, jobs, support):
    send(ticket, "reply", "wrong")
    lease, event = Lease(jobs[1], WORKING), ticket.events.get()
    assert "Set aside: 1 event" in pick(support, ticket, event).text
    assert lease.act("finish", Effects(taken=[event.pk])) == [("stale", "stale")]
    assert "events" not in Lease(jobs[1], WORKING).context


def test_setting_aside_needs_the_right_and_the_events_own_ticket(ticket, jobs, support):
    send(ticket, "reply", "one")
    event = ticket.events.get()
    assert pick(logged_in("Handler author"), ticket, event).status_code == 403
    pick(support, create(jobs[0], by="test"), event)
    assert ticket.events.get().used_at is None


@pytest.mark.parametrize("size", [0, 15_000])
def test_a_flood_shuts_out_only_its_own_kind_until_it_is_set_aside(ticket, support, size):
    def flood():
        for number in range(events.MAX_WAITING + 1):
            send(ticket, "ping", number, junk="x" * size)

    with pytest.raises(Refused, match="An inbox holds"):
        flood()
    junk = list(ticket.events.all())
    assert [send(ticket, name, name) for name in ("reply", "cancel")] == ["waiting"] * 2
    assert f"All {len(junk)} named ping" in support.get(f"{DESK}/{ticket.pk}/change/").text
    pick(support, ticket, *junk)
    assert send(ticket, "ping", "another") == "waiting"
