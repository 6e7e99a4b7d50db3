"""Opening and closing incidents. One is open for as long as any ticket has its cause as `trouble`.

That takes no ticket's lock, so a race can leave an incident wrong for a moment. Reconciliation puts
it right.
"""

from collections.abc import Mapping
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from tickets.engine.transactions import lock_tickets, write
from tickets.models import Incident, Queue, Ticket

LEASE_LOST = "lease_lost"
CIRCLING = "circling"
CLEARED_AT_ONCE = 1000


class Example(NamedTuple):
    """An incident's first message, and the ticket whose erasure must take the message away."""

    message: str = ""
    ticket: int | None = None


def cause(where: str, code: str) -> str:
    """An incident's cause: the queue or type in which it happens, and an error's code."""
    return f"{where}/{printable(code)[:200]}"


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def follow(examples: Mapping[str, Example]) -> None:
    """Open or close the incident of each cause. `examples` has one for each that may open."""
    now = timezone.now()
    for each, (message, ticket) in examples.items():
        if not each:
            continue
        if Ticket.objects.filter(trouble__gt="", trouble=each).exists():
            incident = Incident(
                cause=each, example=printable(message), ticket=ticket, opened_at=now
            )
            Incident.objects.bulk_create([incident], ignore_conflicts=True)
        else:
            Incident.objects.filter(cause=each, closed_at=None).update(closed_at=now)


def reconcile() -> None:
    troubled = set(_troubled().values_list("trouble", flat=True).distinct())
    opened = Incident.objects.filter(closed_at=None).values_list("cause", flat=True)
    follow(dict.fromkeys(troubled ^ set(opened) | _clear_withdrawn(troubled), Example()))


def _troubled() -> QuerySet[Ticket]:
    return Ticket.objects.filter(trouble__gt="")


def _clear_withdrawn(causes: set[str]) -> set[str]:
    """End the trouble that withdrawn handlers left, which no pass will. Returns its causes. A
    ticket that is locked, or past the limit, is left for next time."""
    where = {each: each.partition("/")[0] for each in causes}
    without = Queue.objects.filter(name__in=where.values(), active=None)
    withdrawn = set(without.values_list("name", flat=True))
    left = {each for each in causes if where[each] in withdrawn}

    def clear() -> None:
        tickets = _troubled().filter(trouble__in=left)
        ids = list(tickets.values_list("pk", flat=True)[:CLEARED_AT_ONCE])
        tickets.filter(pk__in=lock_tickets(ids, wait=False)).update(trouble="")

    if left:
        write(clear)
    return left
