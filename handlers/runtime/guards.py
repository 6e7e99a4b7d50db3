"""What `hooks` puts in place of Python's own operators and builtins, to keep a run within its
limits. Each guard charges the meter, before the work if the result could be huge."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from handlers.runtime import ops
from handlers.runtime.errors import RunError, wrong_type
from handlers.runtime.meter import (
    CHARACTERS_PER_STEP,
    METER,
    allow_list,
    allow_number,
    allow_text,
    charged,
    spend,
    weigh,
)

T = TypeVar("T")

MAX_TRACE = 10_000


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


def charged_for_comparison(value: T) -> T:
    """Charges for comparing a value, which costs no more than a walk through it, and returns it."""
    if type(value) is not int:
        weigh(value)
    return value


def method(owner: Any, name: str, *arguments: Any) -> Any:
    """Calls a method of a list or a text, and charges for its work."""
    bound = getattr(owner, name)
    if type(owner) is list:
        if name == "count":
            weigh(owner)
        else:
            shifted = len(owner) // 128 if arguments and name != "append" else 0
            allow_list(len(owner) + (name != "pop"), shifted)
        return bound(*arguments)
    if type(owner) is not str:
        raise wrong_type("text or a list", owner)
    for argument in arguments:
        if type(argument) is not str:
            raise wrong_type("text", argument)
    # Searching backwards is the one search that CPython does in quadratic time.
    rounds = max(1, len(arguments[0])) if name == "rfind" else 1
    spend(len(owner) * rounds // CHARACTERS_PER_STEP)
    if name == "replace":
        old, new = arguments
        allow_text(len(owner) + owner.count(old) * (len(new) - len(old)))
    return charged(bound(*arguments))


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


HOOKS: dict[str, Any] = {
    f"__{hook.__name__}": hook
    for hook in (
        *(add, multiply, power, remainder, charged_for_comparison, method),
        *(charged, spend, enter, leave, visit, ops.join),
    )
}

BUILTINS: dict[str, Any] = {
    **{each.__name__: each for each in (float, len, range, round)},
    "int": _whole,
    "max": _extreme(max),
    "min": _extreme(min),
    "sorted": _walking(sorted),
    "str": ops.text_of,
    "sum": _walking(sum),
}
"""All of Python's builtins that generated code can reach."""
