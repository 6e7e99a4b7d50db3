"""Reading and locking a queue's published versions. Only `service` writes them."""

from codegen import respelled
from codegen.canonical import canonical
from tickets.declaring import registry
from tickets.models import Queue, Version

HISTORY = 200


def active(queue: str) -> Version | None:
    return Version.objects.active().filter(queue=queue).first()


def history(queue: str) -> list[Version]:
    """The queue's latest versions, newest first."""
    return list(Version.objects.filter(queue=queue).defer("workspace").order_by("-pk")[:HISTORY])


def handler_name(queue: str, active: Version | None) -> str:
    """The name for a version that comes from no file, and so has no file's name to take."""
    return active.name if active else queue.replace(":", "_").lower()


def holds(version: Version | None, workspace: str) -> bool:
    """Whether the version is this very workspace, however the JSON of each is laid out."""
    return version is not None and (
        version.workspace == workspace or canonical(version.workspace) == canonical(workspace)
    )


def present(workspace: str) -> str:
    """The workspace with the present name of everything that its blocks pick."""
    return respelled(workspace, registry.contract())


def means(version: Version | None, workspace: str) -> bool:
    """Whether the version is this workspace, but perhaps for names that have changed since."""
    return version is not None and canonical(present(version.workspace)) == canonical(
        present(workspace)
    )


def lock(queue: str) -> Queue:
    """Lock a queue's row, so that nobody else changes its versions or its draft until the present
    transaction ends."""
    return Queue.objects.select_for_update(no_key=True).get_or_create(name=queue)[0]
