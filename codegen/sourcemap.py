"""Which block each piece of the generated Python came from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

Position = tuple[int, int]
"""A line, from 1, and a column in characters, from 0."""


class Span(NamedTuple):
    """The stretch of Python that one block produced."""

    start: Position
    end: Position
    block_id: str
    block_type: str
    statement: bool
    """The span covers whole lines: a statement and all that is nested in it."""


@dataclass(frozen=True)
class SourceMap:
    spans: tuple[Span, ...]
    """Innermost first: each span comes before those that contain it."""

    def around(self, start: Position, end: Position) -> Iterator[Span]:
        """The spans that contain this range, from the innermost."""
        return (span for span in self.spans if span.start <= start and end <= span.end)

    def block_at(self, line: int) -> str | None:
        """The id of the innermost statement on this line."""
        for span in self.spans:
            if span.statement and span.start[0] <= line <= span.end[0]:
                return span.block_id
        return None

    def lines_of(self, block_id: str) -> range:
        for span in self.spans:
            if span.block_id == block_id:
                return range(span.start[0], span.end[0] + 1)
        return range(0)
