"""The words of the publish dialog. `tickets.publishing` finds the facts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from blocks.contract import split_queue
from codegen import Compiled, CompileError, Diagnostic
from tickets.diagnosis import words
from tickets.editor.checking import in_words
from tickets.editor.differences import Line, difference, listed
from tickets.models import Version
from tickets.publishing import second_person, service, undoing, versions
from tickets.publishing.obstacles import BrokenExample, ExamplesUnchecked, HasErrors
from tickets.publishing.review import Review, review
from tickets.simulation import SimulationError

MAX_PROBLEMS = 50
_MOST_BROKEN = 3
_TYPE_CHECKS = "Checks of the ticket type: see the Scenarios tab"


class Section(Struct):
    title: str
    lines: list[Line]
    code: bool = False


@dataclass(frozen=True)
class Part:
    """One of the handlers that would be published together."""

    queue: str
    workspace: str
    base: int | None
    """The number of the version that it was made from."""
    revision: int | None
    """That of the queue's draft, to which a publish from the dialog is tied."""
    drawn_by: Sequence[str] = ()
    caution: str = ""


def preview(
    parts: Sequence[Part], reader: str, channel: service.Channel = service.EDITOR
) -> dict[str, Any]:
    """The dialog's sections, and as `parts` what the page must send back to publish just that."""
    actives = {part.queue: versions.active(part.queue) for part in parts}
    changing = {
        part.queue: service.examine(service.Submission(part.workspace, queue=part.queue), channel)
        for part in parts
        if not _is_active(part, actives[part.queue])
    }
    compiled = [each.compiled for each in changing.values() if each.compiled]
    obstacles = [each for found in changing.values() for each in found.obstacles]
    sound = not any(isinstance(each, HasErrors) for each in obstacles)
    sections: dict[str, Section] = {}
    for part in parts:
        if found := changing.get(part.queue):
            if sound:
                own = _part_sections(part, found, actives[part.queue], compiled)
            else:
                own = [Section("Fix these first", problems(found))]
            _merge(sections, own, part.queue if len(parts) > 1 else "")
    if not changing:
        same = [f"This is the same as the active version, {each}." for each in actives.values()]
        sections[""] = Section("Nothing to publish", [Line(text) for text in same])
    own_work = (part.drawn_by for part in parts if part.queue in changing)
    return {
        "parts": [_seen(part, actives[part.queue]) for part in parts],
        "sections": sorted((each for each in sections.values() if each.lines), key=_place),
        "blocked": not changing or bool(obstacles),
        "replayable": list(changing) if sound else [],
        "needsAnother": any(second_person.bars(each, reader) for each in own_work),
    }


def _is_active(part: Part, active: Version | None) -> bool:
    with suppress(CompileError):  # It is not JSON, which `examine` reports.
        return versions.holds(active, part.workspace)
    return False


def _seen(part: Part, active: Version | None) -> dict[str, Any]:
    return {
        "queue": part.queue,
        "workspace": part.workspace,
        "active": active.number if active else None,
        "revision": part.revision,
    }


def problems(found: service.Findings) -> list[Line]:
    return list(_obstacles(found))[:MAX_PROBLEMS]


def impact(
    found: service.Findings,
    active: Version | None,
    name: str,
    cautions: Iterable[Line],
    together: Sequence[Compiled] = (),
    drawn_by: Sequence[str] = (),
) -> list[Section]:
    """What a workspace that compiles would change. `name` begins a sentence about it."""
    draft = found.compiled
    assert draft is not None
    changes = review(draft, active, together)
    differs = difference(active.workspace if active else "", draft, ("The active version", name))
    credit = [Line(f"Drawn by {words.listed(drawn_by)}.")] if drawn_by else []
    # Blocks that never run are among the checks, unless they are acknowledged.
    warnings = [each for each in draft.warnings if not each.never_runs][:MAX_PROBLEMS]
    sections = [
        Section("Take care", [*cautions, *map(_problem, warnings)]),
        Section("Changes", credit + (listed(differs.blocks) if active else [])),
        Section(_TYPE_CHECKS, [Line(text, "warning") for text in _type_warnings(changes)]),
        Section("Examples", list(_examples(found, changes))),
        Section("Python", differs.python, code=True),
        Section("Capabilities", list(_capabilities(draft, changes))),
    ]
    return [each for each in sections if each.lines]


def _part_sections(
    part: Part, found: service.Findings, active: Version | None, together: list[Compiled]
) -> list[Section]:
    cautions = [Line(part.caution, "warning")] if part.caution else []
    undone = undoing.of_draft(part.queue, part.workspace, active, part.base)
    cautions += (Line(text, "warning") for text in undone)
    return impact(found, active, "The draft", cautions, together, part.drawn_by)


def _merge(sections: dict[str, Section], own: list[Section], queue: str) -> None:
    """Add one part's sections. With several parts, `queue` says which a line is about."""
    for each in own:
        title, lines = each.title, each.lines
        if queue and each.code:
            title = f"{title} of {queue}"
        elif queue:
            about = split_queue(queue)[0] if title == _TYPE_CHECKS else queue
            lines = [Line(f"{about} · {line.text}", line.tone) for line in lines]
        shown = sections.setdefault(title, Section(title, [], each.code)).lines
        # The parts of one ticket type share its checks.
        shown += [line for line in lines if title != _TYPE_CHECKS or line not in shown]


def _place(section: Section) -> tuple[bool, bool, bool]:
    """Whichever part they came with, cautions are first, and code and capabilities are last."""
    return section.title != "Take care", section.title == "Capabilities", section.code


def _obstacles(found: service.Findings) -> Iterator[Line]:
    for obstacle in found.obstacles:
        match obstacle:
            case HasErrors(error) | ExamplesUnchecked(CompileError() as error):
                yield from map(_problem, error.diagnostics)
            case ExamplesUnchecked(failure):
                yield Line(f"The examples were not checked. {failure}", "error")
    broken = [each.complaint for each in found.obstacles if isinstance(each, BrokenExample)]
    yield from (Line(each, "error") for each in broken[:_MOST_BROKEN])
    if len(broken) > _MOST_BROKEN:
        count = sum(bool(each.difference) for each in found.examples)
        yield Line(f"{count} examples are broken in all. The Examples tab lists each.", "error")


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
