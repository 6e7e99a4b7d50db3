from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.support.databases import connect_to, on_sqlite
from tests.support.servers import free_port


def ask():
    response = Client().get("/healthz")
    return response.status_code, response.json()


def test_it_needs_no_login_and_no_https_and_follows_the_migrations(database):
    with CaptureQueriesContext(connection) as queries:
        assert ask() == (200, {"status": "ok"})
    assert len(queries) <= 2

    recorder = MigrationRecorder(connection)
    recorder.record_applied("tickets", "0099_of_a_newer_release")
    assert ask() == (200, {"status": "ok"})
    recorder.record_unapplied("tickets", "0001_initial")
    assert ask() == (503, {"status": "unmigrated"})


@on_sqlite
def test_it_tells_an_empty_database_from_one_that_is_down_and_recovers(database, tmp_path):
    connect_to(f"sqlite:///{tmp_path}/empty.sqlite3")
    assert ask() == (503, {"status": "unmigrated"})
    connect_to(f"postgres://usher:hush@127.0.0.1:{free_port()}/usher")
    assert ask() == (503, {"status": "database_unavailable"})
    connect_to(database)
    assert ask() == (200, {"status": "ok"})
