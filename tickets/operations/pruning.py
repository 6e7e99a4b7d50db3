"""Deleting what grows without bound and is not history.

Each table is walked once, and each batch is a short transaction that skips locked rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.apps import apps
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from tickets.declaring import registry
from tickets.diagnosis.facts import RECENT_PASSES
from tickets.engine.transactions import sqlite_batch_lock, write
from tickets.models import Incident, Pass, Snapshot, Tally, Ticket

BATCH = 500
ERROR = "processing_error"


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
    if apps.is_installed("django.contrib.sessions"):
        sessions = apps.get_model("sessions", "Session")._default_manager
        yield "expired logins", sweep(sessions.filter(expire_date__lt=now))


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
    page = list(rows[:BATCH])
    while page:
        yield page
        last = page[-1]
        # Two queries, since with an OR the database would read this ticket's rows again.
        page = list(rows.filter(ticket=last.ticket_id, pk__lt=last.id)[:BATCH])
        if len(page) < BATCH:
            page += rows.filter(ticket__lt=last.ticket_id)[: BATCH - len(page)]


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
