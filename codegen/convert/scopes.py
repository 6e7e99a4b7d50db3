"""What each name in a file stands for, by Python's rules of scope."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from codegen.names import RESERVED

Definition = ast.FunctionDef | ast.AsyncFunctionDef


def within(statements: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """All the syntax of one scope, in the file's order. A `def` is there without its insides."""
    pending = list(statements)[::-1]
    while pending:
        syntax = pending.pop()
        yield syntax
        if isinstance(syntax, ast.AnnAssign):
            pending += filter(None, (syntax.value, syntax.target))
        elif not isinstance(syntax, Definition | ast.ClassDef | ast.Name | ast.Constant):
            pending += reversed(list(ast.iter_child_nodes(syntax)))


@dataclass(eq=False)
class Scope:
    """The top of the file, `handle`, or a function."""

    definition: Definition | None
    outer: "Scope | None"
    statements: list[ast.stmt]
    variables: dict[str, ast.Name | ast.arg] = field(default_factory=dict)
    """Its own variables, each with the place that first sets it."""
    functions: dict[str, Definition] = field(default_factory=dict)
    others: dict[str, int] = field(default_factory=dict)
    """The line on which an import or a class binds each name."""
    shared: dict[str, ast.Global | ast.Nonlocal] = field(default_factory=dict)
    uses: list[ast.Name] = field(default_factory=list)

    def __post_init__(self) -> None:
        for each in ast.walk(self.definition.args) if self.definition else ():
            if isinstance(each, ast.arg):
                self.variables[each.arg] = each
        passing: set[ast.AST] = set()
        for syntax in within(self.statements):
            match syntax:
                case ast.Name(name, context):
                    self.uses.append(syntax)
                    if isinstance(context, ast.Store) and syntax not in passing:
                        self.variables.setdefault(name, syntax)
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    self.functions.setdefault(syntax.name, syntax)
                    self.uses += (each for each in syntax.args.defaults if type(each) is ast.Name)
                case ast.Global(names) | ast.Nonlocal(names):
                    self.shared |= dict.fromkeys(names, syntax)
                case ast.comprehension(target):
                    passing.update(ast.walk(target))
                case ast.ClassDef(name):
                    self.others.setdefault(name, syntax.lineno)
                case ast.alias(name, alias):
                    self.others.setdefault(alias or name.partition(".")[0], syntax.lineno)
        for name in self.shared:
            if self.outer and (place := self.variables.pop(name, None)):
                self.outer.variables.setdefault(name, place)

    def owner(self, name: str) -> "Scope | None":
        """The scope whose variable or function this name is."""
        if name in self.variables or name in self.functions:
            return self
        return self.outer.owner(name) if self.outer else None

    @cached_property
    def constants(self) -> dict[str, ast.expr]:
        """The value of each variable that just one plain assignment here sets."""
        stores = Counter(each.id for each in self.uses if not isinstance(each.ctx, ast.Load))
        found = {}
        for statement in self.statements:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    if value and stores[name] == 1:
                        found[name] = value
        return found

    def outwards(self) -> Iterator["Scope"]:
        yield self
        if self.outer:
            yield from self.outer.outwards()

    def is_refused(self, name: str) -> bool:
        """Whether a name is that of a class or an import, and so needs no second error."""
        return not self.owner(name) and any(name in each.others for each in self.outwards())

    def function(self, name: str) -> Definition | None:
        owner = self.owner(name)
        return owner.functions.get(name) if owner else None


class Names:
    """The scopes of a file. Rules get it as `source.names`."""

    def __init__(self) -> None:
        self.scope = Scope(None, None, [])
        """The scope of the Python that is being read."""
        self.main = self.scope
        """`handle`, or the top of a plain program."""
        self.scopes: dict[Definition, Scope] = {}
        """Each function's scope."""
        self.valued: set[str] = set()
        """The functions that give a value, or whose value is used. Blockly draws them otherwise."""
        self.used_whole: set[str] = set()
        """The functions whose value some call does not unpack at once."""
        self.typed: dict[str, str] = {}
        """The name in the file, for each name that had to be changed."""
        self._taken: set[str] = set()
        self._numbers: dict[str, int] = {}

    @property
    def in_function(self) -> bool:
        return self.scope.definition in self.scopes

    @cached_property
    def set_by_functions(self) -> set[str]:
        return {name for scope in self.scopes.values() for name in scope.shared}

    @cached_property
    def reads(self) -> Counter[str]:
        """How often each name is read in the main scope and the functions."""
        uses = (use for scope in (self.main, *self.scopes.values()) for use in scope.uses)
        return Counter(use.id for use in uses if isinstance(use.ctx, ast.Load))

    def shown(self, name: str) -> str:
        return self.typed.get(name, name)

    def fresh(self, word: str) -> str:
        """A name that the file does not use."""
        name = word
        while name in self._taken:
            self._numbers[word] = self._numbers.get(word, 1) + 1
            name = f"{word.rstrip('_')}_{self._numbers[word]}"
        self._taken.add(name)
        return name

    def temporary(self, word: str, at: ast.expr | ast.stmt) -> str:
        """A new variable of the present scope."""
        name = self.fresh(word)
        self.scope.variables[name] = ast.copy_location(ast.Name(name, ast.Store()), at)
        return name

    def separate(self, scopes: list[Scope], keep: set[str]) -> None:
        """Renames the author's own `sum` or `math`, so that no rule takes it for Python's.

        `scopes` are all of the file's, outermost first.
        """
        for scope in scopes:
            self._taken.update(scope.variables, scope.functions, (each.id for each in scope.uses))
        bound = {name for each in scopes for name in (*each.variables, *each.functions)}
        new = {name: self.fresh(f"{name}_") for name in sorted(bound & RESERVED - keep)}
        # To the rules, `_` takes values that nothing reads.
        uses = (use for scope in scopes for use in scope.uses if use.id == "_")
        if "_" in bound and any(isinstance(use.ctx, ast.Load) for use in uses):
            new["_"] = self.fresh("value")
        self.typed = {value: key for key, value in new.items()}
        for scope in reversed(scopes) if new else ():
            for use in scope.uses:
                if use.id in new and scope.owner(use.id):
                    use.id = new[use.id]
            for name, place in scope.variables.items():
                if isinstance(place, ast.arg):
                    place.arg = new.get(name, name)
            for definition in scope.functions.values():
                definition.name = new.get(definition.name, definition.name)
            scope.variables = {new.get(k, k): v for k, v in scope.variables.items()}
            scope.functions = {new.get(k, k): v for k, v in scope.functions.items()}
            scope.shared = {new.get(k, k): v for k, v in scope.shared.items()}
