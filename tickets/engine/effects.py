"""Committing what a pass changed: memory, progress, taken events, deliveries and children."""

from datetime import datetime
from typing import Any

import msgspec

from blocks.contract import CANCEL
from handlers.record import MAX_MEMORY_BYTES, Effects
from handlers.runtime import call_notes
from tickets.declaring import arguments, registry
from tickets.engine import calls, creation, events, signals, wakes
from tickets.errors import TicketError
from tickets.models import Ticket


def is_overtaken(ticket: Ticket, effects: Effects, now: datetime) -> bool:
    """Whether an event has arrived that the pass went on without."""
    missed = set(effects.missed) & set(registry.get(ticket.type).events_in(ticket.status))
    return bool(missed) and events.is_waiting(ticket, missed, now, besides=effects.taken)


def commit(ticket: Ticket, effects: Effects, now: datetime, *, moving: bool) -> dict[str, Any]:
    """Write a pass's effects on a locked ticket. If this raises, the caller must roll back.

    Returns the ticket's changed columns, so that the caller can write them with its own.
    """
    ticket_type = registry.get(ticket.type)
    values: dict[str, Any] = {}
    if effects.memory is not None:
        values["memory"] = arguments.bounded(effects.memory, "memory", MAX_MEMORY_BYTES)
    if effects.stay_memory is not None:
        notes = arguments.bounded(effects.stay_memory, "stay's memory", calls.MAX_KEPT_BYTES)
        values["stay_memory"] = call_notes.with_stored(notes, ticket.stay_memory)
    if effects.progress is not None:
        values["progress"] = msgspec.to_builtins(effects.progress)
    if effects.deliveries:
        asked = []
        for delivery in effects.deliveries:
            if (message := ticket_type.messages.get(delivery.message)) is None:
                raise _undeclared(ticket, "message", delivery.message)
            asked.append(
                (message, arguments.parse(message.fields, delivery.fields, allow_nul=True))
            )
        signals.deliveries_asked.send(None, ticket=ticket, deliveries=asked, now=now)
    if effects.spawns:
        for spawn in effects.spawns:
            if spawn.type not in ticket_type.children:
                raise _undeclared(ticket, "child", spawn.type)
        values |= creation.spawn(ticket, effects.spawns, now)
    if effects.taken:
        # A pass that takes a cancel and does not move the ticket has turned the cancel down.
        _take(ticket, effects.taken, now, obeyed=moving and not effects.turned_down)
    return values


def _take(ticket: Ticket, ids: list[int], now: datetime, *, obeyed: bool) -> None:
    """Mark events as used. If one is a cancel that the pass obeyed, pass it on to the children."""
    names = registry.get(ticket.type).events_in(ticket.status)
    taken = ticket.events.filter(pk__in=ids, name__in=names, used_at=None, duplicate=False)
    cancelled = obeyed and ticket.children and taken.filter(name=CANCEL).exists()
    if taken.update(used_at=now) != len(set(ids)):
        raise TicketError("bad_effects", "The pass took an event that was not in the inbox.")
    if cancelled:
        wakes.cancel_children(ticket)


def _undeclared(ticket: Ticket, kind: str, name: str) -> TicketError:
    return TicketError("bad_effects", f"{ticket.type} declares no {kind} {name[:100]!r}.")
