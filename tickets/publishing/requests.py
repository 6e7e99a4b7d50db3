"""Requests for review: submitting one, and each way in which it closes.

A request holds the texts that were submitted, so nothing that happens to a draft changes it. It is
closed by one conditional update, so of two people who decide at once, one is told of the other.
Whoever needs both locks takes the queues' before the request's.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from django.db import transaction
from django.utils import timezone
from msgspec import Struct

from tickets.diagnosis import words
from tickets.errors import Forbidden, Stale, TicketError
from tickets.models import RequestedChange, ReviewRequest, Version
from tickets.publishing import drafts, revisions, service, undoing, versions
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
    # Comparing a file with the versions is slow, so it is done before the queues are locked.
    bases = {
        each.queue: undoing.base_of_file(each.candidate, versions.active(each.queue))
        for each in found
        if each.queue
        and not (channel.from_draft and drafts.holds(drafts.current(each.queue), each.text))
    }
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
            if (request.submitted_by, request.note) == (author, note) and _is_of(request, changing):
                return found, request
        new = ReviewRequest.objects.create(
            note=note, from_command=from_command, submitted_by=author, submitted_at=timezone.now()
        )
        for each in changing:
            _hold(new, each, bases.get(each.queue or ""))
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
        said = _notes([request], author, note)
        service.publish_examined(found, channel, author=author, note=said)
        # To raise here undoes the publish.
        if any(each.obstacles for each in found) or not _close(
            request, State.PUBLISHED, author, note
        ):
            require_open(request)
        else:
            close_fulfilled(request.queues, author, f"{request} had the same change.")
    return found


def channel_of(request: ReviewRequest) -> Channel:
    """Files keep the command's right to have mistakes. Where a second person is required, a request
    is the only way to install a workspace of an earlier release."""
    return replace(service.EDITOR, refuses_mistakes=not request.from_command)


def publish_directly(found: list[Findings], channel: Channel, *, author: str, note: str) -> None:
    """Publish with no request, and close the requests that this leaves with no purpose. The notes
    of those from which the drafts come go into the versions'."""
    queues = [each.queue for each in found if each.queue]
    with transaction.atomic():
        asked = _waiting(queues) if channel.from_draft else []
        behind = [each for each in asked if set(_drafted(each)) & set(queues)]
        service.publish_examined(found, channel, author=author, note=_notes(behind, author, note))
        if not (published := [each for each in found if each.version]):
            return
        close_fulfilled(queues, author, note)
        if channel.from_draft:
            for request in _outdated_by(published, author, from_command=False):
                _close(request, State.REPLACED, author, "A later draft was published.")


def close_fulfilled(queues: Sequence[str], author: str, comment: str) -> None:
    """Close the requests for these queues of which nothing is left to publish."""
    for request in _waiting(queues):
        if not pending(request):
            _close(request, State.PUBLISHED, author, comment)


def pending(request: ReviewRequest) -> list[RequestedChange]:
    """Its changes that are not live."""
    changes = request.changes.all()
    return [it for it in changes if not versions.means(versions.active(it.queue_id), it.workspace)]


def submitted_with(queue: str) -> set[str]:
    """The queues whose drafts were submitted together with this one's, and this one."""
    groups = (_drafted(each) for each in latest(queue))
    return {name for group in groups if queue in group for name in group}


@contextmanager
def once(request: ReviewRequest, state: State, author: str, comment: str) -> Iterator[None]:
    """Around a decision. It is no error to repeat one's own, as after its answer was lost."""
    try:
        yield
    except Stale:
        request.refresh_from_db()
        if (request.state, request.closed_by, request.comment) != (state, author, comment):
            raise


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
    sent_back = _last_closed(queue, State.SENT_BACK)
    return _waiting([queue]) + ([sent_back] if sent_back else [])


def published_for(queue: str, reader: str) -> list[ReviewRequest]:
    """The reader's request that someone else has published, for as long as `latest` would tell."""
    last = _last_closed(queue, State.PUBLISHED)
    return [last] if last and is_own(last, reader) and last.closed_by != reader else []


def outcome(request: ReviewRequest) -> str:
    """What became of a closed request, as a sentence."""
    assert request.closed_at is not None
    state, when = request.get_state_display().lower(), words.clock(request.closed_at)
    return f"{request} was {state} by {request.closed_by} at {when}."


def _waiting(queues: Sequence[str]) -> list[ReviewRequest]:
    return list(
        ReviewRequest.objects.waiting().outlined().filter(changes__queue__in=queues).distinct()
    )


def _last_closed(queue: str, state: State) -> ReviewRequest | None:
    of_queue = ReviewRequest.objects.outlined().filter(changes__queue=queue)
    if last := of_queue.filter(state=state).order_by("closed_at", "pk").last():
        again = of_queue.filter(
            submitted_by__in=[last.submitted_by, *last.drawn_by], pk__gt=last.pk
        )
        since = Version.objects.filter(queue=queue, created_at__gt=last.closed_at)
        if not again.exists() and not since.exists():
            return last
    return None


def _drafted(request: ReviewRequest) -> list[str]:
    """Its queues whose drafts are what was submitted, or later edits of that."""
    return [
        it.queue_id for it in request.changes.all() if drafts.continues(it.queue_id, it.workspace)
    ]


def _notes(asked: Sequence[ReviewRequest], publisher: str, comment: str) -> str:
    """A version's note. Where several people had their say, each has a line and is named."""
    every = [*((each.note, each.submitted_by) for each in asked), (comment, publisher)]
    said = [(text, who) for text, who in dict.fromkeys(every) if text]
    return "\n".join(f"{text} ({who})" if len(said) > 1 else text for text, who in said)


def _hold(request: ReviewRequest, found: Findings, base: Version | None) -> None:
    """`base` is the version that it was made from, unless it is the draft, which knows."""
    assert found.queue is not None
    draft = drafts.current(found.queue)
    if is_draft := not request.from_command and drafts.holds(draft, found.text):
        # `drafts.go_on_from` looks for it.
        revisions.keep(found.queue, draft.revision)
    request.changes.create(
        queue_id=found.queue,
        name=found.submission.given_name,
        workspace=found.text,
        base=draft.base if is_draft else base,
        drawn_by=found.drawn_by or [request.submitted_by],
    )


def _outdated_by(
    newer: Sequence[Findings], author: str, from_command: bool
) -> Iterator[ReviewRequest]:
    """The open requests of the same people that change no status beyond these. Any other stays
    open, since closing it would drop work that the newer workspaces do not go on from."""
    queues = [each.queue for each in newer if each.queue]
    people = {author}.union(*(each.drawn_by for each in newer))
    for request in _waiting(queues):
        if request.from_command == from_command and all(
            each.queue_id in queues and people.issuperset(each.drawn_by)
            for each in pending(request)
        ):
            yield request


def _is_of(request: ReviewRequest, found: Sequence[Findings]) -> bool:
    texts = {each.queue: each.text for each in found}
    return texts.keys() == set(request.queues) and all(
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
