"""Where a block may stand: jumps, functions that nothing calls, and what nests too deeply."""

from dataclasses import dataclass, replace

from codegen import limits
from codegen.analysis import Analysis
from codegen.diagnostics import Problems, quoted
from codegen.tree import CALLS, RETURNS, Node, walk

_MAX_CALL_CHAIN = 10


@dataclass(frozen=True)
class _Place:
    """How deeply a stack is nested, and in what."""

    in_function: bool = False
    may_return: bool = False
    """In the handler or its "on failure", where a "return" ends the pass."""
    loops: int = 0
    indents: int = 0
    branches: int = 0
    reserved: int = 0
    """Loop levels that are used up: Python counts the `try` of "on failure" against its limit."""


def check_flow(analysis: Analysis, problems: Problems) -> None:
    workspace = analysis.workspace
    flow = Control(analysis, problems)
    for function in workspace.functions.values():
        flow.check(function.stacks["STACK"], _Place(in_function=True))
    main = _Place(reserved=3 if workspace.on_failure else 0, may_return=bool(workspace.root))
    flow.check(workspace.body, main)
    for clause in workspace.clauses:
        flow.check(clause.stacks["DO"], replace(main, may_return=clause is workspace.on_failure))
    if workspace.root is None:
        return
    called = analysis.called()
    for name, function in workspace.functions.items():
        if name not in called:
            problems.warn(function, f"The handler never calls {quoted(name)}.")


class Control:
    """Knows which blocks control never gets past. Diagrams use it too, to leave out dead blocks."""

    def __init__(self, analysis: Analysis, problems: Problems) -> None:
        self.analysis = analysis
        self.problems = problems
        self._ends: dict[Node, bool] = {}
        self._deciding: set[Node] = set()
        """Functions that never return, because each of their paths ends the pass."""
        for _ in range(_MAX_CALL_CHAIN if analysis.workspace.root else 0):
            found = set(filter(self._decides, analysis.workspace.functions.values()))
            if found == self._deciding:
                break
            self._deciding = found
            self._ends.clear()

    def check(self, stack: list[Node], place: _Place) -> None:
        for node in stack:
            if node.type == "controls_flow_statements" and not place.loops:
                word = node.fields.get("FLOW", "").lower()
                self.problems.error(node, f"{quoted(word)} works only inside a loop.")
            elif node.type == "procedures_ifreturn" and not place.in_function:
                self.problems.error(node, '"return" works only inside a function.')
            elif node.type == "usher_return" and not place.in_function:
                self._return_outside_function(node, place)
            if node.stacks and (inner := self._enter(node, place)):
                for each in node.stacks.values():
                    self.check(each, inner)

    def _return_outside_function(self, node: Node, place: _Place) -> None:
        if not self.analysis.workspace.root:
            message = '"return" works only inside a function or a handler.'
            self.problems.error(node, message, 'Put what follows in an "if".')
        elif not place.may_return:
            message = 'This leaves "on cancel", which would then never finish.'
            self.problems.error(node, message, 'Put what follows in an "if".')
        elif node.values:
            message = "A handler gives no value: it decides with an action or a defer."
            self.problems.error(node, message, "Return nothing.")

    def _enter(self, node: Node, place: _Place) -> _Place | None:
        """The place inside a block's stacks, or None, with an error, if that is too deep."""
        inner = replace(
            place,
            loops=place.loops + node.spec.loop,
            indents=place.indents + 1,
            branches=place.branches + node.items,
        )
        if inner.loops > (most := limits.MAX_LOOPS - place.reserved):
            message = f"More than {most} loops are nested here."
        elif inner.indents > limits.MAX_INDENTS:
            message = f"More than {limits.MAX_INDENTS} statements are nested here."
        elif inner.branches > limits.MAX_BRANCHES:
            message = f"This and the ifs around it have more than {limits.MAX_BRANCHES} branches."
        else:
            return inner
        self.problems.error(node, message, "Move a part into a function.")
        return None

    def ends(self, node: Node) -> bool:
        """Whether control never reaches the block below."""
        if node not in self._ends:
            self._ends[node] = not node.broken and self._find_end(node)
        return self._ends[node]

    def _find_end(self, node: Node) -> bool:
        if branches := node.branches():
            for stack in branches.values():
                if True not in map(self.ends, stack):
                    return False
            return bool(branches)
        if node.type == "usher_discard" and node.values:
            node = node.values["VALUE"]
        if node.type in CALLS:
            return self.analysis.function(node) in self._deciding
        return node.type == "usher_return" or self.analysis.ends(node)

    def _decides(self, function: Node) -> bool:
        """Whether every path through a function ends the pass."""
        for node in function.stacks["STACK"]:
            if any(each.type in RETURNS for each in walk([node])):
                return False
            if self.ends(node):
                return True
        return False

    def open_end(self, stack: list[Node]) -> Node | None:
        """The last block of a path that reaches the end of this stack."""
        if not stack:
            return None
        last = stack[-1]
        for branch in last.branches().values():
            if not any(map(self.ends, branch)):
                return self.open_end(branch) or last
        return last
