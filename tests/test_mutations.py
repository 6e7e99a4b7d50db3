"""No one-block change to a shipped handler passes for harmless when it is not.

Each change meets the checks of a publish: the pins that "Pin all" makes, and a replay of a few
waiting tickets. Made-up stays on the workers' runtime say whether it really changes anything.

A seeded sample is tried. `MUTATIONS=all` tries every change, and with `-s` prints the counts.
"""

import asyncio
import os
from collections import Counter
from functools import cache
from itertools import islice

import pytest
from msgspec.structs import replace

from blocks.renames import Names
from handlers.runtime import Handler
from handlers.simulation import Ahead, Case, Versions
from handlers.simulation.replay import comparing
from handlers.simulation.replay.pins import MAX_EXAMPLES, ScenarioExample
from handlers.simulation.replay.scenario_pins import ScenarioPins
from handlers.simulation.scenarios.search import explore
from tests.support.mutations import KINDS, mutations
from tests.support.stays import Stays
from tickets.publishing import sources

SEED = 16
EVERY = os.environ.get("MUTATIONS") == "all"
FOR_EACH_HANDLER = None if EVERY else 3
STAYS = range(300 if EVERY else 60)
WAITING = range(-2, 0)
"""The seeds of the tickets that are replayed. They are few, and none of `STAYS`."""

shipped = cache(sources.shipped)


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    """On a busy machine, a replay that ran out of time would reach less."""
    monkeypatch.setattr(comparing, "SECONDS", 600)


class Trial:
    """A shipped handler, with what its changes are judged by."""

    def __init__(self, queue):
        self.active = shipped()[queue].compiled
        self.stays = Stays(self.active)
        self.cases = [Case(self.stays.first_inputs(seed), ahead=Ahead()) for seed in WAITING]
        self.pins = pin_all(explore(self.active).scenarios)
        self.course = {}

    def breaks_a_pin(self, draft):
        pins = ScenarioPins(draft, Names(draft.contract, self.stays.type.name))
        return any(pins.check(each).difference for each in self.pins)

    def replay(self, draft):
        results = comparing.compare(draft, self.active, self.cases)
        changes = [change for each in results for change in (each.change, *each.later) if change]
        if any(each.verdict != "unknown" for each in changes):
            return "changed decision"
        return "not reached" if not_reached(Versions(draft, self.active), results) else ""

    def report(self, draft):
        """What a publisher is told of a draft."""
        pins = "broken pin" if self.breaks_a_pin(draft) else ""
        return " and ".join(filter(None, (pins, self.replay(draft)))) or "nothing"

    def does_harm(self, draft):
        """Whether some stay goes otherwise under a draft."""
        handler, stays = Handler(draft), self.stays

        async def differs():
            for seed in STAYS:
                if seed not in self.course:
                    self.course[seed] = await stays.course(stays.handler, seed)
                if await stays.course(handler, seed) != self.course[seed]:
                    return True
            return False

        return asyncio.run(differs())


def pin_all(scenarios):
    """The pins that the editor's button makes: see `byWorth` in pins.js."""
    scenarios.sort(key=lambda each: each.ending in ("stale", "processing_error"))
    firsts = {block: each for each in reversed(scenarios) for block in each.path}
    chosen = {id(each): each for each in (*firsts.values(), *scenarios)}
    return [ScenarioExample.of(each, "A way") for each in islice(chosen.values(), MAX_EXAMPLES)]


def not_reached(versions, results):
    return set(range(len(versions.blocks))).difference(*(each.reached for each in results))


def judge(trial, changes):
    """Each change, with what is reported and whether it does harm."""
    return [(c, trial.report(c.compiled), trial.does_harm(c.compiled)) for c in changes]


def missed(judged):
    return [str(change) for change, report, harmful in judged if harmful and report == "nothing"]


@pytest.mark.timeout(3600 if EVERY else None)
def test_no_harmful_change_to_a_shipped_handler_goes_unreported():
    judged = []
    for queue in shipped():
        trial = Trial(queue)
        # A check that cried wolf would pass the rest of this test.
        assert (trial.report(trial.active), trial.does_harm(trial.active)) == ("nothing", False)
        judged += judge(trial, islice(mutations(trial.active, SEED), FOR_EACH_HANDLER))
    counts = Counter((report, harmful) for _, report, harmful in judged)
    for (report, harmful), count in sorted(counts.items()):
        print(f"{count:5} {'harmful' if harmful else 'no harm seen'}: {report}")
    assert missed(judged) == []
    assert {change.kind for change, _, harmful in judged if harmful} == set(KINDS)
    assert sum(harmful for *_, harmful in judged) > len(judged) / 2


def urgent_threshold(*, member):
    """PAID with ≥ changed to >, and one waiting order, which is far from the threshold."""
    trial = Trial("shipping:PAID")
    del trial.cases[1:]
    context = trial.cases[0].inputs.context
    context["events"] = []
    context["shipment"] |= {"member": member, "cents": 10**9}
    slips = [each for each in mutations(trial.active) if each.change.endswith("'GTE' to 'GT'")]
    return trial, slips


def test_it_would_fail_if_pins_covered_no_values():
    trial, slips = urgent_threshold(member=True)
    assert [each[1:] for each in judge(trial, slips)] == [("broken pin", True)]
    trial.pins = [replace(each, does=None) for each in trial.pins]
    assert missed(judge(trial, slips))


def test_it_would_fail_if_replay_did_not_say_what_it_has_not_reached(monkeypatch):
    trial, slips = urgent_threshold(member=False)
    trial.pins = []
    assert [each[1:] for each in judge(trial, slips)] == [("not reached", True)]
    monkeypatch.setattr(f"{__name__}.not_reached", lambda versions, results: set())
    assert missed(judge(trial, slips))
