"""What goes into a pass and what comes out. Together they are enough to run it again."""

from datetime import datetime
from typing import Annotated, Any, Literal, Protocol

from msgspec import Meta, Struct

Instant = Annotated[datetime, Meta(tz=True)]
Result = Literal["ok", "refused", "stale", "error"]
Ending = Literal["moved", "stale", "deferred", "waiting", "processing_error"]


class Inputs(Struct):
    """All that a pass may read. It is fixed at the claim.

    Beside the contract's fields, the context has each of these that is not empty: `memory` and
    `stay_memory`, as `Effects` last set them, and `events`, the inbox, oldest first, as
    `{"id", "name", "payload", "at"}`.
    """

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


class Reply(Struct, omit_defaults=True):
    """The answer to one outside call."""

    result: Literal["ok", "error", "failed"]
    """An `error` is one that the operation declares. A call that `failed` may be retried."""
    value: Any = None
    code: str = ""
    detail: str = ""
    retry_after: float | None = None
    """The least wait, in seconds, that the other side asked for."""
    permanent: bool = False
    """It failed in a way that no retry can mend."""
    elapsed: float = 0
    """For a failure, the seconds from the start of the pass until it came. The pass's clock stands
    still, so this is how a retry's wait begins at the failure, and does so again in a replay."""
    postponed: bool = False
    """It was not tried, as too little of the lease was left. That is no attempt."""


class Called(Struct, tag="call", tag_field="step", omit_defaults=True):
    """The pass made an outside call."""

    operation: str
    reply: Reply
    arguments: dict[str, Any] = {}
    attempt: int = 1


class Looked(Struct, tag="event", tag_field="step"):
    """The pass looked in the inbox."""

    event: str
    found: int | None
    """The id of the event that it took, if there was one."""


class Queued(Struct, tag="queued", tag_field="step"):
    """The pass asked for deliveries or children. They exist only once its effects commit."""

    kind: Literal["delivery", "child"]
    name: str
    count: int = 1


Step = Acted | CheckedDeadline | Called | Looked | Queued

MAX_MEMORY_BYTES = 16 * 1024
MAX_DELIVERIES = 100
MAX_SPAWNS = 1000

CHILDREN = "(children)"
"""Among what a pass awaits: the end of all its children. No event can have this name."""


class Progress(Struct):
    percent: Annotated[float, Meta(ge=0, le=100)]
    text: Annotated[str, Meta(max_length=200)] = ""


class Delivery(Struct):
    message: str
    fields: dict[str, Any] = {}


class Spawn(Struct):
    type: str
    key: str
    """A parent has at most one child of a type for each key."""
    inputs: dict[str, Any] = {}


class Effects(Struct, omit_defaults=True):
    """What a pass has changed. It commits whole and once, with an ok action or a `deferred` or
    `waiting` ending. A refusal leaves it pending, and any other ending drops it."""

    memory: dict[str, Any] | None = None
    """All of it, if it changed. It lasts for the ticket's life."""
    stay_memory: dict[str, Any] | None = None
    """The same for the runtime's own notes, such as what ran once. A move clears it."""
    progress: Progress | None = None
    taken: list[int] = []
    missed: list[str] = []
    """Events that the pass went on without. If one has arrived since, nothing commits: the action
    is stale, and the ticket is due at once."""
    deliveries: Annotated[list[Delivery], Meta(max_length=MAX_DELIVERIES)] = []
    spawns: Annotated[list[Spawn], Meta(max_length=MAX_SPAWNS)] = []
    turned_down: bool = False
    """The cancel among those taken was turned down, so even a move spares the children."""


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
    awaiting: list[str] = []
    """For `waiting`, the events that it waits for. With no `due_at`, it waits with no deadline."""
    effects: Effects | None = None
    """Those still pending at the end. They are reported, and not kept with the pass."""


class Port(Protocol):
    """A pass's only way out: the handler API, a recording or a script."""

    async def act(
        self, action: str, arguments: dict[str, Any], effects: Effects | None = None
    ) -> Answer:
        """Call an action on this pass's ticket. A failure is an `error` answer, never raised."""

    async def call(self, operation: str, arguments: dict[str, Any], key: str) -> Reply:
        """Make one attempt at an outside call. `key` is the author's part of its idempotency
        key, if any. A failure is a `failed` reply, never raised."""
