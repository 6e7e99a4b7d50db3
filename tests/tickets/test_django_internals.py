"""Each private or undocumented part of Django that Usher uses, in a test that names it."""

import psycopg
import pytest
from django.contrib.auth.models import Group, Permission
from django.core.exceptions import EmptyResultSet
from django.db import DataError, close_old_connections, connections, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Count, Q, signals
from django.db.models.query_utils import DeferredAttribute
from django.test.utils import CaptureQueriesContext

from tests.support.databases import on_postgres, on_sqlite
from tickets.engine import django_internals as internals


@pytest.fixture
def connection(database):
    return connections["default"]


def test_django_sql_compiler_makes_objects_of_rows_that_it_did_not_fetch(connection):
    queryset = (
        Permission.objects.select_related("content_type")
        .annotate(adds=Q(codename__startswith="add_"))
        .filter(content_type__model="group")
    )
    compilation = internals.Compilation(queryset)
    with connection.cursor() as cursor:
        cursor.execute(compilation.sql, compilation.parameters)
        rows = cursor.fetchall()
    with CaptureQueriesContext(connection) as queries:
        found = compilation.results(connection, rows[:2])
        seen = [(each.codename, each.content_type.model, repr(each.adds)) for each in found]
    assert seen == [("add_group", "group", "True"), ("change_group", "group", "False")]
    assert len(queries) == 0


def compiled_first(queryset, connection):
    compilation = internals.Compilation(queryset)
    with connection.cursor() as cursor:
        cursor.execute(compilation.sql, compilation.parameters)
        return compilation.results(connection, cursor.fetchall())[0]


def all_of(row):
    own = {name: value for name, value in vars(row).items() if name != "_state"}
    state = vars(row._state).copy()
    related = {name: all_of(each) for name, each in state.pop("fields_cache", {}).items()}
    return type(row), list(own.items()), state, related


@on_sqlite
@pytest.mark.parametrize("deferred", [(), ("name", "content_type__model")])
def test_django_model_from_db_leaves_no_more_than_the_fields_and_the_state(connection, deferred):
    queryset = Permission.objects.select_related("content_type").defer(*deferred)
    assert internals._is_made_plainly(Permission)
    assert all_of(compiled_first(queryset, connection)) == all_of(queryset[0])


@on_sqlite
@pytest.mark.parametrize("way", ["pre_init", "post_init", "__init__", "from_db", "descriptor"])
def test_django_makes_an_instance_itself_where_a_project_takes_part(connection, way, request):
    seen = []

    class Noting(DeferredAttribute):
        def __set__(self, row, value):
            seen.append(way)

    def note(**_):
        seen.append(way)

    def init(row, *values):
        note(), models.Model.__init__(row, *values)

    def from_db(model, db, names, values, **_):
        return note() or model(*values)

    with pytest.MonkeyPatch.context() as patch:
        if way in ("pre_init", "post_init"):
            signal = getattr(signals, way)
            signal.connect(note, Group)
            request.addfinalizer(lambda: signal.disconnect(note, Group))
        elif way == "descriptor":
            patch.setattr(Group, "name", Noting(Group._meta.get_field("name")))
        else:
            patch.setattr(Group, way, init if way == "__init__" else classmethod(from_db))
        compiled_first(Group.objects.filter(name="Support"), connection)
    assert seen == [way]


@on_sqlite
def test_django_sql_compiler_as_sql_raises_for_an_empty_queryset(database):
    with pytest.raises(EmptyResultSet):
        internals.Compilation(Group.objects.none())


@on_postgres
def test_django_cursor_wrapper_cursor_can_be_one_that_binds_on_the_server(connection):
    text, watched = "it's a \\ and 100%s Grüße", []

    def watch(execute, statement, *rest):
        watched.append(statement)
        return execute(statement, *rest)

    with (
        CaptureQueriesContext(connection) as queries,
        connection.execute_wrapper(watch),
        internals.wrap_cursor(connection, psycopg.Cursor) as cursor,
    ):
        cursor.execute("SELECT current_query(), %s::text", [text])
        assert cursor.fetchall() == [("SELECT current_query(), $1::text", text)]
        with pytest.raises(DataError):
            cursor.execute("SELECT %s::int", [text])
    assert len(watched) == len(queries) == 2


def test_django_query_annotations_and_query_distinct():
    groups = Group.objects.filter(name="a")
    querysets = (groups, groups.distinct(), groups.annotate(size=Count("user")))
    assert [internals.is_annotated_or_distinct(each) for each in querysets] == [False, True, True]


def test_django_query_order_by():
    assert internals.explicit_ordering(Permission.objects.all()) == ()
    assert internals.explicit_ordering(Permission.objects.order_by("-id")) == ("-id",)


@on_sqlite
def test_django_model_state_fields_cache(database):
    assert internals.loaded_relations(Permission.objects.first()) == {}
    joined = Permission.objects.select_related("content_type").first()
    assert dict(internals.loaded_relations(joined)) == {"content_type": joined.content_type}


def test_django_field_get_placeholder():
    assert internals.writes_own_placeholder(models.BinaryField())
    assert not internals.writes_own_placeholder(models.TextField())


@on_sqlite
def test_django_connection_run_on_commit(connection):
    ran = []
    with transaction.atomic():
        for name in ("kept", "wrapped", "dropped"):
            transaction.on_commit(lambda name=name: ran.append(name))
        assert internals.count_commit_hooks(connection) == 3
        internals.drop_commit_hooks(connection, 2)
        internals.wrap_commit_hooks(connection, 1, lambda hook: lambda: (hook(), ran.append("!")))
    assert ran == ["kept", "wrapped", "!"]


@on_postgres
@pytest.mark.parametrize("skip", [False, True])
def test_django_connection_health_check_done(connection, monkeypatch, skip):
    checks = []
    connection.ensure_connection()
    close_old_connections()  # As between two requests.
    monkeypatch.setattr(connection, "is_usable", lambda: checks.append("checked") or True)
    if skip:
        assert internals.skip_health_check(connection)
    Group.objects.exists()
    assert checks == ([] if skip else ["checked"])


@on_sqlite
def test_django_connection_in_atomic_block(connection):
    connection.ensure_connection()
    assert internals.skip_health_check(connection)
    with transaction.atomic():
        assert not internals.skip_health_check(connection)


@on_sqlite
def test_django_migration_executor_loader_and_recorder_tell_what_is_unapplied(connection):
    latest = MigrationLoader(None, ignore_no_migrations=True).graph.leaf_nodes()
    recorder = MigrationRecorder(connection)
    assert MigrationExecutor(connection).migration_plan(latest) == []
    recorder.record_unapplied("sessions", "0001_initial")
    assert set(latest) - recorder.applied_migrations().keys() == {("sessions", "0001_initial")}
    assert len(MigrationExecutor(connection).migration_plan(latest)) == 1


@on_sqlite
def test_django_sqlite_connection_is_in_memory_db(connection):
    assert not connection.is_in_memory_db()
    in_memory = type(connection)(connection.settings_dict | {"NAME": ":memory:"})
    assert in_memory.is_in_memory_db()
