"""Made-up stays of any ticket type, on the workers' runtime.

They say whether two versions of a handler behave differently, and use nothing of scenarios, pins or
replay, so they can judge those.
"""

import json
from datetime import UTC, datetime, timedelta
from random import Random

from msgspec.structs import replace

from codegen.canonical import blocks_in
from handlers.record import Answer, Effects, Inputs, Reply
from handlers.runtime import Handler, run_pass

START = datetime(2030, 1, 7, 9, tzinfo=UTC)
PASSES = 8
PUBLISHED_AT = (0, 0, 1)
"""The first pass that a stay makes under the new version. The seed picks one."""


class Stays:
    """The stays of one handler's tickets. Values lie on and beside the handler's own numbers."""

    def __init__(self, compiled):
        self.handler = handler = Handler(compiled)
        blocks = blocks_in(json.loads(compiled.text)["blocks"])
        fields = [each.get("fields", {}) for each in blocks]
        numbers = {each["NUM"] for each in fields if "NUM" in each}
        self.numbers = sorted({n + step for n in {1, 3, *numbers} for step in (-1, 0, 1)})
        self.texts = ["a", "b", *(each["TEXT"] for each in fields if "TEXT" in each)]
        self.paths = [each["PATH"] for each in fields if "PATH" in each]
        self.type, self.status = handler.type, handler.status

    def first_inputs(self, seed):
        return _Stay(self, seed).inputs(0)

    async def course(self, handler, seed):
        """All that the world would see of one stay if this version were published during it."""
        stay = _Stay(self, seed)
        for number in range(PASSES):
            version = handler if number >= PUBLISHED_AT[seed % len(PUBLISHED_AT)] else self.handler
            record = await run_pass(version, stay.inputs(number), stay)
            stay.seen.append((record.ending, record.due_at, record.awaiting, record.error_code))
            if record.ending == "moved":
                break
            stay.go_on(record)
        return stay.seen


class _Stay:
    """A ticket and the port of its passes. The same question gets the same answer in each version,
    whatever else that version has asked."""

    def __init__(self, stays, seed):
        self.stays, self.type, self.seed = stays, stays.type, seed
        self.now, self.number, self.seen, self.inbox = START, 0, [], []
        random = self.chance("start")
        self.is_steady = random.random() < 0.5
        """Each operation always gives the same answer, so that a loop can get to its end."""
        self.settings = {
            each.name: random.choice((each.default, random.choice(stays.numbers)))
            for each in self.type.settings
        }
        self.context = self.values(self.type.context, random)
        self.context["ticket"] |= {"type": self.type.name, "status": stays.status}
        self.context["ticket"] |= {"status_entered_at": START.isoformat()}
        self.context["children"] = {"spawned": 0, "ended": 0, "outcomes": {}}
        self.context["children"]["spawned"] = random.choice((0, 2))

    def chance(self, *about):
        return Random(repr((self.seed, self.number, about)))

    def values(self, fields, random):
        made = {}
        for field in fields:
            absent = field.optional and random.random() < 0.1
            _put(made, field.name, None if absent else self.value(field, random))
        return made

    def value(self, field, random):
        numbers = (*self.stays.numbers, *self.settings.values())
        match field.type:
            case "text":
                return random.choice(field.values or self.stays.texts)
            case "number":
                return random.choice(numbers)
            case "boolean":
                return random.random() < 0.5
            case "datetime":
                return (START + timedelta(days=random.choice((-400, -1, 1, 400)))).isoformat()
            case "money":
                return {"amount": f"{abs(random.choice(numbers))}", "currency": "EUR"}
            case "list":
                return [self.item(random, n) for n in range(random.randrange(7))]
        return self.item(random, 0)

    def item(self, random, number):
        made = {"number": number}
        for path in self.stays.paths:
            _put(made, path, random.choice(self.stays.numbers))
        return made

    def inputs(self, number):
        self.number = number
        random = self.chance("events")
        for event in self.type.events:
            if random.random() < (0.06 if event.name == "cancel" else 0.2):
                arrived = {"name": event.name, "payload": self.values(event.fields, random)}
                self.inbox.append(arrived | {"id": random.getrandbits(40), "at": str(self.now)})
        if random.random() < 0.4:
            children = self.context["children"]
            self.context["children"] = children | {"ended": children["spawned"]}
        return Inputs(self.context | {"events": list(self.inbox)}, self.settings, self.now, number)

    def commit(self, effects):
        effects = effects or Effects()
        self.seen.append(replace(effects, stay_memory=None, missed=[]))
        self.inbox = [each for each in self.inbox if each["id"] not in effects.taken]
        kept = {"memory": effects.memory, "stay_memory": effects.stay_memory}
        self.context |= {name: value for name, value in kept.items() if value is not None}

    def go_on(self, record):
        self.commit(record.effects)
        self.context["stay_memory"] = self.context.get("stay_memory", {}) | record.facts
        if record.due_at and self.chance("wake").random() < 0.8:
            self.now = max(self.now, record.due_at)

    async def act(self, action, arguments, effects=None):
        self.seen.append((action, json.dumps(arguments)))
        declared, random = self.type.action(action), self.chance("action", action)
        if random.random() < 0.35:
            return Answer("refused", random.choice((*declared.refusals, "paused")))
        self.commit(effects)
        return Answer("ok", moved_to=declared.target)

    async def call(self, operation, arguments, key):
        self.seen.append((operation, json.dumps(arguments), key))
        declared = next(each for each in self.type.operations if each.name == operation)
        random = self.chance("call", operation, key)
        if self.is_steady:
            random = Random(repr((self.seed, operation)))
        if (luck := random.random()) < 0.15:
            return Reply("failed", code="timeout", permanent=luck < 0.08)
        if luck < 0.3 and declared.errors:
            return Reply("error", code=random.choice(declared.errors))
        return Reply("ok", self.values(declared.result, random))


def _put(values, path, value):
    *parents, name = path.split(".")
    for parent in parents:
        values = values.setdefault(parent, {})
    values[name] = value
