import json
from random import Random

import pytest

from codegen import CompileError, compile_workspace, limits, read_workspace
from codegen.reading import decode
from tests.codegen.build import (
    block,
    errors,
    get,
    long_stack,
    output,
    program,
    say,
    stack,
    workspace,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_reads_the_same_however_windows_saved_it(tmp_path, encoding):
    text = json.dumps(json.loads(program(say("né 总"))), ensure_ascii=False, indent="\t")
    (tmp_path / "w.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert output(read_workspace(tmp_path / "w.json")) == "né 总\n"


def test_a_file_in_a_legacy_encoding_is_refused_with_its_line(tmp_path):
    (tmp_path / "w.json").write_bytes('{\n"a": "né"}'.encode("cp1252"))
    with pytest.raises(CompileError, match=r"Line 2 is not valid UTF-8\. Save the file as UTF-8"):
        read_workspace(tmp_path / "w.json")


def test_the_reader_accepts_and_refuses_what_json_does():
    random = Random(0)
    whole = '{"a": [1, {"b": []}, {}], "c": "d"} '
    for _ in range(3000):
        at = random.randrange(len(whole))
        text = whole[:at] + random.choice(["", *'{}[],:" 1']) + whole[at + random.randrange(3) :]
        try:
            expected = json.loads(text)
        except ValueError:
            with pytest.raises(CompileError, match="not valid JSON"):
                decode(text)
        else:
            assert decode(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "empty"),
        ('<xml xmlns="https://developers.google.com/blockly/xml"/>', "older format"),
        ('{"blocks":\n {,}}', "line 2, column 3"),
        ("```json\n{}\n```", "Markdown fence"),
        ("// mine\n{}", "cannot have comments"),
        ('{"blocks": {},\n}', "Remove the comma"),
        ('{"blocks": {', "cut short"),
        ("[]", "not a Blockly workspace"),
        ('{"blocks": []}', "not a Blockly workspace"),
        ('{"type": "text_print"}', "looks like one block"),
        ('{"variables": [{"name": "a", "id": "1"}, {"name": "b", "id": "1"}]}', "share one id"),
        (program(say(block("math_number", {"NUM": None}))), "saved as null"),
        (program(say(block("math_number", {"NUM": "1,5"}))), '"1,5" is not a number'),
        (program(block("text_print", TXET="a")), 'no input "TXET". Did you mean "TEXT"?'),
        (program(say(block("logic_boolean", {"BOOL": "true"}))), 'Did you mean "TRUE"?'),
        (program(say(say(1))), "gives no value"),
        (program(say(1), get("a")), "cannot be in a stack"),
        (program(say(block("text_prompt_ext"))), "Nobody is there"),
        (program(say(block("colour_picker"))), "no colour blocks"),
        (program(block("controls_if", state='<mutation else="1"/>', ELSE=say(1))), "is XML"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_cannot_be_read_says_why(text, message):
    assert message in str(errors(text)[0])


def test_input_past_a_limit_is_refused():
    assert "limit of 10 MiB" in errors(" " * (limits.MAX_BYTES + 1))[0].message
    assert "nests deeper" in errors("[" * 10**6)[0].message
    assert "50,000 blocks" in errors(workspace(*[{"type": "logic_null"}] * 50_001))[0].message
    wide = block("lists_create_with", state={"itemCount": 10**9})
    assert "0 to 10,000" in errors(workspace(wide))[0].message
    wide = block("lists_create_with", state={"itemCount": 10_000})
    assert "200,000 sockets" in errors(workspace(*[wide] * 21))[0].message


def test_an_empty_workspace_does_nothing():
    assert output("{}") == ""
    assert "does nothing" in compile_workspace('{"name": "x"}').warnings[0].message


def test_a_misspelt_field_is_a_warning_but_a_field_from_a_plugin_is_not():
    [warning] = compile_workspace(program(say(block("math_number", {"num": 5})))).warnings
    assert 'Its field "num" is ignored' in warning.message
    assert '"NUM"' in warning.suggestion
    assert not compile_workspace(program(say(block("text", {"TEXT": "a", "MORE": 1})))).warnings


def test_the_multiline_text_of_older_versions_is_text():
    assert output(program(say(block("text_multiline", {"TEXT": "a\nb"})))) == "a\nb\n"


def test_a_stack_of_2000_statements_compiles_and_runs():
    assert output(long_stack(2000)) == "2000\n"


def test_stacks_run_from_the_top_along_a_leaning_line():
    places = {"c": (1000, 0), "a": (0, 10), "b": (0, 50)}
    text = workspace(*[{**say(name), "x": x, "y": y} for name, (x, y) in places.items()])
    assert output(text) == "a\nb\nc\n"


def test_a_disabled_block_is_skipped_and_still_hides_its_shadow():
    off = {"disabledReasons": ["MANUALLY_DISABLED"]}
    socket = {"shadow": block("text", {"TEXT": "shadow"})}
    shadowed = {"type": "text_print", "inputs": {"TEXT": socket}}
    hidden = {"type": "text_print", "inputs": {"TEXT": {**socket, "block": {**get("a"), **off}}}}
    unknown = {"type": "from_a_plugin", "enabled": False}
    assert output(workspace(stack({**say(1), **off}, unknown, shadowed, hidden))) == "shadow\n\n"
