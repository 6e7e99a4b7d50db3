"""The routes that the editor's scripts call. They are no public API."""

from typing import Any

from django.http import HttpRequest
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404
from django.urls import reverse

from codegen.canonical import canonical, with_ids
from codegen.limits import MAX_BYTES
from codegen.reading import workspace_text
from tickets.diagnosis import words
from tickets.editor import checking, publishing, scenarios
from tickets.editor.access import DRAFT, PUBLISH, VIEW, body, require, route
from tickets.editor.publishing import Proposal
from tickets.engine.actors import Actor
from tickets.models import Draft, Pass
from tickets.publishing import drafts
from tickets.simulation import samples, trials


@route("GET", DRAFT, PUBLISH, VIEW)
def token(request: HttpRequest) -> Any:
    """Logging in again changes the CSRF token, under a page that is still open."""
    return {"token": get_token(request)}


@route("GET", DRAFT, PUBLISH)
def draft(request: HttpRequest, queue: str) -> Any:
    return drafts.opened(queue)


@route("GET", DRAFT, PUBLISH)
def published(request: HttpRequest, queue: str) -> Any:
    """What is left once the draft is discarded."""
    return drafts.opened(queue, Draft())


@route("POST", DRAFT)
def save(request: HttpRequest, queue: str) -> Any:
    return drafts.save(queue, body(request, drafts.Save), _author(request))


@route("POST", DRAFT, PUBLISH)
def check(request: HttpRequest, queue: str) -> Any:
    return checking.checked(queue, body(request, Proposal).workspace)


@route("POST", DRAFT)
def read_file(request: HttpRequest, queue: str) -> Any:
    """Only Blockly can read its XML, so that goes back to be converted."""
    text = workspace_text(request.read(MAX_BYTES + 1))
    if text.lstrip().startswith("<"):
        return {"xml": text.lstrip()}
    checking.check_loadable(text)
    return {"workspace": canonical(text)}


@route("POST", DRAFT, PUBLISH)
def write_file(request: HttpRequest, queue: str) -> Any:
    return {"workspace": canonical(body(request, Proposal).workspace)}


@route("GET", DRAFT, PUBLISH)
def tickets(request: HttpRequest, queue: str) -> Any:
    require(request, "tickets.view_ticket")
    return samples.recent_tickets(queue)


@route("GET", DRAFT, PUBLISH)
def ticket(request: HttpRequest, queue: str, pk: int) -> Any:
    require(request, "tickets.view_ticket")
    return samples.real_context(queue, pk)


@route("POST", DRAFT, PUBLISH)
def try_out(request: HttpRequest, queue: str) -> Any:
    return trials.try_out(queue, body(request, trials.Trial))


@route("POST", DRAFT, PUBLISH)
def explore(request: HttpRequest, queue: str) -> Any:
    return scenarios.explored(queue, body(request, Proposal).workspace)


@route("POST", DRAFT, PUBLISH)
def survey(request: HttpRequest, queue: str) -> Any:
    return scenarios.checks(queue, body(request, Proposal).workspace)


@route("POST", DRAFT, PUBLISH)
def preview(request: HttpRequest, queue: str) -> Any:
    return publishing.preview(queue, body(request, Proposal))


@route("POST", PUBLISH)
def publish(request: HttpRequest, queue: str) -> Any:
    publication = body(request, publishing.Publication)
    return {"number": publishing.publish(queue, publication, _author(request)).number}


@route("POST", PUBLISH)
def roll_back(request: HttpRequest, queue: str) -> Any:
    publishing.roll_back(queue, body(request, publishing.Rollback), _author(request))
    return drafts.opened(queue)


@route("GET", DRAFT, PUBLISH)
def history(request: HttpRequest, queue: str) -> Any:
    active = drafts.active_version(queue)
    return [
        {
            "number": version.number,
            "active": version == active,
            "author": version.author,
            "note": version.note,
            "at": words.clock(version.created_at),
            "url": reverse("tickets:editor:version", args=[version.pk]),
        }
        for version in publishing.history(queue)
    ]


@route("GET", "tickets.view_pass")
def path(request: HttpRequest, pk: int) -> Any:
    require(request, VIEW)
    row = get_object_or_404(Pass, pk=pk)
    return trials.drawn_path(row, with_ids(row.version.workspace))


def _author(request: HttpRequest) -> str:
    return Actor.of(request.user).name
