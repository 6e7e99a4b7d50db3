from collections.abc import Mapping
from typing import Any

from django.db.models import Q

from backend.examples.throughput.models import Report
from tickets import Call, Field, Setting, Status, TicketType
from tickets.models import Ticket

report = TicketType(
    "throughput_report",
    statuses=[
        Status("COUNTING", "It lets its period settle, and then counts.", handled=True),
        Status("STORED", "It has its figure.", final=True),
    ],
    subjects=Report.objects.all(),
    forecast=True,
    # A schedule fills in inputs of these two names.
    inputs=[Field("previous_at", "datetime"), Field("scheduled_at", "datetime")],
    context=[Field("period_end", "datetime", "The end of the period that it totals.")],
    settings=[
        Setting("THROUGHPUT_SETTLE_SECONDS", 10, "How long after its period a report counts.")
    ],
)


@report.creator
def new_report(inputs: Mapping[str, Any], parent: Any) -> Report:
    return Report(period_start=inputs["previous_at"], period_end=inputs["scheduled_at"])


@report.action(
    "store-total",
    capability="throughput.store",
    source="COUNTING",
    target="STORED",
    outcome="stored",
)
def store_total(row: Report, call: Call) -> None:
    """Count the tickets that finished in the period, and store the figure."""
    # Every ticket of the period meets this condition, which lets the database use its index.
    indexed = Q(erased_at=None) | Q(erased_at__gte=row.period_start)
    period = Ticket.objects.filter(
        indexed, finished_at__gte=row.period_start, finished_at__lt=row.period_end
    )
    row.finished = period.exclude(type=report.name).count()
