"""Verdicts on a ticket that waits: for a worker, a turn, a time, an event or other tickets.

One that waits for other tickets is calm as far as it goes. `relatives` adds how those stand.
"""

from datetime import timedelta

from handlers.record import CHILDREN
from handlers.wire import split_line
from tickets.diagnosis import words
from tickets.diagnosis.dashboard import shown_count
from tickets.diagnosis.facts import Facts
from tickets.diagnosis.outlook import Outlook, Verdict
from tickets.engine import lanes, lines
from tickets.engine.flow import Flow
from tickets.models import Line, Waiter

AS_GOOD_AS_NEVER = timedelta(days=10 * 365)


def running(facts: Facts) -> Verdict:
    return Verdict(
        f"{facts.stands}, and a worker is making a pass on it now.",
        f"Look again in a moment. If the worker has died, it is due again {facts.next_pass}.",
        Outlook.OPEN,
    )


def due(facts: Facts) -> Verdict:
    waited = words.span(facts.ticket.due_at or facts.now, facts.now)
    said = f"{facts.stands}, and has been due for a pass for {waited}."
    if lanes.is_outranked(facts.ticket, facts.now):
        said += " Tickets of a higher priority in its lane are due, and go first."
    return Verdict(
        said,
        "A worker will take it in its turn. If the wait grows, ask an operator for more workers.",
        Outlook.OPEN,
    )


def waiting_for_turn(facts: Facts) -> Verdict:
    place = Waiter.objects.filter(ticket=facts.ticket).first()
    line = place.line if place else facts.record.line if facts.record else ""
    row = Line.objects.filter(name=line).first()
    flow, name = lines.flow_of(row) if row else Flow(), split_line(line)[1] or "another system"
    said = [f"{facts.stands}, and is waiting for its turn at {name}."]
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
    if flow.is_paused(facts.now):
        advice = "Waiting uses up no retry. If it cannot wait, an operator can end the pause."
        return Verdict(" ".join(said), advice, Outlook.OPEN)
    advice = "It uses up no retry. If it cannot wait, an operator may be able to help."
    return Verdict(" ".join(said), advice, Outlook.CALM)


def deferred(facts: Facts) -> Verdict:
    ticket, record = facts.ticket, facts.record
    if ticket.trouble:
        return Verdict(
            f"{facts.stands}. Handlers have moved it {ticket.quick_moves} times with no wait, "
            "so it is going round in a circle and has been slowed.",
            "Ask a handler author to look at its history. Meanwhile you can pause it.",
        )
    again = f"The handler looks again {facts.next_pass}, or sooner if something changes."
    if facts.delivery_ahead:
        held = f"{facts.stands}, and waits for an earlier delivery to the same destination."
        return Verdict(held, "This one is sent when those ahead of it have ended.", Outlook.CALM)
    if not record or record.ending != "deferred":
        return Verdict(f"{facts.stands}, and waits for its next pass.", again, Outlook.OPEN)
    if facts.awaits_retry:
        return Verdict(f"{facts.stands}, and waits to retry.")
    reason = f" (“{record.reason}”)" if record.reason else ""
    summary = f"{facts.stands}, and its handler chose to wait{reason}."
    summary += words.deadline(facts.deadline, facts.now)
    if any(at and at - facts.now > AS_GOOD_AS_NEVER for at in (facts.deadline, ticket.due_at)):
        return Verdict(
            f"{summary} That wait is as good as endless.",
            "If a date in its data is wrong, have it corrected. If not, tell the handler's author.",
        )
    if facts.deadline or facts.waits_for_children:
        return Verdict(summary, again, Outlook.CALM)
    if facts.lacks_date:
        return Verdict(summary, again, Outlook.OPEN)
    return Verdict(
        summary,
        f"{again} It checked no deadline, so it may choose to wait again. If that goes on too"
        " long, ask the handler's author what it waits for.",
        Outlook.OPEN,
    )


def waiting_for_event(facts: Facts) -> Verdict:
    record, due_at = facts.record, facts.ticket.due_at
    summary = f"{facts.stands}, and waits for {words.awaited(record) if record else 'an event'}"
    summary += f" until {words.when(due_at, facts.now)}." if due_at else ", with no deadline."
    if record and CHILDREN in record.awaiting:
        counts = facts.ticket.child_counts
        summary += f" Finished so far: {counts['ended']} of {counts['spawned']}."
        advice = f"This {facts.noun} goes on when its children have finished."
        return Verdict(summary, advice, Outlook.CALM)
    when = "when that arrives, or at the deadline" if due_at else "only when that arrives"
    advice = f"Its handler goes on {when}. If it was sent, look for it among the events."
    return Verdict(summary, advice, Outlook.OPEN)
