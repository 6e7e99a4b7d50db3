"""What a calendar's sums give, and which declarations are refused."""

import subprocess
import sys
from bisect import bisect_left
from datetime import UTC, date, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pytest
from django.core.exceptions import ImproperlyConfigured

from tickets import Calendar, Status, TicketType

BERLIN = ZoneInfo("Europe/Berlin")
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
WEEK = {"Mon-Thu": "09:00-12:00, 13:00-17:00", "Fri": "09:00-13:00"}


def office(**options):
    return Calendar("office", **{"zone": "Europe/Berlin", "hours": WEEK, **options})


def at(text):
    """A time in the week of Monday 14 January 2030, or with "+" in the next."""
    day, clock = text.split()
    number = (
        14 + ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].index(day[:3]) + 7 * ("+" in day)
    )
    return datetime.fromisoformat(f"2030-01-{number}T{clock}").replace(tzinfo=BERLIN)


@pytest.mark.parametrize(
    ("start", "amount", "end"),
    [
        ("Mon 10:15", {"days": 2}, "Wed 10:15"),
        ("Fri 17:30", {"days": 2}, "Tue+ 17:00"),
        ("Sat 11:00", {"days": 2}, "Tue+ 17:00"),
        ("Mon 08:00", {"days": 2}, "Tue 17:00"),
        ("Mon 12:30", {"days": 2}, "Wed 13:00"),
        ("Wed 16:00", {"days": 2}, "Fri 13:00"),
        ("Fri 12:00", {"days": 2}, "Tue+ 13:00"),
        ("Fri 11:00", {"days": 2}, "Tue+ 11:00"),
        ("Sat 11:00", {"days": 0}, "Mon+ 09:00"),
        ("Mon 10:15", {"minutes": 0}, "Mon 10:15"),
        ("Mon 17:00", {"hours": 0}, "Tue 09:00"),
        ("Mon 09:00", {"hours": 7}, "Mon 17:00"),
        ("Fri 12:30", {"hours": 1.5}, "Mon+ 10:00"),
        ("Mon 09:00", {"days": 1.5}, "Tue 13:30"),
        ("Sat 11:00", {"days": 0.5}, "Mon+ 13:30"),
        ("Mon+ 10:15", {"days": -2}, "Thu 10:15"),
        ("Sat 11:00", {"days": -2}, "Thu 09:00"),
        ("Tue 17:00", {"hours": -7}, "Tue 09:00"),
        ("Wed 09:00", {"days": -0.5}, "Tue 13:30"),
    ],
)
def test_the_sums_of_the_manual(start, amount, end):
    assert office().after(at(start), **amount) == at(end)


def test_holidays_and_the_companys_own_days():
    def next_day(start, **options):
        time = datetime.fromisoformat(f"{start}T10:00").replace(tzinfo=BERLIN)
        return str(office(country="DE", **options).after(time, days=1).date())

    assert next_day("2030-04-18") == "2030-04-23"  # Easter
    assert next_day("2030-06-19") == "2030-06-20"
    assert next_day("2030-06-19", subdivision="BY") == "2030-06-21"
    assert (
        next_day("2030-08-14", subdivision="BY", categories=["public", "catholic"]) == "2030-08-16"
    )
    assert next_day("2030-12-23", days_off=["12-24", date(2030, 12, 27)]) == "2030-12-30"
    assert next_day("2030-04-18", special_days={"2030-04-22": "09:00-11:00"}) == "2030-04-22"
    each_year = {"special_days": {"12-24": "09:00-12:00"}}
    assert next_day("2030-12-23", days_off=["2030-12-24"], **each_year) == "2030-12-27"
    this_year = {"special_days": {"2030-12-24": "09:00-12:00"}}
    assert next_day("2030-12-23", days_off=["12-24"], **this_year) == "2030-12-24"


def test_a_day_of_each_year_with_its_own_hours_makes_no_weekend_a_working_day():
    calendar = office(special_days={"12-24": "09:00-10:00"})
    tuesday, saturday = (datetime(year, 12, 24, 9, 30, tzinfo=BERLIN) for year in (2030, 2033))
    assert calendar.is_working_time(tuesday) and not calendar.is_working_time(saturday)
    assert not calendar.is_working_time(tuesday + 60 * MINUTE)


def test_a_night_shift_belongs_to_the_day_on_which_it_begins():
    nights = office(hours={"Mon-Fri": "22:00-01:30, 02:00-06:00"}, days_off=["2030-01-16"])
    open_at = ["Mon 22:00", "Wed 05:59", "Sat 03:00"]
    shut_at = ["Mon 03:00", "Tue 01:45", "Wed 23:00", "Thu 03:00"]
    assert [t for t in open_at + shut_at if nights.is_working_time(at(t))] == open_at
    assert nights.after(at("Wed 03:00"), days=1) == at("Fri 03:00")


@pytest.mark.parametrize("amount", [{"days": 1e300}, {"days": 3000}, {"minutes": float("-inf")}])
def test_a_sum_leads_no_further_than_ten_years(amount):
    with pytest.raises(ValueError, match="within 10 years"):
        office().after(at("Mon 09:00"), **amount)


def test_a_calendar_that_is_always_shut_says_so():
    days = [f"{date(2000, 1, 1) + n * DAY:%m-%d}" for n in range(366)]
    with pytest.raises(ValueError, match="within 10 years"):
        office(days_off=days).after(at("Mon 09:00"), minutes=0)


def test_a_sum_needs_one_amount_and_a_time_zone():
    with pytest.raises(TypeError, match="one of"):
        office().after(at("Mon 09:00"), days=1, hours=1)
    with pytest.raises(ValueError, match="time zone"):
        office().is_working_time(at("Mon 09:00").replace(tzinfo=None))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"zone": "Europe/Bern"}, "not a time zone"),
        ({"zone": "Europe"}, "not a time zone"),
        ({"hours": {}}, "needs hours="),
        ({"hours": "09:00-17:00"}, "needs hours="),
        ({"hours": {"Mo-Fr": "09:00-17:00"}}, "not weekdays"),
        ({"hours": {"Mon": "9-17"}}, "not hours"),
        ({"hours": {"Mon": "09:00-24:30"}}, "not hours"),
        ({"hours": {"Mon": "00:00-00:00"}}, "whole day"),
        ({"hours": {"Mon": "09:00-13:00, 12:00-17:00"}}, "overlap"),
        ({"hours": {"Mon": "13:00-17:00, 09:00-12:00"}}, "not in order"),
        ({"hours": {"Sun": "22:00-06:00", "Mon": "05:00-12:00"}}, "Sunday's hours overlap"),
        ({"hours": WEEK | {"Thursday": "09:00-10:00"}}, "Thursday has hours twice"),
        ({"country": "XX"}, "Country XX not available"),
        ({"country": "DE", "subdivision": "ZZ"}, "subdivision ZZ"),
        ({"country": "DE", "categories": ["bank"]}, "bank"),
        ({"subdivision": "BY"}, "need country="),
        ({"days_off": ["24.12.2030"]}, "not a day"),
        ({"special_days": {date.max: "09:00-12:00"}}, "not a day"),
        ({"days_off": ["02-30"]}, "not a day"),
        ({"days_off": [at("Mon 09:00")]}, "not a day"),
        ({"special_days": ["2030-12-24"]}, "needs hours"),
        ({"days_off": ["12-24"], "special_days": {"12-24": "09:00-12:00"}}, "both"),
        ({"special_days": {"2030-01-13": "22:00-10:00"}}, "2030-01-13 overlap"),
    ],
)
def test_a_mistake_is_told_as_the_calendar_is_declared(options, words):
    with pytest.raises(ImproperlyConfigured, match=f"Calendar 'office': .*{words}"):
        office(**options)


@pytest.mark.parametrize("calendars", [office(), ["office"], [office(), office()]])
def test_a_type_takes_a_list_of_different_calendars(calendars):
    with pytest.raises(ImproperlyConfigured, match="calendar"):
        TicketType("odd", statuses=[Status("NEW")], calendars=calendars)


def test_only_a_calendar_with_a_country_imports_the_holidays():
    code = (
        "import sys, tickets, handlers.worker.batch;"
        "tickets.Calendar('a', zone='UTC', hours={'Mon': '9:00-17:00'});"
        "sys.exit('holidays' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


CHANGES = [
    ("Europe/Berlin", "DE", "2024-03-31"),  # It is Easter too.
    ("Europe/Berlin", "DE", "2024-10-27"),
    ("America/Santiago", "CL", "2024-04-07"),  # These two are at midnight.
    ("America/Santiago", "CL", "2024-09-08"),
    ("Australia/Lord_Howe", "AU", "2024-04-07"),  # These two are of half an hour.
    ("Australia/Lord_Howe", "AU", "2024-10-06"),
    ("Pacific/Apia", None, "2011-12-30"),  # This day was left out.
]
SHIFTS = [
    [(0, 1440)],
    [(135, 720), (780, 1410)],
    [(60, 150), (165, 1020)],
    [(30, 105)],
    [(1320, 1575), (1590, 1800)],
    [(1410, 1470)],
]
"""In minutes from midnight. Most begin or end inside some gap or fold."""


class Oracle:
    """Looks at the clock in each minute of some weeks."""

    def __init__(self, zone, first, days, shifts_of):
        self.times = [first + n * MINUTE for n in range(days * 1440)]
        self.clocks = [each.astimezone(zone).replace(tzinfo=None) for each in self.times]
        self.days = {}
        """For each working day, the numbers of its minutes."""
        for n, clock in enumerate(self.clocks):
            for back in (0, 1):
                day, minute = (
                    clock.date() - back * DAY,
                    clock.hour * 60 + clock.minute + back * 1440,
                )
                if any(opens <= minute < closes for opens, closes in shifts_of.get(day, ())):
                    self.days.setdefault(day, []).append(n)
        self.working = sorted({n for minutes in self.days.values() for n in minutes})

    def minutes_after(self, n, amount):
        place = bisect_left(self.working, n) + amount
        return self.working[place - 1] + 1 if amount > 0 else self.working[place]

    def days_after(self, n, amount):
        days = sorted(self.days)
        under_way = [day for day in days if self.days[day][0] <= n <= self.days[day][-1]]
        if not under_way and amount > 0:
            return [each[-1] + 1 for each in map(self.days.get, days) if each[0] > n][amount - 1]
        if not under_way:
            return [each[0] for each in map(self.days.get, days) if each[-1] < n][amount]
        target = days[days.index(under_way[-1]) + amount]
        same, minutes = self.clocks[n] + (target - under_way[-1]), self.days[target]
        return next((each for each in minutes if self.clocks[each] >= same), minutes[-1] + 1)


def in_words(shifts):
    def clock(minute):
        return f"{minute // 60 - 24 * (minute > 1440)}:{minute % 60:02}"

    return ", ".join(f"{clock(opens)}-{clock(closes)}" for opens, closes in shifts)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("zone", "country", "changed"), CHANGES)
def test_sums_agree_with_a_look_at_each_minute_around_a_clock_change(zone, country, changed, seed):
    import holidays

    random, middle = Random(f"{zone} {changed} {seed}"), date.fromisoformat(changed)
    days = [middle + n * DAY for n in range(-12, 12)]
    usual, off = random.choice(SHIFTS), random.choice(days)
    alike = SHIFTS[:4] if usual in SHIFTS[:4] else SHIFTS[4:]  # A night and a day may overlap.
    special = {middle + n * DAY: random.choice(alike) for n in (-1, 0) if seed}
    shut = {off, *(holidays.country_holidays(country, years=middle.year) if country else ())}
    shifts_of = {day: usual for day in days if day.weekday() != 2 and day not in shut} | special
    calendar = office(
        zone=zone,
        hours={"Thu-Tue": in_words(usual)},
        country=country,
        days_off={off} - set(special),
        special_days={day: in_words(shifts) for day, shifts in special.items()},
    )
    first = datetime.fromisoformat(changed).replace(tzinfo=UTC) - 10 * DAY
    oracle = Oracle(ZoneInfo(zone), first, 20, shifts_of)
    times, working = oracle.times, set(oracle.working)
    for n in range(8 * 1440, 12 * 1440, 15):
        assert calendar.is_working_time(times[n]) == (n in working), oracle.clocks[n]
        minutes = random.choice((0, 15, 60, 165, -15, -165, random.randint(-170, 170)))
        expected = times[oracle.minutes_after(n, minutes)]
        assert calendar.after(times[n], minutes=minutes) == expected, (oracle.clocks[n], minutes)
        count = random.choice((1, 2, -1, -2))
        expected = times[oracle.days_after(n, count)]
        assert calendar.after(times[n], days=count) == expected, (oracle.clocks[n], count)
    # Scenarios suppose that a larger amount never comes sooner.
    for n in range(8 * 1440, 12 * 1440, 105):
        rising = [calendar.after(times[n], days=each) for each in (-1, -0.5, 0, 0.5, 1, 1.5, 2)]
        assert rising == sorted(rising), oracle.clocks[n]
