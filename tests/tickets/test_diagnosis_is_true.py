"""A diagnosis rests on the ticket's state and its relatives, whatever its last pass did."""

import random
from io import StringIO

import pytest
from django.contrib.auth.models import Permission
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.support.backend import client_for, member_of
from tests.support.databases import on_sqlite
from tests.support.errands import PLANS, Errands
from tickets.deliveries import deliver
from tickets.diagnosis import diagnose
from tickets.engine import create, wake
from tickets.models import Delivery, Ticket

NOTHING = "Nothing needs doing"
NEVER = "9000-01-01T00:00:00Z"


@pytest.fixture
def errands(database, clock, own_types):
    return Errands(clock)


def check(ticket, *phrases, attention=True):
    why = diagnose(ticket.pk)
    said = f"{why.summary} {why.next_step}"
    assert [phrase for phrase in phrases if phrase not in said] == [], said
    assert why.needs_attention == attention, said
    assert (NOTHING in said) == (NOTHING in phrases), said
    return why


def leads(why):
    return [(lead.relation, lead.ticket) for lead in why.leads]


@on_sqlite
def test_a_failing_call_is_told_until_it_succeeds(errands):
    errands.go_down()
    retried, looping = errands.start("call"), errands.start("loop")
    errands.later(hours=1)
    errands.clock.advance(minutes=10)
    for ticket in (retried, looping):
        wake(errands.type, ticket)
    errands.run()
    failed = "has failed 2 times in a row, last with http_503. It is down."
    why = check(retried, failed, "tried again in", "“Try now”")
    assert why.code == "deferred" and "Last call of book" in str(why.evidence)
    assert "Try now" not in check(looping, failed, "up to the handler").next_step
    errands.press("pause", retried)
    assert "tried again" not in check(retried, failed, "Resume it").next_step
    errands.failure = None
    errands.later(hours=1)
    check(looping, "DONE", attention=False)


@on_sqlite
def test_waits_are_told_apart_by_whether_they_end(errands):
    check(errands.start("sleep"), NOTHING, "(in 9 hours)", attention=False)
    check(errands.start("sleep", at="next week"), "missing or unreadable")
    check(errands.start("sleep", at=NEVER), "as good as endless")
    check(errands.start("poll"), "checked no deadline", attention=False)
    check(errands.start("listen"), "only when that arrives", attention=False)


@on_sqlite
def test_a_block_is_named_in_the_evidence_alone(errands):
    broken = errands.start("break")
    why = check(broken, "failed at a step of its handler. It divides by zero.")
    assert "math_arithmetic" in str(why.evidence) and "block" not in why.summary
    errands.press("pause", broken)
    check(broken, "Its last pass failed. It divides by zero.")


@on_sqlite
def test_a_resting_ticket_says_what_would_keep_a_late_event_waiting(errands):
    errands.go_down()
    rested = errands.start("give up")
    check(rested, "came here after a failure", "http_503", "its handler deals with it")
    errands.press("pause", rested)
    check(rested, "it will have to wait, as it is paused")


def test_an_unsent_delivery_is_told_to_its_sender_and_those_behind_it(errands):
    check(errands.start("write"), NOTHING, attention=False)
    errands.go_down()
    sender = errands.start("write")
    first = errands.newest("delivery")
    behind = deliver(sender, "hello")
    errands.run()
    assert leads(check(sender, "http_503")) == [("delivery", first.pk)]
    errands.go_down(for_good=True)
    errands.later(minutes=1)
    assert leads(check(behind, "is DEAD", "http_503")) == [("earlier_delivery", first.pk)]
    check(first, "“Retry”", "“Discard”")
    assert leads(check(sender, "is DEAD")) == [("delivery", first.pk)]
    assert check(errands.start("write and go"), "is DONE", "is DEAD").code == "finished"
    parent = errands.start("write", depth=1)
    assert leads(check(parent, "is DEAD")) == [("delivery", errands.newest("delivery").pk)]


@on_sqlite
def test_a_parent_leads_to_the_descendant_that_it_waits_for(errands):
    errands.go_down()
    for plan, phrase, attention in [
        ("call", "http_503", True),
        ("loop", "http_503", True),
        ("break", "divides by zero", True),
        ("hand over", "waits for a person", True),
        ("listen", "the event reply", False),
        ("sleep", NOTHING, False),
    ]:
        why = check(errands.start(plan, depth=2), phrase, attention=attention)
        assert leads(why) == [("descendant", errands.newest().pk)]


@on_sqlite
def test_a_schedule_answers_for_its_runs(errands):
    errands.go_down()
    healthy, waiting, skipping, overlapping, resting = [
        errands.every_hour("sleep"),
        *(errands.every_hour("break", overlap) for overlap in ("wait", "skip", "allow")),
        errands.every_hour("give up"),
    ]
    for _ in range(2):
        errands.later(hours=1)
    check(healthy, NOTHING, attention=False)
    for each in (waiting, skipping, overlapping):
        check(each, "divides by zero")
    check(resting, "GIVEN_UP", "http_503")


def grow(parent, count, **columns):
    """Children that are copies of the parent, made with no pass."""
    row = Ticket.objects.values().get(pk=parent.pk) | {"id": None, "parent_id": parent.pk}
    return Ticket.objects.bulk_create(
        Ticket(**row | {"key": f"copy {n}"} | columns) for n in range(count)
    )


def test_a_descendant_that_has_failed_is_told_though_it_counts_as_finished(errands):
    errands.go_down()
    stopped = errands.start("stop")
    check(stopped, "http_503", "presses “Go on”, and then goes on in OPEN")
    root = errands.start("listen", depth=1)
    Ticket.objects.filter(pk=stopped.pk).update(parent=errands.newest())
    assert leads(check(root, "STOPPED")) == [("descendant", stopped.pk)]


def test_the_search_takes_no_more_queries_in_a_wide_or_deep_family(errands):
    root = errands.start("listen", depth=1)
    middle = errands.newest()

    def queries_to_find(stuck):
        errands.press("pause", stuck)
        with CaptureQueriesContext(connection) as queries:
            why = check(root, "Under review")
        assert leads(why) == [("descendant", stuck.pk)]
        errands.press("resume", stuck)
        return len(queries)

    few = queries_to_find(middle)
    grow(root, 300, children=None)
    Ticket.objects.filter(pk=middle.pk).update(children=errands.ticket(root).children)
    for _ in range(40):
        [middle] = grow(middle, 1)
    assert queries_to_find(middle) <= few + 1


@on_sqlite
def test_a_lead_is_shown_only_to_those_who_may_open_it(errands):
    timetable = errands.every_hour("hand over")
    errands.later(hours=1)
    run, address = errands.newest(), f"/admin/tickets/schedule/{timetable.schedule.pk}/change/"
    user, browser, printed = member_of(), Client(), StringIO()
    user.user_permissions.add(Permission.objects.get(codename="view_schedule"))
    browser.force_login(user)
    page = browser.get(address).content.decode()
    assert "which you may not see, needs attention" in page
    assert "HANDED_OVER" not in page and f"ticket {run.pk}" not in page.lower()

    user.user_permissions.add(Permission.objects.get(codename="view_ticket"))
    page = browser.get(address).content.decode()
    answer = client_for(user).get(f"tickets/{timetable.pk}/diagnosis/").json()
    call_command("why", timetable.schedule.pk, "--type", "schedule", stdout=printed)
    [lead] = answer["leads"]
    assert lead["ticket"] == run.pk and f"/admin/tickets/ticket/{run.pk}/change/" in page
    for words in (answer["summary"], lead["next_step"]):
        assert words in page and words in printed.getvalue()


def live_through(errands, chance):
    """A history of tickets of every plan, outages, wakes, pauses and further deliveries."""
    plans = [*PLANS, "sleep", "sleep", "sleep"]
    chance.shuffle(plans)
    for plan in plans:
        at = chance.choice([None, None, "soon", NEVER])
        options = {"at": at, "depth": chance.choice([0, 0, 1])}
        if chance.random() < 0.25:
            errands.every_hour(plan, chance.choice(["wait", "skip"]), **options)
        else:
            create(errands.type, by="test", inputs=errands.inputs(plan, **options))
        errands.failure = None
        if chance.random() < 0.8:
            errands.go_down(for_good=chance.random() < 0.3)
        errands.later(minutes=chance.choice([0, 1, 25]))
        tickets = Ticket.objects.filter(type="errand", status="OPEN").order_by("pk")
        for ticket in chance.sample(list(tickets), min(len(tickets), 2)):
            match chance.choice(["wake", "wake", "wake", "deliver", "pause"]):
                case "wake":
                    wake(errands.type, ticket)
                case "deliver":
                    deliver(ticket, "hello")
                case "pause":
                    errands.press("pause", ticket)
    errands.run()


def progress(pk):
    """A schedule stays where it is, and goes on by starting a run."""
    ticket = Ticket.objects.get(pk=pk)
    return ticket.child_counts["spawned"] if ticket.type == "schedule" else ticket.stay


@on_sqlite
@pytest.mark.parametrize("seed", range(2))
def test_a_ticket_that_needs_nothing_done_moves_on_unaided(errands, seed):
    live_through(errands, random.Random(seed))
    unfinished = Ticket.objects.filter(finished_at=None).values_list("pk", flat=True)
    told = {why.ticket: why for why in map(diagnose, unfinished) if NOTHING in why.next_step}
    before = {pk: progress(pk) for pk in told}
    assert told, "The history must put the promise to the test."
    dead = list(Delivery.objects.filter(sender__in=told, ticket__status="DEAD"))

    errands.go_down()  # The promise must not rest on a failing system's recovery.
    for _ in range(2):
        errands.later(hours=12)

    assert [told[pk].summary for pk in told if progress(pk) == before[pk]] == []
    assert dead == []
