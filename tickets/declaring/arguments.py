"""Arguments, inputs and payloads, checked against the fields that are declared for them."""

import re
import sys
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct

from blocks.contract import Field, ValueType
from blocks.renames import names_of, renamed
from handlers.record import Instant
from tickets.declaring import currencies
from tickets.errors import BadArguments, TicketError

MAX_TEXT = 2000
MAX_DEPTH = 100
MAX_WHOLE = 2**63 - 1

# `int`, `float` and `Decimal` also read "1_0", spaces, and the digits of every script.
_WHOLE_TEXT = re.compile(r"[+-]?[0-9]{1,19}(\.0+)?")
NUMBER_TEXT = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
_SURROGATE = re.compile("[\ud800-\udfff]")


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
FORMATS: dict[str, ValueType] = {"long": "text", "date": "text", "whole": "number"}
"""The type that each `format` of a field narrows."""


def parse(
    fields: Sequence[Field], given: Mapping[str, Any], *, allow_nul: bool = False
) -> dict[str, Any]:
    """Every declared field with its Python value; None for an optional one that was left out.

    PostgreSQL's text and JSON cannot hold NUL. `allow_nul` lets it into lists and JSON values that
    will be stored as `JsonText`.
    """
    if not (fields or given):
        return {}
    for field in fields:
        if field.was and len(both := [n for n in names_of(field) if n in given]) > 1:
            raise BadArguments(
                "bad_arguments", f"Give {field.name} once, not as {' and '.join(both)}."
            )
    given = renamed(given, fields, flat=True)
    if unknown := given.keys() - {field.name for field in fields}:
        raise BadArguments("bad_arguments", f"Nothing is named {min(unknown)[:100]!r} here.")
    for name, value in given.items():
        require_usable(value, name, allow_nul=allow_nul)
    return {field.name: _parse_one(field, given.get(field.name)) for field in fields}


def require_usable(value: Any, name: str, *, allow_nul: bool) -> None:
    """Raise `BadArguments` if any part of a value, however deep, would fail later: a number that a
    handler cannot compute with, or text that cannot be stored."""
    level = [value]
    for _ in range(MAX_DEPTH):
        inner: list[Any] = []
        for each in level:
            if isinstance(each, Mapping):
                inner += [*each, *each.values()]
            elif isinstance(each, list | tuple):
                inner += each
            elif problem := _why_unusable(each, allow_nul):
                raise BadArguments("bad_arguments", f"{name} has {problem}.")
        if not (level := inner):
            return
    raise BadArguments("bad_arguments", f"{name} may nest {MAX_DEPTH} deep at most.")


def is_whole(value: Any) -> bool:
    """Whether a number, or its text, is exactly one whole number that a database can hold."""
    if isinstance(value, str):
        return bool(_WHOLE_TEXT.fullmatch(value)) and is_whole(int(value.partition(".")[0]))
    if isinstance(value, float):
        # From 2**53 on, one float stands for several whole numbers.
        return value.is_integer() and abs(value) < 2**53
    return isinstance(value, int) and not isinstance(value, bool) and abs(value) <= MAX_WHOLE


def is_storable_time(at: datetime) -> bool:
    """Whether every database takes this aware time. PostgreSQL refuses an offset of 16 hours."""
    try:
        at.astimezone(UTC)
    except OverflowError:
        return False
    return abs(at.utcoffset() or timedelta()) < timedelta(hours=16)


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


def _why_unusable(value: Any, allow_nul: bool) -> str | None:
    if isinstance(value, str):
        if "\0" in value and not allow_nul:
            return "a NUL character"
        return "half of a surrogate pair" if _SURROGATE.search(value) else None
    if isinstance(value, Decimal):
        value = float(value) if value.is_finite() else float("nan")
    if isinstance(value, int | float) and not abs(value) <= sys.float_info.max:
        return "a number that no float holds"
    return None


def mistake_in(field: Field) -> str:
    """What is wrong with the declaration of an action's argument, if anything is."""
    if field.type not in PYTHON_TYPES:
        return f'has no type {field.type!r}. A date alone is text with format="date"'
    if field.format and FORMATS.get(field.format) != field.type:
        known = ", ".join(f"{name!r} for {kind}" for name, kind in FORMATS.items())
        return f"cannot have the format {field.format!r}. The formats are {known}"
    if field.currency and not (field.type == "money" and re.fullmatch("[A-Z]{3}", field.currency)):
        return "needs the type money for a currency, which is a code such as EUR"
    if field.choices and (field.type not in ("text", "list") or field.format):
        return "needs to be plain text or a list to have choices"
    bounds = [each for each in (field.minimum, field.maximum) if each is not UNSET]
    if bounds and field.type not in ("number", "money"):
        return "needs the type number or money for a minimum or a maximum"
    if not all(_is_number(each) and _exact(each).is_finite() for each in bounds):
        return "needs a number for its minimum or maximum"
    if bounds != sorted(bounds):
        return "has a minimum above its maximum"
    return ""


def _parse_one(field: Field, value: Any) -> Any:
    try:
        return _convert(field, value)
    except BadArguments as error:
        raise BadArguments(error.code, error.detail, argument=field.name) from None


def _convert(field: Field, value: Any) -> Any:
    if value is None or (isinstance(value, str) and not value.strip() and not field.optional):
        if field.optional:
            return None
        raise BadArguments("bad_arguments", f"{field.name} is required.")
    if field.type == "money" and (_is_number(value) or isinstance(value, str)):
        if not field.currency:
            detail = f"{field.name}: Give an object with an amount and a currency."
            raise BadArguments("bad_arguments", detail)
        value = {"amount": str(value), "currency": field.currency}
    amount = value.get("amount") if field.type == "money" and isinstance(value, Mapping) else None
    if isinstance(amount, str) and not NUMBER_TEXT.fullmatch(amount):
        raise BadArguments("bad_arguments", f"{field.name}: Write the amount like 12.50.")
    try:
        value = msgspec.convert(value, date if field.format == "date" else PYTHON_TYPES[field.type])
    except msgspec.ValidationError as error:
        raise BadArguments("bad_arguments", f"{field.name}: {error}.") from None
    if field.type == "money":
        require_usable(value.amount, field.name, allow_nul=False)
        if field.currency and value.currency != field.currency:
            raise BadArguments("bad_arguments", f"{field.name} must be in {field.currency}.")
        if field.currency and (problem := currencies.too_fine(value.amount, field.currency)):
            raise BadArguments("bad_arguments", f"{field.name} {problem}.")
    if field.type in ("number", "money"):
        _require_within(field, value.amount if field.type == "money" else value)
    if field.format == "whole":
        if not is_whole(value):
            raise BadArguments("bad_arguments", f"{field.name}: Enter a whole number.")
        value = int(value)
    if field.type == "datetime" and not is_storable_time(value):
        detail = "must be in the years 1 to 9999, in UTC too, with an offset under 16 hours"
        raise BadArguments("bad_arguments", f"{field.name} {detail}.")
    chosen = value if field.type == "list" else [value]
    if field.values and any(each not in field.values for each in chosen):
        choices = ", ".join(field.values)
        raise BadArguments("bad_arguments", f"{field.name} must be one of {choices}.")
    return value


def _require_within(field: Field, number: Any) -> None:
    if field.minimum is not UNSET and _exact(number) < _exact(field.minimum):
        raise BadArguments("bad_arguments", f"{field.name} must be at least {field.minimum}.")
    if field.maximum is not UNSET and _exact(number) > _exact(field.maximum):
        raise BadArguments("bad_arguments", f"{field.name} must be at most {field.maximum}.")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _exact(number: Any) -> Decimal:
    """As it is written: the float 0.01 is a little more than a cent."""
    return Decimal(str(number))
