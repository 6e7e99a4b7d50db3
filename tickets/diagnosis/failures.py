"""Verdicts on a ticket whose last pass failed, or was refused an action."""

from handlers.record import KEY_CHANGED, Acted, Called
from tickets.declaring.actions import Explanation
from tickets.diagnosis import words
from tickets.diagnosis.facts import Facts
from tickets.diagnosis.outlook import Verdict
from tickets.engine import calls, events, isolation

_FIXES_IN_THE_ACTION = {
    "undeclared_refusal": "the action must list that code in its `refusals=`",
    "bad_edit": "the action's own code must change",
}
"""Errors that arise at a handler's block, but that its author cannot mend."""


def processing_error(facts: Facts) -> Verdict:
    summary, advice, _ = _failure(facts)
    if event := facts.record and events.suspect(facts.ticket, facts.now, facts.record):
        summary += f" It had taken the event {event.name} (id {event.sender_id})."
        advice += (
            " If that event is wrong, set it aside, under Inbox: until then it is taken again"
            " each time, ahead of any correction."
        )
    return Verdict(summary, advice)


def _failure(facts: Facts) -> Verdict:
    ticket, record = facts.ticket, facts.record
    again = f"It is tried again {facts.next_pass}."
    if ticket.lost_leases or not record:
        passes = words.count(ticket.lost_leases or 1, "pass", "passes")
        return Verdict(
            f"{facts.stands}. {passes} on it never reported back, so it may be killing its worker.",
            f"Ask an operator to read the workers' log. {again}",
        )
    passes = f"{ticket.errors} passes" if ticket.errors > 1 else "pass"
    failed = f"{facts.stands}, and its last {passes} failed."
    if facts.refusals and facts.refusals[-1].answer.code == record.error_code:
        said, advice, _ = _refusals(facts)
        return Verdict(f"{failed} {said}", f"{advice} {again}".strip())
    if stopping := calls.stopping_call(ticket, record):
        if stopping.other_arguments:
            advice = (
                "Ask the other system what it did with the first arguments. Then press “Use the"
                " kept answer”, or “Try now” to send the new ones with the same key."
            )
        elif record.error_code == KEY_CHANGED:
            advice = (
                "Tell the handler's author, and ask the other system what it did. “Try now”"
                " makes the call with its new key, which that system will take for another."
            )
        else:
            advice = (
                "The call is not made again by itself. Once the cause is gone, press “Try now”,"
                " or ask the handler's author for a branch that deals with it."
            )
        return Verdict(f"{failed} {words.plain_error(record)}", advice)
    last = record.steps[-1] if record.steps else None
    if record.error_code in isolation.TIMEOUTS:
        what = f"The action {last.action}" if isinstance(last, Acted) else "Reading its context"
        if record.error_code == isolation.SPAWN_TIMEOUT:
            what = "Creating its children"
        return Verdict(
            f"{failed} {what} ran past its time limit and was cut off, so it changed nothing.",
            f"Tell a developer: the backend's log shows where it hung. {again}",
        )
    if isinstance(last, Called) and last.reply.postponed and last.reply.code == record.error_code:
        return Verdict(f"{failed} {words.plain_error(record)}", f"Tell an operator. {again}")
    if record.error_code in words.FAILURES:
        return Verdict(
            f"{failed} The cause ({record.error_code}): {words.FAILURES[record.error_code]}.",
            f"Do not repeat the action by hand. {again} If it goes on, tell an operator.",
        )
    if fix := _FIXES_IN_THE_ACTION.get(record.error_code):
        return Verdict(f"{failed} {words.plain_error(record)}", f"Tell a developer: {fix}. {again}")
    who = "an operator"
    if words.is_at_block(record):
        who = "the handler's author"
        failed = f"{failed.removesuffix('.')} at a step of its handler."
    return Verdict(f"{failed} {words.plain_error(record)}", f"Tell {who}. {again}")


def _refusals(facts: Facts) -> Verdict:
    """Each refusal of the last pass with its cause, and what would remove the causes."""
    said, advice = [], []
    for step in {(s.action, s.answer.code): s for s in facts.refusals}.values():
        code, detail = step.answer.code, step.answer.detail
        cause = facts.explain(code, Explanation(f"the action said “{detail or code}”"))
        why = f" because {cause.why}" if cause else ", for a cause that has gone since"
        said.append(f"{step.action} was refused ({step.answer.code}){why}.")
        advice.append(cause.next_step if cause else "")
    # In the handler's order, since a later action is often its fallback for an earlier one.
    return Verdict(" ".join(said), " ".join(filter(None, dict.fromkeys(advice))))


def refused(facts: Facts) -> Verdict:
    said, advice, _ = _refusals(facts)
    return Verdict(
        f"The {facts.noun} is still {facts.ticket.status}: {said}"
        + words.deadline(facts.deadline, facts.now),
        f"{advice} The handler tries again {facts.next_pass}.".strip(),
    )
