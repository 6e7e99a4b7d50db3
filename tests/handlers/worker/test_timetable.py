import pytest

from handlers.wire import Hint, Schedule
from handlers.worker.timetable import Timetable


def ask(timetable, **queues):
    """Ask at the planned time; return that time and the queues woken."""
    now = max(0, timetable.ask_at)
    timetable.asking(now)
    return now, timetable.answered(Schedule(queues), now)


@pytest.fixture
def timetable():
    timetable = Timetable(interval=30)
    ask(timetable, a=None)
    return timetable


def test_an_idle_worker_asks_once_an_interval(timetable):
    assert [ask(timetable, a=None) for _ in range(2)] == [(30, []), (60, [])]


def test_the_earliest_queue_sets_the_timer(timetable):
    ask(timetable, a=20, b=7)
    assert ask(timetable, a=13, b=0) == (37, ["b"])
    assert ask(timetable, a=12.5, b=None) == (37.5, [])
    assert ask(timetable, a=0, b=None) == (50, ["a"])


def test_a_hint_wakes_its_queue_and_is_followed_up(timetable):
    assert timetable.hinted(Hint("ticket.changed", "a"), now=10)
    assert timetable.ask_at == 10.5


def test_a_hint_for_a_queue_not_served_sends_no_task(timetable):
    assert not timetable.hinted(Hint("ticket.changed", "b"), now=10)
    assert not timetable.hinted(Hint("ticket.moved", "a"), now=10)


def test_a_defer_brings_the_timer_forward_and_never_back(timetable):
    assert not timetable.hinted(Hint("ticket.changed", "a", due_in=5), now=10)
    assert not timetable.hinted(Hint("ticket.changed", "a", due_in=9), now=10)
    assert timetable.ask_at == 15


def test_a_hint_heard_during_a_request_outlives_its_older_answer(timetable):
    timetable.asking(30)
    timetable.hinted(Hint("ticket.changed", "a", due_in=2), now=30)
    timetable.answered(Schedule({"a": None}), 31)
    assert timetable.ask_at == 32


def test_a_queue_that_stays_due_is_woken_ever_more_slowly(timetable):
    asked = [ask(timetable, a=0) for _ in range(7)]
    assert asked == [(now, ["a"]) for now in (30, 30.5, 31.5, 33.5, 37.5, 42.5, 47.5)]


def test_a_stuck_queue_delays_no_other_and_a_drain_ends_its_pause(timetable):
    for _ in range(5):
        ask(timetable, a=0, b=1 if timetable.ask_at == 37.5 else None)
    assert ask(timetable, a=0, b=0) == (38.5, ["b"])
    timetable.drained("a", now=38.5)
    assert ask(timetable, a=0, b=None) == (39, ["a"])


def test_a_backend_that_is_down_is_asked_ever_more_slowly_whatever_is_heard(timetable):
    times = []
    for _ in range(7):
        times.append(now := timetable.ask_at)
        timetable.asking(now)
        timetable.failed(now)
        timetable.hinted(Hint("ticket.changed", "a", due_in=0.001), now)
    assert times == [30, 30.5, 31.5, 33.5, 37.5, 42.5, 47.5]


def test_a_backend_with_more_wakes_to_apply_is_asked_again(timetable):
    timetable.asking(30)
    timetable.answered(Schedule({}, again=True), 30)
    assert timetable.ask_at == pytest.approx(30.01)
