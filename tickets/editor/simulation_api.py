"""The editor's routes that ask what a draft would do. They are no public API."""

from typing import Any

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse
from msgspec import Struct
from msgspec.structs import asdict

from blocks.contract import split_queue
from codegen import Compiled
from handlers.record import Inputs
from tickets import simulation
from tickets.declaring import registry
from tickets.declaring.arguments import is_storable_time
from tickets.editor.access import DRAFT, PUBLISH, VIEW, author, body, require, route
from tickets.models import Pass
from tickets.publishing import drafts
from tickets.publishing.service import compile_for
from tickets.simulation import replay, samples

_LINKS = 30


class _Draft(Struct):
    workspace: str


class _Trial(_Draft):
    inputs: Inputs
    script: simulation.Script


class _NextTrial(_Trial):
    after: simulation.Carried | None = None


class _PinnedTrial(_Trial):
    name: simulation.ExampleName


class _PinnedPass(Struct):
    name: simulation.ExampleName


class _ReplayStep(_Draft):
    state: replay.Replay | None = None

    def __post_init__(self) -> None:
        if state := self.state:
            times = (state.since, *(part.after[0] for part in state.parts if part.after))
            if not all(is_storable_time(at) for at in times if at):
                raise ValueError("A time is out of range")


@route("GET", DRAFT, PUBLISH)
def tickets(request: HttpRequest, queue: str) -> Any:
    require(request, "tickets.view_ticket")
    return samples.recent_tickets(queue)


@route("GET", DRAFT, PUBLISH)
def ticket(request: HttpRequest, queue: str, pk: int) -> Any:
    require(request, "tickets.view_ticket")
    return samples.real_context(queue, pk)


@route("POST", DRAFT, PUBLISH)
def try_out(request: HttpRequest, queue: str) -> Any:
    trial = body(request, _NextTrial)
    draft = compile_for(queue, trial.workspace)
    return simulation.try_out(draft, trial.inputs, trial.script, trial.after)


@route("GET", "tickets.view_pass")
def path(request: HttpRequest, pk: int) -> Any:
    require(request, VIEW)
    return simulation.drawn_path(get_object_or_404(Pass, pk=pk))


@route("POST", DRAFT, PUBLISH)
def explore(request: HttpRequest, queue: str) -> Any:
    found = simulation.explore(_draft(request, queue))
    limits = simulation.wording.limits_in_words
    return asdict(found) | {
        "scenarios": [_shown(each) for each in found.scenarios],
        "calls": [asdict(each) | {"limits": limits(each)} for each in found.calls],
    }


@route("POST", DRAFT, PUBLISH)
def survey(request: HttpRequest, queue: str) -> Any:
    found, status = simulation.survey_with_draft(_draft(request, queue)), split_queue(queue)[1]

    def shown(leg: simulation.Leg) -> dict[str, Any]:
        # Only a pass of the open handler has a path that the canvas can light.
        own = None
        if leg.status == status and leg.scenario is not None:
            own = _shown(found.handlers[status].scenarios[leg.scenario])
        return {"status": leg.status, "words": leg.words, "scenario": own}

    findings = [asdict(f) | {"shown_by": list(map(shown, f.shown_by))} for f in found.findings]
    return {"findings": findings, "cuts": found.cuts}


@route("POST", DRAFT, PUBLISH)
def replay_step(request: HttpRequest, queue: str) -> Any:
    """Replay one chunk. The page sends `state` back until the answer has a `report`."""
    _require_ticket_data(request)
    step = body(request, _ReplayStep)
    draft = compile_for(queue, step.workspace)
    state = step.state or replay.begin(queue)
    replay.advance(state, queue, draft)
    if state.done < state.total:
        return {"state": state, "done": state.done, "total": state.total}
    found = replay.report(queue, state, draft)
    changes = [
        {
            "title": each.title,
            "verdict": each.verdict,
            "summary": each.summary,
            "links": [{"id": pk, "url": _ticket_url(pk)} for pk in each.tickets[:_LINKS]],
            "others": each.tickets[_LINKS:],
        }
        for each in found.changes
    ]
    blocks = [
        {"title": title, "meaning": meaning, "blocks": each}
        for title, meaning, each in found.block_lists()
    ]
    tone = (
        "warning" if changes or found.not_reached or found.cut_short else "" if blocks else "good"
    )
    shown = {"summary": found.summary, "tone": tone, "notes": found.notes}
    return {"report": shown | {"changes": changes, "blocks": blocks}}


@route("POST", DRAFT, PUBLISH)
def check_examples(request: HttpRequest, queue: str) -> Any:
    return simulation.check_examples(_draft(request, queue))


@route("POST", DRAFT)
def pin_trial(request: HttpRequest, queue: str) -> Any:
    """The page adds the example to the workspace that it has open."""
    trial = body(request, _PinnedTrial)
    draft = compile_for(queue, trial.workspace)
    return simulation.example_of_trial(draft, trial.name, trial.inputs, trial.script)


@route("POST", DRAFT)
def pin_pass(request: HttpRequest, pk: int) -> Any:
    _require_ticket_data(request)
    row = get_object_or_404(Pass, pk=pk)
    if row.version.queue_id not in registry.queues():
        raise Http404("Its status can no longer have a handler.")
    drafts.pin_pass(row, body(request, _PinnedPass).name, author(request))
    return {}


def _draft(request: HttpRequest, queue: str) -> Compiled:
    return compile_for(queue, body(request, _Draft).workspace)


def _shown(scenario: simulation.Scenario) -> dict[str, Any]:
    return asdict(scenario) | {
        "label": scenario.label,
        "lines": simulation.wording.story_in_words(scenario),
    }


def _require_ticket_data(request: HttpRequest) -> None:
    """A draft can ask anything of a context, so even a replay's counts reveal tickets' data."""
    require(request, "tickets.view_ticket")
    require(request, "tickets.view_pass")


def _ticket_url(pk: int) -> str:
    return reverse("admin:tickets_ticket_change", args=[pk])
