"""One handler, changed as Python and as blocks."""

import json

from playwright.sync_api import expect

from codegen import compile_workspace
from codegen.annex import extend_annex, read_annex
from codegen.canonical import blocks_in
from codegen.convert import convert
from tests.support import publishing
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE as QUEUE
from tests.support.waiting import wait_for
from tickets.declaring import registry
from tickets.publishing import drafts, versions

pytestmark = on_sqlite

LOOSE = {"type": "math_number", "id": "loose", "x": 900, "y": 700, "fields": {"NUM": 7}}
KEPT = {"check": "dead_end", "about": "DECLINED", "reason": "meant"}
VIEW = "(({scrollX, scrollY, scale}) => [scrollX, scrollY, scale])(Blockly.getMainWorkspace())"
PLACES = """Object.fromEntries(Blockly.getMainWorkspace().getTopBoundedElements()
    .map(each => [each.id, {...each.getRelativeToSurfaceXY()}]))"""
REPLACE = """([old, text]) => {
    const { editor } = document.querySelector('.python').env;
    editor.find(old, { caseSensitive: true, regExp: false });
    editor.insert(text);
    editor.focus();
}"""
DROP_LAST_ITEM = """async () => {
    const [list] = Blockly.getMainWorkspace().getBlocksByType("lists_create_with");
    const mutator = list.getIcon("mutator");
    await mutator.setBubbleVisible(true);
    mutator.getWorkspace().getAllBlocks(true).at(-1).dispose();
}"""
BOTTOM = "Blockly.getMainWorkspace().getBlockById('handler').getBoundingRectangle().bottom"


def own_parts(workspace):
    """Each block without the blocks in and below it, by its id."""
    return {
        each["id"]: {key: value for key, value in each.items() if key not in ("inputs", "next")}
        for each in blocks_in(workspace["blocks"])
    }


def test_a_rule_is_changed_in_python_then_in_blocks_and_both_go_live(editor_for):
    first = json.loads(versions.active(QUEUE).workspace)
    first["blocks"]["blocks"].append(LOOSE)
    publishing.publish(extend_annex(json.dumps(first), "acknowledged", KEPT), name="declined")
    ann = editor_for(member_of("Publisher", name="ann")).open()
    page, keys, panel = ann.page, ann.page.keyboard, ann.page.get_by_role("tabpanel")
    before = ann.blockly_state()
    expect(ann.python).to_contain_text("The handler of")
    expect(ann.python).not_to_contain_text("not this file")
    assert ann.python.locator(".ace_keyword", has_text="async").count() == 1

    # Text that does not convert is told at its line, outlives the page, and stops a publish.
    ann.click_line("ticket.defer")
    keys.press("ArrowLeft")
    keys.type(" * * 2")
    expect(panel.get_by_role("listitem")).to_contain_text("Line 18")
    wait_for(lambda: "* * 2" in drafts.current(QUEUE).workspace)
    expect(ann.saved).to_have_text("Draft saved")
    ann.open().expect_python("* * 2")
    ann.press("Publish…")
    expect(page.get_by_role("dialog")).to_contain_text("not applied")
    expect(page.get_by_role("button", name="Publish", exact=True)).to_be_disabled()
    ann.press("Cancel")

    ann.press("Apply")
    expect(ann.notices).to_contain_text("Nothing was applied. Line 18")
    ann.click_line("* * 2")
    keys.press("ArrowLeft")
    for _ in "* 2":
        keys.press("Backspace")
    keys.type("2")
    expect(ann.notices).not_to_contain_text("Line 18")
    view = page.evaluate(VIEW)
    keys.press("Control+Enter")
    expect(panel.get_by_role("status")).to_have_text("Type here to change the blocks.")
    applied = ann.blockly_state()
    assert applied != before and page.evaluate(VIEW) == view
    keys.press("Control+z")
    expect(ann.saved).to_have_text("No changes")
    assert ann.blockly_state() == before
    ann.press("Redo")
    ann.expect_python('RECHECK_SECONDS") * 2)')
    assert ann.blockly_state() == applied

    # A block changes while more text waits, and applying that text does not take the change back.
    ann.click_line("if ticket.is_due")
    keys.press("Home")
    keys.insert_text("ticket.reas")
    expect(page.locator(".ace_autocomplete")).to_contain_text("reason")
    keys.press("Enter")
    keys.insert_text('("closing")\n    ticket.log(ticket.field("order.serv')
    expect(page.locator(".ace_autocomplete")).to_contain_text("service_is_active")
    keys.press("Enter")
    keys.insert_text('"))\n    ')
    keys.press("Control+End")
    keys.insert_text("def one():\n    return 1\n")
    ann.retype("return_to_booked", "drawn")
    ann.press("Bring them in")
    ann.press("Apply")
    expect(panel.get_by_role("status")).to_have_text("Type here to change the blocks.")
    ann.press("Publish…")
    ann.press("Publish")
    expect(ann.notices).to_contain_text("Published v3")

    live = versions.active(QUEUE).workspace
    python = compile_workspace(live, registry.contract()).python
    for change in ('RECHECK_SECONDS") * 2)', 'reason("closing")', '"order.service"', '"drawn"'):
        assert change in python
    assert "def one(" in python and python.count("#") == 2
    old, new = own_parts(before), own_parts(json.loads(live))
    assert [each for each in old if old[each] != new.get(each)] == ["reason"]
    assert read_annex(live, "acknowledged", object) == [KEPT] and "unapplied" not in live
    assert ["400" in each for each in ann.complaints] == [True]


def test_a_stack_that_grows_moves_only_what_it_would_cover(editor_for):
    first = json.loads(versions.active(QUEUE).workspace)
    places = {"below": (60, 620), "far": (1500, 40), "on far": (1900, 40)}
    first["blocks"]["blocks"] += [LOOSE | {"id": k, "x": x, "y": y} for k, (x, y) in places.items()]
    first["workspaceComments"] = [
        {"id": "note", "x": 200, "y": 620, "width": 120, "height": 60, "text": "Ask support."}
    ]
    publishing.publish(json.dumps(first), name="declined")
    ann = editor_for(member_of("Handler author")).open()
    page, keys = ann.page, ann.page.keyboard
    page.evaluate("Blockly.getMainWorkspace().getBlockById('on far').moveBy(-390, 0)")
    before = page.evaluate(PLACES)

    ann.click_line("ticket.reason")
    keys.insert_text('\n    ticket.log("more")' * 8 + "\n    await ticket.")
    keys.type("a")
    expect(page.locator(".ace_autocomplete")).to_contain_text("attempt")
    expect(page.locator(".ace_autocomplete")).not_to_contain_text("attach")
    keys.press("Escape")
    keys.press("Control+d")
    ann.press("Apply")
    expect(page.get_by_text("Type here to change the blocks.")).to_be_visible()
    after = page.evaluate(PLACES)
    assert {each for each in before if before[each] != after[each]} == {"below", "note"}
    assert min(after["below"]["y"], after["note"]["y"]) > page.evaluate(BOTTOM)
    ann.press("Undo")
    assert page.evaluate(PLACES) == before

    # Opening it parts the two that lie on each other, and leaves the rest.
    ann.press("Redo")
    wait_for(lambda: "more" in (draft := drafts.current(QUEUE).workspace) and "unapp" not in draft)
    expect(ann.saved).to_have_text("Draft saved")
    opened = ann.open().page.evaluate(PLACES)
    assert [each for each in after if after[each] != opened[each]] == ["on far"]
    assert ann.complaints == []


def test_apply_draws_only_what_differs_and_undo_restores_each_state(editor_for):
    python = f"""
QUEUE = "{QUEUE}"
def fee(rate):
    return rate * 2
async def handle(ticket):
    RATE = 3
    if ticket.is_due(ticket.now):
        ticket.log(fee(4))
    ticket.log("moved")
    ticket.defer(60)
"""
    publishing.publish(convert(python, registry.contract()).compiled.text, name="declined")
    ann = editor_for(member_of("Handler author")).open()
    page, keys = ann.page, ann.page.keyboard
    states = [ann.blockly_state()]
    top = ann.block(states[0]["blocks"]["blocks"][0]["id"]).element_handle()

    def apply(old, new, typed=""):
        page.evaluate(REPLACE, [old, new])
        keys.type(typed)
        ann.press("Apply")
        expect(page.get_by_text("Type here to change the blocks.")).to_be_visible()
        states.append(ann.blockly_state())

    apply('ticket.log("moved")', '    ticket.log("moved")')
    apply("ticket.defer(60)", "n = 5\n    ", 'ticket.log(f"{n}")')
    ann.expect_python('        ticket.log("moved")\n    n = 5\n    ticket.log(f"{n}")\n')
    for state in reversed(states[:-1]):
        ann.press("Undo")
        assert ann.blockly_state() == state
    assert top.evaluate("top => top.isConnected")

    # The call, whose input is `rate`, is no use of the variable that goes.
    ann.expect_python('    ticket.log("moved")\n    ticket.defer(60)')
    apply("RATE = 3", "ticket.log(3)")
    assert "procedures_callreturn" in json.dumps(states[-1]) and ann.complaints == []


def test_a_mutator_that_was_open_during_an_undo_unplugs_nothing(editor_for):
    python = f'QUEUE = "{QUEUE}"\nasync def handle(ticket):\n'
    python += "    ticket.log([1, 2, 3])\n    ticket.defer(60)"
    publishing.publish(convert(python, registry.contract()).compiled.text, name="declined")
    ann = editor_for(member_of("Handler author")).open()
    ann.page.locator(".blocklySvg .blocklyMutatorIcon").click()
    ann.page.evaluate(REPLACE, ["[1, 2, 3]", "[1, 7, 3]"])
    ann.press("Apply")
    expect(ann.page.get_by_text("Type here to change the blocks.")).to_be_visible()
    ann.press("Undo")
    ann.expect_python("[1, 2, 3]")
    ann.page.evaluate(DROP_LAST_ITEM)
    ann.expect_python("ticket.log([1, 2])")


def test_text_that_a_conflict_keeps_from_being_saved_is_not_applied(editor_for):
    user = member_of("Handler author")
    ann, other = editor_for(user).open(), editor_for(user).open()
    before = ann.blockly_state()
    other.retype("return_to_booked", "theirs")
    expect(other.saved).to_have_text("Draft saved")
    ann.page.evaluate(REPLACE, ["return_to_booked", "mine"])
    ann.press("Apply")
    expect(ann.notices).to_contain_text("Nothing was applied. The draft must be saved first.")
    assert ann.blockly_state() == before
