"""What the desk says that a schedule will do, held to what it then does."""

import re

import pytest
from django.contrib.auth.models import User

from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.tickets.test_admin import logged_in
from tests.tickets.test_schedules import hours, kit, runs, start  # noqa: F401
from tickets.engine import act, controls
from tickets.engine.actors import Actor
from tickets.models import Schedule

pytestmark = on_sqlite
LIST = "/admin/tickets/schedule/"


@pytest.fixture
def desk(database):
    return logged_in(member_of("Operator"))


def page(desk):
    return desk.get(f"{LIST}{Schedule.objects.get().pk}/change/")


def press(desk, operation):
    form = page(desk).context["desk"]
    sent = {"operation": operation, "tickets": form["stays"], "reason": "Because"}
    answer = desk.post(form["operate_url"], sent, follow=True)
    return " ".join(map(str, answer.context["messages"]))


def times(answer):
    return re.findall(r"<div>Mon 2030-01-07 (\d\d):00:00 CET</div>", answer.text)


def test_only_times_that_will_come_are_shown(kit, desk):  # noqa: F811
    start(time_zone="Europe/Berlin")
    assert (times(page(desk)), times(desk.get(LIST))) == (["11", "12", "13", "14", "15"], ["11"])
    kit.clock.advance(hours=3)
    assert times(desk.get(LIST)) == ["14"] and "3 runs have been missed" in page(desk).text

    typed = {"cron": "soon", "time_zone": "Mars", "child": "report", "overlap": "wait"}
    chief = logged_in(User.objects.create(username="chief", is_staff=True, is_superuser=True))
    refused = chief.post(page(desk).request["PATH_INFO"], typed | {"missed": "all"})
    assert refused.context["errors"] and times(refused) == times(page(desk))

    for paused in (True, False):
        controls.pause_queue("schedule:ACTIVE", paused, Actor("test"), "Because")
        assert bool(times(page(desk))) != paused
    for operation, shown in (("pause", False), ("resume", True), ("action-stop", False)):
        press(desk, operation)
        assert bool(times(page(desk))) == bool(times(desk.get(LIST))) == shown


@pytest.mark.parametrize(
    ("missed", "overlap", "unfinished", "said", "at_once", "after_an_end"),
    [
        ("latest", "wait", False, "only the latest missed run starts.", [13], []),
        ("latest", "wait", True, "once the run that is unfinished has ended", [], [13]),
        ("latest", "skip", True, "missed runs are left out", [], []),
        ("all", "wait", False, "one at a time.", [11], [12]),
        ("all", "skip", False, "the oldest missed run starts", [11], []),
        ("all", "allow", True, "without waiting for the others.", [11, 12, 13], []),
    ],
)
def test_resuming_does_what_was_said_before_and_after(
    kit,  # noqa: F811
    desk,
    missed,
    overlap,
    unfinished,
    said,
    at_once,
    after_an_end,
):
    ticket = start(missed=missed, overlap=overlap)
    kit.skip(hours=1)
    if not unfinished:
        act(runs()[0], "end", by="test")
    press(desk, "pause")
    kit.skip(hours=3)

    assert said in kit.why(ticket).next_step
    told = press(desk, "resume")
    assert said in told and "3 runs have been missed" in told
    assert "missed" not in press(desk, "resume")
    kit.skip(seconds=10)
    assert hours()[1:] == at_once
    act(runs()[-1], "end", by="test")
    kit.skip(seconds=10)
    assert hours()[1:] == at_once + after_an_end
