"""The desk through Django's test client. tests/browser has it as people see it."""

import re
from datetime import timedelta
from html import unescape

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from tests.support.backend import client_with_key, member_of
from tests.support.databases import on_postgres, on_sqlite
from tests.support.orders import DECLINED_QUEUE, do, fresh, status_of, ticket_of
from tickets.desk import operations, timeline
from tickets.diagnosis import LABELS
from tickets.models import HandlerKey, Move, Note, Pass, Queue

ORDERS = "/admin/orders/order/"
QUEUE = f"/admin/tickets/queue/{admin.utils.quote(DECLINED_QUEUE)}/change/"


def logged_in(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def support(database):
    return logged_in(member_of("Support"))


@pytest.fixture
def root(database):
    return logged_in(User.objects.create_superuser("root"))


def operate(client, operation, *orders, reason="Asked by the client", **more):
    stays = operations.encode_stays((order.ticket_id, order.ticket.stay) for order in orders)
    data = {"operation": operation, "tickets": stays, "reason": reason, **more}
    return client.post(f"{ORDERS}operate/", data, follow=True)


def said(response):
    return [str(message) for message in response.context["messages"]]


def listed(client, query):
    return [row.pk for row in client.get(f"{ORDERS}?{query}").context["cl"].result_list]


def test_orders_are_found_by_number_client_or_provider(shop, support):
    first, second = shop.assigned(client="Acme-7"), shop.booked(client="100%_sure")
    for term, found in {
        f"%23{second.pk}": [second.pk],
        "Acm": [first.pk],
        "acme-7": [first.pk],
        "pipes": [first.pk],
        "100%25_": [second.pk],
        "%25": [second.pk],
        "a%257": [],
        "9" * 30: [],
    }.items():
        assert listed(support, f"q={term}") == found, term


def test_orders_are_filtered_by_status_diagnosis_and_age(shop, support, worker, clock):
    old = shop.declined()
    clock.advance(minutes=10)
    new, assigned = shop.declined(), shop.assigned()
    shop.set_active(False)
    worker.drain()
    support.force_login(User.objects.get(username="support"))
    assert listed(support, "status=DECLINED") == [new.pk, old.pk]
    assert listed(support, "diagnosis=waiting_for_person") == [assigned.pk]
    assert listed(support, "diagnosis=refused&age=5m") == [old.pk]
    assert support.get(f"{ORDERS}?diagnosis=nonsense").status_code == 302


@on_sqlite
@pytest.mark.parametrize(
    ("operation", "start", "done"),
    [
        ("recheck", "declined", lambda order: order.ticket.wake_count == 1),
        ("pause", "declined", lambda order: order.ticket.paused),
        ("note", "declined", lambda order: order.ticket.notes.count() == 1),
        ("action-hold", "declined", lambda order: order.held_by == "user:support"),
        ("action-cancel", "declined", lambda order: order.closed_reason == "cancelled"),
        ("action-release-provider", "assigned", lambda order: order.ticket.status == "DECLINED"),
        ("action-write-off", "done", lambda order: order.closed_reason == "written_off"),
    ],
)
def test_each_operation_works_in_bulk_and_is_recorded_with_who_and_why(
    shop, support, operation, start, done
):
    orders = [getattr(shop, start)() for _ in range(2)]
    chosen = {"action": operation, "index": 0, "_selected_action": [order.pk for order in orders]}
    assert "2 orders" in support.post(ORDERS, chosen).context["title"]
    assert "Nothing was changed" in said(operate(support, operation, *orders, reason=" "))[0]
    assert not any(done(fresh(order)) for order in orders)

    [told] = said(operate(support, operation, *orders))
    assert "Order 1 and Order 2" in told and "not done" not in told
    assert ("done for" in told) == (operation not in ("recheck", "action-release-provider"))
    for order in map(fresh, orders):
        newest = timeline.timeline(order.ticket, None)[0][0]
        assert done(order)
        assert "user:support" in newest.by and "Asked by the client" in newest.lines[0]


@on_sqlite
@pytest.mark.parametrize("operation", ["action-cancel", "pause"])
def test_an_order_that_has_just_moved_is_left_alone_with_a_message(shop, support, operation):
    still, moved = shop.declined(), shop.declined()
    do(moved, "return-declined-to-booked")
    done, not_done = said(operate(support, operation, still, moved))
    assert done.endswith("done for Order 1.")
    assert not_done.endswith("not done for Order 2. It has moved since, and is BOOKED now.")
    assert (status_of(moved), ticket_of(moved).paused) == ("BOOKED", False)


@on_sqlite
def test_too_many_at_once_are_refused(shop, support, monkeypatch):
    monkeypatch.setattr("tickets.desk.tickets.MAX_BULK", 1)
    chosen = {"action": "pause", "index": 0, "_selected_action": [shop.booked().pk for _ in "ab"]}
    assert "Nothing was changed" in said(support.post(ORDERS, chosen, follow=True))[0]


@on_sqlite
def test_an_operation_returns_to_this_site_only(shop, support):
    response = operate(support, "note", shop.booked(), next="https://example.org/")
    assert response.redirect_chain == [(ORDERS, 302)]


@on_sqlite
def test_each_group_may_do_only_its_own_work(shop, support):
    order, author = shop.declined(), logged_in(member_of("Handler author"))
    operator = logged_in(member_of("Operator"))
    pause = {"operation": "pause", "reason": "x"}
    for response in (
        operate(support, "action-pay", order),
        operate(support, "action-close-declined", order),
        operate(author, "pause", order),
        operate(operator, "action-cancel", order),
        support.post(QUEUE, pause),
        support.get("/admin/tickets/handlerkey/"),
        support.post(f"{ORDERS}{order.pk}/change/", {"client": "x"}),
    ):
        assert response.status_code == 403
    operator.post(QUEUE, pause)
    assert Queue.objects.get(name=DECLINED_QUEUE).paused
    assert Note.objects.filter(queue=DECLINED_QUEUE).last().actor == "user:operator"


@on_sqlite
def test_not_even_a_superuser_edits_a_status_or_history(shop, root):
    order = shop.declined()
    ticket = f"/admin/tickets/ticket/{order.ticket_id}/"
    assert root.post(f"{ticket}change/", {"status": "CLOSED"}).status_code == 403
    for page in (f"{ticket}delete/", f"{ORDERS}{order.pk}/delete/", f"{ORDERS}add/"):
        assert root.get(page).status_code == 403
    assert not any(admin.site.is_registered(model) for model in (Move, Pass, Note))
    edit = {"client": "new", "description": "", "status": "CLOSED", "paid": "on", "price": "1"}
    root.post(f"{ORDERS}{order.pk}/change/", edit)
    order = fresh(order)
    assert (order.client, order.paid, order.ticket.status) == ("new", False, "DECLINED")


@on_sqlite
def test_a_key_is_shown_once_then_rotated_and_revoked(database, clock):
    operator, page = logged_in(member_of("Operator")), "/admin/tickets/handlerkey/"

    def secret_in(response):
        assert "no-store" in response["Cache-Control"]
        return re.search(r'usher-secret">(.*?)<', response.text)[1]

    def works(secret):
        return client_with_key(secret).post("claims/", {"queue": DECLINED_QUEUE}).status_code == 200

    def choose(action, key):
        return operator.post(page, {"action": action, "index": 0, "_selected_action": [key.pk]})

    first = secret_in(operator.post(f"{page}add/", {"name": "w", "queues": [DECLINED_QUEUE]}))
    key = HandlerKey.objects.get()
    shown = operator.get(f"{page}{key.pk}/change/").text + operator.get(page).text
    assert first not in shown and key.hashed_key[-20:] not in shown

    second = secret_in(choose("rotate", key))
    assert works(first) and works(second)
    clock.advance(days=1, seconds=1)
    assert not works(first) and works(second)
    choose("revoke", HandlerKey.objects.exclude(pk=key.pk).get())
    assert not works(second)


def test_pages_make_a_fixed_number_of_queries(shop, root, worker, clock):
    root.force_login(User.objects.get(username="root"))

    def grow(order, number):
        for _ in range(number):
            shop.set_active(True)
            shop.declined()
            operate(root, "note", fresh(order))
            clock.advance(seconds=61)
            shop.set_active(False)
            do(order, "hold")
            worker.drain()

    def queries(order):
        pages = [
            "/admin/",
            ORDERS,
            f"{ORDERS}{order.pk}/change/",
            f"{ORDERS}?diagnosis=refused&q=client",
            "/admin/tickets/ticket/",
            f"/admin/tickets/ticket/{order.ticket_id}/change/",
        ]
        counts = []
        for page in pages:
            with CaptureQueriesContext(connection) as made:
                assert root.get(page).status_code == 200
            counts.append(len(made))
        return counts

    order = shop.declined()
    grow(order, 1)
    queries(order)  # Fills Django's caches.
    few = queries(order)
    grow(order, 3)
    assert queries(order) == few


def dashboard_links(client, of_queues):
    links = map(unescape, re.findall(r'href="(/admin/tickets/[^"]+)"', client.get("/admin/").text))
    return [link for link in links if bool(re.search(r"/queue/.|\?type=", link)) == of_queues]


def assert_open(client, pages):
    for page in dict.fromkeys(pages):
        assert client.get(page, follow=True).status_code == 200, page


def test_every_page_opens(shop, root, worker, clock):
    root.force_login(User.objects.get(username="root"))
    order = shop.declined()
    shop.set_active(False)
    do(order, "hold")
    for _ in range(3):
        clock.advance(hours=1)
        worker.drain()
    pages = [f"{ORDERS}?diagnosis={code}" for code in LABELS]
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        pages.append(reverse(f"{name}_changelist"))
        if row := model.objects.first():
            pages.append(reverse(f"{name}_change", args=[admin.utils.quote(row.pk)]))
    of_queues = dashboard_links(root, of_queues=True)
    of_declined = [link for link in of_queues if "DECLINED" in link]
    assert QUEUE in of_declined
    assert_open(root, pages + dashboard_links(root, of_queues=False) + of_declined)


@on_postgres
def test_the_links_of_every_queue_open(root, worker):
    """They make the same queries for each queue, which the test above tries on both databases."""
    worker.drain()
    links = dashboard_links(root, of_queues=True)
    assert len(links) >= 2 * Queue.objects.count()
    assert_open(root, links)


@on_sqlite
def test_a_long_timeline_is_paged_with_nothing_left_out(shop, clock, monkeypatch):
    monkeypatch.setattr(timeline, "PAGE", 3)
    order, seen, before = shop.booked(), [], None
    for number in range(7):
        clock.advance(seconds=1)
        do(order, "release-hold" if number % 2 else "hold", reason=str(number))
    while not seen or before:
        entries, before = timeline.timeline(order.ticket, before)
        seen += [clock.now - entry.at for entry in entries]
    assert seen == [timedelta(seconds=number) for number in range(8)]


@on_sqlite
def test_an_odd_address_is_no_server_error(shop, support):
    order, year_one = shop.assigned(), "0001-01-01T00:00:00%2B23:00"
    assert support.get(f"{ORDERS}{order.pk}/change/?before={year_one}").status_code == 200
    for query in (f"id__in={10**30}", f"created_at__gte={year_one}"):
        assert support.get(f"{ORDERS}?{query}").status_code == 400
    for chosen in ("x", 10**30):
        data = {"action": "pause", "index": 0, "_selected_action": chosen}
        assert support.post(ORDERS, data).status_code == 400
    assert "has no handler" in said(operate(support, "recheck", order))[0]
