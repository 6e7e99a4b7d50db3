"""A Celery task for each 200 orders: what a user with a speed problem would write first."""

from functools import partial

from django.db import transaction

from tests.bench.contender import PROCESSES, Contender
from tests.bench.data import BATCH
from tests.bench.peers import returns
from tests.bench.peers.celery import make_app, run_worker

app = make_app("batched")
task = app.task(name="return_many")(returns.handle_many)


class Peer(Contender):
    batches = True

    def start(self):
        self.run_own_workers(1)

    def hand_over(self, job, tickets):
        for start in range(0, len(tickets), BATCH):
            transaction.on_commit(partial(task.delay, list(tickets[start : start + BATCH])))


def work(number):
    run_worker(app, PROCESSES)
