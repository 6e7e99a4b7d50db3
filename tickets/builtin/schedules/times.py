"""The times of a cron expression in a time zone, as instants in UTC.

Across a clock change they are those of Debian's cron: a fixed time of day runs once, just after a
skipped hour and in the first of two repeated ones; any other expression follows real time.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim


def after(cron: str, zone: str, start: datetime) -> Iterator[datetime]:
    for local in CronSim(cron, start.astimezone(ZoneInfo(zone))):
        # Started in a repeated hour, it can offer that hour's first showing, which is past.
        if (at := local.astimezone(UTC)) > start:
            yield at


def latest(cron: str, zone: str, first: datetime, now: datetime) -> datetime:
    """The last time up to `now`, given that `first` is one. It halves the span, since walking
    through a long outage second by second would take longer than a lease."""
    low, high = first, now
    while (upcoming := next(after(cron, zone, low), None)) and upcoming <= high:
        middle = upcoming + (high - upcoming) / 2
        later = next(after(cron, zone, middle), None)
        low, high = (later, high) if later and later <= high else (upcoming, middle)
    return low
