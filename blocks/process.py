"""The blocks of long processes. docs/long-processes.md has their rules.

Control flow is the same for all of them. A block with branches runs exactly one and then goes on
below, unless it ends the pass to wait, or its branch is the empty `ERROR` or `FAILED` of a call,
which leaves for "on failure". A "once" runs its stack or skips it.
"""

from blocks.contract import CANCEL, Event, Field, TicketType
from blocks.model import BlockType, Kind, Part, Pick, Stack, Text, Value

_KEY = Value("KEY", ("text", "number", "datetime"))
_DEADLINE = Value("DEADLINE", ("datetime",))
_ARGUMENTS = Value("ARGUMENTS", ("arguments",))
_EVENT = Pick("EVENT", "events")


def events_in(ticket_type: TicketType, status: str) -> list[Event]:
    """The events that the handler of a status may take, cancel among them."""
    state = ticket_type.status(status)
    ordinary = state is not None and not state.final and not state.resting
    return [e for e in ticket_type.events if (status in e.statuses if e.statuses else ordinary)]


def awaitable_in(ticket_type: TicketType, status: str) -> list[Event]:
    return [event for event in events_in(ticket_type, status) if event.name != CANCEL]


def payload_fields(ticket_type: TicketType, status: str) -> dict[str, tuple[str, Field]]:
    """For each name in the dropdown, the event and its field."""
    events = awaitable_in(ticket_type, status)
    return {f"{each.name}.{f.name}": (each.name, f) for each in events for f in each.fields}


def result_fields(ticket_type: TicketType) -> dict[str, tuple[str, Field]]:
    """For each name in the dropdown, the operation and its field."""
    operations = ticket_type.operations
    return {f"{each.name}.{f.name}": (each.name, f) for each in operations for f in each.result}


def _block(
    name: str,
    label: str,
    category: str,
    message: str,
    *parts: Part,
    help: str,
    output: Kind | None = None,
    top: bool = False,
    ends: bool = False,
) -> BlockType:
    return BlockType(
        f"usher_{name}",
        label,
        category,
        parts,
        output,
        top=top,
        ends=ends,
        needs_pass=True,
        message=message,
        help=help,
    )


_WAITS = (
    _block(
        "wait_until",
        "wait until",
        "Waiting",
        "wait until %1",
        Value("TIME", ("datetime",), required=True),
        help="Ends the pass here until this time has come, and goes on from then on.",
    ),
    _block(
        "wait_event",
        "wait for event",
        "Waiting",
        "wait for %1 key %2 deadline %3\nwhen it arrives %4\nat the deadline %5",
        *(_EVENT, _KEY, _DEADLINE, Stack("ARRIVED"), Stack("TIMEOUT")),
        help="Ends the pass here until the event arrives or the deadline comes. An event in the "
        "inbox wins, even past the deadline. The result holds for the stay, under the key if any.",
    ),
    _block(
        "wait_either",
        "wait for either event",
        "Waiting",
        "wait for %1 or %2 key %3 deadline %4\n"
        "when the first arrives %5\nwhen the second arrives %6\nat the deadline %7",
        *(_EVENT, Pick("OTHER", "events"), _KEY, _DEADLINE),
        *(Stack("ARRIVED"), Stack("OTHER_ARRIVED"), Stack("TIMEOUT")),
        help="Waits for whichever of two events comes first. The other stays in the inbox.",
    ),
    _block(
        "take_event",
        "event has arrived",
        "Waiting",
        "%1 has arrived (take it) key %2",
        *(_EVENT, _KEY),
        output="boolean",
        help="Takes the event if it is in the inbox, and is then true for the rest of the stay, "
        "under the key if any. It never waits.",
    ),
    _block(
        "payload",
        "event field",
        "Waiting",
        "event's %1",
        Pick("FIELD", "payloads"),
        output="any",
        help="A field of the last such event that a block above took, or null if none did.",
    ),
    _block(
        "on_cancel",
        "on cancel",
        "Waiting",
        "on cancel\n%1",
        Stack("DO"),
        top=True,
        help="Runs instead of the handler while a cancel is in the inbox. "
        "If it runs to its end, the cancel is turned down and the handler goes on.",
    ),
)

_MEMORY = (
    _block(
        "remember",
        "remember",
        "Memory",
        "remember %1 as %2",
        *(Text("NAME", "name"), Value("VALUE", required=True)),
        help="Keeps a value for the rest of the ticket's life. Remembering null forgets it.",
    ),
    _block(
        "recall",
        "recall",
        "Memory",
        "recall %1 or else %2",
        *(Text("NAME", "name"), Value("DEFAULT")),
        output="any",
        help="What any handler of this ticket last remembered under this name.",
    ),
    _block(
        "once",
        "once",
        "Memory",
        "once, named %1 key %2\n%3",
        *(Text("NAME", "name"), _KEY, Stack("DO")),
        help="Runs once in a stay for each name and key. Later passes skip it, "
        "and get back the variables that it set.",
    ),
    _block(
        "first_value",
        "first value",
        "Memory",
        "first value of %1 named %2 key %3",
        *(Value("VALUE", required=True), Text("NAME", "name"), _KEY),
        output="any",
        help="The value as it was when a pass of this stay first got here. "
        "It pins a deadline such as now + 1 day.",
    ),
    _block(
        "progress",
        "progress",
        "Memory",
        "show progress %1 percent, saying %2",
        *(Value("PERCENT", ("number",), required=True), Value("TEXT", ("text",))),
        help="Shows how far the work is, from the next action, wait or defer on.",
    ),
)

_OUTSIDE = (
    _block(
        "call",
        "outside call",
        "Outside",
        "call %1 %2 key %3 when it succeeds %4\non a declared error %5\n"
        "when it has failed after its retries %6",
        *(Pick("OPERATION", "operations"), _ARGUMENTS, _KEY),
        *(Stack("OK"), Stack("ERROR"), Stack("FAILED")),
        help="Calls another system, with the declared retries. The answer holds for the stay, "
        'under the key if any. An empty error or failed branch leaves it to "on failure".',
    ),
    _block(
        "result",
        "result field",
        "Outside",
        "result's %1",
        Pick("FIELD", "results"),
        output="any",
        help="A field of the last such call above that succeeded, or null if none did.",
    ),
    _block(
        "call_error_is",
        "call's error is",
        "Outside",
        "the last call's error is %1",
        Pick("CODE", "errors"),
        output="boolean",
        help="True if the last call gave this declared error.",
    ),
    _block(
        "call_code",
        "call's code",
        "Outside",
        "the last call's error code",
        output="text",
        help="The last call's declared error or kind of failure, or empty text if it succeeded.",
    ),
    _block(
        "call_operation",
        "call's operation",
        "Outside",
        "the last call's operation",
        output="text",
        help="The name of the operation that was called last.",
    ),
    _block(
        "send",
        "send",
        "Outside",
        "send %1 %2",
        *(Pick("MESSAGE", "messages"), _ARGUMENTS),
        help="Has a webhook or mail delivered, from the next action, wait or defer on. "
        'Above a wait, put it in a "once".',
    ),
    _block(
        "on_failure",
        "on failure",
        "Outside",
        "on failure\n%1",
        Stack("DO"),
        top=True,
        help="Runs when a call fails or gives a declared error, and its branch for that is empty.",
    ),
)

_CHILDREN = (
    _block(
        "spawn",
        "spawn",
        "Children",
        "spawn a %1 with the key %2 %3",
        Pick("TYPE", "children"),
        *(Value("KEY", _KEY.accepts, required=True), _ARGUMENTS),
        help="Starts a child ticket, unless this ticket has one of that type and key already.",
    ),
    _block(
        "wait_children",
        "wait for all children",
        "Children",
        "wait for all children key %1 deadline %2\nwhen all have ended %3\nat the deadline %4",
        *(_KEY, _DEADLINE, Stack("ENDED"), Stack("TIMEOUT")),
        help="Ends the pass here until every child has ended or the deadline comes.",
    ),
)

END = _block(
    "end",
    "end with outcome",
    "Decisions",
    "end as %1 %2",
    *(Pick("OUTCOME", "outcomes"), _ARGUMENTS),
    ends=True,
    help="Requires the action that ends the ticket with this outcome.",
)

PROCESS = (END, *_WAITS, *_MEMORY, *_OUTSIDE, *_CHILDREN)
