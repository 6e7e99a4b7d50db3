"""Moving what is stored under a status's former name to its present one.

The queue moves first, with its versions and its draft, and then the tickets, a chunk to a
transaction. Only a ticket's `status` changes: its stay, lease, due time and notes go on. Nothing
records how far the move has come, so it may be stopped and begun again at any point.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db.models import F, Max, QuerySet
from django.utils import timezone

from blocks.contract import split_queue
from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.engine import lanes
from tickets.engine.changes import Changes
from tickets.engine.transactions import after_commit, sqlite_batch_lock, write
from tickets.models import Draft, Lane, Note, Queue, RequestedChange, Revision, Ticket, Version

CHUNK = 1000
CHUNKS_TO_A_LINE = 50
BUDGET_SECONDS = 0.25


def move_all(say: Callable[[str], object]) -> None:
    """Move every ticket that is not locked, and tell of the progress."""
    for queue, chunks in groupby(_chunks(also_back=True), key=itemgetter(0)):
        moved = 0
        for number, (_, count) in enumerate(chunks, 1):
            moved += count
            if number % CHUNKS_TO_A_LINE == 0:
                say(f"Moving the tickets of {queue}: {moved:,} so far.")
        say(f"Moved the tickets of {queue} to {registry.present_queue(queue)}: {moved:,}.")


def move_some() -> bool:
    """Move tickets for a moment: those that `migrate` found locked, and those that a process of
    the last release has written since. Returns True if time ran out."""
    deadline = time.monotonic() + BUDGET_SECONDS
    return any(time.monotonic() > deadline for _ in _chunks(also_back=False))


def _chunks(*, also_back: bool) -> Iterator[tuple[str, int]]:
    """`also_back` undoes the next release's move, which is right only when that is rolled back."""
    for ticket_type in registry.types():
        for status in ticket_type.statuses.values():
            coming = [status.will_be] if also_back and status.will_be else []
            for former in (*(status.was or ()), *coming):
                old, new = ticket_type.queue(former), ticket_type.queue(status.name)
                if Queue.objects.filter(name=old).exists():
                    write(partial(_move_queue, old, new))
                yield from ((old, count) for count in _move_tickets(ticket_type, old, new))


def _move_queue(old: str, new: str) -> None:
    queues = Queue.objects.select_for_update()
    if (former := queues.filter(name=old).first()) is None:
        return
    present = queues.get_or_create(name=new)[0]
    # The new queue has versions only if a release without `was=` has run. Their numbers stay.
    taken = present.versions.aggregate(last=Max("number", default=0))["last"]
    Version.objects.filter(queue=old).update(queue=new, number=F("number") + taken)
    present.active_id = present.active_id or former.active_id
    present.paused |= former.paused
    present.save()
    Draft.objects.filter(queue=new, workspace="").delete()
    stays = Draft.objects.filter(queue=new).exists()
    if not stays:
        Draft.objects.filter(queue=old).update(queue=new)
    RequestedChange.objects.filter(queue=old).update(queue=new)
    # Both queues' revisions are kept, but only those of the draft that goes on keep their numbers.
    Revision.objects.filter(queue=old if stays else new).update(number=None)
    Revision.objects.filter(queue=old).update(queue=new)
    for note in Note.objects.filter(queue=old, arguments__has_key="version") if taken else ():
        note.arguments["version"] += taken
        note.save()
    Note.objects.filter(queue=old).update(queue=new)
    entered = Lane.objects.filter(queue=new).values("name")
    Lane.objects.filter(queue=old).exclude(name__in=entered).update(queue=new)
    Lane.objects.filter(queue=old).delete()
    former.delete()


def _move_tickets(ticket_type: TicketType, old: str, new: str) -> Iterator[int]:
    """Yields the size of each chunk. The newest tickets go first, as the likeliest to have work."""
    left = every = Ticket.objects.filter(type=ticket_type.name, status=split_queue(old)[1])
    # In the index's order: with statistics from before the move, `exists` would scan the table.
    if not left.order_by("-status_entered_at").values_list("status_entered_at").first():
        return
    passed_over: set[int] = set()
    while True:
        with sqlite_batch_lock():
            rows, moved = write(partial(_move_chunk, ticket_type, left, new))
        if not rows:
            return
        yield len(moved)
        passed_over |= {row.id for row in rows} - moved
        # Without the bound, each chunk would walk the index entries that earlier ones left dead.
        left = every.filter(status_entered_at__lte=rows[-1].status_entered_at)
        left = left.exclude(pk__in=passed_over)


def _move_chunk(
    ticket_type: TicketType, left: QuerySet[Ticket], new: str
) -> tuple[list[Any], set[int]]:
    """Move the newest of these tickets. Returns those that it took, and the ids that it moved."""
    newest = left.order_by("-status_entered_at").select_for_update(no_key=True, skip_locked=True)
    columns = ("id", "due_at", "lane", "priority", "status_entered_at")
    rows = list(newest.values_list(*columns, named=True)[:CHUNK])
    ids, status = {row.id for row in rows}, split_queue(new)[1]
    if ticket_type.status_field and ticket_type.subjects is not None:
        subjects = ticket_type.subjects.model._base_manager.filter(ticket__in=ids).order_by()
        unlocked = subjects.select_for_update(no_key=True, skip_locked=True, of=("self",))
        free = set(unlocked.values_list("ticket", flat=True))
        ids -= set(subjects.values_list("ticket", flat=True)) - free
        subjects.filter(ticket__in=free).update(**{ticket_type.status_field: status})
    Ticket.objects.filter(pk__in=ids).update(status=status)
    if scheduled := [row for row in rows if row.due_at and row.id in ids]:
        if laned := {row.lane for row in scheduled if row.lane or row.priority}:
            after_commit(partial(lanes.enter, new, laned))
        due_at, pk = min((row.due_at, row.id) for row in scheduled)
        changes = Changes(timezone.now())
        changes.hint_due(new, pk, due_at)
        changes.save()
    return rows, ids
