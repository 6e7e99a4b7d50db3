"""Pieces of Python that know their precedence, their block, and where they may be broken.

A `str` among the parts is source. An author's text gets in only through `literal` and `escape`.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import Literal

from codegen.diagnostics import printable
from codegen.tree import Node


class Binds(IntEnum):
    """How tightly an expression holds together."""

    TERNARY = 1
    OR = 2
    AND = 3
    NOT = 4
    COMPARISON = 5
    SUM = 6
    PRODUCT = 7
    SIGN = 8
    POWER = 9
    AWAIT = 10
    NUMERAL = 11
    ATOM = 12


Layout = Literal["row", "chain", "arguments", "items", "group"]
"""How a piece breaks when it is too wide.

A `row` breaks only within its parts. A `chain` alternates operands and operators, and breaks
before each operator. The others are an opening bracket, what it holds, and a closing bracket.
"""

_OPERATORS = {
    "or": Binds.OR,
    "and": Binds.AND,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "is", "is not"), Binds.COMPARISON),
    **dict.fromkeys(("in", "not in"), Binds.COMPARISON),
    **dict.fromkeys("+-", Binds.SUM),
    **dict.fromkeys(("*", "/", "//", "%"), Binds.PRODUCT),
}


class Code:
    """A piece of Python. `width` is its length on one line, and `brackets` how deeply it nests."""

    __slots__ = ("binds", "brackets", "layout", "node", "parts", "width")

    def __init__(
        self, *parts: "Code | str", binds: Binds = Binds.ATOM, layout: Layout = "row"
    ) -> None:
        self.parts = parts
        self.binds = binds
        self.layout = layout
        self.node: Node | None = None
        width = brackets = 0
        for part in parts:
            if isinstance(part, str):
                width += len(part)
            else:
                width += part.width
                brackets = max(brackets, part.brackets)
        if layout == "chain":
            width += len(parts) - 1
        elif layout != "row":
            width += 2 * max(0, len(parts) - 3)
            brackets += 1
        self.width: int = width
        self.brackets: int = brackets


def escape(text: str, quote: str) -> str:
    return printable(text.replace("\\", "\\\\").replace(quote, f"\\{quote}"))


def quote_for(text: str) -> str:
    return "'" if text.count('"') > text.count("'") else '"'


def literal(value: str | float | None) -> Code:
    if isinstance(value, str):
        quote = quote_for(value)
        return Code(f"{quote}{escape(value, quote)}{quote}")
    if value is None or isinstance(value, bool):
        return Code(repr(value))
    digits = repr(value).replace("e+", "e").replace("inf", 'float("inf")')
    return Code(digits, binds=Binds.SIGN if value < 0 else Binds.NUMERAL)


def at_least(binds: int, code: Code) -> Code:
    """The code, in brackets if it binds less tightly than this."""
    return code if code.binds >= binds else Code("(", code, ")", layout="group")


def call(function: Code | str, *arguments: Code | str) -> Code:
    return Code(function, Code("(", *arguments, ")", layout="arguments"))


def method(owner: Code, name: str, *arguments: Code) -> Code:
    return call(Code(at_least(Binds.ATOM, owner), f".{name}"), *arguments)


def subscript(owner: Code, *index: Code | str) -> Code:
    return Code(at_least(Binds.ATOM, owner), Code("[", Code(*index), "]", layout="group"))


def collection(brackets: str, items: Iterable[Code]) -> Code:
    return Code(brackets[0], *items, brackets[1], layout="items")


def binary(left: Code, operator: str, right: Code) -> Code:
    binds = _OPERATORS[operator]
    # Python would read a < b < c as two comparisons.
    left = at_least(binds + (binds == Binds.COMPARISON), left)
    if operator == "or":
        # Not every reader knows that `and` binds tighter.
        left, right = (at_least(Binds.NOT, e) if e.binds == Binds.AND else e for e in (left, right))
    right = at_least(binds + (operator not in ("and", "or")), right)
    return Code(left, operator, right, binds=binds, layout="chain")


def power(base: Code, exponent: Code) -> Code:
    base, exponent = at_least(Binds.AWAIT, base), at_least(Binds.SIGN, exponent)
    simple = all(len(each.parts) == 1 for each in (base, exponent))
    return Code(base, "**" if simple else " ** ", exponent, binds=Binds.POWER)


def negative(code: Code) -> Code:
    return Code("-", at_least(Binds.POWER, code), binds=Binds.SIGN)


def negation(code: Code) -> Code:
    return Code("not ", at_least(Binds.SUM, code), binds=Binds.NOT)


def awaited(code: Code) -> Code:
    return Code("await ", code, binds=Binds.AWAIT)
