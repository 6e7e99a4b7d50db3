"""The checks advise in the words of blocks. This is the same advice for someone who types."""

IN_PYTHON = {
    "Plug in a value.": "Write a value, if only None.",
    "Plug an argument block into this one.": 'Pass it in a dictionary: `{"name": value}`.',
    'Add an "on cancel" block.': "Start `handle` with `if ticket.begin_cancel():`.",
    'Use "date plus", "seconds between" or "defer until" with a date.': (
        "With a date, use `ops.date_plus`, `ops.seconds_between` or `ticket.defer_until`."
    ),
    'Make a date with "entered this status plus" or "date plus".': (
        "Make a date with `ticket.entered_plus(seconds)` or `ops.date_plus(date, seconds)`."
    ),
    "Plug a date into the wait.": "Give the wait a `deadline=`.",
    'Pin it with "first value", or use "entered this status plus".': (
        "Pin it with `ticket.first_value(name, value)`, or use `ticket.entered_plus(seconds)`."
    ),
    'Put it in a "once".': "Put it between `if ticket.begin_once(name):` and `ticket.end_once()`.",
}
