"""What outlasts a pass: a ticket's memory, and the runtime's notes on its stay."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import msgspec

from blocks.contract import Field
from handlers.runtime.errors import RunError, wrong_type
from handlers.runtime.meter import weigh
from handlers.runtime.values import Money, storable, to_date, to_json, to_money

MAX_KEY = 200


class BoundedObject:
    """A JSON object with a limit on its size: a ticket's memory, or a stay's notes.

    A pass's inputs are recorded after it ends, and must still be as they came. So this class works
    on a shallow copy, and callers replace a value and never change one in place.
    """

    def __init__(self, stored: Any, limit: int, title: str, advice: str) -> None:
        self._values: dict[str, Any] = dict(stored) if isinstance(stored, dict) else {}
        self._limit = limit
        self._title = title
        self._advice = advice
        self._size: int | None = None
        self.changed = False

    def get(self, name: str) -> Any:
        return self._values.get(name)

    def starting_with(self, prefix: str) -> dict[str, Any]:
        return {name: value for name, value in self._values.items() if name.startswith(prefix)}

    def put(self, name: str, value: Any, *, past_limit: bool = False) -> None:
        """Stores a value, or removes the name if the value is None. `past_limit` is for a value
        that must not be lost, and whose writer has called `require_room`."""
        old = self._values.get(name)
        before, after = _entry(name, old), _entry(name, value)
        if before == after:
            return
        size = self._measure() - len(before) + len(after)
        if size > self._limit and len(after) > len(before) and not past_limit:
            raise self._too_large(size)
        if value is None:
            del self._values[name]
        else:
            self._values[name] = value
        self._size, self.changed = size, True

    def pending(self) -> dict[str, Any] | None:
        """A copy of the whole object, if it has changed since it was last committed."""
        return dict(self._values) if self.changed else None

    def require_room(self) -> None:
        if self._measure() > self._limit:
            raise self._too_large(self._measure())

    def _measure(self) -> int:
        if self._size is None:
            self._size = len(msgspec.json.encode(self._values)) - (not self._values)
        return self._size

    def _too_large(self, size: int) -> RunError:
        message = f"{self._title} would take {size:,} bytes, and may take {self._limit:,}."
        return RunError("memory_too_large", f"{message} {self._advice}")


def _entry(name: str, value: Any) -> bytes:
    """One entry as JSON, with as many bytes as it takes in the object, comma included."""
    return b"" if value is None else msgspec.json.encode({name: value})[1:]


def pack(value: Any) -> Any:
    """A copy of a value in plain JSON, from which `unpack` gets dates and money back."""
    if weigh(value) > 2**20:
        raise RunError("memory_too_large", "The value is too large to keep.")
    return _pack(value)


def _pack(value: Any) -> Any:
    match value:
        case datetime():
            return {"$date": value.isoformat()}
        case Money():
            return {"$money": to_json(value)}
        case list():
            return [_pack(item) for item in value]
        case dict():
            packed = {storable(key): _pack(item) for key, item in value.items()}
            looks_tagged = len(packed) == 1 and next(iter(packed)).startswith("$")
            return {"$object": packed} if looks_tagged else packed
    return to_json(value)


def unpack(value: Any) -> Any:
    weigh(value)
    return _unpack(value)


def _unpack(value: Any) -> Any:
    match value:
        case list():
            return [_unpack(item) for item in value]
        case {"$date": text} if len(value) == 1:
            return to_date(text)
        case {"$money": money} if len(value) == 1:
            return to_money(money)
        case {"$object": dict(inner)} if len(value) == 1:
            return {key: _unpack(item) for key, item in inner.items()}
        case dict():
            return {key: _unpack(item) for key, item in value.items()}
    return value


def key_text(key: Any) -> str:
    """An author's key as text. 2 and 2.0 are one key, since JSON may give either back."""
    if isinstance(key, float) and key.is_integer():
        key = int(key)
    if isinstance(key, datetime):
        key = key.isoformat()
    if not isinstance(key, str | int | float):
        raise wrong_type("text, a number or a date as its key", key)
    if len(text := str(key)) > MAX_KEY:
        raise RunError("too_large", f"A key may have at most {MAX_KEY} characters.")
    return storable(text)


def note_name(kind: str, name: str, key: Any = "") -> str:
    """The name under which a stay notes a result. `name` is quoted, so that no two pairs of name
    and key give the same text."""
    text = key_text(key)
    return f"{kind} {msgspec.json.encode(storable(name)).decode()}{f' {text}' if text else ''}"


def find(value: Any, path: str) -> Any:
    """The part of a JSON value at a dotted path, or None if there is none."""
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def declared_part(value: Any, fields: Iterable[Field]) -> dict[str, Any]:
    """A copy of the declared fields of a payload or a result, which are all that blocks read."""
    part: dict[str, Any] = {}
    for field in fields:
        if (found := find(value, field.name)) is not None:
            *parents, last = field.name.split(".")
            holder = part
            for name in parents:
                holder = holder.setdefault(name, {})
            weigh(found)
            holder[last] = to_json(found)
    return part
