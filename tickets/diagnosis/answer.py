"""The whole diagnosis, as the desk, the API and `usher why` give it."""

from datetime import datetime

from msgspec import Struct

from tickets.diagnosis import evidence
from tickets.diagnosis.facts import Facts
from tickets.diagnosis.outlook import Outlook
from tickets.diagnosis.relatives import Lead, MaySee, with_relatives
from tickets.diagnosis.verdicts import judge

NOTHING = "Nothing needs doing."


class Diagnosis(Struct):
    code: str
    summary: str
    next_step: str
    evidence: list[evidence.Evidence]
    ticket: int
    status: str
    reason: str
    refusal: str | None
    deadline: datetime | None
    due_at: datetime | None
    needs_attention: bool
    leads: list[Lead]
    nobody_can_act: bool = False


def diagnose(ticket_id: int, may_see: MaySee = lambda ticket: True) -> Diagnosis:
    """Of another ticket that the reader may not see, it tells only whether it needs attention."""
    return diagnosis_of(Facts.of(ticket_id), may_see)


def diagnosis_of(facts: Facts, may_see: MaySee) -> Diagnosis:
    (summary, next_step, outlook), leads = with_relatives(facts, judge(facts), may_see)
    if outlook is Outlook.CALM:
        next_step = f"{NOTHING} {next_step}"
    return Diagnosis(
        code=facts.code,
        summary=summary,
        next_step=next_step,
        evidence=evidence.gather(facts),
        ticket=facts.ticket.pk,
        status=facts.ticket.status,
        reason=facts.record.reason if facts.record else "",
        refusal=facts.refusals[-1].answer.code if facts.refusals else None,
        deadline=facts.deadline,
        due_at=facts.ticket.due_at if facts.queue and facts.queue.version else None,
        needs_attention=outlook is Outlook.STUCK,
        leads=leads,
        nobody_can_act=bool(facts.task and facts.task.is_stranded),
    )
