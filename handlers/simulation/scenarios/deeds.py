"""What a scenario does, as data: each request, effect and wait, with its values as terms.

Pinned examples store `Deed`s, so a kind keeps its name and its values for ever. docs/pins.md
describes the form.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from handlers.simulation.scenarios.terms import Term, Tree, check_tree, name

MAX_DEEDS = 100
"""A loop may do something thousands of times. The deeds past this many share one digest."""

DeedKind = Literal[
    "action",
    "call",
    "send",
    "spawn",
    "take",
    "remember",
    "first_value",
    "once",
    "progress",
    "attach",
    "offer",
    "assign",
    "due",
    "remind",
    "escalate",
    "turn_down",
    "defer",
    "wait",
    "use",
    "more",
]
_NOTHING = name("")


class Deed(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One thing that a pass does, as a pinned example stores it."""

    kind: DeedKind
    about: Tree = ""
    key: Tree = ""
    values: dict[str, Tree] = {}


class Deeds:
    """Gathers the deeds of one run, in their order."""

    def __init__(self) -> None:
        self._first: list[Deed] = []
        self._others = 0
        self._digest = hashlib.sha256()

    def add(
        self, kind: DeedKind, about: Term | None, key: Term | None, values: Mapping[str, Term]
    ) -> None:
        about, key, named = about or _NOTHING, key or _NOTHING, sorted(values.items())
        if len(self._first) < MAX_DEEDS:
            self._first.append(Deed(kind, about.tree, key.tree, {n: v.tree for n, v in named}))
        else:
            parts = [kind, about.identity, key.identity, *((n, v.identity) for n, v in named)]
            self._digest.update(ascii(parts).encode())
            self._others += 1

    def listed(self) -> list[Deed]:
        if not self._others:
            return self._first
        rest = {"count": self._others, "values": {"digest": self._digest.hexdigest()[:16]}}
        return [*self._first, Deed("more", values=rest)]


def check_deeds(deeds: Sequence[Deed]) -> None:
    """Raises `ValueError`, saying which entry is wrong and how, if a file's list makes no sense."""
    if len(deeds) > MAX_DEEDS + 1:
        raise ValueError(f'"does" has more than {MAX_DEEDS + 1} entries')
    for number, each in enumerate(deeds, 1):
        values = (("values", tree) for tree in each.values.values())
        for part, tree in (("about", each.about), ("key", each.key), *values):
            try:
                check_tree(tree)
            except ValueError as error:
                raise ValueError(f'in entry {number} of "does", "{part}" {error}') from None
