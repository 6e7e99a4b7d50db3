"""The messages between a backend and its workers.

Each route is under `/api/v1/handler/`. A request that fails as a whole answers a `Problem`.

    POST schedule/      ScheduleRequest -> Schedule
    POST claims/        ClaimRequest    -> Claim
    GET  versions/ID/                   -> Version
    POST actions/       Actions         -> Answers
    POST reports/       Reports         -> 204

Either side may be newer, so unknown keys are ignored and new ones need a default.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from blocks.contract import Contract
from handlers.record import Answer, Effects, Instant, Record

MAX_BATCH = 500
MAX_REQUEST_BYTES = 8 * 1024 * 1024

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


class Version(Struct):
    """A published workspace, with all that a worker needs to compile it."""

    id: int
    name: str
    workspace: str
    contract: Contract
    installation: str = ""
    """A random id that the database keeps for its whole life. It is part of idempotency keys."""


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


class Hint(Struct, frozen=True):
    """Tells workers over XMPP, after a commit, to look at a queue. Losing one costs only time."""

    event: Literal["ticket.changed", "ticket.moved"]
    queue: str
    tickets: tuple[int, ...] = ()
    due_in: float = 0
    """For `ticket.changed`, the seconds until the first of these tickets is due."""
