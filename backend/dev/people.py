"""The users of the installed examples, which `usher dev` makes beside its admin.

An example's `people.py` has `GROUPS`, the groups of each role, and `introduce(users)`, which is
given the users by role.
"""

from functools import cache
from importlib import import_module

from django.apps import apps
from django.contrib.auth.hashers import check_password, make_password
from django.contrib.auth.models import Group, User

from backend import example_apps
from backend.dev.folder import Kept
from tickets.engine import tokens

PREFIX = "demo-"


def ensure_people(kept: Kept) -> dict[str, str]:
    """The token of each role whose user has the admin's password. Any other account of such a
    name is somebody's own, and is left alone, with the rest of its example."""
    # Hashing is slow by design, so they share one hash.
    hashed = cache(lambda: make_password(kept.admin_password))
    is_ours = cache(
        lambda stored: stored == hashed() or check_password(kept.admin_password, stored)
    )
    found: dict[str, str] = {}
    for name in example_apps.modules("people").values():
        if not apps.is_installed(name.removesuffix(".people")):
            continue
        cast = import_module(name)
        users = {role: _user(role, groups, hashed()) for role, groups in cast.GROUPS.items()}
        if all(is_ours(user.password) for user in users.values()):
            cast.introduce(users)
            found |= {role: _token(user, kept.people.get(role, "")) for role, user in users.items()}
    return found


def _user(role: str, groups: list[str], password: str) -> User:
    name = PREFIX + role
    details = {"password": password, "email": f"{name}@example.org", "first_name": role.title()}
    user, is_new = User.objects.get_or_create(username=name, defaults=details)
    if is_new:
        user.groups.set(Group.objects.filter(name__in=groups))
    return user


def _token(user: User, secret: str) -> str:
    """The same secret while it works."""
    token = tokens.find_token(secret) if secret else None
    return (
        secret
        if (token and token.is_usable) or not user.is_active
        else tokens.create_token(user, "dev")[1]
    )
