"""Leasing a batch of due tickets to a worker."""

import random
import secrets
from datetime import timedelta
from functools import cache
from typing import Any, cast

import msgspec
from django.db.models import CharField, DateTimeField
from django.utils import timezone

from blocks.contract import split_queue
from handlers.record import Record
from handlers.wire import Claim, Leased, Report, Reports
from tickets import conf, registry
from tickets.engine import contexts, incidents, reports, sql
from tickets.engine.changes import Changes
from tickets.engine.sql import Canned, Slot
from tickets.engine.transactions import batch_limit, turn, write
from tickets.errors import TicketError
from tickets.models import Queue, Ticket

MAX_BACKOFF_SECONDS = 3600
# The most that JavaScript reads exactly, so that a pass can be run again from a page.
SEED_BITS = 53

_active = Canned(
    lambda: Queue.objects.filter(name=Slot("queue", CharField()), paused=False).values_list(
        "active", flat=True
    )
)


@cache
def _due(limit: int) -> Canned:
    return Canned(
        lambda: (
            Ticket.objects.select_for_update(no_key=True, skip_locked=True)
            .filter(
                type=Slot("type", CharField()), status=Slot("status", CharField()), paused=False
            )
            .filter(due_at__lte=Slot("now", DateTimeField()))
            .order_by("due_at")[:limit]
        )
    )


def claim(queue: str, limit: int) -> Claim:
    type_name, _ = split_queue(queue)
    ticket_type = registry.find(type_name)
    [version] = _active(queue=queue) or [None]
    if ticket_type is None or version is None:
        return Claim(queue, timezone.now())
    # A lease that a crash of the database undoes is merely stale. But an outside call does not
    # ask, so its lease must last, or a second worker could make it at the same time.
    durable = bool(ticket_type.operations)
    with turn():
        batch, tickets = write(lambda: _lease(queue, batch_limit(limit)), durable=durable)
    if not tickets:
        return batch
    batch.version = version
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
        shared = (queue, batch.lease, version, batch.now, batch.settings)
        reports.record(Reports(*shared, worker="backend", digest="", reports=broken))
    return batch


def _lease(queue: str, limit: int) -> tuple[Claim, list[Ticket]]:
    type_name, status = split_queue(queue)
    now, seconds = timezone.now(), conf.value(conf.LEASE_SECONDS)
    due = _due(limit)(type=type_name, status=status, now=now)
    changes = Changes(now)
    if lost := [ticket for ticket in due if ticket.lease]:
        for ticket in lost:
            _note_lost_lease(ticket, changes)
        changes.save()
        return Claim(queue, now, more=True), []
    chosen = due[:1] if due and due[0].alone else [ticket for ticket in due if not ticket.alone]
    lease = secrets.token_hex(12)
    if chosen:
        values = {"lease": lease, "due_at": now + timedelta(seconds=seconds)}
        sql.update(Ticket, [t.pk for t in chosen], values, leased_wake_count="wake_count")
    more = len(due) == limit or len(chosen) < len(due)
    return Claim(queue, now, more=more, lease=lease, lease_seconds=seconds), chosen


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
