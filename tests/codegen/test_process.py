import subprocess
import sys

import pytest

from blocks.catalogue import names
from codegen import CompileError, compile_workspace
from handlers.runtime import load
from tests.codegen.build import (
    block,
    call,
    compare,
    defer,
    define,
    get,
    if_,
    join,
    program,
    put,
    repeat,
    say,
)
from tests.codegen.long import (
    CONTRACT,
    NOW,
    answer,
    count,
    end,
    entered_plus,
    first_value,
    handler,
    now_plus,
    on_cancel,
    on_failure,
    once,
    outside,
    payload,
    recall,
    remember,
    send,
    spawn,
    take,
    wait_children,
    wait_either,
    wait_for,
    wait_until,
)

BREAK = block("controls_flow_statements", {"FLOW": "BREAK"})
SOON = entered_plus(30)
END = end()


def errors(*statements, **options):
    with pytest.raises(CompileError) as caught:
        compile_workspace(handler(*statements, **options), CONTRACT)
    return [str(each) for each in caught.value.diagnostics if each.severity == "error"]


def warnings(*statements, **options):
    return list(map(str, compile_workspace(handler(*statements, **options), CONTRACT).warnings))


def test_dropdowns_offer_what_the_status_may_use():
    open_, rejected = (names(CONTRACT, f"sale:{status}") for status in ("OPEN", "REJECTED"))
    assert (open_["events"], open_["outcomes"]) == (["reserved", "refused"], ["sold", "rejected"])
    assert (rejected["events"], rejected["outcomes"]) == (["reserved", "released"], ["released"])
    assert open_["arguments"] == ["item", "n", "note", "pin"]


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ([wait_for("reserve")], 'no event "reserve". Did you mean "reserved"?'),
        ([wait_for("released")], 'OPEN may not take "released"'),
        ([say(take("cancel"))], '"on cancel"'),
        ([wait_either("refused", "refused")], "same event twice"),
        ([outside("shop")], 'no operation "shop". Did you mean "ship"?'),
        ([send("order")], 'no message "order"'),
        ([spawn("a", type="sale")], 'no child type "sale"'),
        ([end("released")], 'OPEN has no outcome "released"'),
        ([say(block("usher_call_error_is", {"CODE": "gone"}))], 'no declared error "gone"'),
        ([outside("look"), say(answer("look.price"))], 'no result field "look.price"'),
        ([say(answer("look.state"))], 'no block of this handler calls "look"'),
        ([say(payload("refused.why"))], 'no block of this handler takes "refused"'),
        ([outside("ship", notes="x")], '"ship" has no argument "notes"'),
        ([outside("ship", note=1)], '"note" must be text, not a number'),
        ([send(item=True)], '"item" must be text'),
        ([spawn("a", n="1")], '"n" must be a number'),
        ([spawn(())], "key socket is empty"),
        ([outside("look"), wait_until(answer("look.total"))], "This gives money"),
        ([wait_for("refused"), say(compare(payload("refused.why"), "EQ", "shut"))], "never"),
        ([remember(" ", 1)], "A name must have"),
        ([repeat(2, once("a", BREAK, key=recall("n")))], 'jumps out of a "once"'),
        ([repeat(2, outside("ship"))], "is in a loop"),
        ([repeat(2, outside("ship", key=""))], "is in a loop"),
        ([repeat(2, outside("ship", key="a"))], "the same each time"),
        ([outside("ship"), outside("ship", key="again")], "is used more than once"),
        ([outside("ship", key=join("at ", NOW))], "from the clock"),
        ([put("a", NOW), put("b", get("a")), outside("ship", key=get("b"))], "from the clock"),
    ],
)
def test_a_mistake_is_reported_once(statements, message):
    (error,) = errors(*statements)
    assert message in error


def test_a_changing_call_needs_a_key_however_it_comes_to_repeat():
    ship = [define("outer", call("inner")), define("inner", outside("ship"))]
    assert warnings(call("outer"), END, beside=ship) == []
    assert "in a loop" in errors(repeat(2, call("outer")), beside=ship)[0]
    assert "more than once" in errors(call("outer"), call("outer"), beside=ship)[0]
    assert len(errors(outside("ship"), beside=[on_cancel(outside("ship"))])) == 2


def test_a_clause_needs_a_handler_that_can_use_it_and_stands_alone():
    assert "cannot be cancelled in REJECTED" in errors(status="REJECTED", beside=[on_cancel()])[0]
    assert 'holds one "on failure"' in errors(beside=[on_failure(), on_failure()])[0]
    assert "must stand alone" in errors(on_cancel())[0]
    with pytest.raises(CompileError, match="only in a handler"):
        compile_workspace(program(say(1), beside=[on_cancel()]))


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ([send(), wait_for("reserved"), END], "send it again"),
        ([if_(True, (send(),)), defer(5)], "send it again"),
        ([send(), outside("ship"), END], "send it again"),
        ([wait_until(now_plus(5)), END], "every wake puts it off"),
        ([repeat(2, outside("look")), END], "only the first time counts"),
        ([repeat(2, wait_for("reserved")), END], "only the first time counts"),
        ([once("a"), once("a", key=2), END], "only the first time counts"),
        ([once("a", remember("n", 1), defer(0)), END], "is not done again"),
        ([wait_for("reserved", (END,), (END,))], "the wait has no deadline"),
        ([wait_for("reserved", (END,), deadline=SOON)], "without a decision"),
        ([outside("ship", (END,), error=(say(1),))], "without a decision"),
        ([once("a", END)], "without a decision"),
        ([wait_children((END,), (END,), SOON), say(1)], "never runs"),
        ([END, say(1)], "never runs"),
    ],
)
def test_a_likely_mistake_is_a_warning(statements, message):
    (warning,) = warnings(*statements)
    assert message in warning


@pytest.mark.parametrize("key", [(), "reply", recall("round", 0)])
def test_a_wait_with_no_deadline_is_told_that_it_shares_a_timeout(key):
    first = wait_for("reserved", (END,), deadline=SOON, key=key)
    found = warnings(first, wait_for("reserved", (END,), (say(1),), key=key), END)
    assert "times out at once" in found[0] and "a key of its own" in found[0]
    assert not any("never runs" in each for each in found)


def test_only_a_wait_for_the_same_thing_and_key_shares_a_timeout():
    (warning,) = warnings(wait_children(deadline=SOON), wait_children((END,), (say(1),)), END)
    assert "times out at once" in warning
    for first in (wait_for("reserved", deadline=SOON, key=1), wait_for("refused", deadline=SOON)):
        (warning,) = warnings(first, wait_for("reserved", (END,), (END,), key=2))
        assert "never runs, because the wait has no deadline" in warning


@pytest.mark.parametrize(
    "statements",
    [
        [send(), END],
        [if_(recall("paid"), (send(), END)), defer(5)],
        [once("a", send()), wait_for("reserved", (END,))],
        [wait_until(first_value("a", now_plus(5))), END],
        [outside("ship", ok=(END,))],
        [count("i", 1, 3, outside("ship", key=get("i"))), END],
        [repeat(2, once("a", repeat(2, BREAK), key=recall("n"))), END],
    ],
)
def test_a_sound_handler_has_no_warning(statements):
    assert warnings(*statements) == []


def test_sends_are_followed_through_functions():
    functions = [define("tell", send()), define("pause", wait_for("reserved"))]
    assert len(warnings(call("tell"), call("pause"), END, beside=functions)) == 1
    assert warnings(once("a", call("tell")), call("pause"), END, beside=functions) == []


def test_on_failure_must_decide_and_on_cancel_need_not():
    assert warnings(END, beside=[on_cancel(say(1))]) == []
    assert "without a decision" in warnings(END, beside=[on_failure(say(1))])[0]


def test_loops_nest_as_deep_as_python_allows_beside_on_failure():
    def nested(depth):
        return repeat(1, nested(depth - 1)) if depth else say(1)

    load(handler(nested(17), beside=[on_failure(nested(17))]), CONTRACT)
    assert "More than 17 loops" in errors(nested(18), beside=[on_failure()])[0]


PYTHON = """\
async def handle(ticket: LongPass) -> None:
    asked: Any = None

    try:
        if ticket.begin_cancel():
            await ticket.require("reject")
            ticket.end_cancel()
        if ticket.begin_once("ask"):
            ticket.send("reserve", {"item": "tea"})
            asked = ticket.now
            ticket.end_once({"asked": asked})
        else:
            asked = ticket.kept("asked", asked)
        if not ticket.wait_for("reserved", deadline=ops.date_plus(asked, 30)):
            await ticket.require("reject")
        await ticket.call("ship", {"note": ticket.payload("reserved", "shelf")}, handles=["error"])
        if ticket.last_call.result == "error":
            ticket.remember("problem", ticket.last_call.code)
        await ticket.require("finish")
    except CallFailed:
        ticket.begin_failure()
        ticket.defer(60)
"""


def test_a_long_process_reads_as_if_written_by_hand():
    problem = remember("problem", block("usher_call_code"))
    deadline = block("usher_date_plus", TIME=get("asked"), SECONDS=30)
    workspace = handler(
        once("ask", send(item="tea"), put("asked", NOW)),
        wait_for("reserved", timeout=(end("rejected"),), deadline=deadline),
        outside("ship", error=(problem,), note=payload("reserved.shelf")),
        END,
        beside=[on_failure(defer(60)), on_cancel(end("rejected"))],
    )
    python = compile_workspace(workspace, CONTRACT).python
    assert python.endswith(PYTHON)
    for command in (["check"], ["format", "--check"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--stdin-filename", "handlers/x.py"]
        done = subprocess.run(ruff, input=python, text=True, capture_output=True, check=False)
        assert done.returncode == 0, done.stdout
