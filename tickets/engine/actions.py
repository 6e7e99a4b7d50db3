"""Actions: the one way in which a ticket moves, for handlers and for people."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import msgspec
from django.db.models import Model
from django.utils import timezone

from blocks.contract import DEFERRED_RECHECK
from tickets import arguments, conf, registry
from tickets.engine import incidents, subjects
from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.engine.transactions import is_deadlock, is_outage, lock_tickets, write_each
from tickets.engine.wakes import wake_locked
from tickets.errors import Refused, Stale, TicketError
from tickets.models import Move, Note, Ticket
from tickets.types import Call, DeclaredAction

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Request:
    ticket: int
    action: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    lease: str | None = None
    stay: int | None = None


@dataclass(frozen=True, slots=True)
class Done:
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
    """One outcome for each request, in order. No request's outcome depends on another's."""
    if len({request.ticket for request in requests}) < len(requests):
        raise TicketError("bad_request", "A batch holds at most one action for each ticket.")
    return write_each(requests, lambda some: _Batch(some, actor).run(), _failed)


def out_of_scope(ticket: int) -> Stale:
    """The same for a ticket that does not exist, so that a key learns nothing of the others."""
    return Stale("stale", f"Ticket {ticket} is not in this key's queues.")


def _failed(request: Request, error: Exception) -> TicketError:
    logger.error("%r failed on ticket %d", request.action, request.ticket, exc_info=error)
    # The message may hold the subject's data, so it goes to the log alone.
    detail = f"{request.action} failed with {type(error).__name__}. The backend's log has more."
    failure = TicketError("action_failed", detail)
    failure.__cause__ = error
    return failure


class _Batch:
    def __init__(self, requests: Sequence[Request], actor: Actor) -> None:
        self.requests = requests
        self.actor = actor
        self.tickets = lock_tickets([request.ticket for request in requests])
        # After the locks, so that time spent waiting for them counts against a lease.
        self.now = timezone.now()
        self.changes = Changes(self.now)
        self.guard = subjects.Guard()
        self.circle_moves = conf.value(conf.CIRCLE_MOVES)

    def run(self) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        admitted: dict[str, dict[int, tuple[Request, DeclaredAction]]] = defaultdict(dict)
        for request in self.requests:
            try:
                action = self._admit(request)
                admitted[self.tickets[request.ticket].type][request.ticket] = (request, action)
            except TicketError as error:
                outcomes[request.ticket] = error
        for type_name, calls in sorted(admitted.items()):
            locked = subjects.lock_subjects(registry.get(type_name), calls)
            for pk, (request, action) in calls.items():
                outcomes[pk] = self._call(request, action, locked.get(pk))
        self.changes.save()
        return [outcomes[request.ticket] for request in self.requests]

    def _admit(self, request: Request) -> DeclaredAction:
        """Check the capability, then the scope, then the fence."""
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
        if key and ticket.paused:
            raise Refused("paused", "The ticket is paused.")
        return action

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
                action.function(subject, Call(ticket, parsed, self.actor.name, self.now))
        except Refused as refusal:
            if refusal.code in spec.refusals:
                return refusal
            detail = f"{spec.name} refused with {refusal.code!r}, which it does not declare."
            return TicketError("undeclared_refusal", detail)
        except Exception as error:
            if is_outage(error) or is_deadlock(error):
                raise
            return _failed(request, error)
        if subject and (changed := subjects.changed_fields(subject, before)):
            self.changes.update(subject, **changed)
        given = {name: value for name, value in parsed.items() if value is not None}
        recorded = msgspec.to_builtins(given) if given else None
        if spec.target:
            self._move(ticket, spec.name, spec.target, recorded)
        elif request.lease is None:
            # A pass knows of its own action, and its record has it. Anyone else's is news.
            wake_locked(ticket, self.changes)
            self.changes.insert(
                Note(
                    ticket_id=ticket.pk,
                    action=spec.name,
                    arguments=recorded,
                    actor=self.actor.name,
                    at=self.now,
                )
            )
        return Done(spec.target or ticket.status, moved=bool(spec.target))

    def _move(self, ticket: Ticket, action: str, target: str, recorded: Any) -> None:
        ticket_type, changes = registry.get(ticket.type), self.changes
        final = ticket_type.statuses[target].final
        quick_moves = ticket.quick_moves + 1 if self.actor.key and not final else 0
        due_at, trouble, example = self.now, "", ""
        if quick_moves >= self.circle_moves:
            due_at += timedelta(seconds=conf.value(DEFERRED_RECHECK))
            trouble = incidents.cause(ticket.type, incidents.CIRCLING)
            example = f"Handlers moved ticket {ticket.pk} {quick_moves} times without a wait."
        changes.update(
            ticket,
            status=target,
            stay=ticket.stay + 1,
            status_entered_at=self.now,
            due_at=None if final else due_at,
            lease="",
            paused=ticket.paused and not final,
            last_ending="",
            errors=0,
            alone=False,
            lost_leases=0,
            quick_moves=quick_moves,
            trouble=changes.trouble(ticket, trouble, example),
        )
        changes.insert(
            Move(
                ticket_id=ticket.pk,
                stay=ticket.stay + 1,
                source=ticket.status,
                target=target,
                action=action,
                arguments=recorded,
                actor=self.actor.name,
                at=self.now,
            )
        )
        changes.due(ticket_type.queue(target), ticket.pk, due_at)
        changes.left(ticket.queue, ticket.pk)
