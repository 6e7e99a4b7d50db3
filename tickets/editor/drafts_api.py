"""The editor's routes for drafts and files. They are no public API."""

from typing import Any

from django.http import HttpRequest
from msgspec import Struct

from codegen.canonical import canonical
from codegen.limits import MAX_BYTES
from codegen.reading import workspace_text
from tickets.editor import checking
from tickets.editor.access import DRAFT, PUBLISH, author, body, route
from tickets.models import Draft
from tickets.publishing import drafts, versions


class _File(Struct):
    workspace: str


@route("GET", DRAFT, PUBLISH)
def draft(request: HttpRequest, queue: str) -> Any:
    return drafts.opened(queue)


@route("GET", DRAFT, PUBLISH)
def published(request: HttpRequest, queue: str) -> Any:
    """What is left once the draft is discarded."""
    return drafts.opened(queue, Draft())


@route("POST", DRAFT)
def save(request: HttpRequest, queue: str) -> Any:
    return drafts.save(queue, body(request, drafts.Save), author(request))


@route("POST", DRAFT)
def read_file(request: HttpRequest, queue: str) -> Any:
    """Only Blockly can read its XML, so that goes back to be converted."""
    text = workspace_text(request.read(MAX_BYTES + 1))
    if text.lstrip().startswith("<"):
        return {"xml": text.lstrip()}
    checking.check_loadable(text)
    return {"workspace": canonical(versions.present(text))}


@route("POST", DRAFT, PUBLISH)
def write_file(request: HttpRequest, queue: str) -> Any:
    return {"workspace": canonical(body(request, _File).workspace)}
