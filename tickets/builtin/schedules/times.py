"""The times of a cron expression in a time zone, as instants in UTC.

Across a clock change they are those of Debian's cron: a fixed time of day runs once, just after a
skipped hour and in the first of two repeated ones; any other expression follows real time.
An expression with seconds runs in the same minutes as its last five fields alone.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

_SECOND, _MINUTE = timedelta(seconds=1), timedelta(minutes=1)
_NICKNAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
    "@minutely": "* * * * *",
}
_CYCLES = (range(60), range(60), range(24), range(1, 32), range(1, 13), range(7))
"""The values of each of the six fields, in the order in which they come round."""
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_NAMES: tuple[dict[str, int], ...] = (
    *({},) * 4,
    {name: number for number, name in enumerate(_MONTHS, 1)},
    {name: number for number, name in enumerate(_WEEKDAYS)} | {"7": 0},
)
_RANGE = re.compile(r"([0-9]{1,2}|[A-Z]{3})-([0-9]{1,2}|[A-Z]{3})(?:/([1-9][0-9]?))?")


def after(cron: str, zone: str, start: datetime) -> Iterator[datetime]:
    """The times later than `start`, in order. A wrong expression raises `CronSimError`."""
    seconds, *twin = _six_fields(cron)
    before_this_minute = start.astimezone(UTC).replace(second=0, microsecond=0) - _SECOND
    # cronsim keeps to Debian's rules only for five fields, so the seconds are added afterwards.
    for local in CronSim(" ".join(twin), before_this_minute.astimezone(ZoneInfo(zone))):
        minute = local.astimezone(UTC)
        # Started in a repeated hour, it can offer that hour's first showing, which is past.
        since = max(minute - _SECOND, start.astimezone(UTC))
        yield from takewhile((minute + _MINUTE).__gt__, CronSim(f"{seconds} * * * * *", since))


def _six_fields(cron: str) -> list[str]:
    """An expression's fields, with the seconds first, in a form that cronsim reads."""
    if meant := _NICKNAMES.get(nickname := cron.strip().lower()):
        raise CronSimError(f'Write "{meant}" instead of {nickname}')
    fields = cron.upper().split()
    if len(fields) not in (5, 6):
        raise CronSimError(
            'Write five fields (minute, hour, day, month, weekday), such as "30 2 * * *",'
            " or six with the seconds first"
        )
    return [
        ",".join(_unwrapped(term, cycle, names) for term in field.split(","))
        for field, cycle, names in zip(["0", *fields][-6:], _CYCLES, _NAMES, strict=True)
    ]


def _unwrapped(term: str, cycle: range, names: dict[str, int]) -> str:
    """A range that passes the end of its field, such as the hours 22-2, as a list of its values.
    Any other term is returned as it is."""
    if not (match := _RANGE.fullmatch(term)):
        return term
    first, last = (names.get(end, int(end) if end.isdigit() else -1) for end in match.group(1, 2))
    if first not in cycle or last not in cycle:
        return term
    if first <= last:
        # Sunday is also 7: 0-7 is the whole week, and 7-2 starts the week.
        return term if match[2] == "7" else f"{first}{term[match.end(1) :]}"
    values = [*range(first, cycle.stop), *range(cycle.start, last + 1)]
    return ",".join(map(str, values[:: int(match[3] or 1)]))


def latest(cron: str, zone: str, first: datetime, now: datetime) -> datetime:
    """The last time up to `now`, given that `first` is one. It halves the span, since walking
    through a long outage second by second would take longer than a lease."""
    low, high = first, now
    while (upcoming := next(after(cron, zone, low), None)) and upcoming <= high:
        middle = upcoming + (high - upcoming) / 2
        later = next(after(cron, zone, middle), None)
        low, high = (later, high) if later and later <= high else (upcoming, middle)
    return low
