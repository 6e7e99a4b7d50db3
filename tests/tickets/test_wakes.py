"""No wakeup is lost, and waking locks nothing in the wrong order."""

import threading
from contextlib import suppress
from datetime import timedelta

import pytest
from django.core.exceptions import FieldError
from django.db import transaction

from backend.orders.models import Order
from backend.orders.ticket_types import service_request
from handlers.wire import Hint
from tests.support import publishing
from tests.support.databases import on_postgres
from tests.support.leases import Lease, together
from tests.support.orders import DECLINED_QUEUE, RETURN, do, status_of, ticket_of
from tickets.engine import contexts, wake, wakes
from tickets.models import Queue, Ticket, Wake


def test_a_move_tells_both_queues_but_only_after_the_commit(shop, hints):
    order = shop.assigned()
    hints.clear()
    with transaction.atomic():
        shop.by_provider(order, "decline")
        assert hints == []
    assert hints == [
        Hint("ticket.changed", DECLINED_QUEUE, (order.ticket_id,)),
        Hint("ticket.moved", "service_request:ASSIGNED", (order.ticket_id,)),
    ]


def test_a_rollback_tells_nobody_and_wakes_nothing(shop, hints):
    order = shop.assigned()
    hints.clear()
    with suppress(ZeroDivisionError), transaction.atomic():
        shop.by_provider(order, "decline")
        wake(service_request, order.ticket_id)
        raise ZeroDivisionError
    assert (hints, Wake.objects.count(), status_of(order)) == ([], 0, "ASSIGNED")


def test_a_defer_says_when_the_ticket_is_due(shop, handler_api, clock, hints):
    order = shop.declined()
    Lease(handler_api).defer(45)
    assert hints[-1] == Hint("ticket.changed", DECLINED_QUEUE, (order.ticket_id,), due_in=45)


@pytest.mark.parametrize("how", ["row", "action"])
def test_a_wake_during_a_pass_earns_another(shop, handler_api, clock, how):
    order = shop.declined()
    lease = Lease(handler_api)
    wake(service_request, order.ticket_id) if how == "row" else do(order, "pay")
    assert Lease(handler_api).ids == []
    lease.defer(3600)
    assert Lease(handler_api).ids == [order.ticket_id]


def test_a_wake_while_the_context_is_read_earns_another_pass(shop, handler_api, clock, monkeypatch):
    order, read = shop.declined(), contexts.read

    def read_then_change(*args):
        old = read(*args)
        do(order, "pay")
        return old

    monkeypatch.setattr(contexts, "read", read_then_change)
    Lease(handler_api).defer(3600)
    assert ticket_of(order).due_at == clock.now


def test_a_wake_before_the_claim_earns_no_extra_pass(shop, handler_api, clock):
    order = shop.declined()
    wake(service_request, order.ticket_id)
    Lease(handler_api).defer(3600)
    assert ticket_of(order).due_at == clock.now + timedelta(hours=1)


def test_a_wake_counts_on_a_due_ticket_and_never_postpones_it(shop, clock):
    order = shop.declined()
    due_at = clock.now
    clock.advance(minutes=5)
    wake(service_request, order.ticket_id)
    assert (ticket_of(order).due_at, ticket_of(order).wake_count) == (due_at, 1)


def test_a_wake_leaves_a_finished_ticket_alone(shop):
    order = shop.declined()
    do(order, "cancel")
    wake(service_request, order.ticket_id, statuses=["CLOSED"])
    assert ticket_of(order).due_at is None


def test_a_report_from_a_replaced_version_leaves_the_ticket_due(
    shop, handler_api, clock, monkeypatch
):
    order = shop.declined()
    lease = Lease(handler_api)
    monkeypatch.setattr(wakes, "_apply", lambda *args: None)  # Its wake has yet to be applied.
    workspace = Queue.objects.get(name=DECLINED_QUEUE).active.workspace
    publishing.publish(workspace.replace("return_to_booked", "new"), name="new")
    lease.defer(3600)
    assert ticket_of(order).due_at == clock.now


def test_reconciliation_applies_a_wake_whose_writer_died(shop, handler_api, worker, clock):
    orders = [shop.declined() for _ in range(5)]
    Lease(handler_api).defer(3600)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wakes, "_apply", lambda *args: None)
        wake(service_request, service=shop.service.pk)
    assert Lease(handler_api).ids == []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wakes, "CHUNK", 2)
        patch.setattr(wakes, "BUDGET_SECONDS", 0)
        assert worker.schedule()[DECLINED_QUEUE] == 0
    assert [ticket_of(order).wake_count for order in orders] == [1] * 5
    assert not Wake.objects.exists()


def test_a_wrong_lookup_fails_in_its_caller(shop):
    with pytest.raises(FieldError):
        wake(service_request, colour="red")
    assert not Wake.objects.exists()


@on_postgres
def test_a_wide_wake_catches_a_ticket_that_arrived_while_it_was_uncommitted(shop, worker, clock):
    order = shop.assigned()
    shop.set_active(False)

    def arrive_and_be_refused():
        shop.by_provider(order, "decline")
        worker.drain(DECLINED_QUEUE)

    with transaction.atomic():
        shop.set_active(True)
        together(arrive_and_be_refused)
        assert ticket_of(order).last_ending == "refused"
    assert ticket_of(order).due_at == clock.now


@on_postgres
def test_editing_an_order_does_not_deadlock_with_a_batch(shop, handler_api, settings):
    order, order_locked, ticket_locked = shop.declined(), threading.Event(), threading.Event()
    settings.USHER_LOCK_TIMEOUT_SECONDS = 30

    def edit():
        with transaction.atomic():
            row = Order.objects.select_for_update().get(pk=order.pk)
            order_locked.set()
            assert ticket_locked.wait(10)
            row.description = "edited"
            row.save(update_fields=["description"])

    def batch():
        assert order_locked.wait(10)
        with transaction.atomic():
            Ticket.objects.select_for_update(no_key=True).get(pk=order.ticket_id)
            ticket_locked.set()
            return do(order, RETURN)

    assert together(edit, batch) == [None, "BOOKED"]
    order.refresh_from_db()
    assert (order.description, order.provider) == ("edited", None)
    assert ticket_of(order).wake_count == 1
