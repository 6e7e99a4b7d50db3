"""Testing a user's right to one task.

Django takes milliseconds to build a right's query, many times what the database takes to run it. So
work on many tasks asks once for them all.
"""

from collections.abc import Callable, Iterable
from typing import Any

from django.db import DatabaseError, transaction
from django.db.models import Q

from tickets.engine.tasks.rights import Rights
from tickets.engine.transactions import is_not_the_apps_fault
from tickets.models import Task, Ticket

Right = Callable[[Rights], Q]
Ask = Callable[[Any, Right, Ticket], bool]


def could_act(rights: Rights) -> Q:
    """The user could act once they had the task. No change to the task alters that."""
    return rights.may_act(holding=True)


def alone(user: Any, right: Right, ticket: Ticket) -> bool:
    condition = right(Rights(user, about=ticket))
    return bool(Task.objects.open().filter(condition, pk=ticket.pk).exists())


def keeps(holder: Any, ticket: Ticket, ask: Ask = alone) -> bool:
    """Whether a claim would be refused as taken. Someone who could not act on a task must not keep
    it from those who could. Only Python knows their permissions, so no list's query can ask it."""
    return bool(holder) and ask(holder, could_act, ticket)


def together(ids: Iterable[int]) -> Ask:
    """For the tasks of these locked tickets. An answer is kept from when it was first asked for
    any of them, so ask nothing that you have changed since."""
    among = list(ids)
    found: dict[tuple[Any, Right], set[int] | None] = {}

    def fitting(user: Any, right: Right) -> set[int] | None:
        """None if a rule fails. It may do so on one subject, and must not fail the others."""
        tasks = Task.objects.open().filter(right(rights := Rights(user)), pk__in=among)
        if rights.in_doubt:
            return None
        try:
            with transaction.atomic():
                return set(tasks.values_list("pk", flat=True))
        except DatabaseError as error:
            if is_not_the_apps_fault(error):
                raise
            return None

    def ask(user: Any, right: Right, ticket: Ticket) -> bool:
        if (key := (user.pk, right)) not in found:
            found[key] = fitting(user, right)
        fit = found[key]
        return alone(user, right, ticket) if fit is None else ticket.pk in fit

    return ask
