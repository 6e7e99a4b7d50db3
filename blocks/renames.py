"""Renames: the table that turns any name which a thing has had into one chosen name.

Two choices are in use. People, pages and Python see the *present* name. Workers are given the
*first* name, and notes, inboxes and inputs are stored under it, so that processes of any two
releases agree on what they exchange. A table accepts every name, so applying it twice does no harm.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

from msgspec import UNSET
from msgspec.structs import replace

from blocks.contract import (
    PLACEHOLDER,
    Action,
    Contract,
    Event,
    Field,
    Operation,
    Setting,
    Status,
    TicketType,
    queue_name,
    split_queue,
)

Named = Status | Field | Event | Operation | Setting | Action
Thing = TypeVar("Thing", Status, Field, Event, Operation, Setting, Action)
Kind = Literal["status", "action", "event", "operation", "setting", "context"]
Owner = Literal["action", "operation", "result", "event", "message", "child"]
"""What has fields. An operation has two lists: its arguments, and its `result`."""


def names_of(thing: Named) -> tuple[str, ...]:
    """Every name that a thing answers to, oldest first."""
    coming = thing.will_be if isinstance(thing, Status) else UNSET
    return (*(thing.was or ()), thing.name, *([coming] if coming else ()))


def chosen_name(thing: Named, first: bool) -> str:
    return thing.was[0] if first and thing.was else thing.name


def renamed(
    values: Any, fields: Iterable[Field], *, first: bool = False, flat: bool = False
) -> Any:
    """A JSON object with each field under its chosen name. The object itself is never changed.

    A dotted name is a path, as in a payload, unless the object is `flat`, as arguments are. If a
    field is there under several names, the chosen one wins, and then the newest.
    """

    def path(name: str) -> list[str]:
        return [name] if flat else name.split(".")

    for field in fields:
        if field.was and isinstance(values, Mapping):
            wanted = chosen_name(field, first)
            if all(_get(values, path(name)) is UNSET for name in names_of(field) if name != wanted):
                continue
            value = UNSET
            for name in sorted(names_of(field), key=lambda each: each == wanted):
                if (found := _get(values, path(name))) is not UNSET:
                    values = _with(values, path(name), UNSET)
                    value = found if found is not None or value is UNSET else value
            values = _with(values, path(wanted), value)
    return values


def _get(values: Any, path: Sequence[str]) -> Any:
    for key in path:
        values = values.get(key, UNSET) if isinstance(values, Mapping) else UNSET
    return values


def _with(values: Any, path: Sequence[str], value: Any) -> dict[str, Any]:
    """A copy of an object with this value at the path. `UNSET` removes what is there."""
    copy = dict(values) if isinstance(values, Mapping) else {}
    key, *rest = path
    copy[key] = (_with(copy.get(key), rest, value) or UNSET) if rest else value
    if copy[key] is UNSET:
        del copy[key]
    return copy


class Names:
    """The table of one ticket type. It is false if the type's handlers can meet no renamed thing.

    A name that the type never had is returned as it is, for the caller to refuse.
    """

    def __init__(self, contract: Contract, type_name: str, *, first: bool = False) -> None:
        self.type = described = contract.type(type_name) or TicketType(type_name, ())
        self.first = first
        things: dict[Kind, Sequence[Named]] = {
            "status": described.statuses,
            "action": described.actions,
            "event": described.events,
            "operation": described.operations,
            "setting": described.settings,
            "context": described.context,
        }
        self._renamed = {
            (kind, name): thing
            for kind, each in things.items()
            for thing in each
            if len(names_of(thing)) > 1
            for name in names_of(thing)
        }
        self.children = [each for each in contract.types if each.name in described.children]
        owned: list[tuple[Owner, Iterable[str], Sequence[Field]]] = [
            *(("action", names_of(each), each.arguments) for each in described.actions),
            *(("operation", names_of(each), each.arguments) for each in described.operations),
            *(("result", names_of(each), each.result) for each in described.operations),
            *(("event", names_of(each), each.fields) for each in described.events),
            *(("message", [each.name], each.fields) for each in described.messages),
            *(("child", [each.name], each.inputs) for each in (described, *self.children)),
        ]
        self._fields = {
            (owner, name): fields
            for owner, names, fields in owned
            if any(field.was for field in fields)
            for name in names
        }
        self.child_statuses = [
            status for child in self.children for status in child.statuses if names_of(status)[1:]
        ]
        """The renamed statuses of the children. Their outcomes are counted by status."""

    def __bool__(self) -> bool:
        return bool(self._renamed or self._fields or self.child_statuses)

    def of(self, kind: Kind, name: str) -> str:
        """The chosen name of the thing that has, or had, this name."""
        thing = self._renamed.get((kind, name))
        return chosen_name(thing, self.first) if thing else name

    def every(self, kind: Kind, *names: str) -> list[str]:
        """All the names of these things, for finding what is stored under any of them."""
        things = ((name, self._renamed.get((kind, name))) for name in names)
        return [each for name, thing in things for each in (names_of(thing) if thing else [name])]

    def changes(self, kind: Kind) -> dict[str, str]:
        """Each name of this kind that the table changes, with what it becomes."""
        pairs = ((name, self.of(kind, name)) for each, name in self._renamed if each == kind)
        return {name: chosen for name, chosen in pairs if name != chosen}

    def queue(self, queue: str) -> str:
        type_name, status = split_queue(queue)
        chosen = self.of("status", status)
        return queue if chosen == status else queue_name(type_name, chosen)

    def field(self, owner: Owner, owner_name: str, name: str) -> str:
        """The chosen name of one field of an action, an event and so on."""
        fields = self._fields.get((owner, owner_name), ())
        return next((chosen_name(f, self.first) for f in fields if name in names_of(f)), name)

    def answer_field(self, kind: Literal["event", "operation"], option: str) -> str:
        """Respells `OWNER.FIELD`, a field of a payload or a result. Either part may have dots, so
        the declarations say where to cut."""
        owner: Owner = "event" if kind == "event" else "result"
        lists = [(each.name, each.fields) for each in self.type.events]
        if kind == "operation":
            lists = [(each.name, each.result) for each in self.type.operations]
        for present, fields in lists:
            known = {name for field in fields for name in names_of(field)}
            for name in self.every(kind, present):
                if option.startswith(f"{name}.") and (field := option[len(name) + 1 :]) in known:
                    return f"{self.of(kind, name)}.{self.field(owner, name, field)}"
        return option

    def values(self, owner: Owner, owner_name: str, values: Any) -> Any:
        """Arguments, inputs, a payload or a result, with each field under its chosen name."""
        fields = self._fields.get((owner, owner_name), ())
        return renamed(values, fields, first=self.first, flat=owner not in ("event", "result"))


def in_first_names(contract: Contract) -> Contract:
    """The contract as it would be if nothing had ever been renamed."""
    tables = (Names(contract, each.name, first=True) for each in contract.types)
    return replace(
        contract, types=tuple(_unrenamed(each) if each else each.type for each in tables)
    )


def _unrenamed(names: Names) -> TicketType:
    def first(thing: Thing, **parts: Any) -> Thing:
        return replace(thing, name=chosen_name(thing, True), was=UNSET, **parts)

    def fields(declared: Iterable[Field]) -> tuple[Field, ...]:
        return tuple(map(first, declared))

    def statuses(declared: Iterable[str]) -> tuple[str, ...]:
        return tuple(names.of("status", each) for each in declared)

    def action(each: Action) -> Action:
        target = each.target and names.of("status", each.target)
        sources = statuses(each.sources)
        return first(each, sources=sources, target=target, arguments=fields(each.arguments))

    def operation(each: Operation) -> Operation:
        if http := each.http:
            path = PLACEHOLDER.sub(
                lambda found: f"{{{names.field('operation', each.name, found[1])}}}", http.path
            )
            http = replace(http, path=path)
        retries = tuple(names.of("setting", w) if isinstance(w, str) else w for w in each.retries)
        arguments, result = fields(each.arguments), fields(each.result)
        return first(each, http=http, retries=retries, arguments=arguments, result=result)

    now = names.type
    return replace(
        now,
        statuses=tuple(first(each, will_be=UNSET) for each in now.statuses),
        actions=tuple(map(action, now.actions)),
        context=fields(now.context),
        settings=tuple(map(first, now.settings)),
        tasks=statuses(now.tasks) if now.tasks else UNSET,
        inputs=fields(now.inputs),
        events=tuple(
            first(each, fields=fields(each.fields), statuses=statuses(each.statuses))
            for each in now.events
        ),
        messages=tuple(replace(each, fields=fields(each.fields)) for each in now.messages),
        operations=tuple(map(operation, now.operations)),
    )
