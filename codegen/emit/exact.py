"""The blocks that mean exactly what Python means. Each is written as that very Python."""

import re
from itertools import pairwise

from blocks.exact import INPUTS, numeral
from codegen.emit.code import Code, binary, call, collection, literal, method, power, subscript
from codegen.emit.page import one_line
from codegen.emit.writer import Writer, emits
from codegen.tree import LISTS, Node

_RANGE = ("usher_function", "range")
# What an f-string can hold on every Python that we support, with no escapes.
_FITS_A_FIELD = re.compile(r"""[^"'\\{}#:!]+""")
_FITS_A_PATTERN = re.compile(r'''"([^"'\\{}]+)"''')
_PLAIN_BOUND = re.compile(r"""-?(\w+|[0-9.e-]+)|"[^"]*\"""")

AFFIX_TESTS = ("startswith", "endswith")
"""Given a "create list with" block, these test for any of its texts, which takes a tuple."""


def _inputs(node: Node, out: Writer) -> list[Code]:
    return [out.value(node, name) for name in INPUTS if name in node.values]


def _listed(node: Node, out: Writer) -> list[Code]:
    return [out.value(node, f"ADD{n}") for n in range(node.items)]


@emits("usher_operator", form="equality")
def operator(node: Node, out: Writer) -> Code:
    sign, a = node.fields["OP"], out.value(node, "A")
    if sign.endswith(" set"):
        return binary(
            a, sign.removesuffix(" set"), collection("{}", _listed(node.values["B"], out))
        )
    holder = node.values["B"]
    if sign in ("in", "not in") and (holder.type, holder.fields.get("NAME")) == _RANGE:
        # Python need not count in order to tell.
        return binary(a, sign, call("range", *_inputs(holder, out)))
    b = out.value(node, "B")
    return power(a, b) if sign == "**" else binary(a, sign, b)


@emits("usher_truth")
def truth(node: Node, out: Writer) -> Code:
    """Where a condition is wanted, `Writer.value` writes the value alone."""
    return call("bool", out.value(node, "VALUE"))


@emits("usher_numeral")
def exact_number(node: Node, out: Writer) -> Code:
    return literal(numeral(node.fields["DIGITS"]))


@emits("usher_item")
def item(node: Node, out: Writer) -> Code:
    return subscript(out.value(node, "VALUE"), out.value(node, "INDEX"))


@emits("usher_slice")
def slice_(node: Node, out: Writer) -> Code:
    whole = out.value(node, "VALUE")
    names = ("START", "STOP", "STEP") if "STEP" in node.values else ("START", "STOP")
    bounds = [out.value(node, name) if name in node.values else None for name in names]
    gap = " " * any(each and not _PLAIN_BOUND.fullmatch(one_line(each)) for each in bounds)
    parts: list[Code | str] = [bounds[0] or ""]
    for before, bound in pairwise(bounds):
        parts += (f"{gap if before else ''}:{gap if bound else ''}", bound or "")
    return subscript(whole, *parts)


@emits("usher_function")
def function(node: Node, out: Writer) -> Code:
    name, inputs = node.fields["NAME"], _inputs(node, out)
    if name == "range":
        return call("list", call("range", *inputs))
    if name == "sorted_reverse":
        return call("sorted", *inputs, "reverse=True")
    return call(out.use(name) if "." in name else name, *inputs)


@emits("usher_method", "usher_change_list")
def method_(node: Node, out: Writer) -> Code:
    owner, name = out.value(node, "VALUE"), node.fields["NAME"]
    if name == "sort_reverse":
        return method(owner, "sort", Code("reverse=True"))
    if name in AFFIX_TESTS and node.values["A"].type in LISTS:
        texts = _listed(node.values["A"], out)
        if len(texts) == 1:
            return method(owner, name, Code("(", Code(texts[0], ","), ")", layout="group"))
        return method(owner, name, collection("()", texts))
    return method(owner, name, *_inputs(node, out))


@emits("usher_set_item")
def set_item(node: Node, out: Writer) -> Code:
    place = subscript(out.value(node, "LIST"), out.value(node, "INDEX"))
    return Code(place, f" {node.fields['OP']} ", out.value(node, "TO"))


@emits("usher_format")
def formatted(node: Node, out: Writer) -> Code:
    value, conversion = out.value(node, "VALUE"), node.fields["AS"]
    pattern = [out.value(node, "SPEC")] if "SPEC" in node.values else []
    suffix = _field_suffix(conversion, *pattern)
    if suffix and _FITS_A_FIELD.fullmatch(text := one_line(value)):
        return Code(f'f"{{{text}{suffix}}}"')
    return call("format", value if conversion == "value" else call(conversion, value), *pattern)


def _field_suffix(conversion: str, pattern: Code | None = None) -> str:
    """What follows the value in an f-string's braces, or "" if it is not written as an f-string."""
    mark = "" if conversion == "value" else f"!{conversion[0]}"
    if pattern is None:
        return mark if conversion == "repr" else ""
    typed = _FITS_A_PATTERN.fullmatch(one_line(pattern))
    return f"{mark}:{typed[1]}" if typed else ""


def replacement_field(code: Code) -> str:
    """The braces of a "formatted" block's code, or "" if that is no f-string."""
    first = code.parts[0]
    return first[2:-1] if isinstance(first, str) and first.startswith('f"') else ""
