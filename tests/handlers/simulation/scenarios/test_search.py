from msgspec.structs import replace

from blocks.contract import Contract, Field
from codegen import compile_workspace
from handlers.simulation.scenarios import search
from handlers.simulation.scenarios.search import explore
from tests.codegen import long
from tests.codegen.build import (
    append,
    attempt,
    block,
    calc,
    compare,
    context,
    defer,
    get,
    if_,
    put,
    require,
    say,
)
from tests.codegen.long import answer, end, entered_plus, on_failure, outside, take, wait_for
from tests.handlers.simulation.scenarios.test_soundness import CONTRACT, SALE

COUNT, STATE = context("count"), context("state")


def explored(*statements, beside=(), given=None):
    return explore(compile_workspace(long.handler(*statements, beside=beside), CONTRACT), given)


def stories(*statements, **options):
    found = explored(*statements, **options)
    assert not found.cuts
    return [[fact.words for fact in each.story] for each in found.scenarios]


def asks(*tests):
    return stories(*(if_(test, say(1)) for test in tests), defer(1))


def due(seconds):
    return block("usher_is_due", TIME=entered_plus(seconds))


def test_a_condition_goes_both_ways_and_keeps_its_answer():
    ready = context("ready")
    assert asks(ready, ready) == [["ready is true"], ["ready is false"]]
    same = compare(COUNT, "LT", context("other")), compare(context("other"), "LTE", COUNT)
    assert asks(*same) == [["count is under other"], ["count is at least other"]]


def test_no_scenario_supposes_what_its_earlier_answers_rule_out():
    assert asks(compare(COUNT, "LT", 5), compare(10, "GT", COUNT), compare(COUNT, "EQ", 10)) == [
        ["count is under 5"],
        ["count is at least 5", "count is under 10"],
        ["count is at least 5", "count is at least 10", "count is 10"],
        ["count is at least 5", "count is at least 10", "count is not 10"],
    ]
    assert len(asks(*(compare(STATE, "EQ", each) for each in ("new", "paid", "lost", None)))) == 4
    assert len(asks(due(20), due(10))) == 3
    assert len(asks(take("refused"), take("refused"))) == 2


def test_a_value_keeps_its_answer_through_variables_and_arithmetic():
    twice = put("n", calc(COUNT, "MULTIPLY", 2))
    tests = compare(get("n"), "GT", 3), compare(calc(COUNT, "MULTIPLY", 2), "GT", 3)
    found = stories(twice, *(if_(test, say(1)) for test in tests), defer(1))
    assert found == [["(count * 2) is over 3"], ["(count * 2) is at most 3"]]


def test_a_list_that_has_been_changed_is_asked_about_again():
    empty = if_(block("lists_isEmpty", VALUE=get("tags")), say(1))
    assert len(stories(put("tags", context("tags")), empty, empty, defer(1))) == 2
    changed = (empty, append(get("tags"), 1), empty)
    assert len(stories(put("tags", context("tags")), *changed, defer(1))) == 4


def test_an_answer_is_not_the_context_field_of_the_same_name():
    sale = replace(SALE, context=(*SALE.context, Field("look.state")))
    before, after = (
        compare(v, "EQ", "paid") for v in (context("look.state"), answer("look.state"))
    )
    text = long.handler(outside("look"), if_(before, defer(1)), if_(after, defer(2)), defer(3))
    found = explore(compile_workspace(text, Contract((sale, long.LINE))))
    assert "is deferred by 2 s" in [each.summary for each in found.scenarios]


def test_one_key_has_one_answer_and_one_payload():
    two = calc(4, "DIVIDE", 2)
    assert len(asks(take("refused", 2), take("refused", two))) == 2
    closed = if_(compare(long.payload("refused.why"), "EQ", "closed"), say(1))
    waits = wait_for("refused", key=1), *[wait_for("refused", closed, key=2)] * 2
    assert len(stories(*waits, defer(1))) == 4


def test_a_question_is_not_renamed_by_blocks_that_have_nothing_to_do_with_it():
    coin = if_(compare(block("math_random_float"), "LT", 0.5), defer(1))
    assert stories(coin, defer(2)) == stories(say(calc(COUNT, "ADD", 1)), coin, defer(2))


def test_two_unknowns_stand_in_one_order():
    each_way = (compare(COUNT, sign, context("other")) for sign in ("LT", "GT", "EQ"))
    assert asks(*each_way) == [
        ["count is under other"],
        ["count is at least other", "count is at most other"],
        ["count is at least other", "count is over other"],
    ]


def test_a_value_may_pass_an_if_and_not_equal_true():
    tests = if_(compare(get("x"), "EQ", True), defer(1)), if_(get("x"), defer(2))
    found = explored(put("x", context("extra")), *tests, defer(3))
    assert [each.summary[-3] for each in found.scenarios] == ["1", "2", "3"]


def test_a_refusal_has_one_of_its_codes():
    unpaid = block("usher_refused_with", {"CODE": "unpaid"})
    found = explored(attempt("finish"), if_(unpaid, defer(5)), if_(unpaid, defer(6)), defer(7))
    deferred = [each.summary for each in found.scenarios if each.ending == "deferred"]
    assert deferred == ["is deferred by 5 s", "is deferred by 7 s"]


def test_a_call_has_each_answer_and_its_table_says_where_they_go():
    ship = outside("ship", error=end("rejected"), id="ship")
    found = explored(ship, end("sold"), beside=[on_failure(defer(9))])
    assert [
        (s.story[0].words, s.summary) for s in found.scenarios if not s.steps[:1] or s.target
    ] == [
        ("ship answers", "moves to DONE, with the outcome sold"),
        ("ship gives the error conflict", "moves to REJECTED, with the outcome rejected"),
        ("ship fails, with a retry left", "is deferred, to try ship again"),
        ("ship fails for good", "is deferred by 9 s"),
    ]
    (row,) = found.calls
    assert (row.block, row.timeout, row.retries) == ("ship", 10, [1, "RETRY_SECONDS"])
    assert (
        row.on_error == "its own branch, and then it moves to REJECTED, with the outcome rejected"
    )
    assert row.on_failure == '"on failure", and then it is deferred by 9 s'
    assert explored(outside("look"), defer(1)).calls[0].on_failure.startswith("not handled")


def test_an_event_is_there_or_awaited_or_too_late():
    wait = wait_for("refused", defer(1), defer(2), entered_plus(30))
    assert [each.summary for each in explored(wait).scenarios] == [
        "is deferred by 1 s",
        "is deferred by 2 s",
        "waits for refused until (the stay's start + 30 s)",
    ]


def test_a_path_counts_the_rounds_of_a_loop():
    look = outside("look", key=get("i"), id="look")
    paid = if_(compare(answer("look.state"), "EQ", "paid"), defer(1))
    found = explored(long.count("i", 1, 3, look, paid), defer(2))
    counts = [each.path["look"] for each in found.scenarios if each.ending == "deferred"]
    assert counts == [1, 2, 3, 3]
    assert len({each.name for each in found.scenarios}) == len(found.scenarios)


def test_listed_values_are_narrowed_at_each_block_and_ending():
    paid, lost = (compare(STATE, "EQ", each) for each in ("paid", "lost"))
    found = explored(
        if_(paid, require("finish", id="sell"), id="top"), if_(lost, defer(1)), defer(2)
    )
    assert found.possible["top"] == {"state": ["new", "paid", "lost", None]}
    assert found.possible["sell"] == {"state": ["paid"]}
    assert {
        row.summary: row.possible["state"] for row in found.endings if row.ending == "deferred"
    } == {
        "is deferred by 1 s": ["lost"],
        "is deferred by 2 s": ["new", None],
    }


def test_each_bound_is_reported(monkeypatch):
    for loop in (
        block("controls_repeat_ext", TIMES=COUNT, DO=say(1, id="body")),
        block(
            "controls_whileUntil",
            BOOL=compare(get("n"), "LT", COUNT),
            DO=(say(1, id="body"), put("n", calc(get("n"), "ADD", 1))),
        ),
    ):
        found = explored(put("n", 0), loop, defer(1))
        assert sorted(each.path.get("body", 0) for each in found.scenarios) == [0, 1, 2, 3]
        assert found.cuts == [
            "Loops that outside data controls were followed for 3 rounds at most."
        ]

    coin = compare(block("math_random_float"), "LT", 0.5)
    assert "60 forks" in explored(long.count("i", 1, 99, if_(coin, defer(1))), defer(2)).cuts[0]
    monkeypatch.setattr(search, "MAX_SCENARIOS", 20)
    found = explored(long.count("i", 1, 9, if_(coin, say(1))), defer(2))
    assert (len(found.scenarios), found.cuts) == (20, ["The search was stopped at 20 scenarios."])


def test_an_error_that_every_pass_meets_is_a_scenario():
    (only,) = explored(put("n", 0), defer(calc(1, "DIVIDE", get("n"), id="here"))).scenarios
    assert only.ending == "processing_error" and "id here): It divides by zero" in only.name


def test_given_answers_select_their_scenario():
    statements = (attempt("touch"), attempt("touch"), if_(due(5), end("sold")), defer(1))
    for each in explored(*statements).scenarios:
        (again,) = explored(*statements, given=each.given).scenarios
        assert (again.steps, again.story) == (each.steps, each.story)
