"""Pinned examples: the expectations that a workspace stores about its own blocks.

docs/pins.md describes their format, which every later release must go on reading.
"""

import asyncio
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from blocks.renames import Names
from codegen import Compiled, CompileError
from codegen.annex import KEY, extend_annex, read_annex
from codegen.canonical import write
from codegen.diagnostics import printable, quoted, refuse
from handlers import renames
from handlers.record import Acted, Called, Ending, Inputs
from handlers.simulation.replay.answers import KnownAnswers
from handlers.simulation.replay.comparing import listed, stop_in_words
from handlers.simulation.replay.decisions import Decision, differences, ending_in_words
from handlers.simulation.replay.renames import decision, suppositions
from handlers.simulation.replay.reruns import ReplayHandler
from handlers.simulation.scenarios.model import ActionStep
from handlers.simulation.scenarios.questions import Given, PinnedAnswers, check_given
from handlers.simulation.scenarios.search import explore

PART = "examples"
MAX_EXAMPLES = 100

ExampleName = Annotated[str, Meta(max_length=200, pattern=r"\S")]


class ScenarioExample(Struct, tag="scenario", tag_field="kind", omit_defaults=True):
    """A pinned scenario: under the `given` answers, every pass has these steps and this ending."""

    name: ExampleName
    given: Given
    steps: list[ActionStep]
    ending: Ending


class PassExample(Struct, tag="pass", tag_field="kind"):
    """A pinned trial or real pass: on these inputs and answers, the handler decides this."""

    name: ExampleName
    inputs: Inputs
    answers: list[Acted | Called]
    decision: Decision


Example = ScenarioExample | PassExample


class _Event(Struct):
    id: int
    name: str


class _Context(Struct):
    """The part of a context whose shape the runtime takes on trust, and a file may get wrong."""

    events: list[_Event] | None = None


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

    @property
    def complaint(self) -> str:
        return printable(f"The example “{self.name}” is broken. {self.expected} {self.difference}")


def read_examples(workspace: str) -> list[Example]:
    """The examples that are pinned in a workspace. Raises `CompileError`."""
    entries = read_annex(workspace, PART, object)
    if len(entries) > MAX_EXAMPLES:
        raise refuse(f"A workspace may have {MAX_EXAMPLES} examples at most.")
    return _as_stored(entries)


def with_example(workspace: str, example: Example) -> str:
    """The workspace with one more example. Raises `CompileError` if it then has too many."""
    extended = extend_annex(workspace, PART, msgspec.to_builtins(example))
    read_examples(extended)
    return extended


def _as_stored(entries: list[Any]) -> list[Example]:
    """Reads examples as they will be once saved. Raises `CompileError`.

    Saving writes 3.0 as 3 and sorts keys. Blocks can notice both, so an example that was not put
    through the same writing could hold now and break later.
    """
    try:
        examples = msgspec.json.decode(write(entries), type=list[Example])
        for each in examples:
            if isinstance(each, PassExample):
                msgspec.convert(each.inputs.context, _Context)
    except msgspec.DecodeError as error:
        raise _unreadable(str(error)[:200]) from None
    except RecursionError:
        raise _unreadable("a value in it is nested too deeply") from None
    for each in examples:
        if isinstance(each, ScenarioExample) and isinstance(each.given, list):
            try:
                check_given(each.given)
            except ValueError as error:
                raise _unreadable(f"{error}, in the example {quoted(each.name)}") from None
    return examples


def _unreadable(why: str) -> CompileError:
    return refuse(f'"{KEY}.{PART}" cannot be read: {why}.')


def of_pass(
    compiled: Compiled, name: str, inputs: Inputs, steps: list[Acted | Called]
) -> PassExample:
    """An example that expects what the handler decides on these inputs and recorded answers.
    Raises `CompileError`."""
    blank = PassExample(name, inputs, list(map(_without_detail, steps)), Decision("stale"))
    (example,) = _as_stored(msgspec.to_builtins([blank]))
    assert isinstance(example, PassExample)
    handler = ReplayHandler(compiled)
    run = asyncio.run(handler.replay(example.inputs, KnownAnswers(handler.type, example.answers)))
    if run.decision is None:
        why = f"Run again on its record, it would {stop_in_words(run)}, which the record lacks."
        raise refuse("This pass cannot be pinned.", why)
    return replace(example, decision=run.decision)


def _without_detail(step: Acted | Called) -> Acted | Called:
    """The step without its answer's detail, which no block reads and which may quote anything."""
    if isinstance(step, Acted):
        return replace(step, answer=replace(step.answer, detail=""))
    return replace(step, reply=replace(step.reply, detail=""))


def check_examples(compiled: Compiled) -> list[ExampleResult]:
    """Checks each example that is pinned in the workspace, in order. Raises `CompileError`."""
    if not (examples := read_examples(compiled.text)):
        return []
    handler = ReplayHandler(compiled)
    if compiled.contract and (names := Names(compiled.contract, handler.type.name)):
        examples = [_respelled(names, each) for each in examples]
    return [
        _check_pass(each, handler)
        if isinstance(each, PassExample)
        else _check_scenario(each, compiled)
        for each in examples
    ]


def _respelled(names: Names, example: Example) -> Example:
    if isinstance(example, ScenarioExample):
        steps = [replace(each, action=names.of("action", each.action)) for each in example.steps]
        return replace(example, given=suppositions(names, example.given), steps=steps)
    answers = [renames.step(names, each) for each in example.answers]
    inputs = renames.inputs(names, example.inputs)
    return PassExample(example.name, inputs, answers, decision(names, example.decision))


def _check_pass(example: PassExample, handler: ReplayHandler) -> ExampleResult:
    trace: list[str] = []
    answers = KnownAnswers(handler.type, example.answers)
    run = asyncio.run(handler.replay(example.inputs, answers, trace=trace))
    asked = ", then ".join(dict.fromkeys(ask.name for ask in example.decision.asked))
    expected = (
        f"It should {f'ask for {asked}, and ' * bool(asked)}be {ending_in_words(example.decision)}."
    )
    result = ExampleResult(
        example.name, expected, "", list(dict.fromkeys(trace)), "".join(trace[-1:])
    )
    if run.decision is None:
        result.difference = (
            f"It would now {stop_in_words(run)}. The example has no record of that,"
            " so the result is unknown."
        )
        return result
    result.ending = run.decision.ending
    if found := differences(example.decision, run.decision, exact=True):
        result.difference = f"It would now {listed(found)}."
        result.accepted = replace(example, decision=run.decision)
    return result


def _check_scenario(example: ScenarioExample, compiled: Compiled) -> ExampleResult:
    found = explore(compiled, example.given)
    expected = _in_words(example.steps, example.ending)
    result = ExampleResult(example.name, f"Expected: {expected}.")
    others = [s for s in found.scenarios if (s.steps, s.ending) != (example.steps, example.ending)]
    if shown := next(iter(others or found.scenarios), None):
        result.path, result.last, result.ending = list(shown.path), shown.last, shown.ending
    if shown and others:
        # If the blocks fork at questions that the pin does not answer, say which answers differ.
        pinned = PinnedAnswers(example.given)
        free = [
            fact.words
            for fact in shown.story
            if fact.words and fact.supposition and fact.kind != "action"
            if not pinned.covers(fact.supposition, fact.question)
        ]
        condition = f", if {listed(free)}" if free and len(found.scenarios) > 1 else ""
        result.difference = f"Now{condition}: {_in_words(shown.steps, shown.ending)}."
        result.accepted = ScenarioExample(example.name, shown.given, shown.steps, shown.ending)
    elif found.cuts:
        result.difference = f"Not every way could be followed. {found.cuts[0]}"
    return result


_RESULTS = {"ok": "succeeds", "refused": "is refused", "stale": "is stale", "error": "fails"}
_ENDINGS = {
    "moved": "it moves",
    "stale": "it stops",
    "deferred": "it is deferred",
    "waiting": "it waits",
    "processing_error": "it ends in an error",
}


def _in_words(steps: list[ActionStep], ending: Ending) -> str:
    said = [f"{step.action} {_RESULTS[step.result]}" for step in steps] or ["no action"]
    return f"{'; '.join(said)}; {_ENDINGS[ending]}"
