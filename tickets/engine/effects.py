"""Committing what a pass changed: memory, progress, references, events, deliveries, children
and its task.

An effect needs no capability. It commits only if the handler that the pass was leased for has a
block that can make it, so a key can do no more than its queues' handlers.
"""

from datetime import datetime
from typing import Any

import msgspec

from blocks.contract import CANCEL
from codegen.reach import Ability
from handlers.record import MAX_DELIVERIES, MAX_MEMORY_BYTES, Effects
from handlers.runtime import call_notes
from handlers.wire import REFERENCES_GUARD
from tickets.declaring import arguments, registry
from tickets.engine import calls, events, leases, references, signals, spawns, wakes
from tickets.engine.tasks import asking
from tickets.engine.tasks import context as task_context
from tickets.engine.tasks import effects as task_effects
from tickets.errors import Forbidden, TicketError
from tickets.models import Ticket


def is_overtaken(ticket: Ticket, effects: Effects, now: datetime) -> bool:
    """Whether an event has arrived that the pass went on without, or its task has changed hands
    since the pass read who has it."""
    if effects.assignee is not None and effects.assignee != task_context.holder_name(ticket):
        return True
    missed = set(events.stored_names(ticket.type, effects.missed))
    missed &= set(registry.get(ticket.type).events_in(ticket.status))
    return bool(missed) and events.is_waiting(ticket, missed, now, besides=effects.taken)


def commit(
    ticket: Ticket, effects: Effects, now: datetime, *, moving: bool, ask: asking.Ask = asking.alone
) -> dict[str, Any]:
    """Write a pass's effects on a locked ticket. If this raises, the caller must roll back.

    Returns the ticket's changed columns, so that the caller can write them with its own.
    """
    ticket_type = registry.get(ticket.type)
    values: dict[str, Any] = {}
    if effects.memory is not None:
        _require(ticket, ("memory", ""), "remember anything")
        values["memory"] = arguments.bounded(effects.memory, "memory", MAX_MEMORY_BYTES)
    if effects.stay_memory is not None:
        notes = arguments.bounded(effects.stay_memory, "stay's memory", calls.MAX_KEPT_BYTES)
        values["stay_memory"] = call_notes.with_stored(notes, ticket.stay_memory)
    if effects.progress is not None:
        _require(ticket, ("progress", ""), "show progress")
        values["progress"] = msgspec.to_builtins(effects.progress)
    if effects.references:
        _require(ticket, ("reference", ""), "attach a reference")
        references.attach(ticket, effects.references)
    if effects.task:
        _require(ticket, ("task", ""), "change its task")
        task_effects.commit(ticket, effects.task, now, ask)
    if deliveries := [each for each in effects.deliveries if each != REFERENCES_GUARD]:
        if len(deliveries) > MAX_DELIVERIES:
            raise TicketError("bad_effects", f"A pass may send {MAX_DELIVERIES} deliveries.")
        asked = []
        for delivery in deliveries:
            if (message := ticket_type.messages.get(delivery.message)) is None:
                raise _undeclared(ticket, "message", delivery.message)
            _require(ticket, ("delivery", message.name), f"send {message.name}")
            asked.append(
                (message, arguments.parse(message.fields, delivery.fields, allow_nul=True))
            )
        signals.deliveries_asked.send(None, ticket=ticket, deliveries=asked, now=now)
    if effects.spawns:
        for spawn in effects.spawns:
            if spawn.type not in ticket_type.children:
                raise _undeclared(ticket, "child", spawn.type)
            _require(ticket, ("child", spawn.type), f"spawn a {spawn.type}")
        values |= spawns.spawn(ticket, effects.spawns, now)
    if effects.taken:
        # A pass that takes a cancel and does not move the ticket has turned the cancel down.
        _take(ticket, effects.taken, now, obeyed=moving and not effects.turned_down)
    return values


def _take(ticket: Ticket, ids: list[int], now: datetime, *, obeyed: bool) -> None:
    """Mark events as used. If one is a cancel that the pass obeyed, pass it on to the children."""
    names = events.stored_names(ticket.type, registry.get(ticket.type).events_in(ticket.status))
    taken = ticket.events.filter(pk__in=ids, name__in=names, used_at=None, duplicate=False)
    present = registry.names(ticket.type)
    taken_names = {present.of("event", name) for name in taken.values_list("name", flat=True)}
    for name in sorted(taken_names):
        _require(ticket, ("event", name), f"take the event {name}")
    if CANCEL in taken_names and not obeyed:
        _require(ticket, ("turn_down", ""), "turn a cancel down")
    if taken.update(used_at=now) != len(set(ids)):
        raise TicketError("bad_effects", "The pass took an event that was not in the inbox.")
    if CANCEL in taken_names and obeyed and ticket.children:
        wakes.cancel_children(ticket)


def _require(ticket: Ticket, ability: Ability, verb: str) -> None:
    """A key's effects always come under a lease. Any others are the backend's own."""
    if ticket.lease and ability not in leases.allowed(ticket.queue, ticket.lease):
        raise Forbidden("forbidden_effect", f"The handler of {ticket.queue} cannot {verb}.")


def _undeclared(ticket: Ticket, kind: str, name: str) -> TicketError:
    return TicketError("bad_effects", f"{ticket.type} declares no {kind} {name[:100]!r}.")
