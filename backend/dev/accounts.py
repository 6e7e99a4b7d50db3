"""The admin login, application token and handler key that `usher dev` hands out."""

from django.contrib.auth.models import Group, User
from rest_framework.authtoken.models import Token

from backend.dev.folder import Login
from tickets.engine import keys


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


def ensure_token() -> str:
    username = "dev-application"
    user = User.objects.filter(username=username).first() or User.objects.create_user(username)
    user.groups.add(Group.objects.get(name="Application"))
    return Token.objects.get_or_create(user=user)[0].key


def ensure_handler_key(secret: str) -> str:
    """The same secret while it works. Its key may do all that is declared today."""
    key = keys.find_key(secret) if secret else None
    if key is None or key.revoked or key.has_expired:
        key, secret = keys.create_key("dev", queues=[], capabilities=[])
    keys.grant_everything(key)
    return secret
