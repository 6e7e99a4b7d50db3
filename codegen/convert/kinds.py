"""The kinds of value that each block may give when the Python runs.

`Analysis.kind` takes a block at its word, so that `a + b` is a number. This follows values through
variables, functions and lists, whatever the order of the statements. It may name too many kinds,
but never too few. Null is no kind, since a value of any kind may be missing.
"""

from collections import defaultdict

from blocks.model import Kind
from codegen.analysis import Analysis
from codegen.tree import CALLS, GETS, LISTS, SETS, Node, walk

Kinds = frozenset[Kind]
Holder = Node | tuple[str, str]
"""A value block, a variable, a function's result, or `ITEMS`."""

NONE: Kinds = frozenset()
BOOLEAN: Kinds = frozenset(["boolean"])
NUMBER: Kinds = frozenset(["number"])
TEXT: Kinds = frozenset(["text"])
LIST: Kinds = frozenset(["list"])
_SEQUENCES = TEXT | LIST
_ALL: Kinds = frozenset(["boolean", "number", "text", "list", "json"])

ITEMS = ("items", "")
"""The items of every list, since any two names may stand for one list."""
_SIGNS = {"ADD": "+", "MULTIPLY": "*", "AND": "and", "OR": "or"}
_OPERATORS = ("math_arithmetic", "logic_operation", "usher_operator")
_STORED = {
    "lists_repeat": ("ITEM",),
    "lists_setIndex": ("TO",),
    "usher_set_item": ("TO",),
    "usher_change_list": ("A", "B"),
}
"""The sockets whose values a block puts in a list."""
_SAME_ITEMS = (*LISTS, "lists_repeat", "lists_sort", "lists_reverse")
_PARTS = {"lists_getSublist": "LIST", "text_reverse": "TEXT", "usher_slice": "VALUE"}
_ONE_ITEM = ("lists_getIndex", "usher_item")


class Possible:
    """A holder gains each kind once, and only its readers are then looked at again."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._kinds: dict[Holder, Kinds] = {}
        self._readers: dict[Holder, set[Node]] = defaultdict(set)
        self._goes_to: dict[Node, Holder] = {}
        self._pending = list(analysis.workspace.nodes())
        self._connect()
        while self._pending:
            self._reader = self._pending.pop()
            self._visit(self._reader)

    def __getitem__(self, node: Node) -> Kinds:
        return self._kinds.get(node, NONE)

    def _connect(self) -> None:
        """Notes where values are passed on unchanged."""
        for node in self._pending:
            if node.type in LISTS or node.type in _STORED:
                for name in _STORED.get(node.type, node.values):
                    if name in node.values:
                        self._goes_to[node.values[name]] = ITEMS
            elif node.type in CALLS and (function := self._analysis.function(node)):
                for n, name in enumerate(function.parameters):
                    if value := node.values.get(f"ARG{n}"):
                        self._goes_to[value] = ("variable", name)
        called = self._analysis.called()
        for name, function in self._analysis.workspace.functions.items():
            for node in walk([function]):
                socket = "VALUE" if node.type.endswith("return") else ""
                if value := node.values.get("RETURN" if node is function else socket):
                    self._goes_to[value] = ("result", name)
            for parameter in () if name in called else function.parameters:
                self._kinds["variable", parameter] = _ALL

    def _read(self, holder: Holder | None) -> Kinds:
        if holder is None:
            return NONE
        self._readers[holder].add(self._reader)
        return self._kinds.get(holder, NONE)

    def _add(self, holder: Holder, kinds: Kinds) -> None:
        if not kinds <= (before := self._kinds.get(holder, NONE)):
            self._kinds[holder] = before | kinds
            self._pending += self._readers.get(holder, ())

    def _visit(self, node: Node) -> None:
        if node.output:
            self._add(node, kinds := self._gives(node))
            if node in self._goes_to:
                self._add(self._goes_to[node], kinds)
        elif "VAR" in node.fields:
            self._add(("variable", node.fields["VAR"]), self._writes(node))
        if node.type in ("usher_change_list", "usher_update", "usher_set_item"):
            # Extending a list by a text adds its letters, and by JSON its names.
            target = ("variable", node.fields["VAR"]) if node.type == "usher_update" else None
            given = NONE.union(*map(self._read, node.values.values()))
            if given & {"text", "json"} and (target is None or "list" in self._read(target)):
                self._add(ITEMS, TEXT)
            if node.type == "usher_set_item" and node.fields["OP"] != "=":
                self._add(ITEMS, NUMBER)

    def _writes(self, node: Node) -> Kinds:
        if node.type in SETS:
            return self._read(node.values.get("VALUE"))
        if node.type == "controls_forEach":
            return self._item_of(node.values.get("LIST"))
        if node.type == "usher_update":
            before = self._read(("variable", node.fields["VAR"]))
            return _result(node.fields["OP"], before, self._read(node.values["VALUE"]))
        kind = self._analysis.written(node)
        return _ALL if kind == "any" else frozenset([kind])

    def _item_of(self, sequence: Node | None) -> Kinds:
        if sequence and sequence.type in LISTS and sequence.items <= 20:
            return NONE.union(*map(self._read, sequence.values.values()))
        kinds = self._read(sequence)
        if "json" in kinds:
            return _ALL
        return kinds & TEXT | (self._read(ITEMS) if "list" in kinds else NONE)

    def _gives(self, node: Node) -> Kinds:
        values = node.values
        if node.type in GETS:
            return self._read(("variable", node.fields["VAR"]))
        if node.type in CALLS:
            return self._read(("result", node.fields["NAME"]))
        if node.type == "logic_null":
            return NONE
        if node.type in _OPERATORS and (node.output != "boolean" or node.type == "logic_operation"):
            sign = _SIGNS.get(node.fields["OP"], node.fields["OP"])
            return _result(sign, self._read(values.get("A")), self._read(values.get("B")))
        if node.type == "logic_ternary":
            return self._read(values.get("THEN")) | self._read(values.get("ELSE"))
        if node.type == "math_constrain":
            return NONE.union(*map(self._read, values.values()))
        if node.type in _PARTS:
            return self._read(values.get(_PARTS[node.type])) & _SEQUENCES
        if node.type in _ONE_ITEM:
            return self._item_of(values.get("VALUE"))
        if node.type == "math_on_list" and node.fields["OP"] in ("MIN", "MAX"):
            return self._item_of(values.get("LIST"))
        if node.type == "usher_function" and node.fields["NAME"] in ("min", "max"):
            several = "B" in values
            return (
                NONE.union(*map(self._read, values.values()))
                if several
                else self._item_of(values["A"])
            )
        return self._declared(node)

    def _declared(self, node: Node) -> Kinds:
        kind = self._analysis.kind(node) if not node.spec.passes_on else "any"
        if kind == "any" or (kind == "list" and node.type not in _SAME_ITEMS):
            self._add(ITEMS, _new_items(node))
        return _ALL if kind == "any" else frozenset([kind])


def _new_items(node: Node) -> Kinds:
    """What a block may bring into lists, beyond what other lists hold."""
    if node.type == "usher_function":
        return NUMBER if node.fields["NAME"] in ("range", "sum") else TEXT
    return TEXT if node.type in ("lists_split", "usher_method") else _ALL


def _result(sign: str, a: Kinds, b: Kinds) -> Kinds:
    if sign in ("and", "or"):
        return a | b
    counts = NUMBER | BOOLEAN
    number = NUMBER if a & counts and b & counts else NONE
    if sign == "+":
        return number | a & b & _SEQUENCES
    if sign == "*":
        return number | ((a if b & counts else NONE) | (b if a & counts else NONE)) & _SEQUENCES
    return NUMBER
