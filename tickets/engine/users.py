"""What users are called."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import CharField, Q, QuerySet, TextField


def name_of(user: Any) -> str:
    """A host's own user model need not have a full name."""
    full = user.get_full_name() if hasattr(user, "get_full_name") else ""
    return str(full or user.get_username())


def named(usernames: Iterable[str]) -> QuerySet[Any]:
    model = get_user_model()
    return model._default_manager.filter(**{f"{model.USERNAME_FIELD}__in": list(usernames)})


def user_called(typed: str) -> Any:
    """The user whom the project's login would take this username for, or None."""
    model: Any = get_user_model()
    if not typed or "\0" in typed:
        return None
    find = getattr(model._default_manager, "get_by_natural_key", None)
    try:
        return named([typed]).first() or (find(typed) if find else None)
    except (model.DoesNotExist, model.MultipleObjectsReturned):
        return None


def matching(search: str) -> Q:
    """For users: each word is in their username, or in a column that their name is made of."""
    model: Any = get_user_model()
    code = getattr(getattr(model, "get_full_name", None), "__code__", None)
    parts = {"first_name", "last_name", "name", "full_name", *(code.co_names if code else ())}
    texts = (f.name for f in model._meta.concrete_fields if isinstance(f, CharField | TextField))
    columns = [model.USERNAME_FIELD, *sorted(parts.intersection(texts))]
    found = Q()
    for word in search.split():
        found &= reduce(or_, (Q(**{f"{column}__icontains": word}) for column in columns))
    return found
