"""One action of a batch: calling its function, and turning what that did into an outcome."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import msgspec
from django.db.models import Model

from handlers import tracing
from tickets.declaring import arguments, own_forms, registry
from tickets.declaring.actions import DeclaredAction
from tickets.declaring.call import Call
from tickets.engine import effects, isolation, references, reopening, settings, spawns, watchdog
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.engine.holdings import Holdings
from tickets.engine.moves import Mover
from tickets.engine.tasks import opening, refusing, steps
from tickets.engine.transactions import is_busy, is_not_the_apps_fault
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
class Spoiled(Exception):
    """This request's action has cost the batch its transaction, say by closing the connection."""

    request: Request
    cause: Exception


class Performer:
    """Calls the actions that a batch has admitted, and adds what they do to its changes."""

    def __init__(self, held: Holdings, actor: Actor) -> None:
        self.held, self.changes, self.actor = held, held.changes, actor
        self.settings = cache(settings.values)
        """Gives a type's settings. They are read only if an action asks, and then once."""
        self.mover = Mover(actor, self.changes, self.settings)

    def call_traced(
        self, request: Request, action: DeclaredAction, subject: Model | None
    ) -> Outcome:
        parent = request.trace or tracing.current()
        with tracing.within(parent), tracing.span(f"action {request.action}") as span:
            span.note(ticket=request.ticket, queue=self.held.tickets[request.ticket].queue)
            outcome = self.call(request, action, subject)
            if isinstance(outcome, Done):
                span.note(result="ok", status=outcome.status)
            elif isinstance(outcome, Refused):
                span.note(result="refused", code=outcome.code)
            else:
                span.note(result="error", code=outcome.code)
                span.fail()
            return outcome

    def call(self, request: Request, action: DeclaredAction, subject: Model | None) -> Outcome:
        held = self.held
        ticket, spec = held.tickets[request.ticket], action.spec
        if action.for_orphans:
            if subject is not None:
                return Refused("has_subject", "Its subject is there, so use one of its actions.")
        elif subject is None and registry.get(ticket.type).subjects is not None:
            return TicketError("no_subject", f"The subject of ticket {ticket.pk} is gone.")
        user = self.actor.user
        # A rule may read the subject, so it is tested only now that the subject is locked too.
        if user is not None and registry.get(ticket.type).keeps_steps:
            held.catch_up()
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
                parsed = held.watch.step(ticket.pk, self._through_form, request, action, subject)
            values, unchanged, task = held.watch.step(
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
        if held.just_outdated:
            stay = ticket.stay
            held.read_again(ticket)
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
            del held.unmoved[request.ticket]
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
        name, actor, now = action.spec.name, self.actor.name, self.changes.now
        self.changes.insert(
            Note(ticket_id=ticket.pk, action=name, arguments=recorded, actor=actor, at=now)
        )

    def _through_form(
        self, request: Request, action: DeclaredAction, subject: Model | None
    ) -> dict[str, Any]:
        """The arguments that the developer's form makes of a user's input. It is the app's code,
        and may read the subject, so it runs as an action's function does."""
        ticket, user = self.held.tickets[request.ticket], self.actor.user
        assert action.form is not None
        with self.held.guard.around_action():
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
        held = self.held
        ticket, pending = held.tickets[request.ticket], request.effects
        memory = pending.memory if pending and pending.memory is not None else ticket.memory
        actor, now = self.actor, self.changes.now
        given = ticket, parsed, actor.name, now, memory or {}, actor.user
        call = Call(*given, _settings=self.settings, _batch=held.bulk)
        about = ticket if subject is None else subject
        with held.guard.around_action(), held.bulk.around_action(call, about) as writes:
            status = partial(self._next_status, ticket, target)
            changed = held.subjects.edit(
                subject, status, partial(held.bulk.run, action.function), call
            )
            if held.just_outdated:
                # The rest stays as it was for now: a pass's effects are judged by its lease.
                ticket.refresh_from_db(fields=["children"])
            values = spawns.spawn(ticket, call._spawns, now) if call._spawns else {}
            if call._references:
                references.attach(ticket, call._references)
            if pending:
                values |= effects.commit(ticket, pending, now, moving=bool(action.spec.target))
            ticket_type, task = registry.get(ticket.type), None
            if target and target in ticket_type.tasks:
                task = opening.plan(ticket_type, target, ticket, subject, now)
            if held.just_outdated and target:
                _require_same_stay(ticket, action)
        if writes:
            held.bulk.keep(writes)
        if subject is not None and changed:
            held.subjects.write_later(subject, changed)
        return values, " ".join(call._unchanged), task

    def _next_status(self, ticket: Ticket, target: str | None) -> str:
        if self.held.just_outdated and not target:
            return Ticket.objects.values_list("status", flat=True).get(pk=ticket.pk)
        return target or ticket.status
