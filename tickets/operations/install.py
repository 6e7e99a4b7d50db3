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
from tickets.publishing import second_person, service, shipping, versions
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
    return _publish_shipped(say, warn)


def _publish_shipped(say: Callable[[str], object], warn: Callable[[str], object]) -> list[Version]:
    every = shipped_workspaces()
    if lines := doubled(every):
        raise CommandError("\n".join([*lines, "No handler was published."]))
    examined = [service.examine(service.Submission(each.path), service.MIGRATE) for each in every]
    for found in examined:
        if found.obstacles:
            why = as_error(found.obstacles[0])
            raise CommandError(f"{found.submission.workspace} was not published.\n{why}")
    # Were each file of a queue published, they would take turns at every `migrate`.
    last = {found.queue: found for found in examined}
    for found in examined:
        if (other := last[found.queue]) is found:
            service.publish_examined([found], service.MIGRATE, author="migrate", note="")
            _report(found, say, warn)
        else:
            warn(
                f"{found.submission.workspace} is passed over: {other.submission.workspace} handles"
                f" {found.queue} too, and comes later. If that is only a copy, remove it."
            )
    for remark in shipping.left_behind(last):
        warn(str(remark))
    return [found.version for found in examined if found.version]


def _report(
    found: service.Findings, say: Callable[[str], object], warn: Callable[[str], object]
) -> None:
    assert found.compiled and found.queue
    path = found.submission.workspace
    for warning in found.compiled.warnings:
        warn(f"{path}: {warning}")
    if found.version:
        for line in found.lost_pins:
            warn(f"{path}: warning: {line}")
    elif found.held_back:
        warn(str(found.held_back))
    elif found.follows_again:
        say(f"{path} says what is live, so migrate will publish its next change.")
    elif (
        (active := versions.active(found.queue))
        and active.name != found.submission.given_name
        and shipping.follows(found.queue, active)
    ):
        say(f"{path} is live as {active}. It takes the file's name at its next change.")
