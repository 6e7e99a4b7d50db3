"""The editor's routes for checking and publishing. They are no public API."""

from typing import Annotated, Any

from django.http import HttpRequest
from django.middleware.csrf import get_token
from django.urls import reverse
from msgspec import Meta, Struct

from codegen.canonical import canonical
from tickets.diagnosis import words
from tickets.editor import checking, dialog
from tickets.editor.access import DRAFT, PUBLISH, VIEW, author, body, route
from tickets.errors import TicketError
from tickets.models import Version
from tickets.publishing import drafts, service, versions


class _Proposal(Struct):
    workspace: str
    base: drafts.Id | None = None


class _Publication(Struct):
    workspace: str
    active: drafts.Id | None
    """The number of the version that the dialog compared the workspace with."""
    note: Annotated[str, Meta(max_length=2000, pattern=r"\A[^\x00]*\Z")] = ""


class _Rollback(Struct):
    number: drafts.Id
    active: drafts.Id | None


@route("GET", DRAFT, PUBLISH, VIEW)
def token(request: HttpRequest) -> Any:
    """Logging in again changes the CSRF token, under a page that is still open."""
    return {"token": get_token(request)}


@route("POST", DRAFT, PUBLISH)
def check(request: HttpRequest, queue: str) -> Any:
    return checking.checked(queue, body(request, _Proposal).workspace)


@route("POST", DRAFT, PUBLISH)
def preview(request: HttpRequest, queue: str) -> Any:
    proposal = body(request, _Proposal)
    return dialog.preview(queue, proposal.workspace, proposal.base)


@route("POST", PUBLISH)
def publish(request: HttpRequest, queue: str) -> Any:
    asked = body(request, _Publication)
    submission = service.Submission(canonical(asked.workspace), queue=queue, seen=asked.active)
    [found] = service.publish([submission], service.EDITOR, author=author(request), note=asked.note)
    if broken := [each.complaint for each in found.examples if each.difference]:
        raise TicketError("broken_example", "\n".join(broken))
    if found.obstacles:
        raise service.as_error(found.obstacles[0])
    if found.version is None:
        raise TicketError("unchanged", "This is the active version already.")
    return {"number": found.version.number}


@route("POST", PUBLISH)
def roll_back(request: HttpRequest, queue: str) -> Any:
    asked = body(request, _Rollback)
    version = Version.objects.filter(queue=queue, number=asked.number).first()
    if version is None:
        raise TicketError("no_such_version", f"{queue} has no v{asked.number}.")
    if obstacles := service.roll_back(version, author=author(request), seen=asked.active):
        raise service.as_error(obstacles[0])
    return drafts.opened(queue)


@route("GET", DRAFT, PUBLISH)
def history(request: HttpRequest, queue: str) -> Any:
    active = versions.active(queue)
    return [
        {
            "number": version.number,
            "active": version == active,
            "author": version.author,
            "note": version.note,
            "at": words.clock(version.created_at),
            "url": reverse("tickets:editor:version", args=[version.pk]),
        }
        for version in versions.history(queue)
    ]
