"""PostgreSQL's "try again" is retried or answered with 503, and is blamed on nobody."""

from dataclasses import replace

import pytest
from django.db import connection
from django.test import Client

from backend.orders.ticket_types import service_request
from tests.support.backend import member_of
from tests.support.databases import on_postgres
from tests.support.leases import Lease
from tests.support.orders import DECLINED_QUEUE, RETURN, passes_of, status_of
from tickets.engine import passes

pytestmark = on_postgres


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


def failing(function, code, times):
    """The function, with its first calls failing in the database with this code."""
    left = [f"DO $$ BEGIN RAISE SQLSTATE '{code}'; END $$"] * times

    def fail_first(*arguments):
        if left:
            sql(left.pop())
        return function(*arguments)

    return fail_first


def demote():
    """Make this connection read-only, while a new one can write, as after a failover."""
    sql("SET default_transaction_read_only = on")


def problem(response):
    return response.status_code, response.json().get("code")


@pytest.mark.parametrize(
    ("code", "times", "expected"),
    [
        ("40001", 2, (200, None)),
        ("40001", 3, (503, "busy")),
        ("25006", 1, (503, "database_unavailable")),
        ("40003", 1, (503, "database_unavailable")),
    ],
)
@pytest.mark.parametrize("place", ["action", "context"])
def test_the_applications_code_is_not_blamed(
    shop, handler_api, monkeypatch, place, code, times, expected
):
    route = f"tickets/{shop.declined().ticket_id}"
    if place == "action":
        action = service_request.actions[RETURN]
        action = replace(action, function=failing(action.function, code, times))
        monkeypatch.setitem(service_request.actions, RETURN, action)
        response = handler_api.post(f"{route}/actions/{RETURN}/")
    else:
        read = failing(service_request.read_context, code, times)
        monkeypatch.setattr(service_request, "read_context", read)
        response = handler_api.get(f"{route}/context/")
    assert problem(response) == expected


def test_a_serialization_failure_at_the_commit_is_retried(shop, handler_api):
    order = shop.declined()
    sql("""
        CREATE SEQUENCE commits;
        CREATE FUNCTION fail_once() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('commits') = 1 THEN RAISE serialization_failure; END IF; RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER fail_once AFTER INSERT ON tickets_move
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail_once()
    """)
    assert Lease(handler_api).act(RETURN) == [("ok", "")]
    assert status_of(order) == "BOOKED"


def test_a_report_that_keeps_conflicting_is_a_503_and_can_be_sent_again(
    shop, handler_api, monkeypatch
):
    order = shop.declined()
    lease = Lease(handler_api)
    monkeypatch.setattr(passes, "store", failing(passes.store, "40001", 3))
    with pytest.raises(AssertionError, match="busy"):
        lease.defer(5)
    lease.defer(5)
    assert [row.ending for row in passes_of(order)] == ["deferred"]


def test_a_claim_leaves_a_demoted_primary(shop, handler_api):
    order = shop.declined()
    demote()
    response = handler_api.post("claims/", {"queue": DECLINED_QUEUE})
    assert problem(response) == (503, "database_unavailable")
    assert Lease(handler_api).ids == [order.ticket_id]


@pytest.mark.parametrize("accept", ["text/html", "*/*"])
def test_the_desk_leaves_a_demoted_primary(shop, accept):
    staff = Client(headers={"Accept": accept})
    staff.force_login(member_of("Operator"))
    ticket = shop.declined().ticket
    ticket.refresh_from_db()
    form = {"operation": "pause", "tickets": f"{ticket.pk}:{ticket.stay}", "reason": "A test"}
    demote()
    response = staff.post("/admin/tickets/ticket/operate/", form)
    assert (response.status_code, "not available" in response.text) == (503, True)
    staff.post("/admin/tickets/ticket/operate/", form)
    ticket.refresh_from_db()
    assert ticket.paused


def test_the_health_check_fails_on_a_demoted_primary_and_leaves_it(database):
    demote()
    assert [Client().get("/healthz").status_code for _ in range(2)] == [503, 200]
