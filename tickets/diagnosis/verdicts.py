"""The verdict on a ticket by itself: that of its code, with whatever else is wrong with it."""

from collections.abc import Callable

from tickets.diagnosis import failures, halts, waits
from tickets.diagnosis.concerns import concerns
from tickets.diagnosis.facts import Facts
from tickets.diagnosis.outlook import Verdict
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
    verdict = VERDICTS[facts.code](facts)
    for concern in concerns(facts, verdict.summary):
        verdict = verdict.plus(concern)
    return verdict
