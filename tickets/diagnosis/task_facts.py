"""What is known about one ticket's task. Each part is read when it is first needed."""

from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import BooleanField, ExpressionWrapper, QuerySet

from tickets.declaring.types import TicketType
from tickets.engine.tasks import assignment, effects, people, targets
from tickets.engine.tasks.rights import Rights, is_held
from tickets.engine.tasks.stranded import stranded
from tickets.models import Note, Task, Ticket

MOST_NAMED = 3


class TaskFacts:
    def __init__(self, ticket: Ticket, ticket_type: TicketType) -> None:
        self.ticket, self.type = ticket, ticket_type
        self.actions = ticket_type.task_actions(ticket.status)
        rows = Task.objects.open().select_related("assignee")
        held = ExpressionWrapper(is_held(), BooleanField())
        found: Any = rows.annotate(held=held).filter(pk=ticket.pk).first()
        self.row: Task | None = found
        self.holder: Any = found.assignee if found and found.held else None
        """The assignee, unless their assignment has lapsed."""

    @cached_property
    def groups(self) -> list[str]:
        return sorted(self.row.offers.values_list("group", flat=True)) if self.row else []

    @cached_property
    def able(self) -> people.People:
        return people.able_to_act(self.ticket, limit=MOST_NAMED)

    @cached_property
    def holder_can_act(self) -> bool:
        if not self.holder:
            return False
        may_act = Rights(self.holder, about=self.ticket).may_act()
        return bool(Task.objects.filter(may_act, pk=self.ticket.pk).exists())

    @cached_property
    def is_stranded(self) -> bool:
        """Nobody at all is able to act. It is true of every ticket that lists mark so."""
        if not self.row or self.holder_can_act or self.able.users:
            return False
        if self.able.complete:
            return True
        return bool(stranded(self.type, self.ticket.status, [self.ticket.pk]))

    @property
    def offered_at(self) -> datetime | None:
        """When it last came to its groups, if that was after it opened."""
        notes = self._notes(assignment.OFFERED, assignment.RELEASED, effects.ESCALATED)
        return notes.values_list("at", flat=True).first()

    @cached_property
    def against_escalation(self) -> str:
        """Why the planned escalation would fail as things stand, or empty."""
        if not (to := self.row and self.row.escalates_to):
            return ""
        found = targets.of_escalation(self.ticket, to["groups"], to["person"])
        return "" if found.user or found.groups else found.why

    @property
    def failed_escalation(self) -> Note | None:
        latest = self._notes(effects.ESCALATED, effects.NOT_ESCALATED).first()
        return latest if latest and latest.action == effects.NOT_ESCALATED else None

    def _notes(self, *actions: str) -> QuerySet[Any]:
        notes = self.ticket.notes.filter(action__in=actions, at__gte=self.ticket.status_entered_at)
        return notes.order_by("-pk")
