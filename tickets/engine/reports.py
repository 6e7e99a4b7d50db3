"""The end of a pass: letting go of its ticket. `passes` keeps the record."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils import timezone

from blocks.contract import DEFERRED_RECHECK, split_queue
from handlers.record import Acted, Record
from handlers.wire import Report, Reports
from tickets import conf
from tickets.engine import incidents, passes
from tickets.engine.changes import Changes
from tickets.engine.transactions import lock_tickets, turn, write_each
from tickets.errors import TicketError
from tickets.models import Queue, Ticket

logger = logging.getLogger(__name__)

# A handler that keeps deferring to a time gone by would otherwise spin.
REPEAT_AFTER = timedelta(seconds=1)


def record(batch: Reports) -> None:
    """Record every pass, and release each ticket whose lease still holds."""
    versions = Queue.objects.filter(name=batch.queue, versions=batch.version)
    if (active := versions.values_list("active", flat=True).first()) is None:
        raise TicketError("bad_request", f"{batch.queue} has no version {batch.version}.")
    if len({report.ticket for report in batch.reports}) < len(batch.reports):
        raise TicketError("bad_request", "A batch holds at most one report for each ticket.")
    with turn():
        write_each(batch.reports, lambda some: _write(batch, some, active), _failed)


def _write(batch: Reports, reports: Sequence[Report], active: int) -> list[None]:
    type_name, status = split_queue(batch.queue)
    ids = [report.ticket for report in reports]
    leased = lock_tickets(ids, lease=batch.lease, type=type_name, status=status)
    changes = Changes(timezone.now())
    for report in reports:
        ticket = leased.get(report.ticket)
        if ticket and ticket.stay == report.stay and ticket.holds(batch.lease, changes.now):
            _release(ticket, report.record, active != batch.version, changes)
    changes.save()
    passes.store(batch, reports)
    return [None] * len(reports)


def _failed(report: Report, error: Exception) -> None:
    # Its lease will run out, which makes the ticket due again.
    logger.error("The report on ticket %d could not be stored", report.ticket, exc_info=error)


def _release(ticket: Ticket, record: Record, replaced: bool, changes: Changes) -> None:
    now = changes.now
    due_at: datetime
    if replaced or ticket.wake_count != ticket.leased_wake_count:
        due_at = now  # The pass decided on something that is no longer so.
    elif record.due_at is None:
        due_at = now + timedelta(seconds=conf.value(DEFERRED_RECHECK))
    elif record.due_at <= now:
        due_at = now + REPEAT_AFTER if ticket.last_ending else now
    else:
        due_at = min(record.due_at, now + timedelta(seconds=conf.LARGEST))
    errors = ticket.errors + 1 if record.ending == "processing_error" else 0
    cause = ""
    if errors >= conf.value(conf.INCIDENT_AFTER):
        cause = incidents.cause(ticket.queue, record.error_code or "error")
    changes.update(
        ticket,
        lease="",
        due_at=due_at,
        last_ending=_last_ending(record),
        errors=errors,
        alone=False,
        lost_leases=0,
        quick_moves=0,
        trouble=changes.trouble(ticket, cause, record.error),
    )
    changes.due(ticket.queue, ticket.pk, due_at)


def _last_ending(record: Record) -> str:
    refused = any(isinstance(s, Acted) and s.answer.result == "refused" for s in record.steps)
    return "refused" if refused and record.ending == "deferred" else record.ending
