"""Dates, money, and values on their way out of a pass."""

import math
from datetime import UTC, datetime, timedelta
from decimal import Decimal, InvalidOperation
from functools import total_ordering
from typing import Any, TypeAlias

from handlers.runtime.errors import RunError, wrong_type

# Dates are kept in this range, which Python and the databases can hold in any time zone.
EARLIEST = datetime(1000, 1, 1, tzinfo=UTC)
LATEST = datetime(9000, 1, 1, tzinfo=UTC)

Date: TypeAlias = datetime | Any
"""A date that may be missing, and is then None. Blocks take a missing date without a test, so a
type checker must not ask for one."""
Key: TypeAlias = str | float | datetime | None
"""What tells apart the uses of one event, operation or name in a stay."""


@total_ordering
class Money:
    """An exact amount in a currency. It never equals a bare number, and ordering it against one, or
    against another currency, is an error."""

    __slots__ = ("amount", "currency")

    def __init__(self, amount: str | int, currency: str) -> None:
        self.amount = Decimal(amount)
        self.currency = currency

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Money):
            return NotImplemented
        return (self.amount, self.currency) == (other.amount, other.currency)

    def __hash__(self) -> int:
        return hash((self.amount, self.currency))

    def __lt__(self, other: "Money | None") -> bool:
        if not isinstance(other, Money):
            raise wrong_type("money on both sides", other)
        if self.currency != other.currency:
            message = f"It cannot compare {self.currency} with {other.currency}."
            raise RunError("currency_mismatch", message)
        return self.amount < other.amount

    def __repr__(self) -> str:
        return f"{self.amount} {self.currency}"


def to_money(value: Any) -> Money | None:
    try:
        money = Money(str(value["amount"]), value["currency"].upper())
    except (TypeError, KeyError, AttributeError, InvalidOperation):
        return None
    return money if money.amount.is_finite() else None


def to_date(value: Any) -> Date:
    """A date or its ISO 8601 text as a time in UTC, or None if it is invalid. A date without an
    offset could mean any of several times, so it counts as invalid."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            return None
    if not isinstance(value, datetime) or value.tzinfo is None:
        return None
    return min(max(value, EARLIEST), LATEST).astimezone(UTC)


def to_seconds(value: Any) -> float:
    if type(value) is not int and type(value) is not float:
        raise wrong_type("a number of seconds", value)
    if value != value:
        raise RunError("bad_value", "The duration is not a number.")
    return value


def date_plus(date: datetime | str | None, seconds: float) -> Date:
    """A date plus some seconds, kept between `EARLIEST` and `LATEST`. A missing date gives None."""
    seconds, start = to_seconds(seconds), to_date(date)
    if start is None:
        return None
    try:
        return min(max(start + timedelta(0, seconds), EARLIEST), LATEST)
    except OverflowError:
        return LATEST if seconds > 0 else EARLIEST


def storable(text: str, limit: int | None = None) -> str:
    """The text cut to `limit`. Lone surrogates and NUL, which PostgreSQL refuses, become "?"."""
    if limit is not None and len(text) > limit:
        text = f"{text[: limit - 3]}..."
    if not text.isascii():
        text = text.encode(errors="replace").decode()
    return text.replace("\0", "?")


def to_json(value: Any) -> Any:
    """A copy of a value in plain JSON. Call `weigh` first, since this walk has no limit."""
    match value:
        case str():
            return storable(value)
        case list():
            return [to_json(item) for item in value]
        case dict():
            return {storable(key): to_json(item) for key, item in value.items()}
        case datetime():
            return value.isoformat()
        case Money():
            return {"amount": str(value.amount), "currency": storable(value.currency)}
        case float() if not math.isfinite(value):
            raise RunError("bad_value", f"The number {value} cannot be sent or kept.")
    return value
