"""A batch of offer rounds gives what one round at a time gives, in a few statements."""

import random
from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from backend.orders.models import Decline, Offer, Order
from backend.orders.offers import eligible
from backend.orders.ticket_types import ROUND_SIZE
from tests.support.databases import on_postgres
from tests.support.orders import Shop, do
from tickets.engine.actions import perform
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.models import Delivery

OPEN, EXPIRE = "open-offer-round", "expire-offer-round"


def in_one_batch(action, orders):
    return perform([Request(order.ticket_id, action, {}) for order in orders], Actor.of("test"))


def one_at_a_time(orders, size):
    """The rule, written plainly: the offers that these orders should get, in order."""
    last = dict(Offer.objects.order_by("pk").values_list("service", "provider"))
    for order in orders:
        ids = sorted(eligible(order).values_list("pk", flat=True))
        ring = sorted(ids, key=lambda pk: pk <= last.get(order.service_id, 0))
        asked = Counter(order.offers.values_list("provider", flat=True))
        for provider in [] if order.on_hold else sorted(ring, key=asked.__getitem__)[:size]:
            last[order.service_id] = provider
            yield order.pk, provider


@on_postgres
@pytest.mark.parametrize("size", [1, 3])
def test_a_batch_asks_the_providers_that_one_round_at_a_time_would(database, settings, size):
    setattr(settings, ROUND_SIZE, size)
    chance, orders = random.Random(size), []
    for extra in (0, 3, 40):
        shop = Shop()
        shop.providers += [
            shop.provider("P", is_active=chance.random() < 0.9) for _ in range(extra)
        ]
        for _ in range(4):
            orders.append(order := shop.booked())
            for provider in chance.sample(shop.providers[:8], chance.randrange(3)):
                Decline.objects.create(order=order, provider=provider)
    do(orders[5], "hold")
    for _ in range(10):
        some = chance.sample(list(Order.objects.order_by("pk")), chance.randint(2, 12))
        expected = list(one_at_a_time(some, size))
        in_one_batch(OPEN, some)
        made = Offer.objects.filter(state="open").order_by("pk").values_list("order", "provider")
        assert list(made) == expected
        counted = Order.objects.filter(open_offers__gt=0).values_list("pk", "open_offers")
        assert dict(counted) == Counter(order for order, _ in expected)
        in_one_batch(EXPIRE, some)


@on_postgres
def test_more_orders_cost_no_more_statements_and_each_offer_is_announced(shop, settings):
    settings.USHER_SUBSCRIPTIONS = {"app": ["offers"]}
    counts = []
    for size in (2, 2, 8):
        orders = [shop.booked() for _ in range(size)]
        with CaptureQueriesContext(connection) as queries:
            in_one_batch(OPEN, orders)
            in_one_batch(EXPIRE, orders)
        counts.append(len(queries))
    assert counts[1] == counts[2]
    offers = list(Offer.objects.order_by("pk").values_list("order__ticket", "pk"))
    for message in ("offer.made", "offer.closed"):
        sent = Delivery.objects.filter(message=message).order_by("pk")
        assert [(each.sender_id, each.fields["offer"]) for each in sent] == offers
