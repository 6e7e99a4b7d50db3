"""Pinned examples as a workspace stores them, and the result of checking one.

docs/pins.md describes their format, which every later release must go on reading.
"""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from codegen import CompileError
from codegen.annex import KEY, extend_annex, read_annex
from codegen.canonical import write
from codegen.diagnostics import printable, quoted, refuse
from handlers.record import Acted, Called, Ending, Inputs
from handlers.simulation.carrying import Inbox
from handlers.simulation.replay.decisions import Decision
from handlers.simulation.scenarios.deeds import Deed, check_deeds
from handlers.simulation.scenarios.model import ActionStep, Scenario
from handlers.simulation.scenarios.questions import Given, check_given

PART = "examples"
MAX_EXAMPLES = 100
MAX_NAME = 200

ExampleName = Annotated[str, Meta(max_length=MAX_NAME, pattern=r"\S")]


class ScenarioExample(Struct, tag="scenario", tag_field="kind", omit_defaults=True):
    """A pinned scenario: under the `given` answers, every pass has this result."""

    name: ExampleName
    given: Given
    steps: list[ActionStep]
    ending: Ending
    does: list[Deed] | None = None
    """None in a pin of release 0.1.0, which covers no values."""

    @classmethod
    def of(cls, scenario: Scenario, name: str) -> "ScenarioExample":
        return cls(name[:MAX_NAME], scenario.needed, scenario.steps, scenario.ending, scenario.does)


class PassExample(Struct, tag="pass", tag_field="kind"):
    """A pinned trial or real pass: on these inputs and answers, the handler decides this."""

    name: ExampleName
    inputs: Inputs
    answers: list[Acted | Called]
    decision: Decision


Example = ScenarioExample | PassExample


class ExampleResult(Struct):
    """Whether one example holds, and the path on which to show it."""

    name: str
    expected: str
    """What the example expects, in words."""
    difference: str = ""
    """What the blocks do instead, in words. It is empty if the example holds."""
    path: list[str] = []
    last: str = ""
    ending: str = ""
    accepted: Example | None = None
    """What a broken example becomes if its new result is accepted, if that result is known."""
    lacks_values: bool = False
    """It is a scenario that was pinned without its values."""
    renewed: list[ScenarioExample] = []
    """If so, and if it holds: the pins with values that can take its place."""


def complaints(results: Iterable[ExampleResult]) -> list[str]:
    """A line for each way in which examples are broken, the commonest first."""
    alike: dict[str, list[ExampleResult]] = {}
    for each in results:
        if each.difference:
            alike.setdefault(each.difference, []).append(each)
    lines = []
    for first, *others in sorted(alike.values(), key=len, reverse=True):
        which = f"The example “{first.name}” is broken"
        if others:
            which += f", and {len(others)} more in the same way"
        # Most differences have the old value beside the new one.
        lacks_old = first.lacks_values or "Now: " in first.difference or not first.accepted
        expected = f" {first.expected}" if lacks_old else ""
        lines.append(printable(f"{which}.{expected} The difference: {first.difference}"))
    return lines


def read_examples(workspace: str) -> list[Example]:
    """The examples that are pinned in a workspace. Raises `CompileError`."""
    entries = read_annex(workspace, PART, object)
    if len(entries) > MAX_EXAMPLES:
        raise refuse(f"A workspace may have {MAX_EXAMPLES} examples at most.")
    return as_stored(entries)


def with_example(workspace: str, example: Example) -> str:
    """The workspace with one more example. Raises `CompileError` if it then has too many."""
    extended = extend_annex(workspace, PART, msgspec.to_builtins(example))
    read_examples(extended)
    return extended


def as_stored(entries: list[Any]) -> list[Example]:
    """Reads examples as they will be once saved. Raises `CompileError`.

    Saving writes 3.0 as 3 and sorts keys. Blocks can notice both, so an example that was not put
    through the same writing could hold now and break later.
    """
    try:
        examples = msgspec.json.decode(write(entries), type=list[Example])
        for each in examples:
            if isinstance(each, PassExample):
                msgspec.convert(each.inputs.context, Inbox)
    except msgspec.DecodeError as error:
        raise _unreadable(str(error)[:200]) from None
    except RecursionError:
        raise _unreadable("a value in it is nested too deeply") from None
    for each in examples:
        if isinstance(each, ScenarioExample):
            try:
                _check_scenario(each)
            except ValueError as error:
                raise _unreadable(f"{error}, in the example {quoted(each.name)}") from None
    return examples


def _check_scenario(example: ScenarioExample) -> None:
    if isinstance(example.given, list):
        check_given(example.given)
    elif example.does is not None:
        raise ValueError('"given" must be a list if there is "does"')
    check_deeds(example.does or [])


def _unreadable(why: str) -> CompileError:
    return refuse(f'"{KEY}.{PART}" cannot be read: {why}.')
