"""The routes of replay and of pinned examples. Like the others, they are no public API."""

from typing import Any

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse
from msgspec import Struct

from handlers.simulation import run_apart
from tickets.declaring import registry
from tickets.editor import examples
from tickets.editor.access import DRAFT, PUBLISH, body, require, route
from tickets.editor.checking import compile_for
from tickets.editor.publishing import Proposal
from tickets.engine.actors import Actor
from tickets.models import Pass
from tickets.simulation import replay
from tickets.simulation.replay.reports import TITLES, report

_LINKS = 30


class _Step(Struct):
    workspace: str
    state: replay.Replay | None = None


@route("POST", DRAFT, PUBLISH)
def replay_step(request: HttpRequest, queue: str) -> Any:
    """One chunk. The page sends `state` back until `report` comes."""
    _require_ticket_data(request)
    step = body(request, _Step)
    compile_for(queue, step.workspace)
    state = step.state or replay.begin(queue)
    replay.advance(state, queue, step.workspace, run_apart)
    if state.done < state.total:
        return {"state": state, "done": state.done, "total": state.total}
    found = report(queue, state)
    changes = [
        {
            "title": TITLES[each.source],
            "verdict": each.verdict,
            "summary": each.summary,
            "links": [{"id": pk, "url": _ticket_url(pk)} for pk in each.tickets[:_LINKS]],
            "others": each.tickets[_LINKS:],
        }
        for each in found.changes
    ]
    return {"report": {"summary": found.summary, "changes": changes, "notes": found.notes}}


@route("POST", DRAFT, PUBLISH)
def check_examples(request: HttpRequest, queue: str) -> Any:
    return examples.checked(queue, body(request, Proposal).workspace)


@route("POST", DRAFT)
def pin_trial(request: HttpRequest, queue: str) -> Any:
    return examples.of_trial(queue, body(request, examples.PinnedTrial))


@route("POST", DRAFT)
def pin_pass(request: HttpRequest, pk: int) -> Any:
    _require_ticket_data(request)
    row = get_object_or_404(Pass, pk=pk)
    if row.version.queue_id not in registry.queues():
        raise Http404("Its status can no longer have a handler.")
    examples.pin_pass(row, body(request, examples.PinnedPass).name, Actor.of(request.user).name)
    return {}


def _require_ticket_data(request: HttpRequest) -> None:
    """Even counts would tell it, since a draft can ask anything of a context."""
    require(request, "tickets.view_ticket")
    require(request, "tickets.view_pass")


def _ticket_url(pk: int) -> str:
    return reverse("admin:tickets_ticket_change", args=[pk])
