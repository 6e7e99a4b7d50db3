"""Deleting what grows without bound: old passes, and the data of tickets that ended long ago.

Each table is walked once, and each batch is a short transaction that skips locked rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.apps import apps
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from tickets.declaring import registry
from tickets.diagnosis.facts import RECENT_PASSES
from tickets.engine import erasure, families
from tickets.engine.transactions import sqlite_batch_lock, write
from tickets.models import Incident, Pass, Receipt, Snapshot, Tally, Ticket, receipts

BATCH = 500
ERROR = "processing_error"
FAMILIES_REMEMBERED = 50_000


@dataclass(frozen=True)
class _Cutoffs:
    usual: datetime
    errors: datetime


def prune(keep: timedelta, keep_errors: timedelta, *, dry_run: bool) -> Iterator[tuple[str, int]]:
    """For each kind of row, as it is done, how many were deleted or would be."""
    now = timezone.now()
    cutoffs = _Cutoffs(now - keep, now - keep_errors)

    def sweep(old: QuerySet[Any], batches: Iterator[list[Any]] | None = None) -> int:
        batches = batches or _by_id(old)
        return sum(len(ids) if dry_run else _delete(old, ids) for ids in batches if ids)

    old_error = Q(ending=ERROR, last_at__lt=cutoffs.errors)
    old_other = ~Q(ending=ERROR) & Q(last_at__lt=cutoffs.usual)
    passes = sweep(Pass.objects.filter(old_error | old_other), _old_passes(cutoffs))
    if not dry_run:
        for series in _unused_series():
            sweep(Snapshot.objects.filter(series__in=series))
    yield "passes", passes
    # The dashboard's chart and the metrics read the last hour.
    before = min(cutoffs.usual, now - timedelta(hours=1))
    yield "counts by the minute", sweep(Tally.objects.filter(minute__lt=before))
    yield "closed incidents", sweep(Incident.objects.filter(closed_at__lt=cutoffs.errors))
    yield "receipts of forms", sweep(Receipt.objects.filter(at__lt=now - receipts.KEPT))
    if apps.is_installed("django.contrib.sessions"):
        sessions = apps.get_model("sessions", "Session")._default_manager
        yield "expired logins", sweep(sessions.filter(expire_date__lt=now))


def prune_finished(keep: timedelta, *, dry_run: bool) -> tuple[int, int]:
    """Take the data out of the tickets that have been final for longer than `keep`, and out of
    their deliveries. Returns how many tickets were pruned or would be, and how many are held back
    by an open relative or delivery, or by a lock."""
    cutoff, pruned, held = timezone.now() - keep, 0, 0
    # By root: whether its family is open. A large one would otherwise be walked for every page.
    is_open: dict[int, bool] = {}
    for page in _pages_of_finished(cutoff):
        roots = families.roots_of([row.id for row in page if _is_old(row, cutoff)])
        if len(is_open) > FAMILIES_REMEMBERED:
            is_open = {root: is_open[root] for root in roots.values() if root in is_open}
        unknown = {root for root in roots.values() if root not in is_open}
        is_open |= dict.fromkeys(unknown, False) | dict.fromkeys(families.still_open(unknown), True)
        ids = [pk for pk, root in roots.items() if not is_open[root]]
        done = len(ids) if dry_run or not ids else _forget(ids, cutoff)
        pruned, held = pruned + done, held + len(roots) - done
    return pruned, held


def _pages_of_finished(cutoff: datetime) -> Iterator[list[Any]]:
    """The unpruned tickets that first finished before the cutoff, along `ticket_finished_kept`.

    The caller checks the statuses, since with them in the query the database might choose an index
    that has the pruned tickets too.
    """
    columns = ("id", "type", "status", "status_entered_at", "finished_at")
    kept = Ticket.objects.filter(erased_at=None, finished_at__lt=cutoff)
    rows = kept.order_by("erased_at", "finished_at", "id").values_list(*columns, named=True)
    return _pages(
        rows,
        lambda last: Q(finished_at=last.finished_at, pk__gt=last.id),
        lambda last: Q(finished_at__gt=last.finished_at),
    )


def _is_old(row: Any, cutoff: datetime) -> bool:
    """Whether the ticket has been over since the cutoff. A delivery goes with its sender."""
    is_over = families.is_over(row.type, row.status)
    return is_over and row.status_entered_at < cutoff and row.type != "delivery"


def _forget(ids: list[int], cutoff: datetime) -> int:
    with sqlite_batch_lock():
        return write(partial(_forget_unlocked, ids, cutoff))


def _forget_unlocked(ids: list[int], cutoff: datetime) -> int:
    # Still old: one may have been reopened since it was read.
    locked = erasure.lock(ids, wait=False)
    tickets = {row.pk: row for row in locked if not row.erased_at and _is_old(row, cutoff)}
    senders = families.deliveries_of(tickets)
    deliveries = erasure.lock(list(senders), wait=False)
    # A final ticket can still be given a delivery, so its own are checked again under its lock.
    ended = {each.pk for each in deliveries if each.finished_at}
    busy = {sender for pk, sender in senders.items() if pk not in ended}
    free = [each for each in tickets.values() if each.pk not in busy]
    now = timezone.now()
    for chunk in families.chunks([*free, *(d for d in deliveries if senders[d.pk] not in busy)]):
        erasure.forget(chunk, now)
    return len(free)


def _delete(old: QuerySet[Any], ids: list[Any]) -> int:
    with sqlite_batch_lock():
        return write(partial(_delete_unlocked, old, ids))


def _delete_unlocked(old: QuerySet[Any], ids: list[Any]) -> int:
    # Still old: a pass may have folded into one of these since they were read.
    still = old.filter(pk__in=ids).select_for_update(skip_locked=True)
    locked = list(still.values_list("pk", flat=True))
    return int(old.model._base_manager.filter(pk__in=locked).delete()[0])


def _by_id(rows: QuerySet[Any]) -> Iterator[list[Any]]:
    ids = rest = rows.order_by("pk").values_list("pk", flat=True)
    while batch := list(rest[:BATCH]):
        yield batch
        rest = ids.filter(pk__gt=batch[-1])


def _unused_series() -> Iterator[list[int]]:
    """The series of snapshots that have no pass left. Nothing is ever added to such a series."""
    has_pass = Exists(Pass.objects.filter(pk=OuterRef("pk")))
    ids = rest = Snapshot.objects.order_by("series").values_list("series", flat=True).distinct()
    while batch := list(rest[:BATCH]):
        used = set(ids.filter(has_pass, series__in=batch))
        yield [series for series in batch if series not in used]
        rest = ids.filter(series__gt=batch[-1])


def _pages_of_passes() -> Iterator[list[Any]]:
    """Every pass, ticket by ticket and newest first, along the index `pass_ticket`."""
    columns = ("id", "ticket_id", "stay", "last_at", "ending")
    rows = Pass.objects.order_by("-ticket_id", "-id").values_list(*columns, named=True)
    return _pages(
        rows,
        lambda last: Q(ticket=last.ticket_id, pk__lt=last.id),
        lambda last: Q(ticket__lt=last.ticket_id),
    )


def _old_passes(cutoffs: _Cutoffs) -> Iterator[list[int]]:
    ticket, seen, latest = None, 0, (0, cutoffs.usual)
    for page in _pages_of_passes():
        old = []
        for row in page:
            if row.ticket_id != ticket:
                ticket, seen = row.ticket_id, 0
            # The next pass may fold into the newest row. The diagnosis reads that one too, unless
            # it is the late report of a pass that had lost its lease.
            is_latest = not seen or (seen < RECENT_PASSES and (row.stay, row.last_at) > latest)
            if is_latest:
                latest = (row.stay, row.last_at)
            seen += 1
            if row.last_at < (cutoffs.errors if row.ending == ERROR else cutoffs.usual):
                old.append((row.id, row.ticket_id, is_latest))
        troubled, finished = _states({of for _, of, _ in old})
        yield [pk for pk, of, last in old if of not in troubled and (of in finished or not last)]


def _states(ids: set[int]) -> tuple[set[int], set[int]]:
    """Of these tickets, the ids of those in an open incident, and of those that are finished."""
    troubled, finished = set(), set()
    rows = Ticket.objects.filter(pk__in=ids).values_list(
        "pk", "type", "status", "due_at", "trouble"
    )
    for pk, type_name, status, due_at, trouble in rows:
        declared = registry.find(type_name)
        if trouble:
            troubled.add(pk)
        if not due_at and declared and status in declared.statuses and declared.is_finished(status):
            finished.add(pk)
    return troubled, finished


def _pages(
    rows: QuerySet[Any, Any], tied: Callable[[Any], Q], beyond: Callable[[Any], Q]
) -> Iterator[list[Any]]:
    """Page through rows that are ordered by a column and then by id. Given a page's last row,
    `tied` finds the later rows with the same value in that column, and `beyond` the rest.

    They are two queries, since with an OR the database would read the tied rows again, and a
    million adopted tickets may have finished at one instant.
    """
    page = list(rows[:BATCH])
    while page:
        yield page
        last = page[-1]
        page = list(rows.filter(tied(last))[:BATCH])
        if len(page) < BATCH:
            page += rows.filter(beyond(last))[: BATCH - len(page)]
