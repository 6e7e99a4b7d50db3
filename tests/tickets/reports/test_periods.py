from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tickets.desk.reports import duration
from tickets.reporting.periods import MOST_STEPS, TICK, BadPeriod, Period

PARIS = ZoneInfo("Europe/Paris")


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize(
    ("first", "last", "start", "end"),
    [
        ("2030-01-10", "2030-01-10", utc(2030, 1, 9, 23), utc(2030, 1, 10, 23)),
        ("2030-01-10T08:00", "2030-01-10T08:00:00Z", utc(2030, 1, 10, 7), utc(2030, 1, 10, 8)),
        ("2030-01-10 08:00-05:00", "2030-01-11", utc(2030, 1, 10, 13), utc(2030, 1, 11, 23)),
        ("", "2030-04-01", utc(2030, 3, 25, 23), utc(2030, 4, 1, 22)),
    ],
)
def test_a_date_is_included_whole_and_a_time_is_exact(first, last, start, end):
    assert Period.read(first, last, PARIS) == Period(start, end, PARIS)


def test_with_no_dates_it_has_seven_and_includes_this_instant(clock):
    clock.move_to(utc(2030, 5, 10, 23))
    assert Period.read("", "", PARIS) == Period(utc(2030, 5, 4, 22), clock.now + TICK, PARIS)


@pytest.mark.parametrize(
    ("first", "last", "why"),
    [
        ("2030-02-30", "", "must be a date"),
        ("20300110", "", "must be a date"),
        ("", "2030-01-10T08:00+99:00", "must be a date"),
        ("2030-01-10T08:00:00 02:00", "", "%2B"),
        ("2030-01-11", "2030-01-10", "must come before"),
        ("2999-01-01", "", "in the future"),
        ("0001-01-01T00:00+14:00", "", "years 1900 to 2999"),
        ("", "9999-12-31", "years 1900 to 2999"),
        ("", "2030-03-31T02:30", "skip or repeat"),
        ("", "2030-10-27T02:30", "skip or repeat"),
    ],
)
def test_a_bad_period_is_told_why(first, last, why):
    with pytest.raises(BadPeriod, match=why):
        Period.read(first, last, PARIS)


@pytest.mark.parametrize(
    ("first", "last", "zone", "unit", "count"),
    [
        ("2030-03-31", "2030-03-31", "Europe/Paris", "hour", 23),
        ("2030-10-27", "2030-10-27", "Europe/Paris", "hour", 25),
        ("2018-11-04", "2018-11-04", "America/Sao_Paulo", "hour", 23),  # It had no midnight.
        ("2011-12-28", "2012-01-01", "Pacific/Apia", "day", 4),  # It had no 30 December.
        ("2030-01-01", "2030-12-31", "Asia/Kolkata", "week", 53),
        ("2030-02-15", "2032-01-31", "UTC", "month", 24),
        ("1900-01-01", "2999-12-31", "Pacific/Kiritimati", "25 years", 44),
    ],
)
def test_steps_cover_the_period_with_no_gap(first, last, zone, unit, count):
    period = Period.read(first, last, ZoneInfo(zone))
    found, steps = period.steps()
    assert (found, len(steps)) == (unit, count) and count <= MOST_STEPS
    assert [period.start, *(s.end for s in steps)] == [*(s.start for s in steps), period.end]


def test_a_duration_has_its_two_largest_units():
    seconds = [0.017, 59.6, 150, 3605, timedelta(days=3, hours=2, minutes=9).total_seconds()]
    assert list(map(duration, seconds)) == ["0.02 s", "1 min", "2 min 30 s", "1 h", "3 d 2 h"]
