"""A handler's variables by group, for "once" blocks whose Python does not list what they keep.

`codegen.keeping` says what a group is.
"""

from collections.abc import Callable, Mapping, Sequence
from types import CellType, FunctionType
from typing import Any

from handlers.runtime.meter import ITEMS_PER_STEP, spend

Groups = Mapping[str, Mapping[str, Sequence[str]]]


class Variables:
    """Reads and sets the variables that the function `using` mentions. It is never called: its
    closure is the only way to reach another function's variables by name."""

    def __init__(self, using: FunctionType, renamed: Mapping[str, str], groups: Groups) -> None:
        cells = zip(using.__code__.co_freevars, using.__closure__ or (), strict=True)
        self._cells: dict[str, CellType] = {renamed.get(name, name): cell for name, cell in cells}
        self._groups = groups
        self._members: dict[tuple[str, ...], tuple[set[str], set[str]]] = {}

    def values(self, group: str) -> dict[str, Any]:
        return {name: self._cells[name].cell_contents for name in self._names(group)}

    def restore(self, group: str, kept: Callable[[str, Any], Any]) -> None:
        for name, value in self.values(group).items():
            self._cells[name].cell_contents = kept(name, value)

    def _names(self, group: str) -> list[str]:
        own = self._groups[group]
        sets, hides = self._gather(tuple(own.get("includes", ())))
        names = sets.union(own.get("sets", ()))
        spend(len(names) // ITEMS_PER_STEP)
        return sorted(names.difference(own.get("hides", ())) - hides)

    def _gather(self, start: tuple[str, ...]) -> tuple[set[str], set[str]]:
        """All that these groups, and those that they include, set and hide."""
        if start not in self._members:
            sets, hides, seen, pending = set[str](), set[str](), set(start), list(start)
            for name in pending:
                group = self._groups[name]
                sets.update(group.get("sets", ()))
                hides.update(group.get("hides", ()))
                pending += (each for each in group.get("includes", ()) if each not in seen)
                seen.update(group.get("includes", ()))
            # The charge is small, and is there so that the limit on time is checked.
            spend(len(seen) // ITEMS_PER_STEP**2)
            self._members[start] = sets, hides
        return self._members[start]
