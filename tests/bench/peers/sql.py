"""The floor: set-based SQL, and no engine at all."""

from tests.bench.peers.notify import Notified, chunks_for
from tests.bench.peers.returns import by_sql


class Peer(Notified):
    batches = True


def work(number):
    for tickets in chunks_for(number):
        by_sql(tickets)
