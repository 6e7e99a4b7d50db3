"""Runs Python both as it is and as blocks."""

import contextlib
import io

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
