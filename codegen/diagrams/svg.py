"""A handler as SVG to put in a page, which styles it by class and finds its parts by `data-id`."""

from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement, tostring

from codegen.diagrams.graph import Part, Shape
from codegen.diagrams.layout import POOL_HEADER, Box, Layout, Point, lay_out
from codegen.diagrams.lettering import LINE_HEIGHT
from codegen.diagrams.outline import GATEWAYS, TASKS

_ENVELOPE = "M-8 -6h16v12h-16zM-8 -6l8 7l8 -7"
_CROSS = "M-7 -7l14 14M7 -7l-14 14"
# SVG paths, each centred on the origin.
_ICONS = {
    "message": _ENVELOPE,
    "timer": "M-10 0a10 10 0 1 0 20 0a10 10 0 1 0 -20 0M0 -7v7h5",
    "conditional": "M-7 -8h14v16h-14zM-4 -4h8M-4 0h8M-4 4h8",
    "error": "M-8 8l4 -16l7 10l5 -9l-4 16l-7 -10z",
    "escalation": "M0 -9l7 17l-7 -7l-7 7z",
    "choice": _CROSS,
    "join": _CROSS,
    "loop": "M-4 7a8 8 0 1 1 7 0M-4 7v-5M-4 7h-5",
    "race": "M0 -10l10 7l-4 11h-12l-4 -11z",
    "send": _ENVELOPE,
    "service": "M1 -7l-6 8h5l-1 6l6 -8h-5z",
    "script": "M-6 -4h12M-6 0h12M-6 4h8",
    "call": "M-6 -6h12v12h-12zM-3 0h6M0 -3v6",
}
_CORNER = 6


def to_svg(parts: list[Part]) -> str:
    layout = lay_out(parts)
    root = canvas(layout.width, layout.height, f"The flow of {parts[0].strand.title}")
    for part in parts:
        _frame(root, part, layout)
    for part in parts:
        for each in part.arrows:
            group = arrow(root, each.id, layout.routes[each.id])
            if each.label:
                label = layout.labels[each.id]
                _write(group, layout.texts[each.id].lines, label)
                add(group, "text", {"class": "count"}, x=label.right, y=label.bottom + 19)
        for shape in part.shapes:
            _shape(root, shape, layout)
    return markup(root)


def canvas(width: int, height: int, name: str) -> Element:
    size = {"width": str(width + 2), "height": str(height + 2)}
    box = f"-1 -1 {width + 2} {height + 2}"
    return Element("svg", {"role": "img", "aria-label": name, "viewBox": box, **size})


def markup(root: Element) -> str:
    return tostring(root, "unicode")


def add(parent: Element, tag: str, named: dict[str, str] | None = None, **more: object) -> Element:
    return SubElement(parent, tag, (named or {}) | {key: str(each) for key, each in more.items()})


def rectangle(parent: Element, box: Box, radius: int) -> None:
    add(parent, "rect", x=box.x, y=box.y, width=box.width, height=box.height, rx=radius)


def arrow(parent: Element, name: str, points: list[Point]) -> Element:
    """Draws an arrow of level and upright legs. Round corners show its way at a crossing."""
    group = add(parent, "g", {"class": "arrow", "data-id": name})
    legs = [(b, (_sign(b[0] - a[0]), _sign(b[1] - a[1]))) for a, b in pairwise(points)]
    path = "M{} {}".format(*points[0])
    for ((x, y), (dx, dy)), (_, (ex, ey)) in pairwise(legs):
        path += f"L{x - dx * _CORNER} {y - dy * _CORNER}"
        path += f"Q{x} {y} {x + ex * _CORNER} {y + ey * _CORNER}"
    (x, y), (dx, dy) = legs[-1]
    add(group, "path", d=f"{path}L{x - dx * 4} {y - dy * 4}")
    head = f"M{x} {y}l{-8 * dx - 4 * dy} {-8 * dy - 4 * dx}l{8 * dy} {8 * dx}z"
    add(group, "path", {"class": "head"}, d=head)
    return group


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)


def _frame(root: Element, part: Part, layout: Layout) -> None:
    box, lines = layout.boxes[part.id], layout.texts[part.id].lines
    group = add(root, "g", {"class": f"frame {part.strand.role}"})
    rectangle(group, box, 8)
    if part.strand.role == "clause":
        _write(group, lines, box._replace(y=box.y + 6, height=LINE_HEIGHT))
    elif lines:
        x, y = box.x + POOL_HEADER // 2 + 4, box.middle[1]
        title = lines[0] + "…" * (len(lines) > 1)
        add(group, "text", x=x, y=y, transform=f"rotate(-90 {x} {y})").text = title


def _shape(root: Element, shape: Shape, layout: Layout) -> None:
    step, box = shape.step, layout.boxes[shape.id]
    classes = f"shape {step.kind} {step.tone}".strip()
    group = add(root, "g", {"class": classes, "data-id": shape.id})
    if told := "\n".join([step.text, *step.notes]).strip():
        add(group, "title").text = told
    x, y = box.middle
    if step.kind in TASKS:
        rectangle(group, box, 8)
        x, y = box.x + 14, box.y + 14
    elif step.kind in GATEWAYS:
        add(group, "polygon", points=f"{box.x},{y} {x},{box.y} {box.right},{y} {x},{box.bottom}")
    else:
        add(group, "circle", cx=x, cy=y, r=box.width // 2)
        if step.kind not in ("start", "end"):
            add(group, "circle", cx=x, cy=y, r=box.width // 2 - 3)
    if icon := _ICONS.get(step.trigger or step.kind):
        add(group, "path", d=icon, transform=f"translate({x} {y})")
    _write(group, layout.texts[shape.id].lines, layout.labels.get(shape.id, box))
    if step.kind not in GATEWAYS:  # A gateway's counts are shown on its arrows.
        x, y = (box.right - 6, box.y + 16) if step.kind in TASKS else (box.x + 4, box.y + 2)
        add(group, "text", {"class": "count"}, x=x, y=y)


def _write(parent: Element, lines: list[str], box: Box) -> None:
    x, y = box.middle
    top = y - len(lines) * LINE_HEIGHT // 2 + 11
    for n, line in enumerate(lines):
        add(parent, "text", x=x, y=top + n * LINE_HEIGHT).text = line
