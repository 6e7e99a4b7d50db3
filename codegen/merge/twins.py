"""Which drawn block is which block of its echo: the workspace that its own Python converts to.

The two give the same Python, but may say it in different forms: "repeat until" comes back as
"repeat while not". Edited Python is compared with the echo, so a form is never taken for an edit.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import accumulate

from codegen.merge.drawing import Drawing, Slot, is_code, is_statement
from codegen.pairing import Block


@dataclass
class Filling:
    """The edited blocks that go into a drawn block's form."""

    inputs: dict[Slot, list[Block]] = field(default_factory=dict)
    """For inputs that the echo has too."""
    blocks: dict[Block, Block] = field(default_factory=dict)
    """For drawn blocks that the echo has, in a stack that it has not."""


class Twins:
    """A drawing that is its own echo has each block as its own twin."""

    def __init__(self, drawn: Drawing, echo: Drawing) -> None:
        self.echo = echo
        self.echoed: dict[Block, Block] = {}
        """The echo's block for a drawn one."""
        self.wrappers: dict[Block, Block] = {}
        """For a value, the block around it that adds nothing to its Python: a number of seconds."""
        self.idle: set[str] = set()
        """The ids of drawn statements that leave no trace in the Python."""
        if drawn is echo:
            self.echoed = {block: block for block in drawn.blocks}
        else:
            self._by_python(drawn)
        self.drawn = {twin: block for block, twin in self.echoed.items()}

    def _by_python(self, drawn: Drawing) -> None:
        spans, echo_spans = _spans(drawn), _spans(self.echo)
        at = {span: block for block, span in echo_spans.items()}
        self.echoed = {block: at.pop(span) for block, span in spans.items() if span in at}
        self.echoed[drawn.tops[0]] = self.echo.tops[0]
        # Some blocks leave no stretch of their own, such as the 3 of `xs[2]`.
        silent: defaultdict[Hashable, list[Block]] = defaultdict(list)
        for twin in reversed(self.echo.blocks):
            if twin.parent and is_statement(twin) and twin not in echo_spans:
                silent[twin.parent, twin.content].append(twin)
        for block in drawn.blocks:
            if block in spans or block.parent is None:
                continue
            parent, name = drawn.slots[block]
            if not (holder := self.echoed.get(parent)):
                continue
            if is_statement(block):
                if same := silent[holder, block.content]:
                    self.echoed[block] = same.pop()
                else:
                    self.idle.add(block.id)
                continue
            for twin in holder.inputs.get(name, ()) if name in holder.node.values else ():
                alike = (twin.type, holder.type) == (block.type, parent.type)
                if twin not in echo_spans and (alike or twin.content == block.content):
                    self.echoed[block] = twin
            held = [each for stack in block.inputs.values() for each in stack]
            if len(held) == 1 and holder.inputs.get(name) == [self.echoed.get(held[0])]:
                self.wrappers[held[0]] = block

    def _twin(self, block: Block) -> Block | None:
        held = (each for stack in block.inputs.values() for each in stack)
        inner = next(held, block)
        return self.echoed.get(inner if self.wrappers.get(inner) is block else block)

    def filling(self, block: Block, edited: Block) -> Filling | None:
        """What to put into a drawn block so that it says what the edited one says, or None if the
        edit has changed the block itself."""
        echo = self.echoed[block]
        inputs, singles = self._holes(block)
        found = Filling()
        pending = [(echo, edited)]
        for old, new in pending:
            commented = old is not echo and is_statement(old) and new.node.comment
            if old.content != new.content or commented:
                return None
            for name in (*old.node.sockets, *old.node.stacks):
                before, after = old.inputs.get(name, []), new.inputs.get(name, [])
                if slot := inputs.pop((old, name), None):
                    found.inputs[slot] = after
                elif old is echo and self._is_default(block, name, before):
                    if [each.shape for each in before] != [each.shape for each in after]:
                        found.inputs[block, name] = after
                elif len(before) != len(after):
                    return None
                else:
                    for one, other in zip(before, after, strict=True):
                        if single := singles.pop(one, None):
                            found.blocks[single] = other
                        else:
                            pending.append((one, other))
        return None if inputs or singles else found

    def _holes(self, block: Block) -> tuple[dict[Slot, Slot], dict[Block, Block]]:
        """The nearest inputs and blocks within a drawn block that its echo has too, by the echo's.
        What lies above them is its form."""
        inputs, singles = {}, {}
        form = [block]
        for part in form:
            for name, held in part.inputs.items():
                twins = [self._twin(each) for each in held]
                slot = self.echo.slots.get(twins[0]) if twins[0] else None
                if slot and slot[0].inputs[slot[1]] == twins:
                    inputs[slot] = part, name
                    continue
                for each, twin in zip(held, twins, strict=True):
                    if twin:
                        singles[twin] = each
                    else:
                        form.append(each)
        return inputs, singles

    def _is_default(self, block: Block, name: str, echoed: list[Block]) -> bool:
        """Whether these blocks of the echo are what a drawn block's empty input is written as."""
        node = block.node
        if name in block.inputs or not (name in node.sockets or name in node.stacks):
            return False
        return not any(e.inputs or e in self.drawn or is_statement(e) for e in echoed)


def _spans(drawing: Drawing) -> dict[Block, Hashable]:
    """Where each block's Python is. A statement is known by its start, since forms differ in how
    many lines they take for their own."""
    blocks = {block.id: block for block in drawing.blocks}
    numbers = [0, *accumulate(map(is_code, drawing.python.split("\n")))]
    found: dict[Block, Hashable] = {}
    for span in drawing.spans:
        if (block := blocks.get(span.block_id)) and is_statement(block) == span.statement:
            start, end = ((numbers[line], column) for line, column in (span.start, span.end))
            found.setdefault(block, start if span.statement else (start, end))
    return found
