"""The handlers' refusals, in support's words."""

from backend.orders import offers
from backend.orders.models import Order
from backend.orders.ticket_types import service_request
from tickets import Explanation

explain = service_request.explain


@explain("order_on_hold", standing=True)
def on_hold(order: Order) -> Explanation | None:
    if not order.on_hold:
        return None
    who = f" by {order.held_by}" if order.held_by else ""
    why = f" (“{order.hold_reason}”)" if order.hold_reason else ""
    return Explanation(
        f"the order was put on hold{who}{why}", "Release the hold, if it is no longer needed."
    )


@explain("service_unavailable")
def service_unavailable(order: Order) -> Explanation | None:
    if order.service.is_active:
        return None
    return Explanation(
        f"the service “{order.service}” is not active",
        "Have the service made active again, or cancel the order.",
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
