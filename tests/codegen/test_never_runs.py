"""Blocks that no pass can reach get a warning, and blocks that one can reach never do."""

from random import Random

import pytest

from codegen import compile_workspace
from codegen.canonical import with_ids
from handlers.runtime import load
from tests.codegen import long
from tests.codegen.build import (
    CONTRACT,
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
    handler,
    if_,
    money,
    put,
    repeat,
    result,
    say,
)
from tests.codegen.test_growth import calls_made_by
from tests.codegen.test_growth import chain as chain_of_calls
from tests.codegen.test_mistakes import BREAK, CONTINUE, change, logic, return_if, while_
from tests.handlers.runtime.sale import Sale

IT, OTHER = (say(1, id="it"),), (say(2),)
X = get("x")
SIZE, VALUE, FRAGILE = (context(f"parcel.{name}") for name in ("size", "value", "fragile"))
HOLD = block("usher_setting", {"NAME": "PARCEL_HOLD_SECONDS"})
REFUSED = block("usher_refused_with", {"CODE": "no_scales"})
CHANCE = compare(block("math_random_float"), "LT", 0.5)
NO_TAGS = block("lists_isEmpty", VALUE=get("tags"))


def not_(test):
    return block("logic_negate", BOOL=test)


def above(number):
    return compare(X, "GT", number)


def chain(first, second, then=IT, otherwise=()):
    state = {"elseIfCount": 1, "hasElse": True}
    return block(
        "controls_if", state=state, IF0=first, DO0=OTHER, IF1=second, DO1=then, ELSE=otherwise
    )


def flipped(test, *between):
    """Tests a condition, and inside that its opposite."""
    return if_(test, (*between, if_(not_(test), IT)))


def unreached(statements):
    body = statements if isinstance(statements, tuple) else (statements,)
    start = put("x", HOLD), put("tags", context("parcel.tags"))
    functions = [define("bump", change("x", -9), returns=True), define("weigh", attempt("weigh"))]
    compiled = compile_workspace(handler(*start, *body, defer(1), beside=functions), CONTRACT)
    return [each.block_id for each in compiled.warnings if each.never_runs and each.block_id]


DEAD = {
    "false": if_(False, IT),
    "the else of true": if_(True, OTHER, IT),
    "constants": if_(compare(calc(1, "ADD", 1), "EQ", 3), IT),
    "a variable that is set": (put("x", 3), if_(above(5), IT)),
    "repeated": chain(FRAGILE, FRAGILE),
    "subsumed": chain(above(5), above(10)),
    "mirrored": chain(above(5), compare(10, "LT", X)),
    "money": chain(compare(VALUE, "GT", money("5")), compare(VALUE, "GT", money("10"))),
    "two unknowns": chain(compare(X, "GTE", HOLD), compare(HOLD, "LT", X)),
    "covered": chain(above(5), compare(X, "LTE", 5), OTHER, IT),
    "a contradiction": if_(logic(above(5), "AND", compare(X, "LT", 3)), IT),
    "two texts": if_(logic(compare(SIZE, "EQ", "small"), "AND", compare(SIZE, "EQ", "large")), IT),
    "a tautology": if_(logic(compare(X, "NEQ", 1), "OR", compare(X, "NEQ", 2)), OTHER, IT),
    "unlisted": (put("x", SIZE), if_(compare(X, "EQ", "huge"), IT)),
    "nested": flipped(above(5), say(1)),
    "the context after an action": flipped(FRAGILE, attempt("weigh")),
    "the clock, which stands still": flipped(block("usher_is_due", TIME=long.entered_plus(9))),
    "after a guard": (if_(above(5), (defer(1),)), if_(above(10), IT)),
    "after an endless loop": (forever(), *IT),
    "after a loop that only defers": (forever(if_(CHANCE, (defer(1),))), *IT),
    "below a defer": (defer(1), *IT),
    "while false": while_(False, *IT, id="loop"),
    "no rounds": repeat(0, *IT),
    "a ternary": say(block("logic_ternary", IF=True, THEN=1, ELSE=X | {"id": "it"})),
}
ALIVE = {
    "in the right order": chain(above(10), above(5)),
    "between whole numbers": if_(logic(above(5), "AND", compare(X, "LT", 6)), IT),
    "other currencies": chain(
        compare(VALUE, "EQ", money("5")), compare(VALUE, "EQ", money("5", "USD"))
    ),
    "an else for a later value": chain(
        compare(SIZE, "EQ", "small"), compare(SIZE, "EQ", "large"), OTHER, IT
    ),
    "an assignment": flipped(above(5), put("x", 0)),
    "a call": flipped(above(5), call("bump")),
    "a call in the condition": if_(
        logic(logic(above(5), "AND", result("bump")), "AND", not_(above(5))), IT
    ),
    "an action": flipped(REFUSED, call("weigh")),
    "chance": flipped(CHANCE),
    "a list that grows": flipped(NO_TAGS, put("same", get("tags")), append(get("same"), 1)),
    "a later round": (put("x", 0), repeat(9, if_(above(5), IT), change("x", 1))),
    "one of two branches": (put("x", 0), if_(FRAGILE, (put("x", 9),)), if_(above(5), IT)),
    "after a break": (forever(BREAK), *IT),
    "an empty condition, which is a mistake": if_((), IT),
}


@pytest.mark.parametrize("name", DEAD)
def test_a_block_that_no_pass_reaches_gets_one_warning(name):
    assert unreached(DEAD[name]) == ["it"]


@pytest.mark.parametrize("name", ALIVE)
def test_a_block_that_a_pass_can_reach_gets_none(name):
    assert unreached(ALIVE[name]) == []


def test_a_loop_that_only_a_decision_leaves_is_no_path_without_one():
    assert not compile_workspace(handler(forever(if_(CHANCE, (defer(1),)))), CONTRACT).warnings


def random_handler(random):
    """Few variables and small numbers, so that conditions often decide each other."""
    pick, onces = random.choice, iter(range(1000))

    def number():
        return pick([get("a"), get("a"), get("b"), long.recall("m", 0), random.randrange(3)])

    def test(calls):
        kind = random.randrange(10)
        if kind < 2:
            return logic(test(calls), pick(["AND", "OR"]), not_(test(calls)))
        if kind == 2:
            return pick([block("lists_isEmpty", VALUE=get("l")), get("l"), long.take("reserved")])
        left = result("f") if kind == 3 and calls else number()
        return compare(left, pick(["EQ", "NEQ", "LT", "LTE", "GT", "GTE"]), number())

    def stack(depth, calls, jumps=()):
        return tuple(statement(depth, calls, jumps) for _ in range(random.randint(1, 3)))

    def statement(depth, calls, jumps):
        name, kind = pick("ab"), random.randrange(12 if depth else 5)
        if kind < 5:
            simple = [put(name, number()), change(name, pick([-1, 1])), append(get("l"), 1)]
            simple += [long.remember("m", number()), put(name, calc(get(name), "ADD", 1))]
            return pick([*simple, *jumps, call("f") if calls else return_if(test(calls), 1)])
        if kind == 5:
            return repeat(2, *stack(depth - 1, calls, (BREAK, CONTINUE)))
        if kind == 6:
            body = stack(depth - 1, calls, (BREAK, CONTINUE))
            return while_(test(calls), *body, mode=pick(["WHILE", "UNTIL"]), id=None)
        if kind == 7 and calls:
            return long.once(f"o{next(onces)}", put(name, number()))
        return if_(test(calls), stack(depth - 1, calls, jumps), stack(depth - 1, calls, jumps))

    start = put("a", random.randrange(3)), put("b", random.randrange(3)), put("l", [])
    function = define("f", *stack(1, calls=False), returns=number())
    return with_ids(long.handler(*start, *stack(2, calls=True), defer(1), beside=[function]))


def check_against_real_passes(seed):
    """Returns how many blocks were said never to run, and how many loops never to end."""
    sale = Sale()
    sale.handler = load(random_handler(Random(seed)), long.CONTRACT)
    compiled = sale.handler.compiled
    # An "if return" that never returns is still entered.
    dead = {w.block_id for w in compiled.warnings if w.never_runs and w.block_label != "if return"}
    endless = {each.block_id for each in compiled.mistakes}
    loops = [node for node in compiled.analysis.workspace.nodes() if node.id in endless]
    inside = {node.stacks["DO"][0].id for node in loops}
    for remembered in range(3):
        sale.memory = {"m": remembered}
        record = sale.run(trace=(trace := []))
        assert not dead & set(trace), compiled.python
        assert record.ending == "processing_error" or not inside & set(trace), compiled.python
        sale.receive("reserved")
    return len(dead), len(endless)


def test_real_passes_of_random_handlers_contradict_no_finding():
    dead, endless = map(sum, zip(*map(check_against_real_passes, range(25)), strict=True))
    assert dead > 20 and endless > 2


GROWING = {
    "guards": lambda names: ([if_(compare(get(n), "GT", 1), (defer(1),)) for n in names], []),
    "loops": lambda names: (
        [while_(get(n), call("f")) for n in names],
        [define("f", *(put(n, 1) for n in names))],
    ),
    "a ring of calls": lambda names: ([call(names[0])], chain_of_calls(names)),
}


@pytest.mark.parametrize("shape", GROWING)
def test_three_times_the_blocks_cost_about_three_times_as_much(shape):
    def cost(size):
        body, functions = GROWING[shape]([f"v{n}" for n in range(size)])
        compiled = compile_workspace(handler(*body, beside=functions), CONTRACT)
        return calls_made_by(lambda: compiled.warnings)

    assert cost(210) < 3.6 * cost(70)
