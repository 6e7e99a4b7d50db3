"""Celery's app, and the one task that it carries: "drain this queue"."""

import ssl
import uuid
from pathlib import Path
from typing import Any

from celery import Celery

from handlers.worker.marks import REDIS_TIMEOUT_SECONDS, FolderMarks, Marks, RedisMarks
from handlers.worker.settings import WorkerSettings

DRAIN = "usher.drain"

TASK_SECONDS = 300
"""After this long on one batch, a process is killed and replaced."""


class Broker:
    def __init__(self, settings: WorkerSettings) -> None:
        url, folder, crew = settings.broker_url, settings.broker_folder, settings.crew
        self._crew = crew
        self._marks: Marks = FolderMarks(folder, crew) if folder else RedisMarks(url, crew)
        # With its fixups, Celery would load Django wherever DJANGO_SETTINGS_MODULE is set.
        self.app = Celery("usher", set_as_current=False, fixups=[])
        self.app.conf.update(
            _on_folder(folder) if folder else _on_redis(url),
            accept_content=["json"],
            task_serializer="json",
            task_default_queue=crew,
            task_ignore_result=True,
            task_publish_retry=False,
            task_time_limit=TASK_SECONDS,
            # A worker takes no task that it has no free process for: another worker may have one.
            task_acks_late=True,
            worker_prefetch_multiplier=1,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            worker_enable_prefetch_count_reduction=False,
            worker_disable_rate_limits=True,
            worker_enable_remote_control=False,
        )

    def wake(self, queue: str, force: bool = False) -> None:
        """Send a task, unless one is waiting and `force` is not set. It blocks, and may raise."""
        task = str(uuid.uuid4())
        if self._marks.place(queue, task, force):
            # Celery's message protocol 2. `send_task` takes half a millisecond to build the same.
            headers = {"lang": "py", "task": DRAIN, "id": task}
            with self.app.producer_or_acquire() as producer:
                producer.publish([[queue], {}, {}], self._crew, headers=headers, exchange="")

    def begin(self, queue: str, task: str) -> None:
        """Call before the claim: a hint for a ticket that it misses then earns a new task."""
        self._marks.lift(queue, task)


def _on_folder(folder: Path) -> dict[str, Any]:
    return {
        "broker_url": "filesystem://localhost",
        "broker_transport": "handlers.worker.folder:Transport",
        "broker_transport_options": {"folder": str(folder)},
    }


def _on_redis(url: str) -> dict[str, Any]:
    return {
        "broker_url": url,
        "broker_use_ssl": url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
        "broker_transport_options": {
            # A task is only a hint, so Redis need keep no copy to deliver again.
            "ack_emulation": False,
            "max_retries": 0,
            "socket_connect_timeout": REDIS_TIMEOUT_SECONDS,
            "socket_timeout": REDIS_TIMEOUT_SECONDS * 2,
            "socket_keepalive": True,
        },
    }
