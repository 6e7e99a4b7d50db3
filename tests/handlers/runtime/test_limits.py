"""A workspace that would never end, or fill the memory, stops at the block to blame."""

import tracemalloc
from dataclasses import replace

import pytest

from handlers.runtime import RunError
from handlers.runtime.meter import PROGRAM
from tests.codegen.build import (
    append,
    attempt,
    block,
    calc,
    call,
    compare,
    define,
    forever,
    get,
    join,
    output,
    program,
    put,
    repeat,
    result,
    say,
    var,
)
from tests.handlers.runtime.passes import run

A, B = get("a"), get("b")
FUNCTIONS = [define("again", call("again", id="x")), define("act", attempt("weigh"))]
# Two equal lists, each of 2^40 items when written out.
DOUBLED = put("a", []), put("b", []), repeat(40, put("a", [A, A]), put("b", [B, B]))


def x(value):
    return {**value, "id": "x"}


RUNAWAYS = {
    "endless loop": (x(forever(repeat(3, put("a", 1)))),),
    "tiny step": (x(block("controls_for", var("i"), FROM=1, TO=2, BY=1e-300)),),
    "growing list": (
        put("a", [1]),
        x(block("controls_forEach", var("i"), LIST=A, DO=x(append(A, 1)))),
    ),
    "recursion": (call("again"),),
    "power": (say(x(calc(9, "POWER", calc(9, "POWER", 9)))),),
    "squaring": (put("a", 3), forever(put("a", x(calc(A, "MULTIPLY", A))))),
    "billion items": (say(x(block("lists_repeat", ITEM=0, NUM=1e9))),),
    "repeated text": (put("a", "ab"), say(x(calc(A, "MULTIPLY", 1e10)))),
    "doubled text": (put("a", "ab"), forever(put("a", x(join(A, A))))),
    "doubled list": (put("a", [1]), forever(put("a", x(calc(A, "ADD", A))))),
    "replacing": (
        put("a", "aa"),
        forever(put("a", x(block("text_replace", TEXT=A, FROM="a", TO=A)))),
    ),
    "huge prime": (
        say(
            x(
                block(
                    "math_number_property",
                    {"PROPERTY": "PRIME"},
                    NUMBER_TO_CHECK=calc(calc(2, "POWER", 127), "MINUS", 1),
                )
            )
        ),
    ),
    "printing shared lists": (*DOUBLED, x(say(A))),
    "comparing shared lists": (*DOUBLED, say(x(compare(A, "EQ", B)))),
    "finding shared lists": (*DOUBLED, say(x(block("lists_indexOf", VALUE=[A], FIND=B)))),
    "maximum of shared lists": (
        *DOUBLED,
        say(x(block("math_on_list", {"OP": "MAX"}, LIST=[A, B]))),
    ),
    "list in itself": (put("a", []), append(A, A), x(say(A))),
}
LIMIT_CODES = ("too_many_steps", "too_large", "too_deep")


@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_pass_is_an_error_at_its_block(name):
    record = run(*RUNAWAYS[name], beside=FUNCTIONS)
    assert (record.ending, record.block) == ("processing_error", "x")
    assert record.error_code in LIMIT_CODES


@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_program_is_an_error_at_its_block(name):
    text = program(*RUNAWAYS[name], beside=FUNCTIONS[:1])
    with pytest.raises(RunError) as caught:
        output(text, limits=replace(PROGRAM, steps=300_000, items=100_000))
    assert caught.value.block == "x"
    assert caught.value.code in LIMIT_CODES


def long_text(piece, times):
    return put("a", piece), put("a", calc(A, "MULTIPLY", times))


READERS_OF_NUMBERS = {
    "prime": say(block("math_number_property", {"PROPERTY": "PRIME"}, NUMBER_TO_CHECK=A)),
    "position": say(block("lists_getIndex", VALUE=[1], AT=A)),
}


@pytest.mark.parametrize("name", READERS_OF_NUMBERS)
def test_reading_a_long_text_as_a_number_costs_steps(name):
    text = program(
        *long_text("0", 100_000), put("a", join(A, "1")), repeat(20, READERS_OF_NUMBERS[name])
    )
    with pytest.raises(RunError, match="10,000 steps"):
        output(text, limits=replace(PROGRAM, steps=10_000))


@pytest.mark.parametrize(
    ("piece", "times", "value"),
    [
        ("\U000e0001", 900_000, join([A, "\N{SNAKE}"])),
        ("\u0436'\u0436 ", 200_000, block("text_changeCase", {"CASE": "TITLECASE"}, TEXT=A)),
    ],
    ids=["escapes", "apostrophes"],
)
def test_a_text_that_would_swell_is_refused_before_it_does(piece, times, value):
    text = program(*long_text(piece, times), put("b", value))
    tracemalloc.start()
    try:
        with pytest.raises(RunError) as caught:
            output(text, limits=replace(PROGRAM, characters=1_000_000, items=100_000))
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    assert caught.value.code == "too_large"


@pytest.mark.parametrize("statement", [READERS_OF_NUMBERS["position"], repeat(A)])
def test_a_text_that_is_no_number_is_explained_and_not_repeated(statement):
    with pytest.raises(RunError, match=r"\): It needs a number, but got text\.$"):
        output(program(put("a", "private"), statement))


def test_recursion_through_actions_is_counted_too():
    function = define("f", say(result("f", id="x")), attempt("weigh"))
    record = run(call("f"), beside=[function])
    assert (record.error_code, record.block) == ("too_deep", "x")
    assert "100 deep" in record.error


def test_time_stops_what_steps_do_not():
    with pytest.raises(RunError, match="stopped after 0 seconds"):
        output(program(forever()), limits=replace(PROGRAM, seconds=0))


def test_memory_stops_a_program_that_hoards(monkeypatch):
    peaks = iter(range(0, 1000, 50))
    monkeypatch.setattr("handlers.runtime.meter._peak_megabytes", lambda: next(peaks))
    with pytest.raises(RunError, match="more than 200 MB"):
        output(program(put("a", []), forever(append(A, [1]))))


def test_ordinary_work_is_well_within_the_limits_of_a_pass():
    body = append(A, join("item ", B)), block("math_change", var("b"), DELTA=1)
    ordered = block("lists_sort", {"TYPE": "TEXT"}, LIST=A)
    record = run(put("a", []), repeat(2000, *body), say(block("lists_length", VALUE=ordered)))
    assert record.log == ["2000"]
