"""The blocks for tasks in the toolbox, the checks, try-it, scenarios, pins, replay and diagrams."""

from datetime import timedelta

import msgspec
import pytest

from blocks.contract import Contract
from blocks.renames import in_first_names
from blocks.toolbox import toolbox
from codegen import CompileError, compile_workspace, respelled
from codegen.diagrams import flow_graph, to_mermaid
from codegen.needs import needed
from handlers import renames, runtime
from handlers.simulation import Ahead, Case, CompareJob, ExamplesJob, Script, simulate, with_example
from handlers.simulation.replay.pins import ScenarioExample
from tests.codegen.build import block, compare, handler, if_
from tests.codegen.long import now_plus, once
from tests.support.databases import on_sqlite
from tests.support.task_blocks import LINK, WAIT, assign, assignee, escalate, made_by, remind
from tickets import Status, TicketType, simulation
from tickets.declaring import registry

pytestmark = [on_sqlite, pytest.mark.usefixtures("purchases")]

QUEUE = "purchase:ASKED"
CHASING = (remind(2), escalate(4, "Board"))


def compiled(*statements, queue=QUEUE):
    return compile_workspace(handler(*statements, WAIT, queue=queue), registry.contract())


def offered(queue):
    drawers = {each["name"]: each for each in toolbox(registry.contract(), queue)["contents"]}
    return {each["type"] for each in drawers.get("People", {}).get("contents", ())}


def sample():
    inputs = simulation.samples.form(QUEUE)["inputs"]
    return msgspec.json.decode(msgspec.json.encode(inputs), type=type(inputs))


@pytest.fixture
def memo(own_types):
    """A type with a task, a status that is none, and a renamed action."""
    memo = TicketType("memo", statuses=[Status("READ"), Status("FILED")])
    memo.task("READ")
    memo.move(
        "note.seen", was=["see"], source="READ", target="FILED", permission="tickets.add_note"
    )


@pytest.mark.usefixtures("memo")
def test_the_blocks_are_offered_and_accepted_only_where_they_work():
    assert len(offered("memo:READ")) == 9
    assert offered("memo:FILED") == {"usher_made_by", "usher_task_link"}
    assert offered("delivery:PENDING") == set()
    with pytest.raises(CompileError, match="FILED is not declared as a task"):
        compiled(queue="memo:FILED")


@pytest.mark.usefixtures("memo")
def test_who_made_a_step_follows_a_rename_to_the_worker():
    text, contract = handler(assign(made_by("see")), WAIT, queue="memo:READ"), registry.contract()
    assert 'made_by("note.seen"' in compile_workspace(text, contract).python
    first = respelled(text, contract, first=True)
    given = needed(first, msgspec.json.decode(msgspec.json.encode(in_first_names(contract))))
    assert 'made_by("see"' in runtime.load(first, msgspec.convert(given, Contract)).compiled.python
    now = {"ticket": {"people": {"made": {"note:seen": {"name": "ada"}}}}}
    then = renames.context(registry.names("memo", first=True), now)
    assert then["ticket"]["people"]["made"] == {"see": {"name": "ada"}}


def test_timers_that_could_not_work_are_reported():
    with pytest.raises(CompileError, match="needs a group or a person"):
        compiled(escalate(1, ""))
    with pytest.raises(CompileError, match="would finish before this time"):
        compiled(once("chase", remind(1)))
    assert "only the first time counts" in compiled(remind(1), remind(2)).warnings[0].message
    assert "every wake" in compiled(block("usher_remind", TIME=now_plus(9))).warnings[0].message
    assert not compiled(remind(1), remind(2, key=2), escalate(3, "Board")).warnings


def test_try_it_goes_from_timer_to_timer():
    draft, inputs, after, seen = compiled(assign("ada"), *CHASING), sample(), None, []
    start = inputs.now
    for _ in range(3):
        tried = simulation.try_out(draft, inputs, Script(), after)
        inputs, after = tried["inputs"], tried["carried"]
        holder = inputs.context["ticket"]["people"]["assignee"]["name"]
        seen.append(((inputs.now - start).days, holder, *tried["effects"]))
    assert seen == [
        (0, "", "Assign the task to ada."),
        (2, "ada", "Send a reminder."),
        (4, "ada", "Escalate the task to Board."),
    ]
    assert tried["summary"] == "It waits for people."


def test_scenarios_have_each_timer_and_find_no_fault_in_waiting_for_people():
    found = simulation.survey(
        registry.get("purchase").describe(), [compiled(*CHASING)], apart=False
    )
    assert [[deed.kind for deed in each.does] for each in found.handlers["ASKED"].scenarios] == [
        ["remind", "escalate", "wait"],
        ["remind", "wait"],
        ["wait"],
    ]
    assert found.findings == []


def test_pins_notice_another_group():
    def broken(group):
        text = compiled(remind(2), escalate(4, group)).text
        for pin in pins:
            text = with_example(text, pin)
        results = simulate(ExamplesJob(compile_workspace(text, registry.contract())), apart=False)
        return [each.difference for each in results if each.difference]

    late, draft = sample(), compiled(*CHASING)
    late.now += timedelta(days=5)
    pins = [ScenarioExample.of(simulation.explore(draft, apart=False).scenarios[0], "scenario")]
    pins.append(simulation.example_of_trial(draft, "pass", late, Script()))
    assert broken("Board") == []
    scenario, of_pass = broken("Chair")
    assert 'escalates with group "Chair", not "Board"' in scenario
    assert "escalate the task differently" in of_pass


def test_replay_follows_a_task_to_its_escalation_and_through_a_claim():
    def compared(old, new):
        job = CompareJob(compiled(*new), compiled(*old), [Case(sample(), ahead=Ahead())])
        [result] = simulate(job, apart=False)
        return result.change and result.change.after, [each.after for each in result.later]

    def if_held(days):
        return [if_(compare(assignee(), "NEQ", ""), (remind(days),))]

    assert compared(CHASING, (remind(2), escalate(4, "Chair"))) == (
        None,
        ["escalate the task differently"],
    )
    assert compared(CHASING, CHASING[:1])[0] == "plan no escalation"
    assert compared(if_held(2), if_held(1)) == (None, ["be due sooner"])


def test_a_diagram_says_what_the_blocks_do():
    drawn = to_mermaid(flow_graph(compiled(*CHASING).analysis))
    assert all(words in drawn for words in ("Remind at", "Escalate at", "Waits for people"))


def test_a_link_with_no_public_address_names_the_setting(monkeypatch):
    monkeypatch.delenv("USHER_PUBLIC_URL", raising=False)
    tried = simulation.try_out(compiled(remind(0, LINK)), sample(), Script())
    assert "USHER_PUBLIC_URL" in tried["summary"]
