"""A ticket type's status map."""

from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from blocks.contract import TicketType
from codegen.diagnostics import printable
from codegen.diagrams.layout import Box
from codegen.diagrams.lettering import width_of
from codegen.diagrams.svg import add, arrow, canvas, markup, rectangle

_LANE, _LINE, _HEIGHT, _GAP = 18, 18, 40, 14


class Move(NamedTuple):
    source: str
    target: str
    action: str
    by_people: bool


def grouped(moves: Iterable[Move]) -> dict[tuple[str, str, bool], list[str]]:
    """The actions on each arrow, by its source, its target and whether people take it."""
    arrows: dict[tuple[str, str, bool], list[str]] = {}
    for move in moves:
        key = (move.source, move.target, move.by_people)
        arrows.setdefault(key, []).append(printable(move.action))
    return arrows


def arrow_name(source: str, target: str, by_people: bool) -> str:
    """The `data-id` of an arrow in the SVG. A status's `data-id` is its own name."""
    return f"{source} {'…' if by_people else '→'} {target}"


def status_map_to_svg(ticket_type: TicketType, moves: Iterable[Move]) -> str:
    """Statuses in a column, each with its moves in words. Arrows to one status share a lane, so
    that a map stays readable when every status can reach the same ending."""
    arrows, names = grouped(moves), [status.name for status in ticket_type.statuses]
    lanes = [name for name in names if any(target == name for _, target, _ in arrows)]
    left = _LANE * (len(lanes) + 1)
    width = max(width_of(name) for name in names) + 40
    root, boxes, y, right = Element("g"), {}, 2, left + width
    for status in ticket_type.statuses:
        box = boxes[status.name] = Box(left, y, width, _HEIGHT)
        kind = "final" if status.final else "resting" if status.resting else "open"
        group = add(root, "g", {"class": f"shape status {kind}", "data-id": status.name})
        add(group, "title").text = printable(f"{status.name} ({kind}). {status.help}")
        rectangle(group, box, 6 if kind == "open" else _HEIGHT // 2)
        add(group, "text", x=box.middle[0], y=box.middle[1] + 4).text = printable(status.name)
        own = [key for key in arrows if key[0] == status.name]
        for n, key in enumerate(own):
            who = " (a person or the application)" * key[2]
            words = f"→ {printable(key[1])} by {', '.join(arrows[key])}{who}"
            line = add(root, "g", {"class": "shape move", "data-id": arrow_name(*key)})
            top = y + (24 if len(own) == 1 else 15) + n * _LINE
            add(line, "text", x=box.right + 16, y=top).text = words
            right = max(right, box.right + 16 + width_of(words))
        y += max(_HEIGHT, len(own) * _LINE) + _GAP
    for key in arrows:
        source, target, by_people = key
        x = left - _LANE * (lanes.index(target) + 1) - 4
        start, end = boxes[source].middle[1] + 7, boxes[target].middle[1] - 5
        points = [(left, start), (x, start), (x, end), (left, end)]
        group = arrow(root, arrow_name(*key), points)
        group.set("class", "arrow people" if by_people else "arrow")
    picture = canvas(right + 4, y, f"The statuses of {printable(ticket_type.name)}")
    picture.append(root)
    return markup(picture)
