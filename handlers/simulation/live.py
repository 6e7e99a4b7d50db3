"""Passes whose actions are answered by the caller as they come, for a forecast.

As with a job, the blocks run in another process, which gets workspaces and never Python. That
process is kept for the next forecast, since starting it takes far longer than a pass.
"""

import asyncio
import atexit
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import msgspec
from msgspec import Struct

from handlers import wire
from handlers.record import Answer, Effects, Inputs, Port, Record
from handlers.runtime import Handler, Pass, run_pass
from handlers.simulation.process import (
    TIMEOUT_SECONDS,
    SimulationError,
    a_place,
    command,
    environment,
)
from handlers.worker import versions

FLAG = "--live"
IDLE_SECONDS = 300
"""A process that has not been asked anything for this long ends."""
KEPT_HANDLERS = 256


class Ended(Struct, tag=True):
    """The pass came to its end."""

    record: Record


class Halted(Struct, tag=True):
    """The pass came to something that cannot be foreseen, and was stopped before it acted on it."""

    operation: str = ""
    """The outside call that it was about to make. With none, it has drawn a random number."""


class Unloadable(Struct, tag=True):
    """The handler does not compile."""

    why: str


class _Load(Struct, tag=True):
    versions: dict[str, wire.Version]


class _Loaded(Struct, tag=True): ...


class _Begin(Struct, tag=True):
    key: str
    inputs: Inputs


class _Act(Struct, tag=True):
    action: str
    arguments: dict[str, Any]
    effects: Effects | None


Act = Callable[[str, dict[str, Any], Effects | None], Answer]
Result = Ended | Halted | Unloadable


class LiveRunner:
    """The caller's end of one process. Get one from `live_runner`."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [*command(), FLAG], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment()
        )
        self._loaded: set[str] = set()
        self._in_a_pass = False

    def make_pass(self, key: str, inputs: Inputs, act: Act, deadline: float) -> Result:
        """Run the handler that was loaded under `key`. `deadline` is on the monotonic clock."""
        self._in_a_pass = True
        said = self._exchange(_Begin(key, inputs), deadline)
        while isinstance(said, _Act):
            said = self._exchange(act(said.action, said.arguments, said.effects), deadline)
        self._in_a_pass = False
        return said

    def _load(self, wanted: Mapping[str, Callable[[], wire.Version]]) -> None:
        """It is sent even with nothing new, which shows that the process is still there."""
        new = {key: fetch() for key, fetch in wanted.items() if key not in self._loaded}
        self._exchange(_Load(new), time.monotonic() + TIMEOUT_SECONDS)
        self._loaded |= new.keys()

    def _exchange(self, message: Struct, deadline: float) -> Any:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            requests.write(msgspec.json.encode(message) + b"\n")
            requests.flush()
            if not _is_readable(answers, deadline - time.monotonic()):
                raise SimulationError("The handler's process did not answer in time.")
            return msgspec.json.decode(answers.readline(), type=_Loaded | _Act | Result)
        except (OSError, ValueError, msgspec.DecodeError):
            raise SimulationError("The handler's process failed.") from None

    def _stop(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:  # Leaving the block closes its pipes, and reaps it.
            pass


_idle: list[LiveRunner] = []
# The pipes that a fork inherits are its parent's to use.
os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _idle.pop()._stop()


@contextmanager
def live_runner(wanted: Mapping[str, Callable[[], wire.Version]]) -> Iterator[LiveRunner]:
    """A process that has compiled these handlers, so that no pass waits for that. A key must name
    all that its version is compiled from. Raises `SimulationError`."""
    with a_place():
        runner, reusable = _ready(wanted), False
        try:
            yield runner
            reusable = not runner._in_a_pass and len(runner._loaded) < KEPT_HANDLERS
        finally:
            if reusable:
                _idle.append(runner)
            else:
                runner._stop()


def _ready(wanted: Mapping[str, Callable[[], wire.Version]]) -> LiveRunner:
    while True:
        try:
            runner, is_new = _idle.pop(), False
        except IndexError:
            runner, is_new = LiveRunner(), True
        try:
            runner._load(wanted)
        except BaseException as error:
            runner._stop()
            if is_new or not isinstance(error, SimulationError):
                raise
        else:
            return runner


def _is_readable(pipe: Any, seconds: float) -> bool:
    poll = select.poll()  # A server's descriptors may be too high for `select`.
    poll.register(pipe, select.POLLIN)
    return bool(poll.poll(max(seconds, 0) * 1000))


def serve() -> None:
    """The separate process. It ends with its parent, which closes its standard input."""
    handlers: dict[str, _WatchedHandler | Unloadable] = {}
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while _is_readable(sys.stdin, IDLE_SECONDS):
            asked = _hear(_Load | _Begin)
            if isinstance(asked, _Load):
                handlers |= {key: _compile(each) for key, each in asked.versions.items()}
                _say(_Loaded())
            elif isinstance(handler := handlers[asked.key], Unloadable):
                _say(handler)
            else:
                _say(asyncio.run(handler.make_pass(asked.inputs)))


class _Halt(BaseException):
    """Not an `Exception`, which a pass would take for a failed call, and go on."""


class _WatchedHandler(Handler):
    """A handler that is its own passes' port, and halts them where a worker's might differ."""

    def begin(self, inputs: Inputs, port: Port) -> Pass:
        self._pass = super().begin(inputs, port)
        return self._pass

    async def make_pass(self, inputs: Inputs) -> Ended | Halted:
        try:
            record = await run_pass(self, inputs, self)
        except _Halt as halt:
            return Halted(*halt.args)
        return Halted() if self._pass.has_used_chance else Ended(record)

    async def act(
        self, action: str, arguments: dict[str, Any], effects: Effects | None = None
    ) -> Answer:
        if self._pass.has_used_chance:
            raise _Halt
        _say(_Act(action, arguments, effects))
        return _hear(Answer)

    async def call(self, operation: str, arguments: dict[str, Any], key: str) -> NoReturn:
        raise _Halt("" if self._pass.has_used_chance else operation)


def _compile(version: wire.Version) -> _WatchedHandler | Unloadable:
    try:
        return _WatchedHandler(versions.load(version)[0].compiled)
    except versions.Declined as error:
        return Unloadable(str(error))


def _say(message: Struct) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
    sys.stdout.buffer.flush()


def _hear(shape: Any) -> Any:
    if not (line := sys.stdin.buffer.readline()):
        raise EOFError
    return msgspec.json.decode(line, type=shape)
