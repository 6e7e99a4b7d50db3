"""The answers that a replayed pass is given. A question that has none stops the replay."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from blocks.contract import Field, TicketType
from handlers.record import Acted, Answer, Called, Reply
from handlers.runtime.secrets import with_field_hidden
from handlers.simulation.replay.decisions import Ask, comparable_json
from handlers.simulation.scenarios.answers import refusals_of


class Question(NamedTuple):
    """Something that a replayed pass needs from outside, and that its record may lack."""

    kind: Literal["action", "call", "event", "field", "setting", "calendar", "secret"]
    name: str
    detail: str = ""
    """An action's or a call's arguments and key."""
    time: int = 1
    """2 for the second time that the pass asks the same thing, and so on."""

    @property
    def is_read(self) -> bool:
        """Whether this only reads a value. Unlike an action or a call, that decides nothing."""
        return self.kind not in ("action", "call")

    @property
    def words(self) -> str:
        return f"the {self.kind} {self.name}" if self.is_read else f"the answer to {self.name}"


class Option(NamedTuple):
    """One answer that a question could have, with the words that a report uses for it."""

    words: str
    value: Any
    recorded: bool = False
    """It is the answer that the ticket last got."""


class Unrecorded(BaseException):
    """Stops a replayed pass at a question that has no answer.

    It is not an `Exception`, so that it is never taken for a failed call or a handler's error.
    """

    def __init__(self, question: Question, options: Sequence[Option] = ()) -> None:
        self.question = question
        self.options = options
        """Every possible answer, if they can be listed."""


class KnownAnswers:
    """The recorded and the supposed answers for one case. The two versions that are compared share
    them, so that the same question gets the same answer in both."""

    def __init__(self, ticket_type: TicketType, steps: Iterable[Acted | Called]) -> None:
        self._type = ticket_type
        self._unused = list(steps)
        self._recorded: dict[Question, Any] = {}
        self.supposed: dict[Question, Option] = {}
        """The answers that a comparison is trying out for questions that were never recorded."""

    def for_request(self, question: Question, ask: Ask) -> Any:
        """The answer to an action or a call. Raises `Unrecorded` if there is none.

        A record holds no keys and no secret arguments, so several questions may fit one recorded
        answer. The first of them gets it.
        """
        if question not in self._recorded and question not in self.supposed:
            step = next((each for each in self._unused if self.fits(each, ask)), None)
            if step is None:
                raise Unrecorded(question, self.options_for(ask))
            self._unused.remove(step)
            self._recorded[question] = step.answer if isinstance(step, Acted) else step.reply
        return self._recorded.get(question) or self.supposed[question].value

    def for_read(self, question: Question, field: Field | None = None) -> Any:
        """The supposed value of a field that was never recorded. Raises `Unrecorded` if none."""
        if question not in self.supposed:
            raise Unrecorded(question, _of_field(question.name, field) if field else ())
        return self.supposed[question].value

    def fits(self, step: Acted | Called, ask: Ask) -> bool:
        """Whether a recorded step is the same request, as far as a record shows."""
        asked = ("action", step.action) if isinstance(step, Acted) else ("call", step.operation)
        if asked != (ask.kind, ask.name):
            return False
        arguments = ask.arguments
        for field in self._declared(ask).arguments:
            if field.secret:
                arguments = with_field_hidden(arguments, field.name)
        return comparable_json(step.arguments) == comparable_json(arguments)

    def options_for(self, ask: Ask) -> list[Option]:
        """The answers that a request could get. The first is success."""
        return (_of_action if ask.kind == "action" else _of_call)(self._declared(ask))

    def _declared(self, ask: Ask) -> Any:
        every = self._type.actions if ask.kind == "action" else self._type.operations
        return next(each for each in every if each.name == ask.name)


def _of_action(action: Any) -> list[Option]:
    """The answers to try for an action. "Stale" and "error" are left out, since they end every
    version's pass at once and in the same way."""
    return [
        Option(f"{action.name} succeeds", Answer("ok", moved_to=action.target)),
        *(
            Option(f"{action.name} is refused", Answer("refused", code))
            for code in refusals_of(action)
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
    return [Option(f"{name} is {comparable_json(value)}", value) for value in listed_values(field)]


def listed_values(field: Field) -> tuple[Any, ...]:
    """Every value that a field can have, or none if they cannot be listed."""
    values: tuple[Any, ...] = (True, False) if field.type == "boolean" else field.values
    return (*values, None) if values and field.optional else values
