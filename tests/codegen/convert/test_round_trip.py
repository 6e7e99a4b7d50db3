"""Blocks → Python → blocks → Python gives the same bytes, and the same results when run."""

import asyncio
from contextlib import suppress

import pytest

from codegen import CompileError, compile_workspace, read_workspace
from codegen.convert import convert
from codegen.limits import MAX_DEPTH
from handlers.record import Answer
from handlers.runtime import Handler, RunError, run_pass, run_program
from handlers.runtime.meter import PASS
from tests.codegen import build, long
from tests.codegen.convert import varied
from tests.codegen.test_corpus import WORKSPACES
from tests.handlers.runtime.passes import Script, inputs
from tests.handlers.runtime.sale import Sale
from tickets.declaring import registry
from tickets.publishing.sources import shipped_workspaces


def results(compiled):
    """What a run does, without the ids and names of blocks."""
    if compiled.queue is None:
        written = []
        try:
            run_program(compiled, written.append, seed=0, limits=PASS)
        except RunError as error:
            written.append(error.code)
        return written
    if not compiled.queue.startswith("sale:"):
        port = Script(otherwise=Answer("refused", "too_heavy"))
        record = asyncio.run(run_pass(Handler(compiled), inputs(), port))
        return record.ending, record.error_code, record.log
    sale, passes = Sale(), []
    sale.handler = Handler(compiled)
    for event in ("refused", "reserved", "cancel"):
        record = sale.run()
        passes.append((record.ending, record.error_code, record.log, record.effects))
        sale.receive(event)
    return passes, sale.calls, sale.acts


def there_and_back(before):
    after = convert(before.python, before.contract).compiled
    assert after.python == before.python
    return after


def test_random_workspaces_come_back_the_same():
    workspaces = list(filter(None, map(varied.compiled, range(100))))
    assert len(workspaces) > 70
    for before in workspaces:
        assert results(there_and_back(before)) == results(before), before.python


def test_every_shipped_handler_comes_back_the_same():
    drawn = [each for each in shipped_workspaces() if each.path.suffix == ".json"]
    assert len(drawn) > 4
    for each in drawn:
        there_and_back(compile_workspace(read_workspace(each.path), registry.contract()))


# Without the folder there is nothing to collect. A skip would fail CI.
if WORKSPACES:

    @pytest.mark.parametrize("path", WORKSPACES, ids=lambda path: path.stem)
    def test_a_workspace_of_the_corpus_comes_back_the_same(path):
        before = None
        with suppress(CompileError):
            before = compile_workspace(read_workspace(path))
        if before is None:
            assert not path.with_suffix(".out").exists()
        else:
            assert results(there_and_back(before)) == results(before)


def nested(wrap, depth):
    value = build.get("x")
    for _ in range(depth):
        value = wrap(value)
    return value


@pytest.mark.parametrize(
    "wrap",
    [
        lambda value: build.block("logic_operation", {"OP": "OR"}, A=value, B=False),
        lambda value: build.block("logic_operation", {"OP": "AND"}, A=True, B=value),
        lambda value: build.block("math_trig", {"OP": "SIN"}, NUM=value),
        lambda value: build.with_items("lists_create_with", value),
    ],
)
def test_values_come_back_from_the_deepest_that_blocks_may_be(wrap):
    there_and_back(compile_workspace(build.program(build.say(nested(wrap, MAX_DEPTH - 2)))))


def test_a_block_that_comes_back_as_two_counts_twice_towards_the_limit():
    def constrained(depth):
        x = build.get("x")
        value = nested(lambda v: build.block("math_constrain", VALUE=v, LOW=x, HIGH=x), depth)
        return compile_workspace(build.program(build.say(value)))

    there_and_back(constrained(74))
    too_deep = constrained(75)
    with pytest.raises(CompileError, match="nested too deeply"):
        convert(too_deep.python)


def test_names_come_back_that_sort_otherwise_in_python_or_are_kept_in_groups():
    names = [f"sum {n}" for n in range(30)]
    onces = [long.once(name, build.call("do it")) for name in names]
    functions = [build.define("do it", *(build.put(n, 1) for n in names)), build.define("doIt")]
    text = long.handler(*onces, *(build.say(build.get(n)) for n in names), beside=functions)
    assert "group_variables" in there_and_back(compile_workspace(text, long.CONTRACT)).python
