"""What the compiler reads is what the editor's real Blockly loads and saves."""

import json
from itertools import combinations

import pytest
from playwright.sync_api import expect

from blocks.catalogue import CATALOGUE, names
from codegen import compile_workspace
from codegen.convert import convert
from codegen.emit.module import taken_apart
from tests.codegen import build
from tests.codegen.build import block
from tests.codegen.convert import varied
from tests.codegen.every_block import handlers_with
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.editor import DECLINED_QUEUE
from tests.support.sales import SALE_QUEUE, sales
from tickets.declaring import registry
from tickets.publishing.sources import shipped_workspaces

pytestmark = on_sqlite

ALIKE_NAMES = """
def fee(day, Day):
    return day - Day
def Fee():
    return fee(3, 1)
LIMIT, limit = Fee(), 2
print(LIMIT + limit)
"""
BOXES = """Blockly.getMainWorkspace().getTopBoundedElements()
    .map(each => ({...each.getBoundingRectangle()}))"""
LOAD_AND_SAVE = """texts => texts.map(text => {
    const workspace = new Blockly.Workspace();
    Blockly.serialization.workspaces.load(JSON.parse(text), workspace);
    return JSON.stringify(Blockly.serialization.workspaces.save(workspace));
})"""


@pytest.fixture
def editor(editor_for):
    editor = editor_for(member_of("Handler author"))
    yield editor
    # Blockly only warns of an unknown field or dropdown value, and then drops it.
    assert editor.complaints == []


def overlap(a, b):
    across = a["left"] < b["right"] and b["left"] < a["right"]
    return across and a["top"] < b["bottom"] and b["top"] < a["bottom"]


def is_tidy(editor):
    return not any(overlap(*pair) for pair in combinations(editor.page.evaluate(BOXES), 2))


def test_each_shipped_workspace_opens_tidy_and_saves_to_the_committed_python(editor):
    contract = registry.contract()
    assert len(shipped_workspaces()) > 4
    editor.open()
    for shipped in shipped_workspaces():
        editor.import_file(shipped.path.read_bytes(), shipped.path.name)
        expect(editor.notices).to_contain_text(f"Imported {shipped.path.name}")
        python = compile_workspace(json.dumps(editor.blockly_state()), contract).python
        assert python.encode() == shipped.generated.read_bytes(), shipped.name
        assert is_tidy(editor), shipped.name


def test_blocks_that_lie_on_each_other_are_moved_apart(editor):
    editor.open().import_file(build.program(build.say("a"), beside=[build.define("f")]))
    expect(editor.saved).to_have_text("Draft saved")
    assert len(editor.page.evaluate(BOXES)) == 3 and is_tidy(editor)


def test_only_a_file_can_put_a_block_below_one_that_ends_the_pass(editor):
    branch = build.if_(
        True, (block("usher_defer", SECONDS=1, id="followed"), block("usher_return"))
    )
    last = block("usher_defer", SECONDS=2, id="last")
    editor.open().import_file(build.handler(branch, last, queue=DECLINED_QUEUE))
    expect(editor.saved).to_have_text("Draft saved")
    below = """() => ["followed", "last"].map(id => Blockly.getMainWorkspace().getBlockById(id))
        .map(each => each.nextConnection && each.getNextBlock().type)"""
    assert editor.page.evaluate(below) == ["usher_return", None]


def code_of(text, contract):
    """Without the `noqa` line, which a converted workspace may keep beside its blocks."""
    return taken_apart(compile_workspace(text, contract).python)[1]


def test_every_block_with_every_option_compiles_the_same_once_blockly_has_saved_it(editor):
    with sales() as sale:
        sale.task("OPEN")
        contract = registry.contract()
        picks = names(contract, SALE_QUEUE)
        texts = [text for spec in CATALOGUE.values() for text in handlers_with(spec, picks)]
        # And what Python becomes, since nothing else shows that Blockly accepts it.
        pythons = [compile_workspace(text, contract).python for text in texts[::3]]
        pythons += [each.python for each in map(varied.compiled, range(0, 60, 3)) if each]
        texts += [convert(python, contract).text for python in [*pythons, ALIKE_NAMES]]
        saved = editor.open(SALE_QUEUE).page.evaluate(LOAD_AND_SAVE, texts)
        for category in editor.page.get_by_role("treeitem").all():
            category.click()
        # An open editor keeps asking about its queue, which is about to go.
        editor.page.goto("about:blank")
    for before, after in zip(texts, saved, strict=True):
        assert code_of(after, contract) == code_of(before, contract)


def test_a_function_block_has_the_sockets_of_its_option(editor):
    rounded = block("usher_function", {"NAME": "round"}, id="f", A=2.5, B=1)
    editor.open().import_file(build.handler(build.say(rounded), queue=DECLINED_QUEUE))
    expect(editor.python).to_contain_text("round(2.5, 1)")
    editor.block("f").get_by_text("rounded: number").click()
    editor.page.get_by_role("option", name="absolute value of").click()
    expect(editor.python).to_contain_text("abs(2.5)")
    editor.page.keyboard.press("Control+z")
    expect(editor.python).to_contain_text("round(2.5, 1)")
