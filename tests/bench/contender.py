"""What the benchmark needs of a system that does the jobs."""

import os
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psycopg
from django.db import transaction

from handlers.supervisor import python

PROCESSES = 2
CHECKOUT = Path(__file__).parents[2]


class Contender:
    jobs = ("return",)
    last_written = "tickets_move"
    """The table that has a row for each ticket when all the work is done."""
    batches = False
    """Whether it takes many tickets at a time, and so needs a longer backlog to show its rate."""

    def __init__(self, supervisor):
        self.supervisor = supervisor

    def start(self):
        """Start its workers. They need not be ready yet."""

    def turn(self, *jobs):
        """A context in which it alone is timed, on these jobs."""
        return nullcontext()

    def resume(self, job):
        """Let it take up this job's tickets, until `rest`."""

    def rest(self):
        """Have it leave alone all tickets that it has not been handed."""

    def add_deliveries(self, message, asked):
        """In one transaction, a delivery for each pair of a sender's id and the fields."""
        raise NotImplementedError

    def hand_over(self, job, tickets):
        """Tell it of tickets, inside the transaction that makes them due."""
        raise NotImplementedError

    @contextmanager
    def backlog(self, job, tickets):
        """Work on the tickets can begin at the exit. Handing them over is not timed."""
        with psycopg.connect(os.environ["DATABASE_URL"]) as gate:
            gate.execute("LOCK TABLE tickets_ticket")
            with transaction.atomic():
                self.hand_over(job, tickets)
            yield

    def close(self):
        pass

    def run(self, name, module, *arguments, **variables):
        environment = {**os.environ, "PYTHONPATH": str(CHECKOUT), **variables}
        return self.supervisor.start(name, python(module, *arguments), environment)

    def run_own_workers(self, count=PROCESSES):
        for number in range(count):
            self.run(f"worker {number}", "tests.bench.peers", type(self).__module__, str(number))
