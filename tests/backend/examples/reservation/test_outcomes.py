from dataclasses import replace
from datetime import timedelta

import pytest
from django.test import Client

from backend.examples.reservation.models import Reservation
from backend.examples.reservation.warehouse import STOCK
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tickets.engine import act
from tickets.models import Delivery
from tickets.testing.worker import InProcessWorker

pytestmark = on_sqlite

CONFIRMED = ["RESERVING", "CONFIRMED"]
REJECTED = ["RESERVING", "REJECTED"]
RELEASED = [*REJECTED, "RELEASING_STOCK", "RELEASED"]
NO_ANSWER = "The warehouse did not answer in 30 seconds."


def place(warehouse, item="teapot", quantity=2):
    ticket = warehouse.api.create("reservation", item=item, quantity=quantity)
    return Reservation.objects.get(ticket=ticket)


def last_reply(warehouse):
    return list(warehouse.replies.values())[-1]


def answer(usher, warehouse):
    state = warehouse.send(last_reply(warehouse))
    usher.run()
    return state


def events(warehouse, order):
    return [(each["name"], each["state"]) for each in warehouse.api.see(order.ticket_id).events]


def commands(order):
    sent = Delivery.objects.filter(sender=order.ticket_id).order_by("pk")
    return list(sent.values_list("message", "ticket__status"))


def rejection(order):
    order.refresh_from_db()
    return order.rejection


def test_a_reply_in_time_confirms_the_order(usher, warehouse):
    order = place(warehouse)
    usher.skip(seconds=29.999)
    answer(usher, warehouse)
    usher.skip(days=1)
    assert usher.statuses(order) == CONFIRMED
    assert usher.ticket(order).outcome == "confirmed"
    assert warehouse.held == {order.ticket_id: ("teapot", 2)}
    assert commands(order) == [("ReserveStock", "DELIVERED")]


def test_a_refusal_rejects_it_with_the_reason_of_the_warehouse(usher, warehouse):
    order = place(warehouse, quantity=4)
    usher.run()
    answer(usher, warehouse)
    usher.skip(days=1)
    assert usher.statuses(order) == REJECTED
    assert rejection(order) == "We have 3 in stock."
    assert usher.why(order).code == "finished"
    assert warehouse.free == STOCK


@pytest.mark.parametrize("timeout", [30, 90])
def test_with_no_answer_the_handler_rejects_it_at_the_deadline(usher, warehouse, settings, timeout):
    """The demo holds real workers, on the real clock, to 5 s after it."""
    if timeout != 30:
        settings.RESERVATION_TIMEOUT_SECONDS = timeout
    order = place(warehouse)
    usher.skip(minutes=5)
    placed, rejected = usher.ticket(order).moves.order_by("stay")
    assert rejected.at - placed.at == timedelta(seconds=timeout)
    assert (placed.actor, rejected.actor) == ("user:application", "key:test")
    assert rejection(order) == f"The warehouse did not answer in {timeout} seconds."
    assert usher.ticket(order).outcome == "rejected"


def test_a_reply_sent_before_the_first_pass_waits_for_it(usher, warehouse):
    order = place(warehouse)
    assert warehouse.api.send_event(order.ticket_id, "StockReserved", "early") == "waiting"
    usher.run()
    assert usher.statuses(order) == CONFIRMED
    assert warehouse.held == {order.ticket_id: ("teapot", 2)}


def test_a_reply_sent_twice_counts_once(usher, warehouse):
    order = place(warehouse)
    usher.run()
    reply = last_reply(warehouse)
    assert [warehouse.send(reply), warehouse.send(reply)] == ["waiting", "duplicate"]
    usher.run()
    assert warehouse.send(replace(reply, id="under another id")) == "late"
    usher.skip(days=1)
    assert usher.statuses(order) == CONFIRMED
    assert [state for _, state in events(warehouse, order)] == ["used", "duplicate", "late"]
    assert order.ticket_id in warehouse.held


@pytest.mark.parametrize("seconds", [30, 3600], ids=["at the deadline", "with workers down"])
def test_a_reply_accepted_before_the_timeout_has_run_wins(usher, warehouse, seconds):
    order = place(warehouse)
    usher.run()
    usher.clock.advance(seconds=seconds)
    answer(usher, warehouse)
    assert usher.statuses(order) == CONFIRMED


def test_a_reply_accepted_while_the_timeout_is_running_wins(usher, warehouse):
    class Overtaken(InProcessWorker):
        def send(self, method, path, body):
            if path == "actions/":
                warehouse.send(last_reply(warehouse))
            return super().send(method, path, body)

    order = place(warehouse)
    usher.run()
    usher.clock.advance(seconds=30)
    Overtaken().run_batch("reservation:RESERVING")
    assert usher.ticket(order).passes.latest("pk").ending == "stale"
    usher.run()
    assert usher.statuses(order) == CONFIRMED
    assert rejection(order) == ""


@pytest.mark.parametrize("seconds", [30, 30 * 86400], ids=["at the deadline", "a month on"])
def test_a_reply_after_the_rejection_has_its_stock_released(usher, warehouse, seconds):
    order = place(warehouse)
    usher.skip(seconds=seconds)
    assert order.ticket_id in warehouse.held
    answer(usher, warehouse)
    assert usher.ticket(order).status == "RELEASING_STOCK"
    answer(usher, warehouse)
    assert usher.statuses(order) == RELEASED
    assert (usher.ticket(order).outcome, rejection(order)) == ("released", NO_ANSWER)
    assert (warehouse.held, warehouse.free) == ({}, STOCK)


def test_a_late_reply_sent_twice_releases_once(usher, warehouse):
    order = place(warehouse)
    usher.skip(minutes=1)
    reply = last_reply(warehouse)
    for each in (reply, reply, replace(reply, id="under another id")):
        warehouse.send(each)
    usher.run()
    assert [answer(usher, warehouse), answer(usher, warehouse)] == ["waiting", "duplicate"]
    assert usher.statuses(order) == RELEASED
    assert commands(order) == [("ReserveStock", "DELIVERED"), ("ReleaseStock", "DELIVERED")]


def test_a_late_refusal_changes_nothing(usher, warehouse):
    order = place(warehouse, quantity=4)
    usher.skip(minutes=1)
    assert answer(usher, warehouse) == "late"
    assert (usher.statuses(order), rejection(order)) == (REJECTED, NO_ANSWER)


def test_a_release_that_gets_no_answer_is_asked_for_again(usher, warehouse):
    order = place(warehouse)
    usher.skip(minutes=1)
    answer(usher, warehouse)
    usher.skip(minutes=59)
    assert commands(order).count(("ReleaseStock", "DELIVERED")) == 1
    usher.skip(minutes=1)
    assert commands(order).count(("ReleaseStock", "DELIVERED")) == 2
    answer(usher, warehouse)
    assert usher.ticket(order).status == "RELEASED"
    assert warehouse.free == STOCK


def test_the_command_outlasts_a_short_outage(usher, warehouse):
    warehouse.go_down()
    order = place(warehouse)
    usher.skip(seconds=5)
    assert commands(order) == [("ReserveStock", "PENDING")]
    warehouse.come_up()
    usher.skip(seconds=1)
    answer(usher, warehouse)
    assert usher.statuses(order) == CONFIRMED


def test_the_command_outlasts_its_retries_and_staff_can_send_it(usher, warehouse):
    warehouse.go_down()
    order = place(warehouse)
    usher.skip(days=3)
    assert (usher.statuses(order), commands(order)) == (REJECTED, [("ReserveStock", "DEAD")])
    warehouse.come_up()
    act(Delivery.objects.get().ticket_id, "retry", by=member_of("Support"))
    usher.run()
    answer(usher, warehouse)
    answer(usher, warehouse)
    assert usher.statuses(order) == RELEASED
    assert warehouse.free == STOCK


def test_a_release_outlasts_an_outage(usher, warehouse):
    order = place(warehouse)
    usher.skip(minutes=1)
    warehouse.go_down()
    answer(usher, warehouse)
    usher.skip(minutes=2)
    warehouse.come_up()
    assert order.ticket_id in warehouse.held
    usher.skip(minutes=1)
    answer(usher, warehouse)
    assert usher.statuses(order) == RELEASED
    assert warehouse.free == STOCK


def test_support_sees_the_reason_and_each_message(usher, warehouse):
    order = place(warehouse)
    usher.skip(minutes=1)
    answer(usher, warehouse)
    answer(usher, warehouse)
    browser = Client()
    browser.force_login(member_of("Support"))
    page = browser.get(f"/admin/reservation/reservation/{order.pk}/change/").text
    for line in (
        NO_ANSWER,
        "Delivery ReserveStock: delivered",
        "Event StockReserved: used",
        "Delivery ReleaseStock: delivered",
        "Event StockReleased: used",
    ):
        assert line in page


def test_a_bad_order_is_refused_by_the_name_of_its_field(api):
    for name, values in {"quantity": (0, -1, 1.5, 1e30, "two"), "item": ("", "x" * 101)}.items():
        for value in values:
            inputs = {"item": "kettle", "quantity": 1, name: value}
            response = api.post("tickets/", {"type": "reservation", "inputs": inputs})
            assert response.status_code == 400, inputs
            assert name in response.text
    assert not Reservation.objects.exists()
