"""One HTML file that shows a ticket type, and asks nothing of any host."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

from django.template.loader import render_to_string

from blocks.contract import Contract, TicketType
from codegen import Compiled
from codegen.diagnostics import printable
from codegen.diagrams import Move, flow_graph, status_map_to_svg, to_svg
from codegen.diagrams.statuses import arrow_name
from handlers.simulation import EndingGroup, Exploration, Leg, Path, Paths, Survey, wording
from tickets.declaring import registry
from tickets.engine import settings
from tickets.simulation.setting_values import SettingValues


def moves(legs: Iterable[Leg]) -> list[Move]:
    return [
        Move(leg.status, leg.target, leg.steps[-1].action, leg.scenario is None)
        for leg in legs
        if leg.target
    ]


def render(
    ticket_type: TicketType,
    found: Survey,
    named: Sequence[tuple[str, Compiled]],
    *,
    live: bool = False,
) -> str:
    """The page of a type that was surveyed with these handlers, each given with its name.

    With `live`, settings have the values that passes get now, which only the database knows.
    """
    declared = registry.get(ticket_type.name)
    values = SettingValues(
        ticket_type, settings.values(declared) if live else declared.setting_values()
    )
    by_status = {handler.analysis.status: (name, handler) for name, handler in named}
    static = files("tickets") / "static/usher/diagram"
    style, script = ((static / name).read_text("utf-8") for name in ("page.css", "page.js"))
    page = {
        "type": ticket_type,
        "survey": found,
        "map": status_map_to_svg(ticket_type, moves(found.moves)),
        "journeys": [(each, _journey(each.legs)) for each in found.scenarios],
        "handlers": [
            _handler(status, each, *by_status[status], values)
            for status, each in found.handlers.items()
        ],
        "settings": values,
        "live": live,
        "type_digest": Contract((ticket_type,)).digest(),
        "style": style,
        "script": script,
        "policy": f"default-src 'none'; img-src data:; style-src {_allow(style)}; "
        f"script-src {_allow(script)}",
    }
    html = render_to_string("usher/diagram/page.html", page)
    # An author's text may hold what UTF-8 cannot, or what would steer a terminal.
    return "\n".join(map(printable, html.split("\n")))


def _handler(
    status: str, found: Exploration, name: str, handler: Compiled, values: SettingValues
) -> dict[str, Any]:
    parts = flow_graph(handler.analysis)
    paths = Paths(parts)
    possible = {
        paths.by_block[block].id: wording.possible_in_words(values)
        for block, values in found.possible.items()
        if block in paths.by_block
    }
    here = "In the listed scenarios, here" if found.cuts else "Here"
    for shape in paths.part_of:
        shape.step.notes += values.notes_on(shape.step.text, *shape.step.notes)
        shape.step.notes += (f"{here} {each}." for each in possible.get(shape.id, ()))

    listed = (n for chapter in found.outline for each in chapter.groups for n in each.scenarios)
    numbers = {n: number for number, n in enumerate(listed, 1)}

    def row(n: int) -> dict[str, Any]:
        each = found.scenarios[n]
        return {
            "id": n + 1,
            "number": numbers[n],
            "scenario": each,
            "label": values.within(each.label),
            "path": _json(paths.of(each)),
            "story": list(map(values.within, wording.story_in_words(each))),
            "possible": wording.possible_in_words(each.possible),
        }

    def group(each: EndingGroup) -> tuple[str, str, list[dict[str, Any]]]:
        return values.within(each.summary), each.ending, list(map(row, each.scenarios))

    order = [each.summary for chapter in found.outline for each in chapter.groups]
    return {
        "status": status,
        "name": name,
        "found": found,
        "svg": to_svg(parts),
        "python": handler.python,
        "outline": [(chapter, list(map(group, chapter.groups))) for chapter in found.outline],
        "folded": sum(chapter.size for chapter in found.outline if chapter.title),
        "endings": [
            (
                values.within(each.summary),
                sorted((numbers[n], n + 1) for n in each.scenarios),
                wording.possible_in_words(each.possible),
            )
            for each in sorted(found.endings, key=lambda each: order.index(each.summary))
        ],
        "calls": [(each, values.within(wording.limits_in_words(each))) for each in found.calls],
    }


def _journey(legs: list[Leg]) -> str:
    names = (
        name
        for move in moves(legs)
        for name in (move.source, move.target, arrow_name(move.source, move.target, move.by_people))
    )
    return _json(Path(dict.fromkeys(names, 1), []))


def _json(path: Path) -> str:
    return json.dumps(path._asdict(), separators=(",", ":"))


def _allow(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
