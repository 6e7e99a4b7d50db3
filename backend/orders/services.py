"""Placing an order. Everything after that is an action."""

import hashlib
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from backend.orders.actions import refuse_inactive_service
from backend.orders.models import Order, Service
from backend.orders.ticket_types import service_request
from tickets import BadArguments, Refused, TicketError
from tickets.engine import create
from tickets.models.tickets import stored_keys


def place_order(
    *,
    by: Any,
    service: Service,
    client: str,
    price: Decimal,
    currency: str,
    description: str = "",
    key: str | None = None,
    lane: str = "",
    priority: int = 0,
) -> Order:
    """With a `key`, a repeat of the same request returns the order that the first one made."""
    order = Order(
        service=service, client=client, price=price, currency=currency, description=description
    )
    if key is not None:
        asked = (service.pk, client, f"{Decimal(price):.2f}", currency, description)
        # With neither, the digest is the one that release 0.1.0 stored.
        laned = (lane, priority) if lane or priority else ()
        order.request_digest = hashlib.sha256(repr(asked + laned).encode()).hexdigest()
        # Before the rules, which may have changed since the first request passed them.
        if first := _placed_before(key, order):
            return first
    refuse_inactive_service(order)
    try:
        create(service_request, order, by=by, key=key, lane=lane, priority=priority)
    except TicketError as error:
        if key is not None and error.code == "duplicate_key":
            return _placed_before(key, order) or order
        raise
    return order


@service_request.creator
def order_from_inputs(inputs: Mapping[str, Any], parent: Any) -> Order:
    service = Service.objects.filter(pk=inputs["service"]).first()
    if service is None or service.pk != inputs["service"]:
        raise BadArguments("bad_arguments", f"There is no service {inputs['service']}.")
    order = Order(
        service=service,
        client=inputs["client"],
        price=inputs["price"].amount,
        currency=inputs["price"].currency,
        description=inputs["description"] or "",
    )
    refuse_inactive_service(order)
    return order


def _placed_before(key: str, order: Order) -> Order | None:
    first = Order.objects.filter(
        ticket__type=service_request.name, ticket__key__in=stored_keys(key), ticket__parent=None
    ).first()
    if first and first.request_digest != order.request_digest:
        raise Refused("idempotency_key_reused", "That key was used for a different order.")
    return first
