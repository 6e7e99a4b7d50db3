"""The wording in which release 0.1.0 stored a scenario's questions and answers. It never changes.

That release's pins name a question by its sentence, so the search finds their answers by wording
each question again here. `usher scenarios --json` prints the same sentences as `question` and
`answer`. To improve what people read, edit `phrases`.

This module imports nothing of Usher's, so that no change elsewhere can reach it. A new kind of term
or question needs no entry: it gets the general form. tests/fixtures/scenario_pins.json holds it.
"""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime

_TERMS = {
    "now": "now",
    "chance": "chance",
    "field": "{0}",
    "setting": "{0}",
    "seconds": "{0} s",
    "stay_start_plus": "(the stay's start + {0})",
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
    "+": "({0} + {1})",
    "-": "({0} - {1})",
    "*": "({0} * {1})",
    "/": "({0} / {1})",
    "^": "({0} ^ {1})",
    "mod": "({0} mod {1})",
    "negative": "minus {0}",
    "len": "the length of {0}",
    "int": "the whole part of {0}",
    "range": "the count to {0}",
    "count": "the count from {0} to {1} by {2}",
    "seconds_between": "the seconds from {0} to {1}",
    "currency_of": "the currency of {0}",
    "json_field": "field {1} of {0}",
    "true": "{0} is true",
    "exactly_true": "{0} is exactly true",
    "==": "{0} is {1}",
    "<": "{0} is under {1}",
    "<=": "{0} is at most {1}",
    ">": "{0} is over {1}",
    ">=": "{0} is at least {1}",
    "has_round": "{0} has no round {1}",
    "has_item": "{0} has no item {1}",
}
_QUESTIONS = {
    "action": "{}",
    "cancel": "on cancel",
    "children": "all children have ended{}",
    "deadline": "{} has come",
    "condition": "{}",
    "once": "once {} has not run",
    "loop": "{}",
}
_ANSWERS = {"absent": "not yet", "runs": "yes", "skipped": "no", "ended": "yes", "more": "no"}


def term(kind: str, operands: Sequence[str]) -> str:
    """The wording of an expression, given that of its operands."""
    if kind in _TERMS:
        return _TERMS[kind].format(*operands)
    if kind == "either":
        return " or ".join(operands)
    return f"[{', '.join(operands)}]" if kind == "list" else f"{kind}({', '.join(operands)})"


def literal(value: object) -> str:
    """The wording of a known value that is not a list."""
    if isinstance(value, str | bool | None):
        return name(json.dumps(value, ensure_ascii=False))
    return value.isoformat() if isinstance(value, datetime) else str(value)


def name(text: str) -> str:
    """The wording of a name, which has no quotes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shortened(words: str) -> str:
    """The wording of an unknown value, cut if it is long."""
    if len(words) <= 160:
        return words
    return f"{words[:80]}… #{hashlib.sha256(words.encode(errors='replace')).hexdigest()[:8]}"


def question(kind: str, about: str, key: str | None, time: int) -> str:
    """The sentence that names a question in a pin, given the wording of its terms."""
    subject = about if key is None else f"{about} (key {key})"
    sentence = _QUESTIONS.get(kind, f"{kind} {{}}").format(subject)
    return f"{sentence} (time {time})" if time > 1 else sentence


def answer(said: str, which: str) -> str:
    """The words that stand for an answer in a pin."""
    return f"{said} {which}" if which else _ANSWERS.get(said, said)


# The release made two choices by looking at its wording. Each decides which question is asked, so
# pins of either form hold only while these stay as they are.


def goes_first(one: str, other: str) -> bool:
    """Whether, in a comparison of two unknown values, `one` belongs on the left of `other`.

    The order is alphabetical, with capitals last, so that a setting stands on the right.
    """
    return one.swapcase() < other.swapcase()


def is_named(items: str) -> bool:
    """Whether a loop over this unknown list asks about the list's items, as one over a context
    field does. A loop over a longer expression asks about its own rounds."""
    return " " not in items
