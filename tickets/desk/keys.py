"""The pages of handler keys and of application tokens. A secret is shown once."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from tickets.declaring import registry
from tickets.desk.base import Page
from tickets.engine import keys, tokens
from tickets.errors import TicketError
from tickets.models import ApplicationToken, HandlerKey
from tickets.models.keys import Credential


def _grants(choices: Any) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        choices=lambda: [(name, name) for name in choices()],
        widget=forms.CheckboxSelectMultiple(attrs={"class": "usher-choices"}),
        required=False,
    )


class KeyForm(forms.ModelForm):
    queues = _grants(registry.queues)
    capabilities = _grants(registry.capabilities)


class CredentialAdmin(Page):
    search_fields = ("name", "prefix")
    advice = ""
    """What to do with a new secret."""

    @admin.display(boolean=True)
    def usable(self, key: Credential) -> bool:
        return key.is_usable

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            # A whole save could undo a revocation made since the form read the row.
            obj.save(update_fields=form.changed_data)
        else:
            obj.secret = self.model.objects.assign_key(obj)
            obj.save()

    def response_add(self, request: HttpRequest, obj: Any, *args: Any, **kw: Any) -> HttpResponse:
        return self._show(request, [(obj, obj.secret)])

    @admin.action(permissions=["change"], description="Revoke: refuse it from now on")
    def revoke(self, request: HttpRequest, chosen: QuerySet[Credential]) -> None:
        for key in chosen:
            if not self.model.objects.filter(pk=key.pk, revoked=False).update(revoked=True):
                messages.warning(request, f"“{key}” ({key.prefix}) was revoked already.")
                continue
            self.log_change(request, key, "Revoked.")
            messages.success(request, f"“{key}” ({key.prefix}) is revoked.")

    def _advice_on_repeat(self, request: HttpRequest) -> str:
        if request.POST.get("action") == "rotate":
            return (
                "A secret is shown only in the first answer. If you did not copy it, rotate the"
                " new key within a day, which is as long as the old one works."
            )
        if request.path == self._url("add"):
            return (
                "A secret is shown only in the first answer. If you did not copy it, revoke the"
                f" new {self.opts.verbose_name} and add another."
            )
        return ""

    def _show(self, request: HttpRequest, secrets: Any, rotated: bool = False) -> HttpResponse:
        # In the answer itself: a message would put the secret in a cookie or in the session.
        title = "Copy the secret now"
        return self.render(
            request,
            "secrets.html",
            title=title,
            advice=self.advice,
            secrets=secrets,
            rotated=rotated,
        )


@admin.register(HandlerKey)
class HandlerKeyAdmin(CredentialAdmin):
    form = KeyForm
    fields = ("name", "queues", "capabilities", "expiry_date")
    list_display = ("name", "prefix", "usable", "created", "expiry_date")
    actions = ("rotate", "revoke")
    advice = "Give it to the workers as USHER_HANDLER_KEY."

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

    def has_rotate_permission(self, request: HttpRequest) -> bool:
        return self.has_add_permission(request) and self.has_change_permission(request)


class TokenForm(forms.ModelForm):
    def clean(self) -> None:
        if self.instance.pk is None and not self.errors:
            try:
                tokens.check_new(ApplicationToken(**self.cleaned_data))
            except TicketError as error:
                raise forms.ValidationError(error.detail) from None


@admin.register(ApplicationToken)
class ApplicationTokenAdmin(CredentialAdmin):
    form = TokenForm
    fields = ("user", "name", "expiry_date")
    list_display = ("name", "user", "prefix", "usable", "created", "expiry_date")
    list_select_related = ("user",)
    actions = ("revoke",)
    advice = "Send it in the header Authorization, after the word Token."

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        # Another user, or a later end, would give more to whoever holds the secret.
        return ("user", "expiry_date") if obj else ()

    def formfield_for_foreignkey(self, db_field: Any, request: Any, **options: Any) -> Any:
        # A token acts as its user, with whatever rights that user has or is given later.
        if not request.user.is_superuser:
            options["queryset"] = get_user_model()._default_manager.filter(pk=request.user.pk)
        return super().formfield_for_foreignkey(db_field, request, **options)
