"""The typed tree: a workspace with its disabled blocks, shadows and positions resolved."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from blocks.model import BlockType, Kind, Value
from blocks.process import PROCESS

GETS = ("variables_get", "variables_get_dynamic")
SETS = ("variables_set", "variables_set_dynamic")
CALLS = ("procedures_callnoreturn", "procedures_callreturn")
IFS = ("controls_if", "controls_ifelse")
ACTIONS = ("usher_attempt", "usher_require")
DEFERS = ("usher_defer", "usher_defer_until")
EVENT_WAITS = ("usher_wait_event", "usher_wait_either")
CLAUSES = ("usher_on_cancel", "usher_on_failure")
_LONG = frozenset(block.type for block in PROCESS)


@dataclass(slots=True, eq=False)
class Node:
    """One enabled block."""

    spec: BlockType
    id: str
    output: Kind | None = None
    """With none, it is a statement."""
    fields: dict[str, str] = field(default_factory=dict)
    """Every field but a number. A variable is its name; a call's `NAME` is its function's."""
    number: int | float = 0
    values: dict[str, "Node"] = field(default_factory=dict)
    """The sockets that are filled, in the catalogue's order."""
    sockets: dict[str, Value] = field(default_factory=dict)
    stacks: dict[str, list["Node"]] = field(default_factory=dict)
    items: int = 0
    """How many of each repeated input it has."""
    parameters: tuple[str, ...] = ()
    comment: str = ""
    broken: bool = False
    """The parser has reported it, so its fields mean nothing."""

    @property
    def type(self) -> str:
        return self.spec.type

    @property
    def label(self) -> str:
        return self.spec.label

    def branches(self) -> dict[str, list["Node"]]:
        """The stacks of which exactly one runs before the block below does. A block that may run
        none of its stacks, such as a loop or a once, has no branches."""
        if self.type in IFS:
            return self.stacks
        if self.type == "usher_call":
            return {name: each for name, each in self.stacks.items() if each or name == "OK"}
        if "TIMEOUT" in self.stacks:
            timed = "DEADLINE" in self.values
            return {name: each for name, each in self.stacks.items() if timed or name != "TIMEOUT"}
        return {}


@dataclass
class Workspace:
    root: Node | None
    """The handler block. With none, this is a plain program."""
    body: list[Node]
    functions: dict[str, Node]
    """In the order of their names, so that moving one changes nothing."""
    disabled_functions: set[str]
    comments: tuple[str, ...] = ()
    """Those that are on no block. They are sorted, so that moving one changes nothing."""
    on_cancel: Node | None = None
    on_failure: Node | None = None

    @property
    def clauses(self) -> list[Node]:
        return [each for each in (self.on_cancel, self.on_failure) if each]

    @property
    def main(self) -> list[Node]:
        """All that is in no function."""
        return [*self.body, *self.clauses]

    @cached_property
    def long(self) -> bool:
        """It has a block of long processes."""
        return any(node.type in _LONG for node in self.nodes())

    def nodes(self) -> Iterator[Node]:
        tops = [self.root] if self.root else self.body
        return walk([*tops, *self.clauses, *self.functions.values()])


def walk(nodes: Iterable[Node], *, stacks: bool = True) -> Iterator[Node]:
    """These nodes and all within them, each before its own parts."""
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if stacks:
            for stack in reversed(node.stacks.values()):
                pending.extend(reversed(stack))
        pending.extend(reversed(node.values.values()))


def arguments_of(action: Node) -> list[Node]:
    """The argument blocks that are chained to an action block."""
    chain = []
    link = action.values.get("ARGUMENTS")
    while link and link.type == "usher_argument":
        chain.append(link)
        link = link.values.get("MORE")
    return chain
