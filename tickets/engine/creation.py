"""A ticket's first stay."""

from typing import Any

from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.errors import TicketError
from tickets.models import Move, Ticket
from tickets.types import TicketType


def create(
    ticket_type: TicketType,
    subject: Model | None = None,
    *,
    by: Any,
    key: str | None = None,
    status: str | None = None,
) -> Ticket:
    """Create a ticket, and save the subject with it.

    `by` is a user or a name, for history; permissions are the caller's to check. `key` is the
    application's own name for the ticket, unique within the type. A subject that is saved already
    is adopted: only its link is written, and `status` may say where it starts.
    """
    status = status or ticket_type.initial
    if status not in ticket_type.statuses:
        raise TicketError("unknown_status", f"{ticket_type.name} has no status {status!r}.")
    if (subject is None) != (ticket_type.subjects is None):
        needs = "needs a" if subject is None else "takes no"
        raise TicketError("bad_subject", f"A {ticket_type.name} ticket {needs} subject.")
    now = timezone.now()
    fields = {
        "status": status,
        "status_entered_at": now,
        "created_at": now,
        "due_at": None if ticket_type.statuses[status].final else now,
    }
    with transaction.atomic():
        if key is None:
            ticket = Ticket.objects.create(type=ticket_type.name, **fields)
        else:
            ticket, new = Ticket.objects.get_or_create(fields, type=ticket_type.name, key=key)
            if not new:
                raise TicketError("duplicate_key", f"Ticket {ticket.pk} has this key already.")
        if subject is not None:
            _link(subject, ticket)
        changes, actor = Changes(now), Actor.of(by).name
        changes.insert(
            Move(ticket=ticket, stay=1, target=status, action="create", actor=actor, at=now)
        )
        changes.due(ticket.queue, ticket.pk, now)
        changes.save()
    return ticket


def _link(subject: Any, ticket: Ticket) -> None:
    unlinked = type(subject)._base_manager.filter(pk=subject.pk, ticket=None)
    if not subject._state.adding and not unlinked.update(ticket=ticket):
        raise TicketError("has_ticket", f"{subject._meta.label} {subject.pk} has a ticket already.")
    subject.ticket = ticket
    if subject._state.adding:
        subject.save()
