"""Which user made each step of a ticket, for four eyes and for "done by me"."""

from typing import Any

from blocks.tasks import CREATION
from tickets.declaring import registry
from tickets.declaring.actions import DeclaredAction
from tickets.engine.changes import Changes
from tickets.models import Step, Ticket


def record(ticket: Ticket, action: DeclaredAction | None, user: Any, changes: Changes) -> None:
    """Record an action on a ticket as it was before, or with no action the ticket's creation."""
    ticket_type = registry.get(ticket.type)
    if not ticket_type.keeps_steps:
        return
    step = Step(ticket_id=ticket.pk, stay=0, action=CREATION, user_id=user.pk, at=changes.now)
    if action:
        step.stay, step.action = ticket.stay, action.spec.name
        step.of_task = action in ticket_type.task_actions(ticket.status)
    changes.insert(step)
