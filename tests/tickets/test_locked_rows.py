"""A row that another transaction has locked is passed over, and come back to."""

from contextlib import ExitStack, contextmanager
from datetime import timedelta

import psycopg
import pytest
from django.db import transaction

from backend.orders.ticket_types import service_request
from tests.support.databases import on_postgres
from tests.support.leases import Lease, together
from tests.support.orders import DECLINED_QUEUE, RETURN, passes_of, statuses, ticket_of
from tests.support.waiting import wait_for
from tickets.engine import actions, admission, performing, wake, wakes
from tickets.engine.actors import Actor
from tickets.engine.transactions import is_busy
from tickets.models import Incident, Wake

pytestmark = on_postgres

OK, BUSY = ("ok", ""), ("error", "busy")
TABLES = {"subject": ("orders_order", "ticket_id"), "ticket": ("tickets_ticket", "id")}


@pytest.fixture
def locking(database, settings):
    """A wait for the lock would outlast the test."""
    settings.USHER_LOCK_TIMEOUT_SECONDS = 3600

    @contextmanager
    def lock(what, order):
        table, column = TABLES[what]
        with psycopg.connect(database) as other:
            other.execute(
                f"SELECT FROM {table} WHERE {column} = %s FOR NO KEY UPDATE", [order.ticket_id]
            )
            yield other

    return lock


@pytest.mark.parametrize("what", TABLES)
def test_a_row_that_stays_locked_fails_its_own_ticket_alone(orders, handler_api, locking, what):
    lease = Lease(handler_api)
    with locking(what, orders[1]):
        assert lease.act(RETURN) == [OK, BUSY, OK]
    assert statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"]


@pytest.mark.parametrize("what", TABLES)
def test_a_batch_commits_the_others_and_comes_back_for_a_locked_row(orders, locking, what):
    requests = [admission.Request(order.ticket_id, RETURN) for order in orders]
    with locking(what, orders[1]) as other:

        def unlock():
            wait_for(lambda: statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"])
            other.rollback()

        outcomes, _ = together(lambda: actions.perform(requests, Actor("test")), unlock)
    assert outcomes == [performing.Done("BOOKED", moved=True)] * 3


def test_a_locked_subject_is_tried_soon_and_opens_an_incident_only_if_that_lasts(
    clock, orders, worker, locking, monkeypatch
):
    monkeypatch.setattr(actions, "WORKERS_PATIENCE_SECONDS", 0)
    seen = []
    with locking("subject", orders[1]):
        for _ in range(6):
            worker.drain(DECLINED_QUEUE)
            wait = ticket_of(orders[1]).due_at - clock.now
            seen.append((wait / timedelta(seconds=1), Incident.objects.count()))
            clock.advance(seconds=wait.total_seconds())
    assert seen == [(1, 0), (2, 0), (4, 0), (8, 0), (16, 0), (30, 1)]
    worker.drain(DECLINED_QUEUE)
    assert statuses(orders) == ["BOOKED"] * 3


def test_reports_are_kept_while_one_of_their_tickets_is_locked(orders, handler_api, locking):
    lease = Lease(handler_api)
    with locking("ticket", orders[1]) as other:

        def unlock():
            wait_for(lambda: [bool(ticket_of(o).lease) for o in orders] == [False, True, False])
            other.rollback()

        together(lambda: lease.defer(5), unlock)
    assert [[row.count for row in passes_of(order)] for order in orders] == [[1]] * 3
    assert ticket_of(orders[1]).lease == ""


def test_a_wide_wake_reaches_the_others_and_later_the_locked_ticket(
    orders, worker, locking, settings
):
    before = [ticket_of(order).wake_count for order in orders]

    def woken():
        return [ticket_of(o).wake_count - count for o, count in zip(orders, before, strict=True)]

    with locking("ticket", orders[1]):
        settings.USHER_LOCK_TIMEOUT_SECONDS = 0.05
        wake(service_request)
        settings.USHER_LOCK_TIMEOUT_SECONDS = 3600
        worker.schedule()
        assert woken() == [1, 0, 1]
    worker.schedule()
    assert (woken(), Wake.objects.count()) == ([1, 1, 1], 0)


@pytest.mark.parametrize("wide", [False, True])
def test_the_wakes_of_one_commit_share_one_wait(orders, locking, settings, monkeypatch, wide):
    before = [ticket_of(order).wake_count for order in orders]
    settings.USHER_LOCK_TIMEOUT_SECONDS = 0.05
    waits = []
    monkeypatch.setattr(wakes, "is_busy", lambda error: waits.append(error) or is_busy(error))
    with locking("ticket", orders[0]), locking("ticket", orders[1]):
        with transaction.atomic():
            for order in orders:
                wake(
                    service_request,
                    **{"client": order.client} if wide else {"ticket": order.ticket_id},
                )
        assert len(waits) == 1
        assert ticket_of(orders[2]).wake_count > before[2]
    wait_for(lambda: not (wakes.apply_pending() or Wake.objects.exists()))
    assert all(ticket_of(o).wake_count > n for o, n in zip(orders, before, strict=True))


def test_the_wakes_of_locked_tickets_hide_no_later_wake(orders, locking, monkeypatch):
    monkeypatch.setattr(wakes, "CHUNK", 2)
    locked, free = (order.ticket_id for order in orders[:2])
    same = {"type": service_request.name, "statuses": ["DECLINED"]}
    Wake.objects.bulk_create(Wake(ticket_id=pk, **same) for pk in (locked, locked, locked, free))
    with locking("ticket", orders[0]):
        wait_for(lambda: not wakes.apply_pending())
    assert set(Wake.objects.values_list("ticket_id", flat=True)) == {locked}


def test_a_claim_gives_the_others_though_a_ticket_with_a_broken_context_is_locked(
    orders, handler_api, locking, settings, monkeypatch
):
    settings.USHER_LOCK_TIMEOUT_SECONDS = 0.05
    read = service_request.read_context
    with ExitStack() as held:

        def broken(order):
            if order.client == "bad":
                held.enter_context(locking("ticket", order))
                raise KeyError("gone")
            return read(order)

        monkeypatch.setattr(service_request, "read_context", broken)
        assert sorted(Lease(handler_api).ids) == [orders[0].ticket_id, orders[2].ticket_id]
