"""Handing over all of one person's tasks."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from django.db import DatabaseError
from django.utils import timezone

from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.engine.tasks import asking, opening
from tickets.engine.tasks.assignment import OpenTask
from tickets.engine.tasks.planning import many_tasks
from tickets.engine.tasks.rights import Rights
from tickets.engine.transactions import is_busy, lock_tickets, write
from tickets.errors import BadArguments, TicketError
from tickets.models import Task

CHUNK = 100


class HandedOver(NamedTuple):
    given: list[int]
    """The tickets' ids."""
    kept: dict[int, TicketError]
    """Why each of the others could not be given, by its ticket's id."""


def hand_over(person: Any, to: Any = None, *, by: Any) -> HandedOver:
    """Assign each of a person's tasks to the user `to` or, with none, release it to its groups.

    That includes assignments that have lapsed. `by` is a lead, the person or a name. Tasks that
    `by` may not see are left alone and not mentioned. It commits in chunks, and can be repeated.
    """
    if opening.checked_user(person) is None or opening.checked_user(to) == person:
        raise BadArguments("bad_arguments", "Tasks are handed over from one user to another.")
    actor, result = Actor.of(by), HandedOver([], {})
    tasks = Task.objects.open() if actor.user is None else Rights(actor.user).visible()
    with many_tasks():
        ids = list(tasks.filter(assignee=person.pk).order_by("pk").values_list("pk", flat=True))

    def attempt(some: Sequence[int], wait: bool) -> list[int]:
        """Returns those that another transaction has locked."""
        outcomes = write(partial(_hand_over, some, person, to, actor, wait))
        for pk, error in outcomes.items():
            if error is None:
                result.given.append(pk)
            elif error.code != "not_found":
                result.kept[pk] = error
        return [pk for pk in some if pk not in outcomes]

    chunks = (ids[start : start + CHUNK] for start in range(0, len(ids), CHUNK))
    for pk in [pk for chunk in chunks for pk in attempt(chunk, wait=False)]:
        try:
            attempt([pk], wait=True)
        except DatabaseError as error:
            if not is_busy(error):
                raise
            result.kept[pk] = TicketError("busy", "Someone else is changing it. Try again.")
    return result


def _hand_over(
    ids: Sequence[int], person: Any, to: Any, actor: Actor, wait: bool
) -> dict[int, TicketError | None]:
    tickets = lock_tickets(ids, wait=wait)
    changes, ask = Changes(timezone.now()), asking.together(tickets)
    outcomes: dict[int, TicketError | None] = {}
    for pk, ticket in tickets.items():
        try:
            task = OpenTask(ticket, actor, changes.now, ask)
            if task.row.assignee_id != person.pk:
                raise TicketError("not_found", "It is no longer theirs.")
            if to is None:
                task.release()
            else:
                task.assign(to)
        except TicketError as error:
            outcomes[pk] = error
        else:
            outcomes[pk] = None
            changes.wake(ticket)
    changes.save()
    return outcomes
