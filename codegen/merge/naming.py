"""Giving converted blocks the names and ids that a workspace has for its variables and functions.

Python spells the variable "close at" as `close_at`, and "once" keeps its value under the former.
"""

from collections.abc import Iterator, Mapping
from itertools import count

from codegen.analysis import Analysis
from codegen.canonical import blocks_in
from codegen.diagnostics import Problems
from codegen.emit.writer import Writer
from codegen.merge.drawing import Json, is_place, member
from codegen.reading import decode
from codegen.tree import CALLS, PLACE, Workspace


class Names:
    """The names of the workspace that Python is applied to."""

    def __init__(self, data: Json, workspace: Workspace) -> None:
        self._data = data
        self._spelt = _spellings(workspace)
        self._names = _named(data)
        """Each variable's name, by its id."""
        self._ids = {name: key for key, name in reversed(self._names.items())}
        defined = {node.id for node in workspace.functions.values()}
        marks = (b.get("data") for b in blocks_in(data.get("blocks")) if b["id"] in defined)
        self._data_in_use = any(each and not is_place(each) for each in marks)
        """Functions go by name if the `data` of one holds something other than its place."""

    def given(self, text: str, workspace: Workspace) -> tuple[Json, bool]:
        """A converted workspace with these names and ids, and whether that changes its Python."""
        data = decode(text)
        variables, functions = map(_renames, _spellings(workspace), self._spelt)
        own = _named(data)
        keys = {key: self._id(variables.get(name, name)) for key, name in own.items()}
        for reference in [*data.get("variables", ()), *_references(data)]:
            if "name" in reference:
                reference["name"] = variables.get(reference["name"], reference["name"])
            reference["id"] = keys[reference["id"]]
        defined = {node.id: n for n, node in enumerate(workspace.functions.values(), 1)}
        order = [functions[name] for name in workspace.functions]
        placed = order != sorted(order) and not self._data_in_use
        for block in blocks_in(data["blocks"]):
            if block["id"] in defined:
                block["fields"]["NAME"] = functions[block["fields"]["NAME"]]
                block.pop("data", None)
                block |= {"data": f"{PLACE}{defined[block['id']]}"} if placed else {}
            elif block["type"] in CALLS:
                state = block["extraState"]
                state["name"] = functions[state["name"]]
                state["params"] = [variables.get(each, each) for each in state["params"]]
        renames = (*variables.items(), *functions.items())
        return data, self._data_in_use or any(old != new for old, new in renames)

    def _id(self, name: str) -> str:
        if name not in self._ids:
            keys = (f"variable-{name}" + (f"-{n}" if n else "") for n in count())
            self._ids[name] = next(key for key in keys if key not in self._names)
            self._names[self._ids[name]] = name
        return self._ids[name]

    def declare(self, merged: Json) -> None:
        """Lists the variables that are new, and drops those whose last use has gone."""
        before, after = self._used(self._data), self._used(merged)
        listed = self._data.get("variables") or []
        declared = [e for e in listed if e["name"] in after or e["name"] not in before]
        known = {each.get("id") for each in declared if isinstance(each.get("id"), str)}
        for reference in _references(merged):
            key = reference.get("id")
            if isinstance(key, str) and key in self._names and key not in known:
                known.add(key)
                declared.append({"name": self._names[key], "id": key})
        if declared or "variables" in merged:
            merged["variables"] = declared

    def _used(self, data: Json) -> set[str]:
        return set(map(self._name, _references(data)))

    def _name(self, reference: Json) -> str:
        return self._names.get(str(reference.get("id"))) or str(reference.get("name"))


def _spellings(workspace: Workspace) -> tuple[dict[str, str], dict[str, str]]:
    """Python's name for each variable, and for each function."""
    out = Writer(Analysis(workspace, None), Problems())
    return out.variables, out.functions


def _renames(converted: Mapping[str, str], drawn: Mapping[str, str]) -> dict[str, str]:
    """For each converted name, the drawn one that Python spells so. No two get the same."""
    meant = {python: name for name, python in drawn.items() if name not in converted}
    return {name: name if name in drawn else meant.get(name, name) for name in converted}


def _references(data: Json) -> Iterator[Json]:
    """Wherever a block names a variable."""
    for block in blocks_in(data.get("blocks")):
        parameters = member(block, "extraState").get("params")
        found = list(member(block, "fields").values())
        found += parameters if isinstance(parameters, list) else ()
        yield from (each for each in found if isinstance(each, dict))


def _named(data: Json) -> dict[str, str]:
    names: dict[str, str] = {}
    for each in [*(data.get("variables") or ()), *_references(data)]:
        if isinstance(each.get("id"), str) and isinstance(each.get("name"), str):
            names.setdefault(each["id"], each["name"])
    return names
