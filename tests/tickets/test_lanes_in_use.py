"""Lanes as applications and staff meet them: the APIs, inheritance, the desk and the diagnosis."""

from datetime import timedelta

from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.backend import client_for, member_of
from tests.support.databases import on_sqlite
from tests.support.jobs import WORKING
from tests.support.lanes import fill
from tests.tickets.test_admin import logged_in
from tickets import Message, Status, TicketType
from tickets.deliveries import deliver
from tickets.diagnosis import diagnose
from tickets.diagnosis.busy_lanes import MOST_LANES, LaneRow, busy_lanes
from tickets.engine import act, create
from tickets.models import Ticket


@on_sqlite
def test_an_order_takes_a_lane_and_a_priority_which_a_repeat_must_match(shop, api):
    body = {"service": shop.service.pk, "client": "c-1", "price": "1.00", "currency": "EUR"}
    laned = body | {"lane": "tenant-7", "priority": 10}

    def post(body):
        return api.post("orders/", body, **{"Idempotency-Key": "k"})

    for bad in (
        {"lane": "a "},
        {"lane": "a\n"},
        {"lane": "x" * 101},
        {"priority": 1.5},
        {"priority": -1001},
    ):
        assert post(body | bad).status_code == 400
    order = post(laned).json()
    for shown in (order, api.get(f"tickets/{order['ticket']}/").json()):
        assert (shown["lane"], shown["priority"]) == ("tenant-7", 10)
    assert post(laned).json()["id"] == order["id"]
    for other in (body, laned | {"lane": "tenant-8"}, laned | {"priority": 9}):
        assert post(other).json()["code"] == "idempotency_key_reused"
    assert api.patch(f"orders/{order['id']}/", {"lane": "other"}).status_code == 400


@on_sqlite
def test_children_and_deliveries_inherit(database, own_types, settings):
    settings.USHER_SUBSCRIPTIONS = {"shop": ["family"]}
    family = TicketType(
        "family", statuses=[Status("NEW")], messages=[Message("hi", "shop")], children=["family"]
    )

    @family.action("grow", source="NEW")
    def grow(subject, call):
        call.spawn(family, "child")
        deliver(call.ticket, "hi")

    act(create(family, by="test", lane="a", priority=3), "grow", by="test")
    made = sorted(Ticket.objects.values_list("type", "lane", "priority"))
    assert made == [("delivery", "a", 3)] * 3 + [("family", "a", 3)] * 2


@on_sqlite
def test_a_diagnosis_names_the_lane_and_says_when_higher_priorities_go_first(jobs):
    low, high = (create(jobs[0], by="test", lane="a", priority=n).pk for n in (0, 5))
    create(jobs[0], by="test", lane="b", priority=9)
    assert "higher priority" in diagnose(low).summary
    assert "higher priority" not in diagnose(high).summary
    assert "“a”, with priority 5." in [each.text for each in diagnose(high).evidence]


def test_the_desk_shows_busy_lanes_and_filters_by_lane(jobs, clock):
    fill(2, clock.now - timedelta(minutes=5))
    assert busy_lanes(WORKING) == []
    fill(3, clock.now - timedelta(hours=2), lane="<b>&", priority=lambda n: n)
    fill(4, clock.now + timedelta(hours=1), lane=lambda n: "<b>&" if n else "deferred")
    assert busy_lanes(WORKING) == [LaneRow("<b>&", "3", "2 hours"), LaneRow("", "2", "5 minutes")]
    staff = logged_in(member_of("Operator"))
    page = staff.get(f"/admin/tickets/queue/{admin.utils.quote(WORKING)}/change/").text
    assert "lane=%3Cb%3E%26" in page and "<b>&" not in page
    for query, count in (("lane=%3Cb%3E%26", 6), ("q=deferred", 1), ("lane=nobody", 0)):
        assert staff.get(f"/admin/tickets/ticket/?{query}").context["cl"].result_count == count
    plain = create(jobs[0], by="test")
    default = staff.get("/admin/tickets/ticket/?lane=+")
    assert "The default lane" in default.text and plain in default.context["cl"].result_list
    assert {ticket.lane for ticket in default.context["cl"].result_list} == {""}
    assert staff.get("/admin/orders/order/?lane=nobody").status_code == 200
    api = client_for(member_of("Application"))
    assert len(api.get("tickets/?lane=%3Cb%3E%26").json()["results"]) == 6


@on_sqlite
def test_the_figures_of_many_lanes_take_few_queries(jobs, clock):
    fill(2000, clock.now, lane=lambda n: f"lane {n}")
    with CaptureQueriesContext(connection) as queries:
        assert len(busy_lanes(WORKING)) == MOST_LANES
    assert len(queries) == MOST_LANES + 3
