# ruff: noqa: RUF001 (other alphabets are the point)
import pytest
from django.contrib import admin
from django.db import connection

from backend.orders.models import Order, Provider, Service
from tests.support.databases import on_postgres, on_sqlite
from tickets.admin import CheckedAdmin
from tickets.declaring import registry
from tickets.desk import pages
from tickets.desk import search as searching
from tickets.desk.search import search
from tickets.engine import create, create_many
from tickets.models import Reference, Ticket
from tickets.models.tickets import erased_key

NORTHWIND, MULLER, DAISY = "Northwind Traders Ltd", "Müller Straße", "ООО Ромашка"
ODD, GREEK, TURKISH = '100% a_b \\ "O\'Neil"', "Οδυσσέας", "İzmir"
FOUND = {
    "wind": [NORTHWIND],
    "  ltd \N{NO-BREAK SPACE} NORTH ": [NORTHWIND],
    "wind müller": [],
    "windt": [],
    "w": [NORTHWIND],
    "Ü": [MULLER],
    "MÜLLER": [MULLER],
    "mu\N{COMBINING DIAERESIS}ller": [MULLER],
    "STRASSE": [MULLER],
    "рОМАШ": [DAISY],
    "шк": [DAISY],
    "ΟΔΥΣ": [GREEK],
    "izmir": [TURKISH],
    **{sign: [ODD] for sign in ("%", "_", "\\", '"', "'", '"o\'neil"', "0%")},
    "n_rth": [],
    "n%d": [],
    "ÉCLAIR": [DAISY],
    "éclair ромашка": [DAISY],
}


@pytest.fixture
def orders(database):
    service, provider = (
        Service.objects.create(name="Baking"),
        Provider.objects.create(name="Éclair"),
    )
    provider.services.add(service, Service.objects.create(name="Bakeware"))
    rows = {}
    for client in (NORTHWIND, MULLER, DAISY, ODD, GREEK, TURKISH):
        row = rows[client] = Order(client=client, service=service, price=1, currency="EUR")
        row.provider = provider if client == DAISY else None
        create(registry.get("service_request"), row, by="test")
    return rows


def listed(term):
    rows, _ = admin.site.get_model_admin(Order).get_search_results(None, Order.objects.all(), term)
    return rows


def clients(rows):
    return [row.client for row in rows]


def test_any_part_is_found_in_any_case_by_each_route(orders, monkeypatch):
    assert {term: clients(listed(term)) for term in FOUND} == FOUND
    assert clients(listed(f" Order #{orders[GREEK].pk} ")) == [GREEK]

    monkeypatch.setattr(searching, "SAMPLE", 3)
    for limit in ("LISTED_IDS", "MOST_SORTED", "RARE"):
        monkeypatch.setattr(searching, limit, 0)
        assert {term: clients(listed(term).order_by("pk")) for term in FOUND} == FOUND
        assert listed("wind").count() == 1


def test_djangos_other_kinds_of_search_field_keep_their_meaning(orders):
    def found(term, *fields):
        return clients(search(Order.objects.all(), fields, term))

    assert (found("north", "^client"), found("wind", "^client")) == ([NORTHWIND], [])
    assert found("wind", "client__exact", "=client", "id__exact") == []
    assert found(f"{orders[MULLER].pk} MÜ", "client", "id__exact") == [MULLER]
    assert found("BAK", "provider__services__name") == [DAISY]
    assert search(Provider.objects.all(), ["services__name"], "BAK").count() == 1


def test_tickets_are_found_by_a_part_if_recent_and_always_by_the_whole(orders, monkeypatch):
    old, new, referred, erased = (orders[n].ticket_id for n in (NORTHWIND, MULLER, DAISY, ODD))
    for pk, key in ((old, "Northwind"), (new, "Northwind 2"), (erased, erased_key("Northwind 3"))):
        Ticket.objects.filter(pk=pk).update(key=key)
    Reference.objects.create(ticket_id=referred, type="service_request", value="pay-WIND-7")

    def found(term):
        page = admin.site.get_model_admin(Ticket)
        return {row.pk for row in page.get_search_results(None, Ticket.objects.all(), term)[0]}

    assert found("wind") == {old, new, referred}
    assert (found("Northwind"), found("Northwind 3")) == ({old}, {erased})
    assert not found(erased_key("Northwind 3")[-20:])
    monkeypatch.setattr(pages, "SEARCHED_BY_PART", len(orders) - 1)
    assert (found("wind"), found("Northwind")) == ({new, referred}, {old})


@on_postgres
def test_the_index_serves_even_one_letter(orders, monkeypatch):
    monkeypatch.setattr(searching, "MOST_SORTED", 0)
    with connection.cursor() as cursor:
        cursor.execute("SET enable_seqscan = off")
    for term in ("z", "zq", "wind", "éclair ромашка"):
        assert "order_client_search" in listed(term).explain()


@on_postgres
def test_the_index_counts_a_client_who_has_most_of_the_newest_orders(orders):
    like = {"service": orders[GREEK].service, "price": 1, "currency": "EUR"}
    rows = [Order(client="Newcomer", **like) for _ in range(300)]
    create_many(registry.get("service_request"), rows, by="test")
    with connection.cursor() as cursor:
        cursor.execute("SET enable_seqscan = off")
    found = listed("comer")
    assert found.count() == 300
    assert "order_client_search" in found.order_by().explain()
    assert "order_client_search" not in found.order_by("-ticket_id")[:50].explain()


@on_sqlite
def test_the_search_fields_of_every_admin_can_be_searched(database):
    for model, page in admin.site._registry.items():
        if isinstance(page, CheckedAdmin) and page.get_search_fields(None):
            rows, _ = page.get_search_results(None, model.objects.all(), "nö such")
            assert not rows, model


def test_a_recent_order_is_found_by_a_part_of_its_name(orders, monkeypatch):
    assert set(listed("rder")) == set(orders.values())
    monkeypatch.setattr(searching, "SEARCHED_BY_PART", 1)
    assert list(listed("rder")) == [max(orders.values(), key=lambda each: each.ticket_id)]
