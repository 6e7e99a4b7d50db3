"""What an action does to its subject, and how that is saved once.

The row ends as if the action had finished with `save(update_fields=...)` on the fields that it has
changed since it last saved or reloaded them. Where that would undo one of the action's own queries,
or repeat it, the action fails instead.
"""

import copy
import pickle
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation
from functools import cache, wraps
from typing import Any, cast
from uuid import UUID

from django.db import connection
from django.db.models import DecimalField, Model

from tickets.declaring.types import TicketType
from tickets.engine import django_internals, sql
from tickets.errors import TicketError

_IMMUTABLE = frozenset(
    {type(None), bool, int, float, str, bytes, Decimal, UUID, date, datetime, time, timedelta}
)
_UNREAD = object()

_current: ContextVar["Edit | None"] = ContextVar("edit", default=None)


class BadEdit(TicketError):
    """An action has done something to its subject that cannot be saved for certain."""

    def __init__(self, detail: str) -> None:
        super().__init__("bad_edit", detail)


class Edit:
    """Follows one locked subject through one action. Use it around the action's function."""

    __slots__ = ("_contested", "_fields", "_saving", "_stored", "_token", "subject", "wrote")

    def __init__(self, subject: Model) -> None:
        self.subject, self._fields = subject, _followed(type(subject))
        self._stored = {
            name: value if type(value) in _IMMUTABLE else self._frozen(name)
            for name, value in subject.__dict__.items()
            if name in self._fields
        }
        """Each field's value when it was last read from the row, or saved to it."""
        self._contested: dict[str, Any] = {}
        """The unsaved values that fields had when a query may have written their columns."""
        self._saving = False
        """A `save()` is under way, and has yet to write. Only one statement is sure to be its own:
        any more may be its receivers'."""
        self.wrote = False
        """The action has written the subject's table, through `save()` or otherwise."""

    def __enter__(self) -> "Edit":
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)

    def has_changes(self) -> bool:
        """Whether the subject may differ from what it was, saved or not."""
        return self.wrote or bool(self._unsaved())

    def finish(self, ticket_type: TicketType, status: str) -> dict[str, Any]:
        """Returns the columns that are yet to be written. `status` is the ticket's next one."""
        subject = self.subject
        related = django_internals.loaded_relations(subject).items()
        if any(row and subject.__dict__.get(f"{name}_id", 0) is None for name, row in related):
            django_internals.take_keys_of_related_rows(subject)
        changed = self._unsaved()
        if self.wrote and (changed or ticket_type.status_field) and not self._row().exists():
            return {}  # The action has deleted it.
        if self._contested:
            changed = self._settle(changed)
        if column := ticket_type.status_field:
            if column in changed and getattr(subject, column) != status:
                raise BadEdit(f"{column} follows the ticket, so an action cannot set it otherwise.")
            if self._stored.get(column) != status:
                setattr(subject, column, status)
                changed = [*changed, column]
        for name in changed:
            if name == "ticket_id" or self._fields[name].primary_key:
                raise BadEdit(f"An action cannot change its subject's {name}.")
        self.require_room(changed)
        # A query of the action's may have set that column too.
        following = {column: status} if column and (self.wrote or column in changed) else {}
        if changed and ticket_type.save_subjects:
            self._save(changed, following)
            return {}
        return {n: self._to_write(self._fields[n]) for n in changed if n != column} | following

    def require_room(self, names: Iterable[str]) -> None:
        """Fail on a number that is too large for its column, as PostgreSQL does. SQLite would store
        it, and Django could then not read the row."""
        for name in names:
            field, value = self._fields[name], self.subject.__dict__.get(name)
            if not (isinstance(field, DecimalField) and field.max_digits):
                continue
            if isinstance(value, Decimal | int | float | str):
                places, room = field.decimal_places, Context(field.max_digits, ROUND_HALF_UP)
                try:
                    field.to_python(value).quantize(Decimal(1).scaleb(-places), context=room)
                except InvalidOperation:
                    most = f"{field.max_digits - places} digits before the decimal point"
                    detail = f"The number for “{field.verbose_name}” is too large: it has room for"
                    raise TicketError("action_failed", f"{detail} {most}.") from None

    def note_write(self, statement: str) -> bool:
        """Call it before each statement that writes the subject's table. Returns whether the
        statement may reach other rows."""
        self.wrote = True
        if self._saving:
            self._saving = False
            return False
        for name in self._unsaved():
            if self._fields[name].column in statement:
                self._contested[name] = self._frozen(name)
                if name not in self._stored:  # It was deferred, and assigned without being read.
                    self._stored[name] = self._read().get(name)
        return True

    def _unsaved(self) -> list[str]:
        stored, fields = self._stored, self._fields
        return [
            name
            for name, value in self.subject.__dict__.items()
            if (name not in stored or value is not stored[name])
            and name in fields
            and not _same(self._frozen(name), stored.get(name, _UNREAD))
        ]

    def _settle(self, changed: list[str]) -> list[str]:
        """Decide on the fields that were changed both in memory and, perhaps, by a query."""
        written = self._read()
        for name, then in self._contested.items():
            now = self._frozen(name)
            if not _same(now, then):
                changed = [*changed, name]  # It was changed afterwards, if only back.
            elif not any(_same(written.get(name), each) for each in (now, self._stored.get(name))):
                raise BadEdit(
                    f"The action changed {name} on its subject, and then by a query. Usher cannot"
                    " tell which is meant: call save() or refresh_from_db() between the two."
                )
        return changed

    def _save(self, changed: list[str], status: dict[str, str]) -> None:
        subject = self.subject
        if self.wrote:
            # A whole save would undo the action's queries, and repeat an `F()` that it has saved.
            others = [n for n in self._fields if n in subject.__dict__ and n not in changed]
            subject.refresh_from_db(fields=others)
        if status:
            sql.update(type(subject), [subject.pk], status)  # `save()` leaves this column alone.
        subject.save()

    def _to_write(self, field: Any) -> Any:
        # `pre_save` is where a file is stored. With `auto_now` it would replace the action's value.
        if getattr(field, "auto_now", False):
            return getattr(self.subject, field.attname)
        return field.pre_save(self.subject, False)

    def _read(self) -> dict[str, Any]:
        row = self._row().first()
        return Edit(row)._stored if row else {}

    def _row(self) -> Any:
        rows = type(self.subject)._base_manager
        return rows.filter(
            **{f.attname: self._stored[f.attname] for f in rows.model._meta.pk_fields}
        )

    def _frozen(self, name: str) -> Any:
        """A field's value in a form that later changes to the subject leave alone."""
        value = self.subject.__dict__.get(name, _UNREAD)
        if type(value) in _IMMUTABLE or value is _UNREAD or hasattr(value, "resolve_expression"):
            return value
        if django_internals.is_unstored_file(value):
            return _Identity(value)
        if type(value) in (dict, list):  # An encrypted field prepares it differently each time.
            return copy.deepcopy(value)
        prepared = self._fields[name].get_prep_value(value)
        return bytes(prepared) if isinstance(prepared, memoryview) else copy.deepcopy(prepared)

    def _take_as_stored(self, names: Iterable[str] | None) -> None:
        wanted = None if names is None else set(names)
        for name, field in self._fields.items():
            if wanted is None or name in wanted or field.name in wanted:
                self._contested.pop(name, None)
                # A copy that was saved under another key is no longer the subject's row.
                if not field.primary_key and name != "ticket_id":
                    self._stored[name] = self._frozen(name)


class _Identity:
    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def _same(one: Any, other: Any) -> bool:
    """Like `==`, but 0 is not False at any depth, and an expression is only the same as itself."""
    if one is other:
        return True
    if type(one) is not type(other) or hasattr(one, "resolve_expression"):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    if cast(Any, type(one)).__eq__ is object.__eq__:  # It would differ from every copy.
        with suppress(pickle.PicklingError, TypeError, AttributeError):
            return pickle.dumps(one) == pickle.dumps(other)
    return bool(one == other)


@cache
def _followed(model: Any) -> dict[str, Any]:
    """The model's writable fields, by attribute. From now on its saves and reloads tell the edit
    that is under way, since Django has no signal for a reload."""
    model.save_base = _telling(model.save_base, "update_fields", 4, saves=True)
    model.refresh_from_db = _telling(model.refresh_from_db, "fields", 1, saves=False)
    return {field.attname: field for field in model._meta.concrete_fields if not field.generated}


def _telling(method: Callable[..., Any], keyword: str, place: int, *, saves: bool) -> Any:
    """`keyword` and `place` say which of the method's arguments names the fields."""

    @wraps(method)
    def tell(row: Model, *arguments: Any, **options: Any) -> Any:
        edit = _current.get()
        if edit is None or edit.subject is not row:
            return method(row, *arguments, **options)
        named = arguments[place] if len(arguments) > place else options.get(keyword)
        if saves and connection.vendor == "sqlite":  # Elsewhere the save itself raises.
            edit.require_room(each for each in edit._fields if named is None or each in named)
        edit._saving = saves
        try:
            result = method(row, *arguments, **options)
        finally:
            edit._saving = False
        edit._take_as_stored(named)
        return result

    return tell
