"""Many laned tickets at once, for tests of what a claim costs."""

import json

from django.db import connection

from tests.support.jobs import WORKING
from tickets.engine import lanes
from tickets.models import Ticket


def fill(count, due_at, lane="", priority=0):
    """Insert tickets of the type `job`. `lane` and `priority` may be functions of their number."""
    rows = [
        [each(n) if callable(each) else each for each in (lane, priority)] for n in range(count)
    ]
    model = Ticket(
        type="job", status="WORKING", due_at=due_at, created_at=due_at, status_entered_at=due_at
    )
    fields = [f for f in Ticket._meta.concrete_fields if f.name not in ("id", "lane", "priority")]
    values = [f.get_db_prep_save(getattr(model, f.attname), connection) for f in fields]
    each = "json_array_elements" if connection.vendor == "postgresql" else "json_each"
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO tickets_ticket ({', '.join(f.column for f in fields)}, lane, priority)"
            f" SELECT {'%s, ' * len(fields)} value ->> 0, CAST(value ->> 1 AS integer)"
            f" FROM {each}(%s)",
            [*values, json.dumps(rows)],
        )
    if names := {name for name, level in rows if name or level}:
        lanes.enter(WORKING, names)
