"""The loops and waits with no way out that only running shows. The compiler finds the others."""

from codegen import Compiled, Diagnostic
from codegen.diagnostics import Problems
from codegen.tree import CALLS, Node, walk
from handlers.simulation.scenarios.model import Exploration, Scenario

_MANY_ROUNDS = 1000


def endless_blocks(handler: Compiled, found: Exploration) -> list[Diagnostic]:
    return _endless_waits(handler, found) + _endless_loops(handler, found)


def _endless_waits(handler: Compiled, found: Exploration) -> list[Diagnostic]:
    """Each "wait until" whose time moves on with the clock."""
    problems = Problems()
    blamed = {each.receding for each in found.scenarios if each.ending == "deferred"}
    for node in handler.analysis.workspace.nodes():
        if node.id and node.id in blamed:
            problems.mistake(
                node,
                'This wait is never over. Each pass counts its time from "now" again.',
                'Keep the time with "first value", or use a defer.',
            )
    return problems.mistakes


def _endless_loops(handler: Compiled, found: Exploration) -> list[Diagnostic]:
    """Each "repeat while" or "until" in which some scenario runs out of steps, and every other that
    gets there does so too, or is still waiting in it."""
    if found.cuts:
        return []  # The way out may be among the scenarios that are missing.
    problems, nodes = Problems(), list(handler.analysis.workspace.nodes())
    loops = [each for each in nodes if each.spec.loop]
    # A deadline that counts from now may never come, so a wait for it can end every pass.
    reads_now = any(each.spec.reads_clock for each in nodes)
    blamed = [(each, _runaway(loops, each)) for each in found.scenarios]
    for loop in dict.fromkeys(loop for _, loop in blamed):
        if loop is None or loop.type != "controls_whileUntil":
            continue
        others = [each for each, other in blamed if other is not loop and loop.id in each.path]
        others = [each for each in others if not _breaks_down_in(loop, each)]
        waits = {each.id for each in walk([loop]) if each.spec.waits and not each.spec.ends}
        endings = ("waiting",) if reads_now else ("waiting", "deferred")
        if not others:
            problems.mistake(
                loop,
                "This loop has no way out. If nothing fails, a pass runs out of steps in it.",
                "Correct its condition, or leave it with a break or a defer.",
            )
        elif all(each.last in waits and each.ending in endings for each in others):
            problems.mistake(
                loop,
                "This loop has no way out. A wait that is over does not wait again, so a pass then"
                " runs out of steps.",
                "Give the wait another key or deadline in each round, or use a defer.",
            )
    return problems.mistakes


def _breaks_down_in(loop: Node, scenario: Scenario) -> bool:
    """Whether a scenario leaves a loop only because an action or a call in it goes wrong."""
    inside = {each.id: each for each in walk([loop])}
    last = next((f for f in reversed(scenario.story) if f.block in inside), None)
    if not (last and last.supposition and last.kind in ("action", "call")):
        return False
    answer = last.supposition.answer
    has_branch = bool(inside[last.block].stacks.get(answer.upper()))
    return answer not in ("ok", "refused") and not has_branch


def _runaway(loops: list[Node], scenario: Scenario) -> Node | None:
    """The loop in which a scenario used up its steps, if any. Among nested loops, that is the one
    with the most rounds for each time that it began."""
    path = scenario.path
    if not scenario.out_of_steps:
        return None
    rounds = {
        loop: path.get(body[0].id, 0) / path[loop.id]
        for loop in loops
        if loop.id in path and (body := loop.stacks["DO"])
        if any(each.id == scenario.last or each.type in CALLS for each in walk([loop]))
    }
    most = max(rounds, key=rounds.__getitem__, default=None)
    return most if most and rounds[most] >= _MANY_ROUNDS else None
