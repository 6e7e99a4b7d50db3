"""A key commits only the effects that the handler of its claim can make."""

import pytest

from codegen import reach
from handlers.record import Delivery, Effects, Progress, Spawn
from tests.codegen import build, long
from tests.support.backend import client_with_key
from tests.support.databases import on_sqlite
from tests.support.leases import Lease
from tests.support.own_types import install_own_types
from tests.support.publishing import publish
from tickets import CANCEL, Event, Message, Status, TicketType
from tickets.engine import calls, create, keys, leases, send_event
from tickets.models import Ticket

QUEUE = "crate:OPEN"
SPAWN, SPAWNING = long.spawn("a", "crate"), Effects(spawns=[Spawn("crate", "a", {})])
OK, FORBIDDEN = [("ok", "")], [("error", "forbidden_effect")]


@pytest.fixture
def crate(database, clock, own_types):
    TicketType("lid", statuses=[Status("ON")])
    declared = TicketType(
        "crate",
        statuses=[Status("OPEN", handled=True), Status("SHUT", final=True)],
        events=[Event("packed"), Event("dropped"), Event(CANCEL)],
        messages=[Message("lost", "shop"), Message("found", "shop")],
        children=["crate", "lid"],
    )
    declared.move("shut", capability="crate.shut", source="OPEN", target="SHUT")
    install_own_types()
    return create(declared, by="test")


@pytest.fixture
def claim(crate):
    _, secret = keys.create_key("packer", queues=[QUEUE], capabilities=["crate.shut"])
    return lambda: Lease(client_with_key(secret), QUEUE)


def draw(*statements, beside=()):
    return publish(build.handler(*statements, beside=beside, queue=QUEUE), "crate")


def taking(ticket, name):
    send_event(ticket, name, id=name, by="test")
    return Effects(taken=[ticket.events.get(name=name).pk])


BLOCKS = {
    "child": (SPAWN, lambda ticket: SPAWNING),
    "other child": (long.spawn("a", "lid"), None),
    "delivery": (long.send("lost"), lambda ticket: Effects(deliveries=[Delivery("lost", {})])),
    "other delivery": (long.send("found"), None),
    "event": (long.wait_for("packed"), lambda ticket: taking(ticket, "packed")),
    "other event": (long.wait_for("dropped"), None),
    "memory": (long.remember("n", 1), lambda ticket: Effects(memory={"n": 1})),
    "progress": (long.progress(1), lambda ticket: Effects(progress=Progress(1))),
    "reference": (long.attach("a"), lambda ticket: Effects(references=["a"])),
}


@on_sqlite
@pytest.mark.parametrize("kind", [kind for kind, (_, make) in BLOCKS.items() if make])
def test_an_effect_needs_its_own_block_in_an_action_and_in_a_report(crate, claim, kind):
    draw(*(block for name, (block, _) in BLOCKS.items() if name != kind))
    effects, lease = BLOCKS[kind][1](crate), claim()
    assert lease.act("shut", effects) == FORBIDDEN
    lease.wait(effects=effects)
    assert crate.passes.get().record.error_code == "forbidden_effect"
    assert list(Ticket.objects.values_list("status", "memory", "progress")) == [
        ("OPEN", None, None)
    ]
    assert not crate.events.exclude(used_at=None).exists()

    draw(BLOCKS[kind][0])
    assert claim().act("shut", effects) == OK


@on_sqlite
def test_a_cancel_is_taken_or_turned_down_only_as_the_handler_can(crate, claim):
    draw()
    obeying = taking(crate, CANCEL)
    lease = claim()
    assert lease.act("shut", obeying) == FORBIDDEN
    lease.wait()

    draw(beside=[long.on_cancel(build.require("shut"))])
    lease = claim()
    assert lease.act("shut", Effects(taken=obeying.taken, turned_down=True)) == FORBIDDEN
    lease.wait(effects=obeying)
    assert crate.events.get().used_at is None

    draw(beside=[long.on_cancel()])
    claim().wait(effects=obeying)
    assert crate.events.get().used_at is not None


def test_naming_an_earlier_version_earns_none_of_its_effects(crate, claim):
    earlier = draw(SPAWN)
    draw()
    lease = claim()
    lease.claim.version = earlier.pk
    lease.wait(effects=SPAWNING)
    assert Ticket.objects.count() == 1


@pytest.mark.parametrize("through", ["action", "report"])
def test_a_publish_does_not_fail_a_pass_that_is_under_way(crate, claim, through):
    draw(SPAWN)
    lease = claim()
    draw()
    draw(long.progress(1))
    if through == "action":
        lease.act("shut", SPAWNING)
    else:
        lease.wait(effects=SPAWNING)
    assert Ticket.objects.filter(parent=crate).count() == 1


@on_sqlite
def test_a_lease_from_a_released_backend_allows_what_any_version_does(crate, claim):
    draw(SPAWN)
    lease = claim()
    draw()
    lease.claim.lease = "0f" * 12
    Ticket.objects.update(lease=lease.claim.lease)
    assert lease.act("shut", Effects(memory={"n": 1})) == FORBIDDEN
    assert lease.act("shut", SPAWNING) == OK


@on_sqlite
def test_a_workspace_is_read_once_and_only_for_effects(crate, claim, monkeypatch):
    read = []
    monkeypatch.setattr(leases, "abilities", lambda *a: read.append(a) or reach.abilities(*a))
    draw(long.remember("only here", 1))
    claim().defer(0)
    assert read == []
    for n in range(3):
        send_event(crate, "packed", id=str(n), by="test")
        claim().wait(effects=Effects(memory={"n": n}))
    assert (len(read), Ticket.objects.get().memory) == (1, {"n": 2})


def test_a_voided_lease_fits_its_column():
    longest = calls.voided(f"{leases.new_stem()}{10**10 - 1}")
    assert len(longest) <= Ticket._meta.get_field("lease").max_length


def test_only_a_function_that_is_called_gives_abilities():
    def define(name, body):
        return build.block("procedures_defnoreturn", {"NAME": name}, STACK=(body,))

    call = build.block("procedures_callnoreturn") | {"extraState": {"name": "used"}}
    functions = [define("used", SPAWN), define("unused", long.send("lost"))]
    workspace = build.handler(call, beside=functions, queue=QUEUE)
    assert reach.abilities(workspace, None) == {("child", "crate")}
