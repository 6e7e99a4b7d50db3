"""A worker in this process: the real runtime and handler API, with no broker and no socket."""

from asgiref.sync import async_to_sync, sync_to_async
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from blocks.contract import queue_name
from handlers import wire
from handlers.worker.api import HandlerApi
from handlers.worker.batch import Runner
from tickets.declaring import registry
from tickets.engine import keys
from tickets.engine.claims import scheduled
from tickets.testing.fakes import FakingCaller

MAX_ROUNDS = 10_000


class InProcessWorker:
    def __init__(self, secret: str | None = None, name: str = "test") -> None:
        """Without a handler key's `secret`, a key is made that may do all that is declared."""
        if secret is None:
            key, secret = keys.create_key(name)
            keys.grant_everything(key)
        self.name = name
        self._client = Client(headers={"Authorization": f"Api-Key {secret}"})
        self._root = reverse("tickets:claims").removesuffix("claims/")
        self.api = HandlerApi(sync_to_async(lambda *request: self.send(*request)))
        self.caller = FakingCaller()
        self._runner = Runner(self.api, name, self.caller)

    def send(self, method: str, path: str, body: bytes | None) -> tuple[int, bytes]:
        response = self._client.generic(
            method, self._root + path, body or b"", "application/json", secure=True
        )
        return response.status_code, response.content

    def schedule(self) -> dict[str, float | None]:
        """Reconcile. For each queue, the seconds until something is due in it."""
        request = wire.ScheduleRequest(self.name, release=wire.RELEASE)
        while True:
            schedule = async_to_sync(self.api.schedule)(request)
            if not schedule.again:
                return schedule.queues

    def run_batch(self, queue: str) -> bool:
        """Run one batch of one queue. Returns False if there was nothing to do."""
        claims: list[wire.Claim] = []
        more = async_to_sync(self._runner.run_batch)(queue, claims.append)
        self.caller.raise_mistake()
        return more or bool(claims[0].tickets)

    def drain(self, *queues: str) -> None:
        """Reconcile, then make passes, in these queues or in all, until nothing is due."""
        queues = tuple(map(registry.present_queue, queues))
        served = [queue for queue in self.schedule() if queue in queues or not queues]
        for _ in range(MAX_ROUNDS):
            tickets = scheduled().filter(due_at__lte=timezone.now())
            due = {queue_name(*row) for row in tickets.values_list("type", "status").distinct()}
            worked = [queue for queue in served if queue in due and self.run_batch(queue)]
            if not worked:
                return
        raise AssertionError(f"{', '.join(worked)} never stopped being due.")
