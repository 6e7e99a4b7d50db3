"""Keeps the values of secret fields out of a pass's record."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from blocks.contract import Field, TicketType
from handlers.record import Acted, Called, Record, Step
from handlers.runtime.memory import find

HIDDEN = "(secret)"
# A shorter secret would match other text by chance, and a reader could guess it from the gaps.
_SHORTEST = 4


def has_secrets(ticket_type: TicketType) -> bool:
    """Whether a handler with no long-process block can meet a secret."""
    arguments = (field for action in ticket_type.actions for field in action.arguments)
    return any(field.secret for field in (*ticket_type.context, *arguments))


class Secrets:
    """The secret values that one pass has met. Each is hidden in its own field, and wherever else
    its text turns up unchanged."""

    def __init__(self) -> None:
        self._texts: dict[int, set[str]] = {}
        """By their length."""

    def learn(self, values: Any, fields: Iterable[Field]) -> None:
        """Remembers the values of those of the fields that are secret."""
        pending = [find(values, field.name) for field in fields if field.secret]
        while pending:
            value = pending.pop()
            if isinstance(value, dict | list):
                pending.extend(value.values() if isinstance(value, dict) else value)
            elif value is not None and not isinstance(value, bool) and len(str(value)) >= _SHORTEST:
                self._texts.setdefault(len(str(value)), set()).add(str(value))

    def hide(self, value: Any) -> Any:
        """A JSON value with `HIDDEN` in place of each secret that has been learnt."""
        if not self._texts:
            return value
        match value:
            case str():
                for text in self._candidates(value):
                    value = value.replace(text, HIDDEN)
            case list():
                return [self.hide(item) for item in value]
            case dict():
                return {key: self.hide(item) for key, item in value.items()}
            case int() | float() if str(value) in self._texts.get(len(str(value)), ()):
                return HIDDEN
        return value

    def _candidates(self, value: str) -> Iterator[str]:
        """The secrets that a text may hold, longest first. A stay with many events may have as many
        secrets, too many to try each on every short text."""
        for length in sorted(self._texts, reverse=True):
            texts, starts = self._texts[length], range(len(value) - length + 1)
            if len(starts) < len(texts):
                texts = texts.intersection(value[start : start + length] for start in starts)
            yield from sorted(texts)

    def clean(self, record: Record, ticket_type: TicketType) -> None:
        """Hides the secrets in a record's steps, log and error, in place."""
        record.steps = [self._step(step, ticket_type) for step in record.steps]
        record.log = self.hide(record.log)
        record.error = self.hide(record.error)

    def _step(self, step: Step, ticket_type: TicketType) -> Step:
        if isinstance(step, Acted) and (action := ticket_type.action(step.action)):
            answer = replace(step.answer, detail=self.hide(step.answer.detail))
            arguments = self.hide_fields(step.arguments, action.arguments)
            return replace(step, answer=answer, arguments=arguments)
        if isinstance(step, Called):
            operation = next(o for o in ticket_type.operations if o.name == step.operation)
            value = self.hide_fields(step.reply.value, operation.result)
            reply = replace(step.reply, value=value, detail=self.hide(step.reply.detail))
            arguments = self.hide_fields(step.arguments, operation.arguments)
            return replace(step, reply=reply, arguments=arguments)
        return step

    def hide_fields(self, values: Any, fields: Iterable[Field]) -> Any:
        """A copy of these fields' values with the secret ones hidden, and any known secret too."""
        for field in fields:
            if field.secret:
                values = with_field_hidden(values, field.name)
        return self.hide(values)


def with_field_hidden(values: Any, path: str) -> Any:
    """A copy of a JSON object in which the field at a dotted path, if set, is `HIDDEN`."""
    name, _, rest = path.partition(".")
    if not isinstance(values, dict) or values.get(name) is None:
        return values
    return {**values, name: with_field_hidden(values[name], rest) if rest else HIDDEN}
