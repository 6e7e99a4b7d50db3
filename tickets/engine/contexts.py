"""What a handler may read of a ticket and its subject."""

import logging
from collections.abc import Sequence
from typing import Any

import msgspec
from django.utils import timezone

from tickets.declaring.types import TicketType
from tickets.engine import events
from tickets.engine.subjects import read_subjects
from tickets.engine.transactions import is_busy, is_conflict, is_outage, retry_conflicts
from tickets.errors import TicketError
from tickets.models import Ticket

logger = logging.getLogger(__name__)

MAX_CONTEXT_BYTES = 64 * 1024

_encoder = msgspec.json.Encoder()


def read(ticket_type: TicketType, tickets: Sequence[Ticket]) -> list[msgspec.Raw | TicketError]:
    """Each ticket's context as JSON, or the error that reading it gave. An error in one ticket's
    context does not affect the others."""
    return retry_conflicts(lambda: _read(ticket_type, tickets))


def _read(ticket_type: TicketType, tickets: Sequence[Ticket]) -> list[msgspec.Raw | TicketError]:
    try:
        subjects = read_subjects(ticket_type, [ticket.pk for ticket in tickets])
    except Exception as error:
        if len(tickets) == 1 or is_outage(error) or is_conflict(error):
            return [_broken(tickets[0], error)]
        return [_read(ticket_type, [ticket])[0] for ticket in tickets]
    inboxes = events.inboxes(ticket_type, tickets, timezone.now()) if ticket_type.events else {}
    return [_encode(ticket_type, t, subjects.get(t.pk), inboxes.get(t.pk)) for t in tickets]


def ticket_fields(ticket_type: TicketType, ticket: Ticket) -> dict[str, Any]:
    return {
        "id": ticket.pk,
        "type": ticket.type,
        "type_number": ticket_type.number,
        "status": ticket.status,
        "status_entered_at": ticket.status_entered_at,
        "stay": ticket.stay,
        "key": ticket.key,
        "created_at": ticket.created_at,
    }


def _encode(
    ticket_type: TicketType, ticket: Ticket, subject: Any, inbox: list[Any] | None
) -> msgspec.Raw | TicketError:
    context: dict[str, Any] = {"ticket": ticket_fields(ticket_type, ticket)}
    if ticket_type.subjects is not None:
        own = _read_subject(ticket_type, ticket, subject)
        if isinstance(own, TicketError):
            return own
        context[ticket_type.subject_name] = own
    elif ticket_type.inputs:
        context["input"] = {f.name: (ticket.inputs or {}).get(f.name) for f in ticket_type.inputs}
    if ticket_type.children or ticket.children:
        context["children"] = ticket.child_counts
    kept = {"memory": ticket.memory, "stay_memory": ticket.stay_memory, "events": inbox}
    context |= {name: value for name, value in kept.items() if value}
    return msgspec.Raw(_encoder.encode(context))


def _read_subject(
    ticket_type: TicketType, ticket: Ticket, subject: Any
) -> msgspec.Raw | TicketError:
    if subject is None:
        return TicketError("no_subject", f"The subject of ticket {ticket.pk} is gone.")
    try:
        values = ticket_type.read_context(subject)
        # The context function may return more, but only declared fields leave the backend.
        encoded = _encoder.encode({field.name: values[field.name] for field in ticket_type.fields})
    except Exception as error:
        return _broken(ticket, error)
    if len(encoded) > MAX_CONTEXT_BYTES:
        detail = f"The context is {len(encoded)} bytes, and the limit is {MAX_CONTEXT_BYTES}."
        return TicketError("broken_context", detail)
    return msgspec.Raw(encoded)


def _broken(ticket: Ticket, error: Exception) -> TicketError:
    if is_outage(error) or is_conflict(error):
        raise error
    if is_busy(error):
        return TicketError("busy", "Another transaction kept its data locked.")
    logger.error("The context of ticket %d could not be read", ticket.pk, exc_info=error)
    detail = f"Reading the context failed with {type(error).__name__}. The backend's log has more."
    return TicketError("broken_context", detail)
