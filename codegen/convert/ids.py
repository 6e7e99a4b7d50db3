"""Ids for converted blocks, which stay the same when other lines are added or removed."""

from collections import Counter
from hashlib import blake2b

from codegen.tree import Node, Workspace, walk


def give_ids(workspace: Workspace) -> None:
    """A statement's id comes from what it says and from the block that holds it, and a value's
    from the socket that it is in."""
    seen: Counter[str] = Counter()

    def name(statements: list[Node], *holder: str) -> None:
        for node in statements:
            said = _digest(holder, _words(node))
            node.id = _digest(said, seen[said]) if seen[said] else said
            seen[said] += 1

    main = [workspace.root] if workspace.root else workspace.body
    name([*main, *workspace.clauses, *workspace.functions.values()])
    for node in workspace.nodes():
        for socket, value in node.values.items():
            value.id = _digest(node.id, socket)
        for socket, stack in node.stacks.items():
            name(stack, node.id, socket)


def _words(node: Node) -> list[object]:
    """A block with stacks is known by its first line, so that it stays itself as it grows."""
    values = [] if node.spec.top else list(node.values.values())
    parts = [node, *walk(values[:1] if node.stacks else values)]
    return [(each.type, each.fields, each.number) for each in parts]


def _digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=8).hexdigest()
