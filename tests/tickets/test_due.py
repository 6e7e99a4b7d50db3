"""The rule for a ticket's next due time, case by case."""

from datetime import UTC, datetime, timedelta

import pytest

from tickets.engine import due
from tickets.engine.due import Case, EndedPass

NOW = datetime(2030, 1, 7, 9, tzinfo=UTC)
TIMING = due.Timing(recheck=timedelta(seconds=30), lease=timedelta(seconds=60), circle_moves=50)
CENTURY = 100 * 365 * 86400


def at(seconds):
    return None if seconds is None else NOW + timedelta(seconds=seconds)


def move(**facts):
    return lambda: due.after_move(NOW, TIMING, **{"idle": False} | facts)


def report(ending, seconds=None, **facts):
    return lambda: due.after_pass(NOW, TIMING, EndedPass(ending, at(seconds), **facts))


def joined(**facts):
    return report("waiting", 500, awaits_ended_children=True, **facts)


def lost(losses, timing=TIMING):
    return lambda: due.after_lost_lease(NOW, timing, due_at=at(-7), losses_alone=losses)


def wake(seconds, **facts):
    return lambda: due.after_wake(NOW, due_at=at(seconds), **facts)


# What happened, the case that applies, and the seconds until the ticket is due.
TABLE = {
    "a move": (move(quick_moves=49), Case.ARRIVED, 0),
    "one quick move too many": (move(quick_moves=50), Case.CIRCLING, 30),
    "a move to the end": (move(idle=True), Case.FINISHED, None),
    "a circle that ends": (move(idle=True, quick_moves=50), Case.FINISHED, None),
    "a claim": (lambda: due.under_lease(NOW, TIMING), Case.LEASED, 60),
    "a defer": (report("deferred", 500), Case.DEFERRED, 500),
    "a defer past all reason": (report("deferred", 9 * CENTURY), Case.DEFERRED, CENTURY),
    "a wait with a deadline": (report("waiting", 500), Case.DEFERRED, 500),
    "a wait with none": (report("waiting"), Case.WAITING, None),
    "an error": (report("processing_error"), Case.UNDECIDED, 30),
    "a lock": (report("processing_error", 30, times_busy=1), Case.BUSY, 1),
    "a fifth lock": (report("processing_error", 30, times_busy=5), Case.BUSY, 16),
    "a lock that lasts": (report("processing_error", 30, times_busy=6), Case.DEFERRED, 30),
    "a hang": (report("processing_error", 30, times_hung=1), Case.HUNG, 30),
    "a third hang": (report("processing_error", 30, times_hung=3), Case.HUNG, 120),
    "a wake during a hang": (
        report("processing_error", times_hung=3, outdated=True),
        Case.OUTDATED,
        0,
    ),
    "a move that did not happen": (report("moved"), Case.UNDECIDED, 30),
    "a wake during a defer": (report("deferred", 500, outdated=True), Case.OUTDATED, 0),
    "a wake during a wait": (report("waiting", outdated=True), Case.OUTDATED, 0),
    "a wake during a repeat": (report("deferred", -5, outdated=True), Case.OUTDATED, 0),
    "a wake during a join": (joined(outdated=True), Case.OUTDATED, 0),
    "a first defer by nothing": (report("deferred", 0, first_of_stay=True), Case.OVERDUE, 0),
    "a defer by nothing after spawns": (report("deferred", 0, spawned=True), Case.OVERDUE, 0),
    "another defer by nothing": (report("deferred", 0), Case.REPEATING, 1),
    "another defer to the past": (report("deferred", -5, noted=True), Case.REPEATING, 1),
    "a first join of ended children": (joined(first_of_stay=True), Case.CHILDREN_ENDED, 0),
    "a join that noted its spawns": (joined(noted=True), Case.CHILDREN_ENDED, 0),
    "another join of ended children": (joined(spawned=True), Case.REPEATING, 1),
    "a lease lost in a batch": (lost(0), Case.LOST_IN_BATCH, -7),
    "a lease lost alone": (lost(1), Case.LOST_ALONE, 60),
    "a third lost alone": (lost(3), Case.LOST_ALONE, 240),
    "a thousandth lost alone": (lost(1000), Case.LOST_ALONE, 3600),
    "the longest lease lost": (
        lost(40, TIMING._replace(lease=timedelta(seconds=CENTURY))),
        Case.LOST_ALONE,
        3600,
    ),
    "a turn at a service": (lambda: due.at_turn(at(5), due_at=at(3600)), Case.TURN, 5),
    "a turn of a woken ticket": (lambda: due.at_turn(at(5), due_at=at(-7)), Case.TURN, -7),
    "a wake of a waiting ticket": (wake(None), Case.WOKEN, 0),
    "a wake of a deferred ticket": (wake(500), Case.WOKEN, 0),
    "a wake of a due ticket": (wake(-7), Case.ALREADY_DUE, -7),
    "a wake of a leased ticket": (wake(60, leased=True), Case.WOKEN_UNDER_LEASE, 60),
}


@pytest.mark.parametrize(("decide", "case", "seconds"), TABLE.values(), ids=TABLE)
def test_the_next_due_time(decide, case, seconds):
    assert decide() == (case, at(seconds))


def test_the_table_has_every_case():
    assert {case for _, case, _ in TABLE.values()} == set(Case)
