"""What staff can do from the desk, to one ticket or to many."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from blocks.contract import CANCEL
from tickets.declaring import registry
from tickets.declaring.actions import DeclaredAction
from tickets.declaring.arguments import MAX_TEXT
from tickets.declaring.types import TicketType
from tickets.diagnosis import words
from tickets.engine import actions, admission, controls, orphans, performing
from tickets.engine.actors import Actor
from tickets.engine.delays import Later
from tickets.engine.tasks.rights import Rights
from tickets.errors import Refused, Stale, TicketError
from tickets.forms.submitting import what_moved
from tickets.models import Ticket

MAX_BULK = 500
NAMED_IN_A_MESSAGE = 5

HELP = {
    "recheck": "Have the handler look at it now. That shortens no wait.",
    "pause": "Keep handlers from it, until it is resumed.",
    "resume": "Let handlers look at it again.",
    "cancel": "Have its handler cancel it, and its children.",
    "retry-call": "Make the call that has failed again, without waiting for a retry.",
    "use-answer": "Go on with the answer to the earlier arguments.",
    "end-pause": "Call it again, sooner than it asked.",
    "note": "Write in its timeline.",
}

# A button that only sets a handler going must not say "done": the handler may yet fail, and may
# have done so by the time that the message is read.
DONE = "done for {}."
SEE = "Its diagnosis tells how that went."
ASKED = {
    "recheck": f"asked for {{}}. Its handler will look as soon as a worker is free. {SEE}",
    "retry-call": f"asked for {{}}. The call will be tried as soon as a worker is free. {SEE}",
    "use-answer": f"asked for {{}}. Its handler will use that answer at its next look. {SEE}",
    "cancel": f"asked for {{}}. It is up to its handler to cancel it. {SEE}",
    "end-pause": f"ended for {{}}. The call will be tried in its turn. {SEE}",
}


@dataclass(frozen=True)
class Operation:
    """One of the engine's controls, or an action that people may call."""

    name: str
    label: str
    help: str
    action: DeclaredAction | None = None
    success: str = DONE
    """What is said when it has been applied, with a place for the tickets' names."""

    @property
    def id(self) -> str:
        return f"action-{self.name}" if self.action else self.name

    @property
    def takes_reason_alone(self) -> bool:
        """Its button can act at once, with the reason that is typed above it."""
        if not self.action:
            return True
        declared = self.action.spec.arguments
        needed = [each for each in declared if each.name == "reason" or not each.optional]
        if self.action.form or [each.name for each in needed] != ["reason"]:
            return False
        return needed[0].type == "text" and not (needed[0].values or needed[0].secret)

    @property
    def has_form(self) -> bool:
        """It has a page of its own, on which to give its arguments."""
        if not self.action:
            return False
        return len(self.action.spec.arguments) > 1 or not self.takes_reason_alone

    def applies(self, ticket: Ticket, now: datetime) -> bool:
        if self.action and self.action.for_orphans:
            return orphans.is_orphan(ticket)
        if self.action:
            return ticket.status in self.action.spec.sources and not ticket.erased_at
        return controls.applies(self.name, ticket, now)

    def run(self, stays: Mapping[int, int], user: Any, reason: str) -> Sequence[object]:
        """For each ticket, a `TicketError` if it was not done."""
        if not self.action:
            return controls.control(self.name, stays, Actor.of(user), reason)
        return self.call(stays, user, {"reason": reason})

    def call(
        self, stays: Mapping[int, int], user: Any, given: Mapping[str, Any]
    ) -> Sequence[object]:
        """As `run`, for an action with any arguments."""
        requests = [
            admission.Request(pk, self.name, given, stay=stay) for pk, stay in stays.items()
        ]
        outcomes = actions.perform(requests, Actor.of(user))
        if len(requests) == 1 and isinstance(stale := outcomes[0], Stale):
            [(pk, stay)] = stays.items()
            return [Stale(stale.code, f"{stale.detail} {what_moved(pk, stay, user)}".strip())]
        return [
            Refused("unchanged", each.unchanged)
            if isinstance(each, performing.Done) and each.unchanged
            else each
            for each in outcomes
        ]

    def objection(self, ticket: Ticket, user: Any) -> str:
        """Why the action's rule keeps this user from this ticket, if it does."""
        error = self.action and Rights(user).objection(self.action, ticket)
        return error.detail if error else ""

    def kept_from(self, user: Any, tickets: Collection[int]) -> list[Ticket]:
        """Those of the tickets from which the action's rule keeps the user."""
        found: list[Ticket] = []
        for ticket_type in registry.types() if self.action else ():
            action = ticket_type.actions.get(self.name)
            if action and action.rule is not None:
                names = registry.names(ticket_type.name).every("status", *action.spec.sources)
                rows = Ticket.objects.filter(pk__in=tickets, type=ticket_type.name)
                fits = Rights(user).fits(action.rule, ticket_type)
                found += rows.filter(~fits, status__in=names).order_by("pk")
        return found


def operations_for(user: Any, types: Sequence[TicketType]) -> dict[str, Operation]:
    useless = set()
    if not any(CANCEL in each.events for each in types):
        useless.add("cancel")
    if not any(each.operations for each in types):
        useless |= {"retry-call", "use-answer", "end-pause"}
    found = [
        Operation(name, label, HELP[name], success=ASKED.get(name, DONE))
        for name, label in controls.LABELS.items()
        if user.has_perm(controls.PERMISSIONS[name]) and name not in useless
    ]
    for owner, action in ((each, action) for each in types for action in each.actions.values()):
        spec = action.spec
        if action.permission and user.has_perm(action.permission):
            success = _success(owner, action)
            found.append(Operation(spec.name, action.label, spec.help, action, success))
    if user.has_perm(orphans.PERMISSION):
        for name, ending in (pair for each in types for pair in orphans.endings(each).items()):
            found.append(
                Operation(name, f"Abandon as {ending.spec.target}", ending.spec.help, ending)
            )
    return {operation.id: operation for operation in found}


def _success(ticket_type: TicketType, action: DeclaredAction) -> str:
    target = action.spec.target
    if action.reopens:
        return f"reopened {{}}. Its handler will go on from where it failed. {SEE}"
    if target and ticket_type.statuses[target].handled and not ticket_type.is_finished(target):
        return f"moved {{}} to {target}. Its handler will go on from there. {SEE}"
    return DONE


def encode_stays(stays: Iterable[tuple[int, int]]) -> str:
    return ",".join(f"{pk}:{stay}" for pk, stay in stays)


class TicketsForm(forms.Form):
    # Each ticket with the stay that the person saw, so that one that has moved since is spared.
    tickets = forms.RegexField(
        rf"^[0-9]{{1,18}}:[0-9]{{1,9}}(,[0-9]{{1,18}}:[0-9]{{1,9}}){{0,{MAX_BULK - 1}}}\Z"
    )

    def clean_tickets(self) -> dict[int, int]:
        pairs = (pair.split(":") for pair in self.cleaned_data["tickets"].split(","))
        return {int(pk): int(stay) for pk, stay in pairs}


class OperationForm(TicketsForm):
    reason = forms.CharField(max_length=MAX_TEXT)


def tell(
    request: HttpRequest, operation: Operation, names: Sequence[str], outcomes: Sequence[object]
) -> None:
    """One message for those that were done, and one for each reason why others were not."""
    groups: dict[str | Later, list[str]] = defaultdict(list)
    for name, outcome in zip(names, outcomes, strict=True):
        why_not: str | Later = outcome.detail if isinstance(outcome, TicketError) else ""
        groups[outcome if isinstance(outcome, Later) else why_not].append(name)
    for why_not, group in groups.items():
        named, more = group[:NAMED_IN_A_MESSAGE], len(group) - NAMED_IN_A_MESSAGE
        whom = words.listed(named + [f"{more} more"] * (more > 0))
        if isinstance(why_not, Later):
            messages.info(request, f"{operation.label}: asked for {whom}. {why_not.detail}")
        elif why_not:
            messages.warning(request, f"{operation.label}: not done for {whom}. {why_not}")
        else:
            messages.success(request, f"{operation.label}: {operation.success.format(whom)}")


def tell_invalid(request: HttpRequest, form: forms.Form) -> None:
    problems = (f"{name}: {errors[0]}" for name, errors in form.errors.items())
    messages.error(request, f"Nothing was changed. {' '.join(problems).capitalize()}")


def types_of(ticket: Ticket) -> list[TicketType]:
    ticket_type = registry.find(ticket.type)
    return [ticket_type] if ticket_type else []
