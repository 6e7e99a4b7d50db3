"""The blocks of business calendars."""

from codegen.emit.code import Code, call, literal
from codegen.emit.writer import Writer, emits
from codegen.tree import Node


@emits("usher_working_after")
def working_after(node: Node, out: Writer) -> Code:
    amount, unit = out.value(node, "AMOUNT"), literal(node.fields["UNIT"])
    time, calendar = out.value(node, "TIME"), literal(node.fields["CALENDAR"])
    return call("ticket.working_after", amount, unit, time, calendar)


@emits("usher_is_working_time")
def is_working_time(node: Node, out: Writer) -> Code:
    return call("ticket.is_working_time", out.value(node, "TIME"), literal(node.fields["CALENDAR"]))
