"""The part of `LongPass` that offers, assigns, reminds and escalates.

Each change is noted in the stay, so a later pass does not undo what people have done since. A timer
whose time has not come ends no pass: it brings forward the time at which the ticket is next due.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from blocks.tasks import ASSIGNEE, LINK, maker
from handlers.record import (
    MAX_GROUP,
    MAX_GROUPS,
    MAX_REMINDER,
    MAX_TASK_CHANGES,
    Ending,
    Record,
    TaskChange,
)
from handlers.runtime.calls import CallingPass
from handlers.runtime.errors import RunError, wrong_type
from handlers.runtime.memory import note_name
from handlers.runtime.ops import text_of
from handlers.runtime.passes import MAX_NAME
from handlers.runtime.protocol import Part
from handlers.runtime.values import Key, storable, to_date

_NOTE = "task"


class TaskPass(CallingPass):
    _next_timer: datetime | None = None
    _escalates_at: datetime | None = None
    _escalation: TaskChange | None = None
    _has_changed_hands = False

    def offer(self, group: str | list[Any] | None) -> None:
        groups = self._groups(group)
        self._change(note_name(_NOTE, "offer", "|".join(groups)), TaskChange("offer", groups))

    def assign(self, person: str | None) -> None:
        name = self._shown(person, MAX_NAME)
        self._change(note_name(_NOTE, "assign", name), TaskChange("assign", person=name))

    def set_due(self, time: datetime | None) -> None:
        at = to_date(time)
        self._change(note_name(_NOTE, "due", at or ""), TaskChange("due", at=at))

    def remind(self, time: datetime | None, text: str | None = None, key: Key = "") -> None:
        change = TaskChange("remind", text=self._shown(text, MAX_REMINDER))
        self._at(time, note_name(_NOTE, "remind", key), change)

    def escalate(
        self,
        time: datetime | None,
        group: str | list[Any] | None = None,
        person: str | None = None,
        key: Key = "",
    ) -> None:
        change = TaskChange("escalate", self._groups(group), self._shown(person, MAX_NAME))
        ahead = self._at(time, note_name(_NOTE, "escalate", key), change)
        if soonest(self._escalates_at, ahead) != self._escalates_at:
            self._escalates_at, self._escalation = ahead, change

    def assignee(self, part: Part) -> str | Any:
        if self._has_changed_hands:
            self.defer(0)  # Only the backend knows who has it after this pass's changes.
        self._pending.assignee = storable(text_of(self.field(f"{ASSIGNEE}.name") or ""))
        return self.field(f"{ASSIGNEE}.{part}")

    def made_by(self, step: str, part: Part) -> str | Any:
        return self.field(f"{maker(step)}.{part}")

    def task_link(self) -> str | Any:
        if not (link := self.field(LINK)):
            raise RunError("no_link", "A link needs USHER_PUBLIC_URL, the site's address.")
        return link

    def _at(self, time: datetime | None, note: str, change: TaskChange) -> datetime | None:
        """Makes a change once its time has come. Returns the time if that is still ahead."""
        if self._notes.get(note):
            return None
        if self.is_due(time):
            self._change(note, change)
            return None
        self._next_timer = soonest(self._next_timer, to_date(time))
        return to_date(time)

    def _change(self, note: str, change: TaskChange) -> None:
        if self._notes.get(note):
            return
        if len(self._pending.task) == MAX_TASK_CHANGES:
            message = f"A pass may change its task {MAX_TASK_CHANGES} times at most."
            raise RunError("too_many_effects", message)
        self._notes.put(note, True)
        self._pending.task.append(change)
        self._has_changed_hands |= change.kind in ("assign", "escalate")

    def _groups(self, group: Any) -> list[str]:
        given = group if isinstance(group, list) else [group]
        if len(given) > MAX_GROUPS:
            raise RunError("bad_value", f"A task is offered to {MAX_GROUPS} groups at most.")
        for each in given:
            if not isinstance(each, str | None):
                raise wrong_type("a group's name", each)
        names = {self._shown(each, MAX_GROUP + 1) for each in given} - {""}
        if not all(len(name) <= MAX_GROUP and name.isprintable() for name in names):
            message = f"A group's name has {MAX_GROUP} printable characters at most."
            raise RunError("bad_value", message)
        return sorted(names)

    def _shown(self, value: Any, most: int) -> str:
        """A text that may reach the timeline or a mail."""
        return "" if value is None else storable(self._secrets.hide(text_of(value)).strip(), most)

    def record(
        self, ending: Ending, due_at: datetime | None = None, error: RunError | None = None
    ) -> Record:
        record = super().record(ending, due_at, error)
        if ending in ("deferred", "waiting"):
            record.due_at = soonest(record.due_at, self._next_timer)
            record.escalates_at, record.escalation = self._escalates_at, self._escalation
        return record


def for_new_task(notes: Mapping[str, Any]) -> dict[str, Any]:
    """A stay's notes without the changes to an earlier task, so that the blocks make them again."""
    return {name: note for name, note in notes.items() if not name.startswith(f"{_NOTE} ")}


def soonest(*times: datetime | None) -> datetime | None:
    return min(filter(None, times), default=None)
