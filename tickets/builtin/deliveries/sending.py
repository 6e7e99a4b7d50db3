"""Making deliveries, for a pass's effects and for Python."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.dispatch import receiver
from django.utils import timezone
from msgspec.structs import replace

from blocks.contract import Message
from tickets import BadArguments, TicketError
from tickets.builtin.deliveries.ticket_type import delivery
from tickets.declaring import arguments, registry
from tickets.engine import births, gathering, signals
from tickets.engine.actors import Actor
from tickets.engine.transactions import lock_tickets, write
from tickets.errors import Erased
from tickets.models import Delivery, Ticket

MAX_BYTES = 48 * 1024
"""A delivery travels in its ticket's context, which has a limit of its own."""


def deliver(ticket: Ticket, message: str, /, **fields: Any) -> Ticket:
    """Send one of the messages that the ticket's type declares, if the present transaction
    commits. Returns the delivery's own ticket.

    It locks the ticket, so outside an action call it before you lock or save any subject.
    """
    declared = registry.get(ticket.type).messages.get(message)
    if declared is None:
        raise BadArguments("unknown_message", f"{ticket.type} declares no message {message!r}.")
    # A letter may be longer than other texts.
    long = [n for n in ("body", "html") if declared.kind == "mail" and _has_text(fields.get(n))]
    specs = [replace(each, type="json") if each.name in long else each for each in declared.fields]
    row = new_delivery(ticket, declared, arguments.parse(specs, fields, allow_nul=True))

    def birth_from(sender: Ticket | None) -> births.Birth:
        if not sender:
            raise TicketError("not_found", f"There is no ticket {ticket.pk}.")
        if sender.erased_at:
            raise Erased
        row.pk, row.sender = None, sender  # This function runs again after a deadlock.
        return _birth(row, timezone.now())

    def at_once() -> Ticket:
        birth = birth_from(lock_tickets([ticket.pk]).get(ticket.pk))
        births.create_caused([birth])
        return birth.ticket

    sender = gathering.locked_tickets().get(ticket.pk)
    if sender is None or (pk := births.reserve_id()) is None:
        return write(at_once)
    birth = birth_from(sender)
    # The caller may use it as a stored ticket, since any query has it written first.
    sent = birth.ticket
    sent.pk, sent._state.adding, sent._state.db = pk, False, DEFAULT_DB_ALIAS
    gathering.gather(births.create_caused, [birth])
    return sent


def _has_text(value: Any) -> bool:
    return isinstance(value, str) and "\x00" not in value


@receiver(signals.deliveries_asked)
def _on_asked(
    ticket: Ticket, deliveries: Sequence[tuple[Message, dict[str, Any]]], now: datetime, **_: Any
) -> None:
    enqueue([new_delivery(ticket, message, fields) for message, fields in deliveries], now)


def new_delivery(sender: Ticket, message: Message, fields: Mapping[str, Any]) -> Delivery:
    plain = arguments.bounded(fields, "message", MAX_BYTES)
    secret = {field.name for field in message.fields if field.secret}
    return Delivery(
        sender=sender,
        message=message.name,
        destination=message.destination,
        kind=message.kind,
        fields={name: value for name, value in plain.items() if name not in secret},
        secrets={name: value for name, value in plain.items() if name in secret},
    )


def enqueue(rows: Sequence[Delivery], now: datetime) -> None:
    """Their senders must be locked."""
    gathering.gather(births.create_caused, [_birth(row, now) for row in rows])


def _birth(row: Delivery, now: datetime) -> births.Birth:
    ticket = births.new_ticket(delivery, now, cause=row.sender)
    return births.Birth(ticket, row, Actor(f"ticket:{row.sender_id}"))
