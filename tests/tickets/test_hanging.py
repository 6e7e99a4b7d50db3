"""An app's code that hangs, or is merely slow, holds up no other ticket and commits nothing."""

import logging
import threading
import time
from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import connection, connections, transaction

from backend.orders.models import Order, Service
from backend.orders.ticket_types import service_request
from handlers.record import CHILDREN, Effects, Spawn
from tests.support.databases import on_postgres, on_sqlite
from tests.support.jobs import WORKING
from tests.support.leases import Lease, together
from tests.support.orders import DECLINED_QUEUE, RETURN, do, fresh, passes_of, statuses, ticket_of
from tests.support.waiting import wait_for
from tickets import Refused, TicketError
from tickets.diagnosis import diagnose
from tickets.engine import create, creators, signals, watchdog
from tickets.models import Ticket

OK, CUT_OFF = ("ok", ""), ("error", "action_timeout")
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


class Hang:
    """Hangs until the test releases it, and makes its step overrun at once.

    Only that step's limit is short, so that a busy machine cuts off no other.
    """

    def __init__(self, monkeypatch):
        self.released, self._threads, self._watches = threading.Event(), [], []
        supervise = watchdog.Watch._supervise

        def supervise_often(watch):
            self._watches.append(watch)
            wait = watch._finished.wait
            watch._finished.wait = lambda seconds: wait(0.05)
            return supervise(watch)

        monkeypatch.setattr(watchdog.Watch, "_supervise", supervise_often)

    def _run_out(self):
        thread = threading.current_thread()
        self._threads.append(thread)
        [watch] = wait_for(
            lambda: [w for w in self._watches if w._step and w._step[2] == thread.ident]
        )
        watch._step = watch._step[0], time.monotonic() + 0.1, thread.ident

    def in_python(self):
        self._run_out()
        self.released.wait(60)

    def in_sql(self):
        self._run_out()
        with connection.cursor() as cursor:
            cursor.execute(ENDLESS if connection.vendor == "sqlite" else "SELECT pg_sleep(60)")

    def in_a_fetch(self):
        self._run_out()
        with connection.chunked_cursor() as cursor:
            # The first row comes at once, and the search for a second never ends.
            slow = ENDLESS if connection.vendor == "sqlite" else "SELECT 1 FROM pg_sleep(60)"
            cursor.execute(f"SELECT 1 UNION ALL SELECT * FROM ({slow}) AS slow")
            cursor.fetchall()

    def in_an_open_cursor(self):
        for _ in Order.objects.iterator(chunk_size=1):
            self.in_python()
            break

    def end(self):
        self.released.set()
        for thread in set(self._threads) - {threading.current_thread()}:
            thread.join(30)
            assert not thread.is_alive()


@pytest.fixture
def hang(database, monkeypatch):
    hang = Hang(monkeypatch)
    yield hang
    hang.end()


@pytest.mark.parametrize("how", ["in_python", "in_sql", "in_a_fetch", "in_an_open_cursor"])
def test_a_hanging_action_frees_its_neighbours_and_commits_nothing(
    orders, handler_api, return_does, hang, how
):
    hooks = []

    @return_does
    def stubborn(order, call):
        transaction.on_commit(lambda: hooks.append(order.client))
        Service.objects.bulk_create([Service(name=order.client)])
        order.description = "touched"
        if order.client == "bad":
            with suppress(Exception):
                getattr(hang, how)()
            with suppress(Exception):
                Service.objects.bulk_create([Service(name="bad")])

    assert Lease(handler_api).act(RETURN) == [OK, CUT_OFF, OK]
    assert do(orders[1], "pay") == "DECLINED"  # Its own ticket is free too.
    hang.end()
    assert statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"]
    assert [fresh(order).description for order in orders] == ["touched", "", "touched"]
    assert [Service.objects.filter(name=name).count() for name in ("good", "bad")] == [2, 0]
    assert hooks == ["good", "good"]


def test_an_action_is_not_charged_for_writing_the_moves_before_it(
    orders, handler_api, return_does, hang, request
):
    timed = []

    def note_whose_time_runs(**_):
        timed.extend(watch._step for watch in wait_for(lambda: hang._watches))

    return_does(lambda order, call: Service.objects.count())
    lease = Lease(handler_api)
    hang._watches.clear()
    signals.moved.connect(note_whose_time_runs)
    request.addfinalizer(lambda: signals.moved.disconnect(note_whose_time_runs))
    assert lease.act(RETURN) == [OK] * 3
    assert timed == [None] * 3


@on_postgres
def test_a_thread_that_is_left_behind_keeps_no_place_in_a_pool(
    orders, handler_api, return_does, hang, request, monkeypatch
):
    connection.close()
    monkeypatch.setitem(connection.settings_dict, "CONN_MAX_AGE", 0)
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "pool", {"min_size": 1, "max_size": 1})
    request.addfinalizer(connections["default"].close_pool)
    return_does(lambda order, call: order.client == "bad" and hang.in_python())
    assert Lease(handler_api).act(RETURN) == [OK, CUT_OFF, OK]
    hang.end()
    return_does(lambda order, call: hang.in_sql())
    with pytest.raises(TicketError, match="ran for more than"):
        do(orders[1], RETURN)
    assert statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"]
    connection.close()


@on_postgres
def test_an_action_that_hangs_in_the_middle_of_a_copy_is_cut_off(
    orders, handler_api, return_does, hang
):
    @return_does
    def copying(order, call):
        if order.client == "bad":
            with connection.cursor() as cursor:
                cursor.execute("CREATE TEMPORARY TABLE imported (line text)")
                with cursor.copy("COPY imported FROM STDIN"):
                    hang.in_python()

    assert Lease(handler_api).act(RETURN) == [OK, CUT_OFF, OK]


def test_a_log_that_is_kept_in_the_database_does_not_stop_the_cut_off(
    orders, handler_api, return_does, hang, monkeypatch
):
    handler = logging.Handler()
    handler.emit = lambda record: Service.objects.bulk_create([Service(name="logged")])
    monkeypatch.setattr(watchdog.logger, "handlers", [handler])
    return_does(lambda order, call: order.client == "bad" and hang.in_python())
    assert Lease(handler_api).act(RETURN) == [OK, CUT_OFF, OK]
    assert Service.objects.filter(name="logged").count() == 1


def test_a_hanging_creator_of_a_child_fails_its_own_parent_alone(jobs, hang, monkeypatch):
    parents = [create(jobs[0], by="test", key=key) for key in ("good", "bad", "fine")]
    from_inputs = creators.from_inputs

    def hanging(child_type, child, inputs):
        if child.parent.key == "bad":
            hang.in_python()
        return from_inputs(child_type, child, inputs)

    monkeypatch.setattr(creators, "from_inputs", hanging)
    Lease(jobs[1], WORKING).wait(CHILDREN, effects=Effects(spawns=[Spawn("job", "child")]))
    hang.end()
    assert [Ticket.objects.filter(parent=each).count() for each in parents] == [1, 0, 1]
    assert "Creating its children ran past its time limit" in diagnose(parents[1].pk).summary


def test_the_limit_is_a_setting(orders, return_does, settings):
    settings.USHER_ACTION_TIMEOUT_SECONDS = 0.05
    return_does(lambda order, call: wait_for(lambda: not Order.objects.exists()))
    with pytest.raises(TicketError, match=r"more than 0\.05 s"):
        do(orders[0], RETURN)


def test_a_persons_hanging_action_keeps_its_thread_and_frees_the_database(
    orders, return_does, hang
):
    threads = []

    @return_does
    def hanging(order, call):
        threads.append(threading.current_thread())
        hang.in_python()

    def act():
        with pytest.raises(TicketError) as raised:
            do(orders[1], RETURN)
        return raised.value.code, threading.current_thread()

    def write_meanwhile():
        wait_for(lambda: threads)
        do(orders[1], "pay")
        hang.released.set()

    assert together(act, write_meanwhile)[0] == ("action_timeout", threads[0])
    assert (fresh(orders[1]).paid, statuses(orders)) == (True, ["DECLINED"] * 3)


@on_sqlite
def test_the_desk_names_the_action_and_its_ticket_backs_off_alone(
    shop, clock, orders, worker, return_does, hang, caplog
):
    return_does(lambda order, call: order.client == "bad" and hang.in_python())
    waits = []
    for _ in range(3):
        worker.drain(DECLINED_QUEUE)
        waits.append(ticket_of(orders[1]).due_at - clock.now)
        clock.advance(seconds=waits[-1].total_seconds())
    assert waits == [timedelta(seconds=seconds) for seconds in (30, 60, 120)]
    worker.schedule()
    assert f"The action {RETURN} ran past its time limit" in diagnose(orders[1].ticket_id).summary
    assert ticket_of(orders[1]).trouble.endswith("action_timeout")
    assert "in_python" in caplog.text
    newcomer = shop.declined()
    worker.run_batch(DECLINED_QUEUE)
    assert (statuses([newcomer]), passes_of(orders[1])[0].count) == (["DECLINED"], 4)


@pytest.mark.parametrize("how", ["in_python", "in_sql"])
def test_a_hanging_context_fails_its_own_ticket_alone(orders, worker, monkeypatch, hang, how):
    read = service_request.read_context

    def hanging(order):
        if order.client == "bad":
            getattr(hang, how)()
        return read(order)

    monkeypatch.setattr(service_request, "read_context", hanging)
    worker.drain(DECLINED_QUEUE)
    assert statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"]
    assert [row.record.error_code for row in passes_of(orders[1])] == ["context_timeout"]


@on_sqlite
@pytest.mark.parametrize("slow", ["action", "context"])
def test_tickets_that_a_slow_batch_did_not_reach_join_the_next_with_no_blame(
    orders, clock, worker, return_does, monkeypatch, slow
):
    real, lost = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(lost))
    read = service_request.read_context

    def take_the_batchs_time(order, *_):
        lost.extend([] if lost else [1.6 * watchdog.limit()])
        return read(order)

    if slow == "action":
        return_does(take_the_batchs_time)
    else:
        monkeypatch.setattr(service_request, "read_context", take_the_batchs_time)
    worker.run_batch(DECLINED_QUEUE)
    assert statuses(orders) == ["BOOKED", "DECLINED", "DECLINED"]
    assert [(ticket_of(o).errors, ticket_of(o).due_at) for o in orders[1:]] == [(0, clock.now)] * 2
    worker.run_batch(DECLINED_QUEUE)
    assert statuses(orders) == ["BOOKED"] * 3


@on_sqlite
def test_a_slow_batch_whose_write_fails_is_not_repeated_for_ever(
    orders, clock, worker, return_does, monkeypatch
):
    real, lost = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(lost))

    @return_does
    def slow(order, call):
        lost.append(0.6 * watchdog.limit())
        if order.client == "bad":
            order.description = None

    for _ in range(4):
        worker.run_batch(DECLINED_QUEUE)
    assert statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"]
    assert ticket_of(orders[1]).errors == 1


@pytest.mark.parametrize("through", ["read", "write"])
def test_a_shared_function_that_hangs_is_blamed_on_the_ticket_that_makes_it(
    orders, handler_api, return_does, hang, through
):
    def function(subjects):
        if any(each.client == "bad" for each in subjects):
            hang.in_sql()
        return {}

    @return_does
    def action(order, call):
        call.read(function) if through == "read" else call.write(function, order)

    assert Lease(handler_api).act(RETURN) == [OK, CUT_OFF, OK]
    assert statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"]


@on_sqlite
def test_an_action_that_calls_act_after_it_is_cut_off_comes_to_an_end(
    orders, handler_api, return_does, hang
):
    @return_does
    def action(order, call):
        if order.client == "bad":
            with suppress(Exception):
                hang.in_sql()
            do(orders[0], "pay")

    assert Lease(handler_api).act(RETURN) == [OK, CUT_OFF, OK]
    hang.end()
    assert not fresh(orders[0]).paid


def test_what_an_action_leaves_on_its_thread_reaches_no_later_request(
    orders, handler_api, return_does
):
    """A project's middleware would clear such a cache or tenant, but on the request's thread."""
    local, found = threading.local(), []

    @return_does
    def caching(order, call):
        found.append(vars(local).setdefault("first", order.pk))
        raise Refused("service_unavailable")

    lease = Lease(handler_api)
    for order in orders:
        lease.ids = [order.ticket_id]
        lease.act(RETURN)
    assert found == [order.pk for order in orders]
