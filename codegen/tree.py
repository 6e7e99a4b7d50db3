"""The typed tree: a workspace with its disabled blocks, shadows and positions resolved."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from blocks.exact import MEMBERSHIPS
from blocks.model import BlockType, Format, Kind, Source, Value

# Blockly has two types for each of these constructs. Usher's own blocks are known by their traits.
GETS = ("variables_get", "variables_get_dynamic")
SETS = ("variables_set", "variables_set_dynamic")
READS = (*GETS, "math_change", "text_append", "usher_update")
CALLS = ("procedures_callnoreturn", "procedures_callreturn")
LISTS = ("lists_create_with", "lists_create_empty")
RETURNS = ("procedures_ifreturn", "usher_return")
DECLARE = "usher_declare"
IFS = ("controls_if", "controls_ifelse")
RULE = re.compile(r"\b[A-Z]{1,5}[0-9]{1,4}\b")
"""The name of a linter's rule."""
COMPARISONS = {"EQ": "==", "NEQ": "!=", "LT": "<", "LTE": "<=", "GT": ">", "GTE": ">="}
PLACE = "place in Python: "
"""Leads the number in a function's `data`, which Blockly keeps and does not show."""


@dataclass(slots=True, eq=False)
class Node:
    """One enabled block."""

    spec: BlockType
    id: str
    output: Kind | None = None
    """The kind of value that the block gives with its present options. A statement has none."""
    fields: dict[str, str] = field(default_factory=dict)
    """Every field but a number. A variable is its name; a call's `NAME` is its function's."""
    number: int | float = 0
    values: dict[str, "Node"] = field(default_factory=dict)
    """The sockets that are filled, in the catalogue's order."""
    sockets: dict[str, Value] = field(default_factory=dict)
    stacks: dict[str, list["Node"]] = field(default_factory=dict)
    items: int = 0
    """How many of each repeated input the block has."""
    parameters: tuple[str, ...] = ()
    comment: str = ""
    broken: bool = False
    """The parser has reported an error in this block, so the checks must not trust its fields."""

    @property
    def type(self) -> str:
        return self.spec.type

    @property
    def label(self) -> str:
        return self.spec.label

    @property
    def comparison(self) -> str | None:
        """For a block that compares two values by equality or order, how: `EQ`, `LT` and so on."""
        if self.type == "usher_operator":
            return next((k for k, sign in COMPARISONS.items() if sign == self.fields["OP"]), None)
        return self.fields["OP"] if self.type == "logic_compare" else None

    @property
    def changes_a_list(self) -> bool:
        """Whether the block itself, apart from the blocks in it, changes a list in place."""
        if self.type == "lists_getIndex":
            return self.fields["MODE"] != "GET"
        if self.type == "usher_update":
            value = self.values.get("VALUE")
            adds_number = self.fields["OP"] == "+" and value and value.output == "number"
            return self.fields["OP"] in ("+", "*") and not adds_number
        if self.type == "usher_method":
            return self.fields["NAME"] == "pop"
        return self.type in ("lists_setIndex", "usher_set_item", "usher_change_list")

    @property
    def own(self) -> set[str]:
        """The variables of which each call of this function has its own."""
        return declared(self.stacks.get("STACK", [])).union(self.parameters)

    @property
    def alternatives(self) -> list["Node"] | None:
        """For a test of whether a value is in a list that is drawn in full, the list's items."""
        holder = self.values.get("B")
        if self.type != "usher_operator" or self.fields["OP"] not in MEMBERSHIPS or not holder:
            return None
        whole = holder.type in LISTS and len(holder.values) == holder.items
        return list(holder.values.values()) if whole else None

    def picked(self, source: Source) -> list[str]:
        """What the author chose in each of the block's dropdowns that this list fills."""
        return [self.fields.get(name, "") for name in self.spec.picks.get(source, ())]

    def pick(self, source: Source) -> str | None:
        """What the author chose from this list, or None if the block has no dropdown for it."""
        names = self.spec.picks.get(source)
        return self.fields.get(names[0], "") if names else None

    def typed(self, format: Format) -> str | None:
        """The text that was typed in the block's part of this format, if there is any."""
        name = self.spec.formats.get(format)
        if name is None:
            return None
        value = self.values.get(name)
        if value and value.type == "text" and not value.broken:
            return value.fields["TEXT"]
        return self.fields.get(name)

    def branches(self) -> dict[str, list["Node"]]:
        """The stacks of which exactly one runs before the block below does. A block that may run
        none of its stacks, such as a loop or a "once", has no branches."""
        if self.type in IFS:
            return self.stacks
        if self.spec.effect == "call":
            return {name: each for name, each in self.stacks.items() if each or name == "OK"}
        if "TIMEOUT" in self.stacks:
            timed = "DEADLINE" in self.values
            return {name: each for name, each in self.stacks.items() if timed or name != "TIMEOUT"}
        return {}


@dataclass
class Workspace:
    """The enabled blocks of a file, sorted into the body, the clauses and the functions."""

    root: Node | None
    """The handler block. A workspace without one is a plain program."""
    body: list[Node]
    functions: dict[str, Node]
    """The definitions, in the order of the Python that they came from, and otherwise by name. So
    moving one on the canvas changes no Python."""
    disabled_functions: set[str]
    comments: tuple[str, ...] = ()
    """The comments that are on no block, sorted, so that moving one changes no Python."""
    on_cancel: Node | None = None
    on_failure: Node | None = None
    excuses: dict[str, list[str]] = field(default_factory=dict)
    """The linter rules that converted Python named, under the digest of its lines."""

    @property
    def clauses(self) -> list[Node]:
        return [each for each in (self.on_cancel, self.on_failure) if each]

    @property
    def main(self) -> list[Node]:
        """The body and the clauses: every top statement that is in no function."""
        return [*self.body, *self.clauses]

    @cached_property
    def long(self) -> bool:
        """Whether the workspace has a block of long processes."""
        return any(node.spec.long for node in self.nodes())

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


def declared(stack: list[Node]) -> set[str]:
    """The variables that a stack's "own variable" blocks name."""
    return {node.fields["OWN"] for node in stack if node.type == DECLARE}


def arguments_of(node: Node) -> list[Node]:
    """The argument blocks that are chained to a block's `ARGUMENTS` socket."""
    chain = []
    link = node.values.get("ARGUMENTS")
    while link and link.spec.output == "arguments":
        chain.append(link)
        link = link.values.get("MORE")
    return chain
