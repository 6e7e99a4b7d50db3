"""The examples of docs/python.md convert, and do what the page says."""

import ast
import re
from pathlib import Path

import pytest

from codegen import CompileError
from codegen.convert import convert
from tests.codegen.build import output
from tickets.declaring.registry import contract

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r'(?ms)^```python title="(.+?)"\n(.*?)^```', PAGE))
GIVEN = 'items = [10, 20, 30]\nn = 1\ntext = "it\'s"\n'


def rows(heading):
    """The code in the first two cells of each row of a table."""
    table = re.search(rf"(?m)^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", PAGE)[1]
    return [
        [re.findall("`(.+?)`", cell) for cell in row.split(" | ")[:2]] for row in table.splitlines()
    ]


def assert_prints_as_cpython(python, capsys):
    exec(python, {})
    assert output(convert(python).text) == capsys.readouterr().out


def test_the_handler_converts_with_no_warning():
    converted = convert(FILES["declined.py"], contract())
    assert (converted.compiled.queue, converted.warnings) == ("service_request:DECLINED", ())


def test_the_program_prints_what_cpython_prints(capsys):
    assert_prints_as_cpython(FILES["subset.py"], capsys)


@pytest.mark.parametrize(("refused", "instead"), rows("Refused"), ids=lambda cell: cell[0])
def test_what_is_refused_has_a_way_out(refused, instead, capsys):
    for line in refused:
        with pytest.raises(CompileError, match="line 4: "):
            convert(GIVEN + line)
    assert_prints_as_cpython(f"{GIVEN}{instead[0]}\nprint(items, n, text)", capsys)


@pytest.mark.parametrize(("expressions", "gives"), rows("Python"), ids=lambda cell: cell[0])
def test_each_difference_gives_pythons_value(expressions, gives):
    for each in expressions:
        printed = output(convert(f"{GIVEN}print({each})").text)
        assert printed == f"{ast.literal_eval(gives[0])}\n"
