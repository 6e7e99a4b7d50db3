"""System checks, so that a bad setting or declaration is found at the start, not in a pass."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_permission_codename
from django.core import checks
from django.core.exceptions import FieldDoesNotExist, ImproperlyConfigured

from blocks.contract import PLACEHOLDER, Operation
from handlers import logs
from handlers.xmpp.settings import SettingsError
from tickets.declaring import conf, registry, status_field


@checks.register()
def check_settings(**_: Any) -> list[checks.CheckMessage]:
    errors: list[checks.CheckMessage] = []
    declared = {setting for each in registry.types() for setting in each.settings.values()}
    for setting in (*conf.ENGINE_SETTINGS, conf.SECOND_PERSON, *declared):
        try:
            conf.value(setting)
        except ImproperlyConfigured as error:
            errors.append(checks.Error(str(error), id="tickets.E001"))
    try:
        logs.check_format()
    except SettingsError as error:
        errors.append(checks.Error(str(error), id="tickets.E001"))
    if not settings.USE_TZ:
        errors.append(checks.Error("Usher needs USE_TZ = True.", id="tickets.E002"))
    return errors


@checks.register()
def check_subjects(**_: Any) -> list[checks.CheckMessage]:
    return [
        checks.Error(
            f"The subject of ticket type {each.name!r} has no one-to-one field named 'ticket'.",
            hint="Add `ticket = TicketField()`, from tickets.models.",
            obj=each.subjects.model,
            id="tickets.E003",
        )
        for each in registry.types()
        if each.subjects is not None and not _has_ticket_field(each.subjects.model)
    ]


@checks.register()
def check_status_fields(**_: Any) -> list[checks.CheckMessage]:
    return [
        checks.Warning(
            f"Its choices lack {', '.join(missing)}, which ticket type {each.name!r} writes there.",
            obj=field,
            id="tickets.W003",
        )
        for each in registry.types()
        if each.subjects is not None and each.status_field
        for field in [each.subjects.model._meta.get_field(each.status_field)]
        if (missing := status_field.unlisted(field, list(each.statuses)))
    ]


@checks.register()
def check_names(**_: Any) -> list[checks.CheckMessage]:
    errors: list[checks.CheckMessage] = []
    for each in registry.types():
        waits = (wait for operation in each.operations for wait in operation.retries)
        unknown = [f"child type {name!r}" for name in each.children if not registry.find(name)]
        unknown += [
            f"setting {w!r}" for w in waits if isinstance(w, str) and w not in each.settings
        ]
        for what in unknown:
            message = f"Ticket type {each.name!r} names the {what}, which is not declared."
            errors.append(checks.Error(message, id="tickets.E004"))
    return errors


@checks.register()
def check_permissions(**_: Any) -> list[checks.CheckMessage]:
    """Only a warning, since a permission may come from another backend or a data migration."""
    known, warnings = list(_permissions_of_models()), list[checks.CheckMessage]()
    for each in registry.types():
        needs = {f"The action {name!r}": action.permission for name, action in each.actions.items()}
        for what, name in (needs | {"Creating a ticket": each.create_permission}).items():
            if not name or name in known:
                continue
            same = [full for full in known if full.partition(".")[2] == name]
            near = same or get_close_matches(name, known, n=1)
            message = f"{what} of {each.name!r} needs {name!r}, which is no model's permission."
            hint = f"Did you mean {near[0]!r}? " if near else "Write it as 'app_label.codename'. "
            hint += "If it comes from elsewhere, add tickets.W004 to SILENCED_SYSTEM_CHECKS."
            warnings.append(checks.Warning(message, hint=hint, id="tickets.W004"))
    return warnings


def _permissions_of_models() -> Iterator[str]:
    for meta in (model._meta for model in apps.get_models()):
        usual = [get_permission_codename(action, meta) for action in meta.default_permissions]
        for codename in (*usual, *(codename for codename, _ in meta.permissions)):
            yield f"{meta.app_label}.{codename}"


@checks.register()
def check_operations(**_: Any) -> list[checks.CheckMessage]:
    return [
        checks.Error(f"Operation {operation.name!r} of {each.name!r} {what}.", id="tickets.E005")
        for each in registry.types()
        for operation in each.operations
        for what in _mistakes(operation)
    ]


def _mistakes(operation: Operation) -> Iterator[str]:
    if operation.http is None:
        return
    path, _, query = operation.http.path.partition("?")
    for name in PLACEHOLDER.findall(path):
        if name not in (field.name for field in operation.arguments):
            yield f"has {{{name}}} in its path, but no argument of that name"
    for name in PLACEHOLDER.findall(query):
        yield f"has {{{name}}} in its query. Leave it out: a GET's other arguments are its query"
    for status, code in operation.http.errors:
        if code not in operation.errors:
            yield f"takes HTTP {status} for {code!r}, which is not among its errors"


def _has_ticket_field(model: Any) -> bool:
    try:
        return bool(model._meta.get_field("ticket").one_to_one)
    except FieldDoesNotExist:
        return False
