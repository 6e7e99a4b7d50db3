"""Runs a pass again on the workers' runtime, and stops it where its record has no answer."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from blocks.contract import Field
from codegen import Compiled
from handlers.record import Answer, Effects, Inputs, Port, Record, Reply
from handlers.runtime import Handler, LongPass, Pass, run_pass
from handlers.runtime.memory import note_name
from handlers.runtime.passes import MISSING
from handlers.runtime.secrets import HIDDEN
from handlers.runtime.values import to_date, to_money
from handlers.simulation.replay.answers import KnownAnswers, Question, Unrecorded
from handlers.simulation.replay.decisions import Ask, Decision, comparable_json, decision_of
from handlers.timetables import BeyondExcerpt


@dataclass
class ReplayedPass:
    """One replay of a pass. It serves as the pass's port, and so sees all that the pass asks for.

    Afterwards exactly one of `decision` and `stopped_by` is set.
    """

    answers: KnownAnswers
    may_read: Collection[str] | None
    """The names of the secrets that the pass may read as `HIDDEN`, or None for all. Reading any
    other stops the replay."""
    asked: list[Ask] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)
    """The names of the secrets that the pass read as `HIDDEN`."""
    committed: list[Effects] = field(default_factory=list)
    target: str | None = None
    decision: Decision | None = None
    stopped_by: Unrecorded | None = None
    """The question that had no answer."""
    record: Record | None = None
    """It is set along with `decision`."""
    unknown: dict[str, Question] = field(default_factory=dict)
    """By the name of its note, each call and event that is only supposed. Its note has no value,
    so each field that the blocks read of it is a further question."""
    reached: set[int] = field(default_factory=set)
    """The changed blocks that the pass reached, as positions in `Versions.blocks`."""
    _times: Counter[Question] = field(default_factory=Counter)

    async def act(
        self, action: str, arguments: dict[str, Any], effects: Effects | None = None
    ) -> Answer:
        ask = Ask("action", action, arguments)
        answer: Answer = self.answers.for_request(self._question(ask), ask)
        if answer.result == "ok":
            self.target = answer.moved_to
            self.committed += filter(None, [effects])
        return answer

    async def call(self, operation: str, arguments: dict[str, Any], key: str) -> Reply:
        ask = Ask("call", operation, arguments, key)
        question = self._question(ask)
        reply: Reply = self.answers.for_request(question, ask)
        if reply.result == "ok" and question in self.answers.supposed:
            self.unknown[note_name("call", operation, key)] = question
        return reply

    def screen_secret(self, name: str, value: Any) -> Any:
        """Returns a value that the pass reads, unless it is a secret that `may_read` lacks."""
        if value == HIDDEN:
            if self.may_read is not None and name not in self.may_read:
                raise Unrecorded(Question("secret", name))
            self.secrets.add(name)
        return value

    @property
    def notes(self) -> Any:
        """The stay's notes after the pass, or None if it left them alone or moved the ticket."""
        changed = [each.stay_memory for each in self.committed if each.stay_memory is not None]
        return changed[-1] if changed and not self.target else None

    def _question(self, ask: Ask) -> Question:
        self.asked.append(ask)
        detail = comparable_json([ask.arguments, ask.key]) if ask.arguments or ask.key else ""
        question = Question(ask.kind, ask.name, detail)
        self._times[question] += 1
        return question._replace(time=self._times[question])


class _StrictPass(Pass):
    """A pass that stops at a field or a setting that was never recorded. A plain `Pass` would end
    in an error there, or use a default."""

    replayed: ReplayedPass
    fields: dict[str, Field]

    def _find(self, path: str) -> Any:
        value = super()._find(path)
        if value is MISSING:
            return self.replayed.answers.for_read(Question("field", path), self.fields.get(path))
        return self.replayed.screen_secret(path, value)

    def setting(self, name: str) -> float:
        if name not in self._inputs.settings:
            raise Unrecorded(Question("setting", name))
        return super().setting(name)

    def _in_calendar(self, name: str, function: Callable[..., Any], *values: Any) -> Any:
        if name not in self._inputs.calendars:
            raise Unrecorded(Question("calendar", name))
        try:
            return super()._in_calendar(name, function, *values)
        except BeyondExcerpt as beyond:
            raise Unrecorded(Question("calendar", f"{name} for {beyond.year}")) from None


class _StrictLongPass(_StrictPass, LongPass):
    """A `_StrictPass` for a long process, which also reads results, payloads and memory."""

    def _take(self, events: Sequence[str], note: str) -> bool:
        taken = super()._take(events, note)
        if taken and (id := self._pending.taken[-1]) < 0:  # No real event has such an id.
            self.replayed.unknown[note] = Question("event", self._notes.get(note)["event"], str(id))
        return taken

    def _read(self, owner: str, fields: tuple[Field, ...], name: str) -> Any:
        if not (source := self.replayed.unknown.get(self._latest_notes.get(owner, ""))):
            return super()._read(owner, fields, name)
        declared = next(each for each in fields if each.name == name)
        question = source._replace(kind="field", name=f"{source.name}.{name}")
        value = self.replayed.answers.for_read(question, declared)
        if declared.type == "datetime":
            return to_date(value)
        return to_money(value) if declared.type == "money" else deepcopy(value)

    def result(self, operation: str, name: str) -> Any:
        return self.replayed.screen_secret(f"{operation}.{name}", super().result(operation, name))

    def payload(self, event: str, name: str) -> Any:
        return self.replayed.screen_secret(f"{event}.{name}", super().payload(event, name))

    def recall(self, name: str, default: Any = None) -> Any:
        return self.replayed.screen_secret(name, super().recall(name, default))


class ReplayHandler(Handler):
    """A handler whose passes are replays: see `replay`."""

    def __init__(self, compiled: Compiled, signs: Mapping[str, set[int]] | None = None) -> None:
        """With `signs`, from `Versions`, each replay notes the changed blocks that it reaches."""
        super().__init__(compiled)
        self._signs = signs
        if signs:
            self.traced_handle = self._function(traced=signs)
        self._fields = {each.name: each for each in self.type.context}

    def begin(self, inputs: Inputs, port: Port) -> Pass:
        assert isinstance(port, ReplayedPass)
        ticket = (
            _StrictLongPass(inputs, port, self.defaults, self._long_type, self._resting)
            if self._long_type
            else _StrictPass(inputs, port, self.defaults)
        )
        ticket.replayed, ticket.fields = port, self._fields
        return ticket

    async def replay(
        self,
        inputs: Inputs,
        answers: KnownAnswers,
        may_read: Collection[str] | None = None,
        trace: list[str] | None = None,
        unknown: Mapping[str, Question] | None = None,
    ) -> ReplayedPass:
        """Runs one pass on these inputs and answers, as far as the answers reach. `unknown` is that
        of the replayed pass before it, if there was one."""
        run = ReplayedPass(answers, may_read, unknown=dict(unknown or {}))
        trace = [] if self._signs else trace
        try:
            record = run.record = await run_pass(self, inputs, run, trace)
        except Unrecorded as unrecorded:
            run.stopped_by = unrecorded.with_traceback(None)
            return run
        finally:
            if self._signs and trace:
                run.reached.update(*map(self._signs.__getitem__, set(trace)))
        run.committed += filter(None, [record.effects])
        memory = inputs.context.get("memory")
        run.decision = decision_of(record, run.asked, run.target, run.committed, memory)
        return run
