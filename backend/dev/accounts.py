"""The admin login, application token and handler key that `usher dev` hands out."""

from django.contrib.auth.models import User
from rest_framework.authtoken.models import Token

from backend.dev.folder import Login
from tickets.engine import keys, tokens
from tickets.operations import groups


def ensure_admin(password: str) -> Login:
    """An account that has another password is somebody's own, so take the next name instead."""
    username, number = "admin", 1
    while user := User.objects.filter(username=username).first():
        if user.is_active and user.is_staff and user.check_password(password):
            return Login(username, password)
        number += 1
        username = f"admin{number}"
    User.objects.create_superuser(username, password=password)
    return Login(username, password)


def ensure_token(secret: str = "") -> str:
    """The same secret while it works."""
    username = "dev-application"
    user = User.objects.filter(username=username).first() or User.objects.create_user(username)
    if group := groups.group_for("Application"):
        user.groups.add(group)
    else:
        user.user_permissions.add(*groups.permissions_by_role()["Application"])
    if (token := tokens.find_token(secret)) and token.is_usable:
        return secret
    # A data folder of 0.1.0 has its token in this table, and its owner's scripts have a copy.
    if released := Token.objects.filter(user=user).first():
        return released.key
    return tokens.create_token(user, "dev")[1] if user.is_active else secret


def ensure_handler_key(secret: str) -> str:
    """The same secret while it works. Its key may do all that is declared today."""
    key = keys.find_key(secret) if secret else None
    if key is None or key.revoked or key.has_expired:
        key, secret = keys.create_key("dev", queues=[], capabilities=[])
    keys.grant_everything(key)
    return secret
