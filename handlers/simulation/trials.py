"""One pass on the workers' runtime, with its answers taken from a script or a recording."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct

from codegen import Compiled
from handlers.record import Called, Effects, Ending, Inputs, Port, Record, Reply, Step
from handlers.runtime import Handler, LongPass, Pass, RunError, run_pass
from handlers.runtime.memory import key_text, note_name
from handlers.runtime.meter import weigh
from handlers.runtime.passes import MAX_ARGUMENT_BYTES
from handlers.runtime.protocol import Handled
from handlers.runtime.values import to_json
from handlers.simulation.ports import EffectsCollector, Recording, Script


class Shown(Struct):
    """A step of a pass, with what a record leaves out and an author wants to see."""

    step: Step
    key: str = ""
    """For a call, the key in its block."""
    kept: bool = False
    """The call was not made, since the stay had its answer already."""


class Tried(Struct):
    """How a simulated pass went."""

    record: Record
    path: list[str]
    """The ids of the statement blocks that the pass entered, each once, in order."""
    last: str = ""
    """The block at which the pass ended."""
    effects: list[Effects] = []
    """The effects that a real pass would have committed, in order."""
    shown: list[Shown] = []
    """The record's steps, and among them each call that used a kept answer."""


class _ShownPass(LongPass):
    """A pass that also notes its calls' keys, and the calls that its notes answer."""

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self._call_keys: list[tuple[str, bool]] = []
        """For each `Called` among the steps, its key and whether its answer was kept."""
        self.shown: list[Shown] = []

    async def call(
        self,
        operation: str,
        arguments: dict[str, Any] | None = None,
        key: Any = "",
        handles: Sequence[Handled] = (),
    ) -> None:
        note = self._notes.get(note_name("call", operation, key)) or {}
        before = len(self._steps)
        if kept := "result" in note:
            reply = Reply(note["result"], note.get("value"), note["code"], note.get("detail", ""))
            self._steps.append(Called(operation, reply, _plain(arguments), note["attempts"]))
        try:
            await super().call(operation, arguments, key, handles)
        finally:
            if any(isinstance(step, Called) for step in self._steps[before:]):
                self._call_keys.append((key_text(key), kept))

    def record(
        self, ending: Ending, due_at: datetime | None = None, error: RunError | None = None
    ) -> Record:
        record, keys = super().record(ending, due_at, error), iter(self._call_keys)
        for step in record.steps:
            key, kept = next(keys) if isinstance(step, Called) else ("", False)
            self.shown.append(Shown(step, self._secrets.hide(key), kept))
        record.steps = [each.step for each in self.shown if not each.kept]
        return record


def _plain(arguments: dict[str, Any] | None) -> dict[str, Any]:
    """A kept call's arguments. A real pass does not send them, so they may not fail this one."""
    with suppress(RunError):
        if arguments and weigh(arguments) <= MAX_ARGUMENT_BYTES:
            return to_json(arguments)
    return {}


class _ShownHandler(Handler):
    long_pass: _ShownPass | None = None

    def begin(self, inputs: Inputs, port: Port) -> Pass:
        if self._long_type is None:
            return super().begin(inputs, port)
        self.long_pass = _ShownPass(inputs, port, self.defaults, self._long_type, self._resting)
        return self.long_pass


def try_pass(compiled: Compiled, inputs: Inputs, answers: Script | Recording) -> Tried:
    handler = _ShownHandler(compiled)
    trace: list[str] = []
    port = EffectsCollector(answers.port(handler.type))
    record = asyncio.run(run_pass(handler, inputs, port, trace))
    last = record.block or (trace[-1] if trace else "")
    effects = [*port.committed, *filter(None, [record.effects])]
    shown = handler.long_pass.shown if handler.long_pass else list(map(Shown, record.steps))
    return Tried(record, list(dict.fromkeys(trace)), last, effects, shown)
