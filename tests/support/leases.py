"""A worker's calls one at a time, so that a test can put things between them."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest import mock

import msgspec
from django.db import connections

from handlers import wire
from handlers.record import Record
from tests.support.orders import DECLINED_QUEUE
from tickets.engine import actions


class Lease:
    """One claim."""

    def __init__(self, client, queue=DECLINED_QUEUE, **options):
        self._client = client
        response = client.post("claims/", {"queue": queue, **options})
        assert response.status_code == 200, response.content
        self.claim = msgspec.json.decode(response.content, type=wire.Claim)
        self.ids = [ticket.id for ticket in self.claim.tickets]

    @property
    def context(self):
        [ticket] = self.claim.tickets
        return ticket.context

    def wait(self, *awaiting, **fields):
        self.report(Record("waiting", awaiting=list(awaiting), **fields))

    def act(self, action, effects=None, **arguments):
        """Call the action for every ticket. Each answer's result and code."""
        shared = {"action": action, "arguments": arguments, "effects": msgspec.to_builtins(effects)}
        requests = [{"ticket": pk, **shared} for pk in self.ids]
        response = self._client.post("actions/", {"lease": self.claim.lease, "actions": requests})
        assert response.status_code == 200, response.content
        return [(each["result"], each.get("code", "")) for each in response.json()["answers"]]

    def defer(self, seconds, **fields):
        self.report(
            Record("deferred", due_at=self.claim.now + timedelta(seconds=seconds), **fields)
        )

    def report(self, record):
        claim = self.claim
        reports = [wire.Report(t.id, t.stay, t.seed, t.context, record) for t in claim.tickets]
        shared = (claim.queue, claim.lease, claim.version, claim.now, claim.settings)
        body = msgspec.json.encode(wire.Reports(*shared, "test", "digest", reports))
        response = self._client.post("reports/", body)
        assert response.status_code == 204, response.content


def together(*jobs):
    """Start the jobs at one instant, each in a thread with its own connection.

    Meanwhile a worker's batch comes back for a locked row for the whole lock timeout, so that a
    race ends the same way on a machine that is too busy to release a lock in half a second.
    """
    barrier = threading.Barrier(len(jobs))

    def run(job):
        try:
            connections["default"].ensure_connection()
            barrier.wait(30)
            return job()
        finally:
            connections.close_all()

    patient = mock.patch.object(actions, "WORKERS_PATIENCE_SECONDS", math.inf)
    with patient, ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))
