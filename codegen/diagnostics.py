"""What the compiler tells an author: where, what, and what next."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

from codegen.tree import Node

Severity = Literal["error", "mistake", "warning"]
"""An error stops the compilation. A mistake is one that released workspaces may have: it compiles
and runs, commands warn of it, and the editor treats it as an error."""

_MAX_SUGGESTIONS = 100


def printable(text: str) -> str:
    """The text with escapes in place of all that could break a line or steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quoted(text: object) -> str:
    """Someone's text, fit to stand in a message."""
    shown = str(text)
    return f'"{printable(shown[:80])}{"..." if len(shown) > 80 else ""}"'


def name_block(label: str, block_type: str, block_id: str) -> str:
    """A block as messages name it: `block "defer" (TYPE, id b7)`."""
    details = [block_type] if block_type and block_type != label else []
    if block_id:
        details.append(f"id {printable(block_id[:80])}")
    return f"block {quoted(label)}" + (f" ({', '.join(details)})" if details else "")


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    message: str
    suggestion: str = ""
    block_id: str = ""
    block_label: str = ""
    """Empty when the problem is with the whole file."""
    block_type: str = ""
    never_runs: bool = False
    """It warns of a block that no pass can reach."""
    line: int = 0
    """For a problem in Python that someone wrote: its line, from 1. Otherwise 0."""
    column: int = 0
    """Its column in that line, in characters from 0."""

    def for_editor(self) -> "Diagnostic":
        return replace(self, severity="error") if self.severity == "mistake" else self

    def __str__(self) -> str:
        parts = [] if self.severity == "error" else ["warning"]
        if self.line:
            parts.insert(0, f"line {self.line}")
        elif self.block_label:
            parts.append(name_block(self.block_label, self.block_type, self.block_id))
        return ": ".join([*parts, f"{self.message} {self.suggestion}".rstrip()])


class CompileError(Exception):
    """The workspace has errors. `diagnostics` has all of them, and then its warnings."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))

    def report(self, source: object) -> str:
        """One line for each diagnostic, led by the file that it is about."""
        # Two in one line of Python may differ only by their columns, which are not shown.
        lines = (f"{source}: {each}" for each in self.diagnostics)
        return "\n".join(dict.fromkeys(lines) if any(e.line for e in self.diagnostics) else lines)


def refuse(message: str, suggestion: str = "", *, line: int = 0, column: int = 0) -> CompileError:
    """An error that stops the reading of the whole file."""
    return CompileError([Diagnostic("error", message, suggestion, line=line, column=column)])


class Problems:
    """Gathers diagnostics, so that an author sees them all at once."""

    def __init__(self) -> None:
        self.errors: list[Diagnostic] = []
        self.mistakes: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []

    def error(self, node: Node, message: str, suggestion: str = "") -> None:
        self.errors.append(Diagnostic("error", message, suggestion, node.id, node.label, node.type))

    def warn(self, node: Node, message: str, suggestion: str = "") -> None:
        self.warnings.append(
            Diagnostic("warning", message, suggestion, node.id, node.label, node.type)
        )

    def mistake(self, node: Node, message: str, suggestion: str) -> None:
        self.mistakes.append(
            Diagnostic("mistake", message, suggestion, node.id, node.label, node.type)
        )

    def never_runs(self, node: Node, why: str, suggestion: str) -> None:
        message = f"This never runs, because {why}."
        self.warnings.append(
            Diagnostic(
                "warning", message, suggestion, node.id, node.label, node.type, never_runs=True
            )
        )

    def did_you_mean(self, wrong: str, known: Iterable[str]) -> str:
        """A suggestion for a wrong name: the closest known one, or all of them if they are few."""
        # Finding a close match is slow, and nobody reads the suggestions of so many errors.
        if len(self.errors) >= _MAX_SUGGESTIONS:
            return ""
        options = {name.casefold(): name for name in sorted(known)[:500]}
        if close := get_close_matches(wrong[:80].casefold(), options, n=1):
            return f"Did you mean {quoted(options[close[0]])}?"
        if 0 < len(options) <= 8:
            return f"Choose from {', '.join(map(quoted, options.values()))}."
        return ""

    def raise_errors(self) -> None:
        if self.errors:
            raise CompileError([*self.errors, *self.mistakes, *self.warnings])
