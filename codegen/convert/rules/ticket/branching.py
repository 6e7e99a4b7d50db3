"""Waits and outside calls, whose blocks have a stack for each way in which they can end.

An `if` on `ticket.arrived` or `ticket.last_call.result` becomes those stacks if it is as the
emitter writes it. Any other stays an "if" below the block, so that it is written back as it was.
"""

import ast
from collections.abc import Sequence
from copy import copy

from blocks.process import CALL_RESULTS
from codegen.convert.rules.idioms import dotted
from codegen.convert.rules.ticket.uses import Use, called, fixed_text, text_in, the_call
from codegen.convert.source import Source, Tier, reads
from codegen.diagnostics import quoted
from codegen.tree import Node

WAITS = ("ticket.wait_for", "ticket.wait_for_children")
_EITHER = ("ARRIVED", "OTHER_ARRIVED", "TIMEOUT")


def waited(test: ast.expr) -> tuple[ast.expr, bool] | None:
    """The wait that a condition consists of, and whether it is negated."""
    negated = False
    while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test, negated = test.operand, not negated
    return (test, negated) if called(test) in WAITS else None


def is_own_block(test: ast.expr) -> bool:
    """Whether an `if` or `elif` with this condition is one of Usher's blocks, and no "if"."""
    return waited(test) is not None or called(test) == "ticket.begin_once"


def _wait(at: ast.expr, source: Source) -> Node:
    """The block of a wait, with nothing in its stacks."""
    call = copy(the_call(at, source))
    events = call.args if called(at) == "ticket.wait_for" else []
    if len(events) > 2 or (len(events) == 2 and fixed_text(events[1], source) is None):
        raise source.refuse(
            events[-1],
            "A wait is for one or two events, each a fixed text.",
            "Give a key or a deadline by name, as `key=…` or `deadline=…`.",
        )
    if len(events) < 2:
        return Use.of(call, source).block()
    call.args = events[:1]
    return Use.of(call, source).block(
        "usher_wait_either", OTHER=text_in(events[1], "event", source)
    )


def _two_ways(wait: Node, ended: list[Node], late: list[Node], source: Source) -> list[Node]:
    if "OTHER" not in wait.fields:
        wait.stacks.update(zip(wait.stacks, (ended, late), strict=True))
        return [wait]
    if not ended:
        wait.stacks["TIMEOUT"] = late
        return [wait]
    at = source.origins[wait]
    event, nothing = source.block(at, "usher_arrived"), source.block(at, "text", TEXT="")
    test = source.block(at, "logic_compare", OP="NEQ", A=event, B=nothing)
    return [wait, source.block(at, "controls_if", 1, IF0=test, DO0=ended, ELSE=late)]


@reads(ast.If, tier=Tier.TICKET)
def tested_wait(at: ast.If, source: Source) -> list[Node] | None:
    if not (found := waited(at.test)):
        return None
    wait = _wait(found[0], source)
    source.origins[wait] = at
    then, otherwise = source.stack(at.body), source.stack(at.orelse)
    ended, late = (otherwise, then) if found[1] else (then, otherwise)
    return _two_ways(wait, ended, late, source)


@reads(ast.Assign, ast.AnnAssign, ast.Return, tier=Tier.TICKET)
def kept_wait(at: ast.Assign | ast.AnnAssign | ast.Return, source: Source) -> list[Node] | None:
    """A wait whose answer is assigned or returned: each stack does that with True or False."""
    if not (found := at.value and waited(at.value)):
        return None

    def giving(value: bool) -> list[Node]:
        statement = copy(at)
        statement.value = ast.copy_location(ast.Constant(value), at)
        return source.stack([statement])

    wait, negated = _wait(found[0], source), found[1]
    late = giving(negated) if "DEADLINE" in wait.values else []
    return _two_ways(wait, giving(not negated), late, source)


@reads(ast.Expr, tier=Tier.TICKET)
def bare_wait(at: ast.Expr, source: Source) -> Node | None:
    if called(at) not in WAITS:
        return None
    wait = _wait(at.value, source)
    if len(set(wait.picked("events"))) == 2:
        values = (*wait.picked("events"), "")
        stacks = _by_value("ticket.arrived", values, at, source)
        # Of an event that is named twice, the emitter writes the second stack.
        for name, value in reversed(list(zip(_EITHER, values, strict=True))):
            wait.stacks[name] = stacks.pop(value, [])
    return wait


@reads(ast.Expr, tier=Tier.TICKET)
def outside_call(at: ast.Expr, source: Source) -> Node | None:
    if called(at) != "ticket.call":
        return None
    use = Use.of(at.value, source)
    handled = _handled(use.given.get("handles"), source)
    node = use.block()
    if handled:
        stacks = _by_value("ticket.last_call.result", ("ok", *handled), at, source)
        node.stacks["OK"] = stacks.get("ok", [])
        for result in handled:
            node.stacks[result.upper()] = stacks.get(result) or [source.block(at, "usher_go_on")]
    return node


def _handled(at: ast.expr | None, source: Source) -> list[str]:
    if at is None:
        return []
    instead = 'Write `handles=["error"]`, `["failed"]` or `["error", "failed"]`.'
    if not isinstance(at, ast.List | ast.Tuple):
        raise source.refuse(at, "`handles` must be a list that is written out.", instead)
    results = [text_in(each, "result", source) for each in at.elts]
    for each, result in zip(at.elts, results, strict=True):
        if result not in CALL_RESULTS:
            raise source.refuse(each, f"A call never ends as {quoted(result)}.", instead)
    return [each for each in CALL_RESULTS[1:] if each in results]


def _by_value(
    subject: str, values: Sequence[str], above: ast.stmt, source: Source
) -> dict[str, list[Node]]:
    """Takes the next statement if it only tests `subject` for some of the values, in order."""
    first = source.following[0] if source.following else None
    # What stands between the two lines is a comment, which needs a block to be on.
    if first is None or any(map(str.strip, source.lines[above.end_lineno : first.lineno - 1])):
        return {}
    bodies: dict[str, list[ast.stmt]] = {}
    rest = [first]
    while rest:
        match rest:
            case [ast.If(ast.Compare(left, [ast.Eq()], [ast.Constant(str(value))])) as branch] if (
                dotted(left) == subject
                and value in values
                and branch.col_offset == first.col_offset
                and not all(isinstance(each, ast.Pass) for each in branch.body)
            ):
                bodies[value], rest = branch.body, branch.orelse
                values = values[values.index(value) + 1 :]
            case _:
                return {}
    source.following.popleft()
    return {value: source.stack(body) for value, body in bodies.items()}
