"""The editor's pages. They use nothing of the admin but its login, so any admin theme will do."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.request import HttpHeaders
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404, render
from django.templatetags.static import static
from django.urls import reverse
from django.utils.html import json_script
from django.utils.safestring import mark_safe

from blocks import toolbox
from blocks.catalogue import definitions
from codegen import CompileError
from codegen.canonical import with_ids
from tickets.declaring import registry
from tickets.diagnosis import words
from tickets.editor import checking, completion, maps
from tickets.editor.access import DRAFT, PUBLISH, VIEW, page
from tickets.editor.differences import difference
from tickets.models import Pass, ReviewRequest, Version
from tickets.publishing import drafts, versions
from tickets.simulation import samples

_MODULES = Path(__file__).parents[1] / "static/usher/editor"


@page(DRAFT, PUBLISH, VIEW)
def home(request: HttpRequest) -> HttpResponse:
    waiting = ReviewRequest.objects.waiting().count()
    return render_page(request, "home.html", maps=maps.status_maps(), waiting=waiting)


@page(DRAFT, PUBLISH)
def edit(request: HttpRequest, queue: str) -> HttpResponse:
    data = {
        "toolbox": toolbox.toolbox(registry.contract(), queue),
        "vocabulary": completion.offers(registry.contract(), queue),
        "draft": drafts.shown(queue),
        "form": samples.form(queue),
        "name": versions.handler_name(queue, versions.active(queue)),
        "user": str(request.user.pk),
        "mayDraft": request.user.has_perm(DRAFT),
        "mayPublish": request.user.has_perm(PUBLISH),
        "maySeeTickets": request.user.has_perm("tickets.view_ticket"),
        "loginUrl": reverse("admin:login"),
    }
    return render_page(request, "edit.html", queue=queue, data=_data(request, queue, data))


@page(VIEW, DRAFT, PUBLISH)
def version(request: HttpRequest, pk: int) -> HttpResponse:
    return _view(request, get_object_or_404(Version, pk=pk))


@page("tickets.view_pass")
def drawn_pass(request: HttpRequest, pk: int) -> HttpResponse:
    if not request.user.has_perm(VIEW):
        raise PermissionDenied
    row = get_object_or_404(Pass, pk=pk)
    return _view(request, row.version, row)


@dataclass(frozen=True)
class Side:
    """One of two workspaces that are compared."""

    name: str
    """It may begin a sentence: "v2", or "The draft"."""
    workspace: str
    """Empty if there is none. It need not compile."""
    about: str = ""
    url: str = ""


def comparison(
    request: HttpRequest,
    queue: str,
    old: Side,
    new: Side,
    template: str = "compare.html",
    data: dict[str, Any] | None = None,
    **context: Any,
) -> HttpResponse:
    """The page of what `new` changes in `old`. A `template` that extends compare.html may add to
    it, and `data` is for that template's own script."""
    sides = {"old": _drawable(old), "new": _drawable(new)}
    found = difference(sides["old"].workspace, sides["new"].workspace, (old.name, new.name))
    shown = _data(request, queue, {**sides, "difference": found, **(data or {})})
    return render_page(request, template, queue=queue, sides=sides, data=shown, **sides, **context)


def _drawable(side: Side) -> Side:
    """With the ids by which `codegen.changes` names its blocks."""
    with suppress(CompileError):  # There is no workspace.
        return replace(side, workspace=with_ids(versions.present(side.workspace)))
    return side


def _view(request: HttpRequest, shown: Version, row: Pass | None = None) -> HttpResponse:
    queue, workspace = shown.queue_id, with_ids(versions.present(shown.workspace))
    editable = queue in registry.queues() and _may_edit(request)
    data = {
        "workspace": workspace,
        "checked": checking.checked(queue, workspace),
        "pathUrl": row and reverse("tickets:editor:path", args=[row.pk]),
        "mayPin": editable and request.user.has_perms((DRAFT, "tickets.view_ticket")),
    }
    return render_page(
        request,
        "view.html",
        queue=queue,
        version=shown,
        is_declared=queue in registry.queues(),
        other=_to_compare_with(shown),
        is_active=shown.queue.active_id == shown.pk,
        edit_url=editable and reverse("tickets:editor:edit", args=[queue]),
        row=row,
        ran_at=row and words.clock(row.last_at),
        inputs=row and row.inputs_text,
        data=_data(request, queue, data),
    )


def _to_compare_with(shown: Version) -> int | None:
    """The number of the active version or, if that is this one or none, of the one before."""
    if (active := shown.queue.active) and active != shown:
        return active.number
    return shown.number - 1 or None


def _may_edit(request: HttpRequest) -> bool:
    return any(map(request.user.has_perm, (DRAFT, PUBLISH)))


def _data(request: HttpRequest, queue: str, own: dict[str, Any]) -> Any:
    contract = registry.contract()
    shared = {
        "queue": queue,
        "root": toolbox.root(queue),
        "definitions": definitions(contract, queue),
        "help": toolbox.name_help(contract, queue),
        # Blockly wants the folder, whose files it names itself.
        "media": static("usher/vendor/blockly/media/sprites.svg").rpartition("/")[0] + "/",
        "token": get_token(request),
        "tokenHeader": HttpHeaders.parse_header_name(settings.CSRF_HEADER_NAME),
        "tokenUrl": reverse("tickets:editor:token"),
    }
    return msgspec.to_builtins(shared | own)


def _import_map(nonce: str) -> str:
    """Modules import each other by their plain names, which a manifest storage changes."""
    folder = static("usher/editor/edit.js").rpartition("/")[0]
    names = sorted(path.relative_to(_MODULES).as_posix() for path in _MODULES.rglob("*.js"))
    script = json_script({"imports": {f"{folder}/{n}": static(f"usher/editor/{n}") for n in names}})
    return mark_safe(script.replace('"application/json"', f'"importmap" nonce="{nonce}"', 1))


def render_page(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    nonce, user = secrets.token_urlsafe(16), request.user
    context |= {
        "nonce": nonce,
        "may_publish": user.has_perm(PUBLISH),
        "import_map": _import_map(nonce),
        "may_edit": _may_edit(request),
        "may_draft": user.has_perm(DRAFT),
    }
    response = render(request, f"usher/editor/{template}", context)
    files = f"'self' {urlsplit(static('usher/editor/edit.js')).netloc}".strip()
    # Blockly writes its styles into the page.
    response["Content-Security-Policy"] = (
        f"default-src 'none'; script-src 'nonce-{nonce}'; connect-src 'self'; "
        f"style-src {files} 'unsafe-inline'; img-src {files} data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )
    return response
