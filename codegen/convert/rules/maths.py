"""Numbers: the way back from `codegen.emit.maths`."""

import ast
import math

from blocks.exact import INPUTS, MAX_DIGITS
from codegen.convert.numbers import computed, holds, typed_integer
from codegen.convert.rules.exact_calls import gone_through
from codegen.convert.rules.idioms import Shape, idiom
from codegen.convert.source import Source, Tier, reads
from codegen.emit.maths import FUNCTIONS, REMAINDERS, STATISTICS
from codegen.tree import Node

_OPERATORS = {
    ast.Add: "ADD",
    ast.Sub: "MINUS",
    ast.Mult: "MULTIPLY",
    ast.Div: "DIVIDE",
    ast.Pow: "POWER",
}
_DIVISIBLE = Shape("NUMBER % DIVISOR == 0")
_IS_DIVISIBLE = Shape("ops.is_divisible(NUMBER, DIVISOR)")
_RANDINT = Shape("CHANCE.randint(LOW, HIGH)")

for python, name in {
    "math.pi": "PI",
    "math.e": "E",
    "(1 + math.sqrt(5)) / 2": "GOLDEN_RATIO",
    "math.sqrt(2)": "SQRT2",
    "math.sqrt(0.5)": "SQRT1_2",
    "float('inf')": "INFINITY",
    "math.inf": "INFINITY",
}.items():
    idiom(python, "math_constant", CONSTANT=name)
for option, name in FUNCTIONS.items():
    idiom(f"math.{name}(NUM)", "math_round" if "ROUND" in option else "math_single", OP=option)
idiom("round(NUM)", "math_round", OP="ROUND")
idiom("math.pow(10, NUM)", "math_single", OP="POW10")
for name in ("sin", "cos", "tan"):
    idiom(f"math.{name}(NUM / 180.0 * math.pi)", "math_trig", OP=name.upper())
    idiom(f"math.a{name}(NUM) / math.pi * 180", "math_trig", OP=f"A{name.upper()}")
idiom("math.atan2(Y, X) / math.pi * 180", "math_atan2")
idiom("ops.is_prime(NUMBER_TO_CHECK)", "math_number_property", PROPERTY="PRIME")
for option, (divisor, remainder) in REMAINDERS.items():
    idiom(f"NUMBER_TO_CHECK % {divisor} == {remainder}", "math_number_property", PROPERTY=option)
for name in ("sum", "min", "max"):
    idiom(f"{name}(LIST)", "math_on_list", gone_through, OP=name.upper())
for option, name in STATISTICS.items():
    idiom(f"ops.{name}(LIST)", "math_on_list", OP=option)
idiom("min(max(VALUE, LOW), HIGH)", "math_constrain")
idiom("ops.random_integer(CHANCE, FROM, TO)", "math_random_int")
idiom("CHANCE.random()", "math_random_float")


@reads(ast.Constant)
def number(at: ast.Constant, source: Source) -> Node | None:
    if at.value == math.inf:
        return source.block(at, "math_constant", CONSTANT="INFINITY")
    if not isinstance(at.value, int | float) or isinstance(at.value, bool):
        return None
    if holds(at.value):
        return source.block(at, "math_number", NUM=at.value)
    if isinstance(at.value, int) and at.value >= 10**MAX_DIGITS:
        why = f"A number in a block may have at most {MAX_DIGITS} digits."
        raise source.refuse(at, why, "Work it out from smaller numbers, as in 10**400.")
    return source.block(at, "usher_numeral", DIGITS=repr(at.value))


@reads(ast.UnaryOp)
def sign(at: ast.UnaryOp, source: Source) -> Node | None:
    match at:
        case ast.UnaryOp(ast.USub(), ast.Constant(int(n) | float(n))) if n and holds(n):
            return source.block(at, "math_number", NUM=-n)
        case ast.UnaryOp(ast.USub(), value):
            return source.block(at, "math_single", OP="NEG", NUM=source.value(value))
        case ast.UnaryOp(ast.UAdd(), ast.Constant(int(n) | float(n))) if not isinstance(n, bool):
            return source.value(at.operand)
    return None


@reads(ast.BinOp)
def arithmetic(at: ast.BinOp, source: Source) -> Node | None:
    if isinstance(at.op, ast.Mod) and not isinstance(at.left, ast.JoinedStr):
        if isinstance(at.left, ast.Constant) and isinstance(at.left.value, str):
            return None
        dividend, divisor = source.value(at.left), source.value(at.right)
        return source.block(at, "math_modulo", DIVIDEND=dividend, DIVISOR=divisor)
    if (option := _OPERATORS.get(type(at.op))) is None:
        return None
    a = source.value(at.left)
    # `2**-3` is written for a negative number, and `2 ** -3` for a minus block around a positive.
    minus = option == "POWER" and isinstance(at.right, ast.UnaryOp) and _spaced(at.right, source)
    b = computed(at.right, source) if minus else source.value(at.right)
    return source.block(at, "math_arithmetic", OP=option, A=a, B=b)


def _spaced(at: ast.expr, source: Source) -> bool:
    line, column = source.position(at)
    return source.lines[line - 1].startswith(" -", column - 1)


@reads(ast.Compare, ast.Call, tier=Tier.IDIOM)
def divisible(at: ast.expr, source: Source) -> Node | None:
    if (parts := _DIVISIBLE.parts(at, source)) and typed_integer(parts["DIVISOR"]):
        if not holds(typed_integer(parts["DIVISOR"]) or 0):
            return None
        divisor = source.value(parts["DIVISOR"])
    elif parts := _IS_DIVISIBLE.parts(at, source):
        zero = typed_integer(parts["DIVISOR"]) == 0
        divisor = source.value(parts["DIVISOR"]) if zero else computed(parts["DIVISOR"], source)
    else:
        return None
    return source.block(
        at,
        "math_number_property",
        PROPERTY="DIVISIBLE_BY",
        NUMBER_TO_CHECK=source.value(parts["NUMBER"]),
        DIVISOR=divisor,
    )


@reads(ast.Call)
def extreme(at: ast.Call, source: Source) -> Node | None:
    """More values than the block for functions has sockets go in a list."""
    match at:
        case ast.Call(ast.Name("min" | "max" as name), values, []) if len(values) > len(INPUTS):
            items = source.value(ast.copy_location(ast.List(values, ast.Load()), at))
            return source.block(at, "math_on_list", OP=name.upper(), LIST=items)
    return None


@reads(ast.Call)
def random_integer(at: ast.Call, source: Source) -> Node | None:
    """The block accepts bounds that `randint` refuses, so they must be seen to be in order."""
    if not (parts := _RANDINT.parts(at, source)):
        return None
    low, high = map(typed_integer, parts.values())
    if low is None or high is None or low > high:
        chance = "ticket.random" if source.queue else "random"
        raise source.refuse(
            at,
            "The block for a random integer takes swapped and fractional bounds, "
            "where randint fails.",
            f"Write ops.random_integer({chance}, low, high).",
        )
    first, last = map(source.value, parts.values())
    return source.block(at, "math_random_int", FROM=first, TO=last)
