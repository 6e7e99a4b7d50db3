"""Lays code out in lines as `ruff format` would, and notes where each block lands."""

from codegen.emit.code import Code
from codegen.sourcemap import Position, Span
from codegen.tree import Node

WIDTH = 100
_INDENT = "    "
# Past this, breaking a line gains nothing; it also bounds the recursion here.
MAX_BREAKS = 40


def one_line(code: Code) -> str:
    """The code as text, however wide it is."""
    page = Page()
    page._flat(code)
    return "".join(page._row)


class Page:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.spans: list[Span] = []
        self.level = 0
        self._row: list[str] = []
        self._column = 0

    def blank(self, count: int = 1) -> None:
        self.lines.extend([""] * count)

    def line(self, code: Code) -> None:
        self._put(_INDENT * self.level)
        self._fit(code, self.level, 0, False, 0)
        self._end_line()

    def next_position(self) -> Position:
        return len(self.lines) + 1, len(_INDENT) * self.level

    def mark_statement(self, node: Node, start: Position) -> None:
        end = (len(self.lines), len(self.lines[-1]))
        self.spans.append(Span(start, end, node.id, node.type, True))

    def _here(self) -> Position:
        return len(self.lines) + 1, self._column

    def _mark(self, node: Node | None, start: Position) -> None:
        if node:
            self.spans.append(Span(start, self._here(), node.id, node.type, False))

    def _put(self, text: str) -> None:
        self._row.append(text)
        self._column += len(text)

    def _end_line(self) -> None:
        self.lines.append("".join(self._row))
        self._row, self._column = [], 0

    def _break(self, level: int) -> None:
        self._end_line()
        self._put(_INDENT * level)

    def _flat(self, code: Code | str) -> None:
        pending: list[Code | str | tuple[Node, Position]] = [code]
        while pending:
            piece = pending.pop()
            if isinstance(piece, str):
                self._put(piece)
            elif isinstance(piece, tuple):
                self._mark(*piece)
            else:
                if piece.node:
                    pending.append((piece.node, self._here()))
                last = len(piece.parts) - 1
                for n in range(last, -1, -1):
                    pending.append(piece.parts[n])
                    if piece.layout == "chain" and n:
                        pending.append(" ")
                    elif piece.layout != "row" and 1 < n < last:
                        pending.append(", ")

    def _fit(self, code: Code | str, level: int, after: int, enclosed: bool, depth: int) -> None:
        """Writes code, broken into lines if it is too wide. `after` is the width of what must
        follow on its last line, and `enclosed` says that brackets are open around it."""
        if (
            isinstance(code, str)
            or self._column + code.width + after <= WIDTH
            or depth > MAX_BREAKS
        ):
            self._flat(code)
        elif code.layout == "chain" and not enclosed:
            self._brackets(Code("(", code, ")", layout="group"), level, depth)
        else:
            start = self._here()
            if code.layout == "chain":
                self._chain(code, level, after, depth + 1)
            elif code.layout == "row":
                self._parts(code, level, after, enclosed, depth + 1)
            else:
                self._brackets(code, level, depth + 1)
            self._mark(code.node, start)

    def _parts(self, code: Code, level: int, after: int, enclosed: bool, depth: int) -> None:
        """Writes the parts of a `row`, and prefers to break the last one that can be broken."""
        parts = code.parts
        for n, part in enumerate(parts):
            rest = 0
            for later in parts[n + 1 :]:
                if isinstance(later, Code) and later.layout != "row" and len(later.parts) > 2:
                    rest += 1
                    break
                rest += len(later) if isinstance(later, str) else later.width
            else:
                rest += after
            self._fit(part, level, rest, enclosed, depth)

    def _chain(self, code: Code, level: int, after: int, depth: int) -> None:
        last = len(code.parts) - 1
        for n, part in enumerate(code.parts):
            rest = after if n == last else 0
            if n % 2:
                self._break(level)
                self._put(f"{part} ")
            elif (
                isinstance(part, Code)
                and (part.layout, part.binds) == ("chain", code.binds)
                and depth <= MAX_BREAKS
            ):
                start = self._here()
                self._chain(part, level, rest, depth + 1)
                self._mark(part.node, start)
            else:
                self._fit(part, level, rest, True, depth)

    def _brackets(self, code: Code, level: int, depth: int) -> None:
        opening, *items, closing = code.parts
        self._flat(opening)
        inside = len(_INDENT) * (level + 1) + code.width - 2
        if code.layout == "group" or (code.layout == "arguments" and len(items) == 1):
            self._break(level + 1)
            self._fit(items[0], level + 1, 0, True, depth)
        elif items and code.layout == "arguments" and inside <= WIDTH:
            self._break(level + 1)
            self._flat(Code("", *items, "", layout="arguments"))
        else:
            for item in items:
                self._break(level + 1)
                self._fit(item, level + 1, 1, True, depth)
                self._put(",")
        if items:
            self._break(level)
        self._flat(closing)
