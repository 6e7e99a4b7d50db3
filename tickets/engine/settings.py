"""The values of a ticket type's settings, and waking tickets when one changes.

A value that an operator has chosen on the desk comes first. Otherwise it is the deployed one, which
`conf.value` gives. A type's row holds both. Passes get the row's values, and the transaction that
changes one also records that and wakes the queues whose handlers read it.

During a rolling deploy, processes disagree on the deployed values. The one that started last writes
its own, and the others use those. If that one has gone, as after a deploy that was called off, an
older one contests the row, and takes it once `CONTEST` has passed with no answer.

The edition of each of a type's calendars counts as a deployed value too: see `calendars`.
"""

import time
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from functools import lru_cache, partial

import msgspec
from django.db.models import Max, Subquery
from django.utils import timezone
from msgspec import Struct
from msgspec.structs import replace

from blocks.contract import DEFERRED_RECHECK, Field, Setting
from codegen.reach import calendars_read, settings_read
from handlers import renames
from handlers.timetables import setting_name
from tickets.declaring import arguments, conf, registry
from tickets.declaring.types import TicketType
from tickets.engine import calendars, wakes
from tickets.engine.actors import Actor
from tickets.engine.sql import Slot
from tickets.engine.transactions import write
from tickets.errors import BadArguments, Refused, Stale, require_known
from tickets.models import SettingChange, TypeSettings, Version

MAY_CHANGE = "tickets.change_typesettings"
CONTEST = timedelta(minutes=5)
STARTED = time.time()
"""When this process started."""

Values = dict[str, float]


class State(Struct, frozen=True):
    """What `TypeSettings.state` holds. It is stored, so keys may only be added. Settings are
    under their first names."""

    deployed: dict[str, int | float] = {}
    chosen: dict[str, int | float] = {}
    writer_started: float = 0
    """When the process that wrote `deployed` started."""
    contested_at: datetime | None = None

    @property
    def is_from_later_process(self) -> bool:
        return self.writer_started > STARTED


def stored(type_name: str | Slot) -> Subquery:
    """A type's row, for a query that is sent anyway to bring along. `decode` reads it."""
    return Subquery(TypeSettings.objects.filter(type=type_name).values("state"))


def decode(text: str | None) -> State:
    return msgspec.json.decode(text or "{}", type=State)


def read(ticket_type: TicketType) -> State:
    rows = TypeSettings.objects.filter(type=ticket_type.name)
    return decode(rows.values_list("state", flat=True).first())


def values(ticket_type: TicketType, state: State | None = None) -> Values:
    """The present value of each of a type's settings."""
    state = state or read(ticket_type)
    return deployed(ticket_type, state) | chosen(ticket_type, state)


def deployed(ticket_type: TicketType, state: State) -> Values:
    """The values that hold where the desk has set none."""
    newer = _declared(ticket_type, state.deployed) if state.is_from_later_process else {}
    return _own(ticket_type) | newer


def chosen(ticket_type: TicketType, state: State) -> Values:
    """The values that were set on the desk."""
    return _declared(ticket_type, state.chosen)


def for_claim(ticket_type: TicketType, text: str | None) -> Values:
    """The values to hand to a batch. If the row lacks them, they are written first."""
    state = decode(text)
    if not state.is_from_later_process and _differs(ticket_type, state):
        state = write(partial(_settle, ticket_type))
    if not _editions(ticket_type).keys() <= state.deployed.keys():
        calendars.store(ticket_type)  # A later process has dropped one, so no row vouches for it.
    return values(ticket_type, state)


def outdate(ticket_type: TicketType, state: State, version: int, used: Mapping[str, float]) -> bool:
    """Whether passes of this version, which had the `used` values, read one that has changed.

    A wake tells a pass the same, unless it came between the claim's reading the row and its lease.
    """
    changed = _changed(_declared(ticket_type, used), _in_row(ticket_type, state))
    return bool(changed) and _is_concerned(ticket_type, Version.objects.get(pk=version), changed)


def reconcile() -> None:
    """Write deployed values that have changed, also for types with nothing to claim."""
    rows = dict(TypeSettings.objects.values_list("type", "state"))
    if new := [each for each in registry.types() if each.name not in rows]:
        write(partial(_add_rows, new))
    for ticket_type in (each for each in registry.types() if each.name in rows):
        state = decode(rows[ticket_type.name])
        if _settled(ticket_type, state) != state:
            write(partial(_settle, ticket_type))


def change(
    ticket_type: TicketType, name: str, value: float | None, actor: Actor, reason: str, *, seen: int
) -> None:
    """Set a value for this type, or with None go back to the deployed one.

    `seen` is the setting's entry in `last_changes` when the person decided, or 0 if it had none.
    """
    actor.require(MAY_CHANGE)
    require_known("setting", [name], list(ticket_type.settings))
    arguments.parse([Field("reason")], {"reason": reason})
    if value is not None:
        value = _checked(ticket_type.settings[name], value)

    def work() -> None:
        old = values(ticket_type, _lock(ticket_type))[name]
        if last_changes(ticket_type).get(name, 0) != seen:
            raise Stale("stale", f"{name} has been changed since, and is {old} now.")
        before = _settle(ticket_type)
        if chosen(ticket_type, before).get(name) == value:
            raise Refused("unchanged", f"{name} is {old} already.")
        present = renames.settings(registry.names(ticket_type.name), before.chosen)
        others = {key: each for key, each in present.items() if key != name}
        after = replace(before, chosen=others if value is None else others | {name: value})
        kind = SettingChange.Kind.RESET if value is None else SettingChange.Kind.SET
        _save(ticket_type, before, after, [name], kind, actor.name, reason)

    write(work)


def last_changes(ticket_type: TicketType) -> dict[str, int]:
    """For each setting that has ever changed, the id of its latest change."""
    changes = SettingChange.objects.filter(type=ticket_type.name)
    return dict(changes.values_list("name").annotate(Max("pk")))


def readers(ticket_type: TicketType, names: Collection[str]) -> list[str]:
    """The statuses whose active handlers read any of these settings."""
    statuses = {ticket_type.queue(status): status for status in ticket_type.statuses}
    versions = Version.objects.active().filter(queue__in=statuses).order_by("queue")
    return [statuses[v.queue_id] for v in versions if _is_concerned(ticket_type, v, names)]


def _is_concerned(ticket_type: TicketType, version: Version, names: Collection[str]) -> bool:
    # Any pass may come to wait for the recheck time, with no block that names it.
    present = partial(registry.names(ticket_type.name).of, "setting")
    read = {DEFERRED_RECHECK.name, *map(present, _settings_read(version.workspace))}
    if ticket_type.calendars:
        read.update(map(setting_name, _calendars_read(version.workspace)))
    return not read.isdisjoint(names)


_settings_read = lru_cache(maxsize=64)(settings_read)
_calendars_read = lru_cache(maxsize=64)(calendars_read)


def _editions(ticket_type: TicketType) -> Values:
    return {setting_name(name): each.edition for name, each in ticket_type.calendars.items()}


def _own(ticket_type: TicketType) -> Values:
    """The values with which this process was deployed."""
    return ticket_type.setting_values() | _editions(ticket_type)


def _declared(ticket_type: TicketType, kept: Mapping[str, float]) -> Values:
    """Of stored values, those of the settings that this process declares."""
    kept = renames.settings(registry.names(ticket_type.name), kept)
    names = (*ticket_type.settings, *_editions(ticket_type))
    return {name: kept[name] for name in names if name in kept}


def _in_row(ticket_type: TicketType, state: State) -> Values:
    return _declared(ticket_type, state.deployed) | chosen(ticket_type, state)


def _changed(old: Values, new: Values) -> list[str]:
    return [name for name in old if name in new and old[name] != new[name]]


def _differs(ticket_type: TicketType, state: State) -> bool:
    return _declared(ticket_type, state.deployed) != _own(ticket_type)


def _settled(ticket_type: TicketType, state: State) -> State:
    """The state as this process would have it."""
    if not _differs(ticket_type, state):
        return replace(state, contested_at=None)
    now = timezone.now()
    contested_at = state.contested_at or now
    if state.is_from_later_process and now - contested_at < CONTEST:
        return replace(state, contested_at=contested_at)
    return State(_own(ticket_type), state.chosen, STARTED)


def _lock(ticket_type: TicketType) -> State:
    rows = TypeSettings.objects.select_for_update()
    return decode(rows.get_or_create(type=ticket_type.name)[0].state)


def _settle(ticket_type: TicketType) -> State:
    """Lock the type's row, and bring its deployed values up to date."""
    before = _lock(ticket_type)
    if (after := _settled(ticket_type, before)) != before:
        calendars.store(ticket_type)
        changed = _changed(_in_row(ticket_type, before), _in_row(ticket_type, after))
        _save(ticket_type, before, after, changed, SettingChange.Kind.DEPLOYED)
    return after


def _add_rows(types: list[TicketType]) -> None:
    """First values are no change, so there is nothing to record and nobody to wake. A row that
    another process has added meanwhile is left for the next reconciliation."""
    TypeSettings.objects.bulk_create(
        [TypeSettings(each.name, _encode(each, _settled(each, State()))) for each in types],
        ignore_conflicts=True,
    )
    for each in types:
        calendars.store(each)


def _encode(ticket_type: TicketType, state: State) -> str:
    first = partial(renames.settings, registry.names(ticket_type.name, first=True))
    kept = replace(state, deployed=first(state.deployed), chosen=first(state.chosen))
    return msgspec.json.encode(kept).decode()


def _save(
    ticket_type: TicketType,
    before: State,
    after: State,
    names: Collection[str],
    kind: SettingChange.Kind,
    actor: str = "",
    reason: str = "",
) -> None:
    """Write a locked row, record the change of the named settings, and wake their readers."""
    TypeSettings.objects.filter(type=ticket_type.name).update(state=_encode(ticket_type, after))
    old, new = (_own(ticket_type) | _in_row(ticket_type, each) for each in (before, after))
    shared = {"type": ticket_type.name, "kind": kind, "actor": actor, "reason": reason}
    SettingChange.objects.bulk_create(
        SettingChange(name=name, old=old[name], new=new[name], at=timezone.now(), **shared)
        for name in names
    )
    if (changed := _changed(old, new)) and (statuses := readers(ticket_type, changed)):
        wakes.wake(ticket_type, statuses=statuses)


def _checked(setting: Setting, value: float) -> float:
    """Stricter than `conf.value`, since a slip on the desk takes effect at once."""
    lowest = 0 if setting.type == "seconds" and setting.default >= 0 else -conf.LARGEST
    if setting.name == DEFERRED_RECHECK.name:
        lowest = 1  # With no wait, a ticket whose passes fail would keep the workers busy.
    if not lowest <= value <= conf.LARGEST:
        detail = f"{setting.name} must be a number from {lowest} to {conf.LARGEST}."
        raise BadArguments("bad_arguments", detail)
    return int(value) if value == int(value) else value
