"""A scenario's path on a flow graph.

A scenario counts the statements that it enters. The count of an arrow that leads to no statement
is worked out from those: a pass leaves a shape as often as it enters it, unless it stops there.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from codegen.diagrams.graph import Arrow, Part, Shape
from handlers.simulation.scenarios.model import Scenario
from handlers.simulation.scenarios.questions import Supposition

_ASKS = {"service": ("action", "call"), "race": ("event", "children"), "choice": ("once",)}
"""For each kind of shape, the kinds of fact that choose which way a pass leaves it."""


class Path(NamedTuple):
    """The parts of a flow graph that one scenario lights, by their ids."""

    counts: dict[str, int]
    """How often the pass goes through each shape and arrow."""
    stops: list[str]
    """The shapes at which the pass leaves the flow: a wait, or an action or call gone wrong."""


class Paths:
    """Finds the `Path` of any scenario on one handler's flow graph."""

    def __init__(self, parts: list[Part]) -> None:
        self.parts = parts
        self.part_of = {shape: part for part in parts for shape in part.shapes}
        self.by_block = {block: shape for shape in self.part_of for block in shape.step.blocks}
        self.ways: dict[Shape, list[Arrow]] = defaultdict(list)
        self.asker: dict[Shape, Shape] = {}
        """For each gateway that forks on an action's result, the task that calls the action."""
        arrows = [arrow for part in parts for arrow in part.arrows]
        for arrow in arrows:
            self.ways[arrow.source.host or arrow.source].append(arrow)
            if arrow.target.step.kind == "choice" and arrow.target.step.about:
                self.asker[arrow.target] = arrow.source
        # A shape must be counted after every arrow into it. For a loop's test, that includes the
        # arrows that lead back to it.
        turns = defaultdict(int, {arrow.target: 2 * n + 1 for n, arrow in enumerate(arrows)})
        for arrow in arrows:
            if arrow.target.column <= arrow.source.column:
                turns[self.ways[arrow.target][0].target] = turns[arrow.target] + 1
        self.order = sorted(self.ways, key=lambda shape: turns[shape])

    def of(self, scenario: Scenario) -> Path:
        answers = self._answers(scenario)
        mishaps = {s: m for s, said in answers.items() if (m := self._mishap(s, said[-1]))}
        stops = self._stops(scenario, mishaps)
        inflow = Counter[Shape]()
        counts: dict[Arrow, int] = {}
        for part in self.parts:
            start = part.shapes[0]
            inflow[start] = sum(scenario.path.get(block, 0) for block in start.step.blocks)
            if part.strand.role == "mishap" and mishaps:
                shape, last = list(mishaps.items())[-1]
                ends_there = last != "unhandled" or scenario.last in shape.step.blocks
                inflow[start] = int(start.step.about == last and ends_there)
        for ways in self.ways.values():
            for arrow in ways:
                if arrow.enters:
                    counts[arrow] = scenario.path.get(arrow.enters, 0)
                    inflow[arrow.target] += counts[arrow]
        for shape in self.order:
            ways = self.ways[shape]
            left = inflow[shape] - (shape in stops) - sum(counts.get(each, 0) for each in ways)
            said = answers.get(self.asker.get(shape, shape), [])
            for arrow, count in _share(left, [a for a in ways if a not in counts], said):
                counts[arrow] = count
                inflow[arrow.target] += count
        inflow.update({arrow.source: n for arrow, n in counts.items() if arrow.source.host})
        lit = {shape.id: n for shape, n in inflow.items()} | {a.id: n for a, n in counts.items()}
        return Path({name: n for name, n in lit.items() if n > 0}, [each.id for each in stops])

    def _answers(self, scenario: Scenario) -> dict[Shape, list[Supposition]]:
        """The answers at each shape that asks something. The shape that asked last comes last."""
        answers: dict[Shape, list[Supposition]] = {}
        for fact in scenario.story:
            shape = self.by_block.get(fact.block)
            if fact.kind in ("action", "call") and (not shape or shape.step.about != fact.about):
                # The block's arguments called a function, and the fact names a block in there.
                entered = (self.by_block.get(block) for block in reversed(scenario.path))
                shape = next((s for s in entered if s and s.step.about == fact.about), None)
            if shape and fact.supposition and fact.kind in _ASKS.get(shape.step.kind, ()):
                answers[shape] = [*answers.pop(shape, []), fact.supposition]
        return answers

    def _mishap(self, shape: Shape, supposed: Supposition) -> str:
        """The name of the way by which an answer leaves the flow, or empty if an arrow shows it."""
        answer = supposed.answer
        if shape.step.kind != "service" or answer == "ok":
            return ""
        ways = self.ways[shape]
        if answer == "refused" and ways[0].target in self.asker:
            return ""
        if supposed.kind == "action" or answer == "retry":
            return answer
        return "" if any(_takes(supposed, way) for way in ways) else "unhandled"

    def _stops(self, scenario: Scenario, mishaps: dict[Shape, str]) -> list[Shape]:
        exits = list(mishaps)
        last = self.by_block.get(scenario.last)
        by_mishap = any(name != "unhandled" for name in mishaps.values())
        if last and not scenario.ran_out and not by_mishap and last not in exits:
            exits.append(last)
        drawn = scenario.ending == "moved"
        stops = [s for s in exits if s in mishaps or not (drawn or s.step.kind == "end")]
        for shape in exits:
            stops += self._callers(shape, scenario)
        return list(dict.fromkeys(stops))

    def _callers(self, shape: Shape, scenario: Scenario) -> list[Shape]:
        """The function calls that never return, because the pass ends at this shape inside them."""
        callers: list[Shape] = []
        while (part := self.part_of[shape]).strand.role == "function":
            name = part.shapes[0].step.about
            calls = {
                each.step.statement: each
                for each in self.part_of
                if each.step.kind == "call" and each.step.about == name and each not in callers
            }
            if not (entered := [calls[block] for block in scenario.path if block in calls]):
                break
            callers.append(shape := entered[-1])
        return callers


def _takes(supposed: Supposition, way: Arrow) -> bool:
    """Whether an answer sends the pass along an arrow. Each awaited event has its own arrow."""
    event = f" {supposed.which}" if supposed.answer == "arrived" else ""
    return way.answer == supposed.answer + event


def _share(left: int, ways: list[Arrow], said: list[Supposition]) -> list[tuple[Arrow, int]]:
    """Shares `left` departures from a shape among its arrows that lead to no statement.

    An arrow that stands for an answer gets one for each such answer. Nothing tells the others
    apart: if they all have one target the last of them gets the rest, and otherwise none is lit.
    """
    shares = []
    silent = [way for way in ways if not way.answer] or ways[-1:]
    for way in ways:
        if way not in silent:
            shares.append((way, min(max(left, 0), sum(_takes(each, way) for each in said))))
            left -= shares[-1][1]
    if len({way.target for way in silent}) == 1:
        shares.append((silent[-1], max(left, 0)))
    return shares
