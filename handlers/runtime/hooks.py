"""Adds the limits, and tracing, to the syntax tree of the very Python that people review."""

import ast
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from blocks.catalogue import CATALOGUE
from codegen import Compiled

N = TypeVar("N", bound=ast.AST)
Rewrite = Callable[[ast.AST], ast.AST | None]

_OPERATORS = {ast.Add: "add", ast.Mult: "multiply", ast.Pow: "power", ast.Mod: "remainder"}
_METERED_OWNERS = ("math", "ops", "random", "ticket")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LOOPS = (ast.For, ast.While)
_NODES_PER_STEP = 8


def instrument(compiled: Compiled, *, traced: bool, rewrite: Rewrite | None = None) -> ast.Module:
    """The loader's namespace stands in for the imports. `rewrite` sees each node first, and what
    it returns takes the place of that node and its hooks."""
    module = ast.parse(compiled.python)
    module.body = [s for s in module.body if not isinstance(s, ast.Import | ast.ImportFrom)]
    # Children come after their parents. There is no recursion, since values nest deeply.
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
    # Every pass runs the first line of these, but only some enter them.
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
    return module


def _children(node: ast.AST) -> Iterator[ast.AST]:
    for name in node._fields:
        value = getattr(node, name, None)
        for child in value if isinstance(value, list) else (value,):
            if isinstance(child, ast.expr | ast.stmt | ast.keyword | ast.ExceptHandler):
                yield child


def _at(place: ast.AST, node: N) -> N:
    """An error in a hook must point at the block that the hook guards."""
    return ast.copy_location(node, place)


def hook(place: ast.AST, name: str, *arguments: Any) -> ast.Call:
    values = [a if isinstance(a, ast.expr) else _at(place, ast.Constant(a)) for a in arguments]
    return _at(place, ast.Call(_at(place, ast.Name(f"__{name}", ast.Load())), values, []))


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
    """A comparison with it takes no longer than reading it did."""
    return isinstance(node, ast.Constant) or (isinstance(node, ast.List) and not node.elts)


def _guarded(node: ast.AST, functions: dict[str, int]) -> ast.AST | None:
    match node:
        case ast.Constant() | ast.Name():
            pass
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return hook(node, _OPERATORS[type(operator)], left, right)
        case ast.AugAssign(ast.Name(name) as target, ast.Add(), value):
            total = hook(node, "add", _at(node, ast.Name(name, ast.Load())), value)
            return _at(node, ast.Assign([target], total))
        case ast.BinOp(op=ast.Sub()) | ast.Subscript(slice=ast.Slice()):
            return hook(node, "made", node)
        case ast.Compare(left, _, [right]):
            if not _trivial(left) and not _trivial(right):
                node.left = hook(node, "compared", left)
        case ast.JoinedStr(values):
            pieces = [v.value if isinstance(v, ast.FormattedValue) else v for v in values]
            return hook(node, "join", *pieces)
        case ast.Call(ast.Name(name)) if name in functions:
            return hook(node, "leave", hook(node, "enter", functions[name]), node)
        case ast.Await(ast.Call(ast.Name("__leave"), [enter, call])):
            # A coroutine runs when it is awaited, so that is what must be counted.
            return hook(node, "leave", enter, _at(node, ast.Await(call)))
        case ast.Call(ast.Attribute(owner, name), arguments):
            metered = isinstance(owner, ast.Name) and owner.id in _METERED_OWNERS
            if not metered and not (isinstance(owner, ast.Attribute) and owner.attr == "random"):
                return hook(node, "method", owner, name, *arguments)
    return None
