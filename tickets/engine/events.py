"""The inbox. An event goes in under its ticket's lock, once for each id of the sender's."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.db.models import Count, F, QuerySet, Sum
from django.utils import timezone
from msgspec import Struct

from handlers.record import Looked, Record
from handlers.runtime.memory import find
from tickets.declaring import arguments, registry
from tickets.declaring.types import TicketType
from tickets.engine import isolation, passes
from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.engine.transactions import id_of, lock_tickets, write
from tickets.errors import BadArguments, Refused, TicketError
from tickets.models import Event, Ticket

MAX_ID = 200
MAX_PAYLOAD_BYTES = 16 * 1024
MAX_PAYLOAD_DEPTH = 20
# The whole inbox travels in the context, so that a pass that finds no event has truly seen none.
MAX_WAITING = 100
MAX_WAITING_BYTES = 128 * 1024
RESERVED = 10
"""Even a full inbox takes this many events of each name, of `MAX_PAYLOAD_BYTES` in all. So a flood
of one kind shuts out neither a cancel nor the event that the handler waits for."""


_NO_FAULT_OF_AN_EVENT = (
    *("transport", "auth", "bad_answer", "compile_error", "missing_capability"),
    *("busy", "database_unavailable", "server_error"),
    *isolation.TIMEOUTS,
)


class Incoming(Struct):
    """An event that has been checked, and is yet to reach an inbox. It has first names."""

    name: str
    id: str
    payload: dict[str, Any]
    actor: str


def send_event(
    ticket: Ticket | int,
    name: str,
    *,
    id: str,
    by: Any,
    payload: Mapping[str, Any] | None = None,
) -> str:
    """Put an event in a ticket's inbox, and wake it. Returns `waiting`, `duplicate` or `late`.

    It locks the ticket, so call it before you lock or save any subject in the same transaction.
    From inside an action, use `post_event`.
    """
    ticket_id, actor = id_of(ticket), Actor.of(by)
    actor.require("tickets.add_event")

    def work() -> str:
        locked = lock_tickets([ticket_id]).get(ticket_id)
        if not locked or not (ticket_type := registry.find(locked.type)):
            raise TicketError("not_found", f"There is no ticket {ticket_id}.")
        changes = Changes(timezone.now())
        incoming = check(ticket_type, name, id, payload, actor.name)
        state = receive(locked, incoming, changes)
        if state == "waiting":
            _check_room(locked, name, changes.now)
        changes.save()
        return state

    return write(work)


def check(
    ticket_type: TicketType, name: str, id: str, payload: Mapping[str, Any] | None, actor: str
) -> Incoming:
    """Validate an event against its declaration. Raises `TicketError`."""
    names, first = registry.names(ticket_type.name), registry.names(ticket_type.name, first=True)
    event = ticket_type.events.get(names.of("event", name))
    if event is None:
        known = ", ".join(ticket_type.events) or "none"
        detail = f"{ticket_type.name} has no event {name[:100]!r}. Its events are: {known}."
        raise BadArguments("unknown_event", detail)
    if not (isinstance(id, str) and 0 < len(id) <= MAX_ID and id.isprintable()):
        raise BadArguments("bad_arguments", f"An event's id is 1 to {MAX_ID} printable characters.")
    plain = arguments.bounded(payload or {}, "payload", MAX_PAYLOAD_BYTES, MAX_PAYLOAD_DEPTH)
    arguments.require_usable(payload, "The payload", allow_nul=True)
    plain = names.values("event", name, plain)
    declared = {field.name: find(plain, field.name) for field in event.fields}
    arguments.parse(event.fields, declared, allow_nul=True)
    return Incoming(first.of("event", name), id, first.values("event", name, plain), actor)


def receive(ticket: Ticket, incoming: Incoming, changes: Changes) -> str:
    """Store an event for a locked ticket, and wake the ticket if the event can still be taken.
    Returns `waiting`, `duplicate` or `late`."""
    if ticket.erased_at:
        return "late"
    ticket_type, now = registry.get(ticket.type), changes.now
    name = registry.names(ticket.type).of("event", incoming.name)
    same_id = ticket.events.filter(sender_id=incoming.id)
    duplicate = same_id.exists()
    if not (duplicate and same_id.filter(duplicate=True).update(count=F("count") + 1, at=now)):
        lifetime = ticket_type.events[name].expires_after
        ticket.events.create(
            sender_id=incoming.id,
            name=incoming.name,
            payload=incoming.payload,
            size=len(msgspec.json.encode(incoming.payload)),
            actor=incoming.actor,
            at=now,
            expires_at=None if lifetime is None else now + timedelta(seconds=lifetime),
            duplicate=duplicate,
        )
    if duplicate:
        return "duplicate"
    if name not in ticket_type.events_ahead(ticket.status):
        return "late"
    changes.wake(ticket)
    return "waiting"


def state_of(event: Event, ticket: Ticket, now: datetime) -> str:
    """`waiting`, `used`, `set_aside`, `duplicate`, `expired`, or `late` if no status ahead takes
    the event."""
    if event.set_aside:
        return "set_aside"
    if event.duplicate or event.used_at:
        return "duplicate" if event.duplicate else "used"
    ticket_type = registry.find(ticket.type)
    name = registry.names(ticket.type).of("event", event.name)
    takeable = ticket_type and name in ticket_type.events_ahead(ticket.status)
    # An event that is both expired and late is called by whichever came first. It became late when
    # the ticket last moved, or earlier.
    if event.expires_at and event.expires_at <= (now if takeable else ticket.status_entered_at):
        return "expired"
    return "waiting" if takeable else "late"


def inboxes(
    ticket_type: TicketType, tickets: Sequence[Ticket], now: datetime
) -> dict[int, list[dict[str, Any]]]:
    """For each ticket, the events that its present status may take, oldest first."""
    found: dict[int, list[dict[str, Any]]] = defaultdict(list)
    statuses = {ticket.status for ticket in tickets}
    if names := {name for status in statuses for name in ticket_type.events_in(status)}:
        stored = stored_names(ticket_type.name, names)
        rows = Event.objects.unused(now).filter(ticket__in=tickets, name__in=stored)
        for row in rows.order_by("pk").values("ticket", "id", "name", "payload", "at"):
            found[row["ticket"]].append({key: v for key, v in row.items() if key != "ticket"})
    return found


def stored_names(type_name: str, names: Iterable[str]) -> list[str]:
    """Every name under which an inbox may hold these events."""
    return registry.names(type_name).every("event", *names)


def is_waiting(
    ticket: Ticket, names: Collection[str], now: datetime, besides: Iterable[int] = ()
) -> bool:
    """Whether the inbox has an unused event with such a name, other than those in `besides`."""
    if not names:
        return False
    unused = Event.objects.unused(now).filter(
        ticket=ticket, name__in=stored_names(ticket.type, names)
    )
    return unused.exclude(pk__in=besides).exists()


def waiting(ticket: Ticket, now: datetime) -> QuerySet[Event]:
    """The events in a ticket's inbox, which this status or a later one may take."""
    ticket_type = registry.find(ticket.type)
    ahead = ticket_type.events_ahead(ticket.status) if ticket_type else ()
    return Event.objects.unused(now).filter(
        ticket=ticket, name__in=stored_names(ticket.type, ahead)
    )


def suspect(ticket: Ticket, now: datetime, record: Record | None = None) -> Event | None:
    """The waiting event that the ticket's handler took last before it failed, if there is one.

    `record` is that of the stay's latest pass, if the caller has it.
    """
    record = passes.failure(ticket, record)
    if record is None or record.error_code in _NO_FAULT_OF_AN_EVENT:
        return None
    taken = [step.found for step in record.steps if isinstance(step, Looked) and step.found]
    return waiting(ticket, now).filter(pk=taken[-1]).first() if taken else None


def _check_room(ticket: Ticket, name: str, now: datetime) -> None:
    def fit(events: QuerySet[Event], most: int, size: int) -> bool:
        found = events.aggregate(events=Count("pk"), bytes=Sum("size", default=0))
        return found["events"] <= most and found["bytes"] <= size

    inbox = waiting(ticket, now)
    if not (
        fit(inbox, MAX_WAITING, MAX_WAITING_BYTES)
        or fit(
            inbox.filter(name__in=stored_names(ticket.type, [name])), RESERVED, MAX_PAYLOAD_BYTES
        )
    ):
        raise Refused(
            "inbox_full",
            f"An inbox holds {MAX_WAITING} waiting events, of {MAX_WAITING_BYTES} bytes in all. "
            "Send this one again once the handler has taken some, or staff have set some aside.",
        )
