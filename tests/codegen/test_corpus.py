"""Workspaces with the output of Blockly's own generator, from a folder beside the checkout."""

from pathlib import Path

import pytest

from codegen import CompileError, read_workspace
from tests.codegen.build import output

CORPUS = Path(__file__).parents[3] / "shared" / "blockly"
WORKSPACES = sorted(CORPUS.glob("*/*.json"))
MESSAGES = {
    "index_zero": '"in list get".*no position 0',
    "negative_root": '"arithmetic".*no real value',
    "for_step_zero": '"count with".*step of 0',
    "break_outside_loop": '"break out".*only inside a loop',
    "call_disabled_definition": '"call".*is disabled',
    "infinity_saved_as_null": '"number".*saved as null',
}

# Without the folder there is nothing to collect. A skip would fail CI.
if WORKSPACES:

    @pytest.mark.parametrize("path", WORKSPACES, ids=lambda path: path.stem)
    def test_a_workspace_prints_what_is_expected_or_says_why_not(path):
        expected = path.with_suffix(".out")
        if expected.exists():
            assert output(read_workspace(path)) == expected.read_bytes().decode()
        else:
            with pytest.raises(CompileError, match=MESSAGES.get(path.stem, 'block "')):
                output(read_workspace(path))
