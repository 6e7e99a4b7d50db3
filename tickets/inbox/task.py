"""One task: its page, and what is posted from it."""

from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse

from tickets import engine, forms
from tickets.engine.tasks import people
from tickets.engine.tasks.titles import MAX_TITLE
from tickets.engine.users import name_of
from tickets.inbox import access, changes, pages, unsent
from tickets.models import Ticket
from tickets.worklist import Detail, Worklist


def _rescue(request: HttpRequest, pk: int) -> HttpResponse | None:
    if not request.user.is_authenticated:
        return unsent.keep(request, pk)
    # A new login, as in another tab, voids the CSRF tokens of the pages from before it.
    form = unsent.restore(request.user, pk, request.POST, "This page was out of date")
    return _show(request, pk, form) if form else None


@access.page(posts=True, rescue=_rescue)
def page(request: HttpRequest, pk: int) -> HttpResponse:
    if request.method != "POST":
        return _show(request, pk, unsent.take(request, pk))
    if (ticket := changes.ticket_for(request, pk)) is None:
        return pages.missing(request)
    match request.POST.get("change"):
        case None:
            return _act(request, ticket)
        case "claim":
            return changes.make(
                request,
                ticket,
                lambda stay, _: engine.claim(pk, by=request.user, stay=stay),
                done="You have claimed this task.",
                not_done="You did not get this task.",
                stays=True,
            )
        case "release":
            return changes.make(
                request,
                ticket,
                lambda stay, seen: engine.release(pk, by=request.user, stay=stay, revision=seen),
                done=f"Task {pk} is released, for anyone in its groups to claim.",
                not_done=f"Task {pk} was not released.",
            )
    raise BadRequest("The form asks for no change that a task knows.")


def _act(request: HttpRequest, ticket: Ticket) -> HttpResponse:
    result = forms.submit(request, ticket)
    if not result.done:
        return _show(request, ticket.pk, result.form)
    address = pages.url("task", ticket.pk) if pages.find(request, ticket.pk) else pages.url("home")
    return pages.tell(request, address, "good", result.message, leads_on=True)


def _show(request: HttpRequest, pk: int, returned: forms.TicketForm | None) -> HttpResponse:
    """`returned` was sent and did nothing. It is shown whatever became of the task."""
    task = pages.find(request, pk)
    context: dict[str, Any] = {"task": task, "returned": returned}
    if task is None and returned is None:
        return pages.missing(request)
    context["has_next"] = Worklist(request.user).next(pk) is not None
    if task is None or task.item.done:
        # As the form was served, since the user may not read what it is called now.
        context["task_title"] = request.POST.get("task_title", "")[:MAX_TITLE]
        # A developer's form is made from the subject as it is now, which the user may not read.
        context["only_typed"] = bool(returned and returned.action.form and not returned.can_send)
        return pages.render(request, "unsent" if returned else "done", context | {"pk": pk})
    if returned and returned.obstacle and task.item.assignee and not task.item.is_mine:
        returned.problem += f" {name_of(task.item.assignee)} has this task."
    context |= {"pk": pk, "forms": _forms(request, task, returned), **changes.seen(request, task)}
    context["task_title"] = task.item.title
    context["offers_assign"] = task.may_assign and _has_others(task)
    if not (task.actions or task.after_claim):
        context["obstacle"] = _obstacle(request, task)
    return pages.render(request, "task", context)


def _has_others(task: Detail) -> bool:
    """Someone who does not have the task could, or may be found by a search."""
    found = engine.assignable(task.item.ticket, limit=2 if task.item.assignee else 1)
    return not found.complete or any(user != task.item.assignee for user in found.users)


def _obstacle(request: HttpRequest, task: Detail) -> str:
    if task.item.subject is None:
        return "Its data is gone, or cannot be read."
    return f"You {people.obstacle(request.user, task.item.ticket, you=True)}."


def _forms(
    request: HttpRequest, task: Detail, returned: forms.TicketForm | None
) -> list[forms.TicketForm]:
    """In their declared order, so that no button takes another's place after an error."""
    found = [
        returned
        if returned and returned.action is action
        else forms.form_for(task.item.ticket, action, request.user)
        for action in task.actions
    ]
    return [returned, *found] if returned and returned not in found else found
