"""What a simulated pass leaves for the next one of its stay, as the backend would commit it."""

from typing import Any

from msgspec import Struct, convert
from msgspec.structs import replace

from blocks.contract import CANCEL
from blocks.tasks import PARTS
from handlers.record import CHILDREN, Effects, Inputs, Instant, Record
from handlers.runtime import call_notes

Children = frozenset[tuple[str, str]]
"""Children, each by its type and key."""


class _Event(Struct):
    id: int
    name: str


class Inbox(Struct):
    """The part of a context whose shape the runtime takes on trust, and a person may get wrong."""

    events: list[_Event] | None = None


class _Counts(Struct):
    spawned: int = 0
    ended: int = 0


class _Carriable(Inbox):
    children: _Counts | None = None


class Carried(Struct):
    """What a pass leaves for the next one of its stay."""

    due_at: Instant | None
    awaiting: list[str]
    taken: list[int] = []
    spawned: int = 0
    """How many of `children` are new."""
    children: Children = frozenset()
    """Those that this pass and the simulated ones before it have spawned."""
    kept: dict[str, Any] = {}
    """The context's `memory` and `stay_memory`, where they changed."""
    assignee: str | None = None
    """Who has the task, if the pass gave it to another; empty for nobody."""

    def applied_to(self, context: dict[str, Any]) -> dict[str, Any]:
        """A copy of the context, as the pass leaves it."""
        context = context | self.kept
        if self.assignee is not None:
            context = with_assignee(context, self.assignee)
        if self.taken:
            inbox = context.get("events") or ()
            context["events"] = [each for each in inbox if each["id"] not in self.taken]
        if self.spawned:
            counts: dict[str, Any] = {"spawned": 0, "ended": 0, "outcomes": {}}
            counts |= context.get("children") or {}
            context["children"] = counts | {"spawned": counts["spawned"] + self.spawned}
        return context

    def next_inputs(self, inputs: Inputs) -> Inputs:
        """The next pass's inputs. It is made when due, or at once if what it awaits is there.

        Raises `msgspec.ValidationError` if the inbox or the children's counts are malformed.
        """
        convert(inputs.context | self.kept, _Carriable)
        context = self.applied_to(inputs.context)
        left = convert(context, _Carriable)
        there = {event.name for event in left.events or ()}
        if left.children and left.children.ended >= left.children.spawned:
            there.add(CHILDREN)
        is_woken = not there.isdisjoint((CANCEL, *self.awaiting))
        now = inputs.now if is_woken else max(inputs.now, self.due_at or inputs.now)
        return replace(inputs, context=context, now=now)


def with_assignee(context: dict[str, Any], name: str) -> dict[str, Any]:
    """A copy of the context in which this user has the task. No simulation knows their address."""
    ticket = context.get("ticket")
    if not (isinstance(ticket, dict) and isinstance(people := ticket.get("people"), dict)):
        return context
    person = dict.fromkeys(PARTS.values(), name and f"{name}@example.invalid") | {"name": name}
    return context | {"ticket": ticket | {"people": people | {"assignee": person}}}


def carried_by(
    record: Record, committed: list[Effects], inputs: Inputs, earlier: Children = frozenset()
) -> Carried:
    """What is left by a pass that ran on `inputs` and did not move its ticket. To spawn one of the
    `earlier` children again makes no new one."""
    children = earlier | {(s.type, s.key) for effects in committed for s in effects.spawns}
    carried = Carried(record.due_at, record.awaiting, [], len(children - earlier), children)
    for effects in committed:
        carried.taken += effects.taken
        for change in effects.task:
            if change.kind in ("assign", "escalate") and (change.person or change.groups):
                carried.assignee = change.person
        kept = {"memory": effects.memory, "stay_memory": effects.stay_memory}
        carried.kept |= {name: value for name, value in kept.items() if value is not None}
    if record.calls:
        notes = carried.kept.get("stay_memory", inputs.context.get("stay_memory"))
        notes = notes if isinstance(notes, dict) else {}
        carried.kept["stay_memory"] = call_notes.with_reported(notes, record.facts)
    return carried
