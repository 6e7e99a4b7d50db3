"""What a scenario asks and is answered, as data, and how a pinned example's answers are found.

Pinned examples store `Supposition`s, so kinds, answers and keys may only be added.
docs/pins.md describes the form.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from handlers.simulation.scenarios import phrases, released
from handlers.simulation.scenarios.terms import Term, Tree, check_tree, identity_of, name

QuestionKind = Literal[
    "action", "call", "event", "cancel", "children", "deadline", "condition", "once", "loop"
]
ANSWERS: dict[QuestionKind, tuple[str, ...]] = {
    "action": ("ok", "refused", "stale", "error"),
    "call": ("ok", "error", "retry", "failed"),
    "event": ("arrived", "absent"),
    "cancel": ("absent", "arrived"),
    "children": ("yes", "no"),
    "deadline": ("yes", "no"),
    "condition": ("yes", "no"),
    "once": ("runs", "skipped"),
    "loop": ("ended", "more"),
}
"""The answers to each kind of question, in the order in which the search tries them."""

_NEED_WHICH = {("call", "error"), ("event", "arrived"), ("cancel", "arrived")}
_NOTHING = name("")

Identity = tuple[str, str, str]
"""A question's kind, and the identities of its two terms."""


class Answer(NamedTuple):
    """One of the ways in which a question can be answered."""

    said: str
    """One of `ANSWERS`."""
    which: str = ""
    """The event that arrived, or the code of the call's declared error."""


class Supposition(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A question and its answer, as a pinned example stores them."""

    kind: QuestionKind
    answer: str
    about: Tree = ""
    key: Tree = ""
    time: Annotated[int, Meta(ge=1)] = 1
    """2 for the second time that a pass asks this same question, and so on."""
    which: str = ""

    @property
    def asked(self) -> tuple[Identity, int]:
        """Which question this answers, and at which time of asking."""
        return (self.kind, identity_of(self.about), identity_of(self.key)), self.time


class Question(NamedTuple):
    """Something that a pass must know to go on, and that only the world outside can tell."""

    kind: QuestionKind
    about: Term = _NOTHING
    key: Term | None = None
    """The author's key, if the block has one."""
    names: Sequence[str] = ()
    """Only for the words: an action's refusals, or a wait's events in the author's order."""

    @property
    def identity(self) -> Identity:
        return self.kind, self.about.identity, (self.key or _NOTHING).identity

    def supposition(self, answer: Answer, time: int) -> Supposition:
        key = (self.key or _NOTHING).tree
        return Supposition(self.kind, answer.said, self.about.tree, key, time, answer.which)

    def words(self, answer: Answer, time: int) -> str:
        """What people read when the question has this answer."""
        about, key = self.about, self.key.words if self.key else None
        own = phrases.FACTS.get((about.kind, answer.said))
        template = own or phrases.FACTS[self.kind, answer.said]
        return phrases.fact(
            template, about.words, about.operand_words, key, answer.which, self.names, time
        )

    def as_released(self, time: int) -> str:
        """The sentence by which a pin of release 0.1.0 names the question."""
        key = self.key.released if self.key else None
        return released.question(self.kind, self.about.released, key, time)


Given = list[Supposition] | dict[str, str]
"""A pinned scenario's answers: as data, or in the wording of release 0.1.0."""


class PinnedAnswers:
    """The answers of one pinned scenario, in either form, ready to be looked up."""

    def __init__(self, given: Given) -> None:
        self._by_sentence: Mapping[str, str] = given if isinstance(given, dict) else {}
        as_data = given if isinstance(given, list) else []
        self._by_data = {each.asked: Answer(each.answer, each.which) for each in as_data}

    def narrow(self, question: Question, time: int, answers: Sequence[Answer]) -> Sequence[Answer]:
        """The pinned answer alone, if there is one among `answers`, and otherwise all of them."""
        if self._by_sentence:
            words = self._by_sentence.get(question.as_released(time))
            return [each for each in answers if released.answer(*each) == words][:1] or answers
        pinned = self._by_data.get((question.identity, time))
        return [pinned] if pinned is not None and pinned in answers else answers

    def covers(self, supposition: Supposition, sentence: str) -> bool:
        """Whether the pin names a question, which is given here in both forms."""
        return supposition.asked in self._by_data or sentence in self._by_sentence


def check_given(given: Sequence[Supposition]) -> None:
    """Raises `ValueError`, saying which entry is wrong and how, if a file's list makes no sense."""
    seen = set()
    for number, each in enumerate(given, 1):
        entry = f'entry {number} of "given"'
        for part, tree in (("about", each.about), ("key", each.key)):
            try:
                check_tree(tree)
            except ValueError as error:
                raise ValueError(f'in {entry}, "{part}" {error}') from None
        if each.answer not in ANSWERS[each.kind]:
            raise ValueError(f'in {entry}, "answer" must be {" or ".join(ANSWERS[each.kind])}')
        if bool(each.which) != (needed := (each.kind, each.answer) in _NEED_WHICH):
            rule = "needs a" if needed else "takes no"
            raise ValueError(f'in {entry}, the answer "{each.answer}" {rule} "which"')
        if each.asked in seen:
            raise ValueError(f"{entry} repeats an earlier question")
        seen.add(each.asked)
