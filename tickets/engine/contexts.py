"""What a handler may read of a ticket and its subject."""

import logging
import time
from collections.abc import Sequence
from typing import Any

import msgspec
from django.utils import timezone

from blocks.renames import renamed
from handlers import renames
from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.engine import events, isolation, watchdog
from tickets.engine.subjects import read_subjects
from tickets.engine.tasks.context import people
from tickets.engine.transactions import (
    is_busy,
    is_conflict,
    is_not_the_apps_fault,
    is_outage,
    retry_conflicts,
)
from tickets.errors import TicketError
from tickets.models import Ticket

logger = logging.getLogger(__name__)

MAX_CONTEXT_BYTES = 64 * 1024

_encoder = msgspec.json.Encoder()


def read(ticket_type: TicketType, tickets: Sequence[Ticket]) -> list[msgspec.Raw | TicketError]:
    """Each ticket's context as JSON, or the error that reading it gave. An error in one ticket's
    context does not affect the others."""
    found: dict[int, msgspec.Raw | TicketError] = {}
    last_start = watchdog.last_start()
    involved = people(ticket_type, tickets) if ticket_type.keeps_steps else {}

    def read_the_rest(watch: watchdog.Watch) -> None:
        rest = [ticket for ticket in tickets if ticket.id not in found]
        subjects = _subjects(ticket_type, rest)
        inboxes = events.inboxes(ticket_type, rest, timezone.now()) if ticket_type.events else {}
        for ticket in rest:
            pk = ticket.id
            subject, inbox = subjects.get(pk), inboxes.get(pk)
            if isinstance(subject, TicketError):
                found[pk] = subject
            elif time.monotonic() > last_start:
                found[pk] = isolation.OutOfTime()
            else:
                found[pk] = watch.step(
                    pk, _encode, ticket_type, ticket, subject, inbox, involved.get(pk)
                )

    if ticket_type.subjects is None:  # None of the app's code runs, so it needs no second thread.
        read_the_rest(watchdog.Watch())
    while len(found) < len(tickets):
        try:
            retry_conflicts(lambda: watchdog.run(read_the_rest, leave_behind=True))
        except watchdog.Overran as error:
            detail = f"Reading the context took more than {watchdog.limit():g} s."
            found[error.ticket] = TicketError(isolation.CONTEXT_TIMEOUT, detail)
    return [found[ticket.id] for ticket in tickets]


def _subjects(ticket_type: TicketType, tickets: Sequence[Ticket]) -> dict[int, Any]:
    """Each ticket's subject, or the error that reading it gave."""
    try:
        return read_subjects(ticket_type, [ticket.id for ticket in tickets])
    except Exception as error:
        if is_outage(error) or is_conflict(error):
            raise
        if len(tickets) == 1:
            return {tickets[0].pk: _broken(tickets[0], error)}
    return {pk: row for each in tickets for pk, row in _subjects(ticket_type, [each]).items()}


def ticket_fields(ticket_type: TicketType, ticket: Ticket) -> dict[str, Any]:
    return {
        "id": ticket.id,
        "type": ticket.type,
        "type_number": ticket_type.number,
        "status": ticket.status,
        "status_entered_at": ticket.status_entered_at,
        "stay": ticket.stay,
        "key": ticket.key,
        "created_at": ticket.created_at,
    }


def _encode(
    ticket_type: TicketType,
    ticket: Ticket,
    subject: Any,
    inbox: list[Any] | None,
    involved: dict[str, Any] | None,
) -> msgspec.Raw | TicketError:
    context: dict[str, Any] = {"ticket": ticket_fields(ticket_type, ticket)}
    if involved:
        context["ticket"]["people"] = involved
    if ticket_type.subjects is not None:
        own = _read_subject(ticket_type, ticket, subject)
        if isinstance(own, TicketError):
            return own
        context[ticket_type.subject_name] = own
    elif ticket_type.inputs:
        inputs = renamed(ticket.inputs or {}, ticket_type.inputs, flat=True)
        context["input"] = {f.name: inputs.get(f.name) for f in ticket_type.inputs}
    if ticket_type.children or ticket.children:
        context["children"] = ticket.child_counts
    if ticket.memory:
        context["memory"] = ticket.memory
    if ticket.stay_memory:
        context["stay_memory"] = ticket.stay_memory
    if inbox:
        context["events"] = inbox
    context = renames.context(registry.names(ticket.type), context)
    return msgspec.Raw(_encoder.encode(context))


def _read_subject(
    ticket_type: TicketType, ticket: Ticket, subject: Any
) -> msgspec.Raw | TicketError:
    if subject is None:
        return TicketError("no_subject", f"The subject of ticket {ticket.pk} is gone.")
    try:
        values = renamed(ticket_type.read_context(subject), ticket_type.fields, flat=True)
        # The context function may return more, but only declared fields leave the backend.
        encoded = _encoder.encode({field.name: values[field.name] for field in ticket_type.fields})
    except Exception as error:
        return _broken(ticket, error)
    if len(encoded) > MAX_CONTEXT_BYTES:
        detail = f"The context is {len(encoded)} bytes, and the limit is {MAX_CONTEXT_BYTES}."
        return TicketError("broken_context", detail)
    return msgspec.Raw(encoded)


def _broken(ticket: Ticket, error: Exception) -> TicketError:
    if isinstance(error, watchdog.Overran) or is_not_the_apps_fault(error):
        raise error
    if is_busy(error):
        return TicketError(isolation.BUSY, "Another transaction kept its data locked.")
    logger.error("The context of ticket %d could not be read", ticket.pk, exc_info=error)
    detail = f"Reading the context failed with {type(error).__name__}. The backend's log has more."
    return TicketError("broken_context", detail)
