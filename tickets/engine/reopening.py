"""Taking a ticket on from where it failed: back to its last status, with that stay's notes.

A status that a type's `reopen` starts from is a *stop*. It has no handler and is never due, so the
notes of the stay before it can wait in the ticket's own `stay_memory`.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from blocks.contract import CANCEL
from handlers.record import KEY_STAY
from handlers.runtime import call_notes
from handlers.runtime.tasks import for_new_task
from tickets.declaring import registry
from tickets.declaring.actions import DeclaredAction
from tickets.declaring.types import TicketType
from tickets.engine import calls, events
from tickets.errors import Refused
from tickets.models import Ticket
from tickets.models.records import with_inputs


def notes_to_keep(ticket: Ticket, changed: Mapping[str, Any]) -> dict[str, Any]:
    """The `stay_memory` of a ticket that enters a stop. `changed` has the columns that the moving
    pass's effects have changed."""
    return {KEY_STAY: {"stay": ticket.stay}} | (
        changed.get("stay_memory", ticket.stay_memory) or {}
    )


def action_of(ticket: Ticket) -> DeclaredAction:
    """The action that reopens a stopped ticket."""
    actions = registry.get(ticket.type).actions.values()
    return next(each for each in actions if each.reopens and ticket.status in each.spec.sources)


def how(ticket: Ticket) -> str:
    """What reopens a stopped ticket, as a clause that can follow "until"."""
    action = action_of(ticket)
    does = f"presses “{action.label}”" if action.permission else f"calls {action.spec.name}"
    return f"somebody {does}"


def meets_cancel(ticket: Ticket, now: datetime) -> bool:
    """Whether the ticket is stopped, and its handlers would find a cancel once it was reopened."""
    if not registry.is_stop(ticket.type, ticket.status):
        return False
    if not events.is_waiting(ticket, [CANCEL], now):
        return False
    try:
        status, _ = way_back(ticket)
    except Refused:
        return False
    return CANCEL in registry.get(ticket.type).events_ahead(status)


def way_back(ticket: Ticket) -> tuple[str, dict[str, Any]]:
    """The status that a stopped ticket returns to, and its notes there. Raises `Refused`."""
    ticket_type = registry.get(ticket.type)
    source = ticket.moves.filter(stay=ticket.stay).values_list("source", flat=True).first()
    status = registry.names(ticket.type).of("status", source or "")
    if status not in ticket_type.statuses or status in ticket_type.stops:
        raise Refused("no_way_back", "It came from no status that it could go back to.")
    notes = dict(ticket.stay_memory or {})
    if KEY_STAY not in notes:  # It stopped while its status was final, and so kept no notes.
        if _could_repeat(ticket_type, status):
            detail = f"What it had done in {status} was not kept, and might be done twice."
            raise Refused("notes_lost", detail)
        notes = {KEY_STAY: {"stay": ticket.stay - 1}} | _recorded_notes(ticket_type, ticket)
    # An earlier failure was dealt with by the handler, which must go the same way again.
    unsuccessful = [name for name, note in calls.noted(notes).items() if note.get("result") != "ok"]
    for name in unsuccessful[-1:]:
        notes[name] = call_notes.reopened(notes[name])
    return status, for_new_task(notes)


def undoes_finish(ticket: Ticket) -> bool:
    """Whether it was this stop that finished the ticket. One that had rested before, and left by
    an ordinary action, has counted as finished ever since."""
    ticket_type, names = registry.get(ticket.type), registry.names(ticket.type)
    finished = [status for status in ticket_type.statuses if ticket_type.is_finished(status)]
    reopenings = [name for name, action in ticket_type.actions.items() if action.reopens]
    left = ticket.moves.filter(source__in=names.every("status", *finished))
    return not left.exclude(action__in=names.every("action", *reopenings)).exists()


def _could_repeat(ticket_type: TicketType, status: str) -> bool:
    """Whether the status's handler can do anything that no idempotency key guards."""
    specs = (action.spec for action in ticket_type.actions.values())
    return (
        bool(ticket_type.messages)
        or any(each.changes and not each.key for each in ticket_type.operations)
        or any(each.capability and not each.target and status in each.sources for each in specs)
    )


def _recorded_notes(ticket_type: TicketType, ticket: Ticket) -> dict[str, Any]:
    """The notes that the pass which stopped the ticket began with, unless it has been pruned. A
    record hides secrets, so it is no use to a type whose notes can hold one."""
    fields = (
        *ticket_type.fields,
        *(field for each in ticket_type.operations for field in each.result),
        *(field for each in ticket_type.events.values() for field in each.fields),
    )
    if any(field.secret for field in fields):
        return {}
    last = with_inputs(ticket.passes.filter(stay=ticket.stay - 1).order_by("-last_at", "-pk")[:1])
    return dict(last[0].inputs.context.get("stay_memory") or {}) if last else {}
