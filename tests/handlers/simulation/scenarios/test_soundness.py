"""Whatever a real pass meets, it takes a path that the search has listed."""

import asyncio
import json
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from random import Random

from msgspec.structs import replace

from blocks.contract import Contract, Field
from blocks.tasks import CREATION, TASKS, people_fields, step_key
from codegen import CompileError, compile_workspace
from handlers.record import Acted, Answer, Inputs, Reply
from handlers.runtime import load, run_pass
from handlers.runtime.guards import MAX_TRACE
from handlers.simulation.scenarios import search
from handlers.simulation.scenarios.search import explore
from handlers.timetables import Timetable
from tests.codegen import long
from tests.codegen.build import compare, context
from tests.codegen.generator import Generator
from tests.handlers.runtime.passes import NOW

OFFICES = [Timetable("UTC", (shifts,) * 7) for shifts in (((0, 1440),), ((1380, 1410),))]
STATES = ("new", "paid", "lost")
OUTSIDE = {
    "count": (Field("count", "number"), (-1, 0, 1, 2, 2.5, 3, 7)),
    "other": (Field("other", "number"), (0, 1, 2, 4)),
    "ready": (Field("ready", "boolean"), (True, False)),
    "state": (Field("state", values=STATES, optional=True), (*STATES, None)),
    "name": (Field("name"), ("", "a", "b,c", "12")),
    "tags": (Field("tags", "list"), ([], [1], [2, 1], [[1], "a", 0])),
    "until": (Field("until", "datetime"), ("2001-01-01T00:00:00Z", "2999-01-01T00:00:00Z")),
}
SALE = replace(long.SALE, context=(*long.SALE.context, *(f for f, _ in OUTSIDE.values())))
CONTRACT = Contract((SALE, long.LINE))
_PEOPLE = people_fields(SALE.actions[:1], has_tasks=True)
WITH_TASK = Contract((replace(SALE, context=(*SALE.context, *_PEOPLE), tasks=("OPEN",)), long.LINE))
# A value that a block cannot use, or a limit, ends a real pass part of the way along a scenario.
OF_VALUES = ("wrong_type", "bad_", "division_by_zero", "currency_mismatch", "too_")


class Branching(Generator):
    """Its values come from outside far more often, and half of its statements are forks."""

    def __init__(self, seed, contract):
        super().__init__(seed, "sale:OPEN", contract, texts=("a", "b", "c", "d", "12", ""))
        forks = ("controls_if", "usher_attempt", "variables_set", "lists_setIndex")
        forks += ("usher_wait_event", "usher_call", "usher_once", "usher_remember")
        self.types = [each for each in self.types if not each.ends or self.random.random() < 0.3]
        self.types += [each for each in self.types if each.type in forks] * 4
        self.types += [each for each in self.types if each in TASKS] * 4

    def value(self, accepts, depth):
        random = self.random
        fitting = [n for n, (f, _) in OUTSIDE.items() if f.type in accepts or not accepts]
        if "boolean" in accepts and random.random() < 0.5:
            name = random.choice(("count", "count", "state", "name"))
            signs = ("EQ", "NEQ", *(("LT", "LTE", "GT", "GTE") if name == "count" else ()))
            return compare(context(name), random.choice(signs), random.choice(OUTSIDE[name][1]))
        if fitting and random.random() < 0.3:
            return context(random.choice(fitting))
        return super().value(accepts, min(depth, 1))


class Chance:
    """A stay in which every answer is random, and what a pass commits is kept for the next."""

    def __init__(self, random):
        self.random, self.kept, self.inbox = random, {}, []

    def inputs(self, number):
        choice = self.random.choice
        name = choice(("reserved", "refused", "cancel", None, None, None))
        payload = {"shelf": "a", "until": OUTSIDE["until"][1][0], "why": "closed"}
        if name:
            self.inbox.append({"id": number, "name": name, "payload": payload})
        ticket = {"id": 1, "type": "sale", "status": "OPEN", "stay": 1, "key": None}
        person = choice([{"name": name, "mail": name} for name in ("", "a")])
        made = {step_key(step): person for step in (CREATION, "finish")}
        ticket["people"] = {"assignee": person, "made": made, "link": "https://example.org/"}
        given = {name: choice(values) for name, (_, values) in OUTSIDE.items()}
        given |= {
            "ticket": ticket | dict.fromkeys(("status_entered_at", "created_at"), NOW.isoformat()),
            "children": {"spawned": 1, "ended": choice((0, 1)), "outcomes": {}},
            "card": "1234",
            "extra": choice((None, {"name": 1}, [1])),
            "events": list(self.inbox),
            **self.kept,
        }
        now = NOW + timedelta(seconds=choice((0, 1, 5, 100)))
        return Inputs(
            given, {"RETRY_SECONDS": choice((0, 7))}, now, number, {"office": choice(OFFICES)}
        )

    def commit(self, effects):
        if effects:
            self.inbox = [each for each in self.inbox if each["id"] not in effects.taken]
            changed = {"memory": effects.memory, "stay_memory": effects.stay_memory}
            self.kept |= {name: value for name, value in changed.items() if value is not None}

    async def act(self, action, arguments, effects=None):
        declared = SALE.action(action)
        result = self.random.choice(("ok", "ok", "refused", "refused", "refused", "stale", "error"))
        if result == "ok":
            self.commit(effects)
            return Answer("ok", moved_to=declared.target)
        return Answer(result, self.random.choice((*declared.refusals, "paused")))

    async def call(self, operation, arguments, key):
        value = {"state": self.random.choice(STATES), "parcel": {"number": 2}, "token": "t"}
        replies = [Reply("ok", value), Reply("ok", value), Reply("failed", code="timeout")]
        replies += [Reply("error", code="conflict")] * (operation == "ship")
        return self.random.choice(replies)


def among(scenarios, record, trace, first):
    path = Counter(trace)
    steps = [(each.action, each.answer.result) for each in record.steps if isinstance(each, Acted)]
    short = record.error_code.startswith(OF_VALUES) or len(trace) == MAX_TRACE
    # So does reading the assignee below a change of hands. The next pass goes the rest of the way.
    changes = {each.kind for each in record.effects.task} if record.effects else set()
    short |= record.ending == "deferred" and bool(changes & {"assign", "escalate"})
    for each in scenarios:
        if short and list(each.path)[: len(path)] == list(path) and path <= Counter(each.path):
            return True
        # A later pass does not repeat an action that it has done inside a once.
        acted = not first or steps == [(step.action, step.result) for step in each.steps]
        if [*each.path.items()] == [*path.items()] and each.ending == record.ending and acted:
            return True
    return False


def keys_may_coincide(compiled):
    """Scenarios take keys that are different expressions to differ, and random values may not."""
    waits = [n for n in compiled.analysis.workspace.nodes() if n.type == "usher_wait_event"]
    events = Counter(each.fields["EVENT"] for each in waits)
    return any("KEY" in each.values and events[each.fields["EVENT"]] > 1 for each in waits)


def check(seed, seen, contract=CONTRACT):
    text = json.dumps(Branching(seed, contract).workspace(size=3))
    handler, found = load(text, contract), explore(compile_workspace(text, contract))
    for each in found.scenarios:
        assert "Error:" not in each.summary, handler.compiled.python  # An unknown got loose.
    seen["cut" if found.cuts else "whole"] += 1
    if found.cuts or keys_may_coincide(handler.compiled):
        return

    async def stays():
        for stay in range(8):
            world = Chance(Random(stay))
            for number in range(3):
                trace = []
                record = await run_pass(handler, world.inputs(number), world, trace)
                told = (seed, stay, number, record, handler.compiled.python)
                assert among(found.scenarios, record, trace, first=not number), told
                world.commit(record.effects)
                if record.effects:
                    seen.update(change.kind for change in record.effects.task)
                seen["short" if record.error_code.startswith(OF_VALUES) else record.ending] += 1

    asyncio.run(stays())


def test_every_path_of_a_real_pass_is_a_scenario_unless_a_cut_was_reported(monkeypatch):
    monkeypatch.setattr(search, "MAX_SCENARIOS", 150)
    seen = Counter()
    for seed in range(250):
        with suppress(CompileError):
            check(seed, seen)
    assert seen["whole"] > 60 and seen["cut"], seen
    assert all(seen[each] > 20 for each in ("moved", "stale", "deferred", "waiting")), seen
    assert seen["short"] < seen.total() / 2, seen


def test_that_holds_with_the_blocks_for_tasks_too(monkeypatch):
    monkeypatch.setattr(search, "MAX_SCENARIOS", 150)
    seen = Counter()
    for seed in range(80):
        with suppress(CompileError):
            check(seed, seen, WITH_TASK)
    assert all(seen[each] for each in ("offer", "assign", "due", "remind", "escalate")), seen
