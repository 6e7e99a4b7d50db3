"""Waking a worker by PostgreSQL's NOTIFY, which is sent with the commit."""

import json
import os

import psycopg

from tests.bench.contender import PROCESSES, Contender
from tests.bench.data import run
from tests.support.waiting import wait_for

CHUNK = 500


class Notified(Contender):
    def start(self):
        self.run_own_workers()
        listening = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'LISTEN worker%%'"
        wait_for(lambda: run(listening) == [(PROCESSES,)], timeout=120)

    def hand_over(self, job, tickets):
        for number in range(PROCESSES):
            share = [each for each in tickets if each % PROCESSES == number]
            for at in range(0, len(share), CHUNK):
                payload = json.dumps(share[at : at + CHUNK])
                run("SELECT pg_notify(%s, %s)", [f"worker{number}", payload])


def chunks_for(number):
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
        connection.execute(f"LISTEN worker{number}")
        for notice in connection.notifies():
            yield json.loads(notice.payload)
