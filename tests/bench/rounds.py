"""Each contender's turn, and the figures that come of it."""

import importlib
from collections import defaultdict
from contextlib import closing, contextmanager

from django.core.management import call_command

from handlers.supervisor import Supervisor
from tests.bench import data, desk, measures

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
WARM_UP = 200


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
    figures = defaultdict(dict)
    call_command("migrate", verbosity=0)

    def note(name, **values):
        for figure, value in values.items():
            figures[figure][name] = round(value, 2)
        say(f"{name}: " + ", ".join(f"{figure} {value:,.2f}" for figure, value in values.items()))

    def speeds(name, contender):
        per_second, processor = measures.drain(contender, options.orders)
        note(name, drain_per_s=per_second, cpu_ms_per_order=processor)
        median, p95 = measures.wake(contender, options.wakes)
        note(name, wake_p50_ms=median, wake_p95_ms=p95)

    for name in names:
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
                note(name, idle_percent=measures.idle_percent(contender, options.idle))
                if options.crowd:
                    data.empty()
                    data.add_crowd(options.crowd)
                    speeds("usher_in_a_crowd", contender)
                    slowest = max(desk.time_pages().items(), key=lambda page: page[1])
                    note(slowest[0], slowest_page_ms=slowest[1])
    return dict(figures)
