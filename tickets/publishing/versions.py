"""Reading and locking a queue's published versions. Only `service` writes them."""

from codegen import respelled
from codegen.canonical import canonical
from tickets.declaring import registry
from tickets.errors import TicketError
from tickets.models import Note, Queue, Version

HISTORY = 200
REVERSALS = ("activate", "withdraw")
"""The actions of the notes that a rollback and a withdrawal leave."""


def active(queue: str) -> Version | None:
    return Version.objects.active().filter(queue=queue).first()


def active_or_withdrawn(queue: str) -> Version | None:
    return active(queue) or _latest(queue)


def _latest(queue: str) -> Version | None:
    return Version.objects.filter(queue=queue).order_by("number").last()


def numbered(queue: str, number: int) -> Version:
    if found := Version.objects.filter(queue=queue, number=number).first():
        return found
    raise TicketError("no_such_version", f"{queue} has no v{number}.")


def history(queue: str) -> list[Version | Note]:
    """The queue's latest versions, and the notes of the rollbacks and withdrawals among them,
    newest first. The active version is there however old it is."""
    every = Version.objects.filter(queue=queue).defer("workspace").order_by("-number")
    shown = list(every[:HISTORY])
    notes = Note.objects.filter(queue=queue).order_by("-pk")
    # Notes are written under the queue's lock, so unlike clocks their ids give the true order.
    published = notes.filter(action="publish").values_list("arguments__version", "pk")
    places = dict(published[:HISTORY])
    entries: list[Version | Note] = [*shown, *notes.filter(action__in=REVERSALS)[:HISTORY]]
    entries.sort(
        key=lambda e: e.pk if isinstance(e, Note) else places.get(e.number, 0), reverse=True
    )
    return entries + [each for each in every.active() if each not in shown]


def last_switch(queue: str) -> Note | None:
    """The note of the publish, rollback or withdrawal that left the queue as it is."""
    return (
        Note.objects.filter(queue=queue, action__in=("publish", *REVERSALS)).order_by("pk").last()
    )


def companions(queue: str) -> dict[int, list[Version]]:
    """For the numbers of the queue's latest versions, those that were published with each."""
    notes = Note.objects.filter(queue=queue, action="publish", arguments__has_key="together")
    ids = {
        it.arguments["version"]: it.arguments["together"] for it in notes.order_by("-pk")[:HISTORY]
    }
    found = Version.objects.defer("workspace").in_bulk({pk for pks in ids.values() for pk in pks})
    return {number: [found[pk] for pk in pks if pk in found] for number, pks in ids.items()}


def withdrawn() -> list[Version]:
    """The latest version of each queue whose handler has been withdrawn."""
    without = Version.objects.filter(queue__active=None).defer("workspace")
    return list({each.queue_id: each for each in without.order_by("queue", "number")}.values())


def handler_name(queue: str, active: Version | None) -> str:
    """The name for a version that comes from no file, and so has no file's name to take."""
    named = active or _latest(queue)
    return named.name if named else queue.replace(":", "_").lower()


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
    return version is not None and same(version.workspace, workspace)


def same(one: str, other: str) -> bool:
    """Whether two workspaces differ only in their JSON's layout, and in names that have changed."""
    return canonical(present(one)) == canonical(present(other))


def lock(queue: str) -> Queue:
    """Lock a queue's row, so that nobody else changes its versions or its draft until the present
    transaction ends."""
    return Queue.objects.select_for_update(no_key=True).get_or_create(name=queue)[0]
