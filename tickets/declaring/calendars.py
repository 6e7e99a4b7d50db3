"""`Calendar`: when a company works. It is checked here, and reduced to a `Timetable`."""

import re
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ImproperlyConfigured

from handlers.runtime.values import EARLIEST, LATEST
from handlers.timetables import Shifts, Timetable, WorkingTime, write_days

YEARS = range(2000, 2100)
"""Those that have holidays. They are fixed, so that a calendar does not change by itself."""

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DASH = r"\s*[-\N{EN DASH}]\s*"
_CLOCK = r"([01]?[0-9]|2[0-3]|24(?=:00)):([0-5][0-9])"
_SHIFT = re.compile(_CLOCK + _DASH + _CLOCK)
_DAY = 24 * 60
_ONE_DAY = timedelta(days=1)

Day = date | str


class Calendar:
    """A time zone, working hours and holidays. Give it to ticket types as `calendars=[...]`.

    `hours` has weekdays and their shifts: `{"Mon-Thu": "09:00-12:00, 13:00-17:00", "Fri":
    "22:00-06:00"}`. `country`, `subdivision` and `categories` choose holidays, as the `holidays`
    package names them. `days_off` adds the company's own: a date, or "12-24" for each year.
    `special_days` gives such days hours of their own. A date then works even if it is a holiday.
    """

    def __init__(
        self,
        name: str,
        *,
        zone: str,
        hours: Mapping[str, str],
        country: str | None = None,
        subdivision: str | None = None,
        categories: Iterable[str] = (),
        days_off: Iterable[Day] = (),
        special_days: Mapping[Any, str] | None = None,
        help: str = "",
    ) -> None:
        self.name, self.help = name, help
        try:
            ZoneInfo(str(zone))
        except (KeyError, ValueError, OSError):
            raise self._mistake(f"{zone!r} is not a time zone such as 'Europe/Berlin'") from None
        week = self._week(hours)
        own: list[Day] = [days_off] if isinstance(days_off, str | date) else list(days_off or ())
        off = [day for each in own for day in self._days(each)]
        if not isinstance(special_days := special_days or {}, Mapping):
            raise self._mistake("special_days= needs hours, as in {'2030-12-24': '09:00-12:00'}")
        if both := set(map(str, special_days)).intersection(map(str, own)):
            raise self._mistake(f"{min(both)} is both a day off and a special day")
        if country is not None:
            off += self._holidays(country, subdivision, categories)
        elif subdivision or categories:
            raise self._mistake("subdivision= and categories= need country=")
        special = tuple(sorted(self._special(special_days, week, set(off)).items()))
        self.timetable = Timetable(str(zone), week, write_days(off), special)
        self.edition = self.timetable.edition

    def after(
        self,
        time: datetime,
        *,
        days: float | None = None,
        hours: float | None = None,
        minutes: float | None = None,
    ) -> datetime:
        """The time, in UTC, so many working days, hours or minutes later. Give one of the three.
        Raises `ValueError` if that is more than ten years away."""
        amounts = {"days": days, "hours": hours, "minutes": minutes}
        given = [(float(amount), unit) for unit, amount in amounts.items() if amount is not None]
        if len(given) != 1:
            raise TypeError("after() takes one of days=, hours= and minutes=.")
        return WorkingTime.of(self.timetable).after(_checked(time), *given[0])

    def is_working_time(self, time: datetime) -> bool:
        return WorkingTime.of(self.timetable).includes(_checked(time))

    def _week(self, hours: Mapping[str, str]) -> tuple[Shifts, ...]:
        if not (isinstance(hours, Mapping) and hours):
            raise self._mistake("it needs hours= such as {'Mon-Fri': '09:00-17:00'}")
        given: dict[int, Shifts] = {}
        for names, text in hours.items():
            for day in self._weekdays(names):
                if day in given:
                    raise self._mistake(f"{_WEEKDAYS[day].title()} has hours twice")
                given[day] = self._shifts(text)
        week = tuple(given.get(day, ()) for day in range(7))
        for day, (shifts, following) in enumerate(pairwise([*week, week[0]])):
            if _overlap(shifts, following):
                raise self._mistake(f"{_WEEKDAYS[day].title()}'s hours overlap the next day's")
        return week

    def _weekdays(self, names: object) -> list[int]:
        numbers = {name[:length]: n for n, name in enumerate(_WEEKDAYS) for length in (3, None)}
        days = []
        for part in str(names).lower().split(","):
            ends = re.split(_DASH, part.strip(), maxsplit=1)
            if not all(end in numbers for end in ends):
                raise self._mistake(f"{names!r} is not weekdays such as 'Mon-Fri' or 'Sat, Sun'")
            first, last = numbers[ends[0]], numbers[ends[-1]]
            days += [(first + n) % 7 for n in range((last - first) % 7 + 1)]
        return days

    def _shifts(self, text: object) -> Shifts:
        shifts: list[tuple[int, int]] = []
        for part in str(text).split(","):
            if not (found := _SHIFT.fullmatch(part.strip())):
                raise self._mistake(f"{text!r} is not hours such as '09:00-12:00, 13:00-17:00'")
            opens, closes = (int(found[n]) * 60 + int(found[n + 1]) for n in (1, 3))
            if opens in (closes, _DAY):
                raise self._mistake(f"{part.strip()!r} is no shift; a whole day is '00:00-24:00'")
            if shifts and opens < shifts[0][0] and shifts[-1][1] >= _DAY:
                opens, closes = opens + _DAY, closes + _DAY  # It follows a break in the night.
            closes += _DAY * (closes < opens)
            if shifts and (opens < shifts[-1][1] or closes > shifts[0][0] + _DAY):
                raise self._mistake(f"the shifts {text!r} overlap, or are not in order")
            shifts.append((opens, closes))
        if len(shifts) > 24:
            raise self._mistake("a day may have 24 shifts at most")
        return tuple(shifts)

    def _special(
        self, given: Mapping[Day, str], week: tuple[Shifts, ...], off: set[date]
    ) -> dict[date, Shifts]:
        def usual(day: date) -> Shifts:
            return () if day in off else week[day.weekday()]

        dated: dict[date, Shifts] = {}
        yearly: dict[date, Shifts] = {}
        for key, text in given.items():
            days, shifts = self._days(key), self._shifts(text)
            if len(days) == 1:
                dated[days[0]] = shifts
            else:  # A short Christmas Eve does not open the office on a Sunday.
                yearly |= dict.fromkeys(filter(usual, days), shifts)
        special = yearly | dated
        for day in sorted(near for each in special for near in (each - _ONE_DAY, each)):
            if _overlap(*(special.get(each, usual(each)) for each in (day, day + _ONE_DAY))):
                raise self._mistake(f"the hours of {day} overlap the next day's")
        return special

    def _days(self, day: object) -> list[date]:
        text = str(day)
        with suppress(ValueError):
            if re.fullmatch(r"\d\d-\d\d", text):
                years = YEARS[::4] if text == "02-29" else YEARS
                return [date.fromisoformat(f"{year}-{text}") for year in years]
            if EARLIEST.date() <= (found := date.fromisoformat(text)) <= LATEST.date():
                return [found]
        raise self._mistake(f"{day!r} is not a day such as '2030-12-24', or '12-24' for each year")

    def _holidays(self, country: str, part: str | None, categories: Iterable[str]) -> list[date]:
        import holidays  # It takes some 35 MB, which a process with no calendar is spared.

        try:
            with warnings.catch_warnings():
                # Some countries are known for fewer years than `YEARS`, and say so.
                warnings.simplefilter("ignore", UserWarning)
                chosen = (categories,) if isinstance(categories, str) else tuple(categories)
                found = holidays.country_holidays(country, part, YEARS, categories=chosen or None)
        except (NotImplementedError, TypeError, ValueError) as error:
            what = f"the holidays package refuses country={country!r} or what goes with it: {error}"
            raise self._mistake(what.removesuffix(".")) from None
        return list(found)

    def _mistake(self, what: str) -> ImproperlyConfigured:
        return ImproperlyConfigured(f"Calendar {self.name!r}: {what}.")


def _overlap(shifts: Shifts, following: Shifts) -> bool:
    return bool(shifts and following and shifts[-1][1] - _DAY > following[0][0])


def _checked(time: datetime) -> datetime:
    if not isinstance(time, datetime) or time.utcoffset() is None:
        raise ValueError(f"A calendar needs a datetime with a time zone, not {time!r}.")
    return min(max(time, EARLIEST), LATEST)
