"""Linter rules that would object to what the author drew, rather than to how we write it.

The Python must mirror the blocks, so it cannot take such advice. A file names the rules that its
own blocks may set off, and most name none.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from blocks.exact import COMPARISONS
from codegen.analysis import Analysis, constant
from codegen.emit.page import WIDTH
from codegen.emit.writer import FORMS
from codegen.tree import GETS, IFS, LISTS, RETURNS, SETS, Node, declared, walk

_LITERALS = ("math_number", "usher_numeral", "math_constant", "text", "logic_boolean", "logic_null")
_WORDS_BEYOND_ASCII = re.compile(r"""^[^"'#]*["'#].*[^\x00-\x7f]""")
_BUILT = ("lists_create_with", "lists_create_empty", "text_join")
_PLAIN = _LITERALS + _BUILT
_SINGLE = ("logic_boolean", "logic_null")
_SUMS = ("math_arithmetic", "math_number", "usher_numeral", "usher_operator")
_NEGATIONS = ("logic_negate", "text_isEmpty", "lists_isEmpty")


def digest_of(lines: list[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def excused(analysis: Analysis, lines: list[str]) -> list[str]:
    """The ruff rules for a file's `noqa` line, given its blocks and its lines of Python.

    Other blocks may write the same lines and yet set off other tests here. So blocks that were made
    from generated Python keep its rules, until its lines change.
    """
    if (kept := analysis.workspace.excuses) and (digest := digest_of(lines)) in kept:
        return kept[digest]
    rules = {rule for node in analysis.workspace.nodes() for rule in _of_block(node, analysis)}
    if analysis.workspace.root and analysis.variables - analysis.read:
        rules.add("F841")
    for line in lines:
        if not line.isascii() and _WORDS_BEYOND_ASCII.search(line):
            rules.add("RUF003" if line.lstrip().startswith("#") else "RUF001")
        # A character beyond ASCII may be two columns wide.
        wide = 0 if line.isascii() else sum(char > "\u10ff" for char in line)
        if len(line) + wide > WIDTH:
            rules.add("E501")
    # The tests below err towards excusing, and RUF100 objects to an excuse that is not needed.
    return sorted(rules | {"RUF100"}) if rules else []


def _type(node: Node | None) -> str:
    """The type of the block in a socket. An empty socket is written as a literal, like null."""
    return node.type if node else "logic_null"


def _shape(nodes: Sequence[Node | None]) -> list[object]:
    """A value that is equal for blocks whose Python would be the same."""
    return [
        (each.type.removesuffix("_dynamic"), each.fields, each.number)
        for each in walk(filter(None, nodes))
        if each.type != "logic_null"
    ]


def _is_fixed(node: Node) -> bool:
    """Whether a value reads no variable and nothing of the pass."""
    return not any(each.type in GETS or each.spec.needs_pass for each in walk([node]))


def _is_sum_of_numbers(node: Node) -> bool:
    return all(each.type in _SUMS for each in walk([node]))


def _reads(nodes: list[Node], name: str) -> bool:
    return any(each.type in GETS and each.fields["VAR"] == name for each in walk(nodes))


def _of_block(node: Node, analysis: Analysis) -> Iterator[str]:
    values = node.values
    yield from _of_exact(node)
    if node.type in ("controls_repeat_ext", "lists_repeat"):
        times = values.get("TIMES") or values.get("NUM")
        if times and times.type != "math_number" and _is_fixed(times):
            yield from ("RUF046", "UP018")
    if node.type == "usher_count" and "BY" not in values and constant(values.get("FROM")) == 0:
        yield "PIE808"
    if node.type in IFS:
        yield from _of_branches(list(node.stacks.values()))
    elif node.branches() and (filled := [each for each in node.stacks.values() if each]):
        if FORMS.get(node.type) == "if" and len(filled) == 2:
            yield from _of_branches(filled)
        else:
            yield from _of_branches([*filled, []])
    elif node.spec.loop and (name := node.fields.get("VAR")) is not None:
        if not _reads(node.stacks["DO"], name) and not analysis.counts_unseen(node):
            yield "B007"
        if _reads(list(values.values()), name):
            yield "B020"
        if name in analysis.parameters:
            yield "PLR1704"
    elif node.type == "logic_negate" or node.fields.get("MODE") == "UNTIL":
        if FORMS.get(_type(values.get("BOOL"))) == "equality":
            yield from ("SIM201", "SIM202")
            if values["BOOL"].type == "usher_operator":
                yield from ("E713", "E714")
        elif _type(values.get("BOOL")) in _NEGATIONS:
            yield "SIM208"
    elif node.type == "logic_operation":
        if any(_type(values.get(each)) in _LITERALS + _BUILT for each in "AB"):
            yield from ("SIM222", "SIM223")
    elif node.type == "logic_compare":
        if _type(values.get("A")) in _LITERALS + _BUILT:
            yield from ("PLR0133", "SIM300")
        elif _is_sum_of_numbers(values["A"]) and "B" in values:
            yield "SIM300"
        if "logic_boolean" in map(_type, values.values()):
            yield "E712"
    elif node.type == "logic_ternary":
        branches = [values.get("THEN"), values.get("ELSE")]
        if all(_type(each) == "logic_boolean" for each in branches):
            yield from ("SIM210", "SIM211")
        if _shape(branches[:1]) == _shape(branches[1:]):
            yield "RUF034"
    elif node.type == "math_number_property":
        if _type(values.get("NUMBER_TO_CHECK")) in _LITERALS:
            yield "PLR0133"
    elif node.type == "math_round" and _is_fixed(node):
        yield "RUF057"
    elif node.type == "math_single" and node.fields["OP"] == "NEG":
        inner = values.get("NUM")
        if inner and (inner.number < 0 or inner.fields.get("OP") == "NEG"):
            yield "B002"
    elif node.type in SETS and "VALUE" in values and values["VALUE"].fields == node.fields:
        yield "PLW0127"
    elif "STACK" in node.stacks:
        yield from _of_function(node)


def _of_exact(node: Node) -> Iterator[str]:
    """The rules for the blocks of `blocks.exact`, which take any value in any socket."""
    match node.type, node.fields.get("OP") or node.fields.get("NAME"):
        case "usher_operator", "and" | "or" if any(
            _type(e) in _PLAIN for e in node.values.values()
        ):
            yield from ("SIM222", "SIM223")
        case "usher_operator", "+" if any(e.type in LISTS for e in node.values.values()):
            yield "RUF005"
        case "usher_operator", sign if sign in COMPARISONS:
            if _on_a_literal(node):
                yield from ("F632", "PLR0133", "SIM300")
            elif _is_sum_of_numbers(node.values["A"]):
                yield "SIM300"
            if sign.endswith(" set"):
                yield "B033"
            elif node.alternatives == []:
                yield "RUF060"
            if sign in ("==", "!=") and any(_type(e) in _SINGLE for e in node.values.values()):
                yield from ("E711", "E712")
        case "usher_item" | "usher_slice" | "usher_set_item", _ if _on_a_literal(node):
            yield "RUF016"
        case "usher_truth", _ if _type(node.values.get("VALUE")) in _NEGATIONS:
            yield "SIM208"
        case "usher_truth" | "usher_format", _ if _on_a_literal(node):
            yield from ("SIM222", "SIM223", "UP018")
        case "usher_function", "bool" if _on_a_literal(node):
            yield from ("SIM222", "SIM223", "UP018")
        case "usher_function", "float" | "int" | "str" if _is_plain(node):
            yield from ("RUF046", "UP018")
        case "usher_function", "list" | "range" | "sorted" | "sorted_reverse":
            yield from ("C410", "C411", "C413", "C414")
        case "usher_function", "round":
            yield "RUF057"
        case "usher_method", "strip" | "lstrip" | "rstrip" if "A" in node.values:
            yield "B005"


def _on_a_literal(node: Node) -> bool:
    """Whether the value in a block's first socket is written out in full."""
    return _type(next(iter(node.values.values()), None)) in _PLAIN


def _is_plain(call: Node) -> bool:
    """Whether a function is given a literal, or what is already a whole number."""
    given = call.values["A"]
    return given.type in _PLAIN or (given.output == "number" and call.fields["NAME"] != "str")


def _of_function(node: Node) -> Iterator[str]:
    yield from _of_plain_returns(node)
    if own := node.own:
        uses = [(each.type in GETS, each.fields.get("VAR")) for each in walk([node])]
        only_set = {name for read, name in uses if not read} - {name for read, name in uses if read}
        if only_set & own:
            yield "F841"
    early = [each for each in walk([node]) if each.type == "procedures_ifreturn"]
    given = {_type(each.values.get("VALUE")) for each in early if "VALUE" in each.sockets}
    if "RETURN" in node.values:
        last = node.values["RETURN"].type
        if last == "logic_boolean" in given:
            yield "SIM103"
        given.add(last)
    elif given:
        yield "RET503"
    if given == {"logic_null"}:
        yield from ("PLR1711", "RET501")
    if given and any("VALUE" not in each.sockets for each in early):
        yield "RET502"


def _of_plain_returns(top: Node) -> Iterator[str]:
    """The rules about a function's "return" blocks, and about returning its own variables."""
    nodes = list(walk([top]))
    returns = [each for each in nodes if each.type == "usher_return"]
    given = [each.values.get("VALUE") for each in nodes if each.type in RETURNS]
    given += filter(None, [top.values.get("RETURN")])
    own = declared(top.stacks.get("STACK", []))
    stacks = [stack for each in nodes for stack in each.stacks.values()]
    pairs = [(a, b.values.get("VALUE")) for stack in stacks for a, b in pairwise(stack)]
    pairs += [(s[-1], top.values.get("RETURN")) for s in top.stacks.values() if s]
    returned = {each for each in given if each and each.type in GETS}
    for above, value in pairs:
        name = _assigned(above)
        if not (value and value in returned and name == _assigned(value)):
            continue
        # Nothing says that a parameter holds a number, so "change by" is written as an assignment.
        is_changed = name in top.parameters and above.type in (*SETS, "math_change", "text_append")
        if is_changed or (above.type in SETS and (returns or name in own)):
            yield "RET504"
    if not returns:
        return
    kinds = set(map(_type, given))
    if kinds == {"logic_null"} and any(given):
        yield "RET501"
    if "logic_boolean" in kinds:
        yield from ("SIM103", "SIM110")
    if any(given) and not all(given):
        yield "RET502"
    if any(given) and "RETURN" not in top.values and top.stacks["STACK"][-1] not in returns:
        yield "RET503"


def _of_branches(stacks: list[list[Node]]) -> Iterator[str]:
    """The rules that an `if` may set off. The last stack is its `else`."""
    *branches, otherwise = stacks
    for one, other in pairwise(branches):
        if len(one) == len(other) and _shape(one) == _shape(other):
            yield "SIM114"
    if (otherwise or branches[1:]) and any(
        branch and branch[-1].type == "controls_flow_statements" for branch in branches
    ):
        yield from ("RET507", "RET508")
    if (otherwise or branches[1:]) and any(
        branch and branch[-1].type == "usher_return" for branch in branches
    ):
        yield "RET505"
    last = branches[-1]
    if len(last) == 1 and not otherwise and FORMS.get(last[0].type) == "if":
        yield "SIM102"
    if len(last) == len(otherwise) == 1 and _assigned(last[0]) == _assigned(otherwise[0]) != "":
        yield "SIM108"


def _assigned(node: Node) -> str:
    return node.fields.get("VAR", "")
