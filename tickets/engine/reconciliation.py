"""Reconciliation: a worker asks when each of its queues is next due.

That makes up for any lost hint. The request is also the worker's heartbeat, and the backend's
chance to notice settings that were deployed, and to finish wakes, renames, tasks, incidents,
lines and lanes that were left undone.
"""

from datetime import datetime, timedelta

from django.db.models import OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Left, StrIndex, Substr
from django.utils import timezone

from blocks.contract import split_queue
from handlers.wire import Schedule, ScheduleRequest
from tickets.declaring import registry
from tickets.engine import claims, incidents, lanes, lines, renames, settings, wakes
from tickets.engine.sql import CompiledQuery, Slot
from tickets.engine.tasks import upkeep
from tickets.models import HandlerKey, Lane, Queue, Worker

# A worker counts as live for two of its intervals and this, so one late heartbeat is no alarm.
GRACE = timedelta(seconds=5)
FORGET_AFTER = timedelta(days=1)


def reconcile(key: HandlerKey, request: ScheduleRequest) -> Schedule:
    queues = request.queues or key.queues
    if request.leaving:
        Worker.objects.filter(name=request.worker, key=key).delete()
        return Schedule({})
    _heartbeat(key, request, queues)
    settings.reconcile()
    again = renames.move_some() | upkeep.mend_some() | wakes.apply_pending()
    incidents.reconcile()
    advance_at = lines.reconcile()
    running = [queue for queue in running_queues() if queue.name in queues]
    for queue in running:
        if queue.any_lane is not None:
            lanes.sweep(queue)
    times = {queue.name: next_due(queue.name) for queue in running if queue.any_due_at}
    if advance_at:
        # A worker asks again at the time that it is told, which is what advances the line.
        times |= {name: min(at, advance_at) for name, at in times.items() if at and _calls(name)}
    now = timezone.now()
    seconds = {name: max(0.0, (at - now).total_seconds()) for name, at in times.items() if at}
    return Schedule({name: seconds.get(name) for name in queues}, again)


def _running_queues() -> QuerySet[Queue]:
    """With `any_due_at` and `any_lane`, which are None unless the queue has a scheduled ticket, or
    a lane. Most queues have neither, and so need no query of their own."""
    name = OuterRef("name")
    colon = StrIndex(name, Value(":"))
    tickets = claims.scheduled().filter(type=Left(name, colon - 1), status=Substr(name, colon + 1))
    # Each in an index's order. For `Exists`, the database may read the whole table.
    return Queue.objects.running().annotate(
        any_due_at=Subquery(tickets.order_by("lane", "priority", "due_at").values("due_at")[:1]),
        any_lane=Subquery(Lane.objects.filter(queue=name).order_by("name").values("name")[:1]),
    )


running_queues = CompiledQuery(_running_queues)


def next_due(queue: str) -> datetime | None:
    """When the queue next has a ticket to claim. The end of a lease counts too."""
    type_name, status = split_queue(queue)
    return min(_first_due_times(type=type_name, status=status), default=None)


_first_due_times = CompiledQuery(
    lambda: claims.soonest(
        claims.scheduled().filter(type=Slot("type"), status=Slot("status"))
    ).values_list("due_at", flat=True)
)


def _calls(queue: str) -> bool:
    ticket_type = registry.find(split_queue(queue)[0])
    return bool(ticket_type and ticket_type.operations)


def _heartbeat(key: HandlerKey, request: ScheduleRequest, queues: list[str]) -> None:
    now = timezone.now()
    live_until = now + 2 * timedelta(seconds=request.interval) + GRACE
    values = {"key": key, "queues": queues, "seen_at": now, "live_until": live_until}
    values["release"] = request.release
    if not Worker.objects.filter(name=request.worker).update(**values):
        Worker.objects.filter(live_until__lt=now - FORGET_AFTER).delete()
        Worker.objects.bulk_create([Worker(name=request.worker, **values)], ignore_conflicts=True)
