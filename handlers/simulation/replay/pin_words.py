"""A pinned scenario in words. A pin stores no sentence, so these are made from its data."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from codegen.diagnostics import printable
from handlers.record import Ending, awaited_in_words
from handlers.simulation.scenarios import phrases
from handlers.simulation.scenarios.deeds import Deed, DeedKind
from handlers.simulation.scenarios.model import ActionStep
from handlers.simulation.scenarios.questions import Answer, Question, Supposition
from handlers.simulation.scenarios.terms import Term, Tree, identity_of, literal, name, term

_RESULTS = {"ok": "succeeds", "refused": "is refused", "stale": "is stale", "error": "fails"}
_ENDINGS = {
    "moved": "it moves",
    "stale": "it stops",
    "deferred": "it is deferred",
    "waiting": "it waits",
    "processing_error": "it ends in an error",
}
_DEEDS: dict[DeedKind, str] = {
    "action": "asks for {}",
    "call": "calls {}",
    "send": "sends {}",
    "spawn": "spawns {}",
    "take": "takes {}",
    "remember": "remembers {}",
    "first_value": "notes the first value {}",
    "once": "finishes once {}",
    "progress": "shows progress",
    "attach": "attaches {}",
    "offer": "offers the task",
    "assign": "assigns the task",
    "due": "makes the task due",
    "remind": "reminds",
    "escalate": "escalates",
    "turn_down": "turns the cancel down",
    "defer": "is deferred",
    "wait": "waits for {}",
    "use": "works on {}",
    "more": "does more",
}
_JOINTS = {"once": " and keeps ", "more": ": "} | dict.fromkeys(
    ("defer", "wait", "offer", "assign", "due", "remind"), " "
)
"""What stands between a deed and its values, if not "with"."""
_OF_TEXTS = {"remember", "first_value", "once", "attach", "use"}
"""The deeds that are about a value. The others are about something that the contract names."""
_OF_NAMES = {
    *("field", "setting", "refusal", "later_refusal", "failure", "last_call", "payload", "result"),
    *("either", "kept", "newly_remembered", "loop_of", "in_round", "option"),
    *("working_after", "working_time"),
}
"""The kinds of term whose bare operands are names."""


def outline(steps: Sequence[ActionStep], ending: Ending) -> str:
    said = [f"{step.action} {_RESULTS[step.result]}" for step in steps] or ["no action"]
    return f"{'; '.join(said)}; {_ENDINGS[ending]}"


def supposed(given: Supposition) -> str:
    """An answer, such as "count is under 5"."""
    about = _term(given.about, bare=given.kind in ("action", "call", "event"))
    key = None if given.key == "" else _term(given.key)
    question = Question(given.kind, about, key, about.operand_words)
    try:
        return question.words(Answer(given.answer, given.which), given.time)
    except (KeyError, IndexError):  # A file may hold any term.
        return f"{about.words}: {given.answer}"


def done(deed: Deed) -> str:
    """A deed, such as "calls remind (key 2) with number 2", to follow "it"."""
    values = ", ".join(f"{printable(n)} {_value(v)}" for n, v in deed.values.items())
    joint = _JOINTS.get(deed.kind, " with ")
    return _head(deed) + (joint + values if values else "")


def changes(old: Sequence[Deed], new: Sequence[Deed]) -> Iterator[str]:
    """A sentence for each difference between two lists of deeds, with the old and the new value."""
    was, now = ([(each.kind, identity_of(each.about)) for each in side] for side in (old, new))
    for how, *bounds in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        before, after = old[bounds[0] : bounds[1]], new[bounds[2] : bounds[3]]
        if how == "equal":
            for pair in zip(before, after, strict=True):
                yield from _changed_values(*pair)
            continue
        yield from (f"{_now(each, 'no longer')}." for each in before if each not in new)
        for each in after:
            again = each in old and new.count(each) > old.count(each)
            when = " once more" if again else " at another point" if each in old else ""
            yield f"{_now(each)}{when}."
        fewer = (each for each in before if 0 < new.count(each) < old.count(each))
        yield from (f"It {done(each)} less often." for each in fewer)


def _changed_values(old: Deed, new: Deed) -> Iterator[str]:
    if identity_of(old.key) != identity_of(new.key):
        was, now = ("none" if each.key == "" else _value(each.key) for each in (old, new))
        yield f"It {_head(Deed(new.kind, new.about))} with the key {now}, not {was}."
    if new.kind in _JOINTS and new.kind != "more":
        if identity_of(old.values) != identity_of(new.values):
            yield f"{_now(new)}, where the example {done(old)}."
        return
    for part in old.values | new.values:
        sides = [each.values.get(part, {"missing": []}) for each in (old, new)]
        if identity_of(sides[0]) != identity_of(sides[1]):
            was, now = map(_value, sides)
            yield f"It {_head(new)} with {printable(part)} {now}, not {was}."


def _now(deed: Deed, when: str = "now") -> str:
    words = done(deed)
    return f"It is {when} {words[3:]}" if words.startswith("is ") else f"It {when} {words}"


def _head(deed: Deed) -> str:
    about = _term(deed.about, bare=deed.kind not in _OF_TEXTS).words
    about = awaited_in_words(about) or "an event"
    return _DEEDS[deed.kind].format(about) + (f" (key {_value(deed.key)})" * (deed.key != ""))


def _value(tree: Tree) -> str:
    return _term(tree).words


def _term(tree: Tree, *, bare: bool = False) -> Term:
    """A term that reads as the one that was stored. `bare` says that a text here is a name."""
    if not isinstance(tree, dict):
        return name(tree) if bare and isinstance(tree, str) else literal(tree)
    [(kind, held)] = tree.items()
    match kind:
        case "missing":
            return name("nothing")
        case "digest":
            return name(f"a long value (#{held})")
        case "number" | "date" | "escaped":
            return name(str(held))
    operands = held if isinstance(held, list) else [held]
    named = [
        kind in _OF_NAMES or (bare and kind == "keyed" and not n) for n in range(len(operands))
    ]
    try:
        return term(kind, *(_term(o, bare=b) for o, b in zip(operands, named, strict=True)))
    except IndexError:  # A file may give a kind too few operands.
        return name(phrases.shortened(identity_of(tree)))
