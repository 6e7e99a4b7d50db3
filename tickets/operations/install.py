"""What every `migrate` leaves ready: queues, shipped handlers and groups."""

import sys
from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.core.management.base import CommandError
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.migrations.executor import MigrationExecutor

from tickets.declaring import registry
from tickets.models import Installation, Queue, Version
from tickets.publishing import service
from tickets.publishing.sources import shipped_workspaces


def _tickets(*codenames: str) -> list[str]:
    return [f"tickets.{codename}" for codename in codenames]


_LOOK = _tickets("view_ticket", "view_move", "view_pass", "view_note", "view_version")
_DESK = (
    _LOOK
    + _tickets("view_queue", "view_incident", "view_worker", "view_delivery")
    + _tickets("add_note", "recheck_ticket", "pause_ticket", "settle_call", "resolve_delivery")
    + _tickets("set_aside_event")
)
_AUTHOR = _LOOK + _tickets("view_queue", "draft_handler")

GROUPS = {
    "Support": _DESK + _tickets("cancel_ticket", "view_schedule"),
    "Handler author": _AUTHOR,
    "Publisher": _AUTHOR + _tickets("publish_handler"),
    "Operator": _DESK
    + _tickets("pause_queue", "view_handlerkey", "add_handlerkey", "change_handlerkey")
    + _tickets("view_applicationtoken", "change_applicationtoken")
    + _tickets("view_schedule", "add_schedule", "change_schedule", "view_metrics"),
    "Application": _tickets("view_ticket", "add_ticket", "add_event"),
}
"""An `AppConfig` adds its own permissions to these with `usher_groups`, of the same shape."""


def after_migrate(using: str, verbosity: int = 1, stdout: Any = sys.stdout, **_: Any) -> None:
    executor = MigrationExecutor(connection)
    if using != DEFAULT_DB_ALIAS or executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return  # A partial or backward migrate: the tables may not be those of today's models.
    for version in prepare():
        if verbosity:
            stdout.write(f"Published {version} for {version.queue_id}.\n")


def prepare() -> list[Version]:
    """Make the groups, queues and shipped versions that are missing. Returns the new versions."""
    _grant_groups()
    Installation.objects.get_or_create(pk=1)
    Queue.objects.bulk_create(
        [Queue(name=name) for name in registry.queues()], ignore_conflicts=True
    )
    published = []
    for shipped in shipped_workspaces():
        [found] = service.publish(
            [service.Submission(shipped.path)], service.MIGRATE, author="migrate"
        )
        if found.obstacles:
            why = service.as_error(found.obstacles[0])
            raise CommandError(f"{shipped.path} was not published.\n{why}")
        if found.version:
            published.append(found.version)
    return published


def _grant_groups() -> None:
    wanted = {name: set(permissions) for name, permissions in GROUPS.items()}
    for app in apps.get_app_configs():
        # Django makes an app's permissions in its own post_migrate, which may come after ours.
        create_permissions(app, verbosity=0)
        for name, permissions in getattr(app, "usher_groups", {}).items():
            wanted.setdefault(name, set()).update(permissions)
    rows = Permission.objects.values_list("content_type__app_label", "codename", "pk")
    ids = {f"{label}.{codename}": pk for label, codename, pk in rows}
    for name, permissions in wanted.items():
        if unknown := permissions - ids.keys():
            raise CommandError(f"usher_groups gives {name} {min(unknown)!r}, which does not exist.")
        Group.objects.get_or_create(name=name)[0].permissions.add(*(ids[p] for p in permissions))
