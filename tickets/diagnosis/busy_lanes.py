"""The figures of a queue's busy lanes. Their cost does not grow with the number of lanes."""

from dataclasses import dataclass

from django.utils import timezone

from blocks.contract import split_queue
from tickets.diagnosis import words
from tickets.diagnosis.dashboard import COUNT_LIMIT, shown
from tickets.engine import lanes
from tickets.engine.claims import claimable
from tickets.models.tickets import LANED

MOST_LANES = 25
TICKETS_SEARCHED = 1000


@dataclass(frozen=True)
class LaneRow:
    name: str
    due: str
    overdue: str


def busy_lanes(queue: str) -> list[LaneRow]:
    """Up to `MOST_LANES` lanes with due tickets, the deepest first: those whose tickets have been
    due longest, and those that are next in turn. There is none if all due tickets are plain."""
    now = timezone.now()
    due = claimable(*split_queue(queue), now)
    longest_due = list(due.filter(LANED).values_list("lane", flat=True)[:TICKETS_SEARCHED])
    if not longest_due:
        return []
    names = dict.fromkeys([lanes.DEFAULT, *longest_due, *lanes.in_turn(queue, now, MOST_LANES)])
    since = lanes.first_due_at(queue, names)
    busy = [name for name in names if name in since and since[name] <= now][:MOST_LANES]
    in_index_order = due.order_by("priority", "due_at").values("due_at")
    depth = {name: in_index_order.filter(lane=name)[:COUNT_LIMIT].count() for name in busy}
    busy.sort(key=lambda name: -depth[name])
    return [LaneRow(name, shown(depth[name]), words.span(since[name], now)) for name in busy]
