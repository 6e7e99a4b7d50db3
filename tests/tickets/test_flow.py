"""Whatever the calls and their answers, a service's limits hold, and no opening is wasted."""

import random
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from handlers.wire import Limits
from tickets.engine.flow import Flow

START = datetime(2030, 1, 7, 9, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


@pytest.mark.parametrize("seed", range(20))
def test_no_period_and_no_moment_has_more_calls_than_allowed(seed):
    dice = random.Random(seed)
    limits = Limits(dice.randint(1, 30), dice.choice([1, 60]), dice.choice([0, 1, 5]))
    period = timedelta(seconds=limits.per_seconds)
    flow, now, begun, running, closed_until = Flow(limits), START, [], [], START
    for step in range(1500):
        now += period * dice.random() / limits.calls
        flow = msgspec.convert(msgspec.to_builtins(flow), Flow)
        flow.catch_up(now, has_line=True)
        for _ in range(flow.openings(now, dice.randint(0, 4)).count(now)):
            assert now >= closed_until
            running.append(f"{step}.{len(begun)}")
            flow.begin(now, running[-1], timeout=86400)
            begun.append(now)
        assert len(running) <= (limits.concurrency or len(running))
        if running and dice.random() < 0.004:
            flow.pause(now, running.pop(), 2)
            closed_until = now + timedelta(seconds=2)
        while running and dice.random() < 0.6:
            flow.end(now, running.pop(0))
    assert len(begun) > max(limits.calls, 20)
    assert all(b - a > period for a, b in zip(begun, begun[limits.calls :], strict=False))


def test_a_high_rate_keeps_a_short_list():
    flow = Flow(Limits(100_000, 60))
    for n in range(20_000):
        flow.begin(at(n / 400), "", 1)
    assert len(flow.recent.until) <= 200


def test_a_lowered_rate_counts_the_calls_that_the_old_one_let_through():
    flow = Flow(Limits(3, 60))
    for seconds in (0, 15, 30):
        flow.begin(at(seconds), "", 1)
    flow.limits = Limits(1, 60)
    [opening] = flow.openings(at(30), 5)
    assert at(90) < opening < at(91)


def test_pauses_in_a_row_double_and_calls_that_were_refused_together_count_once():
    flow, now, lengths = Flow(), START, []
    for _ in range(8):
        for _ in range(5):
            flow.pause(now, "", None)
        lengths.append((flow.paused_until - now).total_seconds())
        now = flow.paused_until
    assert lengths == [1, 2, 4, 8, 16, 32, 60, 60]
    flow.end(now, "")
    flow.pause(now, "", None)
    assert flow.paused_until - now == timedelta(seconds=1)


def test_the_pace_doubles_and_slows_down_near_the_last_objection():
    def paces(flow, now):
        for _ in range(7):
            now += timedelta(seconds=1.2)
            flow.catch_up(now, has_line=True)
            yield (count := flow.openings(now, 1000).count(now))
            for _ in range(count):
                flow.begin(now, "", 1)
                flow.end(now, "")

    flow = Flow()
    flow.pause(START, "", 1)
    assert list(paces(flow, START)) == [1, 2, 4, 8, 16, 32, 64]
    flow.pace = 12
    flow.pause(at(10), "", 1)
    assert list(paces(flow, at(10))) == [1, 2, 4, 8, 9, 9, 9]
