"""All workers together keep to a service's limits, and waiting for a turn costs nothing."""

import threading
import time
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import Sum
from django.test.utils import CaptureQueriesContext

from handlers.record import Record
from tests.codegen import build, long
from tests.support.backend import client_for, member_of
from tests.support.databases import on_postgres, on_sqlite
from tests.support.leases import Lease, together
from tests.support.orders import DECLINED_QUEUE
from tests.support.payments import FINISH, GIVE_UP, LINE, QUEUE, calling
from tickets.deliveries import deliver
from tickets.diagnosis import diagnose
from tickets.engine import controls, create, lines, send_event
from tickets.engine.actors import Actor
from tickets.models import Line, Pass, Ticket, Waiter

RATE, CONCURRENCY = "USHER_SERVICE_WAREHOUSE_RATE", "USHER_SERVICE_WAREHOUSE_CONCURRENCY"
STAFF = Actor("user:desk")


@pytest.fixture
def holds(payments):
    """Its call has no retries, so DONE shows that waiting used none up."""
    payments.handler(calling("hold"), FINISH, beside=[long.on_cancel(*GIVE_UP)])
    return payments


def passes():
    return Pass.objects.aggregate(all=Sum("count"))["all"]


def jobs_called(payments):
    return [request.json["job"] for request in payments.service.requests]


def ask(client, lease, line=LINE, **limits):
    """Ask for a turn for each ticket of a claim. Whether each was given."""
    shared = {"type": "wanted", "line": line, "timeout": 10, "limits": limits}
    messages = [shared | {"call": f"call-{pk}", "ticket": pk} for pk in lease.ids]
    body = {"queue": lease.claim.queue, "lease": lease.claim.lease, "messages": messages}
    answer = client.post("turns/", body).json()
    return answer.get("code") or [each.get("given", False) for each in answer["answers"]]


def wait_in_line(lease):
    lease.defer(3600, line=LINE)


def test_a_rate_is_kept_with_two_passes_a_ticket_at_most(holds, usher, monkeypatch):
    monkeypatch.setenv(RATE, "10/s")
    holds.start(45)
    usher.skip(seconds=4.5)
    assert holds.statuses() == ["DONE"] * 45
    assert (holds.most_within(1), passes()) == (10, 10 + 2 * 35)
    assert not Waiter.objects.exists() and lines.held_up() == []


def test_lanes_take_turns_in_a_line(holds, usher, monkeypatch):
    monkeypatch.setenv(RATE, "1/s")
    big = [create(holds.type, by="test", lane="big").pk for _ in range(8)]
    usher.skip(seconds=2.5)
    small = [create(holds.type, by="test", lane="small").pk for _ in range(2)]
    usher.run()
    assert "Ahead of it in line: 2." in diagnose(small[0]).summary
    usher.skip(seconds=10)
    called = jobs_called(holds)
    assert sorted(called) == big + small
    assert [place for place, pk in enumerate(called) if pk in small] == [5, 7]


def test_a_concurrency_is_kept(holds, usher, monkeypatch):
    monkeypatch.setenv(CONCURRENCY, "3")
    three, in_hand, seen = threading.Barrier(3), [], set()

    def answer(request):
        in_hand.append(request)
        three.wait(30)
        seen.add(len(in_hand))
        three.wait(30)
        in_hand.remove(request)
        three.wait(30)
        return 200

    holds.answer_with(answer)
    holds.start(12)
    usher.run()
    assert (holds.statuses(), seen, passes()) == (["DONE"] * 12, {3}, 3 + 2 * 9)


def test_the_line_is_first_come_first_served_and_a_wake_keeps_the_place(holds, usher, monkeypatch):
    monkeypatch.setenv(RATE, "1/m")
    tickets = []
    for _ in range(4):
        tickets += holds.start()
        usher.skip(seconds=1)
    controls.control("recheck", {each.pk: 1 for each in tickets[1:3]}, STAFF, "Impatient")
    usher.skip(seconds=57)
    tickets += holds.start()
    usher.skip(minutes=4)
    assert jobs_called(holds) == [each.pk for each in tickets]


def test_a_waiting_ticket_holds_no_lease_and_says_where_it_waits(holds, usher, monkeypatch):
    monkeypatch.setenv(RATE, "1/m")
    _, second, _, last = holds.start(4)
    usher.skip(seconds=20)
    assert not Ticket.objects.exclude(lease="").exists() and passes() == 4
    why = usher.why(last)
    assert why.code == "waiting_for_turn"
    assert "waiting for its turn at warehouse" in why.summary
    assert "1 call a minute" in why.summary and "Ahead of it in line: 2." in why.summary
    assert "Its turn comes in 40 seconds" in usher.why(second).summary

    metrics = client_for(member_of("Operator"))._client.get("/metrics").text
    assert 'usher_line_waiting_tickets{kind="service",name="warehouse"} 3.0' in metrics
    assert 'usher_line_oldest_wait_seconds{kind="service",name="warehouse"} 20.0' in metrics


def test_tickets_that_are_cancelled_or_paused_hold_up_nobody(holds, usher, monkeypatch):
    monkeypatch.setenv(RATE, "1/m")
    first, called, cancelled, paused, last = holds.start(5)
    usher.run()
    for ticket in (called, cancelled):
        send_event(ticket, "cancel", id="1", by="test")
    controls.control("pause", {paused.pk: 1}, STAFF, "Later")
    usher.skip(seconds=71)
    assert jobs_called(holds) == [first.pk, last.pk]
    controls.control("resume", {paused.pk: 1}, STAFF, "Now")
    usher.skip(seconds=62)
    assert jobs_called(holds)[2:] == [paused.pk] and not Waiter.objects.exists()


@on_sqlite
def test_a_line_goes_on_when_its_queue_is_resumed_or_its_limit_is_lifted(holds, usher, monkeypatch):
    monkeypatch.setenv(RATE, "1/m")
    holds.start(6)
    usher.run()
    controls.pause_queue(QUEUE, True, STAFF, "Wait")
    usher.skip(minutes=5)
    monkeypatch.delenv(RATE)
    controls.pause_queue(QUEUE, False, STAFF, "Go")
    usher.run()
    assert holds.statuses() == ["DONE"] * 6


def test_the_place_of_a_worker_that_died_is_freed_at_its_timeout(
    holds, handler_api, usher, monkeypatch
):
    monkeypatch.setenv(CONCURRENCY, "1")
    holds.start()
    assert ask(handler_api, Lease(handler_api, QUEUE), concurrency=1) == [True]
    [waiting] = holds.start()
    usher.skip(seconds=11)
    assert jobs_called(holds) == []
    usher.skip(seconds=1)
    assert jobs_called(holds) == [waiting.pk]


def test_a_crash_between_joining_and_advancing_is_made_up_for(
    holds, handler_api, usher, monkeypatch
):
    holds.start()
    lease = Lease(handler_api, QUEUE)
    ask(handler_api, lease, calls=5)
    with monkeypatch.context() as crash:
        crash.setattr(lines, "after_commit", lambda hook: None)
        wait_in_line(lease)
    usher.run()
    assert holds.statuses() == ["DONE"]


def test_no_turn_is_given_without_a_lease_or_at_another_types_service(holds, handler_api, clock):
    holds.start()
    lease = Lease(handler_api, QUEUE)
    assert ask(handler_api, lease, "service other") == "wrong_queue"
    assert ask(handler_api, lease, "destination shop") == "wrong_queue"
    clock.advance(seconds=60)
    assert ask(handler_api, lease) == [False]


@on_postgres
def test_of_racing_workers_only_as_many_get_a_turn_as_the_limit_allows(holds, handler_api):
    holds.start(12)
    leases = [Lease(handler_api, QUEUE, limit=2) for _ in range(6)]
    asking = [lambda lease=lease: ask(handler_api, lease, concurrency=5) for lease in leases]
    assert sum(map(sum, together(*asking))) == 5


def test_a_service_with_no_limit_and_a_type_with_no_calls_pay_nothing(holds, shop, usher):
    holds.start(3)
    usher.run()
    assert holds.statuses() == ["DONE"] * 3 and not Line.objects.exists()
    shop.declined()
    with CaptureQueriesContext(connection) as queries:
        usher._worker.run_batch(DECLINED_QUEUE)
    assert not [query for query in queries if "tickets_line" in query["sql"]]


@pytest.mark.parametrize("status", [429, 503])
def test_a_retry_after_pauses_the_whole_service_which_then_resumes_gently(payments, usher, status):
    opens = time.time() + 60
    closed, answered = (status, b"", {"Retry-After": "60"}), (200, {"receipt": "r"}, {})
    payments.answer_with(lambda request: closed if time.time() < opens else answered)
    payments.handler(calling("charge"), FINISH)
    payments.start()
    usher.skip(seconds=5)
    ticket, *_ = payments.start(19)
    usher.run()
    assert "none is made until" in usher.why(ticket).summary
    usher.skip(seconds=55)
    assert 2 <= len(payments.times) <= 3
    usher.skip(seconds=10)
    assert payments.statuses() == ["DONE"] * 20
    assert sum(at < opens for at in payments.times) == 1


@on_postgres
def test_with_no_limit_set_a_429_fails_nobody_and_teaches_the_pace(holds, usher):
    accepted = []

    def ten_a_second(request):
        if sum(at > time.time() - 1 for at in accepted) >= 10:
            return 429
        accepted.append(time.time())
        return 200

    holds.answer_with(ten_a_second)
    holds.start(150)
    usher.skip(seconds=30)
    assert holds.statuses() == ["DONE"] * 150
    # Most of the 429s are for the calls that were on their way before the first came back.
    assert len(holds.times) < 150 + 60
    usher.skip(minutes=2)
    holds.start()
    usher.run()
    assert lines.held_up() == []


@on_sqlite
def test_a_service_that_never_relents_fails_the_call_in_the_end(holds, usher):
    holds.answer_with(lambda request: 429)
    holds.start()
    usher.skip(hours=1)
    assert (holds.statuses(), len(holds.times)) == (["FAILED"], 11)
    assert holds.times[-1] - holds.times[0] > timedelta(minutes=5).total_seconds()


@on_sqlite
def test_a_destination_has_limits_of_its_own(holds, usher, monkeypatch):
    monkeypatch.setenv("USHER_DESTINATION_SHOP_RATE", "2/m")
    holds.handler(build.defer(9999))
    sent = [deliver(ticket, "paid") for ticket in holds.start(5)]
    usher.skip(minutes=1)
    assert "its turn at shop" in usher.why(sent[-1]).summary
    usher.skip(seconds=65)
    assert (len(holds.times), holds.most_within(60)) == (5, 2)


@on_sqlite
def test_a_report_cannot_join_a_line_that_its_type_has_no_call_to(holds, handler_api, clock):
    holds.start()
    due_at = clock.now + timedelta(hours=1)
    Lease(handler_api, QUEUE).report(Record("deferred", due_at=due_at, line="service other"))
    assert not Waiter.objects.exists() and not Line.objects.exists()


def test_an_operator_ends_a_long_pause(holds, usher):
    holds.answer_with(lambda request: (429, b"", {"Retry-After": "86400"}))
    [first] = holds.start()
    usher.run()
    [second] = holds.start()
    usher.skip(hours=3)
    assert "Its turn comes in 21 hours" in usher.why(first).summary
    holds.answer_with(lambda request: 200)
    operator, both = Actor.of(member_of("Operator")), {first.pk: 1, second.pk: 1}
    assert controls.control("end-pause", both, operator, "It is back") == [None, None]
    usher.skip(seconds=2)
    assert holds.statuses() == ["DONE"] * 2


@on_sqlite
def test_a_retry_after_on_a_failure_for_good_pauses_nothing(holds, usher):
    holds.answer_with(lambda request: (404, b"", {"Retry-After": "86400"}))
    holds.start()
    usher.run()
    assert (holds.statuses(), lines.held_up()) == (["FAILED"], [])


@on_sqlite
def test_a_raised_limit_serves_the_head_of_the_line_too(holds, usher, monkeypatch):
    monkeypatch.setenv(RATE, "2/h")
    *_, last = holds.start(6)
    usher.skip(minutes=10)
    monkeypatch.setenv(RATE, "100/s")
    controls.control("recheck", {last.pk: 1}, STAFF, "Raised")
    usher.run()
    assert holds.statuses() == ["DONE"] * 6
