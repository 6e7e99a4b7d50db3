"""The guard for methods of lists, texts and JSON objects. Only an emitter can name a method."""

from typing import Any

from handlers.runtime.errors import wrong_type
from handlers.runtime.meter import (
    CHARACTERS_PER_STEP,
    ITEMS_PER_STEP,
    METER,
    allow_list,
    allow_text,
    charged,
    spend,
    weigh,
)

_TEXTS_TAKEN = {"count": 1, "find": 1, "index": 1, "rfind": 1, "replace": 2}
"""How many of a text method's first arguments are texts, where its guard must measure them."""
_PADDING = ("center", "ljust", "rjust", "zfill")
# For each letter, CPython may go through the whole of these methods' first argument.
_QUADRATIC = ("rfind", "rsplit", "strip", "lstrip", "rstrip")
_LINE_ENDS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"


def having(owner: Any, name: str) -> Any:
    """The owner, if it has the method. Python looks before it works out any argument."""
    getattr(owner, name)
    return owner


def method(owner: Any, name: str, *arguments: Any, **options: Any) -> Any:
    """Calls a method, and charges for its work."""
    bound = getattr(owner, name)
    if type(owner) is str:
        return charged(bound(*_allow_on_text(owner, name, arguments)))
    if type(owner) is list:
        _allow_on_list(owner, name, arguments)
    elif type(owner) is dict:
        spend(len(owner) // ITEMS_PER_STEP if name == "copy" else 0)
    else:
        raise wrong_type("text or a list", owner)
    return bound(*arguments, **options)


def contains(item: Any, holder: Any) -> bool:
    """Python's `item in holder`. A tuple stands for a set."""
    if type(holder) is tuple:
        hash((item, holder))  # A set fails on a list, on either side.
        holder = list(holder)
    if type(holder) is range and not isinstance(item, int):
        # CPython would go through the whole range, where nothing can stop it.
        return type(item) is float and item.is_integer() and int(item) in holder
    _allow_search(item, holder)
    return item in holder


def _allow_search(item: Any, holder: Any) -> None:
    if type(holder) is list and type(item) not in (list, dict):
        # No comparison with such an item looks inside another list.
        spend(len(holder) * (1 + weigh(item) // CHARACTERS_PER_STEP) // ITEMS_PER_STEP)
    elif type(holder) is not dict:
        weigh(holder)


def _allow_on_list(items: list[Any], name: str, arguments: tuple[Any, ...]) -> None:
    match name, arguments:
        case "count" | "sort", _:
            weigh(items)
        case "index" | "remove", (item, *_):
            weigh(item)  # CPython's error for a missing item prints the whole of it.
            _allow_search(item, items)
        case "extend", (list() | str() | dict() as more,):
            allow_list(len(items) + len(more), len(more))
        case "copy" | "reverse" | "clear", _:
            allow_list(len(items))
        case _:
            shifted = len(items) // 128 if arguments and name != "append" else 0
            allow_list(len(items) + (name != "pop"), shifted)


def _allow_on_text(text: str, name: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Returns the arguments to call the method with."""
    for argument in arguments[: _TEXTS_TAKEN.get(name, 0)]:
        if type(argument) is not str:
            raise wrong_type("text", argument)
    first = arguments[0] if arguments else None
    repeated = type(first) is tuple or (type(first) is str and name in _QUADRATIC)
    spend(len(text) * (max(1, len(arguments[0])) if repeated else 1) // CHARACTERS_PER_STEP)
    if name == "replace":
        old, new = arguments[:2]
        times = arguments[2] if arguments[2:] else -1
        found = text.count(old)
        allow_text(len(text) + (found if times < 0 else min(found, times)) * (len(new) - len(old)))
    elif name in _PADDING and isinstance(first, int):
        allow_text(first)
    elif name == "join" and isinstance(first, list | str | dict):
        spend(len(first) // 2)
        allow_text(sum(len(text) + len(each) for each in first if type(each) is str) - len(text))
    elif name == "splitlines":
        allow_list(max(map(text.count, _LINE_ENDS)))
    elif name in ("split", "rsplit"):
        # One piece more than the limit is enough to be refused.
        most, times = METER.get().limits.items, (*arguments, -1, -1)[1]
        return first, most if isinstance(times, int) and not 0 <= times < most else times
    return arguments
