"""What the blocks of business calendars do in a real pass."""

from datetime import datetime
from typing import Any

from handlers.runtime.errors import RunError, wrong_type
from handlers.runtime.meter import spend
from handlers.runtime.values import to_date
from handlers.timetables import Timetable, TooFar, WorkingTime

_STEPS_PER_SUM = 10


def working_after(timetable: Timetable, amount: Any, unit: str, time: Any) -> datetime | None:
    if type(amount) is not int and type(amount) is not float:
        raise wrong_type(f"a number of {unit}", amount)
    if amount != amount:
        raise RunError("bad_value", "The amount is not a number.")
    if (start := to_date(time)) is None:
        return None
    try:
        reached = _sums(timetable).after(start, amount, unit)
    except TooFar as error:
        raise RunError("too_large", str(error)) from None
    spend(2 * abs((reached - start).days))
    return to_date(reached)


def is_working_time(timetable: Timetable, time: Any) -> bool:
    at = to_date(time)
    return at is not None and _sums(timetable).includes(at)


def _sums(timetable: Timetable) -> WorkingTime:
    spend(_STEPS_PER_SUM)
    try:
        return WorkingTime.of(timetable)
    except (KeyError, ValueError, OSError) as error:
        raise RunError("bad_calendar", f"The calendar cannot be read here: {error}.") from None
