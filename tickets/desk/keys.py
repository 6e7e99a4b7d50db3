"""Handler keys: created, changed, rotated and revoked here. A secret is shown once."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from tickets.declaring import registry
from tickets.desk.base import Page
from tickets.engine import keys
from tickets.models import HandlerKey


def _grants(choices: Any) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        choices=lambda: [(name, name) for name in choices()],
        widget=forms.CheckboxSelectMultiple(attrs={"class": "usher-choices"}),
        required=False,
    )


class KeyForm(forms.ModelForm):
    queues = _grants(registry.queues)
    capabilities = _grants(registry.capabilities)


@admin.register(HandlerKey)
class HandlerKeyAdmin(Page):
    form = KeyForm
    fields = ("name", "queues", "capabilities", "expiry_date")
    list_display = ("name", "prefix", "usable", "created", "expiry_date", "revoked")
    search_fields = ("name", "prefix")
    actions = ("rotate", "revoke")

    @admin.display(boolean=True)
    def usable(self, key: HandlerKey) -> bool:
        return key.is_usable

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            # A whole save could undo a revocation made since the form read the row.
            obj.save(update_fields=form.changed_data)
        else:
            obj.secret = HandlerKey.objects.assign_key(obj)
            obj.save()

    def response_add(self, request: HttpRequest, obj: Any, *args: Any, **kw: Any) -> HttpResponse:
        return self._show(request, [(obj, obj.secret)])

    @admin.action(permissions=["rotate"], description="Rotate: issue a new secret")
    def rotate(self, request: HttpRequest, chosen: QuerySet[HandlerKey]) -> HttpResponse | None:
        secrets = []
        with transaction.atomic():
            for old in chosen:
                if not old.is_usable:
                    messages.warning(request, f"“{old}” is revoked or expired. Add a new key.")
                    continue
                new, secret = keys.rotate_key(old)
                self.log_change(request, old, f"Rotated. {new.prefix} replaces it.")
                self.log_addition(request, new, f"Replaces {old.prefix}.")
                secrets.append((new, secret))
        return self._show(request, secrets, rotated=True) if secrets else None

    @admin.action(permissions=["change"], description="Revoke: refuse it from now on")
    def revoke(self, request: HttpRequest, chosen: QuerySet[HandlerKey]) -> None:
        for key in chosen.filter(revoked=False):
            key.revoked = True
            key.save(update_fields=("revoked",))
            self.log_change(request, key, "Revoked.")
            messages.success(request, f"“{key}” ({key.prefix}) is revoked.")

    def has_rotate_permission(self, request: HttpRequest) -> bool:
        return self.has_add_permission(request) and self.has_change_permission(request)

    def _show(self, request: HttpRequest, secrets: Any, rotated: bool = False) -> HttpResponse:
        # In the answer itself: a message would put the secret in a cookie or in the session.
        title = "Copy the secret now"
        return self.render(request, "secrets.html", title=title, secrets=secrets, rotated=rotated)
