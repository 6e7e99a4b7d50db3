"""The worker's Celery app, and sending the one task that it carries: "drain this queue"."""

import ssl
import uuid
from pathlib import Path
from typing import Any

from celery import Celery

from handlers.worker.marks import REDIS_TIMEOUT_SECONDS, FolderMarks, Marks, RedisMarks
from handlers.worker.settings import WorkerSettings

DRAIN = "usher.drain"

TASK_SECONDS = 300
"""A pool process that spends this long on one task is killed and replaced."""


class Broker:
    """Celery's broker, Redis or a folder, with the marks that keep its tasks few."""

    def __init__(self, settings: WorkerSettings) -> None:
        url, folder = settings.broker_url, settings.broker_folder
        self._celery_queue = celery_queue = settings.celery_queue
        self._marks: Marks = (
            FolderMarks(folder, celery_queue) if folder else RedisMarks(url, celery_queue)
        )
        # With its fixups, Celery would load Django wherever DJANGO_SETTINGS_MODULE is set.
        self.app = Celery("usher", set_as_current=False, fixups=[])
        self.app.conf.update(
            _on_folder(folder) if folder else _on_redis(url),
            accept_content=["json"],
            task_serializer="json",
            task_default_queue=celery_queue,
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
        """Send the task that drains a queue, unless one is waiting and `force` is not set.

        It blocks, and raises if the broker is down.
        """
        task = str(uuid.uuid4())
        if self._marks.place(queue, task, force):
            # A message of Celery's protocol 2, which `send_task` takes half a millisecond to build.
            headers = {"lang": "py", "task": DRAIN, "id": task}
            with self.app.producer_or_acquire() as producer:
                producer.publish(
                    [[queue], {}, {}], self._celery_queue, headers=headers, exchange=""
                )

    def begin(self, queue: str, task: str) -> None:
        """Lift the mark of a task that has begun, so that the queue's next wake sends another.

        Call it before the claim, or the hint of a ticket that the claim missed would be lost.
        """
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
