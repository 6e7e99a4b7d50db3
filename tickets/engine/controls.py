"""What staff can do to a ticket of any type, or to a queue. Each is recorded with who and why."""

from collections.abc import Collection, Container, Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import uuid4

from django.utils import timezone

from blocks.contract import CANCEL, Field
from handlers.wire import Hint
from handlers.xmpp import publisher
from tickets.declaring import arguments, registry
from tickets.engine import calls, delays, due, events, lines, reopening
from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.engine.transactions import after_commit, lock_tickets, sqlite_batch_lock, write
from tickets.errors import Erased, Forbidden, Refused, Stale, TicketError
from tickets.models import Event, Note, Queue, Ticket

PERMISSIONS = {
    "note": "tickets.add_note",
    "recheck": "tickets.recheck_ticket",
    "pause": "tickets.pause_ticket",
    "resume": "tickets.pause_ticket",
    "cancel": "tickets.cancel_ticket",
    "retry-call": "tickets.settle_call",
    "use-answer": "tickets.settle_call",
    "end-pause": "tickets.pause_queue",
}
LABELS = {
    "recheck": "Recheck now",
    "pause": "Pause",
    "resume": "Resume",
    "cancel": "Ask to cancel",
    "retry-call": "Try now",
    "use-answer": "Use the kept answer",
    "end-pause": "End the service's pause",
    "note": "Add note",
}
MAY_SET_ASIDE = "tickets.set_aside_event"
NAMED_IN_A_NOTE = 5

Outcome = TicketError | delays.Later | None
"""Why a control was not applied; or that it was, but with a delay; or None if it simply was."""


def control(name: str, stays: Mapping[int, int], actor: Actor, reason: str) -> Sequence[Outcome]:
    """Apply a control, named as in `PERMISSIONS`, to several tickets.

    `stays` maps each ticket's id to the stay that the person saw. Returns each ticket's outcome.
    """
    actor.require(PERMISSIONS[name])
    _check_reason(reason)

    def work() -> list[Outcome]:
        tickets, press = lock_tickets(stays), _Press(actor, reason, in_bulk=len(stays) > 1)
        # All are judged before any is changed, since one ticket ends a pause for its neighbours.
        objections = [_objection(name, tickets.get(pk), stays[pk], press.running) for pk in stays]
        pairs = zip(stays, objections, strict=True)
        outcomes = [objection or press.apply(name, tickets[pk]) for pk, objection in pairs]
        press.changes.save()
        return outcomes

    return write(work)


def retry_troubled(cause: str, ids: Sequence[int], actor: Actor, reason: str) -> list[Outcome]:
    """Have these tickets of an incident tried again, in one transaction that waits for none of
    them. One that a call holds up gets "retry-call", and any other "recheck"."""
    actor.require(PERMISSIONS["recheck"])
    _check_reason(reason)
    queues = set(registry.queues())

    def retry(ticket: Ticket | None, press: _Press) -> Outcome:
        now = press.changes.now
        if ticket is None:
            return Refused("busy", "Something else was changing it just then.")
        if ticket.trouble != cause:
            return Stale("stale", "It has left the incident meanwhile.")
        if ticket.queue in queues and (call := calls.to_try(ticket, now)):
            try:
                actor.require(PERMISSIONS["retry-call"])
            except Forbidden as error:
                return error
            return press.try_call(ticket, call)
        if ticket.due_at and ticket.due_at <= now and not ticket.paused:
            return Refused("due", "It is due for another try already.")
        objection = _objection("recheck", ticket, ticket.stay, press.running)
        return objection or press.apply("recheck", ticket)

    def work() -> list[Outcome]:
        tickets, press = lock_tickets(ids, wait=False), _Press(actor, reason, in_bulk=True)
        outcomes = [retry(tickets.get(pk), press) for pk in ids]
        press.changes.save()
        return outcomes

    with sqlite_batch_lock():
        return write(work)


class _Press:
    """One press of a button, for tickets that have just been locked."""

    def __init__(self, actor: Actor, reason: str, *, in_bulk: bool) -> None:
        self.actor, self.reason, self.in_bulk = actor, reason, in_bulk
        self.changes = Changes(timezone.now())
        self.running = set(Queue.objects.running_names())

    def apply(self, name: str, ticket: Ticket) -> Outcome:
        """Apply a control to which there is no objection."""
        now, later = self.changes.now, None
        if name == "retry-call":
            call = calls.to_try(ticket, now)
            return self.try_call(ticket, call) if call else _no_call(ticket, now)
        if name == "recheck":
            later = delays.of_recheck(ticket, now)
        elif name == "cancel" and registry.is_stop(ticket.type, ticket.status):
            later = delays.Later("stopped", f"Nothing is cancelled until {reopening.how(ticket)}.")
        _apply(name, ticket, self.actor, self.changes)
        self._record(ticket, "" if name == "note" else name)
        return later

    def try_call(self, ticket: Ticket, call: str) -> Outcome:
        note = ticket.stay_memory[call]
        # A call that has succeeded is repeated only by someone who has read why it stopped.
        if self.in_bulk and note.get("result") == "ok":
            return Refused("succeeded", "Its call has succeeded once, so decide on its own page.")
        self.changes.wake(ticket, **calls.tried_again(ticket, call))
        self._record(ticket, "retry-call")
        return delays.of_call(ticket, note["operation"], self.running, self.changes.now)

    def _record(self, ticket: Ticket, action: str) -> None:
        _note(ticket.pk, action, None, self.actor, self.reason, self.changes)


def set_aside(ticket_id: int, ids: Collection[int], actor: Actor, reason: str) -> int:
    """Take these events out of a ticket's inbox. Returns how many of them were still waiting."""
    actor.require(MAY_SET_ASIDE)
    _check_reason(reason)

    def work() -> int:
        ticket, changes = lock_tickets([ticket_id]).get(ticket_id), Changes(timezone.now())
        chosen = list(events.waiting(ticket, changes.now).filter(pk__in=ids)) if ticket else []
        if ticket and chosen:
            about = _set_aside(ticket, chosen, changes)
            _note(ticket_id, "set-aside", about, actor, reason, changes)
            changes.save()
        return len(chosen)

    return write(work)


def applies(name: str, ticket: Ticket, now: datetime) -> bool:
    """Whether this control would do anything to the ticket now, so that the desk can offer it."""
    if name == "retry-call" and not calls.to_try(ticket, now):
        return False
    return _objection(name, ticket, ticket.stay, Queue.objects.running_names()) is None


def pause_queue(queue: str, paused: bool, actor: Actor, reason: str) -> None:
    """Pause or resume a queue. A paused queue gives out no leases, but its running passes
    finish."""
    actor.require("tickets.pause_queue")
    _check_reason(reason)

    def work() -> None:
        if not Queue.objects.filter(name=queue, paused=not paused).update(paused=paused):
            raise Refused("unchanged", f"{queue} is {'already' if paused else 'not'} paused.")
        action, now = "pause" if paused else "resume", timezone.now()
        Note.objects.create(queue_id=queue, action=action, text=reason, actor=actor.name, at=now)
        if not paused:
            # Its tickets have kept their due times, so workers need only be told to look.
            after_commit(lambda: publisher.publish([Hint("ticket.changed", queue)]))

    write(work)


def _check_reason(reason: str) -> None:
    arguments.parse([Field("reason")], {"reason": reason})


def _objection(
    name: str, ticket: Ticket | None, stay: int, running: Container[str]
) -> TicketError | None:
    if ticket is None:
        return TicketError("not_found", "It no longer exists.")
    if ticket.erased_at:
        return Erased()
    if name == "note":
        return None
    if ticket.stay != stay:
        return Stale("stale", f"It has moved since, and is {ticket.status} now.")
    if ticket.queue not in registry.queues():
        return Refused("finished", "It is finished.")
    if name == "cancel":
        if CANCEL not in registry.get(ticket.type).events_ahead(ticket.status):
            return Refused("not_cancellable", "It cannot be cancelled now.")
        asked = events.is_waiting(ticket, [CANCEL], timezone.now())
        return Refused("unchanged", "A cancel is waiting in its inbox already.") if asked else None
    if registry.is_stop(ticket.type, ticket.status):
        until = reopening.how(ticket)
        return Refused("finished", f"It has stopped, and no handler runs until {until}.")
    if name == "end-pause":
        paused = lines.paused_line(ticket)
        return None if paused else Refused("no_pause", "It waits for no paused service.")
    if name == "retry-call":
        return None  # Finding its call reads a pass, so the caller does that, once.
    if name == "use-answer":
        if (stopping := calls.stopping_call(ticket)) is None:
            return Refused("no_call", "No outside call is stopping its handler.")
        if not stopping.other_arguments:
            return Refused("no_answer", "Its call has no answer that is waiting to be used.")
        return None
    if ticket.paused != (name == "resume"):
        return Refused("paused", "It is paused." if ticket.paused else "It is not paused.")
    if name == "recheck" and ticket.queue not in running:
        return Refused("not_running", "Its queue has no handler, or is paused.")
    return None


def _no_call(ticket: Ticket, now: datetime) -> Refused:
    if turn := delays.of_turn(ticket, now):
        return Refused(turn.code, turn.detail)
    return Refused("no_call", "It has no call that waits for a retry or stops its handler.")


def _apply(name: str, ticket: Ticket, actor: Actor, changes: Changes) -> None:
    if name == "recheck":
        changes.wake(ticket)
    elif name == "cancel":
        events.receive(ticket, events.Incoming(CANCEL, str(uuid4()), {}, actor.name), changes)
    elif name == "use-answer":
        changes.wake(ticket, **calls.answer_used(ticket))
    elif name == "end-pause":
        if line := lines.paused_line(ticket):  # Another of the chosen tickets may have ended it.
            lines.end_pause(line)
    elif name == "pause":
        changes.update(ticket, paused=True, lease=_voided_lease(ticket, changes.now))
    elif name == "resume" and ticket.due_at and ticket.is_leased(changes.now):
        changes.update(ticket, paused=False)
        changes.hint_due(ticket.queue, ticket.pk, ticket.due_at)
    elif name == "resume":
        # Its old due time may be the end of the lease that the pause voided, so it is left out.
        changes.update(ticket, paused=False, lease="", due_at=due.after_wake(changes.now).at)
        changes.hint_due(ticket.queue, ticket.pk, changes.now)


def _set_aside(ticket: Ticket, chosen: Sequence[Event], changes: Changes) -> dict[str, str]:
    """Returns what the note is to say of the events."""
    for event in chosen:
        changes.update(event, used_at=changes.now, set_aside=True)
    # A pass that is under way has the events in its context, and must not act on them.
    if ticket.lease:
        ticket.lease = _voided_lease(ticket, changes.now)
    changes.wake(ticket, lease=ticket.lease)
    named = [f"{event.name} (id {event.sender_id})" for event in chosen[:NAMED_IN_A_NOTE]]
    more = len(chosen) - len(named)
    return {"events": ", ".join(named) + f" and {more} more" * (more > 0)}


def _voided_lease(ticket: Ticket, now: datetime) -> str:
    """The value of `lease` that stops a pass that is under way."""
    may_be_calling = ticket.is_leased(now) and registry.get(ticket.type).operations
    return calls.voided(ticket.lease) if may_be_calling else ""


def _note(
    ticket: int, action: str, about: Any, actor: Actor, reason: str, changes: Changes
) -> None:
    by = {"actor": actor.name, "at": changes.now}
    changes.insert(Note(ticket_id=ticket, action=action, arguments=about, text=reason, **by))
