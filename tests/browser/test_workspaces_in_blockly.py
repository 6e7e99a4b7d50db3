"""What the compiler reads is what real Blockly loads and saves."""

from pathlib import Path

import pytest

import tickets
from blocks.catalogue import definitions
from codegen import compile_workspace
from tickets import registry
from tickets.shipped import shipped_workspaces

BLOCKLY = Path(tickets.__file__).parent / "static/usher/vendor/blockly"
ORIGIN = "http://localhost"
PAGE = """<!doctype html>
<div id="editor" style="width: 1200px; height: 700px"></div>
<script src="/blockly_compressed.js"></script>
<script src="/blocks_compressed.js"></script>
<script src="/msg/en.js"></script>"""
LOAD_AND_SAVE = """([definitions, text]) => {
    Blockly.common.defineBlocksWithJsonArray(definitions);
    const workspace = Blockly.inject("editor", {media: "/media/", sounds: false});
    Blockly.serialization.workspaces.load(JSON.parse(text), workspace);
    return JSON.stringify(Blockly.serialization.workspaces.save(workspace));
}"""


def serve(route):
    """Answers every request of the page, so that none leaves the browser."""
    if name := route.request.url.removeprefix(f"{ORIGIN}/"):
        route.fulfill(path=BLOCKLY / name)
    else:
        route.fulfill(body=PAGE, content_type="text/html; charset=utf-8")


@pytest.mark.parametrize("shipped", shipped_workspaces(), ids=lambda each: each.name)
def test_a_shipped_workspace_saved_by_blockly_compiles_to_the_committed_bytes(chromium, shipped):
    contract, text = registry.contract(), shipped.path.read_text()
    blocks = definitions(contract, compile_workspace(text, contract).queue)

    page, complaints = chromium.new_page(), []
    # Blockly only warns of an unknown field or dropdown value, and then drops it.
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.route("**/*", serve)
    page.goto(f"{ORIGIN}/")
    saved = page.evaluate(LOAD_AND_SAVE, [blocks, text])

    assert complaints == []
    assert compile_workspace(saved, contract).python.encode() == shipped.generated.read_bytes()
