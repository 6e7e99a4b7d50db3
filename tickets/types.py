"""How an app declares a ticket type: statuses, actions, context fields and settings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from django.core.exceptions import ImproperlyConfigured
from msgspec.structs import replace

from blocks import contract
from blocks.contract import DEFERRED_RECHECK, TICKET_FIELDS, Field, Setting, Status
from tickets import conf, registry

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from tickets.models import Ticket

NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,49}")
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class Call:
    """What an action function is given beside its subject."""

    ticket: Ticket
    """As it is before the move. For reading only."""
    arguments: Mapping[str, Any]
    actor: str
    now: datetime

    def setting(self, name: str) -> float:
        return conf.value(registry.get(self.ticket.type).settings[name])


@dataclass(frozen=True)
class Explanation:
    """A refusal in support's words."""

    why: str
    """A clause that can follow "because": "the order is on hold"."""
    next_step: str = ""


@dataclass(frozen=True)
class DeclaredAction:
    spec: contract.Action
    function: Callable[[Any, Call], None]
    permission: str | None


class TicketType:
    """Declaring one registers it. A new ticket starts in the first status.

    `subjects` is a queryset of a model with a one-to-one field, `ticket`. Contexts and actions get
    their subjects from it, so `select_related` there saves a query for each ticket.
    """

    def __init__(
        self,
        name: str,
        *,
        statuses: Sequence[Status],
        subjects: QuerySet[Any] | None = None,
        context: Sequence[Field] = (),
        settings: Sequence[Setting] = (),
        label: str = "",
        number: int | None = None,
    ) -> None:
        self.name = name
        self._check_names("ticket type", [name])
        self._check_names("status", [status.name for status in statuses])
        self._check_names("context field", [field.name for field in context])
        if not statuses:
            raise self._mistake("it needs at least one status")
        if context and subjects is None:
            raise self._mistake("context fields come from a subject, so it needs subjects=")
        self.label = label or name.replace("_", " ").capitalize()
        self.number = number
        self.statuses = {status.name: status for status in statuses}
        self.initial = statuses[0].name
        self.subjects = subjects
        self.subject_name = "" if subjects is None else str(subjects.model._meta.model_name)
        if self.subject_name == "ticket":
            self.subject_name = "subject"
        self.fields = tuple(context)
        self.settings = {setting.name: setting for setting in (*settings, DEFERRED_RECHECK)}
        self.actions: dict[str, DeclaredAction] = {}
        self.explanations: dict[str, Callable[[Any], Explanation | None]] = {}
        self.read_context: Callable[[Any], Mapping[str, Any]] = self._read_attributes
        registry.register(self)

    def action(
        self,
        name: str,
        *,
        source: str | Iterable[str],
        target: str | None = None,
        capability: str | None = None,
        permission: str | None = None,
        refusals: Iterable[str] = (),
        arguments: Iterable[Field] = (),
    ) -> Callable[[Function], Function]:
        """Declare `function(subject, call)` as an action; its docstring is the help.

        Handler keys need `capability`, and users need the Django `permission`. The function
        changes the subject in memory, or raises `Refused`. The engine writes the changed fields
        in bulk, so `save()` is not called and no model signal is sent.
        """
        sources = (source,) if isinstance(source, str) else tuple(source)
        self._check_names("action", [*self.actions, name])
        for status in (*sources, *([target] if target else [])):
            if status not in self.statuses:
                raise self._mistake(f"action {name!r} names {status!r}, which is not a status")
            if status in sources and self.statuses[status].final:
                raise self._mistake(f"action {name!r} starts from {status}, which is final")

        def declare(function: Function) -> Function:
            spec = contract.Action(
                name=name,
                sources=sources,
                target=target,
                capability=capability,
                refusals=tuple(refusals),
                arguments=tuple(arguments),
                help=" ".join((function.__doc__ or "").split()),
            )
            self.actions[name] = DeclaredAction(spec, function, permission)
            registry.changed()
            return function

        return declare

    def context(self, function: Function) -> Function:
        """Declare `function(subject)` as giving the context fields. Without one, each field is
        the subject's attribute of the same name."""
        self.read_context = function
        return function

    def explain(self, refusal: str) -> Callable[[Function], Function]:
        """Declare `function(subject)` as giving the `Explanation` of a refusal, for support. It
        returns None if the cause has gone since."""

        def declare(function: Function) -> Function:
            self.explanations[refusal] = function
            return function

        return declare

    def queue(self, status: str) -> str:
        return contract.queue_name(self.name, status)

    def setting_values(self) -> dict[str, float]:
        return {name: conf.value(setting) for name, setting in self.settings.items()}

    def describe(self) -> contract.TicketType:
        own = (replace(field, name=f"{self.subject_name}.{field.name}") for field in self.fields)
        return contract.TicketType(
            name=self.name,
            label=self.label,
            number=self.number,
            statuses=tuple(self.statuses.values()),
            actions=tuple(action.spec for action in self.actions.values()),
            context=(*TICKET_FIELDS, *own),
            settings=tuple(self.settings.values()),
        )

    def _read_attributes(self, subject: Any) -> dict[str, Any]:
        return {field.name: getattr(subject, field.name) for field in self.fields}

    def _check_names(self, kind: str, names: Sequence[str]) -> None:
        for index, name in enumerate(names):
            if not NAME.fullmatch(name):
                raise self._mistake(f"{kind} {name!r} must match {NAME.pattern}")
            if name in names[:index]:
                raise self._mistake(f"{kind} {name!r} is declared twice")

    def _mistake(self, what: str) -> ImproperlyConfigured:
        return ImproperlyConfigured(f"Ticket type {self.name!r}: {what}.")
