"""The results of the search. `usher scenarios --json` prints them, so keys may only be added."""

from typing import Literal

from msgspec import Struct

from handlers.record import Ending, Result
from handlers.simulation.scenarios.deeds import Deed
from handlers.simulation.scenarios.questions import Supposition

FactKind = Literal[
    "action", "call", "event", "children", "deadline", "condition", "once", "loop", "effect"
]
Possible = dict[str, list[str | None]]
"""For each field that has listed values, the values that it can still have."""


class Fact(Struct, frozen=True):
    """One thing that a scenario supposes, or does."""

    kind: FactKind
    words: str
    """The fact as people read it. It is empty if it goes without saying, as "no cancel" does."""
    question: str = ""
    """With `answer`, the supposition in the wording of release 0.1.0: see `released`."""
    answer: str = ""
    about: str = ""
    """The name of the action, operation, event, message or child type, if the fact has one."""
    block: str = ""
    supposition: Supposition | None = None
    """What was asked and answered, as a pinned example stores it. An effect has none."""
    of_task: bool = False
    """It is a change to the task, or says whether the time for one has come."""

    def supposes(self, kind: FactKind, answer: str) -> bool:
        """Whether this is a fact of that kind, with that one of `questions.ANSWERS`."""
        said = self.supposition.answer if self.supposition else None
        return (self.kind, said) == (kind, answer)


class ActionStep(Struct, frozen=True):
    """An action that a scenario calls, and its result."""

    action: str
    result: Result


class Scenario(Struct):
    """One way that a pass can go."""

    name: str
    steps: list[ActionStep]
    ending: Ending
    summary: str
    """The ending in words."""
    story: list[Fact]
    path: dict[str, int]
    """The ids of the statement blocks that the pass enters, in order, each with how often."""
    last: str = ""
    """The id of the last statement block that the pass enters."""
    reason: str = ""
    target: str | None = None
    outcome: str = ""
    awaiting: list[str] = []
    endless: bool = False
    """The pass ends by waiting with no deadline."""
    receding: str = ""
    """The id of the wait at which the pass ends, if its time counts from now and so never comes."""
    at_once: bool = False
    """The pass is deferred by no time at all."""
    waited: bool = False
    """The pass could not have come this far without an event, or time passing in this stay."""
    possible: Possible = {}
    ran_out: bool = False
    """No block ended the pass: the handler ran off its end."""
    block_failed: str = ""
    """The id of the block that met a limit or a value that it cannot use, if the pass ends so."""
    out_of_steps: bool = False
    """That limit is the one on steps."""
    does: list[Deed] = []
    """All that the pass asks for and changes, with the values, as a pin of it stores them."""
    idle: list[int] = []
    """The indexes in `given` of the conditions whose answer changes nothing that the pass does."""

    @property
    def label(self) -> str:
        """The name without the ending, for a list whose heading says that."""
        return self.name.removesuffix(f": it {self.summary}")

    @property
    def given(self) -> list[Supposition]:
        """All that the scenario supposes."""
        return [fact.supposition for fact in self.story if fact.supposition]

    @property
    def needed(self) -> list[Supposition]:
        """Those of `given` that make a difference, which is what a pin of it stores."""
        return [each for n, each in enumerate(self.given) if n not in self.idle]

    @property
    def committed(self) -> list[Fact]:
        """The story, as far as its effects last. A pass that is stale or fails loses some."""
        if self.ending not in ("stale", "processing_error"):
            return self.story
        done = [n for n, fact in enumerate(self.story) if fact.supposes("action", "ok")]
        return self.story[: max(done, default=0)]

    @property
    def is_mishap(self) -> bool:
        """Whether an action was stale or failed, which can happen to any action."""
        return any(step.result in ("stale", "error") for step in self.steps)


class CallRow(Struct):
    """One "call" block, in a handler's table of calls."""

    block: str
    operation: str
    timeout: float
    retries: list[float | str]
    key: str
    on_error: str
    """Where a declared error goes, and the endings that it can lead to."""
    on_failure: str
    block_key: str = ""
    """What is in the block's key socket, in words. It is a part of the idempotency key."""


class EndingRow(Struct):
    """One way of ending, in a handler's table of endings."""

    summary: str
    ending: Ending
    scenarios: list[int]
    """The indexes in `Exploration.scenarios` of the scenarios that end this way."""
    possible: Possible


class EndingGroup(Struct):
    """Those of a chapter's scenarios that end alike."""

    summary: str
    ending: Ending
    scenarios: list[int]


class Chapter(Struct):
    """A part of a handler's outline."""

    title: str
    """Empty for the business paths. A chapter that has a title is shown folded."""
    groups: list[EndingGroup]

    @property
    def size(self) -> int:
        return sum(len(group.scenarios) for group in self.groups)


class Exploration(Struct):
    """All that the search found for one handler."""

    queue: str
    digest: str
    scenarios: list[Scenario]
    cuts: list[str]
    """A sentence for each bound that stopped the search. With none, no scenario is missing."""
    calls: list[CallRow]
    endings: list[EndingRow]
    possible: dict[str, Possible]
    """By block id, the values that fields can have when a pass enters that block."""
    outline: list[Chapter] = []


class Leg(Struct):
    """One part of a journey: what happens to the ticket in one status."""

    status: str
    words: str
    steps: list[ActionStep] = []
    target: str | None = None
    outcome: str = ""
    scenario: int | None = None
    """The index of the leg's scenario among those of the status's handler, if a handler acts."""


class Journey(Struct):
    """A ticket's way from the first status to a finished one, or back to an earlier one."""

    name: str
    steps: list[ActionStep]
    ending: Ending
    target: str
    outcome: str
    legs: list[Leg]


Check = Literal[
    "dead_end",
    "unreachable",
    "no_deadline",
    "untaken_event",
    "circle",
    "unkeyed_retry",
    "mistake",
    "never_runs",
    "block_fails",
]


class Finding(Struct):
    """A fault that one of the checks found in a ticket type."""

    check: Check
    about: str
    message: str
    shown_by: list[Leg]
    """A journey that leads from a new ticket to the fault."""
    acknowledged: str = ""
    """The reason that a workspace gives for accepting the fault, if one does."""


class Survey(Struct):
    """All that the search found for one ticket type."""

    type: str
    scenarios: list[Journey]
    outcomes: list[str]
    """The outcomes that some journey reaches."""
    findings: list[Finding]
    cuts: list[str]
    moves: list[Leg]
    """The arrows of the status map."""
    handlers: dict[str, Exploration]
    """The scenarios of each handler, by its status."""
