"""Quick forms of the SELECT, UPDATE and INSERT statements that run for every batch.

The ORM spends longer writing a query than PostgreSQL does running it, and longer again quoting a
bulk insert. These give the ORM's results without those costs.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import UTC
from functools import cache
from operator import itemgetter
from typing import Any

import msgspec
import psycopg
from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, F, Field, ForeignKey, Lookup, Model, QuerySet
from psycopg.pq import Format

from tickets.engine import prepared
from tickets.engine.django_internals import (
    Compilation,
    Row,
    bare_instance,
    writes_own_placeholder,
)
from tickets.models.fields import JsonText

_TIMESTAMPTZ = psycopg.postgres.types["timestamptz"].oid

VALUES_PER_STATEMENT = 100
"""Sending about this many values in arrays costs as much as one more statement."""


class Slot(Expression):
    """A value that a `CompiledQuery` is given when it runs. It goes to the driver as it is."""

    def __init__(self, name: str) -> None:
        super().__init__(Field())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]

    def fill(self, values: Mapping[str, Any], connection: Any) -> Any:
        return values[self.name]


class Unseen(Slot):
    """A slot whose value the planner cannot see. PostgreSQL keeps a statement's plan only if it
    would do no better by planning for each value."""

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "(SELECT %s)", [self]


class _Ids(Slot):
    """A slot for a collection of integers, which travel as one parameter."""

    def fill(self, values: Mapping[str, Any], connection: Any) -> str:
        return _array(connection, values[self.name])


class _Among(Lookup):
    """A lookup like `__in`, but with the same SQL for any number of ids."""

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        column, parameters = self.process_lhs(compiler, connection)
        return _among(connection, column), [*parameters, self.rhs]


def among(field: str, slot: str = "ids") -> Any:
    """A condition for `filter`: the field is one of the integers that fill the named slot."""
    return _Among(F(field), _Ids(slot))


class CompiledQuery:
    """A queryset that is compiled once for each kind of database, and then run many times.

        by_lease = CompiledQuery(lambda: Ticket.objects.filter(lease=Slot("lease")))
        tickets = by_lease(lease="abc")

    `make` is called at the first run, and gives the queryset, with a `Slot` for each varying value.
    `before` is SQL to put in front of it, such as a WITH, and `slots` fill that SQL's `%s`.
    `locking` is a clause to put after it on PostgreSQL, for a lock that the ORM cannot take.
    """

    def __init__(
        self,
        make: Callable[[], QuerySet[Any, Any]],
        before: str = "",
        slots: Sequence[Slot] = (),
        locking: str = "",
    ) -> None:
        self._make, self._before, self._slots = make, before, slots
        self._locking = locking
        self._compiled: dict[str, tuple[Compilation, str, list[Any]]] = {}

    def __call__(self, **values: Any) -> list[Any]:
        database = _database()
        try:
            compilation, sql, parameters = self._compile(database)
        except EmptyResultSet:
            return []
        filled = [p.fill(values, database) if isinstance(p, Slot) else p for p in parameters]
        return compilation.results(database, _fetch(database, sql, filled))

    def _compile(self, database: Any) -> tuple[Compilation, str, list[Any]]:
        vendor = database.vendor
        if vendor not in self._compiled:
            made = Compilation(self._make())
            sql = f"{self._before}{made.sql} {self._locking * (vendor == 'postgresql')}".rstrip()
            parameters = [*self._slots, *made.parameters]
            if vendor == "postgresql":
                sql, parameters = _with_constants(database, sql, parameters)
            self._compiled[vendor] = made, sql, parameters
        return self._compiled[vendor]


def update(model: type[Model], pks: Collection[Any], values: Mapping[str, Any]) -> None:
    """Give the same values to all the rows with these primary keys, as `QuerySet.update` does.

    Anything but plain values for one table with integer keys is left to the ORM.
    """
    if not _is_plain(model, pks, values):
        model._base_manager.filter(pk__in=pks).update(**values)
        return
    connection = _database()
    meta, quote = model._meta, connection.ops.quote_name
    fields: list[Any] = [meta.get_field(name) for name in values]
    columns = ", ".join(f"{quote(field.column)} = %s" for field in fields)
    pairs = zip(fields, values.values(), strict=True)
    given = [field.get_db_prep_save(value, connection) for field, value in pairs]
    where = _among(connection, quote(meta.pk.column or ""))
    with _cursor(connection) as cursor:
        statement = f"UPDATE {quote(meta.db_table)} SET {columns} WHERE {where}"
        cursor.execute(statement, [*given, _array(connection, pks)])


def insert(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows into the table of one of Usher's own models, as `bulk_create` does.

    Each row must have every column but the id, as values that JSON can carry.
    """
    if not rows:
        return
    connection = _database()
    if connection.vendor != "postgresql":
        model._base_manager.bulk_create([model(**row) for row in rows])
        return
    with _cursor(connection) as cursor:
        cursor.execute(*_insertion(model, {n: list(map(itemgetter(n), rows)) for n in rows[0]}))


def instance(model: type[Row], **values: Any) -> Row:
    """An unsaved row of one of Usher's own models, as `model(**values)` gives, but with no signal.
    The values are named by column, and the model's defaults must be constants."""
    return bare_instance(model, _defaults(model) | values)


def create(rows: Sequence[Model]) -> None:
    """Save new rows of one of Usher's own models and give them their ids, as `bulk_create` does.
    Either all have an id already, or none has."""
    if not rows:
        return
    connection, model = _database(), type(rows[0])
    if connection.vendor != "postgresql":
        model._base_manager.bulk_create(rows)
        return
    values, columns = [row.__dict__ for row in rows], {}
    for field in model._meta.concrete_fields:
        column = list(map(itemgetter(field.attname), values))
        if column.count(None) < len(column):  # One that is null in every row need not travel.
            is_text = isinstance(field, JsonText)
            columns[field.attname] = list(map(field.get_prep_value, column)) if is_text else column
    statement, parameters = _insertion(model, columns)
    with _cursor(connection) as cursor:
        cursor.execute(f"{statement} RETURNING id", parameters)
        ids = cursor.fetchall()
    for row, [pk] in zip(rows, ids, strict=True):
        row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


def update_each(rows: Sequence[Model], fields: Sequence[Any]) -> None:
    """Write each row's own values of these fields, as `bulk_update` does. The values are plain, the
    fields are in one table, and its primary key may be of any type."""
    if not rows:
        return
    every = [*fields, *fields[0].model._meta.pk_fields]
    _update_from(fields, [_prepared(f, [getattr(row, f.attname) for row in rows]) for f in every])


def update_groups(
    model: type[Model], groups: Sequence[tuple[Mapping[str, Any], list[Any]]]
) -> None:
    """Do as `update` does for each pair of values and primary keys. All name the same fields.

    Many groups share one statement if their values can travel as arrays.
    """
    cells = sum(len(values) * len(pks) for values, pks in groups)
    pays = (len(groups) - 1) * VALUES_PER_STATEMENT > cells
    if pays and all(_is_plain(model, pks, values) for values, pks in groups):
        fields: list[Any] = [model._meta.get_field(name) for name in groups[0][0]]
        columns = [
            _prepared(field, [values[name] for values, pks in groups for _ in pks])
            for name, field in zip(groups[0][0], fields, strict=True)
        ]
        if all(map(fits_an_array, fields, columns)):
            _update_from(fields, [*columns, [pk for _, pks in groups for pk in pks]])
            return
    for values, pks in groups:
        update(model, pks, values)


def _is_plain(model: type[Model], pks: Iterable[Any], values: Mapping[str, Any]) -> bool:
    """Whether these are plain values, for one table with integer keys."""
    fields: list[Any] = [model._meta.get_field(name) for name in values]
    return not (
        model._meta.parents
        or not all(type(pk) is int for pk in pks)
        or any(writes_own_placeholder(field) or field.generated for field in fields)
        or any(hasattr(v, "resolve_expression") or isinstance(v, Model) for v in values.values())
    )


def _prepared(field: Any, values: Iterable[Any]) -> list[Any]:
    connection = _database()
    return [field.get_db_prep_save(value, connection) for value in values]


def fits_an_array(field: Any, values: Iterable[Any]) -> bool:
    """A project's own type of column may have no array, or a cast that cuts a value short."""
    kinds = set(map(type, values)) - {type(None)}
    built_in = type(field).db_type in (Field.db_type, ForeignKey.db_type)
    return built_in and len(kinds) <= 1 and kinds.isdisjoint((list, tuple))


def _update_from(fields: Sequence[Any], columns: Sequence[list[Any]]) -> None:
    """`columns` has a list of prepared values for each field, and then for the primary key."""
    connection, meta = _database(), fields[0].model._meta
    quote, at_once = connection.ops.quote_name, connection.vendor == "postgresql"
    every = [*fields, *meta.pk_fields]
    names = [f"c{n}" for n in range(len(every))]
    pairs = [
        f"{quote(field.column)} = {f'given.{name}' if at_once else '%s'}"
        for field, name in zip(every, names, strict=True)
    ]
    start = f"UPDATE {quote(meta.db_table)} AS target SET {', '.join(pairs[: len(fields)])}"
    where = " AND ".join(f"target.{pair}" for pair in pairs[len(fields) :])
    with connection.cursor() as cursor:
        if at_once:
            arrays = ", ".join(f"%s::{element_type(field, connection)}[]" for field in every)
            given = f"unnest({arrays}) AS given ({', '.join(names)})"
            cursor.execute(f"{start} FROM {given} WHERE {where}", columns)
        else:
            cursor.executemany(f"{start} WHERE {where}", list(zip(*columns, strict=True)))


def element_type(field: Any, connection: Any) -> str:
    # A cast to varchar(n) would cut a long text short, where the column itself refuses it.
    name: str = field.cast_db_type(connection)
    return "varchar" if name.startswith("varchar") else name


def _insertion(model: type[Model], columns: Mapping[str, list[Any]]) -> tuple[str, list[str]]:
    """A value that all the rows have travels once, since reading JSON is much of the cost."""
    same = {
        name: column[0]
        # The first always gives the number of rows. And [0] equals [False], so lists are left out.
        for name, column in list(columns.items())[1:]
        if not isinstance(column[0], list | dict) and column.count(column[0]) == len(column)
    }
    own = [name for name in columns if name not in same]
    rows = [
        dict(zip(own, row, strict=True)) for row in zip(*(columns[n] for n in own), strict=True)
    ]
    table, names = model._meta.db_table, ", ".join(f'"{name}"' for name in columns)
    values = ", ".join(f'{"same" if name in same else "own"}."{name}"' for name in columns)
    return (
        f"INSERT INTO {table} ({names}) SELECT {values}"
        f" FROM json_populate_record(NULL::{table}, %s) AS same,"
        f" json_populate_recordset(NULL::{table}, %s) AS own"
    ), [msgspec.json.encode(each).decode() for each in (same, rows)]


@cache
def _defaults(model: type[Model]) -> dict[str, Any]:
    return {field.attname: field.get_default() for field in model._meta.concrete_fields}


def _database() -> Any:
    """This thread's connection. `django.db.connection` looks it up again at every use."""
    return connections[DEFAULT_DB_ALIAS]


def _cursor(connection: Any) -> Any:
    return prepared.cursor(connection) if connection.vendor == "postgresql" else connection.cursor()


def _with_constants(connection: Any, sql: str, parameters: list[Any]) -> tuple[str, list[Any]]:
    """Write all parameters but the slots into the SQL. A plan that is kept can use a partial index
    only if the statement itself has the index's condition."""
    remaining = iter(parameters)

    def written(mark: re.Match[str]) -> str:
        if mark[0] == "%%" or isinstance(value := next(remaining), Slot):
            return mark[0]
        return str(connection.ops.compose_sql("%s", [value])).replace("%", "%%")

    return re.sub("%[%s]", written, sql), [each for each in parameters if isinstance(each, Slot)]


def _fetch(connection: Any, sql: str, parameters: Sequence[Any]) -> list[Any]:
    with _cursor(connection) as cursor:
        if connection.vendor == "postgresql" and connection.timezone is UTC:
            # Django loads timestamps in Python, to change their zone. In UTC there is nothing to
            # change, so psycopg's own loader, which is in C, gives the same values.
            loader = psycopg.adapters.get_loader(_TIMESTAMPTZ, Format.TEXT)
            cursor.adapters.register_loader(_TIMESTAMPTZ, loader)
        cursor.execute(sql, parameters)
        return cursor.fetchall()


def _among(connection: Any, column: str) -> str:
    if connection.vendor == "postgresql":
        # As with `Unseen`. A planner that saw many ids would also read a middling table whole.
        return f"{column} = ANY((SELECT %s::bigint[])::bigint[])"
    return f"{column} IN (SELECT value FROM json_each(%s))"


def _array(connection: Any, ids: Iterable[int]) -> str:
    # An id beyond 64 bits matches no row, and the database would refuse the whole list for it.
    numbers = list(map(int, ids))
    if max(map(abs, numbers), default=0) >= 2**63:
        numbers = [each for each in numbers if abs(each) < 2**63]
    listed = ",".join(map(str, numbers))
    return f"{{{listed}}}" if connection.vendor == "postgresql" else f"[{listed}]"
