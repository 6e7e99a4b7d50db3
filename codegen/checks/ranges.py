"""The values that an expression can have at one place in a workspace."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "EQ": operator.eq,
    "NEQ": operator.ne,
    "LT": operator.lt,
    "LTE": operator.le,
    "GT": operator.gt,
    "GTE": operator.ge,
}
OPPOSITE = {"EQ": "NEQ", "NEQ": "EQ", "LT": "GTE", "LTE": "GT", "GT": "LTE", "GTE": "LT"}
MIRRORED = {"EQ": "EQ", "NEQ": "NEQ", "LT": "GT", "LTE": "GTE", "GT": "LT", "GTE": "LTE"}

MAX_VALUES = 300

_Bound = tuple[Any, int]
"""(n, 0) includes n. One that leaves n out is (n, 1) as a low bound, and (n, -1) as a high one."""
_LOWEST, _HIGHEST = (-math.inf, 0), (math.inf, 0)


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal)


@dataclass(frozen=True)
class Range:
    """It may hold too many values, but never too few."""

    values: frozenset[Any] | None = None
    """All of them, if they can be listed. Otherwise the other fields say what is ruled out."""
    excluded: frozenset[Any] = frozenset()
    low: _Bound = _LOWEST
    high: _Bound = _HIGHEST

    @classmethod
    def of(cls, *values: Any) -> "Range":
        return cls(frozenset(values) if len(values) <= MAX_VALUES else None)

    def where(self, comparison: str, other: Any) -> "Range | None":
        """The part in which a comparison with a constant holds, or None if there is none."""
        if self.values is not None:
            kept = frozenset(each for each in self.values if _may_hold(each, comparison, other))
            return Range(kept) if kept else None
        if comparison == "EQ":
            outside = is_number(other) and not self.low <= (other, 0) <= self.high
            return None if outside or other in self.excluded else Range.of(other)
        part = self
        if comparison == "NEQ" and len(self.excluded) < MAX_VALUES:
            part = replace(self, excluded=self.excluded | {other})
        elif comparison in ("LT", "LTE") and is_number(other):
            part = replace(self, high=min(self.high, (other, -(comparison == "LT"))))
        elif comparison in ("GT", "GTE") and is_number(other):
            part = replace(self, low=max(self.low, (other, int(comparison == "GT"))))
        if part.low > part.high or (part.low == part.high and part.low[0] in part.excluded):
            return None
        return part

    def __or__(self, other: "Range") -> "Range":
        if self is other:
            return self
        if self.values is not None and other.values is not None:
            return Range.of(*self.values | other.values)
        (a, b), (c, d) = self._bounds(), other._bounds()
        excluded = (v for v in self.excluded | other.excluded if self._lacks(v) and other._lacks(v))
        return Range(None, frozenset(excluded), min(a, c), max(b, d))

    def moved(self, step: float) -> "Range":
        """The range after a number is added: only the bound that it moves away from is kept."""
        low, high = self._bounds()
        return Range(low=low if step >= 0 else _LOWEST, high=high if step <= 0 else _HIGHEST)

    def _lacks(self, value: Any) -> bool:
        return value in self.excluded if self.values is None else value not in self.values

    def _bounds(self) -> tuple[_Bound, _Bound]:
        if self.values and all(map(is_number, self.values)):
            return (min(self.values), 0), (max(self.values), 0)
        return self.low, self.high


def _may_hold(value: Any, comparison: str, other: Any) -> bool:
    try:
        return OPERATORS[comparison](value, other)
    except TypeError:
        return True
