"""What a handler in Python may use is spelt as the real methods are, listed, and typed."""

import inspect
import re
import subprocess
import sys
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

from codegen.convert import convert
from codegen.spellings import SPELLINGS
from handlers.runtime import LongPass, Money, ops
from tickets.declaring import registry

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/python-api.md").read_text(encoding="utf-8")
SECTION = PAGE.partition("## Writing a handler")[2].partition("\n## ")[0]
EXAMPLE = "from handlers.runtime import CallFailed, LongPass, Money, ops\n" + "".join(
    re.findall(r"```python\n(.*?)```", SECTION, re.S)
)
MISTAKES = """
async def wrong(ticket: LongPass) -> None:
    ticket.attempt("close")
    ticket.wait_until(60)
    ticket.entered_plus(ticket.now)
    ticket.is_due(ticket.setting("A"))
    ticket.atempt("close")
    ticket.assignee("email")
    ticket.wait_for("paid", deadline=5)
    await ticket.call("ship", handles=["errors"])
    ops.date_plus(60, ticket.date("a"))
    _ = ticket.money("total") < Money(9.5, "EUR")
"""
RIGHT = """
async def right(ticket: LongPass) -> None:
    if ticket.now > ticket.entered_plus(5) > ops.to_date("") or ticket.refusal in ["a"]:
        ticket.defer_until(ops.date_plus(ticket.date("a"), ticket.setting("A")))
"""


def test_each_spelling_has_the_real_parameters_and_is_in_the_manual():
    public = SimpleNamespace(ticket=LongPass, ops=ops, Money=Money)
    for name, spelling in SPELLINGS.items():
        shown = name.removeprefix("ticket.").removeprefix("last_call.")
        assert re.search(rf"`(await )?{shown}[(`]", SECTION), name
        if spelling.parameters is not None and name != "ticket.wait_for":
            real = reduce(getattr, name.split("."), public)
            parameters = [each for each in inspect.signature(real).parameters if each != "self"]
            assert parameters == list(spelling.parameters), name
            assert inspect.iscoroutinefunction(real) == spelling.spec.awaited, name
            assert inspect.getdoc(real), name


def test_the_manuals_example_converts():
    converted = convert(f'QUEUE = "shipping:SHIPPING"\n{EXAMPLE}', registry.contract())
    assert converted.compiled.mistakes == []


def test_mypy_finds_mistakes_and_only_those(tmp_path):
    python = EXAMPLE + RIGHT + MISTAKES
    (tmp_path / "mine.py").write_text(python, encoding="utf-8")
    # Only our own runtime is followed, which is all that a handler's types come from.
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {ROOT}\ncache_dir = /dev/null\nfollow_imports = skip\n"
        "[mypy-handlers.runtime.*]\nfollow_imports = silent\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "--no-site-packages", "mine.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    lines = python.splitlines()
    found = {lines[int(n) - 1] for n in re.findall(r"^mine.py:(\d+): error", report, re.M)}
    assert found == set(MISTAKES.splitlines()[2:]), report
