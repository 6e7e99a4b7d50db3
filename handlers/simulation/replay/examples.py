"""Making a pinned example of a pass, and checking all the examples of a workspace."""

import asyncio

import msgspec
from msgspec.structs import replace

from blocks.renames import Names
from codegen import Compiled
from codegen.diagnostics import refuse
from handlers import renames
from handlers.record import Acted, Called, Inputs
from handlers.simulation.replay.answers import KnownAnswers
from handlers.simulation.replay.comparing import listed, stop_in_words
from handlers.simulation.replay.decisions import Decision, differences, ending_in_words
from handlers.simulation.replay.pins import (
    Example,
    ExampleResult,
    PassExample,
    ScenarioExample,
    as_stored,
    read_examples,
)
from handlers.simulation.replay.renames import decision, deeds, suppositions
from handlers.simulation.replay.reruns import ReplayHandler
from handlers.simulation.replay.scenario_pins import ScenarioPins

_YEARS_AROUND = 2


def of_pass(
    compiled: Compiled, name: str, inputs: Inputs, steps: list[Acted | Called]
) -> PassExample:
    """An example that expects what the handler decides on these inputs and recorded answers.
    Raises `CompileError`."""
    blank = PassExample(name, inputs, list(map(_without_detail, steps)), Decision("stale"))
    (example,) = as_stored(msgspec.to_builtins([blank]))
    assert isinstance(example, PassExample)
    handler = ReplayHandler(compiled)
    run = asyncio.run(handler.replay(example.inputs, KnownAnswers(handler.type, example.answers)))
    if run.decision is None:
        why = f"Run again on its record, it would {stop_in_words(run)}, which the record lacks."
        raise refuse("This pass cannot be pinned.", why)
    example = replace(example, decision=run.decision)
    short = replace(example, inputs=_with_excerpts(example.inputs))
    return example if inputs.calendars and _check_pass(short, handler).difference else short


def _with_excerpts(inputs: Inputs) -> Inputs:
    """A whole calendar takes kilobytes, and most passes look at the years around their own."""
    years = inputs.now.year - _YEARS_AROUND, inputs.now.year + _YEARS_AROUND
    return replace(inputs, calendars={n: c.excerpt(*years) for n, c in inputs.calendars.items()})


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
    assert compiled.contract is not None
    if names := Names(compiled.contract, handler.type.name):
        examples = [_respelled(names, each) for each in examples]
    scenarios = ScenarioPins(compiled, names)
    return [
        _check_pass(each, handler) if isinstance(each, PassExample) else scenarios.check(each)
        for each in examples
    ]


def _respelled(names: Names, example: Example) -> Example:
    if isinstance(example, ScenarioExample):
        steps = [replace(each, action=names.of("action", each.action)) for each in example.steps]
        does = example.does and deeds(names, example.does)
        return replace(example, given=suppositions(names, example.given), steps=steps, does=does)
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
