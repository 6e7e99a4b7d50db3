"""Running a job, in this process or in one of its own."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar, get_type_hints

import msgspec

from blocks.contract import Contract
from codegen import Compiled, CompileError, Diagnostic, compile_workspace
from handlers.simulation.jobs import AnyJob

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 20
MAX_PROCESSES = 4
WAIT_SECONDS = 8
"""How long a job waits for a place. With its run, that is less than the editor waits for it."""
MAX_WAITING = 3
"""Each job holds one of a web process's 8 threads, and one must be left to answer workers."""
# The rest of the environment holds the backend's secrets.
_INHERITED = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "SYSTEMROOT")

_places = threading.BoundedSemaphore(MAX_PROCESSES)
_line = threading.BoundedSemaphore(MAX_WAITING)


class SimulationError(Exception):
    """The job gave no result."""


Result_co = TypeVar("Result_co", covariant=True)


class Job(Protocol[Result_co]):
    """One of `AnyJob`. Its result comes back as the type that `run` declares."""

    def run(self) -> Result_co: ...


class _Output(msgspec.Struct):
    result: msgspec.Raw = msgspec.Raw(b"null")
    diagnostics: tuple[Diagnostic, ...] = ()


def simulate(job: Job[Result_co], *, apart: bool = True) -> Result_co:
    """Answer a job. Raises `CompileError` or `SimulationError`.

    An author's blocks must never run in a web server, so by default the job gets a process of its
    own, with a time limit and none of the backend's secrets. A command can say `apart=False`.
    """
    return _run_apart(job) if apart else job.run()


@contextmanager
def a_place() -> Iterator[None]:
    """Take one of the places for a process that runs blocks, after a short wait if need be."""
    if not _wait_for_place():
        raise SimulationError("Too many handlers are being tried at once. Try again in a moment.")
    try:
        yield
    finally:
        _places.release()


def _wait_for_place() -> bool:
    if not _line.acquire(blocking=False):
        return False
    try:
        return _places.acquire(timeout=WAIT_SECONDS)
    finally:
        _line.release()


def command() -> list[str]:
    return [sys.executable, "-P", "-m", "handlers.simulation"]


def environment() -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return inherited | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}


def _run_apart(job: Job[Result_co]) -> Result_co:
    try:
        with a_place():
            done = subprocess.run(
                command(),
                input=msgspec.json.encode(job, enc_hook=_as_source),
                env=environment(),
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                check=True,
            )
    except subprocess.TimeoutExpired:
        raise SimulationError(f"The run was stopped after {TIMEOUT_SECONDS:g} seconds.") from None
    except subprocess.CalledProcessError as error:
        logger.error("A simulation failed: %s\n%s", error, error.stderr.decode(errors="replace"))
        raise SimulationError("The run's process failed. The backend's log has more.") from None
    output = msgspec.json.decode(done.stdout, type=_Output)
    if output.diagnostics:
        raise CompileError(output.diagnostics)
    return msgspec.json.decode(output.result, type=get_type_hints(job.run)["return"])


def serve() -> None:
    """The separate process: it reads a job from standard input, and writes the result."""
    try:
        job = msgspec.json.decode(sys.stdin.buffer.read(), type=AnyJob, dec_hook=_from_source)
        output = _Output(msgspec.Raw(msgspec.json.encode(job.run())))
    except CompileError as error:
        output = _Output(diagnostics=error.diagnostics)
    sys.stdout.buffer.write(msgspec.json.encode(output))


def _as_source(compiled: Compiled) -> tuple[str, Contract | None]:
    """A handler travels as its workspace, never as Python, and the other process compiles it."""
    return compiled.text, compiled.contract


def _from_source(_: type, source: Any) -> Compiled:
    return compile_workspace(*msgspec.convert(source, tuple[str, Contract]))
