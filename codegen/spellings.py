"""How Usher's own blocks are spelt in Python. The emitter, the converter and the editor's
completion all read these tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from blocks.catalogue import CATALOGUE
from blocks.model import BlockType, Part, Text, Value
from blocks.tasks import PARTS


@dataclass(frozen=True)
class Spelling:
    """A method, function or attribute, and the block that it belongs to."""

    type: str
    name: str
    parameters: Mapping[str, str] | None
    """For each parameter, in order, the name of the block's part. An attribute has None."""
    words: Mapping[str, str] = field(default_factory=dict)
    """What Python says for each option of a dropdown, where that is not the option itself."""
    help: str = ""
    """What it does, if the block's help does not say."""

    @property
    def spec(self) -> BlockType:
        return CATALOGUE[self.type]

    def part(self, parameter: str) -> Part | None:
        name = (self.parameters or {})[parameter]
        return next((each for each in self.spec.parts if each.name == name), None)

    def is_optional(self, parameter: str) -> bool:
        part = self.part(parameter)
        return part is None or (isinstance(part, Value) and part.optional)


def spelt(type: str, text: str, words: Mapping[str, str] | None = None, help: str = "") -> Spelling:
    """Reads a spelling such as `ticket.reason(text=REASON)`. A parameter with no `=` belongs to
    the part of its own name."""
    name, bracket, listed = text.removesuffix(")").partition("(")
    pairs = (each.partition("=") for each in listed.split(", ") if each)
    parameters = {own: part or own.upper() for own, _, part in pairs}
    return Spelling(type, name, parameters if bracket else None, words or {}, help)


def tidied(part: Text, typed: str) -> str:
    """What Python is given for the text that an author typed."""
    return typed.strip().upper() if part.holds == "currency" else typed.strip()


SIMPLE = (
    spelt("usher_reason", "ticket.reason(text=REASON)"),
    spelt("usher_attempt", "ticket.attempt(action, arguments)"),
    spelt("usher_require", "ticket.require(action, arguments)"),
    spelt("usher_refusal", "ticket.refusal"),
    spelt("usher_defer", "ticket.defer(seconds)"),
    spelt("usher_defer_until", "ticket.defer_until(time)"),
    spelt("usher_setting", "ticket.setting(name)"),
    spelt("usher_json_field", "ops.json_field(value, path)"),
    spelt("usher_money", "Money(amount, currency)"),
    spelt("usher_currency", "ops.currency_of(money)"),
    spelt("usher_now", "ticket.now"),
    spelt("usher_entered_plus", "ticket.entered_plus(seconds)"),
    spelt("usher_is_due", "ticket.is_due(time)"),
    spelt("usher_date_plus", "ops.date_plus(date=TIME, seconds)"),
    spelt("usher_seconds_between", "ops.seconds_between(start=FROM, end=TO)"),
    spelt("usher_date", "ops.to_date(value=TEXT)"),
    spelt("usher_working_after", "ticket.working_after(amount, unit, time, calendar)"),
    spelt("usher_is_working_time", "ticket.is_working_time(time, calendar)"),
    spelt("usher_wait_until", "ticket.wait_until(time)"),
    spelt("usher_take_event", "ticket.take(event, key)"),
    spelt("usher_arrived", "ticket.arrived"),
    spelt("usher_remember", "ticket.remember(name, value)"),
    spelt("usher_recall", "ticket.recall(name, default)"),
    spelt("usher_first_value", "ticket.first_value(name, value, key)"),
    spelt("usher_progress", "ticket.progress(percent, text)"),
    spelt("usher_attach", "ticket.attach(reference)"),
    spelt("usher_call_result", "ticket.last_call.result"),
    spelt("usher_call_code", "ticket.last_call.code"),
    spelt("usher_call_operation", "ticket.last_call.operation"),
    spelt("usher_send", "ticket.send(message, fields=ARGUMENTS)"),
    spelt("usher_spawn", "ticket.spawn(type_name=TYPE, key, inputs=ARGUMENTS)"),
    spelt("usher_offer", "ticket.offer(group)"),
    spelt("usher_assign", "ticket.assign(person)"),
    spelt("usher_set_due", "ticket.set_due(time)"),
    spelt("usher_remind", "ticket.remind(time, text, key)"),
    spelt("usher_escalate", "ticket.escalate(time, group, person, key)"),
    spelt("usher_wait_people", "ticket.wait_for_people()"),
    spelt("usher_assignee", "ticket.assignee(part)", PARTS),
    spelt("usher_made_by", "ticket.made_by(step, part)", PARTS),
    spelt("usher_task_link", "ticket.task_link()"),
)
"""The blocks that are one call or one attribute. A line here is all that they need, both ways.
An optional socket is written as a keyword argument, and only if it is filled."""

OTHERS = (
    spelt("text_print", "ticket.log(value=TEXT)", help="Adds a line to the pass's log."),
    spelt("usher_context", "ticket.field(path=FIELD)"),
    spelt("usher_context", "ticket.date(path=FIELD)", help="A date of the ticket or its subject."),
    spelt("usher_context", "ticket.money(path=FIELD)", help="Money of the ticket or its subject."),
    spelt("usher_payload", "ticket.payload(event=FIELD, name=FIELD)"),
    spelt("usher_result", "ticket.result(operation=FIELD, name=FIELD)"),
    spelt("usher_wait_event", "ticket.wait_for(event, key, deadline)"),
    spelt("usher_wait_children", "ticket.wait_for_children(key, deadline)"),
    spelt(
        "usher_call",
        "ticket.call(operation, arguments, key, handles)",
        help='Calls another system. An "error" or "failed" not in handles raises CallFailed.',
    ),
    spelt(
        "usher_call_error_is",
        "ticket.last_call.error",
        help="The last call's declared error, or empty text if it gave none.",
    ),
    spelt("usher_once", "ticket.begin_once(name, key)"),
    spelt("usher_once", "ticket.end_once(variables)", help="Ends a once, and keeps variables."),
    spelt("usher_once", "ticket.kept(name, otherwise)", help="A variable that a once has kept."),
    spelt("usher_on_cancel", "ticket.begin_cancel()", help="Whether a cancel is in the inbox."),
    spelt("usher_on_cancel", "ticket.end_cancel()", help="Turns the cancel down."),
    spelt("usher_on_failure", "ticket.begin_failure()", help="Starts `except CallFailed:`."),
)
"""What the blocks with an emit function and a rule of their own are written with."""

SPELLINGS = {each.name: each for each in (*SIMPLE, *OTHERS)}

READERS = {"datetime": "ticket.date", "money": "ticket.money"}
"""What reads a context field of each type. `ticket.field` reads the rest."""
