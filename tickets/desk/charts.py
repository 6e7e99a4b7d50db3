"""The geometry of a chart of stacked columns, which a template draws as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

WIDTH, HEIGHT = 560, 200
LEFT, TOP, BOTTOM = 52, 10, 24
MOST_LABELS = 7
WIDEST_COLUMN = 56


@dataclass(frozen=True)
class Part:
    """One block of a column."""

    count: int
    title: str
    url: str
    tone: int = 0


def highest_mark(*charts: Sequence[Sequence[Part]]) -> int:
    """A round, even number that no column passes. Charts that share it can be compared."""
    most = max(sum(part.count for part in column) for chart in charts for column in chart)
    power = 10 ** (len(str(most)) - 1)
    return next(n * power for n in (2, 4, 6, 8, 10) if n * power >= most)


def chart(labels: Sequence[str], columns: Sequence[Sequence[Part]], top: int) -> dict[str, Any]:
    floor, pitch = HEIGHT - BOTTOM, (WIDTH - LEFT) / len(columns)
    scale, width = (floor - TOP) / top, min(0.8 * pitch, WIDEST_COLUMN)
    middles = [LEFT + pitch * (n + 0.5) for n in range(len(columns))]
    blocks = []
    for middle, column in zip(middles, columns, strict=True):
        y = float(floor)
        for part in (part for part in column if part.count):
            height = max(part.count * scale, 2)  # One among thousands can still be seen.
            y -= height
            box = (middle - width / 2, y, width, height)
            blocks.append((part, *(round(each, 1) for each in box)))
    labelled = list(zip(map(round, middles), labels, strict=True))
    return {
        "width": WIDTH,
        "height": HEIGHT,
        "left": LEFT,
        "blocks": blocks,
        "marks": [(round(floor - n * scale), f"{n:,}") for n in (0, top // 2, top)],
        "labels": labelled[:: math.ceil(len(labels) / MOST_LABELS)],
    }
