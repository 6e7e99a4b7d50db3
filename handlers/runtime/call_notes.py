"""What a stay remembers of each outside call, and which of two such notes is the one to keep.

A call's answer and its count of attempts are facts. They are among the stay's notes, but unlike the
others they are kept however the pass ends, and even from a report that comes too late. The runtime
writes them, and the backend merges them with the functions here.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

import msgspec

from handlers.record import CallNote

CALL, FIRST_VALUE = "call ", "first "
"""How the names of these two kinds of note begin."""

Notes = Mapping[str, Any]

_whole_numbers = msgspec.json.Decoder(
    float_hook=lambda text: int(number) if (number := float(text)).is_integer() else number
)


def digest(arguments: Any) -> str:
    """A short text that is the same for equal JSON arguments. 2 and 2.0 are equal."""
    plain = _whole_numbers.decode(msgspec.json.encode(arguments))
    return hashlib.sha256(msgspec.json.encode(plain, order="sorted")).hexdigest()[:16]


def with_reported(stored: Notes | None, reported: Notes) -> dict[str, Any]:
    """A stay's notes, with whatever a pass's report adds to what they say of its calls."""
    notes = dict(stored or {})
    for name, note in reported.items():
        if name.startswith(FIRST_VALUE):
            notes.setdefault(name, note)
        elif name.startswith(CALL) and _outranks(note, notes.get(name)):
            notes[name] = {**note, "unconfirmed": True} if "result" in note else note
    return notes


def with_stored(committed: Notes, stored: Notes | None) -> dict[str, Any]:
    """The notes that a pass commits, with whatever became known of calls since its claim."""
    newer = {
        name: note
        for name, note in (stored or {}).items()
        if name.startswith(CALL) and _outranks(note, committed.get(name))
    }
    return {**committed, **newer}


def reopened(note: CallNote) -> CallNote:
    """The note of a call that staff want tried again, with all its retries."""
    attempts = note["attempts"]
    return {
        "operation": note["operation"],
        "attempts": attempts,
        "code": note["code"],
        "excused": attempts,
        "set_aside": attempts,
    }


def hastened(note: CallNote) -> CallNote:
    """The note of a call that staff want tried before its retry is due. That attempt is an extra
    one, so that impatience brings no call nearer to failing for good."""
    kept = note.copy()
    kept.pop("retry_at", None)
    kept["excused"] = note.get("excused", 0) + 1
    kept["set_aside"] = note["attempts"]  # So that a pass under way cannot put the wait back.
    return kept


def accepted(note: CallNote) -> CallNote:
    """The note of an answer that staff want used, whatever the arguments are by now."""
    kept = note.copy()
    kept.pop("unconfirmed", None)
    return kept


def _outranks(note: CallNote, other: CallNote | None) -> bool:
    """Whether `note` says more than `other`. An answer says more than any failure, and a later
    attempt more than an earlier one. Attempts that staff have set aside say nothing."""
    if other is None:
        return True
    set_aside = max(note.get("set_aside", 0), other.get("set_aside", 0))

    def rank(each: CallNote) -> tuple[bool, bool, int, bool]:
        current = each["attempts"] > set_aside or each.get("set_aside", 0) == set_aside
        answered = each.get("result") in ("ok", "error")
        return current, answered, 0 if answered else each["attempts"], "result" in each

    return rank(note) > rank(other)
