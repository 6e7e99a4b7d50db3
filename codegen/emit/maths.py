"""Numbers. Each gives the very digits that Blockly's own Python gives, rounding and all."""

import math

from codegen.emit.code import Code, binary, call, literal, negative, power
from codegen.emit.control import number_in
from codegen.emit.writer import Writer, emits
from codegen.tree import Node

ARITHMETIC = {"ADD": "+", "MINUS": "-", "MULTIPLY": "*", "DIVIDE": "/"}
FUNCTIONS = {
    "ROOT": "sqrt",
    "ABS": "fabs",
    "LN": "log",
    "LOG10": "log10",
    "EXP": "exp",
    "ROUNDUP": "ceil",
    "ROUNDDOWN": "floor",
}
STATISTICS = {
    "AVERAGE": "mean",
    "MEDIAN": "median",
    "MODE": "modes",
    "STD_DEV": "standard_deviation",
}
REMAINDERS = {"EVEN": (2, 0), "ODD": (2, 1), "WHOLE": (1, 0)}


def _math(out: Writer, name: str, *arguments: Code) -> Code:
    return call(out.use(f"math.{name}"), *arguments)


def _in_degrees(out: Writer, radians: Code) -> Code:
    return binary(binary(radians, "/", Code(out.use("math.pi"))), "*", literal(180))


@emits("math_number")
def number(node: Node, out: Writer) -> Code:
    return literal(node.number)


@emits("math_arithmetic")
def arithmetic(node: Node, out: Writer) -> Code:
    a, b = out.value(node, "A", 0), out.value(node, "B", 0)
    sign = node.fields["OP"]
    return power(a, b) if sign == "POWER" else binary(a, ARITHMETIC[sign], b)


@emits("math_single", "math_round")
def single(node: Node, out: Writer) -> Code:
    value = out.value(node, "NUM", 0)
    match node.fields["OP"]:
        case "NEG":
            return negative(value)
        case "ROUND":
            return call("round", value)
        case "POW10":
            return _math(out, "pow", literal(10), value)
        case name:
            return _math(out, FUNCTIONS[name], value)


@emits("math_trig")
def trigonometry(node: Node, out: Writer) -> Code:
    name, value = node.fields["OP"].lower(), out.value(node, "NUM", 0)
    if name.startswith("a"):
        return _in_degrees(out, _math(out, name, value))
    radians = binary(binary(value, "/", literal(180.0)), "*", Code(out.use("math.pi")))
    return _math(out, name, radians)


@emits("math_atan2")
def atan2(node: Node, out: Writer) -> Code:
    return _in_degrees(out, _math(out, "atan2", out.value(node, "Y", 0), out.value(node, "X", 0)))


@emits("math_constant")
def constant(node: Node, out: Writer) -> Code:
    match node.fields["CONSTANT"]:
        case "GOLDEN_RATIO":
            return binary(binary(literal(1), "+", _math(out, "sqrt", literal(5))), "/", literal(2))
        case "SQRT2":
            return _math(out, "sqrt", literal(2))
        case "SQRT1_2":
            return _math(out, "sqrt", literal(0.5))
        case "INFINITY":
            return literal(math.inf)
        case name:
            return Code(out.use(f"math.{name.lower()}"))


@emits("math_number_property", form="equality")
def number_is(node: Node, out: Writer) -> Code:
    name = node.fields["PROPERTY"]
    value = out.value(node, "NUMBER_TO_CHECK", 0)
    if name == "PRIME":
        return out.op("is_prime", value)
    if name in ("POSITIVE", "NEGATIVE"):
        return binary(value, ">" if name == "POSITIVE" else "<", literal(0))
    if name in REMAINDERS:
        divisor, remainder = map(literal, REMAINDERS[name])
    elif number_in(node, "DIVISOR", 0):
        divisor, remainder = out.value(node, "DIVISOR"), literal(0)
    else:
        return out.op("is_divisible", value, out.value(node, "DIVISOR", 0))
    return binary(binary(value, "%", divisor), "==", remainder)


@emits("math_change")
def change(node: Node, out: Writer) -> Code:
    name, delta = out.variable(node), out.value(node, "DELTA", 0)
    if node.fields["VAR"] in out.analysis.counters:
        return Code(f"{name} += ", delta)
    return Code(f"{name} = ", binary(out.op("number_or_zero", name), "+", delta))


@emits("math_on_list")
def on_list(node: Node, out: Writer) -> Code:
    name, items = node.fields["OP"], out.value(node, "LIST", Code("[]"))
    if name == "RANDOM":
        return call(f"{out.random()}.choice", items)
    return out.op(STATISTICS[name], items) if name in STATISTICS else call(name.lower(), items)


@emits("math_modulo")
def modulo(node: Node, out: Writer) -> Code:
    return binary(out.value(node, "DIVIDEND", 0), "%", out.value(node, "DIVISOR", 0))


@emits("math_constrain")
def constrain(node: Node, out: Writer) -> Code:
    raised = call("max", out.value(node, "VALUE", 0), out.value(node, "LOW", 0))
    return call("min", raised, out.value(node, "HIGH", math.inf))


@emits("math_random_int")
def random_integer(node: Node, out: Writer) -> Code:
    bounds = out.value(node, "FROM", 0), out.value(node, "TO", 0)
    return out.op("random_integer", out.random(), *bounds)


@emits("math_random_float")
def random_fraction(node: Node, out: Writer) -> Code:
    return call(f"{out.random()}.random")
