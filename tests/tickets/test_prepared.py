"""The engine's statements are prepared, and that fails nobody."""

import psycopg
import pytest
from django.contrib.auth.models import Group
from django.db import connections, transaction

from tests.support.databases import on_postgres
from tickets.engine import prepared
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
    assert kept() == [5]


def test_nothing_is_prepared_behind_a_pooler(connection, monkeypatch):
    monkeypatch.setattr(psycopg.ConnectionInfo, "backend_pid", 1)
    assert named(name="100%s 'sure'")
    assert kept() == []


def test_a_project_can_turn_it_off(connection, monkeypatch):
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "prepare_threshold", None)
    assert named(name="100%s 'sure'")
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

    assert named(name="100%s 'sure'")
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
    assert all(reads_whole_table() for _ in range(7))
    run("INSERT INTO auth_group (name) SELECT generate_series(1, 3000)")
    monkeypatch.setattr(prepared, "SLOW_SECONDS", 0)
    named(name="7")
    assert not reads_whole_table()
