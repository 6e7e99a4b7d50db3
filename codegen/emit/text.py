"""Text."""

from codegen.emit.code import Code, binary, call, escape, literal, method, quote_for, subscript
from codegen.emit.exact import replacement_field
from codegen.emit.lists import item, part
from codegen.emit.writer import Writer, emits
from codegen.tree import CALLS, GETS, Node, walk

TRIMS = {"BOTH": "strip", "LEFT": "lstrip", "RIGHT": "rstrip"}


def may_change_a_list(node: Node) -> bool:
    return any(each.type in CALLS or each.changes_a_list for each in walk([node]))


def _joined(node: Node, out: Writer, sockets: list[str], first: str | None = None) -> Code:
    """The texts of a variable, if `first` names one, and of these sockets."""
    filled = {name: node.values[name] for name in sockets if name in node.values}
    codes = {each: out.value(node, name) for name, each in filled.items()}
    fields = {each: _field(each, code) for each, code in codes.items() if each.type != "text"}
    if all(fields.values()):
        return _f_string(list(codes), fields, first)
    pieces = [*([Code(first)] if first else []), *codes.values()]
    if len(pieces) == 1:
        return call("str", *pieces)
    # Of two pieces, Blockly turns the first into text before it works out the second.
    if len(sockets) + bool(first) == 2 and may_change_a_list(filled[sockets[-1]]):
        return binary(call("str", pieces[0]), "+", call("str", pieces[1]))
    return out.op("join", *pieces)


def _field(piece: Node, code: Code) -> str:
    """A piece in an f-string's braces, or "" if it is not written there."""
    if piece.type in GETS:
        return f"{{{code.parts[0]}}}"
    return replacement_field(code) if piece.type == "usher_format" else ""


def _f_string(pieces: list[Node], fields: dict[Node, str], first: str | None) -> Code:
    words = "".join(each.fields["TEXT"] for each in pieces if each.type == "text")
    if not first and all(each.type == "text" for each in pieces):
        return literal(words)
    quote = quote_for(words)
    body = [f"{{{first}}}"] if first else []
    for each in pieces:
        if each.type == "text":
            body.append(escape(each.fields["TEXT"], quote).replace("{", "{{").replace("}", "}}"))
        else:
            body.append(fields[each])
    return Code(f"f{quote}{''.join(body)}{quote}")


@emits("text")
def text(node: Node, out: Writer) -> Code:
    return literal(node.fields["TEXT"])


@emits("text_join")
def join(node: Node, out: Writer) -> Code:
    return _joined(node, out, list(node.sockets))


@emits("text_append")
def append(node: Node, out: Writer) -> Code:
    name = out.variable(node)
    return Code(f"{name} = ", _joined(node, out, ["TEXT"], name))


@emits("text_indexOf")
def find(node: Node, out: Writer) -> Code:
    name = "find" if node.fields["END"] == "FIRST" else "rfind"
    index = method(out.value(node, "VALUE", ""), name, out.value(node, "FIND", ""))
    return binary(index, "+", literal(1))


@emits("text_charAt")
def letter(node: Node, out: Writer) -> Code:
    return item(node, out, out.value(node, "VALUE", ""))


@emits("text_getSubstring")
def substring(node: Node, out: Writer) -> Code:
    return part(node, out, out.value(node, "STRING", ""))


@emits("text_changeCase")
def change_case(node: Node, out: Writer) -> Code:
    case, value = node.fields["CASE"], out.value(node, "TEXT", "")
    if case == "TITLECASE":
        return out.op("title_case", value)
    return method(value, "upper" if case == "UPPERCASE" else "lower")


@emits("text_trim")
def trim(node: Node, out: Writer) -> Code:
    return method(out.value(node, "TEXT", ""), TRIMS[node.fields["MODE"]])


@emits("text_print", "usher_write")
def print_(node: Node, out: Writer) -> Code:
    value = out.value(node, "TEXT", "")
    if out.in_handler:
        return call("ticket.log", value)
    if node.type == "usher_write":
        return call("print", value, 'end=""')
    return call("print") if value.parts == ('""',) else call("print", value)


@emits("text_count")
def count(node: Node, out: Writer) -> Code:
    return method(out.value(node, "TEXT", ""), "count", out.value(node, "SUB", ""))


@emits("text_replace")
def replace(node: Node, out: Writer) -> Code:
    value, old, new = [out.value(node, socket, "") for socket in ("TEXT", "FROM", "TO")]
    return method(value, "replace", old, new)


@emits("text_reverse")
def reverse(node: Node, out: Writer) -> Code:
    return subscript(out.value(node, "TEXT", ""), "::-1")
