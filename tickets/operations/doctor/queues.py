"""Checks that each queue has what it needs to run.

An installation need not serve a queue that it does not use, so a gap in an empty one only warns.
"""

import os
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count
from django.utils import timezone

from blocks.contract import queue_name
from codegen import CompileError, compile_workspace
from tickets.declaring import registry
from tickets.diagnosis import words
from tickets.diagnosis.dashboard import count_stranded
from tickets.diagnosis.queues import QueueState, queue_states
from tickets.engine.keys import find_key
from tickets.models import Ticket, Version
from tickets.operations import breakage
from tickets.operations.breakage import OPEN
from tickets.operations.doctor.findings import Finding, cause, failed, ok, warning
from tickets.operations.metrics import RECENT_MINUTES, overdue_seconds, recent_passes
from tickets.publishing import shipping, sources
from tickets.publishing.versions import active, present

EXPIRY_NOTICE = timedelta(days=7)


def _handled() -> list[tuple[QueueState, Version]]:
    states = queue_states(timezone.now()).values()
    return [(queue, queue.version) for queue in states if queue.version]


def _has_tickets(queue: QueueState) -> bool:
    return Ticket.objects.filter(OPEN, type=queue.type.name, status=queue.status.name).exists()


def _gaps(queues: list[QueueState], lacking: str, fix: str) -> Iterator[Finding]:
    waiting = [queue.name for queue in queues if _has_tickets(queue)]
    if waiting:
        yield failed(f"Tickets wait, but {lacking}: {', '.join(waiting)}.", fix)
    if empty := [queue.name for queue in queues if queue.name not in waiting]:
        yield warning(f"No ticket waits yet, but {lacking}: {', '.join(empty)}.", fix)


def workers() -> list[Finding]:
    now, queues = timezone.now(), [queue for queue, _ in _handled()]
    live = {worker.name for queue in queues for worker in queue.workers}
    if not live:
        fix = "Start `usher-worker`. If one is running, its log says why it cannot reach USHER_URL."
        return [failed("No worker is live.", fix)]
    fix = "Start `usher-worker` with a key that has these queues."
    found = [*_gaps([queue for queue in queues if not queue.workers], "no worker serves", fix)]
    older = {each.name: each.older_release for queue in queues for each in queue.workers}
    if named := [f"{name} ({release})" for name, release in sorted(older.items()) if release]:
        text = f"Some workers are of an older release than the backend: {', '.join(named)}."
        found.append(warning(text, "Upgrade them. Until then they decline what is new to them."))
    busy = {queue for queue, _ in recent_passes(now)}
    for queue in queues:
        if queue.paused:
            found.append(warning(f"{queue.name} is paused.", "Resume it in the admin, at Queues."))
        elif queue.workers and queue.name not in busy and _is_long_overdue(queue):
            text = f"{queue.name} has a live worker, but no pass in {RECENT_MINUTES} minutes."
            fix = "Tickets are overdue. Read the worker's log: it may have lost its broker."
            found.append(failed(text, fix))
    return found or [ok(f"Every handler is served, by {words.count(len(live), 'live worker')}.")]


def _is_long_overdue(queue: QueueState) -> bool:
    return overdue_seconds(queue.name, timezone.now()) > RECENT_MINUTES * 60


def keys() -> list[Finding]:
    handled, found = _handled(), [*_own_key()]
    keyless = [queue for queue, _ in handled if not queue.keys]
    fix = "Run `usher keys create --name NAME --for-handler HANDLER`, and give it to a worker."
    if handled and len(keyless) == len(handled):
        return [*found, failed("No usable key reaches any handler's queue.", fix)]
    found += _gaps(keyless, "no usable key reaches", fix)
    for queue, version in handled:
        found += _lacking(queue, version)
    soon = timezone.now() + EXPIRY_NOTICE
    in_use = {key.pk: key for queue, _ in handled if queue.workers for key in queue.keys}
    for key in in_use.values():
        if key.expiry_date and key.expiry_date < soon:
            text = f"The key {key.name!r} is in use, and expires on {key.expiry_date:%Y-%m-%d}."
            found.append(warning(text, "Give its workers a newer key."))
    return found or [ok("They grant what the active handlers need.")]


def _own_key() -> Iterator[Finding]:
    if secret := os.environ.get("USHER_HANDLER_KEY", "").strip():
        key = find_key(secret)
        if key is None or not key.is_usable:
            text = f"USHER_HANDLER_KEY is {'revoked or expired' if key else 'not a known key'}."
            yield failed(text, "Set it to a secret from `usher keys create`.")


def _lacking(queue: QueueState, version: Version) -> Iterator[Finding]:
    """Each live worker's key must do, since any of them may claim. With none, one key must."""
    try:
        # Today's, since an action's capability may have changed since it was published.
        needed = set(compile_workspace(version.workspace, registry.contract()).capabilities)
    except CompileError:
        needed = set(version.capabilities)
    gaps = [(sorted(needed - set(key.capabilities)), key.name) for key in queue.keys]
    if not queue.workers:
        gaps = sorted(gaps, key=lambda gap: len(gap[0]))[:1]
    for missing, name in gaps:
        if missing:
            yield failed(
                f"The key {name!r} lacks {', '.join(missing)}, which {version} needs.",
                "Grant that in the admin, at Handler keys, or run"
                f" `usher keys create --name NAME --for-handler {version.name}`.",
            )


def versions() -> list[Finding]:
    handled, found = _handled(), []
    for queue, version in handled:
        try:
            digest = compile_workspace(version.workspace, registry.contract()).digest
        except CompileError as error:
            text = f"{version}, of {queue.name}, no longer compiles: {cause(error)}."
            fix = "Mend it in the editor and publish it, or put back what the ticket type has lost."
            found.append(failed(text, fix))
            continue
        # A rename changes the Python, and no decision.
        if digest != version.digest and present(version.workspace) == version.workspace:
            text = f"{version}, of {queue.name}, compiles to other Python than when published."
            fix = "Read its code in the editor, and run `usher replay` on its exported workspace."
            found.append(warning(text, fix))
    return found or [ok(f"{words.count(len(handled), 'active version')}: each compiles as before.")]


def shipped() -> Iterator[Finding]:
    sound = list(sources.shipped_files())
    files = {file.compiled.queue: file for file in sound if file.compiled.queue}
    held = (shipping.held_back(queue, active(queue), file) for queue, file in files.items())
    remarks = [*filter(None, held)]
    # A file with errors does not say which queue it is for.
    if len(sound) == len(sources.shipped_workspaces()):
        remarks += shipping.left_behind(files)
    for remark in remarks:
        yield warning(remark.text, remark.fix)


def handlers() -> list[Finding]:
    states, found = queue_states(timezone.now()), []
    rows = Ticket.objects.filter(OPEN).values_list("type", "status").annotate(Count("pk"))
    for type_name, status, count in sorted(rows):
        name = registry.present_queue(queue_name(type_name, status))
        holds, queue = f"{name} has {words.count(count, 'ticket')}", states.get(name)
        if queue is None:
            fix = "Install the app that declared it, or declare the status again with a way out."
            found.append(failed(f"{holds}, but is no longer declared as an open status.", fix))
        elif queue.status.handled and not queue.version:
            fix = "Publish one in the editor, or with `usher publish`."
            found.append(failed(f"{holds}, but no handler.", fix))
    return found or [ok("No ticket waits in a status that lacks its handler.")]


def tasks() -> Iterator[Finding]:
    for queue in queue_states(timezone.now()).values():
        if queue.is_task and (count := count_stranded(queue)):
            text = f"{queue.name} has {words.count(count, 'task')} on which nobody can act."
            yield warning(text, "In the admin, filter Tickets by “Nobody can act”. Each says why.")


def undeclared() -> Iterator[Finding]:
    for each in breakage.find_all():
        yield (failed if each.harms_open_tickets else warning)(each.text, each.fix)
