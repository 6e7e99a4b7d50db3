"""A short name for each scenario: the facts that decide it, and any more that tell it apart.

A handler of a task ends alike whatever it has done, so its names also say what it did.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from handlers.simulation.scenarios import phrases
from handlers.simulation.scenarios.model import Fact, Scenario
from handlers.simulation.scenarios.terms import identity_of

DECIDING_FACTS = 3

_ROUTINE = {("action", "ok"), ("call", "ok"), ("once", "runs"), ("once", "skipped")}
"""Answers with which a pass just goes on."""
_PASSING = {("deadline", "yes"), ("event", "absent"), ("loop", "more"), ("children", "yes")}
"""Answers that decide a scenario only if no later block decides anything."""


class _Clause(NamedTuple):
    """A part of a name. It stands for one fact, or for several comparisons of one value."""

    words: str
    fact: Fact

    @property
    def answer(self) -> tuple[str, str]:
        assert self.fact.supposition
        return self.fact.supposition.kind, self.fact.supposition.answer


def name_all(scenarios: Sequence[Scenario], *, is_whole: bool) -> None:
    """Sets each scenario's name. `is_whole` says that the search has missed no scenario."""
    alike = defaultdict(list)
    for each, changes in zip(scenarios, _changes(scenarios), strict=True):
        alike[each.summary, changes].append(each)
    for (summary, changes), group in alike.items():
        stories = [_clauses(each.story) for each in group]
        # For each clause, the scenarios that have it, with one bit for each.
        holders: dict[str, int] = defaultdict(int)
        for n, clauses in enumerate(stories):
            for clause in clauses:
                holders[clause.words] |= 1 << n
        for n, (each, clauses) in enumerate(zip(group, stories, strict=True)):
            rivals = (1 << len(group)) - 1 - (1 << n)
            chosen = _telling_apart(clauses, _deciding(clauses), holders, rivals)
            lead = "; ".join(clauses[place].words for place in sorted(chosen))
            if not lead and clauses:  # Only timers decide it.
                lead = "; ".join(clause.words for clause in clauses[-DECIDING_FACTS:])
            if not lead:
                lead = "always" if is_whole and len(scenarios) == 1 else "with nothing supposed"
            done = phrases.LEADS_TO + ", ".join(changes) if changes else ""
            each.name = f"{lead}{done}: it {summary}"


def _changes(scenarios: Sequence[Scenario]) -> list[tuple[str, ...]]:
    """What each scenario does to the task, but for what several all do."""
    made = [
        dict.fromkeys(f.words for f in each.committed if f.of_task and f.kind == "effect")
        for each in scenarios
    ]
    common = set(made[0]).intersection(*made) if len(made) > 1 else set()
    return [tuple(words for words in each if words not in common) for each in made]


def _clauses(story: Sequence[Fact]) -> list[_Clause]:
    """What a story supposes. What a value is not goes unsaid once the story says what it is."""
    clauses: list[_Clause] = []
    ruled_out: list[str] = []
    last_subject = None
    for fact in story:
        if not fact.supposition:
            continue
        subject, value = _equation(fact)
        if subject and subject == last_subject and ruled_out:
            clauses.pop()
        else:
            ruled_out = []
        words, last_subject = fact.words or phrases.NO_CANCEL, subject
        if subject and fact.supposition.answer == "no":
            ruled_out.append(value)
            words = words.removesuffix(value) + phrases.any_of(ruled_out)
        else:
            ruled_out = []
        clauses.append(_Clause(words, fact))
    return clauses


def _equation(fact: Fact) -> tuple[str, str]:
    """If a fact says whether something equals a plain value: its identity and the value's words."""
    match fact.supposition and fact.supposition.about:
        case {"==": [subject, str() | int() | float() | None as value]}:
            if fact.words.endswith(words := phrases.literal(value)):
                return identity_of(subject), words
    return "", ""


def _deciding(clauses: Sequence[_Clause]) -> set[int]:
    """The places of the last clause, and of the last few that are more than routine."""
    places: list[int] = []
    for place, clause in enumerate(clauses):
        if clause.fact.of_task:  # The changes and the ending say which timers have come.
            continue
        blocks = [clauses[each].fact.block for each in places]
        if clause.fact.block in blocks and clause.fact.block != blocks[-1]:
            del places[blocks.index(clause.fact.block) :]  # A loop has begun another round.
        places.append(place)
    told = [n for n in places if clauses[n].fact.words and clauses[n].answer not in _ROUTINE]
    last_block = clauses[told[-1]].fact.block if told else ""
    told = [
        n for n in told if clauses[n].fact.block == last_block or clauses[n].answer not in _PASSING
    ]
    return {*told[-DECIDING_FACTS:], *places[-1:]}


def _telling_apart(
    clauses: Sequence[_Clause], chosen: set[int], holders: dict[str, int], rivals: int
) -> set[int]:
    """The chosen places, with more until none of the rival scenarios has all those clauses."""
    for place in chosen:
        rivals &= holders[clauses[place].words]
    while rivals and clauses:
        left = [rivals & holders[each.words] for each in clauses]
        best = min(reversed(range(len(left))), key=lambda place: left[place].bit_count())
        if left[best] == rivals:
            break
        chosen, rivals = chosen | {best}, left[best]
    return chosen
