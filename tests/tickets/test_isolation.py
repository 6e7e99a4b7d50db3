"""An action that refuses or raises leaves nothing, and one bad ticket harms no other."""

import threading
from contextlib import suppress

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction
from django.test.utils import CaptureQueriesContext

from backend.orders.models import Order, Service
from backend.orders.ticket_types import service_request
from tests.support.databases import on_postgres
from tests.support.garbage import kinds_left_in_cycles
from tests.support.leases import Lease, together
from tests.support.orders import DECLINED_QUEUE, RETURN, do, fresh, passes_of, statuses
from tickets import Refused
from tickets.diagnosis import diagnose
from tickets.engine import transactions
from tickets.models import Note, Ticket

OK, FAILED = ("ok", ""), ("error", "action_failed")


def refuse():
    raise Refused("service_unavailable")


def bad_query():
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM nowhere")


def bad_save():
    Service.objects.bulk_create([Service(name=None)])


def ask_another_database():
    raise OperationalError("connection refused")


def mark_for_rollback():
    transaction.set_rollback(True)


def swallow_a_failed_save():
    with suppress(IntegrityError):
        Service(name=None).save()


def run_into_a_statement_timeout():
    """SQLite has no such function, so there it is one more bad query."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(30)")


@pytest.mark.parametrize(
    ("fail", "answer"),
    [
        (refuse, ("refused", "service_unavailable")),
        (lambda: 1 / 0, FAILED),
        (bad_query, FAILED),
        (bad_save, FAILED),
        (ask_another_database, FAILED),
        (mark_for_rollback, FAILED),
        (swallow_a_failed_save, FAILED),
        (run_into_a_statement_timeout, FAILED),
    ],
)
def test_a_failed_action_leaves_no_row_field_or_hook(
    orders, handler_api, return_does, fail, answer
):
    hooks = []

    @return_does
    def busy(order, call):
        transaction.on_commit(lambda: hooks.append(order.client))
        order.description = "touched"
        Service.objects.bulk_create([Service(name=order.client)])
        if order.client == "bad":
            fail()

    assert Lease(handler_api).act(RETURN) == [OK, answer, OK]
    assert statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"]
    assert [fresh(order).description for order in orders] == ["touched", "", "touched"]
    assert hooks == ["good", "good"]
    assert Service.objects.filter(name="good").count() == 2
    assert not Service.objects.filter(name="bad").exists()


@pytest.mark.parametrize("spoil", [mark_for_rollback, lambda: connection.close()])
def test_an_action_that_ends_the_transaction_with_no_query_fails_alone(
    orders, handler_api, return_does, spoil
):
    return_does(lambda order, call: order.client == "bad" and spoil())
    assert Lease(handler_api).act(RETURN) == [OK, FAILED, OK]
    assert statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"]


def test_a_write_that_is_marked_for_rollback_is_not_taken_for_a_commit(database):
    with pytest.raises(transaction.TransactionManagementError):
        transactions.write(mark_for_rollback)


def test_only_an_action_that_queries_pays_for_a_savepoint(orders, handler_api, return_does):
    return_does(lambda order, call: order.client == "bad" and Service.objects.count())
    lease = Lease(handler_api)
    with CaptureQueriesContext(connection) as queries:
        lease.act(RETURN)
    assert sum(query["sql"].startswith("SAVEPOINT") for query in queries) == 1


def test_a_hook_that_raises_does_not_repeat_the_batch(orders, handler_api, return_does):
    return_does(lambda order, call: transaction.on_commit(lambda: 1 / 0))
    assert Lease(handler_api).act(RETURN) == [OK] * 3


def test_an_undeclared_refusal_is_an_error(orders, handler_api, return_does):
    @return_does
    def surprising(order, call):
        raise Refused("surprise")

    assert Lease(handler_api).act(RETURN) == [("error", "undeclared_refusal")] * 3


def test_an_undeclared_refusal_is_for_a_developer_to_mend(orders, worker, return_does):
    @return_does
    def surprising(order, call):
        raise Refused("surprise")

    worker.drain(DECLINED_QUEUE)
    why = diagnose(orders[0].ticket_id)
    assert "'surprise'" in why.summary
    assert why.next_step.startswith("Tell a developer") and "refusals=" in why.next_step


def test_a_broken_foreign_key_fails_its_own_ticket_alone(orders, handler_api, return_does):
    return_does(lambda o, call: setattr(o, "provider_id", 999 if o.client == "bad" else None))
    assert Lease(handler_api).act(RETURN) == [OK, FAILED, OK]
    assert statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"]


@on_postgres
def test_a_nul_fails_its_own_ticket_alone(orders, handler_api, return_does):
    return_does(lambda o, call: setattr(o, "description", "\0" if o.client == "bad" else "x"))
    assert Lease(handler_api).act(RETURN) == [OK, FAILED, OK]


def test_a_nul_in_a_report_is_kept(orders, handler_api):
    Lease(handler_api).defer(5, reason="a\0b", log=["\0"])
    assert [passes_of(order)[0].record.reason for order in orders] == ["a\0b"] * 3


@pytest.mark.parametrize(
    "spoil",
    [
        *(lambda: 1 / 0, lambda: object(), lambda: "\ud800", lambda: "x" * 70_000),
        *(bad_query, ask_another_database, run_into_a_statement_timeout),
    ],
    ids=["raises", "not JSON", "not Unicode", "too large", "bad query", "elsewhere", "timeout"],
)
def test_a_broken_context_fails_its_own_ticket_alone(orders, worker, monkeypatch, spoil):
    read = service_request.read_context

    def spoiled(order):
        return read(order) | ({"client": spoil()} if order.client == "bad" else {})

    monkeypatch.setattr(service_request, "read_context", spoiled)
    worker.drain(DECLINED_QUEUE)
    assert statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"]
    [row] = passes_of(orders[1])
    assert (row.ending, row.record.error_code) == ("processing_error", "broken_context")
    assert worker.schedule()[DECLINED_QUEUE] > 0


def test_a_deleted_subject_fails_its_own_ticket_alone(orders, worker):
    Order.objects.filter(client="bad").delete()
    worker.drain(DECLINED_QUEUE)
    assert statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"]
    assert passes_of(orders[1])[0].record.error_code == "no_subject"


@on_postgres
def test_the_locks_let_foreign_keys_be_checked(orders, return_does, clock):
    def refer_to_the_locked_ticket():
        with connection.cursor() as cursor:
            cursor.execute("SET lock_timeout = '2s'")
        Note.objects.create(ticket_id=orders[0].ticket_id, text="x", actor="test", at=clock.now)
        orders[0].declines.create(provider=Service.objects.get().providers.last())

    return_does(lambda order, call: together(refer_to_the_locked_ticket))
    assert do(orders[0], RETURN) == "BOOKED"


@on_postgres
def test_a_deadlock_is_tried_again(orders):
    both_hold_one, one_has_won, attempts = threading.Barrier(2), threading.Event(), []

    def cross(first, second):
        def work():
            is_retry = first in attempts
            attempts.append(first)
            if is_retry:
                assert one_has_won.wait(30)
            transactions.lock_tickets([first.ticket_id])
            if not is_retry:
                both_hold_one.wait(30)
            locked = transactions.lock_tickets([second.ticket_id])
            one_has_won.set()
            return len(locked)

        return lambda: transactions.write(work)

    assert together(cross(orders[0], orders[1]), cross(orders[1], orders[0])) == [1, 1]
    assert len(attempts) == 3


@on_postgres
def test_a_lost_connection_is_not_tried_again(orders, return_does):
    calls = []

    @return_does
    def hang_up(order, call):
        calls.append(order)
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    with pytest.raises(OperationalError):
        do(orders[0], RETURN)
    connection.close()
    assert len(calls) == 1
    assert Ticket.objects.filter(status="DECLINED").count() == 3


@pytest.mark.parametrize("active", [True, False], ids=["moved", "refused"])
def test_a_batch_is_freed_as_it_ends(orders, handler_api, active):
    Service.objects.update(is_active=active)
    lease, answers = Lease(handler_api), []
    left = kinds_left_in_cycles(lambda: answers.extend(lease.act(RETURN)))
    assert [result for result, _ in answers] == ["ok" if active else "refused"] * 3
    assert left.isdisjoint({Ticket, Order})
