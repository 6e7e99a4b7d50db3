"""How an app declares a ticket type: statuses, actions, context fields and settings."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace as with_fields
from typing import TYPE_CHECKING, Any, TypeVar

from django.core.exceptions import ImproperlyConfigured
from msgspec import UNSET
from msgspec.structs import replace

from blocks import contract
from blocks.contract import (
    CHILDREN_FIELDS,
    DEFERRED_RECHECK,
    TICKET_FIELDS,
    Event,
    Field,
    Message,
    Operation,
    Setting,
    Status,
)
from blocks.tasks import people_fields
from tickets.declaring import conf, own_forms, renames
from tickets.declaring import status_field as status_fields
from tickets.declaring.actions import DeclaredAction, Explanation
from tickets.declaring.arguments import mistake_in
from tickets.declaring.calendars import Calendar
from tickets.declaring.rules import Rule
from tickets.declaring.tasks import DeclaredTask, Due, Groups

if TYPE_CHECKING:
    from django.db.models import QuerySet
    from django.forms import BaseForm

    from tickets.models import Ticket

NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,49}")
Function = TypeVar("Function", bound=Callable[..., Any])


class Declarations:
    """The ticket types that this process has declared. Read them through `registry`."""

    def __init__(self) -> None:
        self.types: dict[str, TicketType] = {}
        self.revision = 0
        """Raised by every change, so that whatever is cached from the types can be made again."""

    def add(self, ticket_type: TicketType) -> None:
        if ticket_type.name in self.types:
            raise ImproperlyConfigured(f"Ticket type {ticket_type.name!r} is declared twice.")
        self.types[ticket_type.name] = ticket_type
        self.changed()

    def remove(self, name: str) -> None:
        del self.types[name]
        self.changed()

    def changed(self) -> None:
        self.revision += 1
        renames.follow_statuses({name: t.statuses.values() for name, t in self.types.items()})


declarations = Declarations()


class TicketType:
    """A kind of ticket: its statuses, and what its handlers may read and do.

    Making one declares it to Usher. A new ticket starts in the first status.

    `subjects` is a queryset of a model with a one-to-one field, `ticket`. Contexts and actions get
    their subjects from it, so `select_related` there saves a query for each ticket.

    `create_permission` is the permission that a user needs to create a ticket through the API. With
    None, nobody may. With `needs_key`, a ticket cannot be created without the application's own key
    for it.

    With `save_subjects`, what an action changes is written by the subject's own `save()`, which
    sends the model's signals. `status_field` names a column of the subject that is to follow the
    ticket's status. `forecast` promises that a rollback undoes all that the type's code does.
    """

    def __init__(
        self,
        name: str,
        *,
        statuses: Sequence[Status],
        subjects: QuerySet[Any] | None = None,
        context: Sequence[Field] = (),
        settings: Sequence[Setting] = (),
        inputs: Sequence[Field] = (),
        events: Sequence[Event] = (),
        messages: Sequence[Message] = (),
        operations: Sequence[Operation] = (),
        children: Sequence[str] = (),
        calendars: Sequence[Calendar] = (),
        create_permission: str | None = "tickets.add_ticket",
        needs_key: bool = False,
        label: str = "",
        number: int | None = None,
        save_subjects: bool = False,
        status_field: str | None = None,
        forecast: bool = False,
    ) -> None:
        self.name = name
        self._check_names("ticket type", [name])
        self._check_names("status", [status.name for status in statuses])
        self._check_names("context field", [field.name for field in context])
        self._check_names("input", [field.name for field in inputs])
        self._check_names("event", [event.name for event in events])
        self._check_names("message", [message.name for message in messages])
        self._check_names("operation", [operation.name for operation in operations])
        if not (
            isinstance(calendars, Sequence) and all(isinstance(c, Calendar) for c in calendars)
        ):
            raise self._mistake("calendars= needs a list of tickets.Calendar")
        self._check_names("calendar", [calendar.name for calendar in calendars])
        if not statuses:
            raise self._mistake("it needs at least one status")
        if context and subjects is None:
            raise self._mistake("context fields come from a subject, so it needs subjects=")
        if (save_subjects or status_field) and subjects is None:
            raise self._mistake("save_subjects and status_field need subjects=")
        if status_field and subjects is not None:
            names = [status.name for status in statuses]
            if problem := status_fields.problem(subjects.model, status_field, names):
                raise self._mistake(problem)
            status_fields.follow(subjects.model, status_field, name)
        self.save_subjects = save_subjects
        self.status_field = status_field
        self.forecast = forecast
        self.label = label or name.replace("_", " ").capitalize()
        self.number = number
        self.statuses = {status.name: status for status in statuses}
        self.initial = statuses[0].name
        self.subjects = subjects
        self.subject_name = "" if subjects is None else str(subjects.model._meta.model_name)
        # The context has these keys for its own parts, so a model of such a name cannot have one.
        if self.subject_name in ("ticket", "children", "memory", "stay_memory", "events"):
            self.subject_name = "subject"
        self.fields = tuple(context)
        self.settings = {setting.name: setting for setting in (*settings, DEFERRED_RECHECK)}
        self.inputs = tuple(inputs)
        self.events = {event.name: self._with_statuses(event) for event in events}
        self.messages = {message.name: message for message in messages}
        self.operations = tuple(operations)
        self.children = tuple(children)
        self.calendars = {calendar.name: calendar for calendar in calendars}
        self.create_permission = create_permission
        self.needs_key = needs_key
        self.make_subject: Callable[[Mapping[str, Any], Ticket | None], Any] | None = None
        self.will_create: Callable[[Mapping[str, Any]], Iterable[TicketType]] = lambda inputs: ()
        """For unchecked inputs, the types that they tell the ticket to create on its creator's
        behalf. The creator needs the `create_permission` of those too."""
        self.actions: dict[str, DeclaredAction] = {}
        self.tasks: dict[str, DeclaredTask] = {}
        """By status."""
        self.keeps_steps = False
        """It has tasks or rules, so the engine records which user made each step."""
        self.stops: set[str] = set()
        """The statuses from which a ticket can be reopened."""
        self.explanations: dict[str, Callable[[Any], Explanation | None]] = {}
        self.standing: list[str] = []
        self.read_context: Callable[[Any], Mapping[str, Any]] = self._read_attributes
        self._check_renames(context=self.fields, settings=(*settings, DEFERRED_RECHECK))
        declarations.add(self)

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
        outcome: str = "",
        was: Sequence[str] = (),
        only: Rule | None = None,
        form: type[BaseForm] | None = None,
        label: str = "",
    ) -> Callable[[Function], Function]:
        """Declare `function(subject, call)` as an action; its docstring is the help.

        Handler keys need `capability`, and users need the Django `permission`. The function
        changes the subject in memory, or raises `Refused`. The engine writes the changed fields
        in bulk, so `save()` is not called and no model signal is sent, unless the type has
        `save_subjects`. With `only`, a user must fit that rule on the ticket, besides. With
        `form`, what a user gives goes through that Django form, which cleans it into `arguments`.
        `label` is for its button, in place of its name.
        """
        self._check_rule(f"only= of {name!r}", only)
        if only is not None and not permission:
            raise self._mistake(f"only= of {name!r} needs a permission")
        arguments = tuple(arguments)
        for field in arguments:
            if problem := mistake_in(field):
                raise self._mistake(f"argument {field.name!r} of {name!r} {problem}")
        if form is not None and (problem := own_forms.mistake_in(form, permission)):
            raise self._mistake(f"form= of {name!r} {problem}")
        sources = (source,) if isinstance(source, str) else tuple(source)
        self._check_names("action", [*self.actions, name])
        for status in (*sources, *([target] if target else [])):
            if status not in self.statuses:
                raise self._mistake(f"action {name!r} names {status!r}, which is not a status")
            if status in sources and self.statuses[status].final:
                raise self._mistake(f"action {name!r} starts from {status}, which is final")
        if outcome and not (target and self.is_finished(target) and len(outcome) <= 50):
            raise self._mistake(
                f"the outcome of {name!r} needs a final or resting target, and at most 50 letters"
            )

        def declare(function: Function) -> Function:
            spec = contract.Action(
                name=name,
                sources=sources,
                target=target,
                capability=capability,
                refusals=tuple(refusals),
                arguments=arguments,
                help=" ".join((function.__doc__ or "").split()),
                outcome=outcome,
                for_people=bool(permission or not capability),
                was=was,
            )
            self._check_renames(spec)
            self.actions[name] = DeclaredAction(
                spec, function, permission, rule=only, form=form, own_label=label
            )
            self.keeps_steps |= only is not None
            declarations.changed()
            return function

        return declare

    def move(self, name: str, *, help: str = "", **options: Any) -> None:
        """Declare an action that has no function. It takes the options of `action`."""

        def nothing(subject: Any, call: Any) -> None: ...

        nothing.__doc__ = help
        self.action(name, **options)(nothing)

    def reopen(
        self,
        name: str,
        *,
        source: str,
        permission: str | None = None,
        help: str = "",
        label: str = "",
    ) -> None:
        """Declare an action for people that takes a ticket on from where it failed.

        `source` is a resting status with no handler. The ticket goes back to the status that it
        came from, with that stay's notes and idempotency keys, and its failed call is made again.
        """
        status = self.statuses.get(source)
        if status and (not status.resting or status.handled or self.events_in(source)):
            raise self._mistake(f"{name!r} needs {source} to be resting, with no handler or event")
        reason = [Field("reason", optional=True)]
        self.move(
            name, source=source, permission=permission, arguments=reason, help=help, label=label
        )
        self.actions[name] = with_fields(self.actions[name], reopens=True)
        self.stops.add(source)

    def task(
        self,
        status: str,
        *,
        actions: Iterable[str] = (),
        title: str | Callable[[Any], str] = "",
        shows: Iterable[str] = (),
        search: Iterable[str] = (),
        offer: Groups = (),
        assign: Callable[[Any], Any] | None = None,
        due: Due = None,
        leads: Rule | None = None,
    ) -> None:
        """Declare that a ticket in this status waits for people, and so is in their inboxes.

        `actions` are those that it waits for; by default, all from the status that have a
        permission. `shows` names the subject's attributes that people see, and `search` its
        lookups. As a ticket enters, it is offered to the groups named by `offer` or
        `offer(subject)`, is assigned to `assign(subject)`, and is due after `due` or at
        `due(subject, entered_at)`. `leads` narrows who may hand it to others.
        """
        if status not in self.statuses or self.is_finished(status) or status in self.tasks:
            raise self._mistake(f"a task needs an unfinished status of its own, not {status!r}")
        self._check_rule(f"leads= of the task {status}", leads)
        actions, shows, search = (
            (each,) if isinstance(each, str) else tuple(each) for each in (actions, shows, search)
        )
        if not (callable(offer) or isinstance(offer, str)):
            offer = tuple(offer)
        self.tasks[status] = DeclaredTask(
            status, actions, title, shows, search, offer, assign, due, leads
        )
        self.keeps_steps = True
        declarations.changed()

    def task_actions(self, status: str) -> list[DeclaredAction]:
        """The actions that a ticket in this status waits for. There are none if it is no task."""
        if (task := self.tasks.get(status)) is None:
            return []
        named = (self.actions[name] for name in task.actions or self.actions)
        return [each for each in named if each.permission and status in each.spec.sources]

    def creator(self, function: Function) -> Function:
        """Declare `function(inputs, parent)` as making a subject, not yet saved, for the API and
        for spawns. The subject is then validated as a form's would be."""
        self.make_subject = function
        return function

    def context(self, function: Function) -> Function:
        """Declare `function(subject)` as giving the context fields. Without one, each field is
        the subject's attribute of the same name."""
        self.read_context = function
        return function

    def explain(self, refusal: str, *, standing: bool = False) -> Callable[[Function], Function]:
        """Declare `function(subject)` as giving the `Explanation` of a refusal, for support. It
        returns None if the cause does not apply any more. Under the name of an action, it tells a
        forecast why a handler calls that action.

        With `standing=True`, the desk shows this cause whenever it applies. A hold is one: it
        matters before any action has been refused.
        """

        def declare(function: Function) -> Function:
            self.explanations[refusal] = function
            if standing:
                self.standing.append(refusal)
            return function

        return declare

    def queue(self, status: str) -> str:
        return contract.queue_name(self.name, status)

    def is_finished(self, status: str) -> bool:
        return self.statuses[status].final or self.statuses[status].resting

    def events_in(self, status: str) -> list[str]:
        """The names of the events that the handler of this status may take."""
        return [name for name, event in self.events.items() if status in event.statuses]

    def events_ahead(self, status: str) -> set[str]:
        """The events that this status, or one that can follow it, may take."""
        reachable = [status]
        if status in self.stops:  # It may go back to any status that leads here.
            leading = (each.spec for each in self.actions.values() if each.spec.target == status)
            reachable += {source for spec in leading for source in spec.sources}
        for each in reachable:
            specs = (action.spec for action in self.actions.values())
            targets = {spec.target for spec in specs if spec.target and each in spec.sources}
            reachable += targets.difference(reachable)
        return {name for each in reachable for name in self.events_in(each)}

    def setting_values(self) -> dict[str, float]:
        """This process's own value of each setting. One that is set on the desk overrides it."""
        return {name: conf.value(setting) for name, setting in self.settings.items()}

    def describe(self) -> contract.TicketType:
        """This type as plain data, for the contract."""
        prefix, fields = (self.subject_name or "input"), self.fields
        if self.subjects is None:
            fields = self.inputs
        own = [
            replace(f, name=f"{prefix}.{f.name}", was=[f"{prefix}.{old}" for old in f.was or ()])
            for f in fields
        ]
        if self.keeps_steps:
            by_users = (each.spec for each in self.actions.values() if each.permission)
            own += people_fields(by_users, has_tasks=bool(self.tasks))
        calendars = tuple(contract.Calendar(c.name, c.help) for c in self.calendars.values())
        return contract.TicketType(
            name=self.name,
            label=self.label,
            number=self.number,
            statuses=tuple(self.statuses.values()),
            actions=tuple(action.spec for action in self.actions.values()),
            context=(*TICKET_FIELDS, *own, *(CHILDREN_FIELDS if self.children else ())),
            settings=tuple(self.settings.values()),
            inputs=self.inputs,
            events=tuple(self.events.values()),
            messages=tuple(self.messages.values()),
            operations=self.operations,
            children=self.children,
            tasks=tuple(self.tasks) or UNSET,
            calendars=calendars or UNSET,
        )

    def _with_statuses(self, event: Event) -> Event:
        """The event with its statuses checked. If it names none, it gets every unfinished one."""
        for status in event.statuses:
            if status not in self.statuses or self.statuses[status].final:
                raise self._mistake(f"event {event.name!r} cannot be taken in {status!r}")
        unfinished = (status for status in self.statuses if not self.is_finished(status))
        return replace(event, statuses=tuple(event.statuses or unfinished))

    def _read_attributes(self, subject: Any) -> dict[str, Any]:
        return {field.name: getattr(subject, field.name) for field in self.fields}

    def _check_rule(self, option: str, rule: object) -> None:
        if isinstance(rule, type) and issubclass(rule, Rule):
            raise self._mistake(f"{option} lacks its brackets: write rules.{rule.__name__}()")
        if not (rule is None or isinstance(rule, Rule)):
            raise self._mistake(f"{option} must be a rule, and not a {type(rule).__name__}")

    def _check_names(self, kind: str, names: Sequence[str]) -> None:
        for index, name in enumerate(names):
            if not NAME.fullmatch(name):
                raise self._mistake(f"{kind} {name!r} must match {NAME.pattern}")
            if name in names[:index]:
                raise self._mistake(f"{kind} {name!r} is declared twice")

    def _check_renames(self, *new_actions: contract.Action, **parts: Any) -> None:
        declared = contract.TicketType(
            self.name,
            tuple(self.statuses.values()),
            (*(action.spec for action in self.actions.values()), *new_actions),
            inputs=self.inputs,
            events=tuple(self.events.values()),
            messages=tuple(self.messages.values()),
            operations=self.operations,
            **parts,
        )
        for what in renames.mistakes(declared, NAME):
            raise self._mistake(what)

    def _mistake(self, what: str) -> ImproperlyConfigured:
        return ImproperlyConfigured(f"Ticket type {self.name!r}: {what}.")
