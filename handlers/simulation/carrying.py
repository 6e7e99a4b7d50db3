"""What a simulated pass leaves for the next one of its stay, as the backend would commit it."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from handlers.record import Effects, Inputs, Record
from handlers.runtime import call_notes


class Carried(Struct):
    """What a pass leaves for the next one of its stay."""

    due_at: datetime | None
    awaiting: list[str]
    taken: list[int] = []
    spawned: int = 0
    kept: dict[str, Any] = {}
    """The context's `memory` and `stay_memory`, where they changed."""


def carried_by(record: Record, committed: list[Effects], inputs: Inputs) -> Carried:
    """What is left by a pass that ran on `inputs` and did not move its ticket."""
    carried = Carried(record.due_at, record.awaiting)
    for effects in committed:
        carried.taken += effects.taken
        carried.spawned += len({(each.type, each.key) for each in effects.spawns})
        kept = {"memory": effects.memory, "stay_memory": effects.stay_memory}
        carried.kept |= {name: value for name, value in kept.items() if value is not None}
    if record.calls:
        notes = carried.kept.get("stay_memory", inputs.context.get("stay_memory"))
        notes = notes if isinstance(notes, dict) else {}
        carried.kept["stay_memory"] = call_notes.with_reported(notes, record.facts)
    return carried
