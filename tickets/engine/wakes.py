"""Wakes: making tickets due because something that their handler reads has changed.

Whoever causes a wake may hold locks of their own, so locking the tickets there could deadlock.
Instead a `Wake` row commits with their change, and is applied afterwards, a chunk of tickets at a
time. Reconciliation applies any row that a crash left behind. Events that are posted under other
locks, and the ends of children, travel in the same way.
"""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any

import msgspec
from django.core.exceptions import FieldError
from django.db import DatabaseError
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from blocks.contract import CANCEL
from handlers import tracing
from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.engine import events, sql
from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.engine.transactions import (
    after_commit,
    as_stored,
    batch_limit,
    id_of,
    is_busy,
    is_outage,
    lock_tickets,
    locked_by_others,
    sqlite_batch_lock,
    write,
)
from tickets.errors import TicketError
from tickets.models import Ticket, Wake

logger = logging.getLogger(__name__)

CHUNK = 500
# How long one request spends on wakes. Reconciliation goes on from where it stopped.
BUDGET_SECONDS = 0.25

_gave_up_at = ContextVar("gave_up_at", default=-math.inf)
"""When one of this thread's wakes last waited for a lock in vain, on the monotonic clock."""


def wake(
    ticket_type: TicketType,
    ticket: Ticket | int | None = None,
    *,
    statuses: Iterable[str] | None = None,
    **lookups: Any,
) -> None:
    """Once the present transaction commits, have handlers look at these tickets again.

    Give one `ticket`, or `lookups` on the subjects, or neither for all the tickets of the type.
    The lookups' values must be JSON values or UUIDs. `statuses` narrows any of the three.

    This takes no lock, so it is safe inside an action and inside your own transactions.
    """
    registry.require_type(ticket_type)
    if isinstance(ticket, str) and ticket.isdecimal():  # An id as a URL gives it.
        ticket = int(ticket)
    open_statuses = [name for name, status in ticket_type.statuses.items() if not status.final]
    names = registry.names(ticket_type.name)
    wanted = open_statuses if statuses is None else [names.of("status", each) for each in statuses]
    if unknown := set(wanted) - ticket_type.statuses.keys():
        raise TicketError("unknown_status", f"{ticket_type.name} has no status {min(unknown)!r}.")
    row = Wake(
        type=ticket_type.name,
        statuses=[status for status in wanted if status in open_statuses],
        ticket_id=None if ticket is None else id_of(ticket),
        lookups=lookups,
    )
    _matching(row)  # So that a wrong lookup raises now, and not after the commit.
    _enqueue(row)


def post_event(
    ticket: Ticket | int, name: str, *, id: str, by: Any, payload: Mapping[str, Any] | None = None
) -> None:
    """Put an event in a ticket's inbox just after the present transaction commits. Use this in
    place of `send_event` inside an action, or wherever you hold other locks."""
    if not isinstance(ticket, Ticket):
        ticket = as_stored(ticket)
    ticket_type = registry.get(ticket.type)
    incoming = events.check(ticket_type, name, id, payload, Actor.of(by).name)
    statuses = list(ticket_type.statuses)
    _enqueue(Wake(type=ticket.type, statuses=statuses, ticket_id=ticket.pk, event=incoming))


def cancel_children(parent: Ticket) -> None:
    """Send a cancel, after the commit, to each unfinished child that can take one. One that
    has stopped gets it too, and takes it if it is reopened."""
    incoming = events.Incoming(CANCEL, f"parent:{parent.pk}", {}, f"ticket:{parent.pk}")
    for each in registry.types():
        if CANCEL in each.events:
            statuses = [status for status in each.statuses if not each.is_finished(status)]
            statuses += sorted(each.stops)
            _enqueue(Wake(type=each.name, statuses=statuses, parent_id=parent.pk, event=incoming))


def tell_parents(outcomes: Mapping[int, Mapping[str, int]]) -> None:
    """Add children's outcomes to each parent's counts, and wake it, after the commit. Locking a
    parent now could deadlock with its cancel, which locks the parent first."""
    if not outcomes:
        return
    same = {"type": "", "statuses": [], "trace": tracing.current()}
    rows = [Wake(ticket_id=pk, ended=dict(ended), **same) for pk, ended in outcomes.items()]
    sql.create(rows)
    after_commit(partial(_apply_own_ends, rows, time.monotonic()))


def apply_pending() -> bool:
    """Apply the wakes that their writers did not finish. Returns True if time ran out.

    The wake of a locked ticket is left for next time, so that it holds up no other.
    """
    deadline = time.monotonic() + BUDGET_SECONDS
    pending, after = Wake.objects.order_by("pk").values_list("pk", "ticket_id"), 0
    while rows := list(pending.filter(pk__gt=after)[:CHUNK]):
        locked = locked_by_others({ticket for _, ticket in rows if ticket is not None})
        for pk in (pk for pk, ticket in rows if ticket not in locked):
            _apply([pk], deadline)
            if time.monotonic() > deadline:
                return True
        after = rows[-1][0]
    return False


def apply_to(ticket: int, type_name: str, applied: set[int]) -> None:
    """Apply the waiting wakes to this locked ticket alone, as a rehearsal must, which never
    commits. Their rows are not touched, so `applied` keeps the ids of those that are done."""
    wide = Q(ticket_id=None, type=type_name, after__lt=ticket)
    for row in (
        Wake.objects.filter(Q(ticket_id=ticket) | wide).exclude(pk__in=applied).order_by("pk")
    ):
        applied.add(row.pk)
        row.pk, row.ticket_id = None, ticket
        row.save()
        _apply_locked([row], wait=False)


def may_be_woken() -> Exists:
    """A condition on tickets: a wake or an event that may be theirs is yet to be applied."""
    of_family = Q(parent_id=None) | Q(parent_id=OuterRef("parent"))
    wide = Q(ticket_id=None, type=OuterRef("type")) & of_family
    return Exists(Wake.objects.filter(Q(ticket_id=OuterRef("pk")) | wide))


def _enqueue(row: Wake) -> None:
    if row.ticket_id is not None:  # Passes of a whole queue would swamp the caller's trace.
        row.trace = tracing.current()
    # A process of another release may apply it, and know the statuses by other names.
    row.statuses = registry.names(row.type).every("status", *row.statuses)
    row.save()
    after_commit(partial(_apply_own, row, time.monotonic()))


def _apply_own(row: Wake, written_at: float) -> None:
    """Apply a wake just after its commit. A batch may commit hundreds, and its answer waits for
    them, so once one has waited for a lock in vain the rest pass over what is locked."""
    wait = _gave_up_at.get() < written_at
    if wait or row.ticket_id is None:
        _apply([row.pk], time.monotonic() + BUDGET_SECONDS, wait)
    elif not locked_by_others([row.ticket_id]):
        _apply([row.pk], time.monotonic() + BUDGET_SECONDS)


def _apply_own_ends(rows: list[Wake], written_at: float) -> None:
    """Tell all the parents that are free together, and only then wait for any other."""
    if len(rows) > 1:
        ids = [row.pk for row in rows]
        _apply(ids, time.monotonic() + BUDGET_SECONDS, False)
        rows = list(Wake.objects.filter(pk__in=ids))
    for row in rows:
        _apply_own(row, written_at)


def _apply(ids: list[int], deadline: float, wait: bool = True) -> None:
    """Apply one wake, or several that are all the ends of children, each for another parent.

    A wake of many tickets waits for a locked one once, and then passes over all such.
    """
    try:
        while True:
            with sqlite_batch_lock():
                if write(partial(_apply_chunk, ids, wait)) or time.monotonic() > deadline:
                    return
    except DatabaseError as error:
        if is_outage(error):
            raise
        if busy := is_busy(error):
            _gave_up_at.set(time.monotonic())
        if wait and busy and Wake.objects.filter(pk__in=ids, ticket_id=None).exists():
            _apply(ids, time.monotonic() + BUDGET_SECONDS, wait=False)
        else:
            logger.warning("Wake %d waits for reconciliation: %s", ids[0], error)


def _apply_chunk(ids: list[int], wait: bool) -> bool:
    """Apply a wake to its next tickets. Returns True if it is finished, or someone else has it."""
    rows = list(Wake.objects.select_for_update(skip_locked=True).filter(pk__in=ids))
    if not rows:
        return True
    with tracing.within(rows[0].trace):
        return _apply_locked(rows, wait)


def _apply_locked(rows: list[Wake], wait: bool) -> bool:
    if rows[0].ended:
        _count_children(rows, wait)
        return True
    [row] = rows
    names = registry.names(row.type)
    row.statuses = sorted(set(names.every("status", *row.statuses)))
    try:
        matching = _matching(row)
    except (FieldError, KeyError):
        # The app has changed since the row was written. Waking too many costs only time.
        row.lookups = {}
        matching = _matching(row)
    limit = batch_limit(CHUNK)
    chunk = matching.filter(pk__gt=row.after).order_by("pk")
    if wait:
        tickets = list(chunk.select_for_update(no_key=True, of=("self",))[:limit])
        ids = [ticket.pk for ticket in tickets]
    else:
        ids = list(chunk.values_list("pk", flat=True)[:limit])
        locked = lock_tickets(ids, wait=False)
        _leave_for_later(row, set(ids) - locked.keys())
        tickets = [ticket for ticket in locked.values() if ticket.status in row.statuses]
    changes = Changes(timezone.now())
    incoming = row.event and msgspec.convert(row.event, events.Incoming)
    for ticket in tickets:
        if not incoming:
            changes.wake(ticket)
        elif (ticket_type := registry.find(ticket.type)) and names.of(
            "event", incoming.name
        ) in ticket_type.events:
            events.receive(ticket, incoming, changes)
    changes.save()
    if len(ids) < limit:
        row.delete()
        return True
    row.after = ids[-1]
    row.save(update_fields=("after",))
    return False


def _leave_for_later(row: Wake, tickets: Iterable[int]) -> None:
    """Give each of these tickets a wake of its own, for reconciliation to apply."""
    same = {name: getattr(row, name) for name in ("type", "statuses", "event")}
    Wake.objects.bulk_create(Wake(ticket_id=pk, **same) for pk in tickets)


def _count_children(rows: list[Wake], wait: bool) -> None:
    """Update parents' counts. Each wake is deleted in the same transaction, so that no child is
    counted twice. Without `wait`, that of a locked parent stays."""
    changes, by_parent = Changes(timezone.now()), {row.ticket_id or 0: row for row in rows}
    parents, queues = lock_tickets(by_parent, wait=wait), registry.queues()
    for parent in parents.values():
        counts = parent.child_counts
        # A reopening may be applied before the end that it takes back, so a count can be negative.
        summed = Counter(counts["outcomes"])
        summed.update(by_parent[parent.pk].ended)
        outcomes = {outcome: count for outcome, count in summed.items() if count}
        counts = counts | {"ended": summed.total(), "outcomes": outcomes}
        if parent.queue not in queues:
            changes.update(parent, children=counts)
        else:
            changes.wake(parent, children=counts)
    changes.save()
    done = [row.pk for parent, row in by_parent.items() if wait or parent in parents]
    Wake.objects.filter(pk__in=done).delete()


def _matching(row: Wake) -> QuerySet[Ticket]:
    tickets = Ticket.objects.filter(type=row.type, status__in=row.statuses)
    if row.ticket_id is not None:
        tickets = tickets.filter(pk=row.ticket_id)
    elif not row.event and (ticket_type := registry.find(row.type)):
        # A resting ticket with no event has nothing to decide, and there may be millions of them.
        resting = [name for name, status in ticket_type.statuses.items() if status.resting]
        tickets = tickets.exclude(status__in=resting, due_at=None)
    if row.parent_id is not None:
        tickets = tickets.filter(parent=row.parent_id)
    if row.lookups:
        subjects = registry.get(row.type).subjects
        if subjects is None:
            raise FieldError(f"{row.type} has no subject to look up.")
        tickets = tickets.filter(pk__in=subjects.filter(**row.lookups).values("ticket"))
    return tickets
