"""Giving a simulated pass its calendars: a recorded one has those that it had."""

from msgspec.structs import replace

from blocks.contract import Calendar, Contract, split_queue
from codegen import Compiled, compile_workspace
from codegen.reach import calendars_read
from handlers.record import Inputs
from tickets.declaring import registry
from tickets.engine.calendars import Editions
from tickets.models import Pass


def with_declared_calendars(handler: Compiled, inputs: Inputs) -> Inputs:
    assert handler.queue is not None
    declared = registry.get(split_queue(handler.queue)[0]).calendars
    return replace(inputs, calendars={name: each.timetable for name, each in declared.items()})


def recorded_inputs(row: Pass) -> Inputs:
    return Editions(registry.get(split_queue(row.version.queue_id)[0])).given_to(row.inputs)


def compile_published(workspace: str, queue: str) -> Compiled:
    """A version as it ran, though a calendar that it names may be declared no more."""
    named = tuple(map(Calendar, calendars_read(workspace)))
    contract, own = registry.contract(), split_queue(queue)[0]
    if named:
        types = (replace(t, calendars=named) if t.name == own else t for t in contract.types)
        contract = Contract(tuple(types))
    return compile_workspace(workspace, contract)
