"""What an action's function is given, and may ask of the engine."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

from django.db import DEFAULT_DB_ALIAS, router
from django.db.models import Model

from blocks.renames import names_of
from handlers.record import Spawn
from tickets.declaring.arguments import is_whole
from tickets.declaring.types import TicketType, declarations
from tickets.errors import BadArguments

if TYPE_CHECKING:
    from tickets.models import Ticket

Reader = Callable[..., Mapping[Any, Any]]
Writer = Callable[[list[Any]], object]


class Sharing(Protocol):
    """The engine's side of `Call.read`, `Call.add` and `Call.write`."""

    def read(self, call: Call, function: Reader, arguments: tuple[Hashable, ...]) -> Any: ...

    def add(self, call: Call, row: Model) -> None: ...

    def write(self, call: Call, function: Writer, item: Any) -> None: ...


def answers_of(
    function: Reader, subjects: list[Model], arguments: tuple[Hashable, ...]
) -> Mapping[Any, Any]:
    """Call a function of `Call.read`. A dict by any other key would give actions wrong answers."""
    keys = {subject.pk for subject in subjects}
    answers: object = function(subjects, *arguments)
    if isinstance(answers, Mapping) and keys.issuperset(answers):
        return answers
    wanted = f"{_name(function)} must return a dict by the primary keys of the subjects it is given"
    if isinstance(answers, Mapping):
        stray = next(key for key in answers if key not in keys)
        raise ValueError(f"{wanted}, and has a key that is no subject's: {stray!r}.")
    raise TypeError(f"{wanted}, and not {_kind(answers)}.")


def _name(function: object) -> str:
    return getattr(function, "__name__", "The function")


def _kind(value: object) -> str:
    return "None" if value is None else f"a {type(value).__name__}"


def _require_function(method: str, function: object) -> None:
    if not callable(function):
        raise TypeError(f"call.{method} takes a function first, and not {_kind(function)}.")


class _NoBatch:
    """For a call that a test has made by hand."""

    def read(self, call: Call, function: Reader, arguments: tuple[Hashable, ...]) -> Any:
        subjects = declarations.types[call.ticket.type].subjects
        subject = call.ticket if subjects is None else subjects.get(ticket=call.ticket.pk)
        return answers_of(function, [subject], arguments).get(subject.pk)

    def add(self, call: Call, row: Model) -> None:
        concrete: Any = row._meta.concrete_model
        if concrete._meta.parents:
            row.save(force_insert=True)
        else:
            type(row)._base_manager.using(DEFAULT_DB_ALIAS).bulk_create([row])

    def write(self, call: Call, function: Writer, item: Any) -> None:
        function([item])


@dataclass(frozen=True, slots=True)
class Call:
    """What an action function is given beside its subject."""

    ticket: Ticket
    """The ticket as it is before the move. Read it, and never write it."""
    arguments: Mapping[str, Any]
    """The action's declared arguments, as Python values. One that was left out is None."""
    actor: str
    """Who calls the action, as history shows it."""
    now: datetime
    memory: Mapping[str, Any]
    """The ticket's memory, with what the calling pass has just changed."""
    user: Any = None
    """The Django user who calls the action. None for a handler, or for a name."""
    _spawns: list[Spawn] = field(default_factory=list)
    _references: list[str | int] = field(default_factory=list)
    _settings: Callable[[TicketType], Mapping[str, float]] = field(
        default=lambda ticket_type: ticket_type.setting_values(), kw_only=True
    )
    """The engine gives the values in force. A call that a test has made needs no database."""
    _unchanged: list[str] = field(default_factory=list, kw_only=True)
    _batch: Sharing = field(default=_NoBatch(), kw_only=True)

    def read(self, function: Reader, /, *arguments: Hashable) -> Any:
        """This subject's answer from `function(subjects, *arguments)`, or None if it has none.

        The function returns its answers by the subjects' primary keys. It is called once for the
        batch, so they do not show what earlier actions have left to `add` and `write`. It takes no
        lock, so do not write back a number that others change too, such as a stock level.
        """
        _require_function("read", function)
        try:
            hash(arguments)
        except TypeError as error:
            advice = "The arguments of call.read must be hashable, as a tuple is"
            raise TypeError(f"{advice} ({error}).") from None
        return self._batch.read(self, function, arguments)

    def add(self, *rows: Model) -> None:
        """Insert new rows with those of the whole batch, if the action succeeds."""
        for row in rows:
            if not isinstance(row, Model):
                raise TypeError(
                    f"call.add takes rows, and not {_kind(row)}. For a list, write call.add(*rows)."
                )
            model = type(row)
            if not row._state.adding:
                raise ValueError(f"This {model.__name__} is stored already, so it cannot be added.")
            if router.db_for_write(model, instance=row) != DEFAULT_DB_ALIAS:
                raise ValueError(
                    f"This {model.__name__} belongs in another database, where a refusal could not"
                    " undo it."
                )
            self._batch.add(self, row)

    def write(self, function: Writer, item: Any, /) -> None:
        """Have `function(items)` called in the batch's transaction, with the items of the actions
        that succeed, in their order."""
        _require_function("write", function)
        if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
            raise TypeError(f"{_name(function)} would never run, since it yields or is async.")
        self._batch.write(self, function, item)

    def nothing_to_do(self, why: str) -> None:
        """Say that things are already as the action would leave them: "It is not on hold."

        The call still succeeds, so a program may repeat it. But the timeline gets no line, and the
        desk says why in place of "done". It has no effect on an action that moves the ticket.
        """
        self._unchanged.append(why or "There was nothing to do.")

    def spawn(self, ticket_type: TicketType, key: str, **inputs: Any) -> None:
        """Create a child if the action succeeds, unless the ticket has one with this key."""
        self._spawns.append(Spawn(ticket_type.name, key, inputs))

    def attach(self, reference: str | int) -> None:
        """Give the ticket a reference, such as a payment's id, if the action succeeds. The action
        fails if another ticket of the type has it."""
        self._references.append(reference)

    def whole_number(self, name: str) -> int:
        """A required `number` argument that is an id or a count. Raises `BadArguments` for a
        fraction, which Django would round down, and for a number that no database holds."""
        if not is_whole(self.arguments[name]):
            raise BadArguments("bad_arguments", f"{name}: Enter a whole number.", argument=name)
        return int(self.arguments[name])

    def setting(self, name: str) -> float:
        """The present value of one of the ticket type's settings."""
        ticket_type = declarations.types[self.ticket.type]
        named = (each.name for each in ticket_type.settings.values() if name in names_of(each))
        return self._settings(ticket_type)[next(named, name)]
