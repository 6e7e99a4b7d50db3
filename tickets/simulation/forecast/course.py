"""The course that a ticket would take: the button, and then each pass until the next wait."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import Q
from django.utils import timezone

from handlers import renames, wire
from handlers.record import Answer, Effects, Record
from handlers.simulation import Halted, LiveRunner, Unloadable
from tickets.declaring import conf, registry
from tickets.declaring.actions import DeclaredAction
from tickets.declaring.types import TicketType
from tickets.diagnosis import words
from tickets.diagnosis.queues import QueueState
from tickets.engine import actions, controls, first_names, isolation, wakes
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.engine.rehearsal import Rehearsal
from tickets.errors import Forbidden, Refused, Stale, TicketError, require_known
from tickets.models import HandlerKey, Ticket, Version

logger = logging.getLogger(__name__)

CONTROLS = ("recheck", "resume", "cancel")
"""The engine's controls that set a handler going and touch only their ticket."""
ANY_REASON = "(a forecast)"


@dataclass(frozen=True)
class Press:
    """A button: one of the type's actions or, with no `action`, one of `CONTROLS`."""

    name: str
    action: DeclaredAction | None = None
    reason: str = ANY_REASON
    stay: int | None = None
    """The stay that the person saw, if it matters."""
    then: "Press | None" = None
    """A second button, which is pressed next."""
    arguments: Mapping[str, Any] | None = None
    """What was given in the action's form, in place of a reason."""

    @classmethod
    def named(cls, type_name: str, name: str) -> "Press":
        """One of a type's actions, by any of its names. Raises `TicketError` if it is none."""
        ticket_type = registry.find(type_name)
        declared = ticket_type.actions if ticket_type else {}
        present = registry.names(type_name).of("action", name[:100])
        require_known("action", [present], list(declared))
        return cls(present, declared[present])

    @property
    def label(self) -> str:
        """Its label, in quotation marks."""
        own = f"“{self.action.label if self.action else controls.LABELS[self.name]}”"
        return f"{own} and {self.then.label}" if self.then else own

    def check(self, actor: Actor) -> None:
        """Raise `Forbidden` unless this actor may press it."""
        if self.action:
            actor.check(self.action)
        else:
            actor.require(controls.PERMISSIONS[self.name])
        if self.then:
            self.then.check(actor)


class Unknown(Exception):
    """The course cannot be followed further. The message is a clause that can follow "because"."""


@dataclass
class Leg:
    """One pass of the course."""

    record: Record
    causes: dict[str, str]
    """The type's own words for its actions and refusals, as they applied before each action."""


@dataclass
class Course:
    """What has been found so far. It outlives the rehearsal, so it holds no lazy query."""

    ticket: Ticket
    """The ticket as far as it has been followed."""
    objection: TicketError | None = None
    """Why the button would do nothing."""
    legs: list[Leg] = field(default_factory=list)
    unserved: list[str] = field(default_factory=list)
    """The queues on the way that no live worker serves."""

    @property
    def moves(self) -> list[Leg]:
        return [leg for leg in self.legs if leg.record.ending == "moved"]


def versions_of(
    ticket_type: TicketType, queues: Mapping[str, QueueState]
) -> dict[str, Callable[[], wire.Version]]:
    """The type's active handlers as workers get them, each under its key."""

    def fetch(version: Version) -> wire.Version:
        given = wire.Version(
            version.pk, version.name, version.workspace, registry.contract(), number=version.number
        )
        return first_names.version(given, version.queue_id)

    active = (each.version for each in queues.values() if each.type is ticket_type)
    return {_key(version): partial(fetch, version) for version in active if version}


def _key(version: Version) -> str:
    return f"{version.queue_id} {version.digest} {registry.contract_digest()}"


class Follower:
    """Follows one ticket through a rehearsal, and fills in its `Course`."""

    def __init__(
        self,
        course: Course,
        rehearsal: Rehearsal,
        runner: LiveRunner,
        queues: Mapping[str, QueueState],
    ) -> None:
        self._course, self._rehearsal, self._runner = course, rehearsal, runner
        self._queues, self._type = queues, registry.get(course.ticket.type)

    def follow(self, press: Press | None, actor: Actor) -> None:
        """Raises `Unknown`, or what a rehearsal raises."""
        course = self._course
        course.ticket = self._rehearsal.ticket()
        while press and not course.objection:
            course.objection = self._press(press, actor)
            course.ticket, press = self._rehearsal.ticket(), press.then
        most = 2 * conf.value(conf.CIRCLE_MOVES)
        while queue := self._due_in(course.ticket, timezone.now()):
            self._make_pass(course.ticket, queue)
            course.ticket = self._rehearsal.ticket()
            circling = course.legs[-1].record.ending == "moved" and course.ticket.trouble
            if circling or len(course.legs) > most:
                raise Unknown("its handlers would go round in a circle, with no wait")
        if self._has_busy_children(course.ticket):
            raise Unknown("that depends on its children, whose own handlers have work to do")

    def _press(self, press: Press, actor: Actor) -> TicketError | None:
        ticket = self._course.ticket
        if not press.action:
            stays = {ticket.pk: ticket.stay if press.stay is None else press.stay}
            [applied] = controls.control(press.name, stays, actor, press.reason)
            return applied if isinstance(applied, TicketError) else None
        spec, given = press.action.spec, press.arguments
        if given is None:
            missing = [f.name for f in spec.arguments if not f.optional and f.name != "reason"]
            if missing and ticket.status in spec.sources:
                raise Unknown(f"that depends on what is given as {words.listed(missing)}")
            if press.action.form and actor.user and ticket.status in spec.sources:
                raise Unknown("that depends on what is given in its form")
            given = {f.name: press.reason for f in spec.arguments if f.name == "reason"}
        request = Request(ticket.pk, press.name, given, stay=press.stay)
        outcome = self._rehearsal.perform(request, actor)
        if not isinstance(outcome, TicketError):
            return Refused("unchanged", outcome.unchanged) if outcome.unchanged else None
        if isinstance(outcome, Refused | Stale | Forbidden) or outcome.fields:
            return outcome
        raise _unforeseen(outcome.code, f"the action would fail: {outcome.detail}")

    def _due_in(self, ticket: Ticket, now: datetime) -> QueueState | None:
        """The queue whose handler would run next, or None if the ticket has come to a wait."""
        queue = self._queues.get(ticket.queue)
        if not queue or not ticket.due_at or not (queue.version or queue.status.handled):
            return None
        if ticket.paused:
            raise Unknown("it is paused, and no handler looks at it until it is resumed")
        if queue.paused:
            raise Unknown(f"the queue {queue.name} is paused")
        if not queue.version:
            raise Unknown(f"no handler is published for {queue.name}")
        return queue if ticket.due_at <= now else None

    def _make_pass(self, ticket: Ticket, queue: QueueState) -> None:
        assert queue.version
        if not queue.workers and queue.name not in self._course.unserved:
            self._course.unserved.append(queue.name)
        rehearsal, actor, causes = self._rehearsal, Actor.of(_best_key(queue)), {}
        names, whose = registry.names(ticket.type), f"the handler of {ticket.status}"

        def act(action: str, arguments: dict[str, Any], effects: Effects | None) -> Answer:
            self._check_children(effects)
            causes.update(self._explain(names.of("action", action)))
            request = Request(ticket.pk, action, arguments, lease, None, effects)
            answer = actions.answer_for(rehearsal.perform(request, actor))
            if answer.result == "refused":
                causes.update(self._explain(answer.code))
            return answer

        try:
            lease, inputs = rehearsal.claim(ticket, queue.version.pk)
            result = self._runner.make_pass(_key(queue.version), inputs, act, rehearsal.deadline)
            if isinstance(result, Unloadable):
                raise Unknown(f"{whose} does not compile")
            if isinstance(result, Halted) and result.operation:
                call = names.of("operation", result.operation)
                raise Unknown(f"that depends on the answer to the outside call {call}")
            if isinstance(result, Halted):
                raise Unknown(f"{whose} leaves it to chance")
            record = result.record
            if record.ending == "processing_error" and not stopped_by_refusal(record):
                raise _unforeseen(record.error_code, f"{whose} would fail: {record.error}")
            self._check_children(record.effects)
            rehearsal.report(ticket, lease, record)
        except TicketError as error:
            raise _unforeseen(error.code, f"{whose} would fail: {error.detail}") from None
        self._course.legs.append(Leg(renames.record(names, record.as_stored()), causes))

    def _explain(self, name: str) -> dict[str, str]:
        explain, subjects = self._type.explanations.get(name), self._type.subjects
        if explain is None or subjects is None:
            return {}
        try:
            cause = explain(subjects.get(ticket=self._course.ticket.pk))
        except Exception:
            logger.exception(
                "%s could not be explained for ticket %d", name, self._course.ticket.pk
            )
            return {}
        return {name: cause.why} if cause else {}

    def _check_children(self, effects: Effects | None) -> None:
        """A child's creator is the code of another type, which makes its own promise."""
        for name in {spawn.type for spawn in effects.spawns} if effects else ():
            child = registry.find(name)
            if child and child.make_subject and not child.forecast:
                raise Unknown(f"it would create a {name}, and that type allows no forecasts")

    def _has_busy_children(self, ticket: Ticket) -> bool:
        """Whether a child, or one of its own, may end before anything else happens."""
        counts = ticket.child_counts
        if ticket.finished_at or counts["ended"] >= counts["spawned"]:
            return False
        busy = Q(due_at__lte=timezone.now()) | ~Q(lease="") | Q(children__isnull=False)
        handled = [queue for queue in self._queues.values() if queue.version]
        return Ticket.objects.filter(
            busy | Q(wakes.may_be_woken()),  # A rehearsal applies only its own ticket's wakes.
            parent=ticket.pk,
            finished_at=None,
            status__in={queue.status.name for queue in handled},
        ).exists()


def stopped_by_refusal(record: Record) -> bool:
    """Whether a pass failed only because an action that it requires was refused. Unlike other
    failures, that is the same every time."""
    answer = getattr(record.steps[-1], "answer", None) if record.steps else None
    return bool(answer and answer.result == "refused" and answer.code == record.error_code)


def _unforeseen(code: str, why: str) -> Exception:
    return isolation.Busy() if code == isolation.BUSY else Unknown(why.rstrip("."))


def _best_key(queue: QueueState) -> HandlerKey:
    """The key that would get furthest or, if there is none yet, one that the handler would need."""
    needed = set(queue.version.capabilities if queue.version else ())
    if queue.keys:
        return min(queue.keys, key=lambda key: len(needed - set(key.capabilities)))
    return HandlerKey(name="forecast", queues=[queue.name], capabilities=sorted(needed))
