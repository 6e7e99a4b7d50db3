"""Usher's own blocks. All that touches the ticket is a call on the pass."""

from blocks.handler import SECONDS_IN
from codegen.emit.code import Code, awaited, binary, call, collection, literal
from codegen.emit.writer import Writer, emits
from codegen.tree import Node, arguments_of

_READERS = {"datetime": "ticket.date", "money": "ticket.money"}


def arguments(node: Node, out: Writer) -> list[Code]:
    """The dictionary of a block's arguments, if it has any."""
    pairs = [
        Code(literal(each.fields["NAME"]), ": ", out.value(each, "VALUE"))
        for each in arguments_of(node)
    ]
    return [collection("{}", pairs)] if pairs else []


@emits("usher_reason")
def reason(node: Node, out: Writer) -> Code:
    return call("ticket.reason", literal(node.fields["REASON"].strip()))


@emits("usher_attempt", "usher_require")
def action(node: Node, out: Writer) -> Code:
    function = "ticket.attempt" if node.spec.survives_refusal else "ticket.require"
    return awaited(call(function, literal(node.fields["ACTION"]), *arguments(node, out)))


@emits("usher_refusal")
def refusal(node: Node, out: Writer) -> Code:
    return Code("ticket.refusal")


@emits("usher_refused_with", form="equality")
def refused_with(node: Node, out: Writer) -> Code:
    return binary(Code("ticket.refusal"), "==", literal(node.fields["CODE"]))


@emits("usher_defer")
def defer(node: Node, out: Writer) -> Code:
    return call("ticket.defer", out.value(node, "SECONDS"))


@emits("usher_defer_until")
def defer_until(node: Node, out: Writer) -> Code:
    return call("ticket.defer_until", out.value(node, "TIME"))


@emits("usher_context")
def context(node: Node, out: Writer) -> Code:
    field = out.analysis.context[node.fields["FIELD"]]
    return call(_READERS.get(field.type, "ticket.field"), literal(field.name))


@emits("usher_setting")
def setting(node: Node, out: Writer) -> Code:
    return call("ticket.setting", literal(node.fields["NAME"]))


@emits("usher_json_field")
def json_field(node: Node, out: Writer) -> Code:
    return out.op("json_field", out.value(node, "VALUE"), literal(node.fields["PATH"].strip()))


@emits("usher_money")
def money(node: Node, out: Writer) -> Code:
    amount, currency = node.fields["AMOUNT"].strip(), node.fields["CURRENCY"].strip().upper()
    return call(out.use("Money"), literal(amount), literal(currency))


@emits("usher_currency")
def currency(node: Node, out: Writer) -> Code:
    return out.op("currency_of", out.value(node, "MONEY"))


@emits("usher_now")
def now(node: Node, out: Writer) -> Code:
    return Code("ticket.now")


@emits("usher_entered_plus")
def entered_plus(node: Node, out: Writer) -> Code:
    return call("ticket.entered_plus", out.value(node, "SECONDS"))


@emits("usher_is_due")
def is_due(node: Node, out: Writer) -> Code:
    return call("ticket.is_due", out.value(node, "TIME"))


@emits("usher_duration")
def duration(node: Node, out: Writer) -> Code:
    amount, unit = out.value(node, "AMOUNT"), SECONDS_IN[node.fields["UNIT"]]
    return amount if unit == 1 else binary(amount, "*", literal(unit))


@emits("usher_date_plus")
def date_plus(node: Node, out: Writer) -> Code:
    return out.op("date_plus", out.value(node, "TIME"), out.value(node, "SECONDS"))


@emits("usher_seconds_between")
def seconds_between(node: Node, out: Writer) -> Code:
    return out.op("seconds_between", out.value(node, "FROM"), out.value(node, "TO"))


@emits("usher_date")
def date(node: Node, out: Writer) -> Code:
    return out.op("to_date", out.value(node, "TEXT"))
