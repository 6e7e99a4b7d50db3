"""For rules that spell one statement as several simpler ones, which are then read as usual."""

import ast
from typing import TypeVar

from codegen.convert.source import Source
from codegen.spellings import SPELLINGS

S = TypeVar("S", bound=ast.AST)

_CALM_METHODS = "count endswith find index join lower replace split startswith strip upper"
_CALM_MEMBERS = [
    name.rpartition(".")[2]
    for name, each in SPELLINGS.items()
    if each.spec.output and not each.spec.keeps_result
]
_CALM = frozenset([*_CALM_METHODS.split(), *_CALM_MEMBERS])


def placed(syntax: S, at: ast.AST) -> S:
    """New syntax, at the place in the file of what it stands for."""
    pending: list[ast.AST] = [syntax]
    for each in pending:
        if not hasattr(each, "lineno"):
            ast.copy_location(each, at)
            pending += ast.iter_child_nodes(each)
    return syntax


def get(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def put(target: str | ast.expr, value: ast.expr | bool | int, at: ast.AST) -> ast.stmt:
    target = ast.Name(target, ast.Store()) if isinstance(target, str) else target
    value = value if isinstance(value, ast.expr) else ast.Constant(value)
    return placed(ast.Assign([target], value), at)


def listed(items: ast.expr) -> ast.expr:
    """Where a tuple is only gone through, it is the same as a list."""
    return placed(ast.List(items.elts, ast.Load()), items) if type(items) is ast.Tuple else items


def held(value: ast.expr, word: str, steps: list[ast.stmt], source: Source) -> ast.expr:
    """A stand-in for a value, which a new last step works out once."""
    if isinstance(value, ast.Constant):
        return value
    name = source.names.temporary(word, value)
    steps.append(put(name, value, value))
    return placed(get(name), value)


def has_effects(syntax: ast.AST, source: Source) -> bool:
    """Whether running this may change anything, or give another value the second time."""
    for each in ast.walk(syntax):
        match each:
            case ast.Call(ast.Name(name)) if source.names.scope.owner(name):
                return True
            case ast.Call(ast.Attribute(ast.Name("math"))):
                pass
            case ast.Call(ast.Attribute(_, name)) if name not in _CALM:
                return True
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.NamedExpr():
                return True
            case ast.AugAssign(_, ast.Add() | ast.Mult(), value):
                adds_number = isinstance(each.op, ast.Add) and isinstance(value, ast.Constant)
                if not adds_number or isinstance(getattr(value, "value", None), str):
                    return True
    return False


def mentions(syntax: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(syntax) if isinstance(each, ast.Name)}
