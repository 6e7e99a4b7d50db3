"""The inbox, effects, and the generic API."""

from functools import partial

import pytest

from handlers.record import Effects, Progress, Record
from tests.support.backend import client_for, member_of
from tests.support.databases import on_sqlite
from tests.support.jobs import RESTING, WORKING
from tests.support.leases import Lease, together
from tickets import Event, Field, Refused, Status, TicketError, TicketType
from tickets.desk.timeline import timeline
from tickets.diagnosis import diagnose
from tickets.engine import create, events, send_event, wake
from tickets.models import Ticket

OK, STALE = [("ok", "")], [("stale", "stale")]


@pytest.fixture
def ticket(jobs):
    return create(jobs[0], by="test", key="A-1", inputs={"size": 3})


@pytest.fixture
def claim(jobs):
    return lambda queue=WORKING: Lease(jobs[1], queue)


def send(ticket, name="reply", id="e1", **payload):
    return send_event(ticket, name, id=id, payload=payload, by="test")


def now(ticket):
    return Ticket.objects.get(pk=ticket.pk)


def shown(ticket):
    entries, _ = timeline(now(ticket), None)
    return sorted(entry.title for entry in entries if entry.kind.startswith("event"))


def test_an_early_event_waits_and_is_taken_once(ticket, claim):
    assert send(ticket, ok=True) == "waiting"
    lease = claim()
    [event] = lease.context["events"]
    assert (event["payload"], lease.context["input"]) == ({"ok": True}, {"size": 3})
    assert lease.act("again", Effects(taken=[event["id"]])) == OK
    assert "events" not in claim().context


def test_a_dotted_field_is_checked_where_blocks_read_it(own_types, database):
    paid = Event("paid", (Field("buyer.name"),))
    ticket = create(TicketType("bill", statuses=[Status("OPEN")], events=[paid]), by="test")
    with pytest.raises(TicketError, match=r"buyer\.name is required"):
        send(ticket, "paid", **{"buyer.name": "Ada"})
    assert send(ticket, "paid", buyer={"name": "Ada"}) == "waiting"


def test_an_event_wakes_a_wait_that_has_no_deadline(ticket, claim, clock):
    claim().wait("reply")
    assert now(ticket).due_at is None
    why = diagnose(ticket.pk)
    assert why.code == "waiting_for_event"
    assert "waits for the event reply, with no deadline" in why.summary
    send(ticket)
    assert now(ticket).due_at == clock.now


def test_racing_repeats_of_an_event_are_one(ticket):
    assert sorted(together(*[partial(send, ticket)] * 5)) == ["duplicate"] * 4 + ["waiting"]
    assert shown(ticket) == ["Event reply: duplicate, 4 times", "Event reply: waiting"]


def test_the_desk_says_what_became_of_each_event(ticket, claim, clock):
    send(ticket, "ping", "old")
    clock.advance(seconds=60)
    send(ticket), send(ticket, "cancel", "c")
    lease = claim()
    assert [event["name"] for event in lease.context["events"]] == ["reply", "cancel"]
    lease.act("finish", Effects(taken=[lease.context["events"][0]["id"]]))
    assert send(ticket, id="e2") == "late"
    assert shown(ticket) == [
        "Event cancel: late",
        "Event ping: expired",
        "Event reply: late",
        "Event reply: used",
    ]
    assert now(ticket).due_at is None


def test_a_timeout_never_beats_an_accepted_reply(ticket, claim, clock):
    lease, timed_out = claim(), Effects(missed=["reply"], memory={"late": True})
    send(ticket)
    assert lease.act("rest", timed_out) == STALE
    lease.report(Record("stale"))
    assert (now(ticket).status, now(ticket).due_at, now(ticket).memory) == (
        "WORKING",
        clock.now,
        None,
    )


def test_nor_does_one_that_only_goes_on_to_defer(ticket, claim, clock):
    lease = claim()
    send(ticket)
    lease.defer(500, effects=Effects(missed=["reply"], stay_memory={"timed out": True}))
    assert (now(ticket).due_at, now(ticket).stay_memory) == (clock.now, None)


def test_a_cancel_lets_the_running_pass_commit_first(ticket, claim):
    lease = claim()
    send(ticket, "cancel")
    assert lease.act("again", Effects(missed=["reply"])) == OK
    assert claim().context["events"][0]["name"] == "cancel"


def test_at_rest_it_is_finished_until_a_declared_event_comes(jobs, ticket, claim, clock):
    claim().act("rest")
    wake(jobs[0])
    assert (now(ticket).due_at, now(ticket).outcome) == (None, "gave up")
    assert "If reply still arrives" in diagnose(ticket.pk).next_step
    send(ticket)
    assert diagnose(ticket.pk).code == "due"
    assert claim(RESTING).ids == [ticket.pk]


def test_an_event_that_is_in_the_inbox_already_keeps_it_from_resting(ticket, claim, clock):
    send(ticket)
    claim().act("rest")
    assert now(ticket).due_at == clock.now


def test_memory_lasts_and_the_stays_own_goes_with_a_move(ticket, claim):
    kept = Effects(memory={"n": "a\0"}, stay_memory={"once": 1}, progress=Progress(40, "Half"))
    claim().defer(0, effects=kept)
    lease = claim()
    assert (lease.context["memory"], lease.context["stay_memory"]) == ({"n": "a\0"}, {"once": 1})
    lease.act("again")
    assert (now(ticket).memory, now(ticket).stay_memory) == ({"n": "a\0"}, None)
    assert "40%. Half" in [each.text for each in diagnose(ticket.pk).evidence]


def test_effects_commit_with_an_ok_action_and_with_nothing_else(jobs, ticket, claim, clock):
    @jobs[0].action("no", capability="job.move", source="WORKING", refusals=["no"])
    def refuse(subject, call):
        assert call.memory == {"n": 1}
        raise Refused("no")

    lease, effects = claim(), Effects(memory={"n": 1})
    assert lease.act("no", effects) == [("refused", "no")]
    lease.report(Record("processing_error", due_at=clock.now, effects=effects))
    lease.defer(5, effects=effects)  # Stale by now.
    assert now(ticket).memory is None
    assert claim().act("note", effects) == OK
    assert now(ticket).memory == {"n": 1}


@pytest.mark.parametrize(
    ("bad", "code"),
    [({"memory": {"x": "y" * 17_000}}, "too_large"), ({"taken": [99]}, "bad_effects")],
)
def test_effects_that_cannot_commit_are_an_error_and_leave_nothing(ticket, claim, bad, code):
    lease, effects = claim(), Effects(progress=Progress(1), **bad)
    assert lease.act("finish", effects) == [("error", code)]
    lease.defer(500, effects=effects)
    assert (now(ticket).status, now(ticket).progress) == ("WORKING", None)
    assert (now(ticket).last_ending, ticket.passes.get().record.error_code) == (
        "processing_error",
        code,
    )


@on_sqlite
def test_a_full_inbox_refuses_and_keeps_what_it_has(ticket, monkeypatch):
    monkeypatch.setattr(events, "MAX_WAITING", 2)
    monkeypatch.setattr(events, "RESERVED", 1)
    send(ticket, id="1"), send(ticket, id="2")
    with pytest.raises(TicketError, match="An inbox holds 2"):
        send(ticket, id="3")
    assert (send(ticket, id="1"), ticket.events.filter(duplicate=False).count()) == ("duplicate", 2)


def test_tickets_are_created_read_and_told_by_id_or_by_key(jobs, api):
    created = api.post("tickets/", {"type": "job", "key": "é 7:b", "inputs": {"size": 2}})
    assert (created.status_code, created.json()["status"]) == (201, "WORKING")
    by_id, by_key = f"tickets/{created.json()['id']}/", "tickets/job:é 7:b/"
    assert api.get(by_key).json() == api.get(by_id).json() == created.json()
    assert api.get("tickets/?type=job&diagnosis=due").json()["results"] == [created.json()]
    answers = [api.post(f"{path}events/", {"id": 1, "name": "reply"}) for path in (by_id, by_key)]
    assert [(a.status_code, a.json()["state"]) for a in answers] == [
        (202, "waiting"),
        (202, "duplicate"),
    ]
    states = [event["state"] for event in api.get(f"{by_key}events/").json()["results"]]
    assert states == ["waiting", "duplicate"]
    assert api.post(f"{by_key}actions/note/").status_code == 200
    assert api.post(f"{by_key}actions/finish/").status_code == 403


@on_sqlite
def test_an_order_can_be_made_through_the_generic_route(shop, api):
    inputs = {
        "service": shop.service.pk,
        "client": "c",
        "price": {"amount": "5", "currency": "EUR"},
    }
    new = {"type": "service_request", "inputs": inputs}
    assert api.post("tickets/", new).json()["status"] == "BOOKED"
    too_long = api.post("tickets/", new | {"inputs": inputs | {"client": "c" * 300}})
    assert (too_long.status_code, too_long.json()["detail"][:7]) == (400, "client:")
    assert Ticket.objects.count() == 1


def test_bad_tickets_and_events_are_refused_clearly(ticket, api):
    deep = {}
    for _ in range(30):
        deep = {"a": deep}
    inbox, event = "tickets/job:A-1/events/", {"id": "1", "name": "reply"}
    for path, body, status, code in (
        ("tickets/", {"type": "jab"}, 400, "unknown_type"),
        ("tickets/", {"type": "job", "key": "A-1"}, 409, "duplicate_key"),
        ("tickets/", {"type": "job", "key": "a/b"}, 400, "invalid"),
        ("tickets/", {"type": "job", "inputs": {"size": "big"}}, 400, "bad_arguments"),
        ("tickets/", {"type": "job", "status": "DONE"}, 400, "invalid"),
        ("tickets/", {"type": "schedule"}, 403, "missing_permission"),
        ("tickets/job:B/events/", event, 404, "not_found"),
        (inbox, {"name": "reply"}, 400, "invalid"),
        (inbox, event | {"name": "replied"}, 400, "unknown_event"),
        (inbox, event | {"payload": {"ok": "yes"}}, 400, "bad_arguments"),
        (inbox, event | {"payload": {"x": "y" * 17_000}}, 413, "too_large"),
        (inbox, event | {"payload": deep}, 413, "too_large"),
    ):
        response = api.post(path, body)
        assert (response.status_code, response.json()["code"]) == (status, code), body
    assert client_for(member_of("Support")).post(inbox, event).status_code == 403
    assert (Ticket.objects.count(), ticket.events.count()) == (1, 0)
