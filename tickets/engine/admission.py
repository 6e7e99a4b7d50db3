"""A request for an action, and whether a batch admits it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from handlers.record import Effects
from tickets.declaring import registry
from tickets.declaring.actions import DeclaredAction
from tickets.engine import effects, orphans
from tickets.engine.actors import Actor
from tickets.errors import Erased, Refused, Stale, TicketError
from tickets.models import Ticket


@dataclass(frozen=True, slots=True)
class Request:
    """One call of an action. With a `lease` or a `stay`, it is stale unless that still holds."""

    ticket: int
    action: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    lease: str | None = None
    stay: int | None = None
    effects: Effects | None = None
    trace: str = ""


def out_of_scope(ticket: int) -> Stale:
    """The error for a ticket outside a key's queues. A ticket that does not exist gets the same
    one, so that a key cannot learn which ids exist."""
    return Stale("stale", f"Ticket {ticket} is not in this key's queues.")


def admit(
    request: Request, ticket: Ticket | None, actor: Actor, keys_types: set[str], now: datetime
) -> DeclaredAction:
    """The requested action, if the actor may call it on this ticket now. The right is checked
    before the queue and the lease, so that a missing capability is never reported as stale.
    `keys_types` are the types of the queues of the actor's key."""
    key = actor.key
    ticket_type = ticket and registry.find(ticket.type)
    if key and not (ticket and ticket.type in keys_types):
        raise out_of_scope(request.ticket)
    if not ticket or not ticket_type:
        raise TicketError("not_found", f"There is no ticket {request.ticket}.")
    action = ticket_type.actions.get(registry.names(ticket.type).of("action", request.action))
    action = action or orphans.endings(ticket_type).get(request.action)
    if action is None:
        detail = f"{ticket.type} has no action {request.action[:100]!r}."
        raise TicketError("unknown_action", detail)
    actor.check(action)
    if key and ticket.queue not in key.queues:
        raise out_of_scope(request.ticket)
    if ticket.status not in action.spec.sources:
        *most, last = action.spec.sources
        sources = f"{', '.join(most)} or {last}" if most else last
        detail = f"It is {ticket.status} now, and {request.action} works only in {sources}."
        raise Stale("stale" if key else "wrong_status", detail)
    if request.stay is not None and request.stay != ticket.stay:
        raise Stale("stale", f"It has moved since, and is {ticket.status} now.")
    if request.lease is not None and not ticket.holds(request.lease, now):
        raise Stale("stale", "The lease has expired or been replaced.")
    if request.effects and effects.is_overtaken(ticket, request.effects, now):
        raise Stale("stale", "An event has arrived, or the task changed hands, since.")
    if ticket.erased_at:
        raise Erased
    if key and ticket.paused:
        raise Refused("paused", "The ticket is paused.")
    return action
