"""The handlers' refusals, and their reasons for a move, in support's words."""

from datetime import timedelta

from django.utils import timezone

from backend.orders import offers
from backend.orders.models import Order
from backend.orders.ticket_types import BOOKED, DECLINED, LIFETIME, MAX_ROUNDS, service_request
from tickets import Explanation
from tickets.diagnosis import words
from tickets.engine import settings

explain = service_request.explain


@explain("order_on_hold", standing=True)
def on_hold(order: Order) -> Explanation | None:
    if not order.on_hold:
        return None
    who = f" by {order.held_by}" if order.held_by else ""
    why = f" (“{order.hold_reason}”)" if order.hold_reason else ""
    return Explanation(
        f"the order was put on hold{who}{why}",
        "Release the hold, if it is no longer needed.",
        action="release-hold",
    )


@explain("service_unavailable", standing=True)
def service_unavailable(order: Order) -> Explanation | None:
    # Only the search for a provider needs the service.
    if order.ticket.status not in (BOOKED, DECLINED) or order.service.is_active:
        return None
    return Explanation(
        f"the service “{order.service}” is not active",
        "To keep the order, first have the service made active again. Or else cancel it.",
    )


@explain("no_candidates")
def no_candidates(order: Order) -> Explanation | None:
    if offers.eligible(order).exists():
        return None
    return Explanation(
        f"“{order.service}” has no active provider who has not declined this order",
        "Have a provider added to the service or made active, or cancel the order.",
    )


@explain("unpaid")
def unpaid(order: Order) -> Explanation | None:
    if order.paid:
        return None
    return Explanation(
        f"the price of {order.price} {order.currency} has not been paid",
        "Ask the client to pay, or write the order off.",
    )


@explain("expire-booking")
def search_is_over(order: Order) -> Explanation | None:
    limits, now = settings.values(service_request), timezone.now()
    started = order.search_restarted_at or order.created_at
    if (expiry := started + timedelta(seconds=limits[LIFETIME])) <= now:
        return Explanation(f"its booking expired {words.span(expiry, now)} ago")
    if (rounds := order.rounds_used - order.earlier_rounds) >= limits[MAX_ROUNDS]:
        return Explanation(f"no provider took it in {words.count(rounds, 'round')} of offers")
    return None


@explain("open-offer-round")
def has_candidates(order: Order) -> Explanation:
    return Explanation("it can be offered to providers")


@explain("close-done")
def is_paid(order: Order) -> Explanation | None:
    return Explanation("its work is done and paid for") if order.paid else None
