"""Usher on its real path: gunicorn, a handler key, XMPP, Celery and the generated handlers.

Its queues are paused but for the one that is being timed, so that it leaves a peer's tickets alone
and makes no claim before the clock starts.
"""

import os
from contextlib import contextmanager
from unittest.mock import patch

from django.db import transaction
from django.utils import timezone

from handlers.xmpp import publisher
from tests.bench.contender import Contender
from tests.bench.jobs import JOBS, RETURN
from tests.support.servers import HOST, Prosody, free_port, is_listening
from tests.support.waiting import wait_for
from tickets.builtin.deliveries.sending import enqueue, new_delivery
from tickets.engine import controls, keys
from tickets.engine.actors import Actor
from tickets.engine.transactions import lock_tickets
from tickets.models import Queue

QUEUES = [job.queue for job in JOBS.values()]


class Usher(Contender):
    jobs = tuple(JOBS)
    last_written = "tickets_pass"
    batches = True

    def start(self):
        self._prosody = Prosody(tls=True).__enter__()
        self._port, self._served = free_port(), None
        options = ("-c", "python:backend.gunicorn", f"--bind={HOST}:{self._port}")
        self.run("web", "gunicorn", *options, **self._prosody.env)
        self.rest()

    @contextmanager
    def turn(self, *jobs):
        """This process sends hints only now, or a peer's declines would wake Usher too."""
        # A returned order is BOOKED, so a worker of that queue would be woken by each return.
        self._serve([RETURN.queue] if jobs == (RETURN,) else QUEUES)
        with patch.dict(os.environ, self._prosody.env):
            publisher.connect()
            try:
                wait_for(lambda: publisher._get()._connection.writable, timeout=60)
                yield
            finally:
                publisher.close()

    def resume(self, job):
        controls.pause_queue(job.queue, False, Actor.of("benchmark"), "Its turn")

    def rest(self):
        for queue in Queue.objects.filter(name__in=QUEUES, paused=False):
            controls.pause_queue(queue.name, True, Actor.of("benchmark"), "Not its turn")

    def add_deliveries(self, message, asked):
        """As a batch of moves does for a subscriber."""
        with transaction.atomic():
            senders = lock_tickets([sender for sender, _ in asked])
            rows = [new_delivery(senders[sender], message, fields) for sender, fields in asked]
            enqueue(rows, timezone.now())

    def hand_over(self, job, tickets):
        """Whatever makes a ticket due sends the hint."""

    @contextmanager
    def backlog(self, job, tickets):
        yield
        self.resume(job)

    def close(self):
        self._prosody.close()

    def _serve(self, queues):
        if queues == self._served:
            return
        if worker := self.supervisor.children.pop("worker", None):
            worker.stop(grace=10)
        needs = {c for q in Queue.objects.filter(name__in=queues) for c in q.active.capabilities}
        _, secret = keys.create_key("benchmark", queues=queues, capabilities=needs)
        wait_for(lambda: is_listening(self._port), timeout=60)
        backend = {"USHER_URL": f"http://{HOST}:{self._port}", "USHER_HANDLER_KEY": secret}
        self.run("worker", "handlers.worker", **backend, **self._prosody.env)
        self._served = queues
