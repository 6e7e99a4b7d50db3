"""Offering, assigning, claiming and releasing an open task.

Each happens under the ticket's lock, so there is one winner. Each is noted in the timeline, and
wakes the handler, which may read who has the task. Repeating one changes nothing.

A page gives the `stay` and the `revision` that it showed. The call is then `Stale`, rather than
overwrite a change that its user has not seen.
"""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import Q
from django.utils import timezone

from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.engine.tasks import opening, people
from tickets.engine.tasks.asking import Ask, Right, alone, could_act, keeps
from tickets.engine.tasks.rights import LEAD, Rights, can_go_back, is_held
from tickets.engine.transactions import id_of, lock_tickets, write
from tickets.engine.users import name_of
from tickets.errors import BadArguments, Forbidden, Refused, Stale, TicketError
from tickets.models import Note, Offer, Task, Ticket

# The actions of notes. No declared action has a space.
OFFERED = "task offered"
ASSIGNED = "task assigned"
CLAIMED = "task claimed"
RELEASED = "task released"
DUE = "task due"


def claim(ticket: Ticket | int, *, by: Any, stay: int | None = None) -> None:
    """Let the user `by` take a task that is open to them. Raises `Refused` if someone has it."""
    if isinstance(by, str):
        raise BadArguments("bad_arguments", "A task is claimed by a user. Use assign for a name.")
    _change(ticket, by, stay, None, OpenTask.claim)


def release(
    ticket: Ticket | int, *, by: Any, stay: int | None = None, revision: int | None = None
) -> None:
    """Give a task back to those to whom it is offered. `by` is its assignee, a lead or a name."""
    _change(ticket, by, stay, revision, OpenTask.release)


def assign(
    ticket: Ticket | int,
    user: Any,
    *,
    by: Any,
    stay: int | None = None,
    revision: int | None = None,
) -> None:
    """Give a task to a user who can act on it. `by` is its assignee, a lead or a name."""
    if opening.checked_user(user) is None:
        raise BadArguments("bad_arguments", "Give a user. Use release to take a task from one.")
    _change(ticket, by, stay, revision, lambda task: task.assign(user))


def offer(
    ticket: Ticket | int,
    groups: str | Iterable[str],
    *,
    by: Any,
    stay: int | None = None,
    revision: int | None = None,
) -> None:
    """Offer a task to the groups of these names, and to no others. `by` is a lead or a name."""
    names = opening.checked_groups(groups)
    _change(ticket, by, stay, revision, lambda task: task.offer(names))


def set_due(
    ticket: Ticket | int,
    at: datetime | None,
    *,
    by: Any,
    stay: int | None = None,
    revision: int | None = None,
) -> None:
    """Say when people should be done with a task. `by` is a lead or a name."""
    opening.checked_time(at)
    _change(ticket, by, stay, revision, lambda task: task.set_due(at))


def no_task(ticket_id: int) -> TicketError:
    """A task that a user may not see gets the same error as one that does not exist."""
    return TicketError("not_found", f"There is no task {ticket_id}.")


def _change(
    ticket: Ticket | int,
    by: Any,
    stay: int | None,
    revision: int | None,
    change: Callable[["OpenTask"], None],
) -> None:
    ticket_id, actor = id_of(ticket), Actor.of(by)

    def work() -> None:
        if (locked := lock_tickets([ticket_id]).get(ticket_id)) is None:
            raise no_task(ticket_id)
        changes = Changes(timezone.now())
        task = OpenTask(locked, actor, changes.now)
        if stay is not None and stay != locked.stay:
            raise Stale("stale", f"It has moved since, and is {locked.status} now.")
        found = task.row.revision
        change(task)
        if task.changed:
            # Asked only now, so that the second of a double submit succeeds. Raising rolls back.
            if revision is not None and revision != found:
                raise Stale("stale", "Someone has changed this task since. Look at it again.")
            changes.wake(locked)
            changes.save()

    write(work)


def _is_held(_: Rights) -> Q:
    return is_held()


class OpenTask:
    """The task of a locked ticket, as one actor changes it. Only a user's rights are checked."""

    def __init__(self, ticket: Ticket, actor: Actor, now: datetime, ask: Ask = alone) -> None:
        self.ticket, self.actor, self.now, self.changed = ticket, actor, now, False
        self._ask = ask
        # Joined, since an older process can delete a user and leave the id behind.
        rows = Task.objects.open().select_related("assignee")
        row = rows.filter(pk=ticket.pk).first()
        if row is None or not (actor.user is None or self._has(actor.user, Rights.may_see)):
            raise no_task(ticket.pk)
        self.row: Task = row

    @cached_property
    def holder(self) -> Any:
        """The assignee, unless there is none or their assignment has lapsed."""
        user = self.row.assignee
        return user if user and self._has(user, _is_held) else None

    @property
    def groups(self) -> list[str]:
        return sorted(self.row.offers.values_list("group", flat=True))

    def claim(self) -> None:
        if (holder := self.holder) == self.actor.user:
            return
        if keeps(holder, self.ticket, self._ask):
            raise Refused("taken", f"{name_of(holder)} has this task.")
        if not self._has(self.actor.user, Rights.is_open_to):
            raise Forbidden("not_allowed", "This task is not open to you.")
        self._give(self.actor.user, CLAIMED, by_offer=True)

    def release(self) -> None:
        """An assignment that has lapsed is ended too, so that it cannot come back."""
        if self.row.assignee_id is None:
            return
        self._require(or_holder=True)
        if not Task.objects.filter(can_go_back(), pk=self.ticket.pk).exists():
            detail = "It is offered to no group, so nobody would have it. Reassign it instead."
            raise Refused("not_offered", detail)
        self._give(None, RELEASED, by_offer=False)

    def assign(self, user: Any) -> None:
        if self.holder == user:
            return
        self._require(or_holder=True)
        if not self._has(user, could_act):
            raise people.cannot_act(name_of(user), user, self.ticket)
        self._give(user, ASSIGNED, by_offer=self._has(user, Rights.is_offered))

    def offer(self, groups: list[str]) -> None:
        self._require(or_holder=False)
        if groups != self.groups:
            # Whoever has the task keeps it, and an assignment that has lapsed stays so.
            holder = self.holder
            self._replace_offers(groups)
            member = bool(holder) and self._has(holder, Rights.is_offered)
            by_offer = self.row.by_offer and member
            self._save(OFFERED, {"groups": groups}, assignee=holder, by_offer=by_offer)

    def set_due(self, at: datetime | None) -> None:
        self._require(or_holder=False)
        if at != self.row.due_at:
            self._save(DUE, {"due_at": at and at.isoformat()}, due_at=at)

    def _replace_offers(self, groups: list[str]) -> None:
        self.row.offers.all().delete()
        Offer.objects.bulk_create(Offer(task=self.row, group=each) for each in groups)

    def _require(self, *, or_holder: bool) -> None:
        right = Rights.may_give if or_holder else Rights.leads
        if self.actor.user is not None and not self._has(self.actor.user, right):
            who = "the person who has the task, or a lead" if or_holder else "a lead"
            raise Forbidden("not_allowed", f"This is only for {who}, who has {LEAD}.")

    def _has(self, user: Any, right: Right) -> bool:
        return self._ask(user, right, self.ticket)

    def _give(self, user: Any, action: str, *, by_offer: bool) -> None:
        ends = {"from": self.row.assignee, "to": user}
        about = {key: each.get_username() for key, each in ends.items() if each}
        at = self.now if user else None
        self._save(action, about, assignee=user, assigned_at=at, by_offer=by_offer)

    def _save(self, action: str, about: dict[str, Any], **values: Any) -> None:
        if "assignee" in values:
            values["lapse_seen"] = False
        values["revision"] = self.row.revision + 1
        for name, value in values.items():
            setattr(self.row, name, value)
        self.row.save(update_fields=values)
        self._note(action, about)
        self.changed = True
        self.__dict__.pop("holder", None)

    def _note(self, action: str, about: dict[str, Any]) -> None:
        by = {"actor": self.actor.name, "at": self.now}
        Note.objects.create(ticket=self.ticket, action=action, arguments=about, **by)
