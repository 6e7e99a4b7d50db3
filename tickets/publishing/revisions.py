"""The states that a queue's draft has had. Whoever writes here holds the queue's lock."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from tickets.errors import TicketError
from tickets.models import Draft, Revision

RECENT = 50
"""This many of a queue's latest revisions are all kept. Of the rest, passing ones are dropped."""
SPAN_SECONDS = 600
"""However long someone edits, the last state in each such span of the clock is kept."""


def of(queue: str) -> QuerySet[Revision]:
    """Newest first."""
    return Revision.objects.filter(queue=queue).order_by("-pk")


def numbered(queue: str, number: int) -> Revision | None:
    return of(queue).filter(number=number).first()


def get(queue: str, pk: int) -> Revision:
    if found := of(queue).filter(pk=pk).first():
        return found
    raise TicketError("no_such_revision", "That revision is no longer kept.")


def head(draft: Draft) -> Revision | None:
    """The revision that the draft is at, if it was ever saved. Release 0.1.0 saves a draft without
    making one, so this may be new, and then it is for the caller to store."""
    if (found := numbered(draft.queue_id, draft.revision)) or not (
        draft.revision or draft.workspace
    ):
        return found
    before = of(draft.queue_id).exclude(number=None).first()
    return Revision(
        queue_id=draft.queue_id,
        number=draft.revision,
        workspace=draft.workspace,
        base=draft.base,
        kind=Revision.Kind.EDIT,
        author=draft.author,
        at=draft.saved_at or timezone.now(),
        authors=credited(before.authors if before else [], draft.author) if draft.workspace else [],
        shown=True,  # Nothing says that it was not.
    )


def stored_head(draft: Draft) -> Revision | None:
    if (found := head(draft)) and found.pk is None:
        found.save()
    return found


def credited(earlier: Iterable[str], author: str) -> list[str]:
    return list(dict.fromkeys([*earlier, author]))


def pass_over(revision: Revision, now: datetime) -> None:
    """Note that the tab that saved a revision has gone on editing, and thin out such revisions."""
    same_span = revision.at.timestamp() // SPAN_SECONDS == now.timestamp() // SPAN_SECONDS
    if revision.kind != Revision.Kind.EDIT or revision.published_id or not same_span:
        return
    every = of(revision.queue_id)
    every.filter(pk=revision.pk).update(passing=True)
    for oldest in every.values_list("pk", flat=True)[RECENT - 1 : RECENT]:
        every.filter(pk__lt=oldest, passing=True, shown=False).delete()


def keep(queue: str, number: int) -> None:
    """Never drop this revision, since someone has been shown it. This needs no lock."""
    of(queue).filter(number=number, shown=False).update(shown=True)
