"""What goes into a pass and what comes out. Together they are enough to run it again."""

from datetime import datetime
from typing import Annotated, Any, Literal, Protocol

from msgspec import Meta, Struct

Instant = Annotated[datetime, Meta(tz=True)]
Result = Literal["ok", "refused", "stale", "error"]
Ending = Literal["moved", "stale", "deferred", "waiting", "processing_error"]


class Inputs(Struct):
    """All that a pass may read. It is fixed at the claim."""

    context: dict[str, Any]
    settings: dict[str, float]
    now: Instant
    seed: int


class Answer(Struct, omit_defaults=True):
    """The answer to one action."""

    result: Result
    code: str = ""
    """The refusal, or the kind of error: `missing_capability`, `transport` and so on."""
    detail: str = ""
    moved_to: str | None = None
    """The new status, when an ok action moved the ticket."""


class Acted(Struct, tag="action", tag_field="step", omit_defaults=True):
    """The pass called an action."""

    action: str
    answer: Answer
    arguments: dict[str, Any] = {}


class CheckedDeadline(Struct, tag="deadline", tag_field="step"):
    """The pass asked whether a time had come. A missing or invalid time is never due."""

    at: Instant | None
    due: bool


Step = Acted | CheckedDeadline


class Record(Struct, omit_defaults=True):
    """What one pass did."""

    ending: Ending
    reason: str = ""
    steps: list[Step] = []
    due_at: Instant | None = None
    """When to look again, on the backend's clock. Set for `deferred` and `processing_error`."""
    error_code: str = ""
    """The kind of `processing_error`. Incidents are grouped by it, so it holds no ticket's data."""
    error: str = ""
    block: str = ""
    """The id of the block at which an error happened."""
    log: list[str] = []


class Port(Protocol):
    """A pass's only way out: the handler API, a recording or a script."""

    async def act(self, action: str, arguments: dict[str, Any]) -> Answer:
        """Call an action on this pass's ticket. A failure is an `error` answer, never raised."""
