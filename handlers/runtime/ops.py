"""What generated Python calls where plain Python would be wrong, or would not be one line.

A handler that is written by hand has use for `date_plus`, `seconds_between`, `to_date`,
`currency_of` and `json_field`.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from handlers.runtime.errors import RunError, wrong_type
from handlers.runtime.meter import METER, allow_list, allow_text, charged, spend, weigh
from handlers.runtime.values import Money
from handlers.runtime.values import date_plus as date_plus
from handlers.runtime.values import to_date as to_date

_NUMBERS = (int, float)
# An apostrophe between letters is part of the word.
_AFTER_APOSTROPHE = re.compile(r"(?<=\w['\u2019])\w")
_PIECE = 2**16


def _number(value: Any) -> Any:
    if not isinstance(value, _NUMBERS):
        raise wrong_type("a number", value)
    return value


def number_from(text: str, kind: type[int | float] = float) -> Any:
    """The number in a text. As in Blockly's own Python, digits may give a position or a count."""
    weigh(text)
    try:
        return kind(text)
    except ValueError:
        raise wrong_type("a number", text) from None


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise wrong_type("text", value)
    return value


def _sequence(value: Any) -> Any:
    if not isinstance(value, list | str):
        raise wrong_type("a list", value)
    spend(len(value))
    return value


def count(first: Any, last: Any, step: Any) -> Iterable[Any]:
    """The numbers from the first to the last, up or down, whatever the sign of the step."""
    step = abs(_number(step))
    if not step:
        raise RunError("bad_value", "Counting by a step of 0 would never end.")
    sign = 1 if _number(first) <= _number(last) else -1
    if type(first) is type(last) is type(step) is int:
        return range(first, last + sign, sign * step)
    return _count_by_fractions(first, last, sign * step)


def _count_by_fractions(value: float, last: float, step: float) -> Iterator[float]:
    while value <= last if step > 0 else value >= last:
        yield value
        value += step


def number_or_zero(value: Any) -> Any:
    return value if isinstance(value, _NUMBERS) else 0


def exactly(items: Any, count: Any) -> list[Any]:
    """What `a, b = items` takes its values from."""
    if not isinstance(items, list | str | dict):
        raise wrong_type("a list", items)
    if len(items) != _number(count):
        raise RunError("bad_value", f"It needs {count} items, but got {len(items)}.")
    allow_list(len(items))
    return list(items)


def is_divisible(number: Any, divisor: Any) -> bool:
    return divisor != 0 and _number(number) % _number(divisor) == 0


def is_prime(number: Any) -> bool:
    if not isinstance(number, _NUMBERS):
        number = numeric(number)
    if not number > 1 or number % 1 != 0:
        return False
    number = int(number)
    if number % 2 == 0:
        return number == 2
    for divisor in range(3, math.isqrt(number) + 1, 2):
        spend(1)
        if number % divisor == 0:
            return False
    return True


def _numbers(items: Any) -> list[Any]:
    return [item for item in _sequence(items) if isinstance(item, _NUMBERS)]


def mean(items: Any) -> float | None:
    numbers = _numbers(items)
    return float(sum(numbers)) / len(numbers) if numbers else None


def median(items: Any) -> Any:
    numbers = sorted(_numbers(items))
    if not numbers:
        return None
    middle = len(numbers) // 2
    return numbers[middle] if len(numbers) % 2 else (numbers[middle - 1] + numbers[middle]) / 2


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def modes(items: Any) -> list[Any]:
    """The most common items, in the order in which they first appear."""
    weigh(items)
    groups: dict[Any, list[Any]] = {}
    for item in _sequence(items):
        spend(1)
        groups.setdefault(_hashable(item), []).append(item)
    most = max(map(len, groups.values()), default=0)
    return [group[0] for group in groups.values() if len(group) == most]


def standard_deviation(items: Any) -> float | None:
    if not _sequence(items):
        return None
    centre = float(sum(items)) / len(items)
    return math.sqrt(sum((item - centre) ** 2 for item in items) / len(items))


def random_integer(random: Any, one: Any, other: Any) -> int:
    low, high = sorted((_number(one), _number(other)))
    if math.ceil(low) > math.floor(high):
        raise RunError("bad_value", f"There is no whole number from {low} to {high}.")
    return random.randint(math.ceil(low), math.floor(high))


def position(number: Any) -> int:
    """A position that counts from 1. Unchecked, 0 would become Python's -1, the last item."""
    if isinstance(number, str):
        number = number_from(number)
    if not _number(number) >= 1:
        raise RunError("bad_position", f"There is no position {number}. Positions count from 1.")
    return int(number)


def up_to(number: Any) -> int:
    """The end of a slice that takes in this position. Up to 0 is nothing."""
    return 0 if isinstance(number, _NUMBERS) and 0 <= number < 1 else position(number)


def up_to_last(number: Any) -> int | None:
    """The end of a slice that takes in this position, counted from the end."""
    return 1 - position(number) or None


def find_first(items: Any, wanted: Any) -> int:
    """The position of an item, or 0."""
    weigh(items)
    try:
        return items.index(wanted) + 1
    except (ValueError, TypeError, AttributeError):
        return 0


def find_last(items: Any, wanted: Any) -> int:
    found = find_first(items[::-1], wanted) if isinstance(items, list | str) else 0
    return found and len(items) + 1 - found


def reverse(items: Any) -> list[Any]:
    allow_list(len(items))
    return list(reversed(items))


def remove_random(random: Any, items: Any) -> Any:
    spend(len(items) // 1024)
    return items.pop(int(random.random() * len(items)))


def set_random(random: Any, items: Any, value: Any) -> None:
    items[int(random.random() * len(items))] = value


def insert_random(random: Any, items: Any, value: Any) -> None:
    allow_list(len(items) + 1, len(items) // 128)
    items.insert(random.randint(0, len(items)), value)


def numeric(item: Any) -> float:
    """A sort key: what is not a number counts as 0."""
    if type(item) is str:
        weigh(item)
    try:
        return float(item)
    except (TypeError, ValueError, OverflowError):
        return 0


def alphabetic(item: Any) -> str:
    return text_of(item)


def ignoring_case(item: Any) -> str:
    return charged(text_of(item).lower())


def _escaped_length(text: str) -> int:
    """The length of a text when it is printed inside a list, where an escape can take ten
    characters for one."""
    length = 0
    for at in range(0, len(text), _PIECE):
        length += len(repr(text[at : at + _PIECE])) - 2
        allow_text(length)
    return length


def text_of(value: Any) -> str:
    if type(value) is str:
        return value
    if type(value) is list or type(value) is dict:
        allow_text(weigh(value, _escaped_length))
    return charged(str(value))


def join(*values: Any) -> str:
    return _concatenate("", values)


def join_with(delimiter: Any, items: Any) -> str:
    return _concatenate(_text(delimiter), _sequence(items))


def _concatenate(delimiter: str, values: Iterable[Any]) -> str:
    texts = [value if type(value) is str else text_of(value) for value in values]
    allow_text(sum(map(len, texts)) + len(delimiter) * (len(texts) - 1))
    return delimiter.join(texts)


def split(text: Any, delimiter: Any = None) -> list[str]:
    """Splits a text. With no delimiter it splits at white space, and with "" into letters."""
    allow_text(len(_text(text)))
    if delimiter is None:
        return charged(text.split(maxsplit=METER.get().limits.items))
    if not _text(delimiter):
        allow_list(len(text))
        return list(text)
    allow_list(text.count(delimiter) + 1)
    return text.split(delimiter)


def title_case(text: Any) -> str:
    spend(len(_text(text)) // 8)
    # Each apostrophe cuts the text into two more pieces, which are held until they are joined.
    apostrophes = text.count("'") + text.count("\u2019")
    if 2 * apostrophes > METER.get().limits.items:
        raise RunError("too_large", "The text has too many apostrophes to change its case.")
    return charged(_AFTER_APOSTROPHE.sub(lambda letter: letter[0].lower(), text.title()))


def json_field(value: Any, path: str) -> Any:
    """The part of a JSON value at a dotted path, or None. If the value has a key that is the whole
    path, such as "a.b", that key wins."""
    if isinstance(value, dict) and path in value:
        return value[path]
    spend(len(path) // 8)
    for name in path.split("."):
        if isinstance(value, dict):
            value = value.get(name)
        elif isinstance(value, list) and name.isdecimal() and 0 < float(name) <= len(value):
            value = value[int(name) - 1]
        else:
            return None
    return value


def currency_of(money: Money | None) -> str:
    """The code of the currency, such as EUR."""
    if not isinstance(money, Money):
        raise wrong_type("money", money)
    return money.currency


def seconds_between(start: datetime | str | None, end: datetime | str | None) -> float:
    """The time between two dates, which is negative if `end` is the earlier."""
    first, second = to_date(start), to_date(end)
    if first is None or second is None:
        raise RunError("bad_value", "One of its dates is missing or invalid.")
    return (second - first).total_seconds()


STORED_NAMES: dict[Callable[..., Any], str] = {
    alphabetic: "alphabetic",
    count: "count",
    currency_of: "currency_of",
    date_plus: "+",
    exactly: "exactly",
    find_first: "find_first",
    find_last: "find_last",
    ignoring_case: "ignoring_case",
    insert_random: "insert_random",
    is_divisible: "is_divisible",
    is_prime: "is_prime",
    join: "join",
    join_with: "join_with",
    json_field: "json_field",
    mean: "mean",
    median: "median",
    modes: "modes",
    number_or_zero: "number_or_zero",
    numeric: "numeric",
    position: "position",
    random_integer: "random_integer",
    remove_random: "remove_random",
    reverse: "reverse",
    seconds_between: "seconds_between",
    set_random: "set_random",
    split: "split",
    standard_deviation: "standard_deviation",
    title_case: "title_case",
    to_date: "to_date",
    up_to: "up_to",
    up_to_last: "up_to_last",
}
"""The name under which a pinned scenario stores each function that generated Python calls. A
function may be renamed, but its name here never changes."""
