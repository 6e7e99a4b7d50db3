"""Warnings about the application API's tokens."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.utils import timezone

from tickets.diagnosis import words
from tickets.engine.tokens import host_has_clear_tokens
from tickets.models import ApplicationToken
from tickets.operations.doctor.findings import Finding, warning
from tickets.operations.doctor.queues import EXPIRY_NOTICE

NAMED = 5


def warnings() -> list[Finding]:
    return [*_in_clear(), *_expiring()]


def _in_clear() -> Iterator[Finding]:
    if host_has_clear_tokens() and (users := _users(apps.get_model("authtoken.Token").objects)):
        yield warning(
            f"Django REST framework's table holds tokens in clear, for {users}.",
            "Give each a hashed one with `usher tokens create --user NAME`. Then delete the old"
            " one in the admin, unless your own API needs it.",
        )


def _expiring() -> Iterator[Finding]:
    now = timezone.now()
    soon = ApplicationToken.objects.filter(expiry_date__range=(now, now + EXPIRY_NOTICE))
    if users := _users(soon.filter(revoked=False)):
        yield warning(
            f"A token expires within a week, for {users}.",
            "Make a new one with `usher tokens create --user NAME`, and revoke the old one.",
        )


def _users(rows: Any) -> str:
    """The first few of these tokens' users, in words. It is empty if there is no token."""
    first = rows.select_related("user").order_by("created")[:NAMED]
    names = list(dict.fromkeys(token.user.get_username() for token in first))
    more = rows.values("user").distinct().count() - len(names)
    return words.listed(names + [f"{more} more"] * (more > 0)) if names else ""
