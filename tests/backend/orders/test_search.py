"""The search for a provider: whose turn it is, and what a decline or a release starts afresh."""

from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from backend.orders.models import Offer, Service
from tests.support.databases import on_postgres, on_sqlite
from tests.support.orders import RETURN, Shop, do, fresh, status_of
from tests.support.publishing import publish

pytestmark = pytest.mark.usefixtures("clock")

BOOKED = Path(__file__).parents[3] / "blocks/workspaces/open_service_request_booked.json"


def offers_by_provider(shop):
    made = Offer.objects.filter(order__service=shop.service)
    return Counter(made.values_list("provider", flat=True))


def spend_rounds(order, count):
    for _ in range(count):
        do(order, "open-offer-round")
        do(order, "expire-offer-round")


def test_one_batch_gives_each_provider_the_same_share_whatever_their_ids(shop, worker):
    for pk in (10, 20, 30, 40, 41, 1000, 2**40):
        shop.provider("P", pk=pk)
    for _ in range(12):
        shop.booked()
    worker.drain()
    assert list(offers_by_provider(shop).values()) == [4] * 9


@on_sqlite
def test_each_service_has_its_own_turns_even_with_shared_providers(shop):
    other = Shop()
    other.service.providers.set([*shop.providers, shop.provider("C")])
    for name in "DEF":
        shop.provider(name)
    for _ in range(6):
        do(shop.booked(), "open-offer-round")
        do(other.booked(), "open-offer-round")
    assert list(offers_by_provider(shop).values()) == [3] * 6


@on_sqlite
def test_later_rounds_ask_the_least_asked_and_stay_spread(shop, usher):
    for _ in range(18):
        shop.provider("P")
    orders = [shop.booked() for _ in range(8)]
    usher.skip(minutes=15)
    assert [order.offers.values("provider").distinct().count() for order in orders] == [15] * 8
    shares = offers_by_provider(shop).values()
    assert len(shares) == 20 and max(shares) - min(shares) <= 3


@on_postgres
def test_a_round_does_not_read_the_offers_of_other_orders(shop):
    """Half of all offers are the service's, and all of those are older than the other half."""
    old, order = shop.booked(), shop.booked()
    with connection.cursor() as cursor:
        for service in (shop.service, Service.objects.create(name="Roofing")):
            cursor.execute(
                "INSERT INTO orders_offer (order_id, provider_id, service_id, round, deadline,"
                " state) SELECT %s, %s, %s, 1, now(), 'lapsed' FROM generate_series(1, 5000)",
                [old.pk, shop.providers[0].pk, service.pk],
            )
        cursor.execute("ANALYZE orders_offer")
        with CaptureQueriesContext(connection) as queries:
            do(order, "open-offer-round")
        reads = [each["sql"] for each in queries if 'FROM "orders_offer"' in each["sql"]]
        assert reads
        for sql in reads:
            cursor.execute(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {sql}")
            assert cursor.fetchone()[0][0]["Plan"]["Shared Hit Blocks"] < 10, sql


@on_sqlite
@pytest.mark.parametrize("action", ["decline", "release-provider"])
def test_a_late_loss_of_the_provider_earns_all_the_rounds_again(shop, usher, action):
    order = shop.booked()
    spend_rounds(order, 5)
    shop.by_provider(order, "take")
    usher.clock.advance(days=7)
    do(order, action, **({"provider": shop.providers[0].pk} if action == "decline" else {}))
    usher.skip(hours=1)
    assert fresh(order).closed_reason == "expired"
    assert sorted(set(order.offers.values_list("round", flat=True))) == list(range(1, 11))


@on_sqlite
def test_the_lifetime_counts_from_the_decline_and_not_from_the_return(shop, usher):
    order = shop.assigned()
    shop.providers[1].services.clear()
    usher.clock.advance(days=7)
    shop.by_provider(order, "decline")
    usher.clock.advance(hours=4)
    usher.skip(hours=19)
    assert (status_of(order), usher.why(order).refusal) == ("BOOKED", "no_candidates")
    usher.skip(hours=1, seconds=1)
    assert fresh(order).closed_reason == "expired"


@on_sqlite
def test_a_handler_that_reads_only_the_released_fields_gets_its_rounds_afresh(shop, worker):
    released = BOOKED.read_text().replace("order.search_started_at", "order.created_at")
    publish(released, name="own_booked")
    order = shop.booked()
    spend_rounds(order, 5)
    shop.by_provider(order, "take", "decline")
    worker.drain()
    assert status_of(order) == "PENDING"


def test_orders_stored_without_their_searches_get_them_from_history(shop, clock, handler_api):
    returned, declined, untouched = orders = [shop.booked() for _ in range(3)]
    placed_at = clock.now
    for order in orders:
        spend_rounds(order, 2)
    clock.advance(days=3)
    shop.by_provider(returned, "take", "decline")
    shop.by_provider(declined, "take", "decline")
    clock.advance(minutes=1)
    do(returned, RETURN)
    spend_rounds(returned, 1)

    call_command("migrate", "orders", "0001", verbosity=0)
    call_command("migrate", verbosity=0)

    do(declined, RETURN)
    for order, days, rounds in ((returned, 3, 1), (declined, 3, 0), (untouched, 0, 2)):
        context = handler_api.get(f"tickets/{order.ticket_id}/context/").json()["order"]
        started = (placed_at + timedelta(days=days)).isoformat().replace("+00:00", "Z")
        assert (context["search_started_at"], context["rounds_used"]) == (started, rounds)
