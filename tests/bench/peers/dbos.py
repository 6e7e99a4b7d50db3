"""A workflow of two steps for each order. Its queues poll, so NOTIFY starts it instead."""

import os
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS

from tests.bench.peers.notify import Notified, chunks_for
from tests.bench.peers.returns import is_declined, return_order

THREADS = 2  # On two cores, 1 and 4 drained about as fast.


class Peer(Notified):
    pass


def work(number):
    url = os.environ["DATABASE_URL"].replace("postgres://", "postgresql://")
    options = {"system_database_url": url, "executor_id": str(number), "log_level": "WARNING"}
    DBOS(config={"name": "benchmark", **options})
    read, write = DBOS.step()(is_declined), DBOS.step()(return_order)

    @DBOS.workflow()
    def declined(ticket):
        if read(ticket):
            write(ticket)

    DBOS.launch()
    with ThreadPoolExecutor(THREADS) as threads:
        for tickets in chunks_for(number):
            for ticket in tickets:
                threads.submit(declined, ticket)
