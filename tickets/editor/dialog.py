"""The words of the publish dialog. `tickets.publishing` finds the facts."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from msgspec import Struct

from codegen import Compiled, CompileError, Diagnostic
from tickets.diagnosis import words
from tickets.editor.checking import in_words
from tickets.editor.differences import Line, difference
from tickets.models import Version
from tickets.publishing import lineage, service, versions
from tickets.publishing.review import Review, review
from tickets.simulation import SimulationError

MAX_PROBLEMS = 50


class Section(Struct):
    title: str
    lines: list[Line]
    code: bool = False


def preview(queue: str, workspace: str, base: int | None) -> dict[str, Any]:
    """The dialog's sections, for a draft that was begun from the version numbered `base`."""
    active = versions.active(queue)
    answer = {"active": active.number if active else None, "blocked": True}
    unchanged = False
    with suppress(CompileError):  # It is not JSON, which is reported below.
        unchanged = versions.holds(active, workspace)
    channel = replace(service.EDITOR, checks_examples=not unchanged)
    found = service.examine(service.Submission(workspace, queue=queue), channel)
    if found.compiled is None or (found.compiled.mistakes and not unchanged):
        return answer | {"sections": [Section("Fix these first", problems(found))]}
    if unchanged:
        same = Line(f"The draft is the same as the active version, {active}.")
        return answer | {"sections": [Section("Nothing to publish", [same])]}
    return answer | {
        "blocked": bool(found.obstacles),
        "sections": impact(found, active, "The draft", _undoing(workspace, active, base)),
        "replayable": True,
    }


def problems(found: service.Findings) -> list[Line]:
    return list(_obstacles(found))[:MAX_PROBLEMS]


def impact(
    found: service.Findings, active: Version | None, name: str, cautions: Iterable[Line]
) -> list[Section]:
    """What a workspace that compiles would change. `name` begins a sentence about it."""
    draft = found.compiled
    assert draft is not None
    changes = review(draft, active)
    before = active.workspace if active else ""
    python = difference(before, draft.text, ("The active version", name)).python
    # Blocks that never run are among the checks, unless they are acknowledged.
    warnings = [each for each in draft.warnings if not each.never_runs][:MAX_PROBLEMS]
    sections = [
        Section("Take care", [*cautions, *map(_problem, warnings)]),
        Section(
            "Checks of the ticket type: see the Scenarios tab",
            [Line(text, "warning") for text in _type_warnings(changes)],
        ),
        Section("Examples", list(_examples(found, changes))),
        Section("Python", python, code=True),
        Section("Capabilities", list(_capabilities(draft, changes))),
    ]
    return [each for each in sections if each.lines]


def _obstacles(found: service.Findings) -> Iterator[Line]:
    for obstacle in found.obstacles:
        match obstacle:
            case service.HasErrors(error) | service.ExamplesUnchecked(CompileError() as error):
                yield from map(_problem, error.diagnostics)
            case service.ExamplesUnchecked(failure):
                yield Line(f"The examples were not checked. {failure}", "error")
            case service.BrokenExample(example):
                yield Line(example.complaint, "error")


def _undoing(workspace: str, active: Version | None, base: int | None) -> Iterator[Line]:
    if active is None or active.number == base:
        return
    made_from = Version.objects.filter(queue=active.queue_id, number=base or 0).first()
    which = f"the active version, v{active.number} by {active.author}"
    if made_from is None:
        yield Line(
            f"This draft may not have been made from {which}."
            " If it was not, publishing it undoes whatever that version changed.",
            "warning",
        )
    elif lineage.undoes(workspace, made_from, active):
        lost = "the rollback" if made_from.number > active.number else "changes made since then"
        text = f"This draft was not made from {which}, but from v{base}."
        yield Line(f"{text} Publishing it undoes {lost}.", "warning")


def _type_warnings(changes: Review) -> Iterator[str]:
    """The findings about the ticket type that no workspace has acknowledged."""
    survey = changes.survey
    if isinstance(survey, CompileError):
        yield f"The checks did not run. {in_words(survey.diagnostics[0])}"
    elif isinstance(survey, SimulationError):
        yield f"The checks did not run. {survey}"
    else:
        yield from (each.message for each in survey.findings if not each.acknowledged)
        if survey.cuts:
            yield "The checks could not follow every way, so they may have missed something."


def _examples(found: service.Findings, changes: Review) -> Iterator[Line]:
    yield from _obstacles(found)
    if any(each.difference for each in found.examples):
        yield Line("In a draft, change the blocks, or accept the new results in the Examples tab.")
    elif count := len(found.examples):
        yield Line(f"All {count} examples hold." if count > 1 else "The example holds.", "good")
    if names := [f"“{name}”" for name in changes.dropped_examples]:
        yield Line(f"Changed or removed: {words.listed(names)}.", "warning")


def _problem(diagnostic: Diagnostic) -> Line:
    return Line(in_words(diagnostic), "warning" if diagnostic.severity == "warning" else "error")


def _capabilities(draft: Compiled, changes: Review) -> Iterator[Line]:
    yield from (Line(f"Gains {name}.") for name in changes.gained)
    yield from (Line(f"No longer needs {name}.") for name in changes.lost)
    if not (changes.gained or changes.lost):
        yield Line("None gained, none lost.")
    state = changes.queue
    for key in state.keys:
        which = f"The key “{key.name}”{', which a live worker uses,' if state.workers else ''}"
        if lacks := sorted(draft.capabilities - set(key.capabilities)):
            yield Line(f"{which} lacks {words.listed(lacks)}. Ask an operator.", "warning")
        else:
            yield Line(f"{which} grants all that this handler needs.", "good")
    if not state.keys:
        yield Line("No key reaches this queue, so nothing can run it. Ask an operator.", "warning")
    elif not state.workers:
        yield Line("No live worker serves this queue now.", "warning")
    if state.paused:
        yield Line("This queue is paused.", "warning")
