import codecs
import csv
import html
import io
import re
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from asgiref.sync import async_to_sync
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import connection
from django.test import AsyncClient, Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils.html import format_html

from backend.orders.models import Provider
from tests.bench.data import add_orders
from tests.support.backend import member_of
from tests.support.databases import on_postgres, on_sqlite
from tickets.admin import CsvAdmin
from tickets.desk import downloads
from tickets.desk.spreadsheets import cell
from tickets.diagnosis import dashboard
from tickets.engine import create, keys, tokens
from tickets.models import Incident, Ticket
from tickets.schedules import schedule

ORDERS = "/admin/orders/order/"


def rows_of(chunks):
    content = b"".join(chunks)
    assert content.startswith(codecs.BOM_UTF8)
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def link_on(page):
    found = re.search(r'href="([^"]*)">Download CSV', page.text)
    return found and html.unescape(found[1])


@pytest.mark.parametrize(
    "text",
    [
        *("=1+1", "+33 1", "-x", "@SUM(A1)", "\tx", "\r=1", "  =1", "\uff1d1", "'quoted"),
        *(
            "007",
            "1234567890123456",
            "1e5",
            "1.10",
            "3/4",
            "12:30",
            "MARCH1",
            "50%",
            "true",
            "#N/A",
        ),
    ],
)
def test_text_that_a_spreadsheet_would_change_gets_an_apostrophe(text):
    assert cell(text, UTC) == f"'{text}"


@pytest.mark.parametrize("text", ["", "Zoë 北京", "acme-7", "a@b.org", "1042", "May", 'a,"b"\nc'])
def test_other_text_is_left_alone(text):
    assert cell(text, UTC) == text


def test_values_are_written_as_spreadsheets_read_them():
    at = datetime(2030, 7, 1, 22, 30, 5, 123, UTC)
    values = [None, True, -3, 2**60, Decimal("-12.50"), at, date(2030, 1, 2), "a;=1", "<b>"]
    assert [cell(each, ZoneInfo("Europe/Paris")) for each in values] == [
        *("", "TRUE", "-3", f"'{2**60}", "-12.50", "2030-07-02 00:30:05", "2030-01-02"),
        *("a;'=1", "<b>"),
    ]
    assert cell(format_html("<p>{}</p><p>d</p>", "=a<b>&c"), UTC) == "'=a<b>&c d"


def test_the_link_gives_the_list_with_its_filters_and_search(shop, support, settings, clock):
    settings.TIME_ZONE = "Asia/Kolkata"
    wanted = [shop.declined(client=name) for name in ('Zoë, "Z"\nLtd', "=cmd|' /C calc'!A0")]
    shop.assigned(client="Zoë too"), shop.booked()

    answer = support.get(link_on(support.get(f"{ORDERS}?entered=DECLINED&period=7d")))
    last, first = rows_of(answer.streaming_content)

    assert answer["Content-Disposition"].startswith('attachment; filename="orders-2030-')
    assert (first["Client"], last["Client"]) == (wanted[0].client, f"'{wanted[1].client}")
    assert (first["Status"], first["Price"], first["Hold"]) == ("DECLINED", "12.50", "")
    local = clock.now.astimezone(ZoneInfo("Asia/Kolkata"))
    assert first["Ticket created at (Asia/Kolkata)"] == f"{local:%Y-%m-%d %H:%M:%S}"
    searched = support.get(link_on(support.get(f"{ORDERS}?q=Zoë&status=ASSIGNED")))
    assert [row["Client"] for row in rows_of(searched.streaming_content)] == ["Zoë too"]


@on_postgres
def test_it_is_read_in_chunks_past_the_count_limit(support, monkeypatch):
    monkeypatch.setattr(downloads, "CHUNK", 10)
    monkeypatch.setattr(dashboard, "COUNT_LIMIT", 55)
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
    tickets = add_orders(70, "ASSIGNED")
    chunks = iter(support.get(f"{ORDERS}csv/?status=ASSIGNED&p=9").streaming_content)
    with CaptureQueriesContext(connection) as queries:
        begun = [next(chunks), next(chunks)]
    assert len(queries) == 1 and not connection.in_atomic_block
    Ticket.objects.filter(pk=tickets[-1]).update(status="PROCESS")  # An offset would skip a row.
    add_orders(1, "ASSIGNED")
    assert [int(row["Ticket id"]) for row in rows_of([*begun, *chunks])] == list(tickets)[::-1]


def test_rows_come_in_the_order_that_the_list_is_sorted_in(support, monkeypatch):
    monkeypatch.setattr(downloads, "CHUNK", 2)
    for name in "caebd":
        Provider.objects.create(name=name)

    def download(order):
        link = link_on(support.get(f"/admin/orders/provider/?o={order}"))
        return iter(support.get(link).streaming_content)

    assert [row["Name"] for row in rows_of(download("-0"))] == list("edcba")
    chunks = download("0")
    begun = [next(chunks), next(chunks)]
    Provider.objects.filter(name="a").update(name="z")
    Provider.objects.filter(name__in="cd").delete()
    assert [row["Name"] for row in rows_of([*begun, *chunks])] == list("abe")


@on_sqlite
def test_under_asgi_it_is_streamed_too(shop, support, monkeypatch):
    monkeypatch.setattr(downloads, "CHUNK", 1)
    shop.booked(), shop.booked()
    client = AsyncClient()
    client.cookies = support.cookies

    async def download():
        answer = await client.get(f"{ORDERS}csv/")
        assert answer.is_async
        return [chunk async for chunk in answer.streaming_content]

    chunks = async_to_sync(download)()
    assert (len(chunks), len(rows_of(chunks))) == (3, 2)


@on_sqlite
def test_it_needs_the_lists_rights_and_a_good_filter(support):
    nobody = Client()
    assert nobody.get(f"{ORDERS}csv/").status_code == 302
    nobody.force_login(member_of())
    assert nobody.get(f"{ORDERS}csv/").status_code == 403
    assert support.get("/admin/tickets/handlerkey/csv/").status_code == 403
    for query in ("status=NONE", "description__regex=x", "q=%00", "period=never"):
        assert support.get(f"{ORDERS}csv/?{query}").status_code == 400, query


@on_sqlite
def test_every_list_downloads_and_none_has_a_secret(claims, shop, clock):
    root, client = User.objects.create_superuser("root"), Client()
    client.force_login(root)
    claims.whole_life("ada")
    order = {
        "service": shop.service.pk,
        "client": "s3cret",
        "price": {"amount": "1", "currency": "EUR"},
    }
    times = {"cron": "* * * * *", "time_zone": "UTC", "child": "service_request"}
    create(schedule, by="test", inputs=times | {"inputs": order})
    Incident.objects.create(cause="a/b", example="=1", opened_at=clock.now)
    made = [keys.create_key("k"), tokens.create_token(root, "t")]
    hidden = ["s3cret", *(text for row, secret in made for text in (secret, row.hashed_key))]

    counts = {}
    for model, page in admin.site._registry.items():
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist"
        if link := isinstance(page, CsvAdmin) and link_on(client.get(reverse(name))):
            rows = rows_of(client.get(link).streaming_content)
            assert len(rows) == model._default_manager.count(), name
            assert not [text for text in hidden if text in str(rows)], name
            counts[model._meta.model_name] = len(rows)
    lists = ("ticket", "delivery", "schedule", "incident", "handlerkey", "provider", "version")
    assert all(counts[name] for name in lists)
