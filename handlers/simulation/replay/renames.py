"""Respelling a pinned example, so that one pinned before a rename holds after it."""

import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from blocks.renames import Kind, Names, Owner
from handlers.simulation.replay.decisions import Ask, Decision
from handlers.simulation.replay.pins import ScenarioExample
from handlers.simulation.scenarios.deeds import Deed
from handlers.simulation.scenarios.questions import Given, Supposition
from handlers.simulation.scenarios.terms import Tree

_ASKED: dict[str, Kind] = {"action": "action", "call": "operation", "event": "event"}
_NAMING_TERMS: dict[str, Kind] = {
    "field": "context",
    "setting": "setting",
    "refusal": "action",
    "later_refusal": "action",
    "failure": "operation",
    "either": "event",
}
"""The kinds of term whose bare operands are names."""
_ANSWER_TERMS: dict[str, tuple[Kind, Owner]] = {
    "payload": ("event", "event"),
    "result": ("operation", "result"),
}
_DONE_TO: dict[str, Kind] = _ASKED | {"take": "event", "wait": "event"}
_OWNERS: dict[str, Owner] = {
    "action": "action",
    "call": "operation",
    "send": "message",
    "spawn": "child",
}
_WORD = re.compile(r"[\w.-]+")


def decision(names: Names, given: Decision) -> Decision:
    return replace(
        given,
        asked=[_ask(names, each) for each in given.asked],
        target=given.target and names.of("status", given.target),
        awaiting=sorted(names.of("event", each) for each in given.awaiting),
        deliveries=[
            replace(each, fields=names.values("message", each.message, each.fields))
            for each in given.deliveries
        ],
        spawns=[
            replace(each, inputs=names.values("child", each.type, each.inputs))
            for each in given.spawns
        ],
    )


def _ask(names: Names, ask: Ask) -> Ask:
    kind: Any = _ASKED[ask.kind]
    arguments = names.values(kind, ask.name, ask.arguments)
    return replace(ask, name=names.of(kind, ask.name), arguments=arguments)


def suppositions(names: Names, given: Given) -> Given:
    if isinstance(given, dict):
        return {_sentence(names, k): _sentence(names, v, answer=True) for k, v in given.items()}
    return [_supposition(names, each) for each in given]


def _supposition(names: Names, given: Supposition) -> Supposition:
    return replace(
        given,
        about=_tree(names, given.about, _ASKED.get(given.kind)),
        key=_tree(names, given.key, None),
        which=names.of("event", given.which) if given.kind == "event" else given.which,
    )


def deeds(names: Names, does: list[Deed]) -> list[Deed]:
    """A block can pass on the name of the last call or event as a text, which nothing tells from a
    typed one. So such texts are respelled too, and a check respells both of its sides."""
    texts = names.changes("event") | names.changes("operation")

    def respelled(deed: Deed) -> Deed:
        values = {
            name: texts.get(tree, tree) if isinstance(tree, str) else _tree(names, tree, None)
            for name, tree in deed.values.items()
        }
        if (owner := _OWNERS.get(deed.kind)) and isinstance(deed.about, str):
            values = {names.field(owner, deed.about, name): tree for name, tree in values.items()}
        about = _tree(names, deed.about, _DONE_TO.get(deed.kind))
        return Deed(deed.kind, about, _tree(names, deed.key, None), dict(sorted(values.items())))

    return [respelled(each) for each in does]


def loop_variables(pin: ScenarioExample) -> set[str]:
    """The variables by which a pin's terms name loops."""
    found: dict[str, str] = {}
    _with_loops(msgspec.to_builtins(pin), lambda name: found.setdefault(name, name))
    return set(found)


def with_loop_variables(pin: ScenarioExample, new: dict[str, str]) -> ScenarioExample:
    data = _with_loops(msgspec.to_builtins(pin), lambda name: new.get(name, name))
    return msgspec.convert(data, ScenarioExample)


def _with_loops(data: Any, rename: Callable[[str], str]) -> Any:
    match data:
        case {"loop_of": str(variable)}:
            return {"loop_of": rename(variable)}
        case {"in_round": [str(variable), number]}:
            return {"in_round": [rename(variable), number]}
        case dict():
            return {key: _with_loops(each, rename) for key, each in data.items()}
        case list():
            return [_with_loops(each, rename) for each in data]
    return data


def _tree(names: Names, tree: Tree, kind: Kind | None) -> Tree:
    """Respells a term. `kind` is what a bare text names at this place, if anything."""
    if not isinstance(tree, dict):
        return names.of(kind, tree) if kind and isinstance(tree, str) else tree
    [(term, held)] = tree.items()
    operands = held if isinstance(held, list) else [held]
    match term, operands:
        case "payload" | "result", [str(name), str(field)]:
            of_kind, owner = _ANSWER_TERMS[term]
            new = [names.of(of_kind, name), names.field(owner, name, field)]
        case "keyed", [subject, key]:
            new = [_tree(names, subject, kind), _tree(names, key, None)]
        case _:
            new = [_tree(names, each, _NAMING_TERMS.get(term)) for each in operands]
    if term == "either":
        new.sort(key=str)
    return {term: new if isinstance(held, list) else new[0]}


def _sentence(names: Names, sentence: str, *, answer: bool = False) -> str:
    """Respells a question or an answer of release 0.1.0, in which a name is a bare word."""
    if answer:
        said, _, which = sentence.partition(" ")
        return f"{said} {names.of('event', which)}" if said == "arrived" and which else sentence
    words = {k: v for kind in set(_NAMING_TERMS.values()) for k, v in names.changes(kind).items()}
    opening = re.match(r"(action |call |event )?", sentence)
    assert opening is not None

    def word(found: re.Match[str]) -> str:
        before, name = sentence[: found.start()], found[0]
        if found.start() < opening.end() or before.count('"') % 2:
            return name
        if before.endswith("event "):
            name = names.answer_field("event", name)
        elif before.endswith("answer "):
            name = names.answer_field("operation", name)
        return words.get(name, name)

    new = _WORD.sub(word, sentence)
    # The events of a wait stand in alphabetical order.
    return re.sub(
        r"^event (\S+) or (\S+)", lambda m: f"event {' or '.join(sorted(m.groups()))}", new
    )
