"""A ticket's course, in support's words."""

from datetime import datetime

from handlers.record import Acted, CheckedDeadline, Looked
from tickets.declaring.types import TicketType
from tickets.diagnosis import words
from tickets.simulation.forecast.course import Course, Leg, Press, stopped_by_refusal


def summary(
    ticket_type: TicketType,
    start: str,
    press: Press | None,
    course: Course,
    unknown: str,
    now: datetime,
) -> str:
    """`start` is the ticket's real status, and `unknown` says why the course breaks off."""
    subjects, ticket = ticket_type.subjects, course.ticket
    noun = "ticket" if subjects is None else str(subjects.model._meta.verbose_name)
    said, opening = [], f"This {noun}"
    if press and course.objection:
        said.append(f"{press.label} would not be done. {words.sentence(course.objection.detail)}")
        opening = f"Left alone, this {noun}"
    elif press:
        opening = f"If you choose {press.label}, this {noun}"
    moved = bool(course.moves) or ticket.status != start
    if moved:
        said.append(f"{opening} will be {ticket.status} {_how(course, now)}.")
    if unknown:
        after = f" after {press.label}" if press and not course.objection else ""
        what = "What happens then" if moved else f"What happens to this {noun}{after}"
        return " ".join([*said, f"{what} is not known, because {unknown}."])
    if not moved:
        said.append(f"{opening} will stay {ticket.status}.")
    if ticket_type.statuses[ticket.status].final:
        said += ["That is final."] * moved
    else:
        said.append(_wait(course, now))
    if course.unserved:
        queues = words.listed(course.unserved, "or")
        said.append(f"No worker serves {queues} now, so this waits for one.")
    return " ".join(filter(None, said))


def _how(course: Course, now: datetime) -> str:
    soon = "at its handlers' next look" if course.unserved else "at once"
    if not course.moves:
        return "at once"
    stops = [_move(leg).answer.moved_to or "" for leg in course.moves[:-1]]
    by_way = f", by way of {words.listed(dict.fromkeys(stops))}" if stops else ""
    why = _why(course.moves[-1], now)
    return f"{soon}{by_way}{f', because {why}' if why else ''}"


def _move(leg: Leg) -> Acted:
    return [step for step in leg.record.steps if isinstance(step, Acted)][-1]


def _why(leg: Leg, now: datetime) -> str:
    """The type's own words for the move, or else what the pass found on its way to it."""
    move = _move(leg)
    if own := leg.causes.get(move.action):
        return own
    steps = leg.record.steps
    passed = [s.at for s in steps if isinstance(s, CheckedDeadline) and s.due and s.at]
    found = [
        *_refusals(leg),
        *(f"it has the event {s.event}" for s in steps if isinstance(s, Looked) and s.found),
        *(f"its deadline was {words.when(at, now)}" for at in passed[-1:]),
    ]
    return words.listed(dict.fromkeys(found)) or f"its handler will call {move.action}"


def _refusals(leg: Leg) -> list[str]:
    acts = (step for step in leg.record.steps if isinstance(step, Acted))
    return [
        leg.causes.get(step.answer.code) or f"{step.action} is refused ({step.answer.code})"
        for step in acts
        if step.answer.result == "refused"
    ]


def _wait(course: Course, now: datetime) -> str:
    """What the ticket waits for at the end of its course."""
    ticket, last = course.ticket, course.legs[-1] if course.legs else None
    due_at = ticket.due_at if ticket.due_at and ticket.due_at > now else None
    if last is None or last.record.ending == "moved":
        return f"Its handler next looks at {words.when(due_at, now)}." if due_at else ""
    until = f" until {words.when(due_at, now)}" if due_at else ""
    refusals = words.listed(dict.fromkeys(_refusals(last)))
    because = f", because {refusals}" if refusals else ""
    if stopped_by_refusal(last.record):
        return f"Its handler will fail{because}."
    if last.record.ending == "waiting":
        return (
            f"It will wait for {words.awaited(last.record)}{until}." if last.record.awaiting else ""
        )
    return f"It will wait{until}{because}."
