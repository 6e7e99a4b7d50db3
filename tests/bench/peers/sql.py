"""The floor: set-based SQL, and no engine at all."""

from tests.bench.peers.job import return_by_sql
from tests.bench.peers.notify import Notified, chunks_for


class Peer(Notified):
    pass


def work(number):
    for tickets in chunks_for(number):
        return_by_sql(tickets)
