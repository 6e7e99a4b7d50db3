"""Actions that read and write for their whole batch, and still fail alone."""

from contextlib import suppress
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import IntegrityError, OperationalError, connection, router, transaction
from django.test.utils import CaptureQueriesContext

from backend.orders.models import Decline, Order, Provider
from tests.support.databases import on_postgres
from tests.support.leases import Lease
from tests.support.orders import RETURN, do, fresh, statuses
from tickets import Call, Refused, TicketError
from tickets.engine import bulk, gathering
from tickets.engine.actions import perform
from tickets.engine.actors import Actor
from tickets.engine.admission import Request

OK, FAILED = ("ok", ""), ("error", "action_failed")
REFUSED = ("refused", "service_unavailable")


def added():
    rows = Provider.objects.exclude(name__endswith="Ltd").order_by("pk")
    return list(rows.values_list("name", flat=True))


def refuse_bad(order):
    if order.client == "bad":
        raise Refused("service_unavailable")


@pytest.fixture
def run(orders, handler_api, return_does):
    """Do the three orders in one batch with this function. Gives their answers."""

    def run(function):
        return_does(function)
        return Lease(handler_api).act(RETURN)

    return run


def test_a_batch_reads_once_and_writes_once_and_a_refusal_leaves_nothing(orders, run):
    reads, writes = [], []

    def clients(subjects, suffix):
        reads.append(len(subjects))
        rows = Order.objects.filter(pk__in=[each.pk for each in subjects])
        return {row.pk: row.client + suffix for row in rows}

    def note(rows):
        writes.append([row.pk for row in rows])

    def action(order, call):
        call.add(row := Provider(name=call.read(clients, "!")))
        call.write(note, row)
        refuse_bad(order)

    with CaptureQueriesContext(connection) as queries:
        assert run(action) == [OK, REFUSED, OK]
    assert added() == ["good!", "good!"]
    assert reads == [3]
    assert writes == [[row.pk for row in Provider.objects.filter(name="good!").order_by("pk")]]
    assert sum(each["sql"].startswith('INSERT INTO "orders_provider"') for each in queries) == 1


def test_a_query_finds_what_was_added_before_it_and_a_refusal_undoes_only_its_own(run):
    seen, hooks = [], []

    def hook(names):
        transaction.on_commit(lambda: 1 / 0)
        transaction.on_commit(lambda: hooks.extend(names))

    def action(order, call):
        transaction.on_commit(lambda: hooks.append(f"own {order.client}"))
        call.add(Provider(name=order.client))
        call.write(hook, order.client)
        if order.client == "bad":
            seen.extend(added())
        refuse_bad(order)

    assert run(action) == [OK, REFUSED, OK]
    assert seen == ["good", "bad"]
    assert added() == ["good", "good"]
    assert hooks == ["own good", "good", "own good", "good"]


def test_rows_added_in_a_block_that_is_rolled_back_go_with_it(run):
    def action(order, call):
        call.add(Provider(name="before"))
        with suppress(Refused), transaction.atomic():
            call.add(Provider(name=order.client))
            refuse_bad(order)

    assert run(action) == [OK] * 3
    assert added() == ["before", "good", "before", "before", "good"]


def test_a_new_row_can_be_pointed_to_by_a_later_one_and_by_the_subject(shop, orders, run):
    def action(order, call):
        provider = Provider(name=order.client)
        if order.pk == orders[0].pk:
            call.add(Decline(order=order, provider=shop.providers[1]))
            return
        call.add(provider, Decline(order=order, provider=provider))
        if order.pk == orders[2].pk:
            order.provider = provider

    assert run(action) == [OK] * 3
    assert [each.declines.latest("pk").provider.name for each in orders[1:]] == ["bad", "good"]
    assert fresh(orders[2]).provider.name == "good"


def test_writes_keep_the_order_of_each_action_and_of_each_function():
    calls = []
    a, b = (lambda items, name=name: calls.append((name, items)) for name in "ab")
    gathering.write([[(b, 1)], [(a, 2), (b, 2)], [(b, 3)], [(a, 4), (b, 4), (b, 5)]])
    assert calls == [("b", [1]), ("a", [2, 4]), ("b", [2, 3, 4, 5])]


def _fail_on_bad(how):
    def function(subjects):
        if any(each.client == "bad" for each in subjects):
            how()
        return {}

    return function


def _raise(error):
    raise error


def _swallow_a_failed_save():
    with suppress(IntegrityError):
        Provider(name=None).save()


@pytest.mark.parametrize("through", ["read", "write"])
@pytest.mark.parametrize(
    ("how", "answer"),
    [
        (lambda: _raise(Refused("service_unavailable")), REFUSED),
        (lambda: _raise(OperationalError("another database is down")), FAILED),
        (_swallow_a_failed_save, FAILED),
    ],
)
@on_postgres
def test_a_shared_function_that_fails_costs_only_the_ticket_at_fault(run, through, how, answer):
    function = _fail_on_bad(how)

    def action(order, call):
        call.add(Provider(name=order.client))
        call.read(function) if through == "read" else call.write(function, order)

    assert run(action) == [OK, answer, OK]
    assert added() == ["good", "good"]


@pytest.mark.parametrize("provider", ["declined already", "missing"])
def test_a_row_that_breaks_a_constraint_fails_only_its_ticket(shop, orders, run, provider):
    """A foreign key is checked only at the commit."""
    bad = shop.providers[0].pk if provider == "declined already" else 10**9

    def action(order, call):
        pk = bad if order.client == "bad" else shop.providers[1].pk
        call.add(Decline(order=order, provider_id=pk))

    assert run(action) == [OK, FAILED, OK]
    assert statuses(orders) == ["BOOKED", "DECLINED", "BOOKED"]
    assert [order.declines.count() for order in orders] == [2, 1, 2]


def test_an_action_cannot_swallow_the_failure_of_a_write(run):
    function = _fail_on_bad(lambda: 1 / 0)

    def action(order, call):
        call.write(function, order)
        with suppress(Exception):
            added()

    assert run(action) == [OK, FAILED, OK]


def test_a_read_is_made_afresh_once_a_query_has_written_its_table(run):
    seen = []

    def count(subjects):
        return dict.fromkeys((each.pk for each in subjects), Provider.objects.count())

    def action(order, call):
        Provider.objects.create(name="New")
        seen.append(call.read(count))
        refuse_bad(order)

    assert run(action) == [OK, REFUSED, OK]
    assert seen == [3, 4, 4]


def test_a_read_is_made_afresh_once_a_query_has_changed_other_subjects(run):
    seen = []

    def descriptions(subjects):
        return {each.pk: each.description for each in subjects}

    def action(order, call):
        seen.append(call.read(descriptions))
        Order.objects.update(description="changed")

    assert run(action) == [OK] * 3
    assert seen == ["", "changed", "changed"]


def test_reads_that_no_two_actions_share_stop_being_made_for_all(run, monkeypatch):
    monkeypatch.setattr(bulk, "MAX_SHARED_READS", 1)
    sizes = []
    run(lambda order, call: call.read(lambda subjects: sizes.append(len(subjects)) or {}))
    assert sizes == [3, 1, 1]


def test_a_nested_act_finds_the_waiting_rows_and_is_undone_with_its_caller(shop, orders, run):
    others = {order.pk: shop.booked() for order in orders}

    def action(order, call):
        call.add(provider := Provider(name=order.client))
        call.add(Provider.services.through(provider=provider, service=shop.service))
        do(others[order.pk], "open-offer-round")
        refuse_bad(order)

    assert run(action) == [OK, REFUSED, OK]
    assert [other.offers.count() for other in others.values()] == [3, 0, 3]


def test_only_new_rows_of_the_same_database_can_be_added(shop, orders, return_does, monkeypatch):
    return_does(lambda order, call: call.add(shop.service))
    with pytest.raises(TicketError) as stored:
        do(orders[0], RETURN)
    assert "stored already" in str(stored.value.__cause__)
    monkeypatch.setattr(router, "db_for_write", lambda model, **_: "archive")
    with pytest.raises(ValueError, match="another database"):
        Call(None, {}, "test", None, {}).add(Provider())


def test_a_call_that_has_ended_takes_no_rows(orders, return_does):
    calls = []
    return_does(lambda order, call: calls.append(call))
    do(orders[0], RETURN)
    with pytest.raises(RuntimeError, match="has ended"):
        calls[0].add(Provider(name="late"))


def test_a_call_made_by_hand_reads_and_writes_at_once(orders):
    call = Call(fresh(orders[1]).ticket, {}, "test", None, {})
    call.add(Provider(name=call.read(lambda rows: {row.pk: row.client for row in rows})))
    assert added() == ["bad"]


def test_subjects_with_different_values_share_an_update(shop, orders, return_does, clock):
    def values(order):
        n = order.pk
        return {
            "description": f"'{n}\", {{NULL}}\\",
            "price": Decimal(n) + Decimal("0.25"),
            "round_deadline": clock.now + timedelta(hours=n) if order.client == "bad" else None,
            "provider_id": shop.providers[1].pk if order.client == "bad" else None,
        }

    Order.objects.update(round_deadline=clock.now)
    return_does(lambda order, call: vars(order).update(values(order)))
    with CaptureQueriesContext(connection) as queries:
        perform([Request(order.ticket_id, RETURN, {}) for order in orders], Actor.of("test"))
    assert sum('UPDATE "orders_order"' in each["sql"] for each in queries) == 1
    for order in orders:
        assert values(order).items() <= vars(fresh(order)).items()


@pytest.mark.parametrize("error", [Refused("service_unavailable"), ValueError("A bug")])
def test_a_shared_writes_refusal_is_logged_with_no_traceback(run, caplog, error):
    def fail(items):
        raise error

    run(lambda order, call: call.write(fail, order.pk))
    [record] = [each for each in caplog.records if "done again" in each.message]
    is_refusal = isinstance(error, Refused)
    assert ("service_unavailable" in record.message, not record.exc_info) == (is_refusal,) * 2
