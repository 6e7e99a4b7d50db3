"""One ticket's life across passes: keeps what they commit, as the backend would."""

import asyncio
from copy import deepcopy
from datetime import timedelta

import msgspec

from handlers.record import Answer, Inputs, Record, Reply
from handlers.runtime import call_notes, load, run_pass
from tests.codegen.long import CONTRACT, SALE, handler
from tests.handlers.runtime.passes import NOW

CARD = "4111111111111111"


class Sale:
    def __init__(self, *statements, beside=(), status="OPEN", replies=(), answers=(), extra=None):
        self.status = status
        self.publish(*statements, beside=beside)
        self.replies, self.answers, self.extra = list(replies), list(answers), extra
        self.now = NOW
        self.memory, self.stay_memory, self.inbox = {}, {}, []
        self.calls, self.acts, self.sent, self.children = [], [], [], set()
        self.children_ended = self.events = 0

    def publish(self, *statements, beside=()):
        self.handler = load(handler(*statements, beside=beside, status=self.status), CONTRACT)

    def receive(self, name, **payload):
        self.events += 1
        self.inbox.append({"id": self.events, "name": name, "payload": payload, "at": str(NOW)})
        return self.events

    def run(self, at=None, trace=None):
        """One pass, `at` seconds into the stay."""
        if at is not None:
            self.now = NOW + timedelta(seconds=at)
        context = {
            "ticket": {"status": self.status, "status_entered_at": NOW.isoformat()},
            "children": {"spawned": len(self.children), "ended": self.children_ended},
            "card": CARD,
            "extra": self.extra,
        }
        kept = {"memory": self.memory, "stay_memory": self.stay_memory, "events": self.inbox}
        context |= deepcopy({name: value for name, value in kept.items() if value})
        inputs = Inputs(deepcopy(context), {}, self.now, 1)
        record = asyncio.run(run_pass(self.handler, inputs, self, trace))
        assert inputs.context == context
        assert msgspec.json.decode(msgspec.json.encode(record), type=Record) == record
        self._commit(record.effects)
        self.stay_memory = call_notes.with_reported(self.stay_memory, record.facts)
        return record

    def _commit(self, effects):
        if effects is None:
            return
        for name in ("memory", "stay_memory"):
            if (value := getattr(effects, name)) is not None:
                setattr(self, name, msgspec.json.decode(msgspec.json.encode(value)))
        assert set(effects.taken) <= {event["id"] for event in self.inbox}
        self.inbox = [event for event in self.inbox if event["id"] not in effects.taken]
        self.sent += [each.fields.get("item") for each in effects.deliveries]
        self.children |= {each.key for each in effects.spawns}

    async def act(self, action, arguments, effects=None):
        self.acts.append((action, effects))
        answer = self.answers.pop(0) if self.answers else None
        answer = answer or Answer("ok", moved_to=SALE.action(action).target)
        if answer.result == "ok":
            self._commit(effects)
        return answer

    async def call(self, operation, arguments, key):
        self.calls.append((operation, arguments, key))
        reply = self.replies.pop(0) if self.replies else Reply("ok")
        return reply() if callable(reply) else reply
