"""Blocks have no tuples. A variable may still hold one, if nothing can tell it from a list."""

import ast
from collections import defaultdict

from codegen.convert.rewriting import listed
from codegen.convert.scopes import Definition

_OF_ITEMS = ("all", "any", "len", "list", "max", "min", "sorted", "sum")
_STEPPING = ("enumerate", "reversed", "zip")


def list_tuples(body: list[ast.stmt]) -> None:
    """Makes a list of each such tuple. A name is judged by all its uses, in whatever scope."""
    syntax = [each for statement in body for each in ast.walk(statement)]
    own = {each.name for each in syntax if isinstance(each, Definition)}
    looked_through = {part for each in syntax for part in _looked_through(each, own)}
    unpacked = {e.iter for e in syntax if type(e) is ast.For and type(e.target) is ast.Tuple}
    uses: dict[str, list[ast.Name]] = defaultdict(list)
    for each in syntax:
        match each:
            case ast.Name(_, ast.Load()):
                uses[each.id].append(each)
            case ast.AugAssign(ast.Name() as target):
                uses[target.id].append(target)
    as_lists = {name for name, found in uses.items() if looked_through.issuperset(found)}
    as_tables = {name for name, found in uses.items() if unpacked.issuperset(found)}
    for each in syntax:
        match each:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value and name in as_lists:
                    each.value = value = listed(value)
                if name in as_tables and isinstance(value, ast.List):
                    value.elts = list(map(listed, value.elts))


def _looked_through(syntax: ast.AST, own: set[str]) -> list[ast.expr]:
    """The parts of which this reads only the items. `own` are the file's functions."""
    match syntax:
        case ast.For(_, items) | ast.Compare(_, [ast.In() | ast.NotIn()], [items]):
            return [items]
        case ast.Subscript(items, index, ast.Load()) if not isinstance(index, ast.Slice):
            return [items]
        case ast.Call(ast.Name(name), given) if name not in own:
            return given if name in _STEPPING or (name in _OF_ITEMS and len(given) == 1) else []
        case ast.Call(ast.Attribute(_, "join" | "extend"), [items]):
            return [items]
        case ast.Attribute(items, "count" | "index"):
            return [items]
    return []
