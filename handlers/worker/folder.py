"""A folder as Celery's broker, for one machine.

Kombu's own filesystem transport creates a message under its final name and then fills it, so a
reader can take it half written. Here a message appears whole, and goes to one reader.

This is the only module that builds on kombu's private parts, those of its virtual transport.
tests/handlers/worker/test_celery_internals.py names the part when a release changes one.
"""

import contextlib
import os
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils import json

POLL_SECONDS = 0.05


def write_whole(path: Path, text: str) -> None:
    """Write a file so that a reader finds all of it or none of it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


class Channel(virtual.Channel):
    """Keeps each Celery queue as a folder, and each message as a file whose name sorts by time."""

    def _folder(self, queue: str) -> str:
        return os.path.join(self.connection.client.transport_options["folder"], queue)

    def _names(self, queue: str) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self._folder(queue)) if name.endswith(".msg"))
        except FileNotFoundError:
            return []

    def _put(self, queue: str, message: Any, **options: Any) -> None:
        name = f"{time.time_ns():020d}-{uuid.uuid4().hex}.msg"
        write_whole(Path(self._folder(queue), name), json.dumps(message))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for name in self._names(queue):
            path = Path(self._folder(queue), name)
            # Whoever removes a message has it. One that a power cut left empty is dropped.
            with contextlib.suppress(FileNotFoundError, ValueError):
                content = path.read_bytes()
                path.unlink()
                return json.loads(content)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._names(queue))

    def poll(self) -> None:
        """Deliver as many waiting messages as the consumer may take."""
        with contextlib.suppress(Empty):
            while True:
                self.drain_events()

    def basic_ack(self, delivery_tag: Any, multiple: bool = False) -> None:
        super().basic_ack(delivery_tag, multiple)
        self.poll()  # A process is free, and a backlog's next batch need not wait for the timer.


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "folder"
    # Any other transport gets Celery's blocking pool, whose processes share one lock: when the
    # one that holds it is killed, no task ever runs again.
    implements = virtual.Transport.implements.extend(asynchronous=True)

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        def poll() -> None:
            channels: list[Channel] = self.channels or []
            for channel in channels:
                channel.poll()

        loop.call_repeatedly(POLL_SECONDS, poll)
