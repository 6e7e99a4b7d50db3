"""Statements and names mean in blocks what they mean to CPython."""

import pytest

from codegen import CompileError
from codegen.convert import convert
from handlers.runtime.errors import RunError
from tests.codegen.convert.cpython import in_blocks, in_cpython, written

UNCHANGED = [
    "for i in range(3):\n    pass\nfor i in range(5, 5):\n    print(0)\nprint(i)",
    "for i in range(0, 3):\n    print(i)\nfor i in range(4, 3, -1):\n    print(i)",
    "n = -2\nfor i in range(9, n, n):\n    print(i)\nfor _ in range(n):\n    print(0)",
    "for _ in range(2):\n    for _ in range(int(2.5)):\n        print(1)",
    "RATE = 2\nprint(RATE)\n_ = RATE + 1",
    "n = 7\nn += 1\nprint(n)\nm = 7\nm -= 1\nm *= 3\nm //= 4\nm **= 2\nm %= 7\nm /= 2\nprint(m)",
    'xs = [1]\nys = xs\nxs += [2]\nxs *= 2\nxs += "ab"\nprint(ys)',
    's = "a"\nt = s\ns += "b"\nprint(t + s)',
    "xs = [1, 2]\nxs[0] += 5\nprint(xs)",
    "xs = [1]\nfor x in xs:\n    if x < 3:\n        xs.append(x + 1)\nprint(xs)",
    "n = 0\nwhile True:\n    n += 1\n    if n < 2:\n        continue\n    break\nprint(n)",
    "if 1 > 2:\n    pass\nelse:\n    if 2 > 3:\n        pass\n    elif 3:\n        print(1)",
    "def f():\n    t = 2\n    return t\n\n\nt = 1\nf()\nprint(f() + t)",
    "def f():\n    global t\n    t = 2\n\n\nf()\nprint(t)",
    "def fee(days):\n    return days * RATE\n\n\nRATE = 2\nprint(fee(3))",
    "def fib(n):\n    if n < 2:\n        return n\n    a = fib(n - 1)\n    b = fib(n - 2)\n"
    "    return a + b\n\n\nprint(fib(9))",
    "def f(x):\n    for i in range(x):\n        if i:\n            print(i)\n            return\n"
    "    return 5\n\n\nprint([f(1), f(3)])",
    "def f():\n    return None\n\n\nprint(f())",
]
RESPELT = [
    "a = b = []\na.append(1)\nprint(a, b, sep='-')\nprint()",
    "xs = [0, 0]\ni = xs[i] = 1\nprint(xs)",
    "a, b = 0, 1\nfor _ in range(5):\n    a, b = b, a + b\nprint(a, b)",
    "xs = [3, 1, 2]\ni = 0\ni, xs[i] = 2, 9\nxs[0], xs[1] = xs[1], xs[0]\nprint(xs)",
    "a, a = 1, 2\n(b, c), d = (a, 3), 4\nprint(a, b, c, d)",
    "xs = [1, 2]\nprint(xs, xs.pop(), sep='')\nprint(2.0, None, True, ['a'], 1e22)",
    "N = 3\ndef f(a, b=N, *, c=-1):\n    print(a, b, c)\nf(1)\nf(b=3, a=N + 1)\nf(5, c=None)",
    "x: int = 1\ny: list[str]\ndef f(a: int) -> str:\n    'Says.'\n    ...\nprint(x, f(1))",
    "def main():\n    print(1)\nif __name__ == '__main__':\n    main()",
    "def len(x):\n    return 0\nsum = 2\nprint(not len([1]), sum, max(sum, 1))",
    "def f(list, max=2):\n    return list * max\nprint(f(max=3, list=2), max(1, 2), list('a'))",
    "_x = 1\nx = 2\n__add = 3\nl = 4\nticket = 5\nprint(_x + x + __add + l + ticket)",
    "for _ in range(2):\n    print(_)",
    "def f():\n    for _ in [1, 2]:\n        print(0)\nf()",
    "for c in 'ab':\n    for n in (1, 2):\n        print(c, n)",
    "for i, x in enumerate(['a', 'b'], start=1):\n    i += 5\n    print(i, x)\nprint(i)",
    "for a, b in zip([1, 2, 3], 'xy'):\n    if a == 1:\n        continue\n    print(a, b)",
    "for x in reversed([1, 2]):\n    print(x)\nfor i in reversed(range(1, 4)):\n    print(i)",
    "xs = [1, 2, 3]\nfor x in reversed(xs):\n    xs[0] = 7\n    print(x)",
    "for n in [2, 9]:\n    for d in range(2, n):\n        if n % d == 0:\n            break\n"
    "    else:\n        print(n)",
    "n = 0\nwhile n < 2:\n    n += 1\nelse:\n    print(n)",
    "best = None\n\nfor x in [1]:\n    if best is None:\n        best = x\nprint(best)",
    "n = None\n\nn = 1\nn += 1\nprint(n)",
    "def odd(n):\n    return n > 0 and even(n - 1)\ndef even(n):\n    return n == 0 or odd(n - 1)\n"
    "print(odd(7))",
    "def ends(xs):\n    return xs[0], xs[-1]\na, b = ends('xyz')\nprint(a, b)",
    "q = -7\nq, r = divmod(q, 2)\nprint(q, r)",
    "for n, c in zip(range(5), 'ab'):\n    print(n, c)",
    "for n in reversed(range(0, 8, 3)):\n    print(n)",
    "a, _, b = 'x y z'.split()\nprint(a, b)",
    "for name, price in [('a', 1), ('b', 2)]:\n    print(name, price)",
    "for i, (a, b) in enumerate([(1, 2), 'xy']):\n    print(i, a, b)",
    "xs = [1, 2]\nxs[1], xs[0] = xs\nprint(xs)",
    "def f():\n    global sum\n    sum = 1\nf()\nprint(sum)",
]


@pytest.mark.parametrize("python", UNCHANGED + RESPELT)
def test_a_program_prints_what_cpython_prints(python):
    assert in_blocks(python) == in_cpython(python)


@pytest.mark.parametrize("python", UNCHANGED)
def test_it_comes_back_as_it_was_typed(python):
    assert written(python) == python


def test_blocklys_own_blocks_are_used_where_they_are_exact():
    python = (
        "def f(x):\n    if x:\n        return 1\n    return 2\n"
        "n = 0\nfor i in range(1, 4):\n    n += i\nfor _ in range(3):\n    print(f(n))"
    )
    types = {node.type for node in convert(python).compiled.analysis.workspace.nodes()}
    assert {"procedures_ifreturn", "controls_for", "math_change", "controls_repeat_ext"} <= types
    assert not [each for each in types if each.startswith("usher_")]


@pytest.mark.parametrize("start", ["0", "3 * 86400", "None", '"a"'])
@pytest.mark.parametrize("last", ["", "\nx += 2"])
def test_both_ways_of_writing_change_by_come_back(start, last):
    python = f"x = {start}\nx = ops.number_or_zero(x) + 1{last}"
    assert written(f"from handlers.runtime import ops\n{python}").endswith(f"\n{python}")


def test_three_hundred_branches_convert():
    branches = "".join(f"elif n == {n}:\n    print({n})\n" for n in range(1, 300))
    assert in_blocks(f"n = 299\nif n == 0:\n    pass\n{branches}") == "299\n"


@pytest.mark.parametrize(
    "python",
    [
        "if 1 > 2:\n    x = 1\nprint(x)",
        "for x in []:\n    pass\nprint(x)",
        "def f():\n    print(x)\nf()\nx = 1",
        "x = 1\ndef f(a):\n    if a:\n        x = 2\n    print(x)\nf(0)",
        "for i in range(2):\n    x += 1",
    ],
)
def test_a_variable_with_no_value_is_an_error_and_not_null(python):
    with pytest.raises(NameError):
        in_cpython(python)
    with pytest.raises(RunError, match='"x" has no value yet'):
        in_blocks(python)


@pytest.mark.parametrize(
    "python",
    [
        "a, b = 'xyz'",
        "n = 2.5\nfor _ in range(n):\n    pass",
        "n = None\nn += 1",
        "n = 1\nn += 'a'",
    ],
)
def test_what_fails_in_cpython_fails_in_blocks(python):
    with pytest.raises((TypeError, ValueError)):
        in_cpython(python)
    with pytest.raises(RunError):
        in_blocks(python)


@pytest.mark.parametrize(
    ("python", "words"),
    [
        ("total = 1\nprint(totl)  # here", 'Did you mean "total"'),
        ("pritn(1)  # here", 'Did you mean "print"'),
        ("print(x)  # here\nx = 1", "no value yet"),
        ("x: int\ndef f():\n    print(x)  # here\nf()", "no value yet"),
        ("x = 1\ndef f():\n    x += 1  # here\nf()", "no value yet"),
        ("f()  # here\ndef f():\n    pass", "before it is defined"),
        ("def f():\n    g()\nf()  # here\ndef g():\n    pass", 'needs "g"'),
        ("def f():\n    pass\ndef f():  # here\n    pass", "two things"),
        ("def f():\n    pass\nf = 1  # here", "two things"),
        ("def f():\n    pass\ng = f  # here", "not a value"),
        ("sum = 1\nprint(sum([1]))  # here", '"sum" is a variable'),
        ("def f(a):\n    pass\nf()  # here", 'no "a"'),
        ("def f(a):\n    pass\nf(1, 2)  # here", "takes 1"),
        ("def f(a):\n    pass\nf(1, a=2)  # here", "twice"),
        ("def f(rate):\n    pass\nf(rat=2)  # here", 'Did you mean "rate"'),
        ("def f(a, b):\n    pass\nx = [1]\nf(b=x.pop(), a=len(x))  # here", "order: a, b"),
        ("def f(a=[]):  # here\n    pass", "A default"),
        ("N = 1\ndef f(a=N):  # here\n    pass\nN = 2", "A default"),
        ("def f(*a):  # here\n    pass", "pass a list"),
        ("def f():\n    def g():  # here\n        pass\n    g()", "top of the file"),
        ("def f():\n    yield 1  # here", "generators"),
        ("@print  # here\ndef f():\n    pass", "decorators"),
        ("async def f():  # here\n    pass", "Only a handler"),
        ("class A:  # here\n    n = 0\nprint(A())", "classes"),
        ("try:  # here\n    pass\nexcept ValueError:\n    pass", "catch"),
        ("raise ValueError  # here", "raise"),
        ("assert 1  # here", "assert"),
        ("x = 1\ndel x  # here", "del"),
        ("match 1:  # here\n    case 1:\n        pass", "elif"),
        ("x = 1\nx |= 2  # here", "bits"),
        ("a, *b = [1, 2]  # here", "slices"),
        ("def f():\n    return 1, 2  # here\nprint(f())", "list"),
        ("a, b = 1, 2, 3  # here", "2 targets for 3"),
        ("return  # here", "outside function"),
        ("break  # here", "outside loop"),
        ("for i in range(1, 2, 0):  # here\n    pass", "step of 0"),
        ("xs = [1]\nprint(xs, end='a' if xs.pop() else '')  # here", "a choice between"),
        ("for s in ['-', None]:\n    print(1, 2, sep=s)  # here", "a constant"),
        ("print(1, file=None)  # here", "Leave it out"),
        ("import os  # here", "import os"),
        ("from math import pi  # here\nprint(pi)", "import math"),
        ("print(math.pi)  # here", "not imported"),
        ("print(math.pi)  # here\nimport math", "not imported"),
    ],
)
def test_a_refusal_is_told_once_at_its_line(python, words):
    with pytest.raises(CompileError) as raised:
        convert(python)
    [error] = [each for each in raised.value.diagnostics if each.severity == "error"]
    assert python.splitlines()[error.line - 1].endswith("# here")
    assert words in str(error)
