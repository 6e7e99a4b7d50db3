"""Offer rounds. Only actions call these, so the order is locked."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, cast

from django.db.models import QuerySet

from backend.orders import turns
from backend.orders.models import Offer, Order, Provider
from tickets import Call
from tickets.deliveries import Topic
from tickets.engine import bulk_create

TOPIC = Topic("offers")


def eligible(order: Order) -> QuerySet[Provider]:
    """The providers who may have this order."""
    offering = Provider.objects.filter(is_active=True, services=order.service_id)
    return offering.exclude(pk__in=order.declines.values("provider"))


def open_round(order: Order, call: Call, size: int, deadline: datetime) -> bool:
    """Offer the order to those who have been asked least. False if there is nobody."""
    search: turns.Search = call.read(turns.searches, size)
    if not (count := search.count_candidates()):
        return False
    order.rounds_used += 1
    order.round_deadline = deadline
    order.open_offers = count
    call.write(_make_offers, (order, search))
    return True


def restart_search(order: Order, at: datetime) -> None:
    """Count the order's lifetime and its rounds from `at`. `rounds_used` goes on rising, since it
    numbers the offers."""
    order.search_restarted_at, order.earlier_rounds = at, order.rounds_used


def answer(order: Order, provider: int, state: Offer.State) -> bool:
    """Settle one provider's open offer. False if there is none."""
    if not order.open_offers:
        return False
    settled = _close([order], order.offers.filter(provider=provider), state)
    order.open_offers -= settled
    return bool(settled)


def end_round(order: Order, call: Call) -> None:
    if order.open_offers:
        call.write(_lapse_offers, order)
    order.open_offers, order.round_deadline = 0, None


def _make_offers(rounds: list[tuple[Order, turns.Search]]) -> None:
    """The providers are chosen only here, so that an action which fails uses up nobody's turn."""
    offers = (
        Offer(
            order_id=order.pk,
            provider_id=provider,
            service_id=order.service_id,
            round=order.rounds_used,
            deadline=cast(datetime, order.round_deadline),
        )
        for order, search in rounds
        for provider in search.take_turns()
    )
    made = bulk_create(Offer, offers)
    _announce("offer.made", [order for order, _ in rounds], map(_describe, made))


def _lapse_offers(orders: list[Order]) -> None:
    _close(orders, Offer.objects.filter(order__in=orders), Offer.State.LAPSED)


def _close(orders: list[Order], offers: QuerySet[Offer], state: Offer.State) -> int:
    still_open = offers.filter(state=Offer.State.OPEN)
    if TOPIC.destinations:
        closed = [_describe(offer) | {"state": state.value} for offer in still_open.order_by("pk")]
        _announce("offer.closed", orders, closed)
    return still_open.update(state=state)


def _announce(message: str, orders: list[Order], offers: Iterable[dict[str, Any]]) -> None:
    tickets = {order.pk: order.ticket_id for order in orders}
    TOPIC.announce_many(message, ((tickets[each["order"]], each) for each in offers))


def _describe(offer: Offer) -> dict[str, Any]:
    return {
        "order": offer.order_id,
        "offer": offer.pk,
        "provider": offer.provider_id,
        "round": offer.round,
        "deadline": offer.deadline,
    }
