"""One simulated pass, in words: for the editor's try-it, and for drawing a real pass's path."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec

from blocks.contract import split_queue
from codegen import Compiled
from codegen.canonical import with_ids
from handlers.record import Acted, Called, Effects, Inputs, Looked, Record
from handlers.simulation import Carried, Recording, Script, Shown, TrialJob, carried_by, simulate
from tickets.diagnosis import words
from tickets.engine.passes import in_present_names
from tickets.errors import TicketError
from tickets.models import Pass
from tickets.simulation.calendars import compile_published, recorded_inputs, with_declared_calendars

_SHOWN = 200
_IN_A_HEADLINE = 4
_KEPT = "Kept answer: "


def try_out(
    handler: Compiled, inputs: Inputs, script: Script, after: Carried | None = None
) -> dict[str, Any]:
    """What a pass would do on made-up inputs, with its actions and calls answered by a script.

    With `after`, it is the pass that follows one which left that. The answer has its own inputs.
    """
    try:
        inputs = after.next_inputs(inputs) if after else inputs
    except msgspec.ValidationError as error:
        raise TicketError("bad_request", f"The context cannot be read: {error}.") from None
    result = simulate(TrialJob(handler, with_declared_calendars(handler, inputs), script))
    record, carried = result.record, None
    if record.ending not in ("moved", "stale"):
        carried = carried_by(
            record, result.effects, inputs, after.children if after else frozenset()
        )
    lines = _lines(record, (_shown_in_words(each, inputs) for each in result.shown))
    return _in_words(record, inputs.now) | {
        "lines": lines,
        "kept": [n for n, line in enumerate(lines) if line.startswith(_KEPT)],
        "gist": _headline(record, result.shown, result.effects),
        "path": result.path,
        "last": result.last,
        "effects": list(_effects_in_words(result.effects, inputs.context.get("memory"))),
        "inputs": inputs,
        "carried": carried,
    }


def drawn_path(row: Pass) -> dict[str, Any]:
    """What a real pass did, and the blocks that it went through.

    The words come from the pass's record. No path is recorded, so the pass is run again on that
    record, and the path is given only if it ends the same way.
    """
    row = in_present_names(row, split_queue(row.version.queue_id)[0])
    answer = _in_words(row.record, row.inputs.now) | {"path": [], "last": ""}
    if not row.digest:
        return answer | {"caution": "No block ran, so there is no path."}
    handler = compile_published(with_ids(row.version.workspace), row.version.queue_id)
    result = simulate(TrialJob(handler, recorded_inputs(row), Recording(row.record.steps)))
    if _gist(result.record) != _gist(row.record):
        caution = "Run again on its record, this pass goes another way, so no path is drawn."
        return answer | {"caution": caution}
    return answer | {"path": result.path, "last": result.last}


def _in_words(record: Record, now: datetime) -> dict[str, Any]:
    ending = words.ending_in_words(record)
    if record.ending == "moved":
        move = [step for step in record.steps if isinstance(step, Acted)][-1:]
        ending = f"It moved the ticket to {move[0].answer.moved_to}." if move else ending
    if record.due_at and record.due_at > now and now.year > 1 and record.due_at.year < 9999:
        ending += f" It is due again in {words.span(now, record.due_at)}."
    lines = _lines(record, map(words.step_in_words, record.steps))
    return {"ending": record.ending, "summary": ending, "lines": lines}


def _lines(record: Record, steps: Iterable[str]) -> list[str]:
    return [
        *([f"Intent: “{record.reason}”."] if record.reason else []),
        *words.reuse_in_words(record),
        *steps,
        *(f"Log: {line}" for line in record.log),
    ]


def _shown_in_words(shown: Shown, inputs: Inputs) -> str:
    """A step, and under it the key, arguments, result and payload that it has."""
    step = shown.step
    lines = [_KEPT * shown.kept + words.step_in_words(step)]
    if shown.key:
        lines.append(f"Key: {shown.key}")
    if isinstance(step, Acted | Called) and step.arguments:
        lines.append(f"Arguments: {_fields(step.arguments)}")
    if isinstance(step, Called) and step.reply.value:
        lines.append(f"Result: {_fields(step.reply.value)}")
    if isinstance(step, Looked):
        for event in inputs.context.get("events") or ():
            if event["id"] == step.found and isinstance(payload := event.get("payload"), dict):
                lines += [f"Payload: {_fields(payload)}"] * bool(payload)
    return "\n".join(lines)


def _headline(record: Record, steps: list[Shown], committed: list[Effects]) -> str:
    """What a pass newly did and how it ended, in one line for a list of passes."""
    done = []
    for each in steps:
        match each.step:
            case Called(operation=name, reply=reply) if not each.kept:
                key = f" (key {each.key})" if each.key else ""
                done.append(f"{name}{key}{f': {reply.code}' if reply.code else ''}")
            case Acted(action=name, answer=answer):
                done.append(name if answer.result == "ok" else f"{name}: {answer.code or 'stale'}")
            case Looked(event=name, found=int()):
                done.append(f"took {name}")
    done += (change.kind for effects in committed for change in effects.task)
    if len(done) > _IN_A_HEADLINE:
        done[:-_IN_A_HEADLINE] = [f"{len(done) - _IN_A_HEADLINE} earlier"]
    ending = record.ending.replace("_", " ")
    return f"{', '.join(done)} → {ending}" if done else ending


def _fields(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {_value(value)}" for name, value in values.items())


def _gist(record: Record) -> tuple[Any, ...]:
    steps = list(map(type, record.steps))
    return record.ending, record.due_at, record.reason, record.error_code, steps


def _effects_in_words(committed: list[Effects], memory: Any) -> Iterator[str]:
    before = memory if isinstance(memory, dict) else {}
    for effects in committed:
        if effects.memory is not None:
            for name, value in effects.memory.items():
                if name not in before or before[name] != value:
                    yield f"Remember “{name}” as {_value(value)}."
            yield from (f"Forget “{name}”." for name in before if name not in effects.memory)
            before = effects.memory
        if effects.taken:
            yield f"Take {words.count(len(effects.taken), 'event')} from the inbox."
        for each in effects.deliveries:
            yield f"Send {each.message}{f' with {_value(each.fields)}' * bool(each.fields)}."
        for name, count in Counter(each.type for each in effects.spawns).items():
            yield f"Spawn {words.count(count, 'child', 'children')} of type {name}."
        yield from (f"Attach the reference “{each}”." for each in effects.references)
        yield from (f"{each.words[0].upper()}{each.words[1:]}." for each in effects.task)
        if progress := effects.progress:
            yield words.sentence(f"Show {progress.percent:g}% progress. {progress.text}")


def _value(value: Any) -> str:
    if isinstance(value, dict) and len(value) == 1:
        value = value.get("$date") or value.get("$money") or value
    text = msgspec.json.encode(value).decode()
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}…"
