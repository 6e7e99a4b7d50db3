"""Inserting many rows of an application's model.

The ORM prepares and quotes every value of every row, though most of a new row's values are
defaults. Here a value that all the rows share is prepared once, and travels once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Manager, Model

from tickets.engine import django_internals, sql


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


def bulk_create(model: type[Model], rows: Sequence[Model]) -> None:
    """Do as the ORM's `bulk_create` does, to which any unusual model or value is left."""
    connection, meta = connections[DEFAULT_DB_ALIAS], model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = None
    if connection.vendor == "postgresql" and _is_usual(model, rows):
        for row in rows:
            django_internals.take_keys_of_related_rows(row)
        columns = _columns(fields, rows, connection)
    if columns is None:
        model._base_manager.using(DEFAULT_DB_ALIAS).bulk_create(rows)
        return
    quote = connection.ops.quote_name
    selected, same, arrays = [], [], []
    own: list[list[Any]] = []
    for field, column in zip(fields, columns, strict=True):
        cast = f"%s::{sql.element_type(field, connection)}"
        if len(column) < len(rows):
            selected.append(cast)
            same += column
        else:
            selected.append(f"c{len(own)}")
            arrays.append(f"unnest({cast}[])")
            own.append(column)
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
        if len(set(map(id, values))) == 1:
            del values[1:]
        kinds = set(map(type, values))
        if any(hasattr(kind, "resolve_expression") or issubclass(kind, Model) for kind in kinds):
            return None
        columns.append([field.get_db_prep_save(value, connection) for value in values])
        if not sql.fits_an_array(field, columns[-1]):
            return None
    return columns if len(rows) in map(len, columns) else None
