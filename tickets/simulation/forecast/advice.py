"""Advice that recommends a button says what that button would lead to."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.diagnosis import Diagnosis
from tickets.diagnosis.facts import Facts
from tickets.diagnosis.relatives import Lead
from tickets.engine import reopening
from tickets.engine.actors import Actor
from tickets.engine.tasks.rights import Rights
from tickets.errors import Forbidden, Refused
from tickets.models import Ticket
from tickets.simulation.forecast.asking import forecast
from tickets.simulation.forecast.course import Press

Advice = Diagnosis | Lead


def advised(diagnosis: Diagnosis, *, by: Any) -> Diagnosis:
    """The diagnosis, with `objections` and `warnings` after its own next step and its leads'."""

    def in_full(advice: Advice) -> str:
        return " ".join([advice.next_step, *objections(advice, by=by), *warnings(advice, by=by)])

    leads = [replace(lead, next_step=in_full(lead)) for lead in diagnosis.leads]
    return replace(diagnosis, next_step=in_full(diagnosis), leads=leads)


def objections(advice: Advice, *, by: Any) -> list[str]:
    """Why its rule keeps `by` from each action that the next step names, in quotation marks or
    through one of the type's explanations."""
    user, types = Actor.of(by).user, [each for each in registry.types() if each.keeps_steps]
    tickets = Ticket.objects.filter(pk=advice.ticket, type__in=[each.name for each in types])
    if user is None or (ticket := tickets.first()) is None:
        return []
    ticket_type = registry.get(ticket.type)
    ruled = [each for each in ticket_type.actions.values() if each.rule is not None]
    explained = {p.name for p in _actions(advice, ticket_type)} if ticket_type.explanations else ()
    found = (
        Rights(user).objection(each, ticket)
        for each in ruled
        if ticket.status in each.spec.sources
        and (each.spec.name in explained or f"“{each.label}”" in advice.next_step)
    )
    return [each.detail for each in found if each]


def warnings(advice: Advice, *, by: Any) -> list[str]:
    """The forecast of each button that the next step recommends, and that `by` may press. Each
    costs a rehearsal, so ask only when a person has: not for a list, or at a page's refresh."""
    return [forecast(*each, by=by).summary for each in _recommended(advice, Actor.of(by))]


def may_warn(advice: Advice, by: Any) -> bool:
    """Whether `warnings` would have a forecast to make. This makes none."""
    return bool(_recommended(advice, Actor.of(by)))


def _recommended(advice: Advice, actor: Actor) -> list[tuple[Ticket, Press]]:
    ticket = Ticket.objects.filter(pk=advice.ticket).first()
    ticket_type = registry.find(ticket.type) if ticket else None
    if not ticket or not ticket_type or not ticket_type.forecast:
        return []
    if ticket.status in ticket_type.stops:
        return [(ticket, each) for each in _reopenings(ticket) if _may(each, actor, ticket)]
    presses = [each for each in _actions(advice, ticket_type) if _may(each, actor, ticket)]
    resume = Press("resume")
    if ticket.paused and _may(resume, actor, ticket):
        # The advice is to do both, and either alone may look harmless.
        presses = [dataclasses.replace(each, then=resume) for each in presses] or [resume]
    return [(ticket, press) for press in presses]


def _reopenings(ticket: Ticket) -> Iterator[Press]:
    """The advice for a stopped ticket is to reopen it, unless that cannot be done."""
    try:
        reopening.way_back(ticket)
    except Refused:
        return
    if not ticket.erased_at:
        action = reopening.action_of(ticket)
        yield Press(action.spec.name, action)


def _actions(advice: Advice, ticket_type: TicketType) -> Iterator[Press]:
    """The actions of the type's own explanations whose advice is in the next step."""
    facts = Facts.of(advice.ticket)
    codes = dict.fromkeys([*ticket_type.standing, *(step.answer.code for step in facts.refusals)])
    causes = [cause for code in codes if (cause := facts.explain(code)) and cause.next_step]
    for name in dict.fromkeys(c.action for c in causes if c.next_step in advice.next_step):
        action = ticket_type.actions.get(name)
        if action and advice.status in action.spec.sources:
            yield Press(name, action)


def _may(press: Press, actor: Actor, ticket: Ticket) -> bool:
    try:
        press.check(actor)
    except Forbidden:
        return False
    return not (press.action and actor.user and Rights(actor.user).objection(press.action, ticket))
