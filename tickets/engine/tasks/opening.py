"""A task opens when its ticket enters a status that is declared as one, and ends with the stay."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from types import SimpleNamespace
from typing import Any

from django.contrib.auth import get_user_model

from blocks.renames import renamed
from handlers.record import MAX_GROUP, MAX_GROUPS
from tickets.declaring import arguments
from tickets.declaring.types import TicketType
from tickets.engine.changes import Changes
from tickets.errors import BadArguments
from tickets.models import Note, Offer, Task, Ticket

OPENED = "task opened"
"""The action of a note. No declared action has a space."""


@dataclass(frozen=True)
class Opening:
    """Whom a new task is for, and when it is due."""

    groups: list[str]
    assignee: Any
    due_at: datetime | None


def plan(
    ticket_type: TicketType, status: str, ticket: Ticket, subject: Any, entered_at: datetime
) -> Opening:
    """Ask the application's functions about a ticket that enters a task's status."""
    declared, about = ticket_type.tasks[status], subject_or_inputs(ticket_type, ticket, subject)
    groups = declared.offer(about) if callable(declared.offer) else declared.offer
    if isinstance(declared.due, timedelta):
        due_at: datetime | None = entered_at + declared.due
    else:
        due_at = declared.due(about, entered_at) if declared.due else None
    assignee = declared.assign(about) if declared.assign else None
    return Opening(checked_groups(groups), checked_user(assignee), checked_time(due_at))


def write(ticket: Ticket, stay: int, opening: Opening, actor: str, changes: Changes) -> None:
    assignee, now = opening.assignee, changes.now
    task = Task(ticket_id=ticket.pk, stay=stay, due_at=opening.due_at)
    if assignee is not None:
        task.assignee_id, task.assigned_at = assignee.pk, now
    changes.insert(task)
    for group in opening.groups:
        changes.insert(Offer(task_id=ticket.pk, group=group))
    about = {
        "groups": opening.groups,
        "to": assignee and assignee.get_username(),
        "due_at": opening.due_at and opening.due_at.isoformat(),
    }
    if about := {name: value for name, value in about.items() if value}:
        changes.insert(
            Note(ticket_id=ticket.pk, action=OPENED, arguments=about, actor=actor, at=now)
        )


def subject_or_inputs(ticket_type: TicketType, ticket: Ticket, subject: Any) -> Any:
    """What a task's functions are given: the subject or, with none, the inputs as attributes."""
    if ticket_type.subjects is not None:
        return subject
    inputs = renamed(ticket.inputs or {}, ticket_type.inputs, flat=True)
    return SimpleNamespace(**{each.name: inputs.get(each.name) for each in ticket_type.inputs})


def checked_groups(groups: str | Iterable[str] | None) -> list[str]:
    names = [groups] if isinstance(groups, str) else list(groups or ())
    for name in names:
        if not (isinstance(name, str) and 0 < len(name) <= MAX_GROUP and name.isprintable()):
            detail = f"Give a group by its name, of 1 to {MAX_GROUP} printable characters."
            raise BadArguments("bad_arguments", detail)
    if len(set(names)) > MAX_GROUPS:
        raise BadArguments("bad_arguments", f"A task is offered to {MAX_GROUPS} groups at most.")
    return sorted(set(names))


def checked_user(user: Any) -> Any:
    if user is not None and not (isinstance(user, get_user_model()) and user.pk is not None):
        detail = f"A task is assigned to a saved user, and not to a {type(user).__name__}."
        raise BadArguments("bad_arguments", detail)
    return user


def checked_time(at: Any) -> datetime | None:
    if at is None or (isinstance(at, datetime) and at.tzinfo and arguments.is_storable_time(at)):
        return at
    raise BadArguments("bad_arguments", "A task's due time is a datetime with a time zone.")
