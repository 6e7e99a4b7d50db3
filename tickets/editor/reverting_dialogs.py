"""The words of the dialogs for rolling back and for withdrawing, which share publishing's."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from django.utils import timezone

from blocks.contract import CANCEL
from tickets.diagnosis import words
from tickets.diagnosis.dashboard import shown_count
from tickets.diagnosis.queues import QueueState, queue_states
from tickets.editor import dialog
from tickets.editor.dialog import Section
from tickets.editor.differences import Line, difference
from tickets.models import Ticket, Version
from tickets.publishing import reverting, service, undoing, versions


def rollback(version: Version) -> dict[str, Any]:
    """What making this version active would change. Only a version that cannot run is blocked."""
    queue, name = version.queue_id, f"v{version.number}"
    active, workspace = versions.active(queue), versions.present(version.workspace)
    answer = {"active": active.number if active else None, "blocked": True}
    if version == active:
        return answer | {"sections": [Section("Nothing to do", [Line(f"{name} is active.")])]}
    channel = replace(service.EDITOR, refuses_mistakes=False)
    found = service.examine(service.Submission(workspace, queue=queue), channel)
    if found.compiled is None:
        title = f"{name} cannot run with the ticket type as it is. Start a draft from it instead"
        return answer | {"sections": [Section(title, dialog.problems(found))]}
    cautions = [*undoing.of_withdrawal(queue), *_splits(queue, active, version)]
    sections = dialog.impact(found, active, name, [Line(text, "warning") for text in cautions])
    for line in (line for section in sections for line in section.lines if line.tone == "error"):
        line.tone = "warning"
    about = Line(f"{name} was {version.credit}, at {words.clock(version.created_at)}.")
    lead = Section("The version", [about, *([Line(f"“{version.note}”")] if version.note else [])])
    return answer | {
        "blocked": False,
        "sections": [lead, *sections],
        "replayable": True,
        "workspace": workspace,
    }


def withdrawal(queue: str) -> dict[str, Any]:
    """What leaving the queue with no handler would do. Raises `TicketError` if it may not be."""
    active = reverting.check_withdrawable(queue, versions.active(queue))
    state, name = queue_states(timezone.now())[queue], f"v{active.number}"
    sections = [
        Section("Take care", [Line(text, "warning") for text in _cautions(state, active)]),
        Section("What happens", [Line(text) for text in _consequences(state, name)]),
        Section("Python", difference(active.workspace, "", (name, "")).python, code=True),
    ]
    return {
        "active": active.number,
        "blocked": False,
        "sections": [each for each in sections if each.lines],
    }


def _splits(queue: str, active: Version | None, wanted: Version | None) -> Iterator[str]:
    """The versions that were published together, and that going from `active` to `wanted` parts."""
    companions, target = versions.companions(queue), wanted.number if wanted else 0
    live = dict(Version.objects.active().values_list("queue", "number"))
    # Of each other status, the latest is enough to tell of.
    said: dict[str, str] = {}
    for number, others in sorted(companions.items()):
        for other in others:
            is_live = live.get(other.queue_id, 0) >= other.number
            pair = f"v{number} was published together with v{other.number} of {other.queue_id}"
            if is_live and active and target < number <= active.number:
                said[other.queue_id] = f"{pair}, which stays. See whether that must go back too."
            elif number == target and not is_live:
                said[other.queue_id] = f"{pair}, which is not active. See whether it must return."
    yield from said.values()


def _ways_out(state: QueueState) -> list[str]:
    """The actions by which people can move a ticket out of the status."""
    return [
        action.spec.name
        for action in state.type.actions.values()
        if action.permission and action.spec.target and state.status.name in action.spec.sources
    ]


def _cautions(state: QueueState, active: Version) -> Iterator[str]:
    status = state.status.name
    if state.status.handled:
        yield f"{status} is declared to need a handler. Its tickets will be marked “No handler”."
    if not _ways_out(state):
        yield f"People have no action that leads out of {status}, so they cannot move its tickets."
    if CANCEL in state.type.events:
        yield "A cancel is an event for the handler, so it will have no effect on a ticket there."
    if active.shipped:
        yield "An app ships this handler. An upgrade will not put it back."
    yield from _splits(active.queue_id, active, None)


def _consequences(state: QueueState, name: str) -> Iterator[str]:
    status = state.status.name
    count = shown_count(Ticket.objects.filter(type=state.type.name, status=status))
    there = {"0": "No ticket is", "1": "1 ticket is"}.get(count, f"{count} tickets are")
    yield (
        f"{there} in {status}. No handler will look at a ticket there: no wait ends, no call is"
        " tried again, and events stay in its inbox. A pass under way still ends."
    )
    if ways := _ways_out(state):
        yield f"A ticket moves on when somebody calls {words.listed(ways, 'or')}."
    yield (
        f"{name} stays in History. If a version is made active again, the tickets that are still"
        " there go on with what they remember."
    )
