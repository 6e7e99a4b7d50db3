"""The editor in Chromium: a server for it, and what an author does there."""

import json
import threading
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from django.conf import settings
from django.test import Client
from django.test.testcases import LiveServerThread
from playwright.sync_api import expect

from tests.support.orders import DECLINED_QUEUE
from tests.support.waiting import wait_for

expect.set_options(timeout=30_000)

CONNECTION = """async (element, name) => {
    await Blockly.renderManagement.finishQueuedRenders();
    const block = Blockly.Workspace.getAll()
        .flatMap(each => each.getAllBlocks()).find(each => each.getSvgRoot() === element);
    const connection = name === "own" ? block.outputConnection ?? block.previousConnection
        : name ? block.getInput(name).connection : block.nextConnection;
    const {x, y} = connection.getOffsetInBlock();
    return new DOMPoint(x, y).matrixTransform(element.getScreenCTM()).toJSON();
}"""


@contextmanager
def serving():
    """The address of this process's Django, with its ticket types and with no worker."""
    under_way, is_over = [], threading.Event()

    def counted(application, environ, start_response):
        under_way.append(None)
        try:
            if is_over.is_set():
                start_response("503 Service Unavailable", [])
                return
            with closing(application(environ, start_response)) as response:
                yield from response
        finally:
            under_way.pop()

    server = LiveServerThread("127.0.0.1", lambda application: partial(counted, application))
    server.daemon = True
    server.start()
    server.is_ready.wait()
    if server.error:
        raise server.error
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        # An open page of the desk asks by itself. A request that outlived its database would fail,
        # and Django's test client would raise that error in the next test.
        is_over.set()
        server.terminate()
        wait_for(lambda: not under_way, timeout=120)


def log_in(context, url, user):
    client, name = Client(), settings.SESSION_COOKIE_NAME
    client.force_login(user)
    context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": url}])


class Editor:
    def __init__(self, page, url):
        self.page = page
        self.complaints = []
        """Console errors and warnings, script errors, and requests to other hosts."""
        page.on("console", self._logged)
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        local = (url, "data:", "blob:")
        page.on("request", lambda r: r.url.startswith(local) or self.complaints.append(r.url))
        self.python = page.locator(".python")
        self.result = page.get_by_label("Result", exact=True)
        self.notices = page.locator("#notices")
        self.saved = page.locator("#saved")

    def _logged(self, message):
        # The admin has no icon, which Chromium asks for when it likes.
        if message.type in ("error", "warning") and "favicon" not in message.location["url"]:
            self.complaints.append(message.text)

    def open(self, queue=DECLINED_QUEUE):
        self.page.goto(f"/editor/handlers/{queue}/")
        self.expect_python(queue)
        return self

    def expect_python(self, text, present=True):
        """The page draws only the lines that are in view, so this asks the code editor."""
        holds = "([text, present]) => window.ace && document.querySelector('.python')"
        holds += "?.env.editor.getValue().includes(text) === present"
        wait_for(lambda: self.page.evaluate(holds, [text, present]), timeout=30)

    def click_line(self, words):
        """Leaves the cursor at the end of the line of Python that has these words."""
        line = self.python.locator(".ace_line_group", has_text=words).bounding_box()
        frame = self.python.bounding_box()
        self.page.mouse.click(frame["x"] + frame["width"] - 20, line["y"] + line["height"] - 5)
        self.page.keyboard.press("End")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def field(self, label):
        return self.page.get_by_role("tabpanel").get_by_label(label, exact=True)

    def choose(self, label, option):
        self.field(label).select_option(label=option)

    def block(self, block_id):
        return self.page.locator(f'.blocklySvg [data-id="{block_id}"]')

    def dimmed(self):
        return set(
            self.page.locator(".usher-dim").evaluate_all("all => all.map(b => b.dataset.id)")
        )

    def retype(self, old, new):
        self.page.locator(".blocklySvg").get_by_text(old, exact=True).click()
        self.page.locator(".blocklyHtmlInput").fill(new)
        self.page.keyboard.press("Enter")

    def drag(self, category, words, onto, socket=None):
        """Takes a block from the toolbox to a socket of `onto`, or below it, and returns it."""
        page, mouse = self.page, self.page.mouse
        page.get_by_role("treeitem", name=category).click()
        block = page.locator(".blocklyToolboxFlyout .blocklyBlock", has_text=words).first
        start, end = block.evaluate(CONNECTION, "own"), onto.evaluate(CONNECTION, socket)
        mouse.move(start["x"] + 14, start["y"] + 9)
        mouse.down()
        # By way of empty canvas: the preview of another connection would push the target aside.
        mouse.move(700, 620)
        page.evaluate("Blockly.renderManagement.finishQueuedRenders()")
        mouse.move(end["x"] + 14, end["y"] + 9)
        mouse.up()
        return self.block(page.evaluate("Blockly.getSelected().id"))

    def import_file(self, content, name="mine.json"):
        content = content if isinstance(content, bytes) else content.encode()
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.locator("#file").set_input_files(file)

    def export(self):
        with self.page.expect_download() as download:
            self.press("Export")
        return Path(download.value.path()).read_text()

    def blockly_state(self):
        save = "JSON.stringify(Blockly.serialization.workspaces.save(Blockly.getMainWorkspace()))"
        return json.loads(self.page.evaluate(save))
