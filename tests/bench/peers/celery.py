"""A Celery task for each order, on Redis, sent after the commit."""

import os
from functools import partial

from celery import Celery
from django.db import transaction

from tests.bench.contender import Contender
from tests.bench.peers.job import handle, return_by_sql

CONCURRENCY = 4  # On two cores, 1 and 2 drained more slowly, and 8 about as fast.

# With Django's fixup it would close the database connection after every task.
app = Celery("benchmark", broker=os.environ["USHER_BROKER_URL"], fixups=[])
app.conf.update(task_ignore_result=True, worker_prefetch_multiplier=16)
by_orm = app.task(name="by_orm")(handle)


@app.task(name="by_sql")
def by_sql(ticket):
    return_by_sql([ticket])


class Peer(Contender):
    task = by_orm

    def start(self):
        self.run_own_workers(1)

    def hand_over(self, tickets):
        for each in tickets:
            transaction.on_commit(partial(self.task.delay, each))


class SqlPeer(Peer):
    task = by_sql


def work(number):
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=WARNING"]
    app.worker_main(["--quiet", "worker", f"--concurrency={CONCURRENCY}", *options])
