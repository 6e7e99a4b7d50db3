"""The dashboard's figures. Its queries grow with the queues and open tasks, not with tickets."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet, Sum
from django.utils import timezone

from tickets.diagnosis import words
from tickets.diagnosis.queues import QueueState, queue_states
from tickets.engine.claims import by_index, claimable, soonest
from tickets.engine.tasks.stranded import stranded
from tickets.models import Incident, ReviewRequest, Tally, Ticket

COUNT_LIMIT = 10_000
MINUTES = 60
CHART_HEIGHT = 100
ENDINGS = ("moved", "deferred", "waiting", "stale", "processing_error")


@dataclass(frozen=True)
class QueueRow:
    queue: QueueState
    depth: str
    due: str = ""
    errors: str = ""
    oldest: int | None = None
    overdue: str = ""


def figures() -> dict[str, Any]:
    now = timezone.now()
    states = queue_states(now).values()
    rows = [_row(state, now) for state in states]
    with_tasks = (row.queue for row in rows if row.queue.is_task and row.depth != "0")
    counts = ((queue, count_stranded(queue)) for queue in with_tasks)
    return {
        "queues": rows,
        "stranded": [(queue, shown(count)) for queue, count in counts if count],
        "workers": len({worker.name for state in states for worker in state.workers}),
        "incidents": list(Incident.objects.filter(closed_at=None).order_by("opened_at")[:20]),
        "requests": list(ReviewRequest.objects.waiting().outlined()[:20]),
        "chart": _chart(now),
    }


def count_up_to_limit(rows: QuerySet[Any]) -> int:
    """Counting a million rows would take longer than the rest of a page."""
    return rows.order_by().values("pk")[:COUNT_LIMIT].count()


def count_stranded(queue: QueueState) -> int:
    """The tasks of this queue on which nobody is able to act."""
    return len(stranded(queue.type, queue.status.name))


def count_due(tickets: QuerySet[Ticket]) -> int:
    """Count claimable tickets in their indexes' order, so that no table is scanned for them."""
    counts = (part.values("due_at")[:COUNT_LIMIT].count() for part in by_index(tickets))
    return min(sum(counts), COUNT_LIMIT)


def shown_count(rows: QuerySet[Any]) -> str:
    return shown(count_up_to_limit(rows))


def shown(count: int) -> str:
    return f"{count:,}{'+' * (count == COUNT_LIMIT)}"


def _row(queue: QueueState, now: datetime) -> QueueRow:
    tickets = Ticket.objects.filter(type=queue.type.name, status=queue.status.name)
    if not queue.version and not queue.status.handled:
        return QueueRow(queue, shown_count(tickets))
    due = claimable(queue.type.name, queue.status.name, now)
    oldest = soonest(due).first()
    return QueueRow(
        queue,
        depth=shown_count(tickets),
        due=shown(count_due(due)),
        errors=shown_count(tickets.filter(last_ending="processing_error")),
        oldest=oldest.pk if oldest else None,
        overdue=words.span(oldest.due_at or now, now) if oldest else "",
    )


def _chart(now: datetime) -> dict[str, Any]:
    """Stacked bars, one for each minute."""
    first = now.replace(second=0, microsecond=0) - timedelta(minutes=MINUTES - 1)
    minutes = [first + timedelta(minutes=n) for n in range(MINUTES)]
    rows = Tally.objects.filter(minute__gte=first).values_list("minute", "ending")
    counts = {(minute, ending): n for minute, ending, n in rows.annotate(Sum("count"))}
    peak = max(sum(counts.get((minute, each), 0) for each in ENDINGS) for minute in minutes)
    bars = []
    for x, minute in enumerate(minutes):
        top = float(CHART_HEIGHT)
        for ending in ENDINGS:
            if count := counts.get((minute, ending)):
                height = CHART_HEIGHT * count / peak
                top -= height
                title = f"{timezone.localtime(minute):%H:%M}: {count} {ending}"
                shape = {"x": str(x), "y": f"{top:.2f}", "height": f"{height:.2f}"}
                bars.append({**shape, "ending": ending, "title": title})
    totals = {each: sum(counts.get((minute, each), 0) for minute in minutes) for each in ENDINGS}
    legend = [(each, each.replace("_", " "), f"{total:,}") for each, total in totals.items()]
    return {"bars": bars, "peak": f"{peak:,}", "legend": legend, "start": first}
