"""The DECLINED handler, rule by rule: its generated Python against the real backend."""

import hashlib
import json
from datetime import timedelta
from pathlib import Path

import pytest

import handlers
from backend.orders.models import Offer, Order
from handlers.record import CheckedDeadline
from tests.support.backend import client_with_key
from tests.support.orders import (
    BOOKED_QUEUE,
    CLOSE,
    DECLINED_QUEUE,
    RETURN,
    answers_of,
    do,
    fresh,
    moves_of,
    passes_of,
    status_of,
    ticket_of,
)
from tickets.engine import keys
from tickets.models import HandlerKey
from tickets.testing.worker import InProcessWorker

REFUSED_RETURN = (RETURN, "refused", "service_unavailable")


@pytest.fixture
def order(shop, clock):
    return shop.declined()


@pytest.fixture
def stuck(shop, order):
    """Declined, and its return will be refused."""
    shop.set_active(False)
    return order


def run(worker, order):
    worker.drain(DECLINED_QUEUE)
    return passes_of(order)[-1]


def intercept(worker, action, instead):
    """`instead(send)` answers the request that carries the action."""
    send = worker.send

    def intercepting(method, path, body):
        if path == "actions/" and action.encode() in body:
            return instead(lambda: send(method, path, body))
        return send(method, path, body)

    worker.send = intercepting


def cancelling_first(order):
    def instead(send):
        do(order, "cancel")
        return send()

    return instead


def no_connection(send):
    raise ConnectionResetError


def key_revoked_meanwhile(send):
    HandlerKey.objects.update(revoked=True)
    try:
        return send()
    finally:
        HandlerKey.objects.update(revoked=False)


FAILURES = {
    "transport": no_connection,
    "auth": key_revoked_meanwhile,
    "parse": lambda send: (200, b'{"answers": [{"resul'),
    "a proxy's 404": lambda send: (404, b"<h1>Not Found</h1>"),
}


def test_the_python_that_runs_is_the_python_that_is_committed(worker, order):
    committed = Path(handlers.__file__).parent / "generated/open_service_request_declined.py"
    digest = run(worker, order).digest
    assert digest and hashlib.sha256(committed.read_bytes()).hexdigest().startswith(digest)


def test_a_ticket_that_has_left_declined_gets_no_pass(worker, order):
    do(order, "cancel")
    worker.drain(DECLINED_QUEUE)
    assert passes_of(order) == []


def test_the_pass_reads_the_scoped_context(worker, order):
    context = run(worker, order).inputs.context
    assert context["ticket"]["status"] == "DECLINED"
    assert context["order"]["id"] == order.pk
    assert context["order"]["price"] == {"amount": "12.50", "currency": "EUR"}


def test_an_ok_return_ends_the_pass_and_clears_the_provider(worker, order):
    assert order.provider is not None
    row = run(worker, order)
    assert (row.record.reason, row.ending) == ("return_to_booked", "moved")
    assert answers_of(row) == [(RETURN, "ok", "")]
    assert moves_of(order)[-1] == ("DECLINED", "BOOKED")
    assert fresh(order).provider is None
    assert worker.schedule()[DECLINED_QUEUE] is None


def test_a_stale_return_ends_the_pass_and_proves_no_move(worker, order):
    intercept(worker, RETURN, cancelling_first(order))
    row = run(worker, order)
    assert (row.record.reason, row.ending) == ("return_to_booked", "stale")
    assert [answer[:2] for answer in answers_of(row)] == [(RETURN, "stale")]
    assert ("DECLINED", "BOOKED") not in moves_of(order)
    assert worker.schedule()[DECLINED_QUEUE] is None


def test_the_return_wins_even_after_the_closing_date_which_is_not_looked_at(worker, order, clock):
    clock.advance(hours=2)
    row = run(worker, order)
    assert status_of(order) == "BOOKED"
    assert not any(isinstance(step, CheckedDeadline) for step in row.record.steps)


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_return_is_an_error_and_never_leads_to_a_close(worker, stuck, clock, failure):
    clock.advance(hours=2)
    intercept(worker, RETURN, FAILURES[failure])
    row = run(worker, stuck)
    assert row.ending == "processing_error"
    assert [answer[:2] for answer in answers_of(row)] == [(RETURN, "error")]
    assert status_of(stuck) == "DECLINED"
    assert ticket_of(stuck).due_at == clock.now + timedelta(seconds=30)


def test_a_return_whose_answer_was_lost_is_not_repeated(worker, order):
    def lose_the_answer(send):
        send()
        raise TimeoutError

    intercept(worker, RETURN, lose_the_answer)
    assert run(worker, order).ending == "processing_error"
    assert moves_of(order).count(("DECLINED", "BOOKED")) == 1
    assert ticket_of(order).last_ending == ""


def test_refused_and_not_due_defers_and_frees_the_worker(worker, stuck, clock):
    row = run(worker, stuck)
    assert (row.ending, answers_of(row)) == ("deferred", [REFUSED_RETURN])
    assert row.record.steps[-1] == CheckedDeadline(clock.now + timedelta(hours=1), due=False)
    assert ticket_of(stuck).lease == ""
    assert worker.schedule()[DECLINED_QUEUE] == 60


def test_a_wake_comes_sooner_than_the_recheck(worker, shop, stuck):
    run(worker, stuck)
    shop.set_active(True)
    assert run(worker, stuck).ending == "moved"


def test_the_close_is_due_exactly_at_the_closing_date(worker, stuck, clock, settings):
    settings.SERVICE_REQUEST_DECLINED_RECHECK_SECONDS = 1
    clock.advance(seconds=3599)
    assert run(worker, stuck).ending == "deferred"
    clock.advance(seconds=1)
    row = run(worker, stuck)
    assert (row.ending, answers_of(row)) == ("moved", [REFUSED_RETURN, (CLOSE, "ok", "")])
    assert (status_of(stuck), fresh(stuck).closed_reason) == ("CLOSED", "declined")


def test_a_negative_closing_time_counts_as_zero(worker, stuck, clock, monkeypatch):
    monkeypatch.setenv("SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS", "-500")
    assert CheckedDeadline(clock.now, due=True) in run(worker, stuck).record.steps


@pytest.mark.parametrize("date", [None, "soon", "2020-13-45T00:00:00Z"])
def test_a_missing_or_invalid_date_is_not_due(worker, stuck, clock, date):
    send = worker.send

    def spoiling(method, path, body):
        status, answer = send(method, path, body)
        if path == "claims/":
            claim = json.loads(answer)
            claim["tickets"][0]["context"]["ticket"]["status_entered_at"] = date
            answer = json.dumps(claim).encode()
        return status, answer

    worker.send = spoiling
    clock.advance(hours=2)
    row = run(worker, stuck)
    assert (row.ending, answers_of(row)) == ("deferred", [REFUSED_RETURN])


def test_a_stale_close_ends_the_pass(worker, stuck, clock):
    clock.advance(hours=2)
    intercept(worker, CLOSE, cancelling_first(stuck))
    assert run(worker, stuck).ending == "stale"
    assert fresh(stuck).closed_reason == "cancelled"


def test_a_refused_close_is_an_error(worker, stuck, clock):
    do(stuck, "hold")
    clock.advance(hours=2)
    row = run(worker, stuck)
    assert row.ending == "processing_error"
    assert answers_of(row) == [REFUSED_RETURN, (CLOSE, "refused", "order_on_hold")]
    assert ticket_of(stuck).due_at == clock.now + timedelta(seconds=30)


def test_a_failed_close_is_an_error(worker, stuck, clock):
    clock.advance(hours=2)
    intercept(worker, CLOSE, no_connection)
    assert run(worker, stuck).ending == "processing_error"
    assert status_of(stuck) == "DECLINED"


def test_a_hold_does_not_stop_the_return(worker, order):
    do(order, "hold")
    assert run(worker, order).ending == "moved"


def test_it_offers_nothing_and_tells_only_the_two_queues(worker, order, hints):
    run(worker, order)
    assert not Offer.objects.exists()
    assert {(hint.event, hint.queue) for hint in hints} == {
        ("ticket.changed", BOOKED_QUEUE),
        ("ticket.moved", DECLINED_QUEUE),
    }


def test_editing_never_moves_the_time_of_entry(api, worker, stuck, clock):
    entered = clock.now
    clock.advance(minutes=10)
    assert (
        api.patch(f"orders/{stuck.pk}/", {"on_hold": True, "description": "x"}).status_code == 200
    )
    Order.objects.get(pk=stuck.pk).save()
    run(worker, stuck)
    assert ticket_of(stuck).status_entered_at == entered


def test_the_close_checks_neither_age_nor_payment(handler_api, order):
    response = handler_api.post(f"tickets/{order.ticket_id}/actions/{CLOSE}/")
    assert (response.status_code, response.json()) == (200, {"status": "CLOSED"})


@pytest.mark.parametrize(
    ("action", "other"),
    [(RETURN, "order.close_declined"), (CLOSE, "order.return_declined_to_booked")],
)
def test_each_action_needs_its_own_capability(order, action, other):
    _, secret = keys.create_key("half", queues=[DECLINED_QUEUE], capabilities=[other])
    response = client_with_key(secret).post(f"tickets/{order.ticket_id}/actions/{action}/")
    assert (response.status_code, status_of(order)) == (403, "DECLINED")


def test_a_missing_capability_is_an_error_and_never_stale(order):
    worker = InProcessWorker(keys.create_key("bare", queues=[DECLINED_QUEUE])[1])
    row = run(worker, order)
    assert (row.ending, row.record.error_code) == ("processing_error", "missing_capability")


def test_the_backend_hands_its_settings_to_the_worker(worker, stuck, monkeypatch):
    monkeypatch.setenv("SERVICE_REQUEST_DECLINED_RECHECK_SECONDS", "7.5")
    assert run(worker, stuck).inputs.settings["SERVICE_REQUEST_DECLINED_RECHECK_SECONDS"] == 7.5
    assert worker.schedule()[DECLINED_QUEUE] == 7.5
