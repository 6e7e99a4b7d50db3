"""Stand-ins for the three services that a payment calls, with a log of every request.

- `stock` is slow. The workers are given a concurrency for it.
- `bank` hangs, or closes the connection, on some first attempts. The workers are given a rate.
- `post` answers 429 above a rate that the workers are not told.
"""

import threading
import time
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from tests.support.outside import Service

QUEUE = "payment:OPEN"
OPERATIONS = {"stock": "reserve", "bank": "charge", "post": "notify"}
# A call begins only with time for its whole timeout, which a short lease and a busy machine limit.
TIMEOUT_SECONDS = 0.75
STOCK_SECONDS = 0.15
STOCK_CONCURRENCY = 2
BANK_RATE = 4
POST_RATE = 3


@dataclass
class Request:
    service: str
    ticket: int
    key: str | None
    claimed: float
    """The time of the claim whose pass made this request."""
    began: float
    ended: float = float("inf")
    fate: str = "answered"
    """Or `hung`, `dropped` or `refused`."""


class Services:
    def __init__(self, stack):
        self.requests = []
        self._lock = threading.Lock()
        self.environment = {
            "USHER_SERVICE_STOCK_CONCURRENCY": str(STOCK_CONCURRENCY),
            "USHER_SERVICE_BANK_RATE": f"{BANK_RATE}/s",
        }
        """What a worker needs to call them."""
        for name in OPERATIONS:
            server = stack.enter_context(Service())
            server.answer = partial(self._answer, name)
            self.environment[f"USHER_SERVICE_{name.upper()}_URL"] = server.url

    def _answer(self, service, sent):
        claimed = datetime.fromisoformat(sent.json["claimed"]).timestamp()
        key = sent.headers.get("idempotency-key")
        with self._lock:
            request = Request(service, sent.json["ticket"], key, claimed, time.time())
            request.fate = self._fate(request)
            self.requests.append(request)
        if request.fate == "hung":
            time.sleep(2 * TIMEOUT_SECONDS)
        elif service == "stock":
            time.sleep(STOCK_SECONDS)
        request.ended = time.time()
        if request.fate in ("hung", "dropped"):
            raise ConnectionAbortedError  # The server closes the connection, with no answer.
        if request.fate == "refused":
            return 429, {}, {"Retry-After": "0.5"}
        return 200, {"receipt": f"{service}-{request.ticket}"}, {}

    def _fate(self, request):
        earlier = [each for each in self.requests if each.service == request.service]
        if request.service == "bank" and all(each.ticket != request.ticket for each in earlier):
            return {2: "hung", 5: "dropped"}.get(len({e.ticket for e in earlier}) % 8, "answered")
        if request.service == "post":
            recent = [e for e in earlier if e.fate == "answered" and e.began > request.began - 1]
            # The very first is refused too, so that even a quiet run has a pause.
            if len(recent) >= POST_RATE or not earlier:
                return "refused"
        return "answered"
