"""Passes of one workspace, on the runtime that workers use."""

import asyncio

from msgspec import Struct

from blocks.contract import Contract, split_queue
from handlers.record import Effects, Inputs, Record
from handlers.runtime import load, run_pass
from handlers.simulation.ports import Recording, Script, Watched


class Run(Struct):
    inputs: Inputs
    answers: Script | Recording


class Simulated(Struct):
    record: Record
    path: list[str]
    """The ids of the statement blocks that the pass entered, each once, in order."""
    last: str = ""
    """The block at which it ended."""
    effects: list[Effects] = []
    """Those that would have been committed, in order."""


def simulate(workspace: str, contract: Contract, runs: list[Run]) -> list[Simulated]:
    """One result for each run, in this process. Raises `CompileError`."""
    handler = load(workspace, contract)
    ticket_type = contract.type(split_queue(handler.queue)[0])
    assert ticket_type is not None

    async def one(run: Run) -> Simulated:
        trace: list[str] = []
        port = Watched(run.answers.port(ticket_type))
        record = await run_pass(handler, run.inputs, port, trace)
        last = record.block or (trace[-1] if trace else "")
        effects = [*port.committed, *filter(None, [record.effects])]
        return Simulated(record, list(dict.fromkeys(trace)), last, effects)

    async def each() -> list[Simulated]:
        return [await one(run) for run in runs]

    return asyncio.run(each())
