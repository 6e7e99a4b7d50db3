"""From the grid to pixels, for BPMN and SVG alike. It reads from left to right."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from codegen.diagrams.graph import Arrow, Part, Shape
from codegen.diagrams.lettering import Lettering, letter
from codegen.diagrams.outline import GATEWAYS, TASKS

Point = tuple[int, int]

POOL_HEADER = 30
_MIN_ROOM = 1000
"""The least width for a row of clauses or mishaps, which matters under a short handler."""
_EVENT, _GATEWAY, _TASK_WIDTH, _TASK_HEIGHT = 36, 50, 150, 70
_TASK_MARGINS = 52
"""The room above and below a task's text, for its icon and its marker."""
_LABEL_WIDTH = 136
_GAP, _GUTTER, _PADDING, _TITLE = 32, 14, 16, 18


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def middle(self) -> Point:
        return self.x + self.width // 2, self.y + self.height // 2


@dataclass
class Layout:
    """Where everything is drawn. Each table is keyed by the id of a part, a shape or an arrow."""

    boxes: dict[str, Box] = field(default_factory=dict)
    texts: dict[str, Lettering] = field(default_factory=dict)
    labels: dict[str, Box] = field(default_factory=dict)
    """Where a text goes that is not inside its shape."""
    routes: dict[str, list[Point]] = field(default_factory=dict)
    width: int = 0
    height: int = 0


def lay_out(parts: list[Part]) -> Layout:
    """Places every part. The handler's pool holds its clauses and mishaps in rows, and each
    function has a pool below it."""
    layout = Layout()
    main, *others = (_Sheet(part, layout) for part in parts)
    inner = [each for each in others if each.part.strand.role != "function"]
    functions = others[len(inner) :]
    indent = POOL_HEADER + _PADDING
    room = max(_MIN_ROOM, *(each.width for each in (main, *others)))
    main.draw(POOL_HEADER, 0)
    x, y, bottom = indent, main.height, main.height
    mishaps = [each for each in inner if each.part.strand.role == "mishap"]
    for sheet in inner:
        if x > indent and (sheet in mishaps[:1] or x + sheet.width > room + POOL_HEADER - _PADDING):
            x, y = indent, bottom
        title = _TITLE if sheet.part.strand.title else 0
        height = max(each.height for each in mishaps) if sheet in mishaps else sheet.height
        sheet.draw(x, y + title)
        box = layout.boxes[sheet.part.id] = Box(x, y, sheet.width, height + title)
        x, bottom = box.right + _PADDING, max(bottom, box.bottom + _PADDING)
    rights = [POOL_HEADER + each.width for each in (main, *functions)]
    layout.width = max(rights + [layout.boxes[each.part.id].right + _PADDING for each in inner])
    bottom = max(bottom, main.title_length)
    layout.boxes[main.part.id] = Box(0, 0, layout.width, bottom)
    for sheet in functions:
        y, height = bottom + _GAP, max(sheet.height, sheet.title_length)
        sheet.draw(POOL_HEADER, y + (height - sheet.height) // 2)
        layout.boxes[sheet.part.id] = Box(0, y, layout.width, height)
        bottom = y + height
    layout.height = bottom
    return layout


class _Sheet:
    """The layout of one part. A column is as wide as its shapes and their labels, so that the gaps
    between columns are free for arrows, and for the labels of a fork's ways."""

    def __init__(self, part: Part, layout: Layout) -> None:
        self.part, self.layout = part, layout
        self.sizes: dict[Shape, Point] = {}
        self.widths: dict[int, int] = defaultdict(int)
        self.gaps: dict[int, int] = defaultdict(lambda: _GAP)
        """The width of the gap after each column."""
        self.above: dict[int, int] = defaultdict(int)
        self.below: dict[int, int] = defaultdict(int)
        for shape in part.shapes:
            self._measure(shape)
        for arrow in part.arrows:
            if arrow.detour:
                self._need(arrow.detour[1], 4, 4)
            self._need(arrow.row, 0, 0)
            self._measure_way(arrow.id, arrow.label, arrow.source.column, arrow.row)
        self.lefts: list[int] = []
        self.middles: list[int] = []
        self.width, self.height = self._rule(0, 0)
        title = layout.texts[part.id] = letter(part.strand.title, 300)
        self.title_length = title.width + 2 * _PADDING

    def _measure(self, shape: Shape) -> None:
        step, row = shape.step, shape.row
        if shape.host:
            self._measure_way(shape.id, step.text, shape.column, row)
            self._need(shape.host.row, 0, self.sizes[shape.host][1] // 2 + _EVENT // 2)
            return
        is_task = step.kind in TASKS
        text = letter(step.text, _TASK_WIDTH - 12 if is_task else _LABEL_WIDTH)
        self.layout.texts[shape.id] = text
        if is_task:
            width, height = _TASK_WIDTH, max(_TASK_HEIGHT, _even(text.height + _TASK_MARGINS))
            self._need(row, height // 2, height // 2)
        else:
            width = height = _GATEWAY if step.kind in GATEWAYS else _EVENT
            far = height // 2 + (text.height + 6 if text.lines else 0)
            self._need(row, *((far, height // 2) if step.kind in GATEWAYS else (height // 2, far)))
        self.sizes[shape] = width, height
        needed = width if is_task else max(width, _even(text.width))
        self.widths[shape.column] = max(self.widths[shape.column], needed)

    def _measure_way(self, name: str, label: str, column: int, row: int) -> None:
        if label:
            text = self.layout.texts[name] = letter(label, _LABEL_WIDTH)
            self.gaps[column] = max(self.gaps[column], text.width + _GUTTER + 22)
            self._need(row, text.height + 4, 0)

    def _need(self, row: int, above: int, below: int) -> None:
        self.above[row], self.below[row] = max(self.above[row], above), max(self.below[row], below)

    def _rule(self, left: int, top: int) -> Point:
        """Places the columns and rows, and gives the size of them all."""
        x, y = left + _PADDING, top + _PADDING
        self.lefts, self.middles = [], []
        for column in range(max(self.widths) + 1):
            self.lefts.append(x)
            x += self.widths[column] + self.gaps[column]
        for row in range(max(self.below) + 1):
            self.middles.append(y + self.above[row])
            y += self.above[row] + self.below[row] + _PADDING
        return x - left - _GAP + _PADDING + _GUTTER, y - top

    def draw(self, left: int, top: int) -> None:
        self._rule(left, top)
        boxes, seats = self.layout.boxes, defaultdict[Shape, int](int)
        for shape in self.part.shapes:
            if shape.host:
                # Each later way runs lower, so its event sits further left and no lines cross.
                task = boxes[shape.host.id]
                x = task.right - _EVENT - 8 - seats[shape.host] * (_TASK_WIDTH - _EVENT - 16)
                seats[shape.host] += 1
                boxes[shape.id] = Box(x, task.bottom - _EVENT // 2, _EVENT, _EVENT)
                self._label_way(shape.id, shape.column, shape.row)
            else:
                self._place(shape)
        for arrow in self.part.arrows:
            self.layout.routes[arrow.id] = self._route(arrow)
            if arrow.label:
                self._label_way(arrow.id, arrow.source.column, arrow.row)

    def _place(self, shape: Shape) -> None:
        (width, height), text = self.sizes[shape], self.layout.texts[shape.id]
        x, y = self.lefts[shape.column] + self.widths[shape.column] // 2, self.middles[shape.row]
        box = self.layout.boxes[shape.id] = Box(x - width // 2, y - height // 2, width, height)
        if text.lines and shape.step.kind not in TASKS:
            top = box.y - text.height - 4 if shape.step.kind in GATEWAYS else box.bottom + 5
            self.layout.labels[shape.id] = Box(x - text.width // 2, top, text.width, text.height)

    def _label_way(self, name: str, column: int, row: int) -> None:
        text = self.layout.texts[name]
        x, y = self._gutter(column) + 4, self.middles[row] - text.height - 3
        self.layout.labels[name] = Box(x, y, text.width, text.height)

    def _gutter(self, column: int) -> int:
        return self.lefts[column] + self.widths[column] + _GUTTER

    def _route(self, arrow: Arrow) -> list[Point]:
        source, target = (self.layout.boxes[each.id] for each in (arrow.source, arrow.target))
        (from_x, from_y), (to_x, to_y), y = source.middle, target.middle, self.middles[arrow.row]
        points = [(source.right, y)] if from_y == y else [(from_x, source.bottom), (from_x, y)]
        if arrow.detour:
            x, turned = self._gutter(arrow.detour[0]), self.middles[arrow.detour[1]]
            points, y = [*points, (x, y), (x, turned)], turned
        if to_y == y:
            return [*points, (target.x, y)]
        # The way back to a loop's head comes from below, so the way into the loop does not.
        if arrow.target.step.kind == "join" and not arrow.enters:
            return [*points, (to_x, y), (to_x, target.bottom)]
        x = self.lefts[arrow.target.column] - _GUTTER
        return [*points, (x, y), (x, to_y), (target.x, to_y)]


def _even(number: int) -> int:
    return number + number % 2
