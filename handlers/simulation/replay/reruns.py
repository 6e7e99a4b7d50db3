"""One pass on the workers' runtime, which stops where it would have to guess."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from blocks.contract import Field
from codegen import Compiled
from handlers.record import Answer, Effects, Inputs, Port, Reply
from handlers.runtime import Handler, LongPass, Pass, run_pass
from handlers.runtime.passes import MISSING
from handlers.runtime.secrets import HIDDEN
from handlers.simulation.replay.answers import Answers, Question, Unrecorded
from handlers.simulation.replay.decisions import Ask, Decision, decision_of, text_of


@dataclass
class Rerun:
    """It is the pass's port too. It ends with a decision, or else with a gap."""

    answers: Answers
    may_read: Collection[str] | None
    """The hidden secrets for which the word that hides them will do. With None, any."""
    asked: list[Ask] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)
    """The hidden ones that it read."""
    committed: list[Effects] = field(default_factory=list)
    target: str | None = None
    decision: Decision | None = None
    gap: Unrecorded | None = None
    supposed_calls: dict[str, Question] = field(default_factory=dict)
    """For an operation whose latest success is only supposed, and so has no result."""
    _times: Counter[Question] = field(default_factory=Counter)

    async def act(
        self, action: str, arguments: dict[str, Any], effects: Effects | None = None
    ) -> Answer:
        ask = Ask("action", action, arguments)
        answer: Answer = self.answers.to_ask(self._question(ask), ask)
        if answer.result == "ok":
            self.target = answer.moved_to
            self.committed += filter(None, [effects])
        return answer

    async def call(self, operation: str, arguments: dict[str, Any], key: str) -> Reply:
        ask = Ask("call", operation, arguments, key)
        question = self._question(ask)
        reply: Reply = self.answers.to_ask(question, ask)
        if reply.result == "ok":
            self.supposed_calls.pop(operation, None)
            if question in self.answers.supposed:
                self.supposed_calls[operation] = question
        return reply

    def checked(self, name: str, value: Any) -> Any:
        if value == HIDDEN:
            if self.may_read is not None and name not in self.may_read:
                raise Unrecorded(Question("secret", name))
            self.secrets.add(name)
        return value

    @property
    def notes(self) -> Any:
        """What the runtime would keep for the rest of the stay, if that changed."""
        changed = [each.stay_memory for each in self.committed if each.stay_memory is not None]
        return changed[-1] if changed and not self.target else None

    def _question(self, ask: Ask) -> Question:
        self.asked.append(ask)
        detail = text_of([ask.arguments, ask.key]) if ask.arguments or ask.key else ""
        question = Question(ask.kind, ask.name, detail)
        self._times[question] += 1
        return question._replace(time=self._times[question])


class _StrictPass(Pass):
    rerun: Rerun
    fields: dict[str, Field]

    def _find(self, path: str) -> Any:
        value = super()._find(path)
        if value is MISSING:
            return self.rerun.answers.to_read(Question("field", path), self.fields.get(path))
        return self.rerun.checked(path, value)

    def setting(self, name: str) -> float:
        if name not in self._inputs.settings:
            raise Unrecorded(Question("setting", name))
        return super().setting(name)


class _StrictLongPass(_StrictPass, LongPass):
    def result(self, operation: str, name: str) -> Any:
        if call := self.rerun.supposed_calls.get(operation):
            declared = next(f for f in self._operation(operation).result if f.name == name)
            question = call._replace(kind="field", name=f"{operation}.{name}")
            return self.rerun.answers.to_read(question, declared)
        return self.rerun.checked(f"{operation}.{name}", super().result(operation, name))

    def payload(self, event: str, name: str) -> Any:
        return self.rerun.checked(f"{event}.{name}", super().payload(event, name))

    def recall(self, name: str, default: Any = None) -> Any:
        return self.rerun.checked(name, super().recall(name, default))


class Rerunner(Handler):
    def __init__(self, compiled: Compiled) -> None:
        super().__init__(compiled)
        self._fields = {each.name: each for each in self.type.context}

    def begin(self, inputs: Inputs, port: Port) -> Pass:
        assert isinstance(port, Rerun)
        ticket = (
            _StrictLongPass(inputs, port, self.defaults, self._long_type, self._resting)
            if self._long_type
            else _StrictPass(inputs, port, self.defaults)
        )
        ticket.rerun, ticket.fields = port, self._fields
        return ticket

    async def rerun(
        self,
        inputs: Inputs,
        answers: Answers,
        may_read: Collection[str] | None = None,
        trace: list[str] | None = None,
    ) -> Rerun:
        run = Rerun(answers, may_read)
        try:
            record = await run_pass(self, inputs, run, trace)
        except Unrecorded as gap:
            run.gap = gap.with_traceback(None)
            return run
        run.committed += filter(None, [record.effects])
        memory = inputs.context.get("memory")
        run.decision = decision_of(record, run.asked, run.target, run.committed, memory)
        return run
