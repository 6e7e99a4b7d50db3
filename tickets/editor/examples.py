"""Pinning passes as examples, and checking a draft's examples outside the web process."""

import msgspec
from django.db import transaction
from msgspec import Struct

from blocks.contract import split_queue
from codegen.annex import extend_annex
from handlers.record import Inputs, Record
from handlers.simulation import ExamplesJob, PinJob, Run, SimulateJob, run_apart
from handlers.simulation.replay.examples import PART, Checked, Name, PassExample, read_examples
from tickets.declaring import registry
from tickets.declaring.secrets import shown_context
from tickets.editor.checking import compile_for
from tickets.errors import TicketError
from tickets.models import Pass
from tickets.publishing import drafts, versions
from tickets.simulation.replay.cases import answers_in
from tickets.simulation.trials import Trial


class PinnedTrial(Trial):
    name: Name


class PinnedPass(Struct):
    name: Name


def checked(queue: str, workspace: str) -> list[Checked]:
    """Raises `CompileError` or `SimulationError`."""
    compile_for(queue, workspace)
    if not read_examples(workspace):
        return []
    return run_apart(ExamplesJob(workspace, registry.contract()))


def of_trial(queue: str, trial: PinnedTrial) -> PassExample:
    compile_for(queue, trial.workspace)
    job = SimulateJob(trial.workspace, registry.contract(), [Run(trial.inputs, trial.script)])
    return _example(queue, trial.workspace, trial.name, trial.inputs, run_apart(job)[0].record)


def pin_pass(row: Pass, name: str, author: str) -> None:
    """Adds it to the queue's draft. An editor that is open then meets the usual conflict."""
    queue = row.version.queue_id
    if not row.digest:
        raise TicketError("not_pinned", "No block ran in this pass, so it cannot be pinned.")
    example = _example(queue, row.version.workspace, name, row.inputs, row.record)
    with transaction.atomic():
        versions.lock(queue)
        draft = drafts.opened(queue)
        text = extend_annex(draft.workspace, PART, msgspec.to_builtins(example))
        read_examples(text)  # It may now have too many.
        drafts.save(queue, drafts.Save(text, draft.revision, draft.base, "pin"), author)


def _example(queue: str, workspace: str, name: str, inputs: Inputs, record: Record) -> PassExample:
    described = registry.get(split_queue(queue)[0]).describe()
    shown = msgspec.structs.replace(inputs, context=shown_context(described, inputs.context))
    steps = answers_in(record)
    example = run_apart(PinJob(workspace, registry.contract(), name, shown, steps))
    decision = example.decision
    again = (decision.ending, decision.error_code, len(decision.asked))
    if again != (record.ending, record.error_code, len(steps)):
        why = "Run again on its record, with secrets hidden, it goes another way."
        raise TicketError("not_pinned", f"This pass cannot be pinned. {why}")
    return example
