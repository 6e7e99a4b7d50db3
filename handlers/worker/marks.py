"""Marks that say "a task for this queue is waiting", so that a storm of hints is a few tasks.

They live in the broker, since the task may start on another machine. A mark names its task, and
only that task lifts it: so spare tasks die out instead of each sending itself again.
"""

import contextlib
import hashlib
import time
from pathlib import Path
from typing import Protocol

from handlers.worker.folder import write_whole

MARK_SECONDS = 2
"""A mark can outlive a lost task, so it does not last."""
REDIS_TIMEOUT_SECONDS = 2
_LIFT = "if redis.call('get', KEYS[1]) == ARGV[1] then redis.call('del', KEYS[1]) end"


class Marks(Protocol):
    def place(self, queue: str, task: str, force: bool) -> bool:
        """Mark a queue, unless it is marked and `force` is not set. Say whether it was done."""

    def lift(self, queue: str, task: str) -> None:
        """Remove the mark, if it is this task's."""


class RedisMarks:
    def __init__(self, url: str, crew: str) -> None:
        import redis  # Imported here, as a worker on a folder can do without its memory.

        self._prefix = f"{crew}:pending:"
        self._redis = redis.Redis.from_url(
            url, socket_timeout=REDIS_TIMEOUT_SECONDS, socket_connect_timeout=REDIS_TIMEOUT_SECONDS
        )

    def place(self, queue: str, task: str, force: bool) -> bool:
        return bool(self._redis.set(self._prefix + queue, task, ex=MARK_SECONDS, nx=not force))

    def lift(self, queue: str, task: str) -> None:
        self._redis.eval(_LIFT, 1, self._prefix + queue, task)


class FolderMarks:
    def __init__(self, folder: Path, crew: str) -> None:
        self._folder = folder / f"{crew}-pending"

    def _path(self, queue: str) -> Path:
        return self._folder / hashlib.sha256(queue.encode()).hexdigest()[:20]

    def place(self, queue: str, task: str, force: bool) -> bool:
        path = self._path(queue)
        with contextlib.suppress(FileNotFoundError):
            if not force and abs(time.time() - path.stat().st_mtime) < MARK_SECONDS:
                return False
        write_whole(path, task)
        return True

    def lift(self, queue: str, task: str) -> None:
        path = self._path(queue)
        with contextlib.suppress(FileNotFoundError):
            if path.read_bytes() == task.encode():
                path.unlink()
