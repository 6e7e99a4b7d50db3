"""Refuses a change to a list that is made beside `handle`, under whatever name it is changed.

Python makes such a list once, so the next pass would see the change. Blocks make it on each pass.
"""

from typing import cast

from codegen.analysis import Analysis
from codegen.convert.kinds import ITEMS, NONE, NUMBER, Kinds, Possible
from codegen.convert.source import Source
from codegen.tree import Node, Workspace

_LASTING = cast(Kinds, frozenset(["lasting"]))
"""Goes wherever such a list goes, as a kind does. What makes a copy leaves it behind."""
_WHY = "This may change a list that is a constant, and the change would not last to the next pass."


class _Followed(Possible):
    def __init__(self, analysis: Analysis, beside: set[Node]) -> None:
        self._beside = beside
        super().__init__(analysis)

    def _gives(self, node: Node) -> Kinds:
        kinds, name = super()._gives(node), node.fields.get("NAME")
        if "list" not in kinds:
            return kinds
        if node in self._beside and name != "sum":
            return kinds | _LASTING
        if name == "pop" or node.fields.get("OP") == "RANDOM":
            return kinds | self._read(ITEMS) & _LASTING
        if node.spec.needs_pass:  # "Recall" may give the very default that it is given.
            return kinds | NONE.union(*map(self._read, node.values.values())) & _LASTING
        return kinds

    def changes(self, node: Node) -> bool:
        """Whether a block that changes a list may be given a lasting one."""
        return self[node.values.get("LIST") or node.values["VALUE"]] >= _LASTING

    def updates(self, node: Node) -> bool:
        """Whether a block is a `+=` or a `*=` that may work on a lasting list."""
        sign = node.fields.get("OP", "").removesuffix("=")
        if sign not in ("+", "*"):
            return False
        *_, value = node.values.values()
        holder = ("variable", node.fields["VAR"]) if node.type == "usher_update" else ITEMS
        return self._read(holder) >= _LASTING and (sign == "*" or self[value] != NUMBER)


def check_constants(workspace: Workspace, source: Source) -> None:
    top = source.names.main.outer
    if top is None or not top.variables:
        return
    lines = {
        line
        for each in (source.names.main.definition, *top.functions.values())
        if each
        for line in range(each.lineno, (each.end_lineno or 0) + 1)
    }
    nodes = list(workspace.nodes())
    beside = {node for node in nodes if source.origins[node].lineno not in lines}
    if changes := [node for node in nodes if node.changes_a_list and node not in beside]:
        followed = _Followed(Analysis(workspace, source.ticket_type), beside)
        for node in changes:
            if node.type != "usher_update" and followed.changes(node):
                instead = "Set the list in handle, change a copy, or keep it with ticket.remember."
                raise source.refuse(source.origins[node], _WHY, instead)
            if followed.updates(node):
                instead = "Write it out, as in x = x + y, which changes no list."
                raise source.refuse(source.origins[node], _WHY, instead)
