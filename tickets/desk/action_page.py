"""The page on which staff fill in an action's form, for one ticket or for many."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from tickets.declaring import own_forms
from tickets.desk import forecasts, operations
from tickets.desk.base import Page
from tickets.desk.operations import Operation
from tickets.desk.refusals import Unusable
from tickets.errors import TicketError
from tickets.forms import ActionForm, TicketForm, submitting
from tickets.models import Ticket

OPENS = "form_of"
"""The name of a button that leads here. Its value is the operation's id."""
FILLED = "filled"
"""In the POST of this page's own form."""


@dataclass
class ActionPage:
    admin: Page
    request: HttpRequest
    operation: Operation
    stays: Mapping[int, int]
    """Each ticket with the stay that the person saw."""
    title: str
    back: str

    def __post_init__(self) -> None:
        self.tickets = list(Ticket.objects.filter(pk__in=self.stays))
        if len({ticket.type for ticket in self.tickets}) != 1:
            raise Unusable("Choose tickets of one type for this form.")
        # In a list of several types, the operation may be another type's of the same name.
        allowed = operations.operations_for(self.request.user, operations.types_of(self.tickets[0]))
        own = allowed.get(self.operation.id)
        if not (own and own.action):
            raise Unusable(f"“{self.operation.label}” is not yours to do for this type of ticket.")
        self.operation, self.action = own, own.action
        self.is_bulk = len(self.tickets) > 1
        if self.is_bulk and own.action.form and own_forms.is_for_one_ticket(own.action.form):
            raise Unusable(f"“{own.label}” is for one ticket at a time.")

    def ask(self, counts: Any = ()) -> HttpResponse:
        """The empty form, but for a reason that was typed before its button was pressed."""
        form = self._form(None)
        reason = self.request.POST.get("reason", "")
        if reason and "reason" in form.form.fields:
            form.form.initial["reason"], reason = reason, ""
        if isinstance(form, TicketForm):
            submitting.warn(form, self.stays[form.ticket.pk])
        return self._render(form, counts=counts, unused_reason=reason)

    def carry_out(self, names: Mapping[int, str]) -> HttpResponse:
        submitting.hide_from_error_reports(self.request)
        form = self._form(self.request.POST)
        if not isinstance(form, TicketForm):
            return self._carry_out_many(form, names)
        user, pk = self.request.user, form.ticket.pk
        asks = forecasts.FIELD in self.request.POST and not form.obstacle
        if asks and (given := form.given()) is not None:
            news = forecasts.surprise(self.operation, self.stays, user, arguments=given)
            if news:
                return self._render(form, forecast=news, ask_first=False)
        if not submitting.carry_out(form, self.stays[pk]).done:
            return self._render(form)
        operations.tell(self.request, self.operation, [names[pk]], [None])
        return HttpResponseRedirect(self.back)

    def _carry_out_many(self, form: ActionForm, names: Mapping[int, str]) -> HttpResponse:
        """The form comes back for those that were not done."""
        if (given := form.given()) is None:
            form.problem = submitting.CORRECT
            return self._render(form)
        outcomes = self.operation.call(self.stays, self.request.user, given)
        operations.tell(self.request, self.operation, [names[pk] for pk in self.stays], outcomes)
        pairs = zip(self.stays.items(), outcomes, strict=True)
        left = dict(stay for stay, outcome in pairs if isinstance(outcome, TicketError))
        if not left:
            return HttpResponseRedirect(self.back)
        title = f"{self.operation.label}: the {len(left)} that it was not done for"
        return replace(self, stays=left, title=title)._render(form)

    def _form(self, data: Any) -> ActionForm:
        if self.is_bulk:
            return ActionForm(self.action, None, self.request.user, data)
        return TicketForm(self.action, self.tickets[0], self.request.user, data)

    def _render(self, form: ActionForm, **more: Any) -> HttpResponse:
        stays = self.stays
        if isinstance(form, TicketForm) and form.problem:  # It tells of any move.
            stays = {form.ticket.pk: form.ticket.stay}
        desk = {
            "operation": self.operation,
            "stays": operations.encode_stays(stays.items()),
            "operate_url": self.admin._url("operate"),
            "back": self.back,
            "is_bulk": self.is_bulk,
            "ask_first": forecasts.FIELD in self.request.POST,
        }
        return self.admin.render(
            self.request, "action.html", title=self.title, form=form, desk=desk | more
        )
