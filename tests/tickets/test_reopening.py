"""What reopening does to a stay's notes and keys, to a parent's counts, and to pruning."""

from datetime import timedelta
from itertools import permutations

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from tests.codegen import build, long
from tests.support import publishing
from tests.support.databases import on_sqlite
from tests.support.own_types import install_own_types
from tests.support.payments import GIVE_UP
from tickets import CANCEL, Event, Field, Http, Message, Operation, Status, TicketType
from tickets.declaring.types import declarations
from tickets.engine import act, controls, create, send_event, wakes
from tickets.engine.actors import Actor
from tickets.errors import Erased, Refused
from tickets.models import Delivery, Ticket
from tickets.operations import pruning

DAY = timedelta(days=1)


@pytest.fixture
def trip(database, clock, service):
    trip = TicketType(
        "trip",
        statuses=[
            Status("OPEN", handled=True),
            Status("FAILED", resting=True),
            Status("RESTING", resting=True, handled=True),
            Status("DONE", final=True),
        ],
        events=[Event(CANCEL), Event("paid", statuses=("RESTING",))],
        messages=[Message("begun", "shop")],
        operations=[
            Operation(
                name, Http("warehouse", "POST", f"/{name}"), (Field("n", "number"),), key="stay"
            )
            for name in ("insure", "book", "pay")
        ],
        children=["trip"],
    )
    may = {"capability": "trip.move", "source": "OPEN"}
    trip.move("finish", target="DONE", outcome="done", **may)
    trip.move("give-up", target="FAILED", outcome="interrupted", **may)
    trip.move("rest", target="RESTING", **may)
    trip.move("revive", source="RESTING", target="OPEN")
    trip.action("split", source="OPEN")(lambda subject, call: call.spawn(trip, "leg"))
    trip.reopen("take-on", source="FAILED")
    install_own_types()
    yield trip
    declarations.remove("trip")


def do(ticket, *actions):
    for action in actions:
        act(ticket, action, by="test")
    ticket.refresh_from_db()


@pytest.fixture
def family(trip):
    do(parent := create(trip, by="test"), "split")
    return parent, Ticket.objects.get(parent=parent)


def counts(parent):
    parent.refresh_from_db()
    return parent.children["ended"], parent.children["outcomes"]


def test_only_the_call_that_stopped_it_is_made_again_with_the_stays_key(trip, usher, service):
    down = {"/insure", "/pay"}
    service.answer = lambda request: 503 if request.path in down else (200, {}, {})
    steps = (
        long.once("tell", build.block("usher_send", {"MESSAGE": "begun"})),
        long.outside("insure", failed=(build.say("uninsured"),), n=1),
        long.outside("book", n=1),
        long.outside("pay", failed=GIVE_UP, n=1),
        build.require("finish"),
    )
    publishing.publish(build.handler(*steps, queue="trip:OPEN"), name="trip")
    ticket = create(trip, by="test")
    for _ in range(2):
        usher.run("trip:OPEN")
        do(ticket, "take-on")
    down.clear()
    usher.run("trip:OPEN")

    assert (usher.ticket(ticket).outcome, Delivery.objects.count()) == ("done", 1)
    assert [each.path for each in service.requests] == ["/insure", "/book", *["/pay"] * 3]
    assert len({each.headers["idempotency-key"] for each in service.requests[2:]}) == 1


def test_a_parent_counts_a_reopened_child_once_by_its_last_end(family, clock):
    parent, child = family
    do(child, "give-up")
    assert counts(parent) == (1, {"interrupted": 1})
    do(child, "take-on")
    assert (counts(parent), child.finished_at) == ((0, {}), None)
    clock.advance(days=1)
    do(child, "give-up", "take-on", "finish")
    assert (counts(parent), child.finished_at) == ((1, {"done": 1}), clock.now)


@on_sqlite
def test_the_counts_do_not_depend_on_the_order_of_the_wakes(trip):
    for order in permutations([{"interrupted": 1}, {"interrupted": -1}, {"done": 1}]):
        do(parent := create(trip, by="test"), "split")
        for outcomes in order:
            wakes.tell_parents({parent.pk: outcomes})
        assert counts(parent) == (1, {"done": 1}), order


@on_sqlite
def test_a_ticket_that_had_rested_keeps_its_first_end(family, clock):
    (parent, child), first = family, clock.now
    do(child, "rest")
    clock.advance(days=1)
    do(child, "revive", "give-up", "take-on", "finish")
    assert (counts(parent), child.finished_at) == ((1, {"RESTING": 1}), first)


@on_sqlite
def test_a_parents_cancel_waits_for_a_failed_child(family):
    parent, child = family
    do(child, "give-up")
    wakes.cancel_children(parent)
    child.refresh_from_db()
    assert (child.events.get().name, child.due_at) == (CANCEL, None)


def test_it_is_pruned_as_if_final_unless_it_is_reopened_meanwhile(trip, clock, monkeypatch):
    left, reopened = (create(trip, by="test") for _ in range(2))
    do(left, "give-up")
    do(reopened, "give-up")
    clock.advance(days=2)
    forget = pruning._forget
    monkeypatch.setattr(pruning, "_forget", lambda *a: do(reopened, "take-on") or forget(*a))

    assert pruning.prune_finished(DAY, dry_run=False) == (1, 1)
    assert Ticket.objects.get(erased_at=None) == reopened
    with pytest.raises(Erased):
        do(left, "take-on")


@on_sqlite
def test_it_is_refused_without_notes_if_a_message_could_go_twice(trip):
    do(ticket := create(trip, by="test"), "give-up")
    Ticket.objects.update(stay_memory=None)
    with pytest.raises(Refused, match="might be done twice"):
        do(ticket, "take-on")


@on_sqlite
@pytest.mark.parametrize("source", ["OPEN", "DONE", "NOWHERE"])
def test_only_a_resting_status_can_be_reopened(trip, source):
    with pytest.raises(ImproperlyConfigured):
        trip.reopen("again", source=source)


@on_sqlite
def test_a_call_that_failed_while_it_rested_is_made_again(trip, usher, service):
    trip.move("break", source="RESTING", target="FAILED", capability="trip.move")
    trip.move("settle", source="RESTING", target="DONE", capability="trip.move")
    refund = long.outside("pay", ok=build.require("settle"), failed=build.require("break"), n=1)
    waits = build.handler(long.wait_for("paid", refund), queue="trip:RESTING")
    publishing.publish(waits, name="trip")
    service.answer = lambda request: 503
    do(ticket := create(trip, by="test"), "rest")
    send_event(ticket, "paid", id="1", by="test")
    usher.run("trip:RESTING")
    do(ticket, "take-on")
    service.answer = lambda request: (200, {}, {})
    usher.run("trip:RESTING")
    assert usher.statuses(ticket) == ["OPEN", "RESTING", "FAILED", "RESTING", "DONE"]


@on_sqlite
def test_a_cancel_that_still_waits_is_not_asked_for_again(trip):
    ticket = create(trip, by="test")
    first, second = (
        controls.control("cancel", {ticket.pk: 1}, Actor("test"), "By phone")[0] for _ in range(2)
    )
    assert (first, getattr(second, "code", None)) == (None, "unchanged")
    assert (ticket.events.count(), ticket.notes.count()) == (1, 1)
    controls.set_aside(ticket.pk, [ticket.events.get().pk], Actor("test"), "A mistake")
    assert controls.applies("cancel", ticket, timezone.now())
