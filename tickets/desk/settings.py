"""The pages on which operators read and change each ticket type's settings."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path
from django.utils import timezone

from blocks.contract import Setting
from handlers.timetables import editions
from tickets.declaring import conf, registry
from tickets.declaring.arguments import MAX_TEXT
from tickets.declaring.types import TicketType
from tickets.desk.base import ReadOnlyPage
from tickets.diagnosis import words
from tickets.engine import settings
from tickets.engine.actors import Actor
from tickets.errors import TicketError
from tickets.models import SettingChange, TypeSettings

CHANGES_SHOWN = 100


class SettingForm(forms.Form):
    name = forms.CharField()
    seen = forms.IntegerField()
    operation = forms.ChoiceField(choices=[("set", "set"), ("reset", "reset")])
    value = forms.FloatField(required=False)
    reason = forms.CharField(max_length=MAX_TEXT)

    def clean_value(self) -> float | None:
        if self.cleaned_data.get("operation") == "reset":
            return None
        if self.cleaned_data["value"] is None:
            raise forms.ValidationError("Enter a number.")
        return float(self.cleaned_data["value"])


@admin.register(TypeSettings)
class SettingsAdmin(ReadOnlyPage):
    """Its pages are those of the declared types, since a type may have no row yet."""

    def get_urls(self) -> list[URLPattern]:
        view, name = self.admin_site.admin_view, "tickets_typesettings"
        return [
            path("", view(self._types), name=f"{name}_changelist"),
            path("<str:type_name>/change/", view(self._one_type), name=f"{name}_change"),
        ]

    def _types(self, request: HttpRequest) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        types = [(each, settings.chosen(each, settings.read(each))) for each in registry.types()]
        return self.render(request, "settings_types.html", title="Settings", types=types)

    def _one_type(self, request: HttpRequest, type_name: str) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if (ticket_type := registry.find(unquote(type_name))) is None:
            raise Http404
        if request.method == "POST" and _change(request, ticket_type):
            return HttpResponseRedirect(request.get_full_path())
        # Read before the values, so that a change between the two reads makes the page stale.
        seen = settings.last_changes(ticket_type)
        state = settings.read(ticket_type)
        changes = SettingChange.objects.filter(type=ticket_type.name).order_by("-pk")
        return self.render(
            request,
            "settings.html",
            title=f"Settings: {ticket_type.label}",
            label=ticket_type.label,
            rows=[
                _row(ticket_type, state, setting) | {"seen": seen.get(name, 0)}
                for name, setting in ticket_type.settings.items()
            ],
            changes=[
                (each, words.clock(each.at), _difference(each)) for each in changes[:CHANGES_SHOWN]
            ],
            typed=request.POST,
        )


def _difference(change: SettingChange) -> str:
    if editions({change.name: change.new}):
        return "Its hours or days changed"
    return f"{change.old:.15g} → {change.new:.15g}"


def _change(request: HttpRequest, ticket_type: TicketType) -> bool:
    """Carry out a posted form, and tell the person. Returns whether the setting was changed."""
    if not request.user.has_perm(settings.MAY_CHANGE):
        raise PermissionDenied
    form = SettingForm(request.POST)
    if not form.is_valid():
        problems = (f"{name.capitalize()}: {errors[0]}" for name, errors in form.errors.items())
        messages.error(request, f"Nothing was changed. {' '.join(problems)}")
        return False
    name, value, reason, seen = (form.cleaned_data[k] for k in ("name", "value", "reason", "seen"))
    try:
        settings.change(ticket_type, name, value, Actor.of(request.user), reason, seen=seen)
    except TicketError as error:
        messages.error(request, f"Nothing was changed. {error}")
        return False
    messages.success(request, f"{name} is {settings.values(ticket_type)[name]} now.")
    return True


def _row(ticket_type: TicketType, state: settings.State, setting: Setting) -> dict[str, Any]:
    name, now = setting.name, timezone.now()
    value = settings.values(ticket_type, state)[name]
    deployed = settings.deployed(ticket_type, state)[name]
    is_long = setting.type == "seconds" and value >= 60
    own = deployed == conf.value(setting)
    return {
        "setting": setting,
        # As text, so that no locale writes a number in a way that the form cannot read.
        "value": str(value),
        "in_words": words.span(now, now + timedelta(seconds=value)) if is_long else "",
        "chosen": name in settings.chosen(ticket_type, state),
        "deployed": str(deployed),
        "source": conf.source(setting) if own else "a web process that started later",
        "readers": settings.readers(ticket_type, [name]),
        "shared": any(name in each.settings for each in registry.types() if each != ticket_type),
    }
