"""A Celery task for each job, on Redis, sent after the commit."""

import os
from functools import partial

from celery import Celery
from django.db import transaction

from tests.bench.contender import Contender
from tests.bench.jobs import JOBS, WEBHOOK
from tests.bench.peers import calls, offer, returns, webhook

CONCURRENCY = 4  # On two cores, 1 and 2 drained more slowly, and 8 about as fast.


def make_app(queue):
    # With Django's fixup it would close the database connection after every task.
    app = Celery(queue, broker=os.environ["USHER_BROKER_URL"], fixups=[])
    app.conf.update(task_default_queue=queue, task_ignore_result=True)
    return app


def run_worker(app, concurrency):
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=WARNING"]
    app.worker_main(["--quiet", "worker", f"--concurrency={concurrency}", *options])


app = make_app("each")
app.conf.worker_prefetch_multiplier = 16


@app.task(name="webhook")
def send_webhook(ticket):
    if following := webhook.handle(ticket):
        send_webhook.delay(following)


@app.task(name="by_sql")
def by_sql(ticket):
    returns.by_sql([ticket])


TASKS = {
    "return": app.task(name="return")(returns.handle),
    "offer": app.task(name="offer")(offer.handle),
    "calls": app.task(name="calls")(calls.handle),
    "webhook": send_webhook,
}


class Peer(Contender):
    jobs = tuple(JOBS)
    tasks = TASKS

    def start(self):
        self.run_own_workers(1)

    def add_deliveries(self, message, asked):
        webhook.add(message, asked)

    def hand_over(self, job, tickets):
        for each in webhook.first_in_line(tickets) if job is WEBHOOK else tickets:
            transaction.on_commit(partial(self.tasks[job.name].delay, each))


class SqlPeer(Peer):
    jobs = ("return",)
    tasks = TASKS | {"return": by_sql}


def work(number):
    run_worker(app, CONCURRENCY)
