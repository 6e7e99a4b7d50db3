from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from backend.examples.accounts.models import EmailChange, Notice, SignUp
from tickets.admin import SubjectAdmin


@admin.register(SignUp, EmailChange, Notice)
class ReadOnlyDesk(SubjectAdmin):
    """Staff who could edit an address could have someone else's link sent to themselves."""

    def __init__(self, model: Any, admin_site: Any) -> None:
        super().__init__(model, admin_site)
        names = {SignUp: "Sign-up of {email}", EmailChange: "Change to {email}"}
        self.search_name = names.get(model, "")

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        return {
            SignUp: ["email", "nickname"],
            EmailChange: ["email", "account__email", "account__nickname"],
            Notice: ["subject", "account__email", "account__nickname"],
        }[self.model]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
