"""Advice that recommends a button says what that button would lead to."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.diagnosis import Diagnosis
from tickets.diagnosis.facts import Facts
from tickets.engine.actors import Actor
from tickets.errors import Forbidden
from tickets.models import Ticket
from tickets.simulation.forecast.asking import forecast
from tickets.simulation.forecast.course import Press


def advised(diagnosis: Diagnosis, *, by: Any) -> Diagnosis:
    """The diagnosis, with its `warnings` after its next step."""
    return replace(
        diagnosis, next_step=" ".join([diagnosis.next_step, *warnings(diagnosis, by=by)])
    )


def warnings(diagnosis: Diagnosis, *, by: Any) -> list[str]:
    """The forecast of each button that the next step recommends, and that `by` may press. Each
    costs a rehearsal, so ask only when a person has: not for a list, or at a page's refresh."""
    return [forecast(*each, by=by).summary for each in _recommended(diagnosis, Actor.of(by))]


def may_warn(diagnosis: Diagnosis, by: Any) -> bool:
    """Whether `warnings` would have a forecast to make. This makes none."""
    return bool(_recommended(diagnosis, Actor.of(by)))


def _recommended(diagnosis: Diagnosis, actor: Actor) -> list[tuple[Ticket, Press]]:
    ticket = Ticket.objects.filter(pk=diagnosis.ticket).first()
    ticket_type = registry.find(ticket.type) if ticket else None
    if not ticket or not ticket_type or not ticket_type.forecast:
        return []
    presses = [each for each in _actions(diagnosis, ticket_type) if _may(each, actor)]
    resume = Press("resume")
    if ticket.paused and _may(resume, actor):
        # The advice is to do both, and either alone may look harmless.
        presses = [dataclasses.replace(each, then=resume) for each in presses] or [resume]
    return [(ticket, press) for press in presses]


def _actions(diagnosis: Diagnosis, ticket_type: TicketType) -> Iterator[Press]:
    """The actions of the type's own explanations whose advice is in the next step."""
    facts = Facts.of(diagnosis.ticket)
    codes = dict.fromkeys([*ticket_type.standing, *(step.answer.code for step in facts.refusals)])
    causes = [cause for code in codes if (cause := facts.explain(code)) and cause.next_step]
    for name in dict.fromkeys(c.action for c in causes if c.next_step in diagnosis.next_step):
        action = ticket_type.actions.get(name)
        if action and diagnosis.status in action.spec.sources:
            yield Press(name, action)


def _may(press: Press, actor: Actor) -> bool:
    try:
        press.check(actor)
    except Forbidden:
        return False
    return True
