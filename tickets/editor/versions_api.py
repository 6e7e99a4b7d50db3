"""The editor's routes for a queue's history, and for going back in it. They are no public API."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from msgspec import Struct

from tickets.diagnosis import words
from tickets.editor import reverting_dialogs
from tickets.editor.access import DRAFT, PUBLISH, author, body, route
from tickets.editor.api import Comment
from tickets.models import Note, Version
from tickets.publishing import drafts, reverting, versions
from tickets.publishing.obstacles import as_error


class _Choice(Struct):
    number: drafts.Id


class _Withdrawal(Struct, kw_only=True):
    active: drafts.Id | None
    """The number of the version that the dialog showed as active."""
    note: Comment = ""


class _Rollback(_Withdrawal):
    number: drafts.Id


@route("POST", PUBLISH)
def preview_rollback(request: HttpRequest, queue: str) -> Any:
    return reverting_dialogs.rollback(versions.numbered(queue, body(request, _Choice).number))


@route("POST", PUBLISH)
def roll_back(request: HttpRequest, queue: str) -> Any:
    asked = body(request, _Rollback)
    version, who = versions.numbered(queue, asked.number), author(request)
    if obstacles := reverting.roll_back(version, author=who, note=asked.note, seen=asked.active):
        raise as_error(obstacles[0])
    return drafts.shown(queue)


@route("GET", PUBLISH)
def preview_withdrawal(request: HttpRequest, queue: str) -> Any:
    return reverting_dialogs.withdrawal(queue)


@route("POST", PUBLISH)
def withdraw(request: HttpRequest, queue: str) -> Any:
    asked, who = body(request, _Withdrawal), author(request)
    if obstacles := reverting.withdraw(queue, author=who, note=asked.note, seen=asked.active):
        raise as_error(obstacles[0])
    return drafts.shown(queue)


@route("GET", DRAFT, PUBLISH)
def history(request: HttpRequest, queue: str) -> Any:
    active, may_withdraw = versions.active(queue), reverting.may_withdraw(queue)
    companions = versions.companions(queue)
    return [
        _reversal(each)
        if isinstance(each, Note)
        else _published(each, active, may_withdraw, companions.get(each.number, []))
        for each in versions.history(queue)
    ]


def _published(
    version: Version, active: Version | None, may_withdraw: bool, together: list[Version]
) -> dict[str, Any]:
    return {
        "kind": "publish",
        "number": version.number,
        "credit": version.credit,
        "note": version.note,
        "together": words.listed(f"v{each.number} of {each.queue_id}" for each in together),
        "at": words.clock(version.created_at),
        "active": version == active,
        "withdrawable": version == active and may_withdraw,
        "url": reverse("tickets:editor:version", args=[version.pk]),
        "exportUrl": reverse("tickets:editor:export-version", args=[version.pk]),
    }


def _reversal(note: Note) -> dict[str, Any]:
    return {
        "kind": note.action,
        "number": note.arguments["version"],
        "credit": f"by {note.actor}",
        "note": note.text,
        "at": words.clock(note.at),
    }
