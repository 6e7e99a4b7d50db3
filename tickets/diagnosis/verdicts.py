"""The verdict on a ticket by itself: that of its code, with whatever else is wrong with it."""

from collections.abc import Callable

from handlers.record import PEOPLE
from tickets.diagnosis import failures, halts, tasks, waits
from tickets.diagnosis.concerns import concerns
from tickets.diagnosis.facts import Facts
from tickets.diagnosis.outlook import Verdict
from tickets.diagnosis.task_facts import TaskFacts
from tickets.engine import orphans

VERDICTS: dict[str, Callable[[Facts], Verdict]] = {
    "finished": halts.finished,
    "paused": halts.paused,
    "no_handler": halts.no_handler,
    "running": waits.running,
    "missing_capability": halts.missing_capability,
    "no_worker": halts.no_worker,
    "processing_error": failures.processing_error,
    "due": waits.due,
    "waiting_for_turn": waits.waiting_for_turn,
    "refused": failures.refused,
    "deferred": waits.deferred,
    "waiting_for_event": waits.waiting_for_event,
    "waiting_for_person": halts.waiting_for_person,
}


def judge(facts: Facts) -> Verdict:
    if orphans.is_orphan(facts.ticket):
        return halts.orphaned(facts)
    verdict = _with_task(facts, facts.task) if facts.task else VERDICTS[facts.code](facts)
    for concern in concerns(facts, verdict.summary):
        verdict = verdict.plus(concern)
    return verdict


def _with_task(facts: Facts, task: TaskFacts) -> Verdict:
    """A task hides no fault of its handler, nor anything else that the handler waits for."""
    if facts.code != "waiting_for_person":
        return VERDICTS[facts.code](facts).plus(tasks.of_task(facts, task, "It"))
    if facts.queue and facts.queue.version:
        if facts.ticket.trouble or facts.awaits_retry:
            return waits.deferred(facts).plus(tasks.of_task(facts, task, "It"))
        if facts.record and set(facts.record.awaiting) - {PEOPLE}:
            return waits.waiting_for_event(facts).plus(tasks.of_task(facts, task, "It"))
    return tasks.of_task(facts, task, f"{facts.stands}, and")
