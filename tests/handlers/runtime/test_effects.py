import msgspec
import pytest

from handlers.record import MAX_DELIVERIES, MAX_MEMORY_BYTES, Answer, Progress
from handlers.runtime import Pass, load
from tests.codegen import build
from tests.codegen.build import (
    attempt,
    calc,
    call,
    compare,
    context,
    defer,
    define,
    get,
    money,
    put,
    repeat,
    say,
)
from tests.codegen.long import (
    NOW,
    count,
    end,
    entered_plus,
    once,
    progress,
    recall,
    remember,
    send,
    wait_for,
    wait_until,
)
from tests.handlers.runtime.passes import Script, after, inputs
from tests.handlers.runtime.sale import Sale

LATER = wait_until(entered_plus(9999))
ADD_ONE = remember("n", calc(recall("n", 0), "ADD", 1))


def test_a_handler_with_no_long_block_keeps_the_plain_pass():
    plain = load(build.handler(defer(1)), build.CONTRACT)
    assert type(plain.begin(inputs(), Script())) is Pass


def test_a_pass_that_changes_nothing_has_no_effects():
    sale = Sale(remember("n", 1), attempt("touch"), defer(1))
    sale.run()
    assert (sale.run().effects, sale.acts[-1]) == (None, ("touch", None))


def test_a_refusal_leaves_effects_pending_and_an_ok_clears_them():
    touch = attempt("touch")
    sale = Sale(send(item="a"), ADD_ONE, touch, touch, touch, defer(1))
    sale.answers = [Answer("refused", "busy")]
    assert sale.run().effects is None
    refused, ok, later = (effects for _, effects in sale.acts)
    assert (refused, later, sale.sent, sale.memory) == (ok, None, ["a"], {"n": 1})


@pytest.mark.parametrize("answer", [Answer("error", "transport"), Answer("stale")])
def test_an_error_or_a_stale_action_drops_the_effects(answer):
    sale = Sale(send(), ADD_ONE, end(), answers=[answer])
    assert (sale.run().effects, sale.sent, sale.memory) == (None, [], {})


def test_an_outcome_requires_the_action_that_has_it():
    sale = Sale(end("sold"), answers=[Answer("refused", "unpaid")])
    assert (sale.run().error_code, sale.acts[0][0]) == ("unpaid", "finish")
    assert sale.handler.compiled.capabilities == {"sale.finish"}


@pytest.mark.parametrize(
    "value", [entered_plus(5), money("0.10"), [money("1"), [entered_plus(1)]], False, 0, "", 0.5]
)
def test_a_value_comes_back_from_memory_as_it_went_in(value):
    sale = Sale(say(compare(recall("it", "unset"), "EQ", value)), remember("it", value), LATER)
    assert sale.run().log == Sale(say(False)).run().log
    assert sale.run().log == Sale(say(True)).run().log


@pytest.mark.parametrize("extra", [{"$date": "2030-01-01T00:00:00Z"}, {"$object": {"$money": 1}}])
def test_json_that_looks_like_a_packed_value_stays_json(extra):
    same = compare(recall("it"), "EQ", context("extra"))
    sale = Sale(remember("it", context("extra")), say(same), LATER, extra=extra)
    assert sale.run().log == Sale(say(True)).run().log


def test_remembering_null_forgets():
    sale = Sale(remember("it", None), LATER)
    sale.memory = {"it": 1}
    assert sale.run().effects.memory == {}


def test_memory_holds_exactly_its_limit_and_one_byte_more_is_refused_at_the_block():
    def sale(length):
        return Sale(remember("a", 1), remember("b", "x" * length, id="big"), LATER)

    room = MAX_MEMORY_BYTES - len('{"a":1,"b":""}')
    assert len(msgspec.json.encode(sale(room).run().effects.memory)) == MAX_MEMORY_BYTES
    record = sale(room + 1).run()
    assert (record.error_code, record.block, record.effects) == ("memory_too_large", "big", None)
    assert "16,385 bytes, and may take 16,384" in record.error


def test_a_once_runs_once_for_each_key_and_gives_back_its_variables():
    body = once("hello", send(item="a"), call("stamp"), key=get("i"))
    stamp = define("stamp", put("at", NOW))
    sale = Sale(count("i", 1, 2, body), say(get("at")), LATER, beside=[stamp])
    assert sale.run(at=1).log == sale.run(at=2).log
    assert sale.sent == ["a", "a"]


def test_a_once_in_a_function_gives_back_what_its_own_calls_set():
    outer = define("outer", once("hello", call("inner")))
    inner = define("inner", put("at", NOW))
    sale = Sale(call("outer"), say(get("at")), LATER, beside=[outer, inner])
    assert sale.run(at=1).log == sale.run(at=2).log


def test_nothing_in_a_once_happens_twice_however_often_it_waits():
    before = (send(item="a"), ADD_ONE, attempt("touch"))
    sale = Sale(once("all", *before, wait_for("reserved"), send(item="b"), ADD_ONE), LATER)
    assert [sale.run().ending for _ in range(2)] == ["waiting"] * 2
    sale.receive("reserved")
    assert [sale.run().ending for _ in range(2)] == ["deferred"] * 2
    assert (sale.sent, sale.memory, len(sale.acts)) == (["a", "b"], {"n": 2}, 1)


def test_an_action_in_a_once_commits_its_own_mark_unless_it_is_refused():
    sale = Sale(once("all", attempt("touch"), say(calc(1, "DIVIDE", recall("zero", 0)))))
    assert [sale.run().error_code for _ in range(2)] == ["division_by_zero"] * 2
    assert len(sale.acts) == 1
    sale = Sale(once("all", attempt("touch"), LATER), answers=[Answer("refused", "busy")])
    for _ in range(3):
        sale.run()
    assert len(sale.acts) == 2


def test_a_new_version_may_read_a_variable_that_the_old_once_did_not_keep():
    sale = Sale(once("a", say(1)), LATER)
    sale.run()
    sale.publish(put("x", 5), once("a", put("x", 6)), say(get("x")), LATER)
    assert sale.run().log == ["5"]


def test_the_last_progress_counts_and_is_kept_within_its_range():
    record = Sale(progress(5), progress(140, "x" * 300), LATER).run()
    assert record.effects.progress == Progress(100, "x" * 197 + "...")


def test_deliveries_are_bounded_in_number_and_size():
    assert Sale(repeat(MAX_DELIVERIES, send()), defer(1)).run().due_at == after(1)
    assert Sale(repeat(MAX_DELIVERIES + 1, send())).run().error_code == "too_many_effects"
    assert Sale(repeat(9, send(item="x" * 60_000))).run().error_code == "too_large"
