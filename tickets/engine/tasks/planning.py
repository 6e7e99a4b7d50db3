"""How PostgreSQL is to plan a query that tests rights on many tasks."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

_PLANNING = (
    # It adds up the costs of all the subqueries, of which few are run, and would then spend seconds
    # on compiling a query that takes a tenth of one.
    "jit = off",
    # Tasks are few, so look up each one's ticket, steps and subject. Never read those tables whole.
    "enable_hashjoin = off",
    "enable_mergejoin = off",
    "enable_seqscan = off",
    # Read in the list's order, and stop at a full page. It expects one match, and would test all.
    "enable_sort = off",
    "max_parallel_workers_per_gather = 0",
)


@contextmanager
def many_tasks() -> Iterator[None]:
    """For reading alone. It ends in a rollback, so a caller's transaction keeps its settings."""
    if connection.vendor != "postgresql":
        yield
        return
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("; ".join(f"SET LOCAL {each}" for each in _PLANNING))
        yield
        transaction.set_rollback(True)
