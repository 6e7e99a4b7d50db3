"""How much room text takes. The viewer's font is unknown, so widths err on the wide side."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

from codegen.diagrams.words import shorten

LINE_HEIGHT = 15
_MAX_LINE = 140
"""The most characters in a line. A longer one is cut, and stays whole in the shape's notes."""
_PIECES = re.compile(r"[^ -]*[ -]|[^ -]+")
_SYLLABLES = re.compile(r"[^_.]*[_.]|[^_.]+")


@dataclass(frozen=True)
class Lettering:
    """A text that has been wrapped to a width."""

    text: str
    """The text with a line break in each word that is too wide, which viewers cut anywhere."""
    lines: list[str]
    width: int

    @property
    def height(self) -> int:
        return len(self.lines) * LINE_HEIGHT


def shortened(text: str) -> list[str]:
    return [shorten(line, _MAX_LINE) for line in text.split("\n")] if text else []


def letter(text: str, room: int) -> Lettering:
    """Wraps a text into lines of at most `room` pixels."""
    broken = "\n".join(
        "".join(_broken(piece, room) for piece in _PIECES.findall(line)) for line in shortened(text)
    )
    lines = [
        line.strip()
        for each in broken.split("\n")
        for line in _fill(_PIECES.findall(each), room)
        if line.strip()
    ]
    return Lettering(broken, lines, max(map(width_of, lines), default=0))


def width_of(text: str) -> int:
    return round(sum(map(_width, text)))


@cache
def _width(char: str) -> float:
    if unicodedata.east_asian_width(char) in "WF" or char in "mwMW@%&…":
        return 12
    if char in " iljtfr.,:;'|!()[]-":
        return 4.2
    return 7.3 if char.islower() or char == "_" else 8.6


def _broken(word: str, room: int) -> str:
    if width_of(word.rstrip()) <= room:
        return word
    parts = [
        part
        for syllable in _SYLLABLES.findall(word)
        for part in (syllable if width_of(syllable.rstrip()) > room else [syllable])
    ]
    return "\n".join(_fill(parts, room))


def _fill(pieces: list[str], room: int) -> list[str]:
    lines = [""]
    for piece in pieces:
        if lines[-1] and width_of((lines[-1] + piece).rstrip()) > room:
            lines.append("")
        lines[-1] += piece
    return lines
