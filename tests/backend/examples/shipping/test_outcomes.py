"""The thirteen outcomes, in the order of the manual's table."""

import pytest
from django.contrib import admin

from backend.examples.shipping.models import Shipment
from backend.examples.shipping.ticket_types import shipping
from tests.support.databases import on_sqlite
from tickets.engine import create

pytestmark = on_sqlite

URGENT = {"member": True, "cents": 10_000}
UNSHIPPED = [
    ("received", "AWAITING_PAYMENT"),
    ("received", "OVERDUE"),
    ("paid", "PAID"),
    ("paid", "SHIPPING"),
]


def test_1_a_reminder_with_no_recipient_is_no_contact(usher, sale):
    sale.place("received", reachable=False)
    usher.run()
    assert (sale.outcome, sale.order.state) == ("no_contact", "received")
    assert sale.calls == ["look_up", "remind"]


def test_2_three_days_without_payment_cancel_it_as_unpaid(usher, sale):
    sale.place("received")
    usher.skip(days=3, seconds=-1)
    assert (sale.status, sale.order.state) == ("AWAITING_PAYMENT", "received")
    usher.skip(seconds=1)
    assert (sale.outcome, sale.order.state) == ("unpaid", "cancelled")
    assert sale.calls == ["look_up", *["remind", "look_up"] * 3, "cancel"]
    assert sale.order.messages == ["Reminder 1", "Reminder 2", "Reminder 3"]
    assert all(sale.keys("remind") + sale.keys("cancel"))


def test_2_a_refusal_to_cancel_an_unpaid_order_is_accepted(usher, sale):
    sale.place("received")
    sale.reach("OVERDUE")
    sale.becomes("shipped")
    usher.run()
    assert (sale.outcome, sale.order.state) == ("unpaid", "shipped")


@pytest.mark.parametrize("reminded", [False, True])
@pytest.mark.parametrize(
    ("state", "outcome"),
    [
        ("cancelled", "already_cancelled"),
        ("shipped", "already_shipped"),
        ("delivered", "already_shipped"),
    ],
)
def test_3_and_4_an_order_found_past_shipping_is_left_alone(usher, sale, state, outcome, reminded):
    sale.place("received" if reminded else state)
    usher.run()
    sale.becomes(state)
    usher.skip(days=1)
    assert sale.outcome == outcome
    assert sale.calls == ["look_up", *["remind", "look_up"] * reminded]


def test_5_a_refused_shipment_is_cancelled_before_shipping(usher, sale):
    sale.place("paid", **URGENT)
    sale.reach("SHIPPING")
    sale.becomes("cancelled")
    usher.run()
    assert sale.outcome == "cancelled_before_shipping"
    assert sale.calls == ["look_up", "pick_service", "ship"]


def test_6_no_event_in_seven_days_is_late(usher, sale):
    sale.place("paid")
    usher.skip(days=7, seconds=-1)
    assert usher.why(sale.ticket).code == "waiting_for_event"
    usher.skip(seconds=1)
    assert sale.outcome == "late_no_news"
    assert sale.send("carrier-update", state="delivered") == "late"


@pytest.mark.parametrize(
    ("details", "service", "notices"),
    [
        (URGENT, "express", ["On its way as parcel-A-1"]),
        (URGENT | {"reachable": False}, "express", []),
        (URGENT | {"cents": 9_999}, "standard", []),
        (URGENT | {"member": False}, "standard", []),
    ],
)
def test_7_it_is_delivered_with_the_service_used(usher, sale, api, details, service, notices):
    sale.place("paid", **details)
    usher.skip(days=2)
    event = {"id": "scan-1", "name": "carrier-update", "payload": {"state": "delivered"}}
    assert api.post("tickets/shipping:A-1/events/", event).status_code == 202
    usher.run()
    assert (sale.outcome, sale.ended_with) == ("delivered", {"service": service})
    assert (sale.order.shipments, sale.order.messages) == ([service], notices)


def test_8_an_event_that_still_says_shipped_is_late(usher, sale):
    sale.place("paid")
    usher.skip(days=1)
    sale.send("carrier-update", state="shipped")
    usher.run()
    assert sale.outcome == "late_still_shipped"


@pytest.mark.parametrize(
    ("state", "status", "call", "operation", "attempts", "left"),
    [
        ("paid", "LOOKING_UP", "look_up", "look-up", 4, "paid"),
        ("received", "AWAITING_PAYMENT", "remind", "remind", 3, "received"),
        ("received", "AWAITING_PAYMENT", "look_up", "look-up", 4, "received"),
        ("received", "OVERDUE", "cancel", "cancel-order", 1, "received"),
        ("paid", "PAID", "pick_service", "pick-service", 3, "paid"),
        ("paid", "SHIPPING", "ship", "ship", 1, "paid"),
        ("paid", "IN_TRANSIT", "notify", "notify", 1, "shipped"),
    ],
)
def test_9_a_call_that_fails_after_its_retries_interrupts_it(
    usher, sale, partners, state, status, call, operation, attempts, left
):
    sale.place(state, **URGENT)
    sale.reach(status)
    partners.heard.clear()
    partners.failures[call] = [503] * 10
    usher.skip(days=2)
    assert (sale.outcome, sale.order.state) == ("interrupted", left)
    assert sale.ended_with == {"call": operation, "error": "http_503"}
    assert (sale.calls.count(call), sale.calls[-1]) == (attempts, call)


def test_10_a_cancel_that_the_warehouse_refuses_came_after_shipping(usher, sale):
    sale.place("received")
    usher.run()
    sale.becomes("shipped")
    sale.send("cancel")
    usher.run()
    assert (sale.outcome, sale.calls[-1]) == ("cancelled_after_shipping_refused", "cancel")


def test_11_a_cancel_whose_call_fails_says_so(usher, sale, partners):
    sale.place("received")
    usher.run()
    partners.go_down()
    sale.send("cancel")
    usher.run()
    assert (sale.outcome, sale.order.state) == ("cancel_failed", "received")
    assert sale.ended_with == {"call": "cancel-order", "error": "unreachable"}


def test_12_a_cancel_of_an_order_known_to_be_shipped_makes_no_call(usher, sale):
    sale.place("paid")
    usher.run()
    sale.send("cancel")
    usher.run()
    assert (sale.outcome, sale.calls[-1]) == ("cancelled_after_shipping_known", "ship")


@pytest.mark.parametrize(("state", "status"), UNSHIPPED)
def test_13_a_cancel_before_shipping_cancels_it_at_the_warehouse(usher, sale, state, status):
    sale.place(state)
    sale.reach(status)
    before = sale.calls
    sale.send("cancel")
    usher.run()
    assert (sale.outcome, sale.order.state) == ("cancelled", "cancelled")
    assert sale.calls == [*before, "cancel"]


def test_13_a_cancel_before_any_look_up_has_succeeded_tells_nobody(usher, sale, partners):
    sale.place("paid")
    partners.failures["look_up"] = [429]
    usher.run()
    sale.send("cancel")
    usher.run()
    assert (sale.outcome, sale.order.state, sale.calls) == ("cancelled", "paid", ["look_up"])


@pytest.mark.parametrize("term", ["101", "PAID", "Order paid-101", "paid-101"])
def test_a_shipment_is_found_by_any_part_of_its_name(usher, term):
    wanted, _ = (create(shipping, by="shop", key=key) for key in ("paid-101", "received-102"))
    page = admin.site.get_model_admin(Shipment)
    found, _ = page.get_search_results(None, Shipment.objects.all(), term)
    assert [each.ticket_id for each in found] == [wanted.pk]
