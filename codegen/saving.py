"""From the typed tree to Blockly's JSON: the parser's way back."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from blocks.model import Choice, Number, Pick, Text, Variable
from codegen.tree import CALLS, PLACE, Node, Workspace

Json = dict[str, Any]

# Heights on the canvas, in pixels. They err towards a gap, so that no two stacks overlap.
ROW = 56
GAP = 60
MARGIN = 20


def saved(workspace: Workspace) -> Json:
    """The workspace as Blockly would save it, with its stacks one below another."""
    saver = _Saver(workspace)
    main = [workspace.root] if workspace.root else workspace.body
    stacks = [main, *([each] for each in (*workspace.clauses, *workspace.functions.values()))]
    notes, tops, y = [], [], MARGIN
    for text in workspace.comments:
        height = ROW + 20 * text.count("\n")
        notes.append({"text": text, "x": MARGIN, "y": y, "width": 640, "height": height})
        y += height + MARGIN
    for stack in filter(None, stacks):
        tops.append(saver.stack(stack) | {"x": MARGIN, "y": y})
        y += ROW * sum(_rows(stack)) + GAP
    data: Json = {"blocks": {"languageVersion": 0, "blocks": tops}}
    if saver.variables:
        data["variables"] = [{"name": name, "id": key} for name, key in saver.variables.items()]
    if notes:
        data["workspaceComments"] = notes
    if workspace.excuses:
        data["noqa"] = {digest: ", ".join(rules) for digest, rules in workspace.excuses.items()}
    return data


def _rows(stack: list[Node]) -> Iterator[int]:
    for node in stack:
        yield max(1, node.items) + len(node.stacks)
        yield from (rows - 1 for each in node.values.values() for rows in _rows([each]) if rows)
        for each in node.stacks.values():
            yield from _rows(each)


def _told_apart(functions: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each function's name in Blockly, which would take `Fee` for `fee`. The mark that tells them
    apart is no part of a Python name."""
    taken = set()
    for name in functions:
        shown = name
        while shown.lower() in taken:
            shown += "'"
        taken.add(shown.lower())
        yield name, shown


class _Saver:
    def __init__(self, workspace: Workspace) -> None:
        self.functions = workspace.functions
        self.variables: dict[str, str] = {}
        """Each variable's id, by its name."""
        self.names = dict(_told_apart(self.functions))
        is_sorted = list(self.names.values()) == sorted(self.names.values())
        self.places = {} if is_sorted else {f: n for n, f in enumerate(self.functions.values(), 1)}
        """The functions' order in the Python, unless that is the order of their names."""

    def stack(self, nodes: list[Node]) -> Json:
        blocks = [self._block(node) for node in nodes]
        for above, below in pairwise(blocks):
            above["next"] = {"block": below}
        return blocks[0]

    def _variable(self, name: str) -> str:
        return self.variables.setdefault(name, f"variable-{name}")

    def _block(self, node: Node) -> Json:
        fields: Json = {}
        for part in node.spec.parts:
            if isinstance(part, Variable):
                fields[part.name] = {"id": self._variable(node.fields[part.name])}
            elif isinstance(part, Number):
                fields[part.name] = node.number
            elif isinstance(part, Choice | Pick | Text):
                fields[part.name] = node.fields[part.name]
        if node.spec.starts == "function":
            fields["NAME"] = self.names[node.fields["NAME"]]
        inputs = {name: {"block": self._block(each)} for name, each in node.values.items()}
        inputs |= {name: {"block": self.stack(each)} for name, each in node.stacks.items() if each}
        block = {
            "type": node.type,
            "id": node.id,
            "data": f"{PLACE}{self.places[node]}" if node in self.places else None,
            "extraState": self._state(node),
            "icons": {"comment": {"text": node.comment}} if node.comment else None,
            "fields": fields,
            "inputs": inputs,
        }
        return {key: value for key, value in block.items() if value}

    def _state(self, node: Node) -> Json | str:
        """What a block's mutator needs in order to have the right sockets."""
        if node.spec.starts == "function":
            inputs = [{"name": name, "id": self._variable(name)} for name in node.parameters]
            return {"params": inputs} if inputs else {}
        if node.type in CALLS:
            name = node.fields["NAME"]
            return {"name": self.names[name], "params": list(self.functions[name].parameters)}
        if node.type == "procedures_ifreturn":
            return f'<mutation value="{int("VALUE" in node.sockets)}"></mutation>'
        if node.type == "lists_getIndex":
            return {"isStatement": True} if node.output is None else {}
        state: Json = {"hasElse": True} if node.stacks.get("ELSE") else {}
        if items := node.spec.items:
            state[items.key] = node.items - items.extra
        return state
