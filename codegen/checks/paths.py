"""Follows control through a workspace that has no errors, with what its conditions make sure. It
finds the loops and recursions that have no way out, the blocks that never run, and the paths that
end without a decision.

Whatever it does not know can go either way, so it misses some faults and invents none.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from codegen.analysis import Analysis
from codegen.checks.conditions import Conditions, Facts, Ways, either, without
from codegen.checks.expressions import Expressions
from codegen.checks.flow import Control
from codegen.checks.ranges import is_number
from codegen.checks.waits import sharing_a_deadline
from codegen.diagnostics import Problems, quoted
from codegen.tree import CALLS, IFS, Node, walk

_MAX_ROUNDS = 6
"""How often functions that call each other are looked at before they count as unknown."""
_MAY_BE_SKIPPED = {"logic_operation": ("B",), "logic_ternary": ("THEN", "ELSE")}


class _Call(NamedTuple):
    """What a call of a function may do."""

    returns: bool = False
    stops: bool = False
    """It may end the pass."""


@dataclass
class _Jumps:
    """The facts at each jump of one loop."""

    breaks: list[Facts | None] = field(default_factory=list)
    continues: list[Facts | None] = field(default_factory=list)


def check_paths(analysis: Analysis) -> Problems:
    paths, workspace = _Paths(analysis), analysis.workspace
    for _ in range(_MAX_ROUNDS):
        if paths.functions():
            break
    else:
        paths.calls = dict.fromkeys(paths.calls, _Call(returns=True, stops=True))
        paths.functions()
    if workspace.root is None:
        paths.stack(workspace.body, {})
        return paths.problems
    status = analysis.ticket_type and analysis.ticket_type.status(analysis.status)
    for top in (workspace.root, *workspace.clauses):
        runs_out = paths.stack(top.stacks["DO"], {}) is not None
        if runs_out and top is not workspace.on_cancel and not (status and status.resting):
            paths.problems.warn(
                Control(analysis, paths.problems).open_end(top.stacks["DO"]) or top,
                "A pass can get past this step and end without a decision; "
                "the ticket then waits DEFERRED_TICKET_RECHECK_SECONDS.",
                "End every path with a defer or a required action.",
            )
    for node in () if status and status.resting else paths.early_returns:
        paths.problems.warn(
            node,
            "A pass can end here without a decision; "
            "the ticket then waits DEFERRED_TICKET_RECHECK_SECONDS.",
            "Put a defer or a required action above it.",
        )
    return paths.problems


class _Paths:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.problems = Problems()
        self.expressions = Expressions(analysis)
        self.conditions = Conditions(analysis, self.expressions)
        self.calls = dict.fromkeys(_callees_first(analysis), _Call())
        self._rank = {function: n for n, function in enumerate(self.calls)}
        values = (n for n in analysis.workspace.nodes() if n.type in CALLS and n.output)
        self._asked_for_value = set(map(analysis.function, values))
        self._sharing = sharing_a_deadline(analysis.workspace)
        self._function: Node | None = None
        self.early_returns: list[Node] = []
        """The "return" blocks outside functions that a pass can reach."""
        self._loops: list[_Jumps] = []
        # These only grow. A loop or a function has a way out if one grows while it is followed.
        self._stops = self._returns = 0

    def functions(self) -> bool:
        """Follows every function afresh. Returns whether that taught nothing new about calls."""
        self.problems, before = Problems(), dict(self.calls)
        for function, known in before.items():
            self._function, stops, returns = function, self._stops, self._returns
            if (facts := self.stack(function.stacks["STACK"], {})) is not None:
                self._return(function, "RETURN", facts)
            self.calls[function] = _Call(
                known.returns or self._returns > returns, known.stops or self._stops > stops
            )
        self._function = None
        return self.calls == before

    def stack(self, stack: list[Node], facts: Facts | None, why: str = "") -> Facts | None:
        """The facts at the end of a stack. `why` is the reason to give if it never begins."""
        if facts is None:
            self._never(stack[0] if stack else None, why)
            return None
        for n, node in enumerate(stack, 1):
            if (facts := self._statement(node, facts)) is None:
                # In Python, a `return` below a decision is how people show that it is the end.
                idle = [(each.type, each.values) for each in stack[n:]] == [("usher_return", {})]
                if n < len(stack) and not idle:
                    why = f"nothing gets past {quoted(node.label)} above it"
                    self.problems.never_runs(stack[n], why, "Move or delete it.")
                break
        return facts

    def _never(self, node: Node | None, why: str) -> None:
        # A plain program has no inputs, so nearly every "if" in it always goes the same way.
        if node and why and self.analysis.workspace.root:
            advice = "Correct the condition, or" if "condition" in why else "Move or"
            self.problems.never_runs(node, why, f"{advice} delete it.")

    def _statement(self, node: Node, before: Facts) -> Facts | None:
        if node.type in IFS:
            return self._if(node, before)
        if node.type == "controls_whileUntil":
            return self._while(node, before)
        if node.type == "procedures_ifreturn":
            true, false = self._test(node.values.get("CONDITION"), before)
            if true is None and false is not None:
                self._never(node, "its condition is never true here")
            elif true is not None:
                self._return(node, "VALUE", true)
            return false
        if node.type == "usher_return":
            self._return(node, "VALUE", before)
            if self._function is None:
                self.early_returns.append(node)
            return None
        if (facts := self._evaluate(node, before)) is None:
            return None
        if node.type == "controls_flow_statements":
            jumps = self._loops[-1]
            (jumps.breaks if node.fields["FLOW"] == "BREAK" else jumps.continues).append(facts)
            return None
        self._stops += self._may_stop(node)
        if self.analysis.ends(node):
            return None
        if node.spec.loop:
            return self._count(node, facts)
        if node.spec.once:
            self.stack(node.stacks["DO"], facts)
            return without(facts, self.expressions.changes(walk([node])))
        if branches := node.stacks if node in self._sharing else node.branches():
            return either([self.stack(each, facts) for each in branches.values()])
        if "VAR" in node.fields and not node.output:
            values = self.expressions.changes(walk(node.values.values()))
            assigned = self.conditions.assigned(node, without(before, values))
            return self.conditions.assign(node.fields["VAR"], assigned, facts)
        return facts

    def _may_stop(self, node: Node) -> bool:
        """Whether a block may end the pass. Errors do not count, and nor do a call's retries or
        "on failure": a loop must also end when all goes well."""
        if node.spec.effect == "call":
            return False
        action = self.analysis.action(node)
        return node.spec.waits or node.spec.ends or bool(action and action.target)

    def _evaluate(self, node: Node, facts: Facts) -> Facts | None:
        """The facts after a block's values are worked out, and it has made its own changes."""
        blocks = list(walk([node], stacks=False))
        changed = self.expressions.changes(blocks[1:])
        facts = without(facts, changed)
        for each in blocks:
            if each.type in CALLS and (function := self.analysis.function(each)):
                self._stops += self.calls[function].stops
            elif each.type == "logic_ternary" and not changed:
                true, false = self.conditions.ways(each.values.get("IF"), facts)
                if true is None:
                    self._never(each.values.get("THEN"), "its condition is never true here")
                if false is None:
                    self._never(each.values.get("ELSE"), "its condition is always true here")
        for each in _sure_calls(node):
            if (function := self.analysis.function(each)) and not self.calls[function].returns:
                self._recursion(each, function)
                return None
        return without(facts, self.expressions.changes([node]))

    def _recursion(self, call: Node, function: Node) -> None:
        """Reports a call that never comes back, if it is the one that closes a circle."""
        closes = self._function and self._rank[function] >= self._rank[self._function]
        if closes and not self.calls[function].stops:
            self.problems.mistake(
                call,
                f"{quoted(function.fields['NAME'])} always calls itself again, so it never ends.",
                'Give it a way to finish first, such as "if return".',
            )

    def _test(self, test: Node | None, before: Facts | None) -> Ways:
        if test is None or before is None:
            return before, before
        facts = self._evaluate(test, before)
        # A condition that changes what it reads may read it before the change or after.
        changed = self.expressions.changes(walk([test]))
        reads = (self.expressions.subject(each) for each in walk([test]) if changed)
        if any(subject and changed & subject.reads for subject in reads):
            return facts, facts
        return self.conditions.ways(test, facts)

    def _return(self, node: Node, socket: str, facts: Facts) -> None:
        if value := node.values.get(socket):
            self._returns += self._evaluate(value, facts) is not None
            return
        self._returns += 1
        if (
            socket in node.sockets
            and self._function in self._asked_for_value
            and node.type != "usher_return"
        ):
            self.problems.mistake(node, "Its return socket is empty.", "Plug in a value.")

    def _if(self, node: Node, before: Facts) -> Facts | None:
        facts: Facts | None = before
        ends, taken = [], "a condition above it is always true here"
        for n in range(node.items):
            true, false = self._test(node.values.get(f"IF{n}"), facts)
            why = taken if facts is None else "its condition is never true here"
            if true is None and facts is not None:
                if false is None:
                    why = taken = "nothing gets past a condition above it"
                elif n and self.conditions.ways(node.values.get(f"IF{n}"), {})[0] is not None:
                    why = "the conditions above it leave no case in which its own is true"
            ends.append(self.stack(node.stacks[f"DO{n}"], true, why))
            facts = false
        return either([*ends, self.stack(node.stacks["ELSE"], facts, taken)])

    def _while(self, node: Node, before: Facts) -> Facts | None:
        test = node.values.get("BOOL")
        order = -1 if node.fields["MODE"] == "UNTIL" else 1
        changed = self.expressions.changes(walk([node]))
        ways_out = self._stops + self._returns
        if self._quietly(test, before)[::order][0] is None:
            self.stack(node.stacks["DO"], None, "the loop's condition stops it at once")
            return self._test(test, before)[::order][1]
        goes_on, done = self._test(test, without(before, changed))[::order]
        again, broken = self._round(node, goes_on)
        if again is not None and broken is None and ways_out == self._stops + self._returns:
            subject = self.expressions.contents(test) if test else None
            if done is None:
                self._endless(node, "Its condition never stops it")
            elif subject and not changed & subject.reads:
                self._endless(node, "Nothing in it changes its condition")
            elif self._quietly(test, again)[::order][1] is None:
                self._endless(node, "No round brings its condition nearer to stopping it")
        return either([done, broken])

    def _quietly(self, test: Node | None, facts: Facts) -> Ways:
        """The ways of a test in one round of a loop, which proves nothing about its blocks."""
        kept, self.problems = self.problems, Problems()
        ways = self._test(test, facts)
        self.problems = kept
        return ways

    def _count(self, node: Node, before: Facts) -> Facts | None:
        """A loop whose rounds are fixed as it begins."""
        if self._has_no_rounds(node, before):
            self.stack(node.stacks["DO"], None, "the loop has no rounds")
            return before
        ways_out = self._stops + self._returns
        facts = without(before, self.expressions.changes(walk([node])))
        again, broken = self._round(node, facts)
        last = node.values.get("TO")
        if last and self.conditions.range(last, facts).values == {math.inf}:
            if again is not None and broken is None and ways_out == self._stops + self._returns:
                self._endless(node, "It counts to infinity")
            return broken
        return facts

    def _has_no_rounds(self, node: Node, facts: Facts) -> bool:
        if times := node.values.get("TIMES"):
            counts = self.conditions.range(times, facts).values
            return counts is not None and all(is_number(each) and each < 1 for each in counts)
        if items := node.values.get("LIST"):
            return items.type in ("lists_create_empty", "lists_create_with") and not items.items
        return node.type == "controls_repeat" and node.number < 0.5

    def _round(self, node: Node, facts: Facts | None) -> Ways:
        """The facts with which a loop's next round may begin, and those after a break."""
        self._loops.append(jumps := _Jumps())
        end = self.stack(node.stacks["DO"], facts)
        self._loops.pop()
        return either([end, *jumps.continues]), either(jumps.breaks)

    def _endless(self, node: Node, why: str) -> None:
        self.problems.mistake(
            node,
            f"This loop has no way out. {why}, so once it begins it ends in an error.",
            "Change the condition in the loop, or leave it with a break, a wait or a defer.",
        )
        # The loops and calls around it are not to blame.
        self._stops += 1


def _sure_calls(node: Node) -> Iterator[Node]:
    """The calls that are made whenever a block's values are worked out."""
    pending = [node]
    for each in pending:
        if each.type in CALLS:
            yield each
        is_lazy = each.type == "usher_operator" and each.fields["OP"] in ("and", "or")
        skipped = ("B",) if is_lazy else _MAY_BE_SKIPPED.get(each.type, ())
        pending += (value for name, value in each.values.items() if name not in skipped)


def _callees_first(analysis: Analysis) -> Iterator[Node]:
    """The functions, each after those that it calls, unless they call it too."""
    seen: set[str] = set()
    pending = [("", iter(analysis.scopes))]
    while pending:
        caller, callees = pending[-1]
        if (name := next((each for each in callees if each not in seen), None)) is not None:
            seen.add(name)
            pending.append((name, iter(sorted(analysis.scopes[name].calls))))
        else:
            pending.pop()
            if pending:
                yield analysis.workspace.functions[caller]
