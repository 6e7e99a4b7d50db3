"""Blocks that mean exactly what a piece of Python means, where Blockly's own mean something else.

A dropdown's stored options are Python's own names. The editor shows plain words for them.
"""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from blocks.model import BlockType, Choice, Kind, Text, Value

CATEGORY = "Python"
INPUTS = ("A", "B", "C")
"""The sockets for what a function or a method is given, in order."""


class Operation(NamedTuple):
    """One option of a dropdown of functions or methods."""

    words: str
    """What follows a colon names the sockets, and diagrams leave it out."""
    gives: Kind | None
    least: int = 0
    most: int = 0
    """It takes from `least` to this many `INPUTS`."""


COMPARISONS = {
    "==": "=",
    "!=": "≠",
    "<": "<",
    "<=": "≤",
    ">": ">",
    ">=": "≥",
    "in": "is in",
    "not in": "is not in",
    "in set": "is in the set",
    "not in set": "is not in the set",
    "is": "is exactly",
    "is not": "is not exactly",
}
MEMBERSHIPS = ("in", "not in", "in set", "not in set")
_OPERATORS = {
    "+": "+",
    "-": "\N{MINUS SIGN}",
    "*": "\N{MULTIPLICATION SIGN}",
    "/": "÷",
    "//": "÷ (rounded down)",
    "%": "modulo",
    "**": "^",
    "and": "and then",
    "or": "or else",
    **COMPARISONS,
}
UPDATES = {
    "=": "set to",
    "+=": "increase by",
    "-=": "decrease by",
    "*=": "multiply by",
    "/=": "divide by",
    "//=": "divide (rounded down) by",
    "%=": "take modulo",
    "**=": "raise to",
}

FUNCTIONS = {
    "abs": Operation("absolute value of", "number", 1, 1),
    "int": Operation("whole number from", "number", 1, 1),
    "float": Operation("decimal number from", "number", 1, 1),
    "bool": Operation("true or false from", "boolean", 1, 1),
    "str": Operation("text from", "text", 1, 1),
    "repr": Operation("quoted text from", "text", 1, 1),
    "list": Operation("list from", "list", 1, 1),
    "round": Operation("rounded: number, decimal places", "number", 1, 2),
    "min": Operation("smallest of", "any", 1, 3),
    "max": Operation("largest of", "any", 1, 3),
    "sum": Operation("sum of: list, start", "any", 1, 2),
    "len": Operation("length of", "number", 1, 1),
    "sorted": Operation("sorted upwards", "list", 1, 1),
    "sorted_reverse": Operation("sorted downwards", "list", 1, 1),
    "range": Operation("numbers: end alone, or start, end, step", "list", 1, 3),
    "any": Operation("any is true of", "boolean", 1, 1),
    "all": Operation("all are true of", "boolean", 1, 1),
    "ord": Operation("code of the letter", "number", 1, 1),
    "chr": Operation("letter with the code", "text", 1, 1),
    "ops.number_or_zero": Operation("number, or else 0, from", "number", 1, 1),
    "math.trunc": Operation("whole part of", "number", 1, 1),
    "math.pow": Operation("decimal power: number, exponent", "number", 2, 2),
    "math.log": Operation("logarithm: number, base", "number", 1, 2),
    "math.log2": Operation("logarithm to base 2 of", "number", 1, 1),
    "math.isqrt": Operation("whole square root of", "number", 1, 1),
    "math.gcd": Operation("greatest common divisor of", "number", 2, 2),
    "math.hypot": Operation("hypotenuse of", "number", 2, 2),
    "math.isclose": Operation("nearly equal", "boolean", 2, 2),
    "math.sin": Operation("sine of radians", "number", 1, 1),
    "math.cos": Operation("cosine of radians", "number", 1, 1),
    "math.tan": Operation("tangent of radians", "number", 1, 1),
}

METHODS = {
    "startswith": Operation("starts with", "boolean", 1, 1),
    "endswith": Operation("ends with", "boolean", 1, 1),
    "isdigit": Operation("is all digits", "boolean"),
    "isdecimal": Operation("is all decimal digits", "boolean"),
    "isnumeric": Operation("is all numerals", "boolean"),
    "isalpha": Operation("is all letters", "boolean"),
    "isalnum": Operation("is all letters or digits", "boolean"),
    "isspace": Operation("is all spaces", "boolean"),
    "isupper": Operation("is in upper case", "boolean"),
    "islower": Operation("is in lower case", "boolean"),
    "upper": Operation("in upper case", "text"),
    "lower": Operation("in lower case", "text"),
    "casefold": Operation("without case", "text"),
    "swapcase": Operation("with its case swapped", "text"),
    "capitalize": Operation("with a capital first", "text"),
    "title": Operation("with a capital in each word", "text"),
    "strip": Operation("trimmed: letters", "text", 0, 1),
    "lstrip": Operation("trimmed at the start: letters", "text", 0, 1),
    "rstrip": Operation("trimmed at the end: letters", "text", 0, 1),
    "removeprefix": Operation("without the prefix", "text", 1, 1),
    "removesuffix": Operation("without the suffix", "text", 1, 1),
    "replace": Operation("replacing: old, new, times", "text", 2, 3),
    "zfill": Operation("padded with zeros to", "text", 1, 1),
    "ljust": Operation("aligned left: width, filler", "text", 1, 2),
    "rjust": Operation("aligned right: width, filler", "text", 1, 2),
    "center": Operation("centred: width, filler", "text", 1, 2),
    "split": Operation("split: at, times", "list", 0, 2),
    "rsplit": Operation("split from the end: at, times", "list", 0, 2),
    "splitlines": Operation("split into lines", "list"),
    "join": Operation("between the texts of", "text", 1, 1),
    "count": Operation("count of", "number", 1, 1),
    "find": Operation("place from 0, or -1: of, start", "number", 1, 2),
    "rfind": Operation("last place from 0, or -1, of", "number", 1, 1),
    "index": Operation("place from 0: of, start", "number", 1, 2),
    "copy": Operation("copied", "any"),
    "pop": Operation("take out the item (from 0, or the last)", "any", 0, 1),
    "get": Operation("entry: name, or else", "any", 1, 2),
}

CHANGES = {
    "extend": Operation("add all of", None, 1, 1),
    "append": Operation("add", None, 1, 1),
    "insert": Operation("insert: place from 0, item", None, 2, 2),
    "remove": Operation("remove the first", None, 1, 1),
    "pop": Operation("remove the item (from 0, or the last)", None, 0, 1),
    "clear": Operation("remove everything", None),
    "sort": Operation("sort upwards", None),
    "sort_reverse": Operation("sort downwards", None),
    "reverse": Operation("reverse the order", None),
}

OPERATIONS = {"usher_function": FUNCTIONS, "usher_method": METHODS, "usher_change_list": CHANGES}
"""For each block that has `INPUTS`, the options of its dropdown `NAME`."""


MAX_DIGITS = 309
"""As many as the largest number of a number block has, once its whole part is written out."""


def numeral(digits: str) -> int | float | None:
    """The number that an "exact number" block gives, or None if its text is not one."""
    digits = digits.strip()
    if len(digits) > MAX_DIGITS or not re.fullmatch(r"[0-9]+(\.[0-9]*)?(e[+-]?[0-9]+)?", digits):
        return None
    number = int(digits) if digits.isdigit() else float(digits)
    return None if number == math.inf else number


def _choice(name: str, words: Mapping[str, str]) -> Choice:
    return Choice(name, tuple(words), tuple(words.values()))


def _needed(name: str) -> Value:
    return Value(name, required=True)


def _call_parts(table: Mapping[str, Operation]) -> tuple[Choice | Value, ...]:
    """The dropdown, and each socket that some of its options take."""
    takers = ([name for name, each in table.items() if each.most > n] for n in range(len(INPUTS)))
    sockets = (
        Value(socket, optional=True, when=("NAME", *names))
        for socket, names in zip(INPUTS, takers, strict=True)
        if names
    )
    return _choice("NAME", {name: each.words for name, each in table.items()}), *sockets


def _outputs(table: Mapping[str, Operation]) -> dict[tuple[str, str], Kind | None]:
    return {("NAME", name): each.gives for name, each in table.items()}


EXACT = (
    BlockType(
        "usher_operator",
        "operator",
        CATEGORY,
        (_needed("A"), _choice("OP", _OPERATORS), _needed("B")),
        output="any",
        output_when={("OP", sign): "boolean" for sign in COMPARISONS},
        message="%1 %2 %3",
        help='Python\'s operator, on values of any kind: + also joins texts or lists, "is in" looks'
        ' in a list or a text, and "or else" gives the first value unless it counts as false.',
    ),
    BlockType(
        "usher_truth",
        "counts as true",
        CATEGORY,
        (_needed("VALUE"),),
        output="boolean",
        message="%1 counts as true",
        help="Lets any value be a condition. Null, false, 0, an empty text and an empty list count"
        " as false.",
    ),
    BlockType(
        "usher_numeral",
        "exact number",
        CATEGORY,
        (Text("DIGITS", "2.0"),),
        output="number",
        message="exactly %1",
        wording="{DIGITS}",
        help="A number that the plain number block would change: 2.0 stays a decimal number, and a"
        " long whole number keeps all its digits.",
    ),
    BlockType(
        "usher_item",
        "item from 0",
        CATEGORY,
        (_needed("VALUE"), _needed("INDEX")),
        output="any",
        message="in %1 item (from 0) %2",
        wording="item {INDEX} (from 0) of {VALUE}",
        help="An item of a list, a letter of a text, or a named entry of JSON. The first is 0, and"
        " the last is -1.",
    ),
    BlockType(
        "usher_slice",
        "part from 0",
        CATEGORY,
        (_needed("VALUE"), *(Value(name, optional=True) for name in ("START", "STOP", "STEP"))),
        output="any",
        message="in %1 part (from 0) starting at %2 ending before %3 step %4",
        wording="part (from 0) of {VALUE}[ starting at {START}][ ending before {STOP}][ by {STEP}]",
        help="A part of a list or a text. The first place is 0, and the last is -1. Leave a socket"
        " empty to go from the start, to the end, or by 1.",
    ),
    BlockType(
        "usher_function",
        "function of",
        CATEGORY,
        _call_parts(FUNCTIONS),
        output="any",
        output_when=_outputs(FUNCTIONS),
        message="%1 %2 %3 %4",
        wording="{NAME} {A}[, {B}][, {C}]",
        help="One of Python's functions. Later sockets may stay empty. "
        '"Numbers" stops before its end, and starts at 0 if it has only an end.',
    ),
    BlockType(
        "usher_method",
        "text or list method",
        CATEGORY,
        (_needed("VALUE"), *_call_parts(METHODS)),
        output="any",
        output_when=_outputs(METHODS),
        message="%1 %2 %3 %4 %5",
        wording="{VALUE} {NAME}[ {A}][, {B}][, {C}]",
        help="One of Python's methods of a text or a list. Later sockets may stay empty: trimming"
        " and splitting then go by spaces.",
    ),
    BlockType(
        "usher_format",
        "formatted",
        CATEGORY,
        (
            _needed("VALUE"),
            _choice("AS", {"value": "formatted", "repr": "quoted", "str": "as text"}),
            Value("SPEC", ("text",), optional=True),
        ),
        output="text",
        message="%1 %2 with the pattern %3",
        wording="{VALUE} {AS}[ with {SPEC}]",
        help="A value as text, by Python's pattern: .2f has two decimal places, 03d has three"
        " digits, a comma marks thousands, and >10 aligns right.",
    ),
    BlockType(
        "usher_set_item",
        "set item from 0",
        CATEGORY,
        (_needed("LIST"), _needed("INDEX"), _choice("OP", UPDATES), _needed("TO")),
        message="in list %1 item (from 0) %2 %3 %4",
        wording="item {INDEX} (from 0) of {LIST}: {OP} {TO}",
        help="Changes one item of a list. The first is 0, and the last is -1.",
    ),
    BlockType(
        "usher_change_list",
        "change list",
        CATEGORY,
        (_needed("VALUE"), *_call_parts(CHANGES)),
        message="in list %1 %2 %3 %4",
        wording="in {VALUE} {NAME}[ {A}][, {B}]",
        help="Changes the list itself, so every variable that holds it sees the change.",
    ),
)
