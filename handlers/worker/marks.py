"""Marks that say "a task for this queue is waiting", so that a storm of hints is a few tasks.

They live in the broker, since the task may start on another machine. A mark names its task, and
only that task lifts it. A spare task therefore finds the queue still marked and sends no successor,
so spare tasks die out.
"""

import contextlib
import hashlib
import time
from pathlib import Path
from typing import Protocol

from handlers.worker.folder import write_whole

MARK_SECONDS = 2
"""How long a mark lasts. It must expire, since its task may be lost and never lift it."""
REDIS_TIMEOUT_SECONDS = 2
_LIFT = "if redis.call('get', KEYS[1]) == ARGV[1] then redis.call('del', KEYS[1]) end"


class Marks(Protocol):
    """The marks of the workers that share one Celery queue."""

    def place(self, queue: str, task: str, force: bool) -> bool:
        """Mark a queue, unless it is marked and `force` is not set. Say whether it was done."""

    def lift(self, queue: str, task: str) -> None:
        """Remove a queue's mark, if this task placed it."""


class RedisMarks:
    """Each mark is a key that expires, with its task's id as the value."""

    def __init__(self, url: str, celery_queue: str) -> None:
        import redis  # Imported here, as a worker on a folder can do without its memory.

        self._prefix = f"{celery_queue}:pending:"
        self._redis = redis.Redis.from_url(
            url, socket_timeout=REDIS_TIMEOUT_SECONDS, socket_connect_timeout=REDIS_TIMEOUT_SECONDS
        )

    def place(self, queue: str, task: str, force: bool) -> bool:
        return bool(self._redis.set(self._prefix + queue, task, ex=MARK_SECONDS, nx=not force))

    def lift(self, queue: str, task: str) -> None:
        self._redis.eval(_LIFT, 1, self._prefix + queue, task)


class FolderMarks:
    """Each mark is a file that holds its task's id, and counts only while it is recent."""

    def __init__(self, folder: Path, celery_queue: str) -> None:
        self._folder = folder / f"{celery_queue}-pending"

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
