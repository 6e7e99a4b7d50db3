"""The quick inserts store what the ORM's would."""

from decimal import Decimal

import pytest
from django.db import DataError, connection, transaction
from django.db.models import Value
from django.db.models.functions import Upper
from django.test.utils import CaptureQueriesContext

from backend.orders.models import Order
from backend.orders.ticket_types import service_request
from tests.support.databases import on_postgres
from tickets.engine import create_many, inserts, sql
from tickets.engine.births import insert, new_ticket
from tickets.models import Wake

pytestmark = on_postgres
AWKWARD = ["it's", 'a "%s" {b,c} \\', "NULL", ""]


def orders(shop, **same):
    rows = [Order(client=text, price=Decimal(n) / 3) for n, text in enumerate(AWKWARD)]
    rows[1].provider, rows[2].paid = shop.providers[0], True
    for row in rows:
        vars(row).update({"service_id": shop.service.pk, "currency": "EUR"} | same)
    return rows


@pytest.mark.parametrize("description", [AWKWARD[1], Upper(Value("loud"))])
def test_rows_are_stored_as_by_the_orm(shop, clock, description):
    tickets = [new_ticket(service_request, clock.now) for _ in AWKWARD]
    insert(tickets)

    def stored_by(create):
        rows = orders(shop, description=description)
        for row, ticket in zip(rows, tickets, strict=True):
            row.ticket = ticket
        with transaction.atomic():
            create(rows)
            found = Order.objects.in_bulk()
            assert [found[row.pk].client for row in rows] == AWKWARD
            assert not any(row._state.adding for row in rows)
            values = [each | {"id": 0} for each in Order.objects.order_by("pk").values()]
            transaction.set_rollback(True)
        return values

    ours = stored_by(lambda rows: inserts.bulk_create(Order, rows))
    assert ours == stored_by(Order.objects.bulk_create)


def test_a_shared_value_travels_once(shop):
    with CaptureQueriesContext(connection) as made:
        create_many(service_request, orders(shop, description="the same"), by="test")
    assert "".join(each["sql"] for each in made).count("the same") == 1


def test_rows_that_are_all_alike_are_all_stored(database):
    rows = [Wake(type="", statuses=[]) for _ in range(3)]
    sql.create(rows)
    assert list(Wake.objects.order_by("pk")) == rows


def test_a_text_that_is_too_long_is_refused_and_not_cut(shop):
    with pytest.raises(DataError):
        create_many(service_request, orders(shop, currency="EURO"), by="test")
