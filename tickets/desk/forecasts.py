"""What the desk says of a button before it acts."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Model
from django.http import HttpRequest
from django.utils import timezone

from blocks.contract import CANCEL
from tickets.declaring import registry
from tickets.desk import live
from tickets.desk.leads import Leads, Link
from tickets.desk.operations import NAMED_IN_A_MESSAGE, Operation
from tickets.diagnosis import Diagnosis, words
from tickets.diagnosis.codes import badge
from tickets.diagnosis.halts import CANCEL_WAITS
from tickets.engine import reopening
from tickets.engine.tasks.rights import Rights
from tickets.models import Ticket
from tickets.simulation import forecast

FIELD = "ask_first"
"""In a form that has shown no forecast yet."""


@dataclass(frozen=True)
class Count:
    text: str
    named: Sequence[Link] = ()
    more: int = 0
    example: str = ""
    """The forecast of the first, whose reasons need not be those of the others."""


def of_advice(
    request: HttpRequest, advice: forecast.Advice, ticket: Ticket, row: Model | None = None
) -> dict[str, Any]:
    """What `advice_forecast.html` shows after a next step. `row` is the one whose page it is."""
    is_asked = live.is_asked_for(request)
    return {
        "summaries": forecast.warnings(advice, by=request.user) if is_asked else [],
        "objections": forecast.objections(advice, by=request.user),
        "at": words.clock(timezone.now()),
        "left_out": not is_asked and forecast.may_warn(advice, request.user),
        "state": f"{ticket.pk} {live.state_of(ticket, row or ticket)}",
    }


def of_leads(request: HttpRequest, diagnosis: Diagnosis, leads: Leads) -> list[dict[str, Any]]:
    """What `leads.html` shows, for a diagnosis that was made with `leads.may_see`."""
    return [
        {
            "lead": lead,
            "link": link,
            "style": badge(lead.code, lead.type, lead.status)[0],
            "forecast": of_advice(request, lead, ticket),
        }
        for lead in diagnosis.leads
        for ticket, link in [leads.seen[lead.ticket]]
    ]


def surprise(
    operation: Operation,
    stays: Mapping[int, int],
    user: Any,
    reason: str = "",
    arguments: Mapping[str, Any] | None = None,
) -> str:
    """The forecast of one ticket's button, if the person should read it before the button acts.

    That is when handlers would then move the ticket, or when that cannot be told of a type that
    usually can. A control is pressed to set a handler going, so there only a finish is news.
    A reopening that would let a waiting cancel through always is.
    """
    ticket = Ticket.objects.filter(pk__in=stays).first() if len(stays) == 1 else None
    ticket_type = registry.find(ticket.type) if ticket else None
    press = _press(operation, ticket, user) if ticket else None
    if not (ticket and ticket_type and press):
        return ""
    reopens = bool(press.action and press.action.reopens)
    meets_cancel = reopens and reopening.meets_cancel(ticket, timezone.now())
    if not (ticket_type.forecast or meets_cancel):
        return ""
    target = press.action and press.action.spec.target
    if (target and ticket_type.statuses[target].final) or operation.id == CANCEL:
        return ""  # The button says it all.
    press = replace(press, reason=reason, arguments=arguments, stay=stays[ticket.pk])
    found = forecast.forecast(ticket, press, by=user)
    if meets_cancel and not found.refused:
        return f"{found.summary} {CANCEL_WAITS}"
    if reopens and not (found.known or found.moved_on):
        return ""  # It is pressed to have a call made again, whose answer is never known.
    is_news = (
        found.moved_on or not found.known if press.action else found.moved_on and found.finished
    )
    return found.summary if is_news and not found.refused else ""


def counts(
    operation: Operation,
    stays: Mapping[int, int],
    user: Any,
    links: Callable[[Collection[int]], Mapping[int, Link]],
) -> list[Count]:
    """What a bulk action would lead to, the largest group first. `links` names the tickets."""
    if not _is_foreseen(operation):
        return []

    def count(text: str, ids: Sequence[int], example: str = "") -> Count:
        pages = links(ids[:NAMED_IN_A_MESSAGE])
        named = [pages[pk] for pk in ids if pk in pages]
        if example and ids[0] in pages and len(ids) > 1:
            example = f"One example, {named[0].name}: {example}"
        return Count(text, named, len(ids) - len(named), example if ids[0] in pages else "")

    tally = forecast.tally(stays, lambda ticket: _press(operation, ticket, user), user)
    found = []
    for group, ids in sorted(tally.groups.items(), key=lambda pair: -len(pair[1])):
        (kind, status, why), number = group, len(ids)
        then = f" What happens then is not known, because {why}." if why else ""
        text = {
            "move": f"{number} will be {status}.{then}",
            "stay": f"{number} will stay {status}.",
            "refused": f"{number} will be left alone. {words.sentence(why)}",
            "unknown": f"For {number} it is not known, because {why}.",
        }[kind]
        found.append(count(text, ids, "" if why else tally.examples[group].summary))
    if operation.action and operation.action.reopens:
        now, tickets = timezone.now(), Ticket.objects.filter(pk__in=stays).order_by("pk")
        if ids := [each.pk for each in tickets if reopening.meets_cancel(each, now)]:
            text = f"{len(ids)} may then be cancelled, because a cancel is waiting in the inbox."
            found.append(count(text, ids))
    if tally.unreached:
        rest = words.count(tally.unreached, "other")
        found.append(Count(f"For {rest} it is not known, because there was no time to look."))
    return found


def kept_by_rule(
    operation: Operation,
    tickets: Sequence[Ticket],
    user: Any,
    links: Callable[[Collection[int]], Mapping[int, Link]],
) -> list[Count]:
    """What a bulk action says of the tickets from which its rule keeps the user."""
    if not tickets:
        return []
    first, named = tickets[0], list(links([t.pk for t in tickets[:NAMED_IN_A_MESSAGE]]).values())
    objection = Rights(user).objection(registry.get(first.type).actions[operation.name], first)
    why = objection.detail if objection else ""
    example = "For the first: " if len(tickets) > 1 and why else ""
    text = f"{len(tickets)} will be left alone, by the action's rule. {example}{why}"
    return [Count(text, named, len(tickets) - len(named))]


def _is_foreseen(operation: Operation) -> bool:
    action = operation.action
    return not action.for_orphans if action else operation.name in forecast.CONTROLS


def _press(operation: Operation, ticket: Ticket, user: Any) -> forecast.Press | None:
    """The operation as this ticket's type declares it, since a list may mix types."""
    if not _is_foreseen(operation):
        return None
    if not operation.action:
        return forecast.Press(operation.name)
    ticket_type = registry.find(ticket.type)
    action = ticket_type.actions.get(operation.name) if ticket_type else None
    if not (action and action.permission and user.has_perm(action.permission)):
        return None
    return forecast.Press(operation.name, action)
