"""A report's figures, and who may see them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth import get_permission_codename
from django.db import OperationalError, connection, transaction
from django.db.models import Case, Count, Value, When

from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.errors import TicketError
from tickets.reporting.periods import Period
from tickets.reporting.selections import Selections
from tickets.reporting.stays import Stays, stays_by_status

STATEMENT_SECONDS = 20
_CANCELLED = "57014"
_PLANNING = (
    # Look up each move's ticket. The planner would rather read every ticket, for each query.
    "enable_hashjoin = off",
    "enable_mergejoin = off",
    "max_parallel_workers_per_gather = 0",  # The other cores are for handlers.
    "jit = off",  # Compiling takes longer than it saves.
    "work_mem = '64MB'",  # A week's sorts would spill to disk.
)


@dataclass
class Step:
    """One column of the charts."""

    period: Period
    arrivals: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Ending:
    action: str
    source: str | None
    """None for a ticket that was finished from its start, as an adopted one may be."""
    count: int


@dataclass(frozen=True)
class Figures:
    period: Period
    statuses: dict[str, Stays]
    """Every declared status, in order, and then any other that history has."""
    unit: str
    steps: list[Step]
    endings: list[Ending]
    """The moves behind the outcomes, the commonest first."""

    @property
    def arrivals(self) -> int:
        return sum(step.arrivals for step in self.steps)

    @property
    def outcomes(self) -> dict[str, int]:
        """The commonest first."""
        total = sum((step.outcomes for step in self.steps), Counter[str]())
        return dict(sorted(total.items(), key=lambda each: (-each[1], each[0])))


def visible_types(user: Any) -> list[TicketType]:
    """A report shows nothing that a list of the tickets, or of their subjects, would not."""

    def may_view_subjects(ticket_type: TicketType) -> bool:
        if ticket_type.subjects is None:
            return False
        meta = ticket_type.subjects.model._meta
        return bool(user.has_perm(f"{meta.app_label}.{get_permission_codename('view', meta)}"))

    sees_all = user.has_perm("tickets.view_ticket")
    return [each for each in registry.types() if sees_all or may_view_subjects(each)]


def figures(ticket_type: TicketType, period: Period) -> Figures:
    unit, periods = period.steps()
    steps = [Step(each) for each in periods]
    name, chosen = ticket_type.name, Selections(period)
    arrived = chosen.moves_of(name).filter(stay=1).annotate(step=_step(periods))
    ended = chosen.ends(name).annotate(step=_step(periods))
    ends = ended.values_list("step", "outcome", "action", "source").annotate(n=Count("*"))
    names, ways = registry.names(name), Counter[tuple[str, str]]()
    with _one_moment():
        stays = stays_by_status(name, chosen)
        for step, count in arrived.values_list("step").annotate(n=Count("*")):
            steps[step].arrivals = count
        for step, outcome, action, source, count in ends:
            steps[step].outcomes[outcome] += count
            ways[names.of("action", action), names.of("status", source or "")] += count
    endings = [
        Ending(action, source or None, count)
        for (action, source), count in sorted(ways.items(), key=lambda each: (-each[1], each[0]))
    ]
    statuses = dict.fromkeys(ticket_type.statuses, Stays()) | stays
    return Figures(period, statuses, unit, steps, endings)


def _step(periods: Sequence[Period], first: int = 0) -> Case | Value:
    """The number of the period that a move is in, found by halving. The database's own
    truncation would merge the hour that a clock change repeats."""
    if len(periods) == 1:
        return Value(first)
    half = len(periods) // 2
    return Case(
        When(at__lt=periods[half].start, then=_step(periods[:half], first)),
        default=_step(periods[half:], first + half),
    )


@contextmanager
def _one_moment() -> Iterator[None]:
    """On PostgreSQL, the queries within it see the same rows, and none runs on for long. On SQLite
    a transaction would take the lock that workers write under."""
    if connection.vendor != "postgresql" or connection.in_atomic_block:
        yield
        return
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            cursor.execute(f"SET LOCAL statement_timeout = {int(STATEMENT_SECONDS * 1000)}")
            cursor.execute("; ".join(f"SET LOCAL {each}" for each in _PLANNING))
            yield
    except OperationalError as error:
        if getattr(error.__cause__, "sqlstate", None) != _CANCELLED:
            raise
        detail = f"The report took over {STATEMENT_SECONDS} seconds. Choose a shorter period."
        raise TicketError("period_too_long", detail) from None
