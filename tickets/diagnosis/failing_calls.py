"""The outside calls that are going badly, read from what the stay remembers of them.

The last pass cannot tell: after a wake, or in an author's own loop, it may have made no call.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from handlers.record import CallNote
from handlers.runtime.memory import note_name
from handlers.runtime.values import to_date
from tickets.engine import calls


class FailingCall(NamedTuple):
    operation: str
    code: str
    attempts: int
    """How many have gone badly in a row, under any key."""
    result: str
    """Empty while it has retries left. Otherwise "failed", or "error" for a declared answer."""
    retry_at: datetime | None


def failing_calls(notes: Mapping[str, Any]) -> Iterator[FailingCall]:
    """Each operation whose latest call has not succeeded. Notes are in the order of their calls."""
    streaks: dict[str, list[tuple[str, CallNote]]] = defaultdict(list)
    for name, note in calls.noted(notes).items():
        if note.get("result") == "ok":
            streaks.pop(note["operation"], None)
        else:
            streaks[note["operation"]].append((name, note))
    for operation, streak in streaks.items():
        name, last = streak[-1]
        result = last.get("result", "")
        # A declared error is an ordinary answer, unless a key shows that the handler may ask again.
        if result != "error" or name != note_name("call", operation):
            attempts = sum(note["attempts"] for _, note in streak)
            retry_at = to_date(last.get("retry_at"))
            yield FailingCall(operation, last["code"], attempts, result, retry_at)
