"""The stays that began in a period, by status: one statement, which reads each move once."""

import json
import statistics
from dataclasses import dataclass

from django.db import connection
from django.db.models import F

from tickets.engine.django_internals import Compilation
from tickets.reporting.selections import Selections, present_target

# A stay ends at the ticket's next move. That is the next row, unless it came after the period, so
# only a ticket's last row can cost a lookup.
_STAYS = """
WITH moves (ticket_id, stay, began, status, last_stay) AS ({moves}), stays AS (
    SELECT status, ticket_id, began, COALESCE(
        LEAD(began) OVER (PARTITION BY ticket_id ORDER BY stay),
        CASE WHEN stay < last_stay THEN (
            SELECT n.at FROM tickets_move n WHERE n.ticket_id = m.ticket_id AND n.stay = m.stay + 1
        ) END
    ) AS ended
    FROM moves m
)
SELECT status, COUNT(*), COUNT(DISTINCT ticket_id), COUNT(ended), {times} FROM stays GROUP BY status
"""
# The median and the p95, or on SQLite, which has no percentiles, every duration.
_TIMES = {
    "postgresql": "percentile_cont(ARRAY[0.5, 0.95])"
    " WITHIN GROUP (ORDER BY date_part('epoch', ended - began))",
    "sqlite": "json_group_array((julianday(ended) - julianday(began)) * 86400)"
    " FILTER (WHERE ended IS NOT NULL)",
}


@dataclass(frozen=True)
class Stays:
    entered: int = 0
    tickets: int = 0
    """Fewer than `entered` if any entered twice."""
    ended: int = 0
    median_seconds: float | None = None
    p95_seconds: float | None = None

    @property
    def open(self) -> int:
        return self.entered - self.ended


def stays_by_status(type_name: str, chosen: Selections) -> dict[str, Stays]:
    moves = chosen.moves_of(type_name).annotate(
        status=present_target(type_name), last_stay=F("ticket__stay")
    )
    made = Compilation(moves.values_list("ticket", "stay", "at", "status", "last_stay"))
    statement = _STAYS.format(moves=made.sql, times=_TIMES[connection.vendor])
    with connection.cursor() as cursor:
        cursor.execute(statement, made.parameters)
        return {
            name: Stays(entered, tickets, ended, *_median_and_p95(times) if ended else ())
            for name, entered, tickets, ended, times in cursor.fetchall()
        }


def _median_and_p95(times: str | list[float]) -> list[float]:
    if isinstance(times, str):
        every = json.loads(times)
        # Before Python 3.13, `quantiles` needs two values.
        cuts = statistics.quantiles(every if every[1:] else every * 2, n=20, method="inclusive")
        times = [cuts[9], cuts[18]]
    # Two servers' clocks may put a stay's end before its start.
    return [round(max(each, 0.0), 3) for each in times]
