"""What an emit function works with, and the table of those functions."""

from collections.abc import Callable
from typing import Literal, TypeVar

from codegen.analysis import Analysis
from codegen.diagnostics import Problems
from codegen.emit.code import Code, call, literal
from codegen.emit.comments import as_python, rows
from codegen.emit.page import Page
from codegen.limits import MAX_BRACKETS
from codegen.names import assign_names
from codegen.tree import CALLS, DECLARE, Node, walk

Emit = Callable[[Node, "Writer"], Code | None]
"""An emit function. It returns the block's expression or its one line, or else writes the block's
lines itself and returns None."""
E = TypeVar("E", bound=Emit)

Form = Literal["equality", "if"]
"""A shape of Python that linters have rules about: `a == b`, or a single `if` statement."""

EMITTERS: dict[str, Emit] = {}
FORMS: dict[str, Form] = {}


def emits(*types: str, form: Form | None = None) -> Callable[[E], E]:
    """Registers the emit function of these block types, and the form of what it writes."""

    def register(function: E) -> E:
        EMITTERS.update(dict.fromkeys(types, function))
        if form:
            FORMS.update(dict.fromkeys(types, form))
        return function

    return register


def has_lines(stack: list[Node]) -> bool:
    return any(node.type != DECLARE for node in stack)


class Writer:
    """The module that is being written. Emit functions get it as `out`."""

    def __init__(self, analysis: Analysis, problems: Problems) -> None:
        self.analysis = analysis
        self.problems = problems
        self.page = Page()
        self.in_handler = analysis.workspace.root is not None
        self.imports: set[str] = set()
        self.variables, self.functions = assign_names(
            analysis.variables | analysis.parameters, analysis.workspace.functions
        )

    def use(self, name: str) -> str:
        """Returns a name such as `math.pi`, and has the module import its first part."""
        self.imports.add(name.partition(".")[0])
        return name

    def op(self, name: str, *arguments: Code | str) -> Code:
        """A call of a function in `handlers.runtime.ops`."""
        return call(self.use(f"ops.{name}"), *arguments)

    def random(self) -> str:
        return "ticket.random" if self.in_handler else self.use("random")

    def variable(self, node: Node) -> str:
        return self.variables[node.fields["VAR"]]

    def value(self, node: Node, socket: str, default: Code | str | float | None = None) -> Code:
        """The expression in a socket, or the default if it is empty."""
        child = node.values.get(socket)
        if child is None:
            return default if isinstance(default, Code) else literal(default)
        if child.type == "usher_truth" and node.sockets[socket].accepts == ("boolean",):
            while child.type == "usher_truth":
                child = child.values["VALUE"]
        code = EMITTERS[child.type](child, self)
        assert code is not None
        if code.brackets > MAX_BRACKETS:
            self.problems.error(
                child, "This value is nested too deeply.", "Move a part into a variable."
            )
            self.problems.raise_errors()
        code.node = code.node or child
        return code

    def line(self, *parts: Code | str) -> None:
        self.page.line(Code(*parts))

    def comments(self, node: Node) -> None:
        """Writes the author's comments on a block and on the values in it."""
        for each in walk([node], stacks=False):
            if each.comment:
                self.comment(each.comment)

    def comment(self, words: str) -> None:
        for row in rows(words, self.page.next_position()[1]):
            self.line(as_python(row))

    def statements(self, stack: list[Node]) -> None:
        for node in stack:
            if node.type == DECLARE:
                continue
            self.comments(node)
            start = self.page.next_position()
            if code := EMITTERS[node.type](node, self):
                loose_value = node.output and node.type not in CALLS
                self.line("_ = " if loose_value else "", code)
            self.page.mark_statement(node, start)

    def suite(self, header: Code, stack: list[Node]) -> None:
        """Writes a header such as `if x`, and a stack indented below it."""
        self.line(header, ":")
        self.page.level += 1
        self.statements(stack)
        if not stack:
            self.line("pass")
        self.page.level -= 1
