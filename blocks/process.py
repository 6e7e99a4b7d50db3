"""The blocks of long processes. docs/long-processes.md has their rules.

Control flow is the same for all of them. A block with branches runs exactly one and then goes on
below, unless it ends the pass to wait, or its branch is the empty `ERROR` or `FAILED` of a call,
which leaves for "on failure". A "once" runs its stack or skips it.
"""

from functools import partial

from blocks.contract import CANCEL, Event, Field, TicketType
from blocks.model import BlockType, Pick, Stack, Text, Value

_KEY = Value("KEY", ("text", "number", "datetime"), optional=True)
_DEADLINE = Value("DEADLINE", ("datetime",), optional=True)
_ARGUMENTS = Value("ARGUMENTS", ("arguments",), optional=True)
_EVENT = Pick("EVENT", "events")
_NAME = Text("NAME", "name", holds="name")

CALL_RESULTS = ("ok", "error", "failed")
"""How an outside call can end. Its block has a stack for each, of that name in capitals."""

_long = partial(BlockType, needs_pass=True, long=True)


def events_in(ticket_type: TicketType, status: str) -> list[Event]:
    """The events that the handler of a status may take, cancel among them."""
    state = ticket_type.status(status)
    ordinary = state is not None and not state.final and not state.resting
    return [e for e in ticket_type.events if (status in e.statuses if e.statuses else ordinary)]


def can_cancel(ticket_type: TicketType, status: str) -> bool:
    return any(event.name == CANCEL for event in events_in(ticket_type, status))


def awaitable_in(ticket_type: TicketType, status: str) -> list[Event]:
    """The events that a wait may name. Only "on cancel" takes a cancel."""
    return [event for event in events_in(ticket_type, status) if event.name != CANCEL]


def payload_fields(ticket_type: TicketType, status: str) -> dict[str, tuple[str, Field]]:
    """For each option of the "event field" dropdown, the event's name and the field."""
    events = awaitable_in(ticket_type, status)
    return {f"{each.name}.{f.name}": (each.name, f) for each in events for f in each.fields}


def result_fields(ticket_type: TicketType) -> dict[str, tuple[str, Field]]:
    """For each option of the "result field" dropdown, the operation's name and the field."""
    operations = ticket_type.operations
    return {f"{each.name}.{f.name}": (each.name, f) for each in operations for f in each.result}


_WAITS = (
    _long(
        "usher_wait_until",
        "wait until",
        "Waiting",
        (Value("TIME", ("datetime",), required=True),),
        waits=True,
        message="wait until %1",
        help="Ends the pass here until this time has come, and goes on from then on.",
    ),
    _long(
        "usher_wait_event",
        "wait for event",
        "Waiting",
        (_EVENT, _KEY, _DEADLINE, Stack("ARRIVED"), Stack("TIMEOUT")),
        waits=True,
        keeps_result=True,
        message="wait for %1 key %2 deadline %3\nwhen it arrives %4\nat the deadline %5",
        help="Ends the pass here until the event arrives or the deadline comes. An event in the "
        "inbox wins, even past the deadline. The result holds for the stay, under the key if any.",
    ),
    _long(
        "usher_wait_either",
        "wait for either event",
        "Waiting",
        (
            _EVENT,
            Pick("OTHER", "events"),
            _KEY,
            _DEADLINE,
            Stack("ARRIVED"),
            Stack("OTHER_ARRIVED"),
            Stack("TIMEOUT"),
        ),
        waits=True,
        keeps_result=True,
        message="wait for %1 or %2 key %3 deadline %4\n"
        "when the first arrives %5\nwhen the second arrives %6\nat the deadline %7",
        help="Waits for whichever of two events comes first. The other stays in the inbox.",
    ),
    _long(
        "usher_take_event",
        "event has arrived",
        "Waiting",
        (_EVENT, _KEY),
        "boolean",
        keeps_result=True,
        changed_by="nothing",
        message="%1 has arrived (take it) key %2",
        wording="{EVENT} has arrived",
        help="Takes the event if it is in the inbox, and is then true for the rest of the stay, "
        "under the key if any. It never waits.",
    ),
    _long(
        "usher_arrived",
        "event that arrived",
        "Waiting",
        (),
        "text",
        needs="events",
        one_of="events",
        changed_by="answer",
        message="the event that ended the last wait",
        help="The name of the event that ended the last wait for one, or empty text if its "
        "deadline did.",
    ),
    _long(
        "usher_payload",
        "event field",
        "Waiting",
        (Pick("FIELD", "payloads"),),
        "any",
        changed_by="answer",
        message="event's %1",
        help="A field of the last such event that a block above took, or null if none did.",
    ),
    _long(
        "usher_on_cancel",
        "on cancel",
        "Waiting",
        (Stack("DO"),),
        starts="cancel",
        message="on cancel\n%1",
        help="Runs instead of the handler while a cancel is in the inbox. "
        "If it runs to its end, the cancel is turned down and the handler goes on.",
    ),
)

_MEMORY = (
    _long(
        "usher_remember",
        "remember",
        "Memory",
        (_NAME, Value("VALUE", required=True)),
        effect="memory",
        message="remember %1 as %2",
        help="Keeps a value for the rest of the ticket's life. Remembering null forgets it.",
    ),
    _long(
        "usher_recall",
        "recall",
        "Memory",
        (_NAME, Value("DEFAULT", optional=True)),
        "any",
        changed_by="memory",
        message="recall %1 or else %2",
        wording="recall {NAME}[ or else {DEFAULT}]",
        help="What any handler of this ticket last remembered under this name.",
    ),
    _long(
        "usher_once",
        "once",
        "Memory",
        (_NAME, _KEY, Stack("DO")),
        keeps_result=True,
        message="once, named %1 key %2\n%3",
        help="Runs once in a stay for each name and key. Later passes skip it, "
        "and get back the variables that it set.",
    ),
    _long(
        "usher_first_value",
        "first value",
        "Memory",
        (Value("VALUE", required=True), _NAME, _KEY),
        "any",
        passes_on="VALUE",
        keeps_result=True,
        changed_by="nothing",
        message="first value of %1 named %2 key %3",
        wording="first value of {VALUE}",
        help="The value as it was when a pass of this stay first got here. "
        "It pins a deadline such as now + 1 day.",
    ),
    _long(
        "usher_progress",
        "progress",
        "Memory",
        (Value("PERCENT", ("number",), required=True), Value("TEXT", ("text",), optional=True)),
        effect="progress",
        message="show progress %1 percent, saying %2",
        wording="show progress {PERCENT} percent[, saying {TEXT}]",
        help="Shows how far the work is, from the next action, wait or defer on.",
    ),
    _long(
        "usher_attach",
        "attach reference",
        "Memory",
        (Value("REFERENCE", ("text", "number"), required=True),),
        effect="reference",
        message="attach reference %1",
        wording="attach reference {REFERENCE}",
        help="Lets other systems address the ticket by their own name for it, such as a payment's "
        "id, from the next action, wait or defer on.",
    ),
)

_OUTSIDE = (
    _long(
        "usher_call",
        "outside call",
        "Outside",
        (
            Pick("OPERATION", "operations"),
            _ARGUMENTS,
            _KEY,
            Stack("OK"),
            Stack("ERROR"),
            Stack("FAILED"),
        ),
        effect="call",
        awaited=True,
        keeps_result=True,
        message="call %1 %2 key %3 when it succeeds %4\non a declared error %5\n"
        "when it has failed after its retries %6",
        help="Calls another system, with the declared retries. The answer holds for the stay, "
        'under the key if any. An empty error or failed branch leaves it to "on failure".',
    ),
    _long(
        "usher_go_on",
        "go on below",
        "Outside",
        needs="operations",
        idle=True,
        message="go on below the call",
        help="Stands alone in a call's error or failed branch. That result is then not left to "
        '"on failure", and the blocks below the call run.',
    ),
    _long(
        "usher_result",
        "result field",
        "Outside",
        (Pick("FIELD", "results"),),
        "any",
        changed_by="answer",
        message="result's %1",
        help="A field of the last such call above that succeeded, or null if none did.",
    ),
    _long(
        "usher_call_error_is",
        "call's error is",
        "Outside",
        (Pick("CODE", "errors"),),
        "boolean",
        changed_by="answer",
        message="the last call's error is %1",
        help="True if the last call gave this declared error.",
    ),
    _long(
        "usher_call_result",
        "call's result",
        "Outside",
        (),
        "text",
        needs="operations",
        one_of="call_results",
        changed_by="answer",
        message="how the last call ended",
        help='One of the texts "ok", "error" and "failed", or empty text before the first call.',
    ),
    _long(
        "usher_call_code",
        "call's code",
        "Outside",
        (),
        "text",
        needs="operations",
        changed_by="answer",
        message="the last call's error code",
        help="The last call's declared error or kind of failure, or empty text if it succeeded.",
    ),
    _long(
        "usher_call_operation",
        "call's operation",
        "Outside",
        (),
        "text",
        needs="operations",
        one_of="operations",
        changed_by="answer",
        message="the last call's operation",
        help="The name of the operation that was called last.",
    ),
    _long(
        "usher_send",
        "send",
        "Outside",
        (Pick("MESSAGE", "messages"), _ARGUMENTS),
        effect="delivery",
        message="send %1 %2",
        wording="send {MESSAGE}",
        help="Has a webhook or mail delivered, from the next action, wait or defer on. "
        'Above a wait, put it in a "once".',
    ),
    _long(
        "usher_on_failure",
        "on failure",
        "Outside",
        (Stack("DO"),),
        starts="failure",
        needs="operations",
        message="on failure\n%1",
        help="Runs when a call fails or gives a declared error, and its branch for that is empty.",
    ),
)

_CHILDREN = (
    _long(
        "usher_spawn",
        "spawn",
        "Children",
        (Pick("TYPE", "children"), Value("KEY", _KEY.accepts, required=True), _ARGUMENTS),
        effect="child",
        message="spawn a %1 with the key %2 %3",
        wording="spawn {TYPE} {KEY}",
        help="Starts a child ticket, unless this ticket has one of that type and key already.",
    ),
    _long(
        "usher_wait_children",
        "wait for all children",
        "Children",
        (_KEY, _DEADLINE, Stack("ENDED"), Stack("TIMEOUT")),
        needs="children",
        waits=True,
        keeps_result=True,
        message="wait for all children key %1 deadline %2\n"
        "when all have ended %3\nat the deadline %4",
        help="Ends the pass here until every child has ended or the deadline comes.",
    ),
)

_END = _long(
    "usher_end",
    "end with outcome",
    "Decisions",
    (Pick("OUTCOME", "outcomes"), _ARGUMENTS),
    ends=True,
    effect="action",
    awaited=True,
    message="end as %1 %2",
    help="Requires the action that ends the ticket with this outcome.",
)

PROCESS = (_END, *_WAITS, *_MEMORY, *_OUTSIDE, *_CHILDREN)
