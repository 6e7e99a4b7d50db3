"""Applying edited Python to a workspace changes only what the edit is about."""

import json

import pytest

from codegen import CompileError, compile_workspace
from codegen.canonical import blocks_in, with_ids
from codegen.changes import changes
from codegen.convert import convert
from codegen.merge import merged
from codegen.parser import is_disabled
from tests.codegen import build, long
from tests.codegen.build import block, calc, call, compare, define, get, if_, put, say, stack

OFF = {"disabledReasons": ["MANUALLY_DISABLED"]}
LONG = "This comment is too long for one line of Python. " * 4


def number(value, **options):
    return block("math_number", {"NUM": value}, **options)


def off(id):
    return say(id, id=id) | OFF


class Applied:
    """A workspace, and what replacing some of its Python makes of it."""

    def __init__(self, base, *replacements, python=None, contract=long.CONTRACT):
        self.base = with_ids(base)
        python = python or compile_workspace(self.base, contract).python
        for old, new in zip(replacements[::2], replacements[1::2], strict=True):
            assert old in python
            python = python.replace(old, new, 1)
        self.typed = python
        self.result = merged(self.base, convert(python, contract))
        self.python = self.result.compiled.python
        self.data = json.loads(self.result.text)
        self.blocks = {each["id"]: each for each in blocks_in(self.data["blocks"])}
        self.tops = {each["id"]: each for each in self.data["blocks"]["blocks"]}
        self.changes = [(each.kind, each.type) for each in changes(self.base, self.result.text)]

    def comment(self, id):
        return self.blocks[id].get("icons", {}).get("comment", {}).get("text")

    def below(self, id):
        return self.blocks[id]["next"]["block"]["id"]


CHANGED = [("changed", "math_number")]
SECONDS = block("usher_duration", {"UNIT": "seconds"}, AMOUNT=77)


@pytest.mark.parametrize(
    "drawn",
    [
        block("controls_whileUntil", {"MODE": "UNTIL"}, BOOL=compare(1, "LT", 77), DO=say(2)),
        block("controls_ifelse", IF0=True, DO0=say(77)),
        block("controls_if", state={"hasElse": True}, IF0=True, DO0=say(77)),
        block("controls_repeat", {"TIMES": 3}, DO=say(77)),
        block("variables_set_dynamic", build.var("n"), VALUE=77),
        build.defer(SECONDS),
        say(block("usher_duration", {"UNIT": "days"}, AMOUNT=77)),
        if_(compare(1, "LT", 77), long.end("sold")),
        if_(compare(1, "LT", 77), build.require("finish")),
        say(block("math_arithmetic", {"OP": "ADD"}, A=77)),
    ],
    ids=lambda drawn: drawn["type"],
)
def test_a_block_keeps_its_form_when_a_number_in_it_changes(drawn):
    applied = Applied(long.handler(drawn), "77", "78")
    assert applied.python == applied.typed
    assert applied.result.text == applied.base.replace("77", "78")


def test_a_form_gives_way_when_it_no_longer_says_what_the_python_says():
    loop = block("controls_whileUntil", {"MODE": "UNTIL"}, id="loop", DO=say(2))
    applied = Applied(build.program(loop), "not False", "True")
    assert applied.python == applied.typed
    assert applied.blocks["loop"]["fields"] == {"MODE": "WHILE"}


def test_an_item_or_a_branch_can_be_put_before_the_others():
    base = build.program(say([1, 2, 1]), if_(True, (say(1), off("off"))), say(1))
    branch = "if False:\n    print(1)\nelif True:"
    applied = Applied(base, "[1,", "[0, 1,", "if True:", branch)
    assert ("changed", "math_number") not in applied.changes
    assert "removed" not in dict(applied.changes)
    branches = next(each for each in applied.blocks.values() if each["type"] == "controls_if")
    assert applied.below(branches["inputs"]["DO1"]["block"]["id"]) == "off"


def test_statements_keep_their_blocks_when_they_move_or_are_indented():
    base = build.program(say(1, id="a"), off("off"), say(1, id="b"), say(2, id="c"))
    edited = "print(2)\nif True:\n    print(1)\n    print(1)"
    applied = Applied(base, "print(1)\nprint(1)\nprint(2)", edited)
    assert (applied.below("a"), applied.below("off"), list(applied.tops)) == ("off", "b", ["c"])


def test_an_outside_calls_branch_ends_where_it_did():
    drawn = long.outside("look") | {"id": "call"}
    drawn["inputs"] = drawn.get("inputs", {}) | {"OK": {"block": stack(say(77), off("off"))}}
    applied = Applied(long.handler(drawn, say(2, id="after")), "77", "78")
    assert applied.result.text == applied.base.replace("77", "78")


def test_a_shadow_stays_a_shadow_or_goes_beneath_what_replaces_it():
    drawn = block("text_print", id="say") | {"inputs": {"TEXT": {"shadow": number(77, id="s")}}}
    base = build.program(drawn)
    assert Applied(base, "77", "78").result.text == with_ids(base).replace("77", "78")
    larger = Applied(base, "77", "77 + 1")
    socket = larger.blocks["say"]["inputs"]["TEXT"]
    assert (socket["shadow"]["type"], larger.python) == ("math_number", larger.typed)
    assert with_ids(larger.result.text) == larger.result.text


def commented():
    drawn = say(calc(number(77, id="n", comment="On the value."), "ADD", 2), id="s", comment=LONG)
    drawn["icons"]["comment"] |= {"pinned": True, "width": 200}
    return build.program(drawn)


def test_comments_stay_as_and_where_they_were():
    applied = Applied(commented(), "77", "78")
    assert applied.result.text == applied.base.replace("77", "78")


def test_an_edited_comment_stays_on_its_block():
    applied = Applied(commented(), "On the value.", "Still on it.")
    assert (applied.comment("s"), applied.comment("n")) == (LONG, "Still on it.")
    applied = Applied(commented(), "This comment", "That one")
    assert applied.comment("s").startswith("That one")
    assert applied.blocks["s"]["icons"]["comment"]["width"] == 200
    assert applied.comment("n") == "On the value."
    assert Applied(commented(), "# On the value.\n", "").comment("n") is None
    assert Applied(commented(), "On the ", "On the\n# ").comment("n") == "On the\nvalue."


def test_the_comment_of_a_value_that_goes_stays_in_the_python():
    applied = Applied(commented(), "77 + 2", "[]")
    assert applied.python == applied.typed


def test_comments_on_the_canvas_keep_their_places():
    notes = [{"text": text, "x": n, "y": 500} for n, text in enumerate([LONG, "Old", "Gone", ""])]
    base = json.dumps(json.loads(build.program(say(1))) | {"workspaceComments": notes})
    applied = Applied(base, "# Gone\n\n", "", "# Old", "# Older")
    assert applied.data["workspaceComments"] == [notes[0], notes[1] | {"text": "Older"}, notes[3]]


def test_disabled_blocks_outlive_the_block_that_held_them():
    empty = block("text_print", TEXT=number(1, id="value") | OFF)
    base = long.handler(say(1, id="a"), if_(True, (off("inner"), empty)), off("last"))
    applied = Applied(base, '    if True:\n        ticket.log("")\n', "")
    assert list(applied.tops) == ["root", "inner", "value"]
    assert applied.below("a") == "last"


def test_nothing_is_attached_below_a_block_that_ends_its_stack():
    applied = Applied(long.handler(say(1), off("off")), "ticket.log(1)", "ticket.defer(5)")
    assert applied.blocks["off"]["next"]["block"]["type"] == "usher_defer"


def test_a_programs_stacks_stay_apart_and_in_their_order():
    first, second = stack(say(1, id="a"), say(2)) | {"y": 10}, say(3, id="b") | {"x": 400, "y": 90}
    base = build.workspace(second, first)
    applied = Applied(base, "print(1)", "print(0)\nprint(1)", "print(3)", "print(3)\nprint(4)")
    assert applied.python == applied.typed
    assert [(top.get("x"), top["y"]) for top in applied.tops.values()] == [(400, 90), (None, 10)]
    applied = Applied(base, "print(1)\nprint(2)\nprint(3)", "print(3)\nprint(1)\nprint(2)")
    assert applied.python == applied.typed


def test_a_new_function_goes_below_everything():
    base = long.handler(say(1), beside=[stack(*[say(2)] * 9) | {"x": 0, "y": 700}])
    applied = Applied(base, "    ticket.log(1)", "    def f():\n        ticket.log(1)\n\n    f()")
    assert list(applied.tops.values())[-1]["y"] > 700 + 9 * 50


def test_variables_and_functions_keep_their_names_and_ids():
    variables = [{"name": "close at", "id": "v"}, {"name": "unused", "id": "u"}]
    once = block("usher_once", {"NAME": "first"}, DO=put("close at", 77))
    base = long.handler(once, call("tell all"), beside=[define("tell all", say(get("close at")))])
    base = json.dumps(json.loads(base) | {"variables": variables, "usher": {"a": [1]}, "b": 2})
    applied = Applied(
        base, "tell_all()\n", "tell_all()\n    ticket.log(close_at)\n    tell_all()\n"
    )
    assert applied.python == applied.typed
    assert '{"close at": close_at}' in applied.python
    assert (applied.data["variables"], applied.data["usher"]) == (variables, {"a": [1]})
    assert applied.data["b"] == 2
    assert [kind for kind, _ in applied.changes] == ["added"] * 3


def test_a_name_that_differs_only_in_case_is_another_variable():
    base = long.handler(put("total", block("usher_now")))
    base = json.dumps(json.loads(base) | {"variables": [{"name": "total", "id": "v"}]})
    applied = Applied(base, "total = ticket.now", "total = ticket.now\n    Total = total")
    assert applied.python == applied.typed
    assert [each["name"] for each in applied.data["variables"]] == ["total", "Total"]


def test_a_renamed_function_keeps_its_place():
    base = build.program(call("f"), beside=[define("f", say(1), id="f") | {"x": 500, "y": 9}])
    applied = Applied(base, "def f", "def g", "\nf()", "\ng()")
    assert (applied.tops["f"]["fields"], applied.tops["f"]["x"]) == ({"NAME": "g"}, 500)


def test_blocks_that_do_not_compile_are_kept_where_the_python_has_them():
    python = compile_workspace(long.handler(say(1), build.defer(5)), long.CONTRACT).python
    strange = block("from_a_plugin", id="strange")
    base = long.handler(say(1, id="a"), block("usher_defer", id="b"), beside=[strange])
    applied = Applied(base, python=python)
    assert (applied.python, applied.below("a")) == (python, "b")
    assert is_disabled(applied.tops["strange"])


def test_a_handler_can_become_a_program_and_a_program_a_handler():
    handler = long.handler(say(1, id="a"), off("off"), beside=[say(2, id="loose")])
    applied = Applied(handler, python="print(1)\n")
    assert applied.python.endswith("\n\nprint(1)\n")
    assert (applied.below("a"), is_disabled(applied.tops["loose"])) == ("off", True)
    python = compile_workspace(handler, long.CONTRACT).python
    back = Applied(applied.result.text, python=python)
    assert (back.python, back.below("a")) == (python, "off")


def test_a_place_is_a_line_of_the_python_that_was_typed():
    base = build.program(say(1, id="a"), say(2, id="b"))
    assert Applied(base, python="\nprint(1)\nprint(2)").result.places["b"] == (3, 0)
    assert Applied(base, python="print(2)").result.places["b"] == (1, 0)


def test_what_is_no_workspace_is_refused():
    with pytest.raises(CompileError, match="not a Blockly workspace"):
        merged("[]", convert("print(1)"))


def test_a_long_stack_is_merged_without_recursion():
    base = with_ids(build.long_stack(1100))
    python = compile_workspace(base).python.replace("print(n)", "print(n)\nprint(2)")
    result = merged(base, convert(python))
    assert result.compiled.python == python
    assert result.text.count('"block-') == base.count('"block-')


def test_a_comment_stays_on_a_call_whose_error_branch_is_emptied():
    drawn = long.outside("look") | {"id": "call", "icons": {"comment": {"text": "Why."}}}
    drawn["inputs"] = drawn.get("inputs", {}) | {"FAILED": {"block": say(1)}}
    branch = '    if ticket.last_call.result == "failed":\n        ticket.log(1)\n'
    applied = Applied(long.handler(drawn), branch, "")
    assert (applied.python, applied.comment("call")) == (applied.typed, "Why.")
