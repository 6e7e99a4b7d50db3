from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from backend.examples.accounts.models import EmailChange, Notice, SignUp
from tickets.admin import SubjectAdmin


@admin.register(SignUp, EmailChange, Notice)
class ReadOnlyDesk(SubjectAdmin):
    """Staff who could edit an address could have someone else's link sent to themselves."""

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
