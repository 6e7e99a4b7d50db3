from collections.abc import Mapping
from typing import Any

from backend.examples.reservation.models import Reservation
from tickets import Call, Event, Field, Message, Setting, Status, TicketType

RESERVING, CONFIRMED, REJECTED = "RESERVING", "CONFIRMED", "REJECTED"
RELEASING_STOCK, RELEASED = "RELEASING_STOCK", "RELEASED"

GOODS = (Field("item", help="What is ordered."), Field("quantity", "number", "How many."))
WHY = (Field("reason", help="Why, in words for the customer."),)

reservation = TicketType(
    "reservation",
    statuses=[
        Status(RESERVING, "It waits for the warehouse's answer.", handled=True),
        Status(CONFIRMED, "The warehouse holds its stock.", final=True),
        Status(
            REJECTED,
            "The warehouse refused, or did not answer in time.",
            handled=True,
            resting=True,
        ),
        Status(RELEASING_STOCK, "Stock was reserved too late, and must go back.", handled=True),
        Status(RELEASED, "It stays rejected, and the stock has gone back.", final=True),
    ],
    subjects=Reservation.objects.all(),
    forecast=True,
    inputs=GOODS,
    context=GOODS,
    settings=[
        Setting("RESERVATION_TIMEOUT_SECONDS", 30, "How long the warehouse has to answer."),
        Setting("RESERVATION_ASK_AGAIN_SECONDS", 3600, "The wait before a release is repeated."),
    ],
    events=[
        Event("StockReserved", statuses=(RESERVING, REJECTED)),
        Event("StockRefused", WHY, statuses=(RESERVING,)),
        Event("StockReleased", statuses=(RELEASING_STOCK,)),
    ],
    messages=[
        Message("ReserveStock", "warehouse", GOODS),
        Message("ReleaseStock", "warehouse"),
    ],
)


@reservation.creator
def place_order(inputs: Mapping[str, Any], parent: object) -> Reservation:
    return Reservation(**inputs)


reservation.move(
    "confirm",
    help="The stock was reserved in time.",
    capability="reservation.decide",
    source=RESERVING,
    target=CONFIRMED,
    outcome="confirmed",
)


@reservation.action(
    "reject",
    capability="reservation.decide",
    source=RESERVING,
    target=REJECTED,
    arguments=WHY,
    outcome="rejected",
)
def reject(order: Reservation, call: Call) -> None:
    """Turn the order down, for good."""
    order.rejection = call.arguments["reason"]


reservation.move(
    "release-stock",
    help="Have the warehouse asked to put the stock back, for the first time or again.",
    capability="reservation.release",
    source=[REJECTED, RELEASING_STOCK],
    target=RELEASING_STOCK,
)

reservation.move(
    "mark-released",
    help="The warehouse has put the stock back.",
    capability="reservation.release",
    source=RELEASING_STOCK,
    target=RELEASED,
    outcome="released",
)
