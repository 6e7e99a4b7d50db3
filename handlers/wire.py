"""The messages between a backend and its workers.

Each route is under `/api/v1/handler/`. A request that fails as a whole answers a `Problem`.

    POST schedule/      ScheduleRequest -> Schedule
    POST claims/        ClaimRequest    -> Claim
    GET  versions/ID/                   -> Version
    GET  calendars/EDITION/             -> Timetable
    POST actions/       Actions         -> Answers
    POST turns/         Turns           -> TurnAnswers
    POST reports/       Reports         -> 204

Either side may be newer, so unknown keys are ignored and new ones need a default.
"""

from importlib.metadata import version
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from handlers.record import Answer, Delivery, Effects, Instant, Record

RELEASE = version("usher")
MAX_BATCH = 500
MAX_REQUEST_BYTES = 8 * 1024 * 1024
MAX_RATE = 1_000_000
MAX_CONCURRENCY = 10_000
LONGEST_WAIT_SECONDS = 86400.0

Id = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Stay = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Name = Annotated[str, Meta(max_length=200, pattern=r"^[^\x00-\x1f]*\Z")]


class Problem(Struct):
    """The body of the response to a request that failed as a whole."""

    code: str
    detail: str


class ScheduleRequest(Struct):
    """A worker asks when its queues are next due. This is also its heartbeat."""

    worker: Name
    queues: Annotated[list[Name], Meta(max_length=1000)] = []
    """The queues to ask about. An empty list means every queue of the handler key."""
    interval: Annotated[float, Meta(gt=0, le=86400 * 7)] = 30
    """The worker will ask again within this many seconds. If it does not, it counts as gone."""
    leaving: bool = False
    """The worker is shutting down."""
    release: Name = ""
    """The worker's `RELEASE`. Workers of 0.1.0 name none."""


class Schedule(Struct):
    """The response to a `ScheduleRequest`."""

    queues: dict[str, float | None]
    """For each queue served, the seconds until its next due time or lease expiry, if any."""
    again: bool = False
    """The backend has more wakes to apply: ask again at once."""


class ClaimRequest(Struct):
    """A worker asks to lease the due tickets of one queue."""

    queue: Name
    limit: Annotated[int, Meta(ge=1, le=MAX_BATCH)] = MAX_BATCH
    """The most tickets that the worker wants. The backend may lease fewer."""
    release: Name = ""
    """As in `ScheduleRequest`."""


class Leased(Struct, omit_defaults=True):
    """One ticket of a `Claim`, with the inputs of its pass that the batch does not share."""

    id: int
    stay: int
    seed: int
    context: dict[str, Any]
    trace: str = ""
    """The `traceparent` of whatever made the ticket due. Empty for a timer, or with tracing off."""


class Claim(Struct):
    """A batch of due tickets, under one lease. With no tickets, only `more` means anything."""

    queue: str
    now: Instant
    tickets: list[Leased] = []
    more: bool = False
    """Other tickets may be due: claim again."""
    lease: str = ""
    lease_seconds: float = 0
    version: int = 0
    contract: str = ""
    """The digest of the contract. With `version`, it names what the worker compiles."""
    settings: dict[str, float] = {}
    """They include the edition of each calendar: see `handlers.timetables.editions`."""
    held_up: list[str] = []
    """The lines that are paused or have tickets waiting. A call to one must ask for its turn."""


class Version(Struct):
    """A published workspace, with all that a worker needs to compile it."""

    id: int
    name: str
    workspace: str
    contract: Any
    """A `Contract`. It is read as plain JSON, since only the part that `codegen.needs` keeps has
    to be understood."""
    installation: str = ""
    """A random id that the database keeps for its whole life. It is part of idempotency keys."""
    renamed_operations: dict[str, Any] = {}
    """The workspace and the contract use first names. This has, by its first name, each
    `Operation` that has or holds a later one, as it is declared: that is how the call goes out."""
    number: int = 0
    """What people know it by: the 2 of "v2". A backend that does not say leaves it 0."""


REFERENCES_GUARD = Delivery("(references, which need a newer backend)")
"""A backend of 0.1.0 would ignore `Effects.references` and `.task`, and commit the rest. It refuses
effects with this delivery, which no type can declare. A later backend skips it."""


def guarded(effects: Effects | None) -> Effects | None:
    """A pass's effects, as a worker sends them."""
    if not (effects and (effects.references or effects.task)):
        return effects
    return replace(effects, deliveries=[REFERENCES_GUARD, *effects.deliveries])


class ActionRequest(Struct, omit_defaults=True):
    """One pass's call of an action, with the effects that commit if the action succeeds."""

    ticket: Id
    action: Name
    arguments: dict[str, Any] = {}
    effects: Effects | None = None
    trace: str = ""
    """The `traceparent` of the pass. Its `Report` has the same one."""


class Actions(Struct):
    """Actions of one claim's passes, at most one for each ticket."""

    lease: Name
    actions: Annotated[list[ActionRequest], Meta(max_length=MAX_BATCH)]


class Answers(Struct):
    """The response to `Actions`."""

    answers: list[Answer]
    """One answer for each request, in the same order."""


def line_name(kind: str, name: str) -> str:
    """The name of the line at a `service` or a `destination`."""
    return f"{kind} {name}"


def split_line(line: str) -> tuple[str, str]:
    kind, _, name = line.partition(" ")
    return kind, name


class Limits(Struct, frozen=True, omit_defaults=True):
    """What operators allow at one service or destination, for all workers. 0 sets no limit."""

    calls: Annotated[int, Meta(ge=0, le=MAX_RATE)] = 0
    per_seconds: Annotated[float, Meta(ge=1, le=3600)] = 1
    concurrency: Annotated[int, Meta(ge=0, le=MAX_CONCURRENCY)] = 0


class TurnWanted(Struct, tag="wanted"):
    """A pass asks to begin an outside call now."""

    line: Name
    call: Name
    """An id that no other call has."""
    ticket: Id
    timeout: Annotated[float, Meta(ge=0, le=LONGEST_WAIT_SECONDS)]
    limits: Limits


class CallEnded(Struct, tag="ended", omit_defaults=True):
    line: Name
    call: Name
    """Empty if the call had no turn, and tells only of a pause."""
    pause: bool = False
    """The other side answered 429, or sent a `Retry-After`."""
    retry_after: Annotated[float, Meta(ge=0, le=LONGEST_WAIT_SECONDS)] | None = None


class Turns(Struct):
    """What the passes of one claim have to ask and to tell about their outside calls."""

    queue: Name
    lease: Name
    messages: Annotated[list[TurnWanted | CallEnded], Meta(max_length=MAX_BATCH)]


class Turn(Struct, omit_defaults=True):
    given: bool = False
    tell_end: bool = False
    """The backend wants a `CallEnded` for this call."""


class TurnAnswers(Struct):
    answers: list[Turn]
    """In the order of the messages. The answer to a `CallEnded` means nothing."""


class Report(Struct, omit_defaults=True):
    """One finished pass: its record, and the inputs that were its own."""

    ticket: Id
    stay: Stay
    seed: Id
    context: dict[str, Any]
    record: Record
    trace: str = ""


class Reports(Struct):
    """The finished passes of one claim. The inputs that they share are repeated from the claim."""

    queue: Name
    lease: Name
    version: Id
    now: Instant
    settings: dict[str, float]
    worker: Name
    digest: Name
    """The digest of the Python that ran, or empty if the workspace did not compile."""
    reports: Annotated[list[Report], Meta(max_length=MAX_BATCH)]
    repeated: bool = False
    """An earlier request with these reports failed, and may or may not have been carried out."""


class Hint(Struct, frozen=True):
    """Tells workers over XMPP, after a commit, to look at a queue. Losing one costs only time."""

    event: Literal["ticket.changed", "ticket.moved"]
    queue: str
    tickets: tuple[int, ...] = ()
    due_in: float = 0
    """For `ticket.changed`, the seconds until the first of these tickets is due."""
