"""The search of an admin's `search_fields`. Each word must be in one of them."""

from functools import reduce
from operator import and_, or_
from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db import connections, models
from django.db.models import ExpressionWrapper, F, Func, Q, QuerySet, Subquery
from django.db.models.functions import Cast
from django.db.models.lookups import Exact

from tickets.models.search import MayHavePart, SearchIndex, has_part

LISTED_IDS = 1000
SAMPLE = 5000
COMMON, RARE = 250, 15
"""How many of the `SAMPLE` newest rows a common search finds, and a rare one does not."""

_PREFIXES = {"^": "istartswith", "=": "iexact", "@": "search"}


class _UnlessSorted(MayHavePart):
    """It changes no result, so a sorted query can leave it out, and keep off the index."""

    def as_sql(self, compiler: Any, *args: Any, **kwargs: Any) -> Any:
        return (
            ("true", ()) if compiler.query.order_by else super().as_sql(compiler, *args, **kwargs)
        )


def search(rows: QuerySet[Any], fields: Any, term: str) -> QuerySet[Any]:
    words = list(dict.fromkeys(term.split()))
    if not words or not fields:
        return rows
    every = rows.model._base_manager.using(rows.db)
    parts = {(name, word): _condition(every, str(name), word) for name in fields for word in words}

    def together() -> Q:
        return reduce(and_, (reduce(or_, (parts[f, word] for f in fields)) for word in words))

    indexed = _indexed(rows).intersection(fields)
    # The index gives all its matches, unsorted, and the planner cannot tell how many those are.
    # Unless they are rare, reading from the newest row on fills a page far sooner. If they are
    # common, that is also the quickest way to count up to the limit.
    if not indexed or (sampled := _among_newest(rows.filter(together()))) >= COMMON:
        return rows.filter(together())
    for name, word in parts:
        if name in indexed:
            parts[name, word] &= Q(_UnlessSorted(name, word))
    if sampled >= RARE:
        return rows.filter(together())
    # As an array, they are found first. Otherwise the planner may read every row in the list's
    # order, in the hope of filling a page early.
    found = Subquery(rows.filter(together()).order_by().values("pk"))
    among = Func(F("pk"), found, template="%(expressions)s)", arg_joiner=" = ANY(ARRAY")
    return rows.filter(ExpressionWrapper(among, models.BooleanField()))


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
