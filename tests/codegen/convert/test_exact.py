"""The blocks that mean exactly what Python means, against CPython."""

import ast
import asyncio
import math

import pytest

from blocks.exact import OPERATIONS
from codegen import CompileError, compile_workspace
from codegen.convert import convert
from codegen.diagrams.words import phrase
from handlers.runtime import Handler, RunError, run_pass
from handlers.runtime.meter import PASS
from handlers.simulation.scenarios.search import explore
from tests.codegen.build import CONTRACT, QUEUE, block, errors, output, program, say
from tests.handlers.runtime.passes import Script, after, inputs

START = """import math

n = 7
f = -2.5
s = " Zoë's bag, 12 "
w = "abc"
xs = [3, 1, 2]
ws = ["b", "a"]
nested = [[1], [2]]
none = None
"""

# Each comes back from its blocks with the same syntax tree.
VERBATIM = """n // 2; -n // 2; f // 2; n // (2 // 1); n * 2 // 3; (-n) ** 2 // 5
n in xs; 3 not in xs; "bag" in s; [1] in nested; w in {"abc", "x"}; 1.0 not in {1}; (n in xs) in xs
n in range(10**12); 2.0 in range(5); (n > 1) is True; 1 is not True; none == None
xs[n - 7]; xs[-n + 6]; w[xs[1]]; xs[True]; xs[1:n]; xs[0:2]; xs[::2]; w[n - 6 :: 2]; xs[2:0:-1]
w[none:none]; abs(f); abs(-n); int(" 12 "); int("1_0"); int(f); int(True); float(" 1e3 ")
float(n); bool(xs); bool(""); str(n)
repr(s); repr(ws); list(w); round(f, 0); round(2.675, 2); round(1250, -2)
min(n, f); max("a", w); max(1, n, 3); sum(nested, []); sum(xs, 10); sorted(ws); sorted(w)
sorted(xs, reverse=True); list(range(3)); list(range(n, 0, -2)); any(xs); all([0, 1]); any("")
ord("ë"); chr(65); math.trunc(f); math.pow(2, 3); math.log(8, 2); math.log2(8); math.isqrt(17)
math.gcd(12, 18); math.hypot(3, 4); math.isclose(f, n); math.sin(1); math.cos(1); math.tan(1)
w.startswith("a"); w.endswith(("x", "c")); w.startswith(("b",)); w.startswith(()); w.isdigit()
"²".isdecimal(); "½".isnumeric(); w.isalpha(); w.isalnum(); s.isspace(); w.isupper(); w.islower()
"ß".casefold(); s.swapcase(); w.capitalize(); s.title()
s.strip(" 2"); s.lstrip(" Z"); s.rstrip(none)
w.removeprefix("a"); w.removesuffix("x"); s.replace(" ", "_", 2); "-4".zfill(4); w.ljust(5)
w.rjust(5, "."); w.center(n, "*"); s.split(); s.split(","); s.split(" ", 2); s.rsplit(none, 1)
"".split(","); s.split(" ", -1); "a\\nb\\r\\n".splitlines(); "-".join(ws); ",".join(w); "".join([])
w.find("c"); w.find("a", 1); s.rfind("x"); w.index("b"); xs.index(2, 1); xs.count(1); xs.copy()
xs.pop(n - 7); f"{f:.2f}"; f"{n:03d} {n * 1000:,}"; f"{w:>10}|{w!r}|{xs!s:^12}"; f"{n / 3:.1%}"
format(n, "") + "x"; format(w.upper() + "!", ">6"); f"{{{n:+}}}" """

# Each is written another way that means the same.
REWRITTEN = """f"{xs} {xs.pop():3} {xs}"; f"{n!s}"
w in ("abc", "x"); n not in (); sum(range(n)); len(range(2, n)); sorted((2, 1))
list(reversed(xs)); "".join(reversed(w)); list(reversed("abc")); list(); pow(2, n); list((1, 2))
s.split(maxsplit=1); s.split(sep=",", maxsplit=1); round(f, ndigits=1); sorted(xs, reverse=False)
f"{f:{n}.{n - 5}f}"; f"{n=}"; f"{ws[0] + 'x'!r:>8}"; f"{n:}"; format(f, ".1f"); range(5)[n - 5]"""

STATEMENTS = """xs[n - 7] = w
xs[n - 6] += 5; xs[0] -= 1; xs[0] *= 2; xs[1] /= 4; xs[2] //= 2; xs[0] %= 3; xs[-1] **= 2
inner = nested[0]; nested[0] += [5]; nested[0] *= 2; nested[0] += w; print(inner)
xs[xs.pop() - 2] += xs.pop()
xs[xs.pop() - 1] = xs.pop()
xs.extend(xs); xs.extend(w); xs.extend(range(2)); xs.extend((1, 2))
xs.insert(n, 0); xs.insert(-n, 9); xs.pop(n - 7); xs.remove(1); del xs[n - 7]
xs.sort(); print(xs); xs.sort(reverse=True); ws.reverse(); nested.clear()"""

FAILING = {
    "n // 0": "divides by zero",
    "n in w": "cannot work with",
    "xs in {1}": "cannot work with a list",
    "n in {n, xs}": "cannot work with a list",
    "xs[n]": "nothing at that position",
    "xs[n / n]": "needs a whole number",
    "xs[:: n - 7]": "step cannot be zero",
    'int("1.5")': "needs a number, but got text",
    "float(w)": "needs a number, but got text",
    "max(xs[:0])": "empty list has no maximum",
    "xs.index(n)": "is not there",
    'w.index("x")': "is not there",
    '"".join(xs)': "cannot work with",
    'w.split("")': "empty separator",
    "w.startswith(ws)": "cannot work with",
    "n.isdigit()": "cannot work with a number",
    'f"{f:d}"': "format code 'd'",
    'f"{none:>5}"': "cannot work with null",
}


def each_of(table):
    return [each.strip() for line in table.splitlines() for each in line.split(";")]


def cpython(python):
    written = []
    exec(compile(python, "", "exec"), {"print": lambda v: written.append(f"{v}\n"), "math": math})
    return "".join(written)


def agreeing(python):
    """The Python of the blocks, once they have printed what CPython does and survived a trip."""
    converted = convert(python)
    emitted = converted.compiled.python
    assert output(converted.text) == cpython(python), emitted
    assert convert(emitted).compiled.python == emitted
    return emitted


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_each_expression_keeps_its_meaning_and_its_syntax():
    lines = [f"print({each})" for each in each_of(VERBATIM)]
    emitted = ast.parse(agreeing(START + "\n".join(lines))).body[-len(lines) :]
    assert list(map(ast.unparse, emitted)) == [ast.unparse(ast.parse(each)) for each in lines]


def test_the_examples_leave_out_no_function_or_method():
    elsewhere = {"len", "upper", "lower", "append", "get", "sorted_reverse", "sort_reverse"}
    elsewhere.add("ops.number_or_zero")
    for name in set().union(*OPERATIONS.values()) - elsewhere:
        assert f"{name}(" in VERBATIM + STATEMENTS


def test_a_range_is_searched_without_counting():
    items = ("0.5", "4.0", "3.0", "w", "none", 'float("inf")', 'float("nan")', "False")
    agreeing(START + "\n".join(f"print({each} in range(0, 9, 2))" for each in items))
    text = convert("print(0.5 in range(10**99), 1e20 in range(10**99))").text
    assert output(text, limits=PASS) == "False True\n"


def test_a_search_in_a_set_costs_what_one_in_a_list_does():
    numbers = ", ".join(map(str, range(800)))
    for holder in (f"[{numbers}]", f"{{{numbers}}}"):
        text = convert(f"for n in range(300):\n    _ = n in {holder}").text
        with pytest.raises(RunError, match="50,000 steps"):
            output(text, limits=PASS)


def test_a_text_that_only_turns_up_in_a_run_has_no_remainder():
    with pytest.raises(RunError, match="needs a number, but got text"):
        output(convert('for each in [7, "%d"]:\n    print(each % 2)').text)


def test_other_spellings_keep_their_meaning():
    agreeing(START + "\n".join(f"print({each})" for each in each_of(REWRITTEN)))


@pytest.mark.parametrize("statements", STATEMENTS.splitlines())
def test_a_list_changes_as_in_cpython(statements):
    agreeing(START + "\n".join([*each_of(statements), "print([xs, ws, nested])"]))


@pytest.mark.parametrize(("python", "words"), FAILING.items())
def test_what_fails_in_cpython_fails_in_plain_words(python, words):
    python = f"{START}print({python})"
    with pytest.raises((ArithmeticError, AttributeError, LookupError, TypeError, ValueError)):
        cpython(python)
    with pytest.raises(RunError, match=f"^block .*{words}"):
        output(convert(python).text)


@pytest.mark.parametrize(
    "python",
    [
        *("w.zfill(big)", "w.center(big)", 'f"{n:{big}}"', 'f"{f:.99999999999f}"'),
        *("list(range(big))", "list(range(10**299, 10**299 + 9000))", "round(n, -big)"),
        *(
            '("x" * 9000).join([w] * 9000)',
            '("a " * 20000).split()',
            '("\\n" * 20000).splitlines()',
        ),
        *("sum([[1]] * 9000, [])", 'repr("\\0" * 90000)', "xs.index([[xs] * 9000] * 9000)"),
        '("x" * 90000).strip("y" * 9000 + "x")',
    ],
)
def test_nothing_huge_or_slow_is_begun(python):
    text = convert(f"{START}big = 10**11\nprint({python})").text
    with pytest.raises(RunError) as caught:
        output(text, limits=PASS)
    assert caught.value.code in ("too_large", "too_many_steps")


@pytest.mark.parametrize(
    ("python", "instead"),
    [
        ('print("%d" % n)', "f-string"),
        ('pattern = "%d"; print(pattern % n)', "f-string"),
        ('print("{}".format(n))', "f-string"),
        ("print(w.startwith(w))", "startswith"),
        ("print(w.__class__())", "docs/blocks.md"),
        ("print(xs.sort())", "line of its own"),
        ("print(range(3))", "list(range(...))"),
        ("print(w.zfill())", "Add what is missing"),
        ("print(sorted(ws, key=len))", "pairs"),
        ("print(max(xs, default=0))", "empty list first"),
        ('print(w.startswith(["a"]))', '("a", "b")'),
        ("print(n is 7)", "Write `==`"),
        ("print(math.comb(n, 2))", "Use one of"),
        ("print(math.sqroot(n))", 'Did you mean "math.sqrt"?'),
        ("xs[1:] = ws", "new list"),
    ],
)
def test_a_refusal_names_the_line_and_a_way_out(python, instead):
    with pytest.raises(CompileError) as caught:
        convert(START + python)
    (error,) = [each for each in caught.value.diagnostics if each.severity == "error"]
    assert error.line == START.count("\n") + 1 and instead in error.suggestion


def test_an_input_cannot_be_left_out_before_another():
    split = block("usher_method", {"NAME": "split"}, VALUE="a b", B=1)
    (error,) = errors(program(say(split)))
    assert error.message.endswith('The first socket after "split: at, times" is empty.')


def test_any_value_is_a_condition_as_it_is_and_true_or_false_elsewhere():
    truth = block("usher_truth", VALUE="a")
    python = compile_workspace(program(say(block("logic_negate", BOOL=truth)), say(truth))).python
    assert python.endswith('print(not "a")\nprint(bool("a"))\n')


def handler(*tests, before=""):
    body = "".join(
        f"    if {test}:\n        ticket.defer({n})\n" for n, test in enumerate(tests, 1)
    )
    body = f"    {before}{body.lstrip()}".replace("SIZE", 'ticket.field("parcel.size")')
    body = body.replace("TAGS", 'ticket.field("parcel.tags")')
    body = body.replace("LABEL", 'ticket.field("parcel.label")')
    head = f'"""The handler of {QUEUE}."""\nfrom handlers.runtime import Pass\n'
    python = f"{head}async def handle(ticket: Pass) -> None:\n{body}    ticket.defer(99)\n"
    return convert(python, CONTRACT).compiled


def test_json_is_read_by_name_in_a_pass():
    test = 'LABEL["lines"][0].get("weight") == LABEL.get("none", 2) and "a.b" in LABEL'
    record = asyncio.run(run_pass(Handler(handler(test)), inputs(), Script()))
    assert record.due_at == after(1)


def supposed(*tests, **options):
    scenarios = explore(handler(*tests, **options)).scenarios
    assert not any(each.ending == "processing_error" for each in scenarios)
    return [[fact.words for fact in each.story] for each in scenarios]


def test_scenarios_branch_on_a_list_as_on_a_row_of_equalities():
    expected = supposed('LABEL == "a" or LABEL == "b"')
    assert len(expected) == 3
    assert supposed('LABEL in ["a", "b"]') == supposed('LABEL not in {"a", "b"}') == expected


def test_scenarios_ask_only_what_a_fields_values_leave_open():
    assert supposed('SIZE.startswith("s")', 'SIZE.endswith(("ge", "x"))') == [
        ['parcel.size starts with "s"'],
        ['parcel.size does not start with "s"'],
    ]
    assert len(supposed(f"LABEL in {list(range(20))}")) == 2


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ('"rush" in TAGS', '"rush" is in parcel.tags'),
        ("len(TAGS) // 2 > 1", "(the length of parcel.tags // 2) is over 1"),
        ('format(LABEL, ">5") == "x"', 'parcel.label formatted with ">5" is "x"'),
        ('",".join(TAGS) == "x"', 'parcel.tags joined with "," is "x"'),
        ("bool(LABEL)", "parcel.label is true"),
    ],
)
def test_scenarios_word_what_they_suppose(test, words):
    yes, _ = supposed(test)
    assert yes == [words]


def test_scenarios_follow_a_list_that_is_repeated_an_unknown_number_of_times():
    before = "xs = [1]\n    xs *= len(TAGS)\n    "
    assert len(supposed("len(xs) > 1", before=before)) == 2


def test_scenarios_see_an_unknown_list_grow_under_its_other_name():
    before = "xs = TAGS\n    ys = xs\n    if ys:\n        return\n    {}\n    "
    added, extended = (before.format(each) for each in ("xs += [1]", "xs.extend([1])"))
    assert supposed("ys", before=added) == supposed("ys", before=extended)
    assert len(supposed("ys", before=added)) == 3


def test_a_text_that_a_field_never_holds_is_refused_in_a_list():
    with pytest.raises(CompileError, match=r'parcel.size is never "smal". Did you mean "small"'):
        handler('SIZE in ("smal", "large")')


def test_a_branch_that_a_list_has_ruled_out_is_reported():
    assert not handler('SIZE in ["small"]', 'SIZE == "large"').warnings
    assert handler('SIZE in ["small", "large"]', 'SIZE == "large"').warnings


def test_diagrams_say_it_in_words():
    (branch, _) = handler('SIZE in ["small"] and LABEL.split(",")[0::2]').analysis.workspace.body
    assert phrase(branch.values["IF0"]) == (
        'parcel.size is in ["small"] and part (from 0) of parcel.label split "," starting at 0 by 2'
    )
