"""Statements and names mean in blocks what they mean to CPython."""

import contextlib
import io

import pytest

from codegen.convert import convert
from handlers.runtime.running import run_program

NOTICE = '"""Generated from blocks: change the workspace, not this file."""\n'


def in_cpython(python):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        exec(python, {"__name__": "__main__"})
    return out.getvalue()


def in_blocks(python):
    compiled = convert(python).compiled
    assert convert(compiled.python).compiled.python == compiled.python
    printed = []
    run_program(compiled, printed.append)
    return "".join(printed)


def written(python):
    lines = convert(python).compiled.python.removeprefix(NOTICE).splitlines()
    return "\n".join(each for each in lines if not each.startswith("# ruff")).strip()


@pytest.mark.parametrize(
    "python",
    [
        "a = b = 0\na, b = 1, a\nprint(a, b, sep='-')\nprint()",
        "def f(a, b=2, *, c='x'):\n    print(a, b, c)\nf(1)\nf(b=3, a=4)\nf(5, c=None)",
        "t = 1\ndef f():\n    t = 2\n    return t\nf()\nprint(f(), t)",
        "def f():\n    global t\n    t = 2\nf()\nprint(t)",
        "for i in range(3):\n    pass\nfor i in range(5, 5):\n    print(0)\nprint(i)",
    ],
)
def test_a_program_prints_what_cpython_prints(python):
    assert in_blocks(python) == in_cpython(python)
