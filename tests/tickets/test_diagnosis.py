"""Each code is made to happen, and its words are checked."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from handlers.record import CHILDREN, Acted, Answer, Record
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.leases import Lease
from tests.support.orders import DECLINED_QUEUE, do, status_of, ticket_of
from tickets.diagnosis import LABELS, Codes, diagnose, words
from tickets.engine import act, controls, create, keys
from tickets.engine.actors import Actor
from tickets.models import HandlerKey, Queue, Ticket
from tickets.testing.worker import InProcessWorker

STAFF = Actor("user:desk")


@pytest.fixture
def order(shop, clock):
    return shop.declined()


def check(order, code, *phrases):
    """The code is this one, in words and in SQL's filter, and no other."""
    diagnosis = diagnose(order.ticket_id)
    shown = f"{diagnosis.summary} {diagnosis.next_step}"
    assert diagnosis.code == code, shown
    assert [phrase for phrase in phrases if phrase not in shown] == [], shown
    codes, mine = Codes(), Ticket.objects.filter(pk=order.ticket_id)
    assert [each for each in LABELS if mine.filter(codes.having(each)).exists()] == [code]
    return diagnosis


def evidence(diagnosis):
    return {each.topic: each.text for each in diagnosis.evidence}


def test_finished(order):
    do(order, "cancel", by=member_of("Support"), reason="Asked by phone")
    check(order, "finished", "CLOSED", "cancel by user:support", "Asked by phone", "Nothing more")


def test_paused(order, worker):
    controls.control("pause", {order.ticket_id: order.ticket.stay}, STAFF, "Looking into it")
    worker.drain()
    check(order, "paused", "was paused by user:desk", "Looking into it", "Resume it")


def test_paused_with_its_queue(order, worker):
    controls.pause_queue(DECLINED_QUEUE, True, STAFF, "Bad release")
    worker.drain()
    worker.run_batch(DECLINED_QUEUE)
    check(order, "paused", "whole queue was paused by user:desk", "Bad release", "operator")
    controls.pause_queue(DECLINED_QUEUE, False, STAFF, "Fixed")
    worker.drain(DECLINED_QUEUE)
    assert status_of(order) == "BOOKED"


def test_no_handler(order, worker):
    Queue.objects.filter(name=DECLINED_QUEUE).update(active=None)
    worker.drain()
    check(order, "no_handler", "none is active", f"publish a handler for {DECLINED_QUEUE}")


def test_a_status_that_is_no_longer_declared(order):
    Ticket.objects.update(status="RETIRED")
    assert "no installed app declares" in diagnose(order.ticket_id).summary


def test_running(order, handler_api):
    Lease(handler_api)
    check(order, "running", "making a pass on it now", "due again in 1 minute")


def test_missing_capability(order):
    _, secret = keys.create_key(
        "small", queues=[DECLINED_QUEUE], capabilities=["order.close_declined"]
    )
    InProcessWorker(secret).drain()
    check(order, "missing_capability", "needs order.return_declined_to_booked", "key “small”")


def test_no_worker(order, clock):
    check(order, "no_worker", "no live worker", "create a key", f"--queue {DECLINED_QUEUE}")
    worker = InProcessWorker()
    worker.schedule()
    check(order, "due")
    clock.advance(minutes=2)
    check(order, "no_worker", "Ask an operator to start one")
    worker.schedule()
    HandlerKey.objects.update(revoked=True)
    check(order, "no_worker")


def test_processing_error_names_who_set_the_hold(shop, order, worker, clock):
    shop.set_active(False)
    do(order, "hold", by=member_of("Support"), reason="Chargeback")
    clock.advance(hours=2)
    worker.drain()
    diagnosis = check(
        order,
        "processing_error",
        "its last pass failed",
        "the service “Plumbing” is not active",
        "close-declined was refused (order_on_hold) because the order was put on hold by "
        "user:support (“Chargeback”)",
        "Release the hold",
    )
    found = evidence(diagnosis)
    assert "return-declined-to-booked was refused" in found["Step 1"]
    assert found["Step 2"] == "The deadline, 2030-01-07 10:00:00 UTC, had come."
    assert "close-declined was refused" in found["Step 3"]


def test_processing_error_tells_a_transport_failure_from_a_refusal(order, worker):
    send = worker.send
    worker.send = lambda method, path, body: (
        (502, b"") if path == "actions/" else send(method, path, body)
    )
    worker.drain(DECLINED_QUEUE)
    phrases = ("(transport)", "could not reach the backend", "Do not repeat the action by hand")
    assert check(order, "processing_error", *phrases).refusal is None


def test_processing_error_for_a_ticket_that_loses_its_leases(order, worker, handler_api, clock):
    for _ in range(2):
        assert Lease(handler_api).ids
        clock.advance(seconds=60)
        assert not Lease(handler_api).ids
    worker.schedule()
    check(order, "processing_error", "1 pass on it never reported back")


def test_due(order, worker, clock):
    clock.advance(seconds=40)
    worker.schedule()
    check(order, "due", "due for a pass for 40 seconds", "more workers")


def test_refused_names_the_refusal_and_the_deadline(shop, order, worker):
    shop.set_active(False)
    worker.drain()
    diagnosis = check(
        order,
        "refused",
        "still DECLINED",
        "refused (service_unavailable) because the service “Plumbing” is not active",
        "deadline is 2030-01-07 10:00:00 UTC (in 1 hour)",
        "tries again in 1 minute",
    )
    assert (diagnosis.reason, diagnosis.status) == ("return_to_booked", "DECLINED")
    assert "not a result: the saved status is DECLINED" in evidence(diagnosis)["Its intent"]
    assert "never a reason to repeat a write" in evidence(diagnosis)["If it seems slow"]


def test_refused_at_the_payment_gate(shop, worker):
    order = shop.done()
    worker.drain()
    check(order, "refused", "12.50 EUR has not been paid", "write the order off")


def test_a_saved_return_means_that_no_close_is_to_be_expected(order, worker, clock):
    clock.advance(hours=2)
    worker.drain(DECLINED_QUEUE)
    found = evidence(check(order, "due", "is BOOKED"))
    assert "close-declined will not follow from it, even past" in found["Not to be expected"]
    assert found["Step 1"] == "return-declined-to-booked was saved, and moved it to BOOKED."


def test_a_step_forward_needs_no_word_on_the_ways_not_taken(jobs):
    ticket = create(jobs[0], by="test")
    act(ticket, "finish", by="test")
    assert "Not to be expected" not in evidence(diagnose(ticket.pk))


@pytest.mark.parametrize(
    ("awaited", "said"),
    [
        (("reply", "ping", "cancel"), "the event reply, ping or cancel"),
        (("ping", CHILDREN), "its children to finish or for the event ping"),
    ],
)
def test_several_awaited_events_are_one_list(awaited, said):
    assert words.awaited(Record("waiting", awaiting=list(awaited))) == said


def test_deferred(shop, worker, clock):
    order = shop.booked()
    worker.drain()
    phrases = ("PENDING, and its handler chose to wait", "Nothing needs", "again in 2 minutes")
    check(order, "deferred", *phrases)


def test_a_hold_is_told_even_where_no_handler_has_been_refused(shop, worker, api):
    order = shop.booked()
    worker.drain()
    do(order, "hold", by="user:risk", reason="Fraud")
    worker.drain()
    diagnosis = check(order, "deferred", "put on hold by user:risk (“Fraud”)", "Release the hold")
    assert "Nothing needs doing" not in diagnosis.next_step
    assert api.get(f"providers/{shop.providers[0].pk}/offers/").json()["results"] == []


def test_waiting_for_person(shop, worker):
    order = shop.assigned()
    worker.drain()
    check(order, "waiting_for_person", "has yet to start", "decline, start, cancel or release-")


def test_pausing_stops_a_pass_that_is_under_way(order, handler_api, worker, clock):
    lease, stays = Lease(handler_api), {order.ticket_id: order.ticket.stay}
    controls.control("pause", stays, STAFF, "Stop")
    assert lease.act("close-declined") == [("stale", "stale")]
    assert handler_api.post(f"tickets/{order.ticket_id}/actions/close-declined/").status_code == 409
    controls.control("resume", stays, STAFF, "Go")
    assert (ticket_of(order).due_at, ticket_of(order).alone) == (clock.now, False)


@on_sqlite
def test_the_api_and_the_command_say_the_same(shop, order, worker, api):
    shop.set_active(False)
    worker.drain()
    answer, as_json, as_text = (
        api.get(f"tickets/{order.ticket_id}/diagnosis/"),
        StringIO(),
        StringIO(),
    )
    call_command("why", order.pk, "--json", stdout=as_json)
    call_command("why", order.pk, stdout=as_text)
    assert answer.json() == json.loads(as_json.getvalue())
    assert as_text.getvalue().startswith(f"[refused] {answer.json()['summary']}\nNext step: ")
    for wrong in ("999", "abc", "9" * 30):
        with pytest.raises(CommandError, match="There is no order"):
            call_command("why", wrong)


def test_an_old_answer_is_quoted_as_of_its_time():
    step = Acted(action="close", answer=Answer("stale", detail="It is ASSIGNED now."))
    assert words.step_in_words(step).endswith("at that time: “It is ASSIGNED now.”")


def test_no_span_is_of_no_seconds(clock):
    assert words.span(clock.now, clock.now) == "under a second"
