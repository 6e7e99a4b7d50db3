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
    in_turn = _next_in_turn(order, size + len(asked))
    chosen = sorted(in_turn, key=asked.__getitem__)[:size]
    if not chosen:
        return False
    order.rounds_used += 1
    order.round_deadline = deadline
    order.open_offers = len(chosen)
    shared = {"service_id": order.service_id, "round": order.rounds_used, "deadline": deadline}
    made = Offer.objects.bulk_create(Offer(order=order, provider_id=pk, **shared) for pk in chosen)
    TOPIC.announce(order.ticket_id, "offer.made", map(_describe, made))
    return True


def restart_search(order: Order, at: datetime) -> None:
    """Count the order's lifetime and its rounds from `at`. `rounds_used` goes on rising, since it
    numbers the offers."""
    order.search_restarted_at, order.earlier_rounds = at, order.rounds_used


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


def _next_in_turn(order: Order, count: int) -> list[int]:
    """Up to `count` eligible providers. A service's providers take turns in a ring, by id, and the
    next turn is that of the one after whoever got the service's latest offer.

    The offers themselves hold the place in the ring. A counter would be a row for which all the
    batches of a service have to queue.
    """
    # With `service=`, PostgreSQL may walk back by id through the offers of every other service.
    made = Offer.objects.filter(service__gte=order.service_id, service__lte=order.service_id)
    last = made.order_by("-service_id", "-pk").values_list("provider", flat=True).first() or 0
    ring = eligible(order).order_by("pk").values_list("pk", flat=True)
    found = list(ring.filter(pk__gt=last)[:count])
    return found + list(ring.filter(pk__lte=last)[: count - len(found)])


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
