"""The end of a pass: letting go of its ticket. `passes` keeps the record."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils import timezone
from msgspec.structs import replace

from blocks.contract import DEFERRED_RECHECK
from handlers import tracing
from handlers.record import CHILDREN, Acted, Record
from handlers.wire import Report, Reports
from tickets.declaring import conf
from tickets.engine import effects, incidents, passes
from tickets.engine.changes import Changes
from tickets.engine.sql import CompiledQuery, Slot
from tickets.engine.transactions import lock_tickets, turn, write_each
from tickets.errors import TicketError
from tickets.models import Queue, Ticket

logger = logging.getLogger(__name__)

# A handler that keeps deferring to a time gone by would otherwise spin. One that spawns
# its children a part at a time is not spinning.
REPEAT_AFTER = timedelta(seconds=1)

_active = CompiledQuery(
    lambda: Queue.objects.filter(name=Slot("queue"), versions=Slot("version")).values_list(
        "active", flat=True
    )
)


def record(batch: Reports) -> None:
    """Record every pass, and release each ticket whose lease still holds."""
    [active] = _active(queue=batch.queue, version=batch.version) or [None]
    if active is None:
        raise TicketError("bad_request", f"{batch.queue} has no version {batch.version}.")
    if len({report.ticket for report in batch.reports}) < len(batch.reports):
        raise TicketError("bad_request", "A batch holds at most one report for each ticket.")
    batch.now = min(batch.now, timezone.now())  # Or it would stay the latest pass for ever.
    with turn():
        _write_each(batch, batch.reports, active)


def _write_each(batch: Reports, reports: Sequence[Report], active: int) -> None:
    write_each(
        reports,
        lambda some: _write(batch, some, active),
        lambda report, error: _failed(batch, report, active, error),
    )


def _write(batch: Reports, reports: Sequence[Report], active: int) -> list[None]:
    locked = lock_tickets([report.ticket for report in reports], lease=batch.lease)
    # Not in the query, or the database may walk the whole queue's index for every batch.
    leased = {pk: ticket for pk, ticket in locked.items() if ticket.queue == batch.queue}
    changes = Changes(timezone.now())
    for report in reports:
        ticket = leased.get(report.ticket)
        if ticket and ticket.stay == report.stay and ticket.holds(batch.lease, changes.now):
            _release(ticket, report, active != batch.version, changes)
    changes.save()
    passes.store(batch, reports)
    return [None] * len(reports)


def _failed(batch: Reports, report: Report, active: int, error: Exception) -> None:
    if report.record.effects is None:
        # Its lease will run out, which makes the ticket due again.
        logger.error("The report on ticket %d could not be stored", report.ticket, exc_info=error)
        return
    if not isinstance(error, TicketError):
        logger.error("The effects on ticket %d were not saved", report.ticket, exc_info=error)
        detail = f"Saving it failed with {type(error).__name__}. The backend's log has more."
        error = TicketError("bad_effects", detail)
    report.record = replace(
        report.record,
        ending="processing_error",
        due_at=None,
        effects=None,
        error_code=error.code,
        error=f"Nothing that the pass changed was kept. {error.detail}",
    )
    _write_each(batch, [report], active)


def _release(ticket: Ticket, report: Report, replaced: bool, changes: Changes) -> None:
    now, record, values = changes.now, report.record, {}
    if (pending := record.effects) and record.ending in ("deferred", "waiting"):
        if effects.is_overtaken(ticket, pending, now):
            record = report.record = replace(record, ending="stale", due_at=now)
        else:
            with tracing.within(report.trace):
                values = effects.commit(ticket, pending, now, moving=False)
    if ticket.trace and ticket.wake_count == ticket.leased_wake_count:
        values["trace"] = ""
    due_at: datetime | None
    if replaced or ticket.wake_count != ticket.leased_wake_count:
        due_at = now  # The pass decided on something that is no longer so.
    elif _awaits_no_child(ticket, record):
        # No child's end will wake it. A pass that has noted its spawns gets past them next time.
        spinning = ticket.last_ending and "stay_memory" not in values
        due_at = now + REPEAT_AFTER if spinning else now
    elif record.due_at is None:
        recheck = now + timedelta(seconds=conf.value(DEFERRED_RECHECK))
        due_at = None if record.ending == "waiting" else recheck
    elif record.due_at <= now:
        spinning = ticket.last_ending and "children" not in values
        due_at = now + REPEAT_AFTER if spinning else now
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
        **values,
    )
    if due_at:
        changes.due(ticket.queue, ticket.pk, due_at)


def _awaits_no_child(ticket: Ticket, record: Record) -> bool:
    """A pass takes its spawns for new children, but their keys may be those of ended ones."""
    counts = ticket.child_counts
    joining = record.ending == "waiting" and CHILDREN in record.awaiting
    return joining and counts["ended"] >= counts["spawned"]


def _last_ending(record: Record) -> str:
    refused = any(isinstance(s, Acted) and s.answer.result == "refused" for s in record.steps)
    return "refused" if refused and record.ending == "deferred" else record.ending
