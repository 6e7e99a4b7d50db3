"""`usher demo reservation`: an order confirmed, one refused, and one that times out."""

from datetime import datetime

from backend.dev.client import Seen
from backend.dev.demos.story import Demo, Stage, Story
from backend.examples.reservation.warehouse import Warehouse

TIMEOUT_SECONDS = 5
LEEWAY_SECONDS = 5
"""How long after its deadline an order may be rejected."""
RETRY_SECONDS = (1, 1, 1, 1, 1, 1, 2, 4, 8)


def order(stage: Stage[Warehouse], item: str, quantity: int) -> int:
    return stage.api.create("reservation", item=item, quantity=quantity)


def order_while_the_warehouse_is_down(stage: Stage[Warehouse]) -> int:
    warehouse = stage.stand_in
    warehouse.go_down()
    stage.say("The warehouse goes down.")
    ticket = order(stage, "teapot", 3)
    stage.wait_for_status(ticket, "REJECTED")
    warehouse.come_up()
    stage.say("The warehouse is back, and will get ReserveStock at its next retry.")
    stage.wait_for_status(ticket, "RELEASED")
    stage.wait_for("the teapots to be put back", lambda: ticket not in warehouse.held)
    stage.say(f"The warehouse has its {warehouse.free['teapot']} teapots again.")
    return ticket


def refused(seen: Seen) -> bool:
    return seen.statuses == ["RESERVING", "REJECTED"] and seen.history[1]["arguments"] == {
        "reason": "We have 3 in stock."
    }


def rejected_on_time_then_released(seen: Seen) -> bool:
    if seen.statuses != ["RESERVING", "REJECTED", "RELEASING_STOCK", "RELEASED"]:
        return False
    placed, rejected = (datetime.fromisoformat(row["at"]) for row in seen.history[:2])
    return 0 <= (rejected - placed).total_seconds() - TIMEOUT_SECONDS <= LEEWAY_SECONDS


def add_samples(stage: Stage[Warehouse]) -> None:
    order(stage, "kettle", 2)
    order(stage, "teapot", 12)
    order(stage, "piano", 1)


DEMO = Demo(
    introduction=(
        "A shop asks its warehouse to reserve stock for three orders.\n"
        f"Here the warehouse has {TIMEOUT_SECONDS} seconds to answer."
    ),
    variables={
        "RESERVATION_TIMEOUT_SECONDS": str(TIMEOUT_SECONDS),
        "INTERVAL_TIME_BD_REQ": "3600",
        **{
            f"USHER_DELIVERY_RETRY_{number}_SECONDS": str(seconds)
            for number, seconds in enumerate(RETRY_SECONDS, start=1)
        },
    },
    stories=(
        Story(
            "Two kettles, which are in stock",
            lambda stage: order(stage, "kettle", 2),
            "the order is confirmed",
            lambda seen: seen.statuses == ["RESERVING", "CONFIRMED"],
        ),
        Story(
            "Twelve teapots, of which there are three",
            lambda stage: order(stage, "teapot", 12),
            "the order is rejected, with the warehouse's reason",
            refused,
        ),
        Story(
            "Three teapots, while the warehouse is down",
            order_while_the_warehouse_is_down,
            f"rejected within {LEEWAY_SECONDS} s of the deadline, and the late stock is released",
            rejected_on_time_then_released,
        ),
    ),
    stand_in=Warehouse,
    samples=add_samples,
)
