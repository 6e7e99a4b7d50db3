"""A rule's refusal, with what became of the task if it was the user's earlier in its stay.

Others get the rule alone, since they may not see the task.
"""

from typing import Any

from tickets.declaring.actions import DeclaredAction
from tickets.engine.tasks.asking import alone
from tickets.engine.tasks.assignment import ASSIGNED, CLAIMED, OFFERED, RELEASED
from tickets.engine.tasks.effects import ESCALATED
from tickets.engine.tasks.opening import OPENED
from tickets.engine.tasks.rights import Rights
from tickets.engine.users import name_of, named
from tickets.errors import Forbidden
from tickets.models import Note, Ticket

MAX_NOTES = 100
_WORDS = {
    ESCALATED: "It was escalated to {}.",
    ASSIGNED: "It was handed to {}.",
    OFFERED: "It was offered to {} instead.",
    CLAIMED: "It was claimed by {}.",
    RELEASED: "It was released.",
}


def objection(user: Any, action: DeclaredAction, ticket: Ticket) -> Forbidden | None:
    rights = Rights(user, about=ticket)
    if (error := rights.objection(action, ticket)) is None or action.rule is None:
        return error
    would_fit = not rights.unmet(action.rule, ticket, holding=True)
    if not (would_fit and (note := _taken_from(user, ticket))):
        return error
    about = note.arguments or {}
    whom = " and ".join(about.get("groups", ())) or "no group"
    if to := about.get("to"):
        whom = next(map(name_of, named([to])), to)
    return Forbidden(error.code, f"{_WORDS[note.action].format(whom)} {error.detail}")


def _taken_from(user: Any, ticket: Ticket) -> Note | None:
    """The change by which the task last left the user, or their groups."""
    notes = ticket.notes.filter(action__in=[OPENED, *_WORDS], at__gte=ticket.status_entered_at)
    name, found, was_offered = user.get_username(), None, False
    own = set(user.groups.values_list("name", flat=True) if hasattr(user, "groups") else ())
    for note in reversed(notes.order_by("-pk")[:MAX_NOTES]):
        about = note.arguments or {}
        is_offered = bool(own.intersection(about["groups"])) if "groups" in about else was_offered
        if note.action == OPENED or about.get("to") == name:
            found = None
        elif about.get("from") == name or (was_offered and not is_offered):
            found = note
        was_offered = is_offered
    return found if found and not alone(user, Rights.holds, ticket) else None
