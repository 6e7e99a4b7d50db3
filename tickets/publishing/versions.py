"""Publishing a workspace, and choosing the version that a queue runs."""

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from blocks.contract import split_queue
from codegen import compile_workspace
from codegen.canonical import canonical
from tickets.declaring import registry
from tickets.engine.wakes import wake
from tickets.errors import TicketError
from tickets.models import Note, Queue, Version


def publish(
    workspace: str, *, name: str, author: str, note: str = "", shipped: bool = False
) -> Version | None:
    """Make a workspace its queue's active version. None if that changes nothing.

    A shipped workspace replaces only the shipped one before it: never a user's own, and never an
    older one that a user went back to. Raises `CompileError` if the workspace has errors.
    """
    compiled = compile_workspace(workspace, registry.contract())
    if compiled.queue is None:
        raise TicketError("not_a_handler", "This workspace has no handler block, so no queue.")
    with transaction.atomic():
        queue = lock(compiled.queue)
        if holds(queue.active, workspace):
            return None
        if shipped and queue.active != queue.versions.filter(shipped=True).order_by("id").last():
            return None
        version = Version.objects.create(
            queue=queue,
            number=queue.versions.aggregate(last=Max("number", default=0))["last"] + 1,
            name=name,
            workspace=workspace,
            digest=compiled.digest,
            capabilities=sorted(compiled.capabilities),
            shipped=shipped,
            author=author,
            note=note,
            created_at=timezone.now(),
        )
        _switch(queue, version, "publish", author, note)
    return version


def activate(version: Version, *, author: str, note: str = "") -> None:
    """Go back, or forward, to a published version, if it still compiles."""
    compile_workspace(version.workspace, registry.contract())
    with transaction.atomic():
        _switch(lock(version.queue_id), version, "activate", author, note)


def holds(version: Version | None, workspace: str) -> bool:
    """Whether it is this workspace, however the JSON is laid out."""
    return version is not None and (
        version.workspace == workspace or canonical(version.workspace) == canonical(workspace)
    )


def lock(name: str) -> Queue:
    """Until the transaction ends, nobody else changes the queue's versions or its draft."""
    return Queue.objects.select_for_update(no_key=True).get_or_create(name=name)[0]


def _switch(queue: Queue, version: Version, action: str, author: str, note: str) -> None:
    queue.active = version
    queue.save(update_fields=("active",))
    Note.objects.create(
        queue=queue,
        action=action,
        arguments={"version": version.number},
        text=note,
        actor=author,
        at=timezone.now(),
    )
    type_name, status = split_queue(queue.name)
    wake(registry.get(type_name), statuses=[status])
