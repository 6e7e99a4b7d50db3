"""A steady load of all four jobs, at half of the rate at which the same mix drains.

The loop is open: every ticket's due time is fixed before the start, however far the work falls
behind. A returned order is then offered, so a declined order is two jobs.
"""

import random
import statistics
import time

from tests.bench import data, measures, outside
from tests.bench.jobs import CALLS, JOBS, OFFER, RETURN, WEBHOOK
from tickets.models import Delivery

SHARE = 0.5
LEAD_SECONDS = 0.5
"""From the start to the first due time, in which the queues are resumed."""


def capacity(usher, count):
    """Jobs a second, for a backlog with `count` of each."""
    work = _add(usher, count)
    started = time.time()
    _do(usher, work)
    ends = (data.ends(job, tickets, usher.last_written) for job, tickets in work.items())
    return len(JOBS) * count / (max(max(each.values()) for each in ends) - started)


def delays(usher, per_second, seconds):
    """For each job and for `all`, percentiles of the milliseconds from due to the move's commit."""
    count = max(2, round(per_second * seconds / len(JOBS)))
    work = _add(usher, count)
    chance, offsets = random.Random(1), {}
    for job in (RETURN, CALLS, WEBHOOK):
        # In the order of their ids, as real arrivals are.
        times = sorted(chance.uniform(0, seconds) for _ in range(count))
        offsets |= dict(zip(work[job], times, strict=True))
    # The end of a sender's first delivery wakes its second, so the two are due together.
    first = {}
    for ticket, sender in Delivery.objects.order_by("pk").values_list("ticket", "sender"):
        offsets[ticket] = first.setdefault(sender, offsets[ticket])
    # Writing the due times takes a while, which must be over before the first of them.
    start = time.time() + LEAD_SECONDS + len(offsets) / 5000
    due = {ticket: start + offset for ticket, offset in offsets.items()}
    data.set_due(due)
    _do(usher, work)
    late = {}
    for job, tickets in work.items():
        since = data.entries(tickets, OFFER.source) if job is OFFER else due
        done = data.entries(tickets, job.target)
        late[job.name] = [1000 * (done[each] - since[each]) for each in tickets]
    late["all"] = [each for times in late.values() for each in times]
    return {name: _percentiles(times) for name, times in late.items()}


def _add(usher, count):
    data.empty()
    work = {job: job.create(usher, job.add(count)) for job in (RETURN, CALLS, WEBHOOK)}
    data.settle()
    return work | {OFFER: work[RETURN]}


def _do(usher, work):
    for job in work:
        usher.resume(job)
    for job, tickets in work.items():
        measures.wait(usher, job, tickets)
    usher.rest()
    received = outside.received()
    for job, tickets in work.items():
        job.verify(tickets, usher, received)


def _percentiles(times):
    cuts = statistics.quantiles(times, n=100, method="inclusive")
    return {f"steady_p{n}_ms": cuts[n - 1] for n in (50, 95, 99)}
