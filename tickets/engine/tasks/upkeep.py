"""Mending the tasks that changed with no move that this release made.

A ticket lacks its task if it was in the status before that was declared as one, or if a process
without the declaration put it there. A task is left over if such a process moved its ticket on, or
if its subject is gone. An assignee can become unable to go on by a change to users or groups.
Nothing records how far the mending has come, so it can stop at any point.
"""

import logging
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from handlers.runtime.tasks import for_new_task
from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.engine import subjects
from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.engine.sql import CompiledQuery, Slot
from tickets.engine.tasks import opening, people
from tickets.engine.tasks.assignment import OpenTask
from tickets.engine.tasks.planning import many_tasks
from tickets.engine.tasks.rights import Rights, active_users, is_declared, is_held
from tickets.engine.transactions import is_outage, lock_tickets, sqlite_batch_lock, write
from tickets.models import Offer, Task, Ticket

logger = logging.getLogger(__name__)

ACTOR = Actor("usher")
CHUNK = 100
BUDGET_SECONDS = 0.25
ASKING_SECONDS = 0.05
"""For asking about assignees, which is never finished, and so is spent every time."""
INTERVAL = timedelta(seconds=20)
"""Looking costs as much as there are open tasks, and busy workers reconcile far more often."""

_looked_at: datetime | None = None
_unasked: list[Any] = []
"""The ids of the assignees whose turn has yet to come in this round."""


def mend_all(say: Callable[[str], object]) -> None:
    """For `migrate`. Only this ends the tasks of a status that is declared as one no longer: during
    a deploy, a process of the last version would take those of the next for such."""
    global _looked_at
    _looked_at = None  # The next reconciliation takes those that are locked now.
    _unasked.clear()
    if ended := sum(_end(Task.objects.exclude(is_declared()))):
        say(f"Ended the tasks of statuses that do not wait for people: {ended:,}.")
    for ticket_type in _types_with_tasks():
        sum(_end_left_over(ticket_type))
        if opened := sum(_open_missing(ticket_type)):
            say(f"Opened tasks for the waiting tickets of {ticket_type.name}: {opened:,}.")


def mend_some() -> bool:
    """For reconciliation: mend for a moment. Returns True if time ran out."""
    global _looked_at
    now, types = timezone.now(), _types_with_tasks()
    if not types or (_looked_at and timedelta(0) <= now - _looked_at < INTERVAL):
        return False
    deadline = time.monotonic() + BUDGET_SECONDS
    for ticket_type in (each for each in types if _any_ticket(type=each.name)):
        with _only_logging_errors():
            for mend in (_end_left_over, _open_missing, _wake_lapsed):
                if any(done and time.monotonic() > deadline for done in mend(ticket_type)):
                    return True
    _looked_at = now
    with _only_logging_errors():
        _release_blocked(time.monotonic() + ASKING_SECONDS)
    return False


@contextmanager
def _only_logging_errors() -> Iterator[None]:
    """Mending runs one type's queries and rules, and the workers of all types wait for it."""
    try:
        yield
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("Tasks could not be mended. It will be tried again.")


def _types_with_tasks() -> list[TicketType]:
    return [each for each in registry.types() if each.tasks]


# In an index's order. With `exists`, the database may hope to meet one in a table scan.
_any_ticket = CompiledQuery(
    lambda: (
        Ticket.objects.filter(type=Slot("type"))
        .order_by("status", "status_entered_at")
        .values_list("status")[:1]
    )
)


def _has_subject(ticket_type: TicketType) -> Q:
    if ticket_type.subjects is None:
        return Q()
    return Q(Exists(ticket_type.subjects.filter(ticket=OuterRef("pk"))))


def _end_left_over(ticket_type: TicketType) -> Iterator[int]:
    current = Q(stay=F("ticket__stay")) & _has_subject(ticket_type)
    return _end(Task.objects.filter(~current, ticket__type=ticket_type.name))


def _end(tasks: QuerySet[Task]) -> Iterator[int]:
    def delete(found: QuerySet[Task]) -> int:
        return found.delete()[1].get(Task._meta.label, 0)

    return _under_lock(tasks, delete)


def _open_missing(ticket_type: TicketType) -> Iterator[int]:
    def open_tasks(found: QuerySet[Ticket]) -> int:
        tickets, changes = list(found), Changes(timezone.now())
        rows = subjects.read_subjects(ticket_type, [each.pk for each in tickets])
        for ticket in tickets:
            row, entered_at = rows.get(ticket.pk), ticket.status_entered_at
            task = opening.plan(ticket_type, ticket.status, ticket, row, entered_at, must_open=True)
            changes.delete(Task, ticket.pk)
            opening.write(ticket, ticket.stay, task, ACTOR.name, changes)
            changes.wake(ticket, stay_memory=for_new_task(ticket.stay_memory or {}) or None)
        changes.save()
        return len(tickets)

    has_task = Exists(Task.objects.filter(pk=OuterRef("pk"), stay=OuterRef("stay")))
    waiting = Ticket.objects.filter(type=ticket_type.name, status__in=list(ticket_type.tasks))
    missing = waiting.filter(~has_task, _has_subject(ticket_type), erased_at=None)
    return _under_lock(missing, open_tasks)


def _wake_lapsed(ticket_type: TicketType) -> Iterator[int]:
    """Wake a handler once when its task's assignment lapses, and once if it comes back."""

    def wake(found: QuerySet[Task]) -> int:
        tasks, changes = list(found.select_related("ticket")), Changes(timezone.now())
        for task in tasks:
            changes.update(task, lapse_seen=not task.lapse_seen)
            changes.wake(task.ticket)
        changes.save()
        return len(tasks)

    # The time is still there when the assignee has been deleted.
    assigned = Task.objects.open().filter(assigned_at__isnull=False, ticket__type=ticket_type.name)
    changed = (Q(lapse_seen=False) & ~is_held()) | (Q(lapse_seen=True) & is_held())
    return _under_lock(assigned.filter(changed), wake)


def _under_lock(rows: QuerySet[Any], work: Callable[[QuerySet[Any]], int]) -> Iterator[int]:
    """Call `work` with each chunk of these tickets or tasks, as they are once they are locked.
    Those that another transaction has locked are left for the next time."""

    def chunk(ids: list[int]) -> int:
        return work(rows.filter(pk__in=list(lock_tickets(ids, wait=False))))

    with many_tasks():
        ids = list(rows.order_by().values_list("pk", flat=True))
    for start in range(0, len(ids), CHUNK):
        with sqlite_batch_lock():
            done = write(partial(chunk, ids[start : start + CHUNK]))
        yield done


def _release_blocked(deadline: float) -> None:
    """Give a task back to its groups if its assignee cannot act on it, and one of them could.

    Only Python knows a user's permissions, so it is asked for each assignee, a few at a time. Their
    order is random, so that all get their turn among processes that live for less than a round.
    """
    offered = Task.objects.open().filter(Exists(Offer.objects.filter(task=OuterRef("pk"))))
    if not _unasked:
        assignees = active_users().filter(pk__in=offered.values("assignee"))
        _unasked.extend(assignees.order_by("?").values_list("pk", flat=True))
    while _unasked:
        for user in active_users().filter(pk=_unasked.pop()):
            unable = ~Rights(user).may_act(holding=True)
            _release_some(offered.filter(is_held(), unable, assignee=user.pk))
        if time.monotonic() > deadline:
            return


def _release_some(blocked: QuerySet[Task]) -> None:
    deadline = time.monotonic() + BUDGET_SECONDS
    with many_tasks():
        ids = list(blocked.values_list("pk", flat=True))
    for pk in random.sample(ids, len(ids)):
        groups = list(Offer.objects.filter(task=pk).values_list("group", flat=True))
        if people.members_able(Ticket.objects.get(pk=pk), groups, limit=1).users:
            sum(_under_lock(blocked.filter(pk=pk), _release))
        if time.monotonic() > deadline:
            return


def _release(tasks: QuerySet[Task]) -> int:
    changes, tickets = Changes(timezone.now()), [each.ticket for each in tasks]
    for ticket in tickets:
        OpenTask(ticket, ACTOR, changes.now).release()
        changes.wake(ticket)
    changes.save()
    return len(tickets)
