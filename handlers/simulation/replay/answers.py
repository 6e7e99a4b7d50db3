"""What is known of one pass's world. A question that it cannot answer stops the run."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from blocks.contract import Field, TicketType
from handlers.record import Acted, Answer, Called, Reply
from handlers.runtime.secrets import without
from handlers.simulation.replay.decisions import Ask, text_of
from handlers.simulation.scenarios.passes import PAUSED


class Question(NamedTuple):
    kind: Literal["action", "call", "field", "setting", "secret"]
    name: str
    detail: str = ""
    """An action's or a call's arguments and key."""
    time: int = 1

    @property
    def is_read(self) -> bool:
        """To read something is no part of a decision. To ask for something is."""
        return self.kind not in ("action", "call")

    @property
    def words(self) -> str:
        return f"the {self.kind} {self.name}" if self.is_read else f"the answer to {self.name}"


class Option(NamedTuple):
    words: str
    value: Any


class Unrecorded(BaseException):
    """Like `Ended`, it passes through the handler, so that no failure branch runs for it."""

    def __init__(self, question: Question, options: Sequence[Option] = ()) -> None:
        self.question = question
        self.options = options
        """Every possible answer, if they can be listed."""


class Answers:
    """Shared by the runs that are compared, so that one question has one answer."""

    def __init__(self, ticket_type: TicketType, steps: Iterable[Acted | Called]) -> None:
        self._type = ticket_type
        self._unused = list(steps)
        self._recorded: dict[Question, Any] = {}
        self.supposed: dict[Question, Option] = {}

    def to_ask(self, question: Question, ask: Ask) -> Any:
        """A record has no keys and no secret arguments. So each of its answers goes to the first
        question that fits it, and not to a later one that differs in those."""
        if question not in self._recorded and question not in self.supposed:
            declared = self._declared(ask)
            arguments = ask.arguments
            for field in declared.arguments:
                if field.secret:
                    arguments = without(arguments, field.name)
            step = next((each for each in self._unused if _fits(each, ask, arguments)), None)
            if step is None:
                options = _of_action if ask.kind == "action" else _of_call
                raise Unrecorded(question, options(declared))
            self._unused.remove(step)
            self._recorded[question] = step.answer if isinstance(step, Acted) else step.reply
        return self._recorded.get(question) or self.supposed[question].value

    def to_read(self, question: Question, field: Field | None = None) -> Any:
        if question not in self.supposed:
            raise Unrecorded(question, _of_field(question.name, field) if field else ())
        return self.supposed[question].value

    def _declared(self, ask: Ask) -> Any:
        every = self._type.actions if ask.kind == "action" else self._type.operations
        return next(each for each in every if each.name == ask.name)


def _fits(step: Acted | Called, ask: Ask, arguments: dict[str, Any]) -> bool:
    asked = ("action", step.action) if isinstance(step, Acted) else ("call", step.operation)
    return asked == (ask.kind, ask.name) and text_of(step.arguments) == text_of(arguments)


def _of_action(action: Any) -> list[Option]:
    """Stale and failed are left out: they end any pass at once, and in the same way."""
    return [
        Option(f"{action.name} succeeds", Answer("ok", moved_to=action.target)),
        *(
            Option(f"{action.name} is refused", Answer("refused", code))
            for code in (*action.refusals, PAUSED)
        ),
    ]


def _of_call(operation: Any) -> list[Option]:
    name = operation.name
    return [
        Option(f"{name} succeeds", Reply("ok")),
        *(Option(f"{name} answers {code}", Reply("error", code=code)) for code in operation.errors),
        Option(f"{name} fails", Reply("failed")),
        Option(f"{name} fails for good", Reply("failed", permanent=True)),
    ]


def _of_field(name: str, field: Field) -> list[Option]:
    values: tuple[Any, ...] = (True, False) if field.type == "boolean" else field.values
    if values and field.optional:
        values += (None,)
    return [Option(f"{name} is {text_of(value)}", value) for value in values]
