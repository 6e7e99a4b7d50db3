"""Terms: the expressions that a scenario asks about, such as "the field `count`, times 2".

A term's `tree` is what pinned examples store, so a kind of term keeps its name and its operands
for ever, and so do the limits here. tests/fixtures/scenario_pins_as_data.json holds them.

A tree is a JSON scalar, or an object with one key: the kind of term. Its value is the list of
operands, or the operand itself if there is just one: `{"*": [{"field": "count"}, 2]}`.
"""

import hashlib
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any

from codegen.diagnostics import printable
from handlers.runtime.values import Money
from handlers.simulation.scenarios import phrases, released

Tree = Any

# A tree past either limit is replaced by its digest. Without that, a loop that adds a value to
# itself would double the tree in each round.
MAX_DEPTH = 10
MAX_CHARACTERS = 400

# UTF-8 cannot hold a lone surrogate, and a control character could steer a terminal.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

identity_of = json.JSONEncoder(separators=(",", ":")).encode
"""A tree as text. Unlike Python's `==`, comparing these tells `true` from 1."""


@dataclass(eq=False, slots=True)
class Term:
    """An expression as data, with its two wordings. Build one with `term`, `literal` or `name`."""

    identity: str
    """The tree as text. Two terms are the same expression if they have the same identity."""
    depth: int
    words: str
    """For people: see `phrases`."""
    released: str
    """For the pins of release 0.1.0: see `released`."""
    kind: str = ""
    """Empty for a literal or a name."""
    operand_words: Sequence[str] = ()

    @property
    def tree(self) -> Tree:
        return json.loads(self.identity)

    def shortened(self) -> "Term":
        """The same term, with each wording cut to the length that an unknown value may have."""
        words, old_words = phrases.shortened(self.words), released.shortened(self.released)
        if words is self.words and old_words is self.released:
            return self
        return replace(self, words=words, released=old_words)


# A handler's loop may build thousands of terms, and the search has a time limit. So `term` joins
# its operands' text and encodes no tree, and the terms that a loop repeats are cached.


@lru_cache(maxsize=256)
def term(kind: str, *operands: Term | str | int) -> Term:
    """A term made of others. As an operand, a `str` is a name and an `int` is a count."""
    identities, words, old_words, depth = [], [], [], 0
    for each in operands:
        operand = each if isinstance(each, Term) else name(each)
        identities.append(operand.identity)
        words.append(operand.words)
        old_words.append(operand.released)
        if operand.depth > depth:
            depth = operand.depth
    inner = identities[0] if len(identities) == 1 else f"[{','.join(identities)}]"
    identity, depth = _within_limits(f"{{{name(kind).identity}:{inner}}}", depth + 1)
    return Term(
        identity, depth, phrases.term(kind, words), released.term(kind, old_words), kind, words
    )


@lru_cache(maxsize=1024)
def name(value: str | int) -> Term:
    """The name of a field, action or the like, or a count. Unlike a text, it is worded bare."""
    text = str(value)
    return Term(*_identify(value), printable(text), released.name(text))


def literal(value: Any) -> Term:
    """A known value that is not a list."""
    repeats = isinstance(value, int | None) or (isinstance(value, str) and len(value) < 100)
    return _cached_literal(value) if repeats else _literal(value)


def _literal(value: object) -> Term:
    return Term(*_identify(value), phrases.literal(value), released.literal(value))


_cached_literal = lru_cache(maxsize=256, typed=True)(_literal)


def keyed(subject: Term, key: Term | None) -> Term:
    """The subject, together with the author's key if there is one."""
    return subject if key is None else term("keyed", subject, key)


def _tree_of(value: object) -> tuple[Tree, int]:
    """A known value's tree and its depth. It stays a bare scalar only if it comes back the same
    from a workspace file, in which every number is a double and 3.0 is written as 3."""
    match value:
        case str() if _UNSAFE.search(value):
            return {"escaped": json.dumps(value)[1:-1].replace("\x7f", "\\u007f")}, 1
        case str() | bool() | None:
            return value, 0
        case int() if abs(value) <= 2**53:
            return value, 0
        case float() if math.isfinite(value) and not value.is_integer():
            return value, 0
        case int() | float():
            return {"number": repr(value)}, 1
        case datetime():
            return {"date": value.isoformat()}, 1
        case Money():
            return {"money": [str(value.amount), _tree_of(value.currency)[0]]}, 2
        case slice():
            trees, depths = zip(*map(_tree_of, (value.start, value.stop, value.step)), strict=True)
            return {"slice": list(trees)}, 1 + max(depths)
    return {"other": ascii(value)}, 1


def _identify(value: object) -> tuple[str, int]:
    """The identity and the depth of a known value."""
    tree, depth = _tree_of(value)
    return _within_limits(identity_of(tree), depth)


def _within_limits(identity: str, depth: int) -> tuple[str, int]:
    """A tree's identity and depth, or those of its digest if the tree is too large."""
    if depth <= MAX_DEPTH and len(identity) <= MAX_CHARACTERS:
        return identity, depth
    return f'{{"digest":"{hashlib.sha256(identity.encode()).hexdigest()[:16]}"}}', 1


def check_tree(tree: Tree, room: int = MAX_DEPTH) -> None:
    """Raises `ValueError` if a value from a file does not have the shape of a tree."""
    if not isinstance(tree, dict | list):
        return
    if isinstance(tree, list) or len(tree) != 1:
        raise ValueError("must be a plain value, or an object with exactly one key")
    if not room:
        raise ValueError(f"is nested more than {MAX_DEPTH} deep")
    (operands,) = tree.values()
    for each in operands if isinstance(operands, list) else [operands]:
        check_tree(each, room - 1)
