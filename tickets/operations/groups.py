"""The groups that Usher makes, one for each role, and the permissions that it gives them.

A group's name proves nothing, since a project may have a "Support" of its own. A `Role` row
records which group Usher made.
"""

from collections.abc import Mapping
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import CommandError
from django.db import transaction

from tickets.models import Role

MAX_NAME = 150
"""The longest name that Django's `Group` takes."""


def _tickets(*codenames: str) -> list[str]:
    return [f"tickets.{codename}" for codename in codenames]


_LOOK = _tickets("view_ticket", "view_move", "view_pass", "view_note", "view_version")
_DESK = (
    _LOOK
    + _tickets("view_queue", "view_incident", "view_worker", "view_delivery")
    + _tickets("add_note", "recheck_ticket", "pause_ticket", "settle_call", "resolve_delivery")
    + _tickets("set_aside_event", "view_typesettings")
)
_AUTHOR = _LOOK + _tickets("view_queue", "draft_handler")

ROLES = {
    "Support": _DESK + _tickets("cancel_ticket", "view_schedule", "assign_task"),
    "Handler author": _AUTHOR,
    "Publisher": _AUTHOR + _tickets("publish_handler"),
    "Operator": _DESK
    + _tickets("pause_queue", "view_handlerkey", "add_handlerkey", "change_handlerkey")
    + _tickets("view_applicationtoken", "change_applicationtoken", "change_typesettings")
    + _tickets("view_schedule", "add_schedule", "change_schedule", "view_metrics"),
    "Application": _tickets("view_ticket", "add_ticket", "add_event"),
}
"""An `AppConfig` adds its own permissions to these with `usher_groups`, of the same shape."""


def group_for(role: str) -> Group | None:
    """The group that Usher made for a role, whatever it is called today."""
    return Group.objects.filter(pk__in=Role.objects.filter(name=role).values("group")).first()


def permissions_by_role() -> dict[str, list[int]]:
    """The ids of each role's permissions, and of those for any other group that an app names."""
    wanted = {role: set(permissions) for role, permissions in ROLES.items()}
    for app in apps.get_app_configs():
        for name, permissions in getattr(app, "usher_groups", {}).items():
            wanted.setdefault(name, set()).update(permissions)
    rows = Permission.objects.values_list("content_type__app_label", "codename", "pk")
    ids = {f"{label}.{codename}": pk for label, codename, pk in rows}
    for name, permissions in wanted.items():
        if unknown := permissions - ids.keys():
            raise CommandError(f"usher_groups gives {name} {min(unknown)!r}, which does not exist.")
    return {name: [ids[each] for each in permissions] for name, permissions in wanted.items()}


def grant() -> list[str]:
    """Make the missing groups and add the missing permissions. Returns a remark for each of the
    project's groups that was in the way."""
    for app in apps.get_app_configs():
        # Django makes an app's permissions in its own post_migrate, which may come after ours.
        create_permissions(app, verbosity=0)
    names, permissions, remarks = _chosen_names(), permissions_by_role(), []
    for role, name in names.items():
        group, is_taken = _make_or_rename(role, name)
        if group:
            group.permissions.add(*permissions[role])
        if is_taken:
            remarks.append(_left_alone(role, name, group))
    for name in permissions.keys() - ROLES.keys():
        # The project's own code asks for this group by name, whoever made it.
        Group.objects.get_or_create(name=name)[0].permissions.add(*permissions[name])
    return remarks


@transaction.atomic
def _make_or_rename(role: str, name: str) -> tuple[Group | None, bool]:
    """The role's group, if it has one, and whether another group has the name that it should."""
    group = group_for(role)
    if group and Role.objects.filter(name=role, given_name=name).exists():
        return group, False  # If staff have renamed it since, their name stays.
    if group is None:
        group, is_new = Group.objects.get_or_create(name=name)
        if not is_new:
            return None, True
    elif Group.objects.filter(name=name).exclude(pk=group.pk).exists():
        return group, True
    else:
        group.name = name
        group.save(update_fields=["name"])
    Role.objects.update_or_create(name=role, defaults={"group": group, "given_name": name})
    return group, False


def _left_alone(role: str, name: str, group: Group | None) -> str:
    result = f"is still called {group.name!r}" if group else "was not made"
    return (
        f"Usher left the existing group {name!r} alone, so its own group for the role {role} "
        f'{result}. Choose another name, as in USHER_GROUP_NAMES = {{"{role}": "Usher '
        f'{role.lower()}"}}, and migrate again. For no such group, give None as the name.'
    )


def _chosen_names() -> dict[str, str]:
    """The name of each role's group, without the roles for which the project wants none."""
    given = getattr(settings, "USHER_GROUP_NAMES", {})
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not given.keys() <= ROLES.keys():
        raise ImproperlyConfigured(
            f"USHER_GROUP_NAMES must be None, or a dict whose keys are among: {', '.join(ROLES)}."
        )
    names = {role: name for role in ROLES if (name := given.get(role, role)) is not None}
    for role, name in names.items():
        if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME:
            raise ImproperlyConfigured(
                f"USHER_GROUP_NAMES must give {role} None, or a name of 1 to {MAX_NAME} characters."
            )
        if list(names.values()).count(name) > 1:
            raise ImproperlyConfigured(f"USHER_GROUP_NAMES gives two roles the name {name!r}.")
    return names


@checks.register()
def check_group_names(**_: Any) -> list[checks.CheckMessage]:
    try:
        _chosen_names()
    except ImproperlyConfigured as error:
        return [checks.Error(str(error), id="tickets.E001")]
    return []
