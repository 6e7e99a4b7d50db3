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
    code: str
    detail: str


class ScheduleRequest(Struct):
    """Reconciliation, and the worker's heartbeat."""

    worker: Name
    queues: Annotated[list[Name], Meta(max_length=1000)] = []
    """With none, every queue of the key."""
    interval: Annotated[float, Meta(gt=0, le=86400 * 7)] = 30
    """The worker asks again within this many seconds, or else it is gone."""
    leaving: bool = False
    """The worker is shutting down."""


class Schedule(Struct):
    queues: dict[str, float | None]
    """For each queue served, the seconds until its next due time or lease expiry, if any."""
    again: bool = False
    """The backend has more wakes to apply: ask again at once."""


class ClaimRequest(Struct):
    queue: Name
    limit: Annotated[int, Meta(ge=1, le=MAX_BATCH)] = MAX_BATCH
    """The backend may lease fewer."""


class Leased(Struct, omit_defaults=True):
    id: int
    stay: int
    seed: int
    context: dict[str, Any]
    trace: str = ""
    """The `traceparent` of what made it due. Empty for a timer, or with tracing off."""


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
    id: int
    name: str
    workspace: str
    contract: Contract
    installation: str = ""
    """Random, and the same for the database's whole life. It is part of idempotency keys."""


class ActionRequest(Struct, omit_defaults=True):
    ticket: Id
    action: Name
    arguments: dict[str, Any] = {}
    effects: Effects | None = None
    trace: str = ""
    """The `traceparent` of the pass, here and in its report."""


class Actions(Struct):
    """Actions of one claim's passes, at most one for each ticket."""

    lease: Name
    actions: Annotated[list[ActionRequest], Meta(max_length=MAX_BATCH)]


class Answers(Struct):
    answers: list[Answer]
    """In the order of the requests."""


class Report(Struct, omit_defaults=True):
    ticket: Id
    stay: Stay
    seed: Id
    context: dict[str, Any]
    record: Record
    trace: str = ""


class Reports(Struct):
    """Passes of one claim that have ended. What they share is as the claim gave it."""

    queue: Name
    lease: Name
    version: Id
    now: Instant
    settings: dict[str, float]
    worker: Name
    digest: Name
    """Of the Python that ran; empty if the workspace did not compile."""
    reports: Annotated[list[Report], Meta(max_length=MAX_BATCH)]


class Hint(Struct, frozen=True):
    """A wakeup, sent over XMPP after a commit. Losing one costs time, never work."""

    event: Literal["ticket.changed", "ticket.moved"]
    queue: str
    tickets: tuple[int, ...] = ()
    due_in: float = 0
    """For `ticket.changed`, the seconds until the first of these tickets is due."""
