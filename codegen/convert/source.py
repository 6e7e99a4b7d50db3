"""What a rule works with while it turns Python into blocks, and the table of those rules."""

import ast
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from enum import IntEnum
from itertools import accumulate
from typing import Any, TypeVar

from blocks.catalogue import CATALOGUE
from blocks.contract import Contract, TicketType
from blocks.model import Choice, Number, Stack, Text, Value
from codegen.convert.bounds import TOO_DEEP, TOO_MANY_BLOCKS, TOO_MANY_ITEMS
from codegen.convert.comments import Comments
from codegen.convert.scopes import Names
from codegen.diagnostics import CompileError, Diagnostic, Problems
from codegen.emit.module import NOTICE
from codegen.limits import MAX_BLOCKS, MAX_ITEMS
from codegen.sourcemap import Position
from codegen.tree import Node

Syntax = ast.expr | ast.stmt | ast.keyword | ast.arg | ast.alias | ast.ExceptHandler
"""A piece of Python that has a place in the file."""

Rule = Callable[[Any, "Source"], Node | list[Node] | None]
"""Gives an expression's block, or a statement's blocks, or None if the Python is not its to read.

A rule decides that by the syntax alone, before it converts any part. Otherwise a part would be
converted once for each rule that is tried, at every level of nesting.
"""
R = TypeVar("R", bound=Rule)

MAX_ERRORS = 100
"""Reading stops after so many, since nobody would read more."""


class Tier(IntEnum):
    """The order in which rules are tried. The rules of one tier must not overlap."""

    NAMES = 0
    """A call of what the file itself defines."""
    TICKET = 1
    """What is written for one of Usher's blocks for handlers."""
    IDIOM = 2
    """Several pieces of syntax that together are one block, such as `not len(x)`."""
    PLAIN = 3
    """One piece of syntax."""
    GENERAL = 4
    """What only a block of `blocks.exact` means. Authors know the standard blocks better."""
    REFUSAL = 5
    """What no block means, with what to write in its place."""
    LAST = 5
    """What is left of a kind of statement, once every other rule has passed it by."""


_RULES: dict[type[ast.AST], list[tuple[Tier, Rule]]] = defaultdict(list)


def reads(*syntax: type[ast.AST], tier: Tier = Tier.PLAIN) -> Callable[[R], R]:
    """Registers a rule for these classes of expression or statement."""

    def register(rule: R) -> R:
        for each in syntax:
            _RULES[each].append((tier, rule))
            _RULES[each].sort(key=lambda entry: entry[0])
        return rule

    return register


class Refusal(Exception):
    """A statement cannot be converted. The others are still read, for their own errors."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


class Source:
    """The file that is being converted. Rules get it as `source`."""

    def __init__(self, text: str, contract: Contract | None) -> None:
        self.lines = text.split("\n")
        self.is_generated = any(NOTICE in line for line in self.lines[:3])
        self.comments = Comments(text)
        self.contract = contract
        self.problems = Problems()
        self.queue: str | None = None
        """The handler's queue. A plain program has none."""
        self.ticket_type: TicketType | None = None
        self.names = Names()
        self.origins: dict[Node, Syntax] = {}
        """The Python that each block was made from."""
        self.following: deque[ast.stmt] = deque()
        """The statements below the one being read. A rule for several takes the others from it."""
        self.inlined: set[str] = set()
        """The constants whose text was put in a block's field, such as an action's name."""
        self.kept: dict[Node, dict[str, str]] = {}
        """For each "once" that has its `end_once`, the variable that it keeps under each name."""
        self.groups: tuple[ast.stmt, dict[str, str], dict[str, dict[str, list[str]]]] | None = None
        """The call of `ticket.group_variables`, with its table of names and its table of groups."""
        self.functions: dict[str, Node] = {}
        """The functions that rules have added to the file's own."""
        self._blocks = 0
        self._character_ends: dict[int, list[int]] = {}

    def position(self, at: Syntax) -> Position:
        """Python counts columns in bytes, and an editor in characters."""
        line = self.lines[at.lineno - 1]
        if line.isascii():
            return at.lineno, max(0, at.col_offset)
        if at.lineno not in self._character_ends:
            self._character_ends[at.lineno] = list(accumulate(len(c.encode()) for c in line))
        return at.lineno, bisect_right(self._character_ends[at.lineno], at.col_offset)

    def refuse(self, at: Syntax, why: str, instead: str) -> Refusal:
        line, column = self.position(at)
        return Refusal(Diagnostic("error", why, instead, line=line, column=column))

    def value(self, expression: ast.expr) -> Node:
        node = self._read(expression)
        assert isinstance(node, Node)
        return node

    def tried(self, expression: ast.expr) -> Node:
        """The value in a line such as `if x:`. If it is refused, the lines below are still read."""
        try:
            return self.value(expression)
        except Refusal as refusal:
            self.problems.errors.append(refusal.diagnostic)
            return self.block(expression, "logic_null")

    def stack(self, statements: Iterable[ast.stmt]) -> list[Node]:
        outer, self.following = self.following, deque(statements)
        stack: list[Node] = []
        while self.following:
            statement = self.following.popleft()
            if len(self.problems.errors) > MAX_ERRORS:
                raise CompileError(self.problems.errors)
            try:
                read = self._read(statement)
            except Refusal as refusal:
                self.problems.errors.append(refusal.diagnostic)
            except RecursionError:
                raise CompileError([self.refuse(statement, *TOO_DEEP).diagnostic]) from None
            else:
                stack += read if isinstance(read, list) else [read]
        self.following = outer
        return stack

    def _read(self, syntax: ast.expr | ast.stmt) -> Node | list[Node]:
        for _, rule in _RULES[type(syntax)]:
            if (read := rule(syntax, self)) is not None:
                return read
        raise self.refuse(syntax, "No block means this.", "Write it in simpler steps.")

    def block(
        self,
        at: Syntax,
        type: str,
        items: int = 0,
        /,
        **parts: Node | list[Node] | str | float | None,
    ) -> Node:
        """A block with these fields, values and stacks, by the catalogue's names. None leaves a
        socket empty. `items` is how many it has of each repeated input."""
        if items > MAX_ITEMS:
            raise self.refuse(at, *TOO_MANY_ITEMS)
        # The exact count is taken at the end: blocks may be merged, and None may need none.
        self._blocks += type != "logic_null"
        if self._blocks > 3 * MAX_BLOCKS:
            raise CompileError([self.refuse(at, *TOO_MANY_BLOCKS).diagnostic])
        spec = CATALOGUE[type]
        node = Node(spec, "", spec.output, items=items)
        self.origins[node] = at
        for part in spec.parts:
            if isinstance(part, Value | Stack):
                continue
            given = parts.pop(part.name, None)
            if isinstance(part, Number):
                assert isinstance(given, int | float)
                node.number = given
                continue
            if given is None and isinstance(part, Choice | Text):
                given = part.default if isinstance(part, Text) else part.options[0]
            assert isinstance(given, str)
            node.fields[part.name] = given
        for (name, option), output in spec.output_when.items():
            if node.fields[name] == option:
                node.output = output
        for part in spec.parts:
            if not isinstance(part, Value | Stack):
                continue
            for name in [f"{part.name}{n}" for n in range(items)] if part.repeated else [part.name]:
                if isinstance(part, Stack):
                    stack = parts.pop(name, [])
                    assert isinstance(stack, list)
                    node.stacks[name] = stack
                elif not part.when or node.fields[part.when[0]] in part.when[1:]:
                    node.sockets[name] = part
                    if isinstance(value := parts.pop(name, None), Node):
                        node.values[name] = value
        assert all(each is None for each in parts.values()), f"{type} has no {list(parts)}"
        return node
