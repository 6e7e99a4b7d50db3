"""The one way that Usher writes a workspace, so that a small change is a small diff.

Keys have a fixed order, and a stack's blocks stand at one indent. Indenting each `next`, as JSON
usually is, would move every line below an inserted block, and grow with the square of the stack.
"""

import json
import math
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from codegen.limits import MAX_BYTES
from codegen.reading import decode

_FIRST = ("languageVersion", "type", "name", "id", "x", "y", "blocks")
_LAST = ("extraState", "icons", "fields", "inputs", "shadow", "block", "ELSE", "next")
_RANKS = {key: n - len(_FIRST) for n, key in enumerate(_FIRST)}
_RANKS |= {key: n + 1 for n, key in enumerate(_LAST)}
_MAX_INDENT = 40
_SURROGATE = re.compile("[\ud800-\udfff]")
_encode = json.JSONEncoder(ensure_ascii=False).encode


def canonical(text: str) -> str:
    """A workspace in the canonical form, with unknown keys kept. Raises `CompileError` if the text
    is not JSON."""
    return write(decode(text))


def with_ids(text: str) -> str:
    """The workspace with a unique id on every block. A file may lack ids, but drawing a pass's path
    needs them."""
    data = decode(text)
    give_ids(data)
    return write(data)


def give_ids(data: dict[str, Any]) -> bool:
    """Gives each block of a decoded workspace its own id. Returns whether any had none."""
    blocks = list(blocks_in(data.get("blocks")))
    taken = {block["id"] for block in blocks if isinstance(block.get("id"), str)}
    fresh = (name for n in count(1) if (name := f"block-{n}") not in taken)
    seen = {""}
    for block in blocks:
        if not isinstance(block.get("id"), str) or block["id"] in seen:
            block["id"] = next(fresh)
        seen.add(block["id"])
    return len(taken - {""}) < len(blocks)


def blocks_in(section: Any) -> Iterator[dict[str, Any]]:
    """Every block in a workspace's "blocks", disabled ones and shadows too."""
    values = [section]
    for value in values:
        if isinstance(value, list):
            values += value
        elif isinstance(value, dict):
            if "type" in value:
                yield value
            values += (value.get(key) for key in ("blocks", "next", "block", "shadow"))
            if isinstance(value.get("inputs"), dict):
                values += value["inputs"].values()


def write(data: Any) -> str:
    """A JSON value as canonical text. A long stack nests too deeply for recursion, so `todo` holds
    what is left: text to write, and values to open."""
    out: list[str] = []
    todo: list[str | tuple[Any, int]] = ["\n", (data, 0)]
    while todo:
        item = todo.pop()
        if isinstance(item, str):
            out.append(item)
        else:
            todo += reversed(list(_pieces(*item)))
    return "".join(out)


def write_within_limit(data: Any) -> str:
    """Canonical text, unless its indents would make it too large to be read."""
    text = write(data)
    return text if len(text.encode()) <= MAX_BYTES else re.sub(r"\n *", "", text)


def _pieces(value: Any, depth: int) -> Iterator[str | tuple[Any, int]]:
    if not value or not isinstance(value, dict | list):
        yield _scalar(value)
        return
    brackets = "{}" if isinstance(value, dict) else "[]"
    yield brackets[0]
    members = sorted(value.items(), key=_order) if isinstance(value, dict) else enumerate(value)
    # The brackets of a whole stack close on one line.
    closed = False
    for n, (key, member) in enumerate(members):
        name = f"{_scalar(key)}: " if isinstance(key, str) else ""
        comma = "," * bool(n)
        connection = isinstance(member, dict) and list(member) == ["block"]
        if connection and key == "next" and isinstance(member["block"], dict):
            yield from (f'{comma}{_line(depth)}"next": {{"block": ', (member["block"], depth))
            yield "}"
            closed = True
        elif connection:
            yield f'{comma}{_line(depth + 1)}{name}{{"block": '
            yield from ((member["block"], depth + 1), "}")
        elif isinstance(member, str):
            yield f"{comma}{_line(depth + 1)}{name}{_scalar(member)}"
        else:
            yield from (f"{comma}{_line(depth + 1)}{name}", (member, depth + 1))
    yield brackets[1] if closed else _line(depth) + brackets[1]


def _line(depth: int) -> str:
    return "\n" + "  " * min(depth, _MAX_INDENT)


def _order(member: tuple[str, Any]) -> tuple[int, int, str, bool, str]:
    """The sort key of an object's member. Inputs are in reading order: IF0, DO0, IF1, DO1, ELSE."""
    key = member[0]
    stem = key.rstrip("0123456789")
    number = key[len(stem) :]
    return _RANKS.get(key, 0), len(number), number, stem == "DO", key


def _scalar(value: Any) -> str:
    if isinstance(value, float):
        # Python reads NaN and Infinity, which a browser does not.
        if math.isnan(value):
            return "null"
        if math.isinf(value):
            return "1e999" if value > 0 else "-1e999"
        if value.is_integer() and abs(value) <= 2**53:
            return str(int(value))
    text = _encode(value)
    return text if text.isascii() else _SURROGATE.sub(lambda m: f"\\u{ord(m[0]):x}", text)
