"""Variables and `print`."""

import ast

from codegen.convert.source import Source, reads
from codegen.tree import Node


@reads(ast.Name)
def variable(at: ast.Name, source: Source) -> Node:
    return source.block(at, "variables_get", VAR=at.id)


@reads(ast.Assign)
def assignment(at: ast.Assign, source: Source) -> Node | None:
    match at.targets:
        case [ast.Name(name)]:
            return source.block(at, "variables_set", VAR=name, VALUE=source.value(at.value))
    return None


@reads(ast.Expr)
def print_(at: ast.Expr, source: Source) -> Node | None:
    match at.value:
        case ast.Call(ast.Name("print"), [value], []):
            return source.block(at, "text_print", TEXT=source.value(value))
    return None
