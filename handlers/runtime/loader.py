"""Turns a workspace into code that can run, and traces an error in that code back to its block."""

import math
import re
import warnings
from collections.abc import Awaitable, Callable, Collection, Iterator
from functools import cached_property
from itertools import islice
from types import CodeType, TracebackType
from typing import Any

from blocks.catalogue import CATALOGUE
from blocks.contract import Contract, split_queue
from codegen import Compiled, compile_workspace
from codegen.diagnostics import refuse
from codegen.sourcemap import Position, Span
from handlers.record import Inputs, Port
from handlers.runtime import ops
from handlers.runtime.calls import CallFailed
from handlers.runtime.errors import RunError, explain
from handlers.runtime.guards import BUILTINS, HOOKS
from handlers.runtime.hooks import Rewrite, instrument
from handlers.runtime.passes import Pass
from handlers.runtime.process import LongPass
from handlers.runtime.secrets import has_secrets
from handlers.runtime.values import Money

_FILENAME = "<workspace>"
_RUNAWAYS = ("too_many_steps", "too_slow")

Handle = Callable[[Pass], Awaitable[None]]


def build(
    compiled: Compiled, *, traced: bool | Collection[str] = False, rewrite: Rewrite | None = None
) -> CodeType:
    """The code object of a compiled workspace, with its hooks. Raises `CompileError`."""
    with warnings.catch_warnings():
        # Python warns of things that authors may well draw, such as comparing 1 with null.
        warnings.simplefilter("ignore", SyntaxWarning)
        try:
            module = instrument(compiled, traced=traced, rewrite=rewrite)
            return compile(module, _FILENAME, "exec", dont_inherit=True)
        except (RecursionError, MemoryError):
            raise refuse(
                "The blocks are nested too deeply for Python.", "Move a part into a function."
            ) from None


def namespace(**extra: Any) -> dict[str, Any]:
    """The globals of generated Python: all the names that it can reach."""
    classes = {each.__name__: each for each in (CallFailed, LongPass, Money, Pass)}
    names = {"Any": Any, "math": math, "ops": ops, **classes}
    return {"__builtins__": BUILTINS, **HOOKS, **names, **extra}


class Handler:
    """A compiled handler. It holds no state, so any number of passes can share it."""

    def __init__(self, compiled: Compiled) -> None:
        ticket_type = compiled.analysis.ticket_type
        if compiled.queue is None or ticket_type is None:
            raise refuse("This workspace is a plain program.", "Put it in a handler block.")
        self.compiled = compiled
        self.queue = compiled.queue
        self.digest = compiled.digest
        self.type = ticket_type
        self.status = split_queue(self.queue)[1]
        self.defaults = {setting.name: setting.default for setting in ticket_type.settings}
        status = ticket_type.status(self.status)
        self._resting = bool(status and status.resting)
        long = compiled.long or self._resting or has_secrets(ticket_type)
        self._long_type = ticket_type if long else None
        self.handle = self._function(traced=False)

    def begin(self, inputs: Inputs, port: Port) -> Pass:
        """The `ticket` for one pass: the cheaper `Pass`, unless the handler needs a `LongPass`."""
        if self._long_type is None:
            return Pass(inputs, port, self.defaults)
        return LongPass(inputs, port, self.defaults, self._long_type, self._resting)

    @cached_property
    def traced_handle(self) -> Handle:
        return self._function(traced=True)

    def _function(self, *, traced: bool | Collection[str]) -> Handle:
        names = namespace()
        exec(build(self.compiled, traced=traced), names)
        return names["handle"]


def load(workspace: str, contract: Contract) -> Handler:
    """Compiles a workspace's JSON into a handler. Raises `CompileError`."""
    return Handler(compile_workspace(workspace, contract))


def locate(error: Exception, compiled: Compiled) -> RunError:
    """The error in an author's words, with the block at which it happened."""
    problem = explain(error)
    ranges = list(dict.fromkeys(reversed(list(_ranges(error.__traceback__, compiled.python)))))
    if not ranges:
        return problem
    span = next(compiled.source_map.around(*ranges[0]), None)
    if problem.code in _RUNAWAYS:
        span = _likely_runaway(compiled, ranges) or span
    if span is None:
        return problem
    block = compiled.where(CATALOGUE[span.block_type].label, span.block_type, span.block_id)
    message = problem.message
    if compiled.origin and problem.code == "wrong_type":
        message = re.sub(r"\bnull\b", "None", message)
    return RunError(problem.code, f"{block}: {message}", span.block_id)


def _likely_runaway(compiled: Compiled, ranges: list[tuple[Position, Position]]) -> Span | None:
    """The loop to blame for a run that did not end: the innermost `while`, or else the innermost
    loop. The limit can be met at any block inside it."""
    loops = [
        span
        for each in ranges[:20]
        for span in compiled.source_map.around(*each)
        if CATALOGUE[span.block_type].loop
    ]
    return min(loops, key=lambda span: span.block_type != "controls_whileUntil", default=None)


def _ranges(traceback: TracebackType | None, python: str) -> Iterator[tuple[Position, Position]]:
    """The start and end of the code that each generated frame was running, outermost first."""
    lines = python.split("\n")

    def position(line: int, offset: int | None) -> Position:
        text = lines[line - 1]
        return line, len(text if offset is None else text.encode()[:offset].decode(errors="ignore"))

    found: dict[tuple[int, int], tuple[Position, Position]] = {}
    while traceback:
        code, instruction = traceback.tb_frame.f_code, traceback.tb_lasti // 2
        if code.co_filename == _FILENAME:
            if (key := (id(code), instruction)) not in found:
                line, end_line, column, end = next(islice(code.co_positions(), instruction, None))
                found[key] = position(line or 1, column), position(end_line or 1, end)
            yield found[key]
        traceback = traceback.tb_next
