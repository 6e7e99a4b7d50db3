"""Wakes: making tickets due because something that their handler reads has changed."""

import logging
import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from django.core.exceptions import FieldError
from django.db import DatabaseError
from django.db.models import F, QuerySet
from django.utils import timezone

from tickets import registry
from tickets.engine.changes import Changes
from tickets.engine.transactions import after_commit, batch_limit, is_outage, turn, write
from tickets.errors import TicketError
from tickets.models import Ticket, Wake
from tickets.types import TicketType

logger = logging.getLogger(__name__)

CHUNK = 500
# How long one request spends on wakes. Reconciliation goes on from where it stopped.
BUDGET_SECONDS = 0.25


def wake(
    ticket_type: TicketType,
    ticket: Ticket | int | None = None,
    *,
    statuses: Iterable[str] | None = None,
    **lookups: Any,
) -> None:
    """Once the present transaction commits, have handlers look at these tickets again.

    It names one ticket, or those whose subjects match `lookups` (whose values must be JSON, or
    UUIDs), or all; `statuses` narrows each. It locks nothing, so it is safe wherever you are.
    """
    open_statuses = [name for name, status in ticket_type.statuses.items() if not status.final]
    wanted = open_statuses if statuses is None else list(statuses)
    if unknown := set(wanted) - ticket_type.statuses.keys():
        raise TicketError("unknown_status", f"{ticket_type.name} has no status {min(unknown)!r}.")
    row = Wake(
        type=ticket_type.name,
        statuses=[status for status in wanted if status in open_statuses],
        ticket_id=ticket.pk if isinstance(ticket, Ticket) else ticket,
        lookups=lookups,
    )
    _matching(row)  # A wrong lookup raises here, in its caller.
    row.save()
    after_commit(partial(_apply, row.pk, time.monotonic() + BUDGET_SECONDS))


def wake_locked(ticket: Ticket, changes: Changes) -> None:
    values: dict[str, Any] = {"wake_count": F("wake_count") + 1}
    # Under a lease the due time is the lease's expiry; the report will see the count instead.
    if not ticket.lease and (ticket.due_at is None or ticket.due_at > changes.now):
        values["due_at"] = changes.now
    changes.update(ticket, **values)
    changes.due(ticket.queue, ticket.pk, changes.now)


def apply_pending() -> bool:
    """Apply the wakes that their writers did not finish. True if time ran out first."""
    deadline = time.monotonic() + BUDGET_SECONDS
    for pk in Wake.objects.order_by("pk").values_list("pk", flat=True)[:CHUNK]:
        _apply(pk, deadline)
        if time.monotonic() > deadline:
            return True
    return False


def _apply(pk: int, deadline: float) -> None:
    try:
        while True:
            with turn():
                if write(partial(_apply_chunk, pk)) or time.monotonic() > deadline:
                    return
    except DatabaseError as error:
        if is_outage(error):
            raise
        logger.warning("Wake %d waits for reconciliation: %s", pk, error)


def _apply_chunk(pk: int) -> bool:
    """True when nothing is left for this caller to do."""
    row = Wake.objects.select_for_update(skip_locked=True).filter(pk=pk).first()
    if row is None:
        return True
    try:
        matching = _matching(row)
    except (FieldError, KeyError):
        # The app has changed since the row was written. Waking too many costs only time.
        row.lookups = {}
        matching = _matching(row)
    limit = batch_limit(CHUNK)
    locking = matching.select_for_update(no_key=True, of=("self",))
    tickets = list(locking.filter(pk__gt=row.after).order_by("pk")[:limit])
    changes = Changes(timezone.now())
    for ticket in tickets:
        wake_locked(ticket, changes)
    changes.save()
    if len(tickets) < limit:
        row.delete()
        return True
    row.after = tickets[-1].pk
    row.save(update_fields=("after",))
    return False


def _matching(row: Wake) -> QuerySet[Ticket]:
    tickets = Ticket.objects.filter(type=row.type, status__in=row.statuses)
    if row.ticket_id is not None:
        tickets = tickets.filter(pk=row.ticket_id)
    if row.lookups:
        subjects = registry.get(row.type).subjects
        if subjects is None:
            raise FieldError(f"{row.type} has no subject to look up.")
        tickets = tickets.filter(pk__in=subjects.filter(**row.lookups).values("ticket"))
    return tickets
