"""The order in which people read a handler's scenarios, in the editor, the page and a terminal.

The business paths come first. The variants that any action or call brings with it are folded.
"""

from collections.abc import Sequence

from handlers.simulation.scenarios import phrases
from handlers.simulation.scenarios.model import Chapter, EndingGroup, Scenario

_LEAD = ""
_RETRIED = "When an outside call is retried"
_REFUSED = "When a required action is refused"
_MISHAP = "When an action is stale or fails"
_ENDINGS = ("moved", "waiting", "deferred", "stale", "processing_error")


def outline(scenarios: Sequence[Scenario]) -> list[Chapter]:
    """Every scenario once, by chapter, then by ending, shortest first."""
    chapters: dict[str, dict[str, EndingGroup]] = {
        title: {} for title in (_LEAD, _RETRIED, _REFUSED, _MISHAP)
    }
    for n, each in sorted(enumerate(scenarios), key=lambda pair: _rank(pair[1])):
        group = EndingGroup(each.summary, each.ending, [])
        chapters[_title(each)].setdefault(each.summary, group).scenarios.append(n)
    for groups in chapters.values():
        for group in groups.values():
            group.scenarios.sort(key=lambda n: len(scenarios[n].story))
    return [Chapter(title, list(groups.values())) for title, groups in chapters.items() if groups]


def is_action_variant(scenario: Scenario) -> bool:
    """Whether an action ends the pass by going wrong, which can happen to any of them."""
    return _title(scenario) in (_REFUSED, _MISHAP)


def _rank(scenario: Scenario) -> tuple[int, int]:
    """Moves stay in the search's order, which has success first. Waits are in the order met."""
    return _ENDINGS.index(scenario.ending), 0 if scenario.target else len(scenario.story)


def _title(scenario: Scenario) -> str:
    if scenario.is_mishap:
        return _MISHAP
    last = next((fact for fact in reversed(scenario.story) if fact.supposition), None)
    if last and last.supposes("action", "refused") and scenario.summary == phrases.IN_ERROR:
        return _REFUSED
    return _RETRIED if last and last.supposes("call", "retry") else _LEAD
