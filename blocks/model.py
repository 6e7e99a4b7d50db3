"""How a block type is described: its parts, and its traits.

The parser, the checks, the diagrams, the scenarios and the editor learn what one of Usher's blocks
does from its `BlockType`, never from its name. Only what writes or reads its Python names it.

A few names of parts mean the same on every block:

- `ARGUMENTS` is the socket for a chain of argument blocks, and `MORE` continues the chain.
- `KEY` is the socket that tells apart the results which a block keeps, or the children it spawns.
- `DEADLINE` is the socket for the time at which a wait gives up, and runs its `TIMEOUT` stack.
- `SECONDS` is a socket for a length of time.
- `DO` is the stack of a block that has just one.
- `OK`, `ERROR` and `FAILED` are the stacks of an outside call.
- `VAR` is the variable that a value block reads, or that a statement sets.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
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
    "call_results",
    "messages",
    "children",
    "tasks",
    "own_task",
    "steps",
    "calendars",
]
"""A list of names that the contract offers to a queue. `blocks.catalogue.names` makes the lists."""

Effect = Literal["action", "call", "delivery", "child", "memory", "progress", "reference", "task"]
"""What a block changes outside its pass. The block's `Pick` says which action, call and so on.

- `action`: it calls an action, picked by name or by outcome. The handler's key then needs that
  action's capability, and the pass ends if the action moves the ticket.
- `call`: it calls another system. If the operation has retries, the pass may end here to wait.
- `delivery`: it sends a message, and does so again on each pass that reaches it.
- `child`: it spawns a ticket.
- `memory`, `progress`, `reference`, `task`: it writes that part of its own ticket.
"""

Format = Literal["reason", "name", "amount", "currency", "date"]
"""What a text that an author types must be, for the compiler to accept it. A `name` is one under
which a long process keeps a value."""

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
    words: tuple[str, ...] = ()
    """What people read for each option, where that is not the option itself."""

    @cached_property
    def labels(self) -> Mapping[str, str]:
        return dict(zip(self.options, self.words or self.options, strict=True))


@dataclass(frozen=True)
class Pick:
    """A dropdown that is filled from the contract."""

    name: str
    source: Source


@dataclass(frozen=True)
class Text:
    """A field in which the author types text."""

    name: str
    default: str = ""
    holds: Format | None = None


@dataclass(frozen=True)
class Number:
    """A field in which the author types a number. A block has at most one."""

    name: str
    default: float = 0


@dataclass(frozen=True)
class Variable:
    """A dropdown of the workspace's variables."""

    name: str


@dataclass(frozen=True)
class Value:
    """A socket for a value block."""

    name: str
    accepts: tuple[Kind, ...] = ()
    """The kinds of value that fit. If it is empty, every kind does."""
    required: bool = False
    """Leaving the socket empty is an error, since the block has no default for it."""
    optional: bool = field(default=False, kw_only=True)
    """An author may mean to leave the socket empty. Without this or `required`, that is a mistake:
    the block runs with Blockly's default, but the editor does not publish it."""
    when: tuple[str, ...] = ()
    """For a socket that comes and goes: a dropdown's name, then the options that show it."""
    repeated: bool = False
    """The block has one such socket for each of its `Items`: NAME0, NAME1 and so on."""
    holds: Format | None = None
    """What a plain text block must say, if one is plugged in."""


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
    """Added to the saved count. An "if" saves only how many "else if" it has."""


FieldPart = Choice | Pick | Text | Number | Variable
Part = FieldPart | Value | Stack


@dataclass(frozen=True)
class BlockType:
    """One entry of the catalogue. A plain statement or value needs few traits, or none."""

    type: str
    """The block's name in a workspace file. Users have stored it, so it never changes."""
    label: str
    """What messages call the block."""
    category: str
    """The drawer of the toolbox that offers it."""
    parts: tuple[Part, ...] = ()
    items: Items | None = field(default=None, kw_only=True)

    # What it gives.
    output: Kind | None = None
    """The kind of value that the block gives. A statement has none."""
    output_when: Mapping[tuple[str, str], Kind | None] = field(default_factory=dict)
    """Another output, for a dropdown and one of its options."""
    passes_on: str = ""
    """The socket whose value the block gives, and so whose kind it has."""
    one_of: Source | None = None
    """The block's text is empty or one of these names. Comparing it with another is an error."""
    varies: bool = False
    """The block's value comes from the clock or from chance, so each pass may get another."""
    changed_by: Effect | Literal["answer", "nothing"] | None = field(default=None, kw_only=True)
    """What can change the block's value during a pass, apart from its sockets: a block with this
    effect, or for `answer` one that `keeps_result`. If a block that `needs_pass` does not say, the
    checks suppose that it may give another value each time."""

    # Where it may be used.
    needs_pass: bool = False
    """The block works only in a handler, and is an error in a plain program."""
    long: bool = False
    """It is a block of long processes. A handler that has one runs on a `LongPass`."""
    needs: Source | None = None
    """The toolbox offers the block only if the queue has some of these. A `Pick` implies it."""
    one_needed: tuple[str, ...] = field(default=(), kw_only=True)
    """Optional sockets, of which at least one must be filled."""

    # Where control goes.
    starts: Literal["handler", "cancel", "failure", "function"] | None = None
    """The block stands alone, and holds the handler's body, a clause or a function."""
    loop: bool = False
    """The block runs its stack any number of times."""
    ends: bool = False
    """Nothing below the block can run."""
    waits: bool = False
    """The pass may stop at this block and leave the ticket in its status, for a later pass to run
    from the top. With `ends` it always stops, as a defer does."""

    # What it does.
    idle: bool = field(default=False, kw_only=True)
    """The block does nothing. It fills a branch of a call that would otherwise be empty."""
    effect: Effect | None = None
    timer: bool = field(default=False, kw_only=True)
    """The block has its effect once its `TIME` has come. Until then the pass goes on below, and the
    ticket is due again by that time."""
    survives_refusal: bool = False
    """If the block's action is refused, the pass goes on. Otherwise a refusal is an error."""
    awaited: bool = False
    """The block's Python has an `await`, so a function that holds the block must be `async`."""
    keeps_result: bool = False
    """The block does its work once in a stay for each `KEY`, and later passes get that result.
    Blocks share a result if they pick the same events or operation, or have one type and name."""

    # How it is worded.
    message: str = ""
    """The block's face in the editor, with %1 for the first part. Blockly's own have none."""
    wording: str = ""
    """What diagrams say, where the face would read badly: `recall {NAME}[ or else {DEFAULT}]`.
    Braces name a part, and square brackets hold words that are left out if their socket is empty.
    """
    help: str = ""
    """The tooltip, which is also the block's line in the reference."""

    @cached_property
    def top(self) -> bool:
        """Whether the block connects to nothing above or below."""
        return self.starts is not None

    @cached_property
    def reads_clock(self) -> bool:
        return self.varies and self.output == "datetime"

    @cached_property
    def clause(self) -> bool:
        """Whether the block stands beside the handler, as "on cancel" and "on failure" do."""
        return self.starts in ("cancel", "failure")

    @cached_property
    def once(self) -> bool:
        """Whether the block runs its stack on one pass of a stay, and skips it on later ones."""
        return self.keeps_result and Stack("DO") in self.parts

    @cached_property
    def picks(self) -> Mapping[Source, list[str]]:
        """The names of the block's dropdowns, by the list that fills them."""
        found: dict[Source, list[str]] = {}
        for part in self.parts:
            if isinstance(part, Pick):
                found.setdefault(part.source, []).append(part.name)
        return found

    @cached_property
    def formats(self) -> Mapping[Format, str]:
        """For each format that the block asks for, the name of the field or socket."""
        return {p.holds: p.name for p in self.parts if isinstance(p, Text | Value) and p.holds}
