"""The flow graph that every format draws: shapes on a grid, and the arrows between them.

Each stack of steps owns a rectangle of the grid, and a fork stacks its ways one under another.
That is why no two shapes share a cell, and no arrow runs through one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count

from codegen.analysis import Analysis
from codegen.diagrams.outline import Step, Strand, Way, goes_on, outline


@dataclass(eq=False)
class Shape:
    """A step in its cell of the grid."""

    id: str
    step: Step
    column: int
    row: int
    host: "Shape | None" = None
    """The task on whose edge a boundary event sits."""


@dataclass(eq=False)
class Arrow:
    id: str
    source: Shape
    target: Shape
    row: int
    """The row of the grid along which the arrow runs."""
    label: str
    answer: str
    enters: str
    """The statement that a pass begins when it takes this arrow."""
    detour: tuple[int, int] | None
    """For an arrow back to a loop's head or out of a loop: the column after which it turns, and
    the row that it then takes."""


@dataclass(eq=False)
class Part:
    """The handler, one of its clauses or mishaps, or a function."""

    id: str
    strand: Strand
    shapes: list[Shape] = field(default_factory=list)
    """The start event is first."""
    arrows: list[Arrow] = field(default_factory=list)


def flow_graph(analysis: Analysis) -> list[Part]:
    """A workspace's diagram, part by part. Its ids count up in reading order, so they do not depend
    on any block's id or position."""
    numbers = count(1)
    parts: list[Part] = []
    for strand in outline(analysis):
        parts.append(part := Part(f"part{len(parts) + 1}", strand))
        _Grid(part, numbers).stack(strand.steps, _Reach(None, 0, 0, 1), 0)
    return parts


@dataclass(frozen=True)
class _Tail:
    """An arrow that has no target yet."""

    source: Shape
    row: int
    label: str = ""
    answer: str = ""


@dataclass(frozen=True)
class _Reach:
    """How much of the grid a stack's steps have taken so far, and the arrow that leaves them."""

    tail: _Tail | None
    column: int
    """The first column that is free on the stack's own row."""
    right: int
    """The first column that is free on all of the stack's rows."""
    bottom: int
    """The first row below the stack."""


class _Grid:
    """Puts the steps of one part in cells, and joins them with arrows."""

    def __init__(self, part: Part, numbers: Iterator[int]) -> None:
        self.part, self.numbers = part, numbers
        self.jumps: list[list[Shape]] = []
        """The breaks and continues of each open loop."""

    def stack(self, steps: list[Step], reach: _Reach, row: int) -> _Reach:
        for step in steps:
            fits = not step.ways and (reach.tail is None or reach.tail.row == row)
            column = reach.column if fits else reach.right
            if step.kind == "loop":
                after = self._loop(step, reach.tail, column, row)
            else:
                shape = self._shape(step, column, row)
                self._arrow(reach.tail, shape, step.enters)
                after = self._after(shape)
            right, bottom = max(reach.right, after.right), max(reach.bottom, after.bottom)
            reach = replace(after, right=right, bottom=bottom)
        return reach

    def _after(self, shape: Shape) -> _Reach:
        step = shape.step
        if step.ways:
            return self._fork(shape)
        if step.kind in ("break", "continue"):
            self.jumps[-1].append(shape)
        tail = _Tail(shape, shape.row) if step.goes_on else None
        return _Reach(tail, shape.column + 1, shape.column + 1, shape.row + 1)

    def _fork(self, shape: Shape) -> _Reach:
        ways, on_edge = shape.step.ways, shape.step.kind == "service"
        if not on_edge:  # The first way that goes on keeps the row, and the others go below.
            main = next((way for way in ways if goes_on(way.steps)), ways[0])
            ways = [main, *(way for way in ways if way is not main)]
        row, column, reaches = shape.row, shape.column + 1, []
        for way in ways:
            tail = _Tail(shape, row, way.label, way.answer)
            if on_edge and row > shape.row:
                tail = _Tail(self._boundary(shape, way, row), row, "", way.answer)
            reaches.append(self.stack(way.steps, _Reach(tail, column, column, row + 1), row))
            row = reaches[-1].bottom
        right = max(each.right for each in reaches)
        going = [each for each in reaches if each.tail]
        if len(going) < 2:
            return replace((going or reaches)[0], right=right, bottom=row)
        join = self._shape(Step("join"), right, shape.row)
        for each in going:
            self._arrow(each.tail, join)
        return _Reach(_Tail(join, join.row), right + 1, right + 1, row)

    def _boundary(self, task: Shape, way: Way, row: int) -> Shape:
        event = self._shape(Step("boundary", way.label, "error"), task.column, row)
        event.host = task
        return event

    def _loop(self, step: Step, tail: _Tail | None, column: int, row: int) -> _Reach:
        (body,) = step.ways
        head, enters = None, step.enters
        if goes_on(body.steps) or _continues(body.steps):
            head = self._shape(Step("join"), column, row)
            self._arrow(tail, head, enters)
            tail, column, enters = _Tail(head, row), column + 1, ""
        test = self._shape(step, column, row)
        self._arrow(tail, test, enters)
        self.jumps.append([])
        first = _Reach(_Tail(test, row + 1, body.label), column + 1, column + 1, row + 2)
        inside = self.stack(body.steps, first, row + 1)
        jumps, right, bottom = self.jumps.pop(), inside.right, inside.bottom
        if head:
            self._arrow(inside.tail, head, detour=(right - 1, bottom))
            for jump in jumps:
                if jump.step.kind == "continue":
                    self._arrow(_Tail(jump, jump.row), head, detour=(jump.column, bottom))
            bottom += 1
        done = _Tail(test, row, "done")
        if not (breaks := [each for each in jumps if each.step.kind == "break"]):
            return _Reach(done, column + 1, right, bottom)
        join = self._shape(Step("join"), right, row)
        self._arrow(done, join)
        for jump in breaks:
            self._arrow(_Tail(jump, jump.row), join, detour=(jump.column, row))
        return _Reach(_Tail(join, row), right + 1, right + 1, bottom)

    def _shape(self, step: Step, column: int, row: int) -> Shape:
        self.part.shapes.append(Shape(f"n{next(self.numbers)}", step, column, row))
        return self.part.shapes[-1]

    def _arrow(
        self,
        tail: _Tail | None,
        target: Shape,
        enters: str = "",
        detour: tuple[int, int] | None = None,
    ) -> None:
        if tail:
            told = (tail.row, tail.label, tail.answer, enters, detour)
            self.part.arrows.append(Arrow(f"a{next(self.numbers)}", tail.source, target, *told))


def _continues(steps: list[Step]) -> bool:
    pending = list(steps)
    for step in pending:
        if step.kind != "loop":
            pending += (each for way in step.ways for each in way.steps)
    return any(step.kind == "continue" for step in pending)
