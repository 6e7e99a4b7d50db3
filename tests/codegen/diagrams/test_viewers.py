"""The diagrams in the real bpmnlint, bpmn-js and Mermaid, which `npm ci` installs."""

import json
import subprocess
from pathlib import Path

from blocks.contract import Status, TicketType
from codegen.diagrams import Move, status_map_to_mermaid, to_bpmn, to_mermaid
from tests.codegen.diagrams.samples import HOSTILE, graphs
from tests.support.servers import NotInstalled, find_program
from tests.support.services import installed

SEEDS = 15


def from_npm(path):
    if not (found := Path(__file__).parents[3] / "node_modules" / path).exists():
        raise NotInstalled(f"node_modules/{path} is not there: run `npm ci`")
    return found


def lint(files):
    installed(from_npm, "bpmnlint")
    command = [installed(find_program, "node"), Path(__file__).with_name("lint.js")]
    done = subprocess.run(command, input=json.dumps(files), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def page_with(chromium, script):
    page = chromium.new_page()
    page.set_content('<div id="canvas" style="height: 600px"></div>')
    page.add_script_tag(path=installed(from_npm, script))
    return page


def test_bpmnlint_has_nothing_to_say_until_a_name_is_taken_away():
    files = {name: to_bpmn(parts) for name, parts in graphs(SEEDS).items()}
    files["planted"] = files["empty"].replace(' name="The ticket is due"', "")
    assert lint(files) == ["planted: label-required: n1: Element is missing label/name"]


def test_bpmn_js_draws_every_shape_and_arrow_with_no_warning(chromium):
    page = page_with(chromium, "bpmn-js/dist/bpmn-viewer.production.min.js")
    page.evaluate("() => { window.viewer = new BpmnJS({container: '#canvas'}) }")
    for name, parts in graphs(SEEDS).items():
        warnings, drawn = page.evaluate(
            """async (xml) => [
                (await viewer.importXML(xml)).warnings.map((each) => each.message),
                viewer.get("elementRegistry").getAll().map((each) => each.id).join(" "),
            ]""",
            to_bpmn(parts),
        )
        assert warnings == [], name
        wanted = {each.id for part in parts for each in (part, *part.shapes, *part.arrows)}
        assert wanted <= set(drawn.split()), name


def test_mermaid_parses_them_and_shows_hostile_text_as_text(chromium):
    page = page_with(chromium, "mermaid/dist/mermaid.min.js")
    files = {name: to_mermaid(parts) for name, parts in graphs(SEEDS).items()}
    files["planted"] = 'flowchart TD\n  a["x"y"]] -->'
    refused = page.evaluate(
        """async (files) => {
            const refused = [];
            for (const [name, text] of Object.entries(files)) {
                if (!(await mermaid.parse(text, {suppressErrors: true}))) refused.push(name);
            }
            return refused;
        }""",
        files,
    )
    assert refused == ["planted"]

    statuses = TicketType("odd", tuple(map(Status, HOSTILE)))
    status_map = status_map_to_mermaid(statuses, [Move(HOSTILE[0], t, t, True) for t in HOSTILE])
    for text, times in ((files["hostile"], 4), (status_map, 2)):
        page.evaluate(
            "async (text) => { canvas.innerHTML = (await mermaid.render('drawn', text)).svg }", text
        )
        assert page.locator("#canvas :is(script, img, a, strong, em, i, li, math)").count() == 0
        shown = "".join(page.locator("#canvas").text_content().split())
        for each in HOSTILE:
            assert shown.count("".join(each.split())) >= times, each
