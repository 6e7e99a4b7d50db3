"""The words in which people read what a scenario supposes. Any of them may be improved.

Nothing stores these words, and the search never looks inside them.
"""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime

from blocks.exact import METHODS
from blocks.tasks import in_blocks_words
from codegen.diagnostics import printable

MAX_CHARACTERS = 160
IN_ERROR = "ends in an error"
NO_CANCEL = "no cancel has arrived"
"""A story leaves this unsaid. A name says it only where nothing else would do."""
LEADS_TO = " → "
"""In a name, it stands between what a scenario supposes and what that does to the task."""

TERMS = {
    "now": "now",
    "chance": "chance",
    "setting": "{0}",
    "seconds": "{0} s",
    "stay_start_plus": "(the stay's start + {0})",
    "working_after": "({0} working {1} after {2} in {3})",
    "working_time": "{0} being working time in {1}",
    "refusal": "the refusal of {0}",
    "later_refusal": "refusal {1} of {0}",
    "failure": "the failure of {0}",
    "last_call": "the last call's {0}",
    "payload": "event {0}.{1}",
    "result": "answer {0}.{1}",
    "keyed": "{0} (key {1})",
    "among": "{0} (of {1})",
    "from_once": "{0} {1}",
    "after_once": "after once {0}",
    "kept": "the kept {0}",
    "first_value": "first value {0}",
    "remembered": "the remembered {0}",
    "newly_remembered": "the new {0}",
    "or_else": "{0} (or else {1})",
    "numbered": "{0} #{1}",
    "long_list": "a list",
    "changed_list": "a changed list",
    "after_change": "{0} (copy {1}, after change {2})",
    "loop": "the loop",
    "loop_of": "the loop of {0}",
    "again": "{0} (time {1})",
    "in_round": "{0} in round {1}",
    "list_item": "item {1} of {0}",
    "option": "{0}={1}",
    **{sign: f"({{0}} {sign} {{1}})" for sign in ("+", "-", "*", "/", "//", "^", "mod")},
    "joined_by": "{1} joined with {0}",
    "negative": "minus {0}",
    "len": "the length of {0}",
    "int": "the whole part of {0}",
    "range": "the count to {0}",
    "count": "the count from {0} to {1} by {2}",
    "seconds_between": "the seconds from {0} to {1}",
    "currency_of": "the currency of {0}",
    "json_field": "field {1} of {0}",
    "item": "{0}[{1}]",
    "exactly": "({0} as {1} items)",
}
"""By kind of term. The numbers stand for its operands. Any other kind reads `kind(operands)`,
or as a method of its first operand."""

_METHODS = {name: name for name in METHODS if name not in ("count", "join", "split")}
_METHODS |= {"occurrences": "count", "split_at": "split"}
"""By kind of term. As kinds, those three names stand for functions."""

FACTS = {
    ("action", "ok"): "{about} succeeds",
    ("action", "refused"): "{about} is refused{codes}",
    ("action", "stale"): "{about} is stale",
    ("action", "error"): "{about} fails",
    ("call", "ok"): "{about} answers",
    ("call", "error"): "{about} gives the error {which}",
    ("call", "retry"): "{about} fails, with a retry left",
    ("call", "failed"): "{about} fails for good",
    ("event", "arrived"): "{which}{key} has arrived",
    ("event", "absent"): "{about} has not arrived",
    ("either", "absent"): "neither {events}{key} has arrived",
    ("cancel", "arrived"): "a cancel has arrived",
    ("cancel", "absent"): "",
    ("children", "yes"): "all children have ended{key}",
    ("children", "no"): "some children are open{key}",
    ("deadline", "yes"): "{about} has come",
    ("deadline", "no"): "{about} has not come",
    ("working_time", "yes"): "{0} is working time in {1}",
    ("working_time", "no"): "{0} is not working time in {1}",
    ("once", "runs"): "once {about} has not run",
    ("once", "skipped"): "once {about} has run before",
    ("true", "yes"): "{0} is true",
    ("true", "no"): "{0} is false",
    ("has_length", "yes"): "{0} is not empty",
    ("has_length", "no"): "{0} is empty",
    ("exactly_true", "yes"): "{0} is exactly true",
    ("exactly_true", "no"): "{0} is not exactly true",
    ("==", "yes"): "{0} is {1}",
    ("==", "no"): "{0} is not {1}",
    ("<", "yes"): "{0} is under {1}",
    ("<", "no"): "{0} is at least {1}",
    ("<=", "yes"): "{0} is at most {1}",
    ("<=", "no"): "{0} is over {1}",
    (">", "yes"): "{0} is over {1}",
    (">", "no"): "{0} is at most {1}",
    (">=", "yes"): "{0} is at least {1}",
    (">=", "no"): "{0} is under {1}",
    ("in", "yes"): "{0} is in {1}",
    ("in", "no"): "{0} is not in {1}",
    ("startswith", "yes"): "{0} starts with {1}",
    ("startswith", "no"): "{0} does not start with {1}",
    ("endswith", "yes"): "{0} ends with {1}",
    ("endswith", "no"): "{0} does not end with {1}",
    ("has_round", "ended"): "{0} has no round {1}",
    ("has_round", "more"): "{0} has a round {1}",
    ("has_item", "ended"): "{0} has no item {1}",
    ("has_item", "more"): "{0} has an item {1}",
}
"""By answer, and by the kind of the term that the question is about or else the question's own.

`about` is that term with its key, and the numbers are its operands. `key` is the key alone.
"""


def term(kind: str, operands: Sequence[str]) -> str:
    """The words for an expression, given those for its operands."""
    if kind == "field":
        return in_blocks_words(operands[0])
    if kind in TERMS:
        return TERMS[kind].format(*operands)
    if kind == "format":
        return " formatted with ".join(operands)
    if kind == "slice":
        return ":".join("" if each == "null" else each for each in operands).removesuffix(":")
    if kind in _METHODS and operands:
        return f"{operands[0]}.{_METHODS[kind]}({', '.join(operands[1:])})"
    if kind == "either":
        return " or ".join(operands)
    return f"[{', '.join(operands)}]" if kind == "list" else f"{kind}({', '.join(operands)})"


def any_of(words: Sequence[str]) -> str:
    *most, last = words
    return f"{', '.join(most)} or {last}" if most else last


def literal(value: object) -> str:
    """The words for a known value that is not a list."""
    if isinstance(value, str | bool | None):
        return printable(json.dumps(value, ensure_ascii=False))
    if isinstance(value, slice):
        return term("slice", [literal(each) for each in (value.start, value.stop, value.step)])
    return value.isoformat() if isinstance(value, datetime) else str(value)


def shortened(words: str) -> str:
    """The words for an unknown value, cut if they are long. A mark keeps cut ones apart."""
    if len(words) <= MAX_CHARACTERS:
        return words
    mark = hashlib.sha256(words.encode(errors="replace")).hexdigest()[:8]
    return f"{words[: MAX_CHARACTERS // 2]}… #{mark}"


def fact(
    template: str,
    about: str,
    operands: Sequence[str],
    key: str | None,
    which: str,
    names: Sequence[str],
    time: int,
) -> str:
    """One of `FACTS`, filled in. `names` are an action's refusals, or the events of a wait."""
    keyed = "" if key is None else term("keyed", ("", key))
    codes = f" ({any_of(names)})" if names else ""
    words = template.format(
        *operands,
        about=about + keyed,
        key=keyed,
        which=which,
        codes=codes,
        events=" nor ".join(names),
    )
    return term("again", (words, str(time))) if time > 1 else words
