"""A demo is some stories. A story sets an order going, then checks what became of it."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from backend.dev.client import Client, Json

PATIENCE_SECONDS = 45


@dataclass(frozen=True)
class Story:
    title: str
    begin: Callable[[Client], Json]
    """Acts as the host application, and returns the order."""
    expected: str
    ended_well: Callable[[list[Json], list[Json]], bool]
    """Judges the order's history and its passes."""


@dataclass(frozen=True)
class Demo:
    introduction: str
    variables: dict[str, str]
    """The environment of `usher dev`."""
    stories: tuple[Story, ...]


def tell(story: Story, api: Client, say: Callable[[str], None]) -> bool:
    """Run a story, say what happened, and return whether that was what should have."""
    order = story.begin(api)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        history, passes = api.history(order), api.passes(order)
        ended_well = story.ended_well(history, passes)
        if ended_well or time.monotonic() > deadline:
            break
        time.sleep(0.1)

    say(f"\nOrder {order['id']}: {story.title}")
    for line in (*_describe_history(history), *_describe_passes(passes)):
        say(f"  {line}")
    say(f"  {'ok' if ended_well else 'FAILED, expected'}: {story.expected}")
    return ended_well


def _describe_history(history: list[Json]) -> Iterator[str]:
    for row in history:
        elapsed = datetime.fromisoformat(row["at"]) - datetime.fromisoformat(history[0]["at"])
        move = f"{row['from'] or 'new'} -> {row['to']}"
        yield f"{elapsed.total_seconds():5.2f} s  {move:<21} {row['action']}, by {row['actor']}"


def _describe_passes(passes: list[Json]) -> Iterator[str]:
    for each in reversed(passes):
        label = "pass" if each["count"] == 1 else f"pass x{each['count']}"
        steps = "; ".join(_describe_step(step) for step in each["steps"])
        yield f"{label:>7}  {steps} => {each['ending']}"
        if each["error"]:
            yield f"{'':7}  {each['error']}"


def _describe_step(step: Json) -> str:
    if step["step"] == "deadline":
        return "due" if step["due"] else "not due"
    answer = step["answer"]
    code = f" ({answer['code']})" if answer.get("code") else ""
    return f"{step['action']} {answer['result']}{code}"
