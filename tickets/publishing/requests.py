"""Requests for review: submitting one, and each way in which it closes.

A request holds the texts that were submitted, so nothing that happens to a draft changes it. It is
closed by one conditional update, so of two people who decide at once, one is told of the other.
Whoever needs both locks takes the queues' before the request's.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from django.db import transaction
from django.utils import timezone
from msgspec import Struct

from tickets.diagnosis import words
from tickets.errors import Forbidden, Stale, TicketError
from tickets.models import ReviewRequest, Version
from tickets.publishing import drafts, revisions, service, versions
from tickets.publishing.service import Channel, Findings, Submission

State = ReviewRequest.State


class Seen(Struct):
    """The active version's number and the draft's revision, when a publisher was shown a change."""

    active: drafts.Id | None
    revision: drafts.Id | None


def submit(
    submissions: Sequence[Submission], channel: Channel, *, author: str, note: str = ""
) -> tuple[list[Findings], ReviewRequest | None]:
    """Ask for these workspaces to be published together. There is no request if any has an
    obstacle, or if none would change anything. Asking again gives the same request."""
    found = service.examine_all(submissions, channel)
    if any(each.obstacles for each in found):
        return found, None
    with transaction.atomic():
        changing = [
            each
            for queue, each in service.lock_as_seen(found, channel)
            if not versions.holds(queue.active, each.text)
        ]
        if not changing or any(each.obstacles for each in found):
            return found, None
        from_command = not channel.from_draft
        earlier = list(_outdated_by(changing, author, from_command))
        for request in earlier:
            if (request.submitted_by, request.note) == (author, note) and (
                len(request.queues) == len(changing) and _has_texts(request, changing)
            ):
                return found, request
        new = ReviewRequest.objects.create(
            note=note, from_command=from_command, submitted_by=author, submitted_at=timezone.now()
        )
        for each in changing:
            _hold(new, each)
        for request in earlier:
            _close(request, State.REPLACED, author, f"{new} takes its place.")
    return found, new


def publish(
    request: ReviewRequest, seen: Mapping[str, Seen], *, author: str, note: str = ""
) -> list[Findings]:
    """Publish all of a request, or none if any part has an obstacle. `seen` is by queue."""
    require_open(request)
    if seen.keys() != set(request.queues):
        raise Stale("replaced", "These are not the request's statuses. Look at it again first.")
    submissions = [
        Submission(
            each.workspace,
            each.name,
            each.queue_id,
            seen=seen[each.queue_id].active,
            revision=None if request.from_command else seen[each.queue_id].revision or 0,
            drawn_by=each.drawn_by,
        )
        for each in request.changes.all()
    ]
    channel = channel_of(request)
    found = service.examine_all(submissions, channel)
    with transaction.atomic():
        said = "\n".join(filter(None, (request.note, note)))
        service.publish_examined(found, channel, author=author, note=said)
        # To raise here undoes the publish.
        if any(each.obstacles for each in found) or not _close(
            request, State.PUBLISHED, author, note
        ):
            require_open(request)
    return found


def channel_of(request: ReviewRequest) -> Channel:
    """Files keep the command's right to have mistakes. Where a second person is required, a request
    is the only way to install a workspace of an earlier release."""
    return replace(service.EDITOR, refuses_mistakes=not request.from_command)


def publish_drafts(submissions: Sequence[Submission], *, author: str, note: str) -> list[Findings]:
    """Publish drafts with no request, and close the requests that this leaves with no purpose."""
    found = service.examine_all(submissions, service.EDITOR)
    with transaction.atomic():
        service.publish_examined(found, service.EDITOR, author=author, note=note)
        published = [each for each in found if each.version]
        for request in _outdated_by(published, author, from_command=False):
            if _has_texts(request, published):
                _close(request, State.PUBLISHED, author, note)
            else:
                _close(request, State.REPLACED, author, "A later draft was published.")
    return found


def send_back(request: ReviewRequest, *, author: str, comment: str) -> None:
    if not comment.strip():
        raise TicketError("no_comment", "Say in the comment what should change.")
    if not _close(request, State.SENT_BACK, author, comment):
        require_open(request)


def withdraw(request: ReviewRequest, *, author: str) -> None:
    if not is_own(request, author):
        raise Forbidden("forbidden", "Only those who drew or submitted it may withdraw it.")
    if not _close(request, State.WITHDRAWN, author, ""):
        require_open(request)


def is_own(request: ReviewRequest, author: str) -> bool:
    return author == request.submitted_by or author in request.drawn_by


def latest(queue: str) -> list[ReviewRequest]:
    """What the queue's authors should know of: its open requests, and the last that was sent back,
    until that is submitted again or something is published."""
    of_queue = ReviewRequest.objects.outlined().filter(changes__queue=queue).order_by("-pk")
    shown = list(of_queue.waiting())
    if last := of_queue.filter(state=State.SENT_BACK).first():
        again = of_queue.filter(
            submitted_by__in=[last.submitted_by, *last.drawn_by], pk__gt=last.pk
        )
        since = Version.objects.filter(queue=queue, created_at__gt=last.closed_at)
        if not again.exists() and not since.exists():
            shown.append(last)
    return shown


def outcome(request: ReviewRequest) -> str:
    """What became of a closed request, as a sentence."""
    assert request.closed_at is not None
    state, when = request.get_state_display().lower(), words.clock(request.closed_at)
    return f"{request} was {state} by {request.closed_by} at {when}."


def _hold(request: ReviewRequest, found: Findings) -> None:
    assert found.queue is not None
    draft = drafts.current(found.queue)
    if is_draft := not request.from_command and drafts.holds(draft, found.text):
        # `drafts.go_on_from` looks for it.
        revisions.keep(found.queue, draft.revision)
    request.changes.create(
        queue_id=found.queue,
        name=found.submission.given_name,
        workspace=found.text,
        base=draft.base if is_draft else versions.active(found.queue),
        drawn_by=found.drawn_by or [request.submitted_by],
    )


def _outdated_by(
    newer: Sequence[Findings], author: str, from_command: bool
) -> Iterator[ReviewRequest]:
    """The open requests of the same people that have no status beyond these. Any other stays open,
    since closing it would drop work that the newer workspaces do not go on from."""
    queues = {each.queue for each in newer}
    people = {author}.union(*(each.drawn_by for each in newer))
    for request in ReviewRequest.objects.waiting().outlined().filter(from_command=from_command):
        if queues.issuperset(request.queues) and people.issuperset(request.drawn_by):
            yield request


def _has_texts(request: ReviewRequest, found: Sequence[Findings]) -> bool:
    texts = {each.queue: each.text for each in found}
    return all(
        versions.same(each.workspace, texts[each.queue_id]) for each in request.changes.all()
    )


def _close(request: ReviewRequest, state: State, author: str, comment: str) -> bool:
    """Returns whether it was still open."""
    still_open = ReviewRequest.objects.filter(pk=request.pk, state=State.OPEN)
    now = timezone.now()
    return bool(still_open.update(state=state, closed_by=author, closed_at=now, comment=comment))


def require_open(request: ReviewRequest) -> None:
    request.refresh_from_db()
    if request.state != State.OPEN:
        raise Stale("closed", outcome(request))
