"""Respelling what goes into a pass and what comes out, by a table of `blocks.renames`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from blocks.renames import Kind, Names, chosen_name, names_of, renamed
from handlers.record import Acted, Called, Inputs, Looked, Record, Step

_NOTE = re.compile(r'(call|event|action) "([^"]+)"')
"""How `note_name` begins the name of a note that is about something declared."""
_NOTED: dict[str, Kind] = {"call": "operation", "event": "event", "action": "action"}


def inputs(names: Names, given: Inputs) -> Inputs:
    if not names:
        return given
    return replace(
        given, context=context(names, given.context), settings=settings(names, given.settings)
    )


def settings(names: Names, given: Mapping[str, float]) -> dict[str, float]:
    return {names.of("setting", name): value for name, value in given.items()}


def context(names: Names, given: dict[str, Any]) -> dict[str, Any]:
    """A context, with its inbox and notes. A pin's may be of any shape, so nothing is assumed."""
    if not names:
        return given
    new = dict(renamed(given, names.type.context, first=names.first))
    if isinstance(about := new.get("ticket"), dict) and isinstance(about.get("status"), str):
        new["ticket"] = about | {"status": names.of("status", about["status"])}
    if isinstance(inbox := new.get("events"), list):
        new["events"] = [_answer(names, each, "event", "name", "payload") for each in inbox]
    if isinstance(kept := new.get("stay_memory"), dict):
        new["stay_memory"] = notes(names, kept)
    if isinstance(counts := new.get("children"), dict) and isinstance(counts.get("outcomes"), dict):
        new["children"] = counts | {"outcomes": _outcomes(names, counts["outcomes"])}
    return new


def _outcomes(names: Names, counts: dict[str, Any]) -> dict[str, Any]:
    """Children's outcomes are counted under a status's first name. A handler reads them by a path
    that its author typed, which cannot be respelled, so the count is given under every name."""
    for status in names.child_statuses:
        if (first := chosen_name(status, True)) in counts:
            counts = counts | dict.fromkeys(names_of(status), counts[first])
    return counts


def notes(names: Names, given: Mapping[str, Any]) -> dict[str, Any]:
    """A stay's notes. Of two for one thing, that which has the chosen name already is kept."""
    new: dict[str, Any] = {}
    for name, note in given.items():
        if (chosen := _note_name(names, name)) == name or chosen not in given:
            new[chosen] = _note(names, name.partition(" ")[0], note)
    return new


def noted_things(given: Mapping[str, Any]) -> set[tuple[Kind, str]]:
    """The operations, events and actions that a stay's notes are about."""
    begun = (
        name for note in given.values() if isinstance(note, dict) for name in note.get("begun", ())
    )
    found = filter(None, map(_NOTE.match, (*given, *begun)))
    return {(_NOTED[each[1]], name) for each in found for name in each[2].split("|")}


def noted_answers(given: Mapping[str, Any]) -> Iterator[tuple[Kind, str, Any]]:
    """Each result and payload in a stay's notes, after its operation or event."""
    for name, note in given.items():
        if (found := _NOTE.match(name)) and isinstance(note, dict) and note.get("value"):
            kind = _NOTED[found[1]]
            yield kind, note.get(kind, ""), note["value"]


def _note_name(names: Names, name: Any) -> Any:
    if not (found := isinstance(name, str) and _NOTE.match(name)):
        return name
    things = sorted(names.of(_NOTED[found[1]], each) for each in found[2].split("|"))
    return f'{found[1]} "{"|".join(things)}"{name[found.end() :]}'


def _note(names: Names, kind: str, note: Any) -> Any:
    if kind in ("call", "event"):
        return _answer(names, note, _NOTED[kind], _NOTED[kind], "value")
    if kind == "once" and isinstance(note, dict):
        # Both parts refer to other notes by name.
        for part in ("begun", "answers"):
            if isinstance(held := note.get(part), dict):
                pairs = {_note_name(names, k): _note_name(names, v) for k, v in held.items()}
                note = note | {part: pairs}
    return note


def _answer(names: Names, holder: Any, kind: Kind, named_by: str, part: str) -> Any:
    """An object that names an event or an operation, and may hold its payload or result."""
    if not (isinstance(holder, dict) and isinstance(name := holder.get(named_by), str)):
        return holder
    new = holder | {named_by: names.of(kind, name)}
    if part in new:
        new[part] = names.values("event" if kind == "event" else "result", name, new[part])
    return new


def record(names: Names, given: Record) -> Record:
    """A record's steps, and what it awaits. Its notes stay in the names that they are stored in."""
    if not names:
        return given
    awaiting = [names.of("event", name) for name in given.awaiting]
    reused = [names.of("operation", name) for name in given.reused]
    steps = [step(names, each) for each in given.steps]
    return replace(given, steps=steps, awaiting=awaiting, reused=reused)


def step(names: Names, given: Step) -> Any:
    match given:
        case Acted(action, answer, arguments):
            answer = replace(
                answer, moved_to=answer.moved_to and names.of("status", answer.moved_to)
            )
            return Acted(
                names.of("action", action), answer, names.values("action", action, arguments)
            )
        case Called(operation, reply, arguments):
            return replace(
                given,
                operation=names.of("operation", operation),
                reply=replace(reply, value=names.values("result", operation, reply.value)),
                arguments=names.values("operation", operation, arguments),
            )
        case Looked(event, found):
            return Looked(names.of("event", event), found)
    return given
