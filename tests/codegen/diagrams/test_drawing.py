import json
from itertools import combinations, pairwise
from random import Random
from xml.etree import ElementTree

import pytest

from blocks.catalogue import CATALOGUE
from codegen import analyse, limits
from codegen.diagnostics import Problems
from codegen.diagrams import to_bpmn, to_mermaid, to_svg
from codegen.diagrams.layout import Box, lay_out
from codegen.diagrams.words import phrase
from codegen.parser import parse
from tests.codegen import build, long
from tests.codegen.build import block, calc, compare, context, defer, get, handler, if_, say
from tests.codegen.diagrams.samples import HOSTILE, draw, graphs, shipped
from tests.codegen.generator import Generator, objects

FRAGILE = context("parcel.fragile")


def arrows(parts):
    def name(shape):
        return shape.step.text.partition("\n")[0] or shape.step.kind

    return {(name(a.source), a.label, name(a.target)) for part in parts for a in part.arrows}


def overlap(a, b):
    return a.x < b.right and b.x < a.right and a.y < b.bottom and b.y < a.bottom


def test_declined_shows_its_decisions_and_each_way_that_an_action_can_go():
    attempt, close = "Attempt return-declined-to-booked", "Require close-declined"
    deadline = "Set close_at to the stay's start + SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS"
    assert arrows(graphs(15)["open_service_request_declined"]) == {
        ("The ticket is due", "", attempt),
        (attempt, "", "Result?"),
        ("Result?", "ok", "Moves to BOOKED"),
        ("Result?", "refused: service_unavailable", deadline),
        (deadline, "", "close_at has come?"),
        ("close_at has come?", "yes", close),
        ("close_at has come?", "no", "Deferred by SERVICE_REQUEST_DECLINED_RECHECK_SECONDS"),
        (close, "", "Moves to CLOSED"),
        ("An action is stale", "", "Stops, and commits no more"),
        ("An action fails", "", "Ends in an error"),
        ("A required action is refused", "", "Ends in an error"),
    }


def test_a_break_leaves_its_loop_and_a_continue_goes_back_to_its_head():
    jumps = [block("controls_flow_statements", {"FLOW": each}) for each in ("BREAK", "CONTINUE")]
    loop = build.repeat(3, if_(FRAGILE, (jumps[0],)), if_(True, (jumps[1],)), say(1))
    (part,) = draw(handler(loop, defer(5), say("never")))
    onward = {each.source: each.target for each in part.arrows}
    after = {s.step.text: onward[onward[s]].step.text for s in onward if onward[s] in onward}
    assert after["Leave the loop"] == "Deferred by 5 s"
    assert after["Next round"] == after["Log 1"] == "Repeat 3 times"
    assert "never" not in to_mermaid([part])


def test_waits_and_calls_are_events_and_boundaries_in_bpmn():
    call = long.outside("ship", error=(long.end("rejected"),), failed=(long.spawn("k"),))
    wait = long.wait_either("reserved", "refused", deadline=long.entered_plus(60))
    body = (long.once("ask", long.send()), wait, call, long.wait_children(), long.end())
    text = long.handler(*body, beside=[long.on_cancel(), long.on_failure(long.end("rejected"))])
    root = ElementTree.fromstring(to_bpmn(draw(text, long.CONTRACT)))

    def names(path):
        return [each.get("name") for each in root.findall(path.replace("/:", "/{*}"))]

    assert {each.get("isExecutable") for each in root.findall("{*}process")} == {"false"}
    assert len(names(".//:eventBasedGateway")) == 1
    assert names(".//:messageEventDefinition/..") == [
        *("reserved arrives", "refused arrives", "A cancel has arrived")
    ]
    assert names(".//:timerEventDefinition/..") == ["Deadline: the stay's start + 60 s"]
    assert names(".//:conditionalEventDefinition/..") == ["All children have ended"]
    assert names(".//:boundaryEvent") == ["conflict", "failed for good"]
    assert names(".//:standardLoopCharacteristics/..") == ["Call ship\n(up to 3 tries)"]
    assert names(".//:sendTask") == ["Send reserve", 'Spawn line "k"']
    assert names(".//:subProcess[@name]") == ["On cancel", "On failure"]


def test_a_function_is_drawn_once_however_it_recurs_and_may_end_the_pass():
    again = build.define("again", if_(FRAGILE, (build.call("again"),)))
    decide = build.define("decide", defer(1))
    parts = draw(handler(build.call("again"), build.call("decide"), beside=[again, decide]))
    assert [part.strand.title for part in parts[1:]] == ["Function again", "Function decide"]
    assert ("decide()", "", "The function has ended the pass") in arrows(parts)
    root = ElementTree.fromstring(to_bpmn(parts))
    processes = {each.get("id"): each.get("name") for each in root.findall("{*}process")}
    called = [processes[each.get("calledElement")] for each in root.findall(".//{*}callActivity")]
    assert called == ["Function again", "Function decide", "Function again"]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (compare(calc(calc(1, "ADD", 2), "DIVIDE", get("n")), "GTE", 4), "(1 + 2) ÷ n ≥ 4"),
        (
            block("logic_negate", BOOL=compare(get("a"), "EQ", "two  gaps")),
            'not (a is "two  gaps")',
        ),
        (block("lists_getIndex", {"WHERE": "LAST"}, VALUE=get("rows")), "last item of rows"),
        (
            block("lists_getIndex", {"WHERE": "FROM_END"}, VALUE=get("rows"), AT=2),
            "item 2 from the end of rows",
        ),
        (list(range(9)), "[0, 1, 2, 3, 4, 5, …]"),
        (build.money("9.50"), "money 9.50 EUR"),
    ],
)
def test_values_are_in_plain_words(value, words):
    (statement,) = analyse(build.program(say(value)), None).workspace.body
    assert phrase(statement.values["TEXT"]) == words


def test_every_value_and_simple_statement_in_the_catalogue_has_words():
    said = set()
    for seed in range(60):
        data = Generator(seed, "sale:OPEN", long.CONTRACT).workspace()
        for node in parse(json.dumps(data), Problems()).nodes():
            if node.type in CATALOGUE and phrase(node):
                said.add(node.type)
    steering = ("controls_if", "controls_flow", "procedures_def", "procedures_if", "usher_on_")
    unsaid = {name for name in CATALOGUE.keys() - said if not name.startswith(steering)}
    assert {name for name in unsaid if not CATALOGUE[name].message} == set()


def test_nothing_overlaps_and_no_arrow_runs_through_a_shape_or_a_label():
    for name, parts in graphs(40).items():
        layout = lay_out(parts)
        for part in parts:
            own = [each.id for each in (*part.shapes, *part.arrows)]
            seated = {(each.host.id, each.id) for each in part.shapes if each.host}
            boxes = {each: layout.boxes[each] for each in own if each in layout.boxes}
            boxes |= {f"{each} label": layout.labels[each] for each in own if each in layout.labels}
            for (a, first), (b, second) in combinations(boxes.items(), 2):
                assert not overlap(first, second) or (a, b) in seated, (name, a, b)
            frame = layout.boxes[part.id]
            for box in boxes.values():
                assert frame.x < box.x < box.right < frame.right, name
                assert frame.y < box.y < box.bottom < frame.bottom, name
            for arrow in part.arrows:
                for (x1, y1), (x2, y2) in pairwise(layout.routes[arrow.id]):
                    assert (x1 == x2) != (y1 == y2), (name, arrow.id)
                    leg = Box(min(x1, x2), min(y1, y2), abs(x2 - x1), abs(y2 - y1))
                    crossed = [each for each, box in boxes.items() if overlap(leg, box)]
                    assert not crossed, (name, arrow.id)


def test_moving_blocks_or_changing_their_ids_changes_no_byte():
    random = Random(1)
    for _, text, contract in shipped():
        data = json.loads(text)
        for top in data["blocks"]["blocks"]:
            top |= {"x": random.randrange(-999, 999), "y": random.randrange(-999, 999)}
        random.shuffle(data["blocks"]["blocks"])
        for n, each in enumerate(objects(data["blocks"])):
            if "type" in each and "name" not in each:
                each["id"] = f"other{n}"
        for write in (to_bpmn, to_mermaid, to_svg):
            assert write(draw(json.dumps(data), contract)) == write(draw(text, contract))


@pytest.mark.parametrize("write", [to_bpmn, to_svg])
def test_hostile_text_stays_text_in_xml(write):
    written = write(graphs(15)["hostile"])
    root = ElementTree.fromstring(written.encode())
    assert not [each for each in root.iter() if each.tag.endswith(("script", "img"))]
    for text in (*HOSTILE, r"a\x00b\x1b[2J\ud800\u202e\ufffe"):
        assert text in "".join(root.itertext())


def test_long_stacks_and_the_deepest_nesting_need_no_deep_recursion():
    (part,) = draw(build.long_stack(2000), None)
    assert part.shapes[1].step.text.endswith("and 1,998 more")

    fork = json.dumps(if_(get("n"), (say(1),)))[:-1] + ', "next": {"block": '
    forks = fork * 2000 + json.dumps(say(2)) + "}}" * 2000
    nested, value = say(1), 1
    for _ in range(limits.MAX_INDENTS - 1):
        nested = if_(get("n"), (nested,))
    for _ in range(limits.MAX_DEPTH - 5):
        value = calc(value, "ADD", 1)
    for text, shapes in (
        (f'{{"blocks": {{"blocks": [{forks}]}}}}', 6000),
        (build.program(nested, say(value)), 170),
    ):
        parts = draw(text, None)
        assert to_bpmn(parts).count("<bpmndi:BPMNShape") > shapes
        assert to_svg(parts).count('class="shape') > shapes
        assert to_mermaid(parts).count("-->") > shapes / 2
