"""Everything that can happen to an order after its creation."""

from datetime import timedelta

from backend.orders import offers
from backend.orders.models import Decline, Offer, Order, Provider
from backend.orders.ticket_types import (
    ASSIGNED,
    BOOKED,
    CLOSED,
    DECLINED,
    DONE,
    OPEN,
    PENDING,
    PROCESS,
    ROUND_SECONDS,
    ROUND_SIZE,
    service_request,
)
from tickets import Call, Field, Refused

action = service_request.action

PROVIDER = Field("provider", "number", "The id of the provider who acts.")
REASON = Field("reason", "text", "Why, for the history.")
ANY_REASON = Field("reason", "text", "Why, for the history.", optional=True)
FOR_PROVIDER = "orders.act_for_provider"


# Handlers


@action(
    "open-offer-round",
    capability="order.open_offer_round",
    source=BOOKED,
    target=PENDING,
    refusals=["order_on_hold", "service_unavailable", "no_candidates"],
)
def open_offer_round(order: Order, call: Call) -> None:
    """Offer the order to some providers, those not yet asked first."""
    _refuse_on_hold(order)
    refuse_inactive_service(order)
    deadline = call.now + timedelta(seconds=call.setting(ROUND_SECONDS))
    if not offers.open_round(order, call, max(1, int(call.setting(ROUND_SIZE))), deadline):
        raise Refused("no_candidates", "No active provider of the service is left to ask.")


@action(
    "expire-booking",
    capability="order.expire_booking",
    source=BOOKED,
    target=CLOSED,
    refusals=["order_on_hold"],
)
def expire_booking(order: Order, call: Call) -> None:
    """Close an order for which no provider was found."""
    _refuse_on_hold(order)
    order.closed_reason = "expired"


@action("expire-offer-round", capability="order.expire_offer_round", source=PENDING, target=BOOKED)
def expire_offer_round(order: Order, call: Call) -> None:
    """End the current offer round."""
    offers.end_round(order, call)


@action(
    "return-declined-to-booked",
    capability="order.return_declined_to_booked",
    source=DECLINED,
    target=BOOKED,
    refusals=["service_unavailable"],
)
def return_declined_to_booked(order: Order, call: Call) -> None:
    """Clear the provider, and look for another."""
    refuse_inactive_service(order)
    order.provider_id = None
    # The decline has done this, unless release 0.1.0 handled it.
    offers.restart_search(order, call.ticket.status_entered_at)


@action(
    "close-declined",
    capability="order.close_declined",
    source=DECLINED,
    target=CLOSED,
    refusals=["order_on_hold"],
)
def close_declined(order: Order, call: Call) -> None:
    """Close a declined order."""
    _refuse_on_hold(order)
    order.closed_reason = "declined"


@action(
    "close-done",
    capability="order.close_done",
    source=DONE,
    target=CLOSED,
    refusals=["order_on_hold", "unpaid"],
)
def close_done(order: Order, call: Call) -> None:
    """Close a finished order, if it has been paid."""
    _refuse_on_hold(order)
    if not order.paid:
        raise Refused("unpaid", "The order has not been paid.")
    order.closed_reason = "completed"


# Providers


@action(
    "take",
    permission=FOR_PROVIDER,
    source=[BOOKED, PENDING],
    target=ASSIGNED,
    arguments=[PROVIDER],
    refusals=["order_on_hold", "provider_inactive", "service_not_offered", "already_declined"],
)
def take(order: Order, call: Call) -> None:
    """A provider takes the order."""
    _refuse_on_hold(order)
    provider = Provider.objects.filter(pk=call.whole_number("provider"), is_active=True).first()
    if provider is None:
        raise Refused("provider_inactive", "That provider is not active.")
    if not provider.services.filter(pk=order.service_id).exists():
        raise Refused("service_not_offered", "That provider does not offer this service.")
    if order.declines.filter(provider=provider).exists():
        raise Refused("already_declined", "That provider has declined this order.")
    offers.answer(order, provider.pk, Offer.State.TAKEN)
    offers.end_round(order, call)
    order.provider = provider


@action(
    "turn-down",
    permission=FOR_PROVIDER,
    source=PENDING,
    arguments=[PROVIDER],
    refusals=["no_open_offer"],
)
def turn_down(order: Order, call: Call) -> None:
    """A provider turns down this round's offer, and may be asked again."""
    if not offers.answer(order, call.whole_number("provider"), Offer.State.TURNED_DOWN):
        raise Refused("no_open_offer", "That provider has no open offer for this order.")


@action(
    "decline",
    permission=FOR_PROVIDER,
    source=ASSIGNED,
    target=DECLINED,
    arguments=[PROVIDER],
    refusals=["not_the_provider"],
)
def decline(order: Order, call: Call) -> None:
    """The provider gives up the order, for good."""
    _refuse_other_provider(order, call)
    _lose_provider(order, call)


@action(
    "start",
    permission=FOR_PROVIDER,
    source=ASSIGNED,
    target=PROCESS,
    arguments=[PROVIDER],
    refusals=["not_the_provider"],
)
def start(order: Order, call: Call) -> None:
    """The provider starts the work."""
    _refuse_other_provider(order, call)


@action(
    "complete",
    permission=FOR_PROVIDER,
    source=PROCESS,
    target=DONE,
    arguments=[PROVIDER],
    refusals=["not_the_provider"],
)
def complete(order: Order, call: Call) -> None:
    """The provider finishes the work."""
    _refuse_other_provider(order, call)


# Clients and staff


@action("pay", permission="orders.pay_order", source=OPEN)
def pay(order: Order, call: Call) -> None:
    """Mark the order as paid."""
    if order.paid:
        call.nothing_to_do("It is paid already.")
    order.paid = True


@action("hold", permission="orders.hold_order", source=OPEN, arguments=[ANY_REASON])
def hold(order: Order, call: Call) -> None:
    """Keep the order from being offered, taken or closed by a handler."""
    if order.on_hold:
        call.nothing_to_do("It is on hold already. To record another reason, add a note.")
    else:
        order.on_hold = True
        order.held_by, order.hold_reason = call.actor, call.arguments["reason"] or ""


@action("release-hold", permission="orders.hold_order", source=OPEN, arguments=[ANY_REASON])
def release_hold(order: Order, call: Call) -> None:
    """Lift the hold."""
    if not order.on_hold:
        call.nothing_to_do("It is not on hold.")
    order.on_hold = False
    order.held_by = order.hold_reason = ""


@action(
    "cancel",
    permission="orders.cancel_order",
    source=[BOOKED, PENDING, ASSIGNED, DECLINED],
    target=CLOSED,
    arguments=[ANY_REASON],
)
def cancel(order: Order, call: Call) -> None:
    """Cancel the order."""
    offers.end_round(order, call)
    order.closed_reason = "cancelled"


@action(
    "release-provider",
    capability="order.release_provider",
    permission="orders.release_provider",
    source=[ASSIGNED, PROCESS],
    target=DECLINED,
    arguments=[ANY_REASON],
)
def release_provider(order: Order, call: Call) -> None:
    """Take the order from a provider who did not turn up."""
    _lose_provider(order, call)


@action(
    "write-off", permission="orders.write_off_order", source=DONE, target=CLOSED, arguments=[REASON]
)
def write_off(order: Order, call: Call) -> None:
    """Close a finished order that will not be paid."""
    order.closed_reason = "written_off"


def refuse_inactive_service(order: Order) -> None:
    if not order.service.is_active:
        raise Refused("service_unavailable", "The order's service is not active.")


def _refuse_on_hold(order: Order) -> None:
    if order.on_hold:
        raise Refused("order_on_hold", "The order is on hold.")


def _refuse_other_provider(order: Order, call: Call) -> None:
    if order.provider_id != call.whole_number("provider"):
        raise Refused("not_the_provider", "The order is assigned to another provider.")


def _lose_provider(order: Order, call: Call) -> None:
    """Bar the order's provider from it, and start the search for another."""
    offers.restart_search(order, call.now)
    if order.provider_id is not None:
        Decline.objects.get_or_create(order=order, provider_id=order.provider_id)
