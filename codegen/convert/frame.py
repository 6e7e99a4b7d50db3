"""The frame around the statements: the top of the file, the functions and `handle`."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import cleandoc

from codegen.convert.bindings import check_bindings
from codegen.convert.heading import check_import, find_handle, take_queue
from codegen.convert.rules.functions import note_values, read_function
from codegen.convert.rules.ticket.clauses import settle_handler
from codegen.convert.rules.ticket.helpers import name_the_ticket
from codegen.convert.rules.ticket.once import check_onces
from codegen.convert.scopes import Definition, Scope
from codegen.convert.settling import opening_nulls, settle
from codegen.convert.source import Refusal, Source
from codegen.convert.tuples import list_tuples
from codegen.diagnostics import quoted
from codegen.emit.module import NOTICE
from codegen.tree import Workspace

_MAIN_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")


def read_module(module: ast.Module, source: Source) -> Workspace:
    body = list(module.body)
    docstring = _docstring(body)
    handle = find_handle(body)
    if handle:
        _check_handle(handle, source)
        take_queue(body, docstring, handle, source)
        name_the_ticket(body)
    body = list(_unguarded(body[1:] if _docstring(body[:1]) else body, source))
    for statement in body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            with _going_on(source):
                check_import(statement, source)
    list_tuples(body)
    top = _find_scopes(body, handle, source)
    names = source.names
    for scope in dict.fromkeys([top, names.main, *names.scopes.values()]):
        with _going_on(source):
            check_bindings(scope, source)

    workspace = Workspace(None, [], {}, set(), _notes(docstring, source))
    for definition, scope in names.scopes.items():
        names.scope = scope
        with _going_on(source):
            workspace.functions[definition.name] = read_function(definition, source)
    nulls = opening_nulls(names.main.statements, source)
    if handle:
        names.scope = top
        workspace.body += source.stack(_constants(top, source))
    names.scope = names.main
    statements = [each for each in _steps(names.main) if each not in nulls]
    workspace.body += source.stack(statements)
    workspace.functions |= source.functions
    if handle:
        root = source.block(handle, "usher_handler", QUEUE=source.queue, DO=workspace.body)
        root.comment = _docstring(handle.body)
        workspace.root = root
        if not source.problems.errors:
            settle_handler(workspace, handle, source)
    if not source.problems.errors:
        settle(workspace, nulls, source)
        check_onces(workspace, source)
    return workspace


@contextmanager
def _going_on(source: Source) -> Iterator[None]:
    """Notes a refusal, so that the rest of the file is still read for its own errors."""
    try:
        yield
    except Refusal as refusal:
        source.problems.errors.append(refusal.diagnostic)


def _docstring(body: list[ast.stmt]) -> str:
    match body:
        case [ast.Expr(ast.Constant(str(text))), *_]:
            return cleandoc(text).strip()
    return ""


def _notes(docstring: str, source: Source) -> tuple[str, ...]:
    """The file's docstring as a comment on the canvas, without what the compiler wrote in it."""
    own = docstring.removeprefix(f"The handler of {source.queue}.").replace(NOTICE, "").strip()
    return (own,) if own else ()


def _check_handle(handle: Definition, source: Source) -> None:
    inputs = [each.arg for each in ast.walk(handle.args) if isinstance(each, ast.arg)]
    if handle.name != "handle":
        why = f"The file has a QUEUE, but {quoted(handle.name)} is not named handle."
    elif not isinstance(handle, ast.AsyncFunctionDef):
        why = 'The handler lacks its "async".'
    elif inputs != ["ticket"] or not handle.args.args or handle.args.defaults:
        why = "The handler takes one argument, named ticket."
    elif handle.decorator_list:
        at = handle.decorator_list[0]
        raise source.refuse(at, "Blocks have no decorators.", "Delete it.")
    else:
        return
    raise source.refuse(handle, why, 'Write "async def handle(ticket):".')


def _unguarded(body: list[ast.stmt], source: Source) -> Iterator[ast.stmt]:
    """The statements that run: a program is always the main one, and a handler never is."""
    for statement in body:
        match statement:
            case ast.If(ast.Compare(ast.Name() | ast.Constant(), _, [ast.Name() | ast.Constant()])):
                guard = ast.unparse(statement.test) in _MAIN_GUARDS and not statement.orelse
                yield from statement.body if guard and source.queue is None else [statement]
            case _:
                yield statement


def _find_scopes(body: list[ast.stmt], handle: Definition | None, source: Source) -> Scope:
    """Fills `source.names`, and returns the scope of the file's top."""
    names = source.names
    top = names.main = Scope(None, None, body)
    if handle:
        names.main = Scope(handle, top, handle.body)
        del top.functions["handle"]
        for each in body:
            if isinstance(each, Definition) and each.name == "handle" and each is not handle:
                why = "The file has two handlers."
                raise source.refuse(each, why, "Move this one to a file of its own.")
    outer = [top, names.main] if handle else [top]
    for scope in outer:
        for each in scope.statements:
            if isinstance(each, Definition) and each is not handle:
                names.scopes[each] = Scope(each, scope, each.body)
    names.separate([*outer, *names.scopes.values()], keep={"ticket"} if handle else set())
    note_values([*outer, *names.scopes.values()], names)
    return top


def _steps(scope: Scope) -> list[ast.stmt]:
    """A scope's statements, but for those that are read as parts of the frame."""
    framing = Definition if scope.outer else Definition | ast.Import | ast.ImportFrom
    steps = scope.statements[bool(scope.definition and _docstring(scope.statements)) :]
    return [each for each in steps if not isinstance(each, framing)]


def _constants(top: Scope, source: Source) -> Iterator[ast.stmt]:
    """The statements beside `handle`. They run at the start of each pass, which is the same as
    running them once only if they do nothing but name values."""
    for statement in _steps(top):
        with _going_on(source):
            match statement:
                case ast.Assign() | ast.AnnAssign() | ast.Expr(ast.Constant()) | ast.ClassDef():
                    yield statement
                case _:
                    raise source.refuse(
                        statement,
                        "Beside handle there can be only constants and functions.",
                        "Move this into handle, or delete it.",
                    )
