"""What a handler may write after `ticket.` and `ops.`, for an editor to complete."""

from dataclasses import dataclass

from blocks.model import Choice, Pick, Source
from codegen.spellings import SPELLINGS, Spelling

_OWNERS: dict[str, Source] = {"event": "events", "operation": "operations"}
"""Python gives an option of "payloads" or "results" as two texts: its owner, then its field."""


@dataclass(frozen=True)
class Parameter:
    name: str
    optional: bool
    picks: Source | None
    """The list of `blocks.catalogue.names` that it is a text from. For "arguments", it is a
    dictionary with such keys. For "payloads" and "results", it is what follows the owner's dot."""
    options: tuple[str, ...]
    """The texts that it may be, if they are the same for every queue."""


@dataclass(frozen=True)
class Member:
    name: str
    """In full, such as `ticket.defer`, `ticket.last_call.code` or `ops.date_plus`."""
    signature: str
    help: str
    awaited: bool
    parameters: tuple[Parameter, ...] | None
    """An attribute has None."""
    one_of: Source | None
    """The list of the texts that it may be compared with."""
    needs: Source | None
    """It is of use only in a queue that has some of these."""


def vocabulary() -> list[Member]:
    return [_member(SPELLINGS[name]) for name in sorted(SPELLINGS)]


def signature(spelling: Spelling) -> str:
    if spelling.parameters is None:
        return spelling.name
    listed = (f"{each}=…" if spelling.is_optional(each) else each for each in spelling.parameters)
    return f"{'await ' * spelling.spec.awaited}{spelling.name}({', '.join(listed)})"


def _member(spelling: Spelling) -> Member:
    spec, names = spelling.spec, spelling.parameters
    picks = next(iter(spec.picks), None)
    return Member(
        spelling.name,
        signature(spelling),
        spelling.help or spec.help,
        spec.awaited,
        None if names is None else tuple(_parameter(spelling, each) for each in names),
        spec.one_of or (picks if names is None else None),
        spec.needs or picks,
    )


def _parameter(spelling: Spelling, name: str) -> Parameter:
    part = spelling.part(name)
    picks: Source | None = None
    if isinstance(part, Pick):
        picks = _OWNERS.get(name, part.source)
    elif part and part.name == "ARGUMENTS":
        picks = "arguments"
    options = part.options if isinstance(part, Choice) else ()
    words = tuple(spelling.words.get(each, each) for each in options)
    return Parameter(name, spelling.is_optional(name), picks, words)
