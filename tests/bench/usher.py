"""Usher on its real path: gunicorn, a handler key, XMPP, Celery and the generated handler."""

import os
from contextlib import contextmanager

from handlers.xmpp import publisher
from tests.bench.contender import Contender
from tests.bench.data import DECLINED_QUEUE, add_orders, settle
from tests.support.servers import HOST, Prosody, free_port, is_listening
from tests.support.waiting import wait_for
from tickets.engine import controls, keys
from tickets.engine.actors import Actor
from tickets.models import Queue


class Usher(Contender):
    last_written = "tickets_pass"

    def start(self):
        self.prosody = Prosody(tls=True).__enter__()
        needs = Queue.objects.get(name=DECLINED_QUEUE).active.capabilities
        _, secret = keys.create_key("benchmark", queues=[DECLINED_QUEUE], capabilities=needs)
        port = free_port()
        os.environ |= self.prosody.env
        os.environ |= {"USHER_URL": f"http://{HOST}:{port}", "USHER_HANDLER_KEY": secret}
        self.run("web", "gunicorn", "-c", "python:backend.gunicorn", f"--bind={HOST}:{port}")
        wait_for(lambda: is_listening(port))
        self.run("worker", "handlers.worker", "--queue", DECLINED_QUEUE)
        publisher.connect()

    def hand_over(self, tickets):
        """The decline itself sends the hint."""

    @contextmanager
    def backlog(self, count, lane=""):
        """Not even a claim is made before the clock starts."""
        controls.pause_queue(DECLINED_QUEUE, True, Actor.of("benchmark"), "Backlog")
        tickets = add_orders(count, "DECLINED", lane=lane)
        settle()
        yield tickets
        controls.pause_queue(DECLINED_QUEUE, False, Actor.of("benchmark"), "Backlog")

    def close(self):
        publisher.close()
        self.prosody.close()
        for name in self.prosody.env:
            del os.environ[name]
