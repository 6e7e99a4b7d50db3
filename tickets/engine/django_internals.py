"""What the engine's fast paths take from the private parts of Django's ORM.

tests/tickets/test_django_internals.py names the part when a release changes one.
"""

import copy
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from django.core.files import File
from django.db import DEFAULT_DB_ALIAS
from django.db.models import FileField, Model, QuerySet
from django.db.models.base import ModelState
from django.db.models.expressions import ColPairs  # type: ignore[attr-defined]
from django.db.models.fields.related_descriptors import ForeignKeyDeferredAttribute
from django.db.models.query import ModelIterable, get_related_populators  # type: ignore[attr-defined]
from django.db.models.query_utils import DeferredAttribute
from django.db.models.signals import post_init, post_save, pre_init, pre_save

Hook = Callable[[], object]
Row = TypeVar("Row", bound=Model)
_PLAIN_DESCRIPTORS = (DeferredAttribute, ForeignKeyDeferredAttribute)
_MAKING = ("__new__", "__init__", "__setattr__", "from_db")
_READING = ("__iter__", "_fetch_all")
_FETCH_MODE = {"fetch_mode": mode} if (mode := getattr(QuerySet(), "_fetch_mode", None)) else {}
"""From Django 6.1, the default of an argument that whatever makes instances takes."""


class Compilation:
    """A queryset's SQL, and a way to turn the rows of that SQL into the queryset's results.

    It raises `EmptyResultSet` for a queryset that can match nothing. Threads may share one.
    """

    def __init__(self, queryset: QuerySet[Any, Any]) -> None:
        compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.parameters = compiler.as_sql()
        converters = compiler.get_converters([column[0] for column in compiler.select])
        compiler.get_converters = lambda _: converters
        self._queryset: Any = queryset
        self._compiler, self._converters = compiler, converters
        self._models = list(_models_in(compiler.klass_info)) if compiler.klass_info else []
        self._quick = _is_read_plainly(queryset, compiler)
        if self._quick:
            info = _with_quick_makers(compiler.klass_info)
            self._from_db = info["model"].from_db
            if isinstance(info["model"], _QuickMaker):  # A model's own may lack the argument.
                self._from_db = partial(self._from_db, **_FETCH_MODE)
            self._own = slice(info["select_fields"][0], info["select_fields"][-1] + 1)
            self._names = [column[0].target.attname for column in compiler.select[self._own]]
            self._related = get_related_populators(
                info, compiler.select, DEFAULT_DB_ALIAS, **_FETCH_MODE
            )

    def results(self, connection: Any, rows: list[Any]) -> list[Any]:
        """What the queryset yields for these rows, with its related objects and annotations."""
        # A receiver may have been connected since the last query.
        if self._quick and not any(map(_has_init_receivers, self._models)):
            return self._make(connection, rows)
        queryset, compiler = self._queryset.all(), copy.copy(self._compiler)
        compiler.connection = connection
        compiler.execute_sql = lambda *_, **__: [rows]
        queryset.query.get_compiler = lambda *_, **__: compiler
        return list(queryset)

    def _make(self, connection: Any, rows: list[Any]) -> list[Any]:
        """Do as `ModelIterable` does, which takes longer to set up than a lone row to fetch."""
        made, annotations = [], self._compiler.annotation_col_map.items()
        converters = self._converters.items()
        for row in map(list, rows) if converters else rows:
            for place, (functions, column) in converters:
                for convert in functions:
                    row[place] = convert(row[place], column, connection)
            instance = self._from_db(DEFAULT_DB_ALIAS, self._names, row[self._own])
            for related in self._related:
                related.populate(row, instance)
            for name, place in annotations:
                setattr(instance, name, row[place])
            made.append(instance)
        return made


def _is_read_plainly(queryset: Any, compiler: Any) -> bool:
    """Whether a queryset gives an instance for each row, and does nothing more."""
    return (
        queryset._iterable_class is ModelIterable
        and all(getattr(type(queryset), name) is getattr(QuerySet, name) for name in _READING)
        and not (queryset._prefetch_related_lookups or queryset._known_related_objects)
        and not any(isinstance(column[0], ColPairs) for column in compiler.select)
        and queryset.db == DEFAULT_DB_ALIAS
        and getattr(queryset, "_fetch_mode", None) is _FETCH_MODE.get("fetch_mode")
    )


def _models_in(info: dict[str, Any]) -> Iterator[type[Model]]:
    """The models in the compiler's tree of those to make."""
    yield info["model"]
    for each in info.get("related_klass_infos", ()):
        yield from _models_in(each)


def _with_quick_makers(info: dict[str, Any]) -> dict[str, Any]:
    related = [_with_quick_makers(each) for each in info.get("related_klass_infos", ())]
    maker = _QuickMaker(model) if _is_made_plainly(model := info["model"]) else model
    return info | {"model": maker, "related_klass_infos": related}


def _has_init_receivers(model: type[Model]) -> bool:
    return pre_init.has_listeners(model) or post_init.has_listeners(model)


def _is_made_plainly(model: type[Model]) -> bool:
    """Whether a model has no code of its own that runs as an instance is made of a row."""
    own = [vars(each) for each in model.__mro__ if each not in Model.__mro__]
    return not any(name in each for each in own for name in _MAKING) and all(
        type(getattr(model, field.attname, None)) in _PLAIN_DESCRIPTORS
        for field in model._meta.concrete_fields
    )


def is_saved_plainly(model: type[Model]) -> bool:
    """Whether `bulk_create` does all that `save()` would, and runs no code of a project's."""
    meta = model._meta
    return not (
        inspect.unwrap(model.save) is not Model.save
        or inspect.unwrap(model.save_base) is not inspect.unwrap(Model.save_base)
        or pre_save.has_listeners(model)
        or post_save.has_listeners(model)
        or meta.parents
        or meta.order_with_respect_to
    ) and has_known_fields(model)


def has_known_fields(model: type[Model]) -> bool:
    """Whether all of a model's fields are Django's or Usher's own, and none stores a file."""
    return all(
        type(field).__module__.startswith(("django.db.models.", "tickets.models."))
        and not isinstance(field, FileField)
        for field in model._meta.concrete_fields
    )


class _QuickMaker:
    """Stands in for a model while rows are read. `Model.from_db` sets each field on its own, which
    was a fifth of a batch's time in the web process."""

    def __init__(self, model: type[Model]) -> None:
        self._model, self._meta = model, model._meta

    def from_db(self, db: str, names: list[str], values: Any, fetch_mode: Any = None) -> Model:
        row = bare_instance(self._model, zip(names, values, strict=True))
        state: Any = row._state
        state.adding, state.db = False, db
        if fetch_mode is not None:  # Django 6.1.
            state.fetch_mode = fetch_mode
        return row


def bare_instance(model: type[Row], values: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> Row:
    """An unsaved row with these values, named by column. No `__init__` or signal runs, and a field
    that is left out gets no default."""
    row = object.__new__(model)
    row._state = ModelState()
    row.__dict__.update(values)
    return row


def is_annotated_or_distinct(queryset: QuerySet[Any]) -> bool:
    return bool(queryset.query.annotations or queryset.query.distinct)


def explicit_ordering(queryset: QuerySet[Any]) -> tuple[Any, ...]:
    """The arguments of the queryset's `order_by`."""
    return tuple(queryset.query.order_by)


def gives_plain_rows(queryset: QuerySet[Any]) -> bool:
    """Whether a queryset gives model instances, and is no union or the like, so can be filtered."""
    rows: Any = queryset
    return rows._fields is None and not rows.query.combinator


def has_filters(queryset: QuerySet[Any]) -> bool:
    return bool(queryset.query.where)


def unsliced(queryset: QuerySet[Any]) -> QuerySet[Any]:
    whole = queryset.all()
    whole.query.clear_limits()
    return whole


def loaded_relations(row: Model) -> Mapping[str, Model | None]:
    """The related objects that a row holds in memory, by the name of the relation."""
    return row._state.fields_cache


def writes_own_placeholder(field: Any) -> bool:
    """Whether a field wraps its value in SQL of its own, as binary and geometry fields do."""
    return hasattr(field, "get_placeholder") or hasattr(field, "get_placeholder_sql")  # Django 6.1.


def wrap_cursor(connection: Any, make: Callable[[Any], Any]) -> Any:
    """`connection.cursor()`, around the cursor that `make` gives for the driver's connection.
    Django's own is made first, since a project's backend may choose a schema as it makes one."""
    wrapper = connection.cursor()
    with connection.wrap_database_errors:
        wrapper.cursor.close()
        wrapper.cursor = make(connection.connection)
    return wrapper


def count_commit_hooks(connection: Any) -> int:
    """How many `on_commit` hooks wait for the connection's transaction."""
    return len(connection.run_on_commit)


def drop_commit_hooks(connection: Any, start: int) -> None:
    """Forget the waiting `on_commit` hooks, all but the first `start`."""
    del connection.run_on_commit[start:]


@contextmanager
def commit_hooks_set_aside(connection: Any, start: int) -> Iterator[None]:
    """Put the `on_commit` hooks that are added meanwhile ahead of all but the first `start`."""
    later = connection.run_on_commit[start:]
    del connection.run_on_commit[start:]
    try:
        yield
    finally:
        connection.run_on_commit.extend(later)


def wrap_commit_hooks(connection: Any, start: int, wrap: Callable[[Hook], Hook]) -> None:
    """Replace each waiting `on_commit` hook with `wrap(hook)`, all but the first `start`."""
    connection.run_on_commit[start:] = [
        (savepoints, wrap(hook), robust)
        for savepoints, hook, robust in connection.run_on_commit[start:]
    ]


def on_rollback(connection: Any, undo: Hook) -> None:
    """Call `undo` if the present savepoint, or any transaction around it, is rolled back.

    Django has no such hook. But a rollback drops the waiting `on_commit` hooks, so this adds one
    that notices being dropped. They are dropped after a commit too, when an earlier hook raises, so
    the transaction's first hook is made to note the commit.
    """
    if not connection.commit_on_exit:  # With autocommit off, Django keeps hooks past a commit.
        return
    hooks = connection.run_on_commit
    if not hooks:
        connection.on_commit(_First(lambda: None))
    elif not isinstance(hooks[0][1], _First):
        savepoints, hook, robust = hooks[0]
        hooks[0] = (savepoints, _First(hook), robust)
    connection.on_commit(_Undoing(hooks[0][1], undo))


class _First:
    """Wraps a transaction's first commit hook, and so knows whether the transaction committed."""

    def __init__(self, hook: Hook) -> None:
        self.hook, self.committed = hook, False
        self.__qualname__ = getattr(hook, "__qualname__", repr(hook))  # For Django's log.

    def __call__(self) -> None:
        self.committed = True
        self.hook()


class _Undoing:
    """A commit hook that calls `undo` when it is dropped with no commit."""

    def __init__(self, first: _First, undo: Hook) -> None:
        self.first, self.undo = first, undo

    def __call__(self) -> None: ...

    def __del__(self) -> None:
        if not self.first.committed:
            self.undo()


def skip_health_check(connection: Any) -> bool:
    """Spare this request the `SELECT 1` with which Django tests a kept connection.

    Returns whether it did, and then the caller must deal with a connection that has died. It does
    nothing to a connection that is closed or inside a transaction.
    """
    if connection.connection is None or connection.in_atomic_block:
        return False
    connection.health_check_done = True
    return True


def close_for_good(connection: Any, driver: Any) -> None:
    """Close the psycopg connection of a Django connection that another thread is using.

    Django's own `close` would let that thread connect again. A pool is told, so that it opens a
    replacement, and Django is kept from telling it a second time.
    """
    pool = connection.pool
    if pool:
        connection.closed_in_transaction = True
    driver.close()
    if pool:
        with suppress(ValueError):  # The other thread has given it back already.
            pool.putconn(driver)


def is_unstored_file(value: object) -> bool:
    """Whether a file field's value has content that its storage has yet to get."""
    return isinstance(value, File) and not getattr(value, "_committed", False)


def take_keys_of_related_rows(row: Any) -> None:
    """Do as `save()` does for related objects that were assigned before they were saved: take
    their keys, or raise `ValueError` if they still have none."""
    row._prepare_related_fields_for_save("save")
