"""Each contender's turn, and the figures that come of it."""

import importlib
import statistics
from collections import defaultdict
from contextlib import closing, contextmanager

from django.core.management import call_command

from handlers.supervisor import Supervisor
from tests.bench import conversion, data, desk, inbox, measures, purchases

CONTENDERS = {
    "usher": "usher:Usher",
    "dbos": "peers.dbos:Peer",
    "procrastinate": "peers.procrastinate:Peer",
    "celery": "peers.celery:Peer",
    "temporal": "peers.temporal:Peer",
    "celery_raw_sql": "peers.celery:SqlPeer",
    "sql": "peers.sql:Peer",
}
QUICK = ("usher", "sql")
ONE_ROUND = ("temporal", "celery_raw_sql", "sql")
WARM_UP = 200
MOST_BATCHES_AHEAD = 2


@contextmanager
def running(name):
    module, _, kind = CONTENDERS[name].partition(":")
    make = getattr(importlib.import_module(f"tests.bench.{module}"), kind)
    supervisor = Supervisor()
    with closing(make(supervisor)) as contender, supervisor:
        contender.start()
        measures.drain_once(contender, WARM_UP)
        yield contender


def measure(names, options, say):
    """A machine's speed drifts, so the contenders take turns, and each figure is a median."""
    samples = defaultdict(lambda: defaultdict(list))
    call_command("migrate", verbosity=0)

    def note(name, **values):
        for figure, value in values.items():
            samples[figure][name].append(value)
        say(f"{name}: " + ", ".join(f"{figure} {value:,.2f}" for figure, value in values.items()))

    def speeds(name, contender):
        per_second, processor = measures.drain(contender, options.orders)
        median, p95 = measures.wake(contender, options.wakes)
        note(name, drain_per_s=per_second, cpu_ms_per_order=processor)
        note(name, wake_p50_ms=median, wake_p95_ms=p95)

    if "usher" in names:
        note("usher", convert_1000_lines_ms=conversion.milliseconds(max(1, options.rounds)))

    for number in range(options.rounds):
        for name in [each for each in names if number == 0 or each not in ONE_ROUND]:
            data.empty()
            with running(name) as contender:
                speeds(name, contender)
                if name == "usher":
                    note(name, pss_mb=measures.megabytes(contender))
                if name in QUICK or options.large:
                    data.empty()
                    note(name, large_drain_per_s=measures.drain(contender, 10 * options.orders)[0])
                if name == "usher":
                    note(name, large_pss_mb=measures.megabytes(contender))
                if name == "usher" and number == 0:
                    note(name, idle_percent=measures.idle_percent(contender, options.idle))

    if "usher" in names and options.lane:
        with running("usher") as contender:
            data.empty()
            batches, waited, per_second = measures.behind_a_lane(contender, options.lane)
        note("usher", lone_batches_ahead=batches, lone_wait_ms=waited, lane_drain_per_s=per_second)
        if batches > MOST_BATCHES_AHEAD:
            raise SystemExit(f"A lone order waited for {batches} batches of another lane.")

    if options.crowd:
        # Before and after, so that drift is not taken for the crowd's doing.
        with running("usher") as contender:
            for name in ("usher_alone", "usher_in_a_crowd", "usher_alone"):
                data.empty()
                if crowded := name == "usher_in_a_crowd":
                    data.add_crowd(options.crowd)
                for _ in range(2 + 2 * crowded):
                    speeds(name, contender)
                if crowded:
                    times = desk.time_pages(desk.pages())
                    slowest = max(times, key=times.get)
                    note(slowest, slowest_page_ms=times[slowest])
                    data.name_clients(options.crowd)
                    for page, taken in desk.time_pages(desk.searches()).items():
                        note(page, search_ms=taken)
        if (tasks := options.crowd // 100) >= inbox.FEWEST_TASKS:
            data.empty()
            purchases.add(purchases.declare(), options.crowd, tasks)
            for case, (page, _), (api, _) in inbox.measure(tasks):
                note(case, inbox_ms=page, tasks_api_ms=api)
    return {
        figure: {name: round(statistics.median(values), 2) for name, values in by_name.items()}
        for figure, by_name in samples.items()
    }
