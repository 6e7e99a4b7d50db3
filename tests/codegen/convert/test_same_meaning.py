"""What converts prints what CPython prints, and fails where CPython fails."""

import ast
import asyncio
import io
import sys
import warnings
from collections import Counter
from contextlib import contextmanager
from functools import partial
from math import inf

import pytest

from codegen import CompileError
from codegen.convert import convert
from handlers.runtime import Handler, RunError, passes, run_pass, run_program
from handlers.runtime.errors import explain
from tests.codegen.build import CONTRACT
from tests.codegen.convert import grammar
from tests.codegen.convert.programs import SHAPES, program, risk
from tests.codegen.convert.tangles import tangle
from tests.handlers.runtime.passes import Script, inputs

TYPED = "<typed>"
BYTES = {int: 80, str: 1000, list: 1000}


class TooBig(BaseException):
    """The program nears the limits of a run, which CPython does not have."""


@contextmanager
def watched(lines):
    """Lists the lines that run, and stops a program that loops or grows without end."""

    def trace(frame, event, _):
        if frame.f_code.co_filename != TYPED:
            return None
        if event == "line":
            lines.append(frame.f_lineno)
        sizes = (sys.getsizeof(v) / BYTES.get(type(v), inf) for v in frame.f_locals.values())
        if len(lines) > 1500 or max(sizes, default=0) > 1:
            raise TooBig
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)


def kind_of_error(code):
    """Blocks count a text that is no number as the wrong type, and CPython as a bad value."""
    return "bad_value" if code == "wrong_type" else code


def assigning_in_order(python):
    """Debian 12's CPython gets `a, a = x, y` wrong in a function. It gets `a, a = [x, y]` right."""
    module = ast.parse(python)
    for each in ast.walk(module):
        match each:
            case ast.Assign([ast.Tuple()], ast.Tuple(items)):
                each.value = ast.copy_location(ast.List(items, ast.Load()), each.value)
    return module


def in_cpython(python, is_handler, lines):
    """What is written, the code of the error if there is one, and when a ticket is next due."""
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        code = compile(assigning_in_order(python), TYPED, "exec")
    out, error, due = io.StringIO(), "", None
    names = {"print": partial(print, file=out)}
    ticket = passes.Pass(inputs(), Script(), {})
    try:
        with watched(lines):
            exec(code, names)
            if is_handler:
                names["handle"](ticket).send(None)
    except passes.PassEnded as end:
        due = end.due_at
    except Exception as failure:
        error = kind_of_error(explain(failure).code)
    return ticket.run_out().log if is_handler else out.getvalue(), error, due


def in_blocks(compiled):
    if compiled.queue:
        record = asyncio.run(run_pass(Handler(compiled), inputs(), Script()))
        error = kind_of_error(record.error_code)
        return record.log, error, None if error else record.due_at
    written, code = [], ""
    try:
        run_program(compiled, written.append)
    except RunError as error:
        code = kind_of_error(error.code)
    return "".join(written), code, None


def compare(python, is_handler):
    """How the program ended, and the lines that ran, once blocks are seen to do the same."""
    lines = []
    try:
        expected = in_cpython(python, is_handler, lines)
        compiled = convert(python, CONTRACT).compiled
    except TooBig:
        return "too big", []
    except CompileError:
        return "refused", []
    assert in_blocks(compiled) == expected, python
    assert convert(compiled.python, CONTRACT).compiled.python == compiled.python, python
    return "failed" if expected[1] else "finished", lines


def test_random_programs_and_handlers_do_what_cpython_does(monkeypatch):
    monkeypatch.setattr(passes, "MAX_LOG_LINES", inf)
    monkeypatch.setattr(passes, "MAX_LOG_CHARACTERS", 10**6)
    endings, tried = Counter(), set()
    for seed in range(36):
        made = program(seed, seed % 3 == 0, tried)
        ending, lines = compare(made.python, made.is_handler)
        endings[ending] += 1
        tried.update(*(made.lines[line - 1][1] for line in lines))
    assert endings["refused"] <= 2 and endings["finished"] >= 18 and endings["failed"], endings
    tables = (*grammar.VALUES.values(), *grammar.PARTS.values(), grammar.STATEMENTS, grammar.LOOPS)
    assert set(SHAPES).union(*tables) - tried == set()


def test_risky_statements_fail_when_they_do_in_cpython():
    endings = Counter(
        compare(risk(f"{form}{n}", form).python, False)[0]
        for form in grammar.RISKS
        for n in range(4)
    )
    assert endings["refused"] <= 2 and min(endings["finished"], endings["failed"]) > 50, endings


def test_a_name_means_what_it_does_in_cpython():
    endings = Counter(compare(tangle(seed, seed % 3 == 0), seed % 3 == 0)[0] for seed in range(60))
    assert endings["refused"] <= 15 and min(endings["finished"], endings["failed"]) > 12, endings


@pytest.mark.parametrize(
    ("statement", "printed"),
    [
        ("seen(None).append(seen(1))", ("None\n", "bad_value", None)),
        ("print(seen([]).find(seen('a')))", ("[]\n", "bad_value", None)),
        ("for a, a in enumerate('x'): print(a)", ("x\n", "", None)),
        (
            "xs = [0, 0]\nfor n, xs[n] in enumerate('ab'): pass\nprint(xs)",
            ("['a', 'b']\n", "", None),
        ),
        ("xs = [0]\nfor xs[0], b in zip([1], xs): print(b)", ("0\n", "", None)),
        ("for a, b in zip([], seen(5)): pass", ("5\n", "bad_value", None)),
        ("for a, b, c, d in zip('a', 'bb', 'c', [1]): print(b)", ("b\n", "", None)),
    ],
)
def test_the_parts_of_a_statement_come_in_pythons_order(statement, printed):
    python = f"def seen(what):\n    print(what)\n    return what\n{statement}\n"
    assert in_blocks(convert(python).compiled) == printed == in_cpython(python, False, [])
