"""Which variables each "once" block keeps: those that it sets and something outside it reads.

Many "once" blocks may reach the same function, so a list for each could grow with the square of the
workspace. Groups say the same in a size that grows in step with it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from codegen.tree import CALLS, READS, Node, Workspace, walk

_SPARE_NAMES = 50
"""How many more names than the workspace has blocks its Python may list at "once" blocks."""


@dataclass(eq=False)
class Group:
    """Some variables: all that this group and those that it includes, however indirectly, have in
    `sets`, except any that one of them has in `hides`."""

    name: str
    sets: set[str] = field(default_factory=set)
    hides: set[str] = field(default_factory=set)
    includes: set["Group"] = field(default_factory=set)

    def table(self) -> dict[str, list[str]]:
        """The group as generated Python declares it."""
        includes = {each.name for each in self.includes}
        parts = {"sets": self.sets, "hides": self.hides, "includes": includes}
        return {part: sorted(names) for part, names in parts.items() if names}

    def reached(self) -> Iterator["Group"]:
        seen, pending = {self}, [self]
        for group in pending:
            yield group
            pending += group.includes - seen
            seen |= group.includes


class Keeping:
    """What the "once" blocks of a workspace keep. `writes` has the variables that each function
    itself sets, and `calls` the functions that it calls."""

    def __init__(
        self,
        workspace: Workspace,
        function_of: Callable[[Node], Node | None],
        writes: Mapping[str, set[str]],
        calls: Mapping[str, set[str]],
    ) -> None:
        self._function_of = function_of
        self._functions = {name: Group(f"function {name}") for name in writes}
        self._readers: dict[str, tuple[Node, ...]] = {}
        """For each variable that is read, the "once" blocks that are around every read of it."""
        self._parameters: dict[Node, set[str]] = defaultdict(set)
        self.groups: dict[Node, Group] = {}
        """Each "once" block's variables, without the parameters of the function that it is in."""
        self.owners: dict[Node, Node | None] = {}
        """The function that each "once" block is in."""

        self._visit(workspace.main, (), None, Group(""))
        for name, function in workspace.functions.items():
            hidden = Group(f"inputs of {name}", hides=function.own)
            self._visit([function], (), function, hidden)
        for name, group in self._functions.items():
            group.sets = writes[name] & self._readers.keys()
            group.includes = {self._functions[each] for each in calls[name]}
        for group in self.groups.values():
            group.sets = {name for name in group.sets if name in self._readers}
        for name, onces in self._readers.items():
            if onces:
                self.groups[onces[-1]].hides.add(name)
        self.listed = self._list(sum(1 for _ in workspace.nodes()) + _SPARE_NAMES)
        """The variables of each "once" block, or None if they are too many to list at each."""

    def parameters(self, once: Node) -> list[str]:
        """The parameters, of the function that a "once" block is in, that the block keeps."""
        return sorted(n for n in self._parameters[once] if once not in self._readers.get(n, [once]))

    def variables(self, once: Node) -> list[str]:
        """All that a "once" block keeps."""
        groups = list(self.groups[once].reached())
        sets = set[str]().union(*(each.sets for each in groups))
        return sorted([*sets.difference(*(each.hides for each in groups)), *self.parameters(once)])

    def all_groups(self) -> list[Group]:
        """The groups of the "once" blocks, and all that those include."""
        _, *groups = Group("", includes=set(self.groups.values())).reached()
        return sorted(groups, key=lambda group: group.name)

    def _visit(
        self, stack: Iterable[Node], onces: tuple[Node, ...], owner: Node | None, hidden: Group
    ) -> None:
        """Notes what a stack reads, sets and calls. `onces` are the "once" blocks around it,
        outermost first, and `hidden` hides the parameters of its function, `owner`."""
        for statement in stack:
            for node in walk([statement], stacks=False):
                if node.type in READS:
                    self._note_read(node.fields.get("VAR", ""), onces)
                if onces:
                    self._note_inside(node, onces, hidden.hides)
            inner = onces
            if statement.spec.once:
                group = Group(f"once {len(self.groups) + 1}")
                group.includes = {hidden} if hidden.hides else set()
                self.groups[statement], self.owners[statement] = group, owner
                if onces:
                    self.groups[onces[-1]].includes.add(group)
                inner = (*onces, statement)
            for each in statement.stacks.values():
                self._visit(each, inner, owner, hidden)

    def _note_read(self, name: str, onces: tuple[Node, ...]) -> None:
        pairs = zip(self._readers.get(name, onces), onces, strict=False)
        self._readers[name] = tuple(a for a, _ in takewhile(lambda p: p[0] is p[1], pairs))

    def _note_inside(self, node: Node, onces: tuple[Node, ...], parameters: set[str]) -> None:
        group = self.groups[onces[-1]]
        if node.type in CALLS and (function := self._function_of(node)):
            group.includes.add(self._functions[function.fields["NAME"]])
        elif "VAR" in node.fields and not node.output:
            name = node.fields["VAR"]
            group.sets.add(name)
            for once in onces if name in parameters else ():
                self._parameters[once].add(name)

    def _list(self, most: int) -> dict[Node, list[str]] | None:
        """Each "once" block's variables, unless finding them means going through more than `most`
        names."""
        listed = {}
        for once, own in self.groups.items():
            for group in own.reached():
                most -= len(group.sets) + len(group.hides) + len(group.includes)
                if most < 0:
                    return None
            listed[once] = self.variables(once)
        return listed
