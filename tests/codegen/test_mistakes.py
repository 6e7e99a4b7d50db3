"""Empty sockets and loops with no way out: they compile, and are mistakes."""

import pytest

from blocks.catalogue import CATALOGUE
from blocks.model import Value
from codegen import compile_workspace
from codegen.analysis import Analysis
from codegen.checks.sockets import check_sockets
from codegen.diagnostics import Problems
from codegen.parser import parse
from tests.codegen import long
from tests.codegen.build import (
    append,
    attempt,
    block,
    calc,
    call,
    compare,
    context,
    defer,
    define,
    forever,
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
    workspace,
)
from tests.codegen.long import CONTRACT, entered_plus, handler, outside, recall, remember, take

BREAK = block("controls_flow_statements", {"FLOW": "BREAK"})
CONTINUE = block("controls_flow_statements", {"FLOW": "CONTINUE"})
N, COUNT = get("n"), recall("count", 0)
UNKNOWN = compare(context("card"), "EQ", "x")
POP = block("lists_getIndex", {"MODE": "REMOVE", "WHERE": "FIRST"}, VALUE=get("items"))

MAY_BE_EMPTY = {
    "ARGUMENTS": "the contract says which arguments are needed",
    "MORE": "the chain of arguments ends",
    "KEY": "there is one result for the stay",
    "DEADLINE": "the wait has none",
    "controls_for BY": "it counts by 1",
    "usher_recall DEFAULT": "null",
    "usher_remind TEXT": "the usual words",
    "usher_escalate GROUP": "it goes to the user",
    "usher_escalate PERSON": "it goes to the group",
    "usher_progress TEXT": "only a percentage",
    "procedures_defreturn RETURN": "judged by its paths",
    "procedures_ifreturn VALUE": "judged by its paths",
    "usher_return VALUE": "it gives no value",
    "usher_count FROM": "it counts from 0",
    "usher_count BY": "it counts by 1",
    **{f"usher_slice {end}": "as in Python" for end in ("START", "STOP", "STEP")},
    "usher_format SPEC": "there is no pattern",
    **{
        f"{block} {name}": "its function or method says which are needed"
        for block in ("usher_function", "usher_method", "usher_change_list")
        for name in "ABC"
    },
}


def mistakes(*statements, beside=()):
    text = handler(*statements, defer(1), beside=beside)
    return [(each.block_id, each.message) for each in compile_workspace(text, CONTRACT).mistakes]


def test_null_is_a_mistake_in_place_of_a_number_or_a_key_but_not_of_a_date():
    null = block("logic_null", id="null")
    assert mistakes(if_(UNKNOWN, (defer(null),))) == [
        ("null", 'This gives null, but "defer" needs a number here.')
    ]
    assert [key for key, _ in mistakes(long.wait_for("reserved", key=null))] == ["null"]
    assert mistakes(long.wait_for("reserved", deadline=null), say(null)) == []


def while_(test, *body, mode="WHILE", id="it"):
    return block("controls_whileUntil", {"MODE": mode}, BOOL=test, DO=body, id=id)


def until(test, *body):
    return while_(test, *body, mode="UNTIL")


def change(name, by):
    return block("math_change", var(name), DELTA=by)


def return_if(test, value=(), **options):
    return block("procedures_ifreturn", CONDITION=test, VALUE=value, **options)


def logic(a, operator, b, **options):
    return block("logic_operation", {"OP": operator}, A=a, B=b, **options)


@pytest.mark.parametrize("spec", CATALOGUE.values(), ids=lambda spec: spec.type)
def test_each_socket_of_the_catalogue_is_reported_when_empty_unless_that_means_something(spec):
    sockets = [part for part in spec.parts if isinstance(part, Value)]
    for socket in sockets:
        fields = var("v") | ({socket.when[0]: socket.when[1]} if socket.when else {})
        suffix = {each.name: "0" * each.repeated for each in sockets}
        filled = {name + end: 1 for name, end in suffix.items() if name != socket.name}
        state = {spec.items.key: 1 - spec.items.extra} if spec.items else None
        if spec.items and spec.items.key == "params":
            state = {"name": "f", "params": ["a"]}
        parsed = parse(workspace(block(spec.type, fields, state=state, **filled)), Problems())
        check_sockets(Analysis(parsed, None), problems := Problems())
        meant = not socket.required and {socket.name, f"{spec.type} {socket.name}"} & {
            *MAY_BE_EMPTY
        }
        assert (len(problems.errors), len(problems.mistakes)) == (
            (0, 0) if meant else (1, 0) if socket.required else (0, 1)
        ), socket.name


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (if_((), (say(1),), id="it"), "Its condition socket is empty."),
        (if_({**UNKNOWN, "enabled": False}, (), id="it"), "Its condition socket is empty."),
        (say(compare(COUNT, "GT", (), id="it")), "Its second socket is empty."),
        (say(logic(UNKNOWN, "AND", (), id="it")), "Its second socket is empty."),
        (defer(calc((), "MULTIPLY", (), id="it")), "Its first socket is empty, and so is another."),
        (say(join("a", (), "c") | {"id": "it"}), "Its socket for item 2 is empty."),
        (until((), say(1)), "Its condition socket is empty."),
    ],
)
def test_an_empty_socket_is_one_mistake_on_its_block(statement, message):
    assert mistakes(statement) == [("it", message)]


def test_blocks_that_are_disabled_or_loose_are_no_mistakes():
    assert not mistakes(if_((), ()) | {"enabled": False}, beside=[if_((), ()), forever()])


def test_an_empty_return_is_a_mistake_only_where_a_call_gets_its_value():
    empty = [("it", "Its return socket is empty.")]
    assert mistakes(say(result("f")), beside=[define("f", id="it")]) == empty
    early = define("f", return_if(UNKNOWN, id="it"), returns=1)
    assert mistakes(say(result("f")), beside=[early]) == empty
    assert not mistakes(call("f"), beside=[early])
    assert not mistakes(say(result("f")), beside=[define("f", return_if(UNKNOWN, 1), defer(1))])


def test_a_program_with_empty_sockets_keeps_blocklys_meaning():
    text = program(if_((), (say("no"),)), say(calc(60, "MULTIPLY", ())))
    assert output(text) == "0\n"
    assert str(compile_workspace(text).mistakes[0]).startswith('warning: block "if"')


FUNCTIONS = [
    define("log", say(1)),
    define("step", change("n", 1)),
    define("via", call("step")),
    define("maybe", if_(UNKNOWN, (defer(1),)), returns=True),
    define("returns", return_if(UNKNOWN, 1), returns=2),
    define("drop", POP),
]
BELOW_3 = compare(N, "LT", 3)
HAS_ITEMS = block("logic_negate", BOOL=block("lists_isEmpty", VALUE=get("items")))

ENDLESS = {
    "while true": while_(True, say(1)),
    "until false": until(False),
    "1 = 1": while_(compare(1, "EQ", 1)),
    "or true": while_(logic(BELOW_3, "OR", True), change("n", 1)),
    "a forgotten counter": while_(BELOW_3, change("other", 1), append(get("items"), 1)),
    "counting the wrong way": while_(BELOW_3, change("n", -1)),
    "subtracting": while_(BELOW_3, put("n", calc(N, "MINUS", 1))),
    "a counter that is reset": while_(BELOW_3, put("n", 0)),
    "a counter below a continue": while_(BELOW_3, CONTINUE, change("n", 1)),
    "a list that stays": while_(HAS_ITEMS, say(1)),
    "the context": while_(logic(UNKNOWN, "OR", BELOW_3), attempt("touch")),
    "the clock": until(block("usher_is_due", TIME=entered_plus(60))),
    "the inbox": until(take("reserved")),
    "a call that is retried": while_(True, outside("ship", key=N)),
    "an inner loop's break": while_(True, repeat(2, BREAK)),
    "a dead break": while_(True, if_(False, (BREAK,))),
    "a break that the condition rules out": while_(BELOW_3, if_(compare(N, "GT", 5), (BREAK,))),
    "a function's return": while_(True, call("returns"), call("log")),
    "an inner loop": forever(while_(True)),
    "infinity": block(
        "controls_for",
        var("i"),
        id="it",
        FROM=1,
        TO=block("math_constant", {"CONSTANT": "INFINITY"}),
        BY=1,
    ),
}
ENDING = {
    "a counter": while_(BELOW_3, change("n", 1)),
    "a function's counter": while_(BELOW_3, call("via")),
    "a break": while_(True, change("n", 1), if_(compare(N, "GT", 5), (BREAK,))),
    "a defer": while_(True, if_(UNKNOWN, (defer(1),))),
    "a wait": while_(True, change("n", 1), long.wait_for("reserved", key=N)),
    "a move": while_(True, attempt("finish")),
    "a function that defers": while_(True, say(result("maybe"))),
    "a condition that defers": while_(logic(result("maybe"), "OR", True)),
    "a list that shrinks": while_(HAS_ITEMS, call("drop")),
    "a list under another name": (put("same", get("items")), while_(get("same"), POP)),
    "memory": while_(compare(COUNT, "LT", 3), remember("count", calc(COUNT, "ADD", 1))),
    "a refusal": until(block("usher_refused_with", {"CODE": "busy"}), attempt("touch")),
    "chance": while_(compare(block("math_random_float"), "LT", 0.5)),
    "events by key": while_(take("reserved", key=N), change("n", 1)),
    "never begun": while_(False),
}


def after_setting(loop):
    loop = loop if isinstance(loop, tuple) else (loop,)
    return mistakes(put("n", 0), put("items", [1, 2]), *loop, beside=FUNCTIONS)


@pytest.mark.parametrize("name", ENDLESS)
def test_a_loop_with_no_way_out_is_a_mistake(name):
    [(block_id, message)] = after_setting(ENDLESS[name])
    assert (block_id, message[:25]) == ("it", "This loop has no way out.")


@pytest.mark.parametrize("name", ENDING)
def test_a_loop_that_can_end_is_none(name):
    assert after_setting(ENDING[name]) == []


def test_a_return_is_a_way_out_of_a_loop():
    assert not mistakes(call("f"), beside=[define("f", forever(return_if(UNKNOWN)))])


def test_a_function_that_always_calls_itself_is_a_mistake_on_that_call():
    def at(*functions):
        return [block_id for block_id, _ in mistakes(call("f"), beside=functions)]

    assert at(define("f", say(1), call("f", id="it"))) == ["it"]
    assert at(define("f", call("g")), define("g", returns=result("f", id="it"))) == ["it"]
    assert at(define("f", call("g")), define("g", forever(id="loop"))) == ["loop"]
    assert not at(define("f", return_if(UNKNOWN), call("f")))
    assert not at(define("f", if_(UNKNOWN, (defer(1),)), call("f")))
    assert not at(define("f", returns=logic(UNKNOWN, "OR", result("f"))))
    names = "fghijklmnopq"
    ring = [define(a, call(b)) for a, b in zip(names[1:], names[2:] + "f", strict=True)]
    assert not at(define("f", return_if(UNKNOWN), call("g")), *ring)
