"""The quick inserts store what the ORM's would."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from django.db import DataError, connection, models, transaction
from django.db.models import Value
from django.db.models.functions import Upper
from django.test.utils import CaptureQueriesContext, isolate_apps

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


def test_a_number_that_is_too_large_is_refused(shop):
    rows = orders(shop)
    rows[0].rounds_used = 2**31
    with pytest.raises(DataError):
        create_many(service_request, rows, by="test")


class Size(models.TextChoices):
    SMALL = "s"
    LARGE = "l"


TWICE = datetime(2030, 10, 27, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"))
EXTREMES = [
    (models.SmallIntegerField, [-(2**15), 2**15 - 1]),
    (models.IntegerField, [-(2**31), "7"]),
    (models.BigIntegerField, [-(2**63), True]),
    (models.FloatField, [-0.1, float("inf"), 1e-320]),
    (partial(models.DecimalField, max_digits=5, decimal_places=2), [Decimal("-1.005"), 0.1]),
    (models.BooleanField, [False, 1]),
    (partial(models.CharField, max_length=1), [Size.SMALL, Size.LARGE]),
    (models.TextField, ["{}", "\N{SNOWMAN}\n'\\", "null"]),
    (models.BinaryField, [b"\0\\'", bytearray(b"{"), memoryview(b"")]),
    (models.JSONField, [{"a": ['"\\', None]}, [], "null", False, 0]),
    (models.DateField, [date.min, "2030-01-02"]),
    (models.DateTimeField, [datetime(1, 1, 2, tzinfo=UTC), "2030-01-02T03:04:05.678901+05:30"]),
    (models.DateTimeField, [TWICE, TWICE.replace(fold=1)]),
    (models.TextField, [Decimal("1.0"), Decimal("1.00")]),
    (models.TimeField, [time.max, time.min]),
    (models.DurationField, [timedelta(days=-1, microseconds=1), timedelta(days=400)]),
    (models.UUIDField, [UUID(int=0), "f" * 32]),
    (models.GenericIPAddressField, ["127.0.0.1", "127.0.0.2", ""]),
]


def test_extreme_values_are_stored_as_by_the_orm_whether_or_not_rows_share_them(database):
    with isolate_apps("tickets"):
        fields = {f"f{n}": field(null=True) for n, (field, _) in enumerate(EXTREMES)}
        meta = type("Meta", (), {"app_label": "tickets"})
        given = {"__module__": __name__, "Meta": meta, "place": models.IntegerField()}
        model = type("Extreme", (models.Model,), fields | given)
    with connection.schema_editor() as editor:
        editor.create_model(model)

    def stored_by(create, rows):
        create([model(place=place, **row) for place, row in enumerate(rows)])
        stored = list(model.objects.order_by("pk").values_list("place", *fields))
        model.objects.all().delete()
        return stored

    for name, (_, values) in zip(fields, EXTREMES, strict=True):
        for column in (values, [*values, None], *([each, each] for each in values)):
            rows = [{name: value} for value in column]
            ours = stored_by(partial(inserts.bulk_create, model), rows)
            assert ours == stored_by(model.objects.bulk_create, rows)
