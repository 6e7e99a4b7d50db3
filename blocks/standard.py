"""Blockly's standard blocks. Sockets accept what they accept in Blockly's editor."""

from dataclasses import replace

from blocks.model import (
    BlockType,
    Choice,
    Items,
    Kind,
    Number,
    Part,
    Stack,
    Text,
    Value,
    Variable,
)

_CATEGORIES = {
    "controls": "Loops",
    "lists": "Lists",
    "logic": "Logic",
    "math": "Math",
    "procedures": "Functions",
    "text": "Text",
    "variables": "Variables",
}


def _block(
    name: str,
    label: str,
    output: Kind | None,
    *parts: Part,
    wording: str = "",
    varies: bool = False,
) -> BlockType:
    category = _CATEGORIES[name.partition("_")[0]]
    return BlockType(name, label, category, parts, output, varies=varies, wording=wording)


def _loop(name: str, label: str, *parts: Part, wording: str) -> BlockType:
    return replace(_block(name, label, None, *parts, Stack("DO"), wording=wording), loop=True)


def _choice(name: str, options: str) -> Choice:
    return Choice(name, tuple(options.split()))


def _number(name: str) -> Value:
    return Value(name, ("number",))


def _text(name: str) -> Value:
    return Value(name, ("text",))


def _list(name: str) -> Value:
    return Value(name, ("list",))


def _boolean(name: str) -> Value:
    return Value(name, ("boolean",))


def _place(others: str, suffix: str = "") -> tuple[Part, Part]:
    """The dropdown and the socket that give a position in a text or a list."""
    where = _choice(f"WHERE{suffix}", f"FROM_START FROM_END {others}")
    return where, Value(f"AT{suffix}", ("number",), when=(where.name, "FROM_START", "FROM_END"))


_VAR = Variable("VAR")
_SIZED = Value("VALUE", ("text", "list"))
_END = _choice("END", "FIRST LAST")
_PLACE = _place("FIRST LAST RANDOM")
_RANGE = (*_place("FIRST", "1"), *_place("LAST", "2"))
_ADD = Value("ADD", repeated=True)
_ARG = Value("ARG", repeated=True)
_IF = BlockType(
    "controls_if",
    "if",
    "Logic",
    (Value("IF", ("boolean",), repeated=True), Stack("DO", repeated=True), Stack("ELSE")),
    items=Items("elseIfCount", extra=1),
)

_LOGIC = (
    _IF,
    replace(_IF, type="controls_ifelse"),
    _block(
        "logic_boolean", "true or false", "boolean", _choice("BOOL", "TRUE FALSE"), wording="{BOOL}"
    ),
    _block(
        "logic_compare",
        "compare",
        "boolean",
        _choice("OP", "EQ NEQ LT LTE GT GTE"),
        Value("A"),
        Value("B"),
        wording="{A} {OP} {B}",
    ),
    _block(
        "logic_operation",
        "and/or",
        "boolean",
        _choice("OP", "AND OR"),
        _boolean("A"),
        _boolean("B"),
        wording="{A} {OP} {B}",
    ),
    _block("logic_negate", "not", "boolean", _boolean("BOOL"), wording="not {BOOL}"),
    _block("logic_null", "null", "any", wording="null"),
    _block(
        "logic_ternary",
        "test",
        "any",
        _boolean("IF"),
        Value("THEN"),
        Value("ELSE"),
        wording="{THEN} if {IF}, else {ELSE}",
    ),
)

_LOOPS = (
    _loop("controls_repeat", "repeat", Number("TIMES", 10), wording="repeat {TIMES} times"),
    _loop("controls_repeat_ext", "repeat", _number("TIMES"), wording="repeat {TIMES} times"),
    _loop(
        "controls_whileUntil",
        "repeat while",
        _choice("MODE", "WHILE UNTIL"),
        _boolean("BOOL"),
        wording="repeat {MODE} {BOOL}",
    ),
    _loop(
        "controls_for",
        "count with",
        _VAR,
        _number("FROM"),
        _number("TO"),
        Value("BY", ("number",), optional=True),
        wording="count with {VAR} from {FROM} to {TO}[ by {BY}]",
    ),
    _loop(
        "controls_forEach", "for each item", _VAR, _list("LIST"), wording="for each {VAR} in {LIST}"
    ),
    replace(
        _block("controls_flow_statements", "break out", None, _choice("FLOW", "BREAK CONTINUE")),
        ends=True,
    ),
)

_MATH = (
    _block("math_number", "number", "number", Number("NUM"), wording="{NUM}"),
    _block(
        "math_arithmetic",
        "arithmetic",
        "number",
        _choice("OP", "ADD MINUS MULTIPLY DIVIDE POWER"),
        _number("A"),
        _number("B"),
        wording="{A} {OP} {B}",
    ),
    _block(
        "math_single",
        "math function",
        "number",
        _choice("OP", "ROOT ABS NEG LN LOG10 EXP POW10"),
        _number("NUM"),
        wording="{OP} {NUM}",
    ),
    _block(
        "math_trig",
        "trigonometry",
        "number",
        _choice("OP", "SIN COS TAN ASIN ACOS ATAN"),
        _number("NUM"),
        wording="{OP} of {NUM}",
    ),
    _block(
        "math_round",
        "round",
        "number",
        _choice("OP", "ROUND ROUNDUP ROUNDDOWN"),
        _number("NUM"),
        wording="{NUM} {OP}",
    ),
    _block(
        "math_constant",
        "constant",
        "number",
        _choice("CONSTANT", "PI E GOLDEN_RATIO SQRT2 SQRT1_2 INFINITY"),
        wording="{CONSTANT}",
    ),
    _block(
        "math_number_property",
        "number is",
        "boolean",
        _choice("PROPERTY", "EVEN ODD PRIME WHOLE POSITIVE NEGATIVE DIVISIBLE_BY"),
        _number("NUMBER_TO_CHECK"),
        Value("DIVISOR", ("number",), when=("PROPERTY", "DIVISIBLE_BY")),
        wording="{NUMBER_TO_CHECK} is {PROPERTY} {DIVISOR}",
    ),
    _block(
        "math_change", "change by", None, _VAR, _number("DELTA"), wording="change {VAR} by {DELTA}"
    ),
    replace(
        _block(
            "math_on_list",
            "math on list",
            "number",
            _choice("OP", "SUM MIN MAX AVERAGE MEDIAN MODE STD_DEV RANDOM"),
            _list("LIST"),
            wording="{OP} of {LIST}",
        ),
        output_when={("OP", "MODE"): "list", ("OP", "RANDOM"): "any"},
    ),
    _block(
        "math_modulo",
        "remainder of",
        "number",
        _number("DIVIDEND"),
        _number("DIVISOR"),
        wording="remainder of {DIVIDEND} ÷ {DIVISOR}",
    ),
    _block(
        "math_constrain",
        "constrain",
        "number",
        _number("VALUE"),
        _number("LOW"),
        _number("HIGH"),
        wording="{VALUE} kept between {LOW} and {HIGH}",
    ),
    _block(
        "math_random_int",
        "random integer",
        "number",
        _number("FROM"),
        _number("TO"),
        varies=True,
        wording="a random integer from {FROM} to {TO}",
    ),
    _block(
        "math_random_float", "random fraction", "number", varies=True, wording="a random fraction"
    ),
    _block(
        "math_atan2", "atan2", "number", _number("X"), _number("Y"), wording="the angle of {X}, {Y}"
    ),
)

_TEXT = (
    _block("text", "text", "text", Text("TEXT")),
    replace(_block("text_join", "create text with", "text", _ADD), items=Items("itemCount", 2)),
    _block(
        "text_append", "append text", None, _VAR, Value("TEXT"), wording="append {TEXT} to {VAR}"
    ),
    _block("text_length", "length of", "number", _SIZED, wording="length of {VALUE}"),
    _block("text_isEmpty", "is empty", "boolean", _SIZED, wording="{VALUE} is empty"),
    _block(
        "text_indexOf",
        "find in text",
        "number",
        _END,
        _text("VALUE"),
        _text("FIND"),
        wording="{END} place of {FIND} in {VALUE}",
    ),
    _block(
        "text_charAt",
        "get letter",
        "text",
        _text("VALUE"),
        *_PLACE,
        wording="{WHERE} letter {AT} of {VALUE}",
    ),
    _block(
        "text_getSubstring",
        "get substring",
        "text",
        _text("STRING"),
        *_RANGE,
        wording="{STRING} from {WHERE1} letter {AT1} to {WHERE2} letter {AT2}",
    ),
    _block(
        "text_changeCase",
        "change case",
        "text",
        _choice("CASE", "UPPERCASE LOWERCASE TITLECASE"),
        _text("TEXT"),
        wording="{TEXT} in {CASE}",
    ),
    _block(
        "text_trim",
        "trim spaces",
        "text",
        _choice("MODE", "BOTH LEFT RIGHT"),
        _text("TEXT"),
        wording="{TEXT} trimmed",
    ),
    _block("text_print", "print", None, Value("TEXT"), wording="log {TEXT}"),
    _block(
        "text_count",
        "count in text",
        "number",
        _text("TEXT"),
        _text("SUB"),
        wording="count of {SUB} in {TEXT}",
    ),
    _block(
        "text_replace",
        "replace",
        "text",
        _text("TEXT"),
        _text("FROM"),
        _text("TO"),
        wording="{TEXT} with {FROM} replaced by {TO}",
    ),
    _block("text_reverse", "reverse text", "text", _text("TEXT"), wording="{TEXT} reversed"),
)

_LISTS = (
    _block("lists_create_empty", "create empty list", "list", wording="an empty list"),
    replace(
        _block("lists_create_with", "create list with", "list", _ADD), items=Items("itemCount", 3)
    ),
    _block(
        "lists_repeat",
        "create list with item repeated",
        "list",
        Value("ITEM"),
        _number("NUM"),
        wording="a list of {ITEM}, {NUM} times",
    ),
    _block("lists_length", "length of", "number", _SIZED, wording="length of {VALUE}"),
    _block("lists_isEmpty", "is empty", "boolean", _SIZED, wording="{VALUE} is empty"),
    _block(
        "lists_indexOf",
        "find in list",
        "number",
        _END,
        _list("VALUE"),
        Value("FIND"),
        wording="{END} place of {FIND} in {VALUE}",
    ),
    replace(
        _block(
            "lists_getIndex",
            "in list get",
            "any",
            _choice("MODE", "GET GET_REMOVE REMOVE"),
            _list("VALUE"),
            *_PLACE,
            wording="{MODE} {WHERE} item {AT} of {VALUE}",
        ),
        output_when={("MODE", "REMOVE"): None},
    ),
    _block(
        "lists_setIndex",
        "in list set",
        None,
        _choice("MODE", "SET INSERT"),
        _list("LIST"),
        *_PLACE,
        Value("TO"),
        wording="{MODE} {TO} as {WHERE} item {AT} of {LIST}",
    ),
    _block(
        "lists_getSublist",
        "get sub-list",
        "list",
        _list("LIST"),
        *_RANGE,
        wording="{LIST} from {WHERE1} item {AT1} to {WHERE2} item {AT2}",
    ),
    _block(
        "lists_sort",
        "sort",
        "list",
        _choice("TYPE", "NUMERIC TEXT IGNORE_CASE"),
        _choice("DIRECTION", "1 -1"),
        _list("LIST"),
        wording="{LIST} sorted {DIRECTION}",
    ),
    replace(
        _block(
            "lists_split",
            "split or join",
            "list",
            _choice("MODE", "SPLIT JOIN"),
            Value("INPUT", ("text",), when=("MODE", "SPLIT")),
            Value("INPUT", ("list",), when=("MODE", "JOIN")),
            _text("DELIM"),
            wording="{MODE} {INPUT} with {DELIM}",
        ),
        output_when={("MODE", "JOIN"): "text"},
    ),
    _block("lists_reverse", "reverse list", "list", _list("LIST"), wording="{LIST} reversed"),
)

_VARIABLES = (
    _block("variables_get", "variable", "any", _VAR, wording="{VAR}"),
    _block(
        "variables_set", "set variable", None, _VAR, Value("VALUE"), wording="set {VAR} to {VALUE}"
    ),
    _block("variables_get_dynamic", "variable", "any", _VAR, wording="{VAR}"),
    _block(
        "variables_set_dynamic",
        "set variable",
        None,
        _VAR,
        Value("VALUE"),
        wording="set {VAR} to {VALUE}",
    ),
)

_DEFINITION = (Text("NAME", "unnamed"), Stack("STACK"))
# Empty, it is a mistake only if a pass gets there and a call uses the function's value.
_RETURN = Value("RETURN", optional=True)
_FUNCTIONS = (
    replace(_block("procedures_defnoreturn", "function", None, *_DEFINITION), starts="function"),
    replace(
        _block("procedures_defreturn", "function", None, *_DEFINITION, _RETURN),
        starts="function",
    ),
    replace(_block("procedures_callnoreturn", "call", None, _ARG), items=Items("params")),
    replace(_block("procedures_callreturn", "call", "any", _ARG), items=Items("params")),
    _block(
        "procedures_ifreturn",
        "if return",
        None,
        _boolean("CONDITION"),
        replace(_RETURN, name="VALUE"),
    ),
)

STANDARD = (*_LOGIC, *_LOOPS, *_MATH, *_TEXT, *_LISTS, *_VARIABLES, *_FUNCTIONS)
