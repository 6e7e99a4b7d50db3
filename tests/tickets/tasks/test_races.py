from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.contrib.auth.models import User
from django.db import connection, connections, transaction

from tests.support.databases import on_postgres
from tests.support.leases import together
from tests.support.purchases import DECIDE, Purchase, person, task_of
from tests.support.waiting import wait_for
from tickets import TicketError, rules
from tickets.engine import act, assign, claim, hand_over, release
from tickets.engine.transactions import lock_tickets

pytestmark = on_postgres


def code(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except TicketError as error:
        return error.code
    return "ok"


def overtaken(ticket, slow, quick):
    """What `slow` gives, when `quick` commits while it waits for the ticket's lock."""

    def run():
        try:
            return slow()
        finally:
            connections.close_all()

    def is_waiting():
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            )
            return cursor.fetchall()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            lock_tickets([ticket.pk])
            waiting = pool.submit(run)
            wait_for(is_waiting)
            quick()
        return waiting.result()


@pytest.fixture(autouse=True)
def patient(settings):
    """A busy machine must not turn a loser's answer into a timeout."""
    settings.USHER_LOCK_TIMEOUT_SECONDS = 60


def test_twenty_racing_claims_have_one_winner(purchases):
    ticket = purchases.new("APPROVED")
    users = [person(f"clerk{number}", "Finance") for number in range(20)]
    codes = together(*(partial(code, claim, ticket, by=user) for user in users))
    assert sorted(codes) == ["ok"] + ["taken"] * 19
    assert task_of(ticket).assignee == users[codes.index("ok")]
    assert ticket.notes.filter(action="task claimed").count() == 1


def test_of_two_changes_the_later_sees_the_earlier(purchases):
    clerk, colleague, lead = purchases.clerk, purchases.colleague, purchases.lead

    def pair(holder=None):
        ticket = purchases.new("APPROVED")
        if holder:
            claim(ticket, by=holder)
        return ticket, lambda function, *a, **k: partial(code, function, ticket, *a, **k)

    ticket, step = pair()
    assert (
        overtaken(ticket, step(act, "sign", by=clerk), step(claim, by=colleague)) == "not_allowed"
    )
    ticket, step = pair()
    assert overtaken(ticket, step(claim, by=colleague), step(act, "sign", by=clerk)) == "not_found"
    ticket, step = pair(clerk)
    reassign = step(assign, colleague, by=lead)
    assert overtaken(ticket, step(release, by=clerk), reassign) == "not_allowed"
    assert task_of(ticket).assignee == colleague
    ticket, step = pair(clerk)
    reassign = step(assign, colleague, by=lead, revision=task_of(ticket).revision)
    assert overtaken(ticket, reassign, step(release, by=clerk)) == "stale"
    ticket, step = pair(clerk)
    to_manager = step(assign, purchases.manager, by=clerk)
    assert overtaken(ticket, partial(hand_over, clerk, colleague, by=lead), to_manager) == ([], {})
    assert task_of(ticket).assignee == purchases.manager


def test_a_rule_is_tested_under_the_lock(purchases):
    manager, only = purchases.manager, rules.Person("manager")
    purchases.type.move("veto", source="APPROVED", target="ASKED", permission=DECIDE, only=only)
    changes = [
        ("veto", lambda: Purchase.objects.update(manager=purchases.clerk)),
        ("sign", manager.groups.clear),
        ("veto", lambda: User.objects.filter(pk=manager.pk).update(is_active=False)),
    ]
    for action, change in changes:
        ticket = purchases.new("APPROVED")
        assert (
            overtaken(ticket, partial(code, act, ticket, action, by=manager), change)
            == "not_allowed"
        )
