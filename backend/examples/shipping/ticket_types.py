"""Each call that changes something has a status of its own, so that what led to it is committed
first. A pass that is repeated after a crash then makes the same call, not another decision."""

from collections.abc import Mapping, Sequence
from typing import Any

from backend.examples.shipping.models import Shipment
from backend.examples.shipping.operations import OPERATIONS, SERVICE
from tickets import CANCEL, Call, Event, Field, Setting, Status, TicketType

DAY = 24 * 60 * 60
CAPABILITY = "shipping.handle"

LOOKING = ("LOOKING_UP", "AWAITING_PAYMENT")
UNSHIPPED = ("AWAITING_PAYMENT", "OVERDUE", "PAID", "SHIPPING")
"""The order was last seen received or paid."""
CANCELLABLE = ("LOOKING_UP", *UNSHIPPED, "IN_TRANSIT")

MEMBER = Field("member", "boolean", "The customer is a member.")
CENTS = Field("cents", "number", "The order's amount, in cents.")
URGENT = Field("urgent", "boolean", "The order is urgent.")
TRACKING = Field("tracking", help="The parcel's number with the carrier.")
FAILURE = (Field("call", help="The operation."), Field("error", help="How it failed."))

shipping = TicketType(
    "shipping",
    statuses=[
        Status("LOOKING_UP", "The warehouse is asked how the order stands.", handled=True),
        Status("AWAITING_PAYMENT", "The customer is reminded, three times at most.", handled=True),
        Status("OVERDUE", "Still unpaid, so it is cancelled at the warehouse.", handled=True),
        Status("PAID", "Its service is picked.", handled=True),
        Status("SHIPPING", "The warehouse is asked to ship it.", handled=True),
        Status("IN_TRANSIT", "The carrier has it.", handled=True),
        Status("CANCELLING", "The shop's cancel is passed on to the warehouse.", handled=True),
        Status("DELIVERED", "The carrier has delivered it.", final=True),
        Status("LATE", "It was shipped, and has not arrived. Ask the carrier.", final=True),
        Status("CANCELLED", "The order will not be shipped.", final=True),
        Status("CLOSED", "Nothing more is done for it here.", final=True),
        Status("FAILED", "A call failed. Once its cause is mended, press “Take on”.", resting=True),
    ],
    subjects=Shipment.objects.all(),
    forecast=True,
    needs_key=True,
    context=[MEMBER, CENTS, URGENT, SERVICE, TRACKING],
    settings=[
        Setting("SHIPPING_PAYMENT_WAIT_SECONDS", DAY, "The wait after each reminder."),
        Setting("SHIPPING_DELIVERY_WAIT_SECONDS", 7 * DAY, "The wait for the carrier's event."),
        Setting("SHIPPING_URGENT_CENTS", 10_000, "A member's order is urgent from here.", "number"),
        Setting("SHIPPING_LOOK_UP_RETRY_SECONDS", 1, "Before each of 3 retries of a look-up."),
        Setting("SHIPPING_REMIND_RETRY_SECONDS", 5, "Before each of 2 retries of a reminder."),
        Setting("SHIPPING_PICK_RETRY_1_SECONDS", 1, "Before the first retry of pick-service."),
        Setting("SHIPPING_PICK_RETRY_2_SECONDS", 2, "Before its second retry."),
    ],
    events=[
        Event(CANCEL, statuses=CANCELLABLE, help="The shop cancels the order."),
        Event(
            "carrier-update",
            (Field("state", values=("shipped", "delivered")),),
            ("IN_TRANSIT",),
            help="The carrier's last word on the parcel.",
        ),
    ],
    operations=OPERATIONS,
)


@shipping.creator
def new_shipment(inputs: Mapping[str, Any], parent: Any) -> Shipment:
    return Shipment()


@shipping.action(
    "mark-paid", source=LOOKING, target="PAID", capability=CAPABILITY, arguments=[MEMBER, CENTS]
)
def mark_paid(shipment: Shipment, call: Call) -> None:
    """The warehouse says that the order is paid."""
    shipment.member, shipment.cents = call.arguments["member"], call.whole_number("cents")


@shipping.action(
    "start-shipping",
    source="PAID",
    target="SHIPPING",
    capability=CAPABILITY,
    arguments=[URGENT, SERVICE],
)
def start_shipping(shipment: Shipment, call: Call) -> None:
    """Settle how the order is to be shipped."""
    shipment.urgent, shipment.service = call.arguments["urgent"], call.arguments["service"]


@shipping.action(
    "mark-shipped",
    source="SHIPPING",
    target="IN_TRANSIT",
    capability=CAPABILITY,
    arguments=[TRACKING],
)
def mark_shipped(shipment: Shipment, call: Call) -> None:
    """The warehouse has handed the parcel to the carrier."""
    shipment.tracking = call.arguments["tracking"]


def _move(name: str, source: str | Sequence[str], target: str, help: str, **options: Any) -> None:
    shipping.move(name, source=source, target=target, help=help, capability=CAPABILITY, **options)


def _end(outcome: str, source: str | Sequence[str], target: str, help: str, **options: Any) -> None:
    _move(f"end-{outcome.replace('_', '-')}", source, target, help, outcome=outcome, **options)


_move("await-payment", "LOOKING_UP", "AWAITING_PAYMENT", "The order is not paid yet.")
_move("mark-overdue", "AWAITING_PAYMENT", "OVERDUE", "The last reminder brought no payment.")
_move("start-cancelling", UNSHIPPED, "CANCELLING", "The shop has cancelled the order.")

_end("no_contact", "AWAITING_PAYMENT", "CLOSED", "A reminder had no recipient.")
_end("unpaid", "OVERDUE", "CLOSED", "No reminder brought a payment.")
_end("already_cancelled", LOOKING, "CANCELLED", "The order was found cancelled.")
_end("already_shipped", LOOKING, "CLOSED", "The order was found shipped or delivered.")
_end("cancelled_before_shipping", "SHIPPING", "CANCELLED", "The warehouse refused to ship it.")
_end("late_no_news", "IN_TRANSIT", "LATE", "The carrier sent no event in time.")
_end("delivered", "IN_TRANSIT", "DELIVERED", "The carrier delivered it.", arguments=[SERVICE])
_end("late_still_shipped", "IN_TRANSIT", "LATE", "The carrier says that it is still on its way.")
_end(
    "interrupted",
    CANCELLABLE,
    "FAILED",
    "A call failed after its retries. The order is left as it is.",
    arguments=FAILURE,
)
_end(
    "cancelled_after_shipping_refused",
    "CANCELLING",
    "CLOSED",
    "The shop cancelled, and the warehouse refused.",
)
_end(
    "cancel_failed",
    "CANCELLING",
    "FAILED",
    "The shop cancelled, and the call to the warehouse failed.",
    arguments=FAILURE,
)
_end(
    "cancelled_after_shipping_known",
    "IN_TRANSIT",
    "CLOSED",
    "The shop cancelled an order that was known to be shipped.",
)
_end("cancelled", ("LOOKING_UP", "CANCELLING"), "CANCELLED", "The shop cancelled it in time.")

shipping.reopen(
    "take-on",
    source="FAILED",
    permission="tickets.settle_call",
    help="Go on from where it failed, and make that call again with the same key.",
)
