import argparse
import importlib.util
import json
import os
import secrets
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import django

from tests.bench.figures import Figures
from tests.support.servers import NotInstalled, Postgres, Redis

NAMES = (
    *("usher", "celery", "celery_batched"),
    *("dbos", "procrastinate", "temporal", "celery_raw_sql", "sql"),
)
JOBS = ("return", "offer", "calls", "webhook")
CASES = ("drain", "wake", "large", "idle", "lane", "steady", "creation", "conversion")


def parse():
    parser = argparse.ArgumentParser("python -m tests.bench", description="See docs/speed.md.")
    add = parser.add_argument
    add("--json", action="store_true", help="end with the figures, as one line of JSON")
    add("--only", nargs="+", choices=NAMES, metavar="NAME", help=f"of {', '.join(NAMES)}")
    add("--jobs", nargs="+", choices=JOBS, help="drain these; no other case runs unless named")
    add("--cases", nargs="+", choices=CASES, metavar="CASE", help=f"of {', '.join(CASES)}")
    add("--profile", type=Path, metavar="DIR", help="record Usher's drains there, with py-spy")
    add("--orders", type=int, default=2000, help="the backlog; the large one is ten times this")
    add("--wakes", type=int, default=50, help="single orders to time, in each round")
    add("--rounds", type=int, default=3, help="how often the main contenders take their turn")
    add("--idle", type=float, default=30, help="seconds for which to watch an idle Usher")
    add("--steady", type=float, default=15, help="seconds for which the mixed load arrives")
    add("--large", action="store_true", help="give the slow peers the large backlog too")
    add("--crowd", type=int, default=0, metavar="N", help="time Usher again among N tickets")
    add("--lane", type=int, metavar="N", help="the backlog before a lone order: 25 times --orders")
    options = parser.parse_args()
    options.cases = options.cases or (["drain"] if options.jobs else CASES)
    options.jobs = options.jobs or JOBS
    if options.lane is None:
        options.lane = 25 * options.orders
    if min(options.orders, options.wakes, options.crowd or 4, options.lane or 4) < 4:
        parser.error("--orders, --wakes, --crowd and --lane must be at least 4")
    if options.rounds < 0 or min(options.idle, options.steady) <= 0:
        parser.error("--rounds must be at least 0, and --idle and --steady above 0")
    if options.profile:
        if not shutil.which("py-spy"):
            parser.error("--profile needs py-spy on the PATH")
        options.profile.mkdir(parents=True, exist_ok=True)
    return options


def main():
    options = parse()
    names = options.only or [n for n in NAMES if n != "temporal" or shutil.which("temporal")]
    for name in {"dbos", "procrastinate", "temporal"}.intersection(names):
        if not importlib.util.find_spec(name.replace("temporal", "temporalio")):
            sys.exit(f"{name} is not installed. Run: uv run --group bench python -m tests.bench")

    # Workers log to stderr, a line for each pass, as in production. That is part of the cost.
    log = tempfile.NamedTemporaryFile(prefix="usher-bench-", suffix=".log", delete=False)  # noqa: SIM115
    say = partial(print, file=os.fdopen(os.dup(1), "w", buffering=1))
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1)
    for descriptor in (1, 2):
        os.dup2(log.fileno(), descriptor)
    print(f"The processes' log is {log.name} until the run ends well.", file=sys.stderr)

    settings = {"track_commit_timestamp": "on", "shared_buffers": "1GB", "max_wal_size": "4GB"}
    with Postgres(fsync=True, **settings) as postgres, Redis() as redis:
        for name in [name for name in os.environ if name.startswith(("USHER_", "CELERY_"))]:
            del os.environ[name]
        os.environ |= {
            "DJANGO_SETTINGS_MODULE": "tests.bench.settings",
            "DATABASE_URL": postgres.create_database("benchmark"),
            "USHER_BROKER_URL": redis.url,
            "USHER_SECRET_KEY": secrets.token_urlsafe(50),
        }
        django.setup()
        from tests.bench.rounds import measure

        figures = Figures(say)
        measure(names, options, figures.note)
    os.unlink(log.name)

    say(*figures.summary(), sep="\n")
    if options.json:
        say(json.dumps(figures.medians()))


try:
    main()
except NotInstalled as error:
    sys.exit(f"The benchmark cannot run: {error}.")
