"""What a pass decided, and how two decisions differ. Reasons and log lines are no part of it."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from handlers.record import (
    Delivery,
    Effects,
    Ending,
    Instant,
    Progress,
    Record,
    Spawn,
    TaskChange,
    awaited_in_words,
)

_SHOWN = 200
TASK_CHANGES = {
    "offer": "offer the task",
    "assign": "assign the task",
    "due": "set the task's due time",
    "remind": "send a reminder",
    "escalate": "escalate the task",
}
"""Words that follow "would", and hold no ticket's data."""


class Ask(Struct, omit_defaults=True):
    """A pass's request for an action or an outside call."""

    kind: Literal["action", "call"]
    name: str
    arguments: dict[str, Any] = {}
    key: str = ""


class Interim(Struct, omit_defaults=True):
    """What a pass's actions committed, and the pass then wrote over. People may have seen it, and
    it stays if the pass gets no further."""

    progress: list[Progress] = []
    remembered: dict[str, list[Any]] = {}


class Decision(Struct, omit_defaults=True):
    """All that a pass asked for and changed, and how it ended. Pinned examples store a decision, so
    keys may only be added."""

    ending: Ending
    asked: list[Ask] = []
    target: str | None = None
    due_at: Instant | None = None
    awaiting: list[str] = []
    error_code: str = ""
    remembered: dict[str, Any] = {}
    """The entries of memory that changed, with their new values. None means forgotten."""
    taken: list[int] = []
    deliveries: list[Delivery] = []
    spawns: list[Spawn] = []
    progress: Progress | None = None
    turned_down: bool = False
    references: list[str] = []
    task: list[TaskChange] = []
    escalates_at: Instant | None = None
    interim: Interim | None = None
    """None in a pin of release 0.1.0, which does not cover it."""


def decision_of(
    record: Record, asked: list[Ask], target: str | None, committed: list[Effects], memory: Any
) -> Decision:
    """The decision of a finished pass. `memory` is the ticket's memory before the pass.

    The `committed` effects are merged, since it makes no difference which action carried each.
    """
    awaiting = sorted(record.awaiting)
    decision = Decision(record.ending, asked, target, record.due_at, awaiting, record.error_code)
    decision.escalates_at = record.escalates_at
    before = memory if isinstance(memory, dict) else {}
    interim = decision.interim = Interim()
    for effects in committed:
        if (after := effects.memory) is not None:
            for name, value in decision.remembered.items():
                if comparable_json(value) != comparable_json(after.get(name)):
                    interim.remembered.setdefault(name, []).append(value)
            names = (
                n
                for n in before | after
                if comparable_json(before.get(n)) != comparable_json(after.get(n))
            )
            decision.remembered = {name: after.get(name) for name in names}
        decision.taken = sorted(decision.taken + effects.taken)
        decision.deliveries += effects.deliveries
        decision.spawns += effects.spawns
        decision.task += effects.task
        if decision.progress and effects.progress not in (None, decision.progress):
            interim.progress.append(decision.progress)
        decision.progress = effects.progress or decision.progress
        decision.turned_down |= effects.turned_down
        decision.references = sorted({*decision.references, *effects.references})
    return decision


def comparable_json(value: Any) -> str:
    """A value as JSON text that is the same for equal values. Python's `==` takes true for 1."""
    return msgspec.json.encode(_whole(msgspec.to_builtins(value)), order="sorted").decode()


def _whole(value: Any) -> Any:
    match value:
        case float() if value.is_integer():
            return int(value)
        case list():
            return [_whole(each) for each in value]
        case dict():
            return {key: _whole(each) for key, each in value.items()}
    return value


def ending_in_words(decision: Decision) -> str:
    """A decision's ending, in words that follow "be" or "were" and hold no ticket's data."""
    match decision.ending:
        case "moved":
            return f"moved to {decision.target}"
        case "waiting":
            return "left waiting"
        case "deferred":
            return "deferred"
        case "stale":
            return "stale"
    return f"stopped by an error ({decision.error_code})"


def differences(old: Decision, new: Decision, *, exact: bool = False) -> list[str]:
    """How the new decision differs from the old, in phrases that follow "would". They hold no
    ticket's data, unless `exact` adds the two values."""
    found = []
    for words, before, after in _differences(old, new):
        values = f" ({_shown(after)}, not {_shown(before)})" if exact and before != after else ""
        found.append(words + values)
    return list(dict.fromkeys(found))


def _differences(old: Decision, new: Decision) -> Iterator[tuple[str, Any, Any]]:
    if ending_in_words(old) != ending_in_words(new):
        yield f"be {ending_in_words(new)}", None, None
    else:
        if old.due_at != new.due_at:
            sooner = new.due_at and (old.due_at is None or new.due_at < old.due_at)
            when = (
                "be due sooner" if sooner else "be due later" if new.due_at else "have no deadline"
            )
            yield when, old.due_at, new.due_at
        if old.awaiting != new.awaiting:
            names = map(awaited_in_words, new.awaiting)
            yield f"wait for {' or '.join(names) or 'no event'}", None, None
        if old.escalates_at != new.escalates_at:
            how = "another time for its" if new.escalates_at and old.escalates_at else "an"
            plan = f"plan {how if new.escalates_at else 'no'} escalation"
            yield plan, old.escalates_at, new.escalates_at
    for kind, words in TASK_CHANGES.items():
        was, now = ([change for change in each.task if change.kind == kind] for each in (old, new))
        if was != now:
            yield (
                f"{words} differently" if was and now else words if now else f"not {words}",
                was,
                now,
            )
    yield from _lists("ask for", _other_request, *(_asked(each.asked) for each in (old, new)))
    sent = ([(d.message, d.fields) for d in each.deliveries] for each in (old, new))
    yield from _lists("send", lambda *_: "other fields", *sent)
    spawned = ([(s.type, [s.key, s.inputs]) for s in each.spawns] for each in (old, new))
    yield from _lists("spawn", lambda *_: "other keys or inputs", *spawned)
    for name in old.remembered | new.remembered:
        before, after = old.remembered.get(name), new.remembered.get(name)
        if name not in new.remembered:
            yield f"leave “{name}” as it is in memory", None, None
        elif name not in old.remembered or comparable_json(before) != comparable_json(after):
            words = f"forget “{name}”" if after is None else f"remember another “{name}”"
            yield words, before, after
    if old.taken != new.taken:
        yield "take other events from the inbox", old.taken, new.taken
    if old.progress != new.progress:
        yield "show other progress", old.progress, new.progress
    if old.interim and new.interim:
        if old.interim.progress != new.interim.progress:
            yield "show other progress on the way", old.interim.progress, new.interim.progress
        for name in old.interim.remembered | new.interim.remembered:
            before, after = (each.remembered.get(name) for each in (old.interim, new.interim))
            if comparable_json(before) != comparable_json(after):
                yield f"remember another “{name}” on the way", before, after
    if old.references != new.references:
        yield "attach other references", old.references, new.references
    if old.turned_down != new.turned_down:
        yield f"{'' if new.turned_down else 'not '}turn down a cancel", None, None


def _asked(asked: list[Ask]) -> list[tuple[str, Any]]:
    return [(a.name, [a.arguments, a.key] if a.key else a.arguments) for a in asked]


def how_asked(old: Ask, new: Ask) -> str:
    """How two unequal requests of one name differ, in words that follow "with"."""
    return _other_request(*(value for _, value in _asked([old, new])))


def _other_request(old: Any, new: Any) -> str:
    """Takes two values of `_asked`."""
    before, after = (each if isinstance(each, list) else [each, ""] for each in (old, new))
    if before[1] == after[1]:
        return "other arguments"
    key = "another key" if after[1] else "no key"
    same = comparable_json(before[0]) == comparable_json(after[0])
    return key if same else f"{key} and other arguments"


def _lists(
    verb: str,
    other: Callable[[Any, Any], str],
    old: list[tuple[str, Any]],
    new: list[tuple[str, Any]],
) -> Iterator[tuple[str, Any, Any]]:
    """The differences between two lists of requests, deliveries or spawns, name by name."""
    if not (old or new) or comparable_json(old) == comparable_json(new):
        return
    reordered = True
    for name in dict.fromkeys(name for name, _ in (*new, *old)):
        before, after = ([value for n, value in each if n == name] for each in (old, new))
        if comparable_json(before) == comparable_json(after):
            continue
        reordered = False
        if not (before and after):
            yield f"{'' if after else 'not '}{verb} {name}", None, None
        elif len(before) != len(after):
            how = "more" if len(after) > len(before) else "less"
            yield f"{verb} {name} {how} often", len(before), len(after)
        else:
            pair = next(
                p
                for p in zip(before, after, strict=True)
                if comparable_json(p[0]) != comparable_json(p[1])
            )
            yield f"{verb} {name} with {other(*pair)}", *pair
    if reordered:
        yield (
            f"{verb} {', then '.join(dict.fromkeys(n for n, _ in new))} in a new order",
            None,
            None,
        )


def _shown(value: Any) -> str:
    text = comparable_json(value)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}…"
