"""Adds hooks, which are calls of `guards`, to the syntax tree of generated Python.

The Python that people review thus has no trace of limits or tracing, and is still what runs.
"""

import ast
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, TypeVar

from blocks.catalogue import CATALOGUE
from codegen import Compiled
from codegen.sourcemap import Position

N = TypeVar("N", bound=ast.AST)
Rewrite = Callable[[ast.AST], ast.AST | None]

_OPERATORS = {ast.Add: "add", ast.Mult: "multiply", ast.Pow: "power", ast.Mod: "remainder"}
SIGNS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Pow: "^",
    ast.Mod: "mod",
}
"""What hooks call each operator. Pinned scenarios store these names."""
_CONVERSIONS = {ord("r"): "repr", ord("s"): "str"}
_METERED_OWNERS = ("math", "ops", "random", "ticket")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LOOPS = (ast.For, ast.While)
_NODES_PER_STEP = 8


def instrument(
    compiled: Compiled, *, traced: bool | Collection[str], rewrite: Rewrite | None = None
) -> ast.Module:
    """The syntax tree of a compiled workspace, with hooks for the limits and, if `traced`, for each
    statement block. `traced` may instead name the `traceable` blocks to trace, values among them.
    The tree's imports are removed, since the loader provides those names.

    `rewrite` is offered each node first. If it returns a node, that replaces the original, which
    then gets no hooks.
    """
    module = ast.parse(compiled.python)
    module.body = [s for s in module.body if not isinstance(s, ast.Import | ast.ImportFrom)]
    # `nodes` lists each parent before its children. Recursion would fail on deeply nested values.
    nodes: list[ast.AST] = [module]
    costs: dict[ast.AST, int] = {}
    owners: list[ast.AST] = [module]
    for node, owner in zip(nodes, owners, strict=True):
        if isinstance(node, _FUNCTIONS + _LOOPS):
            owner = node
        children = list(_children(node))
        costs[owner] = costs.get(owner, 0) + len(children)
        nodes += children
        owners += [owner] * len(children)
    steps = {node: 1 + cost // _NODES_PER_STEP for node, cost in costs.items()}
    functions = {node.name: cost for node, cost in steps.items() if isinstance(node, _FUNCTIONS)}
    spans = [span for span in compiled.source_map.spans if span.statement] if traced else []
    values: dict[ast.AST, list[str]] = {}
    if not isinstance(traced, bool):
        spans = [span for span in spans if span.block_id in traced]
        for block_id, expression in _expressions(compiled, module):
            if block_id in traced:
                values.setdefault(expression, []).append(block_id)
    # Every pass runs the first line of a clause such as "on cancel", so its visit goes in its body.
    clauses = {s.start[0]: s.block_id for s in spans if CATALOGUE[s.block_type].clause}
    blocks = {s.start[0]: s.block_id for s in spans if not CATALOGUE[s.block_type].clause}

    replaced: dict[ast.AST, ast.AST] = {}
    for node in reversed(nodes):
        for name in node._fields:
            value = getattr(node, name, None)
            if isinstance(value, list):
                items = [replaced.get(item, item) for item in value]
                setattr(node, name, list(_with_visits(items, blocks)) if blocks else items)
            elif isinstance(value, ast.AST) and value in replaced:
                setattr(node, name, replaced[value])
        if rewrite and (rewritten := rewrite(node)):
            replaced[node] = rewritten
        elif isinstance(node, _LOOPS):
            node.body.insert(0, _statement(node, "spend", steps[node]))
        elif isinstance(node, _FUNCTIONS) and node.lineno in blocks:
            node.body.insert(0, _statement(node, "visit", blocks[node.lineno]))
        elif isinstance(node, ast.If | ast.ExceptHandler) and node.lineno in clauses:
            node.body.insert(0, _statement(node, "visit", clauses[node.lineno]))
        elif guarded := _guarded(node, functions):
            replaced[node] = guarded
        if node in values:
            # A visit gives None, so the whole has the expression's own value.
            parts: list[Any] = [hook(node, "visit", block_id) for block_id in values[node]]
            parts.append(replaced.get(node, node))
            replaced[node] = _at(node, ast.BoolOp(ast.Or(), parts))
    return module


def traceable(compiled: Compiled) -> set[str]:
    """The ids of the blocks that can be traced: statements, and values with Python of their own."""
    values = (block_id for block_id, _ in _expressions(compiled, ast.parse(compiled.python)))
    return {*values, *(span.block_id for span in compiled.source_map.spans if span.statement)}


def _expressions(compiled: Compiled, module: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    """Each value block's id, with the expression that runs whenever the block does."""
    lines = compiled.python.split("\n")

    def position(line: int | None, offset: int | None) -> Position:
        assert line and offset is not None
        text = lines[line - 1]
        return line, offset if text.isascii() else len(text.encode()[:offset].decode())

    starting: dict[Position, list[ast.expr]] = {}
    nodes: list[ast.AST] = [module]
    for node in nodes:
        if isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            starting.setdefault(position(node.lineno, node.col_offset), []).append(node)
        # The positions inside an f-string are not reliable, and a callee must stay as it is.
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            nodes += (node.func.value, *node.args, *node.keywords)
        elif not isinstance(node, ast.JoinedStr):
            nodes += _children(node)
    for span in compiled.source_map.spans:
        # The outermost that fits. Of `a and b and c`, the block `a and b` has only its `a`.
        for node in () if span.statement else starting.get(span.start, ()):
            if position(node.end_lineno, node.end_col_offset) <= span.end:
                yield span.block_id, node
                break


def _children(node: ast.AST) -> Iterator[ast.AST]:
    for name in node._fields:
        value = getattr(node, name, None)
        for child in value if isinstance(value, list) else (value,):
            if isinstance(child, ast.expr | ast.stmt | ast.keyword | ast.ExceptHandler):
                yield child


def _at(place: ast.AST, node: N) -> N:
    """Gives a new node the position of `place`, so that its errors point at the guarded block."""
    return ast.copy_location(node, place)


def hook(
    place: ast.AST, name: str, *arguments: Any, options: Iterable[ast.keyword] = ()
) -> ast.Call:
    """A call of the named hook, at the position of `place`. Plain arguments become constants."""
    values = [a if isinstance(a, ast.expr) else _at(place, ast.Constant(a)) for a in arguments]
    return _at(place, ast.Call(_at(place, ast.Name(f"__{name}", ast.Load())), values, [*options]))


def pieces(
    text: ast.JoinedStr, then: Callable[[ast.Call], Any] = lambda call: call
) -> list[ast.expr]:
    """The values that an f-string joins. If it formats any, each becomes a call of a builtin that
    gives text, which is passed through `then`."""

    def called(name: str, *arguments: ast.expr | None) -> ast.expr:
        function = _at(text, ast.Name(name, ast.Load()))
        return then(_at(text, ast.Call(function, list(filter(None, arguments)), [])))

    def formatted(field: ast.FormattedValue) -> ast.expr:
        name = _CONVERSIONS.get(field.conversion)
        if field.format_spec is None:
            return called(name or "str", field.value)
        return called(
            "format", called(name, field.value) if name else field.value, field.format_spec
        )

    fields = [each for each in text.values if isinstance(each, ast.FormattedValue)]
    plain = not any(each.format_spec or each.conversion in _CONVERSIONS for each in fields)
    made = {each: each.value if plain else formatted(each) for each in fields}
    return [made[each] if isinstance(each, ast.FormattedValue) else each for each in text.values]


def _statement(place: ast.AST, name: str, argument: object) -> ast.stmt:
    return _at(place, ast.Expr(hook(place, name, argument)))


def _with_visits(items: list[Any], blocks: dict[int, str]) -> Iterator[Any]:
    for item in items:
        if (
            isinstance(item, ast.stmt)
            and item.lineno in blocks
            and not isinstance(item, _FUNCTIONS)
        ):
            yield _statement(item, "visit", blocks[item.lineno])
        yield item


def _trivial(node: ast.expr) -> bool:
    """Whether a node is a constant or an empty list, with which any comparison is cheap."""
    return isinstance(node, ast.Constant) or (isinstance(node, ast.List) and not node.elts)


def _guarded(node: ast.AST, functions: dict[str, int]) -> ast.AST | None:
    """The replacement for a node, if it needs one. `functions` has each function's steps."""
    match node:
        case ast.Constant() | ast.Name():
            pass
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return hook(node, _OPERATORS[type(operator)], left, right)
        case ast.AugAssign(ast.Name(name) as target, operator, value):
            old = _at(node, ast.Name(name, ast.Load()))
            total = hook(node, "in_place", old, SIGNS[type(operator)], value)
            return _at(node, ast.Assign([target], total))
        case ast.AugAssign(ast.Subscript(items, index), operator, value):
            at = hook(node, "place", items, index)
            return _at(node, ast.Expr(hook(node, "update", at, SIGNS[type(operator)], value)))
        case ast.Set(items):
            # Numbers can be chosen so that making a set of them takes quadratic time.
            return _at(node, ast.Tuple(items, ast.Load()))
        case ast.Compare(item, [ast.In()], [holder]):
            return hook(node, "contains", item, holder)
        case ast.Compare(item, [ast.NotIn()], [holder]):
            return _at(node, ast.UnaryOp(ast.Not(), hook(node, "contains", item, holder)))
        case ast.BinOp(op=ast.Sub() | ast.FloorDiv()) | ast.Subscript(slice=ast.Slice()):
            return hook(node, "charged", node)
        case ast.Compare(left, _, [right]):
            if not _trivial(left) and not _trivial(right):
                node.left = hook(node, "charged_for_comparison", left)
        case ast.JoinedStr():
            return hook(node, "join", *pieces(node))
        case ast.Call(ast.Name(name)) if name in functions:
            return hook(node, "leave", hook(node, "enter", functions[name]), node)
        case ast.Await(ast.Call(ast.Name("__leave"), [enter, call])):
            # A coroutine runs when it is awaited, so that is what must be counted.
            return hook(node, "leave", enter, _at(node, ast.Await(call)))
        case ast.Call(ast.Attribute(owner, name), arguments, options):
            metered = isinstance(owner, ast.Name) and owner.id in _METERED_OWNERS
            if not metered and not (isinstance(owner, ast.Attribute) and owner.attr == "random"):
                if not all(isinstance(each, ast.Name | ast.Constant) for each in arguments):
                    owner = hook(node, "having", owner, name)
                return hook(node, "method", owner, name, *arguments, options=options)
    return None
