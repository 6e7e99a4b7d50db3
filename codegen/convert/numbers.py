"""Which of Python's numbers a number block can hold.

Blockly keeps a number as JavaScript does, so it loses the `.0` of `2.0` and the last digits of
a long integer.
"""

import ast
import math

from codegen.convert.source import Source
from codegen.parser import saved_number
from codegen.tree import Node


def holds(number: float) -> bool:
    """Whether a number block gives this very number, of the same type, after it is saved."""
    try:
        kept = saved_number(float(number))
    except OverflowError:
        return False
    return type(kept) is type(number) and kept == number and math.isfinite(number)


def typed_integer(at: ast.expr | None) -> int | None:
    """The value of an integer that is written out, with or without a minus, apart from `-0`."""
    match at:
        case ast.Constant(int(number)) if not isinstance(number, bool):
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))) if not isinstance(number, bool):
            return -number or None
    return None


def for_whole_part(integer: int | None) -> float | None:
    """What to type in a socket whose block writes the whole part, for it to write this integer."""
    if integer is None or holds(integer):
        return integer
    return float(integer) if 1e21 <= abs(integer) < 1e308 and float(integer) == integer else None


def computed(at: ast.expr, source: Source) -> Node:
    """A value that is no number block, for a socket whose block writes other Python for those."""
    node = source.value(at)
    if node.type != "math_number":
        return node
    if node.number >= 0:
        return source.block(at, "usher_numeral", DIGITS=repr(node.number))
    node.number = -node.number
    return source.block(at, "math_single", OP="NEG", NUM=node)
