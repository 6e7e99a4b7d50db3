"""A scenario's lit path is whole, and ends as the scenario does."""

from collections import Counter
from contextlib import suppress

from codegen import CompileError, compile_workspace
from codegen.canonical import with_ids
from handlers.simulation.scenarios import search
from handlers.simulation.scenarios.paths import Paths
from handlers.simulation.scenarios.search import explore
from tests.codegen import build, long
from tests.codegen.diagrams.samples import draw, generated, shipped

TONES = {"moved": "moved", "stale": "stale", "processing_error": "error"}


def lit_paths(text, contract):
    """Each scenario, with the counts of its lit shapes and where it stops."""
    parts = draw(text := with_ids(text), contract)
    paths, shapes = Paths(parts), {each.id: each for part in parts for each in part.shapes}
    for scenario in explore(compile_workspace(text, contract)).scenarios:
        counts, stops = paths.of(scenario)
        lit = {shape: counts[name] for name, shape in shapes.items() if name in counts}
        yield scenario, lit, [shapes[name] for name in stops]


def check(name, scenario, lit, stops, *, whole):
    # A loop's gateway is passed once for each round, and once more.
    drawn = {s.step.blocks[0]: n for s, n in lit.items() if s.step.blocks and s.step.kind != "loop"}
    told = (name, scenario.name)
    assert drawn.keys() <= scenario.path.keys(), told
    ends = [each.step for each in lit if each.step.kind == "end" and each.step.tone]
    assert [end.tone for end in ends] in ([], [TONES.get(scenario.ending, "deferred")]), told
    if scenario.target:
        assert all(end.text.startswith(f"Moves to {scenario.target}") for end in ends), told
    if whole:
        assert all(scenario.path[block] == count for block, count in drawn.items()), told
        assert ends or any(each.step.kind in ("catch", "race") for each in stops), told
        assert set(stops) <= lit.keys(), told


def test_each_shipped_scenario_lights_its_blocks_and_its_one_ending(monkeypatch):
    monkeypatch.setattr(search, "MAX_SCENARIOS", 100)
    endings = Counter()
    for name, text, contract in shipped():
        for scenario, lit, stops in lit_paths(text, contract):
            check(name, scenario, lit, stops, whole=True)
            endings[scenario.ending] += 1
    assert len(endings) == 5 and endings.total() > 400


def test_no_generated_scenario_lights_a_block_or_an_ending_that_is_not_its_own(monkeypatch):
    monkeypatch.setattr(search, "MAX_SCENARIOS", 30)
    checked = 0
    for name, text, contract in generated(range(26)):
        with suppress(CompileError):
            for scenario, lit, stops in lit_paths(text, contract) if contract else ():
                check(name, scenario, lit, stops, whole=False)
                checked += 1
    assert checked > 150


def test_a_pass_that_ends_in_a_function_lights_nothing_after_the_call():
    waiting = build.define("pause", long.wait_for("reserved"))
    text = long.handler(build.repeat(2, build.call("pause")), beside=[waiting])
    seen = {
        scenario.ending: {each.step.text: n for each, n in lit.items() if each.step.text}
        for scenario, lit, _ in lit_paths(text, long.CONTRACT)
    }
    once = ("The ticket is due", "Repeat 2 times", "pause()", "Called", "reserved arrives")
    assert seen["waiting"] == dict.fromkeys(once, 1)
    assert seen["deferred"]["Return"] == 2
    assert seen["deferred"]["Runs off the end, and is deferred"] == 1
