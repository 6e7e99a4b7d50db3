"""Declined orders, to each ending of the DECLINED handler."""

from collections.abc import Callable

from backend.dev.client import Client, Json
from backend.dev.demos.story import Demo, Story
from backend.dev.stand_ins import StandIn

CLOSE_AFTER_SECONDS = 3
RETURN, CLOSE = "return-declined-to-booked", "close-declined"


def decline_an_order(api: Client, *, withdrawn: bool = False, on_hold: bool = False) -> Json:
    service = api.add_service("Home cleaning")
    provider = api.add_provider("Demo Cleaners", service)
    order = api.book(service, "demo")
    api.act(order, provider, "take")
    if withdrawn:
        api.withdraw(service)
    if on_hold:
        api.hold(order)
    api.act(order, provider, "decline")
    return order


def exits_from_declined(history: list[Json]) -> list[tuple[str, str]]:
    return [(row["action"], row["to"]) for row in history if row["from"] == "DECLINED"]


def _has_pass(passes: list[Json], ending: str, answers: dict[str, str]) -> bool:
    """`answers` gives each action's refusal code, or `ok`."""
    return any(each["ending"] == ending and _answers(each) == answers for each in passes)


def _answers(each: Json) -> dict[str, str]:
    return {
        step["action"]: step["answer"].get("code") or step["answer"]["result"]
        for step in each["steps"]
        if step["step"] == "action"
    }


def returned(history: list[Json], passes: list[Json]) -> bool:
    moved = exits_from_declined(history) == [(RETURN, "BOOKED")]
    return moved and _has_pass(passes, "moved", {RETURN: "ok"})


def closed_when_due(history: list[Json], passes: list[Json]) -> bool:
    return (
        exits_from_declined(history) == [(CLOSE, "CLOSED")]
        and _has_pass(passes, "deferred", {RETURN: "service_unavailable"})
        and _has_pass(passes, "moved", {RETURN: "service_unavailable", CLOSE: "ok"})
    )


def failed_on_hold(history: list[Json], passes: list[Json]) -> bool:
    answers = {RETURN: "service_unavailable", CLOSE: "order_on_hold"}
    return not exits_from_declined(history) and _has_pass(passes, "processing_error", answers)


def _story(
    title: str, expected: str, judge: Callable[[list[Json], list[Json]], bool], **how: bool
) -> Story[StandIn]:
    return Story(
        title,
        lambda stage: decline_an_order(stage.api, **how)["ticket"],
        expected,
        lambda seen: judge(seen.history, seen.passes),
    )


DEMO = Demo(
    introduction=(
        "Three providers decline an order, and the DECLINED handler deals with each.\n"
        f"Here a declined order may be closed after {CLOSE_AFTER_SECONDS} seconds.\n"
        "Reconciliation is hourly, so XMPP wakes the worker."
    ),
    variables={
        "SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS": str(CLOSE_AFTER_SECONDS),
        "SERVICE_REQUEST_DECLINED_RECHECK_SECONDS": "1",
        "DEFERRED_TICKET_RECHECK_SECONDS": "30",
        "INTERVAL_TIME_BD_REQ": "3600",
    },
    stories=(
        _story("Order 1: its service is still offered", "returned to BOOKED", returned),
        _story(
            "Order 2: its service has been withdrawn",
            "the return is refused, the pass defers, and the order is CLOSED when due",
            closed_when_due,
            withdrawn=True,
        ),
        _story(
            "Order 3: its service has been withdrawn, and it is on hold",
            "the close is refused too: processing_error, and the order stays DECLINED",
            failed_on_hold,
            withdrawn=True,
            on_hold=True,
        ),
    ),
    stand_in=StandIn,
)
