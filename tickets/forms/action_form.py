"""An action's fields: those of its declared arguments, or of the developer's own form."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import QueryDict
from django.utils.html import conditional_escape
from django.utils.safestring import SafeString

from tickets.declaring import arguments, own_forms, registry
from tickets.declaring.actions import DeclaredAction
from tickets.errors import BadArguments, TicketError
from tickets.forms.fields import field_for
from tickets.models import Ticket

NOT_VALID = "This is not valid."
"""In place of an error that would quote a secret, or its choices."""


class ActionForm:
    """`usher/forms/fields.html` renders it. Inputs are named `ACTION-FIELD`, so that neither the
    forms of several actions nor a page's own inputs clash. `ticket` is None for a bulk action."""

    def __init__(
        self,
        action: DeclaredAction,
        ticket: Ticket | None,
        user: Any,
        data: QueryDict | None = None,
    ) -> None:
        self.action = action
        self.problem = ""
        """Why the form did nothing when it was sent."""
        self.form = _make(action, ticket, user, data)
        self.form.prefix = action.spec.name
        secrets = {each.name for each in action.spec.arguments if each.secret}
        self.secrets = secrets.intersection(self.form.fields)
        for name in self.secrets:
            self.form.fields[name].widget = forms.PasswordInput({"autocomplete": "off"})
        for name in self.secrets.intersection(self.form.errors if self.secrets else ()):
            typed = str(self.form[name].data or "").strip()
            if typed and any(typed in str(text) for text in self.form.errors[name]):
                self.form.errors[name] = self.form.error_class([NOT_VALID])

    @property
    def can_send(self) -> bool:
        return True

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each visible field, with what a template cannot find out."""
        rows = []
        for bound in self.form.visible_fields():
            field, widget = bound.field, bound.field.widget
            hints = [field.help_text, getattr(field, "hint", "")]
            if self.form.is_bound and isinstance(widget, forms.PasswordInput):
                hints.append("It is never sent back, so type it again.")
            is_tick = isinstance(widget, forms.CheckboxInput)
            rows.append(
                {
                    "field": bound,
                    "is_tick": is_tick,
                    "is_optional": not (field.required or field.disabled or is_tick),
                }
            )
            texts = (conditional_escape(each) for each in hints if each)
            bound.help_text = SafeString(" ".join(texts))
        return rows

    @property
    def typed(self) -> list[tuple[str, str]]:
        """What was sent, by its labels and without secrets, for where the form cannot be shown."""
        data: Any = self.form.data
        return [
            (str(bound.label), text)
            for bound in self.form.visible_fields()
            if not isinstance(bound.field.widget, forms.PasswordInput)
            and (text := ", ".join(data.getlist(bound.html_name)))
        ]

    @property
    def general_errors(self) -> list[str]:
        """Those that have no visible field to stand beside."""
        hidden = (f"{f.label}: {text}" for f in self.form.hidden_fields() for text in f.errors)
        return [*map(str, self.form.non_field_errors()), *hidden]

    def given(self) -> Mapping[str, Any] | None:
        """What to ask the engine with, or None if the fields have errors."""
        if not self.form.is_valid():
            return None
        if self.action.form:  # The engine runs it again, with the subject locked.
            data: Any = self.form.data
            start = self.form.add_prefix("")
            own = {k.removeprefix(start): v for k, v in data.lists() if k.startswith(start)}
            return own_forms.Typed(own)
        cleaned = self.form.cleaned_data.items()
        given = {name: value for name, value in cleaned if value not in (None, "", [])}
        for each in self.action.spec.arguments:
            try:
                arguments.parse([each], {each.name: given.get(each.name)})
            except BadArguments as error:
                text = NOT_VALID if each.secret else error.detail
                self._add_error(each.name, text)
        return None if self.form.errors else given

    def place(self, error: TicketError) -> bool:
        """Put an error beside the fields that it is about. False if it is about none."""
        for name, texts in error.fields.items():
            for text in texts:
                self._add_error(name, text)
        return bool(error.fields)

    def overlook_errors(self) -> None:
        """Show what was typed, and nothing of what is wrong with it."""
        self.form.errors.clear()

    def _add_error(self, name: str, text: str) -> None:
        if name not in self.form.fields:
            self.form.add_error(NON_FIELD_ERRORS, text)
            return
        # The engine's sentences begin with the argument's name, which people do not know it by.
        text = text.removeprefix(f"{name}: ")
        if text.startswith(f"{name} "):
            text = f"This{text.removeprefix(name)}"
        self.form.add_error(name, text)


def _make(
    action: DeclaredAction, ticket: Ticket | None, user: Any, data: QueryDict | None
) -> forms.BaseForm:
    form = forms.Form(data)
    if action.form is None:
        form.fields = {each.name: field_for(each) for each in action.spec.arguments}
        return form
    subjects = registry.get(ticket.type).subjects if ticket else None
    subject = None if subjects is None else subjects.filter(ticket=ticket).first()
    if subjects is not None and subject is None:
        return form  # The engine will say that the subject is gone.
    return own_forms.make(action.form, data, ticket, subject, user)
