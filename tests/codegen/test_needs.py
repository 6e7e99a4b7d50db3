"""The part of the contract that a worker is given."""

import json

import msgspec
import pytest

from blocks.contract import Contract
from codegen import CompileError, compile_workspace
from codegen.needs import needed
from handlers.runtime.secrets import has_secrets
from tests.codegen import build, long
from tests.codegen.generator import Generator, objects
from tickets.declaring import registry
from tickets.publishing.sources import shipped_workspaces

LISTED = ("type", "kind", "method", "key")
"""The keys of the contract that take one of a list of values, to which a release may add."""


def part_for(text, contract):
    return msgspec.convert(needed(text, contract), Contract)


def assert_compiles_alike(text, contract):
    whole = compile_workspace(text, contract)
    once = needed(text, msgspec.to_builtins(contract))
    assert needed(text, once) == once  # The backend cuts it down, and then the worker does.
    part = compile_workspace(text, msgspec.convert(once, Contract))
    assert (part.python, part.capabilities) == (whole.python, whole.capabilities)
    assert has_secrets(part.analysis.ticket_type) == has_secrets(whole.analysis.ticket_type)


def test_shipped_handlers_compile_to_the_same_python():
    for shipped in shipped_workspaces():
        assert_compiles_alike(shipped.path.read_text(), registry.contract())


def test_random_handlers_compile_to_the_same_python():
    compiled = 0
    for seed in range(100):
        text = json.dumps(Generator(seed, "sale:OPEN", long.CONTRACT).workspace())
        try:
            compile_workspace(text, long.CONTRACT)
        except CompileError:
            continue
        assert_compiles_alike(text, long.CONTRACT)
        compiled += 1
    assert compiled > 20


@pytest.fixture
def future():
    """The contract, with every listed value replaced by one that no release knows."""
    contract = json.loads(msgspec.json.encode(long.CONTRACT))
    for each in objects(contract):
        each |= dict.fromkeys(each.keys() & LISTED, "new")
    return contract


def test_nothing_unused_has_to_be_understood_and_secrets_stay_marked(future):
    blocks = (long.wait_for("reserved"), long.send(), long.spawn("a"), build.require("finish"))
    sale = part_for(long.handler(*blocks), future).type("sale")
    assert [each.name for each in sale.context if each.secret] == ["card"]
    assert [each.name for each in sale.events[1].fields] == ["shelf", "until", "price"]


@pytest.mark.parametrize(
    "block",
    [
        build.say(build.context("extra")),
        build.attempt("lock", pin="1"),
        build.say(long.payload("reserved.shelf")),
        long.outside("look"),
        long.send(item="a"),
        long.spawn("a", n=1),
    ],
)
def test_what_a_block_uses_is_kept_whole(future, block):
    with pytest.raises(msgspec.ValidationError, match="'new'"):
        part_for(long.handler(block), future)
