"""Leasing a batch of due tickets to a worker."""

import random
import secrets
from datetime import datetime, timedelta
from typing import Any, cast

import msgspec
from django.db import connection
from django.db.models import F
from django.db.models.expressions import RawSQL
from django.utils import timezone

from blocks.contract import split_queue
from handlers.record import Record
from handlers.wire import Claim, Leased, Report, Reports
from tickets.declaring import conf, registry
from tickets.engine import contexts, incidents, reports
from tickets.engine.changes import Changes
from tickets.engine.sql import CompiledQuery, Slot
from tickets.engine.transactions import batch_limit, turn, write
from tickets.errors import TicketError
from tickets.models import Queue, Ticket

MAX_BACKOFF_SECONDS = 3600
# The most that JavaScript reads exactly, so that a pass can be run again from a page.
SEED_BITS = 53

# It leases nothing if any of the tickets has lost a lease: `_lease` deals with those.
_leasing = CompiledQuery(
    lambda: Ticket.objects.annotate(version=RawSQL("version", ())),
    """
    WITH due AS (
        SELECT id, lease <> '' OR alone AS troubled FROM tickets_ticket
        WHERE type = %s AND status = %s AND due_at <= %s AND NOT paused
        ORDER BY due_at LIMIT %s FOR NO KEY UPDATE SKIP LOCKED
    ), tickets_ticket AS (
        UPDATE tickets_ticket t SET lease = %s, due_at = %s, leased_wake_count = wake_count
        FROM tickets_queue q
        WHERE t.id = ANY(ARRAY(SELECT id FROM due)) AND NOT EXISTS (SELECT FROM due WHERE troubled)
            AND q.name = %s AND NOT q.paused AND q.active_id IS NOT NULL
            AND (%s OR set_config('synchronous_commit', 'off', true) = 'off')
        RETURNING t.*, q.active_id AS version
    )
    """,
    [
        Slot(name)
        for name in ("type", "status", "now", "limit", "lease", "until", "queue", "durable")
    ],
)


def claim(queue: str, limit: int) -> Claim:
    type_name, _ = split_queue(queue)
    ticket_type = registry.find(type_name)
    if ticket_type is None:
        return Claim(queue, timezone.now())
    # A lease that a crash of the database undoes is merely stale. But an outside call does not
    # ask, so its lease must last, or a second worker could make it at the same time.
    durable = bool(ticket_type.operations)
    limit = batch_limit(limit)
    batch, tickets = _lease_at_once(queue, limit, durable) or _lease_in_steps(queue, limit)
    if not tickets:
        return batch
    batch.contract = registry.contract_digest()
    batch.settings = ticket_type.setting_values()
    # After the wake counts were noted: a change that the context misses has yet to raise them.
    broken = []
    for ticket, context in zip(tickets, contexts.read(ticket_type, tickets), strict=True):
        if isinstance(context, msgspec.Raw):
            encoded = cast(dict[str, Any], context)
            seed = random.getrandbits(SEED_BITS)
            batch.tickets.append(Leased(ticket.pk, ticket.stay, seed, encoded, ticket.trace))
        else:
            broken.append(_unreadable(ticket, context))
    if broken:
        shared = (queue, batch.lease, batch.version, batch.now, batch.settings)
        reports.record(Reports(*shared, worker="backend", digest="", reports=broken))
    return batch


def _offer(queue: str) -> tuple[Claim, datetime]:
    """A claim with a new lease, and when that ends."""
    now, seconds = timezone.now(), conf.value(conf.LEASE_SECONDS)
    batch = Claim(queue, now, lease=secrets.token_hex(12), lease_seconds=seconds)
    return batch, now + timedelta(seconds=seconds)


def _lease_at_once(queue: str, limit: int, durable: bool) -> tuple[Claim, list[Ticket]] | None:
    """The usual claim, in one statement. None if it has leased nothing."""
    if connection.vendor != "postgresql":
        return None
    type_name, status = split_queue(queue)
    batch, until = _offer(queue)
    given = {"type": type_name, "status": status, "queue": queue, "durable": durable}
    tickets = _leasing(**given, now=batch.now, limit=limit, lease=batch.lease, until=until)
    if not tickets:
        return None
    batch.version, batch.more = tickets[0].version, len(tickets) == limit
    return batch, tickets


def _lease_in_steps(queue: str, limit: int) -> tuple[Claim, list[Ticket]]:
    running = Queue.objects.filter(name=queue, paused=False)
    version = running.values_list("active", flat=True).first()
    if version is None:
        return Claim(queue, timezone.now()), []
    with turn():
        batch, tickets = write(lambda: _lease(queue, limit))
    batch.version = version
    return batch, tickets


def _lease(queue: str, limit: int) -> tuple[Claim, list[Ticket]]:
    type_name, status = split_queue(queue)
    batch, until = _offer(queue)
    now = batch.now
    due = list(
        Ticket.objects.select_for_update(no_key=True, skip_locked=True)
        .filter(type=type_name, status=status, due_at__lte=now, paused=False)
        .order_by("due_at")[:limit]
    )
    changes = Changes(now)
    if lost := [ticket for ticket in due if ticket.lease]:
        for ticket in lost:
            _note_lost_lease(ticket, changes)
        changes.save()
        return Claim(queue, now, more=True), []
    chosen = due[:1] if due and due[0].alone else [ticket for ticket in due if not ticket.alone]
    if chosen:
        Ticket.objects.filter(pk__in=[ticket.pk for ticket in chosen]).update(
            lease=batch.lease, due_at=until, leased_wake_count=F("wake_count")
        )
    batch.more = len(due) == limit or len(chosen) < len(due)
    return batch, chosen


def _note_lost_lease(ticket: Ticket, changes: Changes) -> None:
    """Any ticket of a lost batch may have killed the process, so each now runs alone. Only a
    lease that it loses alone counts against it."""
    if not ticket.alone:
        changes.update(ticket, lease="", alone=True)
        return
    losses = ticket.lost_leases + 1
    backoff = min(conf.value(conf.LEASE_SECONDS) * 2 ** min(losses - 1, 30), MAX_BACKOFF_SECONDS)
    due_at, trouble = changes.now + timedelta(seconds=backoff), ticket.trouble
    if losses >= conf.value(conf.INCIDENT_AFTER):
        cause = incidents.cause(ticket.queue, incidents.LEASE_LOST)
        example = f"{losses} passes in a row on ticket {ticket.pk} never reported back."
        trouble = changes.trouble(ticket, cause, example)
    changes.update(
        ticket,
        lease="",
        lost_leases=losses,
        last_ending="processing_error",
        due_at=due_at,
        trouble=trouble,
    )
    changes.due(ticket.queue, ticket.pk, due_at)


def _unreadable(ticket: Ticket, error: TicketError) -> Report:
    record = Record("processing_error", error_code=error.code, error=error.detail)
    context = {"ticket": contexts.ticket_fields(registry.get(ticket.type), ticket)}
    return Report(ticket.pk, ticket.stay, 0, context, record)
