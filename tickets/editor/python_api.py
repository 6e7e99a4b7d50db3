"""The routes of the Python tab, and of importing Python. They write nothing, and are no public
API."""

from typing import Any

from django.http import HttpRequest
from msgspec import Struct

from codegen import CompileError, Diagnostic
from codegen.convert import Converted, convert, python_text
from codegen.limits import MAX_BYTES
from codegen.merge import merged
from tickets.declaring import registry
from tickets.editor import checking
from tickets.editor.access import DRAFT, PUBLISH, body, route
from tickets.errors import Stale, TicketError
from tickets.publishing import unapplied
from tickets.publishing.service import compile_for


class _Text(Struct):
    text: str


class _Edit(unapplied.Unapplied):
    workspace: str
    """The blocks as they are now."""


class _File(_Text):
    workspace: str


@route("POST", DRAFT, PUBLISH)
def check(request: HttpRequest, queue: str) -> Any:
    try:
        found = _converted(queue, body(request, _Text).text).warnings
    except CompileError as error:
        found = error.diagnostics
    return {"diagnostics": checking.shown(found)}


@route("POST", DRAFT)
def apply(request: HttpRequest, queue: str) -> Any:
    """The text must have been begun from these blocks, or it would undo their later changes."""
    edit = body(request, _Edit)
    if _python_of(queue, edit.workspace) != edit.begun_from:
        raise Stale("blocks_changed", "The blocks have changes that this text lacks.")
    result = merged(edit.workspace, _converted(queue, edit.text))
    return {"workspace": result.text, "checked": checking.of_compiled(result.compiled)}


@route("POST", DRAFT)
def catch_up(request: HttpRequest, queue: str) -> Any:
    edit = body(request, _Edit)
    python = _python_of(queue, edit.workspace)
    text, clashes = unapplied.caught_up(edit, python)
    return {"text": text, "begun_from": python, "clashes": clashes}


@route("POST", DRAFT)
def decode_file(request: HttpRequest, queue: str) -> Any:
    """A file may name its own encoding, which a browser would not heed."""
    data = request.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise TicketError("too_large", f"A file may take {MAX_BYTES // 2**20} MiB at most.")
    return {"text": python_text(data)}


@route("POST", DRAFT)
def import_file(request: HttpRequest, queue: str) -> Any:
    """A file is the whole handler, whatever it was begun from. So the blocks need not compile."""
    file = body(request, _File)
    return {"workspace": merged(file.workspace, _converted(queue, file.text)).text}


def _python_of(queue: str, workspace: str) -> str:
    try:
        return compile_for(queue, workspace).python
    except CompileError:
        raise Stale("blocks_changed", "The blocks have errors. Fix those first.") from None


def _converted(queue: str, text: str) -> Converted:
    converted = convert(text, registry.contract())
    if (found := converted.compiled.queue) == queue:
        return converted
    root = converted.compiled.analysis.workspace.root
    line, column = converted.places[root.id] if root else (1, 0)
    if found:
        what, instead = f"This handles {found}", "Name that at the top, or open the other's editor."
    else:
        what, instead = (
            "This is no handler",
            f'Add QUEUE = "{queue}" and "async def handle(ticket)".',
        )
    message = f"{what}, and this editor is for {queue}."
    raise CompileError([Diagnostic("error", message, instead, line=line, column=column)])
