"""A new block takes a catalogue entry, a spelling and a method of the pass, and no more."""

from functools import partial

import pytest

from blocks.catalogue import CATALOGUE, definitions
from blocks.model import BlockType, Number, Text, Value
from blocks.reference import reference
from blocks.toolbox import toolbox
from codegen import CompileError, analyse, compile_workspace
from codegen.convert import convert
from codegen.diagrams import flow_graph, to_bpmn, to_mermaid
from codegen.emit.handler import as_spelt
from codegen.emit.writer import EMITTERS
from codegen.spellings import SPELLINGS, spelt
from handlers.runtime.protocol import PassProtocol
from handlers.simulation.scenarios.search import explore
from tests.codegen import long
from tests.codegen.build import CONTRACT, QUEUE, block, errors, handler, if_, program, require, say
from tests.handlers.runtime.passes import after, run

TYPES = (
    BlockType(
        "usher_flag",
        "flag",
        "Decisions",
        (Text("WHY", "late", holds="reason"), Number("LEVEL", 1)),
        needs_pass=True,
        message="flag as %1 at level %2",
        help="Logs a flag.",
    ),
    BlockType(
        "usher_older_than",
        "older than",
        "Time",
        (Value("SECONDS", ("number",), required=True),),
        "boolean",
        needs_pass=True,
        message="the stay is older than %1",
        wording="older than {SECONDS}",
        help="True once the stay has lasted this long.",
    ),
    BlockType(
        "usher_snooze",
        "snooze",
        "Decisions",
        (Value("HOURS", ("number",), required=True),),
        needs_pass=True,
        ends=True,
        waits=True,
        message="snooze for %1 hours",
        help="Ends the pass. The ticket is due again after this many hours.",
    ),
)
SPELT = (
    spelt("usher_flag", "ticket.flag(why, level)"),
    spelt("usher_older_than", "ticket.older_than(seconds)"),
    spelt("usher_snooze", "ticket.snooze(hours)"),
)
METHODS = {
    "flag": lambda self, why, level: self.log(f"{why}: {level}"),
    "older_than": lambda self, seconds: self.is_due(self.entered_plus(seconds)),
    "snooze": lambda self, hours: self.defer(hours * 3600),
}

FLAG = block("usher_flag", {"WHY": "slow", "LEVEL": 3})
SNOOZE = block("usher_snooze", HOURS=2)
BODY = (if_(block("usher_older_than", SECONDS=300), (FLAG, SNOOZE)), require("send"))


@pytest.fixture(autouse=True)
def added(monkeypatch):
    for each in TYPES:
        monkeypatch.setitem(CATALOGUE, each.type, each)
    for each in SPELT:
        monkeypatch.setitem(SPELLINGS, each.name, each)
        monkeypatch.setitem(EMITTERS, each.type, partial(as_spelt, each))
    for name, method in METHODS.items():
        monkeypatch.setattr(PassProtocol, name, method, raising=False)


def warnings(text, contract=CONTRACT):
    return [each.message for each in compile_workspace(text, contract).warnings]


def test_the_editor_offers_and_draws_them():
    drawers = {
        each["name"]: [offer["type"] for offer in each.get("contents", ())]
        for each in toolbox(CONTRACT, QUEUE)["contents"]
    }
    assert all(each.type in drawers[each.category] for each in TYPES)
    drawn = {each["type"]: each for each in definitions(CONTRACT, QUEUE)}
    assert "nextStatement" in drawn["usher_flag"]
    assert drawn["usher_older_than"]["output"] == "Boolean"
    assert "nextStatement" not in drawn["usher_snooze"]


def test_the_reference_lists_them():
    assert "| the stay is older than *(a number)* | true or false | True once" in reference()
    assert all(f"| {each.help} | `{each.type}` |" in reference() for each in TYPES)


def test_their_parts_and_places_are_checked():
    faulty = handler(
        block("usher_flag", {"WHY": " ", "LEVEL": 1}),
        block("usher_snooze", HOURS=block("usher_older_than")),
    )
    assert [each.message for each in errors(faulty)] == [
        "A reason must have from 1 to 200 characters.",
        'This gives true or false, but "snooze" needs a number here.',
        "Its seconds socket is empty.",
    ]
    with pytest.raises(CompileError, match="works only in a handler"):
        compile_workspace(program(FLAG))


def test_the_checks_know_which_of_them_ends_the_pass():
    assert warnings(handler(FLAG, SNOOZE)) == []
    assert "end without a decision" in warnings(handler(FLAG))[0]
    assert 'nothing gets past "snooze"' in warnings(handler(SNOOZE, say("never")))[0]
    assert "would send it again" in warnings(long.handler(long.send(), SNOOZE), long.CONTRACT)[0]


def test_diagrams_word_them_and_draw_the_ending():
    graph = flow_graph(analyse(handler(*BODY), CONTRACT))
    steps = {shape.step.text: (shape.step.kind, shape.step.tone) for shape in graph[0].shapes}
    assert steps["older than 300 s?"] == ("choice", "")
    assert steps["Flag as slow at level 3"] == ("script", "")
    assert steps["Snooze for 2 hours"] == ("end", "deferred")
    assert '(["Snooze for 2 hours"])' in to_mermaid(graph)
    assert 'name="Snooze for 2 hours"' in to_bpmn(graph)


def test_a_pass_runs_them():
    record = run(*BODY)
    assert (record.ending, record.due_at, record.log) == ("deferred", after(7200), ["slow: 3"])


def test_scenarios_follow_them():
    found = explore(compile_workspace(handler(*BODY), CONTRACT))
    summaries = {each.summary for each in found.scenarios}
    assert {"is deferred by 7200 s", "moves to SENT"} <= summaries


def test_python_becomes_them():
    drawn = compile_workspace(handler(*BODY), CONTRACT)
    assert "ticket.snooze(2)" in drawn.python
    assert convert(drawn.python, CONTRACT).compiled.python == drawn.python
