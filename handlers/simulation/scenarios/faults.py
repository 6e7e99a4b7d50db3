"""Faults in one handler's blocks: what the compiler found, and what its scenarios add to that."""

from collections.abc import Iterator

from codegen import Compiled, Diagnostic
from codegen.tree import IFS
from handlers.simulation.scenarios.journeys import StatusMap
from handlers.simulation.scenarios.loops import endless_blocks
from handlers.simulation.scenarios.model import Check, Exploration, Finding, Leg


def findings(statuses: StatusMap, handler: Compiled, found: Exploration) -> Iterator[Finding]:
    """At most one for each block and check. Each is `about` the status and the block's id."""
    status = handler.analysis.status
    way = statuses.ways.get(status, [])
    nodes = {node.id: node for node in handler.analysis.workspace.nodes()}
    seen: set[tuple[Check, str]] = set()

    def report(check: Check, block: str, words: str, *then: Leg) -> Iterator[Finding]:
        if (check, block) not in seen:
            seen.add((check, block))
            # An error's own words name its block.
            node = None if check == "block_fails" else nodes.get(block)
            where = f", {handler.origin.path.name}" if handler.origin else ""
            where += f", {handler.where(node.label, '', block)}" if node else ""
            yield Finding(check, f"{status} {block}", f"In {status}{where}: {words}", [*way, *then])

    mistakes = handler.mistakes or endless_blocks(handler, found)
    for each in mistakes:
        yield from report("mistake", each.block_id, _in_words(each))
    for each in handler.warnings:
        if each.never_runs:
            yield from report("never_runs", each.block_id, _in_words(each))
    if mistakes:
        return  # The rest would mostly follow from them.
    failing = [(each, leg) for each, leg in statuses.passes(status) if each.block_failed]
    can = "always ends" if len(failing) == len(found.scenarios) and not found.cuts else "can end"
    for scenario, leg in failing:
        words = f"A pass {can} {scenario.summary.removeprefix('ends ')}."
        yield from report("block_fails", scenario.block_failed, words, leg)
    if not found.cuts and not failing:
        for block in _untaken_branches(handler, found):
            words = "This never runs, because no scenario takes its branch."
            yield from report("never_runs", block, words)


def _in_words(diagnostic: Diagnostic) -> str:
    return f"{diagnostic.message} {diagnostic.suggestion}"


def _untaken_branches(handler: Compiled, found: Exploration) -> Iterator[str]:
    """The first block of each branch of an "if" that passes reach and never take. An "else" after
    other branches is left out, since it may provide for a value that a field gains later."""
    entered = {block for scenario in found.scenarios for block in scenario.path}
    for node in handler.analysis.workspace.nodes():
        if node.type in IFS and node.id in entered:
            for name, stack in node.stacks.items():
                if stack and stack[0].id not in entered and (name != "ELSE" or node.items == 1):
                    yield stack[0].id
