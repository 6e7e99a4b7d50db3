"""`/healthz`: whether this web process can serve."""

import logging
from functools import cache

from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

logger = logging.getLogger(__name__)


@cache
def _latest_migrations() -> frozenset[tuple[str, str]]:
    return frozenset(MigrationLoader(None, ignore_no_migrations=True).graph.leaf_nodes())


def unmigrated_apps() -> list[str]:
    """A database that a newer release has migrated further is fine, as in a rolling upgrade."""
    applied = MigrationRecorder(connection).applied_migrations()
    return sorted({app for app, _ in _latest_migrations() - applied.keys()})


@transaction.non_atomic_requests
@login_not_required
@never_cache
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        status = "unmigrated" if unmigrated_apps() else "ok"
    except Error as error:
        logger.error("The database is not available: %s", str(error).partition("\n")[0])
        status = "database_unavailable"
    return JsonResponse({"status": status}, status=200 if status == "ok" else 503)
