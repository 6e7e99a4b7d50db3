"""A user's lists of tasks. A page takes the same few queries, however long it or its list is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from tickets.declaring import registry
from tickets.diagnosis.words import as_label
from tickets.engine.tasks.planning import many_tasks
from tickets.engine.tasks.rights import LEAD, Rights, is_declared, is_held
from tickets.engine.users import name_of
from tickets.errors import TicketError
from tickets.models import Step, Task
from tickets.worklist import items
from tickets.worklist.narrowing import Narrowing

LISTS = {
    "open": "Yours, and those that you may claim",
    "mine": "Those that you have",
    "groups": "Those that nobody has, and that you may claim",
    "others": "For a lead: those that you lead and do not have",
    "done": "Those on which you have acted, the latest first",
}

STEPS_A_PAGE = 10_000
"""A page of `done` searches no more than these, so it may be short, or empty, and have a next."""

_ALL = Narrowing()
_SOONEST = (F("due_at").asc(nulls_last=True), "pk")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_CURSOR = re.compile(r"(?:(-?[0-9]{1,18})_)?([0-9]{1,18})")


@dataclass(frozen=True)
class Page:
    items: list[items.Item]
    next: str | None
    """The cursor of the next page. It names a place in the order, so a task that goes meanwhile
    makes no other one be skipped."""


class Worklist:
    """A bad search or cursor raises `TicketError` with the code `bad_request`."""

    def __init__(self, user: Any) -> None:
        self.user, self.rights = user, Rights(user)

    @property
    def is_lead(self) -> bool:
        return bool(self.user.has_perm(LEAD))

    def page(
        self, name: str, narrowing: Narrowing = _ALL, *, cursor: str = "", limit: int = 50
    ) -> Page:
        """A page of one of `LISTS`: the soonest due first, and those with no due time last."""
        if name == "done":
            return self._done(narrowing, cursor, limit)
        rows = self._open(name, narrowing)
        if cursor:
            due_at, last = _read(cursor)
            if due_at is None:
                rows = rows.filter(due_at=None, pk__gt=last)
            else:
                later = Q(due_at=None) | Q(due_at__gt=due_at) | Q(due_at=due_at, pk__gt=last)
                rows = rows.filter(later)
        # In the other lists, a task that nobody has is there because the user may claim it.
        is_open = self.rights.is_open_to() if name == "others" else ~is_held()
        found = items.of_tasks(self.user, rows.order_by(*_SOONEST), is_open, limit + 1)
        shown = items.with_causes(found[:limit]) if name == "others" else found[:limit]
        following = _cursor(shown[-1].due_at, shown[-1].id) if len(found) > limit else None
        return Page(shown, following)

    @many_tasks()
    def counts(self, narrowing: Narrowing = _ALL) -> dict[str, int]:
        """The lengths of `mine`, `groups` and `others`. What is done grows for ever, and is not
        counted."""
        return {name: self._open(name, narrowing).count() for name in ("mine", "groups", "others")}

    @many_tasks()
    def people(self, narrowing: Narrowing = _ALL) -> list[tuple[Any, int]]:
        """For a lead: each assignee of `others`, by name, with the number of their tasks."""
        rows = self._open("others", narrowing).exclude(assignee=None).order_by()
        counts = dict(rows.values_list("assignee").annotate(count=Count("pk")))
        users = get_user_model()._default_manager.filter(pk__in=rows.values("assignee"))
        found = [(user, counts[user.pk]) for user in users if user.pk in counts]
        return sorted(found, key=lambda each: name_of(each[0]).casefold())

    @many_tasks()
    def choices(self) -> dict[str, Sequence[tuple[str, str]]]:
        """For the filters `type`, `status` and `group`, the values that can matter to this user,
        each with its label."""
        tasks = [
            (each, status)
            for each in registry.types()
            for status in each.tasks
            if self.is_lead
            or any(self.user.has_perm(action.permission) for action in each.task_actions(status))
        ]
        own = getattr(self.user, "groups", None)  # A host's user model need have none.
        groups = set(own.values_list("name", flat=True) if own else ())
        if self.is_lead:
            led = self._open("others", _ALL).order_by().values_list("offers__group", flat=True)
            groups.update(filter(None, led.distinct()))
        return {
            "type": list({each.name: each.label for each, _ in tasks}.items()),
            "status": list({status: as_label(status) for _, status in tasks}.items()),
            "group": [(name, name) for name in sorted(groups)],
        }

    @many_tasks()
    def next(self, after: int | None = None) -> int | None:
        """The id of the task to do after this one: the user's own before their groups'."""
        for name in ("mine", "groups"):
            rows = self._open(name, _ALL).exclude(pk=after).order_by(*_SOONEST)
            if (found := rows.values_list("pk", flat=True).first()) is not None:
                return int(found)
        return None

    def _open(self, name: str, narrowing: Narrowing) -> QuerySet[Task]:
        rights = self.rights
        mine = rights.holds() & is_declared()
        conditions = {
            "open": lambda: mine | rights.may_claim(),
            "mine": lambda: mine,
            "groups": rights.may_claim,
            "others": lambda: rights.leads() & ~mine,
        }
        return Task.objects.open().filter(conditions[name](), narrowing.of_tasks())

    def _done(self, narrowing: Narrowing, cursor: str, limit: int) -> Page:
        later = items.steps_of(self.user).filter(ticket=OuterRef("ticket"), pk__gt=OuterRef("pk"))
        # Asked for as a range and sorted by, the user leaves the planner no other way than their
        # index. It would read everyone's steps, from the latest on, in the hope of meeting theirs.
        own = Step.objects.filter(user__gte=self.user.pk, user__lte=self.user.pk, of_task=True)
        own = own.order_by("-user_id", "-pk")
        if cursor:
            own = own.filter(pk__lt=_read(cursor)[1])
        with many_tasks():
            edge = list(own.values_list("pk", flat=True)[STEPS_A_PAGE - 1 : STEPS_A_PAGE + 1])
            if goes_on := len(edge) == 2:
                own = own.filter(pk__gte=edge[0])
            found = list(own.filter(~Exists(later), narrowing.of_steps())[: limit + 1])
        following = _cursor(None, edge[0]) if goes_on else None
        if len(found) > limit:
            following = _cursor(None, found[limit - 1].pk)
        return Page(items.of_steps(found[:limit]), following)


def _cursor(due_at: datetime | None, pk: int) -> str:
    return f"{(due_at - _EPOCH) // _MICROSECOND}_{pk}" if due_at else str(pk)


def _read(cursor: str) -> tuple[datetime | None, int]:
    try:
        if match := _CURSOR.fullmatch(cursor):
            return _EPOCH + int(match[1]) * _MICROSECOND if match[1] else None, int(match[2])
    except OverflowError:
        pass
    raise TicketError("bad_request", "That is no page of this list. Start again from the first.")
