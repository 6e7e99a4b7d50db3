"""The editor's routes for checking and publishing. They are no public API."""

from typing import Annotated, Any

from django.http import HttpRequest
from django.middleware.csrf import get_token
from msgspec import Meta, Struct

from codegen.canonical import canonical
from tickets.declaring import registry
from tickets.editor import checking, dialog, request_words
from tickets.editor.access import DRAFT, PUBLISH, VIEW, author, body, route
from tickets.errors import TicketError, require_known
from tickets.models import Draft
from tickets.publishing import drafts, repeats, requests, revisions, service, versions
from tickets.publishing.obstacles import as_error
from tickets.simulation import complaints

Comment = Annotated[str, Meta(max_length=2000, pattern=r"\A[^\x00]*\Z")]


class _Proposal(Struct):
    workspace: str
    base: drafts.Id | None = None
    revision: drafts.Id | None = None
    others: list[str] = []
    """The queues whose drafts would go with this one."""
    as_submitted: bool = False
    """The person has yet to choose, so the others are those that were submitted with it."""


class _Seen(Struct):
    """What the dialog showed of another queue."""

    queue: str
    workspace: str
    active: drafts.Id | None
    revision: drafts.Id


class _Publication(Struct):
    workspace: str
    active: drafts.Id | None
    """The number of the version that the dialog compared the workspace with."""
    revision: drafts.Id = 0
    """The draft's, as the page knew it."""
    note: Comment = ""
    others: list[_Seen] = []


@route("GET", DRAFT, PUBLISH, VIEW)
def token(request: HttpRequest) -> Any:
    """Logging in again changes the CSRF token, under a page that is still open."""
    return {"token": get_token(request)}


@route("POST", DRAFT, PUBLISH)
def check(request: HttpRequest, queue: str) -> Any:
    return checking.checked(queue, body(request, _Proposal).workspace)


@route("POST", DRAFT, PUBLISH)
def preview(request: HttpRequest, queue: str) -> Any:
    asked, reader = body(request, _Proposal), author(request)
    if stale := service.draft_changed(queue, asked.workspace, asked.revision):
        raise as_error(stale[0], reader)
    if asked.revision:
        revisions.keep(queue, asked.revision)
    drawn_by = service.drawn_by(queue, asked.workspace)
    # A publish from a request can have moved the draft's base since the page last heard.
    base = drafts.opened(queue).base if drawn_by else asked.base
    parts = [dialog.Part(queue, asked.workspace, base, asked.revision, drawn_by)]
    drafted = Draft.objects.exclude(workspace="").exclude(queue=queue).order_by("queue")
    choices = {
        name: drafts.authors(name)
        for name in drafted.filter(queue__in=registry.queues()).values_list("queue", flat=True)
    }
    others = requests.submitted_with(queue) if asked.as_submitted else asked.others
    for name in sorted(choices.keys() & others):
        other = drafts.shown(name)
        parts.append(dialog.Part(name, other.workspace, other.base, other.revision, choices[name]))
    answer = dialog.preview(parts, reader)
    if lines := list(request_words.beside_drafts([each.queue for each in parts])):
        answer["sections"].insert(0, dialog.Section("Review", lines))
    return answer | {"choices": choices}


@route("POST", PUBLISH)
def publish(request: HttpRequest, queue: str) -> Any:
    asked, publisher = body(request, _Publication), author(request)
    found = service.examine_all(_submissions(queue, asked), service.EDITOR)
    requests.publish_directly(found, service.EDITOR, author=publisher, note=asked.note)
    is_refused = any(each.obstacles for each in found)
    if is_refused and repeats.is_published(found, author=publisher, note=asked.note):
        active = versions.active(queue)
        return {"number": active and active.number}
    require_no_obstacle(found, publisher)
    if not any(each.version for each in found):
        raise TicketError("unchanged", "This is the active version already.")
    own = found[0].version
    return {"number": own.number if own else asked.active}


@route("POST", DRAFT, PUBLISH)
def submit(request: HttpRequest, queue: str) -> Any:
    asked, by = body(request, _Publication), author(request)
    submissions = _submissions(queue, asked)
    found, made = requests.submit(submissions, service.EDITOR, author=by, note=asked.note)
    require_no_obstacle(found, by)
    if made is None:
        raise TicketError("unchanged", "This is the active version already.")
    return {"request": made.pk}


def require_no_obstacle(found: list[service.Findings], reader: str) -> None:
    if broken := [line for each in found for line in complaints(each.examples)]:
        raise TicketError("broken_example", "\n".join(broken))
    for each in found:
        if each.obstacles:
            raise as_error(each.obstacles[0], reader)


def _submissions(queue: str, asked: _Publication) -> list[service.Submission]:
    require_known("queue", (each.queue for each in asked.others), list(registry.queues()))
    return [
        service.Submission(
            canonical(each.workspace), queue=each.queue, seen=each.active, revision=each.revision
        )
        for each in (_Seen(queue, asked.workspace, asked.active, asked.revision), *asked.others)
    ]
