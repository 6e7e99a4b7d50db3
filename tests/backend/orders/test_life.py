"""The BOOKED, PENDING and DONE handlers, and what wakes them."""

from datetime import timedelta

import pytest

from tests.support.databases import on_sqlite
from tests.support.orders import answers_of, do, fresh, moves_of, passes_of, status_of, ticket_of

pytestmark = [on_sqlite, pytest.mark.usefixtures("clock")]


def asked(order):
    """The providers with an open offer."""
    return sorted(order.offers.filter(state="open").values_list("provider__name", flat=True))


def turn_all_down(order):
    for offer in order.offers.filter(state="open"):
        do(order, "turn-down", provider=offer.provider_id)


def test_a_round_asks_three_and_the_next_starts_with_those_not_yet_asked(shop, worker, clock):
    shop.provider("C"), shop.provider("D"), shop.provider("Inactive", is_active=False)
    order = shop.booked()
    worker.drain()
    assert (status_of(order), asked(order)) == ("PENDING", ["C", "Drains Ltd", "Pipes Ltd"])
    assert ticket_of(order).due_at == clock.now + timedelta(seconds=120)
    clock.advance(seconds=120)
    worker.drain()
    assert (fresh(order).rounds_used, asked(order)) == (2, ["D", "Drains Ltd", "Pipes Ltd"])


def test_a_round_ends_at_once_when_all_have_turned_it_down(shop, worker, api):
    order, (first, second) = shop.booked(), shop.providers
    worker.drain()
    [offer] = api.get(f"providers/{first.pk}/offers/").json()["results"]
    assert (offer["order"], offer["price"], offer["round"]) == (order.pk, "12.50", 1)

    turn_down = f"orders/{order.pk}/turn-down/"
    assert api.post(turn_down, {"provider": first.pk}).json()["open_offers"] == 1
    assert api.post(turn_down, {"provider": first.pk}).json()["code"] == "no_open_offer"
    assert api.get(f"providers/{first.pk}/offers/").json()["results"] == []
    worker.drain()
    assert fresh(order).rounds_used == 1

    api.post(turn_down, {"provider": second.pk})
    worker.drain()
    assert (fresh(order).rounds_used, asked(order)) == (2, ["Drains Ltd", "Pipes Ltd"])


def test_a_take_or_a_cancel_withdraws_the_other_offers(shop, worker):
    taken, cancelled = shop.booked(), shop.booked()
    worker.drain()
    shop.by_provider(taken, "take")
    do(cancelled, "cancel")
    assert sorted(taken.offers.values_list("state", flat=True)) == ["lapsed", "taken"]
    assert (asked(cancelled), fresh(cancelled).open_offers) == ([], 0)


def test_an_order_closes_when_its_rounds_run_out(shop, worker):
    order = shop.booked()
    for _ in range(5):
        worker.drain()
        turn_all_down(order)
    worker.drain()
    assert (fresh(order).closed_reason, fresh(order).rounds_used) == ("expired", 5)


def test_an_order_that_every_provider_declines_ends_and_does_not_circle(shop, worker, clock):
    order = shop.booked()
    for provider in (0, 1):
        worker.drain()
        shop.by_provider(order, "take", "decline", provider=provider)
    worker.drain()
    assert answers_of(passes_of(order)[-1]) == [("open-offer-round", "refused", "no_candidates")]
    assert ticket_of(order).due_at == order.created_at + timedelta(days=1)
    moves = moves_of(order)
    clock.advance(days=1)
    worker.drain()
    assert moves_of(order) == [*moves, ("BOOKED", "CLOSED")]


@pytest.mark.parametrize("change", ["new provider", "provider active", "service active", "release"])
def test_a_change_that_lets_a_round_open_wakes_the_order(shop, worker, api, change):
    order = shop.booked()
    if change == "service active":
        shop.set_active(False)
    elif change == "release":
        do(order, "hold")
    else:
        shop.service.providers.update(is_active=False)
    worker.drain()
    assert status_of(order) == "BOOKED"

    {
        "new provider": lambda: api.post(
            "providers/", {"name": "N", "services": [shop.service.pk]}
        ),
        "provider active": lambda: api.patch(
            f"providers/{shop.providers[0].pk}/", {"is_active": True}
        ),
        "service active": lambda: api.patch(f"services/{shop.service.pk}/", {"is_active": True}),
        "release": lambda: api.patch(f"orders/{order.pk}/", {"on_hold": False}),
    }[change]()
    worker.drain()
    assert status_of(order) == "PENDING"


def test_a_held_booking_outlives_its_lifetime(shop, worker, clock):
    order = shop.booked()
    do(order, "hold")
    clock.advance(days=2)
    worker.drain()
    assert answers_of(passes_of(order)[-1]) == [("expire-booking", "refused", "order_on_hold")]
    do(order, "release-hold")
    worker.drain()
    assert fresh(order).closed_reason == "expired"


def test_done_closes_only_once_paid_and_not_held(shop, worker, api):
    order = shop.done()
    worker.drain()
    do(order, "hold")
    api.post(f"orders/{order.pk}/pay/")
    worker.drain()
    assert [answers_of(row)[0][2] for row in passes_of(order)] == ["unpaid", "order_on_hold"]
    do(order, "release-hold")
    worker.drain()
    assert (status_of(order), fresh(order).closed_reason) == ("CLOSED", "completed")


def test_a_released_provider_is_not_asked_again(shop, worker):
    order = shop.by_provider(shop.assigned(), "start")
    do(order, "release-provider", reason="Did not turn up")
    worker.drain()
    assert (status_of(order), asked(order)) == ("PENDING", ["Drains Ltd"])
