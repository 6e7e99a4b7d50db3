"""A job for each order, deferred in the transaction that declines it."""

import os

from django.db import connection
from procrastinate import App, PsycopgConnector, SyncPsycopgConnector

from tests.bench.contender import Contender
from tests.bench.peers.returns import handle

CONCURRENCY = 4  # On two cores, 1 and 2 drained more slowly, and 8 about as fast.

app = App(connector=PsycopgConnector(conninfo=os.environ["DATABASE_URL"]))
task = app.task(name="return_order")(handle)


class Peer(Contender):
    def start(self):
        self._connector = SyncPsycopgConnector(conninfo=os.environ["DATABASE_URL"])
        self._app = app.with_connector(self._connector).open()
        if "procrastinate_jobs" not in connection.introspection.table_names():
            self._app.schema_manager.apply_schema()
        self.run_own_workers()

    def hand_over(self, job, tickets):
        deferrer = self._app.configure_task("return_order", connection=connection.connection)
        deferrer.batch_defer(*({"ticket_id": each} for each in tickets))

    def close(self):
        self._app.close()


def work(number):
    app.run_worker(concurrency=CONCURRENCY, delete_jobs="successful")
