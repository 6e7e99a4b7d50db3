"""Which answers follow from others, and which make no difference.

Both keep a pin from breaking for nothing: `a ≥ 5` may be redrawn as `not (a < 5)`, and a test that
only guards a log line may go.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

from msgspec import json

from handlers.simulation.scenarios.model import Scenario
from handlers.simulation.scenarios.questions import (
    ANSWERS,
    Answer,
    PinnedAnswers,
    Question,
    Supposition,
)
from handlers.simulation.scenarios.terms import Tree, identity_of

_SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, ">=": {0, 1}, ">": {1}}
_ALL_SIGNS = {-1, 0, 1}
_NO_CANCEL = Answer("absent")


class _Claim(NamedTuple):
    """What a condition's answer says: the signs that `subject` minus `other` can have."""

    subject: str
    other: Tree
    signs: set[int]

    def admits(self, value: Any) -> bool:
        if _is_number(value) and _is_number(self.other):
            return (value > self.other) - (value < self.other) in self.signs
        return 0 in self.signs if value == self.other else bool(self.signs - {0})


def _claim(about: Tree, answer: str) -> _Claim | None:
    match about:
        case {"true": subject}:
            sign, other = "==", True
        case dict() if isinstance(operands := about.get(sign := next(iter(about))), list):
            if sign not in _SIGNS or len(operands) != 2:
                return None
            subject, other = operands
        case _:
            return None
    signs = _SIGNS[sign] if answer == "yes" else _ALL_SIGNS - _SIGNS[sign]
    # The search orders two unknowns by their names, which a rename may change.
    if isinstance(other, dict) and identity_of(other) < identity_of(subject):
        subject, other, signs = other, subject, {-each for each in signs}
    return _Claim(identity_of(subject), other, signs)


def _is_number(value: object) -> bool:
    return type(value) is float or (type(value) is int and abs(value) <= 2**53)


def _implies(known: _Claim, asked: _Claim) -> bool:
    if identity_of(known.other) == identity_of(asked.other):
        return known.signs <= asked.signs
    if _is_number(known.other) and _is_number(asked.other):
        low, high = sorted((known.other, asked.other))
        points = (float("-inf"), low, (low + high) / 2, high, float("inf"))
        return all(asked.admits(each) for each in points if known.admits(each))
    # A value that is one text is no other.
    texts = isinstance(known.other, str) and isinstance(asked.other, str)
    return texts and known.signs == {0} and asked.signs == {-1, 1}


class Supposed(PinnedAnswers):
    """A scenario's answers, together with those that follow from them."""

    def __init__(self, given: list[Supposition]) -> None:
        super().__init__(given)
        self._claims: dict[str, list[_Claim]] = defaultdict(list)
        for each in given:
            if each.kind == "condition" and (claim := _claim(each.about, each.answer)):
                self._claims[claim.subject].append(claim)

    def narrow(self, question: Question, time: int, answers: Sequence[Answer]) -> Sequence[Answer]:
        answers = super().narrow(question, time, answers)
        if len(answers) > 1 and question.kind == "cancel":
            return [_NO_CANCEL]  # The handler had no "on cancel" when the pin was made.
        if len(answers) > 1 and question.kind == "condition":
            about = question.about.tree
            return [each for each in answers if self._follows(about, each.said)][:1] or answers
        return answers

    def settles(self, other: Supposition) -> bool:
        """Whether these answers include that one's question, or lead to its answer."""
        if self.covers(other, ""):
            return True
        if other.kind == "condition":
            return self._follows(other.about, other.answer)
        return other.answer == "absent" and other.kind == "cancel"

    def _follows(self, about: Tree, answer: str) -> bool:
        asked = _claim(about, answer)
        return bool(asked and any(_implies(each, asked) for each in self._claims[asked.subject]))


def mark_idle(scenarios: Sequence[Scenario]) -> None:
    """Sets each scenario's `idle`. The scenarios are those of one search.

    Their answers form a tree, and a condition is idle where its two subtrees are alike. A path may
    be thousands of answers long, so the tree is a table, in which a node comes after its parent.
    """
    branches: list[dict[bytes, int]] = [{}]
    conditions: set[int] = set()
    results: dict[int, Hashable] = {}
    paths = []
    for scenario in scenarios:
        node, path = 0, []
        for each in scenario.given:
            path.append(node)
            if each.kind == "condition":
                conditions.add(node)
            node = branches[node].setdefault(json.encode(each), len(branches))
            if node == len(branches):
                branches.append({})
        results[node] = json.encode((scenario.steps, scenario.ending, scenario.does))
        paths.append(path)

    shapes: dict[Hashable, int] = defaultdict(count().__next__)
    shape_of: dict[int, int] = {}
    idle = set()
    for node in reversed(range(len(branches))):
        below = {answer: shape_of[child] for answer, child in branches[node].items()}
        if node in conditions and _is_one_way(below.values()):
            idle.add(node)
            shape_of[node] = next(iter(below.values()))
        else:
            shape_of[node] = shapes[results.get(node), frozenset(below.items())]
    for scenario, path in zip(scenarios, paths, strict=True):
        scenario.idle = [n for n, node in enumerate(path) if node in idle]


def _is_one_way(shapes: Iterable[int]) -> bool:
    listed = list(shapes)
    return len(listed) == len(ANSWERS["condition"]) and len(set(listed)) == 1
