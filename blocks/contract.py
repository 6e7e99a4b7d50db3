"""The contract: all that the compiler, the editor and a worker know about the backend.

A worker may be older than its backend, so unknown keys are ignored and new ones need a default.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import force_setattr

ValueType = Literal["text", "number", "boolean", "datetime", "money", "list", "json"]
"""In JSON a datetime is ISO 8601 with an offset, and money is `{"amount": "12.50", "currency":
"EUR"}`."""


class Renamable(Struct, frozen=True, kw_only=True):
    """Something whose name may change between releases. `blocks.renames` follows the change."""

    was: Sequence[str] | UnsetType = UNSET
    """Its former names, oldest first. While it has none, the contract's JSON has no such key."""

    def __post_init__(self) -> None:
        if isinstance(self.was, list | tuple):
            force_setattr(self, "was", tuple(self.was) or UNSET)


class Field(Renamable, frozen=True):
    """A value that a handler reads from the context, or gives to an action."""

    name: str
    """In a context, a dotted path such as `order.on_hold`."""
    type: ValueType = "text"
    help: str = ""
    values: tuple[str, ...] = ()
    """Every value that the field can have, or empty if they cannot be listed."""
    optional: bool = False
    """The field may be null. An optional argument may be left out."""
    secret: bool = False
    """The field's value is kept out of pass records."""
    # What follows is for an action's form. A key that is not given is not in the contract's JSON.
    label: str | UnsetType = UNSET
    choices: Sequence[tuple[str, str] | str] | Mapping[str, str] | UnsetType = UNSET
    """Its `values`, each with a label. A value that is given alone is its own label."""
    format: str | UnsetType = UNSET
    """A narrower kind of its type, such as "date". Older workers could not read a new type."""
    currency: str | UnsetType = UNSET
    """The one currency that a money field takes."""
    minimum: int | float | Decimal | UnsetType = UNSET
    maximum: int | float | Decimal | UnsetType = UNSET
    """The bounds of a number or an amount. They are allowed themselves."""

    @property
    def labels(self) -> dict[str, str]:
        """What each of its `values` is called."""
        pairs: Any = self.choices or zip(self.values, self.values, strict=True)
        return dict(pairs)

    def __post_init__(self) -> None:
        super().__post_init__()
        # Django's labels may be lazy, and its choices members of an enum.
        if self.label is not UNSET:
            force_setattr(self, "label", str(self.label))
        if self.choices is not UNSET:
            given = self.choices.items() if isinstance(self.choices, Mapping) else self.choices
            both = (each if isinstance(each, tuple | list) else (each, each) for each in given)
            pairs = tuple({str(value): str(label) for value, label in both}.items())
            force_setattr(self, "choices", pairs)
            force_setattr(self, "values", tuple(value for value, _ in pairs))


class Setting(Renamable, frozen=True):
    """A number that operators set on the backend, which hands it to workers with each claim."""

    name: str
    default: float
    help: str = ""
    type: Literal["seconds", "number"] = "seconds"


class Status(Renamable, frozen=True):
    name: str
    help: str = ""
    handled: bool = False
    """A handler is expected. Any other status that is not final may still be given one."""
    final: bool = False
    resting: bool = False
    """A ticket here counts as finished, but this status's events still run its handler."""
    will_be: str | UnsetType = UNSET
    """The name that the next release gives it, so that this one can read what that one stores."""


class Action(Renamable, frozen=True):
    name: str
    sources: tuple[str, ...]
    target: str | None = None
    """The status that the ticket moves to. With no target, it stays and the pass goes on."""
    capability: str | None = None
    """What a handler key needs to call the action. With no capability, only people may call it."""
    refusals: tuple[str, ...] = ()
    arguments: tuple[Field, ...] = ()
    help: str = ""
    outcome: str = ""
    """How the ticket has ended, if the target is final or resting."""
    for_people: bool = False
    """People, or the application's own code, are meant to call the action."""


CANCEL = "cancel"
"""The event that a type declares if its tickets can be cancelled."""


class Event(Renamable, frozen=True):
    """A message from outside, which waits in a ticket's inbox until a pass takes it."""

    name: str
    fields: tuple[Field, ...] = ()
    """The fields of the event's payload. Other keys of a payload are kept too, unchecked."""
    statuses: tuple[str, ...] = ()
    """The statuses whose handlers may take the event. If empty, all but the final and resting."""
    expires_after: float | None = None
    """The seconds after its arrival for which the event can be taken."""
    help: str = ""


class Message(Struct, frozen=True):
    """Something that a handler may have delivered: a webhook, a command or a mail."""

    name: str
    destination: str
    """A name for which workers have an address. One ticket's messages to it arrive in order."""
    fields: tuple[Field, ...] = ()
    kind: Literal["webhook", "mail"] = "webhook"
    help: str = ""


PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
"""Matches a `{name}` in the path of an `Http`."""


class Http(Struct, frozen=True):
    service: str
    """A name for which workers have a base URL and credentials."""
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
    path: str
    """`{name}` is one segment, from the argument of that name. The other arguments are the query
    of a GET or DELETE, and otherwise the JSON body."""
    errors: tuple[tuple[int, str], ...] = ()
    """HTTP statuses, each with the declared error that it means."""


class Operation(Renamable, frozen=True):
    """An outside call."""

    name: str
    http: Http | None = None
    """The request to make. Without one, the worker calls its Python function of this name."""
    arguments: tuple[Field, ...] = ()
    result: tuple[Field, ...] = ()
    errors: tuple[str, ...] = ()
    """Answers that a handler can act on. They are never retried."""
    timeout: float = 10
    retries: tuple[float | str, ...] = ()
    """The wait before each retry of a failure: seconds, or the name of a setting."""
    changes: bool = True
    """The call may change something in the other system, so repeating it is not harmless."""
    key: Literal["ticket", "stay"] | None = None
    """How long a repeat of the call keeps its idempotency key."""
    help: str = ""


class Calendar(Struct, frozen=True):
    """A business calendar. What it says is no part of the contract, but an input of each pass."""

    name: str
    help: str = ""


class TicketType(Struct, frozen=True):
    name: str
    statuses: tuple[Status, ...]
    """A new ticket starts in the first."""
    actions: tuple[Action, ...] = ()
    context: tuple[Field, ...] = ()
    """Includes the `ticket.` fields that every type has."""
    settings: tuple[Setting, ...] = ()
    """Includes the settings that every type has."""
    label: str = ""
    number: int | None = None
    inputs: tuple[Field, ...] = ()
    """What creating or spawning a ticket takes. For a type with no subject, these are context
    fields too."""
    events: tuple[Event, ...] = ()
    messages: tuple[Message, ...] = ()
    operations: tuple[Operation, ...] = ()
    children: tuple[str, ...] = ()
    """The ticket types that this type's handlers may spawn."""
    tasks: tuple[str, ...] | UnsetType = UNSET
    """The statuses that wait for people. While there are none, the JSON has no such key."""
    calendars: tuple[Calendar, ...] | UnsetType = UNSET
    """Likewise."""

    def status(self, name: str) -> Status | None:
        return next((status for status in self.statuses if status.name == name), None)

    def action(self, name: str) -> Action | None:
        return next((action for action in self.actions if action.name == name), None)

    def handler_actions(self, status: str) -> list[Action]:
        """The actions that the handler of a status may call."""
        return [a for a in self.actions if a.capability and status in a.sources]


class Contract(Struct, frozen=True):
    types: tuple[TicketType, ...] = ()

    def type(self, name: str) -> TicketType | None:
        return next((each for each in self.types if each.name == name), None)

    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]


DEFERRED_RECHECK = Setting(
    "DEFERRED_TICKET_RECHECK_SECONDS",
    30,
    "How long a ticket waits after an error, or after a pass that decided nothing.",
)

TICKET_FIELDS = (
    Field("ticket.id", "number", "The ticket's id."),
    Field("ticket.type", "text", "The name of the ticket's type."),
    Field("ticket.status", "text", "The status that the ticket is in."),
    Field("ticket.status_entered_at", "datetime", "When this stay began."),
    Field("ticket.stay", "number", "How many stays the ticket has had, this one included."),
    Field("ticket.key", "text", "The name that its creator gave it.", optional=True),
    Field("ticket.created_at", "datetime", "When the ticket was created."),
)

CHILDREN_FIELDS = (
    Field("children.spawned", "number", "How many children it has spawned."),
    Field("children.ended", "number", "How many of them have finished."),
    Field("children.outcomes", "json", "For each outcome, how many ended with it."),
)
"""The fields that are added to the context of a type that has children."""


def queue_name(type_name: str, status: str) -> str:
    return f"{type_name}:{status}"


def split_queue(queue: str) -> tuple[str, str]:
    """The type and the status of a queue."""
    type_name, _, status = queue.partition(":")
    return type_name, status
