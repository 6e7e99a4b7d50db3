"""Lanes take fair turns in a queue, and priority orders the work within a lane."""

from collections import Counter
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from tests.support.databases import on_postgres
from tests.support.jobs import RESTING, WORKING
from tests.support.lanes import fill
from tests.support.leases import Lease, together
from tickets import BadArguments
from tickets.engine import claims, create, lanes, wake
from tickets.models import Lane, Ticket


@pytest.fixture
def add(jobs):
    def add(count=1, **options):
        return [create(jobs[0], by="test", **options).pk for _ in range(count)]

    return add


def claim(limit, queue=WORKING):
    return [ticket.id for ticket in claims.claim(queue, limit).tickets]


def lanes_of(ids):
    return Counter(Ticket.objects.filter(pk__in=ids).values_list("lane", flat=True))


def test_lanes_share_a_batch_evenly_and_leave_what_they_cannot_use_to_the_others(add):
    add(12, lane="big"), add(12), add(2, lane="small")
    assert lanes_of(claim(12)) == {"big": 5, "": 5, "small": 2}
    assert lanes_of(claim(12)) == {"big": 6, "": 6}
    assert lanes_of(claim(12)) == {"big": 1, "": 1}


def test_lanes_take_turns_at_batches_of_one_though_the_clock_stands_still(add):
    add(3, lane="a"), add(3, lane="b", priority=1000), add(3)
    order = [lane for _ in range(9) for lane in lanes_of(claim(1))]
    assert order == ["a", "b", ""] * 3


@pytest.mark.parametrize("lane", ["", "a"])
def test_within_a_lane_priority_comes_first_and_then_due_time(add, clock, lane):
    made = []
    for priority in (0, -1000, 7, 0, 1000, 7):
        made += add(lane=lane, priority=priority)
        clock.advance(seconds=1)
    assert claim(2) + claim(3) + claim(1) == [made[n] for n in (4, 2, 5, 0, 3, 1)]


def test_a_lane_is_found_after_a_defer_a_wake_and_a_move(jobs, add, clock):
    job, client = jobs
    [lone] = add(lane="lone")
    Lease(client, WORKING).defer(30)
    add(20, lane="big")
    assert lone not in claim(2)
    clock.advance(seconds=31)
    lease = Lease(client, WORKING, limit=2)
    assert lone in lease.ids
    lease.wait()
    assert not Lane.objects.filter(name="lone").exists()
    wake(job, lone)
    lease = Lease(client, WORKING, limit=2)
    assert lone in lease.ids
    lease.act("again")
    assert lone in claim(2)


def test_lanes_that_have_emptied_leave_no_rows(jobs, add):
    add(lane="a"), add(lane="b"), add(priority=1)
    Lease(jobs[1], WORKING).act("rest")
    assert not Lane.objects.exists()
    assert claim(5, RESTING) == []


def test_tickets_whose_lanes_lost_their_rows_still_fill_a_batch(add):
    made = [pk for lane in "abcd" for pk in add(lane=lane)]
    Lane.objects.all().delete()
    assert sorted(claim(4)) == made


def test_reconciliation_mends_lost_and_needless_rows_a_few_at_a_time(jobs, add, clock, monkeypatch):
    monkeypatch.setattr(lanes, "SWEEP", 2)
    for lane in "bdf":
        add(lane=lane)
    Lane.objects.all().delete()
    Lane.objects.bulk_create(Lane(queue=WORKING, name=name, turn_at=clock.now) for name in "ace")
    found = []
    for _ in range(3):
        jobs[1].post("schedule/", {"worker": "jobs"})
        found.append("".join(sorted(lanes.in_turn(WORKING, clock.now, 10))))
    assert found == ["bce", "bde", "bdf"]


def test_a_laned_ticket_that_lost_its_lease_runs_alone_despite_a_backlog(add, clock):
    lost = add(2, lane="z")
    assert sorted(claim(5)) == lost
    clock.advance(minutes=2)
    fill(200, clock.now - timedelta(hours=1), lane="a")
    add(30, lane="z")
    batches = [claim(10) for _ in range(6)]
    assert all([pk] in batches for pk in lost)
    assert lanes_of([pk for batch in batches for pk in batch])["a"] >= 5


def test_a_queue_without_lanes_never_writes_to_their_table(jobs, add):
    with CaptureQueriesContext(connection) as queries:
        add(3)
        Lease(jobs[1], WORKING).act("again")
        Lease(jobs[1], WORKING).defer(5)
        assert claim(5) == []
    assert not [query for query in queries if "tickets_lane" in query["sql"]]


@on_postgres
def test_a_claim_is_full_while_another_is_under_way(add):
    for lane in "abcdef":
        add(lane=lane)
    add(4, lane="g")
    with transaction.atomic():
        mine = claim(5)
        [theirs] = together(lambda: claim(5))
    assert len(mine) == len(theirs) == 5 and not set(mine) & set(theirs)


@on_postgres
def test_an_open_transaction_that_creates_in_a_lane_holds_up_nobody(add):
    with transaction.atomic():
        add(lane="a")
        [(made, claimed)] = together(lambda: (add(lane="a"), claim(5)))
    assert made == claimed
    assert list(Lane.objects.values_list("name", flat=True)) == ["a"]


@on_postgres
def test_racing_writers_and_claims_leave_no_lane_without_its_turn(add, clock, caplog):
    def write():
        return [pk for n in range(25) for pk in add(lane=f"lane {n % 7}")]

    def take():
        return [pk for _ in range(10) for pk in claim(2)]

    _, _, one, other = together(write, write, take, take)
    assert len({*one, *other}) == len(one) + len(other)
    due = Ticket.objects.filter(lease="").values_list("lane", flat=True)
    assert set(due) <= set(lanes.in_turn(WORKING, clock.now, 10))
    assert "commit hook failed" not in caplog.text


def test_a_bad_lane_or_priority_is_refused_and_an_odd_one_works(add):
    for lane in ("x" * 101, "a\n", "\x00", "\ud800", 7, None):
        with pytest.raises(BadArguments, match="A lane is"):
            add(lane=lane)
    for priority in (1001, -1001, 1.5, True, "1", None):
        with pytest.raises(BadArguments, match="A priority is"):
            add(priority=priority)
    odd = ["%(now)s", "'\"\\{,}", "NULL", "007", "7", "a b", "é😀" * 50]
    for lane in odd:
        add(2, lane=lane)
    assert lanes_of(claim(len(odd))) == dict.fromkeys(odd, 1)
