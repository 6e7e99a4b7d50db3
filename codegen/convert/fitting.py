"""Chooses among the blocks that write the same Python, so that every value fits its socket.

The rules give the standard block wherever there is one, since authors know those. But a standard
block has fixed kinds: `+` takes and gives numbers. Where that is untrue, the checks would refuse
good Python and the editor would unplug it, so the block gives way to a general one. A misfit that
no choice of blocks removes is a mistake in the Python, and the checks report it.
"""

import ast

from codegen.analysis import Analysis, constant
from codegen.checks.contract import taker_of
from codegen.checks.values import comparable, fits
from codegen.convert.general import general, twin
from codegen.convert.kinds import BOOLEAN, LIST, NUMBER, TEXT, Possible
from codegen.convert.rules.exact import NO_PERCENT
from codegen.convert.rules.text import as_text
from codegen.convert.source import Source
from codegen.emit.control import WHOLE
from codegen.emit.text import may_change_a_list
from codegen.tree import GETS, SETS, Node, Workspace, arguments_of

_CLAIMS = {
    "logic_operation": BOOLEAN,
    "math_arithmetic": NUMBER,
    "math_constrain": NUMBER,
    "math_on_list": NUMBER,
    "lists_getSublist": LIST,
    "text_reverse": TEXT,
}
"""The standard blocks whose Python can give another kind than the block says that it gives."""
_CONVERSIONS = {
    "controls_forEach": ("text", "list"),
    **dict.fromkeys(("math_single", "math_round", "math_trig", "usher_count"), ("boolean", "int")),
}
"""For a block with no general form: a kind that its Python takes too, and the function that makes
that fit with no change of meaning."""
_CONDITION = ("boolean",)
_SIGNS = {"GT": "POSITIVE", "LT": "NEGATIVE"}


def fit(workspace: Workspace, source: Source) -> None:
    _tell_the_truth(Analysis(workspace, source.ticket_type), source)
    analysis = Analysis(workspace, source.ticket_type)
    fitter = _Fitter(analysis, source)
    for node in workspace.nodes():
        fitter.settle(node)
    for name in analysis.counters:
        _keep_the_long_form(analysis.writers[name], source)


def _keep_the_long_form(writers: list[Node], source: Source) -> None:
    """The compiler shortens "change by" to `+=` if it sees that the variable holds a number. Where
    the Python has the long form, a block that writes nothing hides one of those numbers."""
    long = any(w.type == "math_change" and type(source.origins[w]) is ast.Assign for w in writers)
    if long and (first := next((each for each in writers if each.type in SETS), None)):
        value = first.values["VALUE"]
        first.values["VALUE"] = source.block(source.origins[value], "usher_duration", AMOUNT=value)


def _become(node: Node, other: Node) -> None:
    node.spec, node.output, node.fields = other.spec, other.output, other.fields
    node.values, node.sockets, node.items = other.values, other.sockets, other.items


def _tell_the_truth(analysis: Analysis, source: Source) -> None:
    """Replaces each block that may give another kind than it says, or that has a twin for texts."""
    possible = Possible(analysis)
    conditions: set[Node] = set()
    for node in analysis.workspace.nodes():
        whole = next(iter(node.values.values()), None)
        other = None
        is_text = whole and possible[whole] == TEXT
        if is_text and node.type == "math_modulo" and not source.is_generated:
            raise source.refuse(source.origins[node], *NO_PERCENT)
        if is_text and node.spec.category == "Lists":
            other = twin(node, source)
        elif node.type in _CLAIMS and possible[node] != _CLAIMS[node.type]:
            # Of a condition, all that matters is whether it counts as true.
            if node.type != "logic_operation" or node not in conditions:
                other = general(node, source)
        elif node.type == "text_join" and isinstance(source.origins[node], ast.JoinedStr):
            _take_texts_in_turn(node, possible, source)
        if other:
            _become(node, other)
        conditions.update(
            v for k, v in node.values.items() if node.sockets[k].accepts == _CONDITION
        )


def _take_texts_in_turn(node: Node, possible: Possible, source: Source) -> None:
    """An f-string makes a list's text before a later piece can change the list. The block does so
    only if it has two pieces."""
    lists = [name for name, piece in node.values.items() if possible[piece] & {"list", "json"}]
    if not lists or node.items <= 2:
        return
    names = list(node.values)
    while names and not may_change_a_list(node.values[names.pop()]):
        pass
    for name in set(names).intersection(lists):
        node.values[name] = as_text(source.origins[node], node.values[name], source)


class _Fitter:
    def __init__(self, analysis: Analysis, source: Source) -> None:
        self._analysis = analysis
        self._source = source
        self._loosened: set[Node | str] = set()
        """The blocks and variables that have had their one try."""

    def settle(self, node: Node) -> None:
        """Makes the values in a block fit it."""
        if node.comparison and len(node.values) == 2:
            self._settle_comparison(node)
        if "ARGUMENTS" in node.values:
            self._settle_arguments(node)
        if self._source.is_generated:
            self._hide_sums(node)
        for name, value in node.values.items():
            if not node.sockets[name].accepts or self._fits(node, name):
                continue
            at = self._source.origins[value]
            if node.sockets[name].accepts == _CONDITION:
                node.values[name] = self._source.block(at, "usher_truth", VALUE=value)
            elif other := general(node, self._source):
                _become(node, other)
                return
            elif not self._loosen(value):
                self._convert(node, name)

    def _hide_sums(self, node: Node) -> None:
        """The checks work out a step or a position such as `0 * 60`, but not if it is "0 minutes",
        which is how the compiler came to write it."""
        for name in node.values.keys() & ("BY", "AT", "AT1", "AT2"):
            value = node.values[name]
            number = None if value.type == "math_number" else constant(value)
            if number == 0 or (number and number < 1 and name != "BY"):
                at = self._source.origins[value]
                node.values[name] = self._source.block(at, "usher_duration", AMOUNT=value)

    def _fits(self, node: Node, name: str) -> bool:
        value, accepts = node.values[name], node.sockets[name].accepts
        if not fits(node, name, self._analysis):
            return False
        # Blockly's editor also tries both answers of a "test" block in the socket that holds it.
        # For some blocks that takes other Python, and generated Python must come back unchanged.
        if self._source.is_generated and node.type in (*_CONVERSIONS, *WHOLE):
            return True
        return all(each.output in ("any", *accepts) for each in _answers(value))

    def _convert(self, node: Node, name: str) -> None:
        """For a socket of a standard block, does in so many words what Python does unasked."""
        value = node.values[name]
        if node.type == "lists_indexOf" and value.fields.get("TEXT") == "":
            # That is how an empty socket is written.
            node.values = {k: v for k, v in node.values.items() if k != name}
        elif node.type in _CONVERSIONS and not (self._source.is_generated and _answers(value)):
            kind, function = _CONVERSIONS[node.type]
            places = [(value, "THEN"), (value, "ELSE")] if _answers(value) else [(node, name)]
            for holder, socket in places:
                if self._analysis.kind(each := holder.values[socket]) == kind:
                    at, type = self._source.origins[each], "usher_function"
                    holder.values[socket] = self._source.block(at, type, NAME=function, A=each)

    def _settle_arguments(self, node: Node) -> None:
        analysis, contract = self._analysis, self._source.contract
        taker = taker_of(node, analysis, contract) if contract and analysis.ticket_type else None
        declared = {each.name: each.type for each in taker[1]} if taker else {}
        for argument in arguments_of(node):
            kind, value = declared.get(argument.fields["NAME"]), argument.values.get("VALUE")
            if value and kind not in (None, "json", analysis.kind(value)):
                self._loosen(value)

    def _settle_comparison(self, node: Node) -> None:
        a, b = node.values.values()
        if not comparable(node, self._analysis) and not (self._loosen(a) or self._loosen(b)):
            sign = _SIGNS.get(node.fields["OP"])
            if sign and a.type in GETS and b.type == "math_number" and not b.number:
                at, type = self._source.origins[node], "math_number_property"
                _become(node, self._source.block(at, type, PROPERTY=sign, NUMBER_TO_CHECK=a))
        # Blockly's editor unplugs values of two kinds from its own block.
        if node.type == "logic_compare" and len({a.output, b.output} - {"any"}) > 1:
            _become(node, general(node, self._source) or node)

    def _loosen(self, value: Node) -> bool:
        """Tries to have a value say less about its kind. Returns whether it does so now."""
        if value.type in GETS:
            return self._loosen_variable(value.fields["VAR"])
        if value.spec.passes_on in value.values:
            return self._loosen(value.values[value.spec.passes_on])
        if answers := _answers(value):
            return sum(map(self._loosen, answers)) == len(answers)
        if value in self._loosened or value.output == "any":
            return False
        self._loosened.add(value)
        other = general(value, self._source) or twin(value, self._source)
        if not other or self._analysis.kind(other) == self._analysis.kind(value):
            return False
        _become(value, other)
        self.settle(value)
        return True

    def _loosen_variable(self, name: str) -> bool:
        if name in self._loosened:
            return False
        self._loosened.add(name)
        values = (w.values.get("VALUE") for w in self._analysis.writers[name] if w.type in SETS)
        loosened = any(value and self._loosen(value) for value in values)
        if loosened := loosened or self._loosen_a_writer(name):
            self._analysis.forget_kind(name)
        return loosened

    def _loosen_a_writer(self, name: str) -> bool:
        """The compiler also writes `+=`, and the 0 of an empty socket, for blocks that have no
        kind. A person who types those means a number."""
        writers = self._analysis.writers[name] if self._source.is_generated else []
        sums = [each for each in writers if type(self._source.origins[each]) is ast.AugAssign]
        for each in sums:
            if delta := each.values.get("DELTA"):
                at = self._source.origins[each]
                _become(each, self._source.block(at, "usher_update", VAR=name, OP="+", VALUE=delta))
        if sums:
            return True
        for writer in writers:
            value = writer.values.get("VALUE")
            if writer.type in SETS and value and value.type == "math_number" and not value.number:
                writer.values = {}
                return True
        return False


def _answers(node: Node) -> list[Node]:
    """The two values that a "test" block may give."""
    return [v for k, v in node.values.items() if k != "IF"] if node.type == "logic_ternary" else []
