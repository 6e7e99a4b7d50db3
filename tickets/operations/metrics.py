"""`/metrics`. Each figure comes from the database, so every web process gives the same.

Each query walks an index and stops at a limit, so the cost grows only with the queues and the
open tasks.
"""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet, Sum
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from rest_framework.request import Request
from rest_framework.views import APIView

from handlers.wire import split_line
from tickets.diagnosis.dashboard import COUNT_LIMIT, ENDINGS, count_due, count_stranded
from tickets.diagnosis.queues import QueueState, queue_states
from tickets.engine import lines
from tickets.engine.claims import claimable
from tickets.engine.reconciliation import next_due
from tickets.http.auth import ApplicationTokenAuthentication
from tickets.http.base import ApiMixin
from tickets.models import Incident, Line, Tally, Ticket, Wake

RECENT_MINUTES = 5


def overdue_seconds(queue: str, now: datetime) -> float:
    due_at = next_due(queue)
    return max(0.0, (now - due_at).total_seconds()) if due_at else 0.0


def recent_passes(now: datetime) -> dict[tuple[str, str], int]:
    """By queue and ending, in this minute and the whole ones before it."""
    first = now.replace(second=0, microsecond=0) - timedelta(minutes=RECENT_MINUTES)
    rows = Tally.objects.filter(minute__gte=first).values_list("queue", "ending")
    return {(queue, ending): int(n) for queue, ending, n in rows.annotate(Sum("count"))}


def _count(rows: QuerySet[Any], *order: str) -> int:
    """In an index's order. With none, the database may hope to reach the limit in a table scan."""
    return rows.order_by(*order).values(*order or ("pk",))[:COUNT_LIMIT].count()


def _tickets(queue: QueueState) -> QuerySet[Ticket]:
    return Ticket.objects.filter(type=queue.type.name, status=queue.status.name)


def _by_queue(
    name: str, text: str, queues: list[QueueState], value: Callable[[QueueState], float]
) -> Metric:
    family = GaugeMetricFamily(name, text, labels=["queue"])
    for queue in queues:
        family.add_metric([queue.name], value(queue))
    return family


class Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        every = list(queue_states(now).values())
        # A ticket that waits for a person has a due time too, and is not overdue.
        handled = [queue for queue in every if queue.version or queue.status.handled]
        capped = f"Counted up to {COUNT_LIMIT}."
        yield _by_queue(
            "usher_oldest_overdue_seconds",
            "How long the queue's most overdue ticket has been due.",
            handled,
            lambda queue: overdue_seconds(queue.name, now),
        )
        yield _by_queue(
            "usher_due_tickets",
            f"Tickets that wait for a worker. {capped}",
            handled,
            lambda queue: count_due(claimable(queue.type.name, queue.status.name, now)),
        )
        yield _by_queue(
            "usher_failing_tickets",
            f"Tickets whose latest pass ended in an error. {capped}",
            handled,
            lambda queue: _count(_tickets(queue).filter(last_ending="processing_error")),
        )
        yield _by_queue(
            "usher_tickets",
            f"Tickets in a status that is not final. {capped}",
            every,
            lambda queue: _count(_tickets(queue), "status_entered_at"),
        )
        yield _by_queue(
            "usher_stranded_tasks",
            f"Tasks on which nobody is able to act. {capped}",
            [queue for queue in every if queue.is_task],
            count_stranded,
        )
        yield _by_queue(
            "usher_workers",
            "Live workers that serve the queue.",
            handled,
            lambda queue: len(queue.workers),
        )
        yield _by_queue(
            "usher_queue_paused", "1 if it is paused.", handled, lambda queue: queue.paused
        )
        yield _by_queue(
            "usher_handler_version",
            "The number of the active version, or 0 with none.",
            handled,
            lambda queue: queue.version.number if queue.version else 0,
        )
        yield _by_queue(
            "usher_key_expires_in_seconds",
            "Until the first key of the queue's live workers expires.",
            [queue for queue in handled if _expiries(queue)],
            lambda queue: (min(_expiries(queue)) - now).total_seconds(),
        )
        yield _passes(handled, now)
        yield from _lines(now)
        yield GaugeMetricFamily(
            "usher_open_incidents",
            "Open incidents.",
            _count(Incident.objects.filter(closed_at=None)),
        )
        yield GaugeMetricFamily(
            "usher_pending_wakes", f"Wakes yet to be applied. {capped}", _count(Wake.objects.all())
        )


def _expiries(queue: QueueState) -> list[datetime]:
    return [key.expiry_date for key in queue.keys if key.expiry_date and queue.workers]


def _passes(queues: list[QueueState], now: datetime) -> Metric:
    """This metric is a gauge, because to a counter pruning would look like a restart."""
    text = f"Passes in this minute and the {RECENT_MINUTES} before it."
    family = GaugeMetricFamily("usher_recent_passes", text, labels=["queue", "ending"])
    counts = recent_passes(now)
    for queue in queues:
        for ending in ENDINGS:
            family.add_metric([queue.name, ending], counts.get((queue.name, ending), 0))
    return family


def _lines(now: datetime) -> list[Metric]:
    """The line at each service or destination that has had a limit or a pause."""

    def family(name: str, text: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(name, text, labels=["kind", "name"])

    length = family(
        "usher_line_waiting_tickets", f"Tickets that wait for a turn. Counted up to {COUNT_LIMIT}."
    )
    age = family("usher_line_oldest_wait_seconds", "How long the first in line has waited.")
    paused = family("usher_line_paused_seconds", "What is left of a pause that it asked for.")
    for line in Line.objects.order_by("name"):
        labels, waiting = split_line(line.name), lines.waiting(line.name)
        joined_at = waiting.order_by("pk").values_list("joined_at", flat=True).first()
        until = lines.flow_of(line).paused_until or now
        length.add_metric(labels, _count(waiting, "turn_at"))
        age.add_metric(labels, max(0.0, (now - (joined_at or now)).total_seconds()))
        paused.add_metric(labels, max(0.0, (until - now).total_seconds()))
    return [length, age, paused]


class BearerAuthentication(ApplicationTokenAuthentication):
    keyword = "Bearer"


class MetricsView(ApiMixin, APIView):
    authentication_classes = (ApplicationTokenAuthentication, BearerAuthentication)
    needs = {"*": "tickets.view_metrics"}
    action = "*"
    schema = None

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # DRF renders only the errors, so no Accept header is a reason to refuse.
        return super().perform_content_negotiation(request, force=True)

    def get(self, request: Request) -> HttpResponse:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return HttpResponse(encode(Figures()), content_type=content_type)
