"""What pages and dialogs say of a request for review."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.urls import reverse

from tickets.diagnosis import words
from tickets.editor.differences import Line
from tickets.models import RequestedChange, ReviewRequest, Version
from tickets.publishing import drafts, requests, versions


def told(asked: ReviewRequest, change: RequestedChange) -> dict[str, Any]:
    return {
        "title": str(asked),
        "state": asked.state,
        "submitted": _submitted(asked),
        "closed": _closed(asked),
        "caution": "" if asked.closed_at else caution(asked, change),
        "url": reverse("tickets:editor:review", args=[asked.pk]),
    }


def caution(asked: ReviewRequest, change: RequestedChange) -> str:
    """What to know of a part that was published apart, or whose draft has moved on."""
    queue, active = change.queue_id, versions.active(change.queue_id)
    if active and versions.means(active, change.workspace):
        return f"Its change to {queue} is live already, as v{active.number}."
    draft = drafts.current(queue)
    if asked.from_command or drafts.holds(draft, change.workspace):
        return ""
    since = Version.objects.filter(queue=queue, created_at__gte=asked.submitted_at)
    if was := since.filter(workspace=change.workspace).order_by("number").last():
        return f"Its change to {queue} was published as v{was.number}, which is no longer active."
    return (
        f"The draft is no longer what was submitted. {drafts.last_change(draft, '')}"
        " The request keeps the earlier text, and lacks that."
    )


def beside_drafts(queues: Sequence[str]) -> Iterator[Line]:
    """What someone who publishes or submits these drafts should know of their review."""
    for asked in dict.fromkeys(each for queue in queues for each in requests.latest(queue)):
        if asked.closed_at:
            yield Line(_closed(asked), "warning")
        else:
            yield Line(f"{asked} waits for a publisher. {_submitted(asked)}")
        if left := [it.queue_id for it in requests.pending(asked) if it.queue_id not in queues]:
            yield Line(
                f"{asked} also changes {words.listed(left)}, which this leaves out.", "warning"
            )


def _submitted(asked: ReviewRequest) -> str:
    when = words.clock(asked.submitted_at)
    how = " from a command line, which takes that name on trust" if asked.from_command else ""
    submitted = f"{asked.submitted_by} submitted {words.listed(asked.queues)} at {when}{how}."
    return _quoting(submitted, asked.note)


def _closed(asked: ReviewRequest) -> str:
    return _quoting(requests.outcome(asked), asked.comment) if asked.closed_at else ""


def _quoting(sentence: str, said: str) -> str:
    return f"{sentence} “{said}”" if said else sentence
