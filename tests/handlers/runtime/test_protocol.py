"""The protocol is all that generated Python uses on `ticket`, for real passes and for scenarios."""

import inspect
import re
from pathlib import Path

import pytest

from codegen import compile_workspace, emit
from codegen.emit.code import call
from codegen.emit.writer import EMITTERS
from codegen.spellings import SPELLINGS
from handlers.runtime import LongPass, Pass
from handlers.runtime.protocol import LongPassProtocol, PassProtocol
from handlers.simulation.scenarios.passes import SymbolicPass
from handlers.simulation.scenarios.process import SymbolicLongPass
from handlers.simulation.scenarios.search import explore
from tests.codegen import long
from tests.codegen.build import context, defer, say
from tests.handlers.runtime.passes import after, run
from tests.handlers.simulation.scenarios.test_soundness import CONTRACT


def members(protocol):
    annotated = (name for each in protocol.__mro__ for name in inspect.get_annotations(each))
    return {name for name in (*dir(protocol), *annotated) if not name.startswith("_")}


def test_the_emitters_use_nothing_on_the_ticket_that_the_protocol_lacks():
    used = {
        path.name: set(re.findall(r"\bticket\.(\w+)", path.read_text(encoding="utf-8")))
        for path in Path(emit.__file__).parent.glob("*.py")
    }
    long_only = used.pop("process.py")
    for each in SPELLINGS.values():
        names = re.findall(r"^ticket\.(\w+)", each.name)
        (long_only if each.spec.long else used["handler.py"]).update(names)
    assert "wait_for" in long_only and long_only <= members(LongPassProtocol)
    anywhere = set().union(*used.values())
    assert "defer" in anywhere and anywhere <= members(PassProtocol)


@pytest.mark.parametrize(
    ("kind", "protocol"),
    [
        (Pass, PassProtocol),
        (SymbolicPass, PassProtocol),
        (LongPass, LongPassProtocol),
        (SymbolicLongPass, LongPassProtocol),
    ],
)
def test_each_pass_has_every_method_with_the_same_names_and_defaults(kind, protocol):
    """mypy compares the types, but neither the defaults nor the names of positional parameters."""
    assert protocol in kind.__mro__ and not inspect.isabstract(kind)
    for name, declared in inspect.getmembers(protocol, inspect.isfunction):
        if not name.startswith("_"):
            wanted, found = (
                [(each.name, each.default) for each in inspect.signature(f).parameters.values()]
                for f in (declared, getattr(kind, name))
            )
            assert found[: len(wanted)] == wanted, name


def test_a_method_with_a_body_in_the_protocol_works_on_known_and_unknown_values(monkeypatch):
    def snooze(self, hours):
        if hours == 0 or hours > 24:
            return
        self.defer(60 + self.compute("whole_hours", round, hours) * 3600)

    monkeypatch.setattr(PassProtocol, "snooze", snooze, raising=False)
    monkeypatch.setitem(
        EMITTERS, "text_print", lambda node, out: call("ticket.snooze", out.value(node, "TEXT"))
    )
    assert run(say(2.2), defer(1)).due_at == after(7260)
    found = explore(compile_workspace(long.handler(say(context("count")), defer(1)), CONTRACT))
    assert [each.name for each in found.scenarios] == [
        "count is 0: it is deferred by 1 s",
        "count is not 0; count is over 24: it is deferred by 1 s",
        "count is not 0; count is at most 24: it is deferred by (60 + (whole_hours(count) * 3600))",
    ]
