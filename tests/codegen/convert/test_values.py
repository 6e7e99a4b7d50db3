"""Expressions mean in blocks what they mean to CPython, and get standard blocks where they can."""

import pytest

from codegen import CompileError, compile_workspace
from codegen.convert import convert
from tests.codegen import build
from tests.codegen.convert.cpython import in_blocks, in_cpython, written

START = """import math
n = 7
word = "Hello"
xs = [3, 1, 2]
def same(value):
    return value
def grow():
    xs.append(9)
    return len(xs)
"""
HANDLER = f'QUEUE = "{build.QUEUE}"\nasync def handle(ticket):\n'


def blocks(python):
    """The types of the blocks in the last line."""
    converted = convert(python)
    last = python.count("\n") + 1
    nodes = converted.compiled.analysis.workspace.nodes()
    return [each.type for each in nodes if converted.places[each.id][0] == last]


def in_a_handler(*lines):
    return convert(HANDLER + "".join(f"    {line}\n" for line in lines), build.CONTRACT)


@pytest.mark.parametrize(
    "values",
    [
        "2.0, -0.0, 1e20, 1e21, 1e-7, 1e999, -0, +3, -True, 0x10, 9007199254740993, 10**20 + 1",
        "100000000000000000000, 1000000000000000000000, 123456789012345678901234567890",
        "-2**2, (-2)**2, 2**-1, 2 ** -1, -7 % 3, 7 % -3, 6 / 3, n - (1 - 2), round(2.5)",
        "n % 2 == 0, n % 2 == 1, -n % 7 == 0, True % 2 == 1, (n > 1) + (n > 2), -(n > 1)",
        "math.sqrt(2), math.floor(-2.5), math.pow(10, 2), math.sin(30 / 180.0 * math.pi), math.inf",
        "1 < n < 9, 1 < n > 9, 1 < n + 1 <= 8 != 9, 0 < len(xs) < 4, 9 < n < grow(), 1 in xs != []",
        "n and word, 0 or word, '' or 0 or None, not n, not xs, n > 1 and n, (word or 'x').upper()",
        "1 if xs else 2, 1 if word.strip() else 2, ('a' if n else 'b') + 'c', 1 if n % 2 else 0",
        "-(n > 1 if n else 2.5), math.floor(True if xs else 0.5), math.sqrt(n > 1)",
        "n is None, n == None, None is not n, 'a' == 1, True == 1, [] != ''",
        "word + word, xs + xs, word * 2, 2 * xs, [0] * 3, [0] * n, [0] * len(xs), [0] * int('2')",
        "(word + word).upper(), (same('a') + same('b')).upper(), len(same(xs) * 2), [0] * -1",
        "f'{n} {{x}}', f'', f'{n + 1}!', f'{word!s}' 'a' \"b\", str(n) + str(xs), str(2.0)",
        "f'{xs} {grow()} {xs}', f'{xs}{xs.pop()}', str(xs) + str(grow())",
        "word[0], word[-1], word[1:3], word[:-1], word[0:2], word[::-1], word[-9:9], 'abc'[1]",
        "xs[1], xs[-2], xs[:], xs[:0], xs[::-1], xs[::-1][0], same(xs)[1:] + xs, (1, 2)[0], xs[-0]",
        "same(word)[1:].upper(), word.upper()[1:][0], word.find('l') + 1, [1, 1].count(1)",
        "max(xs), min(word), max(['a', 'b']).upper(), max(1, 2, 3, 2.5), min('b', 'a', 'c', 'd')",
        "min(max(n, 1), 5), min(max('b', 'a'), 'c') + '!', sum((1, 2)), sum(range(4)), not len('')",
    ],
)
def test_values_print_what_cpython_prints(values):
    python = f"{START}for value in [{values}]:\n    print(value)\n"
    assert in_blocks(python) == in_cpython(python)


@pytest.mark.parametrize(
    "python",
    [
        "xs[0] = 5\nxs[-1] = 6\nxs.insert(-1, 7)\nxs.insert(9, 8)\ndel xs[1]\nxs.pop()\nprint(xs)",
        "print(xs.pop(0), xs.pop(-1), xs)",
        "for letter in word.upper() + 'a':\n    print(letter)",
        "for letter in 'ab' if n else 'c':\n    print(letter)",
        "while len(xs):\n    xs.pop()\nprint(xs)",
        "print(" + " or ".join(f"n == {each}" for each in range(400)) + ")",
    ],
)
def test_statements_print_what_cpython_prints(python):
    assert in_blocks(START + python) == in_cpython(START + python)


@pytest.mark.parametrize(
    "line",
    [
        "x = 2.0 + 9007199254740993",
        "x = str(n) + word",
        "x = word[0:2] + word[::-1]",
        "x = n == None or xs",
        "x = 2**-1 + 2 ** -1",
        "x = xs[ops.position(-n) - 1 : ops.up_to(2)]",
        'x = ops.join("a", word) + ops.join(xs, grow())',
        'x = ops.find_first("", []) + ops.is_divisible(n, -3)',
        "x = sorted(xs, key=ops.numeric, reverse=True)",
        "x = 1\nx = ops.number_or_zero(x) + 1",
        "for x in ops.count(4, 4, 2):\n    pass",
        "x = xs[ops.position(2) - 1]",
        "x = xs[-n:n:-1] + xs[n + 1 : -2]",
        "x = xs[999999999999999999999]",
    ],
)
def test_a_line_comes_back_as_it_was_typed(line):
    assert written(f"from handlers.runtime import ops\n{START}{line}").endswith(f"\n{line}")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("x = n * xs[0]", "math_arithmetic"),
        ("x = same(2) + same(3)", "math_arithmetic"),
        ("x = word + word", "usher_operator"),
        ("x = max(xs)", "math_on_list"),
        ("x = max(word)", "usher_function"),
        ("x = n > 1 or n < 0", "logic_operation"),
        ("x = n or 1", "usher_operator"),
        ("x = 1 if n or word else 2", "logic_operation"),
        ("x = word[0]", "text_charAt"),
        ("x = word[1:]", "text_getSubstring"),
        ("x = xs[1:]", "lists_getSublist"),
        ("x = n % 2 == 0", "math_number_property"),
    ],
)
def test_a_standard_block_is_used_where_its_kinds_are_true(line, expected):
    assert expected in blocks(START + line)


def test_no_check_takes_joined_texts_for_a_number():
    converted = in_a_handler(
        "a = 'a'",
        "both = a + a",
        "if both == 'aa' or max([a]) == 'a':",
        "    ticket.log(both)",
        "ticket.defer(60)",
    )
    assert not converted.warnings


def test_what_a_pass_cannot_change_may_be_the_middle_of_a_comparison():
    python = in_a_handler(
        "ticket.log(0 < ticket.setting('PARCEL_HOLD_SECONDS') < 9)",
        "ticket.log(ticket.entered_plus(1) <= ticket.now < ticket.entered_plus(9))",
    ).compiled.python
    assert python.count("ticket.setting") == python.count("ticket.now") == 2


def test_a_test_block_with_answers_of_another_kind_comes_back_unchanged():
    either = build.block("logic_ternary", IF=True, THEN=True, ELSE=2)
    drawn = compile_workspace(build.program(build.say(build.block("math_single", NUM=either))))
    assert convert(drawn.python).compiled.python == drawn.python


def test_a_change_to_joined_lists_is_not_overlooked():
    python = "a = [1]\nb = a + a\nif b == a:\n    b.pop()\n    if b != a:\n        print(b)"
    assert not convert(python).warnings


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ticket.defer_until(ticket.now + 60)", "This gives a date, which is no number"),
        ("ticket.defer_until(ticket.setting('PARCEL_HOLD_SECONDS') + 60)", "needs a date"),
        ("ticket.defer('a')", "needs a number"),
        ("ticket.log(ticket.now > 5)", "compares a date with a number"),
        ("ticket.log(ticket.field('parcel.size') == 'smal')", "is never"),
        ("ticket.log(ticket.refusal == 1)", "compares text with a number"),
    ],
)
def test_a_real_mistake_is_still_found(line, message):
    with pytest.raises(CompileError, match=f"line 3: .*{message}"):
        in_a_handler(line)


@pytest.mark.parametrize(
    ("value", "instead"),
    [
        ("{'a': 1}", "list of names"),
        ("{1, 2}", "Use a list"),
        ("(1, 2)", "square brackets"),
        ("[x for x in xs]", '"for" loop'),
        ("sum(x for x in xs)", '"for" loop'),
        ("lambda: 1", '"def"'),
        ("(y := 1)", "line above"),
        ("b'a'", "without the b"),
        ("1j", "two variables"),
        ("...", "None"),
        ("[*xs]", "items out"),
        ("max(*xs)", "items out"),
        ("xs[1:, 2]", "square brackets"),
        ("n ^ 2", r"\*\*"),
        ("~n", "-a - 1"),
        ("+n", "Leave it out"),
        ("word.__class__", "attribute"),
        ("math.sqr(2)", "math.sqrt"),
        ("math.tau", "2 \\* math.pi"),
        ("random.gauss(0, 1)", r"random.random\(\)"),
        ("random.randint(n, 1)", "ops.random_integer"),
        ("isinstance(n, int)", r"isinstance\(\).*is None"),
        ("hex(n)", "n:#x"),
        ("id(n)", r"id\(\).*docs/blocks.md"),
        ("(lambda: 1)()", 'with "def"'),
        ("xs[0]()", "only by its name"),
        ("0x" + "f" * 280, "smaller numbers"),
    ],
    ids=lambda each: each[:20],
)
def test_a_refusal_says_what_to_write(value, instead):
    with pytest.raises(CompileError, match=f"^line 11: .*{instead}"):
        convert(f"import random\n{START}y = {value}")


@pytest.mark.parametrize("digits", ["", "-1", "1,5", "1e999", "nan", "exit()", "9" * 310])
def test_an_exact_number_must_be_a_number(digits):
    with pytest.raises(CompileError, match="is not a number"):
        compile_workspace(
            build.program(build.say(build.block("usher_numeral", {"DIGITS": digits})))
        )
