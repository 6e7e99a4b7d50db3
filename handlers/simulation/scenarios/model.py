"""What the search finds. `usher scenarios --json` prints these, so keys may only be added."""

from typing import Literal

from msgspec import Struct

from handlers.record import Ending, Result

FactKind = Literal[
    "action", "call", "event", "children", "deadline", "condition", "once", "loop", "effect"
]
Possible = dict[str, list[str | None]]
"""For each field that has listed values, those that it can still have."""


class Fact(Struct, frozen=True):
    """One thing that a scenario supposes, or does."""

    kind: FactKind
    words: str
    question: str = ""
    """With its answer, it names this fact in a pinned example, so both are a stored format. An
    effect has none."""
    answer: str = ""
    about: str = ""
    """The action, operation, event, message or type."""
    block: str = ""


class ActionStep(Struct, frozen=True):
    action: str
    result: Result


class Scenario(Struct):
    name: str
    steps: list[ActionStep]
    ending: Ending
    summary: str
    """The ending in words."""
    story: list[Fact]
    path: dict[str, int]
    """The statement blocks that it enters, in order, and how often."""
    last: str = ""
    reason: str = ""
    target: str | None = None
    outcome: str = ""
    awaiting: list[str] = []
    endless: bool = False
    """It waits with no deadline."""
    at_once: bool = False
    """It is deferred by no time at all."""
    waited: bool = False
    """It could not have come this far without time passing in this stay, or an event."""
    possible: Possible = {}

    @property
    def given(self) -> dict[str, str]:
        return {fact.question: fact.answer for fact in self.story if fact.question}

    @property
    def is_mishap(self) -> bool:
        """An action was stale or failed, which can happen to any action."""
        return any(step.result in ("stale", "error") for step in self.steps)


class CallRow(Struct):
    block: str
    operation: str
    timeout: float
    retries: list[float | str]
    key: str
    on_error: str
    """Where a declared error goes, and the endings that it can lead to."""
    on_failure: str


class EndingRow(Struct):
    summary: str
    ending: Ending
    scenarios: list[int]
    """Their places in the list, from 0."""
    possible: Possible


class Exploration(Struct):
    queue: str
    digest: str
    scenarios: list[Scenario]
    cuts: list[str]
    """Each bound that stopped the search. With none, the list is whole."""
    calls: list[CallRow]
    endings: list[EndingRow]
    possible: dict[str, Possible]
    """At each block."""


class Leg(Struct):
    """What happens in one status."""

    status: str
    words: str
    steps: list[ActionStep] = []
    target: str | None = None
    outcome: str = ""
    scenario: int | None = None
    """Its place among those of that status's handler. With none, no handler does it."""


class Journey(Struct):
    name: str
    steps: list[ActionStep]
    ending: Ending
    target: str
    outcome: str
    legs: list[Leg]


Check = Literal[
    "dead_end", "unreachable", "no_deadline", "untaken_event", "circle", "unkeyed_retry"
]


class Finding(Struct):
    check: Check
    about: str
    message: str
    shown_by: list[Leg]
    """From a new ticket to the fault."""
    acknowledged: str = ""
    """A workspace's reason for it."""


class Survey(Struct):
    type: str
    scenarios: list[Journey]
    outcomes: list[str]
    """Those that some journey reaches."""
    findings: list[Finding]
    cuts: list[str]
    moves: list[Leg]
    """The arrows of the status map."""
    handlers: dict[str, Exploration]
    """By status."""
