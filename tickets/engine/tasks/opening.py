"""A task opens when its ticket enters a status that is declared as one, and ends with the stay."""

import logging
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta
from types import SimpleNamespace
from typing import Any

from django.contrib.auth import get_user_model
from django.db import transaction

from blocks.renames import renamed
from handlers.record import MAX_GROUP, MAX_GROUPS
from tickets.declaring import arguments
from tickets.declaring.types import TicketType
from tickets.engine.changes import Changes
from tickets.engine.tasks import asking
from tickets.engine.transactions import is_busy, is_not_the_apps_fault
from tickets.engine.watchdog import Overran
from tickets.errors import BadArguments, TicketError
from tickets.models import Note, Offer, Task, Ticket

logger = logging.getLogger(__name__)

OPENED = "task opened"
"""The action of a note. No declared action has a space."""


@dataclass(frozen=True)
class Opening:
    """Whom a new task is for, and when it is due."""

    groups: list[str]
    assignee: Any
    due_at: datetime | None
    problem: str = ""
    """Which of the application's functions failed, and how."""


def plan(
    ticket_type: TicketType,
    status: str,
    ticket: Ticket,
    subject: Any,
    entered_at: datetime,
    *,
    must_open: bool = False,
) -> Opening:
    """Ask the application's functions about a ticket that enters a task's status.

    One that fails keeps the ticket from entering. With `must_open`, for a ticket that is there
    already, the task opens without that part, so that a lead can find it.
    """
    declared, about = ticket_type.tasks[status], subject_or_inputs(ticket_type, ticket, subject)
    problems: list[str] = []

    def ask(option: str, given: Any, check: Callable[[Any], Any], *arguments: Any) -> Any:
        try:
            with transaction.atomic() if must_open and callable(given) else nullcontext():
                return check(given(about, *arguments) if callable(given) else given)
        except Exception as error:
            if isinstance(error, Overran) or is_not_the_apps_fault(error):
                raise
            if is_busy(error) and not must_open:
                raise
            problems.append(_problem(f"{option}= of the task {status}", ticket, error))
            if must_open:
                return check(None)
            raise TicketError("action_failed", problems[0]) from error

    due = entered_at + declared.due if isinstance(declared.due, timedelta) else declared.due
    return Opening(
        ask("offer", declared.offer, checked_groups),
        ask("assign", declared.assign, checked_user),
        ask("due", due, checked_time, entered_at),
        " ".join(problems),
    )


def _problem(what: str, ticket: Ticket, error: Exception) -> str:
    if isinstance(error, BadArguments):
        return f"{what} gave what it may not. {error.detail}"
    logger.error("%s failed on ticket %d", what, ticket.pk, exc_info=error)
    # The exception's message may hold the subject's data, so only the log gets it.
    return f"{what} failed with {type(error).__name__}. The backend's log has more."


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
        "problem": opening.problem,
    }
    if about := {name: value for name, value in about.items() if value}:
        note = Note(ticket_id=ticket.pk, action=OPENED, arguments=about, actor=actor, at=now)
        changes.insert(note)
        if assignee is not None and opening.groups:
            changes.once_saved(_pass_over_unable, (assignee, note))


def _pass_over_unable(opened: list[tuple[Any, Note]]) -> None:
    """Leave a new task to its groups if its assignee could not act on it. Rules are tested in the
    database, and may be about the very step that opened the task, so this follows the writes."""
    tickets = Ticket.objects.in_bulk([note.ticket_id for _, note in opened])
    ask = asking.together(tickets) if len(tickets) > 1 else asking.alone
    for user, note in opened:
        if not ask(user, asking.could_act, tickets[note.ticket_id]):
            Task.objects.filter(pk=note.ticket_id).update(assignee=None, assigned_at=None)
            about = dict(note.arguments or {})
            about["passed_over"] = about.pop("to", "")
            Note.objects.filter(pk=note.pk).update(arguments=about)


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
