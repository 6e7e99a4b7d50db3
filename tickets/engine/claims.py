"""Claims: leasing a batch of a queue's due tickets to a worker.

What a claim takes is stated once, in four steps:

1. `serving_version`: whether the queue gives out leases at all.
2. `claimable`: which of its tickets may be claimed.
3. `_lock_first`: which come first. Lanes take turns; with none, those that have been due longest.
4. The batch is the first of those. Only if one of them is `_UNUSUAL` does `_choose` take fewer.

`_lease_in_steps` follows them. `_lease_at_once` is a shortcut for PostgreSQL, whose SQL is made
from the same querysets, and which leaves lanes and unusual tickets to the other.
"""

import random
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from typing import Any, cast

import msgspec
from django.db import connection
from django.db.models import F, Q, QuerySet, Subquery
from django.db.models.expressions import RawSQL
from django.db.models.lookups import IsNull
from django.utils import timezone

from blocks.contract import split_queue
from handlers.record import Record
from handlers.wire import MAX_BATCH, Claim, Leased, Report, Reports
from tickets.declaring import conf, registry
from tickets.engine import (
    contexts,
    due,
    incidents,
    isolation,
    lanes,
    leases,
    lines,
    reports,
    settings,
)
from tickets.engine.changes import Changes
from tickets.engine.django_internals import Compilation
from tickets.engine.sql import CompiledQuery, Slot, Unseen, among
from tickets.engine.transactions import after_commit, batch_limit, sqlite_batch_lock, write
from tickets.errors import Stale, TicketError
from tickets.models import Queue, Ticket
from tickets.models.tickets import LANED, PLAIN

TASK_BATCH = 20
"""The most tasks in one claim. A reminder writes a mail for each member of a group while the
batch's tickets are locked, and a calendar makes a whole weekend's reminders due at one instant."""

# The most bits that JavaScript reads exactly, so that a page can run a pass again with its seed.
SEED_BITS = 53

_Leased = tuple[Claim, list[Ticket], str | None]
"""A claim, the tickets that it has leased, and the row of their type's settings."""


def serving_version(queue: str | Slot) -> QuerySet[Any, Any]:
    """The id of the queue's active version. There is no row if it has none, or is paused."""
    return Queue.objects.filter(name=queue).running().values_list("active_id", flat=True)


def scheduled() -> QuerySet[Ticket]:
    """The tickets, of any queue, that are claimable now or will be as time passes."""
    return Ticket.objects.filter(due_at__isnull=False, paused=False)


def claimable(type_name: str | Slot, status: str | Slot, now: datetime | Slot) -> QuerySet[Ticket]:
    """The tickets of a queue that a claim may take. The one that has been due longest is first.

    A leased ticket is not among them until its lease ends, since that is its due time. A claim
    passes over any that another transaction has locked.
    """
    return scheduled().filter(type=type_name, status=status, due_at__lte=now).order_by("due_at")


def by_index(tickets: QuerySet[Ticket]) -> tuple[QuerySet[Ticket], QuerySet[Ticket]]:
    """Split a queue's scheduled tickets into the two parts that an index holds by due time. No
    index holds both, since each part must be found without a walk through the other."""
    return tickets.filter(PLAIN), tickets.filter(LANED)


def soonest(tickets: QuerySet[Ticket]) -> QuerySet[Ticket]:
    """A query whose first row is the earliest due of a queue's scheduled `tickets`."""
    firsts = [Subquery(part.values("pk")[:1]) for part in by_index(tickets.order_by("due_at"))]
    return Ticket.objects.filter(pk__in=firsts).order_by("due_at")


def _longest_due_lane(tickets: QuerySet[Ticket]) -> Subquery:
    """The lane of the first laned ticket among claimable `tickets`. NULL if they are all plain."""
    return Subquery(tickets.filter(LANED).values("lane")[:1])


def _lock_first(queue: str, now: datetime, limit: int, laned: bool) -> tuple[list[Any], list[str]]:
    """Lock the tickets that come first. Returns them in order, and the lanes whose turn it was."""
    tickets = claimable(*split_queue(queue), now)
    parts = [part.select_for_update(no_key=True, skip_locked=True) for part in by_index(tickets)]
    if not laned:
        return list(parts[0].annotate(unusual=_UNUSUAL)[:limit]), []
    names = lanes.in_turn(queue, now, limit)
    ids = lanes.share(queue, names, now, limit)
    if len(ids) < limit:
        # Another claim may have emptied those lanes, or a lane may have lost its row.
        longest_due = [lane for part in parts for [lane] in part.values_list("lane")[:limit]]
        if others := [name for name in dict.fromkeys(longest_due) if name not in names]:
            ids += lanes.share(queue, others, now, limit - len(ids))
            names += others
    by_id = {ticket.pk: ticket for ticket in _read(ids=ids)}
    return [by_id[pk] for pk in ids], names


_UNUSUAL = Q(alone=True) | ~Q(lease="")
"""A claimable ticket that cannot simply join a batch: it has just lost a lease, or runs alone."""

_read = CompiledQuery(lambda: Ticket.objects.filter(among("pk")).annotate(unusual=_UNUSUAL))


def _choose(first: list[Ticket]) -> list[Ticket]:
    """Which of the first claimable tickets form the batch, when some are unusual.

    A ticket that has lost a lease may be one that kills its process, so it runs alone: at once if
    it is first, and otherwise in a later claim.
    """
    if first and first[0].alone:
        return first[:1]
    return [ticket for ticket in first if not ticket.alone]


def _served(names: list[str], first: list[Ticket], chosen: list[Ticket]) -> set[str]:
    """Which lanes have had their turn. One whose ticket `_choose` left out keeps its place, so that
    it comes to be first, and that ticket can run alone."""
    waiting = {ticket.lane for ticket in set(first) - set(chosen)}
    return set(names) - waiting | {ticket.lane for ticket in first[:1]}


def claim(queue: str, limit: int) -> Claim:
    """Lease up to `limit` tickets, and give each with its context."""
    ticket_type = registry.find(split_queue(queue)[0])
    if ticket_type is None:
        return Claim(queue, timezone.now())
    # If a crash of the database undoes a lease, the pass's writes are stale, which does no harm.
    # But an outside call is not fenced, so a second worker could make it at the same time.
    durable = bool(ticket_type.operations)
    if ticket_type.tasks and split_queue(queue)[1] in ticket_type.tasks:
        limit = min(limit, TASK_BATCH)
    limit = batch_limit(min(limit, MAX_BATCH))
    batch, tickets, state = _lease_at_once(queue, limit, durable) or _lease_in_steps(queue, limit)
    if not tickets:
        return batch
    batch.contract = registry.contract_digest()
    batch.settings = settings.for_claim(ticket_type, state)
    if ticket_type.operations:
        batch.held_up = lines.held_up()
    # The lease noted each wake count before the contexts are read here. So a change that a context
    # misses will raise the count afterwards, and earn another pass.
    broken = []
    for ticket, context in zip(tickets, contexts.read(ticket_type, tickets), strict=True):
        if isinstance(context, msgspec.Raw):
            encoded = cast(dict[str, Any], context)
            seed = random.getrandbits(SEED_BITS)
            batch.tickets.append(Leased(ticket.id, ticket.stay, seed, encoded, ticket.trace))
        else:
            broken.append(_report_unreadable_context(ticket, context))
    if broken:
        shared = (queue, batch.lease, batch.version, batch.now, batch.settings)
        # If one is locked, its lease runs out. The others are leased, and must reach the worker.
        with suppress(isolation.Busy):
            reports.record(Reports(*shared, worker="backend", digest="", reports=broken))
    return batch


def _new_lease(queue: str) -> tuple[Claim, datetime | None]:
    """A claim with the stem of a lease and no tickets yet, and the time when the lease ends."""
    now, timing = timezone.now(), due.Timing.from_settings()
    seconds = timing.lease.total_seconds()
    batch = Claim(queue, now, lease=leases.new_stem(), lease_seconds=seconds)
    return batch, due.under_lease(now, timing).at


def _lease_in_steps(queue: str, limit: int) -> _Leased:
    lane = _longest_due_lane(claimable(*split_queue(queue), timezone.now()))
    state = settings.stored(split_queue(queue)[0])
    serving = serving_version(queue).values_list("active_id", lane, state).first()
    if serving is None:
        return Claim(queue, timezone.now()), [], None
    version, lane, state_text = serving
    with sqlite_batch_lock():
        if lane is not None:
            # No writer gives plain tickets a turn, and a crash may have kept one from the other.
            lanes.enter(queue, [lanes.DEFAULT, lane])
        batch, tickets = write(lambda: _lock_and_lease(queue, version, limit, lane is not None))
    batch.version = version
    return batch, tickets, state_text


def _lock_and_lease(
    queue: str, version: int, limit: int, laned: bool
) -> tuple[Claim, list[Ticket]]:
    batch, until = _new_lease(queue)
    batch.lease += str(version)
    first, names = _lock_first(queue, batch.now, limit, laned)
    if lost := [ticket for ticket in first if ticket.lease]:
        # Recording the losses changes which tickets are claimable, so the worker must ask again.
        _record_lost_leases(lost, batch.now)
        return Claim(queue, batch.now, more=True), []
    chosen = _choose(first) if any(ticket.unusual for ticket in first) else first
    if chosen:
        Ticket.objects.filter(pk__in=[ticket.pk for ticket in chosen]).update(
            lease=batch.lease, due_at=until, leased_wake_count=F("wake_count")
        )
    if names:
        after_commit(partial(lanes.renew, queue, _served(names, first, chosen), served=True))
    batch.more = len(first) == limit or len(chosen) < len(first)
    return batch, chosen


def _lease_at_once(queue: str, limit: int, durable: bool) -> _Leased | None:
    """The usual claim, in one statement. Returns None if it has leased nothing."""
    if connection.vendor != "postgresql":
        return None
    type_name, status = split_queue(queue)
    batch, until = _new_lease(queue)
    given = {"type": type_name, "status": status, "queue": queue, "durable": durable}
    tickets = _one_statement()(**given, now=batch.now, limit=limit, lease=batch.lease, until=until)
    if not tickets:
        return None
    batch.version, batch.more = tickets[0].version, len(tickets) == limit
    batch.lease = tickets[0].lease
    return batch, tickets, tickets[0].settings


@cache
def _one_statement() -> CompiledQuery:
    """The statement leases nothing if a laned ticket is due, or one of the first is unusual.

    Its UPDATE has the table's name, so that the ORM's SELECT after it reads the leased rows.
    For a limit that it cannot see, the planner expects to read a tenth of the rows, and so walks
    the index. The second limit keeps that estimate too low for the JIT compiler in a huge table.
    """
    tickets = claimable(Unseen("type"), Unseen("status"), Unseen("now"))
    plain = tickets.filter(PLAIN, IsNull(_longest_due_lane(tickets), True))
    first = Compilation(plain.values("id", unusual=_UNUSUAL))
    version = Compilation(serving_version(Slot("queue")))
    return CompiledQuery(
        lambda: Ticket.objects.annotate(
            version=RawSQL("version", ()), settings=settings.stored(Slot("type"))
        ),
        f"""
        WITH first AS (
            SELECT * FROM ({first.sql} LIMIT (SELECT %s) FOR NO KEY UPDATE SKIP LOCKED) AS due
            LIMIT {MAX_BATCH}
        ),
        tickets_ticket AS (
            UPDATE tickets_ticket t
            SET lease = %s::text || serving.version, due_at = %s, leased_wake_count = wake_count
            FROM ({version.sql}) AS serving (version)
            WHERE t.id = ANY(ARRAY(SELECT id FROM first))
                AND NOT EXISTS (SELECT FROM first WHERE unusual)
                AND (%s OR set_config('synchronous_commit', 'off', true) = 'off')
            RETURNING t.*, serving.version
        )
        """,
        [
            *first.parameters,
            *map(Slot, ("limit", "lease", "until")),
            *version.parameters,
            Slot("durable"),
        ],
    )


def _record_lost_leases(tickets: list[Ticket], now: datetime) -> None:
    """Any ticket of a lost batch may have killed the process, so each runs alone from now on. Only
    a lease that a ticket loses alone counts against it."""
    changes, timing = Changes(now), due.Timing.from_settings()
    for ticket in tickets:
        losses = ticket.lost_leases + 1 if ticket.alone else 0
        next_due = due.after_lost_lease(now, timing, due_at=ticket.due_at, losses_alone=losses)
        if next_due.case is due.Case.LOST_IN_BATCH:
            changes.update(ticket, lease="", alone=True)
            continue
        trouble = ticket.trouble
        if losses >= conf.value(conf.INCIDENT_AFTER):
            cause = incidents.cause(ticket.queue, incidents.LEASE_LOST)
            example = f"{losses} passes in a row on ticket {ticket.pk} never reported back."
            trouble = changes.set_trouble(ticket, cause, example)
        changes.update(
            ticket,
            lease="",
            lost_leases=losses,
            last_ending="processing_error",
            due_at=next_due.at,
            trouble=trouble,
        )
        changes.hint_due(ticket.queue, ticket.pk, next_due.at or now)
    changes.save()


def _report_unreadable_context(ticket: Ticket, error: TicketError) -> Report:
    """The backend's own report on a ticket that no worker can be given."""
    record = Record("processing_error", error_code=error.code, error=error.detail)
    if isinstance(error, Stale):
        record = Record("stale", log=[error.detail], due_at=timezone.now())
    context = {"ticket": contexts.ticket_fields(registry.get(ticket.type), ticket)}
    return Report(ticket.pk, ticket.stay, 0, context, record)
