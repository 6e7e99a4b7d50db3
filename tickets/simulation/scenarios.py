"""Every way that a handler's pass can go, and that a type's tickets can."""

from collections.abc import Iterable

from blocks.contract import TicketType, split_queue
from codegen import Compiled, CompileError, Diagnostic, compile_workspace
from codegen.canonical import with_ids
from handlers.simulation import (
    Exploration,
    ExploreJob,
    SimulationError,
    Survey,
    SurveyJob,
    endless_blocks,
    read_acknowledgements,
    simulate,
)
from tickets.declaring import registry
from tickets.models import Version


def explore(handler: Compiled, *, apart: bool = True) -> Exploration:
    """The scenarios of one handler."""
    return simulate(ExploreJob(handler), apart=apart)


def mistakes(handler: Compiled, *, apart: bool = True) -> list[Diagnostic]:
    """The compiler's mistakes, or else the endless loops and waits that the scenarios show."""
    nodes = handler.analysis.workspace.nodes()
    may_not_end = any(each.type == "controls_whileUntil" or each.spec.reads_clock for each in nodes)
    if handler.mistakes or not may_not_end:
        return list(handler.mistakes)
    handler = compile_workspace(with_ids(handler.text), handler.contract)
    try:
        return endless_blocks(handler, explore(handler, apart=apart))
    except (CompileError, SimulationError):
        return []  # Like a search that is cut, it proves nothing.


def survey(ticket_type: TicketType, handlers: Iterable[Compiled], *, apart: bool = True) -> Survey:
    """The journeys and the faults of a type that has these handlers, one for each status."""
    return simulate(SurveyJob(ticket_type, list(handlers)), apart=apart)


def survey_with_draft(draft: Compiled, *beside: Compiled) -> Survey:
    """The survey of a draft's type, with the draft in place of its queue's active version, and
    likewise those of the drafts `beside` it that are of this type."""
    ticket_type = draft.analysis.ticket_type
    assert ticket_type is not None
    queues = [queue for queue in registry.queues() if split_queue(queue)[0] == ticket_type.name]
    handlers, left_out = [draft, *(each for each in beside if each.queue in queues)], []
    drafted = [each.queue for each in handlers]
    others = Version.objects.active().filter(queue__in=queues).exclude(queue__in=drafted)
    for other in others.order_by("queue"):
        # An error in another status's handler must not be reported as an error in the draft.
        try:
            compiled = compile_workspace(with_ids(other.workspace), registry.contract())
            read_acknowledgements(other.workspace)
        except CompileError:
            status = split_queue(other.queue_id)[1]
            left_out.append(f"{status}: Its active version has errors, and is left out.")
        else:
            handlers.append(compiled)
    found = survey(ticket_type, handlers)
    found.cuts += left_out
    return found
