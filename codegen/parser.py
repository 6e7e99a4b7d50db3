"""From Blockly's JSON to the typed tree. Nothing else in the compiler sees that JSON."""

import math
import re
from decimal import Decimal
from typing import Any, TypeVar

from blocks.catalogue import CATALOGUE
from blocks.model import BlockType, Choice, Number, Pick, Stack, Text, Value, Variable
from codegen import limits
from codegen.diagnostics import Diagnostic, Problems, printable, quoted, refuse
from codegen.reading import decode
from codegen.tree import CALLS, PLACE, RULE, Node, Workspace

Json = dict[str, Any]
T = TypeVar("T")

_DEFINITIONS = tuple(name for name, block in CATALOGUE.items() if block.starts == "function")
_NUMERAL = re.compile(r"\s*[+-]?(Infinity|([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?)\s*")
_PLACE = re.compile(PLACE + "([0-9]{1,9})")
_RETURNS_NOTHING = re.compile(r"""\bvalue=["']0["']""")
# Multi-line text was a standard block until Blockly 11. It means the same as plain text.
_ALIASES = {"text_multiline": "text"}
_SHAPES: dict[type, str] = {dict: "an object", list: "a list", str: "text"}
# Blockly reads its top-level stacks along a line that leans by three degrees.
_LEAN = math.sin(math.radians(3))


def parse(text: str, problems: Problems) -> Workspace:
    """The tree of a workspace's text. A fault in one block goes to `problems`; a file that is no
    workspace raises `CompileError`."""
    data = decode(text)
    if not isinstance(data, dict):
        raise refuse('This is not a Blockly workspace, which is a JSON object with "blocks".')
    section = data.get("blocks")
    if section is None and data.keys() - {"variables", "workspaceComments", "blocks"}:
        hint = 'It has no "blocks".'
        if "type" in data:
            hint = 'It looks like one block: put it in {"blocks": {"blocks": [...]}}.'
            raise refuse("This is not a Blockly workspace.", hint)
        problems.warnings.append(Diagnostic("warning", "This workspace does nothing.", hint))
    section = {} if section is None else section
    tops = section.get("blocks", []) if isinstance(section, dict) else None
    if not isinstance(tops, list) or not all(isinstance(top, dict) for top in tops):
        raise refuse('This is not a Blockly workspace: "blocks.blocks" must be a list of blocks.')
    workspace = _Parser(_variables(data.get("variables") or []), problems).workspace(tops)
    workspace.comments = _comments(data.get("workspaceComments"))
    workspace.excuses = _excuses(data.get("noqa"))
    return workspace


def _excuses(saved: Any) -> dict[str, list[str]]:
    named = saved.items() if isinstance(saved, dict) else ()
    return {digest: RULE.findall(rules) for digest, rules in named if isinstance(rules, str)}


def _comments(saved: Any) -> tuple[str, ...]:
    notes = saved if isinstance(saved, list) else []
    texts = (_text(note.get("text")) or "" for note in notes if isinstance(note, dict))
    return tuple(sorted(filter(None, map(str.strip, texts))))


def _variables(declared: Any) -> dict[str, str]:
    if not isinstance(declared, list) or not all(
        isinstance(each, dict) and isinstance(each.get("name"), str) for each in declared
    ):
        raise refuse('"variables" must be a list of objects, each with a "name" and an "id".')
    names: dict[str, str] = {}
    for each in declared:
        key, name = _text(each.get("id")), each["name"]
        if key and names.setdefault(key, name) != name:
            raise refuse(f"The variables {quoted(names[key])} and {quoted(name)} share one id.")
    return names


def saved_number(value: Any) -> int | float | None:
    if isinstance(value, str) and _NUMERAL.fullmatch(value):
        value = float(value.strip())
    if not isinstance(value, float) or math.isnan(value):
        return None
    # By its shortest digits, as JavaScript writes it, rather than its exact binary value.
    return int(Decimal(repr(value))) if value.is_integer() and abs(value) < 1e21 else value


def _text(value: Any) -> str | None:
    if isinstance(value, float):
        return str(saved_number(value))
    return value if isinstance(value, str) else None


def is_disabled(block: Json) -> bool:
    return block.get("enabled") is False or bool(block.get("disabledReasons"))


class BlockReader:
    """Reads the blocks of a decoded workspace one by one, disabled ones too."""

    def __init__(self, workspace: Json) -> None:
        self._variables = _variables(workspace.get("variables") or [])
        self._problems = Problems()

    def read(self, block: Json) -> Node:
        """The block's own fields and sockets, without the blocks that it holds."""
        left_out = ("inputs", "next", "enabled", "disabledReasons")
        own = {key: value for key, value in block.items() if key not in left_out}
        return _Parser(self._variables, self._problems)._node(own, 0)


class _Parser:
    def __init__(self, variables: dict[str, str], problems: Problems) -> None:
        self.variables = variables
        self.problems = problems
        self.blocks = 0
        self.sockets = 0

    def workspace(self, tops: list[Json]) -> Workspace:
        tops = sorted(tops, key=self._position)
        # Definitions go first, since they may declare variables.
        definitions = [top for top in tops if top.get("type") in _DEFINITIONS]
        others = [top for top in tops if top.get("type") not in _DEFINITIONS]
        roots: list[Node] = []
        functions: dict[str, Node] = {}
        places: dict[Node, int] = {}
        clauses: dict[str, Node] = {}
        loose: list[list[Node]] = []
        for top in (*definitions, *others):
            stack = self._stack(top, 0, top=True)
            starts = stack[0].spec.starts if stack else None
            if starts == "handler":
                roots.append(stack.pop(0))
            elif starts == "function":
                function = stack.pop(0)
                if place := _PLACE.fullmatch(_text(top.get("data")) or ""):
                    places[function] = int(place[1])
                if functions.setdefault(name := function.fields["NAME"], function) is not function:
                    self.problems.error(
                        function, f"Two functions are named {quoted(name)}.", "Rename one."
                    )
            elif starts:
                clause = stack.pop(0)
                if clauses.setdefault(starts, clause) is not clause:
                    message = f"A workspace holds one {quoted(clause.label)}."
                    self.problems.error(clause, message, "Merge the two.")
            if stack:
                loose.append(stack)

        for extra in roots[1:]:
            self.problems.error(
                extra, "A workspace holds one handler.", "Move this one to its own workspace."
            )
        for stack in loose if roots else ():
            self.problems.warn(
                stack[0], "This is outside the handler, so it never runs.", "Attach or delete it."
            )
        return Workspace(
            roots[0] if roots else None,
            roots[0].stacks["DO"] if roots else [node for stack in loose for node in stack],
            dict(sorted(functions.items(), key=lambda f: (places.get(f[1], math.inf), f[0]))),
            {
                _text(top["fields"].get("NAME")) or ""
                for top in definitions
                if is_disabled(top) and isinstance(top.get("fields"), dict)
            },
            on_cancel=clauses.get("cancel"),
            on_failure=clauses.get("failure"),
        )

    @staticmethod
    def _position(block: Json) -> float:
        return (saved_number(block.get("y")) or 0) + (saved_number(block.get("x")) or 0) * _LEAN

    def _member(self, node: Node, holder: Json, key: str, shape: type[T]) -> T:
        """A part of a block's JSON that may be left out, but may not have another shape."""
        value = holder.get(key)
        if isinstance(value, shape):
            return value
        if value is not None:
            self._damaged(node, f"Its {quoted(key)} must be {_SHAPES[shape]}.")
        return shape()

    def _damaged(self, node: Node, message: str, suggestion: str = "") -> None:
        node.broken = True
        self.problems.error(node, message, suggestion)

    def _connected(self, node: Node, holder: Json, key: str) -> Json | None:
        """The block that is plugged into an input or a `next`, or else its shadow."""
        connection = self._member(node, holder, key, dict)
        for role in ("block", "shadow"):
            if connection.get(role) is not None:
                return self._member(node, connection, role, dict)
        if "type" in connection:
            self._damaged(node, f'Its {quoted(key)} must hold a block as {{"block": ...}}.')
        return None

    def _stack(self, block: Json | None, depth: int, *, top: bool = False) -> list[Node]:
        stack: list[Node] = []
        while block is not None:
            node = self._node(block, depth)
            if not is_disabled(block):
                if node.spec.top and not top:
                    self._damaged(node, "This block must stand alone, not in a stack.")
                elif node.output and not top and not node.broken:
                    self._damaged(node, "This block gives a value, so it cannot be in a stack.")
                stack.append(node)
            block, top = self._connected(node, block, "next"), False
        return stack

    def _node(self, block: Json, depth: int) -> Node:
        self.blocks += 1
        if self.blocks > limits.MAX_BLOCKS:
            raise refuse(f"The workspace has more than the limit of {limits.MAX_BLOCKS:,} blocks.")
        name = _text(block.get("type")) or ""
        name = _ALIASES.get(name, name)
        spec = CATALOGUE.get(name) or BlockType("", printable(name) or "?", "", output="any")
        # Ids go into diagnostics and records, which cannot hold half of a surrogate pair.
        node = Node(spec, printable(_text(block.get("id")) or ""), spec.output)
        if is_disabled(block):
            return node
        if depth >= limits.MAX_DEPTH:
            self._damaged(
                node,
                f"Blocks are nested more than {limits.MAX_DEPTH} deep here.",
                "Move a part into a variable or a function.",
            )
            return node
        if not spec.type:
            self._unknown(node, name)
            return node

        comment = self._member(node, self._member(node, block, "icons", dict), "comment", dict)
        node.comment = self._member(node, comment, "text", str)
        self._fields(node, self._member(node, block, "fields", dict))
        self._state(node, block)
        self._inputs(node, self._member(node, block, "inputs", dict), depth + 1)
        if node.type == "procedures_ifreturn" and _RETURNS_NOTHING.search(
            _text(block.get("extraState")) or ""
        ):
            node.values.pop("VALUE", None)
            del node.sockets["VALUE"]
        return node

    def _unknown(self, node: Node, name: str) -> None:
        if name in ("text_prompt", "text_prompt_ext"):
            self._damaged(
                node, "Nobody is there to answer a prompt.", "Use a variable or a context field."
            )
        elif name.startswith("colour_"):
            self._damaged(node, "Usher has no colour blocks.", 'Use a text such as "#ff0000".')
        elif name:
            suggestion = self.problems.did_you_mean(name, CATALOGUE)
            self._damaged(node, f"There is no block of the type {quoted(name)}.", suggestion)
        else:
            self._damaged(node, 'This block has no "type".')

    def _fields(self, node: Node, fields: Json) -> None:
        for part in node.spec.parts:
            if isinstance(part, Value | Stack):
                continue
            if isinstance(part, Variable):
                node.fields[part.name] = self._variable(node, fields.get(part.name))
            elif isinstance(part, Number):
                number = saved_number(fields.get(part.name, float(part.default)))
                if number is None:
                    self._not_a_number(node, fields[part.name])
                node.number = number or 0
            else:
                node.fields[part.name] = self._words(node, part, fields)
        named = {part.name for part in node.spec.parts if not isinstance(part, Value | Stack)}
        # Plugins add fields of their own, so a strange one matters only where another is missing.
        if missing := named - fields.keys():
            for name in sorted(fields.keys() - named):
                suggestion = self.problems.did_you_mean(name, missing)
                self.problems.warn(node, f"Its field {quoted(name)} is ignored.", suggestion)
        for (name, option), output in node.spec.output_when.items():
            if node.fields[name] == option:
                node.output = output

    def _not_a_number(self, node: Node, value: Any) -> None:
        if value is None:
            self._damaged(
                node,
                "Its number was saved as null, which is what JSON makes of Infinity.",
                "Type the number again, or use the constant block for infinity.",
            )
        else:
            shown = quoted(value) if isinstance(value, str) else "Its field"
            self._damaged(node, f"{shown} is not a number.", "Write it like 1234.5.")

    def _words(self, node: Node, part: Choice | Pick | Text, fields: Json) -> str:
        if part.name not in fields:
            if isinstance(part, Pick):
                return ""
            return part.default if isinstance(part, Text) else part.options[0]
        text = _text(fields[part.name])
        if text is None:
            self._damaged(node, f"Its field {part.name} must be text.")
        elif isinstance(part, Choice) and text not in part.options:
            suggestion = self.problems.did_you_mean(text, part.options)
            self._damaged(node, f"{quoted(text)} is not an option for {part.name}.", suggestion)
        return text or ""

    def _variable(self, node: Node, reference: Any) -> str:
        """The name of the variable that a field refers to. Like Blockly's generator, the tree
        knows a variable by its name and not by its id."""
        reference = reference if isinstance(reference, dict) else {"name": reference}
        key, name = _text(reference.get("id")), _text(reference.get("name"))
        if key and not name and key not in self.variables:
            name = f"unnamed variable {len(self.variables) + 1}"
            self.problems.warn(node, 'Its variable is not in "variables", so it has no name.')
        if key:
            name = self.variables.setdefault(key, name or "")
        if name is None:
            self._damaged(node, "It names no variable.", "Pick one.")
        elif len(name) > limits.MAX_NAME:
            self._damaged(node, f"A name may have at most {limits.MAX_NAME} characters.")
        return name or ""

    def _state(self, node: Node, block: Json) -> None:
        """Reads a block's `extraState`: its count of items, or a function's name and inputs."""
        items = node.spec.items
        if not items and node.spec.starts != "function":
            return
        if (_text(block.get("extraState")) or "").lstrip().startswith("<mutation"):
            self._damaged(
                node,
                'Its "extraState" is XML, which Blockly does not read from JSON for this block.',
                "Load the original XML workspace in Blockly, and save it as JSON.",
            )
            return
        state = self._member(node, block, "extraState", dict)
        if node.type in CALLS:
            node.fields["NAME"] = self._member(node, state, "name", str)
        if not items or items.key == "params":
            parameters = self._member(node, state, "params", list)
            count: int | float | None = len(parameters)
            if not items:
                node.parameters = tuple(self._variable(node, each) for each in parameters)
        else:
            count = saved_number(state.get(items.key, float(items.default)))
        if not isinstance(count, int) or not 0 <= count <= limits.MAX_ITEMS:
            self._damaged(node, f"Its count of items must be from 0 to {limits.MAX_ITEMS:,}.")
        elif items:
            node.items = count + items.extra
            self.sockets += count
            if self.sockets > limits.MAX_SOCKETS:
                raise refuse(f"The workspace has more than {limits.MAX_SOCKETS:,} sockets.")

    def _inputs(self, node: Node, inputs: Json, depth: int) -> None:
        known: set[str] = set()
        for part in node.spec.parts:
            if not isinstance(part, Value | Stack):
                continue
            names = [f"{part.name}{n}" for n in range(node.items)] if part.repeated else [part.name]
            known.update(names)
            for name in names:
                if isinstance(part, Stack):
                    node.stacks[name] = self._stack(self._connected(node, inputs, name), depth)
                elif not part.when or node.fields[part.when[0]] in part.when[1:]:
                    node.sockets[name] = part
                    block = self._connected(node, inputs, name)
                    if block is not None and not is_disabled(block):
                        node.values[name] = self._value(block, depth)
        if not node.broken:
            for name in sorted(inputs.keys() - known):
                suggestion = self.problems.did_you_mean(name, known)
                if node.spec.items:
                    suggestion = f'Check {node.spec.items.key} in its "extraState".'
                self._damaged(node, f"It has no input {quoted(name)}.", suggestion)

    def _value(self, block: Json, depth: int) -> Node:
        node = self._node(block, depth)
        if not node.broken and not node.output:
            self._damaged(node, "This block gives no value, so it cannot be in a socket.")
        elif not node.broken and block.get("next"):
            self._damaged(node, "This block gives a value, so nothing can follow it.")
        return node
