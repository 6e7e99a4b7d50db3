"""Going back: to a version that was published before, or to no handler at all.

No finding stops either, since going back is how people get out of trouble.
"""

from django.db import transaction
from django.utils import timezone

from blocks.contract import split_queue
from codegen import CompileError, compile_workspace
from tickets.declaring import registry
from tickets.engine import incidents
from tickets.engine.transactions import after_commit
from tickets.errors import TicketError
from tickets.models import Note, Version
from tickets.publishing import drafts, repeats, requests, versions
from tickets.publishing.obstacles import HasErrors, Obstacle
from tickets.publishing.service import Seen, activate, replaced


def roll_back(
    version: Version, *, author: str, note: str = "", seen: Seen = "any"
) -> list[Obstacle]:
    """Make an earlier or later version active again, unless this returns an obstacle."""
    with transaction.atomic():
        queue = versions.lock(version.queue_id)
        if obstacles := replaced(queue, seen):
            again = repeats.is_done(
                queue.name, "activate", version.number, author=author, note=note
            )
            return [] if again else obstacles
        if queue.active == version:
            return []
        try:
            # The ticket type may have changed since the version was published.
            compile_workspace(version.workspace, registry.contract())
        except CompileError as error:
            return [HasErrors(error)]
        activate(queue, version, "activate", author, note)
        drafts.clear_if_same(version, author)
        requests.close_fulfilled([queue.name], author, f"v{version.number} was made active again.")
    return []


def may_withdraw(queue: str) -> bool:
    """A status that expects a handler, and came with one, has never been without."""
    type_name, status = split_queue(queue)
    shipped = Version.objects.filter(queue=queue, shipped=True)
    return not (registry.get(type_name).statuses[status].handled and shipped.exists())


def check_withdrawable(queue: str, active: Version | None) -> Version:
    """The version that a withdrawal would take away. Raises `TicketError` if there is none."""
    if active is None:
        raise TicketError("no_handler", f"{queue} has no handler to withdraw.")
    if not may_withdraw(queue):
        message = f"{queue} needs a handler, and came with one. Roll back, or pause its queue."
        raise TicketError("needs_handler", message)
    return active


def withdraw(name: str, *, author: str, note: str = "", seen: Seen = "any") -> list[Obstacle]:
    """Leave a queue with no active version, unless this returns an obstacle.

    Its tickets keep their due times and memory, which no claim reads until a version is active
    again. A pass that is under way ends as it would after a publish.
    """
    with transaction.atomic():
        queue = versions.lock(name)
        if obstacles := replaced(queue, seen):
            number = None if seen == "any" else seen
            again = repeats.is_done(name, "withdraw", number, author=author, note=note)
            return [] if again else obstacles
        version = check_withdrawable(name, queue.active)
        queue.active = None
        queue.save(update_fields=("active",))
        Note.objects.create(
            queue=queue,
            action="withdraw",
            arguments={"version": version.number},
            text=note,
            actor=author,
            at=timezone.now(),
        )
        after_commit(incidents.reconcile)
    return []
