"""Which block of the Python before an edit is which block after it."""

from collections import Counter, defaultdict
from operator import attrgetter

from codegen.merge.drawing import Drawing, is_statement
from codegen.pairing import Block, Pairs, former_inputs, pair, pair_in_turn, pair_within


def traced(old: Drawing, new: Drawing) -> Pairs:
    """To the pairs that a list of changes makes, this adds what people do to code: indenting a
    line, moving and changing it at once, and putting a value into a larger one."""
    known = {old.tops[0]: new.tops[0], new.tops[0]: old.tops[0]}
    pair_in_turn(known, old.tops, new.tops, lambda top: (top.node.spec.starts, _name(top)))
    pairs = pair(old.blocks, new.blocks, by_id=False, known=known)

    statements = [[b for b in side.blocks if is_statement(b) and b.parent] for side in (old, new)]
    pair_in_turn(pairs, statements[0], statements[1], attrgetter("shape"))
    _pair_holders(pairs, new)
    pair_within(pairs, new.blocks)
    left, right = (_only_ones([b for b in side if b not in pairs]) for side in statements)
    pair_in_turn(pairs, left, right, attrgetter("content"))
    pair_within(pairs, new.blocks)
    _pair_values(pairs, old, new)
    pair_within(pairs, new.blocks)
    _pair_literals(pairs, new)
    return pairs


def _name(top: Block) -> str:
    return top.node.fields.get("NAME", "")


def _join(pairs: Pairs, old: Block, new: Block) -> None:
    if old not in pairs and new not in pairs:
        pairs[old], pairs[new] = new, old


def _pair_holders(pairs: Pairs, new: Drawing) -> None:
    for block in reversed(new.blocks):
        was = pairs[block].parent if block in pairs else None
        if was and block.parent and was.type == block.parent.type:
            _join(pairs, was, block.parent)


def _only_ones(blocks: list[Block]) -> list[Block]:
    counts = Counter(block.content for block in blocks)
    return [block for block in blocks if counts[block.content] == 1]


def _pair_values(pairs: Pairs, old: Drawing, new: Drawing) -> None:
    """Pairs the values that have moved within their statement."""
    free: defaultdict[tuple[Drawing, str], list[Block]] = defaultdict(list)
    for side in (old, new):
        for block in side.blocks:
            if block not in pairs and not is_statement(block):
                free[side, block.statement].append(block)
    for block in new.blocks:
        if block in pairs and (values := free.get((new, block.id))):
            pair_in_turn(pairs, free[old, pairs[block].id], values, attrgetter("shape"))


def _pair_literals(pairs: Pairs, new: Drawing) -> None:
    """A number that has become a text, say, is still the value in its socket."""
    for block in new.blocks:
        if holder := pairs.get(block):
            former = former_inputs(holder, block)
            for name in block.node.values:
                for old in holder.inputs.get(former.get(name, name), ()):
                    value = block.inputs[name][0]
                    if not (old.inputs or value.inputs or is_statement(old)):
                        _join(pairs, old, value)
