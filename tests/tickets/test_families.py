"""Parents and children drawn in blocks, on the real runtime and engine."""

from collections import Counter
from datetime import timedelta
from functools import partial

import pytest
from django.db import connection

from tests.codegen import build
from tests.codegen.build import calc, compare, context, defer, get, if_, put, require
from tests.codegen.long import (
    count,
    end,
    entered_plus,
    on_cancel,
    recall,
    remember,
    spawn,
    wait_children,
    wait_for,
)
from tests.support import publishing
from tests.support.databases import on_postgres, on_sqlite
from tests.support.leases import together
from tests.support.own_types import install_own_types
from tickets import CANCEL, Event, Field, Status, TicketType
from tickets.engine import create, send_event, transactions
from tickets.models import Pass, Ticket
from tickets.testing.worker import InProcessWorker

CHUNK = 500
JOIN_ALL = (
    put("done", recall("done", 0)),
    if_(
        compare(get("done"), "LT", context("input.size")),
        (
            put("last", calc(get("done"), "ADD", CHUNK)),
            count("i", calc(get("done"), "ADD", 1), get("last"), spawn(get("i"), "item")),
            remember("done", get("last")),
            defer(0),
        ),
    ),
    wait_children(),
    end("done"),
)


def draw(queue, *statements, beside=()):
    text = build.handler(*statements, beside=beside, queue=queue)
    publishing.publish(text, name=queue.replace(":", "_").lower())


@pytest.fixture
def crate(database, own_types):
    """A parent type, whose children end at once. Ask for it before `usher`, which makes a key."""
    first, last = Status("OPEN", handled=True), Status("DONE", final=True)
    events = [Event(CANCEL), Event("go")]
    crate = TicketType(
        "crate",
        statuses=[first, Status("LATER", handled=True), last],
        inputs=[Field("size", "number", optional=True)],
        events=events,
        children=["item"],
    )
    item = TicketType("item", statuses=[first, last], events=events)
    crate.move("go-on", capability="family", source="OPEN", target="LATER")
    for each, source in ((crate, ["OPEN", "LATER"]), (item, "OPEN")):
        for outcome in ("done", "cancelled"):
            each.move(outcome, capability="family", source=source, target="DONE", outcome=outcome)
    install_own_types()
    draw("item:OPEN", end("done"))
    return crate


def cost_of_joining(crate, usher, size):
    cost = Counter()

    def measure(execute, sql, *rest):
        result = execute(sql, *rest)
        cost.update(queries=1, rows=max(rest[-1]["cursor"].rowcount, 0))
        cost["searches"] += '"parent_id" =' in sql
        return result

    parent = create(crate, by="test", inputs={"size": size})
    worker, queues = InProcessWorker(), ("crate:OPEN", "item:OPEN")
    with connection.execute_wrapper(measure):
        while sum(worker.run_batch(queue) for queue in queues):
            pass
    assert usher.statuses(parent) == ["OPEN", "DONE"]
    assert usher.ticket(parent).children == {
        "spawned": size,
        "ended": size,
        "outcomes": {"done": size},
    }
    assert Pass.objects.filter(ticket__parent=parent, count=1).count() == size
    cost["passes"] = sum(parent.passes.values_list("count", flat=True))
    return cost


@on_postgres
def test_a_parent_joins_10000_children_once_at_a_linear_cost(crate, usher):
    draw("crate:OPEN", *JOIN_ALL)
    small, large = (cost_of_joining(crate, usher, size) for size in (1000, 10_000))
    for name in ("passes", "queries", "rows"):
        assert 0 < large[name] <= 11 * small[name], name
    # Only a spawn after the first looks among the children. Their ends come a batch at a time.
    assert large["searches"] == 10_000 / CHUNK - 1
    assert large["passes"] < 100


@on_sqlite
def test_no_query_of_a_batch_walks_the_other_children(crate, usher):
    """SQLite counts the steps that it takes, which rows and queries do not show."""
    draw("crate:OPEN", *JOIN_ALL)
    steps = Counter()

    def count(size, execute, *query):
        # For each query, since the watchdog replaces the connection's one progress handler.
        connection.connection.set_progress_handler(partial(steps.update, [size]), 100)
        return execute(*query)

    for size in (CHUNK, 2 * CHUNK):
        with connection.execute_wrapper(partial(count, size)):
            cost_of_joining(crate, usher, size)
    assert 0 < steps[2 * CHUNK] < 2.1 * steps[CHUNK]


@on_sqlite
@pytest.mark.parametrize("deadline", [(), entered_plus(3600)], ids=["no deadline", "deadline"])
def test_a_join_on_keys_that_have_ended_already_goes_on_at_once(crate, usher, deadline):
    draw("crate:OPEN", spawn("a", "item"), wait_children(), require("go-on"))
    again = spawn("a", "item"), wait_children(deadline=deadline)
    draw("crate:LATER", wait_for("go"), *again, end("done"))
    parent = create(crate, by="test")
    usher.run()
    send_event(parent, "go", id="1", by="test")
    usher.run()
    assert usher.statuses(parent) == ["OPEN", "LATER", "DONE"]
    assert usher.ticket(parent).children["spawned"] == 1


@on_sqlite
def test_spawning_the_same_key_and_deferring_by_0_does_not_spin(crate, usher):
    draw("crate:OPEN", spawn("a", "item"), defer(0))
    parent = create(crate, by="test")
    for _ in range(2):
        InProcessWorker().run_batch("crate:OPEN")
    assert usher.ticket(parent).due_at == usher.clock.now + timedelta(seconds=1)


@on_sqlite
def test_a_cancel_that_is_turned_down_spares_the_children_though_the_pass_moves(crate, usher):
    draw("item:OPEN", wait_for("go"), end("done"), beside=[on_cancel(end("cancelled"))])
    too_late = on_cancel(build.block("usher_reason", {"REASON": "too_late"}))
    draw("crate:OPEN", spawn("a", "item"), wait_for("go"), require("go-on"), beside=[too_late])
    draw("crate:LATER", wait_children(), end("done"), beside=[on_cancel(end("cancelled"))])
    parent = create(crate, by="test")
    usher.run()
    send_event(parent, "cancel", id="1", by="test")
    send_event(parent, "go", id="2", by="test")
    usher.run()
    assert (usher.ticket(parent).status, usher.ticket(parent).children["ended"]) == ("LATER", 0)

    send_event(parent, "cancel", id="3", by="test")
    usher.run()
    assert usher.ticket(parent).children["outcomes"] == {"cancelled": 1}


@on_postgres
def test_a_parent_is_cancelled_while_its_children_end(crate, usher, settings, monkeypatch):
    lock_errors = []  # The engine retries a deadlock, which would hide it.
    monkeypatch.setattr(transactions, "is_conflict", lock_errors.append)
    cancellable = [on_cancel(end("cancelled"))]
    spawn_all = count("i", 1, 200, spawn(get("i"), "item"))
    draw("crate:OPEN", spawn_all, wait_children(), end("done"), beside=cancellable)
    draw("item:OPEN", wait_for("go"), end("done"), beside=cancellable)
    parent = create(crate, by="test")
    usher.run()
    settings.USHER_BATCH_SIZE = 15
    for child in Ticket.objects.filter(parent=parent).order_by("-pk")[:150]:
        send_event(child, "go", id="1", by="test")
    first, second, third = (InProcessWorker(name=name) for name in "abc")

    def cancel():
        third.run_batch("item:OPEN")
        send_event(parent, "cancel", id="1", by="test")
        third.drain("crate:OPEN")

    together(partial(first.drain, "item:OPEN"), second.drain, cancel)
    usher.run()
    outcomes = Counter(Ticket.objects.filter(parent=parent).values_list("outcome", flat=True))
    assert outcomes.keys() == {"done", "cancelled"}
    assert outcomes["cancelled"] >= 50
    parent = usher.ticket(parent)
    assert (parent.outcome, parent.children["outcomes"]) == ("cancelled", outcomes)
    assert lock_errors == []
    assert not Pass.objects.filter(ending="processing_error").exists()
