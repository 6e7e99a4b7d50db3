"""The engine's statements are prepared, and that fails nobody."""

import uuid

import psycopg
import pytest
from django.contrib.auth.models import Group
from django.db import connections, transaction

from backend.orders.models import Order
from backend.orders.ticket_types import service_request
from tests.support.databases import connect_to, on_postgres
from tickets.engine import create_many, prepared
from tickets.engine.sql import CompiledQuery, Slot, among
from tickets.engine.transactions import write

pytestmark = on_postgres

named = CompiledQuery(lambda: Group.objects.filter(name=Slot("name")))


@pytest.fixture
def connection(database):
    connections["default"].close()
    Group.objects.create(name="100%s 'sure'")
    yield connections["default"]
    connections["default"].close()


def run(statement):
    with connections["default"].cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def kept():
    """For each prepared statement on groups, how often its kept plan was used."""
    found = run("SELECT statement, generic_plans FROM pg_prepared_statements")
    return [uses for statement, uses in found if "auth_group" in statement]


def test_a_plan_is_kept_for_the_engines_statement_alone(connection):
    query = CompiledQuery(lambda: Group.objects.filter(among("pk"), name="100%s 'sure'"))
    for _ in range(10):
        group = Group.objects.get(name="100%s 'sure'")
        assert query(ids=[group.pk]) == [group]
    assert kept() == [4]


def test_a_projects_own_statements_are_neither_prepared_nor_remembered(connection, monkeypatch):
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "server_side_binding", True)
    connection.close()
    assert named(name="100%s 'sure'")
    with connection.cursor() as cursor:
        cursor.executemany("INSERT INTO auth_group (name) VALUES (%s)", [["a"], ["b"]])
    assert not any(b"INSERT" in text for text, _ in connection.connection._prepared._names)
    run("SELECT 'a text that may take megabytes'")
    assert not any(b"megabytes" in text for text, _ in connection.connection._prepared._counts)


def test_a_statement_that_a_wrapper_makes_different_each_time_is_not_prepared(connection):
    def with_trace(execute, statement, *rest):
        return execute(f"{statement} /* trace {uuid.uuid4()} */", *rest)

    with connection.execute_wrapper(with_trace):
        for _ in range(3):
            assert named(name="100%s 'sure'")
    assert kept() == []


def test_a_backend_that_sets_up_each_cursor_does_so_for_the_engine(connection, monkeypatch):
    """As those do that give each tenant a schema."""
    run("CREATE SCHEMA tenant; CREATE TABLE tenant.auth_group (LIKE auth_group)")
    plain = connection._cursor

    def for_tenant(name=None):
        cursor = plain(name)
        cursor.execute("SET search_path = tenant")
        return cursor

    for _ in range(3):
        assert named(name="100%s 'sure'")
    monkeypatch.setattr(connection, "_cursor", for_tenant)
    assert named(name="100%s 'sure'") == []


@pytest.mark.parametrize("way", [lambda f: f(), write], ids=["alone", "ours"])
@pytest.mark.parametrize("reset", ["DISCARD ALL", "DO 'BEGIN EXECUTE ''DEALLOCATE ALL''; END'"])
def test_a_session_may_lose_its_statements(connection, way, reset):
    for _ in range(2):
        for _ in range(3):
            assert way(lambda: named(name="100%s 'sure'"))
        assert kept()
        run(reset)


@pytest.mark.parametrize("options", [{}, {"prepare_threshold": 1}])
def test_nothing_is_prepared_behind_a_pooler(connection, monkeypatch, options):
    monkeypatch.setattr(psycopg.ConnectionInfo, "backend_pid", 1)
    monkeypatch.setitem(connection.settings_dict, "OPTIONS", options)
    connection.close()
    assert all(named(name="100%s 'sure'") for _ in range(3))
    assert kept() == []


def test_an_operator_can_turn_it_off(connection, database):
    connect_to(f"{database}?prepare_threshold=None")
    assert all(named(name="100%s 'sure'") for _ in range(3))
    assert kept() == []


@pytest.mark.parametrize(
    "way",
    [lambda f: f(), write, lambda f: transaction.atomic(f)()],
    ids=["alone", "ours", "theirs"],
)
def test_a_column_may_change_its_type_under_a_running_process(connection, way):
    def migrate(length):
        with psycopg.connect(**connection.get_connection_params()) as other:
            other.execute(f"ALTER TABLE auth_group ALTER name TYPE varchar({length})")

    assert all(named(name="100%s 'sure'") for _ in range(3))
    migrate(200)
    try:
        for _ in range(2):
            assert way(lambda: named(name="100%s 'sure'"))
    finally:
        migrate(150)


def test_a_plan_for_a_small_table_is_dropped_once_it_is_slow(connection, monkeypatch):
    def reads_whole_table():
        def work():
            count = "SELECT pg_stat_get_xact_numscans('auth_group'::regclass)"
            before = run(count)
            named(name="7")
            return run(count) > before

        return write(work)

    monkeypatch.setattr(prepared, "SLOW_SECONDS", 1000)
    run("ANALYZE auth_group")
    assert all(reads_whole_table() for _ in range(8))
    run("INSERT INTO auth_group (name) SELECT generate_series(1, 3000)")
    monkeypatch.setattr(prepared, "SLOW_SECONDS", 0)
    named(name="7")
    assert not reads_whole_table()


def test_a_first_import_does_not_read_all_tickets_to_check_each_foreign_key(shop, connection):
    def create(count):
        same = {"service": shop.service, "price": 1, "currency": "EUR"}
        create_many(service_request, [Order(client="c", **same) for _ in range(count)], by="test")

    create(20)
    run("ANALYZE tickets_ticket")
    create(20)
    with transaction.atomic():
        create(prepared.REPLAN_TICKETS)
        scans = "SELECT pg_stat_get_xact_numscans('tickets_ticket'::regclass)"
        before = run(scans)
        connection.check_constraints()
        assert run(scans) == before
