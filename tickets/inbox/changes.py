"""Claiming, releasing and reassigning from a page, which may be out of date when it is sent."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse

from tickets import forms
from tickets.errors import TicketError
from tickets.forms.submitting import proof, what_moved
from tickets.inbox import pages
from tickets.models import Ticket
from tickets.worklist import Detail


def seen(request: HttpRequest, task: Detail) -> dict[str, Any]:
    """The context of `seen.html`, with which a form says what its page showed."""
    ticket = task.item.ticket
    inputs = {"stay": ticket.stay, "revision": task.item.revision}
    return {"seen": inputs | {"shown": proof(ticket, request.user)}}


def ticket_for(request: HttpRequest, pk: int) -> Ticket | None:
    """The ticket of a POST, if the user sees its task, or did when the form was served."""
    if forms.was_shown(request, pk):
        return Ticket.objects.filter(pk=pk).first()
    if (task := pages.find(request, pk)) is None or task.item.done:
        return None
    # A form comes back with its fields, which those who may not call its action must not see.
    if request.POST.get("action") not in (None, *(each.spec.name for each in task.actions)):
        raise PermissionDenied
    return task.item.ticket


def make(
    request: HttpRequest,
    ticket: Ticket,
    change: Callable[[int, int], None],
    *,
    done: str,
    not_done: str,
    stays: bool = False,
) -> HttpResponse:
    """Call `change(stay, revision)`, and say how it went. Success leads to the list, unless the
    user `stays` with the task."""
    stay, revision = _number(request, "stay"), _number(request, "revision")
    here, home = pages.url("task", ticket.pk), pages.url("home")
    try:
        change(stay, revision)
    except TicketError as error:
        why = "It is no longer in your inbox." if error.code == "not_found" else error.detail
        why = what_moved(ticket.pk, stay, request.user) or why
        address = here if pages.find(request, ticket.pk) else home
        return pages.tell(request, address, "error", f"{not_done} {why}", leads_on=True)
    return pages.tell(request, here if stays else home, "good", done)


def _number(request: HttpRequest, name: str) -> int:
    text = request.POST.get(name, "")
    if not (text.isdecimal() and len(text) < 10):
        raise BadRequest(f"The form has no {name}.")
    return int(text)
