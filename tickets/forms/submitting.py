"""Serving an action's form for one ticket, and carrying it out once."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from django.core import signing
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, QueryDict
from django.utils import timezone
from django.utils.functional import cached_property

from tickets.declaring import registry
from tickets.declaring.actions import DeclaredAction
from tickets.diagnosis import words
from tickets.engine import actions, admission, performing
from tickets.engine.actors import Actor
from tickets.engine.tasks import refusing
from tickets.engine.users import name_of, named
from tickets.errors import Forbidden, Stale, TicketError
from tickets.forms import once
from tickets.forms.action_form import ActionForm
from tickets.models import Receipt, Ticket
from tickets.models.receipts import KEPT

CORRECT = "Nothing was changed. Correct what is marked below."


class TicketForm(ActionForm):
    """An action's form for one ticket. `usher/forms/form.html` renders it."""

    def __init__(
        self, action: DeclaredAction, ticket: Ticket, user: Any, data: QueryDict | None = None
    ) -> None:
        super().__init__(action, ticket, user, data)
        self.ticket, self.user = ticket, user
        self.mark = (data and data.get(once.FIELD)) or once.new_mark()

    @cached_property
    def obstacle(self) -> TicketError | None:
        """Why the user cannot call the action on the ticket as it is, whatever they type."""
        try:
            Actor.of(self.user).check(self.action)
        except Forbidden as error:
            return error
        if self.ticket.status not in self.action.spec.sources:
            return Stale("wrong_status", f"“{self.action.label}” does not apply to it now.")
        return refusing.objection(self.user, self.action, self.ticket)

    @property
    def can_send(self) -> bool:
        """If not, a form that came back is shown only so that what was typed can be copied."""
        return not (self.problem and self.obstacle)

    @property
    def shown(self) -> str:
        """The proof for `was_shown`."""
        return proof(self.ticket, self.user, self.action.spec.name)


@dataclass(frozen=True)
class Result:
    done: bool
    """The action was carried out: now or, if `repeated`, when the form was first sent."""
    message: str
    """What happened, in whole sentences."""
    form: TicketForm
    """With what was typed, its errors and its `problem`. Show it again unless `done`."""
    repeated: bool = False


def form_for(ticket: Ticket, action: DeclaredAction, user: Any) -> TicketForm:
    return TicketForm(action, ticket, user)


def was_shown(request: HttpRequest, ticket_id: int) -> bool:
    """Whether this POST is of a form that this user was served for this ticket.

    A ticket that has moved, by this very form or by someone else, may be out of the user's sight by
    now. They may still `submit`, to be told what happened.
    """
    return served_to(request.POST, ticket_id) == str(request.user.pk)


def proof(ticket: Ticket, user: Any, action: str = "") -> str:
    """The value of a form's input `shown`. A form that claims or assigns has no action."""
    return _signer(ticket.pk).sign(f"{action} {ticket.stay} {user.pk}")


def served_to(data: QueryDict, ticket_id: int) -> str | None:
    """The primary key of the user who was served this form, who may be logged out by now."""
    try:
        signed = _signer(ticket_id).unsign(data.get("shown", ""), KEPT)
    except signing.BadSignature:
        return None
    action, stay, user = signed.split(" ", 2)
    return user if (action, stay) == (data.get("action", ""), data.get("stay")) else None


def submit(request: HttpRequest, ticket: Ticket) -> Result:
    """Carry out the posted `form.html`, once, as the request's user.

    The caller checks that the user may see the ticket, or else `was_shown`. Raises `BadRequest`
    for a POST that no such form makes.
    """
    name = registry.names(ticket.type).of("action", request.POST.get("action", ""))
    ticket_type, stay = registry.find(ticket.type), request.POST.get("stay", "")
    action = ticket_type.actions.get(name) if ticket_type else None
    if not (action and stay.isascii() and stay.isdecimal() and len(stay) < 10):
        raise BadRequest("The form names no action of this ticket, or no stay.")
    hide_from_error_reports(request)
    form = TicketForm(action, ticket, request.user, request.POST)
    # The choices of a developer's form may tell more of the subject than the user may see.
    if action.form and form.obstacle and not was_shown(request, ticket.pk):
        raise PermissionDenied
    attempt = partial(carry_out, form, int(stay))

    if not once.is_marked(request):
        return attempt()
    sending = once.Sending(request)
    if earlier := sending.begin():
        text = once.answer_to_repeat(earlier)
        if earlier.state == Receipt.State.DONE:
            return Result(True, f"{_success(action)} {text}", form, repeated=True)
        form.problem = text
        return Result(False, text, form, repeated=True)
    return sending.carry_out(attempt, lambda result: Receipt.State.DONE if result.done else None)


def carry_out(form: TicketForm, stay: int) -> Result:
    """Call a bound form's action, if the ticket is still in the stay that the person saw."""
    ticket, action = form.ticket, form.action
    outcome: performing.Outcome | None = Stale("stale") if stay != ticket.stay else form.obstacle
    if outcome is None and (given := form.given()) is not None:
        request = admission.Request(ticket.pk, action.spec.name, given, stay=stay)
        [outcome] = actions.perform([request], Actor.of(form.user))
    if isinstance(outcome, performing.Done) and not outcome.unchanged:
        return Result(True, _success(action), form)
    if isinstance(outcome, Stale | Forbidden):
        # Errors in its fields would be beside the point, and the ticket may be out of date.
        form.ticket = Ticket.objects.filter(pk=ticket.pk).first() or ticket
        vars(form).pop("obstacle", None)
        form.overlook_errors()
    if isinstance(outcome, performing.Done):
        form.problem = f"Nothing was changed. {outcome.unchanged}"
    elif outcome is None or form.place(outcome):
        form.problem = CORRECT
    else:
        moved = what_moved(ticket.pk, stay, form.user) if isinstance(outcome, Stale) else ""
        form.problem = f"“{action.label}” was not done. {moved or outcome.detail}"
    return Result(False, form.problem, form)


def warn(form: TicketForm, stay: int) -> None:
    """Have an empty form say what has changed since the person saw the ticket in that stay."""
    obstacle = form.obstacle.detail if form.obstacle else ""
    moved = what_moved(form.ticket.pk, stay, form.user) if stay != form.ticket.stay else ""
    form.problem = moved or obstacle


def what_moved(ticket_id: int, stay: int, user: Any) -> str:
    """Who ended that stay, and how; or empty if it has not ended."""
    ticket = Ticket.objects.filter(pk=ticket_id).first()
    move = ticket and ticket.moves.filter(stay=stay + 1).first()
    if not (ticket and move):
        return ""
    kind, _, name = move.actor.partition(":")
    if move.actor == Actor.of(user).name:
        who = "you"
    elif kind == "user":
        who = next(map(name_of, named([name])), name)
    else:
        who = "its handler" if kind == "key" else "the application"
    target = words.as_label(registry.names(ticket.type).of("status", move.target))
    # Not a time of day, which would be in the project's zone on a page that is in the reader's.
    ago = words.span(move.at, timezone.now())
    further = " It has moved on since." if ticket.stay > move.stay else ""
    return f"Meanwhile {who} moved it to “{target}”, {ago} ago.{further}"


def hide_from_error_reports(request: HttpRequest) -> None:
    """As Django's `sensitive_post_parameters` does, since a field may be a secret."""
    request.sensitive_post_parameters = "__ALL__"  # type: ignore[attr-defined]


def _success(action: DeclaredAction) -> str:
    return f"“{action.label}” is done."


def _signer(ticket_id: int) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"usher.forms:{ticket_id}")
