"""The search of an admin's `search_fields`. Each word must be in one of them."""

import re
from functools import reduce
from operator import and_, or_
from string import Formatter
from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db import connections, models
from django.db.models import Case, F, Func, Q, QuerySet, Value, When
from django.db.models.functions import Cast, Concat
from django.db.models.lookups import Exact

from tickets.models.search import MayHavePart, SearchIndex, has_part

LISTED_IDS = 1000
MOST_SORTED = 50_000
SAMPLE = 5000
RARE = 15
"""A rare search finds fewer than this many of the `SAMPLE` newest rows."""
SEARCHED_BY_PART = 50_000
"""Of the newest rows, where a part has no index. One of keys would be written at every claim."""

_PREFIXES = {"^": "istartswith", "=": "iexact", "@": "search"}


class _BySorting(Func):
    """Two ways to write one condition: for a query that is sorted, and for one that is not."""

    output_field = models.BooleanField()

    def as_sql(self, compiler: Any, *args: Any, **kwargs: Any) -> Any:
        return compiler.compile(self.source_expressions[0 if compiler.query.order_by else 1])


class _Among(Func):
    """An IN whose length the planner cannot see. It then fetches those rows, where it might have
    read the whole table in the list's order, in the hope of filling a page early."""

    template = "%(expressions)s::%(type)s[])))"
    arg_joiner = " = ANY(ARRAY(SELECT unnest("
    output_field = models.BooleanField()

    def __init__(self, ids: list[Any]) -> None:
        super().__init__(F("pk"), Value(ids, models.Field()))

    def as_postgresql(self, compiler: Any, connection: Any, **_: Any) -> Any:
        key: Any = self.source_expressions[0].output_field
        return self.as_sql(compiler, connection, type=key.rel_db_type(connection))


def search(rows: QuerySet[Any], fields: Any, term: str) -> QuerySet[Any]:
    words = list(dict.fromkeys(term.split()))
    if not words or not fields:
        return rows
    every = rows.model._base_manager.using(rows.db)
    parts = {(name, word): _condition(every, str(name), word) for name in fields for word in words}

    def together() -> Q:
        return reduce(and_, (reduce(or_, (parts[f, word] for f in fields)) for word in words))

    indexed = _indexed(rows).intersection(fields)
    if not indexed:
        return rows.filter(together())

    # The index gives all its matches, unsorted, and the planner cannot tell how many those are. So
    # a sample chooses the way. Unless matches are rare, reading from the newest row on fills a page
    # far sooner, and the planner does that for a CASE, which it takes to fit every second row.
    # A count is left free to use the index, since the sample says nothing of the older rows.
    by_reading = Case(When(together(), then=True), default=False)
    sampled = _among_newest(rows.filter(together()))
    for name, word in parts:
        if name in indexed:
            parts[name, word] &= Q(MayHavePart(name, word))
    if sampled < RARE:
        # They may yet be many, and all old.
        ids = list(rows.filter(together()).order_by().values_list("pk", flat=True)[:MOST_SORTED])
        if len(ids) < MOST_SORTED:
            return rows.filter(_Among(ids))
    return rows.filter(_BySorting(by_reading, together()))


def search_names(subjects: QuerySet[Any], name: str, term: str) -> QuerySet[Any]:
    """The recent subjects with each word in their `name`, which is such as "Order {pk}"."""
    pieces: list[Any] = []
    for text, field, *_ in Formatter().parse(name):
        pieces += [Value(text), Cast(field, models.TextField()) if field else Value("")]
    every = subjects.model._base_manager.using(subjects.db).filter(ticket__isnull=False)
    newest = every.order_by("-ticket_id").values_list("ticket_id", flat=True)
    for oldest in newest[SEARCHED_BY_PART - 1 : SEARCHED_BY_PART]:
        subjects = subjects.filter(ticket_id__gte=oldest)
    named = subjects.alias(usher_name=Concat(*pieces, output_field=models.TextField()))
    return named.filter(*(has_part("usher_name", word) for word in dict.fromkeys(term.split())))


def ticket_number(term: str, labels: list[str]) -> int | None:
    """The number in "43", "#43" or "Expense #43", for a type with one of these labels."""
    for label in labels:
        pattern = rf"(?:{re.escape(label)} )?#?([0-9]{{1,18}})"
        if named := re.fullmatch(pattern, " ".join(term.split()), re.IGNORECASE):
            return int(named[1])
    return None


def _indexed(rows: QuerySet[Any]) -> set[str]:
    if connections[rows.db].vendor != "postgresql":
        return set()
    indexes = rows.model._meta.concrete_model._meta.indexes
    return {index.fields[0] for index in indexes if isinstance(index, SearchIndex)}


def _among_newest(rows: QuerySet[Any]) -> int:
    newest = rows.model._base_manager.using(rows.db).order_by("-pk").values_list("pk", flat=True)
    # Given as values, the bounds leave the planner no other way than the primary key.
    bounds = [*newest[SAMPLE - 1 : SAMPLE], *newest[:1]]
    return (rows.filter(pk__range=bounds) if len(bounds) == 2 else rows).count()


def _condition(every: QuerySet[Any], name: str, word: str) -> Q:
    if name[0] in _PREFIXES:
        name = f"{name[1:]}__{_PREFIXES[name[0]]}"
    name = name.removesuffix("__icontains")
    path, lookup = follow(every.model, name)
    last = path[-1] if path else None
    is_text = isinstance(last, models.CharField | models.TextField)
    if is_text and not lookup:
        if path[0].many_to_one:
            return _through(every, path[0], name.partition("__")[2], word)
        found = Q(has_part(name, word))
    elif lookup == "exact" and not is_text:
        found = Q(Exact(Cast(name.removesuffix("__exact"), models.TextField()), word))
    elif last and last.get_lookup(lookup.rpartition("__")[2]):
        found = Q(**{name: word})
    else:
        found = Q(**{f"{name}__icontains": word})
    if any(field.many_to_many or field.one_to_many for field in path):
        return Q(pk__in=every.filter(found).values("pk"))
    return found


def _through(every: QuerySet[Any], key: Any, name: str, word: str) -> Q:
    """As a join or a subquery inside an OR, this would make the database read every row."""
    related = key.related_model._base_manager.using(every.db)
    ids = search(related, [name], word).order_by().values_list(key.target_field.name, flat=True)
    listed = list(ids[: LISTED_IDS + 1])
    return Q(**{f"{key.name}__in": listed if len(listed) <= LISTED_IDS else ids})


def follow(model: Any, name: str) -> tuple[list[Any], str]:
    """The fields that a name passes through, and the lookup that follows them."""
    path, parts = [], name.split("__")
    while model and parts:
        try:
            path.append(model._meta.pk if parts[0] == "pk" else model._meta.get_field(parts[0]))
        except FieldDoesNotExist:
            break
        model, parts = path[-1].related_model, parts[1:]
    return path, "__".join(parts)
