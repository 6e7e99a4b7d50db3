"""What each standard block does, mostly as Blockly's own Python does, and better where noted."""

import pytest

from handlers.runtime import RunError
from tests.codegen.build import (
    append,
    block,
    calc,
    call,
    compare,
    define,
    get,
    if_,
    join,
    output,
    program,
    put,
    repeat,
    result,
    say,
    var,
)

ABCD = list("abcd")


def worked_out(number):
    """The compiler cannot see this number, so the run-time path is taken."""
    return block("logic_ternary", IF=True, THEN=number)


def item(where, at=(), mode="GET", items=ABCD):
    return block("lists_getIndex", {"MODE": mode, "WHERE": where}, VALUE=items, AT=at)


def letters(where1, at1, where2, at2):
    fields = {"WHERE1": where1, "WHERE2": where2}
    return block("text_getSubstring", fields, STRING="abcd", AT1=at1, AT2=at2)


def on_list(name, items):
    return block("math_on_list", {"OP": name}, LIST=items)


def number_is(name, number, **inputs):
    return block("math_number_property", {"PROPERTY": name}, NUMBER_TO_CHECK=number, **inputs)


VALUES = [
    (calc(calc(-2, "POWER", 2), "POWER", 3), "64"),
    (calc(1, "MINUS", calc(2, "MINUS", 3)), "2"),
    (calc(6, "DIVIDE", 3), "2.0"),
    (compare(compare(3, "GT", 2), "GT", 1), "False"),
    (compare(None, "NEQ", get("unset")), "False"),
    (block("logic_operation", {"OP": "AND"}, A=True), "True"),
    (block("logic_operation", {"OP": "AND"}), "False"),
    (block("math_number", {"NUM": 1.2345678901234567e20}), "123456789012345670000"),
    (block("math_number", {"NUM": 1e21}), "1e+21"),
    (block("math_number", {"NUM": "-Infinity"}), "-inf"),
    (block("math_single", {"OP": "ABS"}, NUM=-3), "3.0"),
    (block("math_single", {"OP": "NEG"}, NUM=-3), "3"),
    (block("math_trig", {"OP": "SIN"}, NUM=calc(45, "ADD", 45)), "1.0"),
    (block("math_atan2", X=0, Y=1), "90.0"),
    (block("math_round", NUM=2.5), "2"),
    (block("math_modulo", DIVIDEND=-7, DIVISOR=3), "2"),
    (block("math_constrain", VALUE=9, LOW=1, HIGH=5), "5"),
    ([number_is("PRIME", n) for n in (1, 2, 9, 97, 2.5)], "[False, True, False, True, False]"),
    (number_is("DIVISIBLE_BY", 4, DIVISOR=worked_out(0)), "False"),
    (on_list("AVERAGE", [1, "a", 2]), "1.5"),
    (on_list("MEDIAN", []), "None"),
    (on_list("MODE", [[1], 2, [1], 2, 3]), "[[1], 2]"),
    (on_list("STD_DEV", [1, 3]), "1.0"),
    (join("{", get("unset"), "}'\"\\"), "{None}'\"\\"),
    (join([1, "a"], True), "[1, 'a']True"),
    (block("text_indexOf", {"END": "LAST"}, VALUE="abab", FIND="a"), "3"),
    (block("text_changeCase", {"CASE": "TITLECASE"}, TEXT="don't 'stOP'"), "Don't 'Stop'"),
    (block("text_replace", TEXT="aXa", FROM="a", TO="bb"), "bbXbb"),
    (block("text_reverse", TEXT=block("text_trim", {"MODE": "LEFT"}, TEXT=" ab ")), " ba"),
    (letters("FROM_START", 2, "FROM_END", 1), "bcd"),
    (letters("FROM_END", worked_out(3), "FROM_END", worked_out(1)), "bcd"),
    (letters("FIRST", (), "FROM_END", worked_out(2)), "abc"),
    (letters("FIRST", (), "FROM_START", worked_out(0)), ""),
    (item("FROM_START", worked_out(2.9)), "b"),
    (item("FROM_END", 2, "GET_REMOVE"), "c"),
    (block("lists_indexOf", {"END": "LAST"}, VALUE=[1, 2, 1], FIND=1), "3"),
    (block("lists_indexOf", VALUE=[1], FIND=2), "0"),
    (block("lists_repeat", ITEM=0, NUM=calc(4, "DIVIDE", 2)), "[0, 0]"),
    (block("lists_reverse", LIST=[1, 2]), "[2, 1]"),
    (block("lists_sort", {"DIRECTION": "-1"}, LIST=["9", 10, "x"]), "[10, '9', 'x']"),
    (block("lists_sort", {"TYPE": "IGNORE_CASE"}, LIST=["B", "a"]), "['a', 'B']"),
    (block("lists_split", INPUT="ab", DELIM=""), "['a', 'b']"),
    (block("lists_split", INPUT=" a  b"), "['a', 'b']"),
    (block("lists_split", {"MODE": "JOIN"}, INPUT=[1, 2], DELIM=","), "1,2"),
]


@pytest.mark.parametrize(("value", "printed"), VALUES, ids=[printed for _, printed in VALUES])
def test_a_value_block_gives_its_value(value, printed):
    assert output(program(say(value))) == f"{printed}\n"


@pytest.mark.parametrize("number", [lambda n: n, worked_out], ids=["typed", "worked out"])
@pytest.mark.parametrize(
    ("bounds", "printed"),
    [((1, 3, 1), "1 2 3"), ((5, 0, 2), "5 3 1"), ((0, 2, -2), "0 2"), ((1, 0, 0.5), "1 0.5 0.0")],
)
def test_counting_includes_the_end_and_takes_its_direction_from_the_bounds(number, bounds, printed):
    inputs = dict(zip(("FROM", "TO", "BY"), map(number, bounds), strict=True))
    loop = block("controls_for", var("i"), DO=say(get("i")), **inputs)
    assert output(program(loop)).split() == printed.split()


def test_all_but_a_functions_own_inputs_is_global_and_starts_as_null():
    function = define("f", put("a", 1), put("b", 2), parameters=["a"])
    text = program(call("f", 0), say([get("a"), get("b")]), beside=[function])
    assert output(text) == "[None, 2]\n"


def test_a_variable_set_on_only_some_paths_starts_as_null():
    change = block("math_change", var("b"), DELTA=2)
    text = program(
        if_(False, put("a", 1)), repeat(0, put("b", 1)), change, say([get("a"), get("b")])
    )
    assert output(text) == "[None, 2]\n"


def test_recursion_goes_a_thousand_deep():
    stop = block("procedures_ifreturn", CONDITION=compare(get("n"), "EQ", 0), VALUE=0)
    deeper = calc(1, "ADD", result("depth", calc(get("n"), "MINUS", 1)))
    function = define("depth", stop, parameters=["n"], returns=deeper)
    assert output(program(say(result("depth", 1000)), beside=[function])) == "1000\n"


def test_of_two_joined_values_the_first_is_read_before_the_second_changes_it():
    both = join(get("a"), item("LAST", mode="GET_REMOVE", items=get("a")))
    assert output(program(put("a", [1]), append(get("a"), 2), say(both))) == "[1, 2]2\n"


def test_random_blocks_follow_the_seed_and_stay_in_range():
    dice = block("math_random_int", FROM=3.5, TO=1)
    rolls = program(repeat(60, say(dice), say(item("RANDOM", mode="GET_REMOVE"))))
    assert output(rolls, seed=1) == output(rolls, seed=1) != output(rolls, seed=2)
    assert set(output(rolls, seed=1).split()) == set("123abcd")


@pytest.mark.parametrize(
    ("value", "code", "message"),
    [
        (item("FROM_START", worked_out(0)), "bad_position", "no position 0"),
        (item("FROM_END", worked_out(0)), "bad_position", "no position 0"),
        (item("FROM_START", 5), "bad_position", "nothing at that position"),
        (calc(worked_out(-8), "POWER", 0.5), "bad_value", "no real value"),
        (block("math_single", NUM=-1), "bad_value", "no real value"),
        (calc(1, "DIVIDE", 0), "division_by_zero", "divides by zero"),
        (calc(get("unset"), "ADD", 1), "wrong_type", "null and a number. Is a variable not set"),
        (block("math_modulo", DIVIDEND=worked_out("%9s"), DIVISOR=1), "wrong_type", "got text"),
        (block("text_trim", TEXT=worked_out(1)), "wrong_type", "a number"),
        (on_list("MAX", []), "bad_value", "no maximum"),
    ],
)
def test_an_error_while_running_names_the_very_block(value, code, message):
    # Wide characters come first, and the line is broken, so that columns must be right.
    row = ["总数 😀", {**value, "id": "culprit"}]
    for items in (row, [*row, "long " * 20]):
        with pytest.raises(RunError, match=message) as caught:
            output(program(call("f"), beside=[define("f", say(items, id="print"))]))
        assert (caught.value.block, caught.value.code) == ("culprit", code)
