"""Stand-ins for the values that come from outside, and what a path has learnt about them."""

import hashlib
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partialmethod
from itertools import islice
from typing import Any

from blocks.contract import Field
from handlers.simulation.scenarios import released
from handlers.simulation.scenarios.choices import Choices
from handlers.simulation.scenarios.deeds import DeedKind, Deeds
from handlers.simulation.scenarios.model import Possible
from handlers.simulation.scenarios.questions import Identity, Question
from handlers.simulation.scenarios.terms import Term, literal, term

MAX_PARTS = 30
"""A list with more parts than this is a digest in a deed."""

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MIRRORED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(eq=False)
class Unknown:
    """A stand-in for a value from outside, or for one that is computed from such a value.

    Two unknowns with the same term are the same value, unless the pass has changed a list.
    """

    world: "World"
    term: Term
    serial: int
    """1 for the first unknown that the run made with this term, 2 for the second, and so on."""
    plain: bool = False
    """The value is read straight from outside and is not a list, so it is never changed or NaN."""
    in_stay: bool = False
    """The value is, or is computed from, a time that was fixed during this stay."""
    offset: float | None = None
    """If set, the value is the start of the stay plus this many seconds."""
    comes_at: "tuple[Unknown, float] | None" = None
    """If set, the value is a time that has come once that unknown has reached this number."""

    # In generated Python, `operations` replaces the operators. The methods that have a body in
    # `PassProtocol` are ordinary Python, so they need the operators below.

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
    """The values that one unknown can still have, after the answers so far."""

    values: list[Any] | None = None
    """All of them, if they can be listed. Otherwise, any value that `admits` lets through."""
    excluded: list[Any] = field(default_factory=list)
    # A bound is (n, 0) if it includes n. One that excludes n is (n, 1) as `low`, (n, -1) as `high`.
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
    """The world outside one run: it makes the unknowns, and keeps the answers about them, so that
    no later answer contradicts an earlier one."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self.deeds = Deeds()
        # These name a term by its identity.
        self._serials: Counter[str] = Counter()
        self._ranges: dict[str, _Range] = {}
        self._listed: dict[str, str] = {}
        """For each field that has listed values, the term that was last read from it."""
        self._orders: dict[tuple[str, str], set[int]] = {}
        """For two unknowns, the signs that the first minus the second can still have."""
        self._answers: dict[Identity, bool] = {}
        self._changes = 0
        """How often the pass has changed a list in a way that may have changed an unknown."""
        # These name a list by its `id`. `_shared` keeps each list alive, so no id is used twice.
        self._shared: dict[int, list[Any]] = {}
        """The known lists that an unknown was computed from, and so may be or may contain."""
        self._lost: dict[int, Unknown] = {}
        """The stand-in for each shared list that may since have been changed in an unknown way."""

    def unknown(self, of: Term, values: Iterable[Any] = (), **traits: Any) -> Unknown:
        """The unknown value of a term. `values` lists all that it can be, if that is known."""
        if listed := list(values):
            self._ranges.setdefault(of.identity, _Range(listed))
        return Unknown(self, of.shortened(), self._serial(of), **traits)

    def _serial(self, of: Term) -> int:
        """Each term has its own count, so that unrelated blocks never renumber a pin's question."""
        self._serials[of.identity] += 1
        return self._serials[of.identity]

    def fresh(self, of: Term) -> Unknown:
        """An unknown that is independent of every other, even of others made from this term."""
        return self.unknown(term("numbered", of, self._serial(of)))

    def read(self, of: Term, declared: Field, name: str) -> Unknown:
        """The unknown value of a declared field. `possible` lists it under `name`."""
        values: list[Any] = [True, False] if declared.type == "boolean" else [*declared.values]
        if values and declared.optional:
            values.append(None)
        if declared.values:
            self._listed[name] = of.identity
        return self.unknown(of, values, plain=declared.type not in ("list", "json"))

    def possible(self) -> Possible:
        return {name: self._ranges[read].values or [] for name, read in self._listed.items()}

    def current(self, value: Any) -> Any:
        """The value itself, or its stand-in if it is a list whose items are no longer known."""
        return self._lost.get(id(value), value) if type(value) is list else value

    def is_known(self, value: Any) -> bool:
        return not any(isinstance(self.current(each), Unknown) for each in _within(value))

    def term_of(self, value: Any) -> Term:
        """The term for any value, known or not. A long list gets a new term at each call."""
        match value := self.current(value):
            case Unknown() if value.plain or not self._changes:
                return value.term
            case Unknown():
                return term("after_change", value.term, value.serial, self._changes)
            case list() if len(value) <= 8 and not any(type(each) is list for each in value):
                return term("list", *map(self.term_of, value))
            case list() | dict():
                self.does("use", self.whole(value))
                return self.fresh(term("long_list")).term
        return literal(value)

    def whole(self, value: Any) -> Term:
        """The term for a value that leaves the pass. It covers all of a long list, and as in JSON,
        2.0 is 2."""
        value = self.current(value)
        if isinstance(value, dict):
            return literal(value)
        if type(value) is not list:
            is_whole = isinstance(value, float) and value.is_integer()
            return self.term_of(int(value) if is_whole else value)
        parts = list(islice(_within(value), MAX_PARTS + 1))
        lists = [each for each in parts if type(each) is list]
        # A list that is met twice may hold itself.
        if len(parts) <= MAX_PARTS and len({*map(id, lists)}) == len(lists):
            return term("list", *map(self.whole, value))
        self.choices.check_time()
        digest = hashlib.sha256()
        for each in map(self.current, _within(value)):
            part = f"[{len(each)}" if isinstance(each, list) else self.whole(each).identity
            digest.update(f"{part},".encode())
        return term("digest", digest.hexdigest()[:16])

    def does(
        self,
        kind: DeedKind,
        about: Term | None = None,
        values: Mapping[str, Any] | None = None,
        key: Term | None = None,
    ) -> None:
        """Notes a deed. "use" is for a value that a stand-in's term leaves out, such as a loop's
        bounds: without it, a pin could not tell that the value had changed."""
        terms = {n: v if isinstance(v, Term) else self.whole(v) for n, v in (values or {}).items()}
        self.deeds.add(kind, about, key, terms)

    def derived(self, of: Term, *sources: Any) -> Unknown:
        """The unknown result of a computation on `sources`."""
        self.share(*sources)
        return self.unknown(of, in_stay=any(getattr(s, "in_stay", False) for s in sources))

    def share(self, *values: Any) -> None:
        """Notes that an unknown may now be, or contain, any list in these values."""
        self.choices.check_time()
        inside = list(_within(list(values)))
        self._shared.update((id(each), each) for each in inside[1:] if type(each) is list)

    def is_shared(self, value: Any) -> bool:
        return id(value) in self._shared

    def arithmetic(self, left: Any, sign: str, right: Any) -> Unknown:
        return self.derived(term(sign, self.term_of(left), self.term_of(right)), left, right)

    def change(self, target: Any, *, known: bool) -> None:
        """Notes that a list was changed, and with it every unknown that may be the same list.
        `known` says whether the search could make the change itself."""
        if not known or self.is_shared(target):
            self._changes += 1
        if not known:
            for key in self._shared:
                if key not in self._lost:
                    self._lost[key] = self.fresh(term("changed_list"))

    def truth(self, value: Unknown) -> bool:
        """Whether an unknown counts as true in an "if"."""
        subject = self.term_of(value)
        about = term("true", subject)
        if value.term.kind == "len":  # The block "is empty". Its tree stays as pins store it.
            about = replace(about, kind="has_length", operand_words=value.term.operand_words)
        return self._decide(subject, bool, Question("condition", about))

    def compare(
        self, left: Any, comparison: str, right: Any, instead: Question | None = None
    ) -> bool:
        """Whether a comparison holds. It asks only if the answers so far leave that open, and then
        it asks `instead`, if that is given."""
        left, right = self.current(left), self.current(right)
        # "a < b" and "b > a" must be one question, so each pair has one order.
        if isinstance(right, Unknown) and (
            not isinstance(left, Unknown)
            or released.goes_first(right.term.released, left.term.released)
        ):
            left, comparison, right = right, _MIRRORED[comparison], left
        subject, other = self.term_of(left), self.term_of(right)
        plain = isinstance(left, Unknown) and left.plain
        if plain and getattr(right, "plain", False):
            return self._order(subject, comparison, other)
        question = instead or _condition(comparison, subject, other)
        if not isinstance(left, Unknown) or not isinstance(right, str | int | float | None):
            return self.ask(question)
        known = self._ranges.setdefault(subject.identity, _Range())
        if known.values is not None:
            return self._decide(subject, lambda v: COMPARISONS[comparison](v, right), question)
        if comparison == "==":
            if right is True:  # 5 counts as true in an "if", yet does not equal true.
                question = _condition("exactly_true", subject)
            equal = known.admits(right) and self.ask(question)
            self._ranges[subject.identity] = _Range([right]) if equal else known
            known.excluded.append(right)
            return equal
        if not plain or not isinstance(right, int | float) or right != right:
            return self.ask(question)
        true, false = (known.bounded(c, right) for c in (comparison, _OPPOSITE[comparison]))
        answer = true.low <= true.high and (false.low > false.high or self.ask(question))
        self._ranges[subject.identity] = true if answer else false
        return answer

    def test(self, name: str, left: Any, right: Any, holds: Callable[[Any, Any], bool]) -> bool:
        """Whether a test such as "starts with" holds. A field's listed values may settle that."""
        subject = self.term_of(left)
        # A long list is named by its items, so that asking again gives the same answer.
        question = _condition(name, subject, self.whole(right))
        if isinstance(left, Unknown) and self.is_known(right):
            return self._decide(subject, lambda value: holds(value, right), question)
        return self.ask(question)

    def ask(self, question: Question, *, binding: bool = True) -> bool:
        """Whether a question has the first of its two answers. Asked again, it has the same one.

        With `binding=False`, only an earlier first answer is repeated, and a new one is not kept.
        """
        asked = question.identity
        if not binding:
            return self._answers.get(asked) or self.choices.whether(question)
        if asked not in self._answers:
            self._answers[asked] = self.choices.whether(question)
        return self._answers[asked]

    def _order(self, left: Term, comparison: str, right: Term) -> bool:
        """Compares two plain unknowns, of which exactly one of <, == and > holds."""
        pair = (left.identity, right.identity)
        signs = self._orders.setdefault(pair, {0} if pair[0] == pair[1] else {-1, 0, 1})
        fitting = {sign for sign in signs if COMPARISONS[comparison](sign, 0)}
        if not fitting or fitting == signs:
            return bool(fitting)
        if comparison in (">", ">="):
            answer = not self.ask(_condition(_OPPOSITE[comparison], left, right))
        else:
            answer = self.ask(_condition(comparison, left, right))
        self._orders[pair] = fitting if answer else signs - fitting
        return answer

    def _decide(self, subject: Term, test: Callable[[Any], bool], question: Question) -> bool:
        """Tests an unknown. If its values are listed, it asks only when they disagree, and then
        keeps those that fit the answer."""
        known = self._ranges.get(subject.identity)
        sides: dict[bool, list[Any]] = {}
        for value in known.values or () if known else ():
            with suppress(TypeError):  # With that value, a real pass ends in an error here.
                sides.setdefault(test(value), []).append(value)
        answer = next(iter(sides)) if len(sides) == 1 else self.ask(question)
        if sides:
            self._ranges[subject.identity] = _Range(sides[answer])
        return answer


def _condition(test: str, *operands: Term) -> Question:
    return Question("condition", term(test, *operands))


def _within(value: Any) -> Iterator[Any]:
    """Yields a value and everything inside it. It ends even if a list holds itself."""
    pending, opened = [value], set()
    while pending:
        yield (each := pending.pop())
        if type(each) is list and id(each) not in opened:
            opened.add(id(each))
            pending += each
