"""Writing a workspace's changes into the Python that someone keeps."""

import pytest

from codegen.convert import convert, python_text
from codegen.files import load_python
from codegen.patching import patched
from tickets.declaring.registry import contract

OWN = '''\
"""Return them, or close them in the end."""
from handlers.runtime import Pass

QUEUE = 'service_request:DECLINED'
RECHECK = 7 * 60   # minutes


def wait(ticket: Pass) -> None:
    ticket.reason('waiting')
    ticket.defer(RECHECK)


async def handle(ticket: Pass) -> None:
    # First of all.
    await ticket.attempt(
        'return-declined-to-booked'
    )

    if not ticket.is_due(ticket.entered_plus(77)):  # still time
        wait(ticket)
    else:
        ticket.reason('closing')

        await ticket.require('close-declined')
'''
CLOSE = "        await ticket.require('close-declined')\n"


def patch(tmp_path, wanted, saved=str.encode):
    (path := tmp_path / "declined.py").write_bytes(saved(OWN))
    target = convert(python_text(saved(wanted)), contract()).compiled
    return patched(load_python(path, contract()), target)


@pytest.mark.parametrize(
    "edits",
    [
        {"7 * 60": "9 * 60"},
        {"'waiting'": '"patient"', "77": "78"},
        {"First of all.": "Before all else."},
        {"        ticket.reason('closing')\n": ""},
        {"    ticket.defer(": '    ticket.log("later")\n    ticket.defer('},
        {CLOSE: '        if RECHECK > 1:\n            await ticket.require("close-declined")\n'},
        {"    else:": "    elif RECHECK > 1:\n        ticket.defer(5)\n    else:"},
        {
            "import Pass": "import LongPass, Pass",
            "handle(ticket: Pass)": "handle(ticket: LongPass)",
            CLOSE: f'        ticket.remember("seen", 1)\n{CLOSE}',
        },
    ],
)
def test_only_the_statements_that_differ_are_rewritten(tmp_path, edits):
    wanted = OWN
    for old, new in edits.items():
        wanted = wanted.replace(old, new)
    assert wanted != OWN
    assert patch(tmp_path, wanted) == wanted.encode()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"# coding: cp1252\n{text}".replace("First", "Première").encode("cp1252"),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: text.replace("    ", "  ").encode(),
    ],
)
def test_a_file_stays_as_its_editor_saves_it(tmp_path, saved):
    wanted = OWN.replace(CLOSE, f'        if RECHECK > 1:\n            ticket.log("é")\n{CLOSE}')
    wanted = wanted.replace("'waiting'", '"patient"')
    assert patch(tmp_path, wanted, saved) == saved(wanted)


def test_a_patch_that_would_mean_something_else_is_not_given(tmp_path):
    assert patch(tmp_path, OWN.replace("Return them", "Send them back")) is None
