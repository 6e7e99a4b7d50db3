"""Reports and downloads among a million orders. docs/reports.md has the method."""

import argparse
import os
import resource
import secrets
import time
from contextlib import contextmanager
from datetime import timedelta

import django

from tests.support.servers import Postgres

TIMES = 3


@contextmanager
def own_database():
    with Postgres(shared_buffers="1GB", max_wal_size="4GB") as postgres:
        os.environ |= {
            "DJANGO_SETTINGS_MODULE": "backend.settings",
            "DATABASE_URL": postgres.create_database("benchmark"),
            "USHER_SECRET_KEY": secrets.token_urlsafe(50),
        }
        django.setup()
        yield


def measure(days):
    from django.utils import timezone

    from tests.bench import data, desk

    client, today = desk.logged_in(), timezone.localdate()

    def timed(what, address):
        median, used = desk.cost(client, address, TIMES)
        print(f"{what}: {median:,.0f} ms, {used:,.0f} ms of CPU, at load {os.getloadavg()[0]:.1f}")

    # A list skips tickets by their ids, so each period gets one of the oldest.
    for ticket, ago in ((1, 2), (2, days // 2 + 2)):
        data.close_late(ticket, timezone.now() - timedelta(ago))
    for name, ago, length in (("week", 0, 7), ("old week", days // 2, 7), ("30 days", 0, 30)):
        first, last = today - timedelta(ago + length), today - timedelta(ago + 1)
        api = f"/api/v1/reports/service_request/?from={first}&to={last}"
        report = client.get(api).json()
        moves = sum(each["entered"] for each in report["statuses"].values())
        print(f"The {name}: {report['arrivals']:,} arrivals and {moves:,} moves.")
        timed("  API", api)
        timed("  Page", f"{desk.REPORT}?from={first}&to={last}")
        for chosen in ("entered=DECLINED", "outcome=CLOSED") if length == 7 else ():
            query = f"period={first}/{last}&{chosen}"
            timed(f"  Tickets, {chosen}", f"{desk.TICKETS}?type=service_request&{query}")
            timed(f"  Orders, {chosen}", f"{desk.ORDERS}?{query}")
    for query in ("period=7d&outcome=CLOSED", "period=30d"):
        started = time.perf_counter()
        file = client.get(f"{desk.ORDERS}csv/?{query}").streaming_content
        rows = sum(chunk.count(b"\n") for chunk in file) - 1
        rate = rows / (time.perf_counter() - started)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"CSV of {rows:,} orders: {rate:,.0f}/s, with a peak of {peak} MB")


def main():
    parser = argparse.ArgumentParser("python -m tests.bench.reports")
    parser.add_argument("--orders", type=int, default=1_000_000)
    parser.add_argument("--days", type=int, default=365, help="over which they arrived")
    options = parser.parse_args()
    with own_database():
        from django.core.management import call_command

        from tests.bench import data

        call_command("migrate", verbosity=0)
        data.add_history(options.orders, options.days)
        data.settle()
        measure(options.days)


if __name__ == "__main__":
    main()
