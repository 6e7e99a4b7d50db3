"""One pass on the workers' runtime, with its answers taken from a script or a recording."""

import asyncio

from msgspec import Struct

from codegen import Compiled
from handlers.record import Effects, Inputs, Record
from handlers.runtime import Handler, run_pass
from handlers.simulation.ports import EffectsCollector, Recording, Script


class Tried(Struct):
    """How a simulated pass went."""

    record: Record
    path: list[str]
    """The ids of the statement blocks that the pass entered, each once, in order."""
    last: str = ""
    """The block at which the pass ended."""
    effects: list[Effects] = []
    """The effects that a real pass would have committed, in order."""


def try_pass(compiled: Compiled, inputs: Inputs, answers: Script | Recording) -> Tried:
    handler = Handler(compiled)
    trace: list[str] = []
    port = EffectsCollector(answers.port(handler.type))
    record = asyncio.run(run_pass(handler, inputs, port, trace))
    last = record.block or (trace[-1] if trace else "")
    effects = [*port.committed, *filter(None, [record.effects])]
    return Tried(record, list(dict.fromkeys(trace)), last, effects)
