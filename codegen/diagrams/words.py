"""Blocks in plain words, from the `wording` or the face that the catalogue gives each."""

import re

from blocks.model import Choice, Number
from codegen.diagnostics import printable
from codegen.tree import CALLS, Node, arguments_of

# Past these, a label says "…". They also keep the recursion shallow.
MAX_DEPTH = 8
MAX_ITEMS = 6
MAX_CHARACTERS = 400

_SLOT = re.compile(r"\{(\w+)\}")
_OPTIONAL = re.compile(r"\[([^]]*\{(\w+)\}[^]]*)\]")
# Words for the options of Blockly's dropdowns. Those of our own blocks are words already.
_OPTIONS = {
    "EQ": "is",
    "NEQ": "is not",
    "LT": "<",
    "LTE": "≤",
    "GT": ">",
    "GTE": "≥",
    "ADD": "+",
    "MINUS": "\N{MINUS SIGN}",
    "MULTIPLY": "\N{MULTIPLICATION SIGN}",
    "DIVIDE": "÷",
    "POWER": "^",
    "NEG": "minus",
    "POW10": "10 ^",
    "EXP": "e ^",
    "ROOT": "square root of",
    "ABS": "absolute",
    "STD_DEV": "standard deviation",
    "ROUND": "rounded",
    "ROUNDUP": "rounded up",
    "ROUNDDOWN": "rounded down",
    "FROM_START": "",
    "FROM_END": "",
    "GET": "",
    "GET_REMOVE": "take",
    "SQRT2": "√2",
    "SQRT1_2": "√½",
    "1": "upwards",
    "-1": "downwards",
}
_INFIX = ("logic_compare", "logic_operation", "logic_ternary", "math_arithmetic", "usher_operator")


def phrase(node: Node | None, depth: int = 0) -> str:
    """A value or a simple statement, on one line and safe to print."""
    if node is None:
        return "nothing"
    if depth > MAX_DEPTH:
        return "…"
    return shorten(_phrase(node, depth + 1), MAX_CHARACTERS)


def ending(node: Node) -> str:
    """The label of the end event for a block that ends the pass."""
    return sentence(_SLOT.sub(lambda slot: _slot(node, slot[1], 0), _wording(node)))


def details(node: Node) -> list[str]:
    """The lines of a shape's notes: the block's arguments, key and comment."""
    lines = [f"{a.fields['NAME']} = {phrase(a.values.get('VALUE'))}" for a in arguments_of(node)]
    if "KEY" in node.values:
        lines.append(f"key: {phrase(node.values['KEY'])}")
    return [printable(line) for line in (*lines, *node.comment.splitlines())]


def option(node: Node, chosen: str) -> str:
    """A dropdown's option. It is empty if it goes without saying."""
    plain = chosen.lower().replace("_", " ")
    return plain if node.spec.message else _OPTIONS.get(chosen, plain)


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _phrase(node: Node, depth: int) -> str:
    if node.type == "text":
        return f'"{printable(node.fields["TEXT"][:MAX_CHARACTERS])}"'
    if node.type in CALLS:
        return f"{printable(node.fields['NAME'])}({_items(node, 'ARG', ', ', depth)})"
    if node.type == "lists_create_with":
        return f"[{_items(node, 'ADD', ', ', depth)}]" if node.items else "an empty list"
    if node.type == "text_join":
        return _items(node, "ADD", " & ", depth) or '""'
    # A slot that says nothing takes the space before it along.
    pieces = _SLOT.split(_wording(node))
    text = pieces[0]
    for name, after in zip(pieces[1::2], pieces[2::2], strict=True):
        said = _slot(node, name, depth)
        text = (text + said if said else text.removesuffix(" ")) + after
    return text.strip()


def _wording(node: Node) -> str:
    """The words for a block, with a {SLOT} for each part that is to be said."""
    spec = node.spec
    if spec.wording:
        return _OPTIONAL.sub(lambda words: words[1] * _is_said(node, words[2]), spec.wording)
    return re.sub(r"%(\d+)", lambda slot: f"{{{spec.parts[int(slot[1]) - 1].name}}}", spec.message)


def _is_said(node: Node, socket: str) -> bool:
    """Whether an optional socket is worth its words. Counting "by 1" goes without saying."""
    value = node.values.get(socket)
    if value is None:
        return False
    return not (socket == "BY" and value.type == "math_number" and value.number == 1)


def _slot(node: Node, name: str, depth: int) -> str:
    """The words for one part of a block."""
    match next(part for part in node.spec.parts if part.name == name):
        case Number():
            return str(node.number)
        case Choice() as choice if choice.words:
            return choice.labels[node.fields[name]].partition(":")[0]
        case Choice() if name in node.fields:
            return option(node, node.fields[name])
    if name in node.fields:
        return printable(node.fields[name].strip()[:MAX_CHARACTERS])
    if name not in node.sockets:
        return ""
    child = node.values.get(name)
    said = phrase(child, depth)
    if name == "SECONDS" and child and child.type == "math_number":
        return f"{said} s"
    if name.startswith("AT") and node.fields.get(f"WHERE{name[2:]}") == "FROM_END":
        return f"{said} from the end"
    return f"({said})" if child and _needs_brackets(node, child) else said


def _needs_brackets(node: Node, child: Node) -> bool:
    if child.type not in _INFIX or not node.output:
        return False
    tighter = {("logic_operation", "logic_compare"), ("logic_compare", "math_arithmetic")}
    return (_family(node), _family(child)) not in tighter


def _family(node: Node) -> str:
    """The standard block that reads like this one."""
    compares = node.type == "usher_operator" and node.output == "boolean"
    return "logic_compare" if compares else node.type


def _items(node: Node, prefix: str, between: str, depth: int) -> str:
    shown = range(min(node.items, MAX_ITEMS))
    items = [phrase(node.values.get(f"{prefix}{n}"), depth) for n in shown]
    return between.join([*items, "…"] if node.items > MAX_ITEMS else items)
