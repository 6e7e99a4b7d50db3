"""The inbox on a ticket's page, from which staff can set events aside."""

from collections import defaultdict
from dataclasses import dataclass

import msgspec
from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.utils import timezone
from django.utils.text import Truncator

from tickets.declaring.arguments import MAX_TEXT
from tickets.declaring.secrets import shown_payload
from tickets.diagnosis import words
from tickets.engine import controls, events
from tickets.engine.actors import Actor
from tickets.models import Event, Ticket

MOST = 500
"""The most events that are listed. Those that the engine posts have no limit of their own."""


@dataclass(frozen=True)
class Row:
    """One waiting event, or all those of one name."""

    title: str
    detail: str
    ids: str
    button: str


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    is_full: bool


def listing(ticket: Ticket) -> Listing:
    """The event that a failing pass took comes first. Then come the rarer names, so that a flood
    hides nothing."""
    now, by_name = timezone.now(), defaultdict(list)
    waiting = list(events.waiting(ticket, now).order_by("pk")[:MOST])
    for event in waiting:
        by_name[event.name].append(event)
    suspect = events.suspect(ticket, now) if waiting else None
    rows = [_row(ticket, suspect, ", which the failing pass took")] if suspect else []
    for name, alike in sorted(by_name.items(), key=lambda each: len(each[1])):
        if len(alike) > 1:
            ids = ",".join(str(event.pk) for event in alike)
            rows.append(Row(f"All {len(alike)} named {name}", "", ids, "Set all aside"))
        rows += (_row(ticket, event) for event in alike if event != suspect)
    return Listing(rows, is_full=len(waiting) >= events.MAX_WAITING)


def _row(ticket: Ticket, event: Event, remark: str = "") -> Row:
    payload = msgspec.json.encode(shown_payload(ticket.type, event.name, event.payload)).decode()
    detail = f"{words.clock(event.at)} {Truncator(payload).chars(120)}"
    return Row(f"{event.name} (id {event.sender_id}){remark}", detail, str(event.pk), "Set aside")


class SetAsideForm(forms.Form):
    ticket = forms.IntegerField(min_value=0, max_value=2**63 - 1)
    events = forms.RegexField(rf"^[0-9]{{1,18}}(,[0-9]{{1,18}}){{0,{MOST - 1}}}\Z")
    reason = forms.CharField(max_length=MAX_TEXT)

    def carry_out(self, request: HttpRequest) -> None:
        given = self.cleaned_data
        ids = {int(each) for each in given["events"].split(",")}
        done = controls.set_aside(given["ticket"], ids, Actor.of(request.user), given["reason"])
        if done:
            messages.success(request, f"Set aside: {words.count(done, 'event')}.")
        if gone := len(ids) - done:
            messages.warning(request, f"{words.count(gone, 'event')} had left the inbox already.")
