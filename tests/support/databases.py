"""The `database` fixture: a test runs once on SQLite and once on PostgreSQL.

Each gets its own copy of a migrated database and commits for real, so that commit hooks, locks
and other threads behave as they do in production. `on_sqlite` and `on_postgres` pick one.
"""

import itertools
import shutil

import psycopg
import pytest
from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connections

from backend import environment

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("database", ["postgresql"], indirect=True)

_numbers = itertools.count()


def connect_to(url):
    """Point Django's default connection, in every thread that has yet to use it, at `url`."""
    connections["default"].close()
    del connections["default"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DATABASE_URL", url)
        config = environment.database()
    config = connections.configure_settings({"default": config})["default"]
    connections.settings["default"] = settings.DATABASES["default"] = config
    ContentType.objects.clear_cache()


def _migrate(url, blocker):
    connect_to(url)
    with blocker.unblock():
        call_command("migrate", verbosity=0)
    connections["default"].close()


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory, django_db_blocker):
    path = tmp_path_factory.mktemp("template") / "usher.sqlite3"
    _migrate(f"sqlite:///{path}", django_db_blocker)
    return path


@pytest.fixture(scope="session")
def postgresql_template(postgres, django_db_blocker):
    postgres.create_database("migrated")
    _migrate(postgres.url("migrated"), django_db_blocker)
    return "migrated"


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, django_db_blocker, tmp_path_factory):
    """The URL of a fresh database, to which Django is connected."""
    template = request.getfixturevalue(f"{request.param}_template")
    if request.param == "sqlite":
        url = f"sqlite:///{shutil.copy(template, tmp_path_factory.mktemp('database'))}"
    else:
        server, name = request.getfixturevalue("postgres"), f"test_{next(_numbers)}"
        _copy(server, template, name)
        request.addfinalizer(lambda: _administer(server, f"DROP DATABASE {name} WITH (FORCE)"))
        url = server.url(name)
    connect_to(url)
    with django_db_blocker.unblock():
        yield url
    connections["default"].close()


def _copy(server, template, name):
    with psycopg.connect(server.url(), autocommit=True) as connection:
        # From version 15 on, the default is to copy through the log, which is slower.
        strategy = "STRATEGY FILE_COPY" if connection.info.server_version >= 150_000 else ""
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template} {strategy}")


def _administer(server, sql):
    with psycopg.connect(server.url(), autocommit=True) as connection:
        connection.execute(sql)
