"""What the desk says of a button before it acts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from blocks.contract import CANCEL
from tickets.declaring import registry
from tickets.desk.operations import Operation
from tickets.diagnosis import words
from tickets.models import Ticket
from tickets.simulation import forecast

FIELD = "ask_first"
"""In a form that has shown no forecast yet."""


@dataclass(frozen=True)
class Count:
    text: str
    example: str = ""


def surprise(operation: Operation, stays: Mapping[int, int], user: Any, reason: str) -> str:
    """The forecast of one ticket's button, if the person should read it before the button acts.

    That is when handlers would then move the ticket, or when that cannot be told of a type that
    usually can. A control is pressed to set a handler going, so there only a finish is news.
    """
    ticket = Ticket.objects.filter(pk__in=stays).first() if len(stays) == 1 else None
    ticket_type = registry.find(ticket.type) if ticket else None
    press = _press(operation, ticket, user) if ticket else None
    if not (ticket and ticket_type and ticket_type.forecast and press):
        return ""
    target = press.action and press.action.spec.target
    if (target and ticket_type.statuses[target].final) or operation.id == CANCEL:
        return ""  # The button says it all.
    found = forecast.forecast(ticket, replace(press, reason=reason, stay=stays[ticket.pk]), by=user)
    if press.action and press.action.reopens and not found.known:
        return ""  # It is pressed to have a call made again, whose answer is never known.
    is_news = (
        found.moved_on or not found.known if press.action else found.moved_on and found.finished
    )
    return found.summary if is_news and not found.refused else ""


def counts(operation: Operation, stays: Mapping[int, int], user: Any) -> list[Count]:
    """What a bulk action would lead to, the largest group first."""
    if not _is_foreseen(operation):
        return []
    tally = forecast.tally(stays, lambda ticket: _press(operation, ticket, user), user)
    found = []
    for (kind, about), number in tally.groups.most_common():
        pk, example = tally.examples[kind, about]
        text = {
            "move": f"{number} will be {about}.",
            "stay": f"{number} will stay {about}.",
            "refused": f"{number} will be left alone.",
            "unknown": f"For {number} it is not known, because {about}.",
        }[kind]
        found.append(Count(text, "" if kind == "unknown" else f"Ticket {pk}: {example.summary}"))
    if tally.unreached:
        rest = words.count(tally.unreached, "other")
        found.append(Count(f"For {rest} it is not known, because there was no time to look."))
    return found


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
