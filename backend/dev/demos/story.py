"""A demo is some stories. A story sets a ticket going, then checks what became of it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Generic, TypeVar

from backend.dev.client import Client, Seen
from backend.dev.demos.narration import narrate
from backend.dev.folder import Running
from backend.dev.stand_ins import StandIn

PATIENCE_SECONDS = 45

S = TypeVar("S", bound=StandIn)
T = TypeVar("T")


def clients(running: Running) -> dict[str, Client]:
    return {role: Client(running.url, token) for role, token in running.people.items()}


class GaveUp(Exception):
    """What a story waited for did not happen."""


@dataclass
class Stage(Generic[S]):
    """What a story acts with."""

    api: Client
    stand_in: S
    people: dict[str, Client] = field(default_factory=dict)
    """The API as each of the examples' people, by role."""
    remarks: list[tuple[datetime, str]] = field(default_factory=list)

    def say(self, text: str) -> None:
        """Add a line, at this moment, to the ticket's printed history."""
        self.remarks.append((datetime.now(UTC), text))

    def wait_for(self, what: str, find: Callable[[], T | None]) -> T:
        """The first true value that `find` gives. If there is none in time, the story fails."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := find()):
            if time.monotonic() > deadline:
                raise GaveUp(f"gave up waiting for {what}")
            time.sleep(0.1)
        return found

    def wait_for_status(self, ticket: int, status: str) -> None:
        """Until the ticket is in this status, or has been."""
        self.wait_for(f"ticket {ticket} in {status}", lambda: status in self.api.statuses(ticket))


@dataclass(frozen=True)
class Story(Generic[S]):
    title: str
    begin: Callable[[Stage[S]], int]
    """Acts as the host application and as other people. It returns the ticket's id."""
    expected: str
    ended_well: Callable[[Seen], bool]
    """It is asked again and again, until it says yes or patience runs out."""
    variables: dict[str, str] = field(default_factory=dict)
    """Timers so short that another story could lose a race with them. Usher restarts with them."""


@dataclass(frozen=True)
class Demo(Generic[S]):
    introduction: str
    variables: dict[str, str]
    """The short timers, for the environment of `usher dev`."""
    stories: tuple[Story[S], ...]
    stand_in: Callable[[], S]
    samples: Callable[[Stage[S]], object] = lambda stage: None
    """Adds a few tickets for `usher dev --examples`, on the usual timers. It should not wait."""
    borrowed: tuple[StandIn, ...] = ()
    """Stand-ins of other examples, which only `usher demo` has to start for this one."""


def tell(story: Story[S], stage: Stage[S], say: Callable[[str], None]) -> bool:
    """Run a story, say what happened, and return whether that was what should have."""
    say(f"\n{story.title}")
    ticket, seen, verdict = None, None, "ok"

    def ended_well() -> bool:
        nonlocal seen
        assert ticket is not None
        seen = stage.api.see(ticket)
        return story.ended_well(seen)

    try:
        ticket = story.begin(stage)
        stage.wait_for("that ending", ended_well)
    except GaveUp as error:
        verdict = f"FAILED ({error}), expected"
    for line in narrate(seen, stage.remarks) if seen else [text for _, text in stage.remarks]:
        say(f"  {line}")
    say(f"  {verdict}: {story.expected}")
    return verdict == "ok"
