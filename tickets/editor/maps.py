"""The home page's map of a ticket type: its statuses in a row, and its moves as arcs."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.utils import timezone

from blocks.contract import Status, TicketType, queue_name
from tickets import registry
from tickets.diagnosis.dashboard import shown_count
from tickets.diagnosis.queues import QueueState, queue_states
from tickets.models import Draft, Ticket

# home.css gives a card and its gap the same width.
PITCH = 184
RISE = 15


@dataclass(frozen=True)
class Card:
    status: Status
    queue: QueueState | None
    """A final status has none."""
    tickets: str
    draft_by: str

    @property
    def words(self) -> list[str]:
        return self.status.name.split("_")


@dataclass(frozen=True)
class Arc:
    path: str
    title: str
    by_handler: bool


def status_maps() -> list[dict[str, Any]]:
    states = queue_states(timezone.now())
    drafts = dict(Draft.objects.exclude(workspace="").values_list("queue", "author"))

    def card(type_name: str, status: Status) -> Card:
        name = queue_name(type_name, status.name)
        tickets = Ticket.objects.filter(type=type_name, status=status.name)
        return Card(status, states.get(name), shown_count(tickets), drafts.get(name, ""))

    return [
        {
            "type": each,
            "cards": [card(each.name, status) for status in each.statuses],
            "width": PITCH * len(each.statuses),
            "forward": _arcs(each, forward=True),
            "back": _arcs(each, forward=False),
        }
        for each in sorted(registry.contract().types, key=_rank)
    ]


def _rank(ticket_type: TicketType) -> tuple[bool, int]:
    """The order of declaration would put built-in types, which are the smallest, first."""
    main = getattr(settings, "USHER_DEFAULT_TYPE", None)
    return ticket_type.name != main, -len(ticket_type.statuses)


def _arcs(ticket_type: TicketType, *, forward: bool) -> dict[str, Any]:
    """Moves to a later status go above the row, and the others below."""
    place = {status.name: n for n, status in enumerate(ticket_type.statuses)}
    moves: dict[tuple[str, str], list[Any]] = {}
    for action in ticket_type.actions:
        for source in action.sources:
            if action.target and (place[action.target] > place[source]) == forward:
                moves.setdefault((source, action.target), []).append(action)
    height = 14 + RISE * max((abs(place[a] - place[b]) for a, b in moves), default=0)
    floor, up = (height, -1) if forward else (0, 1)
    arcs = []
    for (source, target), actions in moves.items():
        reach = abs(place[target] - place[source])
        # Longer arcs end nearer to a card's middle, so that they pass outside the shorter.
        inset = max(70 - 11 * reach, 6) * -up
        start = place[source] * PITCH + PITCH // 2 + inset
        end = place[target] * PITCH + PITCH // 2 - inset
        top, bend = floor + up * (8 + RISE * reach), 8 if end > start else -8
        path = (
            f"M{start} {floor}V{top - up * 8}Q{start} {top} {start + bend} {top}H{end - bend}"
            f"Q{end} {top} {end} {top - up * 8}V{floor + up}"
        )
        title = f"{source} → {target}: {', '.join(action.name for action in actions)}"
        arcs.append(Arc(path, title, any(action.capability for action in actions)))
    return {"height": height, "arcs": arcs}
