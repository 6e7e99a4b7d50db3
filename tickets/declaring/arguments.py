"""An action's arguments, checked against the fields that it declares."""

from collections.abc import Mapping, Sequence
from datetime import UTC
from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from blocks.contract import Field, ValueType
from handlers.record import Instant
from tickets.errors import BadArguments, TicketError

MAX_TEXT = 2000


class Money(Struct, frozen=True):
    """The value of a money field: an exact amount, and a currency code such as `EUR`."""

    amount: Decimal
    currency: Annotated[str, Meta(pattern=r"^[A-Z]{3}\Z")]

    def __post_init__(self) -> None:
        if not Decimal(self.amount).is_finite():
            raise ValueError("An amount must be a finite number")


PYTHON_TYPES: dict[ValueType, Any] = {
    "text": Annotated[str, Meta(max_length=MAX_TEXT, pattern=r"^[^\x00]*\Z")],
    "number": int | float,
    "boolean": bool,
    "datetime": Instant,
    "money": Money,
    "list": list,
    "json": Any,
}


def parse(fields: Sequence[Field], given: Mapping[str, Any]) -> dict[str, Any]:
    """Every declared field with its Python value; None for an optional one that was left out."""
    if unknown := given.keys() - {field.name for field in fields}:
        raise BadArguments("bad_arguments", f"Nothing is named {min(unknown)[:100]!r} here.")
    return {field.name: _parse_one(field, given.get(field.name)) for field in fields}


def bounded(value: Mapping[str, Any], what: str, size: int, depth: int = 50) -> dict[str, Any]:
    """A mapping as plain JSON values. Raises `TicketError` if it takes more than `size` bytes, or
    nests deeper than `depth`."""
    try:
        encoded = msgspec.json.encode(dict(value))
    except (TypeError, ValueError, RecursionError) as error:
        raise BadArguments("bad_arguments", f"The {what} cannot be JSON: {error}.") from None
    if len(encoded) > size:
        raise TicketError("too_large", f"The {what} may take {size} bytes, not {len(encoded)}.")
    plain = msgspec.json.decode(encoded)
    level = [plain]
    for _ in range(depth):
        inner = (x for each in level for x in (each.values() if isinstance(each, dict) else each))
        if not (level := [each for each in inner if isinstance(each, dict | list)]):
            return plain
    raise TicketError("too_large", f"The {what} may nest {depth} deep at most.")


def _parse_one(field: Field, value: Any) -> Any:
    if value is None or (isinstance(value, str) and not value.strip() and not field.optional):
        if field.optional:
            return None
        raise BadArguments("bad_arguments", f"{field.name} is required.")
    try:
        value = msgspec.convert(value, PYTHON_TYPES[field.type])
    except msgspec.ValidationError as error:
        raise BadArguments("bad_arguments", f"{field.name}: {error}.") from None
    if field.type == "datetime":
        try:
            value.astimezone(UTC)
        except OverflowError:
            detail = f"{field.name} must be in the years 1 to 9999, in UTC too."
            raise BadArguments("bad_arguments", detail) from None
    if field.values and value not in field.values:
        choices = ", ".join(field.values)
        raise BadArguments("bad_arguments", f"{field.name} must be one of {choices}.")
    return value
