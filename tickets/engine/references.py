"""References: other systems' names for a ticket, such as the id of a payment.

Among the tickets of one type, a reference leads to one ticket, and is never moved to another.
"""

from collections.abc import Iterable

from handlers.record import REFERENCE_RULE, is_reference
from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.errors import TicketError
from tickets.models import Reference, Ticket

UNKNOWN = "unknown_reference"


def by_reference(ticket_type: TicketType, reference: str | int) -> Ticket:
    """The ticket of this type that has the reference.

    Raises `TicketError`. With the code `unknown_reference`, try again later: the other system may
    have been quicker than the pass that is to attach it.
    """
    registry.require_type(ticket_type)
    value = _checked(reference)
    found = Ticket.objects.filter(references__type=ticket_type.name, references__value=value)
    if (ticket := found.first()) is None:
        detail = f"No {ticket_type.name} has the reference {value!r} yet. Try again later."
        raise TicketError(UNKNOWN, detail)
    return ticket


def attach(ticket: Ticket, references: Iterable[str | int]) -> None:
    """Give references to a locked ticket. If this raises, the caller must roll back."""
    values = sorted({_checked(each) for each in references})
    # The insert waits for any transaction that is attaching the same value, so the query after it
    # sees who has won.
    rows = [Reference(ticket_id=ticket.pk, type=ticket.type, value=value) for value in values]
    Reference.objects.bulk_create(rows, ignore_conflicts=True)
    others = Reference.objects.filter(type=ticket.type, value__in=values).exclude(ticket=ticket.pk)
    if taken := others.first():
        detail = f"Ticket {taken.ticket_id} has the reference {taken.value!r} already."
        raise TicketError("reference_taken", detail)


def _checked(reference: object) -> str:
    value = str(reference) if type(reference) is int else reference
    if not (isinstance(value, str) and is_reference(value)):
        raise TicketError("bad_reference", REFERENCE_RULE)
    return value
