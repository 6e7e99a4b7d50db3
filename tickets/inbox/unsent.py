"""A form that is sent without a valid login is not carried out, and is not lost.

It waits in the session, which Django keeps through a login, and comes back filled in for the user
to whom it was served. Only a form with that proof is kept, so a stranger can store nothing.
"""

from typing import Any

from django.contrib.auth import get_user_model
from django.contrib.auth.views import redirect_to_login
from django.forms import PasswordInput
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils import timezone

from tickets import forms
from tickets.declaring import registry
from tickets.forms.submitting import hide_from_error_reports, served_to, what_moved
from tickets.inbox import pages
from tickets.models import Ticket

KEPT_SECONDS = 3600


def keep(request: HttpRequest, pk: int) -> HttpResponse | None:
    """The page also shows what was typed, since a project's login may begin a new session."""
    owner = served_to(request.POST, pk)
    user = owner and get_user_model()._default_manager.filter(pk=owner).first()
    if not (user and (form := _bound(user, pk, request.POST))):
        return None
    hide_from_error_reports(request)
    data = request.POST.copy()
    for field in form.form.visible_fields():
        if isinstance(field.field.widget, PasswordInput):
            data.pop(field.html_name, None)
    until = timezone.now().timestamp() + KEPT_SECONDS
    request.session[_key(pk)] = {"data": data.urlencode(), "until": until}
    login_url = redirect_to_login(pages.url("task", pk)).url
    context = {"label": form.action.label, "typed": form.typed, "login_url": login_url}
    return pages.render(request, "logged_out", context, status=403)


def take(request: HttpRequest, pk: int) -> forms.TicketForm | None:
    """The form that `keep` kept. It is given once."""
    kept = request.session.pop(_key(pk), None)
    if not kept or kept["until"] < timezone.now().timestamp():
        return None
    return restore(request.user, pk, QueryDict(kept["data"]), "Your login had expired")


def restore(user: Any, pk: int, data: QueryDict, cause: str) -> forms.TicketForm | None:
    """The form as it was filled in, if it was served to this user."""
    if served_to(data, pk) != str(user.pk) or not (form := _bound(user, pk, data)):
        return None
    form.overlook_errors()
    moved = what_moved(pk, int(data.get("stay", "")), user)
    advice = form.obstacle.detail if form.obstacle else "Check it, and send it again."
    form.problem = f"{cause}, so “{form.action.label}” was not done. {moved} {advice}"
    return form


def _bound(user: Any, pk: int, data: QueryDict) -> forms.TicketForm | None:
    ticket = Ticket.objects.filter(pk=pk).first()
    if not (ticket and (ticket_type := registry.find(ticket.type))):
        return None
    name = registry.names(ticket.type).of("action", data.get("action", ""))
    action = ticket_type.actions.get(name)
    return forms.TicketForm(action, ticket, user, data) if action else None


def _key(pk: int) -> str:
    return f"usher_inbox_unsent_{pk}"
