"""Actions: the one way in which a ticket moves, for handlers and for people.

A batch locks its tickets and then their subjects, admits each request, runs the action functions,
and writes all their changes together.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from django.db.models import Model
from django.utils import timezone

from blocks.contract import Action
from handlers import tracing
from handlers.record import Effects
from tickets.declaring import arguments, registry
from tickets.declaring.types import Call, DeclaredAction
from tickets.engine import calls, creation, due, effects, events, incidents, subjects, wakes
from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.engine.transactions import is_busy, is_conflict, is_outage, lock_tickets, write_each
from tickets.errors import Refused, Stale, TicketError
from tickets.models import Move, Note, Ticket

logger = logging.getLogger(__name__)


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


@dataclass(frozen=True, slots=True)
class Done:
    """An action that succeeded, and the status that its ticket has afterwards."""

    status: str
    moved: bool


Outcome = Done | TicketError


def act(
    ticket: Ticket | int,
    action: str,
    *,
    by: Any,
    arguments: Mapping[str, Any] | None = None,
    stay: int | None = None,
) -> str:
    """Call an action, and return the ticket's status afterwards.

    `by` is a user, who needs the action's permission, or a name for the application's own code.
    With `stay`, the call is stale unless the ticket is still in that stay. Raises `Refused`,
    `Stale`, `Forbidden`, `BadArguments` or another `TicketError`, and then nothing has changed.
    """
    ticket_id = ticket.pk if isinstance(ticket, Ticket) else ticket
    [outcome] = perform([Request(ticket_id, action, arguments or {}, stay=stay)], Actor.of(by))
    if isinstance(outcome, TicketError):
        raise outcome
    return outcome.status


def perform(requests: Sequence[Request], actor: Actor) -> list[Outcome]:
    """Run a batch of actions, and return an outcome for each request, in order. One request's
    failure does not change the outcome of another."""
    if len({request.ticket for request in requests}) < len(requests):
        raise TicketError("bad_request", "A batch holds at most one action for each ticket.")
    return write_each(requests, lambda some: _Batch(some, actor).run(), _failed)


def out_of_scope(ticket: int) -> Stale:
    """The error for a ticket outside a key's queues. A ticket that does not exist gets the same
    one, so that a key cannot learn which ids exist."""
    return Stale("stale", f"Ticket {ticket} is not in this key's queues.")


def _failed(request: Request, error: Exception) -> TicketError:
    if is_busy(error):
        return TicketError("busy", "Another transaction kept it locked, so nothing was changed.")
    logger.error("%r failed on ticket %d", request.action, request.ticket, exc_info=error)
    # The exception's message may hold the subject's data, so only the log gets it.
    detail = f"{request.action} failed with {type(error).__name__}. The backend's log has more."
    failure = TicketError("action_failed", detail)
    failure.__cause__ = error
    return failure


class _Batch:
    """Requests that are performed in one transaction. Making it locks their tickets."""

    def __init__(self, requests: Sequence[Request], actor: Actor) -> None:
        self.requests = requests
        self.actor = actor
        self.tickets = lock_tickets([request.ticket for request in requests])
        # The clock is read after locking, so that a lease that ran out meanwhile is stale.
        self.now = timezone.now()
        self.changes = Changes(self.now)
        self.guard = subjects.Guard()
        self.timing = due.Timing.from_settings()
        self.ended: dict[int, Counter[str]] = defaultdict(Counter)
        """For each parent, the outcomes of its children that finish in this batch."""

    def run(self) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        admitted: dict[str, dict[int, tuple[Request, DeclaredAction]]] = defaultdict(dict)
        for request in self.requests:
            try:
                action = self._admit(request)
                admitted[self.tickets[request.ticket].type][request.ticket] = (request, action)
            except TicketError as error:
                outcomes[request.ticket] = error
        call = self._traced_call if tracing.ON else self._call
        for type_name, of_type in sorted(admitted.items()):
            locked = subjects.lock_subjects(registry.get(type_name), of_type)
            with self.guard.around_batch():
                for pk, (request, action) in of_type.items():
                    outcomes[pk] = call(request, action, locked.get(pk))
        self._keep_answers(outcomes)
        self.changes.save()
        for parent, ended in self.ended.items():
            wakes.tell_parent(parent, ended)
        return [outcomes[request.ticket] for request in self.requests]

    def _keep_answers(self, outcomes: Mapping[int, Outcome]) -> None:
        """Keep the answers of outside calls that came with an action that did not succeed.

        The pass's report has them too. But if the action was slow, its lease may have ended, and
        the next pass could begin before that report arrives.
        """
        for request in self.requests:
            notes = request.effects and request.effects.stay_memory
            if not notes or isinstance(outcomes[request.ticket], Done):
                continue
            ticket = self.tickets.get(request.ticket)
            if not (ticket and request.lease and ticket.lease == request.lease):
                continue
            if values := calls.keep(ticket, notes, {}):
                self.changes.update(ticket, **values)

    def _admit(self, request: Request) -> DeclaredAction:
        """The requested action, if the actor may call it on this ticket now. The right is checked
        before the queue and the lease, so that a missing capability is never reported as stale."""
        ticket, key = self.tickets.get(request.ticket), self.actor.key
        ticket_type = ticket and registry.find(ticket.type)
        if key and not (ticket and any(q.startswith(f"{ticket.type}:") for q in key.queues)):
            raise out_of_scope(request.ticket)
        if not ticket or not ticket_type:
            raise TicketError("not_found", f"There is no ticket {request.ticket}.")
        action = ticket_type.actions.get(request.action)
        if action is None:
            detail = f"{ticket.type} has no action {request.action[:100]!r}."
            raise TicketError("unknown_action", detail)
        self.actor.check(action)
        if key and ticket.queue not in key.queues:
            raise out_of_scope(request.ticket)
        if ticket.status not in action.spec.sources:
            sources = " or ".join(action.spec.sources)
            detail = f"It is {ticket.status} now, and {request.action} needs {sources}."
            raise Stale("stale" if key else "wrong_status", detail)
        if request.stay is not None and request.stay != ticket.stay:
            raise Stale("stale", f"It has moved since, and is {ticket.status} now.")
        if request.lease is not None and not ticket.holds(request.lease, self.now):
            raise Stale("stale", "The lease has expired or been replaced.")
        if request.effects and effects.is_overtaken(ticket, request.effects, self.now):
            raise Stale("stale", "An event that the pass went on without has arrived since.")
        if key and ticket.paused:
            raise Refused("paused", "The ticket is paused.")
        return action

    def _traced_call(
        self, request: Request, action: DeclaredAction, subject: Model | None
    ) -> Outcome:
        parent = request.trace or tracing.current()
        with tracing.within(parent), tracing.span(f"action {request.action}") as span:
            span.note(ticket=request.ticket, queue=self.tickets[request.ticket].queue)
            outcome = self._call(request, action, subject)
            if isinstance(outcome, Done):
                span.note(result="ok", status=outcome.status)
            elif isinstance(outcome, Refused):
                span.note(result="refused", code=outcome.code)
            else:
                span.note(result="error", code=outcome.code)
                span.fail()
            return outcome

    def _call(self, request: Request, action: DeclaredAction, subject: Model | None) -> Outcome:
        ticket, spec = self.tickets[request.ticket], action.spec
        if subject is None and registry.get(ticket.type).subjects is not None:
            return TicketError("no_subject", f"The subject of ticket {ticket.pk} is gone.")
        try:
            parsed = arguments.parse(spec.arguments, request.arguments)
        except TicketError as error:
            return error
        before = subjects.snapshot(subject) if subject else {}
        try:
            with self.guard.around_action():
                values = self._run(request, action, subject, parsed)
        except TicketError as error:
            if not isinstance(error, Refused):
                return TicketError(error.code, error.detail)
            if error.code in spec.refusals:
                return error
            detail = f"{spec.name} refused with {error.code!r}, which it does not declare."
            return TicketError("undeclared_refusal", detail)
        except Exception as error:
            if is_outage(error) or is_conflict(error):
                raise
            return _failed(request, error)
        if subject and (changed := subjects.changed_fields(subject, before)):
            self.changes.update(subject, **changed)
        shown = (each.name for each in spec.arguments if not each.secret)
        given = {name: parsed[name] for name in shown if parsed[name] is not None}
        recorded = msgspec.to_builtins(given) if given else None
        if spec.target:
            self._move(ticket, spec, spec.target, recorded, values)
        elif request.lease is None:
            # The call came from outside a pass, so the handler has not seen its result, and no
            # pass's record will show it.
            self.changes.wake(ticket, **values)
            self.changes.insert(
                Note(
                    ticket_id=ticket.pk,
                    action=spec.name,
                    arguments=recorded,
                    actor=self.actor.name,
                    at=self.now,
                )
            )
        elif values:
            self.changes.update(ticket, **values)
        return Done(spec.target or ticket.status, moved=bool(spec.target))

    def _run(
        self, request: Request, action: DeclaredAction, subject: Model | None, parsed: Any
    ) -> dict[str, Any]:
        """Run the action's function, then commit the effects that the pass sent with the request.
        Returns the ticket's changed columns."""
        ticket, pending = self.tickets[request.ticket], request.effects
        memory = pending.memory if pending and pending.memory is not None else ticket.memory
        call = Call(ticket, parsed, self.actor.name, self.now, memory or {})
        action.function(subject, call)
        values = creation.spawn(ticket, call._spawns, self.now) if call._spawns else {}
        if pending:
            values |= effects.commit(ticket, pending, self.now, moving=bool(action.spec.target))
        return values

    def _move(
        self, ticket: Ticket, action: Action, target: str, recorded: Any, values: dict[str, Any]
    ) -> None:
        ticket_type, changes = registry.get(ticket.type), self.changes
        final, finished = ticket_type.statuses[target].final, ticket_type.is_finished(target)
        quick_moves = ticket.quick_moves + 1 if self.actor.key and not final else 0
        # In a resting status, only an event gives the handler anything to do.
        idle = finished and not events.is_waiting(ticket, ticket_type.events_in(target), self.now)
        next_due = due.after_move(self.now, self.timing, idle=idle, quick_moves=quick_moves)
        trouble, example = "", ""
        if next_due.case is due.Case.CIRCLING:
            trouble = incidents.cause(ticket.type, incidents.CIRCLING)
            example = f"Handlers moved ticket {ticket.pk} {quick_moves} times without a wait."
        if finished and not ticket.finished_at:
            values["finished_at"] = self.now
            if ticket.parent_id:
                self.ended[ticket.parent_id][action.outcome or target] += 1
        values["stay_memory"] = None
        if tracing.ON or ticket.trace:
            values["trace"] = "" if idle or trouble else tracing.current()
        changes.update(
            ticket,
            status=target,
            stay=ticket.stay + 1,
            status_entered_at=self.now,
            outcome=action.outcome,
            due_at=next_due.at,
            lease="",
            paused=ticket.paused and not final,
            last_ending="",
            errors=0,
            alone=False,
            lost_leases=0,
            quick_moves=0 if idle else quick_moves,
            trouble=changes.set_trouble(ticket, trouble, example),
            **values,
        )
        changes.move(
            ticket,
            Move(
                ticket_id=ticket.pk,
                stay=ticket.stay + 1,
                source=ticket.status,
                target=target,
                action=action.name,
                arguments=recorded,
                actor=self.actor.name,
                at=self.now,
            ),
        )
        changes.hint_due(ticket_type.queue(target), ticket.pk, next_due.at or self.now)
        changes.hint_left(ticket.queue, ticket.pk)
