"""Tickets whose subject is gone. No action can run on one, so staff may abandon it instead.

Abandoning is a move to a finished status of their choice, asked for as the action `abandon:STATUS`.
No declared action can have such a name.
"""

from blocks.contract import Action, Field
from tickets.declaring import registry
from tickets.declaring.actions import DeclaredAction
from tickets.declaring.types import TicketType
from tickets.models import Ticket

ABANDON = "abandon"
OUTCOME = "subject deleted"
PERMISSION = "tickets.cancel_ticket"


def is_orphan(ticket: Ticket) -> bool:
    """Whether the ticket is unfinished, and its type's `subjects` have no row for it."""
    ticket_type = registry.find(ticket.type)
    if ticket_type is None or ticket_type.subjects is None:
        return False
    status = ticket_type.statuses.get(ticket.status)
    if status is None or status.final or (status.resting and ticket.due_at is None):
        return False
    return not ticket_type.subjects.filter(ticket=ticket).exists()


def endings(ticket_type: TicketType) -> dict[str, DeclaredAction]:
    """The ways to abandon a ticket of this type, by the names under which they are asked for."""
    if ticket_type.subjects is None:
        return {}
    statuses = ticket_type.statuses.values()
    final = [status.name for status in statuses if status.final]
    sources = tuple(status.name for status in statuses if not status.final)
    reason = (Field("reason"),)
    return {
        f"{ABANDON}:{target}": DeclaredAction(
            Action(
                ABANDON,
                sources,
                target,
                arguments=reason,
                help=f"Its subject is gone. Move it to {target}, and run no action.",
                outcome=OUTCOME,
            ),
            lambda subject, call: None,
            PERMISSION,
            for_orphans=True,
        )
        for target in final or [status.name for status in statuses if status.resting]
    }
