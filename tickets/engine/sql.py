"""Statements for the paths that every pass takes.

The ORM spends longer writing a query than PostgreSQL does running it, and longer again quoting a
bulk insert. These give the same results without that.
"""

import copy
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import UTC
from typing import Any

import msgspec
import psycopg
from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, F, Field, Lookup, Model, QuerySet
from psycopg.pq import Format

_TIME = psycopg.postgres.types["timestamptz"].oid


class Slot(Expression):
    """A value that a `CompiledQuery` is given when it runs. It goes to the driver as it is."""

    def __init__(self, name: str) -> None:
        super().__init__(Field())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]

    def fill(self, values: Mapping[str, Any], connection: Any) -> Any:
        return values[self.name]


class _Ids(Slot):
    def fill(self, values: Mapping[str, Any], connection: Any) -> str:
        return _array(connection, values[self.name])


class _Among(Lookup):
    """Unlike `__in`, its SQL is the same for any number of ids."""

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, parameters = self.process_lhs(compiler, connection)
        return _among(connection, column), [*parameters, self.rhs]


def among(field: str, slot: str = "ids") -> Any:
    """For `filter`: the field is one of the integers in this slot."""
    return _Among(F(field), _Ids(slot))


class CompiledQuery:
    """A query that is compiled once. `make` gives its queryset, with slots for what varies.

    `before` is SQL to put in front of it, such as a WITH, and `slots` fill that SQL's `%s`.
    """

    def __init__(
        self, make: Callable[[], QuerySet[Any, Any]], before: str = "", slots: Sequence[Slot] = ()
    ) -> None:
        self._make, self._before, self._slots = make, before, slots
        self._compiled: dict[str, tuple[Any, Any, str, Sequence[Any]]] = {}

    def __call__(self, **values: Any) -> list[Any]:
        database = _database()
        try:
            made, compiler, sql, parameters = self._compiled.get(database.vendor) or self._compile()
        except EmptyResultSet:
            return []
        filled = [p.fill(values, database) if isinstance(p, Slot) else p for p in parameters]
        found = _fetch(database, sql, filled)
        # The queryset still makes the objects, with their related rows and annotations.
        rows, compiler = made.all(), copy.copy(compiler)
        compiler.connection = database
        compiler.execute_sql = lambda *_, **__: [found]
        rows.query.get_compiler = lambda *_, **__: compiler
        return list(rows)

    def _compile(self) -> tuple[Any, Any, str, Sequence[Any]]:
        made: Any = self._make()
        compiler = made.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        converters = compiler.get_converters([each[0] for each in compiler.select])
        compiler.get_converters = lambda _: converters
        compiled = (made, compiler, self._before + sql, [*self._slots, *parameters])
        self._compiled[compiler.connection.vendor] = compiled
        return compiled


def update(model: type[Model], pks: Collection[Any], values: Mapping[str, Any]) -> None:
    """Give these rows the same values."""
    connection = _database()
    meta, quote = model._meta, connection.ops.quote_name
    fields: list[Any] = [meta.get_field(name) for name in values]
    if (
        meta.parents
        or not all(type(pk) is int for pk in pks)
        or any(hasattr(field, "get_placeholder") or field.generated for field in fields)
        or any(hasattr(v, "resolve_expression") or isinstance(v, Model) for v in values.values())
    ):
        model._base_manager.filter(pk__in=pks).update(**values)
        return
    columns = ", ".join(f"{quote(field.column)} = %s" for field in fields)
    pairs = zip(fields, values.values(), strict=True)
    prepared = [field.get_db_prep_save(value, connection) for field, value in pairs]
    where = _among(connection, quote(meta.pk.column or ""))
    with connection.cursor() as cursor:
        statement = f"UPDATE {quote(meta.db_table)} SET {columns} WHERE {where}"
        cursor.execute(statement, [*prepared, _array(connection, pks)])


def insert(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """For our own models. Each row has every column but the id, as values that JSON can carry."""
    if not rows:
        return
    connection = _database()
    if connection.vendor != "postgresql":
        model._base_manager.bulk_create([model(**row) for row in rows])
        return
    table, columns = model._meta.db_table, ", ".join(f'"{name}"' for name in rows[0])
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({columns})"
            f" SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s)",
            [msgspec.json.encode(rows).decode()],
        )


def _database() -> Any:
    """This thread's connection. `django.db.connection` looks it up again at every use."""
    return connections[DEFAULT_DB_ALIAS]


def _fetch(connection: Any, sql: str, parameters: Sequence[Any]) -> list[Any]:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql" and connection.timezone is UTC:
            # Django's loader of times is in Python, to change their zone. This one is in C.
            cursor.adapters.register_loader(_TIME, psycopg.adapters.get_loader(_TIME, Format.TEXT))
        cursor.execute(sql, parameters)
        return cursor.fetchall()


def _among(connection: Any, column: str) -> str:
    if connection.vendor == "postgresql":
        return f"{column} = ANY(%s::bigint[])"
    return f"{column} IN (SELECT value FROM json_each(%s))"


def _array(connection: Any, ids: Iterable[int]) -> str:
    # No row has any other id, and the database would refuse it.
    listed = ",".join(str(int(each)) for each in ids if abs(each) < 2**63)
    return f"{{{listed}}}" if connection.vendor == "postgresql" else f"[{listed}]"
