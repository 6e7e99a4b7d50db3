"""Applying one edit of the Python to seeded random workspaces, and to the shipped handlers."""

import ast
import json
from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from codegen import CompileError, compile_workspace
from codegen.canonical import blocks_in, with_ids
from codegen.changes import changes
from codegen.convert import convert
from codegen.merge import merged
from codegen.parser import is_disabled
from codegen.tree import DECLARE
from tests.codegen import long
from tests.codegen.build import CONTRACT, QUEUE, block, say
from tests.codegen.generator import Generator, damage
from tickets.declaring import registry
from tickets.publishing.sources import shipped_workspaces

OFF = {"disabledReasons": ["MANUALLY_DISABLED"]}
MARK = "print(987654)"


def decorated(data, random):
    """With all that a workspace has and its Python has not."""
    tops = data["blocks"]["blocks"]
    statements = [each["next"]["block"] for each in blocks_in(tops) if each.get("next")]
    for each in random.sample(statements, min(2, len(statements))):
        below = dict(each)
        each.clear()
        each |= say("off") | OFF | {"next": {"block": below}}
    for each in blocks_in(tops):
        if random.random() < 0.2:
            each |= {"collapsed": True, "inline": False}
        if random.random() < 0.08:
            text = random.choice(["Short.", "Two\n\nparagraphs.", "A long comment. " * 12])
            each["icons"] = {"comment": {"text": text, "pinned": True, "width": 99, "height": 55}}
        for connection in each.get("inputs", {}).values():
            if (connection.get("block") or {}).get("type") == "math_number":
                hidden = block("math_number", {"NUM": 5})
                connection["shadow"] = connection.pop("block") if random.random() < 0.5 else hidden
    handler = tops[0]["type"] == "usher_handler"
    tops.append(say("loose") | ({} if handler else OFF))
    for n, top in enumerate(tops):
        top |= {"x": 900 * n, "y": 40 * n}
    data["workspaceComments"] = [{"text": "A note. " * 30, "id": "note", "x": -700, "y": 9}]
    data["usher"] = {"pins": [{"name": "one"}]}
    return with_ids(json.dumps(data))


def edits(python, random, starts):
    """Edited texts, each with what was done and the lines that it was done to."""
    lines, tree = python.split("\n"), ast.parse(python)
    simple = [
        each
        for each in ast.walk(tree)
        if isinstance(each, ast.Expr | ast.Assign) and each.lineno in starts
    ]
    bodies = (getattr(each, name, ()) for each in ast.walk(tree) for name in ("body", "orelse"))
    alone = {body[0] for body in bodies if isinstance(body, list) and len(body) == 1}
    numbers = [
        each
        for each in ast.walk(tree)
        if isinstance(each, ast.Constant) and type(each.value) is int
        if lines[each.lineno - 1].isascii()
    ]
    if numbers:
        at = random.choice(numbers)
        line = lines[at.lineno - 1]
        line = f"{line[: at.col_offset]}{at.value + 4321}{line[at.end_col_offset :]}"
        yield "number", [*lines[: at.lineno - 1], line, *lines[at.lineno :]], at
    for kind in ("insert", "delete", "indent"):
        if not (choices := [each for each in simple if kind != "delete" or each not in alone]):
            continue
        at = random.choice(choices)
        start, margin = at.lineno - 1, " " * at.col_offset
        while lines[start - 1].lstrip().startswith("#"):
            start -= 1
        own = lines[start : at.end_lineno]
        new = {
            "insert": [margin + MARK, *own],
            "delete": [],
            "indent": [margin + "if 987654 > 1:", *("    " + each for each in own)],
        }[kind]
        yield kind, [*lines[:start], *new, *lines[at.end_lineno :]], at


def by_id(text):
    return {each["id"]: each for each in blocks_in(json.loads(text)["blocks"])}


def own(saved):
    return {key: value for key, value in saved.items() if key not in ("inputs", "next", "x", "y")}


def first_block(text):
    return json.loads(text)["blocks"]["blocks"][0]["id"]


def places(text):
    return {(top.get("x"), top.get("y")) for top in json.loads(text)["blocks"]["blocks"]}


def comments(python):
    found = (line.strip() for line in python.split("\n"))
    return sorted(w for c in found if c[:1] == "#" and "ruff" not in c for w in c[1:].split())


def syntax(python):
    """With variables numbered, since how one is spelt depends on which others there are."""
    tree, numbers = ast.parse(python), {}
    for each in ast.walk(tree):
        if isinstance(each, ast.Name) and each.id.startswith("value"):
            each.id = numbers.setdefault(each.id, f"value {len(numbers)}")
    return ast.dump(tree)


def check_edits(base, contract, random, most=4):
    """Returns the kinds of edit that converted."""
    before = compile_workspace(base, contract)
    assert merged(base, convert(before.python, contract)).text == base
    tried = []
    spans = before.source_map.spans
    # A call with its branches is one block, but several statements.
    holders = {node.id for node in before.analysis.workspace.nodes() if node.stacks}
    starts = {s.start[0] for s in spans if s.statement and s.block_id not in holders}
    possible = list(edits(before.python, random, starts))
    for kind, lines, at in random.sample(possible, min(most, len(possible))):
        try:
            converted = convert("\n".join(lines), contract)
        except CompileError:
            continue
        tried.append(kind)
        result = merged(base, converted)
        assert syntax(result.compiled.python) == syntax(converted.compiled.python)
        assert comments(result.compiled.python) == comments(converted.compiled.python)
        assert with_ids(result.text) == result.text
        nodes = result.compiled.analysis.workspace.nodes()
        assert {n.id for n in nodes if n.type != DECLARE} <= result.places.keys()

        old, new = by_id(base), by_id(result.text)
        touched = before.source_map.block_at(at.lineno)
        within = {each["id"] for each in blocks_in(old[touched] | {"next": None})}
        # Which variables need declaring follows from the rest.
        found = [each for each in changes(base, result.text) if each.type != DECLARE]
        idle = {key for key, each in old.items() if is_disabled(each)}
        assert idle <= new.keys()
        for key in old.keys() - (within if kind in ("number", "delete") else set()):
            assert old[key]["type"] == DECLARE or own(new[key]) == own(old[key])
        for key in ("usher", "workspaceComments"):
            assert json.loads(result.text).get(key) == json.loads(base).get(key)
        assert places(base) <= places(result.text)
        kinds = Counter(each.kind for each in found)
        if first_block(base) != first_block(result.text):
            continue  # To `changes`, all of a program has moved once its first block has.
        if kind == "insert":
            assert kinds == {"added": 2}
        elif kind == "indent":
            assert kinds == {"added": 4, "moved": 1}
        else:
            assert {each.old for each in found} <= {None, *within}
    return tried


def random_case(seed):
    queue, contract = [(None, CONTRACT), (QUEUE, CONTRACT), ("sale:OPEN", long.CONTRACT)][seed % 3]
    random = Random(seed)
    base = decorated(Generator(seed, queue, contract).workspace(4), random)
    with suppress(CompileError):
        python = compile_workspace(base, contract).python
        if convert(python, contract).compiled.python == python:
            return base, contract, random
    return None


@pytest.fixture(scope="module")
def cases():
    return list(filter(None, map(random_case, range(15))))


def test_an_edit_of_a_random_workspace_changes_nothing_else(cases):
    tried = Counter(kind for case in cases for kind in check_edits(*case))
    assert len(tried) == 4
    assert min(tried.values()) >= 3


def test_an_edit_of_a_shipped_handler_changes_nothing_else():
    tried = Counter()
    for shipped in shipped_workspaces():
        if shipped.generated:
            base = shipped.path.read_text()
            tried.update(check_edits(base, registry.contract(), Random(shipped.name), most=1))
    assert len(tried) == 4


def test_a_damaged_workspace_takes_the_python_whole(cases):
    taken = 0
    for base, contract, _ in cases:
        random = Random(base)
        converted = convert(compile_workspace(base, contract).python, contract)
        with suppress(CompileError):
            result = merged(json.dumps(damage(json.loads(base), random)), converted)
            assert syntax(result.compiled.python) == syntax(converted.compiled.python)
            assert comments(result.compiled.python) == comments(converted.compiled.python)
            taken += 1
    assert taken >= 4
