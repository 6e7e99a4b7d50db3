"""Incidents are grouped by cause, and close themselves."""

from datetime import timedelta

from tests.support.leases import Lease
from tests.support.orders import BOOKED_QUEUE, DECLINED_QUEUE, PENDING_QUEUE, do, ticket_of
from tickets.diagnosis import diagnose
from tickets.engine import incidents
from tickets.models import Incident


def open_causes():
    return sorted(Incident.objects.filter(closed_at=None).values_list("cause", flat=True))


def held_until_in_trouble(shop, worker, clock, count):
    orders = [shop.declined() for _ in range(count)]
    shop.set_active(False)
    for order in orders:
        do(order, "hold")
    for _ in range(3):
        assert open_causes() == []
        clock.advance(hours=1)
        worker.drain()
    return orders


def test_repeated_errors_open_one_incident_that_closes_with_the_last_recovery(shop, worker, clock):
    first, second = held_until_in_trouble(shop, worker, clock, 2)
    assert open_causes() == [f"{DECLINED_QUEUE}/order_on_hold"]
    assert "close-declined" in Incident.objects.get().example
    do(first, "release-hold")
    worker.drain()
    assert len(open_causes()) == 1
    do(second, "cancel")
    assert Incident.objects.get().closed_at == clock.now


def test_reconciliation_mends_an_incident_that_a_crash_left_wrong(shop, worker, clock, monkeypatch):
    [order] = held_until_in_trouble(shop, worker, clock, 1)
    Incident.objects.all().delete()
    worker.schedule()
    assert len(open_causes()) == 1
    with monkeypatch.context() as patch:
        patch.setattr(incidents, "follow", lambda examples: None)
        do(order, "cancel")
    worker.schedule()
    assert open_causes() == []


def test_a_ticket_moved_round_in_a_circle_is_slowed(shop, handler_api, worker, clock, settings):
    settings.USHER_CIRCLE_MOVES = 6
    order = shop.booked()
    for _ in range(3):
        assert open_causes() == []
        assert Lease(handler_api, BOOKED_QUEUE).act("open-offer-round") == [("ok", "")]
        assert Lease(handler_api, PENDING_QUEUE).act("expire-offer-round") == [("ok", "")]
    assert open_causes() == ["service_request/circling"]
    assert ticket_of(order).due_at == clock.now + timedelta(seconds=30)
    worker.schedule()
    assert "going round in a circle" in diagnose(order.ticket_id).summary

    clock.advance(seconds=30)
    worker.drain()
    clock.advance(seconds=30)
    worker.drain()  # The real handlers wait for the providers, which is no circle.
    assert open_causes() == []
