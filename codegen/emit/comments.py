"""An author's comment as lines of Python, and back."""

import re
import textwrap
from collections.abc import Iterator

from codegen.diagnostics import printable
from codegen.emit.page import WIDTH

# A comment that a tool would obey. In quotes it is only text.
_TOOLS = "type|fmt|ruff|flake8|isort|mypy|pylint|pyright|pragma|yapf"
_DIRECTIVE = re.compile(rf"(#\s*)(noqa|(?:{_TOOLS})(?=\s*:))", re.IGNORECASE)
_QUOTED = re.compile(rf'(#\s*)"(noqa|(?:{_TOOLS})(?="\s*:))"', re.IGNORECASE)


def rows(words: str, indent: int) -> Iterator[str]:
    """A comment's text, wrapped for a line with this indent."""
    width = max(40, WIDTH - indent - 2)
    for row in words.strip().splitlines():
        text = _readable(row.expandtabs(4)).rstrip()
        if len(text) <= width:
            yield text
        else:
            yield from textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def as_python(row: str) -> str:
    return _DIRECTIVE.sub(r'\1"\2"', f"# {row}".rstrip())


def from_python(comment: str) -> str:
    """The row that `as_python` writes as this comment."""
    return _QUOTED.sub(r"\1\2", comment)[1:].removeprefix(" ").rstrip()


def as_read_back(words: str) -> str:
    """What is left of a comment after the way to Python and back. Comments that are sorted by this
    keep their order on that way."""
    return "\n".join(from_python(as_python(row)) for row in rows(words, 0))


def _readable(comment: str) -> str:
    """A comment's text, safe to print. Odd spaces become plain ones. Joiners stay, since Persian
    and emoji are spelt with them."""
    spaced = re.sub(r"\s", " ", comment)
    return re.sub("[^\u200c\u200d]+", lambda run: printable(run[0]), spaced)
