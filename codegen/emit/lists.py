"""Lists, and the positions that lists and texts share. Authors count from 1."""

from codegen.emit.code import (
    Code,
    binary,
    call,
    collection,
    literal,
    method,
    negation,
    negative,
    subscript,
)
from codegen.emit.control import number_in, whole
from codegen.emit.writer import Writer, emits
from codegen.tree import Node

SORT_KEYS = {"NUMERIC": "numeric", "TEXT": "alphabetic", "IGNORE_CASE": "ignoring_case"}


def _list(node: Node, out: Writer, socket: str) -> Code:
    return out.value(node, socket, Code("[]"))


def _index(node: Node, out: Writer, suffix: str = "") -> Code:
    where = node.fields[f"WHERE{suffix}"]
    if where in ("FIRST", "LAST"):
        return literal(0 if where == "FIRST" else -1)
    if (typed := number_in(node, f"AT{suffix}", 1)) is not None:
        return literal(int(typed) - 1 if where == "FROM_START" else -int(typed))
    position = out.op("position", out.value(node, f"AT{suffix}"))
    return binary(position, "-", literal(1)) if where == "FROM_START" else negative(position)


def _stop(node: Node, out: Writer) -> Code | str:
    where, typed = node.fields["WHERE2"], number_in(node, "AT2", 1)
    if where == "LAST":
        return ""
    if typed is None:
        return out.op("up_to" if where == "FROM_START" else "up_to_last", out.value(node, "AT2"))
    if where == "FROM_START":
        return literal(int(typed))
    return literal(1 - int(typed)) if int(typed) > 1 else ""


def item(node: Node, out: Writer, sequence: Code) -> Code:
    if node.fields["WHERE"] == "RANDOM":
        return call(f"{out.random()}.choice", sequence)
    return subscript(sequence, _index(node, out))


def part(node: Node, out: Writer, sequence: Code) -> Code:
    index, stop = _index(node, out, "1"), _stop(node, out)
    start = "" if index.parts == ("0",) else index
    spaced = any(isinstance(each, Code) and len(each.parts) > 1 for each in (start, stop))
    colon = f"{' ' if spaced and start else ''}:{' ' if spaced and stop else ''}"
    return subscript(sequence, start, colon, stop)


@emits("lists_create_empty", "lists_create_with")
def create(node: Node, out: Writer) -> Code:
    return collection("[]", [out.value(node, f"ADD{n}") for n in range(node.items)])


@emits("lists_repeat")
def repeat(node: Node, out: Writer) -> Code:
    one = collection("[]", [out.value(node, "ITEM")])
    typed = number_in(node, "NUM", 0)
    times = whole(node, out, "NUM") if typed is None else literal(int(typed))
    return binary(one, "*", times)


@emits("lists_length", "text_length")
def length(node: Node, out: Writer) -> Code:
    return call("len", out.value(node, "VALUE", "" if node.type == "text_length" else Code("[]")))


@emits("lists_isEmpty", "text_isEmpty")
def is_empty(node: Node, out: Writer) -> Code:
    return negation(call("len", _list(node, out, "VALUE")))


@emits("lists_indexOf")
def find(node: Node, out: Writer) -> Code:
    name = "find_first" if node.fields["END"] == "FIRST" else "find_last"
    return out.op(name, out.value(node, "VALUE", ""), _list(node, out, "FIND"))


@emits("lists_getIndex")
def get(node: Node, out: Writer) -> Code:
    items, where = _list(node, out, "VALUE"), node.fields["WHERE"]
    if node.fields["MODE"] == "GET":
        return item(node, out, items)
    if where == "RANDOM":
        return out.op("remove_random", out.random(), items)
    return method(items, "pop") if where == "LAST" else method(items, "pop", _index(node, out))


@emits("lists_setIndex")
def put(node: Node, out: Writer) -> Code:
    items, value = _list(node, out, "LIST"), out.value(node, "TO")
    mode, where = node.fields["MODE"], node.fields["WHERE"]
    if where == "RANDOM":
        return out.op(f"{mode.lower()}_random", out.random(), items, value)
    if mode == "SET":
        return Code(subscript(items, _index(node, out)), " = ", value)
    if where == "LAST":
        return method(items, "append", value)
    return method(items, "insert", _index(node, out), value)


@emits("lists_getSublist")
def sublist(node: Node, out: Writer) -> Code:
    return part(node, out, _list(node, out, "LIST"))


@emits("lists_sort")
def sort(node: Node, out: Writer) -> Code:
    options = ["key=" + out.use(f"ops.{SORT_KEYS[node.fields['TYPE']]}")]
    if node.fields["DIRECTION"] == "-1":
        options.append("reverse=True")
    return call("sorted", _list(node, out, "LIST"), *options)


@emits("lists_split")
def split(node: Node, out: Writer) -> Code:
    if node.fields["MODE"] == "JOIN":
        return out.op("join_with", out.value(node, "DELIM", ""), _list(node, out, "INPUT"))
    delimiter = [out.value(node, "DELIM")] if "DELIM" in node.values else []
    return out.op("split", out.value(node, "INPUT", ""), *delimiter)


@emits("lists_reverse")
def reverse(node: Node, out: Writer) -> Code:
    return out.op("reverse", _list(node, out, "LIST"))
