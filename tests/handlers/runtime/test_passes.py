import asyncio
import math

import msgspec
import pytest

from handlers.record import Acted, Answer, CheckedDeadline
from handlers.runtime import load, run_pass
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
    get,
    handler,
    if_,
    money,
    put,
    repeat,
    require,
    say,
    var,
)
from tests.handlers.runtime.passes import NOW, OK, Script, after, inputs, run

MOVED = Answer("ok", moved_to="SENT")
REFUSED = Answer("refused", "too_heavy")
FAILED = Answer("error", "transport", "Connection refused")
INFINITY = block("math_constant", {"CONSTANT": "INFINITY"})


def entered_plus(seconds):
    return block("usher_entered_plus", SECONDS=seconds)


def due(time):
    return block("usher_is_due", TIME=time)


@pytest.mark.parametrize(
    ("action", "answer", "ending", "due_at", "code"),
    [
        (attempt, MOVED, "moved", None, ""),
        (attempt, Answer("stale"), "stale", None, ""),
        (attempt, OK, "deferred", after(5), ""),
        (attempt, REFUSED, "deferred", after(5), ""),
        (attempt, FAILED, "processing_error", after(30), "transport"),
        (require, MOVED, "moved", None, ""),
        (require, Answer("stale"), "stale", None, ""),
        (require, OK, "deferred", after(5), ""),
        (require, REFUSED, "processing_error", after(30), "too_heavy"),
        (require, FAILED, "processing_error", after(30), "transport"),
    ],
)
def test_an_answer_decides_whether_the_pass_goes_on(action, answer, ending, due_at, code):
    record = run(
        call("f"), defer(5), beside=[define("f", action("send", id="x"))], answers=[answer]
    )
    assert (record.ending, record.due_at, record.error_code) == (ending, due_at, code)
    assert record.steps == [Acted("send", answer)]
    assert record.block == ("x" if code else "")


def test_a_pass_that_decides_nothing_waits_for_the_backends_recheck():
    record = run(given=inputs(settings={"DEFERRED_TICKET_RECHECK_SECONDS": 7}))
    assert (record.ending, record.due_at) == ("deferred", after(7))
    assert run(
        given=inputs(settings={"DEFERRED_TICKET_RECHECK_SECONDS": math.nan})
    ).due_at == after(30)


def test_a_ticket_in_another_status_is_stale_before_any_action():
    given = inputs()
    given.context["ticket"]["status"] = "SENT"
    record = run(require("send"), given=given)
    assert (record.ending, record.steps) == ("stale", [])


def test_a_port_that_raises_is_an_error_but_cancelling_still_cancels():
    assert run(attempt("send"), answers=[OSError("boom")]).ending == "processing_error"
    with pytest.raises(asyncio.CancelledError):
        run(attempt("send"), answers=[asyncio.CancelledError()])


def test_the_refusal_is_that_of_the_last_action():
    show = say([block("usher_refusal"), block("usher_refused_with", {"CODE": "too_heavy"})])
    record = run(attempt("send"), show, attempt("weigh"), show, answers=[REFUSED])
    assert record.log == ["['too_heavy', True]", "['', False]"]


@pytest.mark.parametrize(
    ("seconds", "at", "is_due"),
    [(600, NOW, True), (601, after(1), False), (-5, after(-600), True)],
)
def test_a_deadline_is_due_from_its_instant_and_never_precedes_the_stay(seconds, at, is_due):
    record = run(attempt("weigh"), say(due(entered_plus(seconds))))
    assert record.steps == [Acted("weigh", OK), CheckedDeadline(at, is_due)]


@pytest.mark.parametrize(
    "entered", [None, "", "yesterday", "2020-01-01T00:00:00", 5, [], "2020-13-01T00:00Z"]
)
def test_a_missing_or_invalid_date_is_not_due(entered):
    record = run(say(due(entered_plus(0))), given=inputs(entered))
    assert (record.ending, record.steps) == ("deferred", [CheckedDeadline(None, False)])


@pytest.mark.parametrize("seconds", [1e12, 1e300, INFINITY, calc(10, "POWER", 200)])
def test_an_absurd_duration_is_far_away_and_does_not_overflow(seconds):
    record = run(say(due(entered_plus(seconds))), defer(seconds))
    assert (record.ending, record.log, record.due_at.year) == ("deferred", ["False"], 9000)


def test_a_defer_is_never_in_the_past_and_needs_a_number():
    assert run(defer(-5)).due_at == NOW
    assert run(defer(calc(INFINITY, "MINUS", INFINITY))).error_code == "bad_value"
    assert run(defer(get("unset"))).error_code == "wrong_type"


def test_defer_until_takes_a_date_or_the_recheck_when_it_is_missing():
    minutes = block("usher_duration", {"UNIT": "minutes"}, AMOUNT=2)
    soon = block("usher_date_plus", TIME=context("parcel.promised_at"), SECONDS=minutes)
    until = block("usher_defer_until", TIME=soon)
    assert run(until, given=inputs(promised_at="2030-01-01T12:00:00Z")).due_at == after(120)
    assert run(until, given=inputs(promised_at="0001-01-01T00:00:00+05:00")).due_at == NOW
    assert run(until).due_at == after(30)


def test_dates_are_subtracted_across_offsets():
    start = block("usher_date", TEXT="2030-01-01T12:00:00+01:00")
    assert run(say(block("usher_seconds_between", FROM=start, TO=block("usher_now")))).log == [
        "3600.0"
    ]


def test_a_setting_comes_from_the_backend_or_else_from_the_contract():
    show = say(block("usher_setting", {"NAME": "PARCEL_HOLD_SECONDS"}))
    assert run(show).log == ["600"]
    assert run(show, given=inputs(settings={"PARCEL_HOLD_SECONDS": 3.0})).log == ["3"]


def test_money_is_compared_exactly_and_only_within_a_currency():
    value = context("parcel.value")
    tests = [
        compare(value, "EQ", money("0.3")),
        compare(value, "GTE", money("0.30000000000000001")),
    ]
    assert run(say([*tests, block("usher_currency", MONEY=value)])).log == ["[True, False, 'EUR']"]
    assert run(say(compare(value, "LT", money("1", "USD")))).error_code == "currency_mismatch"
    broken = inputs(value={"amount": "NaN", "currency": "EUR"})
    assert run(say(value), given=broken).error_code == "bad_context"


@pytest.mark.parametrize(
    ("path", "printed"),
    [("lines.1.weight", "2"), ("a.b", "1"), ("lines.0", "None"), ("no.such", "None")],
)
def test_a_json_field_is_null_where_there_is_none(path, printed):
    field = block("usher_json_field", {"PATH": path}, VALUE=context("parcel.label"))
    assert run(say(field)).log == [printed]


def test_a_field_that_the_context_lacks_is_an_error_at_its_block():
    given = inputs()
    del given.context["parcel"]
    record = run(if_(context("parcel.fragile", id="x"), ()), given=given)
    assert (record.ending, record.error_code, record.block) == (
        "processing_error",
        "bad_context",
        "x",
    )


def test_a_handler_cannot_change_its_inputs_or_its_recorded_arguments():
    given = inputs()
    note = attempt("note", text="", extra=get("tags"))
    record = run(put("tags", context("parcel.tags")), note, append(get("tags"), 1), given=given)
    assert given == inputs()
    assert record.steps[0].arguments["extra"] == ["a"]


def test_arguments_travel_as_plain_json():
    note = attempt("note", text="a\ud800\0", extra=[money("1.50"), block("usher_now")])
    assert run(note).steps[0].arguments == {
        "text": "a??",
        "extra": [{"amount": "1.50", "currency": "EUR"}, "2030-01-01T12:00:00+00:00"],
    }
    assert run(attempt("note", text="", extra=INFINITY)).error_code == "bad_value"


def test_a_record_stays_small_whatever_the_pass_does():
    noisy = Answer("refused", "c" * 5000, "\ud800" * 5000)
    body = say("\ud800" * 900), say(due(entered_plus(0))), attempt("note", text="n" * 200)
    reason = block("usher_reason", {"REASON": "\0" * 200})
    record = run(reason, repeat(1000, *body), answers=[noisy] * 99)
    assert record.error_code == "too_many_actions"
    assert record.log[-1] == "(the rest of the log was dropped)"
    assert len(msgspec.json.encode(record)) < 32_000
    assert run(repeat(1000, say(due(entered_plus(0))))).error_code == "too_many_steps"
    assert run(attempt("note", text="n" * 9000)).error_code == "too_large"


def test_random_blocks_follow_the_recorded_seed():
    roll = say(block("math_random_float"))
    assert run(roll).log == run(roll).log != run(roll, given=inputs(seed=2)).log


def test_variables_and_steps_belong_to_one_pass():
    count = define("count", block("math_change", var("n"), DELTA=1))
    text = handler(
        repeat(3, repeat(1000, call("count")), attempt("weigh")), say(get("n")), beside=[count]
    )
    loaded = load(text, CONTRACT)

    async def together():
        return await asyncio.gather(*(run_pass(loaded, inputs(), Script()) for _ in range(20)))

    assert [record.log for record in asyncio.run(together())] == [["3000"]] * 20


def test_a_trace_lists_the_blocks_that_the_pass_entered():
    trace = []
    choice = if_(False, say(1, id="no"), call("f", id="call"), id="if")
    body = repeat(2, say(0, id="again"), id="loop"), choice, say(2, id="never")
    function = define("f", put("a", 1) | {"id": "set"}, defer(1, id="defer"), id="f")
    traced = run(*body, beside=[function], trace=trace)
    assert trace == ["root", "loop", "again", "again", "if", "call", "f", "set", "defer"]
    assert traced == run(*body, beside=[function])
