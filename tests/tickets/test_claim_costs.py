"""A claim does no more work for ten times the tickets or lanes, whatever their shape.

Work is what the database counts: rows and index entries on PostgreSQL, and steps on SQLite.
"""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import connection, transaction

from tests.support.databases import on_postgres
from tests.support.jobs import WORKING
from tests.support.lanes import fill
from tickets.engine import claims, lanes, reconciliation
from tickets.models import Lane, Ticket

SMALL, BATCH = 300, 20
HOUR = timedelta(hours=1)


def own_lane(n):
    return f"lane {n}"


def emptied_lanes(size, now):
    fill(size, now - HOUR, lane=own_lane)
    Ticket.objects.update(due_at=None)


# What else is in the queue, beside the due tickets of the lane "lone".
SHAPES = {
    "a laned backlog": lambda size, now: fill(size, now - HOUR, lane="big"),
    "a plain backlog": lambda size, now: fill(size, now - HOUR),
    "due lanes": lambda size, now: fill(size, now - HOUR, lane=own_lane),
    "deferred lanes": lambda size, now: fill(size, now + HOUR, lane=own_lane),
    "deferred higher priorities": lambda size, now: fill(size, now + HOUR, "lone", lambda n: n % 9),
    "many priorities": lambda size, now: fill(size, now - HOUR, "big", lambda n: n % 100),
    "lanes that emptied unnoticed": emptied_lanes,
}


@contextmanager
def counting(counts):
    """Append the work of what is done inside, commit hooks included, and then undo it."""
    with transaction.atomic():
        if connection.vendor == "sqlite":
            steps = []
            connection.connection.set_progress_handler(lambda: steps.append(10), 10)
            read = lambda: sum(steps)  # noqa: E731
        else:
            read = rows_read
        before = read()
        yield
        for _, hook, _ in connection.run_on_commit:
            hook()
        counts.append(read() - before)
        transaction.set_rollback(True)


def rows_read():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class"
            " WHERE relnamespace = 'public'::regnamespace"
        )
        return int(cursor.fetchone()[0])


def analyze():
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE tickets_ticket")
        # Tables as small as these would otherwise be cheapest to read whole.
        cursor.execute("SET random_page_cost = 0.1")


def start_afresh():
    with connection.cursor() as cursor:
        for model in (Lane, Ticket):
            table = model._meta.db_table
            emptying = "DELETE FROM {}" if connection.vendor == "sqlite" else "TRUNCATE {} CASCADE"
            cursor.execute(emptying.format(table))


@pytest.mark.parametrize("lone", ["lone", ""], ids=["laned", "plain"])
def test_a_claim_costs_the_same_at_ten_times_the_size(jobs, clock, lone):
    for shape, make in SHAPES.items():
        counts = []
        for size in (SMALL, 10 * SMALL):
            start_afresh()
            make(size, clock.now)
            fill(BATCH, clock.now, lane=lone)
            if connection.vendor == "postgresql":
                analyze()
            with counting(counts):
                assert len(claims.claim(WORKING, BATCH).tickets) == BATCH, shape
                assert reconciliation.next_due(WORKING)
                busy = [each.name for each in reconciliation.running_queues() if each.any_due_at]
                assert busy == [WORKING]
        assert 0 < counts[1] <= 1.2 * counts[0], (shape, counts)


@on_postgres
def test_statistics_from_when_the_queue_was_empty_do_not_mislead_a_claim(jobs, clock):
    fill(10 * SMALL, clock.now)
    Ticket.objects.update(status="DONE", due_at=None)
    analyze()
    fill(10 * SMALL, clock.now, lane="big")
    fill(10 * SMALL, clock.now, lane=own_lane)
    counts = []
    with counting(counts):
        assert len(claims.claim(WORKING, BATCH).tickets) == BATCH
    assert counts[0] < 20 * BATCH


@on_postgres
def test_a_plan_that_is_kept_for_any_values_reads_no_more_than_its_batch(jobs, clock):
    fill(10 * SMALL, clock.now)
    Ticket.objects.update(status="DONE", due_at=None)
    analyze()
    fill(10 * SMALL, clock.now)
    counts = []
    with counting(counts), connection.cursor() as cursor:
        cursor.execute("SET LOCAL plan_cache_mode = force_generic_plan")
        assert len(claims.claim(WORKING, BATCH).tickets) == BATCH
        assert reconciliation.next_due(WORKING)
        assert reconciliation.running_queues()
    assert counts[0] < 20 * BATCH


def test_a_backlog_that_comes_due_at_once_delays_another_lane_by_one_batch(jobs, clock):
    fill(10 * SMALL, clock.now + HOUR, lane="big")
    fill(SMALL, clock.now + 2 * HOUR, lane=own_lane)
    clock.advance(hours=1, seconds=1)
    fill(1, clock.now, lane="lone")
    assert lanes.in_turn(WORKING, clock.now, 10) == ["big", "lone"]
    taken = [claims.claim(WORKING, 1).tickets[0].id for _ in range(2)]
    assert [Ticket.objects.get(pk=pk).lane for pk in taken] == ["big", "lone"]
