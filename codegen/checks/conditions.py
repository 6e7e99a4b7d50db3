"""What is sure at one place in a workspace, and which ways a condition can go from there.

The scenarios know more, since they run each path. This takes one look at each block, so the editor
can ask after every edit, and it is never cut short.
"""

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from blocks.handler import SECONDS_IN
from codegen.analysis import Analysis, constant
from codegen.checks.expressions import Expressions, Places, Subject
from codegen.checks.ranges import MIRRORED, OPPOSITE, Range
from codegen.checks.sockets import gaps
from codegen.tree import GETS, SETS, Node

Facts = dict[Subject, Range]
"""Never changed in place. None in its stead says that no pass gets there."""
Ways = tuple[Facts | None, Facts | None]
"""The facts if a condition is true, and if it is false."""

MAX_FACTS = 50
"""Older facts are forgotten, so that a block costs the same in a workspace of any size."""

_UNLISTED = object()
"""A value that a field may gain later. An "else" that provides for it is no fault."""
_SIGNS = {"POSITIVE": "GT", "NEGATIVE": "LT"}


def either(ways: Iterable[Facts | None]) -> Facts | None:
    """What is sure where several ways meet."""
    met = None
    for facts in ways:
        if met is None:
            met = facts
        elif facts is not None and facts is not met:
            met = {
                subject: each | facts[subject] for subject, each in met.items() if subject in facts
            }
    return met


def without(facts: Facts, changed: Places) -> Facts:
    if not changed:
        return facts
    return {subject: each for subject, each in facts.items() if changed.isdisjoint(subject.reads)}


def _with(facts: Facts, subject: Subject, part: Range | None) -> Facts | None:
    if part is None:
        return None
    more = dict(facts)
    more.pop(subject, None)
    more[subject] = part
    if len(more) > MAX_FACTS:
        del more[next(iter(more))]
    return more


class Conditions:
    def __init__(self, analysis: Analysis, expressions: Expressions) -> None:
        self._analysis = analysis
        self._expressions = expressions

    def ways(self, test: Node | None, facts: Facts | None) -> Ways:
        """A condition that is unfinished can go both ways: it has been reported already."""
        if test is None or facts is None or gaps(test):
            return facts, facts
        sign = test.fields.get("OP", "")
        match test.type:
            case "usher_truth":
                return self.ways(test.values["VALUE"], facts)
            case _ if comparison := test.comparison:
                return self._compare(test.values["A"], comparison, test.values["B"], facts)
            case "usher_operator" if (listed := test.alternatives) is not None:
                among, not_among = self._among(test.values["A"], listed, facts)
                return (not_among, among) if sign.startswith("not") else (among, not_among)
            case "logic_negate":
                true, false = self.ways(test.values["BOOL"], facts)
                return false, true
            case "logic_operation" | "usher_operator" if sign.upper() == "AND":
                first, not_first = self.ways(test.values["A"], facts)
                both, not_second = self.ways(test.values["B"], first)
                return both, either([not_first, not_second])
            case "logic_operation" | "usher_operator" if sign.upper() == "OR":
                first, not_first = self.ways(test.values["A"], facts)
                second, neither = self.ways(test.values["B"], not_first)
                return either([first, second]), neither
            case "math_number_property" if side := _SIGNS.get(test.fields["PROPERTY"]):
                return self._against(test.values["NUMBER_TO_CHECK"], side, 0, facts)
        return self._truth(test, facts)

    def assigned(self, node: Node, facts: Facts) -> Range | None:
        """What a statement leaves in its variable, if anything is sure."""
        name, value = node.fields["VAR"], node.values.get("VALUE")
        step = constant(node.values.get("DELTA"))
        if node.type in SETS and value and (step := _step(name, value)) is None:
            return self.range(value, facts)
        before = facts.get(self._expressions.variable(name))
        return None if step is None or before is None else before.moved(step)

    def assign(self, name: str, part: Range | None, facts: Facts) -> Facts:
        return _with(facts, self._expressions.variable(name), part) or facts

    def range(self, node: Node, facts: Facts) -> Range:
        match node.type:
            case "logic_boolean":
                return Range.of(node.fields["BOOL"] == "TRUE")
            case "logic_null":
                return Range.of(None)
            case "text":
                return Range.of(node.fields["TEXT"])
            case "math_number":
                return Range.of(node.number)
        # Beyond this size a float is not the whole number that a pass would compute.
        if (number := constant(node)) is not None and abs(number) < 2**26:
            return Range.of(number)
        seconds = SECONDS_IN.get(node.fields.get("UNIT", ""))
        if seconds and (amount := node.values.get("AMOUNT")) and amount.type == "math_number":
            return Range.of(amount.number * seconds)
        if node.fields.get("CONSTANT") == "INFINITY":
            return Range.of(math.inf)
        if (subject := self._expressions.subject(node)) and subject in facts:
            return facts[subject]
        field = self._analysis.field(node)
        if field and field.values and field.type == "text":
            return Range.of(*field.values, None, _UNLISTED)
        if field and field.type == "boolean":
            return Range.of(True, False, None)
        if node.type in ("lists_length", "text_length"):
            return Range(low=(0, 0))
        return Range()

    def _compare(self, a: Node, comparison: str, b: Node, facts: Facts) -> Ways:
        sides = ((a, comparison, b), (b, MIRRORED[comparison], a))
        # A variable that is known is still the better thing to learn about than a constant.
        for one, sign, other in sorted(sides, key=lambda side: side[2].type in GETS):
            if len(values := self.range(other, facts).values or ()) == 1:
                return self._against(one, sign, next(iter(values)), facts)
            if amount := other.typed("amount"):
                currency = (other.typed("currency") or "").strip().upper()
                subject = _aspect(currency, self._expressions.subject(one))
                return _split(subject, Range(), sign, Decimal(amount.strip()), facts)
        left, right = map(self._expressions.contents, (a, b))
        if left is None or right is None:
            return facts, facts
        if repr(left.key) > repr(right.key):
            left, comparison, right = right, MIRRORED[comparison], left
        order = Subject(("order", left.key, right.key), left.reads | right.reads)
        signs = Range.of(0) if left.key == right.key else Range.of(-1, 0, 1)
        return _split(order, signs, comparison, 0, facts)

    def _among(self, item: Node, listed: list[Node], facts: Facts) -> Ways:
        """The ways of `item in [a, b]`, which are those of `item == a or item == b`."""
        if len(listed) > MAX_FACTS:
            return facts, facts
        found: list[Facts | None] = []
        rest: Facts | None = facts
        for each in listed:
            if rest is not None:
                equal, rest = self._compare(item, "EQ", each, rest)
                found.append(equal)
        return either(found), rest

    def _against(self, node: Node, comparison: str, value: Any, facts: Facts) -> Ways:
        subject = self._expressions.subject(node)
        return _split(subject, self.range(node, facts), comparison, value, facts)

    def _truth(self, node: Node, facts: Facts) -> Ways:
        values = self.range(node, facts).values
        if values is None:
            subject = _aspect("truth", self._expressions.contents(node))
            return _split(subject, Range.of(True, False), "EQ", True, facts)
        true, false = ([each for each in values if bool(each) is side] for side in (True, False))
        parts = Range.of(*true) if true else None, Range.of(*false) if false else None
        return _parted(self._expressions.subject(node), *parts, facts)


def _aspect(name: str, subject: Subject | None) -> Subject | None:
    """Something about a value that has a range of its own, such as its amount in one currency."""
    return Subject((name, subject.key), subject.reads) if subject else None


def _split(subject: Subject | None, known: Range, sign: str, value: Any, facts: Facts) -> Ways:
    known = facts.get(subject, known) if subject else known
    return _parted(subject, known.where(sign, value), known.where(OPPOSITE[sign], value), facts)


def _parted(subject: Subject | None, true: Range | None, false: Range | None, facts: Facts) -> Ways:
    if subject is None or true is None or false is None:
        return None if true is None else facts, None if false is None else facts
    return _with(facts, subject, true), _with(facts, subject, false)


def _step(name: str, value: Node) -> float | None:
    """The number that a value such as `name + 1` adds to the variable of this name."""
    if value.type != "math_arithmetic" or value.fields["OP"] not in ("ADD", "MINUS"):
        return None
    start, step = value.values.get("A"), constant(value.values.get("B"))
    if start is None or start.type not in GETS or start.fields["VAR"] != name or step is None:
        return None
    return step if value.fields["OP"] == "ADD" else -step
