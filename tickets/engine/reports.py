"""Reports: a worker says how its passes ended, and their tickets are released.

`due` decides when each ticket is next due, and `passes` stores the record of each pass.
"""

import logging
from collections.abc import Container, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone
from msgspec.structs import replace

from blocks.contract import split_queue
from handlers import tracing
from handlers.record import CHILDREN, Acted, Record
from handlers.wire import Report, Reports
from tickets.declaring import conf, registry
from tickets.engine import (
    calls,
    due,
    effects,
    gathering,
    incidents,
    isolation,
    lines,
    passes,
    settings,
    watchdog,
)
from tickets.engine.changes import Changes
from tickets.engine.sql import CompiledQuery, Slot
from tickets.engine.tasks import asking
from tickets.engine.tasks.effects import plan_escalation
from tickets.engine.transactions import (
    is_busy,
    is_conflict,
    is_not_the_apps_fault,
    is_outage,
    lock_tickets,
    sqlite_batch_lock,
    write,
)
from tickets.errors import TicketError
from tickets.models import Queue, Ticket

logger = logging.getLogger(__name__)

Unsaved = isolation.Busy | None
"""For one report: why another transaction kept it from being written, if one did."""


class _Present(NamedTuple):
    """What holds for a queue when its reports arrive."""

    replaced: bool
    """The passes ran a version, or read a setting's value, that has been replaced since."""
    timing: due.Timing


# A queue's active version and settings, provided that the reported version is one of that queue's.
_serving = CompiledQuery(
    lambda: Queue.objects.filter(name=Slot("queue"), versions=Slot("version")).values_list(
        "active", settings.stored(Slot("type"))
    )
)


def record(batch: Reports) -> None:
    """Record every pass, and release each ticket whose lease still holds."""
    present = _present(batch)
    if len({report.ticket for report in batch.reports}) < len(batch.reports):
        raise TicketError("bad_request", "A batch holds at most one report for each ticket.")
    # A report dated in the future would sort as the ticket's latest pass for ever.
    batch.now = min(batch.now, timezone.now())
    with sqlite_batch_lock():
        unsaved = _write_each(batch, batch.reports, present)
    if any(unsaved):
        raise isolation.Busy("Another transaction held a ticket, so its report is not kept.")


def release_unrecorded(ticket: Ticket, report: Report, timing: due.Timing) -> None:
    """Do to a locked, leased ticket what its report would, but store no pass: for a rehearsal."""
    changes = Changes(timezone.now())
    values = _commit_effects(ticket, report, changes.now, asking.alone)
    _release(ticket, report, values, _Present(False, timing), changes)
    changes.save()


def _present(batch: Reports) -> _Present:
    type_name = split_queue(batch.queue)[0]
    # The queue may have moved to its next name, and a refused report would lose its answers.
    queues = registry.queue_names(batch.queue)
    rows = [row for q in queues for row in _serving(queue=q, version=batch.version, type=type_name)]
    if not rows:
        raise TicketError("bad_request", f"{batch.queue} has no version {batch.version}.")
    # There is no active version if the handler was withdrawn during these passes.
    active, text = rows[0]
    replaced, timing = active != batch.version, due.Timing.from_settings()
    if ticket_type := registry.find(type_name):
        state = settings.decode(text)
        replaced = replaced or settings.outdate(ticket_type, state, active, batch.settings)
        timing = timing.for_type(settings.values(ticket_type, state))
    return _Present(replaced, timing)


def _write_each(batch: Reports, reports: Sequence[Report], present: _Present) -> list[Unsaved]:
    return isolation.write_each(
        reports,
        lambda some: _write_watched(batch, some, present),
        lambda report, error: _retry_without_effects(batch, report, present, error),
        patience=conf.value(conf.LOCK_TIMEOUT),
    )


def _write_watched(batch: Reports, reports: Sequence[Report], present: _Present) -> list[Unsaved]:
    """Write the reports, and again without the effects of any whose child's creator hangs."""

    def work(watch: watchdog.Watch) -> list[Unsaved]:
        return write(lambda: _write(batch, reports, present, watch))

    while any(each.record.effects and each.record.effects.spawns for each in reports):
        try:
            return watchdog.run(work, leave_behind=True)
        except watchdog.Overran as error:
            [report] = (each for each in reports if each.ticket == error.ticket)
            detail = f"Creating its children took more than {watchdog.limit():g} s."
            _drop_effects(report, TicketError(isolation.SPAWN_TIMEOUT, detail))
    return work(watchdog.Watch())  # No creator runs, so it needs no second thread.


def _write(
    batch: Reports, reports: Sequence[Report], present: _Present, watch: watchdog.Watch
) -> list[Unsaved]:
    # A report without its lease changes nothing, unless it has answers to keep.
    lease = None if any(report.record.calls for report in reports) else batch.lease
    locked = lock_tickets([report.ticket for report in reports], lease=lease, wait=False)
    passed_over = _passed_over(reports, locked, lease)
    # The queue is checked here. In the query, it could make the database walk the queue's index.
    in_queue = {pk: ticket for pk, ticket in locked.items() if ticket.queue == batch.queue}
    changes = Changes(timezone.now())
    released, joining, ask = [], {}, asking.together(in_queue)
    with gathering.until_the_end(in_queue):
        for report in reports:
            ticket = in_queue.get(report.ticket)
            if not ticket or ticket.stay != report.stay or ticket.erased_at:
                continue
            if ticket.holds(batch.lease, changes.now):
                values = watch.step(ticket.pk, _commit_effects, ticket, report, changes.now, ask)
                _release(ticket, report, values, present, changes)
                released.append(report)
                if line := _line_to_join(ticket, report.record):
                    joining[ticket] = line
            else:
                _keep_late_answers(ticket, report, batch.lease, changes)
    changes.save()
    lines.join(joining, changes.now)
    # A ticket that is still leased shows that the first request was not carried out.
    written = released if batch.repeated else reports
    passes.store(batch, [report for report in written if report.ticket not in passed_over])
    return [isolation.PassedOver() if each.ticket in passed_over else None for each in reports]


def _passed_over(reports: Sequence[Report], locked: Container[int], lease: str | None) -> set[int]:
    # A pass that moved its ticket has nothing left to release, so the usual batch asks nothing.
    missing = [r.ticket for r in reports if r.ticket not in locked and r.record.ending != "moved"]
    if not missing:
        return set()
    tickets = Ticket.objects.filter(pk__in=missing, **({} if lease is None else {"lease": lease}))
    return set(tickets.values_list("pk", flat=True))


def _retry_without_effects(
    batch: Reports, report: Report, present: _Present, error: Exception
) -> Unsaved:
    """A report that was not written becomes an error with no effects, and is tried again."""
    if is_conflict(error) or (report.record.calls and is_busy(error)):
        return isolation.Busy()
    if report.record.effects is None:
        # The ticket's lease will run out, which makes the ticket due again.
        logger.error("The report on ticket %d could not be stored", report.ticket, exc_info=error)
        return None
    if not isinstance(error, TicketError):
        logger.error("The effects on ticket %d were not saved", report.ticket, exc_info=error)
        detail = f"Saving it failed with {type(error).__name__}. The backend's log has more."
        error = TicketError(isolation.BUSY if is_busy(error) else "bad_effects", detail)
    _drop_effects(report, error)
    return _write_each(batch, [report], present)[0]


def _drop_effects(report: Report, error: TicketError) -> None:
    report.record = replace(
        report.record,
        ending="processing_error",
        due_at=None,
        effects=None,
        error_code=error.code,
        error=f"Nothing that the pass changed was kept. {error.detail}",
    )


def _release(
    ticket: Ticket, report: Report, values: dict[str, Any], present: _Present, changes: Changes
) -> None:
    """End the pass's lease, and set the ticket's next due time.

    `values` are the columns that its effects changed.
    """
    now, record = changes.now, report.record
    woken = ticket.wake_count != ticket.leased_wake_count
    errors = ticket.errors + 1 if record.ending == "processing_error" else 0
    busy = record.error_code == isolation.BUSY
    hung = record.error_code in isolation.TIMEOUTS
    ended = due.EndedPass(
        ending=record.ending,
        asked_for=record.due_at,
        outdated=woken or present.replaced,
        awaits_ended_children=_awaits_ended_children(ticket, record),
        first_of_stay=not ticket.last_ending,
        spawned="children" in values,
        noted="stay_memory" in values,
        times_busy=errors if busy else 0,
        times_hung=errors if hung else 0,
    )
    values |= calls.keep(ticket, record.facts, values)
    plan_escalation(ticket, record, changes)
    case, due_at = due.after_pass(now, present.timing, ended)
    if ticket.trace and not woken:
        values["trace"] = ""  # The pass that this trace asked for has been made.
    cause = ""
    if errors >= conf.value(conf.INCIDENT_AFTER) and case is not due.Case.BUSY:
        cause = incidents.cause(ticket.queue, record.error_code or "error")
    changes.update(
        ticket,
        lease="",
        due_at=due_at,
        last_ending=_last_ending(ticket, record),
        errors=errors,
        alone=hung or (ticket.alone and record.ending == "stale"),
        lost_leases=0,
        quick_moves=0,
        trouble=changes.set_trouble(ticket, cause, record.error),
        **values,
    )
    if due_at:
        changes.hint_due(ticket.queue, ticket.pk, due_at)


def _keep_late_answers(ticket: Ticket, report: Report, lease: str, changes: Changes) -> None:
    values = calls.keep(ticket, report.record.facts, {})
    if ticket.lease == calls.voided(lease):
        ticket.lease = values["lease"] = ""  # The pass that a pause cut off has ended.
    if values:
        changes.wake(ticket, **values)


def _commit_effects(
    ticket: Ticket, report: Report, now: datetime, ask: asking.Ask
) -> dict[str, Any]:
    """Commit the effects of a pass that ended normally. Returns the ticket's changed columns.

    If the pass has been overtaken, as by an event that it went on without, the report
    becomes stale instead.
    """
    record = report.record
    if not record.effects or record.ending not in ("deferred", "waiting"):
        return {}
    if effects.is_overtaken(ticket, record.effects, now):
        report.record = replace(record, ending="stale", due_at=now)
        return {}
    try:
        with tracing.within(report.trace):
            return effects.commit(ticket, record.effects, now, moving=False, ask=ask)
    except Exception as error:
        # A child's creator is the app's code, whose errors may only look like an outage.
        if is_outage(error) and not is_not_the_apps_fault(error):
            raise RuntimeError("The app's code failed.") from error
        raise


def _awaits_ended_children(ticket: Ticket, record: Record) -> bool:
    counts = ticket.child_counts
    joining = record.ending == "waiting" and CHILDREN in record.awaiting
    return joining and counts["ended"] >= counts["spawned"]


def _line_to_join(ticket: Ticket, record: Record) -> str:
    wanted = record.line and record.ending == "deferred"
    return record.line if wanted and lines.may_use(ticket.queue, record.line) else ""


def _last_ending(ticket: Ticket, record: Record) -> str:
    """The ending, with two kinds of defer told apart, since the desk filters by them."""
    if _line_to_join(ticket, record):
        return lines.IN_LINE
    refused = any(isinstance(s, Acted) and s.answer.result == "refused" for s in record.steps)
    return "refused" if refused and record.ending == "deferred" else record.ending
