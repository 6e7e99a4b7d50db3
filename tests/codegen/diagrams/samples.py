"""Workspaces to draw: those that ship, seeded random ones, and one with hostile text."""

import json
from contextlib import suppress
from functools import cache

from codegen import CompileError, analyse
from codegen.diagrams import flow_graph
from tests.codegen import build, long
from tests.codegen.generator import Generator
from tests.handlers.simulation.scenarios.test_soundness import CONTRACT, Branching
from tickets.declaring import registry
from tickets.publishing import sources

HOSTILE = (
    '</text></svg></pre></template><script>alert(1)</script><img src="x" onerror="alert(1)">',
    '"]] --> evil["x"] ]]> <!-- &amp; &lt;',
    "%%{init: {'theme': 'dark'}}%% `**bold**` _slant_ #35; $$x$$",
    "style n1 fill:#f00; direction LR",
    "1. fa:fa-car [link](www.example.com) a|b\\n",
    "- {{ 7 }} {% now 'Y' %} end",
)
UNPRINTABLE = "a\x00b\x1b[2J\ud800\u202e\ufffe\nc"


def hostile(queue=build.QUEUE):
    """Each text is a reason, a comment, a variable, a function and a condition."""
    statements, functions = [], []
    for text in (*HOSTILE, UNPRINTABLE):
        reason = build.block("usher_reason", {"REASON": text}, comment=text)
        test = build.compare(build.context("ticket.key"), "EQ", text)
        statements.append(build.if_(test, (reason, build.call(text), build.defer(1))))
        functions.append(build.define(text, build.put(text, 1), comment=text))
    return build.handler(*statements, build.defer(2), beside=functions, queue=queue)


class Nesting(Generator):
    """Most of its statements steer."""

    def __init__(self, seed):
        super().__init__(seed, "sale:OPEN", long.CONTRACT, texts=("a", "b", "c", "d"))
        steering = ("controls_", "procedures_ifreturn", "procedures_calln", "usher_wait_e")
        self.types += [each for each in self.types if each.type.startswith(steering)] * 8

    def value(self, accepts, depth):
        return super().value(accepts, min(depth, 0))


def with_clauses(generator, size):
    data = generator.workspace(size)
    for clause in (long.on_cancel, long.on_failure):
        if generator.random.random() < 0.3:
            body = generator.statements(2, 2, ())
            data["blocks"]["blocks"].append(clause(*body, id=clause.__name__))
    return data


def generated(seeds):
    """Each is a name, a workspace and its contract. Some do not compile."""
    for seed in seeds:
        kinds = {
            "program": (Generator(seed).workspace(), None),
            "handler": (Generator(seed, build.QUEUE).workspace(), build.CONTRACT),
            "long": (with_clauses(Branching(seed, CONTRACT), 4), CONTRACT),
            "nested": (with_clauses(Nesting(seed), 4), long.CONTRACT),
        }
        for kind, (data, contract) in kinds.items():
            yield f"{kind} {seed}", json.dumps(data), contract


def shipped():
    return [(each.name, each.text, registry.contract()) for each in sources.shipped().values()]


def draw(text, contract=build.CONTRACT):
    return flow_graph(analyse(text, contract))


@cache
def graphs(seeds):
    found = {name: draw(text, contract) for name, text, contract in shipped()}
    found |= {"hostile": draw(hostile()), "empty": draw(build.handler())}
    for name, text, contract in generated(range(seeds)):
        with suppress(CompileError):
            found[name] = draw(text, contract)
    assert len(found) > 30 + seeds
    return found
