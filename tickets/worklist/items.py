"""A task as a row of a list."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.db import Error
from django.db.models import BooleanField, Case, OuterRef, Q, QuerySet, Subquery, When
from django.utils import timezone

from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.diagnosis import unable
from tickets.diagnosis.task_facts import TaskFacts
from tickets.diagnosis.words import as_label
from tickets.engine.subjects import read_subjects
from tickets.engine.tasks import asking
from tickets.engine.tasks.opening import subject_or_inputs
from tickets.engine.tasks.planning import many_tasks
from tickets.engine.tasks.rights import is_held
from tickets.engine.tasks.stranded import stranded_among
from tickets.engine.tasks.titles import title
from tickets.models import Move, Offer, Step, Task, Ticket

logger = logging.getLogger(__name__)

_UNUSED = ("ticket__memory", "ticket__stay_memory", "ticket__progress")


@dataclass(frozen=True)
class Done:
    """The user's latest step on a ticket."""

    action: str
    label: str
    at: datetime
    stay: int


@dataclass(frozen=True)
class Item:
    ticket: Ticket
    type: TicketType
    status: str
    """The task's. For one that is done, the ticket may be in `ticket_status` by now."""
    title: str
    subject: Any
    """What the task's functions are given. It is None if the subject is gone or unreadable."""
    assignee: Any = None
    """The user who has it. There is none once an assignment has lapsed."""
    groups: list[str] = field(default_factory=list)
    due_at: datetime | None = None
    revision: int = 0
    is_mine: bool = False
    may_claim: bool = False
    nobody_can_act: str = ""
    """For a lead: why nobody at all is able to act on it, if that is so."""
    done: Done | None = None

    @property
    def id(self) -> int:
        return self.ticket.pk

    @property
    def stay(self) -> int:
        return self.done.stay if self.done else self.ticket.stay

    @property
    def ticket_status(self) -> str:
        return registry.names(self.type.name).of("status", self.ticket.status)

    @property
    def status_label(self) -> str:
        return as_label(self.status)

    @property
    def ticket_status_label(self) -> str:
        return as_label(self.ticket_status)

    @property
    def since(self) -> datetime | None:
        return None if self.done else self.ticket.status_entered_at

    @property
    def overdue(self) -> bool:
        return self.due_at is not None and self.due_at < timezone.now()


def whether(condition: Q) -> Case:
    return Case(When(condition, then=True), default=False, output_field=BooleanField())


def of_tasks(user: Any, rows: QuerySet[Task], is_open: Q, limit: int) -> list[Item]:
    """The first of these open tasks. `is_open` tells which the user may claim, unless taken."""
    rows = rows.select_related("ticket").prefetch_related("assignee").defer(*_UNUSED)
    flagged = rows.annotate(held=whether(is_held()), is_open=whether(is_open))
    with many_tasks():
        tasks: dict[int, Any] = {task.pk: task for task in flagged[:limit]}
    groups: dict[int, list[str]] = {}
    for offer in Offer.objects.filter(task__in=tasks).order_by("group"):
        groups.setdefault(offer.task_id, []).append(offer.group)
    subjects = _subjects(task.ticket for task in tasks.values())
    ask = asking.together(tasks) if len(tasks) > 1 else asking.alone

    def is_taken(task: Any) -> bool:
        if not task.held:
            return False
        return task.assignee_id == user.pk or asking.keeps(task.assignee, task.ticket, ask)

    return [
        _item(
            task.ticket,
            task.ticket.status,
            subjects,
            assignee=task.assignee if task.held else None,
            groups=groups.get(task.pk, []),
            due_at=task.due_at,
            revision=task.revision,
            is_mine=task.held and task.assignee_id == user.pk,
            may_claim=task.is_open and not is_taken(task),
        )
        for task in tasks.values()
    ]


def with_causes(led: list[Item]) -> list[Item]:
    """For a lead's page: these items, of which those that nobody can act on say why."""
    found = stranded_among(item.ticket for item in led)
    return [with_cause(it, TaskFacts(it.ticket, it.type)) if it.id in found else it for it in led]


def with_cause(item: Item, task: TaskFacts) -> Item:
    """The task may have ended since the item was read."""
    return replace(item, nobody_can_act=unable.cause(task)) if task.row else item


def steps_of(user: Any) -> QuerySet[Step]:
    """The user's steps on tasks. An erasure deletes a ticket's steps."""
    return Step.objects.filter(user=user.pk, of_task=True)


def of_steps(steps: Sequence[Step]) -> list[Item]:
    stay = Move.objects.filter(ticket=OuterRef("ticket"), stay=OuterRef("stay"))
    rows = Step.objects.filter(pk__in=[step.pk for step in steps]).select_related("ticket")
    rows = rows.defer(*_UNUSED)
    found = rows.annotate(status=Subquery(stay.values("target"))).order_by("-pk")
    known = [step for step in found if registry.find(step.ticket.type)]
    subjects = _subjects(step.ticket for step in known)
    return [_item(step.ticket, step.status, subjects, done=_done(step)) for step in known]


def _done(step: Step) -> Done:
    name = registry.names(step.ticket.type).of("action", step.action)
    action = registry.get(step.ticket.type).actions.get(name)
    return Done(name, action.label if action else as_label(name), step.at, step.stay)


def _subjects(tickets: Iterable[Ticket]) -> dict[int, Any]:
    ids: dict[str, list[int]] = {}
    for ticket in tickets:
        ids.setdefault(ticket.type, []).append(ticket.pk)
    read = (_readable(registry.get(name), each) for name, each in ids.items())
    return {pk: row for rows in read for pk, row in rows.items()}


def _readable(ticket_type: TicketType, ids: list[int]) -> dict[int, Any]:
    """A row with a value that its model cannot convert does not hide the others."""
    try:
        return read_subjects(ticket_type, ids)
    except Error:
        raise
    except Exception:
        if len(ids) == 1:
            logger.exception("The subject of task %s cannot be read", ids[0])
            return {}
    half = len(ids) // 2
    return _readable(ticket_type, ids[:half]) | _readable(ticket_type, ids[half:])


def _item(ticket: Ticket, status: str, subjects: dict[int, Any], **more: Any) -> Item:
    ticket_type = registry.get(ticket.type)
    status = registry.names(ticket.type).of("status", status or ticket.status)
    subject = subject_or_inputs(ticket_type, ticket, subjects.get(ticket.pk))
    called = title(ticket_type, status, ticket, subject)
    return Item(ticket, ticket_type, status, called, subject, **more)
