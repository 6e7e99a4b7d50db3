"""What a pass changes in its ticket's task.

A change that cannot be made fails no pass: that would also drop the reminder or the escalation
which is meant to rescue the task. The task stays with whoever had it, and the timeline says why.
"""

import logging
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from handlers.record import Record, TaskChange
from tickets.declaring import arguments, registry
from tickets.engine import leases
from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.engine.tasks import mail, opening, people, targets
from tickets.engine.tasks.asking import Ask, Right, alone, could_act
from tickets.engine.tasks.assignment import OpenTask
from tickets.engine.tasks.rights import Rights
from tickets.errors import BadArguments, Refused
from tickets.models import Task, Ticket

logger = logging.getLogger(__name__)

ACTOR = Actor("handler")

# The actions of notes.
REMINDED = "task reminded"
ESCALATED = "task escalated"
NOT_ASSIGNED = "task not assigned"
NOT_ESCALATED = "task not escalated"
NOT_REMINDED = "task not reminded"


def commit(ticket: Ticket, changes: Iterable[TaskChange], now: datetime, ask: Ask) -> None:
    """Make a pass's changes on a locked ticket. Its handler is not woken, since it knows them."""
    task = HandledTask(ticket, now, ask)
    for change in changes:
        groups = opening.checked_groups(change.groups)
        match change.kind:
            case "offer":
                task.offer(groups)
            case "assign":
                task.assign_by_name(change.person)
            case "due":
                task.set_due(opening.checked_time(change.at))
            case "remind":
                task.remind(change.text)
            case "escalate":
                task.escalate(groups, change.person)


def plan_escalation(ticket: Ticket, record: Record, changes: Changes) -> None:
    """Store when a leased ticket escalates, and to whom. Each pass that waits says it anew, so it
    follows a changed setting or version."""
    ticket_type = registry.find(ticket.type)
    is_task = ticket_type and ticket.status in ticket_type.tasks
    if is_task and record.ending in ("deferred", "waiting"):
        at = record.escalates_at
        may = at and ("task", "") in leases.allowed(ticket.queue, ticket.lease)
        storable = at and arguments.is_storable_time(at)
        at = at if may and storable else None
        to = _target(record.escalation) if at else None
        changes.update(Task(ticket_id=ticket.pk), escalates_at=at, escalates_to=to)


def _target(change: TaskChange | None) -> dict[str, Any] | None:
    """None if the worker has not said, or has sent names that cannot be stored."""
    if change is None or not change.person.isprintable():
        return None
    try:
        return {"groups": opening.checked_groups(change.groups), "person": change.person}
    except BadArguments:
        return None


class HandledTask(OpenTask):
    """An open task, with what only its handler does to it."""

    def __init__(self, ticket: Ticket, now: datetime, ask: Ask) -> None:
        super().__init__(ticket, ACTOR, now)
        # A pass may change its task several times, so it shares only answers that outlast that.
        self._ask_in_batch = ask

    def _has(self, user: Any, right: Right) -> bool:
        return (self._ask_in_batch if right is could_act else alone)(user, right, self.ticket)

    def assign_by_name(self, name: str) -> None:
        try:
            self.assign(targets.able_user(self.ticket, name, self._ask_in_batch))
        except Refused as error:
            self._failed(NOT_ASSIGNED, error.detail)

    def remind(self, text: str) -> None:
        found = self._people()
        if not found.users:
            self._failed(NOT_REMINDED, "Nobody who can act on it was found.")
        elif not any(map(mail.address_of, found.users)):
            names = ", ".join(str(each.get_username()) for each in found.users)
            self._failed(NOT_REMINDED, f"There is no mail address for {names}.")
        else:
            due_at = self.row.due_at
            mail.send(mail.REMINDER, self.ticket, found.users, self.now, due_at=due_at, text=text)
            self._note(REMINDED, _mailed(found))

    def escalate(self, groups: list[str], name: str) -> None:
        user, groups, found, why = targets.of_escalation(
            self.ticket, groups, name, self._ask_in_batch
        )
        if not (user or groups):
            self._failed(NOT_ESCALATED, why)
            return
        if groups:
            self._replace_offers(groups)
        ends = {"from": self.holder, "to": user}
        about = {key: each.get_username() for key, each in ends.items() if each}
        about |= {"groups": groups, "why": why, **_mailed(found)}
        self._save(
            ESCALATED,
            {key: value for key, value in about.items() if value},
            assignee=user,
            assigned_at=self.now if user else None,
            by_offer=bool(user) and self._has(user, Rights.is_offered),
            escalated_at=self.now,
        )
        mail.send(mail.ESCALATION, self.ticket, found.users, self.now, due_at=self.row.due_at)

    def _people(self) -> people.People:
        """The assignee, or with none those to whom the task is open."""
        if self.holder:
            return people.People([self.holder], complete=True)
        if groups := self.groups:
            return people.members_able(self.ticket, groups, ask=self._ask_in_batch)
        return people.able_to_act(self.ticket, limit=people.MAX_ASKED)

    def _failed(self, action: str, why: str) -> None:
        logger.warning("Ticket %d: %s. Its timeline says why.", self.ticket.pk, action)
        self._note(action, {"why": why})


def _mailed(found: people.People) -> dict[str, Any]:
    """For a note: who was mailed, and who was not."""
    about = {
        "mailed": [each.get_username() for each in found.users if mail.address_of(each)],
        "no_address": [each.get_username() for each in found.users if not mail.address_of(each)],
        "others_left_out": not found.complete,
    }
    return {key: value for key, value in about.items() if value}
