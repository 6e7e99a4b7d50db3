"""Checking a pinned scenario: the search runs under its answers, and each way must match it."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, permutations

from msgspec import json
from msgspec.structs import replace

from blocks.renames import Names
from codegen import Compiled
from handlers.simulation.replay import pin_words, renames
from handlers.simulation.replay.comparing import listed
from handlers.simulation.replay.flags import Flags
from handlers.simulation.replay.pins import ExampleResult, ScenarioExample
from handlers.simulation.scenarios.claims import Supposed
from handlers.simulation.scenarios.deeds import Deed
from handlers.simulation.scenarios.model import Scenario
from handlers.simulation.scenarios.phrases import LEADS_TO
from handlers.simulation.scenarios.questions import PinnedAnswers, Supposition
from handlers.simulation.scenarios.search import searcher
from handlers.simulation.scenarios.terms import identity_of

MAX_SAID = 6
"""How many deeds or differences a result spells out."""
MAX_WAYS = 12
"""How many ways are followed for a pin that is known to be broken, or may replace a renewed one."""
MAX_RENAMINGS = 24

_LISTED_NAME = re.compile(r"(.*): it (is deferred|waits for|moves to|stops,|ends in an error).*")
"""A name as the Scenarios tab gives it: some answers, and the ending."""


class ScenarioPins:
    """Checks the pinned scenarios of one handler, which is made ready for the search only once.

    A pin that holds costs one run of the blocks, however many scenarios the handler has.
    """

    def __init__(self, compiled: Compiled, names: Names) -> None:
        self._search, self._names = searcher(compiled), names
        assert compiled.analysis.ticket_type
        self._flags = Flags(compiled.analysis.ticket_type)
        loops = ast.walk(ast.parse(compiled.python))
        self._loop_variables = {ast.unparse(n.target) for n in loops if isinstance(n, ast.For)}

    def check(self, pin: ScenarioExample) -> ExampleResult:
        if pin.does is None:
            return self._check_outline(pin)
        result = self._check_values(pin)
        if result.difference:
            others = map(self._check_values, self._with_renamed_loops(pin))
            return next((each for each in others if not each.difference), result)
        return result

    def _check_outline(self, pin: ScenarioExample) -> ExampleResult:
        """Checks a pin that has no values, as release 0.1.0 did."""
        pinned = PinnedAnswers(pin.given)
        ways, cuts = self._search(pinned, None)
        expected = f"Expected: {pin_words.outline(pin.steps, pin.ending)}."
        others = [each for each in ways if (each.steps, each.ending) != (pin.steps, pin.ending)]
        result = _result(pin, expected, others or ways, cuts)
        result.lacks_values = True
        if others:
            shown = others[0]
            # If the blocks fork at questions that the pin does not answer, say on which answers.
            free = [
                fact.words
                for fact in shown.story
                if fact.words and fact.supposition and fact.kind != "action"
                if not pinned.covers(fact.supposition, fact.question)
            ]
            condition = f", if {listed(free)}" if free and len(ways) > 1 else ""
            result.difference = f"Now{condition}: {pin_words.outline(shown.steps, shown.ending)}."
            result.accepted = _accepted(pin, shown)
        elif not cuts:
            result.renewed = _renewed(pin, ways)
        return result

    def _check_values(
        self, pin: ScenarioExample, spared: Sequence[Supposition] = ()
    ) -> ExampleResult:
        """`spared` are the pin's answers that a way may do without."""
        assert isinstance(pin.given, list) and pin.does is not None
        given, pinned = [each for each in pin.given if each not in spared], Supposed(pin.given)

        def does_the_same(way: Scenario) -> bool:
            old, new = (json.encode(each, order="sorted") for each in self._deeds(pin, way))
            return (way.steps, way.ending) == (pin.steps, pin.ending) and old == new

        def differs(way: Scenario) -> bool:
            return not does_the_same(way) or bool(_dropped(given, way))

        def is_enough(ways: Collection[Scenario]) -> bool:
            return len(ways) % MAX_WAYS == 0 and any(map(differs, ways))

        ways, cuts = self._search(pinned, is_enough)
        if not spared and all(map(does_the_same, ways)) and (kept_on := self._elsewhere(pin, ways)):
            return self._check_values(pin, kept_on)
        # The way to show is one that does something else, and is otherwise most like the pin.
        others = sorted(filter(differs, ways), key=lambda w: (does_the_same(w), _distance(pin, w)))
        said = _at_most([f"It {pin_words.done(each)}." for each in pin.does])
        outline = f"Expected: {pin_words.outline(pin.steps, pin.ending)}."
        result = _result(pin, f"{outline} {said}".strip(), others or ways, cuts)
        if others:
            shown = others[0]
            dropped = [pin_words.supposed(each) for each in _dropped(given, shown)]
            sentences = [f"On this way the blocks no longer ask whether {w}." for w in dropped]
            if not does_the_same(shown):
                sentences += self._changes(pin, shown, pinned)
            else:
                asked = (each for each in shown.needed if not pinned.covers(each, ""))
                sentences += (f"They ask whether {pin_words.supposed(each)}." for each in asked)
            result.difference = _at_most(sentences)
            # While some way has the pinned result, the example goes on being about that result.
            kept = next(filter(does_the_same, ways), shown)
            if kept is not shown and (free := _unanswered(kept, pinned)):
                result.difference += f" Accepting keeps its result for the case that {free}."
            result.accepted = _accepted(pin, kept)
        return result

    def _changes(self, pin: ScenarioExample, way: Scenario, pinned: Supposed) -> list[str]:
        """What a way does otherwise than the pin, and on which answers that the pin lacks."""
        sentences = list(dict.fromkeys(pin_words.changes(*self._deeds(pin, way))))
        if (way.steps, way.ending) != (pin.steps, pin.ending):
            sentences.insert(0, f"Now: {pin_words.outline(way.steps, way.ending)}.")
        if free := _unanswered(way, pinned):
            sentences.insert(0, f"Suppose that {free}.")
        return sentences

    def _deeds(self, pin: ScenarioExample, way: Scenario) -> tuple[list[Deed], list[Deed]]:
        """The pin's deeds and the way's, in a form in which equal ones are alike."""
        assert isinstance(pin.given, list)
        does = renames.deeds(self._names, way.does) if self._names else way.does
        given = [*pin.given, *way.given]
        return self._flags.filled_in(pin.does or [], given), self._flags.filled_in(does, given)

    def _elsewhere(self, pin: ScenarioExample, ways: list[Scenario]) -> list[Supposition]:
        """The pin's conditions that these ways skip, and that the same blocks still work out when
        other conditions go otherwise, as after the sides of an "and" are swapped."""
        assert isinstance(pin.given, list)
        skipped = [s for way in ways for s in _dropped(pin.given, way) if s.kind == "condition"]
        if not skipped:
            return []
        blocks = {block for way in ways for block in way.path}
        unconditional = Supposed([each for each in pin.given if each.kind != "condition"])
        others, _ = self._search(unconditional, lambda found: len(found) >= MAX_WAYS)
        facts = (fact for way in (*ways, *others) for fact in way.story if fact.block in blocks)
        asked = {fact.supposition.asked for fact in facts if fact.supposition}
        deeds = (deed for way in (*ways, *others) for deed in way.does)
        passed_on = {identity_of(value) for deed in deeds for value in deed.values.values()}
        return [s for s in skipped if s.asked in asked or self._flags.subject(s) in passed_on]

    def _with_renamed_loops(self, pin: ScenarioExample) -> Iterator[ScenarioExample]:
        """The pin as it would be if it had been made after a loop's variable was renamed. A term
        tells loops apart by their variables, and nothing records which name took which's place."""
        stored = renames.loop_variables(pin)
        gone, new = sorted(stored - self._loop_variables), sorted(self._loop_variables - stored)
        for chosen in islice(permutations(new, len(gone)), MAX_RENAMINGS if gone else 0):
            yield renames.with_loop_variables(pin, dict(zip(gone, chosen, strict=True)))


def _unanswered(way: Scenario, pinned: Supposed) -> str:
    """What a way supposes and the pin does not, in words."""
    free = [each for each in way.needed if each.kind != "action" and not pinned.settles(each)]
    return listed([*map(pin_words.supposed, free)]) if free else ""


def _distance(pin: ScenarioExample, way: Scenario) -> tuple[bool, bool]:
    kinds = [[each.kind for each in does] for does in (pin.does or [], way.does)]
    return (way.steps, way.ending) != (pin.steps, pin.ending), kinds[0] != kinds[1]


def _dropped(given: list[Supposition], way: Scenario) -> list[Supposition]:
    """The pin's answers to questions that a way does not ask. Actions and calls show among its
    deeds, and an event that is absent need not be looked for."""
    asked = Supposed(way.given)
    return [
        each
        for each in given
        if each.kind not in ("action", "call") and each.answer != "absent"
        if not asked.settles(each)
    ]


def _result(
    pin: ScenarioExample, expected: str, ways: list[Scenario], cuts: list[str]
) -> ExampleResult:
    """A result that shows the first of the ways, and is broken if the search was cut."""
    result = ExampleResult(pin.name, expected)
    if ways:
        result.path, result.last, result.ending = list(ways[0].path), ways[0].last, ways[0].ending
    if cuts:
        result.difference = f"Not every way could be followed. {cuts[0]}"
    return result


def _accepted(pin: ScenarioExample, way: Scenario) -> ScenarioExample:
    """A pin of the way. A name that the author gave stays. One that tells the old story would
    be untrue, so it is made anew."""
    if not (named := _LISTED_NAME.fullmatch(pin.name)):
        return ScenarioExample.of(way, pin.name)
    facts = [fact.words for fact in way.story if fact.supposition and fact.words]
    supposed = named[1].partition(LEADS_TO)[0]
    story = supposed if way.needed == pin.given else "; ".join(facts[-3:]) or "always"
    return ScenarioExample.of(way, f"{story}: it {way.summary}")


def _renewed(pin: ScenarioExample, ways: list[Scenario]) -> list[ScenarioExample]:
    """The pins with values that together cover what one without them does, unless they are many."""
    pins = (ScenarioExample.of(way, pin.name) for way in ways)
    first, *others = {json.encode(each): each for each in pins}.values()
    if len(others) >= MAX_WAYS:
        return []
    numbered = (replace(each, name=f"{pin.name[:190]} ({n})") for n, each in enumerate(others, 2))
    return [first, *numbered]


def _at_most(sentences: list[str]) -> str:
    left = len(sentences) - MAX_SAID
    return " ".join(sentences[:MAX_SAID]) + (f" And {left} more." if left > 0 else "")
