"""What a schedule will do next, for people to read."""

from datetime import datetime
from itertools import chain, islice, takewhile

from tickets.builtin.schedules import times
from tickets.declaring import registry
from tickets.models import Schedule

MOST_COUNTED = 100


def coming(row: Schedule, now: datetime, count: int) -> list[datetime]:
    """Its next times, none of which has come."""
    if row.next_at is None:
        return []
    if row.next_at <= now:
        return list(islice(times.after(row.cron, row.time_zone, now), count))
    return [row.next_at, *islice(times.after(row.cron, row.time_zone, row.next_at), count - 1)]


def gone_by(row: Schedule, now: datetime) -> int:
    """How many times have come and are yet to be run or left out, to one past `MOST_COUNTED`."""
    if row.next_at is None:
        return 0
    every = chain([row.next_at], times.after(row.cron, row.time_zone, row.next_at))
    return len(list(islice(takewhile(now.__ge__, every), MOST_COUNTED + 1)))


def running(row: Schedule) -> int:
    counts = row.ticket.child_counts
    return counts["spawned"] - counts["ended"]


def missed(number: int) -> str:
    """A clause, such as "3 runs have been missed"."""
    if number < 2:
        return f"{number or 'no'} run has been missed"
    return f"{number if number <= MOST_COUNTED else f'over {MOST_COUNTED}'} runs have been missed"


def catching_up(row: Schedule, number: int) -> str:
    """A clause on what the shipped handler does about that many missed runs."""
    if not registry.find(row.child):
        return f"no run can start, since no installed app declares {row.child}"
    if number == 0:
        return "nothing starts before its next time"
    each = row.missed == Schedule.Missed.ALL and number > 1
    if running(row) and row.overlap == Schedule.Overlap.SKIP:
        return "missed runs are left out, unless the run that is unfinished ends first"
    if not each:
        starts = "the missed run starts" if number == 1 else "only the latest missed run starts"
    elif row.overlap == Schedule.Overlap.SKIP:
        starts = "the oldest missed run starts, and others are left out while a run is unfinished"
    elif row.overlap == Schedule.Overlap.WAIT:
        starts = "every missed run starts, oldest first and one at a time"
    else:
        starts = "every missed run starts, oldest first and without waiting for the others"
    waits = running(row) and row.overlap == Schedule.Overlap.WAIT
    return f"{starts}, once the run that is unfinished has ended" if waits else starts
