"""The timings. Each ends at a commit, by PostgreSQL's clock, so polling adds nothing to it."""

import contextlib
import statistics
import time

import psutil
from django.db import transaction

from backend.orders.models import Provider
from tests.bench import data
from tickets.engine import act

MOST_RUNS = 3
SECONDS_FOR_RUNS = 5
WAKE_GAP_SECONDS = 0.1


def drain(contender, count):
    """Orders a second, and processor milliseconds for each. A short drain runs three times."""
    runs, started = [], time.monotonic()
    while not runs or (len(runs) < MOST_RUNS and time.monotonic() - started < SECONDS_FOR_RUNS):
        runs.append(drain_once(contender, count))
    return [statistics.median(each) for each in zip(*runs, strict=True)]


def drain_once(contender, count):
    with contender.backlog(count) as tickets:
        used, started = processor_seconds([psutil.Process()]), time.time()
    _wait(contender, tickets, poll=0.1)
    used = processor_seconds([psutil.Process()]) - used
    ended = max(data.commit_times(contender.last_written, tickets).values())
    data.verify(tickets, contender.last_written)
    return count / (ended - started), 1000 * used / count


def wake(contender, count):
    """Milliseconds from the commit of a decline to that of its return: the median, and p95."""
    tickets = data.add_orders(count, "ASSIGNED")
    provider = Provider.objects.get().pk
    for ticket in tickets:
        with transaction.atomic():
            act(ticket, "decline", by="benchmark", arguments={"provider": provider})
            contender.hand_over([ticket])
        time.sleep(WAKE_GAP_SECONDS)
        while not data.commit_times("tickets_move", [ticket], "target = 'BOOKED'"):
            _pause(contender, WAKE_GAP_SECONDS)
    time.sleep(WAKE_GAP_SECONDS)
    data.verify(tickets, contender.last_written)
    declined, returned = (
        data.commit_times("tickets_move", tickets, f"target = '{status}'")
        for status in ("DECLINED", "BOOKED")
    )
    times = [1000 * (returned[each] - declined[each]) for each in tickets]
    return statistics.median(times), statistics.quantiles(times, n=20)[-1]


def behind_a_lane(contender, count):
    """A lone order is declined while another lane's backlog drains. Returns how many batches were
    claimed from then until its own, the milliseconds that it waited, and the orders a second."""
    lone = data.add_orders(1, "ASSIGNED", lane="lone")
    provider = Provider.objects.get().pk
    with contender.backlog(count, lane="backlog") as tickets:
        started = time.time()
    deadline = time.monotonic() + 120
    while not data.commit_times("tickets_pass", tickets):
        if time.monotonic() > deadline:
            raise SystemExit("The lane's backlog did not begin to drain.")
        _pause(contender, 0.01)
    act(lone[0], "decline", by="benchmark", arguments={"provider": provider})
    for each in (lone, tickets):
        _wait(contender, each, poll=0.1)
        data.verify(each, contender.last_written)
    declined, returned = (
        data.commit_times("tickets_move", lone, f"target = '{status}'")[lone[0]]
        for status in ("DECLINED", "BOOKED")
    )
    batches = data.batches_ahead(lone[0], declined)
    ended = max(data.commit_times(contender.last_written, tickets).values())
    return batches, 1000 * (returned - declined), count / (ended - started)


def megabytes(contender):
    """The proportional set size of its own processes."""
    return sum(each.memory_full_info().pss for each in _trees(_own(contender))) / 1e6


def idle_percent(contender, seconds):
    """Of one core, for its own processes."""
    time.sleep(2)
    before = processor_seconds(_own(contender))
    time.sleep(seconds)
    return 100 * (processor_seconds(_own(contender)) - before) / seconds


def processor_seconds(roots):
    total = 0
    for each in _trees(roots):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])  # With that of its children that have ended.
    return total


def _own(contender):
    return [psutil.Process(pid) for pid in contender.supervisor.pids().values()]


def _trees(roots):
    return [each for root in roots for each in (root, *root.children(recursive=True))]


def _wait(contender, tickets, poll):
    deadline = time.monotonic() + 120 + len(tickets) / 5
    while not data.is_drained(tickets, contender.last_written):
        if time.monotonic() > deadline:
            raise SystemExit(f"{len(tickets)} orders were not drained in time.")
        _pause(contender, poll)


def _pause(contender, seconds):
    time.sleep(seconds)
    if dead := [name for name, each in contender.supervisor.children.items() if not each.running]:
        raise SystemExit(f"The process {dead[0]!r} has ended.")
