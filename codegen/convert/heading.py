"""What the top of a file says: whether it is a handler, for which queue, and what it imports."""

import ast
import re

from blocks.catalogue import names
from blocks.contract import split_queue
from codegen.convert.parsing import parse, plain_text
from codegen.convert.source import Source
from codegen.diagnostics import CompileError, quoted

IMPORTED = {
    "math": "import math",
    "random": "import random",
    "Any": "from typing import Any",
    **{
        name: f"from handlers.runtime import {name}"
        for name in ("CallFailed", "LongPass", "Money", "Pass", "ops")
    },
}
"""The imports that the compiler emits, by the name that each binds."""

_LAZY_ANNOTATIONS = "from __future__ import annotations"
"""It bears only on annotations, which are passed over."""
_HEADING = re.compile(r"The handler of (\S+:.*)\.$", re.MULTILINE)
_HANDLE = re.compile(r"^(async[ \t]+)?def[ \t]+handle\b\W*ticket\b", re.MULTILINE)
_QUEUE = re.compile(r"""^(QUEUE[ \t]*[:=]|\ufeff?["']{3}The handler of \S+:)""", re.MULTILINE)
_EXAMPLE = 'QUEUE = "type:STATUS"'
_OF_TIME = ("datetime", "time", "django.utils.timezone")


def is_handler(python: str) -> bool:
    """Whether a file is meant as a handler. One with a mistake, even of syntax, still is."""
    if not (_HANDLE.search(python) or _QUEUE.search(python)):
        return False
    try:
        body = parse(plain_text(python)).body
    except CompileError:
        return True
    return find_handle(body) is not None


def find_handle(body: list[ast.stmt]) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    """The function that is meant as the handler, even if it is misspelt or lacks its `async`."""
    definitions = [e for e in body if isinstance(e, ast.FunctionDef | ast.AsyncFunctionDef)]
    with_ticket = [e for e in definitions if [a.arg for a in e.args.args[:1]] == ["ticket"]]
    has_queue = any(map(_queue_value, body))
    for each in definitions:
        if each.name == "handle" and (has_queue or isinstance(each, ast.AsyncFunctionDef)):
            return each
    return with_ticket[-1] if has_queue and with_ticket else None


def _queue_value(statement: ast.stmt) -> ast.expr | None:
    match statement:
        case ast.Assign([ast.Name("QUEUE")], value) | ast.AnnAssign(ast.Name("QUEUE"), _, value):
            return value
    return None


def take_queue(body: list[ast.stmt], docstring: str, handle: ast.stmt, source: Source) -> None:
    """Sets the source's queue and ticket type. `QUEUE` leaves the body, unless it is read."""
    heading = _HEADING.match(docstring)
    queue, place = (heading[1], body[0]) if heading else (None, handle)
    statements = list(filter(_queue_value, body))
    for statement in statements:
        value = _queue_value(statement)
        if not isinstance(value, ast.Constant) or not isinstance(value.value, str):
            raise source.refuse(statement, "QUEUE must be a plain text.", f"Write {_EXAMPLE}.")
        if queue not in (None, value.value):
            why = f"Line {place.lineno} says that this is the handler of {quoted(queue)}."
            raise source.refuse(statement, why, "Name one queue.")
        queue, place = value.value, statement
    if queue is None:
        for statement in body:
            match statement:
                case ast.Assign([ast.Name(name)], ast.Constant(str(text))) if re.fullmatch(
                    r"\w+:[A-Z0-9_]+", text
                ):
                    why = f"The handler names no queue, since {quoted(name)} is not QUEUE."
                    raise source.refuse(statement, why, f'Write QUEUE = "{text}".')
        raise source.refuse(handle, "The handler names no queue.", f"Write {_EXAMPLE} above it.")
    if statements:
        uses = (each for top in body for each in ast.walk(top) if isinstance(each, ast.Name))
        if not any(each.id == "QUEUE" and isinstance(each.ctx, ast.Load) for each in uses):
            body[:] = [each for each in body if not _queue_value(each)]
    _check_queue(queue, place, source)
    source.queue = queue
    if source.contract:
        source.ticket_type = source.contract.type(split_queue(queue)[0])


def _check_queue(queue: str, at: ast.stmt, source: Source) -> None:
    """Nothing else in a handler can be judged without its queue."""
    if source.contract is None:
        return
    type_name, status = split_queue(queue)
    ticket_type = source.contract.type(type_name)
    if ticket_type and ticket_type.status(status):
        return
    why = f"There is no queue {quoted(queue)}."
    instead = source.problems.did_you_mean(queue, names(source.contract, queue)["queues"])
    if not (type_name and status):
        instead = instead or f"Write {_EXAMPLE}."
    elif ticket_type:
        why += f" The type {type_name} has no status {quoted(status)}."
    else:
        why += f" This project declares no ticket type {quoted(type_name)}."
    raise source.refuse(at, why, instead)


def check_import(statement: ast.Import | ast.ImportFrom, source: Source) -> None:
    for alias in statement.names:
        written = f"import {ast.unparse(alias)}"
        if isinstance(statement, ast.ImportFrom):
            written = f"from {'.' * statement.level}{statement.module or ''} {written}"
        if written in (*IMPORTED.values(), _LAZY_ANNOTATIONS):
            continue
        module = getattr(statement, "module", None) or alias.name
        if module in ("math", "random"):
            instead = f'Write "import {module}", and "{module}." before each of its names.'
        elif module in ("typing", "__future__", "collections.abc"):
            instead = (
                "Delete it, and annotate with built-in types, such as list[int] or int | None."
            )
        elif module in _OF_TIME or f"{module}.{alias.name}" in _OF_TIME:
            instead = (
                "Delete it. A duration is a number of seconds, as in ticket.defer(24 * 60 * 60)."
                " For dates there are ticket.now, ops.date_plus, ops.seconds_between and"
                " ops.to_date."
            )
        elif module.startswith("handlers"):
            instead = "From handlers.runtime, import CallFailed, LongPass, Money, Pass or ops."
        else:
            instead = (
                "Delete it. There are only math, random and handlers.runtime; a handler reaches "
                "other systems through ticket.call and ticket.send."
            )
        raise source.refuse(statement, f"Blocks have no {quoted(written)}.", instead)
