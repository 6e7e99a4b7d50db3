"""Logic, loops, variables and calls."""

import math

from codegen.emit.code import (
    Binds,
    Code,
    at_least,
    awaited,
    binary,
    call,
    literal,
    negation,
)
from codegen.emit.writer import Writer, emits
from codegen.tree import CALLS, COMPARISONS, GETS, IFS, SETS, Node

WHOLE = ("math_round", "lists_length", "text_length")
"""The blocks that are sure to give an integer."""


def number_in(node: Node, socket: str, default: int) -> int | float | None:
    """The finite number that is typed into a socket, if that is what it holds."""
    child = node.values.get(socket)
    if child is None:
        return default
    return child.number if child.type == "math_number" and math.isfinite(child.number) else None


def whole(node: Node, out: Writer, socket: str) -> Code:
    """The number in a filled socket, without its fraction."""
    value = out.value(node, socket)
    held = node.values[socket]
    is_python = held.type == "usher_function" and "B" not in held.values
    already = held.type in WHOLE or (is_python and held.fields["NAME"] in ("len", "round"))
    return value if already else call("int", value)


@emits(*IFS, form="if")
def if_(node: Node, out: Writer) -> None:
    for n in range(node.items):
        header = Code("elif " if n else "if ", out.value(node, f"IF{n}", False))
        out.suite(header, node.stacks[f"DO{n}"])
    if node.stacks["ELSE"]:
        out.suite(Code("else"), node.stacks["ELSE"])


@emits("logic_boolean")
def boolean(node: Node, out: Writer) -> Code:
    return literal(node.fields["BOOL"] == "TRUE")


@emits("logic_null")
def null(node: Node, out: Writer) -> Code:
    return literal(None)


@emits("logic_compare", form="equality")
def compare(node: Node, out: Writer) -> Code:
    operator = COMPARISONS[node.fields["OP"]]
    a, b = out.value(node, "A", 0), out.value(node, "B", 0)
    if operator in ("==", "!=") and any(v.type == "logic_null" for v in node.values.values()):
        operator = "is" if operator == "==" else "is not"
    return binary(a, operator, b)


@emits("logic_operation")
def operation(node: Node, out: Writer) -> Code:
    operator = node.fields["OP"].lower()
    # One empty socket leaves the answer to the other; two make it false.
    neutral = operator == "and" and bool(node.values)
    return binary(out.value(node, "A", neutral), operator, out.value(node, "B", neutral))


@emits("logic_negate")
def negate(node: Node, out: Writer) -> Code:
    return negation(out.value(node, "BOOL", True))


@emits("logic_ternary")
def ternary(node: Node, out: Writer) -> Code:
    then, test, otherwise = (
        at_least(Binds.OR, out.value(node, socket, default))
        for socket, default in (("THEN", None), ("IF", False), ("ELSE", None))
    )
    return Code(then, "if", test, "else", otherwise, binds=Binds.TERNARY, layout="chain")


@emits("controls_repeat", "controls_repeat_ext")
def repeat(node: Node, out: Writer) -> None:
    if node.type == "controls_repeat":
        # Blockly's field rounds its number, and has a floor.
        times = literal(math.floor(min(max(node.number, 0), 1e18) + 0.5))
    elif (typed := number_in(node, "TIMES", 0)) is not None:
        times = literal(int(typed))
    else:
        times = whole(node, out, "TIMES")
    out.suite(Code("for _ in ", call("range", times)), node.stacks["DO"])


@emits("controls_whileUntil")
def while_(node: Node, out: Writer) -> None:
    test = out.value(node, "BOOL", False)
    until = node.fields["MODE"] == "UNTIL"
    out.suite(Code("while ", negation(test) if until else test), node.stacks["DO"])


@emits("controls_for")
def count(node: Node, out: Writer) -> None:
    sockets = (("FROM", 0), ("TO", 0), ("BY", 1))
    first, last, step = (number_in(node, *each) for each in sockets)
    if isinstance(first, int) and isinstance(last, int) and isinstance(step, int):
        sign = 1 if first <= last else -1
        bounds = [first, last + sign, sign * abs(step)]
        if bounds[2] == 1:
            bounds = bounds[:2] if first else bounds[1:2]
        numbers = call("range", *map(literal, bounds))
    else:
        numbers = out.op("count", *[out.value(node, *each) for each in sockets])
    out.suite(Code(f"for {out.variable(node)} in ", numbers), node.stacks["DO"])


@emits("controls_forEach")
def for_each(node: Node, out: Writer) -> None:
    items = out.value(node, "LIST", Code("[]"))
    out.suite(Code(f"for {out.variable(node)} in ", items), node.stacks["DO"])


@emits("controls_flow_statements")
def leave_loop(node: Node, out: Writer) -> Code:
    return Code("break" if node.fields["FLOW"] == "BREAK" else "continue")


@emits(*GETS)
def get(node: Node, out: Writer) -> Code:
    return Code(out.variable(node))


@emits(*SETS)
def set_(node: Node, out: Writer) -> Code:
    return Code(f"{out.variable(node)} = ", out.value(node, "VALUE", 0))


@emits(*CALLS)
def call_function(node: Node, out: Writer) -> Code:
    function = out.analysis.function(node)
    assert function is not None
    name = function.fields["NAME"]
    code = call(out.functions[name], *[out.value(node, f"ARG{n}") for n in range(node.items)])
    return awaited(code) if name in out.analysis.asynchronous else code


@emits("procedures_ifreturn", form="if")
def if_return(node: Node, out: Writer) -> None:
    out.line("if ", out.value(node, "CONDITION", False), ":")
    out.page.level += 1
    if "VALUE" in node.sockets:
        out.line("return ", out.value(node, "VALUE"))
    else:
        out.line("return")
    out.page.level -= 1
