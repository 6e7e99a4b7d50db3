from datetime import timedelta

from django.test import Client

from backend.examples.throughput.models import Report
from tests.support.backend import client_for, member_of
from tests.support.databases import on_postgres, on_sqlite
from tests.support.leases import Lease, together
from tickets.engine import act, create
from tickets.models import Ticket
from tickets.schedules import schedule
from tickets.testing.kit import Kit
from tickets.testing.worker import InProcessWorker

ROOT = "http://testserver/examples/throughput"


def hourly():
    return create(schedule, by="test", inputs={"cron": "0 * * * *", "child": "throughput_report"})


def finish(count):
    """Any ticket would do, and another schedule needs nothing set up."""
    for _ in range(count):
        act(hourly(), "stop", by="test")


def figures():
    """Each report's first hour, last hour and total. The clock starts at 9."""
    reports = Report.objects.order_by("pk")
    return [(each.period_start.hour, each.period_end.hour, each.finished) for each in reports]


@on_sqlite
def test_each_finished_ticket_is_in_the_total_of_one_period(usher):
    hourly()
    finish(2)
    usher.skip(hours=1)
    finish(1)  # On the stroke of ten.
    usher.skip(hours=2, minutes=1)
    assert figures() == [(9, 10, 2), (10, 11, 1), (11, 12, 0)]


@on_sqlite
def test_a_ticket_that_commits_just_after_the_period_is_still_counted(usher):
    hourly()
    usher.skip(hours=1, seconds=9)
    assert figures() == [(9, 10, None)]
    usher.clock.advance(seconds=-10)
    finish(1)
    usher.skip(seconds=11)
    assert figures() == [(9, 10, 1)]


@on_sqlite
def test_a_new_worker_takes_the_schedule_up_and_one_report_covers_the_outage(usher):
    hourly()
    usher.run()
    for _ in range(3):
        finish(1)
        usher.clock.advance(hours=1)
    Kit(usher.clock).skip(hours=1, minutes=1)
    assert figures() == [(9, 12, 3), (12, 13, 0)]


@on_sqlite
def test_a_worker_that_dies_before_or_after_firing_costs_no_report_and_adds_none(
    usher, handler_api
):
    hourly()
    for fires in (False, True):
        usher.clock.move_to(usher.clock.now.replace(minute=0) + timedelta(hours=1))
        lease = Lease(handler_api, "schedule:ACTIVE")
        assert len(lease.ids) == 1
        if fires:
            assert lease.act("fire") == [("ok", "")]
        usher.skip(minutes=5)
    assert figures() == [(9, 10, 0), (10, 11, 0)]


@on_postgres
def test_each_time_fires_once_with_four_workers_racing(usher):
    hourly()
    workers = [InProcessWorker(name=name) for name in "abcd"]
    for _ in range(3):
        finish(1)
        usher.clock.advance(hours=1, seconds=10)
        together(*(worker.drain for worker in workers))
    assert figures() == [(9, 10, 1), (10, 11, 1), (11, 12, 1)]
    assert Ticket.objects.filter(type="throughput_report", stay=2).count() == 3


@on_sqlite
def test_an_application_schedules_reports_and_staff_read_them(usher, api):
    body = {"key": "hourly", "cron": "0 * * * *"}
    assert client_for(member_of("Operator")).post(f"{ROOT}/schedules/", body).status_code == 403
    wrong = ({"cron": "often"}, {"time_zone": "Berlin"}, {"child": "tournament"})
    assert [api.post(f"{ROOT}/schedules/", body | each).status_code for each in wrong] == [400] * 3
    assert [api.post(f"{ROOT}/schedules/", body).status_code for _ in range(2)] == [201, 409]
    finish(7)
    usher.skip(hours=2)
    assert [each["finished"] for each in api.get(f"{ROOT}/reports/").json()["results"]] == [7]
    support = Client()
    support.force_login(member_of("Support"))
    assert "up to 2030-01-07 10:00:00 UTC" in support.get("/admin/throughput/report/").text
