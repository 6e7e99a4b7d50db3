"""The editor's routes for checking and publishing. They are no public API."""

from typing import Annotated, Any

from django.http import HttpRequest
from django.middleware.csrf import get_token
from msgspec import Meta, Struct

from codegen.canonical import canonical
from tickets.editor import checking, dialog
from tickets.editor.access import DRAFT, PUBLISH, VIEW, author, body, route
from tickets.errors import TicketError
from tickets.publishing import drafts, service


class _Proposal(Struct):
    workspace: str
    base: drafts.Id | None = None


class _Publication(Struct):
    workspace: str
    active: drafts.Id | None
    """The number of the version that the dialog compared the workspace with."""
    note: Annotated[str, Meta(max_length=2000, pattern=r"\A[^\x00]*\Z")] = ""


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
