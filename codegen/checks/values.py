"""Each socket holds a value of the right kind, and each field one that can work."""

import re
from collections.abc import Callable
from datetime import datetime

from blocks.exact import COMPARISONS, MAX_DIGITS, numeral
from blocks.model import KIND_WORDS, Kind, Value
from codegen.analysis import Analysis, constant
from codegen.checks.sockets import wanted
from codegen.diagnostics import Problems, quoted
from codegen.limits import MAX_NAME
from codegen.tree import CALLS, GETS, Node

Rule = Callable[[Node, Analysis, Problems], None]
_RULES: dict[str, Rule] = {}
"""Checks of Blockly's standard blocks, by type."""

_OWN_KINDS = {"datetime", "money"}
_NEVER_NULL = {"number", "money"}
"""Null stands for none of these, though it may stand for no date, or no person."""
_TAKE_ANYTHING = {
    *COMPARISONS,
    "and",
    "or",
    "bool",
    "str",
    "repr",
    "min",
    "max",
    "count",
    "index",
    "get",
}
_ADVICE: dict[tuple[Kind, Kind], str] = {
    ("datetime", "number"): 'Use "date plus", "seconds between" or "defer until" with a date.',
    ("number", "datetime"): 'Make a date with "entered this status plus" or "date plus".',
    ("text", "datetime"): 'Read it with "date from text".',
    ("money", "number"): "Compare money with a money block.",
    ("number", "text"): 'Turn it into text with "create text with".',
}


def check_values(analysis: Analysis, problems: Problems) -> None:
    for node in analysis.workspace.nodes():
        if not node.broken:
            _sockets(node, analysis, problems)
            if node.spec.formats:
                _formats(node, problems)
            if rule := _RULES.get(node.type):
                rule(node, analysis, problems)
    for node in analysis.workspace.body:
        if node.output == "arguments" and not node.broken:
            problems.error(node, "An argument must be plugged into an action.")


def _rule(*types: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(types, rule))
        return rule

    return register


def fits(node: Node, name: str, analysis: Analysis) -> bool:
    """Whether the value in a filled socket is of a kind that the socket takes."""
    value, accepts = node.values[name], node.sockets[name].accepts
    kind = analysis.kind(value)
    if "arguments" in accepts or kind == "arguments":
        return value.output in accepts
    if value.type in GETS and not node.spec.message:
        # Blockly lets any variable into its own blocks, and Python adds texts or tests lists.
        return kind not in _OWN_KINDS or not accepts or kind in accepts
    return kind == "any" or not accepts or kind in accepts


def _sockets(node: Node, analysis: Analysis, problems: Problems) -> None:
    for name, value in node.values.items():
        socket = node.sockets[name]
        if not value.broken and not fits(node, name, analysis):
            kind = analysis.kind(value)
            advice = _ADVICE.get((kind, socket.accepts[0]), "") if socket.accepts else ""
            problems.error(value, f"This gives {KIND_WORDS[kind]}, {_but(node, socket)}", advice)
        elif value.type == "logic_null" and _NEVER_NULL.intersection(socket.accepts):
            message = f"This gives null, {_but(node, socket)}"
            problems.mistake(value, message, f"Plug in {wanted(socket)}.")


def _but(node: Node, socket: Value) -> str:
    return f"but {quoted(node.label)} needs {wanted(socket)} here."


def _formats(node: Node, problems: Problems) -> None:
    """Checks each text that the author typed against the format that its part declares."""
    reason, amount = node.typed("reason"), node.typed("amount")
    currency, date = node.typed("currency"), node.typed("date")
    if reason is not None and not 0 < len(reason.strip()) <= MAX_NAME:
        problems.error(node, f"A reason must have from 1 to {MAX_NAME} characters.")
    if amount is not None and not re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]{1,30})?", amount.strip()):
        problems.error(
            node, f"{quoted(amount)} is not an amount.", "Write it like 1234.50, with no commas."
        )
    if currency is not None and not re.fullmatch(r"[A-Za-z]{3}", currency.strip()):
        problems.error(node, f"{quoted(currency)} is not a currency.", "Use a code such as EUR.")
    if date is not None and not _is_date_with_offset(date.strip()):
        problems.error(
            node,
            f"{quoted(date)} is not a date with a time and an offset.",
            "Write it like 2030-01-31T09:00:00+01:00.",
        )


def _is_date_with_offset(text: str) -> bool:
    try:
        return datetime.fromisoformat(text).tzinfo is not None
    except ValueError:
        return False


def _sides(node: Node, analysis: Analysis) -> list[Kind]:
    return [analysis.kind(node.values[name]) if name in node.values else "number" for name in "AB"]


def comparable(node: Node, analysis: Analysis) -> bool:
    """Whether the two sides of a comparison may be of one kind."""
    a, b = _sides(node, analysis)
    return a == b or "any" in (a, b) or {a, b} == {"number", "boolean"}


@_rule("usher_operator", "usher_item", "usher_slice", "usher_method", "usher_function")
def _own_kinds(node: Node, analysis: Analysis, problems: Problems) -> None:
    """Python's operations are checked when they run, but few take a date or money."""
    if node.comparison:
        _comparison(node, analysis, problems)
    elif (node.fields.get("OP") or node.fields.get("NAME")) not in _TAKE_ANYTHING:
        for value in node.values.values():
            if (kind := analysis.kind(value)) in _OWN_KINDS:
                message = f"This gives {KIND_WORDS[kind]}, which is no number, text or list."
                problems.error(value, message, _ADVICE[kind, "number"])


@_rule("logic_compare")
def _comparison(node: Node, analysis: Analysis, problems: Problems) -> None:
    if comparable(node, analysis):
        return
    a, b = _sides(node, analysis)
    message = f"This compares {KIND_WORDS[a]} with {KIND_WORDS[b]}."
    suggestion = _ADVICE.get((a, b)) or _ADVICE.get((b, a), "")
    if len(node.values) == 1:
        other = KIND_WORDS[a if "A" in node.values else b]
        message, suggestion = f"This compares {other} with an empty socket, which counts as 0.", ""
    if analysis.workspace.root or _OWN_KINDS & {a, b}:
        problems.error(node, message, suggestion)
    else:
        problems.warn(node, message, suggestion)


@_rule("text_charAt", "text_getSubstring", "lists_getIndex", "lists_setIndex", "lists_getSublist")
def _positions(node: Node, analysis: Analysis, problems: Problems) -> None:
    for name in ("AT", "AT1", "AT2"):
        position = constant(node.values.get(name))
        # A range that ends at 0 is empty, which is what its author means.
        least = 0 if name == "AT2" and node.fields.get("WHERE2") == "FROM_START" else 1
        if position is not None and position < least:
            problems.error(node, f"There is no position {position:g}.", "Positions count from 1.")


@_rule("controls_for", "usher_count")
def _step(node: Node, analysis: Analysis, problems: Problems) -> None:
    if constant(node.values.get("BY")) == 0:
        problems.error(node, "Counting by a step of 0 would never end.", "Use another step.")


@_rule("usher_numeral")
def _numeral(node: Node, analysis: Analysis, problems: Problems) -> None:
    if numeral(node.fields["DIGITS"]) is None:
        problems.error(
            node,
            f"{quoted(node.fields['DIGITS'])} is not a number of at most {MAX_DIGITS} digits.",
            "Write it like 1234 or 2.0, with no sign.",
        )


@_rule("math_arithmetic")
def _root(node: Node, analysis: Analysis, problems: Problems) -> None:
    if node.fields["OP"] == "POWER":
        base, power = constant(node.values.get("A")), constant(node.values.get("B"))
        if base and power and base < 0 and power % 1 > 0:
            problems.error(node, "A negative number to a fractional power has no real value.")


@_rule(*CALLS)
def _call(node: Node, analysis: Analysis, problems: Problems) -> None:
    name, workspace = node.fields["NAME"], analysis.workspace
    function = analysis.function(node)
    if function is None and name in workspace.disabled_functions:
        problems.error(
            node, f"The function {quoted(name)} is disabled.", "Enable it, or disable this call."
        )
    elif function is None:
        suggestion = problems.did_you_mean(name, workspace.functions)
        problems.error(node, f"There is no function {quoted(name)}.", suggestion)
    elif node.items != len(function.parameters) and not function.broken:
        problems.error(
            node,
            f"{quoted(name)} has {len(function.parameters)} inputs, "
            f"but this call has {node.items}.",
            "Take a new call from the toolbox.",
        )


@_rule("procedures_defnoreturn", "procedures_defreturn")
def _definition(node: Node, analysis: Analysis, problems: Problems) -> None:
    if len(set(node.parameters)) < len(node.parameters):
        problems.error(node, "Two of its inputs have the same name.", "Rename one.")
    if len(node.fields["NAME"]) > MAX_NAME:
        problems.error(node, f"A name may have at most {MAX_NAME} characters.")
