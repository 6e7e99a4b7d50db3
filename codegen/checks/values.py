"""Each socket holds a value of the right kind, and each field one that can work."""

import re
from collections.abc import Callable
from datetime import datetime

from blocks.model import KIND_WORDS, Kind
from codegen.analysis import Analysis, constant
from codegen.checks.sockets import wanted
from codegen.diagnostics import Problems, quoted
from codegen.limits import MAX_NAME
from codegen.tree import CALLS, GETS, Node

Rule = Callable[[Node, Analysis, Problems], None]
_RULES: dict[str, Rule] = {}
"""Checks of Blockly's standard blocks, by type."""

_OWN_KINDS = {"datetime", "money"}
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


def _sockets(node: Node, analysis: Analysis, problems: Problems) -> None:
    for name, socket in node.sockets.items():
        value = node.values.get(name)
        if value is None or value.broken:
            continue
        kind = analysis.kind(value)
        if "arguments" in socket.accepts or kind == "arguments":
            fits = value.output in socket.accepts
        elif value.type in GETS and not node.spec.message:
            # Blockly lets any variable into its own blocks, and Python adds texts or tests lists.
            fits = kind not in _OWN_KINDS or not socket.accepts or kind in socket.accepts
        else:
            fits = kind == "any" or not socket.accepts or kind in socket.accepts
        if not fits:
            problems.error(
                value,
                f"This gives {KIND_WORDS[kind]}, "
                f"but {quoted(node.label)} needs {wanted(socket)} here.",
                _ADVICE.get((kind, socket.accepts[0]), "") if socket.accepts else "",
            )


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


@_rule("logic_compare")
def _comparison(node: Node, analysis: Analysis, problems: Problems) -> None:
    a, b = (analysis.kind(node.values[name]) if name in node.values else "number" for name in "AB")
    if a == b or "any" in (a, b) or {a, b} == {"number", "boolean"}:
        return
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
