"""What goes into a pass and what comes out. Together they are enough to run the pass again."""

from datetime import datetime
from typing import Annotated, Any, Literal, Protocol, Required, TypedDict

from msgspec import Meta, Struct
from msgspec.structs import replace

from handlers.timetables import Timetable

Instant = Annotated[datetime, Meta(tz=True)]
Result = Literal["ok", "refused", "stale", "error"]
Ending = Literal["moved", "stale", "deferred", "waiting", "processing_error"]


class Inputs(Struct, omit_defaults=True):
    """All that a pass may read. The inputs are fixed when the ticket is claimed.

    Beside the contract's fields, the context has three more keys, each only if it is not empty.
    `memory` and `stay_memory` are as `Effects` last set them. `events` is the inbox, oldest first,
    with each event as `{"id", "name", "payload", "at"}`.
    """

    context: dict[str, Any]
    settings: dict[str, float]
    now: Instant
    seed: int
    calendars: dict[str, Timetable] = {}
    """By name. A pass's row holds only their editions, among the settings."""


class Answer(Struct, omit_defaults=True):
    """The answer to one action."""

    result: Result
    code: str = ""
    """The refusal, or the kind of error: `missing_capability`, `transport` and so on."""
    detail: str = ""
    moved_to: str | None = None
    """The new status, when an ok action moved the ticket."""


class Acted(Struct, tag="action", tag_field="step", omit_defaults=True):
    """A step of a record: the pass called an action."""

    action: str
    answer: Answer
    arguments: dict[str, Any] = {}


class CheckedDeadline(Struct, tag="deadline", tag_field="step"):
    """A step of a record: the pass asked whether a time had come. A missing time is never due."""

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
    """The call failed in a way that no retry can mend."""
    elapsed: float = 0
    """For a failure, the seconds from the start of the pass until the failure. The pass's clock
    stands still, so a retry's wait adds this to count from the failure, in a replay too."""
    postponed: bool = False
    """The call was not made, and counts as no attempt. With the code `POSTPONED` a later pass makes
    it. Any other code is a fault on our own side, which ends the pass in an error."""
    line: str = ""
    """The line to wait in, as its service had no turn for the call, or answered 429."""
    jitter: float = 0
    """The share by which to lengthen the declared wait before a retry."""


POSTPONED = "postponed"
ARGUMENTS_CHANGED = "arguments_changed"
"""The error of a pass that finds a kept result for other arguments than it has."""
KEY_CHANGED = "key_changed"
"""The error of a pass that is about to repeat, under a new key, a call whose result was kept."""


KEY_STAY = "reopened"
"""The name of a reopened ticket's note of the stay that it goes on with, as `{"stay": n}`."""


class CallNote(TypedDict, total=False):
    """What a stay remembers of one outside call. It is stored, so keys may only be added."""

    operation: Required[str]
    attempts: Required[int]
    code: Required[str]
    retry_at: str
    excused: int
    """How many of the attempts have used up no retry."""
    throttled: int
    """How many were excused for being answered 429."""
    set_aside: int
    """How many had been made when staff last asked to try the call again."""
    result: Literal["ok", "error", "failed"]
    """Present once the call is finished, like the keys below."""
    value: Any
    detail: str
    asked: str
    """A digest of the arguments that gave the result."""
    unconfirmed: bool
    """The result was kept from a pass whose effects were dropped, and no pass has committed with it
    since."""


class Called(Struct, tag="call", tag_field="step", omit_defaults=True):
    """A step of a record: the pass made one attempt at an outside call."""

    operation: str
    reply: Reply
    arguments: dict[str, Any] = {}
    attempt: int = 1


class Looked(Struct, tag="event", tag_field="step"):
    """A step of a record: the pass looked for an event in the inbox."""

    event: str
    found: int | None
    """The id of the event that the pass took, if there was one."""


class Queued(Struct, tag="queued", tag_field="step"):
    """A step of a record: the pass asked for deliveries or children. They exist only once the
    pass's effects commit."""

    kind: Literal["delivery", "child"]
    name: str
    count: int = 1


Step = Acted | CheckedDeadline | Called | Looked | Queued

MAX_MEMORY_BYTES = 16 * 1024
MAX_NOTE_BYTES = 16 * MAX_MEMORY_BYTES
MAX_DELIVERIES = 100
MAX_SPAWNS = 1000
MAX_REFERENCES = 100
MAX_TASK_CHANGES = 20
MAX_GROUPS = 20
MAX_GROUP = 150
"""The longest name that Django's `Group` takes."""
MAX_REMINDER = 1000

REFERENCE_RULE = (
    "A reference is a whole number, or a text of 1 to 200 printable characters with no space at "
    "either end. It is part of an address, so it has no slash."
)


def is_reference(text: str) -> bool:
    return 0 < len(text) <= 200 and text.isprintable() and text == text.strip() and "/" not in text


CHILDREN = "(children)"
"""In `Record.awaiting`, this stands for the end of all children. No event can have this name."""
PEOPLE = "(people)"
"""This stands likewise for those who may act on the ticket's task."""


def awaited_in_words(name: str) -> str:
    return {CHILDREN: "its children", PEOPLE: "people"}.get(name, name)


class Progress(Struct):
    """How far a ticket's work has come, as its handler shows it."""

    percent: Annotated[float, Meta(ge=0, le=100)]
    text: Annotated[str, Meta(max_length=200)] = ""


class Delivery(Struct):
    """A request to send one of the ticket type's messages, as a webhook or a mail."""

    message: str
    fields: dict[str, Any] = {}


class Spawn(Struct):
    """A request to create a child ticket."""

    type: str
    key: str
    """A parent has at most one child of a type for each key."""
    inputs: dict[str, Any] = {}


class TaskChange(Struct, omit_defaults=True):
    """A request to change the ticket's task, or to remind its people."""

    kind: Literal["offer", "assign", "due", "remind", "escalate"]
    groups: list[str] = []
    person: Annotated[str, Meta(max_length=200)] = ""
    """A username."""
    at: Instant | None = None
    """The due time."""
    text: Annotated[str, Meta(max_length=MAX_REMINDER)] = ""

    @property
    def words(self) -> str:
        """What it asks for, to follow "would"."""
        whom = " and ".join(filter(None, (self.person, ", ".join(self.groups)))) or "nobody"
        if self.kind == "due":
            return f"make the task due {f'at {self.at:%Y-%m-%d %H:%M %Z}' if self.at else 'never'}"
        return "send a reminder" if self.kind == "remind" else f"{self.kind} the task to {whom}"


class Effects(Struct, omit_defaults=True):
    """What a pass has changed. The effects commit together and once, with an ok action or with a
    `deferred` or `waiting` ending. A refusal leaves them pending. Any other ending drops them."""

    memory: dict[str, Any] | None = None
    """The ticket's whole memory, if any of it changed. It lasts for the ticket's life."""
    stay_memory: dict[str, Any] | None = None
    """All the stay's notes, if any changed: the results of its waits, calls and "once" blocks. A
    move clears them."""
    progress: Progress | None = None
    taken: list[int] = []
    """The ids of the events that the pass took from the inbox."""
    missed: list[str] = []
    """Events that the pass went on without. If one has arrived since, nothing commits: the action
    is stale, and the ticket is due at once."""
    deliveries: Annotated[list[Delivery], Meta(max_length=MAX_DELIVERIES + 1)] = []
    """The one beyond the limit is `wire.REFERENCES_GUARD`."""
    spawns: Annotated[list[Spawn], Meta(max_length=MAX_SPAWNS)] = []
    turned_down: bool = False
    """`taken` has a cancel that the handler turned down, so even a move cancels no child."""
    references: Annotated[list[str], Meta(max_length=MAX_REFERENCES)] = []
    task: Annotated[list[TaskChange], Meta(max_length=MAX_TASK_CHANGES)] = []
    assignee: str | None = None
    """Who had the task, if the pass read that; empty for nobody. If it has changed hands since,
    nothing commits, as with `missed`."""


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
    """For `waiting`, the events that the ticket awaits. With no `due_at`, it has no deadline."""
    effects: Effects | None = None
    """The effects still pending when the pass ended. The backend commits them, and does not store
    them with the pass."""
    calls: dict[str, CallNote] = {}
    """The notes of the calls that the pass attempted. The backend keeps them in the stay whatever
    the ending, and not with the pass, since they may hold secrets."""
    first_values: dict[str, Any] = {}
    """The notes of the "first value" blocks that came before those calls. They are kept likewise,
    since a call's key and arguments may be made of them."""
    call: str = ""
    """The name of the note of the finished call at which the pass failed, if it did."""
    reused: list[str] = []
    """The operations whose earlier result the pass used, though it had other arguments."""
    line: str = ""
    """For `deferred`, the line in which the ticket is to wait for its turn."""
    escalates_at: Instant | None = None
    """For `deferred` and `waiting`, the soonest escalation that the pass found to be ahead."""
    escalation: TaskChange | None = None
    """What that escalation will ask for."""

    @property
    def facts(self) -> dict[str, Any]:
        """The notes that the stay keeps however the pass ended."""
        return self.first_values | self.calls

    def as_stored(self) -> "Record":
        """The record without what is only for the backend to commit, which may hold secrets."""
        return replace(self, effects=None, calls={}, first_values={})


class Port(Protocol):
    """A pass's only way out: the handler API, a recording or a script."""

    async def act(
        self, action: str, arguments: dict[str, Any], effects: Effects | None = None
    ) -> Answer:
        """Call an action on this pass's ticket. A failure is an `error` answer, never raised."""

    async def call(self, operation: str, arguments: dict[str, Any], key: str) -> Reply:
        """Make one attempt at an outside call. `key` is the author's part of its idempotency
        key, if any. A failure is a `failed` reply, never raised."""
