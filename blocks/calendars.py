"""The blocks that count in the working time of a business calendar."""

from blocks.model import BlockType, Choice, Pick, Value

_TIME = Value("TIME", ("datetime",), required=True)
_CALENDAR = Pick("CALENDAR", "calendars")

CALENDARS = (
    BlockType(
        "usher_working_after",
        "working time after",
        "Time",
        (
            Value("AMOUNT", ("number",), required=True),
            Choice("UNIT", ("days", "hours", "minutes")),
            _TIME,
            _CALENDAR,
        ),
        "datetime",
        needs_pass=True,
        changed_by="nothing",
        message="%1 working %2 after %3 in %4",
        help="The date this much working time later, or earlier if negative. "
        "With 0, it is the first working moment from then on. A missing date stays missing.",
    ),
    BlockType(
        "usher_is_working_time",
        "is working time",
        "Time",
        (_TIME, _CALENDAR),
        "boolean",
        needs_pass=True,
        changed_by="nothing",
        message="%1 is working time in %2",
        help="True within the calendar's working hours. A missing date is not.",
    ),
)
