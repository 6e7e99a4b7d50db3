"""What every `migrate` leaves ready: queues, shipped handlers and groups."""

import sys
from collections.abc import Callable
from typing import Any

from django.core.management.base import CommandError
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.migrations.executor import MigrationExecutor

from tickets.declaring import conf, registry
from tickets.engine import renames
from tickets.engine.tasks import upkeep
from tickets.models import Installation, Queue, Version
from tickets.operations import groups
from tickets.publishing import second_person, service
from tickets.publishing.obstacles import as_error
from tickets.publishing.sources import doubled, shipped_workspaces


def after_migrate(using: str, verbosity: int = 1, stdout: Any = sys.stdout, **_: Any) -> None:
    executor = MigrationExecutor(connection)
    if using != DEFAULT_DB_ALIAS or executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return  # A partial or backward migrate: the tables may not be those of today's models.

    def say(line: str) -> None:
        if verbosity:
            stdout.write(f"{line}\n")

    for version in prepare(say, warn=lambda line: print(line, file=sys.stderr)):
        say(f"Published {version} for {version.queue_id}.")


def prepare(
    say: Callable[[str], object] = lambda line: None,
    warn: Callable[[str], object] = lambda line: None,
) -> list[Version]:
    """Follow renamed statuses, and make the groups, tasks, queues and shipped versions that are
    missing. Returns the new versions."""
    for remark in groups.grant():
        say(remark)
    Installation.objects.get_or_create(pk=1)
    if second_person.record():
        say("Publishing needs a second person. To lift that, migrate with USHER_SECOND_PERSON=0.")
    renames.move_all(say)
    upkeep.mend_all(say)
    Queue.objects.bulk_create(
        [Queue(name=name) for name in registry.queues()], ignore_conflicts=True
    )
    if conf.value(conf.KEEP_HANDLERS):
        say("No handler was published. Migrate again without USHER_KEEP_HANDLERS to publish them.")
        return []
    published, every = [], shipped_workspaces()
    if lines := doubled(every):
        raise CommandError("\n".join([*lines, "No handler was published."]))
    for shipped in every:
        [found] = service.publish(
            [service.Submission(shipped.path)], service.MIGRATE, author="migrate"
        )
        if found.obstacles:
            why = as_error(found.obstacles[0])
            raise CommandError(f"{shipped.path} was not published.\n{why}")
        for warning in found.compiled.warnings if found.compiled else ():
            warn(f"{shipped.path}: {warning}")
        if found.version:
            for line in found.lost_pins:
                warn(f"{shipped.path}: warning: {line}")
            published.append(found.version)
    return published
