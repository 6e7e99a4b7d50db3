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

PERMISSION = controls.PERMISSIONS["set-aside"]
MOST = 500
"""The most events that are listed. Those that the engine posts have no limit of their own."""


@dataclass(frozen=True)
class Row:
    """One waiting event, or all those of one name."""

    title: str
    detail: str
    ids: str
    button: str


def listing(ticket: Ticket) -> list[Row]:
    by_name: dict[str, list[Event]] = defaultdict(list)
    for event in events.waiting(ticket, timezone.now()).order_by("pk")[:MOST]:
        by_name[event.name].append(event)
    rows = []
    # The rarer names come first, so that a flood hides nothing.
    for name, alike in sorted(by_name.items(), key=lambda each: len(each[1])):
        if len(alike) > 1:
            ids = ",".join(str(event.pk) for event in alike)
            rows.append(Row(f"{len(alike)} events {name}", "", ids, "Set all aside"))
        for event in alike:
            payload = msgspec.json.encode(shown_payload(ticket.type, name, event.payload)).decode()
            detail = f"{words.clock(event.at)} {Truncator(payload).chars(120)}"
            rows.append(Row(f"{name} (id {event.sender_id})", detail, str(event.pk), "Set aside"))
    return rows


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
