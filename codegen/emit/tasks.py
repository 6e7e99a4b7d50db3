"""The blocks for a status that waits for people. Each is a call on a `LongPass`."""

from blocks.tasks import PARTS
from codegen.emit.code import Code, call, literal
from codegen.emit.process import keywords
from codegen.emit.writer import Writer, emits
from codegen.tree import Node


@emits("usher_offer")
def offer(node: Node, out: Writer) -> Code:
    return call("ticket.offer", out.value(node, "GROUP"))


@emits("usher_assign")
def assign(node: Node, out: Writer) -> Code:
    return call("ticket.assign", out.value(node, "PERSON"))


@emits("usher_set_due")
def set_due(node: Node, out: Writer) -> Code:
    return call("ticket.set_due", out.value(node, "TIME"))


@emits("usher_remind")
def remind(node: Node, out: Writer) -> Code:
    return call("ticket.remind", out.value(node, "TIME"), *keywords(node, out, "TEXT", "KEY"))


@emits("usher_escalate")
def escalate(node: Node, out: Writer) -> Code:
    options = keywords(node, out, "GROUP", "PERSON", "KEY")
    return call("ticket.escalate", out.value(node, "TIME"), *options)


@emits("usher_wait_people")
def wait_people(node: Node, out: Writer) -> Code:
    return call("ticket.wait_for_people")


@emits("usher_assignee")
def assignee(node: Node, out: Writer) -> Code:
    return call("ticket.assignee", literal(PARTS[node.fields["PART"]]))


@emits("usher_made_by")
def made_by(node: Node, out: Writer) -> Code:
    return call("ticket.made_by", literal(node.fields["STEP"]), literal(PARTS[node.fields["PART"]]))


@emits("usher_task_link")
def task_link(node: Node, out: Writer) -> Code:
    return call("ticket.task_link")
