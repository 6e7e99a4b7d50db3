from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from django.test import Client

from tests.support.backend import client_with_key, member_of
from tests.support.databases import on_sqlite
from tests.support.leases import together
from tickets import BadArguments, Field, Status, TicketType
from tickets.builtin.schedules import times
from tickets.builtin.schedules.ticket_type import schedule
from tickets.declaring.types import declarations
from tickets.engine import act, create, keys
from tickets.models import Schedule, Ticket
from tickets.testing.kit import Kit

CHANGES = {
    "Berlin spring": ("Europe/Berlin", "2030-03-31", "30 2 * * *", "03:00+02:00", 23),
    "Berlin autumn": ("Europe/Berlin", "2030-10-27", "30 2 * * *", "02:30+02:00", 25),
    "New York spring": ("America/New_York", "2030-03-10", "30 2 * * *", "03:00-04:00", 23),
    "New York autumn": ("America/New_York", "2030-11-03", "30 1 * * *", "01:30-04:00", 25),
}


@pytest.fixture
def kit(database, own_types, clock):
    """With a type to schedule, whose tickets run until the test ends them."""
    inputs = [Field("scheduled_at", "datetime"), Field("previous_at", "datetime")]
    report = TicketType(
        "report", statuses=[Status("OPEN"), Status("DONE", final=True)], inputs=inputs
    )
    report.move("end", source="OPEN", target="DONE")
    return Kit(clock)


def start(cron="0 * * * *", **options):
    return create(schedule, by="test", inputs={"cron": cron, "child": "report", **options})


def runs():
    return list(Ticket.objects.filter(type="report").order_by("pk"))


def hours():
    return [datetime.fromisoformat(run.inputs["scheduled_at"]).hour for run in runs()]


def day_of(zone, day):
    midnight = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone))
    return midnight.astimezone(UTC), (midnight + timedelta(days=1)).astimezone(UTC)


@on_sqlite
@pytest.mark.parametrize("change", CHANGES)
def test_a_time_of_day_runs_once_on_the_day_that_clocks_change(kit, change):
    zone, day, cron, expected, _ = CHANGES[change]
    kit.clock.move_to(day_of(zone, day)[0])
    start(cron, time_zone=zone, overlap="allow")
    kit.skip(hours=24)
    assert [run.created_at for run in runs()] == [datetime.fromisoformat(f"{day}T{expected}")]


@pytest.mark.parametrize("change", CHANGES)
def test_an_hourly_schedule_follows_real_time_and_no_start_repeats_a_time(change):
    zone, day, cron, expected, length = CHANGES[change]
    first, last = day_of(zone, day)
    assert len(list(takewhile(last.__ge__, times.after("0 * * * *", zone, first)))) == length
    once = datetime.fromisoformat(f"{day}T{expected}")
    for minutes in range(0, 180, 10):
        assert next(times.after(cron, zone, once + timedelta(minutes=minutes))) > last


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("twin", ["30 1,2 * * *", "0,59 1-3 * * *", "*/30 * * * *"])
@pytest.mark.parametrize(("field", "seconds"), [("0", [0]), ("59", [59]), ("*/25", [0, 25, 50])])
def test_six_fields_run_in_the_minutes_of_their_last_five(change, twin, field, seconds):
    zone, day, *_ = CHANGES[change]
    first, last = day_of(zone, day)
    minutes = takewhile(last.__gt__, times.after(twin, zone, first - timedelta(seconds=1)))
    expected = [minute + timedelta(seconds=each) for minute in minutes for each in seconds]
    cron = f"{field} {twin}"
    for earlier, later in pairwise(expected):
        assert next(times.after(cron, zone, earlier)) == later
        assert times.latest(cron, zone, expected[0], later - timedelta(seconds=0.5)) == earlier


@pytest.mark.parametrize(
    ("cron", "same"),
    [
        ("0 8 * * sat-sun", "0 8 * * 6,0"),
        ("0 8 * * FRI-MON,3", "0 8 * * 5,6,0,1,3"),
        ("0 8 * * 5-2/2", "0 8 * * 5,0,2"),
        ("0 8 * * 7-2", "0 8 * * 0,1,2"),
        ("0 8 * * 0-7", "0 8 * * *"),
        ("0 8 * * 5-7", "0 8 * * 5,6,0"),
        ("0 22-2 * * *", "0 22,23,0,1,2 * * *"),
        ("0 21-4/2 * * *", "0 21,23,1,3 * * *"),
        ("0 0 30-2 NOV-FEB *", "0 0 30,31,1,2 11,12,1,2 *"),
        ("58-1 59-0 0 * * *", "58,59,0,1 59,0 0 * * *"),
    ],
)
def test_a_range_may_pass_the_end_of_its_field(cron, same):
    start = datetime(2030, 1, 1, tzinfo=UTC)
    assert list(islice(times.after(cron, "UTC", start), 40)) == list(
        islice(CronSim(same, start), 40)
    )


@on_sqlite
def test_a_nickname_is_refused_with_what_to_write(kit):
    for cron, remedy in (("@Weekly", "0 0 * * 0"), ("@reboot", "30 2 * * *")):
        with pytest.raises(BadArguments) as refusal:
            start(cron)
        assert f'"{remedy}"' in refusal.value.detail


@pytest.mark.parametrize("cron", ["* * * * * *", "*/7 * * * *", "0 9 * * MON", "0 0 29 2 *"])
def test_the_latest_time_is_found_after_an_outage_of_any_length(cron):
    first = next(times.after(cron, "Europe/Berlin", datetime(2030, 1, 1, tzinfo=UTC)))
    for gap in (0, 1, 419.5, 420, 86400 * 7, 86400 * 3000):
        now = first + timedelta(seconds=gap)
        found = times.latest(cron, "Europe/Berlin", first, now)
        assert found <= now < next(times.after(cron, "Europe/Berlin", found))
        assert found == next(times.after(cron, "Europe/Berlin", found - timedelta(seconds=1)))


@on_sqlite
@pytest.mark.parametrize(
    ("overlap", "expected"), [("allow", [10, 11, 12]), ("skip", [10]), ("wait", [10, 12])]
)
def test_a_time_that_comes_while_a_run_is_unfinished(kit, overlap, expected):
    start(overlap=overlap)
    kit.skip(hours=3, minutes=30)
    act(runs()[0], "end", by="test")
    kit.skip(minutes=1)
    assert hours() == expected


@on_sqlite
@pytest.mark.parametrize(("missed", "expected"), [("latest", [12]), ("all", [10, 11, 12])])
def test_times_that_went_by_while_the_workers_were_down(kit, missed, expected):
    start(missed=missed, overlap="allow")
    kit.clock.advance(hours=3, minutes=30)
    kit.skip(minutes=1)
    assert hours() == expected
    assert runs()[0].inputs["previous_at"] == "2030-01-07T09:00:00Z"


def test_a_time_fires_once_however_many_try(kit):
    ticket = start()
    key, secret = keys.create_key("racer")
    keys.grant_everything(key)
    kit.clock.advance(hours=1)
    answers = together(
        *[lambda: client_with_key(secret).post(f"tickets/{ticket.pk}/actions/fire/")] * 5
    )
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409, 409]
    assert hours() == [10]


@on_sqlite
def test_a_schedule_whose_child_type_has_been_removed_says_so(kit):
    ticket = start()
    declarations.remove("report")
    kit.clock.advance(hours=1)
    kit.run()
    why = kit.why(ticket)
    assert why.refusal == "child_not_installed"
    assert any("No installed app declares report." in each.text for each in why.evidence)


@on_sqlite
def test_a_wrong_schedule_names_what_is_wrong(kit):
    for name, value in (
        ("cron", "61 * * * *"),
        ("cron", "0 0 30 2 *"),
        ("cron", "*/0 * * * *"),
        ("cron", "\N{SUPERSCRIPT TWO} * * * *"),
        ("cron", "0 0 * * 5#9"),
        ("cron", "0 0 * * 1#"),
        ("cron", "@daily"),
        ("time_zone", "tzdata.zi"),
        ("time_zone", "x" * 1500),
        ("time_zone", "a/" * 600 + "b"),
        ("time_zone", "__init__/x"),
        ("time_zone", ""),
        ("time_zone", "../Berlin"),
        ("time_zone", "Europe"),
        ("child", "delivery"),
        ("child", "schedule"),
        ("inputs", {"colour": 1}),
    ):
        with pytest.raises(BadArguments, match=f"^{name}: "):
            start(**{name: value})
    assert not Ticket.objects.exists()


@on_sqlite
def test_a_schedules_children_run_in_the_lane_that_the_form_gave_it(kit):
    operator, page = Client(), "/admin/tickets/schedule/add/"
    operator.force_login(member_of("Operator", "Application"))
    form = {"time_zone": "UTC", "child": "report", "overlap": "allow", "missed": "latest"}
    form |= {"cron": "0 * * * *", "lane": "night", "priority": -5}
    assert "A priority is" in operator.post(page, form | {"priority": 1001}).text
    assert "A lane is" in operator.post(page, form | {"lane": "a\tb"}).text
    operator.post(page, form)
    kit.skip(hours=1)
    assert list(Ticket.objects.values_list("lane", "priority")) == [("night", -5)] * 2


@on_sqlite
def test_an_operator_adds_retimes_and_stops_a_schedule(kit):
    operator, page = Client(), "/admin/tickets/schedule/"
    operator.force_login(member_of("Operator", "Application"))
    form = {"time_zone": "UTC", "child": "report", "overlap": "allow", "missed": "latest"}
    assert "Bad" in operator.post(f"{page}add/", form | {"cron": "x * * * *"}).text
    operator.post(f"{page}add/", form | {"cron": "0 20 * * *"})
    kit.run()
    row = Schedule.objects.get()
    operator.post(f"{page}{row.pk}/change/", form | {"cron": "0 * * * *"})
    kit.skip(hours=1)
    stop = {"operation": "action-stop", "tickets": f"{row.ticket_id}:1", "reason": "Not needed"}
    operator.post(f"{page}operate/", stop)
    kit.skip(hours=2)
    assert hours() == [10]
