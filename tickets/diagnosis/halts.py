"""Verdicts on a ticket that no handler is working on: it is finished, or something is lacking."""

from tickets.declaring import registry
from tickets.diagnosis import words
from tickets.diagnosis.facts import Facts
from tickets.diagnosis.outlook import Outlook, Verdict
from tickets.engine import adoption, reopening
from tickets.errors import Refused
from tickets.models import Note

CANCEL_WAITS = (
    "A cancel is waiting in its inbox, so once it is reopened its handler may cancel it. If that"
    " is not wanted, first set the cancel aside, under Inbox."
)


def finished(facts: Facts) -> Verdict:
    ticket, move = facts.ticket, facts.arrival
    how = f", through {move.action} by {move.actor}" if move else ""
    how = ". Its data has been erased" if ticket.erased_at else how
    reason = move and move.arguments and move.arguments.get("reason")
    outcome = f" as “{ticket.outcome}”" if ticket.outcome else ""
    ended = "stopped" if registry.is_stop(ticket.type, ticket.status) else "finished"
    summary = f"{facts.stands} and {ended}{outcome}{how}{f' (“{reason}”)' if reason else ''}."
    # Finished need not mean well, and only the type knows whether a person has more to do.
    status = facts.type.statuses.get(ticket.status) if facts.type else None
    about = status.help if status else ""
    if ticket.erased_at or not facts.type or not facts.queue:
        return Verdict(summary, f"Its handlers have no more to do. {about}".strip(), Outlook.OPEN)
    if ticket.status in facts.type.stops:
        return Verdict(summary, _way_back(facts, about))
    if ways := facts.ways_on():
        advice = f"{about} It rests here unless somebody calls {words.listed(ways, 'or')}.".strip()
        return Verdict(summary, advice, Outlook.OPEN)
    late = words.listed(facts.type.events_in(ticket.status), "or")
    if not late:
        return Verdict(summary, f"Its handlers have no more to do. {about}".strip(), Outlook.OPEN)
    if obstacle := _obstacle(facts):
        advice = f"If {late} still arrives, it will have to wait, as {obstacle}."
        return Verdict(summary, advice, Outlook.OPEN)
    return Verdict(summary, f"If {late} still arrives, its handler deals with it.", Outlook.CALM)


def _way_back(facts: Facts, about: str) -> str:
    """Advice for a ticket that has failed, and rests where it can be reopened."""
    assert facts.type
    try:
        status, _ = reopening.way_back(facts.ticket)
    except Refused as refusal:
        return f"It cannot be taken on from where it failed. {refusal.detail}"
    if f"“{reopening.action_of(facts.ticket).label}”" in about:
        then = f"{about} It then"
    else:
        then = f"{about} It rests here until {reopening.how(facts.ticket)}, and then".strip()
    if not reopening.meets_cancel(facts.ticket, facts.now):
        return f"{then} goes on in {status}."
    return f"{then} goes back to {status}. {CANCEL_WAITS}"


def _obstacle(facts: Facts) -> str:
    """What would keep a resting ticket from its next pass. Its code tells of none of these."""
    assert facts.queue
    obstacles = {
        "it is paused": facts.ticket.paused,
        "its queue is paused": facts.queue.paused,
        "its status has no handler": not facts.queue.version,
        "the workers' key lacks a capability": facts.queue.missing,
        "no live worker serves its queue": not facts.queue.workers,
    }
    return next((said for said, applies in obstacles.items() if applies), "")


def orphaned(facts: Facts) -> Verdict:
    return Verdict(
        f"The ticket is {facts.ticket.status}, but its {facts.noun} is gone, so no action can run.",
        f"Restore the {facts.noun}, or have someone who may cancel tickets press “Abandon”.",
    )


def paused(facts: Facts) -> Verdict:
    ticket = facts.ticket
    notes = ticket.notes.all() if ticket.paused else Note.objects.filter(queue=ticket.queue)
    note = notes.filter(action="pause").order_by("pk").last()
    who = f" by {note.actor} at {words.clock(note.at)} (“{note.text}”)" if note else ""
    resume_queue = f"Ask an operator to resume {ticket.queue}."
    if not ticket.paused:
        return Verdict(f"{facts.stands}, and its whole queue was paused{who}.", resume_queue)
    own = Verdict(
        f"{facts.stands} and was paused{who}, so no handler looks at it.",
        "Resume it, once the reason for the pause has gone.",
    )
    if not note and ticket.moves.filter(stay=1, action=adoption.ACTION).exists():
        own = Verdict(
            f"{facts.stands} and has been paused since it was adopted, so no handler looks at it.",
            f"Resume it, or ask a developer to resume them all: usher adopt resume {ticket.type}.",
        )
    if facts.queue and facts.queue.paused:
        return own.plus(Verdict("Its whole queue is paused too.", resume_queue))
    return own


def no_handler(facts: Facts) -> Verdict:
    if facts.queue is None:
        return Verdict(
            f"{facts.stands}, but no installed app declares {facts.ticket.queue}.",
            "Ask a developer to bring that type or status back.",
        )
    return Verdict(
        f"{facts.stands}, which needs a handler, but none is active.",
        f"Ask a publisher to publish a handler for {facts.ticket.queue}.",
    )


def missing_capability(facts: Facts) -> Verdict:
    assert facts.queue
    missing = words.listed(facts.queue.missing)
    keys = words.listed((f"“{key.name}”" for key in facts.queue.keys), "or")
    return Verdict(
        f"{facts.stands}, and its handler needs {missing}, which the workers' key does not grant.",
        f"Ask an operator to add {missing} to the key {keys}.",
    )


def no_worker(facts: Facts) -> Verdict:
    assert facts.queue
    key = "" if facts.queue.keys else "create a key for it and "
    return Verdict(
        f"{facts.stands}, but no live worker serves {facts.queue.name}.",
        f"Ask an operator to {key}start one: usher-worker --queue {facts.queue.name}",
    )


def waiting_for_person(facts: Facts) -> Verdict:
    assert facts.queue
    about = facts.queue.status.help
    if not facts.ways_out(facts.ticket.status):
        return Verdict(
            f"{facts.stands}, which has no handler and no way out. {about}".strip(),
            "If it should go on, ask a developer for an action that leads from this status.",
        )
    if facts.delivery:
        return Verdict(
            f"{facts.stands}: it could not be sent, and holds back later ones.",
            "Once the cause is gone, press “Retry”. Or press “Discard” to give it up.",
        )
    names = words.listed(facts.ways_on(), "or") or "one of its actions"
    return Verdict(
        f"{facts.stands}, and waits for a person. {about}".strip(),
        f"No handler runs here. It moves when somebody calls {names}.",
    )
