"""One-block changes to a workspace: the slips that a check of a draft must not call harmless."""

import json
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from codegen import Compiled, CompileError, compile_workspace
from codegen.canonical import blocks_in

KINDS = ("operator", "number", "text", "removed")

_OPERATORS = {
    ("logic_compare", "OP"): ("EQ", "NEQ", "LT", "LTE", "GT", "GTE"),
    ("logic_operation", "OP"): ("AND", "OR"),
    ("logic_boolean", "BOOL"): ("TRUE", "FALSE"),
    ("math_arithmetic", "OP"): ("ADD", "MINUS", "MULTIPLY", "DIVIDE"),
    ("math_round", "OP"): ("ROUND", "ROUNDUP", "ROUNDDOWN"),
    ("controls_flow_statements", "FLOW"): ("BREAK", "CONTINUE"),
    ("usher_duration", "UNIT"): ("seconds", "minutes", "hours", "days"),
}
_TEXTS = {
    "text": "TEXT",
    "usher_first_value": "NAME",
    "usher_json_field": "PATH",
    "usher_once": "NAME",
    "usher_recall": "NAME",
    "usher_remember": "NAME",
}
"""The field of each block in which an author types a text that is more than a reason."""


class Mutation(NamedTuple):
    kind: str
    """One of `KINDS`."""
    block: str
    """The id of the block that was changed or removed."""
    change: str
    """Such as `logic_compare GTE to LT`. With `block`, it names the mutation."""
    compiled: Compiled
    """The handler after the change. Its `text` is the workspace."""

    def __str__(self) -> str:
        return f"{self.compiled.queue} {self.block}: {self.change}"


def mutations(handler: Compiled, seed: int | None = None) -> Iterator[Mutation]:
    """Each one-block change that compiles, to other Python. Every block must have an id.

    With a seed they come shuffled, and each is compiled only when it is asked for, so
    `islice(mutations(handler, seed), 5)` is a cheap sample.
    """
    edits = list(_edits(handler.text))
    if seed is not None:
        Random(f"{seed} {handler.queue}").shuffle(edits)
    for kind, block_id, field, value in edits:
        workspace = json.loads(handler.text)
        block = next(each for each in blocks_in(workspace["blocks"]) if each["id"] == block_id)
        if kind == "removed":
            change = f"{block['type']} removed"
            _remove(workspace, block)
        else:
            change = f"{block['type']} {block['fields'][field]!r} to {value!r}"
            block["fields"][field] = value
        try:
            compiled = compile_workspace(json.dumps(workspace), handler.contract)
        except CompileError:
            continue
        if compiled.queue and compiled.python != handler.python:
            yield Mutation(kind, block_id, change, compiled)


def _edits(workspace):
    """Each change as its kind, its block's id, and the field with its new value."""
    blocks = list(blocks_in(json.loads(workspace)["blocks"]))
    # Texts are compared with listed values, and the compiler refuses one that is not listed.
    texts = dict.fromkeys(each["fields"]["TEXT"] for each in blocks if each["type"] == "text")
    for block in blocks:
        yield "removed", block["id"], None, None
        for field, now in block.get("fields", {}).items():
            if (block["type"], field) in _OPERATORS:
                kind, values = "operator", _OPERATORS[block["type"], field]
            elif type(now) in (int, float):
                kind, values = "number", (now + 1, now - 1, 1, now * 10_000)
            elif _TEXTS.get(block["type"]) == field:
                kind, values = "text", (f"{now}x", *(texts if block["type"] == "text" else ()))
            else:
                continue
            yield from ((kind, block["id"], field, v) for v in dict.fromkeys(values) if v != now)


def _remove(workspace, block):
    """Deletes a block as the editor does: with all that it holds, and the stack closes up."""
    tops = workspace["blocks"]["blocks"]
    tops[:] = [each for each in tops if each is not block]
    for parent in list(blocks_in(workspace["blocks"])):
        for holder in (parent, parent.get("inputs", {})):
            for name, socket in list(holder.items()):
                if isinstance(socket, dict) and socket.get("block") is block:
                    del socket["block"]
                    socket.update(block.get("next", {}))
                    if not socket:
                        del holder[name]
