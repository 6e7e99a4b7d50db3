"""Who is timed on what, and in which order.

A machine's speed drifts. So Usher and the two Celery peers stay up for the whole run, idle but for
their turns, and take turns on one job for all its rounds. Each figure is a median.
"""

import importlib
from contextlib import ExitStack, closing, contextmanager, nullcontext

from django.core.management import call_command

from handlers.supervisor import Supervisor
from tests.bench import conversion, costs, creation, crowd, data, measures, outside, steady
from tests.bench.jobs import JOBS, RETURN
from tests.bench.ticket_types import HANDLER, charge
from tests.support.publishing import publish

MAIN = {
    "usher": "usher:Usher",
    "celery_batched": "peers.celery_batched:Peer",
    "celery": "peers.celery:Peer",
}
OTHERS = {
    "dbos": "peers.dbos:Peer",
    "procrastinate": "peers.procrastinate:Peer",
    "temporal": "peers.temporal:Peer",
    "celery_raw_sql": "peers.celery:SqlPeer",
    "sql": "peers.sql:Peer",
}
"""Each has one turn, and is up only for that, since some of them poll."""
LARGE = ("usher", "sql")
WARM_UP = 200
MOST_RUNS = 3
MOST_BATCHES_AHEAD = 2


def measure(names, options, note):
    call_command("migrate", verbosity=0)
    publish(HANDLER, charge.name)
    run = Run(options, note)
    with outside.running():
        with ExitStack() as stack:
            main = {n: stack.enter_context(running(MAIN[n])) for n in MAIN if n in names}
            run.returns(main, options.rounds)
            if usher := main.get("usher"):
                run.usher_returning(usher)
            for job in options.jobs:
                if job != RETURN.name and "drain" in options.cases:
                    run.drains(main, JOBS[job])
            if usher:
                run.usher_at_everything(usher)
        for name in OTHERS:
            if name in names and run.times_returns:
                with running(OTHERS[name]) as contender:
                    run.returns({name: contender}, min(1, options.rounds))


@contextmanager
def running(path):
    module, _, kind = path.partition(":")
    make = getattr(importlib.import_module(f"tests.bench.{module}"), kind)
    supervisor = Supervisor()
    with closing(make(supervisor)) as contender, supervisor:
        contender.start()
        yield contender


class Run:
    def __init__(self, options, note):
        self._options, self._note, self._cases = options, note, set(options.cases)
        self._warm = set()
        self._runs = min(MOST_RUNS, options.rounds)
        self._drains_returns = "drain" in self._cases and RETURN.name in options.jobs
        self.times_returns = self._drains_returns or self._cases & {"wake", "large"}

    def drains(self, contenders, job):
        for _ in range(self._options.rounds):
            for name, contender in contenders.items():
                if job.name in contender.jobs:
                    self._drain(name, contender, job)

    def returns(self, contenders, rounds):
        for _ in range(rounds):
            for name, contender in contenders.items() if self._drains_returns else ():
                used = self._drain(name, contender, RETURN)
                self._note(
                    name, drain_per_s=used["jobs_per_s"], cpu_ms_per_order=used["job_cpu_ms"]
                )
                if name == "usher":
                    self._note(name, pss_mb=costs.megabytes(contender))
            for name, contender in contenders.items() if "large" in self._cases else ():
                if name in LARGE or self._options.large:
                    self._large_drain(name, contender)
            for name, contender in contenders.items() if "wake" in self._cases else ():
                with self._turn(contender, RETURN):
                    median, p95 = measures.wake(contender, self._options.wakes)
                self._note(name, wake_p50_ms=median, wake_p95_ms=p95)

    def usher_returning(self, usher):
        options, note = self._options, self._note
        if "lane" in self._cases and options.lane:
            with self._turn(usher, RETURN):
                batches, waited, rate = measures.behind_a_lane(usher, options.lane)
            note("usher", lone_batches_ahead=batches, lone_wait_ms=waited, lane_drain_per_s=rate)
            if batches > MOST_BATCHES_AHEAD:
                raise SystemExit(f"A lone order waited for {batches} batches of another lane.")
        if options.crowd:
            with self._turn(usher, RETURN):
                crowd.measure(usher, options, note)

    def usher_at_everything(self, usher):
        options, note = self._options, self._note
        if "steady" in self._cases:
            with self._turn(usher, *JOBS.values()):
                most = steady.capacity(usher, options.orders)
                note("usher", mixed_drain_per_s=most, steady_per_s=steady.SHARE * most)
                for job, late in steady.delays(usher, steady.SHARE * most, options.steady).items():
                    note(job, **late)
            note("usher", all_jobs_pss_mb=costs.megabytes(usher))
        if "idle" in self._cases:
            with self._turn(usher, *JOBS.values()):
                data.empty()
                for job in JOBS.values():
                    usher.resume(job)
                note("usher", idle_percent=costs.idle_percent(usher, options.idle))
                usher.rest()
        for _ in range(options.rounds if "creation" in self._cases else 0):
            count = 5 * options.orders
            with self._turn(usher, *JOBS.values()):
                data.empty()
                rates = {"orders": creation.of_orders(count)}
                data.empty()
                rates["inputs"] = creation.of_inputs(charge, count)
            for kind, ways in rates.items():
                for way, rate in ways.items():
                    note(kind, way, created_per_s=rate)
        if "conversion" in self._cases:
            note("usher", convert_1000_lines_ms=conversion.milliseconds(max(1, options.rounds)))

    def _drain(self, name, contender, job):
        # One that takes a ticket at a time reaches its rate at once, and is slow to drain.
        count = self._options.orders // (1 if contender.batches else 2)
        folder = self._options.profile if name == "usher" else None
        with (
            self._turn(contender, job),
            costs.profiled(contender, folder / job.name) if folder else nullcontext(),
        ):
            used = measures.drain(contender, job, count, self._runs)
        self._note(job.name, name, **used, job_pss_mb=costs.megabytes(contender))
        return used

    def _large_drain(self, name, contender):
        with self._turn(contender, RETURN):
            used = measures.drain_once(contender, RETURN, 10 * self._options.orders)
        self._note(name, large_drain_per_s=used["jobs_per_s"])
        if name == "usher":
            self._note(name, large_pss_mb=costs.megabytes(contender))

    @contextmanager
    def _turn(self, contender, *jobs):
        """It begins with warm workers, and with nothing left of the turn before."""
        with contender.turn(*jobs):
            data.empty()
            for job in jobs:
                if (contender, job) not in self._warm:
                    count = min(2 * WARM_UP if contender.batches else WARM_UP, self._options.orders)
                    measures.drain_once(contender, job, count, settle=False)
                    self._warm.add((contender, job))
            yield
