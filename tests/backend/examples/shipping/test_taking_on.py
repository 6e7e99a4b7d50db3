"""A FAILED shipment goes on from where it failed, and nothing is done twice."""

import pytest

from backend.examples.shipping.ticket_types import shipping
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tickets.engine import act, controls, wake
from tickets.engine.actors import Actor
from tickets.errors import Forbidden, Stale
from tickets.models import Ticket


def take_on(sale):
    return act(sale.ticket, "take-on", by="test")


@on_sqlite
@pytest.mark.parametrize(
    ("call", "attempts", "status"),
    [
        ("look_up", 4, "LOOKING_UP"),
        ("pick_service", 3, "PAID"),
        ("ship", 1, "SHIPPING"),
        ("notify", 1, "IN_TRANSIT"),
    ],
)
def test_it_goes_on_from_each_call(usher, sale, partners, call, attempts, status):
    partners.failures[call] = [503] * attempts * 2
    sale.place("paid", member=True, cents=20_000)
    for _ in range(2):
        usher.skip(minutes=1)
        assert (sale.outcome, take_on(sale)) == ("interrupted", status)
    usher.run()
    now = usher.ticket(sale.ticket)
    assert (now.status, now.outcome, now.finished_at) == ("IN_TRANSIT", "", None)
    assert (sale.order.shipments, len(sale.order.messages)) == (["express"], 1)
    assert (len(sale.calls), len(set(sale.keys(call)))) == (4 + attempts * 2, 1)


@pytest.mark.parametrize(("kept", "requests"), [("notes", 5), ("passes", 5), ("nothing", 6)])
def test_no_reminder_goes_twice_even_if_it_failed_as_final(usher, sale, partners, kept, requests):
    sale.place("received")
    usher.run()
    partners.failures["remind"] = [503] * 3
    usher.skip(days=1, minutes=1)
    if kept != "notes":
        Ticket.objects.update(stay_memory=None)
    if kept == "nothing":
        sale.ticket.passes.all().delete()

    assert take_on(sale) == "AWAITING_PAYMENT"
    usher.skip(days=0 if kept != "nothing" else 1, minutes=1)
    assert sale.order.messages == ["Reminder 1", "Reminder 2"]
    assert (len(sale.keys("remind")), len(set(sale.keys("remind")))) == (requests, 2)


@on_sqlite
def test_a_failed_cancel_goes_on_as_a_cancel(usher, sale, partners):
    partners.failures["cancel"] = [503]
    sale.place("paid")
    sale.reach("PAID")
    sale.send("cancel")
    usher.run()
    assert (sale.outcome, take_on(sale)) == ("cancel_failed", "CANCELLING")
    usher.run()
    assert (sale.outcome, sale.order.state, sale.order.shipments) == ("cancelled", "cancelled", [])


@on_sqlite
def test_it_is_never_due_and_a_cancel_waits_for_it(usher, sale, partners):
    partners.failures["ship"] = [503]
    sale.place("paid")
    usher.run()
    failed = usher.ticket(sale.ticket)
    wake(shipping, failed)
    said = [
        controls.control(name, {failed.pk: failed.stay}, Actor("test"), "Asked")[0].code
        for name in ("recheck", "pause", "cancel")
    ]
    assert (said, usher.ticket(failed).due_at) == (["finished", "finished", "stopped"], None)
    assert "Take on" in usher.why(failed).next_step

    take_on(sale)
    usher.run()
    assert (sale.outcome, sale.order.shipments) == ("cancelled", [])


@on_sqlite
def test_it_needs_the_permission_and_works_once(usher, sale, partners):
    partners.failures["ship"] = [503]
    sale.place("paid")
    usher.run()
    with pytest.raises(Forbidden):
        act(sale.ticket, "take-on", by=member_of("Handler author"))
    assert act(sale.ticket, "take-on", by=member_of("Support")) == "SHIPPING"
    with pytest.raises(Stale):
        take_on(sale)


@on_sqlite
@pytest.mark.parametrize("allows_forecasts", [True, False])
def test_the_desk_asks_first_only_if_a_cancel_waits(
    usher, sale, partners, client, monkeypatch, allows_forecasts
):
    monkeypatch.setattr(shipping, "forecast", allows_forecasts)
    partners.failures["remind"] = [503] * 6
    sale.place("received")
    client.force_login(member_of("Support"))

    def press(operation):
        stays = f"{sale.ticket.pk}:{usher.ticket(sale.ticket).stay}"
        form = {"operation": operation, "tickets": stays, "reason": "Asked", "ask_first": "1"}
        return client.post("/admin/tickets/ticket/operate/", form, follow=True).text

    usher.skip(minutes=1)
    assert "Take on: reopened" in press("action-take-on")
    usher.skip(minutes=1)
    assert "Nothing is cancelled until somebody presses “Take on”." in press("cancel")

    page = client.get(f"/admin/tickets/ticket/{sale.ticket.pk}/change/").text
    assert ">Stopped<" in page and ">Finished<" not in page
    for shown in (page, usher.why(sale.ticket).next_step, press("action-take-on")):
        assert "A cancel is waiting" in shown and "goes on in" not in shown
        assert ("will be CANCELLING" in shown) == allows_forecasts
    assert sale.status == "FAILED"
    chosen = {"action": "action-take-on", "_selected_action": [sale.ticket.pk]}
    assert "1 may then be cancelled" in client.post("/admin/tickets/ticket/", chosen).text
