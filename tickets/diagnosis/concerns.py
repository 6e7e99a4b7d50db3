"""What is wrong with a ticket whatever its code, and whatever its last pass happened to do."""

from collections.abc import Iterator

from tickets.diagnosis import words
from tickets.diagnosis.facts import Facts
from tickets.diagnosis.failing_calls import FailingCall
from tickets.diagnosis.outlook import Verdict
from tickets.engine import calls

WAITING = ("deferred", "refused", "waiting_for_event", "waiting_for_person")
"""The codes of a ticket that any handler will take when its time comes, and not before."""


def concerns(facts: Facts, said: str) -> Iterator[Verdict]:
    """`said` is the summary so far, which is not repeated."""
    yield from _failed_passes(facts)
    yield from _calls(facts)
    yield from _missing_date(facts)
    for code in facts.type.standing if facts.type and facts.code != "finished" else []:
        if (cause := facts.explain(code)) and cause.why not in said:
            yield Verdict(f"Also, {cause.why}.", cause.next_step)


def _failed_passes(facts: Facts) -> Iterator[Verdict]:
    """Errors that an earlier code hides, such as `running` during each new try."""
    errors, record = facts.ticket.errors, facts.record
    if errors and record and facts.code != "processing_error":
        passes = f"{errors} passes" if errors > 1 else "pass"
        yield Verdict(f"Its last {passes} failed. {words.plain_error(record)}".strip())


def _calls(facts: Facts) -> Iterator[Verdict]:
    stopping = facts.record and calls.stopping_call(facts.ticket, facts.record)
    for call in facts.failing_calls:
        if not stopping or stopping.note["operation"] != call.operation:
            yield Verdict(_call_summary(facts, call), _call_advice(facts, call))
    if not facts.failing_calls and (step := facts.failure_on_arrival):
        yield Verdict(f"It came here after a failure. {words.step_in_words(step)}")


def _call_summary(facts: Facts, call: FailingCall) -> str:
    how = "has been answered" if call.result == "error" else "has failed"
    times = f" {call.attempts} times in a row, last" if call.attempts > 1 else ""
    found = facts.last_attempt(call.operation)
    step = found[1] if found else facts.failure_on_arrival
    detail = step.reply.detail if step and step.reply.code == call.code else ""
    said = f"The call {call.operation} {how}{times} with {call.code}. {words.sentence(detail)}"
    return said.strip()


def _call_advice(facts: Facts, call: FailingCall) -> str:
    if facts.code not in WAITING or not (facts.queue and facts.queue.version):
        return ""
    tell = "If that system is down, tell an operator."
    if call.result:
        return f"Whether that call is made again is up to the handler. {tell}"
    if call.retry_at and call.retry_at > facts.now and facts.awaits_retry:
        wait = words.span(facts.now, call.retry_at)
        return f"It is tried again in {wait}, or sooner if you press “Try now”. {tell}"
    return tell


def _missing_date(facts: Facts) -> Iterator[Verdict]:
    if facts.lacks_date and facts.code != "finished":
        yield Verdict(
            "Its last pass found a date missing or unreadable, and such a time never comes.",
            "Have the date in its data corrected, or tell the handler's author.",
        )
