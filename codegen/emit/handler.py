"""Usher's own blocks. All that touches the ticket is a call on the pass."""

from functools import partial

from blocks.handler import SECONDS_IN
from blocks.model import Number, Text, Value
from codegen.emit.code import Code, awaited, binary, call, collection, literal
from codegen.emit.writer import EMITTERS, Writer, emits
from codegen.spellings import READERS, SIMPLE, Spelling, tidied
from codegen.tree import Node, arguments_of


def arguments(node: Node, out: Writer) -> list[Code]:
    """The dictionary of a block's arguments, if it has any."""
    pairs = [
        Code(literal(each.fields["NAME"]), ": ", out.value(each, "VALUE"))
        for each in arguments_of(node)
    ]
    return [collection("{}", pairs)] if pairs else []


def as_spelt(spelling: Spelling, node: Node, out: Writer) -> Code:
    name = spelling.name if spelling.name.startswith("ticket.") else out.use(spelling.name)
    if spelling.parameters is None:
        return Code(name)
    given: list[Code] = []
    for parameter, own in spelling.parameters.items():
        match spelling.part(parameter):
            case Value("ARGUMENTS"):
                given += arguments(node, out)
            case Value(optional=True):
                given += [Code(f"{parameter}=", out.value(node, own))] if own in node.values else []
            case Value():
                given.append(out.value(node, own))
            case Text() as part:
                given.append(literal(tidied(part, node.fields[own])))
            case Number():
                given.append(literal(node.number))
            case _:
                given.append(literal(spelling.words.get(node.fields[own], node.fields[own])))
    return awaited(call(name, *given)) if node.spec.awaited else call(name, *given)


EMITTERS.update({each.type: partial(as_spelt, each) for each in SIMPLE})


@emits("usher_refused_with", form="equality")
def refused_with(node: Node, out: Writer) -> Code:
    return binary(Code("ticket.refusal"), "==", literal(node.fields["CODE"]))


@emits("usher_context")
def context(node: Node, out: Writer) -> Code:
    field = out.analysis.context[node.fields["FIELD"]]
    return call(READERS.get(field.type, "ticket.field"), literal(field.name))


@emits("usher_duration")
def duration(node: Node, out: Writer) -> Code:
    amount, unit = out.value(node, "AMOUNT"), SECONDS_IN[node.fields["UNIT"]]
    return amount if unit == 1 else binary(amount, "*", literal(unit))
