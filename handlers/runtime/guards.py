"""What `hooks` puts in place of Python's own operators and builtins, to keep a run within its
limits. Each guard charges the meter, before the work if the result could be huge."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any, TypeVar

from handlers.runtime import ops
from handlers.runtime.errors import RunError, wrong_type
from handlers.runtime.meter import (
    METER,
    allow_list,
    allow_number,
    allow_text,
    charged,
    spend,
    weigh,
)
from handlers.runtime.methods import contains, having, method

T = TypeVar("T")

MAX_TRACE = 10_000

_WIDTH = re.compile(r"\d+")


def add(a: Any, b: Any) -> Any:
    return charged(a + b)


def multiply(a: Any, b: Any) -> Any:
    for repeated, times in ((a, b), (b, a)):
        if type(repeated) is str and isinstance(times, int):
            allow_text(len(repeated) * times)
            return a * b
        if type(repeated) is list and isinstance(times, int):
            allow_list(len(repeated) * times)
            return a * b
    return charged(a * b)


def power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and abs(base) > 1:
        allow_number(math.log2(abs(base)) * min(max(exponent, 0), 2**40))
    result = base**exponent
    if type(result) is complex:
        raise RunError("bad_value", "A negative number to a fractional power has no real value.")
    return result


def remainder(a: Any, b: Any) -> Any:
    # On text, Python's % formats, to any width.
    if type(a) is str:
        raise wrong_type("a number", a)
    return a % b


ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": add,
    "-": lambda a, b: charged(a - b),
    "*": multiply,
    "/": operator.truediv,
    "//": lambda a, b: charged(a // b),
    "^": power,
    "mod": remainder,
}
"""By the signs that `hooks.SIGNS` gives."""


def charged_for_comparison(value: T) -> T:
    """Charges for comparing a value, which costs no more than a walk through it, and returns it."""
    if type(value) is not int:
        weigh(value)
    return value


def place(items: Any, index: Any) -> tuple[Any, Any, Any]:
    """The first half of `items[index] += value`, which comes before the value is worked out."""
    return items, index, items[index]


def update(at: tuple[Any, Any, Any], sign: str, value: Any) -> None:
    """The second half of `items[index] += value`, or of another such operator."""
    items, index, old = at
    items[index] = in_place(old, sign, value)


def in_place(old: Any, sign: str, value: Any) -> Any:
    """What `old += value` or the like gives. A list is changed, where other values are replaced."""
    if type(old) is list and sign == "+":
        method(old, "extend", value)
    elif type(old) is list and sign == "*":
        old[:] = multiply(old, value)
    else:
        return ARITHMETIC[sign](old, value)
    return old


def enter(steps: int) -> None:
    """Charges for a call of an author's function, and limits how deep such calls nest."""
    meter = METER.get()
    meter.depth += 1
    if meter.depth > meter.limits.depth:
        message = f"Calls are nested more than {meter.limits.depth:,} deep. Does the recursion end?"
        raise RunError("too_deep", message)
    spend(steps)


def leave(_: None, result: T) -> T:
    """Ends a call of an author's function, which is written `leave(enter(steps), function())`.

    An error skips this. It either ends the run or leads to "on failure", which resets the depth.
    """
    METER.get().depth -= 1
    return result


def visit(block_id: str) -> None:
    """Adds a statement block to the trace of a traced run."""
    trace = METER.get().trace
    if trace is not None and len(trace) < MAX_TRACE:
        trace.append(block_id)


def _walking(function: Callable[..., Any]) -> Callable[..., Any]:
    """Guards a builtin that walks through its arguments, such as `sum`."""

    def guarded(*arguments: Any, **options: Any) -> Any:
        for argument in arguments:
            if type(argument) is str:
                allow_list(len(argument))
            weigh(argument)
        return charged(function(*arguments, **options))

    return guarded


def _extreme(function: Callable[..., Any]) -> Callable[..., Any]:
    """Guards `min` or `max`, and words the error for an empty list."""
    guarded = _walking(function)

    def extreme(*arguments: Any) -> Any:
        if arguments == ([],):
            raise RunError("bad_value", f"An empty list has no {function.__name__}imum.")
        return guarded(*arguments)

    return extreme


def _whole(value: Any) -> int:
    if type(value) is str:
        return charged(ops.number_from(value, int))
    if not isinstance(value, int | float):
        raise wrong_type("a number", value)
    return charged(int(value))


def _decimal(value: Any) -> float:
    return ops.number_from(value) if type(value) is str else float(value)


def _round(number: Any, places: Any = None) -> Any:
    if isinstance(number, int) and isinstance(places, int) and places < 0:
        # CPython works out ten to this power.
        allow_number(math.log2(10) * min(-places, 2**40))
    return round(number, places)


def _list(items: Any) -> list[Any]:
    words = max(abs(items.start), abs(items.stop)).bit_length() // 64 if type(items) is range else 0
    allow_list(len(items) * (1 + words))
    return list(items)


def _sum(items: Any, start: Any = 0) -> Any:
    if type(start) is list and type(items) is list:
        # Each addition copies all that has been added so far.
        total = len(start) + sum(len(each) for each in items if type(each) is list)
        allow_list(total, total * len(items))
    return sum(items, start)


def _repr(value: Any) -> str:
    return ops.text_of([value])[1:-1]


def _format(value: Any, pattern: Any = "") -> str:
    if type(pattern) is not str:
        raise wrong_type("text", pattern)
    if not pattern:
        return ops.text_of(value)
    spend(len(pattern) // 8)
    # The numbers in a pattern are its widths and precisions.
    allow_text(int(min(sum(map(float, _WIDTH.findall(pattern))), 2**40)))
    return charged(format(value, pattern))


HOOKS: dict[str, Any] = {
    f"__{hook.__name__}": hook
    for hook in (
        *(add, multiply, power, remainder, charged_for_comparison, method),
        *(contains, having, in_place, place, update),
        *(charged, spend, enter, leave, visit, ops.join),
    )
}

BUILTINS: dict[str, Any] = {
    **{each.__name__: each for each in (abs, bool, chr, len, ord, range)},
    "all": _walking(all),
    "any": _walking(any),
    "float": _decimal,
    "format": _format,
    "list": _list,
    "repr": _repr,
    "round": _round,
    "int": _whole,
    "max": _extreme(max),
    "min": _extreme(min),
    "sorted": _walking(sorted),
    "str": ops.text_of,
    "sum": _walking(_sum),
}
"""All of Python's builtins that generated code can reach."""
