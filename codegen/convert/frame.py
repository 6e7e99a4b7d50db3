"""The frame around the statements: the queue, imports, functions and `handle`."""

import ast

from blocks.contract import split_queue
from codegen.convert.source import Source
from codegen.tree import Workspace


def read_module(module: ast.Module, source: Source) -> Workspace:
    docstring = ast.get_docstring(module) or ""
    body = [
        each
        for each in module.body[bool(docstring) :]
        if not isinstance(each, ast.Import | ast.ImportFrom)
    ]
    handle = body[-1] if body else None
    if not isinstance(handle, ast.AsyncFunctionDef):
        return Workspace(None, source.stack(body), {}, set())
    source.queue = docstring.partition(".\n")[0].removeprefix("The handler of ")
    if source.contract:
        source.ticket_type = source.contract.type(split_queue(source.queue)[0])
    root = source.block(handle, "usher_handler", QUEUE=source.queue, DO=source.stack(handle.body))
    return Workspace(root, root.stacks["DO"], {}, set())
