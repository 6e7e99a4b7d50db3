"""What a diagnosis rests on. It keeps what a pass intended apart from what was saved."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from tickets.declaring import registry
from tickets.diagnosis import words
from tickets.diagnosis.facts import Facts
from tickets.engine import calls, erasure
from tickets.models import Note


class Evidence(Struct, frozen=True):
    topic: str
    text: str


def gather(facts: Facts) -> list[Evidence]:
    return [*_saved(facts), *_calls(facts), *_last_pass(facts), *_next_look(facts)]


def _saved(facts: Facts) -> Iterator[Evidence]:
    ticket, move = facts.ticket, facts.arrival
    text = f"{ticket.status} since {words.when(ticket.status_entered_at, facts.now)}."
    if move:
        origin = f" from {move.source}" if move.source else ""
        text += f" It came{origin} through {move.action}, by {move.actor}."
    yield Evidence("Saved status", text)
    if ticket.erased_at:
        note = ticket.notes.filter(action=erasure.RECORD).first()
        at = words.clock(note.at if note else ticket.erased_at)
        how = f"erased by {note.actor}" if note else "pruned"
        kept = "statuses and times" if note or not ticket.key else "key, statuses and times"
        yield Evidence("Its data", f"It was {how} at {at}. Usher keeps only its {kept}.")
    if ticket.is_laned:
        lane = f"“{ticket.lane}”" if ticket.lane else "The default lane"
        yield Evidence("Lane", f"{lane}, with priority {ticket.priority}.")
    if progress := ticket.progress:
        yield Evidence("Progress", f"{progress['percent']:g}%. {progress['text']}".strip())
    # Only a step back can look as if the status that it left were still to run its course.
    order = list(facts.type.statuses) if facts.type else []
    later = order[order.index(ticket.status) + 1 :] if ticket.status in order else []
    left = facts.ways_out(move.source) if move and move.source in later else []
    if move and any(action.name == move.action and action.capability for action in left):
        here = {action.name for action in facts.ways_out(ticket.status)}
        others = [
            action.name
            for action in left
            if action.capability and action.name != move.action and action.name not in here
        ]
        if others:
            yield Evidence(
                "Not to be expected",
                f"{move.action} was saved, so that stay in {move.source} is over. "
                f"{words.listed(others, 'or')} will not follow from it, even past a deadline.",
            )


def _calls(facts: Facts) -> Iterator[Evidence]:
    """The latest attempt at each call that is failing, or whose kept result stops the handler."""
    operations = [call.operation for call in facts.failing_calls]
    if facts.record and (stopping := calls.stopping_call(facts.ticket, facts.record)):
        names = registry.names(facts.ticket.type)
        operations.append(names.of("operation", stopping.note["operation"]))
    for row, step in filter(None, map(facts.last_attempt, dict.fromkeys(operations))):
        sent = f", with {_json(step.arguments)}" if step.arguments else ""
        answer = f" Its answer: {_json(step.reply.value)}." if step.reply.value else ""
        said = f"At {words.clock(row.last_at)}{sent}. {words.step_in_words(step)}{answer}"
        yield Evidence(f"Last call of {step.operation}", said)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _last_pass(facts: Facts) -> Iterator[Evidence]:
    row = facts.last_pass
    if row is None:
        return
    times = f", the same way {row.count} times in a row" if row.count > 1 else ""
    earlier = "" if facts.record else " That was in an earlier stay."
    ran = f"{row.version} ran at {words.when(row.last_at, facts.now)}{times}.{earlier}"
    yield Evidence("Last pass", ran)
    if row.record.reason:
        yield Evidence(
            "Its intent",
            f"“{row.record.reason}”. That is what it meant to do, not a result: "
            f"the saved status is {facts.ticket.status}.",
        )
    for number, step in enumerate(words.steps_in_words(row.record), 1):
        yield Evidence(f"Step {number}", step)
    yield Evidence("Its ending", words.ending_in_words(row.record))


def _next_look(facts: Facts) -> Iterator[Evidence]:
    queue, ticket = facts.queue, facts.ticket
    if not queue:
        return
    if not queue.version:
        withdrawals = Note.objects.filter(queue=queue.name, action="withdraw")
        if note := withdrawals.order_by("pk").last():
            text = f"{note.actor} withdrew its handler at {words.clock(note.at)}. {note.text}"
            yield Evidence("Queue", text.strip())
        return
    # In a line, the due time is only a fallback until the turn is known.
    if ticket.due_at and facts.code not in ("paused", "waiting_for_turn"):
        topic = "Lease ends" if facts.code == "running" else "Next pass"
        if facts.code in ("no_worker", "missing_capability"):
            topic = "Due"
        yield Evidence(topic, f"{words.when(ticket.due_at, facts.now)}.")
    workers = words.count(len(queue.workers), "live worker")
    yield Evidence("Queue", f"{queue.name} runs {queue.version}, with {workers}.")
    yield Evidence(
        "If it seems slow",
        "Workers find it by themselves, even if the signal that wakes them (XMPP) is lost. "
        "That is never a reason to repeat a write, as by pressing a button again.",
    )
