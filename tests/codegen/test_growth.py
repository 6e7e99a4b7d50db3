"""Compiling costs no more than the workspace's size, counted in bytes and in calls."""

import sys
from random import Random

import pytest

from codegen import compile_workspace, keeping
from codegen.checks import process
from codegen.diagrams import flow_graph, to_bpmn, to_mermaid, to_svg
from handlers.runtime.loader import Handler
from handlers.runtime.secrets import HIDDEN, Secrets
from handlers.simulation.scenarios.search import explore
from tests.codegen.build import block, call, defer, define, get, if_, put, say, var
from tests.codegen.long import (
    CONTRACT,
    count,
    end,
    entered_plus,
    handler,
    once,
    outside,
    send,
    spawn,
    wait_children,
    wait_for,
    wait_until,
)
from tests.handlers.runtime.sale import Sale
from tickets import Field


def sets(names):
    return [put(name, 1) for name in names]


def prints(names):
    return [say(get(name)) for name in names]


def nested(names):
    inside = sets(names)
    for name in names[::4]:
        inside = [once(name, *inside)]
    return inside


def chain(names):
    pairs = zip(names, [*names[1:], names[0]], strict=True)
    return [define(name, put(name, 1), call(then)) for name, then in pairs]


# Each gives the body and the functions of a handler, for a list of names.
SHAPES = {
    "onces": lambda v: ([once(n, put(n, 1)) for n in v], []),
    "onces that call one function": lambda v: (
        [once(n, call("f")) for n in v],
        [define("f", *sets(v))],
    ),
    "onces in functions that call one": lambda v: (
        [call(n) for n in v],
        [define("f", *sets(v)), *(define(n, once(n, call("f"))) for n in v)],
    ),
    "onces along a chain of calls": lambda v: ([once(n, call(n)) for n in v], chain(v)),
    "onces inside each other": lambda v: (nested(v), []),
    "sends and waits": lambda v: ([if_(get(n), (send(), wait_for("refused"))) for n in v], []),
    "outside calls": lambda v: ([outside("ship", key=n, failed=(say(1),)) for n in v], []),
    "spawns": lambda v: ([e for n in v for e in (spawn(n), wait_children(key=n))], []),
}


def workspace(shape, size):
    names = [f"v{n}" for n in range(size)]
    body, functions = SHAPES[shape](names)
    return handler(*body, *prints(names), end(), beside=functions)


def calls_made_by(work):
    calls = 0

    def profile(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(profile)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize("shape", SHAPES)
def test_five_times_the_blocks_cost_about_five_times_as_much(shape):
    def cost(size):
        text, made = workspace(shape, size), []

        def work():
            compiled = compile_workspace(text, CONTRACT)
            Handler(compiled)
            graph = flow_graph(compiled.analysis)
            made.extend([compiled.python, to_svg(graph), to_bpmn(graph), to_mermaid(graph)])

        return [calls_made_by(work), *(len("".join(each.split())) for each in made)]

    assert max(large / small for small, large in zip(cost(12), cost(60), strict=True)) < 6.5


def test_each_send_is_looked_at_once_however_many_waits_follow(monkeypatch):
    looks = []
    monkeypatch.setattr(
        process._Pending,
        "__getattribute__",
        lambda self, name: looks.append(name) or object.__getattribute__(self, name),
    )
    body = [each for n in range(50) for each in (send(), wait_until(entered_plus(n)))]
    warnings = compile_workspace(handler(*body, end()), CONTRACT).warnings
    assert sum("send it again" in each.message for each in warnings) == 50
    assert 50 <= len(looks) < 50 * 10


def test_many_secrets_are_not_each_tried_on_each_short_text():
    def cost(size):
        secrets, texts = Secrets(), [f"token-{n:04}" for n in range(size)]
        secrets.learn({"all": texts}, [Field("all", "list", secret=True)])
        said = [f"is {text}." for text in texts]
        assert secrets.hide(said) == [f"is {HIDDEN}."] * size
        return calls_made_by(lambda: secrets.hide(said))

    assert cost(200) < 11 * cost(20)


def random_handler(random):
    """A body and functions in which "once" blocks, calls, parameters and variables mingle."""
    names, numbers = ["a", "b", "c d", "list", "é", "p"], iter(range(1000))

    def stack(depth, functions):
        return [statement(depth, functions) for _ in range(random.randint(1, 3))]

    def statement(depth, functions):
        name, n, kind = random.choice(names), next(numbers), random.randrange(8 if depth else 5)
        if kind == 0:
            return say(get(name))
        if kind == 1:
            return block("math_change", var(name), DELTA=n)
        if kind in (2, 3) and functions:
            return call(random.choice(functions), n)
        if kind == 5:
            return count(name, 1, 2, *stack(depth - 1, functions))
        return once(f"o{n}", *stack(depth - 1, functions)) if kind > 5 else put(name, n)

    functions = ["f", "g", "h"]
    defined = [
        define(name, *stack(2, functions[:n]), parameters=[random.choice(names)])
        for n, name in enumerate(functions)
    ]
    body = [once("first", *stack(2, functions)), *stack(2, functions)]
    return [*body, *prints(random.sample(names, 3)), defer(1)], defined


@pytest.mark.parametrize("seed", range(25))
def test_groups_keep_what_lists_keep_and_read_their_notes(seed, monkeypatch):
    body, functions = random_handler(Random(seed))
    monkeypatch.setattr(keeping, "_SPARE_NAMES", 10**6)
    listed, mixed = Sale(*body, beside=functions), Sale(*body, beside=functions)
    monkeypatch.setattr(keeping, "_SPARE_NAMES", -(10**6))
    grouped = Sale(*body, beside=functions)
    assert "ticket.restore(" in grouped.handler.compiled.python
    assert "ticket.restore(" not in listed.handler.compiled.python
    for _ in range(2):
        assert listed.run() == grouped.run() == mixed.run()
        mixed.handler = grouped.handler


def test_groups_give_the_same_scenarios_as_lists(monkeypatch):
    body = [once("ask", call("f")), if_(get("a b"), (end(),)), defer(1)]
    text = handler(*body, beside=[define("f", put("a b", True))])
    listed = explore(compile_workspace(text, CONTRACT))
    monkeypatch.setattr(keeping, "_SPARE_NAMES", -(10**6))
    assert explore(compile_workspace(text, CONTRACT)).scenarios == listed.scenarios
    assert any("kept" in each.name for each in listed.scenarios)
