"""Keep child processes running, and leave none behind.

    with Supervisor() as supervisor:
        web = supervisor.start("web", python("gunicorn", "backend.wsgi"))
        while not stopping.wait(0.5):
            supervisor.check()

Use it from the main thread: Linux ties a child to the thread that started it.
"""

import contextlib
import ctypes
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Self

logger = logging.getLogger("usher.supervisor")

STEADY_SECONDS = 10
"""A child that has run this long is restarted at once. Any other waits for a growing pause."""
LONGEST_PAUSE_SECONDS = 15

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def python(module: str, *arguments: str) -> list[str]:
    """The command that runs a module, without the current folder on its import path."""
    return [sys.executable, "-P", "-m", module, *arguments]


class Child:
    """A supervised command, and the process that runs it now."""

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str] | None,
        pass_fds: Sequence[int],
    ) -> None:
        self.name = name
        self._command, self._env, self._pass_fds = command, env, pass_fds
        self._pause = 0.0
        self._restart_at: float | None = None
        self._spawn()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def _spawn(self) -> None:
        parent = os.getpid()

        def end_with_parent() -> None:
            if _prctl:
                _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
            if os.getppid() != parent:
                os._exit(1)

        # In a session of its own, a child gets no Ctrl-C from the terminal, so it is told to stop
        # just once; and its process group names all that it has started.
        self._process = subprocess.Popen(
            self._command,
            env=self._env,
            pass_fds=self._pass_fds,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=end_with_parent,
        )
        self._started_at = time.monotonic()
        self._restart_at = None

    def _kill_group(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)

    def revive(self) -> bool:
        """Start the command again if it has ended and its pause is over. Say whether it was
        started.
        """
        if self.running:
            return False
        now = time.monotonic()
        if self._restart_at is None:
            self._kill_group()
            if now - self._started_at >= STEADY_SECONDS:
                self._pause = 0
            self._restart_at = now + self._pause
            code = self._process.returncode
            how = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
            logger.warning("%s %s; starting it again in %g s", self.name, how, self._pause)
            self._pause = min(max(0.5, self._pause * 2), LONGEST_PAUSE_SECONDS)
        if now < self._restart_at:
            return False
        self._spawn()
        return True

    def stop(self, grace: float) -> None:
        """Send the process SIGTERM. After `grace` seconds, kill it and all that it has started."""
        if self._restart_at is not None:
            return  # It has ended and its group was killed. The id may be another process's by now.
        self._process.terminate()
        try:
            self._process.wait(grace)
        except subprocess.TimeoutExpired:
            logger.warning("%s did not stop within %g s; killing it", self.name, grace)
        self._kill_group()
        self._process.wait()


class Supervisor:
    """Starts child processes, restarts those that end, and stops them all at the end of `with`.

    On Linux, the children get SIGTERM even when this process is killed outright.
    """

    def __init__(self, grace: float = 10) -> None:
        self.children: dict[str, Child] = {}
        self._grace = grace

    def start(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
    ) -> Child:
        """Start a child. `env` is its whole environment; by default it inherits this process's."""
        child = self.children[name] = Child(name, command, env, pass_fds)
        return child

    def check(self) -> list[str]:
        """Restart the children that have ended, and name them. It does not wait."""
        return [name for name, child in self.children.items() if child.revive()]

    def pids(self) -> dict[str, int]:
        return {name: child.pid for name, child in self.children.items()}

    def stop(self) -> None:
        """Stop the children, the last started first, as it may need the others to end cleanly."""
        while self.children:
            _, child = self.children.popitem()
            child.stop(self._grace)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
