"""The checks speak in the words of blocks. These are the same messages for someone who types."""

import re

from blocks.catalogue import CATALOGUE
from codegen.spellings import SPELLINGS

IN_PYTHON = {
    "Plug in a value.": "Write a value, if only None.",
    "Plug in ": "Write ",
    "Its return socket is empty.": "It can return without a value, but its value is used.",
    "Compare money with a money block.": 'Compare it with money, such as `Money("9.50", "EUR")`.',
    'Pick one of them in a "require" block.': "Name one of them in `await ticket.require(…)`.",
    'Use the block "formatted".': 'Write an f-string: f"{price:.2f}".',
    "End every path with a defer or a required action.": (
        "End every path with `ticket.defer(seconds)` or `await ticket.require(action)`."
    ),
    "Put a defer or a required action above it.": (
        "Put `ticket.defer(seconds)` or `await ticket.require(action)` above it."
    ),
    "Plug an argument block into this one.": 'Pass it in a dictionary: `{"name": value}`.',
    'Add an "on cancel" block.': "Start `handle` with `if ticket.begin_cancel():`.",
    'Use "date plus", "seconds between" or "defer until" with a date.': (
        "With a date, use `ops.date_plus`, `ops.seconds_between` or `ticket.defer_until`."
    ),
    'Make a date with "entered this status plus" or "date plus".': (
        "Make a date with `ticket.entered_plus(seconds)` or `ops.date_plus(date, seconds)`."
    ),
    'Read it with "date from text".': "Read it with `ops.to_date(text)`.",
    'Turn it into text with "create text with".': (
        "Turn the number into text with `str(…)`, or the text into a number with `int(…)`."
    ),
    "Plug a date into the wait.": "Give the wait a `deadline=`.",
    'Its time is counted from "now"': "Its time is counted from `ticket.now`",
    'Pin it with "first value", or use "entered this status plus".': (
        "Pin it with `ticket.first_value(name, value)`, or use `ticket.entered_plus(seconds)`."
    ),
    'Put it in a "once".': "Put it between `if ticket.begin_once(name):` and `ticket.end_once()`.",
    'test it below the "once".': "test it below the `if ticket.begin_once(…):`.",
    'the "remember" in it': "the `ticket.remember` in it",
    '"remember" it there.': "call `ticket.remember` there.",
    'such as "if return".': "such as an `if` with a `return`.",
    "Only null, true and false can be compared by identity.": (
        "`is` can compare only with None, True and False."
    ),
    "Compare other values for equality.": "Write `==` or `!=`.",
    "This gives null,": "This gives None,",
    " is never null.": " is never None.",
    "Compare it with empty text.": 'Compare it with "".',
    "This is always null, because no block of this handler ": (
        "This is always None, because no line of this handler "
    ),
}
"""Phrases of the checks' messages and suggestions. Where two begin alike, the first counts."""

_CALLED = {
    **{
        each.spec.label: f"`{each.name}`"
        for each in reversed(SPELLINGS.values())
        if each.spec.message
    },
    **{
        CATALOGUE[type].label: f"`{word}`"
        for type, word in {
            "controls_for": "for",
            "controls_forEach": "for",
            "controls_if": "if",
            "controls_repeat_ext": "for",
            "controls_whileUntil": "while",
            "usher_count": "for",
            "usher_return": "return",
        }.items()
    },
}
"""What Python calls a block, by its label. Many blocks, such as "arithmetic", have no one name."""

_PHRASE = re.compile("|".join([*map(re.escape, IN_PYTHON), '"[^"]*"']))
"""It also matches what stands in quotes, so that a phrase in an author's text is passed over."""
_NEEDS = re.compile(r', but "([^"]+)" needs (.+) here\.$')
_EMPTY = re.compile(r"^Its (\w+) socket is empty\.$")
_PAST = re.compile(r'(?<=nothing gets past )"([^"]+)"(?= above it\.$)')


def in_python(words: str) -> str:
    """A message or a suggestion of the checks, with no name of a block or of its parts."""
    words = _NEEDS.sub(_needs, words)
    words = _PAST.sub(lambda found: _CALLED.get(found[1], "the statement"), words)
    words = _PHRASE.sub(lambda found: IN_PYTHON.get(found[0], found[0]), words)
    return _EMPTY.sub(r"Its \1 is missing.", words)


def _needs(found: re.Match[str]) -> str:
    name, kind = _CALLED.get(found[1]), found[2]
    return f", but {name} needs {kind} here." if name else f", but {kind} is needed here."
