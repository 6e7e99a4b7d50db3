"""Offer rounds. Only actions call these, so the order is locked."""

from collections import Counter
from datetime import datetime

from django.db.models import QuerySet

from backend.orders.models import Offer, Order, Provider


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
    Offer.objects.bulk_create(
        Offer(order=order, provider_id=pk, round=order.rounds_used, deadline=deadline)
        for pk in chosen
    )
    return True


def answer(order: Order, provider: int, state: Offer.State) -> bool:
    """Settle one provider's open offer. False if there is none."""
    if not order.open_offers:
        return False
    settled = order.offers.filter(provider=provider, state=Offer.State.OPEN).update(state=state)
    order.open_offers -= settled
    return bool(settled)


def end_round(order: Order) -> None:
    if order.open_offers:
        order.offers.filter(state=Offer.State.OPEN).update(state=Offer.State.LAPSED)
    order.open_offers, order.round_deadline = 0, None
