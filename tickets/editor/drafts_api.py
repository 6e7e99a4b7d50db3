"""The editor's routes for drafts, their revisions and files. They are no public API."""

from typing import Any

from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse
from msgspec import Struct

from codegen.canonical import canonical
from codegen.limits import MAX_BYTES
from codegen.reading import workspace_text
from tickets.diagnosis import words
from tickets.editor import checking, differences
from tickets.editor.access import DRAFT, PUBLISH, author, body, route
from tickets.editor.dialog import Section
from tickets.models import Draft, Revision
from tickets.publishing import drafts, presence, revisions, versions

PAGE = 100


class _Editor(Struct):
    tab: drafts.Tab


class _File(Struct):
    workspace: str


class _Pair(Struct):
    old: str
    new: str
    names: tuple[str, str]
    revision: drafts.Id
    """That of the one which is someone else's."""


@route("GET", DRAFT, PUBLISH)
def draft(request: HttpRequest, queue: str) -> Any:
    return drafts.shown(queue)


@route("GET", DRAFT, PUBLISH)
def theirs(request: HttpRequest, queue: str) -> Any:
    """An idle editor asks after each of their saves, so this does not count as being shown it."""
    found = drafts.current(queue)
    return {
        "draft": drafts.opened(queue, found),
        "news": drafts.last_change(found, author(request)),
    }


@route("POST", DRAFT)
def save(request: HttpRequest, queue: str) -> Any:
    return drafts.save(queue, body(request, drafts.Save), author(request))


@route("POST", DRAFT)
def replace(request: HttpRequest, queue: str) -> Any:
    return drafts.replace(queue, body(request, drafts.Replacement), author(request))


@route("POST", DRAFT)
def set_aside(request: HttpRequest, queue: str) -> Any:
    return drafts.set_aside(queue, body(request, drafts.Save), author(request))


@route("POST", DRAFT, PUBLISH)
def difference(request: HttpRequest, queue: str) -> Any:
    pair = body(request, _Pair)
    revisions.keep(queue, pair.revision)
    found = differences.difference(pair.old, pair.new, pair.names)
    sections = [
        Section("Blocks", differences.listed(found.blocks)),
        Section("Python", found.python, code=True),
    ]
    return [each for each in sections if each.lines]


@route("POST", DRAFT, PUBLISH)
def present(request: HttpRequest, queue: str) -> Any:
    editor, user = body(request, _Editor), author(request)
    active, found = versions.active(queue), drafts.current(queue)
    others = presence.renew(queue, editor.tab, user)
    return {
        "others": ["you in another tab" if each == user else each for each in others],
        "revision": found.revision,
        "active": active and active.number,
        "base": found.base.number if found.workspace and found.base else None,
    }


@route("POST", DRAFT, PUBLISH)
def leave(request: HttpRequest, queue: str) -> Any:
    presence.leave(body(request, _Editor).tab, author(request))
    return {}


@route("GET", DRAFT, PUBLISH)
def list_revisions(request: HttpRequest, queue: str, pk: int | None = None) -> Any:
    """A page of them, from the latest or from before the one with this id."""
    drafts.record(queue)
    rows = revisions.of(queue).filter(Q(pk__lt=pk) if pk else Q())
    rows = rows.select_related("published").defer("workspace", "published__workspace")
    found = list(rows[: PAGE + 1])
    return {"revisions": [_listed(each) for each in found[:PAGE]], "more": len(found) > PAGE}


@route("POST", DRAFT)
def read_file(request: HttpRequest, queue: str) -> Any:
    """Only Blockly can read its XML, so that goes back to be converted."""
    text = workspace_text(request.read(MAX_BYTES + 1))
    if text.lstrip().startswith("<"):
        return {"xml": text.lstrip()}
    checking.check_loadable(text)
    return {"workspace": canonical(versions.present(text))}


@route("GET", DRAFT, PUBLISH)
def published(request: HttpRequest, queue: str) -> Any:
    """A page of release 0.1.0, left open through an upgrade, discards by saving this."""
    return drafts.opened(queue, Draft())


@route("POST", DRAFT, PUBLISH)
def write_file(request: HttpRequest, queue: str) -> Any:
    """Such a page also cannot export by itself."""
    return {"workspace": canonical(body(request, _File).workspace)}


def _listed(revision: Revision) -> dict[str, Any]:
    return {
        "id": revision.pk,
        "number": revision.number,
        "title": revision.title,
        "what": revision.story,
        "at": words.clock(revision.at),
        # It has authors if it has changes, which saves reading every workspace.
        "url": reverse("tickets:editor:revision", args=[revision.pk]) if revision.authors else None,
    }
