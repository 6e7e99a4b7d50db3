"""Among a ticket's descendants and deliveries, the few that most likely hold something up.

The database ranks them by their rows alone, in a number of queries that depends on neither the
width nor the depth of the family. Only those at the top are then diagnosed.
"""

from typing import Any

from django.db.models import Case, F, Min, Q, QuerySet, TextField, When
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast

from tickets.declaring import registry
from tickets.diagnosis.codes import Codes
from tickets.models import Delivery, Ticket

MOST_SEARCHED = 20_000
"""Unfinished descendants, nearest first."""
MOST_DIAGNOSED = 5

HALTED = ("paused", "no_handler", "missing_capability", "no_worker", "processing_error")

# Both databases make only as many rows of this as the limit takes.
_UNFINISHED_BELOW = f"""
    WITH RECURSIVE below (id, has_children) AS (
        SELECT CAST(%s AS BIGINT), TRUE
        UNION ALL
        SELECT child.id, child.children IS NOT NULL
        FROM below JOIN {Ticket._meta.db_table} child ON child.parent_id = below.id
        WHERE below.has_children AND child.finished_at IS NULL
    )
    SELECT id FROM below LIMIT %s OFFSET %s
"""


def descendants(ticket: Ticket, codes: Codes) -> list[int]:
    """One more than `MOST_DIAGNOSED` at most, which shows that there are others."""
    return _likeliest(Ticket.objects.filter(pk__in=_below(ticket)), codes, MOST_DIAGNOSED + 1)


def deliveries_below(ticket: Ticket, codes: Codes) -> list[int]:
    """A descendant may be waiting for the answer to a message that never left."""
    unsent = Delivery.objects.filter(sender__in=_below(ticket), ended=False).values("ticket")
    return _likeliest(Ticket.objects.filter(pk__in=unsent[:MOST_SEARCHED]), codes, 1)


def deliveries(ticket: Ticket) -> list[int]:
    """For each destination, the ticket's first unsent delivery, behind which the others wait."""
    lines = Delivery.objects.filter(sender=ticket, ended=False).values("destination")
    firsts = Delivery.objects.filter(pk__in=lines.annotate(first=Min("pk")).values("first"))
    return list(firsts.order_by("pk").values_list("ticket", flat=True)[:MOST_DIAGNOSED])


def stopped_below(ticket: Ticket) -> list[int]:
    """A child, or a child of an unfinished descendant, that has failed and can be reopened."""
    stopped = Q(pk__in=[])
    for each in registry.types():
        stopped |= Q(type=each.name, status__in=sorted(each.stops))
    kept = Ticket.objects.filter(stopped, erased_at=None, parent__in=_below(ticket, itself=True))
    return list(kept.values_list("pk", flat=True)[:1])


def resting_children(ticket: Ticket) -> list[int]:
    """They count as finished, though one may have come to rest after a failure."""
    resting = Q(pk__in=[])
    for name in registry.get(ticket.type).children:
        if child := registry.find(name):
            statuses = [status.name for status in child.statuses.values() if status.resting]
            resting |= Q(type=name, status__in=statuses)
    found = Ticket.objects.filter(resting, parent=ticket).values_list("pk", flat=True)
    return list(found[:MOST_DIAGNOSED])


def last_finished_run(schedule: Ticket, child_type: str) -> list[int]:
    """A run's key is its time."""
    latest = Ticket.objects.filter(parent=schedule, type=child_type).order_by("-key")
    runs = latest.values_list("pk", "finished_at")[:MOST_DIAGNOSED]
    return [pk for pk, finished_at in runs if finished_at][:1]


def _below(ticket: Ticket, *, itself: bool = False) -> RawSQL:
    return RawSQL(_UNFINISHED_BELOW, (ticket.pk, MOST_SEARCHED, 0 if itself else 1))


def _likeliest(tickets: QuerySet[Any], codes: Codes, most: int) -> list[int]:
    failed_call = Q(notes_text__contains='"retry_at":') | Q(notes_text__contains='"failed"')
    signs = [
        Q(code__in=HALTED) | Q(trouble__gt="") | Q(errors__gt=0),
        failed_call,
        Q(code__in=("refused", "waiting_for_person")),
        # One with children most likely waits for those.
        Q(children__isnull=True, due_at__isnull=True),
        Q(children__isnull=True, due_at__gt=codes.now),
        Q(children__isnull=True),
    ]
    ranked = tickets.alias(code=codes.expression(), notes_text=Cast("stay_memory", TextField()))
    rank = Case(*(When(sign, then=n) for n, sign in enumerate(signs)), default=len(signs))
    # A wait for a missing date is rechecked often, so it is among those that are due soonest.
    order = (rank, F("due_at").asc(nulls_first=True), "pk")
    return list(ranked.order_by(*order).values_list("pk", flat=True)[:most])
