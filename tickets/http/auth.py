"""Handler keys over HTTP: `Authorization: Api-Key SECRET`."""

from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework_api_key.permissions import KeyParser

from tickets.keys import find_key
from tickets.models import HandlerKey


class HandlerKeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, HandlerKey]:
        secret = KeyParser().get_from_authorization(request)
        if not secret:
            raise AuthenticationFailed("Send `Authorization: Api-Key SECRET`.", "missing_key")
        key = find_key(secret.strip())
        if key is None:
            raise AuthenticationFailed("No handler key has this secret.", "invalid_key")
        if key.revoked:
            raise AuthenticationFailed("This handler key has been revoked.", "revoked_key")
        if key.has_expired:
            raise AuthenticationFailed("This handler key has expired.", "expired_key")
        return None, key

    def authenticate_header(self, request: Request) -> str:
        return KeyParser.keyword


class HasHandlerAPIKey(BasePermission):
    """Queues and capabilities are checked later, under each ticket's lock."""

    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, HandlerKey)
