"""The timings. Each ends at a commit, by PostgreSQL's clock, so polling adds nothing to it."""

import statistics
import time

from django.db import transaction

from tests.bench import data, outside
from tests.bench.costs import Meter
from tests.bench.jobs import RETURN, add_orders
from tickets.engine import act

SECONDS_FOR_RUNS = 4
WAKE_GAP_SECONDS = 0.1


def drain(contender, job, count, most_runs):
    """The medians of `drain_once`, which is repeated if it is short."""
    runs, started = [], time.monotonic()
    while not runs or (len(runs) < most_runs and time.monotonic() - started < SECONDS_FOR_RUNS):
        runs.append(drain_once(contender, job, count))
    return {figure: statistics.median(run[figure] for run in runs) for figure in runs[0]}


def drain_once(contender, job, count, settle=True):
    """Jobs a second, and what each of them used."""
    meter, added = Meter(contender), job.add(count)
    meter.start()
    started = time.perf_counter()
    tickets = job.create(contender, added)
    creating = time.perf_counter() - started
    meter.stop()
    if settle:
        data.settle()
    with contender.backlog(job, tickets):
        meter.start()
        started = time.time()
    wait(contender, job, tickets)
    meter.stop()
    contender.rest()
    ended = max(data.ends(job, tickets, contender.last_written).values())
    job.verify(tickets, contender, outside.received())
    used = {name: total / count for name, total in meter.used.items()}
    return {
        "jobs_per_s": count / (creating + ended - started),
        "job_cpu_ms": 1000 * used["all"],
        **{f"{name}_cpu_ms": 1000 * used[name] for name in ("web", "worker", "postgres")},
        "wal_bytes": used["wal"],
    }


def wake(contender, count):
    """Milliseconds from the commit of a decline to that of its return: the median, and p95."""
    tickets = add_orders(count, "ASSIGNED")
    provider = data.provider().pk
    contender.resume(RETURN)
    time.sleep(WAKE_GAP_SECONDS)
    for ticket in tickets:
        with transaction.atomic():
            act(ticket, "decline", by="benchmark", arguments={"provider": provider})
            contender.hand_over(RETURN, [ticket])
        time.sleep(WAKE_GAP_SECONDS)
        while not data.entries([ticket], "BOOKED"):
            _pause(contender, WAKE_GAP_SECONDS)
    wait(contender, RETURN, tickets)
    contender.rest()
    RETURN.verify(tickets, contender, [])
    declined, returned = (data.entries(tickets, status) for status in ("DECLINED", "BOOKED"))
    times = [1000 * (returned[each] - declined[each]) for each in tickets]
    return statistics.median(times), statistics.quantiles(times, n=20)[-1]


def behind_a_lane(contender, count):
    """A lone order is declined while another lane's backlog drains. Returns how many batches were
    claimed from then until its own, the milliseconds that it waited, and the orders a second."""
    lone = add_orders(1, "ASSIGNED", lane="lone")
    tickets = add_orders(count, "DECLINED", lane="backlog")
    provider = data.provider().pk
    data.settle()
    with contender.backlog(RETURN, tickets):
        started = time.time()
    deadline = time.monotonic() + 120
    while not data.ends(RETURN, tickets, contender.last_written):
        if time.monotonic() > deadline:
            raise SystemExit("The lane's backlog did not begin to drain.")
        _pause(contender, 0.01)
    act(lone[0], "decline", by="benchmark", arguments={"provider": provider})
    for each in (lone, tickets):
        wait(contender, RETURN, each)
        RETURN.verify(each, contender, [])
    contender.rest()
    declined, returned = (data.entries(lone, status)[lone[0]] for status in ("DECLINED", "BOOKED"))
    batches = data.batches_ahead(lone[0], declined)
    ended = max(data.ends(RETURN, tickets, contender.last_written).values())
    return batches, 1000 * (returned - declined), count / (ended - started)


def wait(contender, job, tickets):
    deadline = time.monotonic() + 120 + len(tickets) / 5
    while not data.is_drained(job, tickets, contender.last_written):
        if time.monotonic() > deadline:
            raise SystemExit(f"{len(tickets)} of {job.name!r} were not done in time.")
        _pause(contender, 0.1)


def _pause(contender, seconds):
    time.sleep(seconds)
    if dead := [name for name, each in contender.supervisor.children.items() if not each.running]:
        raise SystemExit(f"The process {dead[0]!r} has ended.")
