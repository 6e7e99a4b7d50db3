"""The functions that hooks call in place of Python's own operators and builtins."""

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
    made,
    spend,
    weigh,
)

T = TypeVar("T")

MAX_TRACE = 10_000


def add(a: Any, b: Any) -> Any:
    return made(a + b)


def multiply(a: Any, b: Any) -> Any:
    for repeated, times in ((a, b), (b, a)):
        if type(repeated) is str and isinstance(times, int):
            allow_text(len(repeated) * times)
            return a * b
        if type(repeated) is list and isinstance(times, int):
            allow_list(len(repeated) * times)
            return a * b
    return made(a * b)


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


def compared(value: T) -> T:
    """A comparison costs no more than a walk through one side."""
    if type(value) is not int:
        weigh(value)
    return value


def method(owner: Any, name: str, *arguments: Any) -> Any:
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
    return made(bound(*arguments))


def enter(steps: int) -> None:
    meter = METER.get()
    meter.depth += 1
    if meter.depth > meter.limits.depth:
        message = f"Calls are nested more than {meter.limits.depth:,} deep. Does the recursion end?"
        raise RunError("too_deep", message)
    spend(steps)


def leave(_: None, result: T) -> T:
    """Its first argument is `enter(...)`. An error ends the run, so it needs no `finally`."""
    METER.get().depth -= 1
    return result


def visit(block_id: str) -> None:
    trace = METER.get().trace
    if trace is not None and len(trace) < MAX_TRACE:
        trace.append(block_id)


def _walking(function: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(*arguments: Any, **options: Any) -> Any:
        for argument in arguments:
            if type(argument) is str:
                allow_list(len(argument))
            weigh(argument)
        return made(function(*arguments, **options))

    return guarded


def _extreme(function: Callable[..., Any]) -> Callable[..., Any]:
    guarded = _walking(function)

    def extreme(*arguments: Any) -> Any:
        if arguments == ([],):
            raise RunError("bad_value", f"An empty list has no {function.__name__}imum.")
        return guarded(*arguments)

    return extreme


def _whole(value: Any) -> int:
    if type(value) is str:
        return made(ops.number_from(value, int))
    if not isinstance(value, int | float):
        raise wrong_type("a number", value)
    return made(int(value))


HOOKS: dict[str, Any] = {
    f"__{hook.__name__}": hook
    for hook in (
        *(add, multiply, power, remainder, compared, method),
        *(made, spend, enter, leave, visit, ops.join),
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
