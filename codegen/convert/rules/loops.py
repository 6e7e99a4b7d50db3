"""`while` and `for`."""

import ast
from collections.abc import Iterator
from math import isfinite

from codegen.convert.numbers import computed, holds, typed_integer
from codegen.convert.rewriting import get, has_effects, held, listed, placed, put
from codegen.convert.source import Source, Tier, reads
from codegen.emit.control import WHOLE
from codegen.tree import Node


@reads(ast.While, ast.For, tier=Tier.IDIOM)
def with_else(at: ast.While | ast.For, source: Source) -> list[Node] | None:
    """A loop's `else` runs unless a `break` has left the loop, which a variable notes."""
    if not at.orelse:
        return None
    otherwise, at.orelse = at.orelse, []
    if not (stacks := list(_with_breaks(at.body))):
        return source.stack([at, *otherwise])
    flag = source.names.temporary("finished", at)
    for stack in stacks:
        n = next(n for n, each in enumerate(stack) if isinstance(each, ast.Break))
        stack.insert(n, put(flag, False, stack[n]))
    test = placed(ast.If(get(flag), otherwise, []), otherwise[0])
    return source.stack(
        [put(flag, True, at.iter if isinstance(at, ast.For) else at.test), at, test]
    )


def _with_breaks(body: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """The lists of statements that hold a `break` of the loop with this body."""
    pending = [body]
    for stack in pending:
        if any(isinstance(each, ast.Break) for each in stack):
            yield stack
        for each in stack:
            if isinstance(each, ast.If):
                pending.append(each.body)
            if isinstance(each, ast.If | ast.For | ast.While):
                pending.append(each.orelse)


@reads(ast.While)
def while_(at: ast.While, source: Source) -> Node:
    test = source.tried(at.test)
    return source.block(at, "controls_whileUntil", BOOL=test, DO=source.stack(at.body))


@reads(ast.For)
def for_(at: ast.For, source: Source) -> Node | list[Node]:
    match at.target, at.iter:
        case ast.Name(name), ast.Call(ast.Name("range"), bounds, []) if 1 <= len(bounds) <= 3:
            return _range(at, name, bounds, source)
        case ast.Name("_"), _:
            at.target = placed(ast.Name(source.names.temporary("item", at), ast.Store()), at.target)
            return for_(at, source)
        case ast.Name(name), ast.Call(ast.Attribute(ast.Name("ops"), "count"), [_, _, _] as n, []):
            # The compiler writes a range for three integers in plain number blocks.
            typed = all(typed_integer(each) is not None for each in n)
            first, last = map(source.value, n[:2])
            step = computed(n[2], source) if typed else source.value(n[2])
            body = source.stack(at.body)
            return source.block(at, "controls_for", VAR=name, FROM=first, TO=last, BY=step, DO=body)
        case ast.Name(), ast.Call(ast.Name("reversed"), [items], []):
            return source.stack(_reversed(at, items, source))
        case ast.Name(name), items:
            value, body = source.tried(listed(items)), source.stack(at.body)
            return source.block(at, "controls_forEach", VAR=name, LIST=value, DO=body)
        case ast.Tuple([first, second]), ast.Call(ast.Name("enumerate")) as call:
            return source.stack(_enumerate(at, first, second, call, source))
        case ast.Tuple(targets), ast.Call(ast.Name("zip"), lists, []) if (
            0 < len(lists) == len(targets)
        ):
            return source.stack(_zip(at, targets, lists, source))
    item = placed(ast.Name(source.names.temporary("item", at), ast.Store()), at.target)
    unpack = put(at.target, get(item.id), at.target)
    return source.stack([_loop(at, item, _rows(at.iter, at.target), [unpack])])


def _rows(items: ast.expr, target: ast.expr) -> ast.expr:
    """Items that are written out as tuples, only to be unpacked, are as good as lists."""
    if isinstance(items, ast.Tuple | ast.List) and isinstance(target, ast.Tuple | ast.List):
        return placed(ast.List(list(map(listed, items.elts)), ast.Load()), items)
    return items


def _range(at: ast.For, name: str, bounds: list[ast.expr], source: Source) -> Node:
    numbers = [number for each in bounds if (number := typed_integer(each)) is not None]
    if name == "_" and len(bounds) == 1:
        return _repeat(at, bounds[0], source)
    if name != "_" and len(numbers) == len(bounds) and (ends := _inclusive(numbers)):
        first, last, step = (source.block(at.iter, "math_number", NUM=each) for each in ends)
        body = source.stack(at.body)
        return source.block(at, "controls_for", VAR=name, FROM=first, TO=last, BY=step, DO=body)
    sockets = ("TO",) if len(bounds) == 1 else ("FROM", "TO", "BY")
    values = {socket: source.tried(each) for socket, each in zip(sockets, bounds, strict=False)}
    return source.block(at, "usher_count", VAR=name, DO=source.stack(at.body), **values)


def _inclusive(bounds: list[int]) -> tuple[int, int, int] | None:
    """The numbers for Blockly's "count with", if the compiler writes this very range for it."""
    first, stop, step = [0, *bounds, 1] if len(bounds) == 1 else [*bounds, 1][:3]
    last = stop - (1 if step > 0 else -1)
    shortest = 3 if step != 1 else 2 if first else 1
    if (
        step
        and len(bounds) == shortest
        and (first <= last) == (step > 0)
        and all(map(holds, (first, last, step)))
    ):
        return first, last, abs(step)
    return None


def _repeat(at: ast.For, times: ast.expr, source: Source) -> Node:
    match times:
        case ast.Call(ast.Name("int"), [number], []):
            value = source.tried(number)
            fits = value.output in ("number", "any") and value.type not in WHOLE
            if fits and not (value.type == "math_number" and isfinite(value.number)):
                return source.block(
                    at, "controls_repeat_ext", TIMES=value, DO=source.stack(at.body)
                )
    value, body = source.tried(times), source.stack(at.body)
    if value.type in WHOLE or (value.type == "math_number" and typed_integer(times) is not None):
        return source.block(at, "controls_repeat_ext", TIMES=value, DO=body)
    return source.block(at, "usher_count", VAR="_", TO=value, DO=body)


def _loop(at: ast.For, target: ast.expr, items: ast.expr, first: list[ast.stmt]) -> ast.stmt:
    """A loop in place of `at`, which does these steps before its body."""
    return placed(ast.For(target, items, [*first, *at.body], []), at)


def _advance(name: str, at: ast.expr) -> ast.stmt:
    return placed(ast.AugAssign(ast.Name(name, ast.Store()), ast.Add(), ast.Constant(1)), at)


def _length(items: ast.expr) -> ast.expr:
    return ast.Call(get("len"), [items], [])


def _stop_past_end(position: str, *lists: ast.expr) -> ast.stmt:
    """It measures them all, so that one that is no list fails even if another is empty."""
    lengths = list(map(_length, lists))
    end = ast.Call(get("min"), lengths, []) if lengths[1:] else lengths[0]
    test = ast.Compare(get(position), [ast.GtE()], [end])
    return placed(ast.If(test, [ast.Break()], []), lists[0])


def _with_positions(items: ast.expr) -> ast.expr:
    match items:
        case ast.Call(ast.Name("range")):
            return placed(ast.Call(get("list"), [items], []), items)
    return listed(items)


def _enumerate(
    at: ast.For, number: ast.expr, item: ast.expr, call: ast.Call, source: Source
) -> list[ast.stmt]:
    start: ast.expr
    match call:
        case ast.Call(_, [items], []):
            start = placed(ast.Constant(0), call)
        case ast.Call(_, [items, start], []) | ast.Call(_, [items], [ast.keyword("start", start)]):
            pass
        case _:
            raise source.refuse(call, "These are not its arguments.", "Write enumerate(items, 1).")
    if typed_integer(start) is None:
        why = "Blocks can count items only from a whole number that is written out."
        raise source.refuse(start, why, "Leave the start out, and add it to the count in the loop.")
    counter = source.names.temporary(f"next_{getattr(number, 'id', 'number').strip('_')}", call)
    steps = [put(number, get(counter), number), _advance(counter, number)]
    items = _rows(items, item)
    if not _in_any_order([number, item]):
        each = source.names.temporary("item", call)
        steps.append(put(item, get(each), item))
        item = placed(ast.Name(each, ast.Store()), item)
    return [put(counter, start, call), _loop(at, item, items, steps)]


def _in_any_order(targets: list[ast.expr]) -> bool:
    """Whether these are different variables, so that none can tell when another is set."""
    parts = [part for each in targets for part in ast.walk(each)]
    names = [part.id for part in parts if isinstance(part, ast.Name)]
    return len(set(names)) == len(names) and not any(type(p) is ast.Subscript for p in parts)


def _zip(
    at: ast.For, targets: list[ast.expr], lists: list[ast.expr], source: Source
) -> list[ast.stmt]:
    steps: list[ast.stmt] = []
    kept = [held(_with_positions(each), "items", steps, source) for each in lists]
    position = source.names.temporary("position", at.iter)
    steps.append(put(position, 0, at.iter))
    first = [_stop_past_end(position, *kept)]
    values: list[ast.expr] = [placed(ast.Subscript(e, get(position), ast.Load()), e) for e in kept]
    if not _in_any_order(targets):
        values = [held(each, "item", first, source) for each in values]
    first += (put(target, value, target) for target, value in zip(targets, values, strict=True))
    body = [*first, _advance(position, at.iter), *at.body]
    return [*steps, placed(ast.While(ast.Constant(True), body, []), at)]


def _reversed(at: ast.For, items: ast.expr, source: Source) -> list[ast.stmt]:
    minus_one = ast.UnaryOp(ast.USub(), ast.Constant(1))
    match items:
        case ast.Call(ast.Name("range"), [_] | [_, _] as bounds, []):
            steps: list[ast.stmt] = []
            if len(bounds) == 2 and any(has_effects(each, source) for each in bounds):
                bounds = [held(each, "bound", steps, source) for each in bounds]
            before = [ast.BinOp(each, ast.Sub(), ast.Constant(1)) for each in reversed(bounds)]
            ends = [*before, minus_one][:2]
            return [
                *steps,
                _loop(at, at.target, ast.Call(get("range"), [*ends, minus_one], []), []),
            ]
    items = _with_positions(items)
    if not any(has_effects(each, source) for each in at.body):
        backwards = ast.Subscript(items, ast.Slice(None, None, minus_one), ast.Load())
        return [_loop(at, at.target, backwards, [])]
    # The body may change the list, and Python's walk sees that.
    steps = []
    items = held(items, "items", steps, source)
    position = source.names.temporary("position", items)
    last = ast.BinOp(_length(items), ast.Sub(), ast.Constant(1))
    item = put(at.target, ast.Subscript(items, get(position), ast.Load()), at.target)
    places = ast.Call(get("range"), [last, minus_one, minus_one], [])
    first = [_stop_past_end(position, items), item]
    return [*steps, _loop(at, ast.Name(position, ast.Store()), places, first)]
