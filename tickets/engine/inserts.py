"""Inserting many rows of an application's model.

The ORM prepares and quotes every value of every row, though most of a new row's values are
defaults. Here a value that all the rows share is prepared once, and travels once.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from operator import attrgetter
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, IntegerField, Manager, Model

from tickets.engine import django_internals, sql
from tickets.errors import BadArguments

Row = TypeVar("Row", bound=Model)


@dataclass(frozen=True, slots=True)
class Insert:
    """Writes the rows that `Call.add` was given of one model."""

    model: type[Model]

    @property
    def tables(self) -> list[str]:
        return [each._meta.db_table for each in (self.model, *self.model._meta.get_parent_list())]

    def __call__(self, rows: list[Model]) -> None:
        if len(set(map(id, rows))) < len(rows):
            raise ValueError(f"This {self.model.__name__} has been added already.")
        concrete: Any = self.model._meta.concrete_model
        if concrete._meta.parents:  # Django cannot insert into several tables in bulk.
            for row in rows:
                row.save(force_insert=True)
            return
        links = [f for f in concrete._meta.concrete_fields if f.related_model is concrete]
        while rows:  # A generation at a time, since a row may need the id of another.
            ready: list[Model] = []
            waiting: list[Model] = []
            for row in rows:
                parents = (link.get_cached_value(row, None) for link in links)
                must_wait = any(each and each.pk is None for each in parents)
                (waiting if must_wait else ready).append(row)
            # With none ready, Django names the row that was never added.
            bulk_create(self.model, ready or waiting)
            rows = waiting if ready else []


def bulk_create(model: type[Row], rows: Iterable[Row]) -> list[Row]:
    """Insert rows in the default database, and return them with their ids. It does as the ORM's
    `bulk_create` does, to which any unusual model or value is left."""
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise BadArguments("bad_arguments", f"Give a model class, and not {type(model).__name__}.")
    rows = list(rows)
    connection, meta = connections[DEFAULT_DB_ALIAS], model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = None
    if connection.vendor == "postgresql" and _is_usual(model, rows):
        for row in rows:
            django_internals.take_keys_of_related_rows(row)
        columns = _columns(fields, rows, connection)
    if columns is None:
        return model._base_manager.using(DEFAULT_DB_ALIAS).bulk_create(rows)
    quote = connection.ops.quote_name
    selected, same, arrays = [], [], []
    own: list[list[Any] | str] = []
    for field, column in zip(fields, columns, strict=True):
        cast = f"%s::{sql.element_type(field, connection)}"
        if len(column) < len(rows):
            selected.append(cast)
            same += column
        else:
            selected.append(f"c{len(own)}")
            arrays.append(f"unnest({cast}[])")
            own.append(_as_parameter(column))
    names = ", ".join(quote(field.column or "") for field in fields)
    aliases = ", ".join(f"c{n}" for n in range(len(own)))
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {quote(meta.db_table)} ({names}) SELECT {', '.join(selected)}"
            f" FROM ROWS FROM ({', '.join(arrays)}) AS given ({aliases})"
            f" RETURNING {quote(meta.pk.column or '')}",
            [*same, *own],
        )
        ids = cursor.fetchall()
    for row, [pk] in zip(rows, ids, strict=True):
        row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS
    return rows


def _is_usual(model: type[Model], rows: Sequence[Model]) -> bool:
    """Whether the database gives these rows their ids and nothing else, and only Django's code and
    Usher's says how they are stored."""
    meta = model._meta
    return (
        meta.auto_field is not None
        and not meta.order_with_respect_to
        and type(model._base_manager) is Manager
        and django_internals.has_known_fields(model)
        and not any(
            field.generated or django_internals.writes_own_placeholder(field)
            for field in meta.concrete_fields
        )
        and set(map(attrgetter(meta.pk.attname), rows)) == {None}
    )


def _columns(fields: Sequence[Any], rows: Sequence[Model], connection: Any) -> list[Any] | None:
    """For each field, its prepared values, or the one value that all share. None if some cannot be
    sent so, or if there is no field whose values give the number of rows."""
    columns = []
    for field in fields:
        if type(field).pre_save is Field.pre_save:
            values = list(map(attrgetter(field.attname), rows))
        else:
            values = [field.pre_save(row, True) for row in rows]
        kinds = set(map(type, values))
        if _are_alike(values, kinds):
            del values[1:]
        if any(hasattr(kind, "resolve_expression") or issubclass(kind, Model) for kind in kinds):
            return None
        if not (kinds == {int} and _holds_integers(field)):
            values = [field.get_db_prep_save(value, connection) for value in values]
        if not sql.fits_an_array(field, values):
            return None
        columns.append(values)
    return columns if len(rows) in map(len, columns) else None


def _are_alike(values: list[Any], kinds: set[type]) -> bool:
    """Being equal is not always enough: 1.0 equals 1.00, and so do the two 02:30s of a night on
    which the clocks go back."""
    is_plain = kinds in ({int}, {str}, {date}) or (
        kinds == {datetime} and all(each.tzinfo is UTC for each in values)
    )
    return len(set(values if is_plain else map(id, values))) == 1


def _holds_integers(field: Any) -> bool:
    """Whether the field stores an integer as it is. A project's own class of key may not."""
    while field.is_relation:
        field = field.target_field
    return isinstance(field, IntegerField) and type(field).__module__.startswith("django.")


def _as_parameter(column: list[Any]) -> list[Any] | str:
    """Integers go as an array's text, since the driver writes a list out an item at a time."""
    return f"{{{','.join(map(str, column))}}}" if set(map(type, column)) == {int} else column
