"""Pinned examples: making one from a pass, and checking those of a workspace."""

from msgspec.structs import replace

from blocks.contract import split_queue
from codegen import Compiled
from handlers.record import Inputs, Record
from handlers.simulation import (
    ExampleResult,
    ExamplesJob,
    PassExample,
    PinJob,
    Script,
    TrialJob,
    read_examples,
    simulate,
)
from tickets.declaring.secrets import shown_context
from tickets.engine.passes import in_present_names
from tickets.errors import TicketError
from tickets.models import Pass
from tickets.simulation.calendars import compile_published, recorded_inputs, with_declared_calendars
from tickets.simulation.replay.cases import answers_in


def check_examples(handler: Compiled, *, apart: bool = True) -> list[ExampleResult]:
    """A result for each example that is pinned in the handler's workspace."""
    if not read_examples(handler.text):
        return []  # Most workspaces have none, and starting a process takes a while.
    return simulate(ExamplesJob(handler), apart=apart)


def example_of_trial(handler: Compiled, name: str, inputs: Inputs, script: Script) -> PassExample:
    """An example that expects what the handler does on made-up inputs and answers."""
    inputs = with_declared_calendars(handler, inputs)
    return _example(handler, name, inputs, simulate(TrialJob(handler, inputs, script)).record)


def example_of_pass(row: Pass, name: str) -> PassExample:
    """An example that expects what a real pass did."""
    if not row.digest:
        raise TicketError("not_pinned", "No block ran in this pass, so it cannot be pinned.")
    handler = compile_published(row.version.workspace, row.version.queue_id)
    row = in_present_names(row, split_queue(row.version.queue_id)[0])
    return _example(handler, name, recorded_inputs(row), row.record)


def _example(handler: Compiled, name: str, inputs: Inputs, record: Record) -> PassExample:
    """An example goes into a file that people share, so it is made with its secrets hidden."""
    ticket_type = handler.analysis.ticket_type
    assert ticket_type is not None
    shown = replace(inputs, context=shown_context(ticket_type, inputs.context))
    steps = answers_in(record)
    example = simulate(PinJob(handler, name, shown, steps))
    decision = example.decision
    again = (decision.ending, decision.due_at, decision.error_code, len(decision.asked))
    if again != (record.ending, record.due_at, record.error_code, len(steps)):
        why = "Run again on its record, with secrets hidden, it goes another way."
        raise TicketError("not_pinned", f"This pass cannot be pinned. {why}")
    return example
