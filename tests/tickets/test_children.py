import threading

import pytest
from django.db import transaction

from handlers.record import CHILDREN, Effects, Spawn
from tests.support.databases import on_postgres
from tests.support.jobs import RESTING, WORKING
from tests.support.leases import Lease, together
from tickets.diagnosis import diagnose
from tickets.engine import act, create, send_event, wakes
from tickets.engine.transactions import lock_tickets
from tickets.models import Event, Ticket


def spawning(*keys, **inputs):
    return Effects(spawns=[Spawn("job", key, inputs) for key in keys])


@pytest.fixture
def parent(jobs):
    """It waits for its three children."""
    ticket = create(jobs[0], by="test", key="a")
    Lease(jobs[1], WORKING).wait(CHILDREN, effects=spawning("a", "b", "b", "c", size=1))
    ticket.refresh_from_db()
    return ticket


def children(parent):
    return list(Ticket.objects.filter(parent=parent).order_by("key"))


def counts(parent):
    parent.refresh_from_db()
    return parent.children


def test_a_child_is_spawned_once_for_each_key(jobs, parent):
    Lease(jobs[1], WORKING).wait("reply")
    act(parent, "note", by="test")
    Lease(jobs[1], WORKING).wait(CHILDREN, effects=spawning("c", "d"))
    assert [(child.key, child.inputs["size"]) for child in children(parent)] == [
        *(("a", 1), ("b", 1), ("c", 1), ("d", None))
    ]
    assert counts(parent)["spawned"] == 4


def test_a_child_that_starts_at_rest_holds_up_no_join(jobs, clock):
    jobs[0].initial = "RESTING"
    parent = create(jobs[0], by="test", status="WORKING")
    Lease(jobs[1], WORKING).wait(CHILDREN, effects=spawning("a"))
    ended = {"spawned": 1, "ended": 1, "outcomes": {"RESTING": 1}}
    assert (counts(parent), parent.due_at) == (ended, clock.now)
    act(children(parent)[0], "finish", by="test")
    assert counts(parent) == ended


def test_one_bad_child_spawns_none(jobs):
    ticket, effects = create(jobs[0], by="test"), spawning("a")
    effects.spawns.append(Spawn("service_request", "b"))
    assert Lease(jobs[1], WORKING).act("again", effects) == [("error", "bad_effects")]
    assert children(ticket) == []


def test_a_childs_end_wakes_its_parent_and_counts_once(jobs, parent, clock):
    first, second, _ = children(parent)
    assert "to finish, with no deadline. Finished so far: 0 of 3" in diagnose(parent.pk).summary
    act(first, "finish", by="test")
    for action in ("rest", "again", "finish"):
        act(second, action, by="test")
    assert counts(parent) == {"spawned": 3, "ended": 2, "outcomes": {"finished": 1, "gave up": 1}}
    assert parent.due_at == clock.now


def test_an_end_that_a_crash_left_untold_is_counted_at_reconciliation(jobs, parent, worker):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wakes, "_apply", lambda *args: None)
        Lease(jobs[1], WORKING).act("finish")
    assert counts(parent)["ended"] == 0
    worker.schedule(), worker.schedule()
    assert counts(parent)["ended"] == 3


def test_a_wait_for_no_child_is_due_at_once_and_then_slowed(jobs, clock):
    ticket = create(jobs[0], by="test")
    for seconds in (0, 1):
        Lease(jobs[1], WORKING).wait(CHILDREN)
        ticket.refresh_from_db()
        assert (ticket.due_at - clock.now).total_seconds() == seconds


def cancel(jobs, parent, action):
    Lease(jobs[1], WORKING).wait("reply")
    send_event(parent, "cancel", id="1", by="test")
    lease = Lease(jobs[1], WORKING)
    return lambda: lease.act(action, Effects(taken=[lease.context["events"][0]["id"]]))


def cancelled(parent):
    events = Event.objects.filter(ticket__parent=parent, name="cancel")
    return sorted(events.values_list("ticket__key", flat=True))


def test_cancelling_a_parent_cancels_its_unfinished_children(jobs, parent):
    act(children(parent)[0], "rest", by="test")
    cancel(jobs, parent, "finish")()
    assert cancelled(parent) == ["b", "c"]
    assert Lease(jobs[1], RESTING).ids == []


def test_a_cancel_that_the_parent_turns_down_spares_them(jobs, parent):
    cancel(jobs, parent, "note")()
    assert cancelled(parent) == []


@on_postgres
def test_a_childs_end_does_not_deadlock_with_its_parents_cancel(jobs, parent):
    commit_cancel, both_hold = cancel(jobs, parent, "finish"), threading.Barrier(2)
    child = children(parent)[0]

    def holding(ticket, then):
        with transaction.atomic():
            lock_tickets([ticket.pk])
            both_hold.wait(10)
            return then()

    assert together(
        lambda: holding(parent, commit_cancel),
        lambda: holding(child, lambda: act(child, "finish", by="test")),
    ) == [[("ok", "")], "DONE"]
    assert (counts(parent)["ended"], cancelled(parent)) == (1, ["b", "c"])
