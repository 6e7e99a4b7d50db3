"""Runs a handler once for each way through its forks."""

import asyncio
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from typing import Any

from codegen import Compiled
from codegen.analysis import Analysis
from codegen.tree import CALLS, walk
from handlers.record import Ending
from handlers.runtime import Handler
from handlers.runtime.calls import CallFailed
from handlers.runtime.loader import build, locate, namespace
from handlers.runtime.meter import METER, PASS, Meter
from handlers.runtime.passes import PassEnded
from handlers.simulation.scenarios import phrases, tables
from handlers.simulation.scenarios.choices import MAX_SECONDS, Choices, SearchCut
from handlers.simulation.scenarios.claims import mark_idle
from handlers.simulation.scenarios.model import Exploration, Fact, Possible, Scenario
from handlers.simulation.scenarios.names import name_all
from handlers.simulation.scenarios.operations import Operations, rewrite
from handlers.simulation.scenarios.outline import outline
from handlers.simulation.scenarios.process import SymbolicLongPass
from handlers.simulation.scenarios.questions import Given, PinnedAnswers
from handlers.simulation.scenarios.unknowns import World

MAX_SCENARIOS = 1000

# A step takes longer on unknowns, and a runaway loop should still meet the limit on steps first.
_LIMITS = replace(PASS, seconds=4 * PASS.seconds)

_LAST_STOP = re.compile(r"\.( [^.]*\?)?$")
"""A summary is a clause, so it has no full stop, and no question to the author after that."""

Enough = Callable[[Collection[Scenario]], bool]
Ways = tuple[list[Scenario], list[str]]


def explore(compiled: Compiled, given: Given | None = None) -> Exploration:
    """Lists a handler's scenarios: all of them, or those that agree with the `given` answers of a
    pinned example. Raises `CompileError`."""
    search = _Search(compiled)
    scenarios, cuts = search.under(PinnedAnswers(given or []))
    name_all(scenarios, is_whole=not cuts)
    return Exploration(
        search.handler.queue,
        search.handler.digest,
        scenarios,
        cuts,
        tables.calls(search.analysis, scenarios),
        tables.endings(scenarios),
        {block: values for block, values in search.possible.items() if values},
        outline(scenarios),
    )


def searcher(compiled: Compiled) -> Callable[[PinnedAnswers, Enough | None], Ways]:
    """Makes a handler ready once, for many searches: see `under`. Raises `CompileError`."""
    return _Search(compiled).under


class _Search:
    """The search through one handler."""

    def __init__(self, compiled: Compiled) -> None:
        self.handler = Handler(compiled)
        self.analysis = compiled.analysis
        self._code = build(self.handler.compiled, traced=True, rewrite=rewrite)
        self._in_onces = _answered_in_onces(self.analysis)
        nodes = self.analysis.workspace.nodes()
        self._read = list(dict.fromkeys(name for node in nodes for name in node.picked("context")))
        self.cuts: dict[str, None] = {}
        self.possible: dict[str, Possible] = {}

    def under(self, pinned: PinnedAnswers, is_enough: Enough | None = None) -> Ways:
        """The scenarios that agree with these answers, and the cuts. The search ends early once
        those that it has found are enough."""
        self.cuts = {}
        scenarios = asyncio.run(self._run(pinned, is_enough or (lambda found: False)))
        mark_idle(scenarios)
        return scenarios, list(self.cuts)

    async def _run(self, pinned: PinnedAnswers, is_enough: Enough) -> list[Scenario]:
        """Follows every route. It goes breadth first, so that even a search that is cut has tried
        each early fork every way."""
        deadline = time.thread_time() + MAX_SECONDS
        found: dict[tuple[int, ...], Scenario] = {}
        facts: dict[Hashable, Fact] = {}
        routes: deque[tuple[int, ...]] = deque([()])
        try:
            while routes and not is_enough(found.values()):
                if len(found) >= MAX_SCENARIOS:
                    raise SearchCut(f"The search was stopped at {MAX_SCENARIOS:,} scenarios.")
                route = routes.popleft()
                choices = Choices(route, pinned, deadline, facts)
                choices.check_time()
                scenario = await self._follow(choices)
                taken = tuple(option for option, _ in choices.forks)
                if scenario:
                    found[taken] = scenario
                for depth in range(len(route), len(taken)):
                    routes += ((*taken[:depth], n) for n in range(1, choices.forks[depth][1]))
        except SearchCut as cut:
            self.cuts[str(cut)] = None
        return [found[route] for route in sorted(found)]

    async def _follow(self, choices: Choices) -> Scenario | None:
        """Runs the handler once. The result is None if a bound stopped the run."""
        world, path = World(choices), Counter[str]()
        ticket = SymbolicLongPass(world, self.handler.type, self.handler.status, self._in_onces)
        # Reading each field now lists its possible values at the blocks above its first use too.
        for name in self._read:
            ticket.field(name)

        def visit(block: str) -> None:
            choices.block = block
            path[block] += 1
            self.possible[block] = tables.either(self.possible.get(block), world.possible())

        names: dict[str, Any] = namespace(**Operations(world).hooks(), __visit=visit)
        exec(self._code, names)
        token = METER.set(Meter(_LIMITS))
        ending: Ending = "processing_error"
        try:
            await names["handle"](ticket)
            ticket.run_out()
        except PassEnded as end:
            ending = end.ending
        except SearchCut as cut:
            self.cuts[str(cut)] = None
            return None
        except CallFailed:
            ticket.summary = phrases.IN_ERROR
        except Exception as error:
            problem = locate(error, self.handler.compiled)
            if problem.code == "too_slow":  # A real pass is faster, and might have finished.
                self.cuts["A path took too long to follow."] = None
                return None
            ticket.details["block_failed"] = problem.block or choices.block
            ticket.details["out_of_steps"] = problem.code == "too_many_steps"
            ticket.summary = f"{phrases.IN_ERROR}: {_LAST_STOP.sub('', problem.message)}"
        finally:
            METER.reset(token)
        told = (ticket.steps, ending, ticket.summary, choices.story, dict(path), choices.block)
        return Scenario(
            "", *told, possible=world.possible(), does=world.deeds.listed(), **ticket.details
        )


def _answered_in_onces(analysis: Analysis) -> set[str]:
    """The events and operations that a block inside some "once" may take or call."""
    workspace = analysis.workspace
    inside = list(walk(node for node in workspace.nodes() if node.spec.once))
    if any(node.type in CALLS for node in inside):
        inside += walk(workspace.functions.values())
    return {name for node in inside for name in node.picked("events") + node.picked("operations")}
