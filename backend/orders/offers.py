"""Offer rounds. Only actions call these, so the order is locked."""

from collections import Counter
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from backend.orders.models import Offer, Order, Provider
from tickets.deliveries import Topic

TOPIC = Topic("offers")


def eligible(order: Order) -> QuerySet[Provider]:
    """The providers who may have this order."""
    offering = Provider.objects.filter(is_active=True, services=order.service_id)
    return offering.exclude(pk__in=order.declines.values("provider"))


def open_round(order: Order, size: int, deadline: datetime) -> bool:
    """Offer the order to those who have been asked least. False if there is nobody."""
    asked = Counter(order.offers.values_list("provider", flat=True))
    # However many have been asked, this many rows hold `size` others, if there are that many.
    first = eligible(order).order_by("pk").values_list("pk", flat=True)[: size + len(asked)]
    chosen = sorted(first, key=asked.__getitem__)[:size]
    if not chosen:
        return False
    order.rounds_used += 1
    order.round_deadline = deadline
    order.open_offers = len(chosen)
    made = Offer.objects.bulk_create(
        Offer(order=order, provider_id=pk, round=order.rounds_used, deadline=deadline)
        for pk in chosen
    )
    TOPIC.announce(order.ticket_id, "offer.made", map(_describe, made))
    return True


def answer(order: Order, provider: int, state: Offer.State) -> bool:
    """Settle one provider's open offer. False if there is none."""
    if not order.open_offers:
        return False
    settled = _close(order, order.offers.filter(provider=provider), state)
    order.open_offers -= settled
    return bool(settled)


def end_round(order: Order) -> None:
    if order.open_offers:
        _close(order, order.offers.all(), Offer.State.LAPSED)
    order.open_offers, order.round_deadline = 0, None


def _close(order: Order, offers: QuerySet[Offer], state: Offer.State) -> int:
    still_open = offers.filter(state=Offer.State.OPEN)
    if TOPIC.destinations:
        closed = [_describe(offer) | {"state": state.value} for offer in still_open.order_by("pk")]
        TOPIC.announce(order.ticket_id, "offer.closed", closed)
    return still_open.update(state=state)


def _describe(offer: Offer) -> dict[str, Any]:
    return {
        "order": offer.order_id,
        "offer": offer.pk,
        "provider": offer.provider_id,
        "round": offer.round,
        "deadline": offer.deadline,
    }
