"""Pinned examples. The literals here are the stored format, which must stay readable."""

import json
import re
from pathlib import Path
from typing import get_args

import msgspec
import pytest

from codegen import CompileError, compile_workspace
from codegen.canonical import canonical
from codegen.emit import writer
from handlers.runtime import ops
from handlers.simulation.replay.examples import check_examples
from handlers.simulation.replay.pins import read_examples
from handlers.simulation.scenarios import phrases, terms
from handlers.simulation.scenarios.model import FactKind
from handlers.simulation.scenarios.questions import ANSWERS, Supposition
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
AS_DATA = SCENARIO | {"given": [{"kind": "action", "about": "finish", "answer": "refused"}]}
FIXTURES = Path(__file__).parents[3] / "fixtures"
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


@pytest.mark.parametrize("pin", [SCENARIO, AS_DATA])
def test_a_scenario_holds_only_if_every_way_that_fits_it_does(pin):
    odd = build.compare(context("ticket.stay"), "EQ", 1)
    assert not check([pin], attempt("finish"), if_(odd, defer(1), defer(2)))[0].difference

    (forked,) = check([pin], attempt("finish"), if_(odd, long.wait_for("reserved")), defer(2))
    assert forked.difference.startswith("Now, if ticket.stay is 1")
    assert forked.accepted.given[:2] == [
        Supposition("action", "refused", "finish"),
        Supposition("condition", "yes", {"==": [{"field": "ticket.stay"}, 1]}),
    ]

    (other,) = check([pin], build.require("finish"))
    assert other.difference == "Now: finish is refused; it ends in an error."
    assert other.accepted.ending == "processing_error"


def answers_of(scenario, *, like):
    if isinstance(like, list):
        return scenario.given
    return {fact.question: fact.answer for fact in scenario.story if fact.question}


def facts_of_pins(fixture):
    """Checks that each pin in a fixture names every question of exactly one scenario."""
    text = (FIXTURES / fixture).read_text(encoding="utf-8")
    compiled, facts = compile_workspace(text, CONTRACT), []
    for pin in read_examples(text):
        found = explore(compiled, pin.given)
        assert [(answers_of(s, like=pin.given), s.steps, s.ending) for s in found.scenarios] == [
            (pin.given, pin.steps, pin.ending)
        ]
        assert not found.cuts
        facts += found.scenarios[0].story
    return facts


BOTH_FORMS = pytest.mark.parametrize(
    "fixture", ["scenario_pins.json", "scenario_pins_as_data.json"]
)


@BOTH_FORMS
def test_the_pins_that_users_have_stored_still_name_every_question(fixture):
    """Add to the fixtures, and change nothing in them."""
    facts = facts_of_pins(fixture)
    assert {fact.kind for fact in facts} >= set(get_args(FactKind)) - {"effect"}
    assert {fact.supposition.kind for fact in facts if fact.supposition} == set(ANSWERS)


@BOTH_FORMS
def test_pins_hold_when_every_word_that_people_read_is_changed(fixture, monkeypatch, request):
    before = facts_of_pins(fixture)
    for cached in (terms.term, terms._cached_literal):
        cached.cache_clear()
        request.addfinalizer(cached.cache_clear)
    monkeypatch.setattr(phrases, "term", lambda kind, operands: "x")
    monkeypatch.setattr(phrases, "literal", lambda value: "x")
    monkeypatch.setattr(phrases, "FACTS", dict.fromkeys(phrases.FACTS, "reworded"))
    after = facts_of_pins(fixture)
    assert {fact.words for fact in after if fact.supposition} == {"reworded", "x"}
    assert [fact.supposition for fact in after] == [fact.supposition for fact in before]


@BOTH_FORMS
def test_pins_hold_when_the_functions_of_the_runtime_are_renamed(fixture, monkeypatch):
    for function in ops.STORED_NAMES:
        monkeypatch.setattr(ops, f"new_{function.__name__}", function, raising=False)
        monkeypatch.setattr(function, "__name__", f"new_{function.__name__}")
    use = writer.Writer.use
    monkeypatch.setattr(writer.Writer, "use", lambda w, n: use(w, n.replace("ops.", "ops.new_")))
    text = (FIXTURES / fixture).read_text(encoding="utf-8")
    python = compile_workspace(text, CONTRACT).python
    assert "ops.new_is_prime" in python and "key=ops.new_numeric" in python
    assert facts_of_pins(fixture)


def test_every_function_of_the_runtime_that_an_emitter_names_has_a_stored_name():
    sources = "".join(each.read_text("utf-8") for each in Path(writer.__file__).parent.glob("*.py"))
    functions = {getattr(ops, name, None) for name in re.findall(r'"(\w+)"', sources)}
    ours = {each for each in functions if getattr(each, "__module__", "").startswith("handlers.")}
    assert ops.is_prime in ours and ours - {ops.Money} <= ops.STORED_NAMES.keys()


def pinned_through_a_file(*statements):
    """Pins each scenario, saves and reads the workspace, and returns the pins' answers."""
    found = explore(compile_workspace(long.handler(*statements), CONTRACT))
    pins = [
        AS_DATA | msgspec.to_builtins({"given": s.given, "steps": s.steps, "ending": s.ending})
        for s in found.scenarios
    ]
    workspace = json.loads(long.handler(*statements)) | {"usher": {"examples": pins}}
    saved = compile_workspace(canonical(json.dumps(workspace)), CONTRACT)
    for pin, scenario in zip(read_examples(saved.text), found.scenarios, strict=True):
        assert [each.story for each in explore(saved, pin.given).scenarios] == [scenario.story]
    return [pin["given"] for pin in pins]


@pytest.mark.parametrize(
    ("value", "tree"),
    [
        (2, 2),
        (0.1, 0.1),
        (build.calc(4, "DIVIDE", 2), {"number": "2.0"}),
        (build.calc(3, "POWER", 40), {"number": "12157665459056928801"}),
        (build.block("math_constant", {"CONSTANT": "INFINITY"}), {"number": "inf"}),
        ("é\u2028", "é\u2028"),
        ("a\x00\ud800", {"escaped": "a\\u0000\\ud800"}),
    ],
)
def test_a_known_value_in_a_question_comes_back_the_same_from_a_file(value, tree):
    test = build.compare(context("extra"), "EQ", value)
    (first,), _ = pinned_through_a_file(if_(test, defer(1)), defer(2))
    assert first["about"] == {"==": [{"field": "extra"}, tree]}


def test_an_expression_that_doubles_in_each_round_stays_small_in_a_pin():
    double = build.put("n", build.calc(build.get("n"), "ADD", build.get("n")))
    test = if_(build.compare(build.get("n"), "LT", 5), defer(1))
    start = build.put("n", context("count"))
    pins = pinned_through_a_file(start, build.repeat(200, double), test, defer(2))
    assert len(pins) == 2 and len(json.dumps(pins[0])) < 2 * terms.MAX_CHARACTERS


def nested(depth):
    return '{"negative": ' * depth + "1" + "}" * depth


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('"kind": "wish", "answer": "yes"', r"'wish' - at `\$\[0\].given\[1\].kind`"),
        ('"kind": "action"', "missing required field `answer`"),
        ('"kind": "action", "answer": "ok", "abuot": "x"', "unknown field `abuot`"),
        ('"kind": "action", "answer": "ok", "time": 0', r">= 1 - at .*\.time"),
        ('"kind": "once", "answer": "yes"', 'entry 2 of "given", "answer" must be runs or skipped'),
        ('"kind": "event", "answer": "arrived"', 'needs a "which", in the example "Unpaid waits"'),
        ('"kind": "call", "answer": "ok", "which": "x"', 'takes no "which"'),
        ('"kind": "call", "answer": "ok", "key": [1]', '"key" must be a plain value, or an object'),
        ('"kind": "loop", "answer": "more", "about": {"a": 1, "b": 2}', "exactly one key"),
        ('"kind": "action", "answer": "ok", "about": "finish"', "repeats an earlier question"),
        (f'"kind": "deadline", "answer": "no", "about": {nested(11)}', "nested more than 10 deep"),
        (f'"kind": "deadline", "answer": "no", "about": {nested(5000)}', "is nested"),
    ],
    ids=lambda value: value[:40],
)
def test_an_answer_that_makes_no_sense_is_refused_with_its_place_and_the_reason(entry, message):
    text = json.dumps({"usher": {"examples": [AS_DATA | {"given": [*AS_DATA["given"], "HERE"]}]}})
    with pytest.raises(CompileError, match=message):
        read_examples(text.replace('"HERE"', f"{{{entry}}}"))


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
