"""What a pass would decide for a ticket as it is now, in words by which tickets can be grouped."""

import asyncio
from collections.abc import Sequence

from msgspec import Struct

from codegen import Compiled
from handlers.record import Inputs, Instant, awaited_in_words
from handlers.simulation.replay.answers import KnownAnswers
from handlers.simulation.replay.comparing import listed
from handlers.simulation.replay.decisions import TASK_CHANGES, ending_in_words
from handlers.simulation.replay.reruns import ReplayedPass, ReplayHandler

MAX_ACTIONS = 20


class Previewed(Struct):
    """One pass. Its actions are supposed to succeed, and it is followed as far as a call."""

    words: str
    """Completes "It would …", and holds no ticket's data."""
    due_at: Instant | None = None
    read_secret: bool = False


def preview(compiled: Compiled, cases: Sequence[Inputs]) -> list[Previewed]:
    handler = ReplayHandler(compiled)

    async def each() -> list[Previewed]:
        return [_in_words(await _follow(handler, inputs)) for inputs in cases]

    return asyncio.run(each())


async def _follow(handler: ReplayHandler, inputs: Inputs) -> ReplayedPass:
    """Run the pass again for each action at which it stops, with that action's success supposed."""
    answers = KnownAnswers(handler.type, ())
    while True:
        run = await handler.replay(inputs, answers)
        stop = run.stopped_by
        if not stop or stop.question.kind != "action" or len(answers.supposed) == MAX_ACTIONS:
            return run
        answers.supposed[stop.question] = stop.options[0]


def _in_words(run: ReplayedPass) -> Previewed:
    steps = [f"{'call' if ask.kind == 'call' else 'ask for'} {ask.name}" for ask in run.asked]
    for effects in run.committed:
        steps += (f"send {each.message}" for each in effects.deliveries)
        steps += (f"spawn {each.type}" for each in effects.spawns)
        steps += (TASK_CHANGES[each.kind] for each in effects.task)
    if run.stopped_by:
        ending = f"go on according to {run.stopped_by.question.words}"
    else:
        assert run.decision
        awaited = list(map(awaited_in_words, run.decision.awaiting))
        ending = f"be {ending_in_words(run.decision)}"
        ending += f" for {' or '.join(awaited)}" if awaited else ""
    due_at = run.decision.due_at if run.decision else None
    return Previewed(listed([*dict.fromkeys(steps), ending]), due_at, bool(run.secrets))
