"""The blocks for a status that waits for people, while a handler's scenarios are listed."""

from typing import Any

from msgspec.structs import replace

from blocks.tasks import ASSIGNEE, LINK, maker
from handlers.simulation.scenarios.deeds import DeedKind
from handlers.simulation.scenarios.passes import SymbolicPass
from handlers.simulation.scenarios.terms import Term, keyed, name


class SymbolicTaskPass(SymbolicPass):
    """Whether this pass makes a change or an earlier one did, the same blocks follow, so both are
    one scenario."""

    _ahead: tuple[Any, ...] = ()
    """The times that the pass has found not to have come."""
    _timers: tuple[tuple[str, str], ...] = ()
    """For those of reminders and escalations: the time's identity, and what happens then."""

    def _key(self, key: Any) -> Term | None:
        """The term for an author's key, if there is one. As in a real pass, 2.0 is the key 2."""
        if isinstance(key, float) and key.is_integer():
            key = int(key)
        return None if type(key) is str and not key else self._world.term_of(key)

    def is_due(self, time: Any, *, noted: bool = False) -> bool:
        due = super().is_due(time, noted=noted)
        if not due and time is not None:
            self._ahead += (time,)
        return due

    def offer(self, group: Any) -> None:
        self._change("offer", "offers the task", "", to=group)

    def assign(self, person: Any) -> None:
        self._change("assign", "assigns the task", "", to=person)

    def set_due(self, time: Any) -> None:
        self._change("due", "sets the task's due time", "", at=time)

    def remind(self, time: Any, text: Any = None, key: Any = "") -> None:
        if self._has_come("the reminder", time, key):
            self._change("remind", "reminds", key, saying=text)

    def escalate(self, time: Any, group: Any = None, person: Any = None, key: Any = "") -> None:
        if self._has_come("the escalation", time, key):
            self._change("escalate", "escalates", key, group=group, user=person)

    def assignee(self, part: str) -> Any:
        return self.field(f"{ASSIGNEE}.{part}")

    def made_by(self, step: str, part: str) -> Any:
        return self.field(f"{maker(step)}.{part}")

    def task_link(self) -> Any:
        return self.field(LINK)

    def _has_come(self, timer: str, time: Any, key: Any) -> bool:
        story, told = self._choices.story, len(self._choices.story)
        due = self.is_due(time)
        story[told:] = [replace(fact, of_task=True) for fact in story[told:]]
        if not due:
            words = keyed(name(timer), self._key(key)).words
            self._timers += ((self._world.term_of(time).identity, words),)
        return due

    def _ahead_in_words(self) -> str:
        """The times that have not come, each by what happens then if that is known."""
        said: list[str] = []
        for time in map(self._world.term_of, self._ahead):
            said += [words for at, words in self._timers if at == time.identity] or [time.words]
        return " or ".join(dict.fromkeys(said))

    def _change(self, kind: DeedKind, words: str, key: Any, **values: Any) -> None:
        given = {part: value for part, value in values.items() if value is not None}
        whom = [self._world.term_of(given[n]).words for n in ("to", "user", "group") if n in given]
        own_key = self._key(key)
        words = keyed(name(f"{words} to {' and '.join(whom)}" if whom else words), own_key).words
        self._choices.note_effect(words, "", of_task=True)
        self._world.does(kind, values=given, key=own_key)
