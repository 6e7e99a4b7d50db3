"""Values that come from outside, and what a path has found out about them."""

import hashlib
import json
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partialmethod
from typing import Any

from blocks.contract import Field
from codegen.diagnostics import printable
from handlers.simulation.scenarios.choices import Choices
from handlers.simulation.scenarios.model import FactKind, Possible

MAX_WORDS = 160

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MIRRORED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_VERBS = {"==": "is", "<": "is under", "<=": "is at most", ">": "is over", ">=": "is at least"}


@dataclass(eq=False)
class Unknown:
    """Two with the same words are the same value, unless a list has been changed."""

    world: "World"
    words: str
    serial: int
    plain: bool = False
    """It is read as it is, and is no list: so it cannot change, and is not NaN."""
    in_stay: bool = False
    """It is a time, or comes from one, that was fixed in this stay."""
    offset: float | None = None
    """It is the start of the stay plus this many seconds."""

    # Generated Python reaches these through `operations`. The shared methods of `PassProtocol` are
    # ordinary Python, and reach them directly.

    def __bool__(self) -> bool:
        return self.world.truth(self)

    def __eq__(self, other: object) -> bool:
        return self.world.compare(self, "==", other)

    def _compared(self, comparison: str, other: Any) -> bool:
        return self.world.compare(self, comparison, other)

    def _on_the_left(self, sign: str, other: Any) -> "Unknown":
        return self.world.arithmetic(self, sign, other)

    def _on_the_right(self, sign: str, other: Any) -> "Unknown":
        return self.world.arithmetic(other, sign, self)

    __lt__, __le__ = partialmethod(_compared, "<"), partialmethod(_compared, "<=")
    __gt__, __ge__ = partialmethod(_compared, ">"), partialmethod(_compared, ">=")
    __add__, __radd__ = partialmethod(_on_the_left, "+"), partialmethod(_on_the_right, "+")
    __sub__, __rsub__ = partialmethod(_on_the_left, "-"), partialmethod(_on_the_right, "-")
    __mul__, __rmul__ = partialmethod(_on_the_left, "*"), partialmethod(_on_the_right, "*")
    __truediv__, __rtruediv__ = partialmethod(_on_the_left, "/"), partialmethod(_on_the_right, "/")


@dataclass
class _Range:
    """What one unknown can still be."""

    values: list[Any] | None = None
    """With none, anything that passes the tests."""
    excluded: list[Any] = field(default_factory=list)
    # A bound that is not itself included is (n, 1) from below and (n, -1) from above.
    low: tuple[float, int] = (-math.inf, 0)
    high: tuple[float, int] = (math.inf, 0)

    def admits(self, value: Any) -> bool:
        if isinstance(value, int | float) and not self.low <= (value, 0) <= self.high:
            return False
        return value not in self.excluded

    def bounded(self, comparison: str, number: float) -> "_Range":
        bound = (number, {"<": -1, ">": 1}.get(comparison, 0))
        if comparison.startswith("<"):
            return _Range(None, self.excluded, self.low, min(self.high, bound))
        return _Range(None, self.excluded, max(self.low, bound), self.high)


class World:
    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self._serials: Counter[str] = Counter()
        self._ranges: dict[str, _Range] = {}
        self._listed: dict[str, str] = {}
        """For each name with listed values, the words of the latest unknown that has it."""
        self._answers: dict[str, bool] = {}
        self._orders: dict[tuple[str, str], set[int]] = {}
        """For two unknowns, the signs that the first minus the second can still have."""
        self._changes = 0
        # By id. They hold the lists, so that no id is used again.
        self._shared: dict[int, list[Any]] = {}
        """Lists that an unknown may be, or be inside."""
        self._lost: dict[int, Unknown] = {}
        """Of those, the ones that may have been changed in a way that is not known."""

    def unknown(self, words: str, values: Iterable[Any] = (), **traits: Any) -> Unknown:
        if len(words) > MAX_WORDS:
            mark = hashlib.sha256(words.encode(errors="replace")).hexdigest()[:8]
            words = f"{words[: MAX_WORDS // 2]}… #{mark}"
        if listed := list(values):
            self._ranges.setdefault(words, _Range(listed))
        return Unknown(self, words, self._serial(words), **traits)

    def _serial(self, words: str) -> int:
        """Counted for these words alone, so that other blocks do not rename a pin's question."""
        self._serials[words] += 1
        return self._serials[words]

    def fresh(self, words: str) -> Unknown:
        """One that is like no other."""
        return self.unknown(f"{words} #{self._serial(words)}")

    def read(self, words: str, declared: Field, name: str = "") -> Unknown:
        values: list[Any] = [True, False] if declared.type == "boolean" else [*declared.values]
        if values and declared.optional:
            values.append(None)
        value = self.unknown(words, values, plain=declared.type not in ("list", "json"))
        if declared.values:
            self._listed[name or words] = value.words
        return value

    def possible(self) -> Possible:
        return {name: self._ranges[words].values or [] for name, words in self._listed.items()}

    def seen(self, value: Any) -> Any:
        return self._lost.get(id(value), value) if type(value) is list else value

    def is_known(self, value: Any) -> bool:
        return not any(isinstance(self.seen(each), Unknown) for each in _within(value))

    def words(self, value: Any) -> str:
        match value := self.seen(value):
            case Unknown() if value.plain or not self._changes:
                return value.words
            case Unknown():
                return f"{value.words} (copy {value.serial}, after change {self._changes})"
            case list() if len(value) <= 8 and not any(type(each) is list for each in value):
                return f"[{', '.join(map(self.words, value))}]"
            case list() | dict():
                return self.fresh("a list").words
            case str() | bool() | None:
                return printable(json.dumps(value, ensure_ascii=False))
            case datetime():
                return value.isoformat()
        return str(value)

    def derived(self, words: str, *sources: Any) -> Unknown:
        self.choices.check_time()
        inside = list(_within(list(sources)))
        self._shared.update((id(each), each) for each in inside[1:] if type(each) is list)
        return self.unknown(words, in_stay=any(getattr(s, "in_stay", False) for s in sources))

    def arithmetic(self, left: Any, sign: str, right: Any) -> Unknown:
        return self.derived(f"({self.words(left)} {sign} {self.words(right)})", left, right)

    def change(self, target: Any, *, known: bool) -> None:
        """A list is changed, and so is every unknown that may be the same list."""
        if not known or id(target) in self._shared:
            self._changes += 1
        if not known:
            for key in self._shared:
                if key not in self._lost:
                    self._lost[key] = self.fresh("a changed list")

    def truth(self, value: Unknown) -> bool:
        words = self.words(value)
        return self._decide(words, bool, f"{words} is true", f"{words} is false")

    def compare(
        self, left: Any, comparison: str, right: Any, says: tuple[str, str] | None = None
    ) -> bool:
        """`says` has other words for yes and no, and makes it a fact about a deadline."""
        left, right = self.seen(left), self.seen(right)
        # One order for each pair, with settings, which are in capitals, on the right.
        if isinstance(right, Unknown) and (
            not isinstance(left, Unknown) or right.words.swapcase() < left.words.swapcase()
        ):
            left, comparison, right = right, _MIRRORED[comparison], left
        name, other = self.words(left), self.words(right)
        yes = f"{name} {_VERBS[comparison]} {other}"
        no = f"{name} {_VERBS.get(_OPPOSITE.get(comparison, ''), 'is not')} {other}"
        kind: FactKind = "deadline" if says else "condition"
        yes, no = says or (yes, no)
        plain = isinstance(left, Unknown) and left.plain
        if plain and getattr(right, "plain", False):
            return self._order((name, other), comparison, yes, no)
        if not isinstance(left, Unknown) or not isinstance(right, str | int | float | None):
            return self.ask(kind, yes, no)
        known = self._ranges.setdefault(name, _Range())
        if known.values is not None:
            return self._decide(name, lambda each: COMPARISONS[comparison](each, right), yes, no)
        if comparison == "==":
            if right is True:  # 5 is true in an "if", which is another question.
                yes, no = f"{name} is exactly true", f"{name} is not exactly true"
            equal = known.admits(right) and self.ask(kind, yes, no)
            self._ranges[name] = _Range([right]) if equal else known
            known.excluded.append(right)
            return equal
        if not plain or not isinstance(right, int | float) or right != right:
            return self.ask(kind, yes, no)
        true, false = (known.bounded(c, right) for c in (comparison, _OPPOSITE[comparison]))
        answer = true.low <= true.high and (false.low > false.high or self.ask(kind, yes, no))
        self._ranges[name] = true if answer else false
        return answer

    def ask(self, kind: FactKind, yes: str, no: str, *, binding: bool = True) -> bool:
        """The same answer every time. One that is not `binding` is bound only by a yes."""
        if not binding:
            return self._answers.get(yes) or self.choices.whether(kind, yes, no)
        if yes not in self._answers:
            self._answers[yes] = self.choices.whether(kind, yes, no)
        return self._answers[yes]

    def _order(self, pair: tuple[str, str], comparison: str, yes: str, no: str) -> bool:
        signs = self._orders.setdefault(pair, {0} if pair[0] == pair[1] else {-1, 0, 1})
        fitting = {sign for sign in signs if COMPARISONS[comparison](sign, 0)}
        if not fitting or fitting == signs:
            return bool(fitting)
        if comparison in (">", ">="):
            answer = not self.ask("condition", no, yes)
        else:
            answer = self.ask("condition", yes, no)
        self._orders[pair] = fitting if answer else signs - fitting
        return answer

    def _decide(self, name: str, test: Callable[[Any], bool], yes: str, no: str) -> bool:
        known = self._ranges.get(name)
        sides: dict[bool, list[Any]] = {}
        for value in known.values or () if known else ():
            with suppress(TypeError):  # With that value, a real pass ends in an error here.
                sides.setdefault(test(value), []).append(value)
        answer = next(iter(sides)) if len(sides) == 1 else self.ask("condition", yes, no)
        if sides:
            self._ranges[name] = _Range(sides[answer])
        return answer


def _within(value: Any) -> Iterator[Any]:
    """The value and all that is in it. A list may hold itself."""
    pending, opened = [value], set()
    while pending:
        yield (each := pending.pop())
        if type(each) is list and id(each) not in opened:
            opened.add(id(each))
            pending += each
