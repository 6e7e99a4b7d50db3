"""Which changed blocks a replayed pass reaches."""

from datetime import UTC, datetime

import pytest

from codegen import compile_workspace
from handlers.record import Inputs
from handlers.simulation import Case, CompareJob, Versions, simulate
from tests.codegen import build, long
from tests.codegen.build import block, compare, defer, if_, say
from tests.codegen.long import recall, remember, send

NOW = datetime(2030, 1, 7, tzinfo=UTC)


def not_reached(old, new, **memory):
    draft, active = (
        each and compile_workspace(long.handler(*each), long.CONTRACT) for each in (new, old)
    )
    case = Case(Inputs({"ticket": {"status": "OPEN"}, "memory": memory}, {}, NOW, 1))
    (result,) = simulate(CompareJob(draft, active, [case]), apart=False)
    blocks = enumerate(Versions(draft, active).blocks)
    return [f"{each.kind} {each.words}" for n, each in blocks if n not in result.reached]


def both(a, b):
    return block("logic_operation", {"OP": "AND"}, A=a, B=b)


def large(limit):
    return compare(recall("n", 0), "GT", limit)


@pytest.mark.parametrize(
    "guarded",
    [
        lambda n: if_(both(recall("on"), large(n)), send()),
        lambda n: if_(both(both(recall("on"), compare("é", "NEQ", recall("é"))), large(n)), send()),
        lambda n: if_(recall("on"), if_(large(n), send())),
        lambda n: say(block("logic_ternary", IF=recall("on"), THEN=large(n), ELSE=1)),
        lambda n: if_(recall("on"), say(build.join("a", n))),
        lambda n: if_(recall("on"), long.count("i", 1, n, say(1))),
        lambda n: block(
            "controls_if",
            state={"elseIfCount": 1},
            IF0=block("logic_negate", BOOL=recall("on")),
            IF1=large(n),
            DO1=send(),
        ),
    ],
)
def test_a_value_is_reached_only_if_it_is_evaluated(guarded):
    old, new = [guarded(100)], [guarded(101)]
    (listed,) = not_reached(old, new, on=False)
    assert listed.startswith("changed the number 101, in ")
    assert not_reached(old, new, on=True) == []


def test_a_removed_or_disabled_block_is_reached_if_the_active_version_ran_it():
    old = [if_(recall("on"), build.stack(say(1), send())), defer(5)]
    for kind, rest in (("removed", []), ("disabled", [send() | {"enabled": False}])):
        new = [if_(recall("on"), build.stack(say(1), *rest)), defer(5)]
        assert not_reached(old, new, on=False) == [f'{kind} "send" (reserve)']
        assert not_reached(old, new, on=True) == []


def test_a_block_that_is_added_disabled_needs_no_test():
    assert not_reached([say(1)], [say(1), send() | {"enabled": False}]) == []


def test_with_no_active_version_every_block_is_new():
    assert not_reached(None, [if_(recall("on"), remember("n", 1))]) == [
        'added "remember" (n)',
        'added the number 1, in "remember" (n)',
    ]
