import msgspec
import pytest

from handlers.record import Called, Reply
from handlers.runtime import meter
from handlers.runtime.calls import MAX_CALLS
from tests.codegen.build import (
    attempt,
    block,
    calc,
    call,
    context,
    defer,
    define,
    forever,
    get,
    if_,
    join,
    put,
    repeat,
    say,
)
from tests.codegen.long import (
    answer,
    count,
    end,
    entered_plus,
    on_cancel,
    on_failure,
    once,
    outside,
    send,
    wait_until,
)
from tests.handlers.runtime.passes import after
from tests.handlers.runtime.sale import CARD, Sale

LATER = wait_until(entered_plus(9999))
CODE = block("usher_call_code")
DOWN = Reply("failed", code="http_503", detail="Busy")
CONFLICT = Reply("error", code="conflict")
SHIPPED = Reply("ok", {"parcel": {"number": 41, "junk": 1}, "token": "s3cr3t-token"})
SHIP = outside(
    "ship",
    ok=(say(calc(answer("ship.parcel.number"), "ADD", 1)),),
    error=(if_(block("usher_call_error_is", {"CODE": "conflict"}), (say(join("error ", CODE)),)),),
    failed=(say(join("failed ", CODE)),),
    note="hi",
)


@pytest.mark.parametrize(
    ("reply", "line"),
    [
        (SHIPPED, "42"),
        (CONFLICT, "error conflict"),
        (Reply("failed", code="http_400", permanent=True), "failed http_400"),
        (Reply("ok", {"token": "x" * 20_000}), "failed result_too_large"),
    ],
)
def test_a_finished_call_takes_its_branch_on_every_wake_and_is_made_once(reply, line):
    sale = Sale(SHIP, LATER, replies=[reply])
    assert sale.run().log == sale.run().log == [line]
    assert sale.calls == [("ship", {"note": "hi"}, "")]


def test_retries_wait_as_declared_and_an_early_wake_does_not_retry():
    sale = Sale(SHIP, LATER, replies=[DOWN] * 3)
    for at, due, calls in ((0, 1, 1), (0.5, 1, 1), (1, 8, 2), (7, 8, 2)):
        record = sale.run(at)
        assert (record.ending, record.due_at, len(sale.calls)) == ("deferred", after(due), calls)
    record = sale.run(at=8)
    assert record.steps[1] == Called("ship", DOWN, {"note": "hi"}, attempt=3)
    assert record.log == ["failed http_503"]


@pytest.mark.parametrize(("asked", "waited"), [(60, 60), (0.1, 1), (-5, 1)])
def test_a_retry_waits_for_the_longer_of_its_own_wait_and_retry_after(asked, waited):
    sale = Sale(SHIP, replies=[Reply("failed", retry_after=asked)])
    assert sale.run().due_at == after(waited)


@pytest.mark.parametrize(("asked", "due"), [(None, 9), (60, 68)])
def test_a_retrys_wait_begins_at_the_failure_which_the_record_holds(asked, due):
    slow = Reply("failed", code="http_503", retry_after=asked, elapsed=8)
    record = Sale(SHIP, replies=[slow]).run()
    assert (record.due_at, record.steps[0].reply) == (after(due), slow)


def test_a_postponed_call_is_made_by_the_next_pass_though_it_has_no_retries():
    postponed = Reply("failed", code="postponed", postponed=True)
    sale = Sale(outside("look"), end(), replies=[postponed, postponed])
    records = [sale.run() for _ in range(3)]
    assert [record.ending for record in records] == ["deferred", "deferred", "moved"]
    assert (records[0].due_at, records[2].steps[0].attempt) == (after(0), 1)


def test_a_port_that_raises_is_a_failure():
    record = Sale(outside("look", failed=(say(CODE),)), replies=[lambda: 1 / 0]).run()
    assert record.log == ["internal_error"]


def test_an_unhandled_call_is_a_processing_error_at_its_block():
    sale = Sale(send(), outside("ship", failed=(say(1),), id="ship"), end(), replies=[CONFLICT])
    record = sale.run()
    assert (record.ending, record.error_code) == ("processing_error", "conflict")
    assert (record.block, record.effects) == ("ship", None)


@pytest.mark.parametrize(("operation", "reply"), [("ship", CONFLICT), ("look", DOWN)])
def test_on_failure_runs_on_every_wake_and_knows_the_call(operation, reply):
    told = say(join(block("usher_call_operation"), " ", CODE))
    clause = on_failure(told, once("tell", send(item="sorry")), LATER, id="failure")
    deep = define("deep", once("try", outside(operation)))
    sale = Sale(call("deep"), say("never"), beside=[clause, deep], replies=[reply])
    trace = []
    assert sale.run().log == sale.run(trace=trace).log == [f"{operation} {reply.code}"]
    assert (len(sale.calls), sale.sent) == (1, ["sorry"])
    assert "failure" in trace


def test_on_failure_is_for_calls_alone_and_not_for_its_own():
    clause = on_failure(say("handled"), outside("look"), end())
    assert Sale(say(calc(1, "DIVIDE", 0)), beside=[clause]).run().log == []
    record = Sale(outside("ship"), beside=[clause], replies=[CONFLICT, DOWN]).run()
    assert (record.log, record.error_code) == (["handled"], "http_503")


def test_on_failure_has_the_same_limits_as_the_body():
    sale = Sale(outside("look"), beside=[on_failure(forever())], replies=[DOWN])
    assert sale.run().error_code == "too_many_steps"


def test_a_failure_during_a_cancel_takes_the_cancel_if_it_moves():
    clauses = [on_cancel(outside("look")), on_failure(end("rejected"))]
    sale = Sale(LATER, beside=clauses, replies=[DOWN])
    sale.receive("cancel")
    assert (sale.run().ending, sale.inbox) == ("moved", [])


def test_each_key_is_a_call_of_its_own_and_a_long_loop_spreads_over_passes():
    sale = Sale(count("i", 1, MAX_CALLS + 2, outside("ship", key=get("i"))), end())
    assert (sale.run().due_at, sale.run().ending) == (after(0), "moved")
    assert [key for *_, key in sale.calls] == [str(n + 1) for n in range(MAX_CALLS + 2)]


def test_a_once_around_a_retried_call_sends_once_and_keeps_the_result():
    shipping = once("ship", send(item="a"), outside("ship"))
    sale = Sale(shipping, say(answer("ship.parcel.number")), LATER, replies=[DOWN, SHIPPED])
    assert [sale.run(at).log for at in (0, 1, 2)] == [[], ["41"], ["41"]]
    assert (sale.sent, len(sale.calls)) == (["a"], 2)


def test_secrets_are_used_but_never_recorded():
    echo = Reply("error", code="conflict", detail=f"Card {CARD} and pin 98765 were declined")
    sale = Sale(
        outside("ship", key="a", pin="12", note=context("card")),
        say(join("token ", answer("ship.token"))),
        attempt("lock", pin="77"),
        outside("ship", key="b", pin="98765", note=answer("ship.token")),
        replies=[SHIPPED, echo, echo],
    )
    for record in (sale.run(), sale.run()):
        assert record.error_code == "conflict"
        kept = msgspec.json.encode(record.as_stored()).decode()
        assert not [s for s in (CARD, "s3cr3t", "98765", '"12"', '"77"') if s in kept]
    assert sale.calls[-1][1] == {"pin": "98765", "note": "s3cr3t-token"}


def test_time_spent_on_a_call_is_not_the_passes_own(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(meter.time, "thread_time", lambda: clock[0])

    def slow():
        clock[0] += 60
        return Reply("ok")

    work = repeat(2500, put("x", 1))
    assert Sale(work, outside("look"), work, defer(1), replies=[slow]).run().ending == "deferred"


def test_an_answer_that_overfills_the_notes_is_kept_and_no_further_call_is_made():
    large = Reply("ok", {"token": "x" * 15_000})
    sale = Sale(count("i", 1, 30, outside("ship", key=get("i"))), replies=[large] * 30)
    assert [sale.run().error_code for _ in range(3)] == ["memory_too_large"] * 3
    keys = [key for *_, key in sale.calls]
    assert len(keys) == len(set(keys)) == len(sale.stay_memory)


def test_the_note_of_an_older_release_is_used_whatever_the_arguments():
    sale = Sale(SHIP, LATER)
    note = {"operation": "ship", "attempts": 1, "code": "", "result": "ok", "detail": ""}
    sale.stay_memory = {'call "ship"': note | {"value": {"parcel": {"number": 1}}}}
    record = sale.run()
    assert (record.log, record.reused, sale.calls) == (["2"], [], [])
