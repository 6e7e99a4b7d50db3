"""Retries, keys, and what happens while a call is under way."""

from itertools import pairwise

import pytest
from django.db import connection

from backend.examples.shipping.ticket_types import shipping
from codegen import compile_workspace
from handlers.record import Called
from handlers.simulation import Recording, TrialJob, simulate
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tickets import BadArguments
from tickets.declaring import registry
from tickets.engine import create, wake
from tickets.schedules import schedule


@on_sqlite
@pytest.mark.parametrize(
    ("call", "status", "waits"),
    [
        ("look_up", 502, [1, 1, 1]),
        ("look_up", 429, [1, 2, 4]),
        ("remind", 503, [5, 5]),
        ("pick_service", 500, [1, 2]),
    ],
)
def test_retries_come_as_declared_and_the_last_may_succeed(
    usher, sale, partners, call, status, waits
):
    times = []
    partners.before[call] = lambda: times.append(usher.clock.now)
    partners.failures[call] = [status] * len(waits)
    sale.place("received" if call == "remind" else "paid")
    usher.skip(minutes=1)
    assert [(b - a).total_seconds() for a, b in pairwise(times)] == waits
    assert len(set(sale.keys(call))) == 1
    assert sale.status == ("AWAITING_PAYMENT" if call == "remind" else "IN_TRANSIT")


@on_sqlite
@pytest.mark.parametrize(("retry_after", "wait"), [(None, 1), (5, 5)])
def test_the_wait_for_a_retry_begins_after_a_slow_call_also_in_a_replay(
    usher, sale, partners, retry_after, wait
):
    partners.before["look_up"] = lambda: usher.clock.advance(seconds=8)
    partners.failures["look_up"], partners.retry_after = [429], retry_after
    sale.place("paid")
    usher.run()
    assert (usher.ticket(sale.ticket).due_at - usher.clock.now).total_seconds() == wait

    row = sale.ticket.passes.get()
    handler = compile_workspace(row.version.workspace, registry.contract())
    again = simulate(TrialJob(handler, row.inputs, Recording(row.record.steps)), apart=False)
    assert (again.record.steps, again.record.due_at) == (row.record.steps, row.record.due_at)


@on_sqlite
def test_wakes_repeat_no_reminder_and_do_not_move_the_next_look(usher, sale):
    sale.place("received")
    for _ in range(5):
        usher.skip(hours=9)
        wake(shipping, sale.ticket)
    sale.becomes("paid")
    usher.skip(hours=3, seconds=-1)
    assert sale.calls == ["look_up", "remind", "look_up", "remind"]
    usher.skip(seconds=1)
    assert sale.status == "IN_TRANSIT"


@pytest.mark.parametrize(
    ("call", "outcome", "state"),
    [
        ("look_up", "cancelled", "cancelled"),
        ("ship", "cancelled_after_shipping_known", "shipped"),
    ],
)
def test_a_cancel_during_a_call_loses_nothing_that_the_call_did(
    usher, sale, partners, call, outcome, state
):
    def cancel():
        sale.send("cancel")
        connection.close()  # This thread's own.

    partners.before[call] = cancel
    sale.place("paid")
    usher.run()
    assert (sale.outcome, sale.order.state) == (outcome, state)


def test_an_event_that_overtakes_the_shipment_waits_and_a_repeat_changes_nothing(usher, sale, api):
    sale.place("paid")
    sale.reach("SHIPPING")
    event = {"id": "scan-1", "name": "carrier-update", "payload": {"state": "delivered"}}
    answers = [api.post("tickets/shipping:A-1/events/", event).json() for _ in range(2)]
    assert [each["state"] for each in answers] == ["waiting", "duplicate"]
    usher.run()
    assert (sale.outcome, sale.order.shipments) == ("delivered", ["standard"])


@on_sqlite
@pytest.mark.parametrize(("key", "error"), [("B-404", "http_404"), ("B?1", "bad_arguments")])
def test_an_order_that_cannot_be_named_or_found_is_interrupted_at_once(usher, partners, key, error):
    ticket = create(shipping, by="shop", key=key)
    usher.run()
    assert usher.ticket(ticket).outcome == "interrupted"
    steps = ticket.passes.get().record.steps
    assert [step.reply.code for step in steps if isinstance(step, Called)] == [error]


@on_sqlite
def test_there_is_no_shipment_without_an_orders_id(api):
    answer = api.post("tickets/", {"type": "shipping"})
    assert answer.status_code == 400
    assert answer.json()["detail"] == "key is required for the type shipping."
    with pytest.raises(BadArguments, match=r"^child: Choose from"):
        create(schedule, by="test", inputs={"cron": "0 6 * * *", "child": "shipping"})


@on_sqlite
def test_the_desk_asks_staff_to_follow_up_a_failure_and_shows_only_what_is_known(
    usher, sale, client
):
    unknown = create(shipping, by="shop", key="B-404")
    sale.place("paid", cents=1234)
    usher.run()
    client.force_login(member_of("Support"))
    failed, shipped = (
        client.get(f"/admin/shipping/shipment/{ticket.shipment.pk}/change/").text
        for ticket in (unknown, sale.ticket)
    )
    assert "Once its cause is mended, press “Take on”." in failed
    assert "Nothing needs doing" not in failed
    assert ("Amount in cents" in failed, "Amount in cents" in shipped) == (False, True)
