"""Blocks in plain words. Our own have their faces in the catalogue; Blockly draws the others."""

import re

from codegen.diagnostics import printable
from codegen.tree import CALLS, GETS, SETS, Node, arguments_of

# Past these, a label says "…". They also keep the recursion shallow.
MAX_DEPTH = 8
MAX_ITEMS = 6
MAX_CHARACTERS = 400

_SLOT = re.compile(r"\{(\w+)\}")
_FACES = {
    "logic_boolean": "{BOOL}",
    "logic_compare": "{A} {OP} {B}",
    "logic_operation": "{A} {OP} {B}",
    "logic_negate": "not {BOOL}",
    "logic_null": "null",
    "logic_ternary": "{THEN} if {IF}, else {ELSE}",
    "controls_repeat_ext": "repeat {TIMES} times",
    "controls_whileUntil": "repeat {MODE} {BOOL}",
    "controls_for": "count with {VAR} from {FROM} to {TO} by {BY}",
    "controls_forEach": "for each {VAR} in {LIST}",
    "math_arithmetic": "{A} {OP} {B}",
    "math_single": "{OP} {NUM}",
    "math_trig": "{OP} of {NUM}",
    "math_round": "{NUM} {OP}",
    "math_constant": "{CONSTANT}",
    "math_number_property": "{NUMBER_TO_CHECK} is {PROPERTY} {DIVISOR}",
    "math_change": "change {VAR} by {DELTA}",
    "math_on_list": "{OP} of {LIST}",
    "math_modulo": "remainder of {DIVIDEND} ÷ {DIVISOR}",
    "math_constrain": "{VALUE} kept between {LOW} and {HIGH}",
    "math_random_int": "a random integer from {FROM} to {TO}",
    "math_random_float": "a random fraction",
    "math_atan2": "the angle of {X}, {Y}",
    "text_append": "append {TEXT} to {VAR}",
    "text_length": "length of {VALUE}",
    "text_isEmpty": "{VALUE} is empty",
    "text_indexOf": "{END} place of {FIND} in {VALUE}",
    "text_charAt": "{WHERE} letter {AT} of {VALUE}",
    "text_getSubstring": "{STRING} from {WHERE1} letter {AT1} to {WHERE2} letter {AT2}",
    "text_changeCase": "{TEXT} in {CASE}",
    "text_trim": "{TEXT} trimmed",
    "text_print": "log {TEXT}",
    "text_count": "count of {SUB} in {TEXT}",
    "text_replace": "{TEXT} with {FROM} replaced by {TO}",
    "text_reverse": "{TEXT} reversed",
    "lists_create_empty": "an empty list",
    "lists_repeat": "a list of {ITEM}, {NUM} times",
    "lists_length": "length of {VALUE}",
    "lists_isEmpty": "{VALUE} is empty",
    "lists_indexOf": "{END} place of {FIND} in {VALUE}",
    "lists_getIndex": "{MODE} {WHERE} item {AT} of {VALUE}",
    "lists_setIndex": "{MODE} {TO} as {WHERE} item {AT} of {LIST}",
    "lists_getSublist": "{LIST} from {WHERE1} item {AT1} to {WHERE2} item {AT2}",
    "lists_sort": "{LIST} sorted {DIRECTION}",
    "lists_split": "{MODE} {INPUT} with {DELIM}",
    "lists_reverse": "{LIST} reversed",
    **dict.fromkeys(GETS, "{VAR}"),
    **dict.fromkeys(SETS, "set {VAR} to {VALUE}"),
    # These of our own read better than their faces, which show sockets that may stay empty.
    "usher_reason": "reason: {REASON}",
    "usher_setting": "{NAME}",
    "usher_entered_plus": "the stay's start + {SECONDS}",
    "usher_date_plus": "{TIME} + {SECONDS}",
    "usher_first_value": "first value of {VALUE}",
    "usher_take_event": "{EVENT} has arrived",
    "usher_send": "send {MESSAGE}",
    "usher_spawn": "spawn {TYPE} {KEY}",
}
# The face of a block whose optional socket is empty.
_WITHOUT = {
    "usher_recall": ("DEFAULT", "recall {NAME}"),
    "usher_progress": ("TEXT", "show progress {PERCENT} percent"),
    "controls_for": ("BY", "count with {VAR} from {FROM} to {TO}"),
}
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
_INFIX = ("logic_compare", "logic_operation", "logic_ternary", "math_arithmetic")
_CHOICES = ("BOOL", "OP", "MODE", "CONSTANT", "PROPERTY", "END", "CASE", "DIRECTION", "WHERE")


def phrase(node: Node | None, depth: int = 0) -> str:
    """A value or a simple statement, on one line and safe to print."""
    if node is None:
        return "nothing"
    if depth > MAX_DEPTH:
        return "…"
    return shorten(_phrase(node, depth + 1), MAX_CHARACTERS)


def seconds(node: Node | None, depth: int = 0) -> str:
    return phrase(node, depth) + " s" * bool(node and node.type == "math_number")


def details(node: Node) -> list[str]:
    """What a label leaves out: the block's arguments, key and comment."""
    lines = [f"{a.fields['NAME']} = {phrase(a.values.get('VALUE'))}" for a in arguments_of(node)]
    if "KEY" in node.values:
        lines.append(f"key: {phrase(node.values['KEY'])}")
    return [printable(line) for line in (*lines, *node.comment.splitlines())]


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _phrase(node: Node, depth: int) -> str:
    if node.type == "math_number":
        return str(node.number)
    if node.type == "controls_repeat":
        return f"repeat {node.number} times"
    if node.type == "text":
        return f'"{printable(node.fields["TEXT"][:MAX_CHARACTERS])}"'
    if node.type in CALLS:
        return f"{printable(node.fields['NAME'])}({_items(node, 'ARG', ', ', depth)})"
    if node.type == "lists_create_with":
        return f"[{_items(node, 'ADD', ', ', depth)}]" if node.items else "an empty list"
    if node.type == "text_join":
        return _items(node, "ADD", " & ", depth) or '""'
    # A slot that says nothing takes the space before it along.
    pieces = _SLOT.split(_face(node))
    text = pieces[0]
    for name, after in zip(pieces[1::2], pieces[2::2], strict=True):
        said = _slot(node, name, depth)
        text = (text + said if said else text.removesuffix(" ")) + after
    return text.strip()


def _face(node: Node) -> str:
    if node.type in _WITHOUT:
        socket, face = _WITHOUT[node.type]
        value = node.values.get(socket)
        if value is None or (socket == "BY" and value.type == "math_number" and value.number == 1):
            return face
    return _FACES.get(node.type) or re.sub(
        r"%(\d+)", lambda slot: f"{{{node.spec.parts[int(slot[1]) - 1].name}}}", node.spec.message
    )


def _slot(node: Node, name: str, depth: int) -> str:
    if name in node.fields:
        field = node.fields[name]
        if name.rstrip("12") in _CHOICES:
            return _OPTIONS.get(field, field.lower().replace("_", " "))
        return printable(field.strip()[:MAX_CHARACTERS])
    if name not in node.sockets:
        return ""
    child = node.values.get(name)
    said = seconds(child, depth) if name == "SECONDS" else phrase(child, depth)
    if name.startswith("AT") and node.fields.get(f"WHERE{name[2:]}") == "FROM_END":
        return f"{said} from the end"
    return f"({said})" if child and _needs_brackets(node, child) else said


def _needs_brackets(node: Node, child: Node) -> bool:
    if child.type not in _INFIX or not node.output:
        return False
    tighter = {("logic_operation", "logic_compare"), ("logic_compare", "math_arithmetic")}
    return (node.type, child.type) not in tighter


def _items(node: Node, prefix: str, between: str, depth: int) -> str:
    shown = range(min(node.items, MAX_ITEMS))
    items = [phrase(node.values.get(f"{prefix}{n}"), depth) for n in shown]
    return between.join([*items, "…"] if node.items > MAX_ITEMS else items)
