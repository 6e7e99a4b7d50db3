"""`LongPass`: a pass that can wait, call outside, and be cancelled.

A handler never resumes. Each wait and call writes its result in the stay's notes. The next pass
runs from the top, finds the same results there, and so reaches the first block that has none yet.
"""

import hashlib
from collections.abc import Mapping, Sequence
from copy import deepcopy
from datetime import datetime
from typing import Any, NoReturn

import msgspec

from blocks.contract import CANCEL, Field, TicketType
from handlers.record import (
    CHILDREN,
    PEOPLE,
    Answer,
    CheckedDeadline,
    Ending,
    Inputs,
    Looked,
    Port,
    Record,
)
from handlers.runtime.errors import RunError
from handlers.runtime.memory import declared_part, find, note_name
from handlers.runtime.meter import weigh
from handlers.runtime.passes import MAX_DEADLINES, PassEnded
from handlers.runtime.tasks import TaskPass, soonest
from handlers.runtime.values import Key, to_date, to_money

MAX_EVENTS = 100


class LongPass(TaskPass):
    """The `ticket` of a handler that waits, calls outside, remembers or has a task. It has all that
    a `Pass` has, and `protocol` says what each method does."""

    def __init__(
        self,
        inputs: Inputs,
        port: Port,
        defaults: Mapping[str, float],
        ticket_type: TicketType,
        resting: bool = False,
    ) -> None:
        super().__init__(inputs, port, defaults, ticket_type)
        self.arrived = ""
        self._resting = resting
        self._inbox: list[dict[str, Any]] = list(inputs.context.get("events") or ())
        self._absent: list[str] = []
        """Events that the pass looked for, without waiting, and did not find."""
        self._awaiting: list[str] = []
        self._cancels: list[int] = []
        """The ids of the cancel events that "on cancel" is dealing with."""
        self._has_new_children = False
        self._events = 0

    def wait_until(self, time: datetime | None) -> None:
        if not self._has_come(time):
            self._pause("deferred", to_date(time))

    def wait_for(self, *events: str, key: Key = "", deadline: datetime | None = None) -> bool:
        note = note_name("event", "|".join(sorted(events)), key)
        if self._notes.get(note) is None and not self._take(events, note):
            if deadline is None or not self.is_due(deadline):
                self._pause("waiting", to_date(deadline), *events)
            self._miss(*events)
            self._notes.put(note, {"event": ""})
        self.arrived = self._recall_event(note)
        return bool(self.arrived)

    def take(self, event: str, key: Key = "") -> bool:
        note = note_name("event", event, key)
        if self._notes.get(note) is not None or self._take([event], note):
            return bool(self._recall_event(note))
        if event not in self._absent:
            self._absent.append(event)
        return False

    def payload(self, event: str, name: str) -> Any:
        return self._read(note_name("event", event), self._event_fields(event), name)

    def _take(self, events: Sequence[str], note: str) -> bool:
        """Takes the oldest of these events from the inbox, if there is one, and notes it."""
        found = next((each for each in self._inbox if each["name"] in events), None)
        if found is None:
            looks = (Looked(event, None) for event in events)
            self._steps.extend([look for look in looks if look not in self._steps])
            return False
        if self._events >= MAX_EVENTS:
            message = f"A pass may take {MAX_EVENTS} events at most. Defer by 0 to take more."
            raise RunError("too_many_effects", message)
        self._events += 1
        self._inbox.remove(found)
        self._steps.append(Looked(found["name"], found["id"]))
        self._pending.taken.append(found["id"])
        value = declared_part(found.get("payload"), self._event_fields(found["name"]))
        self._notes.put(note, {"event": found["name"], "value": value})
        return True

    def _recall_event(self, note: str) -> str:
        """The name of the noted event, whose payload blocks now read. Empty after a timeout."""
        noted = self._notes.get(note)
        if event := noted["event"]:
            self._latest_notes[note_name("event", event)] = note
            self._secrets.learn(noted["value"], self._event_fields(event))
        return event

    def _event_fields(self, event: str) -> tuple[Field, ...]:
        return next((each.fields for each in self._type.events if each.name == event), ())

    def _read(self, owner: str, fields: tuple[Field, ...], name: str) -> Any:
        """A field of the latest payload or result of `owner`, an event or an operation."""
        values = (self._notes.get(self._latest_notes.get(owner, "")) or {}).get("value")
        self._secrets.learn(values, fields)
        value = find(values, name)
        match next(field.type for field in fields if field.name == name):
            case "datetime":
                return to_date(value)
            case "money":
                return to_money(value)
        weigh(value)
        return deepcopy(value)

    def _has_come(self, time: datetime | None) -> bool:
        """Like `is_due`, but a time that has come stops counting once half of `MAX_DEADLINES` is
        used. Each pass through a long loop checks all its earlier waits again."""
        due = self.is_due(time)
        if due and self._deadlines > MAX_DEADLINES // 2:
            self._steps.pop()
            self._deadlines -= 1
        return due

    def _miss(self, *events: str) -> None:
        """Records that the pass is deciding without these events, and without those that it found
        absent. If one arrives meanwhile, the backend commits nothing: see `Effects.missed`."""
        missed = self._pending.missed
        missed.extend(e for e in dict.fromkeys((*self._absent, *events)) if e not in missed)

    def _pause(self, ending: Ending, until: datetime | None, *awaited: str) -> NoReturn:
        """Ends the pass at a block that has no result yet."""
        self._awaiting = list(dict.fromkeys((*self._absent, *awaited)))
        raise PassEnded(ending, until)

    def wait_for_children(self, key: Key = "", deadline: datetime | None = None) -> bool:
        self._settle_spawns()
        spawned = find(self._inputs.context, "children.spawned") or 0
        note = note_name("children", "all", key)
        noted = self._notes.get(note)
        # With no key, the noted result covers only the children that had been spawned by then.
        if noted and (key != "" or (noted["spawned"] == spawned and not self._has_new_children)):
            return noted["ended"]
        open_ = spawned - (find(self._inputs.context, "children.ended") or 0)
        ended = open_ <= 0 and not self._has_new_children
        if not ended:
            if deadline is None or not self.is_due(deadline):
                self._pause("waiting", to_date(deadline), CHILDREN)
            self._miss()
        self._notes.put(note, {"ended": ended, "spawned": spawned})
        return ended

    def wait_for_people(self) -> NoReturn:
        checked = (step for step in self._steps if isinstance(step, CheckedDeadline))
        self._pause("waiting", soonest(*(each.at for each in checked if not each.due)), PEOPLE)

    def _settle_spawns(self) -> None:
        """Withdraws the spawns above this wait if an earlier pass has made the same ones.

        Those blocks run again on every wake. If their children counted as new each time, the wait
        would never end.
        """
        if spawns := self._spawned:
            keys = msgspec.json.encode(sorted((each.type, each.key) for each in spawns))
            note = note_name("spawned", hashlib.sha256(keys).hexdigest()[:24])
            if self._notes.get(note):
                self._unspawn(spawns)
            else:
                self._notes.put(note, len(spawns))
                self._has_new_children = True
            self._spawned = []

    def result(self, operation: str, name: str) -> Any:
        return self._read(note_name("call", operation), self._operation(operation).result, name)

    def begin_cancel(self) -> bool:
        self._cancels = [each["id"] for each in self._inbox if each["name"] == CANCEL]
        if self._cancels:
            self._steps.append(Looked(CANCEL, self._cancels[0]))
        return bool(self._cancels)

    def end_cancel(self) -> None:
        self._pending.taken += self._cancels
        self._pending.turned_down = True
        self._cancels = []

    def _taken_by(self, action: str) -> list[int]:
        declared = self._type.action(action)
        return self._cancels if declared and declared.target else []

    async def _act(self, action: str, arguments: dict[str, Any]) -> Answer:
        self._miss()
        return await super()._act(action, arguments)

    def defer(self, seconds: float) -> NoReturn:
        self._miss()
        super().defer(seconds)

    def defer_until(self, time: datetime | None) -> NoReturn:
        self._miss()
        super().defer_until(time)

    def run_out(self) -> Record:
        if self._resting:
            self._awaiting = self._absent
            return self.record("waiting")
        self._miss()
        return super().run_out()

    def record(
        self, ending: Ending, due_at: datetime | None = None, error: RunError | None = None
    ) -> Record:
        record = super().record(ending, due_at, error)
        if ending in ("deferred", "waiting"):
            record.awaiting = self._awaiting
            record.effects = self._effects([])
        self._secrets.clean(record, self._type)
        return record
