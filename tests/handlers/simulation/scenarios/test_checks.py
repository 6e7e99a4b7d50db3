"""Each check, on a sound type with one fault planted in it."""

import json

import pytest
from msgspec.structs import replace

from blocks.contract import Action, Contract, Event, Operation, Status
from codegen import CompileError, compile_workspace
from codegen.canonical import with_ids
from handlers.simulation.scenarios.survey import survey
from tests.codegen import build
from tests.codegen.build import attempt, defer, require
from tests.codegen.long import SALE, entered_plus, outside, recall, wait_for, wait_until

TYPE = replace(
    SALE,
    statuses=(Status("NEW"), Status("SENT"), Status("DONE", final=True)),
    actions=(
        Action("send", ("NEW",), "SENT", "c"),
        Action("back", ("SENT",), "NEW", "c"),
        Action("close", ("SENT",), "DONE", "c", outcome="closed"),
    ),
    events=(Event("signed", statuses=("SENT",)),),
    operations=(Operation("post", retries=(1,), key="stay"),),
)
SOUND = {
    "NEW": (outside("post"), require("send")),
    "SENT": (wait_for("signed", require("close"), require("back"), entered_plus(60)),),
}


def surveyed(annex=None, handlers=(), **changes):
    ticket_type = replace(TYPE, **changes)
    texts = [
        build.handler(*body, queue=f"sale:{s}") for s, body in (SOUND | dict(handlers)).items()
    ]
    if annex is not None:
        texts[0] = json.dumps(json.loads(texts[0]) | {"usher": annex})
    contract = Contract((ticket_type,))
    return survey(ticket_type, [compile_workspace(with_ids(text), contract) for text in texts])


def found(**options):
    findings = surveyed(**options).findings
    return {(f.check, f.about): [(leg.status, leg.target) for leg in f.shown_by] for f in findings}


def test_a_sound_type_has_its_journeys_and_no_finding():
    result = surveyed()
    assert [each.name for each in result.scenarios] == [
        "NEW → SENT → DONE, by close, as closed",
        "NEW → SENT → NEW again, by back",
    ]
    assert (result.outcomes, result.findings, result.cuts) == (["closed"], [], [])


def test_a_status_that_nothing_leaves_unless_a_person_may():
    statuses = (*TYPE.statuses, Status("LOST"))
    actions = (*TYPE.actions, Action("lose", ("SENT",), "LOST", for_people=True))
    assert found(statuses=statuses, actions=actions) == {
        ("dead_end", "LOST"): [("NEW", "SENT"), ("SENT", "LOST"), ("LOST", None)]
    }
    actions += (Action("find", ("LOST",), "SENT", for_people=True),)
    assert found(statuses=statuses, actions=actions) == {}


def test_a_final_status_whose_action_no_path_reaches():
    never = build.if_(build.compare(1, "EQ", 2), require("close", id="close"))
    wait = wait_for("signed", never, (), entered_plus(60))
    assert found(handlers={"SENT": (wait, require("back"))}) == {
        ("unreachable", "DONE"): [("NEW", "SENT"), ("SENT", "NEW")],
        ("never_runs", "SENT close"): [("NEW", "SENT")],
    }


def test_a_wait_with_no_deadline():
    assert found(handlers={"SENT": (wait_for("signed"), require("close"))}) == {
        ("no_deadline", "SENT"): [("NEW", "SENT"), ("SENT", None)]
    }


def test_an_event_that_nothing_takes():
    result = surveyed(handlers={"SENT": (wait_until(entered_plus(60)), require("close"))})
    (finding,) = result.findings
    assert (finding.check, finding.about) == ("untaken_event", "signed")
    assert finding.shown_by[1].words == "signed arrives, and stays in the inbox"


def test_handlers_that_circle_or_spin_without_waiting():
    hasty = wait_for("signed", require("close"), require("back"), entered_plus(0))
    assert found(handlers={"SENT": (hasty,)}) == {
        ("circle", "NEW, SENT"): [("NEW", "SENT"), ("SENT", "NEW")]
    }
    assert found(handlers={"NEW": (attempt("send"), defer(0))}) == {
        ("circle", "NEW"): [("NEW", None)]
    }


def test_an_event_or_a_call_excuses_a_spin_only_if_a_key_can_make_it_a_new_one():
    def spins(first):
        return ("circle", "SENT") in found(handlers={"SENT": (first, attempt("close"), defer(0))})

    assert spins(outside("post")) and spins(wait_for("signed"))
    assert not spins(outside("post", key=recall("n")))
    assert not spins(wait_for("signed", key=recall("n")))


def test_a_retried_call_that_changes_something_and_has_no_key():
    (post,) = TYPE.operations
    (finding,) = surveyed(operations=(replace(post, key=None),)).findings
    assert (finding.check, finding.about) == ("unkeyed_retry", "post")
    assert "fails, with a retry left" in finding.shown_by[-1].words
    assert found(operations=(replace(post, key=None, changes=False),)) == {}
    assert found(operations=(replace(post, key=None, retries=()),)) == {}


def test_a_finding_is_acknowledged_only_by_name_and_with_a_reason():
    def reasons(**entry):
        handlers = {"SENT": (wait_for("signed"), require("close"))}
        annex = {"acknowledged": [{"check": "no_deadline", "about": "SENT"} | entry]}
        return [each.acknowledged for each in surveyed(annex, handlers).findings]

    assert reasons(reason="They always sign.") == ["They always sign."]
    assert reasons(reason="They always sign.", about="NEW") == [""]
    for wrong in ({}, {"reason": " "}, {"reason": "x", "check": "deadline"}):
        with pytest.raises(CompileError, match=r"usher\.acknowledged"):
            reasons(**wrong)


def from_now(seconds):
    return build.block("usher_date_plus", TIME=build.block("usher_now"), SECONDS=seconds)


@pytest.mark.parametrize("seconds", [60, build.block("usher_setting", {"NAME": "RETRY_SECONDS"})])
def test_no_scenario_gets_past_a_wait_that_counts_from_now(seconds):
    result = surveyed(handlers={"NEW": (wait_until(from_now(seconds)), require("send"))})
    assert [each.ending for each in result.handlers["NEW"].scenarios] == ["deferred"]
    assert "mistake" in {each.check for each in result.findings}


def test_a_deadline_that_counts_from_now_is_no_deadline():
    wait = wait_for("signed", require("close"), require("back"), from_now(60))
    assert ("no_deadline", "SENT") in found(handlers={"SENT": (wait,)})


@pytest.mark.parametrize(
    ("value", "end"),
    [
        (build.calc(recall("n"), "DIVIDE", 0), "zero."),
        (build.block("math_modulo", DIVIDEND=recall("n"), DIVISOR=0), "zero."),
        (None, " steps."),
    ],
)
def test_a_block_that_always_fails_is_found_and_said_in_one_sentence(value, end):
    spin = build.repeat(900, build.repeat(900, build.put("n", 1)))
    body = (build.put("n", value) if value else spin, require("send"))
    [finding] = (f for f in surveyed(handlers={"NEW": body}).findings if f.check == "block_fails")
    assert finding.message.endswith(end)
