"""Python as people save, paste and break it, and the limits on it."""

import pytest

from codegen import CompileError, compile_workspace, limits
from codegen.changes import changes
from codegen.convert import convert, python_text
from tests.codegen import build

CLEAN = '# Café\nif 1 < 2:\n    print("é")  # why\n'


def errors(python):
    with pytest.raises(CompileError) as caught:
        convert(python_text(python) if isinstance(python, bytes) else python)
    return [str(each) for each in caught.value.diagnostics]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("    ", "\t"),
        CLEAN.replace("\n", "  \n").rstrip(),
        f"\f\n{CLEAN}\f\n  ",
    ],
)
def test_how_it_is_saved_makes_no_difference(text):
    assert convert(text).text == convert(python_text(text.encode())).text == convert(CLEAN).text


def test_a_file_may_name_its_encoding():
    data = f"# coding: cp1252\n{CLEAN}".encode("cp1252")
    assert convert(python_text(data)).text == convert(CLEAN).text


CASES = {
    "cp1252": (f"\n\n{CLEAN}".encode("cp1252"), 3, "Save it as UTF-8"),
    "UTF-16": (CLEAN.encode("utf-16"), 1, "Save it as UTF-8"),
    "no text encoding": (b"# coding: hex\n", 1, "Save it as UTF-8"),
    "NUL": ("x = 1\nx = '\0'", 2, r"character \x00"),
    "half a pair": ("x = 1\nx = '\ud800'", 2, r"character \ud800"),
    "fence": (f"```python\n{CLEAN}```", 1, "Markdown fence"),
    "curly quotes": ("x = 1\nprint(\u201ca\u201d)", 2, "straight quotes"),
    "hard spaces": ("if 1:\n\u00a0 x = 1", 2, "spaces of this line"),
    "tabs and spaces": ("if 1:\n\tx = 1\n        x = 2", 3, "spaces alone"),
    "repeated argument": ("\ndef f(a, a):\n    pass", 2, "duplicate argument"),
    "nonlocal": ("def f():\n    nonlocal a", 2, "no binding for nonlocal"),
    "await": ("def f():\n    await f()", 2, "async def"),
    "brackets": ("\nx = " + "[" * 100_000, 2, "nested too deeply"),
    "signs": ("x = [1, 2]\nx = " + "-" * 10_000 + "1\nx = 2", 2, "nested too deeply"),
    "sum of 200": ("\nx = 1" + " + x" * 200, 2, "nested too deeply"),
    "sum of 800": ("\nx = 1" + " + x" * 800, 2, "nested too deeply"),
    "sum of 2,000": ("\nx = 1" + " + x" * 2_000, 2, "nested too deeply"),
    "sum of 10,000": ("\nx = 1" + " + x" * 10_000 + "\nx = 2", 2, "nested too deeply"),
    "elif": ("if x: pass\n" + "elif x: pass\n" * 5_000 + "x = 1 + 2", 5_001, "nested too deeply"),
    "digits": ("\nx = " + "9" * 5_000, 2, "too long"),
    "hexadecimal digits": ("\nx = 0x" + "f" * 5_000, 2, "too long"),
    "items": ("\nx = [" + "1," * (limits.MAX_ITEMS + 1) + "]", 2, "10,000 items"),
    "fields": ("\nx = f'" + "{x}" * (limits.MAX_ITEMS + 1) + "'", 2, "10,000 items"),
    "lines": ("x = 1\n" * 1_000_000, 50_001, "50,000 blocks"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_file_that_cannot_be_read_is_refused_at_a_line_with_the_cause(case):
    python, line, cause = CASES[case]
    told = errors(python)[0]
    assert told.startswith(f"line {line}: ") and cause in told


def test_a_file_is_no_larger_than_a_workspace():
    for python in ("#" * (limits.MAX_BYTES + 1), b"#" * (limits.MAX_BYTES + 1)):
        assert errors(python) == ["The file is larger than the limit of 10 MiB."]


def test_the_block_that_is_one_too_many_is_named(monkeypatch):
    monkeypatch.setattr("codegen.convert.converter.MAX_BLOCKS", 10)
    convert("print(1)\n" * 5)
    assert errors("print(1)\n" * 9)[0].startswith("line 6: The file needs more than")


def test_empty_sockets_are_no_blocks_on_the_way_back_either(monkeypatch):
    monkeypatch.setattr("codegen.convert.converter.MAX_BLOCKS", 10)
    empty = build.block("lists_create_with", state={"itemCount": 20})
    python = compile_workspace(build.program(build.say(empty))).python
    assert convert(python).compiled.python == python


def test_errors_come_in_the_order_of_the_file_and_stop_after_a_hundred():
    told = errors("print(lambda: 1)\ndef f():\n    print(lambda: 1)\n" + "print(lambda: 1)\n" * 999)
    assert [each.partition(":")[0] for each in told[:3]] == ["line 1", "line 3", "line 4"]
    assert len(told) == 101 and told[-1].endswith("There are more errors from here on.")


def test_columns_count_characters():
    assert (1, 11) in convert('print(["😀",7])').places.values()


def test_ids_stay_when_lines_are_added_above():
    python = "x = 1\n{}\nif x < 2:\n    print(x)\n    print(x)\n"
    before, after = convert(python.format("")), convert(python.format("if x < 5: print(x)"))
    assert len(before.places) == before.text.count('"type"')
    assert before.places.items() < after.places.items()
    assert {each.kind for each in changes(before.text, after.text)} == {"added"}


def test_the_rules_that_generated_python_excuses_stay_until_its_code_changes():
    is_positive = build.block("math_number_property", {"PROPERTY": "POSITIVE"}, NUMBER_TO_CHECK=7)
    python = compile_workspace(build.program(build.say(is_positive))).python
    converted = convert(python)
    assert converted.compiled.python == python and "SIM300" not in python
    assert "SIM300" in compile_workspace(converted.text.replace('"NUM": 7', '"NUM": 8')).python
