"""The map of a ticket type, for the home page and for reports: statuses in a row, moves as arcs.

Final statuses stand below the row, and each card names those that it leads to: nearly every status
leads to one, and their arcs would hide the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.conf import settings
from django.utils import timezone

from blocks.contract import Action, Status, TicketType, queue_name
from tickets.declaring import registry
from tickets.diagnosis.dashboard import shown_count
from tickets.diagnosis.queues import QueueState, queue_states
from tickets.models import Draft, Ticket

# A card and its gap, at their widest. The arcs shrink with the row.
PITCH = 184
RISE = 15


@dataclass(frozen=True)
class Move:
    source: str
    target: str
    title: str
    by_handler: bool


@dataclass(frozen=True)
class Card:
    status: Status
    queue: QueueState | None
    """A final status has none."""
    tickets: str
    draft_by: str
    ends: list[Move]
    """This status's moves to final statuses."""

    @property
    def words(self) -> list[str]:
        return self.status.name.split("_")


def status_maps() -> list[dict[str, Any]]:
    states = queue_states(timezone.now())
    drafts = dict(Draft.objects.exclude(workspace="").values_list("queue", "author"))

    def card(ticket_type: TicketType, status: Status, ends: list[Move]) -> Card:
        name = queue_name(ticket_type.name, status.name)
        count = shown_count(Ticket.objects.filter(type=ticket_type.name, status=status.name))
        return Card(status, states.get(name), count, drafts.get(name, ""), ends)

    return [status_map(each, partial(card, each)) for each in types_in_order()]


def status_map(
    ticket_type: TicketType, card: Callable[[Status, list[Move]], object]
) -> dict[str, Any]:
    """`card` makes what is shown for a status, given its moves to final statuses."""
    moves = _moves(ticket_type)
    row = [status.name for status in ticket_type.statuses if not status.final]
    cards = {
        status.name: card(
            status, [m for m in moves if m.source == status.name and m.target not in row]
        )
        for status in ticket_type.statuses
    }
    return {
        "type": ticket_type,
        "cards": [cards[name] for name in row],
        "finals": [each for name, each in cards.items() if name not in row],
        "width": PITCH * len(row),
        "forward": _arcs(row, moves, forward=True),
        "back": _arcs(row, moves, forward=False),
    }


def types_in_order() -> list[TicketType]:
    return sorted(registry.contract().types, key=_rank)


def _rank(ticket_type: TicketType) -> tuple[bool, int]:
    """The order of declaration would put built-in types, which are the smallest, first."""
    main = getattr(settings, "USHER_DEFAULT_TYPE", None)
    return ticket_type.name != main, -len(ticket_type.statuses)


def _moves(ticket_type: TicketType) -> list[Move]:
    found: dict[tuple[str, str], list[Action]] = {}
    for action in ticket_type.actions:
        for source in action.sources:
            if action.target:
                found.setdefault((source, action.target), []).append(action)
    return [
        Move(
            source,
            target,
            f"{source} → {target}: {', '.join(action.name for action in actions)}",
            any(action.capability for action in actions),
        )
        for (source, target), actions in found.items()
    ]


def _arcs(row: list[str], moves: list[Move], *, forward: bool) -> dict[str, Any]:
    """Moves to a later status go above the row, and the others below."""
    up = -1 if forward else 1
    spans = []
    for move in moves:
        if move.target in row:
            source, target = row.index(move.source), row.index(move.target)
            if (target > source) == forward:
                # Longer arcs end nearer to a card's middle, so that they pass outside the shorter.
                inset = max(70 - 13 * abs(target - source), 6) * -up if target != source else 20
                middle = PITCH // 2
                spans.append(
                    (source * PITCH + middle + inset, target * PITCH + middle - inset, move)
                )
    # Each goes one level beyond the shorter ones beside it, so that no two share a line.
    spans.sort(key=lambda span: abs(span[1] - span[0]))
    placed: list[tuple[int, int, int]] = []
    for start, end, _ in spans:
        left, right = sorted((start, end))
        beneath = (level for a, b, level in placed if a <= right and left <= b)
        placed.append((left, right, 1 + max(beneath, default=0)))
    height = 14 + RISE * max((level for *_, level in placed), default=0)
    floor = height if forward else 0
    arcs = []
    for (start, end, move), (*_, level) in zip(spans, placed, strict=True):
        top, bend = floor + up * (8 + RISE * level), 8 if end > start else -8
        path = (
            f"M{start} {floor}V{top - up * 8}Q{start} {top} {start + bend} {top}H{end - bend}"
            f"Q{end} {top} {end} {top - up * 8}V{floor + up}"
        )
        arcs.append({"path": path, "move": move})
    return {"height": height, "arcs": arcs}
