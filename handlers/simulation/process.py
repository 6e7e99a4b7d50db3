"""A job in a process of its own, so that an author's blocks never run in the web server."""

import logging
import os
import subprocess
import sys
import threading

import msgspec

from codegen import CompileError, Diagnostic
from handlers.simulation.jobs import Job, Simulated, simulate

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 20
MAX_PROCESSES = 4
# The rest of the environment holds the backend's secrets.
_INHERITED = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "SYSTEMROOT")

_places = threading.BoundedSemaphore(MAX_PROCESSES)


class SimulationError(Exception):
    """The job gave no result."""


class _Output(msgspec.Struct):
    results: list[Simulated] = []
    diagnostics: tuple[Diagnostic, ...] = ()


def simulate_apart(job: Job, timeout: float = TIMEOUT_SECONDS) -> list[Simulated]:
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
    return output.results


def serve() -> None:
    """The other end of `simulate_apart`."""
    try:
        output = _Output(simulate(msgspec.json.decode(sys.stdin.buffer.read(), type=Job)))
    except CompileError as error:
        output = _Output(diagnostics=error.diagnostics)
    sys.stdout.buffer.write(msgspec.json.encode(output))
