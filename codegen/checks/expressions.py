"""What each value block depends on, and what each block changes. Two blocks with one `Subject`
give the same value, unless something that it reads is changed between them."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from codegen.analysis import Analysis
from codegen.checks.sockets import gaps
from codegen.tree import CALLS, GETS, Node, walk

Place = tuple[str, str]
"""Something that can change during a pass: a variable, what a block is `changed_by`, or one of
the two below."""
Places = frozenset[Place]

_LISTS = ("lists", "")
"""The items of every list, since any two names may stand for one list."""
_SHARED = ("shared", "")
"""Every variable that some function sets. Listing those of each call would cost too much."""
_SCALARS = ("boolean", "datetime", "money", "number", "text")


class Subject(NamedTuple):
    """An expression, wherever it is drawn."""

    key: Hashable
    reads: Places


class Expressions:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._keys: dict[Hashable, int] = {}
        self._subjects: dict[Node, Subject | None] = {}
        self._shared = {name for scope in analysis.scopes.values() for name in scope.writes}
        changers: dict[Place, list[str]] = {}
        for name, function in analysis.workspace.functions.items():
            own = {p for node in walk([function]) for p in _changes(node) if p[0] != "variable"}
            for place in own | ({_SHARED} if analysis.scopes[name].writes else set()):
                changers.setdefault(place, []).append(name)
        self._changers = {place: analysis.with_callers(n) for place, n in changers.items()}

    def changes(self, nodes: Iterable[Node]) -> Places:
        """All that these blocks may change, in the functions that they call too."""
        found: set[Place] = set()
        for node in nodes:
            found.update(_changes(node))
            if node.type in CALLS and (function := self._analysis.function(node)):
                name = function.fields["NAME"]
                found.update(place for place, names in self._changers.items() if name in names)
        return frozenset(found)

    def variable(self, name: str) -> Subject:
        place = ("variable", name)
        return Subject(place, frozenset([place, _SHARED] if name in self._shared else [place]))

    def contents(self, node: Node) -> Subject | None:
        """The subject of a block whose value is looked into, if it is a list."""
        subject = self.subject(node)
        if subject and self._analysis.kind(node) not in _SCALARS:
            return Subject(subject.key, subject.reads | {_LISTS})
        return subject

    def subject(self, node: Node) -> Subject | None:
        """None for a block that may give another value each time, or that is unfinished."""
        if node not in self._subjects:
            self._subjects[node] = self._find(node)
        return self._subjects[node]

    def _find(self, node: Node) -> Subject | None:
        if node.type in GETS:
            return self.variable(node.fields["VAR"])
        spec = node.spec
        if not steady(node) or gaps(node):
            return None
        reads: set[Place] = {("pass", spec.changed_by)} if spec.changed_by else set()
        operands = []
        # No change to a list's items makes it compare otherwise with a number or a text.
        shallow = node.type == "logic_compare" and any(
            self._analysis.kind(each) in _SCALARS for each in node.values.values()
        )
        for name, value in node.values.items():
            if (operand := self.subject(value)) is None:
                return None
            operands.append((name, operand.key))
            reads |= operand.reads
            may_be_list = not shallow and self._analysis.kind(value) not in _SCALARS
            if may_be_list or "list" in node.sockets[name].accepts:
                reads.add(_LISTS)
        shape = (node.type, *node.fields.values(), repr(node.number), *operands)
        return Subject(self._keys.setdefault(shape, len(self._keys)), frozenset(reads))


def steady(node: Node) -> bool:
    """Whether a value block itself changes nothing, and gives the same if it is asked again."""
    spec = node.spec
    by_chance = "RANDOM" in (node.fields.get("WHERE"), node.fields.get("OP"))
    unsteady = (spec.varies or spec.needs_pass) and not spec.changed_by
    return not (unsteady or by_chance or node.type in CALLS or node.changes_a_list)


def _changes(node: Node) -> Iterable[Place]:
    """What a block itself changes, apart from the blocks in it."""
    if "VAR" in node.fields and not node.output:
        yield "variable", node.fields["VAR"]
    if node.changes_a_list:
        yield _LISTS
    if node.spec.effect:
        yield "pass", node.spec.effect
    if node.spec.keeps_result:
        yield "pass", "answer"
