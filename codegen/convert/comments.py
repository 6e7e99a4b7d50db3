"""Putting each comment of a file on the block that it is about, or else on the workspace."""

import codecs
import io
import re
import tokenize
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from codegen.emit.comments import from_python
from codegen.sourcemap import Position
from codegen.tree import DECLARE, Node, Workspace

_LAYOUT = (tokenize.NL, tokenize.INDENT, tokenize.DEDENT)
_CODING = re.compile(r"#.*?coding[:=][ \t]*([-\w.]+)")


@dataclass
class _Comment:
    line: int
    column: int
    row: str


@dataclass
class _Statement:
    """A line of Python, with those that continue it. The end of the file counts as one."""

    first: int = 0
    last: int = 0
    column: int = 0
    opens: bool = False
    """It ends in a colon."""
    above: list[_Comment] = field(default_factory=list)
    within: list[_Comment] = field(default_factory=list)


class Comments:
    """The comments of a file that Python has parsed."""

    def __init__(self, text: str) -> None:
        self._text = text

    def on(self, line: int) -> bool:
        """Whether the statement that begins on this line has a comment above it or beside it."""
        return line in self._commented

    @cached_property
    def _commented(self) -> set[int]:
        return {each.first for each in self._statements if each.above or each.within}

    @cached_property
    def _statements(self) -> list[_Statement]:
        if "#" not in self._text:
            return []
        statements = [_Statement()]
        # Without its margins, since `tokenize` judges odd indents otherwise than Python does.
        lines = self._text.split("\n")
        flush = "\n".join(line.lstrip(" \t\f") for line in lines)
        with suppress(tokenize.TokenError):
            for kind, word, (line, column), *_ in tokenize.generate_tokens(
                io.StringIO(flush).readline
            ):
                now = statements[-1]
                if kind == tokenize.COMMENT:
                    if now.first:
                        now.within.append(_Comment(line, column, from_python(word)))
                    elif not _is_for_a_tool(word, line):
                        margin = _margin(lines[line - 1])
                        now.above.append(_Comment(line, margin, from_python(word)))
                elif kind in (tokenize.NEWLINE, tokenize.ENDMARKER):
                    if now.first:
                        now.last = line
                        statements.append(_Statement())
                elif kind not in _LAYOUT:
                    now.opens = word == ":"
                    if not now.first:
                        now.first, now.column = line, _margin(lines[line - 1])
        return statements

    def attach(self, workspace: Workspace, places: Mapping[str, Position]) -> None:
        placer = _Placer()
        blocks = _first_blocks(workspace, places) if self._statements else {}
        for statement in self._statements:
            lines = range(statement.first, statement.last + 1)
            found = [blocks[line] for line in lines if line in blocks]
            placer.read(statement, min(found, key=lambda each: each[0])[1] if found else None)
        for node, rows in placer.rows.items():
            node.comment = "\n".join([*rows, node.comment]).strip()
        loose = filter(None, map(str.strip, placer.loose))
        workspace.comments = tuple(sorted([*workspace.comments, *loose]))


def _margin(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t\f"))].rpartition("\f")[2].expandtabs())


def _is_for_a_tool(comment: str, line: int) -> bool:
    """Whether a comment is about the file, as the compiler's own `noqa` lines are."""
    if line <= 2 and (coding := _CODING.match(comment)):
        with suppress(LookupError):
            return bool(codecs.lookup(coding[1]))
    return comment.startswith("# ruff: noqa") or (line == 1 and comment.startswith("#!"))


def _first_blocks(
    workspace: Workspace, places: Mapping[str, Position]
) -> dict[int, tuple[bool, Node]]:
    """The outermost block of each line, and whether it is a value in a socket. A line such as
    `elif x:` has only values."""
    # Declarations and idle blocks have no line.
    nodes = [node for node in workspace.nodes() if node.type != DECLARE and not node.spec.idle]
    values = {value for node in nodes for value in node.values.values()}
    blocks: dict[int, tuple[bool, Node]] = {}
    for node in sorted(nodes, key=values.__contains__):
        blocks.setdefault(places[node.id][0], (node in values, node))
    return blocks


class _Placer:
    """Goes down the file, and gives each comment to a block."""

    def __init__(self) -> None:
        self.rows: dict[Node, list[str]] = defaultdict(list)
        self.loose: list[str] = []
        self._open: list[tuple[int, Node]] = []
        """The last block at each indent that has not ended, from the outermost."""
        self._waiting: list[_Comment] = []
        """The comments on a line such as `else:`, which go to the first block below it."""

    def read(self, statement: _Statement, node: Node | None) -> None:
        above = statement.above
        if not statement.first:
            self._close(above, 0)
            return
        # A comment that is indented further than the next line ends the block above it.
        ending = next((n for n, c in enumerate(above) if c.column <= statement.column), len(above))
        if self._open and self._open[-1][0] > statement.column:
            self._close(above[:ending], statement.column + 1)
            above = above[ending:]
        if node and (node.spec.top or not self._open) and not statement.column:
            paragraphs = _paragraphs(above)
            above = paragraphs.pop() if above and above[-1].line + 1 == statement.first else []
            for each in paragraphs:
                self._give(None, each)

        comments, self._waiting = [*self._waiting, *above, *statement.within], []
        while self._open and self._open[-1][0] > statement.column:
            self._open.pop()
        if statement.opens and (node is None or (node.output and self._open)):
            self._waiting = comments
        elif node:
            self._give(node, comments)
            if self._open and self._open[-1][0] == statement.column:
                self._open.pop()
            self._open.append((statement.column, node))
        else:
            holders = [each for column, each in self._open if column < statement.column]
            for paragraph in _paragraphs(comments):
                self._give(holders[-1] if holders else None, paragraph)

    def _close(self, comments: list[_Comment], least: int) -> None:
        """Gives comments that nothing follows to the last block at their indent."""
        for paragraph in _paragraphs(comments):
            indent = max(least, paragraph[0].column)
            before = [node for column, node in self._open if indent and column <= indent]
            self._give(before[-1] if before else None, paragraph)

    def _give(self, node: Node | None, comments: list[_Comment]) -> None:
        rows = [each.row for each in comments]
        if node is None:
            self.loose.append("\n".join(rows))
        elif rows:
            self.rows[node] += rows


def _paragraphs(comments: list[_Comment]) -> list[list[_Comment]]:
    """Splits comments at the empty lines between them."""
    paragraphs: list[list[_Comment]] = []
    for each in comments:
        if not paragraphs or paragraphs[-1][-1].line + 1 != each.line:
            paragraphs.append([])
        paragraphs[-1].append(each)
    return paragraphs
