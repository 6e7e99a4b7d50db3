"""Lanes: whose turn it is in a queue, and which tickets a lane offers.

The tickets' indexes can say what is due in a given lane, but not which of 10,000 lanes have
anything due. So each lane with scheduled tickets has a `Lane` row, which is its place in the order
of turns. The rows are only hints, and a wrong one costs fairness and never work:

- They are written after the commit, one statement at a time, so no transaction holds their locks.
- Whoever deletes a row then reads the tickets afresh, so a race can only leave a row too many.
- `sweep` mends what a crash has left, and a claim that the rows do not fill goes by due time.

The default lane is named "". Its tickets of priority 0 are `PLAIN`, and no writer gives them a row.
"""

import json
import random
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db import connection
from django.utils import timezone

from blocks.contract import split_queue
from tickets.errors import BadArguments
from tickets.models import Queue, Ticket
from tickets.models.tickets import MAX_LANE, MAX_PRIORITY

DEFAULT = ""
SWEEP = 500

# PostgreSQL's statistics may date from when a queue was empty. Its planner would then expect a row
# or two, and read and sort a whole backlog. So values and limits are hidden from it in subqueries.
_SCHEDULED = """type = (SELECT %(type)s) AND status = (SELECT %(status)s)
    AND due_at IS NOT NULL AND NOT paused"""
"""`claims.scheduled` for one queue. Each use below is an exact probe of `ticket_due_by_lane`."""

_LEVELS = f"""
    WITH RECURSIVE level (lane, priority) AS (
        SELECT given.name, {MAX_PRIORITY + 1}
        UNION ALL
        SELECT lane, (
            SELECT priority FROM tickets_ticket
            WHERE {_SCHEDULED} AND lane = level.lane AND priority < level.priority
            ORDER BY priority DESC LIMIT 1
        ) FROM level WHERE priority IS NOT NULL
    )"""
"""The priorities in use in the lane `given.name`, from the top, at one probe each."""

_AT_LEVEL = f"{_SCHEDULED} AND lane = level.lane AND priority = level.priority"
_FIRST_DUE_AT = f"""(
    {_LEVELS} SELECT MIN((
        SELECT due_at FROM tickets_ticket WHERE {_AT_LEVEL} ORDER BY due_at LIMIT 1
    )) FROM level WHERE priority <= {MAX_PRIORITY})"""

# On PostgreSQL and on SQLite. An array that is made by a subquery hides its length from the
# planner, which could otherwise choose to scan a table, or to compile the statement.
_DIALECTS = {
    "given": (
        "unnest(ARRAY(SELECT json_array_elements_text(%(names)s))) AS given (name)",
        "(SELECT value AS name FROM json_each(%(names)s)) AS given",
    ),
    "among": ("= ANY(ARRAY({}))", "IN ({})"),
    "greatest": ("GREATEST", "MAX"),
    "skip_locked": ("FOR UPDATE SKIP LOCKED", ""),
}


def check(lane: Any = DEFAULT, priority: Any = 0) -> None:
    if not (isinstance(lane, str) and len(lane) <= MAX_LANE and lane.isprintable()):
        raise BadArguments("bad_arguments", f"A lane is up to {MAX_LANE} printable characters.")
    if lane != lane.strip():
        raise BadArguments("bad_arguments", "A lane neither begins nor ends with a space.")
    if isinstance(priority, bool) or not isinstance(priority, int) or abs(priority) > MAX_PRIORITY:
        detail = f"A priority is a whole number from -{MAX_PRIORITY} to {MAX_PRIORITY}."
        raise BadArguments("bad_arguments", detail)


def in_turn(queue: str, now: datetime, limit: int) -> list[str]:
    """The names of the lanes that have due tickets. The one that has waited longest is first."""
    statement = """
        SELECT name FROM tickets_lane WHERE queue = %(queue)s AND turn_at <= %(now)s AND id > 0
        ORDER BY turn_at, id LIMIT (SELECT %(limit)s)"""
    return [name for [name] in _run(statement, queue, now, limit=limit)]


def share(queue: str, names: Sequence[str], now: datetime, limit: int) -> list[int]:
    """Lock up to `limit` due tickets, evenly from these lanes, and return their ids.

    What one lane cannot use goes to the others. The ids begin with each lane's first ticket.
    """
    offered: dict[str, list[int]] = {name: [] for name in names}
    may_have_more, each = list(names), 0
    while may_have_more and (room := limit - sum(map(len, offered.values()))) > 0:
        each += -(-room // len(may_have_more))
        offered |= first_due(queue, may_have_more, now, each, lock=True)
        may_have_more = [name for name in may_have_more if len(offered[name]) == each]
    # Chance decides who gets what does not divide evenly, or the same lanes would always get it.
    ranked = [
        (rank, random.random() if rank else place, ticket)
        for place, tickets in enumerate(offered.values())
        for rank, ticket in enumerate(tickets)
    ]
    return [ticket for *_, ticket in sorted(ranked)[:limit]]


def first_due(
    queue: str, names: Collection[str], now: datetime, each: int, *, lock: bool = False
) -> dict[str, list[int]]:
    """For each of these lanes, the ids of its first due tickets: by priority, then by due time.

    With `lock`, it locks them, and passes over any that another transaction has locked.
    """
    # The joins fix the order: each walks the levels from the top, and stops at the limit.
    if connection.vendor == "postgresql":
        locking = "FOR NO KEY UPDATE SKIP LOCKED" if lock else ""
        ids = f"""ARRAY(
            {_LEVELS} SELECT id FROM level, LATERAL (
                SELECT id FROM tickets_ticket WHERE {_AT_LEVEL} AND due_at <= %(now)s
                ORDER BY due_at LIMIT (SELECT %(each)s) {locking}
            ) AS first LIMIT %(each)s)"""
    else:
        ids = f"""(SELECT json_group_array(id) FROM (
            {_LEVELS} SELECT id FROM level CROSS JOIN tickets_ticket AS t
            INDEXED BY ticket_due_by_lane WHERE {_SCHEDULED} AND t.lane = level.lane
            AND t.priority = level.priority AND due_at <= %(now)s LIMIT %(each)s))"""
    rows = _run(f"SELECT name, {ids} FROM {_dialect('given')}", queue, now, names, each=each)
    return {name: json.loads(found) if isinstance(found, str) else found for name, found in rows}


def is_outranked(ticket: Ticket, now: datetime) -> bool:
    """Whether a ticket of a higher priority is due in this ticket's queue and lane."""
    first = first_due(ticket.queue, [ticket.lane], now, 1)[ticket.lane]
    return Ticket.objects.filter(pk__in=first, priority__gt=ticket.priority).exists()


def first_due_at(queue: str, names: Collection[str]) -> dict[str, datetime]:
    """For each of these lanes that has a scheduled ticket, the earliest of their due times."""
    rows = _run(f"SELECT name, {_FIRST_DUE_AT} FROM {_dialect('given')}", queue, names=names)
    # SQLite gives text, in UTC.
    return {
        name: datetime.fromisoformat(f"{at}Z") if isinstance(at, str) else at
        for name, at in rows
        if at
    }


def enter(queue: str, names: Collection[str]) -> None:
    """See that each of these lanes has a turn by the time that its first ticket is due.

    A lane that is new comes last. One that is waiting keeps its place, and nothing is written.
    """
    # Rows are written in the order of their names, so that two writers cannot deadlock.
    statement = f"""
        WITH first AS MATERIALIZED (
            SELECT name, {_FIRST_DUE_AT} AS due_at FROM {_dialect("given")}
            WHERE COALESCE({_turn_at("given")} > %(now)s, true)
        )
        INSERT INTO tickets_lane (queue, name, turn_at)
        SELECT %(queue)s, name, {_dialect("greatest")}(due_at, %(now)s) FROM first
        WHERE due_at IS NOT NULL AND COALESCE({_turn_at("first")} > due_at, true) ORDER BY name
        ON CONFLICT (queue, name) DO UPDATE SET turn_at = excluded.turn_at
        WHERE tickets_lane.turn_at > excluded.turn_at"""
    _run(statement, queue, names=names)


def renew(queue: str, names: Collection[str], *, served: bool = False) -> None:
    """Put right the rows of lanes whose tickets have changed. Lanes that were `served` go last."""
    in_time = f"{_FIRST_DUE_AT} <= {_dialect('greatest')}(turn_at, %(now)s)"
    outdated = "true" if served else f"NOT COALESCE({in_time}, false)"
    # A delete that waited for a row could deadlock with `enter`.
    rows = f"""
        SELECT (
            SELECT id FROM tickets_lane WHERE queue = %(queue)s AND name = given.name AND {outdated}
            {_dialect("skip_locked")}
        ) FROM {_dialect("given")}"""
    among = _dialect("among").format(rows)
    _run(f"DELETE FROM tickets_lane WHERE id {among}", queue, names=names)
    enter(queue, names)


def sweep(queue: Queue) -> None:
    """Renew the queue's next lanes by name, so that in time every wrong or lost row is mended."""
    following = f"""
        WITH RECURSIVE walk (name, steps) AS (
            SELECT CAST(%(after)s AS text), 0
            UNION ALL
            SELECT CAST((
                SELECT lane FROM tickets_ticket WHERE {_SCHEDULED} AND lane > walk.name
                ORDER BY lane LIMIT 1
            ) AS text), steps + 1 FROM walk WHERE name IS NOT NULL AND steps < {SWEEP}
        )
        SELECT name FROM walk WHERE steps > 0 AND name IS NOT NULL
        UNION SELECT name FROM (
            SELECT name FROM tickets_lane WHERE queue = %(queue)s AND name > %(after)s
            ORDER BY name LIMIT (SELECT {SWEEP})
        ) AS listed
        ORDER BY name LIMIT {SWEEP}"""
    names = [name for [name] in _run(following, queue.name, after=queue.swept_to)]
    renew(queue.name, [DEFAULT, *names])
    swept_to = names[-1] if len(names) == SWEEP else DEFAULT
    if swept_to != queue.swept_to:
        Queue.objects.filter(pk=queue.pk).update(swept_to=swept_to)


def _turn_at(table: str) -> str:
    return f"(SELECT turn_at FROM tickets_lane WHERE queue = %(queue)s AND name = {table}.name)"


def _dialect(word: str) -> str:
    postgresql, sqlite = _DIALECTS[word]
    return postgresql if connection.vendor == "postgresql" else sqlite


def _run(
    statement: str,
    queue: str,
    now: datetime | None = None,
    names: Iterable[str] = (),
    **values: Any,
) -> list[Any]:
    values["type"], values["status"] = split_queue(queue)
    values["now"] = connection.ops.adapt_datetimefield_value(now or timezone.now())
    if connection.vendor == "sqlite":
        # SQLite uses a partial index only for a query that repeats its condition to the letter,
        # and the index has one of these two, by the release of Django that made it.
        statement = statement.replace("NOT paused", "NOT paused AND paused = 0")
    with connection.cursor() as cursor:
        cursor.execute(statement, {"queue": queue, "names": json.dumps([*{*names}]), **values})
        return cursor.fetchall() if cursor.description else []
