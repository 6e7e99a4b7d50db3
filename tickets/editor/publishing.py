"""What publishing would change, and doing it only if that is still so."""

from collections.abc import Iterator
from contextlib import suppress
from difflib import unified_diff
from typing import Annotated, Any, Literal

from django.db import transaction
from django.utils import timezone
from msgspec import Meta, Struct
from msgspec.structs import replace

from codegen import Compiled, CompileError, Diagnostic, compile_workspace
from codegen.canonical import canonical
from handlers.simulation import SimulationError
from handlers.simulation.replay.examples import read_examples
from tickets.declaring import registry
from tickets.diagnosis import words
from tickets.diagnosis.queues import queue_states
from tickets.editor import examples, scenarios
from tickets.editor.checking import compile_for, in_words
from tickets.errors import Stale, TicketError
from tickets.models import Queue, Version
from tickets.publishing import drafts, versions

HISTORY = 200

Tone = Literal["plain", "good", "warning", "error", "added", "removed"]
_DIFF_TONES: dict[str, Tone] = {"+": "added", "-": "removed"}


class Line(Struct):
    text: str
    tone: Tone = "plain"


class Section(Struct):
    title: str
    lines: list[Line]
    code: bool = False


class Proposal(Struct):
    workspace: str
    base: drafts.Id | None = None


class Publication(Struct):
    workspace: str
    active: drafts.Id | None
    """The number of the version that the preview compared it with."""
    note: Annotated[str, Meta(max_length=2000, pattern=r"\A[^\x00]*\Z")] = ""


class Rollback(Struct):
    number: drafts.Id
    active: drafts.Id | None


def preview(queue: str, proposal: Proposal) -> dict[str, Any]:
    """The dialog shows whatever sections it is given."""
    active = drafts.active_version(queue)
    answer = {"active": active.number if active else None, "blocked": True}
    try:
        compiled = compile_for(queue, proposal.workspace)
    except CompileError as error:
        lines = [_problem(each) for each in error.diagnostics[:50]]
        return answer | {"sections": [Section("Fix these first", lines)]}
    if versions.holds(active, proposal.workspace):
        same = Line(f"The draft is the same as the active version, {active}.")
        return answer | {"sections": [Section("Nothing to publish", [same])]}
    pinned = _examples(queue, proposal.workspace, active)
    sections = [
        Section("Take care", list(_cautions(compiled, active, proposal.base))),
        Section(
            "Checks of the ticket type: see the Scenarios tab",
            [Line(text, "warning") for text in scenarios.warnings(queue, proposal.workspace)],
        ),
        Section("Examples", pinned),
        Section("Python", _diff(compiled, active), code=True),
        Section("Capabilities", list(_capabilities(queue, compiled, active))),
    ]
    return answer | {
        "blocked": any(line.tone == "error" for line in pinned),
        "sections": [each for each in sections if each.lines],
        "replayable": True,
    }


def publish(queue: str, publication: Publication, author: str) -> Version:
    text = canonical(publication.workspace)
    if broken := [each.complaint for each in examples.checked(queue, text) if each.difference]:
        raise TicketError("broken_example", "\n".join(broken))
    with transaction.atomic():
        active = _lock_unchanged(queue, publication.active).active
        name = drafts.handler_name(queue, active)
        version = versions.publish(text, name=name, author=author, note=publication.note)
        if version is None:
            raise TicketError("unchanged", "This is the active version already.")
        drafts.settle(queue, version)
    return version


def roll_back(queue: str, rollback: Rollback, author: str) -> None:
    with transaction.atomic():
        row = _lock_unchanged(queue, rollback.active)
        version = row.versions.filter(number=rollback.number).first()
        if version is None:
            raise TicketError("no_such_version", f"{queue} has no v{rollback.number}.")
        versions.activate(version, author=author)
        drafts.settle(queue, version)


def history(queue: str) -> list[Version]:
    return list(Version.objects.filter(queue=queue).defer("workspace").order_by("-pk")[:HISTORY])


def _lock_unchanged(queue: str, expected: int | None) -> Queue:
    row = versions.lock(queue)
    if (row.active.number if row.active else None) != expected:
        raise Stale("replaced", f"{row.active} became active meanwhile. Look at it again first.")
    return row


def _cautions(compiled: Compiled, active: Version | None, base: int | None) -> Iterator[Line]:
    if active and active.number != base:
        yield Line(
            f"This draft was not made from the active version, v{active.number} by"
            f" {active.author}. Publishing it undoes whatever that version changed.",
            "warning",
        )
    yield from map(_problem, compiled.warnings[:50])


def _examples(queue: str, workspace: str, active: Version | None) -> list[Line]:
    try:
        found = examples.checked(queue, workspace)
    except CompileError as error:
        return list(map(_problem, error.diagnostics))
    except SimulationError as error:
        return [Line(f"The examples were not checked. {error}", "error")]
    lines = [Line(each.complaint, "error") for each in found if each.difference]
    if lines:
        lines.append(Line("Change the blocks, or accept the new results in the Examples tab."))
    elif found:
        held = f"All {len(found)} examples hold." if found[1:] else "The example holds."
        lines.append(Line(held, "good"))
    with suppress(CompileError):
        # A publisher should see a check that was taken away, as well as one that fails.
        before = read_examples(active.workspace) if active else []
        kept = [replace(each, name="") for each in read_examples(workspace)]
        if gone := [f"“{each.name}”" for each in before if replace(each, name="") not in kept]:
            lines.append(Line(f"Changed or removed: {words.listed(gone)}.", "warning"))
    return lines


def _problem(diagnostic: Diagnostic) -> Line:
    return Line(in_words(diagnostic), diagnostic.severity)


def _diff(compiled: Compiled, active: Version | None) -> list[Line]:
    lines = []
    try:
        old = compile_workspace(active.workspace, registry.contract()).python if active else ""
    except CompileError:
        old = ""
        lines.append(Line("The active version no longer compiles.", "warning"))
    for text in list(unified_diff(old.splitlines(), compiled.python.splitlines(), n=4))[3:]:
        if text.startswith("@"):
            lines.append(Line("  ⋮"))
        else:
            lines.append(Line(text, _DIFF_TONES.get(text[0], "plain")))
    return lines or [Line("No change: only the drawing differs.")]


def _capabilities(queue: str, compiled: Compiled, active: Version | None) -> Iterator[Line]:
    before, after = set(active.capabilities if active else ()), compiled.capabilities
    yield from (Line(f"Gains {name}.") for name in sorted(after - before))
    yield from (Line(f"No longer needs {name}.") for name in sorted(before - after))
    if before == after:
        yield Line("None gained, none lost.")
    state = queue_states(timezone.now())[queue]
    for key in state.keys:
        which = f"The key “{key.name}”{', which a live worker uses,' if state.workers else ''}"
        if lacks := sorted(after - set(key.capabilities)):
            yield Line(f"{which} lacks {words.listed(lacks)}. Ask an operator.", "warning")
        else:
            yield Line(f"{which} grants all that this handler needs.", "good")
    if not state.keys:
        yield Line("No key reaches this queue, so nothing can run it. Ask an operator.", "warning")
    elif not state.workers:
        yield Line("No live worker serves this queue now.", "warning")
    if state.paused:
        yield Line("This queue is paused.", "warning")
