"""A job in a process of its own, so that an author's blocks never run in the web server."""

import logging
import os
import subprocess
import sys
import threading
from typing import Protocol, TypeVar, get_type_hints

import msgspec

from codegen import CompileError, Diagnostic
from handlers.simulation.jobs import AnyJob

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 20
MAX_PROCESSES = 4
# The rest of the environment holds the backend's secrets.
_INHERITED = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "SYSTEMROOT")

_places = threading.BoundedSemaphore(MAX_PROCESSES)


class SimulationError(Exception):
    """The job gave no result."""


Result_co = TypeVar("Result_co", covariant=True)


class Job(Protocol[Result_co]):
    """One of `AnyJob`. Its result comes back as the type that `run` declares."""

    def run(self) -> Result_co: ...


class _Output(msgspec.Struct):
    result: msgspec.Raw = msgspec.Raw(b"null")
    diagnostics: tuple[Diagnostic, ...] = ()


def run_apart(job: Job[Result_co], timeout: float = TIMEOUT_SECONDS) -> Result_co:
    """Raises `CompileError` or `SimulationError`."""
    if not _places.acquire(blocking=False):
        raise SimulationError("Too many handlers are being tried at once. Try again in a moment.")
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "handlers.simulation"],
            input=msgspec.json.encode(job),
            env=environment,
            capture_output=True,
            timeout=timeout,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise SimulationError(f"The run was stopped after {timeout:g} seconds.") from None
    except subprocess.CalledProcessError as error:
        logger.error("A simulation failed: %s\n%s", error, error.stderr.decode(errors="replace"))
        raise SimulationError("The run's process failed. The backend's log has more.") from None
    finally:
        _places.release()
    output = msgspec.json.decode(done.stdout, type=_Output)
    if output.diagnostics:
        raise CompileError(output.diagnostics)
    return msgspec.json.decode(output.result, type=get_type_hints(job.run)["return"])


def serve() -> None:
    """The other end of `run_apart`."""
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=AnyJob)
    try:
        output = _Output(msgspec.Raw(msgspec.json.encode(job.run())))
    except CompileError as error:
        output = _Output(diagnostics=error.diagnostics)
    sys.stdout.buffer.write(msgspec.json.encode(output))
