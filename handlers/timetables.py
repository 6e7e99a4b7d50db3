"""Sums in working time, on a calendar that has been reduced to plain data.

docs/calendars.md defines the results. Inside, an instant is a whole number of microseconds, and a
day is an ordinal, so nothing is rounded.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

MAX_YEARS = 10
"""How far a sum may lead from its start."""

_TICK = timedelta(microseconds=1)
_SECOND = 1_000_000
_MINUTE = 60 * _SECOND
_DAY = 24 * 60 * _MINUTE
_LENGTHS = {"days": _DAY, "hours": 60 * _MINUTE, "minutes": _MINUTE}
_FIRST = datetime(1, 1, 1, tzinfo=UTC)
_REACH = MAX_YEARS * 366
_PREFIX = "(calendar) "

Minute = Annotated[int, Meta(ge=0, le=48 * 60)]
Shifts = Annotated[tuple[tuple[Minute, Minute], ...], Meta(max_length=24)]
"""A day's working hours, in minutes on the clock from its midnight. They may go into the next."""


class Timetable(Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """All that a calendar says. It is stored, also in pins, so keys may only be added."""

    zone: str
    week: Annotated[tuple[Shifts, ...], Meta(min_length=7, max_length=7)]
    """From Monday on."""
    days_off: str = ""
    """Such as `2030 0101 1225;2031 0101`. A replay copies this for each pass, so it is one text."""
    special: tuple[tuple[date, Shifts], ...] = ()
    """Days with hours of their own, which hold on a day off too."""
    years: tuple[int, int] | None = None
    """The first and last year of an excerpt, which knows nothing of the others."""

    @property
    def edition(self) -> int:
        """A digest that a float holds exactly, so that it travels among a pass's settings."""
        return int.from_bytes(hashlib.sha256(msgspec.json.encode(self)).digest()[:6])

    def excerpt(self, first: int, last: int) -> "Timetable":
        days_off = write_days(day for day in _read_days(self.days_off) if first <= day.year <= last)
        special = tuple(each for each in self.special if first <= each[0].year <= last)
        return replace(self, days_off=days_off, special=special, years=(first, last))


def setting_name(calendar: str) -> str:
    """The name under which a pass's settings hold the edition of a calendar."""
    return _PREFIX + calendar


def editions(settings: Mapping[str, float]) -> dict[str, int]:
    """The edition of each calendar that a pass with these settings has."""
    named = (name for name in settings if name.startswith(_PREFIX))
    return {name.removeprefix(_PREFIX): int(settings[name]) for name in named}


def write_days(days: Iterable[date]) -> str:
    years: dict[int, str] = {}
    for day in sorted(set(days)):
        years[day.year] = f"{years.get(day.year, day.year)} {day:%m%d}"
    return ";".join(years.values())


def _read_days(text: str) -> Iterator[date]:
    for year, *days in map(str.split, filter(None, text.split(";"))):
        yield from (date(int(year), int(day[:2]), int(day[2:])) for day in days)


class TooFar(ValueError):
    def __init__(self) -> None:
        super().__init__(f"The calendar has not that much working time within {MAX_YEARS} years.")


class BeyondExcerpt(ValueError):
    """A sum has reached a year that the timetable leaves out."""

    def __init__(self, year: int) -> None:
        super().__init__(f"the calendar's days in {year} are not known")
        self.year = year


class _Span(NamedTuple):
    """Working time from `start` until just before `end`, in which the clock is not changed."""

    start: int
    end: int
    offset: int


class WorkingTime:
    """The sums of one timetable. `of` keeps them, with the days that they have worked out."""

    def __init__(self, timetable: Timetable) -> None:
        self._timetable = timetable
        self._zone = ZoneInfo(timetable.zone)
        self._unusual: dict[date, Shifts] = dict.fromkeys(_read_days(timetable.days_off), ())
        self._unusual.update(timetable.special)
        self._spans = lru_cache(maxsize=1024)(self._work_out)

    @staticmethod
    @lru_cache(maxsize=32)
    def of(timetable: Timetable) -> "WorkingTime":
        return WorkingTime(timetable)

    def includes(self, time: datetime) -> bool:
        at = _instant(time)
        return any(start <= at < end for start, end in self._within(at // _DAY))

    def after(self, time: datetime, amount: float, unit: str) -> datetime:
        """The time, in UTC, an amount of "days", "hours" or "minutes" later. Raises `TooFar`."""
        if not abs(amount) * _LENGTHS[unit] <= _REACH * _DAY:
            raise TooFar
        at = _instant(time)
        if unit == "days" and amount:
            return _time(self._days_after(at, amount))
        return _time(self._after(at, round(amount * _LENGTHS[unit])))

    def _after(self, at: int, length: int) -> int:
        left = abs(length)
        for start, end in self._walk(at, -1 if length < 0 else 1):
            if left <= end - start:
                return end - left if length < 0 else start + left
            left -= end - start
        raise TooFar

    def _days_after(self, at: int, amount: float) -> int:
        way, (whole, part) = -1 if amount < 0 else 1, divmod(abs(amount), 1)
        reached = self._whole_days_after(at, int(whole), way) if whole else at
        if not part:
            return reached
        early, late = sorted((reached, self._whole_days_after(at, int(whole) + 1, way)))
        length = 0
        for start, end in self._walk(early, 1):
            length += max(min(end, late) - start, 0)
            if end >= late:
                break
        return self._after(reached, way * round(length * part))

    def _whole_days_after(self, at: int, count: int, way: int) -> int:
        clock = at + self._offset(at)
        # A night shift belongs to the day on which it began.
        begun = (day for day in (clock // _DAY, clock // _DAY - 1) if self._spans(day))
        today = next((day for day in begun if self._is_under_way(day, at)), None)
        first = clock // _DAY - way if today is None else today + way
        for day in range(first, first + way * _REACH, way):
            if not (spans := self._spans(day)):
                continue
            if today is None and (spans[0].start <= at if way > 0 else spans[-1].end > at):
                continue  # Only days that lie wholly on that side count.
            if count := count - 1:
                continue
            if today is None:
                return spans[-1].end if way > 0 else spans[0].start
            same = clock + (day - today) * _DAY
            later = (max(s.start, same - s.offset) for s in spans if same - s.offset < s.end)
            return next(later, spans[-1].end)
        raise TooFar

    def _is_under_way(self, day: int, at: int) -> bool:
        return self._spans(day)[0].start <= at < self._spans(day)[-1].end

    def _walk(self, at: int, way: int) -> Iterator[tuple[int, int]]:
        """The working time from an instant on, or back from it, as far as a sum may lead."""
        for day in range(at // _DAY, at // _DAY + way * _REACH, way):
            for start, end in self._within(day)[::way]:
                start, end = (max(start, at), end) if way > 0 else (start, min(end, at))
                if start < end:
                    yield start, end

    def _within(self, day: int) -> list[tuple[int, int]]:
        """The working time in one day of UTC, in order. Two local days can take turns in it, when
        the clock is set back."""
        since, until = day * _DAY, (day + 1) * _DAY
        spans = (span for near in range(day - 2, day + 2) for span in self._spans(near))
        inside = (span for span in spans if span.start < until and span.end > since)
        return sorted((max(span.start, since), min(span.end, until)) for span in inside)

    def _work_out(self, day: int) -> list[_Span]:
        """The instants at which the clock shows the hours of a local day, in order."""
        when, years = date.fromordinal(day), self._timetable.years
        if years and not years[0] <= when.year <= years[1]:
            raise BeyondExcerpt(when.year)
        if not (shifts := self._unusual.get(when, self._timetable.week[when.weekday()])):
            return []
        spans = []
        for since, until, offset in self._steady((day - 1) * _DAY, (day + 3) * _DAY):
            for opens, closes in shifts:
                start = max(day * _DAY + opens * _MINUTE - offset, since)
                end = min(day * _DAY + closes * _MINUTE - offset, until)
                if start < end:
                    spans.append(_Span(start, end, offset))
        return spans

    def _steady(self, since: int, until: int) -> list[_Span]:
        """A few days, split where the clock is changed. No zone changes it twice in so few."""
        before, after = self._offset(since), self._offset(until)
        if before == after:
            return [_Span(since, until, before)]
        seconds = range(since, until + 1, _SECOND)
        change = seconds[bisect_left(seconds, True, key=lambda at: self._offset(at) != before)]
        return [_Span(since, change, before), _Span(change, until, after)]

    def _offset(self, at: int) -> int:
        return (_time(at).astimezone(self._zone).utcoffset() or timedelta()) // _TICK


def _instant(time: datetime) -> int:
    return (time - _FIRST) // _TICK + _DAY


def _time(at: int) -> datetime:
    return _FIRST + (at - _DAY) * _TICK
