"""The generated Python, as a reviewer sees it."""

import ast
import json

from codegen import compile_workspace
from tests.codegen.build import (
    CONTRACT,
    attempt,
    block,
    calc,
    call,
    compare,
    context,
    defer,
    define,
    get,
    handler,
    if_,
    join,
    money,
    output,
    program,
    put,
    repeat,
    require,
    say,
    var,
)
from tests.codegen.generator import AWKWARD_TEXT

VALUABLE = block(
    "logic_operation",
    A=compare(context("parcel.value"), "GTE", money("100.00", "eur")),
    B=context("parcel.fragile", id="fragile", comment="Glass, mostly."),
)
HANDLER = handler(
    put("tries", 0),
    repeat(2, call("ask for"), block("math_change", var("tries"), DELTA=1), id="twice"),
    if_(VALUABLE, attempt("note", text=join("after ", get("tries"))), require("send")),
    defer(block("usher_duration", {"UNIT": "hours"}, AMOUNT=get("总数")), id="later"),
    beside=[define("ask for", attempt("weigh"), put("总数", 1), comment="Scales\nare slow.")],
)
PYTHON = '''\
"""The handler of parcel:HELD.

Generated from blocks: change the workspace, not this file.
"""

from typing import Any

from handlers.runtime import Money, Pass


async def handle(ticket: Pass) -> None:
    总数: Any = None

    # Scales
    # are slow.
    async def ask_for() -> Any:
        nonlocal 总数
        await ticket.attempt("weigh")
        总数 = 1

    tries = 0
    for _ in range(2):
        await ask_for()
        tries += 1
    # Glass, mostly.
    if ticket.money("parcel.value") >= Money("100.00", "EUR") and ticket.field("parcel.fragile"):
        await ticket.attempt("note", {"text": f"after {tries}"})
    else:
        await ticket.require("send")
    ticket.defer(总数 * 3600)
'''


def test_a_handler_reads_as_if_written_by_hand():
    assert compile_workspace(HANDLER, CONTRACT).python == PYTHON


def test_the_source_map_leads_from_lines_to_blocks_and_back():
    source_map = compile_workspace(HANDLER, CONTRACT).source_map
    assert source_map.block_at(30) == "later"
    assert source_map.block_at(1) is None
    assert source_map.lines_of("twice") == range(22, 25)
    assert source_map.lines_of("fragile") == range(26, 27)


def test_a_long_line_is_broken_at_its_operators():
    test = block("logic_operation", {"OP": "OR"}, A=VALUABLE, B=VALUABLE)
    lines = compile_workspace(handler(if_(test, defer(1))), CONTRACT).python.splitlines()
    assert max(map(len, lines)) <= 100
    assert "    if (" in lines
    assert any(line.startswith("        or (") for line in lines)


def test_text_stays_text_in_fields_comments_and_ids():
    for text in AWKWARD_TEXT:
        body = say(text, id=text, comment=text), say(join(text, get("unset"), text))
        assert output(program(*body)) == f"{text}\n{text}None{text}\n"
        python = compile_workspace(program(*body)).python
        assert len(ast.parse(python.encode()).body) == 4
        assert python.replace("\n", "").isprintable()


def test_a_comment_keeps_its_joiners_and_loses_its_odd_spaces():
    python = compile_workspace(program(say(1, comment="a\u200cb\xa0c\u202e"))).python
    assert "# a\u200cb c\\u202e\n" in python


def test_a_comment_cannot_steer_a_linter():
    python = compile_workspace(program(say(1, comment="ruff: noqa\nfine # type: ignore"))).python
    assert '# "ruff": noqa\n# fine # "type": ignore\n' in python


def test_names_that_differ_stay_different_whatever_they_are():
    names = [*AWKWARD_TEXT, "A", "a b", "a_b", "a_b_2", "class_", "value", "async", "random"]
    functions = [define(name, put(name, n)) for n, name in enumerate(names)]
    text = program(*map(call, names), say([get(name) for name in names]), beside=functions)
    assert output(text) == f"{list(range(len(names)))}\n"
    assert "число = " in compile_workspace(text).python


def test_comments_on_no_block_are_kept_as_comments_wherever_they_lie():
    def python(*texts):
        notes = [{"text": text, "x": 0, "y": y} for y, text in enumerate(texts)]
        text = json.dumps({**json.loads(HANDLER), "workspaceComments": notes})
        return compile_workspace(text, CONTRACT).python

    kept = "# Ask first.\n\n# Why\n# we wait.\n\n\nasync def"
    assert python("Why\rwe wait.", " ", "Ask first.") == PYTHON.replace("\nasync def", kept)
    assert python("a", "b") == python("b", "a")
    assert ast.dump(ast.parse(python(*AWKWARD_TEXT))) == ast.dump(ast.parse(PYTHON))


def test_the_linter_is_told_of_a_sum_on_the_left_and_of_a_parameter_set_to_be_returned():
    test = say(compare(calc(1, "ADD", 90), "LTE", get("n")))
    assert "SIM300" in compile_workspace(program(test)).python
    test = say(block("usher_operator", {"OP": "<="}, A=calc(1, "ADD", 90), B=get("n")))
    assert "SIM300" in compile_workspace(program(test)).python
    change = block("math_change", var("n"), DELTA=1)
    function = define("next", change, parameters=["n"], returns=get("n"))
    assert "RET504" in compile_workspace(program(say(1), beside=[function])).python
