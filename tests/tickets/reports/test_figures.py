"""What a report counts, and that each figure of its page leads to just those tickets."""

import html
import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.db import connection, connections
from django.test import Client

from tests.support.backend import JsonClient, client_for, member_of
from tests.support.databases import on_postgres, on_sqlite
from tests.support.orders import CLOSE, RETURN, do
from tests.support.rentals import Rental, declare_rentals
from tickets import Status, TicketType
from tickets.declaring.types import declarations
from tickets.engine import act, adopt, create, erase
from tickets.operations.pruning import prune_finished
from tickets.reporting import counting

PAGE = "/admin/tickets/report/"


def declare(first=None):
    first = first or Status("NEW")
    statuses = [first, Status("HELD"), Status("FAILED", resting=True), Status("DONE", final=True)]
    case = TicketType("case", statuses=statuses)
    may = {"permission": "tickets.add_note"}
    case.move("hold", source=first.name, target="HELD", **may)
    case.move("reopen", source=["HELD", "FAILED"], target=first.name, **may)
    case.move("fail", source=first.name, target="FAILED", outcome="broke", **may)
    case.move("pay", source=first.name, target="DONE", outcome="paid", **may)
    case.move("drop", source=first.name, target="DONE", **may)
    return case


@pytest.fixture
def case(database, clock, own_types):
    return declare()


@pytest.fixture
def live(case, clock):
    """Make a ticket and take it through steps: a number is minutes to wait."""

    def go(*steps, ticket=None):
        ticket = ticket or create(case, by="test")
        for step in steps:
            act(ticket, step, by="test") if isinstance(step, str) else clock.advance(minutes=step)
        return ticket

    return go


def report(api, query="", type_name="case"):
    answer = api.get(f"reports/{type_name}/?{query}")
    assert answer.status_code == 200, answer.json()
    return answer.json()


def iso(at):
    return at.isoformat().replace("+00:00", "Z")


def test_times_are_of_the_stays_that_began_in_the_period_and_have_ended(live, api, clock, shop):
    before = live(1)
    start = clock.now
    live(5, "hold", ticket=before)
    live(1, "hold", 7, "reopen", 2, "pay")
    live()
    late = live(1)
    shop.booked()
    end = clock.now
    live(9, "drop", ticket=late)
    live()

    found = report(api, f"from={iso(start)}&to={iso(end)}")

    assert found["statuses"]["NEW"] == {
        "entered": 4,
        "tickets": 3,
        "open": 1,
        "median_seconds": 120,
        "p95_seconds": pytest.approx(552, abs=0.01),
    }
    held, failed = found["statuses"]["HELD"], found["statuses"]["FAILED"]
    assert (held["entered"], held["open"], held["p95_seconds"]) == (2, 1, 420)
    assert (failed["entered"], failed["median_seconds"]) == (0, None)
    assert (found["arrivals"], found["outcomes"]) == (3, {"paid": 1})
    assert (found["from"], found["to"], found["step"]) == (iso(start), iso(end), "hour")


def test_each_end_of_a_reopened_ticket_stays_in_its_period(live, api, support, clock):
    ticket = live(1, "fail", 1)
    reopened = iso(clock.now)
    live("reopen", ticket=ticket)
    assert report(api)["outcomes"] == {"broke": 1}
    live(1, "pay", ticket=ticket)
    assert report(api)["outcomes"] == {"broke": 1, "paid": 1}
    assert report(api, f"to={reopened}")["outcomes"] == {"broke": 1}
    assert listed(support, f"/admin/tickets/ticket/?outcome=broke&period=/{reopened}") == {
        ticket.pk
    }
    assert not listed(support, f"/admin/tickets/ticket/?outcome=broke&period={reopened}/")


@on_sqlite
def test_erasing_and_pruning_change_no_figure(live, api, clock):
    erased, _ = live(1, "pay"), live(2, "drop", 1)
    found = report(api)
    erase(erased, by="test")
    assert prune_finished(timedelta(0), dry_run=False)[0] == 1
    assert report(api) == found and found["outcomes"] == {"DONE": 1, "paid": 1}


def test_a_renamed_status_has_its_history_under_the_new_name(live, api, support, clock):
    old = live(1, "hold")
    declarations.remove("case")
    new = live(3, "hold", ticket=create(declare(Status("FRESH", was=["NEW"])), by="test"))
    statuses = report(api)["statuses"]
    assert "NEW" not in statuses and statuses["FRESH"]["median_seconds"] == 120
    assert listed(support, "/admin/tickets/ticket/?type=case&entered=FRESH") == {old.pk, new.pk}


@on_sqlite
def test_an_adopted_ticket_counts_at_the_date_that_it_was_given(database, own_types, api, clock):
    rental = declare_rentals()
    Rental.objects.create(state="LOST", since=clock.now - timedelta(days=30))
    Rental.objects.create(state="BACK", since=clock.now - timedelta(days=1))
    adopt(rental, rental.subjects, by="test", entered_at=lambda row: row.since, progress=None)
    found = report(api, type_name="rental")
    assert (found["arrivals"], found["outcomes"]) == (1, {"BACK": 1})


def test_steps_are_the_days_of_the_time_zone(live, api, clock):
    clock.move_to(clock.now.replace(year=2030, month=3, day=31, hour=21, minute=59))
    live(2, "pay")
    steps = report(api, "from=2030-03-30&to=2030-04-01&time_zone=Europe/Paris")["steps"]
    counts = [(each["arrivals"], each["outcomes"]) for each in steps]
    assert counts == [(0, {}), (1, {}), (0, {"paid": 1})]


def listed(client, url):
    page = client.get(html.unescape(url))
    assert page.status_code == 200, url
    return {row.pk for row in page.context["cl"].result_list}


def test_each_figure_leads_to_as_many_tickets(live, support, shop, settings, clock):
    settings.TIME_ZONE = "Asia/Kolkata"
    live("hold", 8 * 1440)
    twice = live(1, "hold", 1, "reopen", 1440, "hold")
    live("pay"), live("drop"), live("fail"), shop.booked()
    page = support.get(f"{PAGE}?type=case").content.decode()
    clock.advance(seconds=1)
    live("hold")  # Too late for the page, and so for its links.

    figures = dict(re.findall(r'<a href="([^"]*period=[^"]*)">(\d+)</a>', page))
    blocks = dict(re.findall(r'<a href="([^"]*)" tabindex="-1" aria-label="(\d+) ', page))
    assert len(blocks) == 5 and blocks.items() <= figures.items()
    assert {url: len(listed(support, url)) for url in figures} == {
        url: int(count) for url, count in figures.items()
    }
    [median] = set(re.findall(r'href="([^"]*entered=HELD&amp;stays=ended[^"]*)">1 min<', page))
    assert listed(support, median) == {twice.pk} and "2 times in all" in page


@on_sqlite
def test_who_may_view_orders_gets_their_report_and_no_other(shop, clock):
    order, _ = shop.declined(), shop.booked()
    do(order, RETURN)
    user, browser = member_of(name="manager"), Client()
    browser.force_login(user)
    assert client_for(user).get("reports/service_request/").status_code == 403
    assert browser.get(PAGE).status_code == 403 and PAGE not in browser.get("/admin/").text
    user.user_permissions.add(Permission.objects.get(codename="view_order"))

    api = client_for(user)
    answers = [api.get(f"reports/{name}/") for name in ("service_request", "schedule", "other")]
    assert [each.status_code for each in answers] == [200, 403, 404]
    assert JsonClient("").get("reports/service_request/").status_code == 401
    assert browser.get(f"{PAGE}?type=schedule").status_code == 403
    assert PAGE in browser.get("/admin/").text
    [link] = set(re.findall(r'"([^"]*entered=DECLINED&amp;period[^"]*)"', browser.get(PAGE).text))
    assert link.startswith("/admin/orders/order/") and listed(browser, link) == {order.pk}


@on_sqlite
def test_bad_dates_are_refused_everywhere(api, support):
    for query in ("to=soon", "from=", "from=2030-01-01&from=2030-01-02", "time_zone=Mars", "x=1"):
        assert api.get(f"reports/schedule/?{query}").status_code == 400, query
    page = support.get(f"{PAGE}?from=2030-01-02&to=%3Cb%3E")
    assert page.status_code == 400 and 'type="text" value="&lt;b&gt;"' in page.text
    assert "“to” must be a date" in page.text
    assert support.get("/admin/tickets/ticket/?period=soon/later").status_code == 400


@on_sqlite
def test_a_period_may_reach_past_the_years_that_can_be_written(support):
    assert "1899-12-28 to 1900-01-03" in support.get(f"{PAGE}?to=1900-01-03").text
    late = "/admin/tickets/ticket/?period=2999-12-30/2999-12-31T23:00-12:00"
    assert support.get(late).status_code == 200


@on_postgres
def test_a_report_that_takes_too_long_is_given_up(api, monkeypatch):
    monkeypatch.setattr(counting, "STATEMENT_SECONDS", 0.05)
    other = connections.create_connection("default")
    with other.cursor() as cursor:
        cursor.execute("BEGIN; LOCK tickets_move")
        answer = api.get("reports/schedule/")
    other.close()
    assert (answer.status_code, answer.json()["code"]) == (400, "period_too_long")
    assert not connection.in_atomic_block


@on_sqlite
def test_orders_are_told_apart_by_how_they_finished(shop, api, support):
    early, late, declined = shop.booked(), shop.assigned(), shop.declined()
    do(early, "cancel"), do(late, "cancel"), do(declined, CLOSE)
    found = report(api, type_name="service_request")
    assert found["outcomes"] == {"CLOSED": 3}
    assert found["endings"] == [
        {"action": "cancel", "source": "ASSIGNED", "count": 1},
        {"action": "cancel", "source": "BOOKED", "count": 1},
        {"action": CLOSE, "source": "DECLINED", "count": 1},
    ]
    page = support.get(f"{PAGE}?type=service_request&list=orders").text
    links = re.findall(r'href="([^"]*ended_by=cancel[^"]*)"', page)
    assert [listed(support, url) for url in links] == [{early.pk, late.pk}, {late.pk}, {early.pk}]
