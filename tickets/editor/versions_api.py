"""The editor's routes for a queue's history, and for going back in it. They are no public API."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from msgspec import Struct

from tickets.diagnosis import words
from tickets.editor.access import DRAFT, PUBLISH, author, body, route
from tickets.errors import TicketError
from tickets.models import Version
from tickets.publishing import drafts, reverting, service, versions


class _Rollback(Struct):
    number: drafts.Id
    active: drafts.Id | None


@route("POST", PUBLISH)
def roll_back(request: HttpRequest, queue: str) -> Any:
    asked = body(request, _Rollback)
    version = Version.objects.filter(queue=queue, number=asked.number).first()
    if version is None:
        raise TicketError("no_such_version", f"{queue} has no v{asked.number}.")
    if obstacles := reverting.roll_back(version, author=author(request), seen=asked.active):
        raise service.as_error(obstacles[0])
    return drafts.opened(queue)


@route("GET", DRAFT, PUBLISH)
def history(request: HttpRequest, queue: str) -> Any:
    active = versions.active(queue)
    return [
        {
            "number": version.number,
            "active": version == active,
            "author": version.author,
            "note": version.note,
            "at": words.clock(version.created_at),
            "url": reverse("tickets:editor:version", args=[version.pk]),
        }
        for version in versions.history(queue)
    ]
