"""For each code, a summary and the next step."""

from collections.abc import Callable
from datetime import datetime

from msgspec import Struct

from handlers.record import CHILDREN, KEY_CHANGED, Acted, Called
from handlers.wire import split_line
from tickets.declaring.types import Explanation
from tickets.diagnosis import evidence, words
from tickets.diagnosis.dashboard import shown_count
from tickets.diagnosis.facts import Facts
from tickets.engine import adoption, calls, events, isolation, lanes, lines, orphans
from tickets.engine.flow import Flow
from tickets.models import Line, Note, Waiter

Verdict = tuple[str, str]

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


def diagnose(ticket_id: int) -> Diagnosis:
    facts = Facts.of(ticket_id)
    verdict = _orphaned if orphans.is_orphan(facts.ticket) else VERDICTS[facts.code]
    summary, next_step = verdict(facts)
    for code in facts.type.standing if facts.type and facts.code != "finished" else []:
        if (cause := facts.explain(code)) and cause.why not in summary:
            summary += f" Also, {cause.why}."
            next_step = f"{cause.next_step} {next_step.removeprefix(NOTHING).strip()}".strip()
    return Diagnosis(
        code=facts.code,
        summary=summary,
        next_step=next_step,
        evidence=evidence.gather(facts),
        ticket=ticket_id,
        status=facts.ticket.status,
        reason=facts.record.reason if facts.record else "",
        refusal=facts.refusals[-1].answer.code if facts.refusals else None,
        deadline=facts.deadline,
        due_at=facts.ticket.due_at if facts.queue and facts.queue.version else None,
    )


def _is(facts: Facts) -> str:
    return f"The {facts.noun} is {facts.ticket.status}"


def _next_pass(facts: Facts) -> str:
    due_at = facts.ticket.due_at
    if due_at is None or due_at <= facts.now:
        return "now"
    return f"in {words.span(facts.now, due_at)}"


def _deadline(facts: Facts) -> str:
    return f" Its deadline is {words.when(facts.deadline, facts.now)}." if facts.deadline else ""


def _refusals(facts: Facts) -> Verdict:
    """Each refusal of the last pass with its cause, and what would remove the causes."""
    said, advice = [], []
    for step in {(s.action, s.answer.code): s for s in facts.refusals}.values():
        code, detail = step.answer.code, step.answer.detail
        cause = facts.explain(code, Explanation(f"the action said “{detail or code}”"))
        why = f" because {cause.why}" if cause else ", for a cause that has gone since"
        said.append(f"{step.action} was refused ({step.answer.code}){why}.")
        advice.append(cause.next_step if cause else "")
    # The last refusal is the one that stopped the pass.
    return " ".join(said), next(filter(None, reversed(advice)), "")


def _finished(facts: Facts) -> Verdict:
    move = facts.arrival
    how = f", through {move.action} by {move.actor}" if move else ""
    how = ". Its data has been erased" if facts.ticket.erased_at else how
    reason = move and move.arguments and move.arguments.get("reason")
    outcome = f" as “{facts.ticket.outcome}”" if facts.ticket.outcome else ""
    late = words.listed(facts.type.events_in(facts.ticket.status) if facts.type else [], "or")
    late = "" if facts.ticket.erased_at else late
    # Finished need not mean well, and only the type knows whether a person has more to do.
    status = facts.type.statuses.get(facts.ticket.status) if facts.type else None
    over = f"Usher has no more to do. {status.help if status else ''}".strip()
    return (
        f"{_is(facts)} and finished{outcome}{how}{f' (“{reason}”)' if reason else ''}.",
        f"{NOTHING} If {late} still arrives, its handler deals with it." if late else over,
    )


def _orphaned(facts: Facts) -> Verdict:
    return (
        f"The ticket is {facts.ticket.status}, but its {facts.noun} is gone, so no action can run.",
        f"Restore the {facts.noun}, or have someone who may cancel tickets press “Abandon”.",
    )


def _paused(facts: Facts) -> Verdict:
    ticket = facts.ticket
    notes = ticket.notes.all() if ticket.paused else Note.objects.filter(queue=ticket.queue)
    note = notes.filter(action="pause").order_by("pk").last()
    who = f" by {note.actor} at {words.clock(note.at)} (“{note.text}”)" if note else ""
    if ticket.paused and not note and ticket.moves.filter(stay=1, action=adoption.ACTION).exists():
        return (
            f"{_is(facts)} and has been paused since it was adopted, so no handler looks at it.",
            f"Resume it, or ask a developer to resume them all: usher adopt resume {ticket.type}.",
        )
    if ticket.paused:
        return f"{_is(facts)} and was paused{who}, so no handler looks at it.", "Resume it."
    return (
        f"{_is(facts)}, and its whole queue was paused{who}.",
        f"Ask an operator to resume {ticket.queue}.",
    )


def _no_handler(facts: Facts) -> Verdict:
    if facts.queue is None:
        return (
            f"{_is(facts)}, but no installed app declares {facts.ticket.queue}.",
            "Ask a developer to bring that type or status back.",
        )
    return (
        f"{_is(facts)}, which needs a handler, but none is published.",
        f"Ask a publisher to publish a handler for {facts.ticket.queue}.",
    )


def _running(facts: Facts) -> Verdict:
    return (
        f"{_is(facts)}, and a worker is making a pass on it now.",
        f"Look again in a moment. If the worker has died, it is due again {_next_pass(facts)}.",
    )


def _missing_capability(facts: Facts) -> Verdict:
    assert facts.queue
    missing = words.listed(facts.queue.missing)
    keys = words.listed((f"“{key.name}”" for key in facts.queue.keys), "or")
    return (
        f"{_is(facts)}, and its handler needs {missing}, which the workers' key does not grant.",
        f"Ask an operator to add {missing} to the key {keys}.",
    )


def _no_worker(facts: Facts) -> Verdict:
    assert facts.queue
    key = "" if facts.queue.keys else "create a key for it and "
    return (
        f"{_is(facts)}, but no live worker serves {facts.queue.name}.",
        f"Ask an operator to {key}start one: usher-worker --queue {facts.queue.name}",
    )


def _processing_error(facts: Facts) -> Verdict:
    summary, advice = _failure(facts)
    if event := facts.record and events.suspect(facts.ticket, facts.now, facts.record):
        summary += f" It had taken the event {event.name} (id {event.sender_id})."
        advice += (
            " If that event is wrong, set it aside, under Inbox: until then it is taken again"
            " each time, ahead of any correction."
        )
    return summary, advice


def _failure(facts: Facts) -> Verdict:
    ticket, record = facts.ticket, facts.record
    again = f"It is tried again {_next_pass(facts)}."
    if ticket.lost_leases or not record:
        passes = words.count(ticket.lost_leases or 1, "pass", "passes")
        return (
            f"{_is(facts)}. {passes} on it never reported back, so it may be killing its worker.",
            f"Ask an operator to read the workers' log. {again}",
        )
    passes = f"{ticket.errors} passes" if ticket.errors > 1 else "pass"
    failed = f"{_is(facts)}, and its last {passes} failed."
    if facts.refusals and facts.refusals[-1].answer.code == record.error_code:
        said, advice = _refusals(facts)
        return f"{failed} {said}", f"{advice} {again}".strip()
    if stopping := calls.stopping_call(ticket, record):
        if stopping.other_arguments:
            advice = (
                "Ask the other system what it did with the first arguments. Then press “Use the"
                " kept answer”, or “Try the call again” to send the new ones with the same key."
            )
        elif record.error_code == KEY_CHANGED:
            advice = (
                "Tell the handler's author, and ask the other system what it did. “Try the call"
                " again” makes the call with its new key, which that system will take for another."
            )
        else:
            advice = (
                "The call is not made again by itself. Once the cause is gone, press “Try the call"
                " again”, or ask the handler's author for a branch that deals with it."
            )
        return f"{failed} {words.sentence(record.error)}", advice
    last = record.steps[-1] if record.steps else None
    if record.error_code in isolation.TIMEOUTS:
        what = f"The action {last.action}" if isinstance(last, Acted) else "Reading its context"
        if record.error_code == isolation.SPAWN_TIMEOUT:
            what = "Creating its children"
        return (
            f"{failed} {what} ran past its time limit and was cut off, so it changed nothing.",
            f"Tell a developer: the backend's log shows where it hung. {again}",
        )
    if isinstance(last, Called) and last.reply.postponed and last.reply.code == record.error_code:
        return f"{failed} {words.sentence(record.error)}", f"Tell an operator. {again}"
    if record.error_code in words.FAILURES:
        return (
            f"{failed} The cause ({record.error_code}): {words.FAILURES[record.error_code]}.",
            f"Do not repeat the action by hand. {again} If it goes on, tell an operator.",
        )
    who = "the handler's author" if record.block else "an operator"
    return f"{failed} {words.sentence(record.error)}", f"Tell {who}. {again}"


def _due(facts: Facts) -> Verdict:
    waited = words.span(facts.ticket.due_at or facts.now, facts.now)
    said = f"{_is(facts)}, and has been due for a pass for {waited}."
    if lanes.is_outranked(facts.ticket, facts.now):
        said += " Tickets of a higher priority in its lane are due, and go first."
    return (
        said,
        "A worker will take it in its turn. If the wait grows, ask an operator for more workers.",
    )


def _waiting_for_turn(facts: Facts) -> Verdict:
    place = Waiter.objects.filter(ticket=facts.ticket).first()
    line = place.line if place else facts.record.line if facts.record else ""
    row = Line.objects.filter(name=line).first()
    flow, name = lines.flow_of(row) if row else Flow(), split_line(line)[1] or "another system"
    said = [f"{_is(facts)}, and is waiting for its turn at {name}."]
    if flow.paused_until and flow.is_paused(facts.now):
        until = words.when(flow.paused_until, facts.now)
        said.append(f"{name} asked for fewer calls, so none is made until {until}.")
    elif flow.pace:
        said.append(f"{name} asked for fewer calls, so they are resuming gently.")
    if limits := words.limits(flow.limits):
        said.append(f"Workers keep to {limits} there.")
    if place and place.turn_at:
        said.append(f"Its turn comes in {words.span(facts.now, place.turn_at)}.")
    elif place:
        ahead = shown_count(lines.waiting(line).filter(lines.ahead_of(place)))
        said.append(f"Ahead of it in line: {ahead}.")
    otherwise = "can end the pause" if flow.is_paused(facts.now) else "may be able to help"
    advice = f"{NOTHING} It uses up no retry. If it cannot wait, an operator {otherwise}."
    return " ".join(said), advice


def _refused(facts: Facts) -> Verdict:
    said, advice = _refusals(facts)
    return (
        f"The {facts.noun} is still {facts.ticket.status}: {said}{_deadline(facts)}",
        f"{advice} The handler tries again {_next_pass(facts)}.".strip(),
    )


def _deferred(facts: Facts) -> Verdict:
    if facts.ticket.trouble:
        return (
            f"{_is(facts)}. Handlers have moved it {facts.ticket.quick_moves} times with no wait, "
            "so it is going round in a circle and has been slowed.",
            "Ask a handler author to look at its history. Meanwhile you can pause it.",
        )
    last = facts.record.steps[-1] if facts.record and facts.record.steps else None
    if isinstance(last, Called) and last.reply.result == "failed":
        return (
            f"{_is(facts)}, and waits to retry. {words.step_in_words(last)}",
            f"It is tried again {_next_pass(facts)}. If that system is down, tell an operator.",
        )
    reason = f" (“{facts.record.reason}”)" if facts.record and facts.record.reason else ""
    return (
        f"{_is(facts)}, and its handler chose to wait{reason}.{_deadline(facts)}",
        f"{NOTHING} The handler looks again {_next_pass(facts)}, or sooner if something changes.",
    )


def _waiting_for_event(facts: Facts) -> Verdict:
    record, due_at = facts.record, facts.ticket.due_at
    summary = f"{_is(facts)}, and waits for {words.awaited(record) if record else 'an event'}"
    summary += f" until {words.when(due_at, facts.now)}." if due_at else ", with no deadline."
    if record and CHILDREN in record.awaiting:
        counts = facts.ticket.child_counts
        return (
            f"{summary} {counts['ended']} of {counts['spawned']} have.",
            "If it takes too long, see why the unfinished children wait.",
        )
    return summary, "It moves when that arrives. If it was sent, look for it among the events."


def _waiting_for_person(facts: Facts) -> Verdict:
    assert facts.queue
    declared = facts.queue.type.actions
    ways = [each for each in facts.ways_out(facts.ticket.status) if declared[each.name].permission]
    names = words.listed((action.name for action in ways), "or")
    return (
        f"{_is(facts)}, and waits for a person. {facts.queue.status.help}".strip(),
        f"No handler runs here. It moves when somebody calls {names or 'one of its actions'}.",
    )


VERDICTS: dict[str, Callable[[Facts], Verdict]] = {
    "finished": _finished,
    "paused": _paused,
    "no_handler": _no_handler,
    "running": _running,
    "missing_capability": _missing_capability,
    "no_worker": _no_worker,
    "processing_error": _processing_error,
    "due": _due,
    "waiting_for_turn": _waiting_for_turn,
    "refused": _refused,
    "deferred": _deferred,
    "waiting_for_event": _waiting_for_event,
    "waiting_for_person": _waiting_for_person,
}
