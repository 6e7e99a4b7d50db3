"""From a file to JSON values."""

import json
import re
from pathlib import Path
from typing import Any

from codegen.diagnostics import CompileError, refuse
from codegen.limits import MAX_BLOCKS, MAX_BYTES

_SPACE = re.compile(r"[ \t\r\n]*")
_COLON = re.compile(r"[ \t\r\n]*:[ \t\r\n]*")
_MAX_LEVELS = 3 * MAX_BLOCKS
# Every number is a double, as it is to Blockly.
_scalar = json.JSONDecoder(parse_int=float).raw_decode


def read_workspace(path: Path | str) -> str:
    """The text of a workspace file, in any encoding that JSON allows."""
    return workspace_text(read_file(path))


def read_file(path: Path | str) -> bytes:
    """As much of a file as it takes to tell that it is too large."""
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise refuse(f"The file cannot be read: {error.strerror}.") from None


def workspace_text(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise _too_large()
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise refuse(
            f"Line {line} is not valid {error.encoding.upper()}.", "Save the file as UTF-8."
        ) from None


def decode(text: str) -> Any:
    if len(text) > MAX_BYTES:
        raise _too_large()
    text = text.removeprefix("\ufeff")
    start = text.lstrip()[:1]
    if not start:
        raise refuse("The file is empty.", "Save the workspace from the editor again.")
    if start == "<":
        raise refuse(
            "This is XML, Blockly's older format; Usher reads its JSON format.",
            "To convert it, import it in the editor and export it again.",
        )
    try:
        return _loads(text)
    except json.JSONDecodeError as error:
        raise refuse(
            f"This is not valid JSON: {error.msg.removesuffix(' at')} "
            f"at line {error.lineno}, column {error.colno}.",
            _likely_cause(text[: error.pos].rstrip()[-1:], text[error.pos : error.pos + 3]),
        ) from None


def _likely_cause(before: str, found: str) -> str:
    if found == "```":
        return "Remove the Markdown fence around it."
    if found.startswith(("//", "/*", "#")):
        return "JSON cannot have comments."
    if before == "," and found.startswith(("}", "]")):
        return "Remove the comma before the closing bracket."
    return "" if found else "The file seems to be cut short."


def _too_large() -> CompileError:
    return refuse(
        f"The workspace is larger than the limit of {MAX_BYTES // 2**20} MiB.",
        "If it is indented, save it without indentation.",
    )


def _skip(text: str, at: int) -> int:
    return _SPACE.match(text, at).end()  # type: ignore[union-attr]


def _loads(text: str) -> Any:
    """`json.loads` without recursion, since each block of a stack nests two levels deeper.

    Raising the recursion limit instead would reach every thread, and could overflow the C stack.
    """
    result: list[Any] = []
    opened: list[Any] = [result]
    at = _skip(text, 0)
    while True:
        parent = opened[-1]
        key = None
        if type(parent) is dict:
            if not text.startswith('"', at):
                raise json.JSONDecodeError("Expecting a name in double quotes", text, at)
            key, at = _scalar(text, at)
            if not (colon := _COLON.match(text, at)):
                raise json.JSONDecodeError("Expecting ':'", text, at)
            at = colon.end()

        char = text[at : at + 1]
        opens = char in ("{", "[")
        value, at = ({} if char == "{" else [], at + 1) if opens else _scalar(text, at)
        if key is None:
            parent.append(value)
        else:
            parent[key] = value
        at = _skip(text, at)
        if opens:
            opened.append(value)
            if len(opened) > _MAX_LEVELS:
                raise refuse(f"The JSON nests deeper than {MAX_BLOCKS:,} blocks could.")
            if not text.startswith("}" if char == "{" else "]", at):
                continue

        while len(opened) > 1 and text.startswith("}" if type(opened[-1]) is dict else "]", at):
            opened.pop()
            at = _skip(text, at + 1)
        if len(opened) == 1:
            if at < len(text):
                raise json.JSONDecodeError("Extra data", text, at)
            return result[0]
        if not text.startswith(",", at):
            raise json.JSONDecodeError("Expecting ',' or a closing bracket", text, at)
        at = _skip(text, at + 1)
