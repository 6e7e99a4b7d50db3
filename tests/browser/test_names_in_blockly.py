"""Names that differ only in case stay two names, whatever an author does to the blocks."""

import json

import pytest
from playwright.sync_api import expect

from codegen import compile_workspace
from codegen.convert import convert
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE as QUEUE
from tickets.declaring import registry

pytestmark = on_sqlite

PYTHON = f"""
QUEUE = "{QUEUE}"
async def handle(ticket):
    RATE = 3
    ticket.log(RATE)
    ticket.defer(fee(1, 2, 4))
def fee(day, Day, rate):
    return (day - Day) * rate
"""
VARIABLE = """([name, next]) => {
    const workspace = Blockly.getMainWorkspace();
    const variable = workspace.getVariableMap().getAllVariables().find(v => v.getName() === name);
    Blockly.dialog.setPrompt((message, old, answer) => answer(next));
    Blockly.dialog.setConfirm((message, answer) => answer(true));
    Blockly.Variables[next ? "renameVariable" : "deleteVariable"](workspace, variable);
}"""


def code_of(state):
    return compile_workspace(json.dumps(state), registry.contract()).python


@pytest.fixture
def editor(editor_for):
    editor = editor_for(member_of("Handler author")).open()
    editor.import_file(convert(PYTHON, registry.contract()).text)
    expect(editor.saved).to_have_text("Draft saved")
    yield editor
    assert editor.complaints == []


def test_the_mutator_and_a_rename_change_only_the_name_that_is_meant(editor):
    page, python = editor.page, code_of(editor.blockly_state())
    page.locator(".blocklySvg .blocklyMutatorIcon").click()
    inputs = page.locator(".blocklyBubble .blocklyWorkspace .blocklyTextInputField")
    expect(inputs.get_by_text("Day", exact=True)).to_be_visible()
    assert code_of(editor.blockly_state()) == python

    page.evaluate(VARIABLE, ["Day", "first"])
    editor.expect_python("return (day - first) * rate")
    page.evaluate(VARIABLE, ["RATE", "PRICE"])
    editor.expect_python("ticket.log(PRICE)")
    expected = python.replace("Day", "first").replace("RATE", "PRICE")
    assert code_of(editor.blockly_state()) == expected

    inputs.get_by_text("rate", exact=True).click()
    page.locator(".blocklyHtmlInput").fill("price")
    page.keyboard.press("Enter")
    editor.expect_python("def fee(day: Any, first: Any, price: Any)")
    editor.expect_python("ticket.log(PRICE)")


def test_deleting_a_variable_takes_only_its_own_blocks_and_is_undone(editor):
    page, python = editor.page, code_of(editor.blockly_state())
    page.evaluate(VARIABLE, ["RATE", ""])
    editor.expect_python("RATE", present=False)
    assert "ticket.defer(fee(1, 2, 4))" in code_of(editor.blockly_state())
    editor.press("Undo")
    editor.expect_python("ticket.log(RATE)")
    assert code_of(editor.blockly_state()) == python
