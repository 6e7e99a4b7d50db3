import pytest

from codegen import CompileError, compile_workspace
from handlers.runtime import load
from tests.codegen.build import (
    CONTRACT,
    attempt,
    block,
    calc,
    call,
    compare,
    context,
    defer,
    define,
    errors,
    get,
    handler,
    if_,
    money,
    output,
    program,
    put,
    repeat,
    require,
    say,
    var,
    workspace,
)

BREAK = block("controls_flow_statements", {"FLOW": "BREAK"})
NOW = block("usher_now")
FRAGILE = context("parcel.fragile")


def warnings(text):
    return [(w.block_id, w.message) for w in compile_workspace(text, CONTRACT).warnings]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (block("text_prnt"), 'Did you mean "text_print"?'),
        (attempt("sned"), 'HELD has no action "sned". Did you mean "send"?'),
        (attempt("close"), '"close" is not allowed in HELD, only in SENT.'),
        (attempt("cancel"), "is for people"),
        (attempt("note"), 'needs the argument "text"'),
        (attempt("note", text="a", exrta=1), 'Did you mean "extra"?'),
        (attempt("note", text=1), '"text" must be text, not a number'),
        (say(context("parcel.fragil")), 'Did you mean "parcel.fragile"?'),
        (defer(block("usher_setting", {"NAME": "HOLD_SECONDS"})), '"PARCEL_HOLD_SECONDS"?'),
        (say(block("usher_refused_with", {"CODE": "to_heavy"})), 'Did you mean "too_heavy"?'),
        (say(compare(block("usher_refusal"), "EQ", "to_heavy")), 'Did you mean "too_heavy"?'),
        (say(compare("Large", "EQ", context("parcel.size"))), 'Did you mean "large"?'),
        (say(compare(context("parcel.value"), "GT", 10)), "compares money with a number"),
        (say(money("1,000")), "not an amount"),
        (say(money("1", "€")), "not a currency"),
        (say(block("usher_date", TEXT="2030-01-31")), "with a time and an offset"),
        (defer("soon"), 'This gives text, but "defer" needs a number'),
        ((put("at", NOW), defer(get("at"))), '"defer until"'),
        (if_(context("parcel.size"), ()), "needs true or false"),
        (block("usher_defer"), "socket is empty"),
        (block("usher_reason", {"REASON": " "}), "from 1 to 200"),
        (BREAK, '"break" works only inside a loop'),
        (block("procedures_ifreturn"), "only inside a function"),
        (call("missing"), 'no function "missing"'),
        (block("controls_for", var("i"), BY=calc(1, "MINUS", 1)), "step of 0"),
        (say(block("text_charAt", VALUE="a", AT=0)), "no position 0"),
        (say(calc(-8, "POWER", calc(1, "DIVIDE", 3))), "no real value"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_reported_once_in_the_authors_words(statement, message):
    (error,) = errors(handler(*statement) if isinstance(statement, tuple) else handler(statement))
    assert message in str(error)


def test_all_problems_are_reported_at_once_each_with_its_block():
    text = handler(
        block("nonsense", id="a"), attempt("sned", id="b"), call("f", id="c"), {**BREAK, "id": "d"}
    )
    assert sorted(error.block_id for error in errors(text)) == ["a", "b", "c", "d"]


def test_a_handler_needs_a_queue_that_can_be_handled():
    assert 'Did you mean "parcel:HELD"?' in str(errors(handler(queue="parcel:HLED"))[0])
    assert "final" in errors(handler(queue="parcel:CLOSED"))[0].message
    second = block("usher_handler", {"QUEUE": "parcel:SENT"})
    assert "one handler" in errors(handler(beside=[second]))[0].message


def test_handlers_and_plain_programs_are_not_taken_for_each_other():
    assert "only in a handler" in errors(program(defer(1)))[0].message
    with pytest.raises(CompileError, match="needs a ticket"):
        compile_workspace(handler())
    with pytest.raises(CompileError, match="plain program"):
        load(program(say(1)), CONTRACT)


def test_a_call_must_match_an_enabled_function():
    function = define("f", parameters=["a"])
    assert "this call has 0" in errors(workspace(call("f"), function))[0].message
    assert (
        "is disabled" in errors(workspace(call("f", 1), {**function, "enabled": False}))[0].message
    )
    assert "Two functions" in errors(workspace(function, function))[0].message
    assert "same name" in errors(workspace(define("f", parameters=["a", "a"])))[0].message


def test_a_loop_does_not_reach_into_a_function_that_it_calls():
    assert "inside a loop" in errors(workspace(repeat(1, call("f")), define("f", BREAK)))[0].message


def test_a_path_without_a_decision_is_a_warning_at_its_last_block():
    text = handler(if_(FRAGILE, require("send"), attempt("send", id="open")))
    ((block_id, message),) = warnings(text)
    assert block_id == "open"
    assert "without a decision" in message
    assert warnings(handler(require("weigh", id="stays")))[0][0] == "stays"


def test_a_decision_may_be_made_in_a_function_unless_it_can_return_first():
    assert not warnings(handler(call("a"), beside=[define("a", call("b")), define("b", defer(1))]))
    early = define("a", block("procedures_ifreturn", CONDITION=FRAGILE), defer(1))
    assert warnings(handler(call("a", id="call"), beside=[early]))[0][0] == "call"


def test_blocks_that_never_run_are_warnings():
    text = handler(
        if_(FRAGILE, defer(1), require("send")),
        say(1, id="after"),
        beside=[say(2, id="loose"), define("f", id="uncalled")],
    )
    assert sorted(block_id for block_id, _ in warnings(text)) == ["after", "loose", "uncalled"]


def test_capabilities_are_those_of_the_enabled_actions():
    off = {**attempt("note", text=""), "enabled": False}
    text = handler(off, call("f"), require("send"), beside=[define("f", attempt("weigh"))])
    assert compile_workspace(text, CONTRACT).capabilities == {"parcel.send", "parcel.weigh"}


def nested(wrap, inner, times):
    for _ in range(times):
        inner = wrap(inner)
    return inner


def branches(count, last):
    state = {"elseIfCount": count - 1, "hasElse": True}
    return block("controls_if", state=state, ELSE=last)


@pytest.mark.parametrize(
    ("make", "limit", "message"),
    [
        (lambda n: nested(lambda b: repeat(1, b), say(1), n), 20, "20 loops"),
        (lambda n: nested(lambda b: if_(True, b), say(1), n), 90, "90 statements"),
        (lambda n: say(nested(lambda b: calc(1, "MULTIPLY", b), 1, n)), 148, "150 deep"),
        (lambda n: branches(n, say(1)), 300, "300 branches"),
        (
            lambda n: say(nested(lambda b: block("math_constrain", VALUE=b), 1, n)),
            95,
            "nested too deeply",
        ),
    ],
)
def test_nesting_runs_up_to_its_limit_and_is_refused_beyond(make, limit, message):
    assert output(workspace(make(limit))) == "1\n"
    assert message in errors(workspace(make(limit + 1)))[0].message


def test_the_limits_hold_together():
    value = nested(lambda b: calc(1, "MULTIPLY", b), 1, 57)
    body = nested(lambda b: if_(True, b), branches(230, say(value)), 69)
    assert load(handler(nested(lambda b: repeat(1, b), body, 20)), CONTRACT).traced_handle
