"""A workspace as the merge sees it: the blocks that make Python, each beside its saved form."""

from collections.abc import Iterator
from typing import Any

from blocks.catalogue import CATALOGUE
from codegen.canonical import blocks_in
from codegen.compiler import Compiled
from codegen.pairing import Block, give_shapes
from codegen.tree import CALLS, PLACE, Node, Workspace

_HANDLER = next(each for each in CATALOGUE.values() if each.starts == "handler")

Json = dict[str, Any]
Slot = tuple[Block, str]
"""A block, and the name of one of its inputs."""


def member(holder: Any, key: str) -> Json:
    """An object in saved JSON, which may be missing or damaged."""
    found = holder.get(key) if isinstance(holder, dict) else None
    return found if isinstance(found, dict) else {}


class Drawing:
    """Drawings to be compared must share `shapes`. Every block in `data` has its own id."""

    def __init__(
        self,
        data: Json,
        workspace: Workspace,
        compiled: Compiled | None,
        shapes: dict[object, int],
    ) -> None:
        self.data = data
        self.plain = workspace.root is None
        self.python = compiled.python if compiled else ""
        self.spans = compiled.source_map.spans if compiled else ()
        self.indents = {span.block_id: span.start[1] for span in self.spans if span.statement}
        self.saved = {each["id"]: each for each in blocks_in(data.get("blocks"))}
        self.blocks: list[Block] = []
        """In reading order."""
        self.slots: dict[Block, Slot] = {}
        self._calls: dict[Block, Block] = {}
        """An outside call with only its first branch is written with that branch below it, at the
        same indent. So it is here, and this gives the call for each statement of the branch."""
        # A plain program's body gets a holder too, which has no id and is not saved.
        root = workspace.root or Node(_HANDLER, "", stacks={"DO": workspace.body})
        tops = [root, *workspace.clauses, *workspace.functions.values()]
        self.tops = [self._block(node, None) for node in tops]
        give_shapes(self.blocks, shapes)

    def state(self, node: Node) -> str:
        """What a block's mutator has set, however that was saved."""
        saved = member(self.saved.get(node.id), "extraState")
        counted = node.spec.items.key if node.spec.items else "params"
        rest = {k: v for k, v in saved.items() if v and (k != counted or node.type in CALLS)}
        return repr((node.items, node.parameters, list(node.sockets), sorted(rest.items())))

    def calls_around(self, block: Block | None) -> Iterator[Block]:
        """The outside calls that hold a statement without indenting it."""
        while block in self._calls:
            block = self._calls[block]
            yield block

    def _block(self, node: Node, slot: Slot | None) -> Block:
        said = (node.type, node.number, *sorted(node.fields.items()), self.state(node))
        parent = slot[0] if slot else None
        statement = slot[0].statement if slot and slot[1] in slot[0].node.values else node.id
        content = node if node.broken else said
        block = Block(node.id, node.type, node, False, content, parent, statement)
        self.blocks.append(block)
        if slot:
            self.slots[block] = slot
        for name, value in node.values.items():
            block.inputs[name] = [self._block(value, (block, name))]
        for name, stack in node.stacks.items():
            if stack and not is_flat(node):
                block.inputs[name] = list(self._stack(stack, (block, name)))
        return block

    def _stack(self, nodes: list[Node], slot: Slot, call: Block | None = None) -> Iterator[Block]:
        for node in nodes:
            block = self._block(node, slot)
            if call:
                self._calls[block] = call
            yield block
            if is_flat(node):
                yield from self._stack(node.stacks["OK"], slot, block)


def is_flat(node: Node) -> bool:
    """Whether a block is an outside call that handles no error, and so indents nothing."""
    others = (stack for name, stack in node.stacks.items() if name != "OK")
    return node.spec.effect == "call" and "OK" in node.stacks and not any(others)


def is_place(data: object) -> bool:
    """Whether a function's `data` is its place in the Python."""
    return isinstance(data, str) and data.startswith(PLACE)


def is_code(line: str) -> bool:
    """No text spans lines in generated Python, so a line's start tells whether it is a comment."""
    return line.lstrip()[:1] not in ("", "#")


def code_lines(python: str) -> list[str]:
    return list(filter(is_code, python.split("\n")))


def is_statement(block: Block) -> bool:
    return block.statement == block.id
