"""Advice that recommends a button says what that button would lead to."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from tickets.declaring import registry
from tickets.diagnosis import Diagnosis
from tickets.diagnosis.facts import Facts
from tickets.engine import controls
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
    found = []
    for ticket, press in _recommended(diagnosis):
        with suppress(Forbidden):
            found.append(forecast(ticket, press, by=by).summary)
    return found


def may_warn(diagnosis: Diagnosis, by: Any) -> bool:
    """Whether `warnings` would have a forecast to make. This makes none."""
    needed = (
        press.action.permission if press.action else controls.PERMISSIONS[press.name]
        for _, press in _recommended(diagnosis)
    )
    return any(each and by.has_perm(each) for each in needed)


def _recommended(diagnosis: Diagnosis) -> Iterator[tuple[Ticket, Press]]:
    ticket = Ticket.objects.filter(pk=diagnosis.ticket).first()
    ticket_type = registry.find(ticket.type) if ticket else None
    if not ticket or not ticket_type or not ticket_type.forecast:
        return
    if ticket.paused:  # No other button's consequences come before that one's.
        yield ticket, Press("resume")
        return
    facts, names = Facts.of(ticket.pk), []
    for code in dict.fromkeys([*ticket_type.standing, *(s.answer.code for s in facts.refusals)]):
        cause = facts.explain(code)
        if cause and cause.next_step and cause.next_step in diagnosis.next_step:
            names.append(cause.action)
    for name in dict.fromkeys(names):
        action = ticket_type.actions.get(name)
        if action and ticket.status in action.spec.sources:
            yield ticket, Press(name, action)
