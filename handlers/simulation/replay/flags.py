"""Yes-or-no values in deeds.

`a and b` gives one of its sides as it is. So the same value is the field in one drawing, and true
or false in another, and a pin must take them for one.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from blocks.contract import Field, TicketType
from handlers.simulation.scenarios.deeds import Deed
from handlers.simulation.scenarios.questions import Supposition
from handlers.simulation.scenarios.terms import Tree, identity_of, term


class Flags:
    """The fields of a type's context, results and payloads that are always true or false."""

    def __init__(self, of: TicketType) -> None:
        fields: list[tuple[Field, tuple[str, ...]]] = [(f, ("field",)) for f in of.context]
        fields += ((f, ("result", each.name)) for each in of.operations for f in each.result)
        fields += ((f, ("payload", each.name)) for each in of.events for f in each.fields)
        self._identities = {
            identity_of(term(*source, field.name).tree)
            for field, source in fields
            if field.type == "boolean" and not field.optional
        }

    def subject(self, supposition: Supposition) -> str | None:
        """The identity of the flag that an answer is about, if it is about one."""
        match supposition.about:
            case {"true": subject} if supposition.kind == "condition" and self._is_flag(subject):
                return identity_of(subject)
        return None

    def filled_in(self, deeds: list[Deed], given: Iterable[Supposition]) -> list[Deed]:
        """The deeds, with true or false for each value that is a flag which `given` answers."""
        known = {flag: each.answer == "yes" for each in given if (flag := self.subject(each))}
        if not known:
            return deeds
        return [
            replace(each, values={n: known.get(identity_of(v), v) for n, v in each.values.items()})
            for each in deeds
        ]

    def _is_flag(self, tree: Tree) -> bool:
        match tree:
            case {"keyed": [unkeyed, _]}:
                tree = unkeyed
        return identity_of(tree) in self._identities
