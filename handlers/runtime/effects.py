"""The half of `LongPass` that has effects: memory, "once" blocks, sends, spawns and the like.

Effects stay pending until an action succeeds, or the pass ends by waiting or deferring.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from blocks.contract import TicketType
from handlers.record import (
    MAX_DELIVERIES,
    MAX_MEMORY_BYTES,
    MAX_NOTE_BYTES,
    MAX_REFERENCES,
    MAX_SPAWNS,
    REFERENCE_RULE,
    Answer,
    Delivery,
    Effects,
    Inputs,
    Port,
    Progress,
    Queued,
    Spawn,
    is_reference,
)
from handlers.runtime.errors import RunError, wrong_type
from handlers.runtime.memory import BoundedObject, key_text, note_name, pack, unpack
from handlers.runtime.meter import weigh
from handlers.runtime.ops import text_of
from handlers.runtime.passes import Pass
from handlers.runtime.protocol import LongPassProtocol
from handlers.runtime.secrets import Secrets
from handlers.runtime.values import Key, storable, to_json

MAX_QUEUED_BYTES = 512 * 1024
"""The limit on the fields of a pass's deliveries and the inputs of its children, together."""

_NO_EFFECTS = Effects()


@dataclass
class _EnteredOnce:
    """A "once" block that the pass has entered and not yet left."""

    note: str
    """The name of the block's note."""
    answers: dict[str, str]
    """The pass's `_latest_notes` as they were when it entered the block."""
    reached: Counter[str] = field(default_factory=Counter)
    """How often the pass has reached each effect inside the block."""


class EffectsPass(Pass, LongPassProtocol):
    """A pass that gathers effects, and sends them along with its next action."""

    def __init__(
        self, inputs: Inputs, port: Port, defaults: Mapping[str, float], ticket_type: TicketType
    ) -> None:
        super().__init__(inputs, port, defaults)
        self._type = ticket_type
        self._memory = BoundedObject(
            inputs.context.get("memory"),
            MAX_MEMORY_BYTES,
            "The ticket's memory",
            "Remember less, or forget something by remembering null.",
        )
        self._notes = BoundedObject(
            inputs.context.get("stay_memory"),
            MAX_NOTE_BYTES,
            "What this stay's waits, calls and onces remember",
            "Moving the ticket clears it.",
        )
        self._pending = Effects()
        self._queued: dict[tuple[str, str], Queued] = {}
        self._queued_bytes = 0
        self._spawned: list[Spawn] = []
        """The spawns since the last wait for children, even those that an action has committed."""
        self._onces: list[_EnteredOnce] = []
        self._kept: dict[str, Any] = {}
        """The variables of the "once" block that the pass skipped last."""
        self._latest_notes: dict[str, str] = {}
        """For each event and operation, the name of the note with its latest payload or result."""
        self._secrets = Secrets()
        self._secrets.learn(inputs.context, ticket_type.context)

    def log(self, value: object) -> None:
        # Secrets are hidden first, since cutting a long line could leave half of one unrecognised.
        super().log(self._secrets.hide(text_of(value)))

    def remember(self, name: str, value: Any) -> None:
        if not self._done_before(note_name("remember", name)):
            self._memory.put(storable(name), pack(value))

    def recall(self, name: str, default: Any = None) -> Any:
        value = self._memory.get(storable(name))
        return default if value is None else unpack(value)

    def first_value(self, name: str, value: Any, key: Key = "") -> Any:
        note = note_name("first", name, key)
        if self._notes.get(note) is None:
            self._notes.put(note, {"value": pack(value)})
        return unpack(self._notes.get(note)["value"])

    def begin_once(self, name: str, key: Key = "") -> bool:
        once = note_name("once", name, key)
        note = self._notes.get(once) or {}
        if note.get("done"):
            self._kept = note.get("kept", {})
            self._latest_notes.update(note.get("answers", {}))
            return False
        self._onces.append(_EnteredOnce(once, dict(self._latest_notes)))
        return True

    def end_once(self, variables: dict[str, Any] | None = None) -> None:
        once = self._onces.pop()
        kept = {storable(name): pack(value) for name, value in (variables or {}).items()}
        answers = dict(sorted(self._latest_notes.items() - once.answers.items()))
        note = {"done": True, "kept": kept, "answers": answers}
        self._notes.put(once.note, {name: part for name, part in note.items() if part})

    def kept(self, name: str, otherwise: Any) -> Any:
        name = storable(name)
        return unpack(self._kept[name]) if name in self._kept else otherwise

    def _done_before(self, what: str) -> bool:
        """Whether an earlier pass had this effect, and then paused inside the same "once" block.

        If not, the effect now counts as done. Effects are counted by name, and not by block id, so
        that the count still holds for another version of the handler.
        """
        if not self._onces:
            return False
        once = self._onces[-1]
        once.reached[what] += 1
        begun = (self._notes.get(once.note) or {}).get("begun", {})
        if once.reached[what] <= begun.get(what, 0):
            return True
        self._notes.put(once.note, {"begun": {**begun, what: once.reached[what]}})
        return False

    def progress(self, percent: float, text: str = "") -> None:
        if type(percent) not in (int, float) or percent != percent:
            raise wrong_type("a number", percent)
        shown = storable(self._secrets.hide(text_of(text)), 200)
        self._pending.progress = Progress(min(max(percent, 0), 100), shown)

    def attach(self, reference: str | float) -> None:
        whole = type(reference) is int or (type(reference) is float and reference.is_integer())
        text = text_of(reference) if whole else reference
        if not (isinstance(text, str) and is_reference(text)):
            raise RunError("bad_reference", REFERENCE_RULE)
        if self._secrets.hide(text) != text:
            raise RunError("bad_reference", "Staff can read a reference, so it holds no secret.")
        attached = self._pending.references
        if text not in attached:
            if len(attached) == MAX_REFERENCES:
                detail = f"At most {MAX_REFERENCES} references can be attached together."
                raise RunError("too_many_effects", detail)
            attached.append(text)

    def send(self, message: str, fields: dict[str, Any] | None = None) -> None:
        if self._done_before(note_name("send", message)):
            return
        plain = self._queue("delivery", message, fields, MAX_DELIVERIES)
        self._secrets.learn(plain, next(m.fields for m in self._type.messages if m.name == message))
        self._pending.deliveries.append(Delivery(message, plain))

    def spawn(self, type_name: str, key: Key, inputs: dict[str, Any] | None = None) -> None:
        if not (text := key_text(key)):
            raise RunError("bad_value", "A child's key cannot be empty.")
        spawn = Spawn(type_name, text, self._queue("child", type_name, inputs, MAX_SPAWNS))
        self._pending.spawns.append(spawn)
        self._spawned.append(spawn)

    def _queue(
        self,
        kind: Literal["delivery", "child"],
        name: str,
        values: dict[str, Any] | None,
        limit: int,
    ) -> dict[str, Any]:
        """Counts a delivery or a child against the limits, and returns its values as plain JSON."""
        advice = "Keep a cursor in memory, defer by 0, and do the rest in the next pass."
        if sum(step.count for step in self._queued.values() if step.kind == kind) >= limit:
            what = f"spawn {limit:,} children" if kind == "child" else f"send {limit} deliveries"
            raise RunError("too_many_effects", f"A pass may {what} at most. {advice}")
        plain = None
        if weigh(values) <= MAX_QUEUED_BYTES:
            plain = to_json(values or {})
            self._queued_bytes += len(msgspec.json.encode(plain))
        if plain is None or self._queued_bytes > MAX_QUEUED_BYTES:
            message = f"A pass's deliveries and children may take {MAX_QUEUED_BYTES:,} bytes."
            raise RunError("too_large", f"{message} {advice}")
        if (kind, name) not in self._queued:
            self._queued[kind, name] = Queued(kind, name, 0)
            self._steps.append(self._queued[kind, name])
        self._queued[kind, name].count += 1
        return plain

    def _unspawn(self, spawns: list[Spawn]) -> None:
        """Withdraws the pass's latest spawns, except those that an action has already committed."""
        for _ in range(min(len(spawns), len(self._pending.spawns))):
            step = self._queued["child", self._pending.spawns.pop().type]
            step.count -= 1
            if not step.count:
                self._steps.remove(self._queued.pop(("child", step.name)))

    async def attempt(self, action: str, arguments: dict[str, Any] | None = None) -> None:
        declared = self._type.action(action)
        if not self._onces or declared is None or declared.target:
            return await super().attempt(action, arguments)
        # Inside a "once" block, the note that the action is done commits with the action itself, so
        # that no crash can come between the two.
        once = self._onces[-1]
        before, changed = self._notes.get(once.note), self._notes.changed
        once.reached[action] += 1
        if self._done_before(note_name("action", action, once.reached[action])):
            self.refusal = ""
            return None
        await super().attempt(action, arguments)
        if self.refusal:
            self._notes.put(once.note, before)
            self._notes.changed = changed
        return None

    async def _act(self, action: str, arguments: dict[str, Any]) -> Answer:
        if declared := self._type.action(action):
            self._secrets.learn(arguments, declared.arguments)
        effects = self._effects(self._taken_by(action))
        answer = await self._port.act(action, arguments, effects)
        if answer.result == "ok":
            self._pending = Effects(assignee=self._pending.assignee)
            self._memory.changed = self._notes.changed = False
        return answer

    def _taken_by(self, action: str) -> list[int]:
        """The ids of the events that are taken only if this action succeeds."""
        return []

    def _effects(self, also_taken: list[int]) -> Effects | None:
        """The pending effects, if any. They are copied, since a port may keep them while the pass
        goes on."""
        pending = self._pending
        effects = Effects(
            self._memory.pending(),
            self._notes.pending(),
            pending.progress,
            [*pending.taken, *also_taken],
            list(pending.missed),
            list(pending.deliveries),
            list(pending.spawns),
            pending.turned_down,
            list(pending.references),
            list(pending.task),
            pending.assignee,
        )
        return None if effects == _NO_EFFECTS else effects
