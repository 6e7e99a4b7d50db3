"""What has happened to a ticket so far, for a reader who need not be staff.

It is made of moves, of the actions of tasks, and of the changes to tasks. Only a task's action has
its arguments told: those of a handler's action, or of one for the desk, were not written for these
readers. Staff's notes, passes, events and the names of keys are never read into it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Q

from tickets.declaring import registry
from tickets.declaring.actions import DeclaredAction
from tickets.diagnosis.words import as_label, listed
from tickets.engine.tasks import assignment, effects, opening
from tickets.engine.users import name_of, named
from tickets.models import Move, Note
from tickets.worklist.items import Item
from tickets.worklist.picked import as_picked, fields_of
from tickets.worklist.values import Value, of_field, time_in_words

MAX_ENTRIES = 100
_USER = "user:"
TASK_FAILURES = {
    effects.NOT_ASSIGNED: "Could not be assigned",
    effects.NOT_ESCALATED: "Could not be escalated",
    effects.NOT_REMINDED: "No reminder could be sent",
}
"""Only leads and staff are told of these."""


@dataclass(frozen=True)
class Entry:
    at: datetime
    text: str
    """Such as "Approve: moved to “Approved”", or "Offered to Finance"."""
    by: str
    """A person's name. It is empty for what a handler or the application did."""
    action: str
    arguments: list[Value] = field(default_factory=list)


def story(item: Item, *, for_lead: bool = False) -> list[Entry]:
    """The latest entries, oldest first. That of a task that is done ends at the user's step."""
    names = registry.names(item.type.name)
    of_tasks = _task_actions(item)
    staying = [name for name, action in of_tasks.items() if not action.spec.target]
    # A control of the desk may share an action's name. Its note has the reason in `text`.
    told = Q(action__in=names.every("action", *staying), text="") | Q(action__in=_CHANGES)
    if for_lead:
        told |= Q(action__in=TASK_FAILURES)
    moves, notes = item.ticket.moves.all(), item.ticket.notes.filter(told)
    if done := item.done:
        moves = moves.filter(at__lte=done.at, stay__lte=done.stay + 1)
        # The next task opens at the instant of the step.
        notes = notes.filter(Q(at__lt=done.at) | Q(at=done.at, action=done.action))
    latest = list(moves.order_by("-stay")[:MAX_ENTRIES]), list(notes.order_by("-pk")[:MAX_ENTRIES])
    rows = list(_in_order(item, *latest))[-MAX_ENTRIES:]
    usernames = {row.actor.removeprefix(_USER) for row in rows if row.actor.startswith(_USER)}
    usernames |= {(row.arguments or {}).get("to", "") for row in rows if row.action in _CHANGES}
    users = {user.get_username(): user for user in named(usernames - {""})}
    return [_entry(item, row, users) for row in rows]


def _task_actions(item: Item) -> dict[str, DeclaredAction]:
    awaited = (item.type.task_actions(status) for status in item.type.tasks)
    return {action.spec.name: action for actions in awaited for action in actions}


def _in_order(item: Item, moves: list[Move], notes: list[Note]) -> Iterator[Move | Note]:
    """Both come latest first. Times cannot order what one transaction wrote, but a task is opened
    right after the move into its status, and all else happens before the move out of it."""
    names = registry.names(item.type.name)
    for note in reversed(notes):
        opens = note.action == opening.OPENED
        while moves and (
            moves[-1].at < note.at or not moves[-1].source or (opens and moves[-1].at == note.at)
        ):
            yield (move := moves.pop())
            if move.at == note.at and names.of("status", move.target) in item.type.tasks:
                break
        yield note
    yield from reversed(moves)


def _entry(item: Item, row: Move | Note, users: dict[str, Any]) -> Entry:
    def called(username: str) -> str:
        return name_of(users[username]) if username in users else username

    by = called(row.actor.removeprefix(_USER)) if row.actor.startswith(_USER) else ""
    given = row.arguments or {}
    if failure := TASK_FAILURES.get(row.action):
        return Entry(row.at, f"{failure}. {given.get('why', '')}".strip(), by, row.action)
    if row.action in _CHANGES:
        about = given | {"to": called(given.get("to", ""))}
        # Whoever made the step that opened a task did not choose whom it is for.
        by = "" if row.action == opening.OPENED else by
        return Entry(row.at, _CHANGES[row.action](about), by, row.action)
    names = registry.names(item.type.name)
    name = names.of("action", row.action)
    action = item.type.actions.get(name)
    text = action.label if action else as_label(name)
    if isinstance(row, Move):
        status = as_label(names.of("status", row.target))
        text = f"{text}: moved to “{status}”" if row.source else "Created"
    given = names.values("action", name, given)
    # Going by today's declaration also hides what was stored before its field became secret.
    declared = action.spec.arguments if action and name in _task_actions(item) else ()
    fields = [each for each in declared if not each.secret and each.name in given]
    own = {}
    if fields and action and action.form:
        own = fields_of(action.form, item, users.get(row.actor.removeprefix(_USER)))
    values = [as_picked(of_field(f, given[f.name]), f, own.get(f.name)) for f in fields]
    return Entry(row.at, text, by, name, values)


def change_in_words(action: str, about: dict[str, Any]) -> str:
    """A note on a task, also for the desk's timeline. Erasure may have emptied `about`."""
    if action in _CHANGES and (about or action in (assignment.CLAIMED, assignment.RELEASED)):
        return _CHANGES[action]({"to": "", **about})
    return action.removeprefix("task ").capitalize()


def _opened(about: dict[str, Any]) -> str:
    parts = [
        *([f"offered to {listed(about['groups'])}"] if about.get("groups") else []),
        *([f"assigned to {about['to']}"] if about["to"] else []),
        *([f"due {_time(about)}"] if about.get("due_at") else []),
    ]
    text = ", ".join(parts) or "opened"
    return text[0].upper() + text[1:]


def _time(about: dict[str, Any]) -> str:
    return time_in_words(datetime.fromisoformat(about["due_at"]))


_CHANGES: dict[str, Callable[[dict[str, Any]], str]] = {
    opening.OPENED: _opened,
    assignment.OFFERED: lambda about: f"Offered to {listed(about['groups']) or 'no group'}",
    assignment.ASSIGNED: lambda about: f"Assigned to {about['to']}",
    assignment.CLAIMED: lambda about: "Claimed",
    assignment.RELEASED: lambda about: "Released",
    assignment.DUE: lambda about: f"Due {_time(about)}" if about["due_at"] else "Due time removed",
    effects.REMINDED: lambda about: "Reminder queued for mailing",
    effects.ESCALATED: lambda about: f"Escalated to {about['to'] or listed(about['groups'])}",
}
