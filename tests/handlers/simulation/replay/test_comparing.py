"""Two workspaces on the same inputs, with no database."""

from datetime import UTC, datetime

import pytest

from codegen import compile_workspace
from handlers.record import Acted, Answer, Called, Inputs, Reply
from handlers.simulation.replay.comparing import Case, compare
from tests.codegen import build, long
from tests.codegen.build import attempt, block, context, defer, if_, say
from tests.codegen.long import answer, outside, remember, send

NOW = datetime(2030, 1, 7, tzinfo=UTC)
SETTINGS = {"DEFERRED_TICKET_RECHECK_SECONDS": 30}
UNPAID = Acted("finish", Answer("refused", "unpaid"))
REASON = block("usher_reason", {"REASON": "another"})
SETTING = block("usher_setting", {"NAME": "RETRY_SECONDS"})
UNKNOWN = "That was never recorded, so the result is unknown."


def compared(active, draft, *steps, **fields):
    inputs = Inputs({"ticket": {"status": "OPEN"}, "card": "(secret)", **fields}, SETTINGS, NOW, 1)
    texts = long.handler(*draft), active and long.handler(*active)
    return compare(
        *(text and compile_workspace(text, long.CONTRACT) for text in texts),
        [Case(inputs, list(steps))],
    )[0]


def change(*arguments, **fields):
    return compared(*arguments, **fields).change


@pytest.mark.parametrize(
    ("draft", "after"),
    [
        ([attempt("finish"), defer(5)], "be due sooner"),
        ([defer(60)], "not ask for finish"),
        ([attempt("finish"), send(), defer(60)], "send reserve"),
        ([attempt("finish"), long.spawn("a"), defer(60)], "spawn line"),
        ([attempt("finish"), remember("n", True), defer(60)], "remember another “n”"),
        ([attempt("finish"), long.progress(5), defer(60)], "show other progress"),
        ([attempt("finish"), long.attach("p1"), defer(60)], "attach other references"),
        ([attempt("finish"), long.wait_for("reserved")], "be left waiting"),
        ([attempt("finish", type="usher_require")], "be stopped by an error (unpaid)"),
        (
            [attempt("finish"), long.once("first", say(1)), defer(60)],
            "note something else for the later passes of the stay",
        ),
    ],
)
def test_each_part_of_a_decision_counts(draft, after):
    found = change([attempt("finish"), defer(60)], draft, UNPAID, memory={"n": 1})
    assert (found.verdict, found.before, found.after) == ("changed", "deferred", after)


def test_reasons_logs_and_remembering_the_same_are_no_change():
    draft = [REASON, say("hello"), remember("n", 1), attempt("finish"), defer(60)]
    assert change([attempt("finish"), defer(60)], draft, UNPAID, memory={"n": 1.0}) is None


def test_an_unrecorded_call_does_not_take_its_failure_branch():
    found = change([defer(60)], [outside("look", failed=send()), defer(60)])
    assert (found.verdict, found.after, found.remark) == ("changed", "ask for look", UNKNOWN)


@pytest.mark.parametrize("other", [{"note": "b"}, {"key": "second"}, {"pin": "9999"}])
def test_a_recorded_answer_is_not_given_to_another_question(other):
    step = Called("ship", Reply("ok"), {"note": "a", "pin": "(secret)"})
    own = {"note": "a", "pin": "1234"}
    found = change([outside("ship", **own)], [outside("ship", **own | other)], step)
    how = "another key" if "key" in other else "other arguments"
    assert (found.before, found.after) == ("deferred", f"ask for ship with {how}")
    assert found.remark == UNKNOWN


def test_an_answer_is_given_once():
    found = change([attempt("finish")], [attempt("finish"), attempt("finish")], UNPAID)
    assert (found.after, found.remark) == ("ask for finish again (a move to DONE)", UNKNOWN)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (context("extra"), "field extra"),
        (context("ticket.created_at"), "field ticket.created_at"),
        (SETTING, "setting RETRY_SECONDS"),
        (context("card"), "secret card"),
    ],
)
def test_what_the_record_lacks_is_not_guessed(value, words):
    reads = [remember("n", value), defer(60)]
    found = change([defer(60)], reads)
    assert (found.verdict, found.after, found.remark) == ("unknown", f"read the {words}", UNKNOWN)
    assert change(reads, [REASON, say(build.join("at ", long.recall("n"))), *reads]) is None


def test_a_secret_that_both_read_is_mentioned():
    reads = [remember("n", context("card"))]
    assert compared(reads, reads).read_secret and not compared([defer(1)], [defer(1)]).read_secret


def test_each_answer_to_a_question_that_both_ask_is_followed():
    active = [attempt("finish"), defer(60)]
    assert change(active, [attempt("finish"), if_(True, defer(60))]) is None

    found = change(active, [attempt("finish"), defer(90)])
    assert (found.verdict, found.after) == ("depends", "be due later if finish is refused")
    assert found.remark == "It depends on the answer to finish."

    assert change(active, [send(), *active]).verdict == "changed"


def test_a_supposed_success_has_no_result_to_go_by():
    def looking(state):
        return [outside("look", ok=if_(build.compare(answer("look.state"), "EQ", state), send()))]

    found = change(looking("paid"), looking("late"))
    assert found.verdict == "unknown" and "the field look.state" in found.remark
    assert change(looking("paid"), [REASON, *looking("paid")]) is None
    paid = Called("look", Reply("ok", {"state": "paid"}))
    assert change(looking("paid"), looking("late"), paid).after == "not send reserve"


def test_a_search_that_is_cut_is_not_called_unchanged():
    tries = [attempt("touch")] * 12
    found = change([*tries, defer(1)], [*tries, defer(2)])
    assert found.verdict == "unknown" and "too many ways" in found.remark


def test_with_no_active_version_everything_is_a_change():
    found = change(None, [defer(5)])
    assert (found.before, found.after) == ("without a handler", "be deferred")


@pytest.mark.parametrize(
    ("effect", "after"),
    [
        (long.progress, "show other progress on the way"),
        (lambda n: remember("n", n), "remember another “n” on the way"),
    ],
)
def test_an_effect_that_an_action_commits_counts_though_the_pass_writes_over_it(effect, after):
    old, new = ([effect(n), attempt("touch"), effect(100), defer(60)] for n in (80, 8))
    assert change(old, new, Acted("touch", Answer("ok"))).after == after
    assert change(old, new, Acted("touch", Answer("refused", "busy"))) is None


@pytest.mark.parametrize(
    ("call", "how"),
    [
        (outside("ship", key=2), "another key"),
        (outside("ship"), "no key"),
        (outside("ship", key=2, note="a"), "another key and other arguments"),
    ],
)
def test_a_changed_key_is_called_a_key(call, how):
    found = change([outside("ship", key=1), defer(5)], [call, defer(5)])
    assert found.after == f"ask for ship with {how}"
