"""The changed blocks that the publish dialog's replay did not test, in Chromium."""

from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.codegen import build
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE
from tests.support.publishing import publish

pytestmark = on_sqlite


def pausing(rounds, seconds):
    many = build.compare(build.context("order.rounds_used"), "GT", rounds)
    pause = build.block("math_number", {"NUM": seconds}, id="pause")
    return build.handler(build.if_(many, build.defer(pause)), build.defer(5), queue=DECLINED_QUEUE)


def test_the_dialog_names_what_was_not_tested_and_shows_it(editor_for, shop):
    def prepare():
        publish(pausing(100, 60), name="mine")
        shop.declined()

    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop.
        pool.submit(prepare).result()
    publisher = editor_for(member_of("Publisher")).open()
    publisher.import_file(pausing(101, 90))
    publisher.press("Publish…")
    dialog = publisher.page.get_by_role("dialog")
    expect(dialog).to_contain_text("no decision changes for these. 1 changed block was not reached")
    expect(dialog.get_by_role("list", name="no different decision")).to_contain_text("number 101")
    untested = dialog.get_by_role("list", name="Not tested")
    expect(untested).to_contain_text('the number 90, in "defer"')

    expect(dialog).to_contain_text('Changed: the number 90, in "defer"')
    dialog.get_by_label("Note").fill("Wait longer")
    untested.get_by_role("button", name="Show").click()
    expect(dialog).to_be_hidden()
    publisher.page.wait_for_function("Blockly.getSelected()?.id === 'pause'")
    publisher.press("Publish…")
    expect(dialog.get_by_label("Note")).to_have_value("Wait longer")
    assert publisher.complaints == []
