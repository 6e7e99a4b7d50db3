"""Who is calling: `Authorization: Token SECRET` for a user, or `Api-Key SECRET` for a worker."""

from typing import Any

from django.db import DEFAULT_DB_ALIAS, InterfaceError, OperationalError, connections
from rest_framework.authentication import BaseAuthentication, TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework_api_key.permissions import KeyParser

from tickets.engine.django_internals import skip_health_check
from tickets.engine.keys import find_key
from tickets.engine.tokens import find_token, host_has_clear_tokens
from tickets.models import HandlerKey


class ApplicationTokenAuthentication(TokenAuthentication):
    """Takes Usher's hashed tokens, and those in the host's table of Django REST framework."""

    def authenticate_credentials(self, key: str) -> tuple[Any, Any]:
        token = find_token(key)
        if token is None:
            # PostgreSQL refuses to look for text with a NUL in it.
            if host_has_clear_tokens() and "\x00" not in key:
                return super().authenticate_credentials(key)
            raise AuthenticationFailed("Invalid token.")
        if token.revoked:
            raise AuthenticationFailed("This token has been revoked.", "revoked_token")
        if token.has_expired:
            raise AuthenticationFailed("This token has expired.", "expired_token")
        if not token.user.is_active:
            raise AuthenticationFailed("This token's user is not active.")
        return token.user, token


class HandlerKeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, HandlerKey]:
        secret = KeyParser().get_from_authorization(request)
        if not secret:
            raise AuthenticationFailed("Send `Authorization: Api-Key SECRET`.", "missing_key")
        key = _find_and_check_connection(secret.strip())
        if key is None:
            raise AuthenticationFailed("No handler key has this secret.", "invalid_key")
        if key.revoked:
            raise AuthenticationFailed("This handler key has been revoked.", "revoked_key")
        if key.has_expired:
            raise AuthenticationFailed("This handler key has expired.", "expired_key")
        return None, key

    def authenticate_header(self, request: Request) -> str:
        return KeyParser.keyword


def _find_and_check_connection(secret: str) -> HandlerKey | None:
    """A request's first query only reads, so it can stand in for Django's own `SELECT 1`."""
    database = connections[DEFAULT_DB_ALIAS]
    if skip_health_check(database):
        try:
            return find_key(secret)
        except (InterfaceError, OperationalError):
            database.close()
    return find_key(secret)


class HasHandlerAPIKey(BasePermission):
    """Queues and capabilities are checked later, under each ticket's lock."""

    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, HandlerKey)
