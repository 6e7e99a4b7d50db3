"""Times, steps and endings in plain words, for the diagnosis and the timeline."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.utils import timezone, translation
from django.utils.timesince import timesince

from handlers.record import (
    CHILDREN,
    PEOPLE,
    POSTPONED,
    Acted,
    Called,
    CheckedDeadline,
    Looked,
    Queued,
    Record,
    Step,
)
from handlers.wire import Limits, split_line

FAILURES = {
    "transport": "the worker could not reach the backend",
    "auth": "the backend did not accept the worker's key",
    "bad_answer": "the worker could not read the backend's answer, and may be too old for it",
    "missing_capability": "the worker's key lacks the capability",
    "busy": "another transaction kept the ticket or its subject locked",
    "action_failed": "the action's own code failed",
}

_NO_EVENTS = {CHILDREN: "its children to finish", PEOPLE: "people"}
_BLOCK = re.compile(r'block ".*?"(?: \(.*?\))?: ')
"""How the runtime begins an error with the block at which it happened."""


def as_label(name: str) -> str:
    """A status or an action for people who know no code: WITH_FINANCE is "With finance"."""
    return " ".join(name.replace("-", " ").replace("_", " ").split()).capitalize()


def span(start: datetime, end: datetime) -> str:
    seconds = int((end - start).total_seconds())
    if seconds < 60:
        return count(seconds, "second") if seconds > 0 else "under a second"
    with translation.override(None):  # The sentence around it is in English.
        return timesince(start, end).replace("\N{NO-BREAK SPACE}", " ")


def clock(at: datetime) -> str:
    # Within a day of the calendar's ends there may be no local time.
    local = timezone.localtime(at) if 1 < at.year < 9999 else at
    return f"{local:%Y-%m-%d %H:%M:%S %Z}"


def when(at: datetime, now: datetime) -> str:
    if abs(at - now) < timedelta(seconds=1):
        return f"{clock(at)} (now)"
    if not 1 < at.year < 9999:
        return clock(at)
    return f"{clock(at)} (in {span(now, at)})" if at > now else f"{clock(at)} ({span(at, now)} ago)"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], last: str = "and") -> str:
    *most, final = list(names) or [""]
    return f"{', '.join(most)} {last} {final}" if most else final


def sentence(text: str) -> str:
    text = text.strip()
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."


def deadline(at: datetime | None, now: datetime) -> str:
    return f" Its deadline is {when(at, now)}." if at else ""


def is_at_block(record: Record) -> bool:
    """A block that was written by hand may have no id."""
    return bool(record.block or _BLOCK.match(record.error))


def plain_error(record: Record) -> str:
    return sentence(without_block(record.error))


def without_block(error: str) -> str:
    """A pass's error without the name of its block, which helps only the handler's author."""
    named = _BLOCK.match(error)
    return error[named.end() :] if named else error


def step_in_words(step: Step) -> str:
    match step:
        case CheckedDeadline(at=None):
            return "The deadline was missing or invalid, so it counted as not due."
        case CheckedDeadline(at=datetime() as at):
            return f"The deadline, {clock(at)}, had {'come' if step.due else 'not come'}."
        case Looked():
            return (
                f"It took the event {step.event}." if step.found else f"No {step.event} had come."
            )
        case Queued(kind="delivery"):
            return f"It asked to send {step.name}{f' {step.count} times' * (step.count > 1)}."
        case Queued():
            return f"It asked for {count(step.count, 'child', 'children')} of type {step.name}."
        case Called():
            return _call_in_words(step)
    assert isinstance(step, Acted)
    return _action_in_words(step)


def steps_in_words(record: Record) -> list[str]:
    """A pass's steps, and a warning for each answer that it used with other arguments."""
    return [*reuse_in_words(record), *map(step_in_words, record.steps)]


def reuse_in_words(record: Record) -> list[str]:
    return [
        f"Take care: it used the earlier answer of {name}, which was given for other arguments."
        for name in record.reused
    ]


def limits(allowed: Limits) -> str:
    period = {1: "a second", 60: "a minute", 3600: "an hour"}.get(int(allowed.per_seconds))
    rate = f"{count(allowed.calls, 'call')} {period or f'in {allowed.per_seconds:g} s'}"
    at_once = f"{count(allowed.concurrency, 'call')} at once"
    return listed([rate] * bool(allowed.calls) + [at_once] * bool(allowed.concurrency))


def awaited(record: Record) -> str:
    events = listed((name for name in record.awaiting if name not in _NO_EVENTS), "or")
    if other := next((_NO_EVENTS[name] for name in record.awaiting if name in _NO_EVENTS), ""):
        return f"{other}{f' or for the event {events}' if events else ''}"
    return f"the event {events}" if events else "an event"


def _call_in_words(step: Called) -> str:
    reply = step.reply
    call = f"The call {step.operation}{f', at attempt {step.attempt},' * (step.attempt > 1)}"
    if reply.result == "ok":
        return f"{call} succeeded."
    if reply.postponed and reply.line:
        return f"{call} was not made yet, as {split_line(reply.line)[1]} had no turn for it."
    if reply.postponed and reply.code != POSTPONED:
        return f"{call} was not tried ({reply.code}). {sentence(reply.detail)}"
    if reply.postponed:
        return f"{call} was left to the next pass, as too little of the lease remained."
    how = "answered" if reply.result == "error" else "failed with"
    return f"{call} {how} {reply.code}. {sentence(reply.detail)}".strip()


def _action_in_words(step: Acted) -> str:
    answer = step.answer
    # Its words are in the present tense, and may have been untrue for days.
    then = f" The answer at that time: “{sentence(answer.detail)}”" if answer.detail else ""
    match answer.result:
        case "ok":
            moved = f", and moved it to {answer.moved_to}" if answer.moved_to else ""
            return f"{step.action} was saved{moved}."
        case "refused":
            return f"{step.action} was refused with {answer.code}.{then}"
        case "stale":
            return f"{step.action} came too late, and changed nothing.{then}"
    why = f", as {FAILURES[answer.code]}" if answer.code in FAILURES else ""
    return f"{step.action} failed with {answer.code}{why}. {sentence(answer.detail)}".strip()


def ending_in_words(record: Record) -> str:
    until = f" until {clock(record.due_at)}" if record.due_at else ""
    match record.ending:
        case "moved":
            return "It ended by moving the ticket."
        case "stale":
            return "It ended as stale, which proves no move of its own."
        case "deferred" if record.line:
            return f"It is waiting for its turn at {split_line(record.line)[1]}."
        case "deferred":
            return f"It deferred{until}."
        case "waiting":
            return f"It waits for {awaited(record)}{until}."
    return f"It ended in a processing error ({record.error_code}). {sentence(record.error)}".strip()
