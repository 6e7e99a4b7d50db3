"""The answers for passes that are still to come: what a ticket last got, and what else it might."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from blocks.contract import Field, TicketType
from handlers.record import Acted, Called, Inputs, Reply
from handlers.runtime import call_notes
from handlers.runtime.memory import find
from handlers.runtime.secrets import HIDDEN
from handlers.runtime.values import storable
from handlers.simulation.replay.answers import (
    KnownAnswers,
    Option,
    Question,
    Unrecorded,
    listed_values,
)
from handlers.simulation.replay.decisions import Ask, comparable_json
from handlers.simulation.replay.thresholds import Thresholds

MAX_STAND_INS = 9
"""How many made-up values are tried for a field whose values cannot be listed."""


class Fork(NamedTuple):
    """A question that got its first answer, and could have had others."""

    before: dict[Question, Option]
    """The answers that had been given by then."""
    question: Question
    others: Sequence[Option]


class Guesses(KnownAnswers):
    """Gives each question its likeliest answer, and notes the others in `forks`. The likeliest is
    the one that this ticket last got to the same question, or else success."""

    def __init__(
        self,
        ticket_type: TicketType,
        inputs: Inputs,
        latest: Sequence[Acted | Called],
        thresholds: Thresholds,
    ) -> None:
        super().__init__(ticket_type, ())
        self.forks: list[Fork] = []
        self._inputs, self._latest, self._thresholds = inputs, latest, thresholds
        self._options: dict[Question, Sequence[Option]] = {}
        self._results: dict[str, Any] = {}
        """By a call's `Question.detail`, the result that the ticket last got."""

    def begin(self, given: dict[Question, Option]) -> None:
        """Starts on a pass for which these answers are settled."""
        self.supposed, self.forks = dict(given), []

    def for_request(self, question: Question, ask: Ask) -> Any:
        if question not in self._options:
            self._options[question] = self._for_request(question, ask)
        return self._answer(question)

    def for_read(self, question: Question, field: Field | None = None) -> Any:
        if field is None:
            raise Unrecorded(question)
        if question not in self._options:
            self._options[question] = self._for_field(question, field)
        return self._answer(question)

    def _answer(self, question: Question) -> Any:
        if question not in self.supposed:
            first, *others = self._options[question]
            self.forks.append(Fork(dict(self.supposed), question, others))
            self.supposed[question] = first
        return self.supposed[question].value

    def _for_request(self, question: Question, ask: Ask) -> list[Option]:
        options = self.options_for(ask)
        if (last := self._last_answer(ask)) is None:
            return options
        if isinstance(last, Reply):
            self._results[f"{ask.name}.{question.detail}"] = last.value
        same = [o for o in options if (o.value.result, o.value.code) == (last.result, last.code)]
        first = [each._replace(recorded=True) for each in same[:1]]
        return first + [each for each in options if each not in same[:1]]

    def _last_answer(self, ask: Ask) -> Any:
        """The latest real answer to the same request. A failure says nothing of the next try."""
        for step in self._latest:
            answer = step.answer if isinstance(step, Acted) else step.reply
            real = ("ok", "refused") if isinstance(step, Acted) else ("ok", "error")
            if answer.result in real and self.fits(step, ask):
                return answer
        # The pass that made a call may have been pruned, while the stay still keeps its result.
        asked = ask.name, call_notes.digest(ask.arguments)
        for note in reversed((self._inputs.context.get("stay_memory") or {}).values()):
            kept = isinstance(note, dict) and (note.get("operation"), note.get("asked")) == asked
            if kept and ask.kind == "call" and note["result"] != "failed":
                return Reply(note["result"], note["value"], note["code"])
        return None

    def _for_field(self, question: Question, field: Field) -> list[Option]:
        name = question.name
        values = listed_values(field) or self._stand_ins(field)
        options = [Option(f"{name} is {comparable_json(value)}", value) for value in values]
        if field.type == "datetime":
            options[0] = options[0]._replace(words=f"{name} is the present time")
        owner = name.removesuffix(field.name)
        last = find(self._results.get(owner + question.detail), field.name)
        if last is None or last == HIDDEN:
            return options
        # Words may hold a listed value, but no other data of a ticket.
        words = f"{name} is {comparable_json(last)}" if last in field.values else ""
        return [Option(words, last, recorded=True), *(o for o in options if o.value != last)]

    def _stand_ins(self, field: Field) -> list[Any]:
        limits = self._thresholds.under(self._inputs.settings)
        values: list[Any]
        match field.type:
            case "number":
                near = (n + d for n in limits if type(n) in (int, float) for d in (0, 1, -1))
                values = list(dict.fromkeys([1, *near]))
            case "text":
                texts = (storable(each) for each in limits if isinstance(each, str))
                values = list(dict.fromkeys(["example", *texts]))
            case "datetime":
                values = [self._inputs.now.isoformat()]
            case "money":
                values = [{"amount": "1", "currency": "EUR"}]
            case _:
                values = [[] if field.type == "list" else {}]
        return values[:MAX_STAND_INS] + [None] * field.optional
