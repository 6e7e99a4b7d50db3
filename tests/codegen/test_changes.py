import json

import pytest

from codegen import CompileError
from codegen.canonical import blocks_in, with_ids
from codegen.changes import Place, changes
from codegen.convert import convert
from tests.codegen.build import block, compare, defer, handler, if_, long_stack, put, say

FIRST, SECOND, THIRD = (say(text, id=text) for text in ("first", "second", "third"))


def without_ids(text):
    data = json.loads(text)
    for each in blocks_in(data["blocks"]):
        each.pop("id", None)
    return json.dumps(data)


def with_other_ids(text):
    data = json.loads(text)
    for n, each in enumerate(blocks_in(data["blocks"])):
        each["id"] = f"pasted-{n}"
    return json.dumps(data)


def kinds(old, new):
    return [(each.kind, each.type) for each in changes(old, new) if not each.inner]


def branch(operator="LT", seconds=60, **options):
    return if_(compare(1, operator, 2), (FIRST, defer(seconds)), id="if", **options)


@pytest.mark.parametrize("rewritten", [str, without_ids, with_other_ids])
@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ((branch(), SECOND, THIRD), []),
        ((branch(comment="Why"), SECOND, THIRD), []),
        ((branch("GT"), SECOND, THIRD), [("changed", "logic_compare")]),
        ((branch(seconds=61), SECOND, THIRD), [("changed", "math_number")]),
        ((put("x", 1), branch(), SECOND, THIRD), [("added", "variables_set")]),
        ((branch(), THIRD), [("removed", "text_print")]),
        ((THIRD, branch(), SECOND), [("moved", "text_print")]),
        ((branch(), SECOND | {"enabled": False}, THIRD), [("disabled", "text_print")]),
        ((branch(), SECOND, THIRD, block("no_such_block")), [("added", "")]),
    ],
)
def test_one_edit_is_one_change_whatever_became_of_the_ids(rewritten, statements, expected):
    assert kinds(handler(branch(), SECOND, THIRD), rewritten(handler(*statements))) == expected


def test_a_change_names_its_block_and_the_statement_that_it_is_in():
    [change] = changes(handler(branch()), handler(branch(seconds=61)))
    assert change.words == 'the number 61, in "defer" (was 60)'


@pytest.mark.parametrize(
    ("old", "new"), [("20.0", "20.5"), ("20", "20.0"), ("-20.0", "-20.5"), ("3", "-3.0")]
)
def test_a_number_that_needs_another_block_is_one_changed_number(old, new):
    [change] = changes(*(convert(f"print({each})").text for each in (old, new)))
    assert (change.kind, change.words) == ("changed", f'the number {new}, in "print" (was {old})')


def test_a_dropdowns_options_are_in_words():
    old, new = (handler(put("x", block("logic_compare", {"OP": op}))) for op in ("GTE", "LT"))
    assert changes(old, new)[0].words == '"compare" (<), in "set variable" (x) (was ≥)'


def test_an_edit_of_a_disabled_block_is_a_change():
    old, new = (handler(put(name, 1) | {"enabled": False}) for name in "xy")
    assert kinds(old, new) == [("changed", "variables_set")]


def test_a_position_on_the_canvas_is_no_change():
    old = handler(FIRST)
    assert changes(old, old.replace('"id": "root"', '"id": "root", "x": 90, "y": 5')) == []


def test_a_removed_block_has_its_place_in_the_new_workspace():
    old, new = handler(FIRST, SECOND, THIRD), with_other_ids(handler(FIRST, THIRD))
    root = json.loads(new)["blocks"]["blocks"][0]
    statement, text = changes(old, new)
    assert (statement.old, statement.new, text.inner) == ("second", None, True)
    assert statement.place == Place(root["id"], "DO", root["inputs"]["DO"]["block"]["id"])
    assert changes(old, handler(SECOND, THIRD))[0].place == Place("root", "DO", None)


def test_a_block_without_an_id_is_named_as_the_canvas_names_it():
    new = handler(defer(61, id="wait"))
    [change] = changes(handler(defer(60, id="wait")), new)
    [number] = (b for b in blocks_in(json.loads(with_ids(new))["blocks"]) if b["id"] == change.new)
    assert (number["fields"], change.new_statement) == ({"NUM": 61}, "wait")


def test_everything_is_added_to_no_workspace():
    assert kinds("", handler(FIRST)) == [("added", "usher_handler")]
    with pytest.raises(CompileError):
        changes("[1]", handler(FIRST))


def test_a_long_stack_of_doubles_gains_one_block():
    assert kinds(long_stack(1000), long_stack(1001)) == [("added", "math_change")]
