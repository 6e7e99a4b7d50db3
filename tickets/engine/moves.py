"""What a move writes: the ticket's new stay, its row of history, and its parent's counts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from blocks.contract import Action
from handlers import tracing
from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.engine import due, events, incidents, reopening, sql
from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.models import Move, Ticket


class Mover:
    """Adds the moves of one batch to its changes."""

    def __init__(
        self, actor: Actor, changes: Changes, settings: Callable[[TicketType], Mapping[str, float]]
    ) -> None:
        self.actor, self.changes, self.settings = actor, changes, settings
        self.timing = due.Timing.from_settings()
        self.ended: dict[int, Counter[str]] = defaultdict(Counter)
        """For each parent, the outcomes of its children that finish in this batch, less those of
        its children that are reopened."""

    @property
    def now(self) -> datetime:
        return self.changes.now

    def _count_for_parent(self, ticket: Ticket, status: str, outcome: str, count: int) -> None:
        if ticket.parent_id:
            counted_as = outcome or registry.names(ticket.type, first=True).of("status", status)
            self.ended[ticket.parent_id][counted_as] += count

    def unfinish(self, ticket: Ticket) -> dict[str, Any]:
        """Take back the end of a ticket that is reopened. Returns its changed columns."""
        if not reopening.undoes_finish(ticket):
            return {}
        self._count_for_parent(ticket, ticket.status, ticket.outcome, -1)
        return {"finished_at": None}

    def move(
        self,
        ticket: Ticket,
        action: Action,
        target: str,
        recorded: Any,
        values: dict[str, Any],
        notes: dict[str, Any] | None,
    ) -> None:
        """`values` are the columns that the action has changed, and `notes` the new stay's."""
        ticket_type, changes = registry.get(ticket.type), self.changes
        final, finished = ticket_type.statuses[target].final, ticket_type.is_finished(target)
        quick_moves = ticket.quick_moves + 1 if self.actor.key and not final else 0
        # In a resting status, only an event gives the handler anything to do, or a reopening, which
        # brings back the notes of one that it had taken.
        resumes = notes is not None and ticket_type.statuses[target].handled
        idle = (
            finished
            and not resumes
            and not events.is_waiting(ticket, ticket_type.events_in(target), self.now)
        )
        timing = self.timing
        if quick_moves >= timing.circle_moves:
            timing = timing.for_type(self.settings(ticket_type))
        next_due = due.after_move(self.now, timing, idle=idle, quick_moves=quick_moves)
        trouble, example = "", ""
        if next_due.case is due.Case.CIRCLING:
            trouble = incidents.cause(ticket.type, incidents.CIRCLING)
            example = f"Handlers moved ticket {ticket.id} {quick_moves} times without a wait."
        if finished and not ticket.finished_at:
            values["finished_at"] = self.now
            self._count_for_parent(ticket, target, action.outcome, 1)
        stops = target in ticket_type.stops
        values["stay_memory"] = reopening.notes_to_keep(ticket, values) if stops else notes
        if tracing.ON or ticket.trace:
            values["trace"] = "" if idle or trouble else tracing.current()
        changes.update(
            ticket,
            status=target,
            stay=ticket.stay + 1,
            status_entered_at=self.now,
            outcome=action.outcome,
            due_at=next_due.at,
            lease="",
            paused=ticket.paused and not (final or stops),
            last_ending="",
            errors=0,
            alone=False,
            lost_leases=0,
            quick_moves=0 if idle else quick_moves,
            trouble=changes.set_trouble(ticket, trouble, example),
            **values,
        )
        changes.move(
            ticket,
            sql.instance(
                Move,
                ticket_id=ticket.id,
                stay=ticket.stay + 1,
                source=ticket.status,
                target=target,
                action=action.name,
                arguments=recorded,
                actor=self.actor.name,
                at=self.now,
            ),
        )
        changes.hint_due(ticket_type.queue(target), ticket.id, next_due.at or self.now)
        changes.hint_left(ticket.queue, ticket.id)
