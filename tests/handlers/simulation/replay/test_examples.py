"""Pinned examples. The literals here are the stored format, which must stay readable."""

import json
from pathlib import Path
from typing import get_args

import pytest

from codegen import CompileError, compile_workspace
from handlers.simulation.replay.examples import check_examples, read_examples
from handlers.simulation.scenarios.model import FactKind
from handlers.simulation.scenarios.search import explore
from tests.codegen import build, long
from tests.codegen.build import attempt, context, defer, if_, join
from tests.handlers.simulation.scenarios.test_soundness import CONTRACT

SCENARIO = {
    "kind": "scenario",
    "name": "Unpaid waits",
    "given": {"finish": "refused"},
    "steps": [{"action": "finish", "result": "refused"}],
    "ending": "deferred",
}
PASS = {
    "kind": "pass",
    "name": "Shipped",
    "inputs": {
        "context": {"ticket": {"status": "OPEN", "stay": 3}},
        "settings": {"DEFERRED_TICKET_RECHECK_SECONDS": 30},
        "now": "2030-01-07T09:00:00Z",
        "seed": 2**53 - 1,
    },
    "answers": [
        {
            "step": "call",
            "operation": "ship",
            "arguments": {"note": "stay 3"},
            "reply": {"result": "ok", "value": {"parcel": {"number": 7}}},
        },
        {"step": "action", "action": "finish", "answer": {"result": "refused", "code": "unpaid"}},
    ],
    "decision": {
        "asked": [
            {"kind": "call", "name": "ship", "arguments": {"note": "stay 3"}},
            {"kind": "action", "name": "finish"},
        ],
        "remembered": {"parcel": 7},
        "deliveries": [{"message": "reserve", "fields": {}}],
        "ending": "deferred",
        "due_at": "2030-01-07T09:01:00Z",
    },
}
SHIP = (
    long.outside("ship", note=join("stay ", context("ticket.stay"))),
    long.remember("parcel", long.answer("ship.parcel.number")),
    long.send(),
    attempt("finish", id="finish"),
)


def check(examples, *statements):
    workspace = json.loads(long.handler(*statements)) | {"usher": {"examples": examples}}
    return check_examples(compile_workspace(json.dumps(workspace), long.CONTRACT))


def test_a_pass_holds_until_its_decision_changes():
    (held,) = check([PASS], *SHIP, defer(60, id="defer"))
    assert (held.difference, held.path[-2:]) == ("", ["finish", "defer"])
    (later,) = check([PASS], *SHIP, defer(120))
    assert later.difference == (
        'It would now be due later ("2030-01-07T09:02:00Z", not "2030-01-07T09:01:00Z").'
    )
    assert later.accepted.decision.due_at.minute == 2
    (unknown,) = check([PASS], *SHIP, attempt("reject"))
    assert "ask for reject" in unknown.difference and unknown.accepted is None


def test_a_scenario_holds_only_if_every_way_that_fits_it_does():
    odd = build.compare(context("ticket.stay"), "EQ", 1)
    assert not check([SCENARIO], attempt("finish"), if_(odd, defer(1), defer(2)))[0].difference

    (forked,) = check([SCENARIO], attempt("finish"), if_(odd, long.wait_for("reserved")), defer(2))
    assert forked.difference.startswith("Now, if ticket.stay is 1")
    assert forked.accepted.given.items() > SCENARIO["given"].items()

    (other,) = check([SCENARIO], build.require("finish"))
    assert other.difference == "Now: finish is refused; it ends in an error."
    assert other.accepted.ending == "processing_error"


def test_the_pins_that_users_have_stored_still_name_every_question():
    """Add to the fixture, and change nothing in it."""
    text = (Path(__file__).parents[3] / "fixtures/scenario_pins.json").read_text(encoding="utf-8")
    kinds = set()
    for pin in read_examples(text):
        found = explore(compile_workspace(text, CONTRACT), pin.given)
        assert [(each.given, each.steps, each.ending) for each in found.scenarios] == [
            (pin.given, pin.steps, pin.ending)
        ]
        assert not found.cuts
        kinds |= {fact.kind for fact in found.scenarios[0].story}
    assert kinds >= set(get_args(FactKind)) - {"effect"}


def test_a_scenario_whose_search_is_cut_does_not_hold():
    loop = build.repeat(context("ticket.stay"), build.say(1))
    (cut,) = check([SCENARIO], attempt("finish"), loop, defer(1))
    assert cut.difference.startswith("Not every way could be followed.")


@pytest.mark.parametrize(
    "examples",
    [
        {},
        [None],
        [SCENARIO | {"kind": "other"}],
        [SCENARIO | {"name": " "}],
        [SCENARIO] * 101,
        [PASS | {"inputs": PASS["inputs"] | {"context": {"events": [1]}}}],
    ],
)
def test_examples_that_cannot_be_read_are_an_error(examples):
    with pytest.raises(CompileError, match="examples"):
        check(examples, defer(1))
