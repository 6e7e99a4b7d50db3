"""Keeping the answers of outside calls, and letting staff settle a call that holds a ticket up.

`handlers.runtime.call_notes` has the form of a call's note, and the rule for merging two.
"""

import logging
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from handlers.record import ARGUMENTS_CHANGED, MAX_NOTE_BYTES, CallNote, Record
from handlers.runtime import call_notes
from tickets.engine import passes
from tickets.models import Ticket

logger = logging.getLogger(__name__)

MAX_KEPT_BYTES = 4 * MAX_NOTE_BYTES
"""An answer is kept even if it takes a stay's notes past their limit, and the runtime then makes no
further call. This bound is for a report that no runtime wrote."""


def keep(ticket: Ticket, notes: Mapping[str, Any], changed: Mapping[str, Any]) -> dict[str, Any]:
    """The columns to change so that a locked ticket keeps what a pass learnt of its calls.

    `notes` are the pass's, of which only the facts count. `changed` has the columns that the
    caller is changing already.
    """
    if not notes:
        return {}
    before = changed.get("stay_memory", ticket.stay_memory) or {}
    after = call_notes.with_reported(before, notes)
    if len(msgspec.json.encode(after)) > MAX_KEPT_BYTES:
        logger.error("The answers reported for ticket %d are too large to keep", ticket.pk)
        return {}
    return {} if after == before else {"stay_memory": after}


def voided(lease: str) -> str:
    """What stands in for a lease that was taken from a pass which may be making a call. No pass
    holds it, but it keeps the next one away until that pass reports or its time is up."""
    return f"void:{lease.removeprefix('void:')}"


class StoppingCall(NamedTuple):
    """A finished call at which a ticket's handler now fails."""

    name: str
    """The name of its note."""
    note: CallNote
    other_arguments: bool
    """The handler fails because the call's result was given for other arguments."""


def stopping_call(ticket: Ticket, record: Record | None = None) -> StoppingCall | None:
    """The call that stops the ticket's handler, if one does.

    `record` is that of the stay's latest pass, if the caller has it.
    """
    record = passes.failure(ticket, record) if noted(ticket.stay_memory) else None
    if record is None or "result" not in (note := (ticket.stay_memory or {}).get(record.call, {})):
        return None
    other_arguments = record.error_code == ARGUMENTS_CHANGED
    if other_arguments and not note.get("unconfirmed"):
        return None  # Staff have chosen to use the answer since that pass.
    return StoppingCall(record.call, note, other_arguments)


def awaiting_retry(ticket: Ticket, now: datetime) -> str | None:
    """The name of the note of the call whose retry the ticket is waiting out, if it is."""
    for name, note in reversed(noted(ticket.stay_memory).items()):
        retry_at = datetime.fromisoformat(note["retry_at"]) if "retry_at" in note else now
        # A later version of the handler may wait for something else, and never get to the call.
        if now < retry_at and (ticket.lease or (ticket.due_at and ticket.due_at <= retry_at)):
            return name
    return None


def has_just_failed(ticket: Ticket) -> bool:
    """Whether the stay's latest call has failed for good."""
    notes = list(noted(ticket.stay_memory).values())
    return bool(notes) and notes[-1].get("result") == "failed"


def noted(notes: Mapping[str, Any] | None) -> dict[str, CallNote]:
    """The calls among a stay's notes, in the order of their first attempts."""
    return {name: note for name, note in (notes or {}).items() if name.startswith(call_notes.CALL)}


def to_try(ticket: Ticket, now: datetime) -> str | None:
    """The name of the note of the call that staff can have tried now, if there is one."""
    stopping = stopping_call(ticket)
    return stopping.name if stopping else awaiting_retry(ticket, now)


def tried_again(ticket: Ticket, name: str) -> dict[str, Any]:
    """The columns to change so that the next pass tries this call."""
    note = ticket.stay_memory[name]
    change = call_notes.reopened if "result" in note else call_notes.hastened
    return {"stay_memory": ticket.stay_memory | {name: change(note)}}


def answer_used(ticket: Ticket) -> dict[str, Any]:
    """The columns to change so that the stopping call's answer is used."""
    found = stopping_call(ticket)
    assert found is not None
    return {"stay_memory": ticket.stay_memory | {found.name: call_notes.accepted(found.note)}}
