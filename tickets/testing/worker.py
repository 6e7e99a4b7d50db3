"""A worker in this process: the real runtime and handler API, with no broker and no socket."""

from asgiref.sync import async_to_sync, sync_to_async
from django.test import Client
from django.urls import reverse

from handlers import wire
from handlers.worker.api import HandlerApi
from handlers.worker.batch import Runner
from tickets import keys

MAX_ROUNDS = 10_000


class InProcessWorker:
    def __init__(self, secret: str | None = None, name: str = "test") -> None:
        """With no key's secret, it makes a key that may do all that is declared."""
        if secret is None:
            key, secret = keys.create_key(name)
            keys.grant_everything(key)
        self.name = name
        self._client = Client(headers={"Authorization": f"Api-Key {secret}"})
        self._root = reverse("tickets:claims").removesuffix("claims/")
        self.api = HandlerApi(sync_to_async(lambda *request: self.send(*request)))
        self._runner = Runner(self.api, name)

    def send(self, method: str, path: str, body: bytes | None) -> tuple[int, bytes]:
        response = self._client.generic(
            method, self._root + path, body or b"", "application/json", secure=True
        )
        return response.status_code, response.content

    def schedule(self) -> dict[str, float | None]:
        """Reconcile. For each queue, the seconds until something is due in it."""
        while True:
            schedule = async_to_sync(self.api.schedule)(wire.ScheduleRequest(self.name))
            if not schedule.again:
                return schedule.queues

    def run_batch(self, queue: str) -> bool:
        """One batch of one queue. True if more may be due."""
        return async_to_sync(self._runner.run_batch)(queue)

    def drain(self, *queues: str) -> None:
        """Make passes, in these queues or in all, until nothing is due."""
        for _ in range(MAX_ROUNDS):
            due = [queue for queue, seconds in self.schedule().items() if seconds == 0]
            due = [queue for queue in due if queue in queues or not queues]
            if not due:
                return
            for queue in due:
                self.run_batch(queue)
        raise AssertionError(f"{', '.join(due)} never stopped being due.")
