"""How fast a table's rows are adopted, and in how much memory.

Run it as `python -m tests.bench.adoption`. Each size has a process of its own, since a process's
peak memory never falls.
"""

import argparse
import json
import multiprocessing
import os
import resource
import secrets
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from operator import attrgetter

import django
from django.core.management import call_command
from django.db import connection

from tests.support.servers import NotInstalled, Postgres

STATUSES = "(ARRAY['OUT', 'LATE', 'BACK', 'LOST'])[n % 4 + 1]"


def run(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchone() if cursor.description else None


def add_rows(count):
    run(
        "INSERT INTO tickets_rental (item, search, state, since, price, extras)"
        f" SELECT 'Tent', 'tent', {STATUSES}, now() - n * interval '1 minute', 12.5, '{{}}'"
        f" FROM generate_series(1, {count}) AS n"
    )
    run("VACUUM ANALYZE")


def verify(count):
    """Each row has a ticket with its status and date, and one move; there is no other ticket."""
    found = run(
        f"""SELECT count(*), (SELECT count(*) FROM tickets_ticket),
            (SELECT count(*) FROM tickets_move)
        FROM (SELECT *, id AS n FROM tickets_rental) AS rental
        JOIN tickets_ticket AS ticket ON ticket.id = rental.ticket_id
        JOIN tickets_move AS move ON move.ticket_id = ticket.id
        WHERE state = {STATUSES} AND status = state AND target = state
            AND status_entered_at = since AND paused = (state IN ('OUT', 'LATE'))"""
    )
    if set(found) != {count}:
        raise SystemExit(f"Wrong result for {count} rows. Right rows, tickets and moves: {found}")


def start(url):
    """Set Django up on an empty database, and give the ticket type."""
    os.environ["DATABASE_URL"] = url
    django.setup()
    from tests.support.rentals import declare_rentals

    call_command("migrate", verbosity=0)
    return declare_rentals()


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def adopt_rows(url, count):
    rental = start(url)
    from tickets.engine import adopt

    add_rows(count)
    options = {"by": "benchmark", "entered_at": attrgetter("since"), "paused": True}
    seconds = timed(lambda: adopt(rental, rental.subjects, **options))
    verify(count)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"rows": count, "rows_per_s": round(count / seconds), "peak_mb": round(peak)}


def main():
    parser = argparse.ArgumentParser("python -m tests.bench.adoption", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="and first a tenth of this")
    rows = parser.parse_args().rows
    if rows < 10:
        parser.error("--rows must be at least 10")
    for name in [name for name in os.environ if name.startswith("USHER_")]:
        del os.environ[name]
    os.environ |= {
        "DJANGO_SETTINGS_MODULE": "backend.settings",
        "USHER_SECRET_KEY": secrets.token_urlsafe(50),
    }
    with (
        Postgres(fsync=True, shared_buffers="1GB", max_wal_size="4GB") as postgres,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        sizes = [(postgres.create_database(f"adopt_{n}"), n) for n in (rows // 10, rows)]
        figures = {"adopt": [pool.submit(adopt_rows, *each).result() for each in sizes]}
    print(json.dumps(figures))


if __name__ == "__main__":
    try:
        main()
    except NotInstalled as error:
        sys.exit(f"The benchmark cannot run: {error}.")
