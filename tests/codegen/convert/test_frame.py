"""What stands around a handler's statements: its queue, imports, constants and functions."""

import pytest

from codegen import CompileError
from codegen.convert import convert, is_handler
from tests.codegen import long
from tests.codegen.build import CONTRACT

QUEUE = 'QUEUE = "parcel:HELD"\n'
HANDLE = "async def handle(ticket):\n"
DEFER = "    ticket.defer(60)\n"


def converted(python, contract=CONTRACT):
    result = convert(python, contract)
    assert convert(result.compiled.python, contract).compiled.python == result.compiled.python
    return result


def body(result):
    return result.compiled.python.partition("-> None:\n")[2]


def test_constants_and_functions_move_into_the_handler():
    python = f'''"""Sends parcels."""
from handlers.runtime import Pass
{QUEUE}
async def handle(ticket: Pass) -> None:
    """Tries once."""
    await send(ticket)
    ticket.defer(pause())

WAIT: int = 60

def pause(times=2):
    return WAIT * times

async def send(ticket):
    await ticket.attempt("send")
'''
    result = converted(python)
    workspace = result.compiled.analysis.workspace
    assert (workspace.comments, workspace.root.comment) == (("Sends parcels.",), "Tries once.")
    assert "WAIT = 60\n    await send()\n    ticket.defer(pause(2))\n" in body(result)
    assert "None" not in body(result) and result.warnings == ()


LISTS = f"""{QUEUE}FLAT, ROWS, WAIT = [1, 2], [[1], [2]], sum([3, 4])
def grow(items):
    items.append(1)
def same():
    return FLAT
{HANDLE}"""


@pytest.mark.parametrize(
    "lines",
    [
        "mine = FLAT; mine.append(1)",
        "mine = FLAT; mine += [1]",
        "mine = FLAT if WAIT else []; mine[0] = 1",
        "grow(FLAT)",
        "same().sort()",
        "del FLAT[0]",
        "for row in ROWS: row.clear()",
        "first, second = ROWS; first.pop()",
        "ROWS[:][0].reverse()",
        "mine = [FLAT]; mine.pop().pop()",
        "mine = [FLAT]; mine[0] += [1]",
        'seen = ticket.recall("seen", default=FLAT); seen.append(1)',
    ],
)
def test_a_constant_list_cannot_be_changed_under_another_name(lines):
    python = f"{LISTS}    {lines}\n{DEFER}".replace("parcel:HELD", "sale:OPEN")
    with pytest.raises(CompileError, match="is a constant"):
        convert(python, long.CONTRACT)


@pytest.mark.parametrize(
    "lines",
    [
        "mine = FLAT[:]; mine.append(1)",
        "grow(list(FLAT)); grow(FLAT + [1]); grow(FLAT.copy()); grow(sorted(FLAT))",
        "mine = []; mine += FLAT; mine.extend(FLAT)",
        "total = WAIT; total += FLAT[0]; total *= 2",
        "step = 2; total = ROWS[0][0]; total += step; total = total * 2",
        "counts = [0, 0]; counts[0] += len(ROWS)",
    ],
)
def test_a_copy_of_a_constant_can_be_changed(lines):
    converted(f"{LISTS}    {lines}\n{DEFER}")


def test_a_variable_that_only_a_function_sets_has_no_first_value():
    inner = "    n: int\n    def f():\n        nonlocal n\n        n = 1\n    f()\n"
    assert body(converted(f"{QUEUE}{HANDLE}{inner}    ticket.defer(n)")).startswith("    n: Any\n")


def test_a_return_below_a_decision_is_kept_and_is_no_fault():
    lines = (
        '    if ticket.field("parcel.fragile"):\n        ticket.defer(60)\n        return\n'
        '    await ticket.require("send")\n    return\n'
    )
    result = converted(QUEUE + HANDLE + lines)
    assert (body(result), result.warnings) == (lines, ())


def test_a_return_without_a_decision_is_warned_of():
    lines = '    if ticket.field("parcel.fragile"):\n        return\n'
    [warning] = converted(QUEUE + HANDLE + lines + DEFER).warnings
    assert warning.line == 4 and "without a decision" in warning.message


def test_a_once_keeps_a_functions_own_variable():
    python = f"""QUEUE = "sale:OPEN"
{HANDLE}    def f():
        if ticket.begin_once("first"):
            n = 5
            ticket.end_once({{"n": n}})
        else:
            n = ticket.kept("n", n)
        return n
    ticket.defer(f())
"""
    lines = body(converted(python, long.CONTRACT))
    assert lines.startswith("    def f() -> Any:\n        n = None\n")


@pytest.mark.parametrize(
    ("python", "words"),
    [
        (f"async def handle(ticket):  # here\n{DEFER}", "names no queue"),
        (f'QEUE = "parcel:HELD"  # here\n{HANDLE}{DEFER}', "Write QUEUE"),
        (f'QUEUE = "parcel:HELT"  # here\n{HANDLE}{DEFER}', "HELD"),
        (f'QUEUE = "zoo:X"  # here\n{HANDLE}{DEFER}', 'declares no ticket type "zoo"'),
        (f'QUEUE = "parcel:X"  # here\n{HANDLE}{DEFER}', 'has no status "X"'),
        (f'QUEUE = "parcel"  # here\n{HANDLE}{DEFER}', "parcel"),
        (f'QUEUE = "parcel:" + "HELD"  # here\n{HANDLE}{DEFER}', "plain text"),
        (f'"""The handler of parcel:SENT."""\n{QUEUE[:-1]}  # here\n{HANDLE}{DEFER}', "one queue"),
        (f"{QUEUE}def handle(ticket):  # here\n{DEFER}", '"async"'),
        (f"{QUEUE}async def handler(ticket):  # here\n{DEFER}", "not named handle"),
        (f"{QUEUE}async def handle(t):  # here\n    t.defer(1)", "named ticket"),
        (f"{QUEUE}{HANDLE}{DEFER}async def handle(ticket):  # here\n{DEFER}", "two"),
        (f"{QUEUE}import requests  # here\n{HANDLE}    requests.get()\n{DEFER}", "ticket.call"),
        (f"{QUEUE}from datetime import timedelta  # here\n{HANDLE}{DEFER}", "number of seconds"),
        (f"{QUEUE}from django.utils import timezone  # here\n{HANDLE}{DEFER}", "ops.date_plus"),
        (f"{QUEUE}print(1)  # here\n{HANDLE}{DEFER}", "only constants"),
        (f"{QUEUE}N = 1\n{HANDLE}    N = 2  # here\n{DEFER}", "both in handle and beside"),
        (f"{QUEUE}N = 1\n{HANDLE}    global N  # here\n    N += 1\n{DEFER}", "ticket.remember"),
        (f"{QUEUE}SEEN = []\n{HANDLE}    SEEN.append(1)  # here\n{DEFER}", "is a constant"),
        (f"{QUEUE}def f():\n    ticket.defer(1)  # here\n{HANDLE}    f()", 'no "ticket"'),
        (f"{QUEUE}def f():\n    return n  # here\n{HANDLE}    n = f()\n{DEFER}", "not defined"),
        (f"{QUEUE}async def f():\n    pass\n{HANDLE}    f()  # here\n{DEFER}", '"await"'),
        (f"{QUEUE}def f():\n    pass\n{HANDLE}    await f()  # here\n{DEFER}", "not async"),
        (f"{QUEUE}def f(ticket):\n    pass\n{HANDLE}    f(1)  # here\n{DEFER}", "only the ticket"),
        (f"{QUEUE}{HANDLE}    t = ticket  # here\n{DEFER}", "not a value"),
        (f"{QUEUE}{HANDLE}    return 5  # here", "gives no value"),
        (f"{QUEUE}{HANDLE}    await handle(ticket)  # here", "itself"),
    ],
)
def test_a_mistake_in_the_frame_is_told_once_at_its_line(python, words):
    with pytest.raises(CompileError) as raised:
        convert(python, CONTRACT)
    [error] = [each for each in raised.value.diagnostics if each.severity == "error"]
    assert python.splitlines()[error.line - 1].endswith("# here")
    assert words in str(error)


@pytest.mark.parametrize(
    "clause",
    [
        'if ticket.begin_once("a"):\n{}ticket.end_once()',
        "if ticket.begin_cancel():\n{}ticket.end_cancel()",
    ],
)
def test_a_return_cannot_skip_the_end_of_a_once_or_of_on_cancel(clause):
    inner = clause.format("        if ticket.recall('x'):\n            return\n        ")
    with pytest.raises(CompileError, match=r"line 5: .*never finish"):
        convert(f'QUEUE = "sale:OPEN"\n{HANDLE}    {inner}\n{DEFER}', long.CONTRACT)


@pytest.mark.parametrize(
    ("python", "verdict"),
    [
        (QUEUE + HANDLE + DEFER, True),
        (HANDLE + DEFER, True),
        (f"{QUEUE}async def handle(ticket:\n", True),
        (f"{QUEUE}def handle(ticket):\n{DEFER}", True),
        (QUEUE, False),
        ("import os\nprint(os.name)", False),
        ("def handle(request):\n    pass", False),
        ("async def handle(request):\n    pass", False),
        (f'EXAMPLE = """\n{QUEUE}{HANDLE}{DEFER}"""', False),
    ],
)
def test_a_handler_is_told_from_other_python(python, verdict):
    assert is_handler(python) is verdict
