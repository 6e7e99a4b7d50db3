"""For a standard block, another that writes the same Python but takes or gives other kinds."""

from codegen.convert.numbers import holds
from codegen.convert.source import Source
from codegen.emit.control import WHOLE
from codegen.emit.maths import ARITHMETIC, REMAINDERS
from codegen.emit.text import TRIMS
from codegen.tree import COMPARISONS, Node

_FUNCTIONS = {
    ("math_round", "ROUND"): "round",
    ("math_single", "LN"): "math.log",
    ("math_on_list", "SUM"): "sum",
    ("math_on_list", "MIN"): "min",
    ("math_on_list", "MAX"): "max",
    ("lists_length", None): "len",
    ("text_length", None): "len",
}
_METHODS = {**TRIMS, "UPPERCASE": "upper", "LOWERCASE": "lower"}
_SIGNS = {**ARITHMETIC, **COMPARISONS, "POWER": "**", "AND": "and", "OR": "or"}
_TWINS = {
    "lists_length": ("text_length", "VALUE"),
    "lists_isEmpty": ("text_isEmpty", "VALUE"),
    "lists_getIndex": ("text_charAt", "VALUE"),
    "text_charAt": ("lists_getIndex", "VALUE"),
    "lists_getSublist": ("text_getSubstring", "STRING"),
    "text_getSubstring": ("lists_getSublist", "LIST"),
}
"""For a block of lists or of text, its like among the others, and that one's first socket."""


def twin(node: Node, source: Source) -> Node | None:
    """The block for texts that is written like this one for lists, or the other way round."""
    if node.type not in _TWINS or node.fields.get("MODE", "GET") != "GET":
        return None
    type, socket = _TWINS[node.type]
    whole, *positions = node.sockets
    parts: dict[str, Node | str | None] = {k: v for k, v in node.fields.items() if k != "MODE"}
    parts |= {name: node.values.get(name) for name in positions}
    return source.block(source.origins[node], type, **parts, **{socket: node.values.get(whole)})


def general(node: Node, source: Source) -> Node | None:
    """The block that means Python's own operation on values of any kind, if there is one."""
    return _Maker(node, source).general()


class _Maker:
    def __init__(self, node: Node, source: Source) -> None:
        self.node, self.source = node, source

    def block(self, type: str, items: int = 0, /, **parts: Node | str | float | None) -> Node:
        return self.source.block(self.source.origins[self.node], type, items, **parts)

    def number(self, value: float) -> Node:
        return self.block("math_number", NUM=value)

    def operator(self, a: Node, sign: str, b: Node) -> Node:
        return self.block("usher_operator", A=a, OP=sign, B=b)

    def function(self, name: str, a: Node, b: Node | None = None) -> Node:
        return self.block("usher_function", NAME=name, A=a, B=b)

    def method(self, owner: Node, name: str, a: Node | None = None, b: Node | None = None) -> Node:
        type = "usher_method" if self.node.output else "usher_change_list"
        return self.block(type, VALUE=owner, NAME=name, A=a, B=b)

    def general(self) -> Node | None:
        node = self.node
        option = node.fields.get("OP")
        if name := _FUNCTIONS.get((node.type, option)):
            return self.function(name, *node.values.values())
        match node.type, list(node.values.values()):
            case "math_arithmetic" | "logic_operation" | "logic_compare", [a, b]:
                return self.operator(a, _SIGNS[node.fields["OP"]], b)
            case "math_modulo", [a, b]:
                return self.operator(a, "%", b)
            case "math_single", [value] if option == "POW10":
                return self.function("math.pow", self.number(10), value)
            case "math_constrain", [value, low, high]:
                return self.function("min", self.function("max", value, low), high)
            case "math_number_property", [value, *divisor]:
                return self._remainder(value, *divisor)
            case "lists_isEmpty" | "text_isEmpty", [value]:
                truth = self.block("usher_truth", VALUE=self.function("len", value))
                return self.block("logic_negate", BOOL=truth)
            case "lists_repeat", [item, times]:
                if times.type != "math_number" and times.type not in WHOLE:
                    times = self.function("int", times)
                return self.operator(self.block("lists_create_with", 1, ADD0=item), "*", times)
            case "text_changeCase" | "text_trim", [text]:
                name = _METHODS.get(node.fields.get("CASE") or node.fields["MODE"])
                return self.method(text, name) if name else None
            case "text_count" | "text_replace", [text, *inputs]:
                return self.method(text, node.type.removeprefix("text_"), *inputs)
            case "text_indexOf", [text, part]:
                name = "find" if node.fields["END"] == "FIRST" else "rfind"
                return self.operator(self.method(text, name, part), "+", self.number(1))
            case "text_reverse", [text]:
                return self.block("usher_slice", VALUE=text, STEP=self.number(-1))
            case "lists_getSublist" | "text_getSubstring", [whole, *_]:
                return self._part(whole)
            case "lists_getIndex" | "text_charAt" | "lists_setIndex", [whole, *_]:
                return self._item(whole)
        return None

    def _remainder(self, value: Node, divisor: Node | None = None) -> Node | None:
        name, left = self.node.fields["PROPERTY"], 0
        if name in REMAINDERS:
            by, left = REMAINDERS[name]
            divisor = self.number(by)
        elif not divisor or divisor.type != "math_number" or not divisor.number:
            return None
        remainder = self.operator(value, "%", divisor)
        return self.block("logic_compare", OP="EQ", A=remainder, B=self.number(left))

    def _index(self, suffix: str = "") -> int | None:
        """Python's index for a position, if that is typed in."""
        where, at = self.node.fields[f"WHERE{suffix}"], self.node.values.get(f"AT{suffix}")
        if where in ("FIRST", "LAST"):
            return 0 if where == "FIRST" else -1
        if not at or at.type != "math_number" or not holds(int(at.number) - 1):
            return None
        return int(at.number) - 1 if where == "FROM_START" else -int(at.number)

    def _part(self, whole: Node) -> Node | None:
        first, last = self._index("1"), self._index("2")
        if first is None or last is None:
            return None
        start = self.number(first) if first else None
        to_the_end = last == -1 and self.node.fields["WHERE2"] != "FROM_START"
        stop = None if to_the_end else self.number(last + 1)
        return self.block("usher_slice", VALUE=whole, START=start, STOP=stop)

    def _item(self, whole: Node) -> Node | None:
        if (index := self._index()) is None:
            return None
        at, value = self.number(index), self.node.values.get("TO")
        last = self.node.fields["WHERE"] == "LAST"
        match self.node.fields.get("MODE", "GET"):
            case "GET":
                return self.block("usher_item", VALUE=whole, INDEX=at)
            case "SET":
                return self.block("usher_set_item", LIST=whole, INDEX=at, OP="=", TO=value)
            case "INSERT" if last:
                return self.method(whole, "append", value)
            case "INSERT":
                return self.method(whole, "insert", at, value)
        return self.method(whole, "pop", None if last else at)
