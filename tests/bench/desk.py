"""How long the desk's pages, and the API's lists, take to make."""

import statistics
import time

import psutil
from django.contrib.auth.models import User
from django.test import Client
from rest_framework.authtoken.models import Token

from backend.orders.models import Order
from tests.bench import data
from tickets.diagnosis import LABELS

ORDERS, TICKETS = "/admin/orders/order/", "/admin/tickets/ticket/"
REPORT = "/admin/tickets/report/"
TERMS = ("client-", "pipes", "nobody", "NT-12", "777", "77", "7", "zq", "z")
NAMED_CLIENTS = ("umbrella", "hooli", "wind", "globex", "initech")


def pages():
    order = Order.objects.filter(ticket__status="DECLINED").order_by("pk").first()
    statuses = ("BOOKED", "ASSIGNED", "DECLINED", "CLOSED")
    filters = [
        "",
        "age=1h",
        "age=1w",
        *(f"status={status}" for status in statuses),
        *(f"diagnosis={code}" for code in LABELS),
    ]
    return [
        "/admin/",
        "/editor/",
        f"{ORDERS}{order.pk}/change/",
        f"{TICKETS}{order.ticket_id}/change/",
        *(f"{ORDERS}?q={term}" for term in (order.pk, order.client)),
        *(f"{TICKETS}?q={term}" for term in (order.ticket_id, "nobody")),
        *(f"{page}?{query}" for page in (ORDERS, TICKETS) for query in filters),
        *(f"/admin/tickets/{name}/" for name in ("queue", "incident")),
        *(f"/api/v1/orders/?status={status}" for status in statuses),
        "/api/v1/orders/?on_hold=true",
    ]


def logged_in(user=None):
    if user is None:
        user, _ = User.objects.get_or_create(username="benchmark", is_staff=True, is_superuser=True)
    token, _ = Token.objects.get_or_create(user=user)
    client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Token {token}"})
    client.force_login(user)
    return client


def time_page(client, page):
    started = time.perf_counter()
    response = client.get(page)
    assert response.status_code == 200, (page, response.status_code)
    return 1000 * (time.perf_counter() - started)


def cost(client, page, times):
    """In milliseconds, after a request to warm the caches: the median, and the processor time."""
    time_page(client, page)
    before = _processor_seconds()
    median = statistics.median(time_page(client, page) for _ in range(times))
    return median, 1000 * (_processor_seconds() - before) / times


def _processor_seconds():
    """Of this process, its connection and the parallel workers. Load changes them little."""
    backend = psutil.Process(data.run("SELECT pg_backend_pid()")[0][0])
    own, ended = backend.cpu_times(), backend.parent().cpu_times()
    return time.process_time() + sum(own[:2]) + ended.children_user + ended.children_system


def searches():
    return [f"{ORDERS}?q={term}" for term in (*TERMS, *NAMED_CLIENTS)]


def time_pages(paths):
    """Milliseconds for each page: the median of three, after one to warm the caches."""
    client = logged_in()
    return {
        page: statistics.median([time_page(client, page) for _ in range(4)][1:]) for page in paths
    }
