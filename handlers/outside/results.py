"""Checking an answer against the result that its operation declares."""

import math
from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from blocks.contract import Field, Operation, ValueType
from blocks.renames import renamed
from handlers.outside.errors import Failure
from handlers.record import Instant
from handlers.runtime.memory import find

MAX_RESULT_BYTES = 16 * 1024
"""The most that a result's declared fields may take together. They travel in the pass's record."""


class _Money(Struct):
    amount: Decimal
    currency: Annotated[str, Meta(pattern=r"^[A-Z]{3}\Z")]

    def __post_init__(self) -> None:
        if not self.amount.is_finite():
            raise ValueError("An amount must be a finite number")


_TYPES: dict[ValueType, Any] = {
    "text": str,
    "number": int | float,
    "boolean": bool,
    "datetime": Instant,
    "money": _Money,
    "list": list,
    "json": Any,
}


def bad_answer(why: str) -> Failure:
    return Failure(why, code="bad_answer", permanent=True)


def checked(operation: Operation, answer: Any) -> dict[str, Any] | None:
    """The declared fields of an answer, as JSON values. Whatever else it holds is dropped.

    A field that is missing or of the wrong type raises a permanent `Failure`.
    """
    if not operation.result:
        return None
    if not isinstance(answer, dict):
        raise bad_answer("The answer is not a JSON object.")
    try:
        encoded = msgspec.json.encode(_declared(operation, renamed(answer, operation.result)))
        if len(encoded) > MAX_RESULT_BYTES:
            raise bad_answer(f"The result may take {MAX_RESULT_BYTES:,} bytes at most.")
        return msgspec.json.decode(encoded)
    except (TypeError, ValueError, RecursionError) as error:
        raise bad_answer(f"The result cannot be JSON ({type(error).__name__}).") from None


def _declared(operation: Operation, answer: dict[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for field in operation.result:
        if (value := _value(field, answer)) is not None:
            *parents, name = field.name.split(".")
            holder = result
            for parent in parents:
                holder = holder.setdefault(parent, {})
            holder[name] = value
    return result


def _value(field: Field, answer: dict[str, Any]) -> Any:
    value = find(answer, field.name)
    if value is None:
        if field.optional:
            return None
        raise bad_answer(f"The answer has no {field.name}.")
    try:
        value = msgspec.convert(value, _TYPES[field.type], from_attributes=True)
        msgspec.json.encode(value)  # It fails on half a surrogate pair, which cannot be stored.
    except UnicodeError:
        raise bad_answer(f"In the answer, {field.name} is not valid Unicode.") from None
    except msgspec.ValidationError:
        raise bad_answer(f"In the answer, {field.name} is not of type {field.type}.") from None
    if field.type == "number" and isinstance(value, float) and not math.isfinite(value):
        raise bad_answer(f"In the answer, {field.name} is not a finite number.")
    if field.values and value not in field.values:
        raise bad_answer(f"In the answer, {field.name} is none of {', '.join(field.values)}.")
    return value
