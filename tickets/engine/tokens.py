"""Making and finding application tokens."""

from datetime import datetime
from typing import Any

from django.apps import apps
from django.utils import timezone

from tickets.engine.keys import check_name, prefix_of
from tickets.errors import TicketError
from tickets.models import ApplicationToken


def create_token(
    user: Any, name: str, *, expires: datetime | None = None
) -> tuple[ApplicationToken, str]:
    """The token and its secret, which is not stored."""
    token = ApplicationToken(user=user, name=name, expiry_date=expires)
    check_new(token)
    secret = ApplicationToken.objects.assign_key(token)
    token.save()
    return token, secret


def check_new(token: ApplicationToken) -> None:
    """Raise `TicketError` for a token that is badly named, or that would never work."""
    check_name(token.name)
    if not token.user.is_active:
        raise TicketError("inactive_user", f"The user {token.user.get_username()} is not active.")
    if token.expiry_date and token.expiry_date <= timezone.now():
        raise TicketError("bad_expiry", "A token must expire in the future.")


def find_token(secret: str) -> ApplicationToken | None:
    """The token with this secret, even if it has expired or been revoked."""
    if not (prefix := prefix_of(secret)):
        return None
    for token in ApplicationToken.objects.select_related("user").filter(prefix=prefix):
        if isinstance(token, ApplicationToken) and token.is_valid(secret):
            return token
    return None


def host_has_clear_tokens() -> bool:
    """Whether the project has Django REST framework's own table of tokens, which is optional."""
    return apps.is_installed("rest_framework.authtoken")
