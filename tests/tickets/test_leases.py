"""Whatever crashes, a ticket is due again; and one that kills its process is kept apart."""

from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext

from handlers.record import Record
from tests.support.databases import on_postgres, on_sqlite
from tests.support.leases import Lease
from tests.support.orders import DECLINED_QUEUE, RETURN, status_of, ticket_of
from tickets.engine import transactions
from tickets.models import Incident


def next_lease(client):
    """Claim as a worker does: again, while the backend says that there is more."""
    while not (lease := Lease(client)).ids and lease.claim.more:
        pass
    return lease


def test_the_schedule_follows_a_ticket_from_due_to_leased_to_deferred(
    shop, handler_api, worker, clock
):
    assert worker.schedule()[DECLINED_QUEUE] is None
    shop.declined()
    assert worker.schedule()[DECLINED_QUEUE] == 0
    lease = Lease(handler_api)
    assert worker.schedule()[DECLINED_QUEUE] == lease.claim.lease_seconds
    lease.defer(500)
    assert worker.schedule()[DECLINED_QUEUE] == 500


def test_a_crashed_pass_is_made_again_when_its_lease_expires(shop, handler_api, worker, clock):
    order = shop.declined()
    clock.advance(seconds=Lease(handler_api).claim.lease_seconds - 1)
    worker.drain(DECLINED_QUEUE)
    assert status_of(order) == "DECLINED"
    clock.advance(seconds=1)
    worker.drain(DECLINED_QUEUE)
    assert status_of(order) == "BOOKED"


def test_a_report_with_no_due_time_still_leaves_one(shop, handler_api, clock):
    order = shop.declined()
    Lease(handler_api).report(Record("moved"))
    assert ticket_of(order).due_at == clock.now + timedelta(seconds=30)


def test_deferring_to_the_past_again_and_again_does_not_spin(shop, handler_api, clock):
    order = shop.declined()
    Lease(handler_api).defer(0)
    Lease(handler_api).defer(0)
    assert ticket_of(order).due_at == clock.now + timedelta(seconds=1)


def test_a_lost_batch_runs_alone_and_only_the_killer_is_blamed(shop, handler_api, clock):
    killer, *others = [shop.declined() for _ in range(3)]
    assert len(Lease(handler_api).ids) == 3
    clock.advance(seconds=60)
    for _ in range(3):
        lease = next_lease(handler_api)
        assert len(lease.ids) == 1
        if lease.ids != [killer.ticket_id]:
            lease.act(RETURN)
    assert [(status_of(o), ticket_of(o).lost_leases) for o in others] == [("BOOKED", 0)] * 2

    backoffs = []
    for _ in range(3):
        assert not Incident.objects.exists()
        clock.advance(seconds=60)
        assert next_lease(handler_api).ids == []
        backoffs.append((ticket_of(killer).due_at - clock.now).total_seconds())
        clock.advance(seconds=backoffs[-1])
        lease = next_lease(handler_api)
        assert lease.ids == [killer.ticket_id]
    assert backoffs == [60, 120, 240]
    assert Incident.objects.get(closed_at=None).code == "lease_lost"

    lease.defer(5)
    assert (ticket_of(killer).alone, ticket_of(killer).lost_leases) == (False, 0)
    assert Incident.objects.get().closed_at == clock.now


def test_a_full_batch_says_that_there_is_more_and_the_oldest_go_first(shop, handler_api, clock):
    tickets = []
    for _ in range(3):
        tickets.append(shop.declined().ticket_id)
        clock.advance(seconds=1)
    first, second = Lease(handler_api, limit=2), Lease(handler_api, limit=2)
    assert (first.ids, first.claim.more) == (tickets[:2], True)
    assert (second.ids, second.claim.more) == (tickets[2:], False)


@on_sqlite
def test_sqlite_gets_small_batches_with_a_gap_between_them(shop, handler_api, monkeypatch):
    for _ in range(transactions.SQLITE_BATCH + 1):
        shop.declined()
    assert len(Lease(handler_api).ids) == transactions.SQLITE_BATCH

    class Time:
        now, slept = 1e12, []

        def monotonic():
            return Time.now

        def sleep(seconds):
            Time.slept.append(round(seconds, 3))

    monkeypatch.setattr(transactions, "time", Time)
    for _ in range(2):
        with transactions.sqlite_batch_lock():
            Time.now += 0.04
    assert Time.slept == [0.04]


@on_postgres
def test_a_batch_costs_the_same_queries_whatever_its_size(shop, worker):
    counts = []
    for size in (1, 2, 30):
        orders = [shop.declined() for _ in range(size)]
        with CaptureQueriesContext(connection) as queries:
            worker.run_batch(DECLINED_QUEUE)
        counts.append(len(queries))
        assert {status_of(order) for order in orders} == {"BOOKED"}
    assert 0 < counts[1] == counts[2]
