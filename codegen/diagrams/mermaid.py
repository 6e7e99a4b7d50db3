"""Mermaid flowcharts, of a handler and of a status map. Mermaid does its own layout."""

import re
from collections.abc import Iterable, Iterator

from blocks.contract import TicketType
from codegen.diagrams.graph import Part, Shape
from codegen.diagrams.lettering import letter
from codegen.diagrams.outline import Kind
from codegen.diagrams.statuses import Move, grouped

_BRACKETS: dict[Kind, tuple[str, str]] = {
    "script": ("(", ")"),
    "service": ("[", "]"),
    "send": (">", "]"),
    "call": ("[[", "]]"),
    "choice": ("{{", "}}"),
    "loop": ("{{", "}}"),
    "race": ("{{", "}}"),
    "catch": ("[/", "/]"),
}
_TONES = {
    "moved": "fill:#dcfce7,stroke:#15803d,color:#1b2030",
    "deferred": "fill:#dbeafe,stroke:#1d4ed8,color:#1b2030",
    "stale": "fill:#fef3c7,stroke:#b45309,color:#1b2030",
    "error": "fill:#fee2e2,stroke:#c81e1e,color:#1b2030",
}
# All but what is sure to mean nothing to Mermaid, Markdown or HTML, wherever it stands. Mermaid
# finds "direction LR" even inside a quoted label.
_MARKUP = re.compile(
    r"[^\w ,'?():.+-]|(?<![^\W_])_|_(?![^\W_])|:(?! )|^[-+]|(?<=\d)[.)](?= |$)(?<!\(\d\))"
    r"|(?<=www)\.|(?<=direction) "
)
_WIDTH = 170


def to_mermaid(parts: list[Part]) -> str:
    lines = ["flowchart TD", *_part(parts[0])]
    groups = [(part.id, part.strand.title, [part]) for part in parts[1:] if part.strand.title]
    if mishaps := [part for part in parts if part.strand.role == "mishap"]:
        groups.append(("mishaps", "At any action or call", mishaps))
    for name, title, members in groups:
        direction = "LR" if members is mishaps else "TB"
        lines += (f"  subgraph {name} [{_quoted(title)}]", f"    direction {direction}")
        lines += (f"  {line}" for part in members for line in _part(part))
        lines.append("  end")
    for tone, style in _TONES.items():
        if names := [each.id for part in parts for each in part.shapes if each.step.tone == tone]:
            lines += (f"  classDef {tone} {style}", f"  class {','.join(names)} {tone}")
    return "\n".join([*lines, ""])


def status_map_to_mermaid(ticket_type: TicketType, moves: Iterable[Move]) -> str:
    names = {status.name: f"s{n}" for n, status in enumerate(ticket_type.statuses, 1)}
    lines = ["flowchart TD", "  start(( )) --> s1"]
    for status in ticket_type.statuses:
        left, right = ("([", "])") if status.final or status.resting else ("[", "]")
        text = status.name + "\n(resting)" * status.resting
        lines.append(f"  {names[status.name]}{left}{_quoted(text, 400)}{right}")
    for (source, target, by_people), actions in grouped(moves).items():
        label, line = _quoted("\n".join(actions), 400), "-.->" if by_people else "-->"
        lines.append(f"  {names[source]} {line}|{label}| {names[target]}")
    return "\n".join([*lines, ""])


def _part(part: Part) -> Iterator[str]:
    """The lines for one part. Mermaid lets arrows meet at any node, so joins and boundary events
    are left out."""
    onward = {each.source: each.target for each in part.arrows if each.source.step.kind == "join"}

    def past_joins(shape: Shape) -> Shape:
        while shape in onward:
            shape = onward[shape]
        return shape

    for shape in part.shapes:
        if shape not in onward and not shape.host:
            left, right = _BRACKETS.get(shape.step.kind, ("([", "])"))
            text = shape.step.text or "Wait for the first of these"
            if shape is part.shapes[0] and part.strand.role == "main":
                text = f"{part.strand.title}\n{text}"
            yield f"  {shape.id}{left}{_quoted(text)}{right}"
    for arrow in part.arrows:
        if (source := arrow.source) not in onward:
            line, label = ("-.->", source.step.text) if source.host else ("-->", arrow.label)
            line += f"|{_quoted(label)}|" if label else ""
            yield f"  {(source.host or source).id} {line} {past_joins(arrow.target).id}"


def _quoted(text: str, width: int = _WIDTH) -> str:
    lines = letter(text, width).text.split("\n")
    escaped = (_MARKUP.sub(lambda found: f"#{ord(found[0])};", line.strip()) for line in lines)
    return f'"{"<br>".join(escaped)}"'
