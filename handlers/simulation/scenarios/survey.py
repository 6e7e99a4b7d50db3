"""A whole ticket type: each handler's scenarios, the journeys that they make, and its faults."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from blocks.contract import Contract, TicketType, split_queue
from blocks.renames import Kind, Names
from codegen import Compiled
from codegen.annex import read_annex
from handlers.simulation.scenarios import checks, faults
from handlers.simulation.scenarios.journeys import StatusMap
from handlers.simulation.scenarios.model import Check, Survey
from handlers.simulation.scenarios.search import explore


class Acknowledgement(Struct):
    """A workspace's statement that a finding is meant, and why."""

    check: Check
    about: str
    reason: Annotated[str, Meta(pattern=r"\S")]


def read_acknowledgements(workspace: str) -> list[Acknowledgement]:
    """The findings that a workspace accepts, each with its reason. Raises `CompileError`."""
    return read_annex(workspace, "acknowledged", Acknowledgement)


def _present(names: Names, acknowledged: Acknowledgement) -> str:
    """What an acknowledgement is about, in present names. A circle is about several statuses."""
    if acknowledged.check in ("never_runs", "block_fails"):
        status, _, block = acknowledged.about.partition(" ")
        return f"{names.of('status', status)} {block}"
    kinds: dict[str, Kind] = {"untaken_event": "event", "unkeyed_retry": "operation"}
    kind = kinds.get(acknowledged.check, "status")
    return ", ".join(sorted(names.of(kind, each) for each in acknowledged.about.split(", ")))


def survey(ticket_type: TicketType, compiled: Iterable[Compiled]) -> Survey:
    """Surveys a type that has these handlers, one for each status. Raises `CompileError`."""
    handlers, reasons, compiled = {}, {}, list(compiled)
    names = Names(Contract((ticket_type,)), ticket_type.name)
    for handler in compiled:
        found = explore(handler)
        handlers[split_queue(found.queue)[1]] = found
        for each in read_acknowledgements(handler.text):
            reasons[each.check, _present(names, each)] = each.reason
    handlers = {s.name: handlers[s.name] for s in ticket_type.statuses if s.name in handlers}
    statuses = StatusMap(ticket_type, handlers)
    journeys, cuts = statuses.journeys()
    cuts += (f"{status}: {cut}" for status, each in handlers.items() for cut in each.cuts)
    findings = checks.findings(statuses)
    for handler in compiled:
        findings += faults.findings(statuses, handler, handlers[handler.analysis.status])
    for finding in findings:
        if finding.check != "mistake":
            finding.acknowledged = reasons.get((finding.check, finding.about), "")
    outcomes = list(dict.fromkeys(each.outcome for each in journeys if each.outcome))
    moves = [leg for legs in statuses.moves.values() for leg in legs]
    return Survey(ticket_type.name, journeys, outcomes, findings, cuts, moves, handlers)
