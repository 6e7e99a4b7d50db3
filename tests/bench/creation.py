"""Creating tickets one at a time, each in its own transaction, and with `create_many`."""

import time
from decimal import Decimal

from backend.orders.models import Order
from backend.orders.ticket_types import service_request
from tests.bench import data
from tickets.engine import create, create_many
from tickets.models import Move, Ticket

BY = "benchmark"
FEWER = 20
"""`create` makes so many times fewer, so that both take about as long."""


def of_orders(count):
    """Tickets a second, each way. Making the unsaved orders is the application's work."""
    shared = {"service": data.service(), "price": Decimal("12.50"), "currency": "EUR"}
    rows = [Order(client=f"client-{n}", **shared) for n in range(count + _few(count))]
    rates = _rates(
        rows,
        count,
        lambda row: create(service_request, row, by=BY),
        lambda many: create_many(service_request, many, by=BY),
    )
    verify(service_request, len(rows), Order.objects.filter(ticket__type=service_request.name))
    return rates


def of_inputs(ticket_type, count):
    """The same for a type that has no subjects, and an input `amount`."""
    rows = [{"amount": n} for n in range(count + _few(count))]
    rates = _rates(
        rows,
        count,
        lambda row: create(ticket_type, by=BY, inputs=row),
        lambda many: create_many(ticket_type, by=BY, inputs=many),
    )
    verify(ticket_type, len(rows), Ticket.objects.values("inputs").distinct())
    return rates


def verify(ticket_type, count, stored):
    """Each is due in its first status, and has one row of history. There were no tickets before."""
    due = Ticket.objects.filter(status=ticket_type.initial, due_at__isnull=False)
    counts = {"due": due.count(), "moves": Move.objects.count(), "stored": stored.count()}
    if set(counts.values()) != {count}:
        raise SystemExit(f"Wrong result for {count} new tickets: {counts}")


def _few(count):
    return max(1, count // FEWER)


def _rates(rows, count, one, many):
    started = time.perf_counter()
    for row in rows[count:]:
        one(row)
    between = time.perf_counter()
    many(rows[:count])
    ended = time.perf_counter()
    return {"create": _few(count) / (between - started), "create_many": count / (ended - between)}
