"""What is known about one ticket, read in a fixed number of queries."""

import logging
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from blocks.contract import Action
from handlers import renames
from handlers.record import Acted, CheckedDeadline, Record
from tickets.declaring import registry
from tickets.declaring.types import Explanation, TicketType
from tickets.diagnosis.codes import Codes
from tickets.diagnosis.queues import QueueState
from tickets.models import Move, Pass, Ticket

logger = logging.getLogger(__name__)

RECENT_PASSES = 5


@dataclass(frozen=True)
class Facts:
    code: str
    now: datetime
    ticket: Ticket
    type: TicketType | None
    queue: QueueState | None
    arrival: Move | None
    """The move that began this stay."""
    last_pass: Pass | None
    """The ticket's latest pass, which may belong to an earlier stay."""

    @classmethod
    def of(cls, ticket_id: int) -> "Facts":
        codes = Codes()
        ticket: Any = Ticket.objects.annotate(code=codes.expression()).get(pk=ticket_id)
        passes = ticket.passes.filter(stay__lte=ticket.stay).select_related("version")
        recent = passes.defer("version__workspace").order_by("-pk")[:RECENT_PASSES]
        return cls(
            ticket.code,
            codes.now,
            ticket,
            registry.find(ticket.type),
            codes.queues.get(ticket.queue),
            ticket.moves.filter(stay=ticket.stay).first(),
            # The newest row may be the late report of a pass that had lost its lease.
            max(recent, key=lambda row: (row.stay, row.last_at, row.pk), default=None),
        )

    @property
    def noun(self) -> str:
        subjects = self.type.subjects if self.type else None
        return "ticket" if subjects is None else str(subjects.model._meta.verbose_name)

    @property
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
