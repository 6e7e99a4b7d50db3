"""What is known about one ticket, read in a fixed number of queries."""

import logging
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from blocks.contract import Action
from handlers import renames
from handlers.record import CHILDREN, Acted, Called, CheckedDeadline, Record
from tickets.declaring import registry
from tickets.declaring.actions import Explanation
from tickets.declaring.types import TicketType
from tickets.diagnosis import words
from tickets.diagnosis.codes import Codes
from tickets.diagnosis.failing_calls import FailingCall, failing_calls
from tickets.diagnosis.queues import QueueState
from tickets.diagnosis.task_facts import TaskFacts
from tickets.engine import calls, delays
from tickets.models import Delivery, Move, Pass, Schedule, Ticket

logger = logging.getLogger(__name__)

RECENT_PASSES = 5
PASSES_SEARCHED = 20


@dataclass(frozen=True)
class Facts:
    code: str
    codes: Codes
    ticket: Ticket
    type: TicketType | None
    queue: QueueState | None
    arrival: Move | None
    """The move that began this stay."""
    recent: list[Pass]
    """The ticket's latest passes, newest first. They may belong to earlier stays."""

    @classmethod
    def of(cls, ticket_id: int, codes: Codes | None = None) -> "Facts":
        codes = codes or Codes()
        ticket: Any = Ticket.objects.annotate(code=codes.expression()).get(pk=ticket_id)
        passes = ticket.passes.filter(stay__lte=ticket.stay).select_related("version")
        recent = passes.defer("version__workspace").order_by("-pk")[:RECENT_PASSES]
        return cls(
            ticket.code,
            codes,
            ticket,
            registry.find(ticket.type),
            codes.queues.get(ticket.queue),
            ticket.moves.filter(stay=ticket.stay).first(),
            # The newest row may be the late report of a pass that had lost its lease.
            sorted(recent, key=lambda row: (row.stay, row.last_at, row.pk), reverse=True),
        )

    @property
    def now(self) -> datetime:
        return self.codes.now

    @property
    def last_pass(self) -> Pass | None:
        return self.recent[0] if self.recent else None

    @property
    def stands(self) -> str:
        """How a summary begins."""
        return f"The {self.noun} is {self.ticket.status}"

    @property
    def next_pass(self) -> str:
        due_at = self.ticket.due_at
        return f"in {words.span(self.now, due_at)}" if due_at and due_at > self.now else "now"

    @property
    def noun(self) -> str:
        subjects = self.type.subjects if self.type else None
        return "ticket" if subjects is None else str(subjects.model._meta.verbose_name)

    @cached_property
    def record(self) -> Record | None:
        """The record of the latest pass, if that was made in the present stay."""
        row = self.last_pass
        if not row or row.stay != self.ticket.stay:
            return None
        return renames.record(registry.names(self.ticket.type), row.record)

    @property
    def refusals(self) -> list[Acted]:
        steps = self.record.steps if self.record else []
        return [s for s in steps if isinstance(s, Acted) and s.answer.result == "refused"]

    @property
    def deadline(self) -> datetime | None:
        """The earliest deadline that the latest pass checked, and found still to come."""
        steps = self.record.steps if self.record else []
        times = (s.at for s in steps if isinstance(s, CheckedDeadline) and s.at and not s.due)
        return min(times, default=None)

    @property
    def lacks_date(self) -> bool:
        """The latest pass found a time missing or unreadable, and waits with no other to come."""
        record = self.record
        if not record or record.ending not in ("deferred", "waiting") or self.deadline:
            return False
        if record.line or self.awaits_retry:
            return False
        return any(isinstance(s, CheckedDeadline) and s.at is None for s in record.steps)

    @cached_property
    def failing_calls(self) -> list[FailingCall]:
        notes, names = self.ticket.stay_memory or {}, registry.names(self.ticket.type)
        return list(failing_calls(renames.notes(names, notes) if names else notes))

    @property
    def awaits_retry(self) -> bool:
        return calls.awaiting_retry(self.ticket, self.now) is not None

    def last_attempt(self, operation: str) -> tuple[Pass, Called] | None:
        """The stay's latest attempt at an operation, which an earlier pass may have made."""
        attempts = ((row, step) for row, step in self._attempts if step.operation == operation)
        return next(attempts, None)

    @cached_property
    def _attempts(self) -> list[tuple[Pass, Called]]:
        rows = self.ticket.passes.filter(stay=self.ticket.stay).order_by("-pk")[:PASSES_SEARCHED]
        return [(row, step) for row in rows for step in self._calls_of(row)]

    def _calls_of(self, row: Pass) -> list[Called]:
        """The attempts that a pass made, latest first."""
        steps = renames.record(registry.names(self.ticket.type), row.record).steps
        return [s for s in reversed(steps) if isinstance(s, Called) and not s.reply.postponed]

    @property
    def failure_on_arrival(self) -> Called | None:
        """The failed call after which a handler moved the ticket to where it is."""
        for row in self.recent:
            if row.stay == self.ticket.stay - 1 and row.ending == "moved":
                made = self._calls_of(row)
                return made[0] if made and made[0].reply.result == "failed" else None
        return None

    @cached_property
    def task(self) -> TaskFacts | None:
        ticket, of = self.ticket, self.type
        is_one = of and ticket.status in of.tasks and not ticket.erased_at
        return TaskFacts(ticket, of) if of and is_one else None

    @cached_property
    def schedule(self) -> Schedule | None:
        is_one = self.ticket.type == "schedule"
        return Schedule.objects.filter(ticket=self.ticket).first() if is_one else None

    @cached_property
    def delivery(self) -> Delivery | None:
        is_one = self.ticket.type == "delivery"
        return Delivery.objects.filter(ticket=self.ticket).first() if is_one else None

    @cached_property
    def delivery_ahead(self) -> int | None:
        """For a delivery that is held back, the ticket of the first in its line."""
        row = self.delivery
        return delays.first_ahead(row) if row and not row.ended else None

    @property
    def waits_for_children(self) -> bool:
        """Whether it can go on only when its unfinished children have finished."""
        counts = self.ticket.child_counts
        if counts["ended"] >= counts["spawned"] or self.code == "finished":
            return False
        if self.schedule:
            return self.schedule.overlap != Schedule.Overlap.ALLOW
        return bool(self.record and CHILDREN in self.record.awaiting)

    def ways_on(self) -> list[str]:
        """The actions by which people with the permission can move the ticket."""
        declared = self.type.actions if self.type else {}
        return [a.name for a in self.ways_out(self.ticket.status) if declared[a.name].permission]

    def ways_out(self, status: str | None) -> list[Action]:
        actions = (each.spec for each in (self.type.actions.values() if self.type else ()))
        return [action for action in actions if action.target and status in action.sources]

    def explain(self, code: str, otherwise: Explanation | None = None) -> Explanation | None:
        """The type's own words for a refusal. None if it says that the cause has gone."""
        if self.type and self.type.subjects is not None and code in self.type.explanations:
            try:
                return self.type.explanations[code](self.type.subjects.get(ticket=self.ticket))
            except Exception:
                logger.exception("%s could not be explained for ticket %d", code, self.ticket.pk)
        return otherwise
