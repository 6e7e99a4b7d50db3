"""Habits of people who type Python, which the compiler never has."""

import pytest

from codegen import CompileError
from codegen.convert import convert
from codegen.files import load_file
from handlers.runtime import RunError, run_program
from tests.codegen.convert.cpython import in_blocks, in_cpython
from tests.codegen.convert.test_ticket import CONTRACT, handler, written

LOUD = "def f(n):\n    print('f', n)\n    return n\n"


@pytest.mark.parametrize(
    "python",
    [
        "from __future__ import annotations\ndef f(n: Later):\n    print(n)\nf(1)",
        f"{LOUD}print(0 < f(1) < 9, 9 < f(1) < f(2), 0 < f(1) < f(2) < f(0) < f(5))",
        f"{LOUD}keep = middle = 1\nprint(1 <= (0 < f(keep) < 2) < 3, 0 < f(2) in (2, 3), middle)",
        f"{LOUD}def r(n):\n    return n and int(0 <= r(n - 1) < f(n) < 9)\nprint(r(3))",
        "xs = [1, 2, 3]\nwhile xs and 1 < xs.pop() < 9:\n    print(xs)",
        "DAYS = ('a', 'b')\nfor d in DAYS:\n    print(d in DAYS, DAYS[-1], '-'.join(DAYS))",
        "ROWS = [('a', 1), ('b', 2)]\nfor name, n in ROWS:\n    print(name * n)",
        "def f(n):\n    if n:\n        return 1\nprint(f(0), f(1))",
        "SEP = ', '\nprint(1, [2], 'c', sep=SEP)\nprint(1, 2, sep=SEP + '|')\nprint(sep=SEP)",
        "xs = [1, 'a', [2.0], None]\nprint(*xs)\nprint(*xs, sep='')\nprint(*[])\nprint(*'ab')",
        "s = 'ab'\nprint(*s, sep='-')\nprint(*range(3))\nprint(*reversed(s))\nprint(*(1, 2))",
        "for n in range(3):\n    print(n, end=' ')\nprint()\nprint([1], 2, sep='', end='')",
        "E = '!'\nfor n in (1, 2):\n    print(*'ab', end=E if n > 1 else ', ')\nprint(end='')",
        "def f():\n    while True:\n        break\nprint(f())",
        "def f(n):\n    if n:\n        return 1\n    else:\n        return 2\nprint(f(0))",
    ],
)
def test_it_means_what_it_does_to_cpython_and_brings_no_warning(python):
    assert in_blocks(python) == in_cpython(python)
    assert convert(python).warnings == ()


@pytest.mark.parametrize(
    "use",
    [
        "print(pair)",
        "print(pair[:1])",
        "print(pair == [1, 2])",
        "pair[0] = 5",
        "pair += [3]",
        "def len(x):\n    return x\nprint(len(pair))",
    ],
)
def test_a_tuple_that_could_be_told_from_a_list_is_refused(use):
    with pytest.raises(CompileError, match="cannot keep a tuple"):
        convert(f"pair = (1, 2)\nprint(1 in pair)\n{use}")


def test_a_name_may_be_joined_from_constants():
    body = "await ticket.attempt(START + 'ch')\nawait ticket.attempt(f'{WHOLE}')"
    found = written(body, "START = 'tou'\nWHOLE = START + 'ch'")
    assert found.count('await ticket.attempt("touch")') == 2


def test_constants_in_a_ring_are_no_name():
    with pytest.raises(CompileError, match="fixed text"):
        written("await ticket.attempt(A)", "A = B + B\nB = A + A")


def test_a_choice_of_names_becomes_an_if():
    found = written("await ticket.attempt('touch' if ticket.refusal else 'finish')")
    assert found.splitlines() == [
        "if ticket.refusal:",
        '    await ticket.attempt("touch")',
        "else:",
        '    await ticket.attempt("finish")',
    ]


@pytest.mark.parametrize(
    ("constant", "test"),
    [("'lockd'", "ticket.refusal == CODE"), ("('', 'lockd')", "code not in CODE")],
)
def test_a_misspelt_refusal_in_a_constant_is_told_there(constant, test):
    body = f"await ticket.attempt('touch')\ncode = ticket.refusal\nif {test}:\n    ticket.log(code)"
    python = handler(f"{body}\nticket.defer(1)", f"CODE = {constant}")
    (found,) = convert(python, CONTRACT).warnings
    assert (found.line, found.message) == (2, 'The refusal code is never "lockd".')


def test_an_error_in_a_run_calls_none_by_its_name(tmp_path):
    (path := tmp_path / "sum.py").write_text("n = None\nprint(n + 1)")
    with pytest.raises(RunError, match="line 2: It cannot work with None and a number"):
        run_program(load_file(path).compiled, print)


def test_a_line_with_one_fault_twice_is_reported_once():
    with pytest.raises(CompileError) as raised:
        convert(handler("ticket.log(ticket.now - ticket.now)"), CONTRACT)
    assert len(raised.value.diagnostics) == 2
    assert len(raised.value.report("a.py").splitlines()) == 1
