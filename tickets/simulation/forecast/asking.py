"""Asking for the forecast of one ticket, or for counts over many."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from django.db import connection
from django.utils import timezone

from handlers.simulation import SimulationError, live_runner
from tickets.declaring import conf, registry
from tickets.declaring.types import TicketType
from tickets.diagnosis.queues import QueueState, queue_states
from tickets.engine import isolation, rehearsal
from tickets.engine.actors import Actor
from tickets.models import Ticket
from tickets.simulation.forecast import wording
from tickets.simulation.forecast.course import Course, Follower, Press, Unknown, versions_of


@dataclass(frozen=True)
class Forecast:
    status: str
    """Where the ticket would be or, if that is not known, as far as it could be followed."""
    finished: bool
    known: bool
    summary: str
    moved_on: bool = False
    """Handlers would move it, beyond what the button itself does."""
    refused: str = ""
    """Why the button would do nothing."""
    why_unknown: str = ""


def forecast(ticket: Ticket, press: Press | None = None, *, by: Any) -> Forecast:
    """Raises `Forbidden` unless `by`, a user or a name, may press the button."""
    return _forecast(ticket, press, Actor.of(by), lambda: queue_states(timezone.now()))


def _forecast(
    ticket: Ticket,
    press: Press | None,
    actor: Actor,
    queues: Callable[[], Mapping[str, QueueState]],
) -> Forecast:
    if press:
        press.check(actor)
    ticket_type = registry.find(ticket.type)
    if ticket_type is None or ticket.status not in ticket_type.statuses:
        why = f"no installed app declares {ticket.queue}"
        summary = f"What happens to this ticket is not known, because {why}."
        return Forecast(ticket.status, bool(ticket.finished_at), False, summary, why_unknown=why)
    if ticket_type.forecast:
        course, unknown = _follow(ticket, press, actor, queues())
    else:
        course, unknown = Course(ticket), f"the type {ticket.type} allows no forecasts"
    status = course.ticket.status
    return Forecast(
        status,
        finished=_is_finished(ticket_type, course.ticket),
        known=not unknown,
        summary=wording.summary(ticket_type, ticket.status, press, course, unknown, timezone.now()),
        moved_on=bool(course.moves),
        refused=(course.objection.detail or course.objection.code) if course.objection else "",
        why_unknown=unknown,
    )


def _is_finished(ticket_type: TicketType, ticket: Ticket) -> bool:
    """As the API says it of a ticket: a resting one is not, while it has an event to deal with."""
    status = ticket_type.statuses[ticket.status]
    return status.final or (status.resting and ticket.due_at is None)


def _follow(
    ticket: Ticket, press: Press | None, actor: Actor, queues: Mapping[str, QueueState]
) -> tuple[Course, str]:
    """The ticket's course, and why it breaks off, if it does."""
    course = Course(ticket)
    try:
        with live_runner(versions_of(registry.get(ticket.type), queues)) as runner:

            def work(steps: rehearsal.Rehearsal) -> str:
                try:
                    Follower(course, steps, runner, queues).follow(press, actor)
                except Unknown as error:
                    return str(error)
                return ""

            # These two are everyday answers, and caught here they do not cost the runner's process.
            try:
                return course, rehearsal.run(ticket.pk, work)
            except rehearsal.Leased:
                why = "a worker is making a pass on it now"
            except isolation.Busy:
                why = "somebody else is changing it, or something that it needs, just now"
    except rehearsal.TooSlow:
        why = "working it out took too long"
    except SimulationError as error:
        why = f"its handlers could not be run: {str(error).rstrip('.')}"
    except Ticket.DoesNotExist:
        why = "it no longer exists"
    return Course(ticket), why


class Group(NamedTuple):
    """Tickets to which a button would do the same."""

    kind: str
    """They would `move` to a status, `stay` in one, be `refused`, or it is `unknown`."""
    status: str = ""
    why: str = ""
    """The reason for a refusal, or why it is not known what follows."""


@dataclass
class Tally:
    """What one button would do to many tickets, each taken alone."""

    groups: dict[Group, list[int]] = field(default_factory=dict)
    examples: dict[Group, Forecast] = field(default_factory=dict)
    """The forecast of each group's first ticket."""
    unreached: int = 0
    """How many there was no time for."""


def tally(stays: Mapping[int, int], press_for: Callable[[Ticket], Press | None], by: Any) -> Tally:
    """Forecast these tickets until the time for one forecast is used up. Each has a transaction of
    its own, so that no lock is held for longer than one takes."""
    found, actor, queues = Tally(), Actor.of(by), queue_states(timezone.now())
    end = None
    for ticket in Ticket.objects.filter(pk__in=stays).order_by("pk"):
        ticket_type, began = registry.find(ticket.type), time.monotonic()
        costs = bool(ticket_type and ticket_type.forecast)
        if costs and end is not None and began > end:
            found.unreached += 1
            continue
        if press := press_for(ticket):
            one = _forecast(ticket, replace(press, stay=stays[ticket.pk]), actor, lambda: queues)
        else:
            summary = "It has no such action."
            one = Forecast(ticket.status, bool(ticket.finished_at), True, summary, refused=summary)
        group = _group(ticket, one)
        found.groups.setdefault(group, []).append(ticket.pk)
        found.examples.setdefault(group, one)
        if costs and end is None:  # The first may have had to start a process.
            end = time.monotonic() + _tally_seconds()
        elif costs and connection.vendor == "sqlite":
            # Its writers poll for the one lock, and would starve without a gap.
            time.sleep(time.monotonic() - began)
    return found


def _tally_seconds() -> float:
    return conf.value(conf.FORECAST_SECONDS)


def _group(ticket: Ticket, one: Forecast) -> Group:
    if one.refused:
        return Group("refused", why=one.refused)
    if one.status != ticket.status:
        return Group("move", one.status, one.why_unknown)
    return Group("stay", one.status) if one.known else Group("unknown", why=one.why_unknown)
