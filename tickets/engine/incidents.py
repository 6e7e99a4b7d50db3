"""Opening and closing incidents. One is open for as long as any ticket has its cause as `trouble`.

This takes no ticket's lock, so a race can leave an incident wrong for a moment. Reconciliation puts
it right.
"""

from collections.abc import Mapping
from typing import NamedTuple

from django.utils import timezone

from tickets.models import Incident, Ticket

LEASE_LOST = "lease_lost"
CIRCLING = "circling"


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
    troubled = Ticket.objects.filter(trouble__gt="").values_list("trouble", flat=True).distinct()
    opened = Incident.objects.filter(closed_at=None).values_list("cause", flat=True)
    follow(dict.fromkeys(set(troubled) ^ set(opened), Example()))
