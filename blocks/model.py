"""How a block type is described. The parser, the checks and the editor all read these."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from blocks.contract import ValueType

Kind = ValueType | Literal["any", "arguments"]
"""What a value block gives. `any` is known only when the block runs."""

Source = Literal[
    "queues",
    "actions",
    "arguments",
    "refusals",
    "context",
    "settings",
    "outcomes",
    "events",
    "payloads",
    "operations",
    "results",
    "errors",
    "messages",
    "children",
]
"""A list of names in the contract."""

KIND_WORDS: Mapping[Kind, str] = {
    "any": "any value",
    "arguments": "an action's arguments",
    "boolean": "true or false",
    "datetime": "a date",
    "json": "JSON",
    "list": "a list",
    "money": "money",
    "number": "a number",
    "text": "text",
}


@dataclass(frozen=True)
class Choice:
    """A dropdown. A file that leaves it out means the first option."""

    name: str
    options: tuple[str, ...]


@dataclass(frozen=True)
class Pick:
    """A dropdown that is filled from the contract."""

    name: str
    source: Source


@dataclass(frozen=True)
class Text:
    name: str
    default: str = ""


@dataclass(frozen=True)
class Number:
    name: str
    default: float = 0


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True)
class Value:
    """A socket for a value block."""

    name: str
    accepts: tuple[Kind, ...] = ()
    """With none, any value."""
    required: bool = False
    """It has no default, so leaving it empty is a mistake."""
    when: tuple[str, ...] = ()
    """A dropdown's name, then the options with which the block has this socket."""
    repeated: bool = False
    """There is one for each item: NAME0, NAME1 and so on."""


@dataclass(frozen=True)
class Stack:
    """A place for statements."""

    name: str
    repeated: bool = False


@dataclass(frozen=True)
class Items:
    """Where a block's `extraState` says how many of each repeated input it has."""

    key: str
    default: int = 0
    extra: int = 0


FieldPart = Choice | Pick | Text | Number | Variable
Part = FieldPart | Value | Stack


@dataclass(frozen=True)
class BlockType:
    type: str
    label: str
    """What messages call the block."""
    category: str
    parts: tuple[Part, ...] = ()
    output: Kind | None = None
    """With none, the block is a statement."""
    output_when: Mapping[tuple[str, str], Kind | None] = field(default_factory=dict)
    """Another output, for a dropdown and one of its options."""
    items: Items | None = None
    top: bool = False
    """It stands alone, and connects to nothing above or below."""
    loop: bool = False
    ends: bool = False
    """Nothing below it can run."""
    needs_pass: bool = False
    """It means something only in a handler."""
    message: str = ""
    """Its face, with %1 for the first part. Blockly draws its standard blocks itself."""
    help: str = ""
