"""`/healthz`: whether this web process can serve."""

import logging
from functools import cache

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, Error, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from tickets.engine.transactions import is_outage

logger = logging.getLogger(__name__)


@cache
def _migrations() -> frozenset[tuple[str, str]]:
    return frozenset(MigrationLoader(None, ignore_no_migrations=True).graph.nodes)


def unmigrated_apps() -> list[str]:
    """A database that a newer release has migrated further is fine, as in a rolling upgrade."""
    recorder = MigrationRecorder(connection)
    try:
        applied = set(recorder.migration_qs.values_list("app", "name"))
    except DatabaseError as error:
        if is_outage(error) or recorder.has_table():
            raise
        applied = set()
    return sorted({app for app, _ in _migrations() - applied})


def is_read_only() -> bool:
    """Whether the database is a PostgreSQL server that takes no writes, such as a standby."""
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute("SHOW transaction_read_only")
        return cursor.fetchone() == ("on",)


def _status() -> str:
    if is_read_only():
        logger.error("The database is not available: it is read-only")
        connection.close()  # A new connection may find the new primary.
        return "database_unavailable"
    return "unmigrated" if unmigrated_apps() else "ok"


@transaction.non_atomic_requests
@login_not_required
@never_cache
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        status = _status()
    except Error as error:
        logger.error("The database is not available: %s", str(error).partition("\n")[0])
        status = "database_unavailable"
    return JsonResponse({"status": status}, status=200 if status == "ok" else 503)
