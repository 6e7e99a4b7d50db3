"""One transaction of actions.

A batch locks its tickets and then their subjects, admits each request, runs the action functions,
and writes all their changes together. An action that makes a query has the changes so far written
first, so that it finds what it would if the actions were called one after another.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import msgspec
from django.db.models import Model
from django.utils import timezone

from blocks.contract import split_queue
from handlers import tracing
from tickets.declaring import arguments, own_forms, registry
from tickets.declaring.actions import DeclaredAction
from tickets.declaring.call import Call
from tickets.engine import (
    calls,
    effects,
    isolation,
    references,
    reopening,
    settings,
    spawns,
    subjects,
    wakes,
    watchdog,
)
from tickets.engine.actors import Actor
from tickets.engine.admission import Request, admit
from tickets.engine.bulk import UPDATES_TICKETS, Bulk
from tickets.engine.changes import Changes
from tickets.engine.gathering import Gathering, at_once
from tickets.engine.moves import Mover
from tickets.engine.tasks import opening, refusing, steps
from tickets.engine.transactions import (
    is_busy,
    is_not_the_apps_fault,
    lock_tickets,
)
from tickets.errors import Refused, TicketError
from tickets.models import Note, Task, Ticket

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Done:
    """An action that succeeded, and the status that its ticket has afterwards."""

    status: str
    moved: bool
    unchanged: str = ""
    """Why it had nothing to do, if the action has said so."""


Outcome = Done | TicketError


def failed(request: Request, error: Exception) -> TicketError:
    """The outcome of a request whose action, or whose write, raised."""
    if is_busy(error):
        return isolation.Busy()
    logger.error("%r failed on ticket %d", request.action, request.ticket, exc_info=error)
    # The exception's message may hold the subject's data, so only the log gets it.
    detail = f"{request.action} failed with {type(error).__name__}. The backend's log has more."
    failure = TicketError("action_failed", detail)
    failure.__cause__ = error
    return failure


def _recorded(action: DeclaredAction, parsed: Mapping[str, Any]) -> Any:
    """The arguments as history shows them, or None if it shows none."""
    shown = (each.name for each in action.spec.arguments if not each.secret)
    given = {name: parsed[name] for name in shown if parsed[name] is not None}
    return msgspec.to_builtins(given) if given else None


def _require_same_stay(ticket: Ticket, action: DeclaredAction) -> None:
    if not Ticket.objects.filter(pk=ticket.pk, stay=ticket.stay).exists():
        detail = f"{action.spec.name} moved its own ticket by another action, and has a target too."
        raise TicketError("action_failed", detail)


@dataclass
class Job:
    """What the transactions of one `perform` share."""

    actor: Actor
    waits_for_locks: bool
    last_start: float
    """No action begins after this time, on the monotonic clock."""
    spoilers: dict[int, TicketError] = field(default_factory=dict)
    """The tickets whose action cost an earlier transaction. It is not called again."""
    together: bool = True
    """Actions share their reads and writes, until one of those fails."""


@dataclass
class Spoiled(Exception):
    """This request's action has cost the batch its transaction, say by closing the connection."""

    request: Request
    cause: Exception


class Batch:
    """Requests that are performed in one transaction. Making it locks their tickets."""

    def __init__(self, requests: Sequence[Request], job: Job, watch: watchdog.Watch) -> None:
        self.requests, self.job, self.actor, self.watch = requests, job, job.actor, watch
        ids = {request.ticket for request in requests}
        self.tickets = lock_tickets(ids, wait=job.waits_for_locks)
        missing = () if job.waits_for_locks else ids - self.tickets.keys()
        self.passed_over = Ticket.objects.in_bulk(missing) if missing else {}
        """The tickets that another transaction has locked, as they were last committed."""
        queues = self.actor.key.queues if self.actor.key else ()
        self.keys_types = {split_queue(queue)[0] for queue in queues}
        # The clock is read after locking, so that a lease that ran out meanwhile is stale.
        self.now = timezone.now()
        self.changes = Changes(self.now)
        self.subjects = subjects.Locked(self.now)
        self.guard = isolation.Guard(self._catch_up, self._note_query)
        self.outdated = False
        """An action has changed tickets, as by a call of `act`, and may have moved one of these."""
        self.just_outdated = False
        """The action that is under way has, and so may have changed its own ticket."""
        self.settings = cache(settings.values)
        """Gives a type's settings. They are read only if an action asks, and then once."""
        self.mover = Mover(self.actor, self.changes, self.settings)
        self.trace = tracing.current()
        self.bulk: Bulk
        """That of the type whose turn it is."""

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
            self._begin_type(type_name, of_type, outcomes)
            with self.guard.around_batch():
                for pk, (request, action) in of_type.items():
                    excuse = self._admit_again(request) or self._excuse(pk)
                    outcomes[pk] = excuse or call(request, action, self.subjects.get(pk))
            self._catch_up()
        self._keep_answers(outcomes)
        self.changes.save()
        wakes.tell_parents(self.mover.ended)
        return [outcomes[request.ticket] for request in self.requests]

    def _begin_type(
        self, type_name: str, tickets: Collection[int], outcomes: Mapping[int, Outcome]
    ) -> None:
        self.subjects.lock(registry.get(type_name), tickets, wait=self.job.waits_for_locks)
        others = partial(self._yet_to_act, tickets, outcomes)
        together = self.job.together and len(tickets) > 1
        gathering = Gathering(lambda: {} if self.outdated else self.tickets)
        self.bulk = Bulk(
            self.guard, self.watch, self.subjects, others, gathering, together=together
        )

    def _excuse(self, pk: int) -> TicketError | None:
        """Why an admitted request's action is not called in this transaction, if it is not."""
        if pk in self.job.spoilers:
            return self.job.spoilers[pk]
        if self.subjects.is_passed_over(pk):
            return isolation.PassedOver()
        if time.monotonic() > self.job.last_start:
            # A batch that was split after a failed write has used up its time with nothing to show,
            # and would do so again if the same tickets met in the next.
            self.changes.wake(self.tickets[pk], alone=len(self.requests) == 1)
            return isolation.OutOfTime()
        return None

    def _yet_to_act(self, tickets: Iterable[int], outcomes: Mapping[int, Outcome]) -> list[Model]:
        """The subjects that come after the one whose action is under way. For a type that has no
        subjects, they are its tickets."""
        now, *later = (pk for pk in tickets if pk not in outcomes)
        later = [pk for pk in later if pk not in self.job.spoilers]
        if registry.get(self.tickets[now].type).subjects is None:
            return [self.tickets[pk] for pk in later]
        return self.subjects.as_locked(later)

    def _catch_up(self) -> None:
        """Write what the actions so far have left to be written."""
        self.bulk.save()
        self.subjects.save()
        # The webhooks of these moves are no part of the action that is under way.
        with at_once(), tracing.within(self.trace):
            self.changes.write_rows()

    def _note_query(self, statement: str) -> None:
        self.bulk.note_query(statement)
        if statement.startswith(UPDATES_TICKETS):
            # A subject may have been read with its ticket.
            self.outdated = self.just_outdated = self.subjects.outdated = True
        self.subjects.note_query(statement)

    def _admit_again(self, request: Request) -> TicketError | None:
        """Why a request is no longer admitted, if an earlier action has changed its ticket."""
        if self.outdated:
            self._read_again(self.tickets[request.ticket])
            try:
                self._admit(request)
            except TicketError as error:
                return error
        return None

    def _read_again(self, ticket: Ticket) -> None:
        """The clock too, or the ticket's next move would be dated before its last."""
        ticket.refresh_from_db()
        self.now = self.changes.now = timezone.now()
        self.just_outdated = False

    def _next_status(self, ticket: Ticket, target: str | None) -> str:
        if self.just_outdated and not target:
            return Ticket.objects.values_list("status", flat=True).get(pk=ticket.pk)
        return target or ticket.status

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
            if ticket and self.outdated:
                self._read_again(ticket)
            if not (ticket and request.lease and ticket.lease == request.lease):
                continue
            if values := calls.keep(ticket, notes, {}):
                self.changes.update(ticket, **values)

    def _admit(self, request: Request) -> DeclaredAction:
        ticket = self.tickets.get(request.ticket) or self.passed_over.get(request.ticket)
        action = admit(request, ticket, self.actor, self.keys_types, self.now)
        if request.ticket in self.passed_over:
            raise isolation.PassedOver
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
        if action.for_orphans:
            if subject is not None:
                return Refused("has_subject", "Its subject is there, so use one of its actions.")
        elif subject is None and registry.get(ticket.type).subjects is not None:
            return TicketError("no_subject", f"The subject of ticket {ticket.pk} is gone.")
        user = self.actor.user
        # A rule may read the subject, so it is tested only now that the subject is locked too.
        if user is not None and registry.get(ticket.type).keeps_steps:
            self._catch_up()
            if objection := refusing.objection(user, action, ticket):
                return objection
        has_form = user is not None and action.form is not None
        try:
            parsed = {} if has_form else arguments.parse(spec.arguments, request.arguments)
        except TicketError as error:
            return error
        target, notes = spec.target, None
        if action.reopens:
            try:
                target, notes = reopening.way_back(ticket)
            except Refused as error:
                return error
        try:
            if has_form:
                parsed = self.watch.step(ticket.pk, self._through_form, request, action, subject)
            values, unchanged, task = self.watch.step(
                ticket.id, self._run, request, action, subject, parsed, target
            )
        except isolation.TransactionLost as error:
            raise Spoiled(request, error.cause) from None
        except isolation.NeighbourFailed as error:
            raise error.cause from None
        except own_forms.Invalid as error:
            return error
        except TicketError as error:
            if not isinstance(error, Refused):
                plain = TicketError(error.code, error.detail)
                plain.fields = error.fields
                return plain
            if error.code in spec.refusals:
                return error
            detail = f"{spec.name} refused with {error.code!r}, which it does not declare."
            return TicketError("undeclared_refusal", detail)
        except Exception as error:
            if isinstance(error, watchdog.Overran) or is_not_the_apps_fault(error):
                raise
            return failed(request, error)
        recorded = _recorded(action, parsed) if spec.arguments else None
        if user is not None and (target or not unchanged):
            steps.record(ticket, action, user, self.changes)
        if self.just_outdated:
            stay = ticket.stay
            self._read_again(ticket)
            if ticket.stay != stay:
                values.pop("stay_memory", None)  # That stay is over.
                if values:
                    self.changes.update(ticket, **values)
                if request.lease is None and not unchanged:
                    self._add_note(ticket, action, recorded)
                return Done(ticket.status, moved=True)
        if target:
            if task or ticket.status in registry.get(ticket.type).tasks:
                self.changes.delete(Task, ticket.pk)
            if task:
                opening.write(ticket, ticket.stay + 1, task, self.actor.name, self.changes)
            if action.reopens:
                values |= self.mover.unfinish(ticket)
            self.mover.move(ticket, spec, target, recorded, values, notes)
        elif request.lease is None and unchanged:
            self.changes.wake(ticket, **values)
            return Done(ticket.status, moved=False, unchanged=unchanged)
        elif request.lease is None:
            # The call came from outside a pass, so the handler has not seen its result, and no
            # pass's record will show it.
            self.changes.wake(ticket, **values)
            self._add_note(ticket, action, recorded)
        elif values:
            self.changes.update(ticket, **values)
        return Done(target or ticket.status, moved=bool(target))

    def _add_note(self, ticket: Ticket, action: DeclaredAction, recorded: Any) -> None:
        name, actor = action.spec.name, self.actor.name
        self.changes.insert(
            Note(ticket_id=ticket.pk, action=name, arguments=recorded, actor=actor, at=self.now)
        )

    def _through_form(
        self, request: Request, action: DeclaredAction, subject: Model | None
    ) -> dict[str, Any]:
        """The arguments that the developer's form makes of a user's input. It is the app's code,
        and may read the subject, so it runs as an action's function does."""
        ticket, user = self.tickets[request.ticket], self.actor.user
        assert action.form is not None
        with self.guard.around_action():
            return own_forms.arguments_from(
                action.form, action.spec.arguments, request.arguments, ticket, subject, user
            )

    def _run(
        self,
        request: Request,
        action: DeclaredAction,
        subject: Model | None,
        parsed: Any,
        target: str | None,
    ) -> tuple[dict[str, Any], str, opening.Opening | None]:
        """Run the action's function, then commit the effects that the pass sent with the request.
        Returns the ticket's changed columns; why the action had nothing to do, if so; and the task
        that the move opens, if any."""
        ticket, pending = self.tickets[request.ticket], request.effects
        memory = pending.memory if pending and pending.memory is not None else ticket.memory
        actor, now = self.actor, self.now
        given = ticket, parsed, actor.name, now, memory or {}, actor.user
        call = Call(*given, _settings=self.settings, _batch=self.bulk)
        about = ticket if subject is None else subject
        with self.guard.around_action(), self.bulk.around_action(call, about) as writes:
            status = partial(self._next_status, ticket, target)
            changed = self.subjects.edit(
                subject, status, partial(self.bulk.run, action.function), call
            )
            if self.just_outdated:
                # The rest stays as it was for now: a pass's effects are judged by its lease.
                ticket.refresh_from_db(fields=["children"])
            values = spawns.spawn(ticket, call._spawns, self.now) if call._spawns else {}
            if call._references:
                references.attach(ticket, call._references)
            if pending:
                values |= effects.commit(ticket, pending, self.now, moving=bool(action.spec.target))
            ticket_type, task = registry.get(ticket.type), None
            if target and target in ticket_type.tasks:
                task = opening.plan(ticket_type, target, ticket, subject, now)
            if self.just_outdated and target:
                _require_same_stay(ticket, action)
        if writes:
            self.bulk.keep(writes)
        if subject is not None and changed:
            self.subjects.write_later(subject, changed)
        return values, " ".join(call._unchanged), task
