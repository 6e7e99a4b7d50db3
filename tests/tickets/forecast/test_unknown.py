"""Where a forecast cannot tell it says why, and it gives way to real work."""

import logging
import sqlite3
import threading
import time
from contextlib import closing

import psycopg
import pytest
from django.db import connection, transaction

from handlers.simulation import live
from tests.codegen import build, long
from tests.support import publishing
from tests.support.databases import on_postgres, on_sqlite
from tests.support.leases import Lease
from tests.support.orders import status_of
from tests.support.own_types import install_own_types
from tests.support.waiting import wait_for
from tests.tickets.forecast.support import foresee, whole_database
from tickets import Event, Field, Http, Operation, Status, TicketType
from tickets.declaring.types import declarations
from tickets.engine import act, controls, create, post_event, rehearsal, watchdog
from tickets.engine.actors import Actor
from tickets.models import Ticket

FINISH = build.require("finish")
COIN = build.compare(build.block("math_random_int", FROM=1, TO=2), "EQ", 1)


class Errands:
    def __init__(self):
        self.type = TicketType(
            "errand",
            statuses=[Status("OPEN", handled=True), Status("DONE", final=True)],
            events=[Event("go")],
            children=["errand"],
            operations=[Operation("ask", Http("warehouse", "GET", "/"))],
            forecast=True,
        )
        self.on_finish = lambda: None
        options = {"capability": "errand.run", "source": "OPEN"}
        self.type.action("finish", target="DONE", **options)(lambda *_: self.on_finish())
        self.type.move("again", target="OPEN", **options)
        self.type.move("rate", source="OPEN", arguments=[Field("stars", "number")])
        self.type.action("nudge", source="OPEN")(
            lambda _, call: post_event(call.ticket, "go", id="1", by="test")
        )
        self.type.action("split", source="OPEN")(lambda _, call: call.spawn(self.type, "part"))
        self.type.action("pass-on", source="OPEN")(
            lambda _, call: post_event(
                Ticket.objects.get(parent=call.ticket), "go", id="1", by="test"
            )
        )
        install_own_types()

    def start(self, *body):
        if body:
            publishing.publish(build.handler(*body, queue="errand:OPEN"), name="errand")
        return create(self.type, by="test")


@pytest.fixture
def errands(database, clock):
    try:
        yield Errands()
    finally:
        declarations.remove("errand")


def why_not(of, action=None):
    found = foresee(of, action)
    assert not found.known and not found.finished
    return found.summary


@on_sqlite
def test_each_thing_that_cannot_be_foreseen_is_named(errands, settings):
    settings.USHER_CIRCLE_MOVES = 4
    assert "no handler is published for errand:OPEN" in why_not(errands.start())
    for body, reason in (
        ((long.outside("ask"), FINISH), "the outside call ask"),
        ((build.if_(COIN, FINISH), build.defer(5)), "leaves it to chance"),
        ((build.forever(build.put("n", 1)),), "Does it ever end?"),
        ((build.require("again"),), "round in a circle"),
    ):
        assert reason in why_not(errands.start(*body))

    ticket = errands.start(FINISH)
    assert foresee(ticket).finished
    assert "what is given as stars" in why_not(ticket, "rate")
    controls.pause_queue("errand:OPEN", True, Actor("test"), "Why not")
    assert "the queue errand:OPEN is paused" in why_not(ticket)
    controls.control("pause", {ticket.pk: ticket.stay}, Actor("test"), "Why not")
    assert "it is paused" in why_not(ticket)


@on_sqlite
def test_no_code_of_a_type_runs_without_its_promise(errands):
    ticket, ran = errands.start(FINISH), []
    errands.type.forecast, errands.on_finish = False, lambda: ran.append(1)
    assert "allows no forecasts" in why_not(ticket)
    assert not ran


@on_sqlite
def test_commit_hooks_are_dropped_and_log_lines_say_that_nothing_was_kept(errands, caplog):
    ticket, ran = errands.start(FINISH), []

    def finish():
        transaction.on_commit(lambda: ran.append(1))
        logging.getLogger("app").warning("Finished %d", 1)

    errands.on_finish = finish
    with transaction.atomic():  # As under ATOMIC_REQUESTS.
        assert foresee(ticket).status == "DONE"
    assert foresee(ticket).status == "DONE"
    logging.getLogger("app").warning("Real")
    assert not ran
    assert caplog.messages[-3:] == [*[f"{rehearsal.LOG_PREFIX}Finished 1"] * 2, "Real"]


@on_sqlite
def test_an_event_that_follows_the_commit_is_foreseen(errands):
    ticket = errands.start(long.wait_for("go", FINISH))
    assert "It will wait for the event go." in foresee(ticket).summary
    assert "DONE at its handlers' next look, because it has the event go" in (
        foresee(ticket, "nudge").summary
    )


@on_sqlite
def test_a_child_that_the_button_would_wake_is_not_taken_to_sleep_on(errands, usher):
    has_children = build.compare(build.context("children.spawned"), "GT", 0)
    parent = errands.start(
        build.if_(has_children, (long.wait_children(), FINISH)), long.wait_for("go", FINISH)
    )
    act(parent, "split", by="test")
    usher.run("errand:OPEN")
    assert foresee(parent).known
    assert "depends on its children" in why_not(parent, "pass-on")
    act(parent, "pass-on", by="test")
    usher.run("errand:OPEN")
    assert usher.statuses(parent) == ["OPEN", "DONE"]


@on_sqlite
def test_the_process_that_runs_blocks_is_replaced_when_it_has_gone(errands):
    ticket = errands.start(FINISH)
    assert foresee(ticket).known
    process = live._idle[-1]._process
    process.kill()
    process.wait()
    assert foresee(ticket).known


def test_an_action_that_hangs_is_cut_off_and_frees_its_ticket(errands, usher, monkeypatch):
    ticket, released, threads = errands.start(FINISH), threading.Event(), []
    supervise = watchdog.Watch._supervise

    def supervise_once_it_hangs(watch):
        wait_for(lambda: threads)
        watch._step, watch._limit = (ticket.pk, time.monotonic(), threads[0].ident), 0.01
        return supervise(watch)

    def hang():
        threads.append(threading.current_thread())
        released.wait(120)

    errands.on_finish, before = hang, whole_database()
    try:
        with monkeypatch.context() as patch:
            patch.setattr(watchdog.Watch, "_supervise", supervise_once_it_hangs)
            assert "took too long" in why_not(ticket)
        assert whole_database() == before
        errands.on_finish = lambda: None
        usher.run()
        assert usher.statuses(ticket) == ["OPEN", "DONE"]
    finally:
        released.set()
        threads[0].join(60)
    assert not threads[0].is_alive()
    assert usher.statuses(ticket) == ["OPEN", "DONE"]


@on_postgres
def test_it_waits_for_no_row(shop, database, settings):
    settings.USHER_LOCK_TIMEOUT_SECONDS = 3600
    order = shop.booked()
    for statement in (
        "SELECT FROM tickets_ticket FOR NO KEY UPDATE",
        "SELECT FROM orders_order FOR NO KEY UPDATE",
        "LOCK orders_offer IN SHARE MODE",  # Only the handler's action meets this one.
    ):
        with psycopg.connect(database) as other:
            other.execute(statement)
            assert "somebody else is changing it" in why_not(order)
    assert foresee(order).status == "PENDING"


@on_sqlite
def test_it_gives_up_on_sqlites_writer_and_leaves_the_usual_patience(shop, monkeypatch):
    monkeypatch.setattr(rehearsal, "SQLITE_WAIT_SECONDS", 0.01)
    order = shop.booked()
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "somebody else is changing it" in why_not(order)
    assert connection.cursor().execute("PRAGMA busy_timeout").fetchone() == (60_000,)


@on_sqlite
def test_it_leaves_a_leased_ticket_to_its_worker(shop, clock, handler_api):
    order = shop.declined()
    lease = Lease(handler_api)
    live._stop_idle()
    assert "a worker is making a pass" in why_not(order)
    assert live._idle  # Or a bulk count would start a process for each ticket that it passes over.
    assert lease.act("return-declined-to-booked") == [("ok", "")]
    assert status_of(order) == "BOOKED"
