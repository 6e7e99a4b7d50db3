"""Reading a period from what a person wrote, and cutting it into the steps of a chart."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import count, islice, takewhile

from django.utils import timezone

from tickets.errors import TicketError

USUAL_DAYS = 7
YEARS = range(1900, 3000)
MOST_STEPS = 62
UNITS = ("hour", "day", "week", "month", "year", "25 years")
TICK = timedelta(microseconds=1)

_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_TIME = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d(:?[0-5]\d)?)?", re.ASCII
)


class BadPeriod(TicketError):
    def __init__(self, detail: str) -> None:
        super().__init__("bad_period", detail)


@dataclass(frozen=True)
class Period:
    """From `start`, up to but without `end`. Both are in UTC, where arithmetic is exact."""

    start: datetime
    end: datetime
    zone: tzinfo
    """Whose midnights its days begin at."""

    @classmethod
    def read(cls, first: str, last: str, zone: tzinfo, days: int = USUAL_DAYS) -> "Period":
        """Each is a date, which is included whole, or a time, or empty. With no `last` the period
        runs up to now, and with no `first` it has `days` dates."""
        end = _instant("to", last, zone, days_on=1) if last else timezone.now() + TICK
        if first:
            start = _instant("from", first, zone, days_on=0)
        else:
            start = _midnight((end - TICK).astimezone(zone).date() - timedelta(days - 1), zone)
        if start >= end:
            raise BadPeriod("“from” must come before “to”." if last else "“from” is in the future.")
        return cls(start, end, zone)

    @property
    def is_whole_days(self) -> bool:
        ends = (self.start, self.end)
        return all(at == _midnight(at.astimezone(self.zone).date(), self.zone) for at in ends)

    def lookups(self, field: str) -> dict[str, datetime]:
        return {f"{field}__gte": self.start, f"{field}__lt": self.end}

    def steps(self) -> tuple[str, list["Period"]]:
        """The finest unit of which it has few enough, and its part of each such unit."""
        for unit in UNITS:
            inside = (each for each in self._marks(unit) if each > self.start)
            cuts = list(islice(takewhile(lambda each: each < self.end, inside), MOST_STEPS))
            if len(cuts) < MOST_STEPS:
                break
        pairs = zip([self.start, *cuts], [*cuts, self.end], strict=True)
        # A day that a zone skipped has no length.
        return unit, [Period(start, end, self.zone) for start, end in pairs if start < end]

    def _marks(self, unit: str) -> Iterator[datetime]:
        """The start of the unit in which the period begins, and of each one after it."""
        day = self.start.astimezone(self.zone).date()
        for n in count():
            if unit == "hour":
                yield _midnight(day, self.zone) + timedelta(hours=n)
                continue
            if unit == "day":
                mark = day + timedelta(n)
            elif unit == "week":
                mark = day + timedelta(7 * n - day.weekday())
            elif unit == "month":
                years, month = divmod(day.month - 1 + n, 12)
                mark = date(day.year + years, month + 1, 1)
            else:
                mark = date(day.year + n * (1 if unit == "year" else 25), 1, 1)
            yield _midnight(mark, self.zone)


def _midnight(day: date, zone: tzinfo) -> datetime:
    """Where the clocks skip midnight or repeat it, this is still the day's first instant."""
    return datetime.combine(day, time(), zone).astimezone(UTC)


def _instant(name: str, text: str, zone: tzinfo, days_on: int) -> datetime:
    try:
        if not (_DATE.fullmatch(text) or _TIME.fullmatch(text)):
            raise ValueError(text)
        given = datetime.fromisoformat(text)
    except ValueError:
        plus = " In an address, write + as %2B." if " " in text[11:] else ""
        raise BadPeriod(
            f"“{name}” must be a date such as 2030-01-31, or a time such as "
            f"2030-01-31T09:00:00Z.{plus}"
        ) from None
    if given.year not in YEARS:
        raise BadPeriod(f"“{name}” must be in the years {YEARS[0]} to {YEARS[-1]}.")
    if _DATE.fullmatch(text):
        return _midnight(given.date() + timedelta(days_on), zone)
    if given.tzinfo is None:
        given = given.replace(tzinfo=zone)
        if given.utcoffset() != given.replace(fold=1).utcoffset():
            raise BadPeriod(
                f"The clocks of {zone} skip or repeat {text}, so give “{name}” with its offset."
            )
    return given.astimezone(UTC)
