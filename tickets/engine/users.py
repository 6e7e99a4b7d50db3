"""What users are called."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import QuerySet


def name_of(user: Any) -> str:
    """A host's own user model need not have a full name."""
    full = user.get_full_name() if hasattr(user, "get_full_name") else ""
    return str(full or user.get_username())


def named(usernames: Iterable[str]) -> QuerySet[Any]:
    model = get_user_model()
    return model._default_manager.filter(**{f"{model.USERNAME_FIELD}__in": list(usernames)})
