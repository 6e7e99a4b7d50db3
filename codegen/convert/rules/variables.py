"""Reading and setting variables."""

import ast
import builtins

from codegen.convert.rewriting import get, has_effects, held, listed, mentions, put
from codegen.convert.rules.exact import ARITHMETIC
from codegen.convert.rules.idioms import idiom
from codegen.convert.source import Refusal, Source, Tier, reads
from codegen.diagnostics import quoted
from codegen.names import RESERVED
from codegen.tree import Node

idiom("ops.number_or_zero(A)", "usher_function", NAME="ops.number_or_zero")
idiom("ops.exactly(VALUE, COUNT)", "usher_exactly")


def undefined(at: ast.Name, source: Source) -> Refusal:
    scopes = source.names.scope.outwards()
    known = [source.names.shown(n) for each in scopes for n in (*each.variables, *each.functions)]
    known += ("print", "len", "range", "True", "False", "None", "min", "max", "str", "int", "sum")
    suggestion = source.problems.did_you_mean(at.id, known)
    return source.refuse(
        at, f"{quoted(at.id)} is not defined.", suggestion or "Set or define it first."
    )


@reads(ast.Name)
def variable(at: ast.Name, source: Source) -> Node:
    name, scope = at.id, source.names.scope
    shown = quoted(source.names.shown(name))
    if name == "ticket" and source.queue:
        why = "The ticket is not a value."
        raise source.refuse(at, why, 'Read a part of it, as in ticket.field("name").')
    if scope.function(name) or (not scope.owner(name) and name in RESERVED):
        if name == "ticket":
            instead = 'Put this in "async def handle(ticket):", below QUEUE = "type:STATUS".'
            raise source.refuse(at, 'Only a handler has a "ticket".', instead)
        raise source.refuse(
            at, f"In blocks, {shown} is not a value.", "Call it where it is needed."
        )
    if not scope.owner(name) and not scope.is_refused(name):
        if hasattr(builtins, name):
            raise source.refuse(at, f"Blocks have no {shown}.", "Write the value itself.")
        raise undefined(at, source)
    return source.block(at, "variables_get", VAR=name)


@reads(ast.Attribute, ast.Call, ast.Expr, tier=Tier.NAMES)
def part_of_refused(at: ast.Attribute | ast.Call | ast.Expr, source: Source) -> Node | None:
    """`requests.get()` says nothing that the error at `import requests` has not said."""
    part = at.value if isinstance(at, ast.Expr) else at
    match part.func if isinstance(part, ast.Call) else part:
        case ast.Attribute(ast.Name(name)) if name not in RESERVED:
            if source.problems.errors and source.names.scope.is_refused(name):
                return source.block(at, "logic_null")
    return None


@reads(ast.Assign)
def assignment(at: ast.Assign, source: Source) -> Node | list[Node] | None:
    match at.targets:
        case [ast.Name("_")]:
            return source.block(at, "usher_discard", VALUE=source.value(at.value))
        case [ast.Name(name)]:
            return source.block(at, "variables_set", VAR=name, VALUE=source.value(at.value))
        case [ast.Tuple(targets) | ast.List(targets)]:
            return source.stack(_side_by_side(at, targets, source))
        case [_, _, *_]:
            return source.stack(_chained(at, source))
    return None


def _chained(at: ast.Assign, source: Source) -> list[ast.stmt]:
    """`a = b = value`: the value is worked out once, and set from left to right."""
    first, *others = at.targets
    if isinstance(first, ast.Name) and first.id != "_" and all(type(e) is ast.Name for e in others):
        again = at.value if isinstance(at.value, ast.Constant) else get(first.id)
        return [put(first, at.value, at), *(put(each, again, each) for each in others)]
    steps: list[ast.stmt] = []
    value = held(at.value, "value", steps, source)
    return [*steps, *(put(each, value, at) for each in at.targets)]


def _side_by_side(at: ast.Assign, targets: list[ast.expr], source: Source) -> list[ast.stmt]:
    """`a, b = b, a`: every value is worked out before any target is set."""
    if any(isinstance(each, ast.Starred) for each in targets):
        instead = "Take items and slices: first = items[0], rest = items[1:]."
        raise source.refuse(at, 'Blocks cannot unpack with "*".', instead)
    if not isinstance(at.value, ast.Tuple | ast.List):
        return _unpacked(at, targets, source)
    values = at.value.elts
    if len(values) != len(targets):
        why = f"This has {len(targets)} targets for {len(values)} values."
        raise source.refuse(at, why, "Give one value for each.")
    plain = all(type(each) is ast.Name for each in targets) and not has_effects(at.value, source)
    last_read = {name: n for n, value in enumerate(values) for name in mentions(value)}
    distinct = len({getattr(each, "id", "") for each in targets}) == len(targets)
    steps: list[ast.stmt] = []
    after = []
    for n, (target, value) in enumerate(zip(targets, values, strict=True)):
        name = getattr(target, "id", "item")
        if plain and distinct and last_read.get(name, 0) <= n:
            steps.append(put(target, value, at))
        else:
            if isinstance(target, ast.Tuple | ast.List):
                value = listed(value)
            after.append(put(target, held(value, f"new_{name}", steps, source), target))
    return [*steps, *after]


def _unpacked(at: ast.Assign, targets: list[ast.expr], source: Source) -> list[ast.stmt]:
    """`a, b = pair`, which fails unless there is one item for each target."""
    match at.value, targets:
        case ast.Call(ast.Name("divmod"), [_, _] as operands, []), [whole, rest]:
            steps: list[ast.stmt] = []
            a, b = (held(each, "operand", steps, source) for each in operands)
            steps.append(put(whole, ast.BinOp(a, ast.FloorDiv(), b), at))
            return [*steps, put(rest, ast.BinOp(a, ast.Mod(), b), at)]
    name = source.names.temporary("parts", at)
    count = ast.Constant(len(targets))
    parts = ast.Call(ast.Attribute(get("ops"), "exactly", ast.Load()), [at.value, count], [])
    items = (ast.Subscript(get(name), ast.Constant(n), ast.Load()) for n in range(len(targets)))
    return [put(name, parts, at), *map(put, targets, items, targets)]


@reads(ast.AnnAssign)
def annotated(at: ast.AnnAssign, source: Source) -> list[Node]:
    return source.stack([put(at.target, at.value, at)] if at.value else [])


@reads(ast.AugAssign)
def update(at: ast.AugAssign, source: Source) -> Node | None:
    if type(at.op) not in ARITHMETIC:
        why = "Blocks have no operators on bits or matrices."
        raise source.refuse(at, why, 'Use arithmetic, or "and" and "or".')
    match at.target:
        case ast.Name(name):
            if name == "_":
                raise source.refuse(at, '"_" is for values that are not used.', "Give it a name.")
            sign, value = ARITHMETIC[type(at.op)], source.value(at.value)
            return source.block(at, "usher_update", VAR=name, OP=sign, VALUE=value)
    return None


@reads(ast.Global, ast.Nonlocal, ast.Pass)
def no_block(at: ast.stmt, source: Source) -> list[Node]:
    return []
