import json
import re
from random import Random

import pytest

from codegen import compile_workspace
from codegen.convert import convert
from tests.codegen import build, long
from tests.codegen.convert.varied import Varied


def comments(python, contract=None):
    workspace = convert(python, contract).compiled.analysis.workspace
    on_blocks = [(node.type, node.comment) for node in workspace.nodes() if node.comment]
    return on_blocks, list(workspace.comments)


@pytest.mark.parametrize(
    ("python", "on_blocks", "loose"),
    [
        ("# a\n#\n#   b\nprint(1)  # c", [("text_print", "a\n\n  b\nc")], []),
        ("# a\n\n#b\n\n# c\nprint(1)\n# d\n", [("text_print", "c")], ["a", "b", "d"]),
        ("x = 1\n\n# a\n\nprint(x)", [("text_print", "a")], []),
        ("x = [  # a\n    1,\n    # b\n]  # c", [("variables_set", "a\nb\nc")], []),
        ("print('# a')\nprint('''\n  # b''')", [], []),
        (
            "if 1 < 2:  # a\n    x = 1\n    # b\nprint(2)",
            [("controls_if", "a"), ("variables_set", "b")],
            [],
        ),
        (
            "if 1 < 2:\n    pass  # a\n# b\nelif 2 < 3:\n    x = 1\nelse:  # c\n    print(1)",
            [("controls_if", "a"), ("variables_set", "b"), ("text_print", "c")],
            [],
        ),
        ("# a\ndef f():  # b\n    # c\n    pass\n", [("procedures_defnoreturn", "a\nb\nc")], []),
        ("import math  # a\nprint(math.pi)", [], ["a"]),
        ("#!/usr/bin/python\n# -*- coding: utf-8 -*-\n# ruff: noqa: E501\nprint(1)", [], []),
        ("# Encoding: whichever\nprint(1)", [("text_print", "Encoding: whichever")], []),
        ("# a", [], ["a"]),
    ],
)
def test_a_comment_goes_to_the_block_that_it_is_about(python, on_blocks, loose):
    assert comments(python) == (on_blocks, loose)


HANDLER = """\
QUEUE = "sale:OPEN"
LIMIT = 3
async def handle(ticket):
    def twice(n):
        if n > LIMIT:
            return 0
        return n * 2
    try:
        for n in range(
            LIMIT
        ):
            if n == 1:
                continue
            elif n == 2:
                pass
            else:
                ticket.log(twice(n))
        if ticket.begin_once("a"):
            ticket.send("reserve")
            ticket.end_once()
        ticket.defer(60)
        return
    except CallFailed:
        ticket.begin_failure()
"""


def test_no_comment_is_lost_wherever_it_stands():
    for seed in range(10):
        random, lines = Random(seed), []
        for n, line in enumerate([*HANDLER.splitlines(), ""]):
            lines += [" " * random.randrange(0, 20, 2) + f"# above-{n}", f"{line}  # beside-{n}"]
            lines += [""] * random.randrange(2)
        python = "\n".join(lines)
        again = convert(python, long.CONTRACT).compiled.python
        assert sorted(re.findall("# [ab].*", again)) == sorted(re.findall("# [ab].*", python))


def test_the_compilers_own_comments_come_back_byte_for_byte():
    varied = Varied(0)
    for _ in range(100):
        said = {**build.say(1), "icons": {"comment": {"text": varied.comment()}}}
        data = json.loads(build.program(said))
        data["workspaceComments"] = [{"text": f"a{varied.comment()}"} for _ in range(4)]
        python = compile_workspace(json.dumps(data)).python
        assert convert(python).compiled.python == python
