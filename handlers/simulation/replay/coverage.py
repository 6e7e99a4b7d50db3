"""The blocks in which a draft differs from the active version, and which of them a pass reaches."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from codegen import Compiled, compile_workspace, respelled
from codegen.canonical import with_ids
from codegen.changes import Change, Kind, changes, shortened
from codegen.tree import Node
from handlers.runtime.hooks import traceable


class ChangedBlock(Struct, frozen=True):
    """A block that differs, and that is part of a handler: a disabled or loose one is not."""

    id: str
    kind: Kind
    version: Literal["draft", "active"]
    """The version that `id` and `line` belong to. It is the draft, unless that lacks the block."""
    words: str
    line: int
    code: str
    """The line of Python."""
    within: str | None = None
    """The id of the block that holds it, if the two were added or removed together."""


class Versions:
    """A draft and the active version, if there is one, with an id on each block."""

    def __init__(self, draft: Compiled, active: Compiled | None) -> None:
        self.draft, self.active = _with_ids(draft), active and _with_ids(active)
        self.blocks: list[ChangedBlock] = []
        """The draft's in reading order, and then the removed ones."""
        self.signs: dict[str, dict[str, set[int]]] = {"draft": {}, "active": {}}
        """For each version, the blocks to trace. Each leads to the positions in `blocks` of those
        that a pass has reached if it is in the trace."""
        trees = [
            _Tree("draft", self.draft),
            *([_Tree("active", self.active)] if self.active else []),
        ]
        for change in changes(self.active.text if self.active else "", self.draft.text):
            for tree, id in zip(trees, (change.new, change.old), strict=False):
                if node := tree.nodes.get(id or ""):
                    signs = self.signs[tree.version].setdefault(tree.sign_of(node), set())
                    signs.add(len(self.blocks))
                    self.blocks.append(tree.described(node, change))
                    break


def _with_ids(handler: Compiled) -> Compiled:
    text = with_ids(respelled(handler.text, handler.contract))
    return handler if text == handler.text else compile_workspace(text, handler.contract)


class _Tree:
    """One version's blocks, by their ids."""

    def __init__(self, version: Literal["draft", "active"], handler: Compiled) -> None:
        self.version = version
        self.nodes = {node.id: node for node in handler.analysis.workspace.nodes()}
        self._holders = {
            part: node
            for node in self.nodes.values()
            for parts in (node.values.values(), *node.stacks.values())
            for part in parts
        }
        self._traceable = traceable(handler)
        self._lines = {span.block_id: span.start[0] for span in handler.source_map.spans}
        self._python = handler.python.split("\n")

    def sign_of(self, node: Node) -> str:
        """The block whose visit shows that this one ran. A value that has no Python of its own,
        such as a loop's last number, runs with the block that holds it."""
        return next(
            (each.id for each in self._outwards(node) if each.id in self._traceable), node.id
        )

    def described(self, node: Node, change: Change) -> ChangedBlock:
        line = self._lines.get(self.sign_of(node), 1)
        code = shortened(self._python[line - 1].strip())
        holder = self._holders.get(node) if change.inner else None
        within = holder.id if holder else None
        return ChangedBlock(node.id, change.kind, self.version, change.words, line, code, within)

    def _outwards(self, node: Node) -> Iterator[Node]:
        """A block, and those that hold it, as far as its statement."""
        yield node
        while (holder := self._holders.get(node)) and node in holder.values.values():
            yield (node := holder)
