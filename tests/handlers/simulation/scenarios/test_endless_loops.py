"""Loops with no way out that the compiler cannot see, and the scenarios can."""

import pytest

from codegen import compile_workspace
from tests.codegen.build import compare, defer, get, if_, put, repeat, say
from tests.codegen.long import CONTRACT, handler, on_cancel
from tests.codegen.test_mistakes import BREAK, UNKNOWN, change, while_
from tickets.simulation import mistakes


def counting(last, step, *more, name="n", id="it"):
    test = compare(get(name), "EQ", last)
    return put(name, 0), while_(test, change(name, step), *more, mode="UNTIL", id=id)


CASES = {
    "it steps over its end": (counting(5, 2), ["it"]),
    "only some passes get to it": ([if_(UNKNOWN, counting(5, 2))], ["it"]),
    "it holds a sound loop": (counting(5, 2, *counting(3, 1, name="m", id="other")), ["it"]),
    "a sound loop holds it": (counting(3, 1, *counting(5, 2, name="m"), id="other"), ["it"]),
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
