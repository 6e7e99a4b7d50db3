"""A call is repeated only when its answer was lost, and a ticket fails only for what was tried."""

import asyncio
import time

import pytest
from django.contrib.auth.models import User
from django.db import transaction

from handlers.record import Effects, Record
from handlers.worker import sending
from handlers.worker.batch import CALLING_SHARE
from tests.codegen import build, long
from tests.support.backend import member_of
from tests.support.databases import on_postgres, on_sqlite
from tests.support.leases import Lease, together
from tests.support.payments import FINISH, QUEUE, calling
from tickets.engine import controls
from tickets.engine.actors import Actor
from tickets.models import Delivery, Incident, Pass, Ticket
from tickets.testing.worker import InProcessWorker

CRASH = build.say(build.calc(1, "DIVIDE", 0))
LATER = long.wait_until(long.entered_plus(9999))
NOTE = 'call "charge"'
ANSWERED = {
    "operation": "charge",
    "attempts": 1,
    "code": "",
    "result": "ok",
    "value": {"receipt": "r-1"},
    "detail": "",
}


def press(name, ticket):
    staff = Actor.of(User.objects.filter(username="support").first() or member_of("Support"))
    [objection] = controls.control(name, {ticket.pk: ticket.stay}, staff, "Asked")
    return objection and objection.code


def test_an_answer_outlives_a_failing_action_and_the_other_effects_do_not(payments, usher):
    paid = long.once("tell", build.block("usher_send", {"MESSAGE": "paid"}))
    payments.handler(calling("charge"), long.remember("paid", True), paid, FINISH)
    payments.ledger_is_down = True
    [ticket] = payments.start()
    usher.skip(minutes=2)
    now = usher.ticket(ticket)
    assert (now.memory, list(now.stay_memory), Delivery.objects.count()) == (None, [NOTE], 0)
    stored = (row.inputs_json + row.record_json for row in Pass.objects.all())
    assert "r-1" not in "".join(stored)

    payments.ledger_is_down = False
    usher.skip(minutes=1)
    assert (usher.ticket(ticket).memory, Delivery.objects.count()) == ({"paid": True}, 1)
    assert [request.path for request in payments.service.requests] == ["/charges", "/hooks"]


@pytest.mark.parametrize(("status", "calls"), [(503, 3), (400, 1), (402, 1)])
def test_a_call_with_no_branch_stops_until_staff_try_it_again(payments, usher, status, calls):
    payments.answer_with(lambda request: status)
    payments.handler(calling("charge", failed=()), FINISH)
    [ticket] = payments.start()
    assert press("retry-call", ticket) == "no_call"
    usher.skip(minutes=5)
    assert len(payments.service.requests) == calls
    assert "Try now" in usher.why(ticket).next_step
    assert press("use-answer", ticket) == "no_answer"

    assert (press("retry-call", ticket), press("retry-call", ticket)) == (None, "no_call")
    usher.skip(minutes=5)
    assert len(payments.service.requests) == 2 * calls

    payments.answer_with(lambda request: (200, {"receipt": "r-1"}, {}))
    press("retry-call", ticket)
    usher.run()
    assert payments.statuses() == ["DONE"]
    assert len({request.headers["idempotency-key"] for request in payments.service.requests}) == 1


@on_sqlite
@pytest.mark.parametrize(("button", "amounts"), [("use-answer", [10]), ("retry-call", [10, 20])])
def test_a_kept_answer_for_other_arguments_waits_for_staff(payments, usher, button, amounts):
    payments.handler(calling("charge", amount=10), CRASH)
    [ticket] = payments.start()
    usher.run()
    payments.handler(calling("charge", amount=20), FINISH)
    usher.skip(minutes=5)
    assert "with other arguments" in usher.why(ticket).summary
    assert Incident.objects.get(closed_at=None).code == "arguments_changed"
    shown = str(usher.why(ticket))
    assert '"amount":10' in shown and '"amount":20' in shown and "r-1" not in shown
    in_bulk = controls.control("retry-call", {ticket.pk: 1, 0: 1}, Actor("user:desk"), "All")
    assert in_bulk[0].code == "succeeded"

    assert press(button, ticket) is None
    usher.run()
    assert payments.statuses() == ["DONE"]
    assert [request.json["amount"] for request in payments.service.requests] == amounts


@on_sqlite
def test_an_answer_that_was_acted_on_is_used_again_with_a_warning(payments, usher):
    payments.handler(calling("charge", amount=10), CRASH)
    [ticket] = payments.start()
    usher.run()
    payments.handler(calling("charge", amount=build.calc(20, "DIVIDE", 2)), LATER)
    usher.run()
    assert "other arguments" not in str(usher.why(ticket))
    payments.handler(calling("charge", amount=20), LATER)
    usher.run()
    assert usher.why(ticket).code == "deferred"
    assert "given for other arguments" in str(usher.why(ticket).evidence)
    assert len(payments.service.requests) == 1


def test_an_answer_that_comes_after_the_lease_is_kept(payments, usher):
    def slow(request):
        usher.clock.advance(seconds=61)
        return 200, {"receipt": "r-1"}, {}

    payments.answer_with(slow)
    payments.handler(calling("charge"), FINISH)
    [ticket] = payments.start()
    usher.run()
    assert list(ticket.passes.order_by("pk").values_list("ending", flat=True)) == ["stale", "moved"]
    assert len(payments.service.requests) == 1


def test_a_late_answer_survives_the_next_passes_commit_and_earns_a_pass(
    payments, handler_api, usher
):
    payments.handler(calling("charge"), FINISH)
    [ticket] = payments.start()
    late = Lease(handler_api, QUEUE)
    usher.clock.advance(seconds=61)
    assert Lease(handler_api, QUEUE).ids == []
    running = Lease(handler_api, QUEUE)
    late.report(Record("stale", calls={NOTE: ANSWERED, 'once "mine"': ANSWERED}))
    failed = {"operation": "charge", "attempts": 1, "code": "http_409", "retry_at": "2031-01-01"}
    running.defer(500, effects=Effects(stay_memory={NOTE: failed}), calls={NOTE: failed})
    assert list(usher.ticket(ticket).stay_memory) == [NOTE]
    usher.run()
    assert (payments.statuses(), payments.service.requests) == (["DONE"], [])


def test_an_answer_of_an_earlier_stay_is_not_kept(payments, handler_api, usher):
    payments.handler(calling("charge"), FINISH)
    [ticket] = payments.start()
    lease = Lease(handler_api, QUEUE)
    lease.act("give-up")
    lease.report(Record("stale", calls={NOTE: ANSWERED}))
    assert usher.ticket(ticket).stay_memory is None


@pytest.mark.parametrize("carried_out", [False, True])
def test_a_report_with_answers_is_sent_until_it_arrives(payments, monkeypatch, carried_out):
    monkeypatch.setattr(sending, "REPORT_PAUSES", (0, 0, 0))
    payments.handler(calling("charge"), LATER)
    [ticket] = payments.start()
    worker = InProcessWorker()
    send, failures = worker.send, [502, 502]

    def through_a_bad_proxy(method, path, body):
        if path != "reports/" or not failures:
            return send(method, path, body)
        if carried_out:
            send(method, path, body)
        return failures.pop(), b""

    worker.send = through_a_bad_proxy
    worker.run_batch(QUEUE)
    ticket.refresh_from_db()
    assert (ticket.lease, list(ticket.stay_memory), ticket.passes.get().count) == ("", [NOTE], 1)


@on_sqlite
def test_a_missing_variable_uses_up_no_attempt(payments, usher, monkeypatch):
    payments.handler(calling("hold"), FINISH)
    with monkeypatch.context() as unset:
        unset.delenv("USHER_SERVICE_WAREHOUSE_URL")
        [ticket] = payments.start()
        usher.skip(minutes=2)
    why = usher.why(ticket)
    assert "Set USHER_SERVICE_WAREHOUSE_URL" in why.summary and "operator" in why.next_step
    usher.skip(minutes=1)
    assert payments.statuses() == ["DONE"]


@on_sqlite
def test_calls_that_fail_together_retry_apart_and_none_early(payments, usher):
    payments.answer_with(lambda request: 503)
    payments.handler(calling("charge"), FINISH)
    tickets = payments.start(20)
    usher.run()
    waits = {(usher.ticket(each).due_at - usher.clock.now).total_seconds() for each in tickets}
    assert len(waits) > 15 and min(waits) == 10 and max(waits) <= 15


def test_an_action_that_comes_too_late_still_brings_its_answers(payments, handler_api, usher):
    payments.handler(calling("charge"), FINISH)
    payments.start()
    lease = Lease(handler_api, QUEUE)
    usher.clock.advance(seconds=61)
    effects = Effects(stay_memory={NOTE: ANSWERED, 'once "tell"': {"done": True}})
    assert lease.act("finish", effects) == [("stale", "stale")]
    assert list(Ticket.objects.get(type="payment").stay_memory) == [NOTE]
    usher.run()
    assert (payments.statuses(), payments.service.requests) == (["DONE"], [])


@on_postgres
def test_a_report_of_answers_that_meets_a_lock_is_asked_for_again(payments, handler_api, settings):
    settings.USHER_LOCK_TIMEOUT_SECONDS = 0.05
    payments.handler(calling("charge"), FINISH)
    [ticket] = payments.start()
    lease = Lease(handler_api, QUEUE)

    def report():
        with pytest.raises(AssertionError, match="busy"):
            lease.defer(5, calls={NOTE: ANSWERED})

    with transaction.atomic():
        Ticket.objects.select_for_update(no_key=True).get(pk=ticket.pk)
        together(report)


@on_sqlite
@pytest.mark.parametrize("unheard", ["a turn", "a pause"])
def test_an_answer_is_reported_while_the_backend_says_nothing_of_turns(
    payments, settings, monkeypatch, unheard
):
    settings.USHER_LEASE_SECONDS = lease = 600
    payments.handler(calling("charge"), calling("hold"), FINISH)
    [ticket] = payments.start()

    def answer(request):
        if unheard == "a turn":  # From here on, so that only the second call asks for one.
            monkeypatch.setenv("USHER_SERVICE_WAREHOUSE_RATE", "9/s")
        return (200, {"receipt": "r-1"}, {}) if request.path == "/charges" else 429

    payments.answer_with(answer)
    worker, reported = InProcessWorker(), asyncio.Event()
    report, turns = worker.api.report, worker.api.turns

    async def noted_report(request):
        await report(request)
        reported.set()

    async def turns_after_the_report(request):
        # The silence lasts until the lease's time for calls is over.
        loop = asyncio.get_running_loop()
        monkeypatch.setattr(loop, "time", lambda: time.monotonic() + lease * CALLING_SHARE)
        await asyncio.wait_for(reported.wait(), 30)
        return await turns(request)

    worker.api.report, worker.api.turns = noted_report, turns_after_the_report
    worker.run_batch(QUEUE)
    ticket.refresh_from_db()
    assert (ticket.status, ticket.stay_memory[NOTE]["result"]) == ("OPEN", "ok")
    assert ticket.last_ending == {"a turn": "deferred", "a pause": "in_line"}[unheard]


CHANCE = build.block("math_random_float")


@on_sqlite
def test_a_first_value_is_kept_with_the_call_that_was_made_of_it(payments, usher):
    amount = build.block("usher_first_value", {"NAME": "amount"}, VALUE=CHANCE)
    payments.handler(calling("charge", amount=amount), FINISH)
    payments.ledger_is_down = True
    payments.start()
    usher.skip(minutes=1)
    payments.ledger_is_down = False
    usher.skip(minutes=1)
    assert (payments.statuses(), len(payments.service.requests)) == (["DONE"], 1)


@on_sqlite
def test_a_call_whose_key_was_lost_with_the_passes_memory_waits_for_staff(payments, usher):
    reference = long.once("reference", long.remember("reference", CHANCE))
    payments.handler(reference, calling("charge", key=long.recall("reference")), FINISH)
    payments.ledger_is_down = True
    [ticket] = payments.start()
    usher.skip(minutes=15)
    assert len(payments.service.requests) == 1 and "another key" in usher.why(ticket).summary
    payments.ledger_is_down = False
    assert (press("use-answer", ticket), press("retry-call", ticket)) == ("no_answer", None)
    usher.run()
    assert (payments.statuses(), len(payments.service.requests)) == (["DONE"], 2)


@pytest.mark.parametrize("reports", [True, False])
def test_pausing_and_resuming_lets_no_second_pass_make_a_call_under_way(
    payments, handler_api, usher, reports
):
    payments.handler(calling("charge"), FINISH)
    [ticket] = payments.start()
    calling_now = Lease(handler_api, QUEUE)
    assert [press(name, ticket) for name in ("pause", "resume") * 2] == [None] * 4
    usher.skip(seconds=30)
    assert calling_now.act("finish") == [("stale", "stale")] and not payments.service.requests
    if reports:
        calling_now.report(Record("stale", calls={NOTE: ANSWERED}))
    usher.skip(seconds=0 if reports else 30)
    assert (payments.statuses(), len(payments.service.requests)) == (["DONE"], 0 if reports else 1)
