"""Four of the thirteen outcomes, on real processes."""

from collections.abc import Callable

from backend.dev.client import Seen
from backend.dev.demos.story import Demo, Stage, Story
from backend.examples.shipping.partners import Order, Partners


def _place(stage: Stage[Partners], name: str, order: Order) -> int:
    stage.stand_in.orders[name] = order
    stage.say(f"The warehouse has order {name} as {order.state}.")
    return stage.api.create("shipping", name)


def _check(stage: Stage[Partners], order: Order, state: str, messages: int) -> None:
    """Usher's word is not enough: the other systems must agree."""
    stage.wait_for(
        f"a {state} order and {messages} messages",
        lambda: order.state == state and len(order.messages) == messages,
    )
    told = "; ".join(order.messages) or "nothing"
    stage.say(f"The warehouse has it as {state}. The customer was told: {told}.")


def pays_after_a_reminder(stage: Stage[Partners]) -> int:
    partners, order = stage.stand_in, Order("received", member=True, cents=25_000)

    def pay() -> None:
        order.state = "paid"
        stage.say("The customer, a member, gets a reminder and pays.")

    partners.failures["look_up"] = [429]
    partners.before["remind"] = pay
    ticket = _place(stage, "A-1", order)
    stage.wait_for_status(ticket, "IN_TRANSIT")
    partners.before.clear()
    _check(stage, order, "shipped", messages=2)
    stage.api.send_event("shipping:A-1", "carrier-update", "scan-1", state="delivered")
    return ticket


def never_pays(stage: Stage[Partners]) -> int:
    ticket = _place(stage, "A-2", order := Order("received"))
    _check(stage, order, "cancelled", messages=3)
    return ticket


def cancelled_too_late(stage: Stage[Partners]) -> int:
    order = Order("received")

    def ship_and_cancel() -> None:
        order.state = "shipped"
        stage.say("Somebody at the warehouse ships it by hand, and the shop cancels.")
        stage.api.send_event("shipping:A-3", "cancel", "cancel-1")

    stage.stand_in.before["remind"] = ship_and_cancel
    ticket = _place(stage, "A-3", order)
    stage.wait_for_status(ticket, "CANCELLING")
    stage.stand_in.before.clear()
    return ticket


def carrier_is_down(stage: Stage[Partners]) -> int:
    stage.stand_in.failures["pick_service"] = [503] * 3
    ticket = _place(stage, "A-4", order := Order("paid"))
    stage.wait_for_status(ticket, "FAILED")
    _check(stage, order, "paid", messages=0)
    return ticket


def _ended_as(outcome: str, **arguments: str) -> Callable[[Seen], bool]:
    return lambda seen: (
        seen.ticket["outcome"] == outcome and (seen.history[-1]["arguments"] or {}) == arguments
    )


def samples(stage: Stage[Partners]) -> None:
    stage.stand_in.orders["paid-2"] = Order("paid", member=True, cents=25_000)
    for name in ("received-1", "paid-2", "cancelled-3"):
        stage.api.create("shipping", name)


DEMO = Demo(
    introduction=(
        "A warehouse owns each order's state. Usher looks the order up, chases its payment, has it"
        " shipped,\nand waits for the carrier. Here a day lasts half a second."
    ),
    variables={
        "SHIPPING_PAYMENT_WAIT_SECONDS": "0.5",
        "SHIPPING_LOOK_UP_RETRY_SECONDS": "0.3",
        "SHIPPING_PICK_RETRY_1_SECONDS": "0.3",
        "SHIPPING_PICK_RETRY_2_SECONDS": "0.6",
        "INTERVAL_TIME_BD_REQ": "3600",
    },
    stories=(
        Story(
            "A-1: the warehouse is busy at first, and the customer pays after one reminder",
            pays_after_a_reminder,
            "it is urgent, so the customer is notified, and it is delivered by express",
            _ended_as("delivered", service="express"),
        ),
        Story(
            "A-2: the customer never pays",
            never_pays,
            "after three reminders it is cancelled at the warehouse, as unpaid",
            _ended_as("unpaid"),
        ),
        Story(
            "A-3: the shop cancels an order that has just been shipped",
            cancelled_too_late,
            "the warehouse refuses, and it ends as cancelled after shipping",
            _ended_as("cancelled_after_shipping_refused"),
        ),
        Story(
            "A-4: the carrier is down",
            carrier_is_down,
            "after two retries it is interrupted, and the order is left as it is",
            _ended_as("interrupted", call="pick-service", error="http_503"),
        ),
    ),
    stand_in=Partners,
    samples=samples,
)
