"""The checks advise in the words of blocks. This is the same advice for someone who types."""

IN_PYTHON = {
    "Plug in a value.": "Write a value, if only None.",
    "Compare money with a money block.": 'Compare it with money, such as `Money("9.50", "EUR")`.',
    'Pick one of them in a "require" block.': "Name one of them in `await ticket.require(…)`.",
    'Use the block "formatted".': 'Write an f-string: f"{price:.2f}".',
    "End every path with a defer or a required action.": (
        "End every path with `ticket.defer(seconds)` or `await ticket.require(action)`."
    ),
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
