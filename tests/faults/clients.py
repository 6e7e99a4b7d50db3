"""The host application. It takes each order through a story, and notes what it was told.

It also starts payments, which need nothing further from it.
"""

import http.client
import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from tests.faults.proxy import send

PATIENCE_SECONDS = 90
ORDERS_FOR_EACH_PAYMENT = 16
# The steps, each with the number of its provider; and how often the story is drawn.
PLOTS = {
    "unanswered": ((), 35),
    "declined": ((("take", 0), ("decline", 0)), 20),
    "declined twice": ((("take", 0), ("decline", 0), ("take", 1), ("decline", 1)), 5),
    "completed": ((("take", 2), ("start", 2), ("complete", 2), ("pay", None)), 6),
    "cancelled": ((("cancel", None),), 30),
    "withdrawn": ((("take", 0), ("withdraw", None), ("decline", 0)), 4),
}


@dataclass
class Story:
    name: str
    plot: str
    ticket: int | None = None
    done: list = field(default_factory=list)
    """The steps that took effect. The story ends at the first that came too late."""


class Clients:
    def __init__(self, cluster, random):
        self._cluster, self._random = cluster, random
        self._threads = ThreadPoolExecutor(6)
        self._telling = []
        self._closed = False
        self._orders, self._payments = itertools.count(1), itertools.count(1)
        self.stories = []
        self.payments = []
        """Their tickets' keys."""
        self.service = self._add_service()
        self._providers = [self._add_provider(self.service) for _ in range(3)]

    def add(self, count):
        for plot in self._random.choices(list(PLOTS), [n for _, n in PLOTS.values()], k=count):
            story = Story(f"story-{self._random.getrandbits(64):x}", plot)
            self.stories.append(story)
            self._telling.append(self._threads.submit(self._tell, story))
        due = sum(next(self._orders) % ORDERS_FOR_EACH_PAYMENT == 0 for _ in range(count))
        self.add_payments(due)

    def add_payments(self, count):
        for _ in range(count):
            ticket = {"type": "payment", "key": f"payment-{next(self._payments)}"}
            self.payments.append(ticket["key"])
            self._telling.append(self._threads.submit(self.call, "POST", "tickets/", ticket))

    @property
    def unfinished(self):
        return sum(not each.done() for each in self._telling)

    def finish(self):
        for each in self._telling:
            each.result()

    def close(self):
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)

    def place(self, name, service=None, port=None):
        order = {"service": service or self.service, "client": name}
        order |= {"price": "12.50", "currency": "EUR"}
        return self.call("POST", "orders/", order, port, {"Idempotency-Key": name})[0]

    def call(self, method, path, body=None, port=None, headers=None):
        """Repeats until it has an answer. Returns that, or None for a 409; and if it repeated."""
        headers = {"Authorization": f"Token {self._cluster.token}", **(headers or {})}
        headers["Content-Type"] = "application/json"
        request = (method, f"/api/v1/{path}", headers, json.dumps(body or {}).encode())
        give_up_at, repeated = time.monotonic() + PATIENCE_SECONDS, False
        while time.monotonic() < give_up_at and not self._closed:
            try:
                status, answer = send(port or self._cluster.proxy.server_port, *request)
            except (OSError, http.client.HTTPException):
                status = 502
            if status < 500:
                assert status < 300 or status == 409, f"{method} {path}: {status} {answer}"
                return (None if status == 409 else json.loads(answer)), repeated
            repeated = True
            time.sleep(0.2)
        raise TimeoutError(f"{method} {path} got no answer")

    def _tell(self, story):
        service, providers = self.service, self._providers
        if story.plot == "withdrawn":
            service = self._add_service()
            providers = [self._add_provider(service)]
        order = self.place(story.name, service)
        story.ticket = order["ticket"]
        for step, number in PLOTS[story.plot][0]:
            if step == "withdraw":
                self.call("PATCH", f"services/{service}/", {"is_active": False})
            elif not self._act(story, order, step, None if number is None else providers[number]):
                return
            story.done.append(step)

    def _act(self, story, order, step, provider):
        path = f"orders/{order['id']}/"
        if step == "take" and story.done:
            # Time for its return. To wait for that would hold up the other orders during a fault.
            time.sleep(0.2)
        answer, repeated = self.call("POST", f"{path}{step}/", provider and {"provider": provider})
        if answer or not repeated:
            return bool(answer)
        # The refusal may only mean that an attempt whose answer was lost had worked.
        if step == "pay":
            return self.call("GET", path)[0]["paid"]
        history = self.call("GET", f"tickets/{story.ticket}/history/")[0]["results"]
        return [move["action"] for move in history].count(step) > story.done.count(step)

    def _add_service(self):
        return self.call("POST", "services/", {"name": "Plumbing"})[0]["id"]

    def _add_provider(self, service):
        return self.call("POST", "providers/", {"name": "Pipes", "services": [service]})[0]["id"]
