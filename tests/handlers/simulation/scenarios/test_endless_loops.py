"""Loops with no way out that the compiler cannot see, and the scenarios can."""

import pytest

from codegen import compile_workspace
from tests.codegen.build import block, compare, defer, get, if_, put, repeat, say
from tests.codegen.long import (
    CONTRACT,
    entered_plus,
    first_value,
    handler,
    on_cancel,
    outside,
    wait_for,
    wait_until,
)
from tests.codegen.test_mistakes import BREAK, UNKNOWN, N, change, while_
from tickets.simulation import mistakes


def counting(last, step, *more, name="n", id="it"):
    test = compare(get(name), "EQ", last)
    return put(name, 0), while_(test, change(name, step), *more, mode="UNTIL", id=id)


IN_A_MINUTE = block("usher_date_plus", TIME=block("usher_now"), SECONDS=60)
CASES = {
    "it steps over its end": (counting(5, 2), ["it"]),
    "only some passes get to it": ([if_(UNKNOWN, counting(5, 2))], ["it"]),
    "it holds a sound loop": (counting(5, 2, *counting(3, 1, name="m", id="other")), ["it"]),
    "a sound loop holds it": (counting(3, 1, *counting(5, 2, name="m"), id="other"), ["it"]),
    "its wait is over once": ([while_(True, wait_until(entered_plus(60)))], ["it"]),
    "its event comes once": ([while_(True, wait_for("refused"), say(1))], ["it"]),
    "its call may fail": (counting(5, 2, outside("ship", key=get("k"))), ["it"]),
    "its wait is never over": ([while_(True, wait_until(IN_A_MINUTE) | {"id": "wait"})], ["wait"]),
    "a time from now in a variable": (
        [put("t", IN_A_MINUTE), wait_until(get("t")) | {"id": "wait"}],
        ["wait"],
    ),
    "a time from now that is kept": ([wait_until(first_value("t", IN_A_MINUTE))], []),
    "each round waits": (
        [put("n", 0), while_(True, change("n", 1), wait_for("refused", key=N))],
        [],
    ),
    "it defers after its wait": ([while_(True, wait_for("refused"), defer(5))], []),
    "it is long, and ends": (counting(10_000, 1), []),
    "some tickets break out": (counting(5, 2, if_(UNKNOWN, BREAK)), []),
    "later blocks use up the steps": ([*counting(2000, 1), repeat(900, repeat(900, say(1)))], []),
}


@pytest.mark.parametrize(("statements", "blamed"), CASES.values(), ids=CASES)
def test_a_loop_is_a_mistake_if_it_uses_up_the_steps_of_every_pass_that_gets_to_it(
    statements, blamed
):
    text = handler(*statements, defer(1), beside=[on_cancel(defer(2))])
    compiled = compile_workspace(text, CONTRACT)
    assert not compiled.mistakes
    assert [each.block_id for each in mistakes(compiled, apart=False)] == blamed
