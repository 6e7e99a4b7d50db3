"""What the declarations would break of all that is stored: a rename without `was=`, or a removal.

It runs before `migrate` has changed anything, so it reads only columns that release 0.1.0 had, and
only tables that exist. Whatever harms an unfinished ticket is an error, and the rest are warnings.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from django.core import checks
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from blocks.contract import Field, split_queue
from blocks.renames import Kind, chosen_name, names_of
from codegen import CompileError, compile_workspace
from codegen.diagnostics import Problems
from codegen.parser import parse
from codegen.reach import settings_read
from handlers import renames
from tickets.declaring import conf, registry
from tickets.declaring.types import TicketType
from tickets.diagnosis.words import count
from tickets.engine import settings
from tickets.models import Event, Pass, Schedule, Ticket, TypeSettings, Version
from tickets.publishing import shipping
from tickets.publishing.sources import shipped_by_queue

MOST_READ = 100_000
"""How many of a type's inputs, notes and payloads are read. A larger count says "at least"."""
VERSIONS_READ = 20

OPEN = Q(finished_at=None) | Q(due_at__isnull=False)
"""A ticket that is unfinished, or rests with an event to take."""


@dataclass(frozen=True)
class Breakage:
    text: str
    fix: str
    harms_open_tickets: bool


@checks.register(checks.Tags.database)
def check_stored(databases: Sequence[str] | None = None, **_: Any) -> list[checks.CheckMessage]:
    if DEFAULT_DB_ALIAS not in (databases or ()):
        return []
    # Release 0.1.0 had no such check, so its database may hold old leftovers that are no harm of
    # this deploy's. They must not stand in the way of the upgrade.
    is_upgrade = TypeSettings._meta.db_table not in connection.introspection.table_names()
    return [
        checks.Error(each.text, f"{each.fix} {_ON_PURPOSE}", id="tickets.E020")
        if each.harms_open_tickets and not is_upgrade
        else checks.Warning(each.text, each.fix, id="tickets.W020")
        for each in find_all()
    ]


_ON_PURPOSE = "If you mean to do without it, run `migrate --skip-checks`."


def find_all() -> Iterator[Breakage]:
    tables = connection.introspection.table_names()
    if Ticket._meta.db_table not in tables:
        return
    for each in registry.types():
        yield from _statuses(each)
        yield from _handlers(each)
        yield from _notes(each)
        yield from _used_keys(each)
        yield from _inbox(each)
        yield from _inputs(each)
        yield from _settings(each, has_desk_values=TypeSettings._meta.db_table in tables)


def _add_was(what: str, name: str) -> str:
    return f"If the {what} was renamed, declare it with was=[{name!r}]."


def _open(ticket_type: TicketType) -> QuerySet[Ticket]:
    return Ticket.objects.filter(OPEN, type=ticket_type.name)


def _known(things: Iterable[Any]) -> set[str]:
    return {name for thing in things for name in names_of(thing)}


def _versions(ticket_type: TicketType) -> QuerySet[Version]:
    queues = registry.queue_names(*map(ticket_type.queue, ticket_type.statuses))
    return Version.objects.filter(queue__in=queues)


def _latest_versions(ticket_type: TicketType) -> Iterable[tuple[int, str]]:
    return _versions(ticket_type).order_by("-pk").values_list("pk", "workspace")[:VERSIONS_READ]


def _statuses(ticket_type: TicketType) -> Iterator[Breakage]:
    name, known = ticket_type.name, _known(ticket_type.statuses.values())
    lost = Ticket.objects.filter(type=name).exclude(status__in=known).values_list("status")
    counts = {status: rest for status, *rest in lost.annotate(Count("pk"), open=Count("pk", OPEN))}
    handled = Version.objects.active().values_list("queue", flat=True)
    orphans = {status for of, status in map(split_queue, handled) if of == name} - known
    for status in sorted(orphans | counts.keys()):
        every, unfinished = counts.get(status, (0, 0))
        harm = f"{count(unfinished, 'unfinished ticket')} in it could never move"
        if not unfinished:
            harm = f"it has no unfinished ticket, and {count(every, 'finished ticket')}"
        if status in orphans:
            harm += ", and its published handler would not run"
        text = f"{name} does not declare the status {status!r}: {harm}."
        yield Breakage(text, _add_was("status", status), bool(unfinished))


def _handlers(ticket_type: TicketType) -> Iterator[Breakage]:
    active = _versions(ticket_type).filter(pk__in=Version.objects.active().values("pk"))
    for version in active.only("queue", "name", "number", "workspace").order_by("queue"):
        try:
            compile_workspace(version.workspace, registry.contract())
        except CompileError as error:
            if _is_replaced_by_migrate(version):
                continue
            status = split_queue(version.queue_id)[1]
            statuses = registry.names(ticket_type.name).every("status", status)
            affected = _open(ticket_type).filter(status__in=statuses).count()
            why = dict.fromkeys(d.message for d in error.diagnostics if d.severity == "error")
            yield Breakage(
                f"{version}, the handler of {version.queue_id}, would fail on"
                f" {count(affected, 'ticket')}. {' '.join(why)}",
                "If something was renamed, declare it with was= and its old name. If it was"
                " removed, first publish a handler that does without it.",
                bool(affected),
            )


def _is_replaced_by_migrate(version: Version) -> bool:
    file = shipped_by_queue().get(registry.present_queue(version.queue_id))
    return file is not None and shipping.may_replace(version.queue_id, version, file)


class _Tally:
    """How many tickets have each fault, among the first `MOST_READ` rows."""

    def __init__(self, rows: QuerySet[Any, Any]) -> None:
        self._rows, self._read = rows, 0
        self._tickets: dict[tuple[str, ...], set[int]] = defaultdict(set)

    def rows(self) -> Iterator[Any]:
        for row in self._rows[:MOST_READ].iterator():
            self._read += 1
            yield row

    def add(self, ticket: int, *fault: str) -> None:
        self._tickets[fault].add(ticket)

    def faults(self) -> Iterator[tuple[Any, str]]:
        """Each fault, with its tickets counted in words."""
        for fault, tickets in sorted(self._tickets.items()):
            least = "at least " if self._read == MOST_READ else ""
            yield fault, least + count(len(tickets), "unfinished ticket")


def _left_behind(values: Any, fields: Sequence[Field]) -> set[str]:
    """The stored fields that are not declared, if a declared one is missing too. Either alone is a
    field that was removed or added, which harms nothing."""
    if not isinstance(values, dict):
        return set()
    paths = set(_paths(values))
    if all(paths.intersection(names_of(field)) for field in fields):
        return set()
    known = _known(fields)
    parents = {name[:n] for name in known for n, char in enumerate(name) if char == "."}
    return {path for path in paths - known - parents if path.rpartition(".")[0] in {"", *parents}}


def _paths(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from _paths(value, f"{prefix}{key}.")


_FORGOTTEN: dict[Kind, str] = {
    "operation": "would make the call again",
    "event": "would wait for it again",
    "action": 'would call it again in a "once"',
}


def _notes(ticket_type: TicketType) -> Iterator[Breakage]:
    described = registry.names(ticket_type.name).type
    declared: dict[str, dict[str, Any]] = {
        kind: {name: thing for thing in things for name in names_of(thing)}
        for kind, things in (
            ("operation", described.operations),
            ("event", described.events),
            ("action", described.actions),
        )
    }
    tally = _Tally(_open(ticket_type).exclude(stay_memory=None).values_list("pk", "stay_memory"))
    for pk, notes in tally.rows():
        for kind, name in renames.noted_things(notes):
            if (thing := declared[kind].get(name)) is None:
                tally.add(pk, "gone", kind, name, "")
            elif kind == "operation" and thing.key and name != chosen_name(thing, True):
                tally.add(pk, "not first", kind, name, chosen_name(thing, True))
        for kind, name, value in renames.noted_answers(notes):
            if thing := declared[kind].get(name):
                for field in _left_behind(value, thing.fields if kind == "event" else thing.result):
                    tally.add(pk, "field", kind, name, field)
    for (fault, kind, name, other), tickets in tally.faults():
        about = f"{tickets} of {ticket_type.name}"
        if fault == "gone":
            text = f"The {kind} {name!r} is not declared, but is in the notes of {about}."
            text += f" Under a new name, a handler {_FORGOTTEN[kind]}."
            yield Breakage(text, _add_was(kind, name), True)
        elif fault == "field":
            text = f"The {kind} {name!r} has no field {other!r}, which is in the notes of {about}."
            yield Breakage(text, _add_was("field", other), True)
        else:
            text = f"The operation {name!r} was called under that name by {about}, but its"
            text += f" idempotency keys are made of {other!r}."
            yield Breakage(text, "List its names in was= oldest first.", False)


def _used_keys(ticket_type: TicketType) -> Iterator[Breakage]:
    """A key for a ticket's life outlasts the stay's notes, so only earlier versions tell of it."""
    if not any(each.key == "ticket" for each in ticket_type.operations):
        return
    callers, known = defaultdict(list), _known(ticket_type.operations)
    for pk, workspace in _latest_versions(ticket_type):
        nodes = parse(workspace, Problems()).nodes()
        for name in {name for node in nodes for name in node.picked("operations")} - known:
            callers[name].append(pk)
    for name, versions in sorted(callers.items()):
        earlier = Pass.objects.filter(ticket=OuterRef("pk"), stay__lt=OuterRef("stay"))
        ran_it = Exists(earlier.filter(version__in=versions))
        if affected := _open(ticket_type).filter(ran_it).count():
            tickets = count(affected, "unfinished ticket")
            text = f"The operation {name!r} is not declared, but {tickets} of {ticket_type.name}"
            text += " may have called it in an earlier stay."
            text += " Under a new name, a repeat would have another idempotency key."
            yield Breakage(text, _add_was("operation", name), False)


def _inbox(ticket_type: TicketType) -> Iterator[Breakage]:
    events = {name: event for event in ticket_type.events.values() for name in names_of(event)}
    waiting = Event.objects.unused(timezone.now()).filter(
        ticket__in=_open(ticket_type).values("pk")
    )
    lost = waiting.exclude(name__in=events).values_list("name").order_by("name")
    for name, tickets in lost.annotate(Count("ticket", distinct=True)):
        text = f"The event {name!r} is not declared, but waits in the inbox of"
        text += f" {count(tickets, 'unfinished ticket')} of {ticket_type.name}."
        yield Breakage(text, _add_was("event", name), True)
    # A payload may have keys that were never declared, so only a required field tells.
    required = {n: [f for f in event.fields if not f.optional] for n, event in events.items()}
    checked = waiting.filter(name__in=[name for name in required if required[name]])
    tally = _Tally(checked.values_list("ticket", "name", "payload"))
    for pk, name, payload in tally.rows():
        for field in _left_behind(payload, required[name]) - _known(events[name].fields):
            tally.add(pk, name, field)
    for (name, field), tickets in tally.faults():
        text = f"The event {name!r} waits in the inbox of {tickets} of {ticket_type.name}"
        text += f" with {field!r}, which it does not declare, and lacks a required field."
        yield Breakage(text, _add_was("field", field), True)


def _inputs(ticket_type: TicketType) -> Iterator[Breakage]:
    name, known = ticket_type.name, _known(ticket_type.inputs)
    if ticket_type.subjects is None and ticket_type.inputs:
        tally = _Tally(_open(ticket_type).exclude(inputs=None).values_list("pk", "inputs"))
        for pk, inputs in tally.rows():
            for field in _left_behind(dict.fromkeys(inputs), ticket_type.inputs):
                tally.add(pk, field)
        for (field,), tickets in tally.faults():
            text = f"{name} does not declare the input {field!r}, which is stored in {tickets}."
            yield Breakage(text, _add_was("input", field), True)
    schedules = Schedule.objects.filter(child=name, ticket__finished_at=None)
    given = Counter(key for inputs in schedules.values_list("inputs", flat=True) for key in inputs)
    for field in sorted(given.keys() - known):
        text = f"{name} does not declare the input {field!r}, so {count(given[field], 'schedule')}"
        yield Breakage(f"{text} could start no ticket.", _add_was("input", field), True)


class _Used(msgspec.Struct):
    """The part of a pass's inputs that says which settings were declared when it ran."""

    settings: dict[str, float] = {}


def _settings(ticket_type: TicketType, *, has_desk_values: bool) -> Iterator[Breakage]:
    state = settings.read(ticket_type) if has_desk_values else settings.State()
    once_known = {*state.deployed, *state.chosen}
    for pk, workspace in _latest_versions(ticket_type):
        once_known |= settings_read(workspace)
        passes = Pass.objects.filter(version=pk).order_by("first_at")
        if inputs := passes.values_list("inputs_json", flat=True).first():
            once_known.update(msgspec.json.decode(inputs, type=_Used).settings)
    # Types may share a variable.
    in_use = _known(setting for each in registry.types() for setting in each.settings.values())
    for name in sorted(once_known - _known(ticket_type.settings.values())):
        variable = None if name in in_use else conf.variable(name)
        if variable or name in state.chosen:
            affected, fix = _open(ticket_type).count(), _add_was("setting", name)
            text = f"{ticket_type.name} does not declare the setting {name!r}, but it is still set"
            text += f" {f'in {variable[1]}' if variable else 'on the desk'}."
            text += f" {count(affected, 'unfinished ticket')} would not get that value."
            yield Breakage(text, f"{fix} Otherwise unset it first.", bool(affected))
