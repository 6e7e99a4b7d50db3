"""Guessing which block of an old workspace became which block of a new one."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from blocks.model import Stack, Value
from codegen.aligning import matches
from codegen.canonical import with_ids, write
from codegen.diagnostics import Problems
from codegen.parser import BlockReader, is_disabled, parse
from codegen.reading import decode
from codegen.tree import Node


@dataclass(slots=True, eq=False)
class Block:
    """A block that shows on the canvas. Unlike a `Node`, it may be disabled or stand loose."""

    id: str
    type: str
    node: Node
    """Its own fields, without the blocks that it holds."""
    disabled: bool
    content: Hashable
    """Its type, its fields, and what its mutator has set."""
    parent: "Block | None"
    statement: str
    """The id of the statement that it is, or is a value in."""
    inputs: dict[str, list["Block"]] = field(default_factory=dict)
    """What each filled input holds. The first block of a loose stack holds the rest as "next"."""
    shape: int = 0
    """The same for two blocks that are alike with all that they hold."""


Pairs = dict[Block, Block]
"""Each old block's new partner, and each new block's old one."""

Key = Callable[[Block], Hashable]
_CLOSEST_FIRST: tuple[Key, ...] = (attrgetter("shape"), attrgetter("content"), attrgetter("type"))


def read_blocks(text: str, shapes: dict[object, int]) -> list[Block]:
    """A workspace's blocks in reading order. Workspaces to be compared must share `shapes`."""
    if not text:
        return []
    parse(text, Problems())  # It refuses what is no workspace, or is past a limit.
    data = decode(with_ids(text))
    reader, blocks = BlockReader(data), []
    tops = (data.get("blocks") or {}).get("blocks", [])
    pending: list[tuple[dict[str, Any], Block | None, str]] = [(t, None, "") for t in tops[::-1]]
    while pending:
        saved, parent, name = pending.pop()
        block = _block(reader, saved, parent)
        blocks.append(block)
        if parent:
            parent.inputs.setdefault(name, []).append(block)
        if below := connected(saved.get("next")):
            pending.append((below, parent, name) if parent else (below, block, "next"))
        if isinstance(inputs := saved.get("inputs"), dict):
            held = ((connected(inputs[key]), key) for key in reversed(inputs))
            pending += ((each, block, key) for each, key in held if each)
    give_shapes(blocks, shapes)
    return blocks


def give_shapes(blocks: list[Block], shapes: dict[object, int]) -> None:
    for block in reversed(blocks):
        parts = sorted((key, *(b.shape for b in stack)) for key, stack in block.inputs.items())
        block.shape = shapes.setdefault((block.content, block.disabled, *parts), len(shapes))


def connected(connection: Any) -> dict[str, Any] | None:
    """The block that shows in an input or a `next`."""
    held = isinstance(connection, dict) and (connection.get("block") or connection.get("shadow"))
    return held if isinstance(held, dict) else None


def _block(reader: BlockReader, saved: dict[str, Any], parent: Block | None) -> Block:
    node, state = reader.read(saved), saved.get("extraState")
    content: Hashable
    if node.broken:
        content = write([saved.get("type"), saved.get("fields"), state])
    else:
        has_else = isinstance(state, dict) and bool(state.get("hasElse"))
        mutation = (node.items, node.parameters, has_else, *node.sockets)
        content = (node.type, node.number, *sorted(node.fields.items()), mutation)
    statement = parent.statement if parent and node.output else node.id
    return Block(node.id, node.type, node, is_disabled(saved), content, parent, statement)


def pair(
    before: list[Block], after: list[Block], *, by_id: bool, known: Pairs | None = None
) -> Pairs:
    """Pair blocks by their ids if asked, then those that are alike and have no double, and then
    whatever is similar within blocks that are paired."""
    pairs = dict(known or {})
    if by_id:
        pair_in_turn(pairs, before, after, attrgetter("id", "type"))
    old_tops, new_tops = ([b for b in side if b.parent is None] for side in (before, after))
    pair_in_turn(pairs, old_tops, new_tops, attrgetter("shape"))
    pair_in_turn(pairs, _singular(before), _singular(after), attrgetter("shape"))
    for key in _CLOSEST_FIRST:
        pair_in_turn(pairs, old_tops, new_tops, key)
    pair_within(pairs, after)
    return pairs


def pair_within(pairs: Pairs, after: list[Block]) -> None:
    """Pair what is similar within blocks that are paired."""
    # A block comes before those that it holds, so this reaches the pairs that it makes.
    for block in after:
        if old := pairs.get(block):
            former = former_inputs(old, block)
            for name, stack in block.inputs.items():
                _pair_stacks(pairs, old.inputs.get(former.get(name, name), []), stack)


def former_inputs(old: Block, new: Block) -> dict[str, str]:
    """The name that each repeated input had before an item or a branch was added or removed, or ""
    if it is new."""
    if old.type != new.type or old.node.items == new.node.items:
        return {}
    stems = [p.name for p in new.node.spec.parts if isinstance(p, Value | Stack) and p.repeated]
    left, right = (
        [tuple(b.shape for b in side.inputs.get(f"{stems[0]}{n}", ())) for n in range(count)]
        for side, count in ((old, old.node.items), (new, new.node.items))
    )
    rows = {j: i for i, j in matches(left, right)}
    spare = iter(sorted(set(range(len(left))).difference(rows.values())))
    former: dict[str, str] = {}
    for j in range(len(right)):
        i = rows[j] if j in rows else next(spare, None)
        former |= {f"{stem}{j}": "" if i is None else f"{stem}{i}" for stem in stems}
    return former


def _singular(blocks: list[Block]) -> list[Block]:
    """The blocks that have no double. A bare value is left out: a 60 here and a 60 there are more
    often two numbers than one that has moved."""
    alike = defaultdict(list)
    for block in blocks:
        if block.inputs or block.statement == block.id:
            alike[block.shape].append(block)
    return [each[0] for each in alike.values() if len(each) == 1]


def _pair_stacks(pairs: Pairs, old: list[Block], new: list[Block]) -> None:
    for key in _CLOSEST_FIRST:
        if all(block in pairs for block in old) or all(block in pairs for block in new):
            return
        # A block that is paired already can match only its partner, and so keeps the rest in line.
        left = [block if block in pairs else key(block) for block in old]
        right = [pairs.get(block) or key(block) for block in new]
        for i, j in matches(left, right):
            pairs[old[i]], pairs[new[j]] = new[j], old[i]
        if key is _CLOSEST_FIRST[0]:
            pair_in_turn(pairs, old, new, key)


def pair_in_turn(pairs: Pairs, old: list[Block], new: list[Block], key: Key) -> None:
    """Give each free new block the first free old one that has its key."""
    waiting: defaultdict[Hashable, deque[Block]] = defaultdict(deque)
    for block in old:
        if block not in pairs:
            waiting[key(block)].append(block)
    for block in new:
        if block not in pairs and (candidates := waiting.get(key(block))):
            partner = candidates.popleft()
            pairs[partner], pairs[block] = block, partner
