"""What the benchmark needs of a system that returns declined orders."""

import os
from contextlib import contextmanager
from pathlib import Path

import psycopg
from django.db import transaction

from handlers.supervisor import python
from tests.bench import data

PROCESSES = 2
CHECKOUT = Path(__file__).parents[2]


class Contender:
    last_written = "tickets_move"
    """The table that has a row for each order when all the work is done."""

    def __init__(self, supervisor):
        self.supervisor = supervisor

    def start(self):
        """Start its workers. They need not be ready yet."""

    def hand_over(self, tickets):
        """Tell it of declined orders, inside the transaction that declines them."""
        raise NotImplementedError

    @contextmanager
    def backlog(self, count):
        """Declined orders, on which work can begin at the exit. Handing them over is not timed."""
        tickets = data.add_orders(count, "DECLINED")
        data.settle()
        with psycopg.connect(os.environ["DATABASE_URL"]) as gate:
            gate.execute("LOCK TABLE orders_order")
            with transaction.atomic():
                self.hand_over(tickets)
            yield tickets

    def close(self):
        pass

    def run(self, name, module, *arguments):
        environment = {**os.environ, "PYTHONPATH": str(CHECKOUT)}
        return self.supervisor.start(name, python(module, *arguments), environment)

    def run_own_workers(self, count=PROCESSES):
        for number in range(count):
            self.run(f"worker {number}", "tests.bench.peers", type(self).__module__, str(number))
