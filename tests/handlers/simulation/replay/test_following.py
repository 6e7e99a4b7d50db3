"""A waiting ticket followed through its next passes under two versions, with no database."""

from datetime import UTC, datetime

import pytest

from codegen import compile_workspace
from codegen.convert import convert
from handlers.record import Acted, Answer, Called, Inputs, Reply
from handlers.simulation import Ahead, Case, CompareJob, simulate
from handlers.simulation.replay.thresholds import Thresholds
from tests.codegen import build, long
from tests.codegen.build import attempt, calc, compare, context, defer, get, if_, require
from tests.codegen.long import answer, entered_plus, outside, payload, recall, remember, send

NOW = datetime(2030, 1, 7, tzinfo=UTC)
DAY = 86_400
WAIT = long.wait_until(entered_plus(DAY))


def ticket(*latest, thorough=True, **fields):
    about = {"status": "OPEN", "status_entered_at": NOW.isoformat()}
    inputs = Inputs({"ticket": about, "card": "(secret)", **fields}, {"RETRY_SECONDS": 7}, NOW, 1)
    return Case(inputs, ahead=Ahead(list(latest), thorough))


def followed(blocks, old, new, *cases, beside=lambda _: (), leads=()):
    """`blocks` makes a handler's statements of the one thing that the draft changes."""
    draft, active = (
        compile_workspace(long.handler(*blocks(each), beside=beside(each)), long.CONTRACT)
        for each in (new, old)
    )
    results = simulate(
        CompareJob(draft, active, list(cases) or [ticket()], dict(leads)), apart=False
    )
    return results if len(results) > 1 else results[0]


def first_later(*arguments, **options):
    result = followed(*arguments, **options)
    assert result.change is None and not result.cuts
    return result.later[0]


def test_what_follows_a_wait_changes_for_certain():
    found = first_later(lambda item: [WAIT, send(item=item), long.wait_for("refused")], "a", "b")
    assert (found.verdict, found.after) == ("changed", "send reserve with other fields")
    assert found.later and not found.remark


def test_each_version_carries_its_own_memory_and_clock():
    def counting(version):
        step, pause = version
        enough = if_(compare(recall("n", 0), "GTE", 4), require("reject"))
        return [enough, remember("n", calc(recall("n", 0), "ADD", step)), defer(pause)]

    result = followed(counting, (1, 60), (2, 90))
    assert result.change.after == "be due later and remember another “n”"
    assert [each.after.split(",")[0] for each in result.later] == ["be moved to REJECTED"]


def test_the_draft_meets_what_the_active_version_remembered():
    def blocks(name):
        return [WAIT, if_(recall(name, False), require("finish")), long.wait_for("refused")]

    part_way, fresh = followed(blocks, "paid", "payd", ticket(memory={"paid": True}), ticket())
    assert (part_way.later[0].before, fresh.later) == ("moved to DONE", [])


def test_an_event_is_taken_once_and_its_payload_is_the_same_in_later_passes():
    def blocks(why):
        closed = if_(compare(payload("refused.why"), "EQ", why), require("reject"))
        return [long.wait_for("refused"), WAIT, closed, long.wait_for("refused", key=2)]

    found = first_later(blocks, "closed", "sold_out")
    assert found.verdict == "depends" and found.after.startswith("be moved to REJECTED")
    assert found.remark.startswith('Supposed: refused arrives, refused.why is "sold_out"')


@pytest.mark.parametrize(
    ("old", "new", "number"), [(("GT", 100), ("GT", 101), 101), (("GT", 100), ("GTE", 100), 100)]
)
def test_a_supposed_number_takes_both_sides_of_a_threshold(old, new, number):
    def blocks(test):
        large = if_(compare(answer("ship.parcel.number"), *test), require("reject"))
        return [WAIT, outside("ship"), large, require("finish")]

    assert f"ship.parcel.number is {number}" in first_later(blocks, old, new).remark


def test_the_last_answer_comes_first_and_its_data_stays_out_of_the_words():
    def blocks(item):
        return [WAIT, outside("look"), send(item=build.join(item, answer("look.state"))), defer(5)]

    last = Called("look", Reply("ok", {"state": "private"}))
    failure = Called("look", Reply("failed"))
    found = first_later(blocks, "a", "b", ticket(failure, last))
    assert found.remark == "As last recorded: look succeeds."
    assert first_later(blocks, "a", "b").remark.startswith("Supposed: look succeeds and look.state")


def test_a_ticket_that_only_polls_is_taken_to_its_deadline():
    def blocks(days):
        late = build.block("usher_is_due", TIME=entered_plus(days * DAY))
        return [attempt("finish"), if_(late, require("reject")), defer(15)]

    found = first_later(blocks, 30, 3, ticket(Acted("finish", Answer("refused", "unpaid"))))
    assert found.after.startswith("be moved to REJECTED")
    assert found.remark.startswith("As last recorded: finish is refused.")


def test_a_polling_ticket_that_compares_now_is_tried_at_later_times_and_that_is_said():
    def blocks(days):
        late = compare(build.block("usher_now"), "GT", entered_plus(days * DAY))
        return [if_(late, require("reject")), defer(15)]

    far, near, never = (followed(blocks, *days) for days in ((30, 3), (30, 31), (900, 901)))
    assert far.later[0].after.startswith("be moved to REJECTED")
    assert (near.later, near.cuts) == (never.later, never.cuts) == ([], {"clock"})


def test_children_end_and_a_cancel_arrives():
    def parent(action):
        return [long.spawn("a"), long.wait_children(), require(action)]

    assert "its children end" in first_later(parent, "finish", "reject").remark

    def cancel(action):
        return [long.on_cancel(require(action))]

    found = first_later(lambda _: [WAIT, require("finish")], "finish", "reject", beside=cancel)
    assert found.remark.startswith("Supposed: cancel arrives")


def test_a_retry_shows_what_a_second_pass_would_repeat():
    def blocks(guarded):
        return [
            WAIT,
            long.once("a", send()) if guarded else send(),
            outside("ship"),
            require("finish"),
        ]

    assert "ship fails" in first_later(blocks, True, False).remark


def test_another_way_to_say_the_same_is_no_change():
    def blocks(test):
        return [long.wait_for("refused"), if_(compare(payload("refused.why"), *test), send())]

    result = followed(blocks, ("EQ", "closed"), ("NEQ", "sold_out"))
    assert (result.change, result.later, result.differed) == (None, [], set())
    assert len(result.reached) == 2


def test_a_secret_that_only_the_draft_reads_later_is_unknown():
    found = first_later(lambda v: [WAIT, remember("n", v), defer(5)], 1, context("card"))
    assert found.verdict == "unknown" and "the secret card" in found.remark


def test_each_bound_says_when_it_cuts():
    def rounds(last):
        each = long.wait_until(entered_plus(calc(get("i"), "MULTIPLY", DAY)))
        return [long.count("i", 1, last, each), require("finish")]

    assert first_later(rounds, 20, 21).before == "moved to DONE"
    result = followed(rounds, 30, 31)
    assert (result.later, result.cuts) == ([], {"passes"})
    assert followed(lambda n: [WAIT, *[attempt("touch")] * 8, defer(n)], 1, 2).cuts == {"ways"}


def test_tickets_of_a_kind_share_their_ways_but_each_has_its_own_result():
    def blocks(limit):
        large = if_(compare(recall("total"), "GT", limit), require("reject"))
        return [long.wait_for("refused", large, deadline=entered_plus(DAY)), require("finish")]

    cases = (ticket(memory={"total": n}, thorough=False) for n in (5, 150, 500))
    results = followed(blocks, 100, 200, *cases)
    assert [bool(each.later) for each in results] == [False, True, False]
    assert [each.cuts for each in results] == [set(), {"shared"}, {"shared"}]

    in_next_job = followed(
        blocks, 100, 200, ticket(memory={"total": 199}, thorough=False), leads=results[0].leads
    )
    assert (in_next_job.later, in_next_job.cuts) == (results[1].later, {"shared"})


@pytest.mark.parametrize(
    ("pauses", "word"), [((60, 400 * DAY), "later"), ((400 * DAY, 60), "sooner")]
)
def test_a_move_is_compared_with_what_the_other_version_has_done_by_then(pauses, word):
    def blocks(pause):
        late = build.block("usher_is_due", TIME=entered_plus(DAY))
        return [if_(late, require("reject")), defer(pause)]

    result = followed(blocks, *pauses)
    due, move = result.change.times, result.later[0]
    assert tuple((at - NOW).total_seconds() for at in (due.old, due.new)) == pauses
    assert (move.before, move.after) == ("moved to REJECTED", f"be moved to REJECTED {word}")
    assert sorted((at - NOW).days for at in (move.times.old, move.times.new)) == [1, 400]


@pytest.mark.parametrize(
    ("test", "old", "new", "supposed"),
    [
        ("number > LIMIT", 5000, 6000, "number is 5001"),
        ("number < -{}", 5, 9, "number is -6"),
        ("number > ticket.setting('RETRY_SECONDS') * {}", 100, 200, "number is 701"),
        ("number > 1 and number > 20 and number > 300 and number > {}", 800, 900, "number is 801"),
        ("state in ('a', '{}')", "b", "c", 'state is "c"'),
        ("state.startswith('{}')", "EU", "UK", 'state is "UK"'),
    ],
)
def test_made_up_values_find_a_threshold_however_it_is_typed(test, old, new, supposed):
    python = f"""
QUEUE = "sale:OPEN"
LIMIT = {"{}" if "LIMIT" in test else 0}
async def handle(ticket):
    ticket.wait_until(ticket.entered_plus(60))
    await ticket.call("ship")
    await ticket.call("look")
    number, state = ticket.result("ship", "parcel.number"), ticket.result("look", "state")
    if {test}:
        await ticket.require("reject")
    await ticket.require("finish")
"""
    draft, active = (convert(python.format(each), long.CONTRACT).compiled for each in (new, old))
    (result,) = simulate(CompareJob(draft, active, [ticket()]), apart=False)
    assert any(supposed in each.remark for each in result.later)


def test_a_threshold_is_found_in_a_variable_that_starts_as_null_or_that_a_once_keeps():
    test = build.say(build.compare(long.recall("n"), "GT", build.get("limit")))
    limit = build.put("limit", 500)
    for text in (
        long.handler(limit, build.call("check"), beside=[build.define("check", test)]),
        long.handler(long.once("start", limit), test),
    ):
        assert Thresholds([compile_workspace(text, long.CONTRACT)]).under({}) == [500]
