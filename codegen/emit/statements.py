"""The statements that Python has and Blockly's own blocks lack."""

from codegen.emit.code import Code, call
from codegen.emit.writer import Writer, emits
from codegen.tree import CALLS, DECLARE, Node


@emits("usher_return")
def return_(node: Node, out: Writer) -> Code:
    return Code("return ", out.value(node, "VALUE")) if node.values else Code("return")


@emits("usher_count")
def count(node: Node, out: Writer) -> None:
    bounds = [out.value(node, "TO")]
    if len(node.values) > 1:
        bounds.insert(0, out.value(node, "FROM", 0))
    if "BY" in node.values:
        bounds.append(out.value(node, "BY"))
    variable = "_" if out.analysis.counts_unseen(node) else out.variable(node)
    out.suite(Code(f"for {variable} in ", call("range", *bounds)), node.stacks["DO"])


@emits("usher_update")
def update(node: Node, out: Writer) -> Code:
    return Code(f"{out.variable(node)} {node.fields['OP']}= ", out.value(node, "VALUE"))


@emits("usher_exactly")
def exactly(node: Node, out: Writer) -> Code:
    return out.op("exactly", out.value(node, "VALUE"), out.value(node, "COUNT"))


@emits(DECLARE)
def declare(node: Node, out: Writer) -> None:
    """It has no line: what it does is to keep its variable out of the frame's lines."""


@emits("usher_discard")
def discard(node: Node, out: Writer) -> Code:
    return Code("" if node.values["VALUE"].type in CALLS else "_ = ", out.value(node, "VALUE"))
