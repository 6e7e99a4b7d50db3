"""Lists of tasks among a million tickets. docs/speed.md has the method."""

import argparse
import os
import sys
from urllib.parse import urlencode

from tests.bench.reports import own_database

TIMES = 5
LIMIT_MS = 500
FEWEST_TASKS = 100


def measure(open_count, times=TIMES):
    """Yields each case's name, and for the inbox and the API the median and the processor time.
    It first checks that both list the tasks that they should."""
    from django.contrib.auth.models import User

    from tests.bench import desk
    from tests.bench.purchases import FEW
    from tickets.models import Task
    from tickets.worklist import Worklist

    counts = Worklist(User.objects.get(username="clerk")).counts()
    # One in ten is kept out by four eyes, and one in twenty is claimed.
    if abs(counts["groups"] - 0.85 * open_count) > FEW:
        raise SystemExit(f"Wrong counts for {open_count} tasks: {counts}")
    undated = Task.objects.filter(due_at=None).order_by("-pk").values_list("pk", flat=True)
    cases = {
        "The group's tasks": ("clerk", {}, True),
        "Their last page": ("clerk", {"cursor": undated[10]}, True),
        "A search that finds many": ("clerk", {"search": "lamp 9"}, True),
        "A search that finds none": ("clerk", {"search": "sofa"}, False),
        "A user with five tasks": ("few", {}, True),
        "A lead's list of others' tasks": ("lead", {"list": "others"}, True),
        "Done by me": ("clerk", {"list": "done"}, True),
        "A search of those that finds none": ("clerk", {"list": "done", "search": "sofa"}, False),
    }
    for name, (username, query, finds) in cases.items():
        client = desk.logged_in(User.objects.get(username=username))
        api = f"/api/v1/tasks/?{urlencode(query)}"
        page = f"/inbox/?{urlencode(query).replace('search=', 'q=')}"
        if any((b"Lamp " in client.get(each).content) != finds for each in (page, api)):
            raise SystemExit(f"Wrong result: {name}")
        yield name, desk.cost(client, page, times), desk.cost(client, api, times)


def report(open_count):
    slowest = 0
    for name, *costs in measure(open_count):
        page, api = (f"{median:,.0f} ms ({used:,.0f} of CPU)" for median, used in costs)
        print(f"{name}: /inbox/ {page}, API {api}, at load {os.getloadavg()[0]:.1f}", flush=True)
        slowest = max(slowest, *(median for median, _ in costs))
    if slowest > LIMIT_MS:
        sys.exit(f"A page took {slowest:,.0f} ms, which is over {LIMIT_MS}.")


def main():
    parser = argparse.ArgumentParser("python -m tests.bench.inbox")
    parser.add_argument("--tickets", type=int, default=1_000_000)
    parser.add_argument("--tasks", type=int, default=10_000, help="how many of them are open")
    options = parser.parse_args()
    if not FEWEST_TASKS <= options.tasks <= options.tickets:
        parser.error(f"--tasks must be at least {FEWEST_TASKS}, and no more than --tickets")
    with own_database():
        from django.core.management import call_command

        from tests.bench import purchases

        call_command("migrate", verbosity=0)
        purchases.add(purchases.declare(), options.tickets, options.tasks)
        report(options.tasks)


if __name__ == "__main__":
    main()
