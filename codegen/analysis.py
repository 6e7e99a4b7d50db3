"""Facts about a workspace that both the checks and the emitter need."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from blocks.contract import Action, Field, TicketType, split_queue
from blocks.model import Kind, Source
from blocks.process import payload_fields, result_fields
from codegen.keeping import Keeping
from codegen.tree import CALLS, GETS, READS, SETS, Node, Workspace, declared, walk

_WRITTEN: dict[str, Kind] = {
    "math_change": "number",
    "text_append": "text",
    "controls_for": "number",
    "usher_count": "number",
}
_OPERATORS: dict[str, Callable[[float, float], float]] = {
    "ADD": operator.add,
    "MINUS": operator.sub,
    "MULTIPLY": operator.mul,
    "DIVIDE": operator.truediv,
}


def constant(node: Node | None, depth: int = 4) -> float | None:
    """The value of a number, or of a little arithmetic on numbers."""
    if node is None or node.broken or not depth:
        return None
    if node.type == "math_number":
        return float(node.number)
    if node.type == "math_single" and node.fields["OP"] == "NEG":
        value = constant(node.values.get("NUM"), depth - 1)
        return None if value is None else -value
    if node.type == "math_arithmetic" and (name := node.fields["OP"]) in _OPERATORS:
        a, b = (constant(node.values.get(socket), depth - 1) for socket in "AB")
        if a is not None and b is not None and (b or name != "DIVIDE"):
            return _OPERATORS[name](a, b)
    return None


@dataclass
class Scope:
    """The variables and functions that the main body, or one function, uses. A function's own
    parameters are left out."""

    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    calls: set[str] = field(default_factory=set)
    awaits: bool = False


class Analysis:
    """A workspace with its ticket type, and what follows from the two: which variables and
    functions are used where, and what each value block gives."""

    def __init__(self, workspace: Workspace, ticket_type: TicketType | None) -> None:
        self.workspace = workspace
        self.ticket_type = ticket_type
        self.context: dict[str, Field] = {
            each.name: each for each in (ticket_type.context if ticket_type else ())
        }
        self.status = split_queue(workspace.root.fields["QUEUE"])[1] if workspace.root else ""
        self._answer_fields: dict[Source, dict[str, tuple[str, Field]]] = {
            "payloads": payload_fields(ticket_type, self.status) if ticket_type else {},
            "results": result_fields(ticket_type) if ticket_type else {},
        }
        self._folded: dict[str, list[Node]] = defaultdict(list)
        for name, function in workspace.functions.items():
            self._folded[name.lower()].append(function)
        self.writers: dict[str, list[Node]] = defaultdict(list)
        """The statements that set each shared variable."""
        self.parameters = {name for f in workspace.functions.values() for name in f.own}
        """The inputs of functions, and the other variables that a function has to itself."""
        self.main = self._scope(workspace.main, set())
        self.scopes = {
            name: self._scope([function], function.own)
            for name, function in workspace.functions.items()
        }
        every = [self.main, *self.scopes.values()]
        self.read = set[str]().union(*(scope.reads for scope in every))
        self.variables = self.read.union(*(scope.writes for scope in every))
        self.asynchronous = self.with_callers(n for n, s in self.scopes.items() if s.awaits)

        self.start_unset = set[str]().union(*(s.reads | s.writes for s in self.scopes.values()))
        """Variables that start as null, since something might read them before they are set."""
        for stack in (workspace.body, *(each.stacks["DO"] for each in workspace.clauses)):
            self._find_unset(stack, set())
        self.kept: set[str] = set()
        """Variables that a "once" block reads in order to keep them, even if they are not set."""
        self.keeping = self._find_kept() if workspace.long else None
        self.start_unset -= declared(workspace.body)
        self.start_unset |= self.kept

        self._kinds: dict[str, Kind] = {}
        for name, writers in self.writers.items():
            kinds = {self.written(writer) for writer in writers}
            if len(kinds) == 1 and name not in self.parameters:
                self._kinds[name] = kinds.pop()
        self.counters = {
            name
            for name, writers in self.writers.items()
            if name not in self.start_unset
            and name not in self.parameters
            and all(map(self.writes_a_number, writers))
        }
        """Variables that are sure to hold a number whenever they are read."""

    def function(self, call: Node) -> Node | None:
        """The definition that a call names. As in Blockly, the name's case matters only if two
        functions differ by nothing else."""
        name = call.fields.get("NAME", "")
        if name in self.workspace.functions or name in self.workspace.disabled_functions:
            return self.workspace.functions.get(name)
        alike = self._folded.get(name.lower(), [])
        return alike[0] if len(alike) == 1 else None

    def action(self, node: Node) -> Action | None:
        """The action that a block calls, which it picks by name or by outcome."""
        if node.spec.effect != "action" or self.ticket_type is None:
            return None
        if outcome := node.pick("outcomes"):
            actions = self.ticket_type.handler_actions(self.status)
            return next((each for each in actions if each.outcome == outcome), None)
        return self.ticket_type.action(node.pick("actions") or "")

    def ends(self, node: Node) -> bool:
        """Whether a block itself stops all that is below it, whatever its stacks hold."""
        if node.spec.ends:
            return True
        action = self.action(node)
        return bool(action and action.target and not node.spec.survives_refusal)

    def answer_field(self, node: Node) -> tuple[str, Field] | None:
        """For a block that reads a payload or a result: the event or operation, and the field."""
        for source, fields in self._answer_fields.items():
            if name := node.pick(source):
                return fields.get(name)
        return None

    def field(self, node: Node) -> Field | None:
        """The field of the context, a payload or a result that a block reads."""
        if not node.spec.picks:
            return None
        if name := node.pick("context"):
            return self.context.get(name)
        found = self.answer_field(node)
        return found[1] if found else None

    def kind(self, node: Node | None) -> Kind:
        """What a value block gives, as far as can be told without running it."""
        if node is None or node.broken:
            return "any"
        if node.type in GETS:
            return self._kinds.get(node.fields["VAR"], "any")
        if node.spec.passes_on:
            return self.kind(node.values.get(node.spec.passes_on))
        if node.type == "usher_operator" and self._calculates(node):
            return "number"
        if found := self.field(node):
            return "any" if found.type == "json" else found.type
        return node.output or "any"

    def _calculates(self, operator: Node) -> bool:
        """Whether Python's operator is sure to give a number. It looks one block deep."""
        sign = operator.fields["OP"]
        if sign not in ("+", "*"):
            return sign in ("-", "/", "//", "%", "**")
        kinds = {
            "any" if v.type == operator.type else self.kind(v) for v in operator.values.values()
        }
        return kinds == {"number"} or (sign == "+" and kinds == {"number", "any"})

    def forget_kind(self, variable: str) -> None:
        """For a caller that has changed a block which sets this variable."""
        self._kinds.pop(variable, None)

    def counts_unseen(self, node: Node) -> bool:
        """Whether a block is Python's `for _ in range(...)`, which sets no variable."""
        return node.type == "usher_count" and node.fields["VAR"] == "_" and not self._reads_blank

    @cached_property
    def _reads_blank(self) -> bool:
        return any(n.type in READS and n.fields.get("VAR") == "_" for n in self.workspace.nodes())

    def with_callers(self, names: Iterable[str]) -> set[str]:
        """These functions, and all that call them directly or through others."""
        callers = defaultdict(list)
        for name, scope in self.scopes.items():
            for called in scope.calls:
                callers[called].append(name)
        return _closure(names, callers.__getitem__)

    def called(self) -> set[str]:
        """The functions that the main body can reach."""
        return self.with_callees(self.main.calls)

    def with_callees(self, names: Iterable[str]) -> set[str]:
        """These functions, and all that they call directly or through others."""
        return _closure(names, lambda name: self.scopes[name].calls)

    def _find_kept(self) -> Keeping:
        """Works out what "once" blocks keep. Restoring a variable both reads and sets it."""
        writes = {name: scope.writes for name, scope in self.scopes.items()}
        calls = {name: scope.calls for name, scope in self.scopes.items()}
        keeping = Keeping(self.workspace, self.function, writes, calls)
        if keeping.listed is None:
            self.kept.update(*(group.sets for group in keeping.groups.values()))
        for once, names in (keeping.listed or {}).items():
            owner = keeping.owners[once]
            own = declared(owner.stacks["STACK"]) if owner else set()
            self.kept.update(set(names) - own)
            scope = self.scopes[owner.fields["NAME"]] if owner else self.main
            scope.writes.update(set(names).difference(keeping.parameters(once)))
        return keeping

    def _scope(self, nodes: list[Node], own: set[str]) -> Scope:
        scope = Scope()
        for node in walk(nodes):
            name = node.fields.get("VAR")
            if name is not None and name not in own and not self.counts_unseen(node):
                if node.type in GETS:
                    scope.reads.add(name)
                else:
                    scope.writes.add(name)
                    self.writers[name].append(node)
            elif node.type in CALLS and (function := self.function(node)):
                scope.calls.add(function.fields["NAME"])
            elif node.spec.awaited:
                scope.awaits = True
        return scope

    def written(self, writer: Node) -> Kind:
        """The kind of value that a statement puts in its variable."""
        if writer.type not in SETS:
            return _WRITTEN.get(writer.type, "any")
        value = writer.values.get("VALUE")
        return "any" if value and value.type in GETS else self.kind(value)

    @staticmethod
    def writes_a_number(writer: Node) -> bool:
        if writer.type in SETS:
            return constant(writer.values.get("VALUE")) is not None
        return _WRITTEN.get(writer.type) == "number"

    def _find_unset(self, stack: list[Node], known: set[str], given: str | None = None) -> set[str]:
        """Adds to `start_unset` each variable that the stack may read before it is set.

        `known` has the variables that are set above the stack, and `given` is the one that its
        loop sets. Returns those that the stack is sure to set, and leaves `known` as it was.
        """
        added = {given} - known if given is not None else set()
        known |= added
        for node in stack:
            for part in walk([node], stacks=False):
                if part.type in READS and (name := part.fields.get("VAR", "")) not in known:
                    self.start_unset.add(name)
            variable = node.fields.get("VAR")
            inner = {n: self._find_unset(each, known, variable) for n, each in node.stacks.items()}
            taken = [inner[name] for name in node.branches()]
            sure = set.intersection(*taken) if taken else set()
            if node.type in SETS and variable is not None:
                sure = {variable} - known
            added |= sure
            known |= sure
        known -= added
        return added


def _closure(start: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    """The names in `start`, and all that can be reached from them through `neighbours`."""
    found = set(start)
    pending = list(found)
    while pending:
        for name in neighbours(pending.pop()):
            if name not in found:
                found.add(name)
                pending.append(name)
    return found
