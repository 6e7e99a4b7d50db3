"""Usher's own blocks: what a handler reads, and what it decides."""

from blocks.model import BlockType, Choice, Pick, Stack, Text, Value

SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}

_ACTION = (Pick("ACTION", "actions"), Value("ARGUMENTS", ("arguments",), optional=True))
_SECONDS = Value("SECONDS", ("number",), required=True)
_TIME = Value("TIME", ("datetime",), required=True)

_DECISIONS = (
    BlockType(
        "usher_handler",
        "handler",
        "Decisions",
        (Pick("QUEUE", "queues"), Stack("DO")),
        starts="handler",
        message="when a ticket is in %1\n%2",
        help="Runs from the top each time a ticket in this status is due. "
        "Loose stacks outside it never run.",
    ),
    BlockType(
        "usher_reason",
        "reason",
        "Decisions",
        (Text("REASON", "why", holds="reason"),),
        needs_pass=True,
        message="record the reason %1",
        wording="reason: {REASON}",
        help="Says what this pass intends. The last reason is kept with the pass.",
    ),
    BlockType(
        "usher_attempt",
        "attempt action",
        "Decisions",
        _ACTION,
        needs_pass=True,
        effect="action",
        awaited=True,
        survives_refusal=True,
        message="attempt %1 %2",
        help="Calls an action. The pass ends if the ticket moves or is stale, "
        "and goes on if the action is refused.",
    ),
    BlockType(
        "usher_require",
        "require action",
        "Decisions",
        _ACTION,
        needs_pass=True,
        effect="action",
        awaited=True,
        message="require %1 %2",
        help="Calls an action. The pass ends if the ticket moves or is stale, "
        "and a refusal is an error.",
    ),
    BlockType(
        "usher_argument",
        "argument",
        "Decisions",
        (
            Pick("NAME", "arguments"),
            Value("VALUE", required=True),
            Value("MORE", ("arguments",), optional=True),
        ),
        "arguments",
        needs_pass=True,
        message="with %1 = %2 and %3",
        help="Gives an action, a call, a message or a child one argument. "
        "Plug the next argument into this one.",
    ),
    BlockType(
        "usher_refused_with",
        "was refused with",
        "Decisions",
        (Pick("CODE", "refusals"),),
        "boolean",
        needs_pass=True,
        changed_by="action",
        message="the last action was refused with %1",
        help="True if the last action of this pass was refused with this code.",
    ),
    BlockType(
        "usher_refusal",
        "refusal code",
        "Decisions",
        (),
        "text",
        needs_pass=True,
        needs="refusals",
        one_of="refusals",
        changed_by="action",
        message="the last action's refusal code",
        help="The code with which the last action was refused, or empty text if it was not.",
    ),
    BlockType(
        "usher_defer",
        "defer",
        "Decisions",
        (_SECONDS,),
        ends=True,
        needs_pass=True,
        waits=True,
        message="defer by %1",
        wording="deferred by {SECONDS}",
        help="Ends the pass. The ticket is due again after this many seconds, or sooner if woken.",
    ),
    BlockType(
        "usher_defer_until",
        "defer until",
        "Decisions",
        (_TIME,),
        ends=True,
        needs_pass=True,
        waits=True,
        message="defer until %1",
        wording="deferred until {TIME}",
        help="Ends the pass. The ticket is due again at this time, or sooner if woken. "
        "With a missing date, it is due after DEFERRED_TICKET_RECHECK_SECONDS.",
    ),
)

_DATA = (
    BlockType(
        "usher_context",
        "context field",
        "Ticket",
        (Pick("FIELD", "context"),),
        "any",
        needs_pass=True,
        changed_by="nothing",
        message="%1",
        help="A fact about the ticket or its subject, as it was when the pass began.",
    ),
    BlockType(
        "usher_setting",
        "setting",
        "Ticket",
        (Pick("NAME", "settings"),),
        "number",
        needs_pass=True,
        changed_by="nothing",
        message="setting %1",
        wording="{NAME}",
        help="A number that operators set on the backend.",
    ),
    BlockType(
        "usher_json_field",
        "JSON field",
        "Ticket",
        (Text("PATH", "name"), Value("VALUE", ("json", "list"), required=True)),
        "any",
        message="field %1 of %2",
        help="A part of a JSON value, or null if it has none. "
        "Dots go deeper, and lists count from 1: lines.1.price.",
    ),
    BlockType(
        "usher_money",
        "money",
        "Ticket",
        (Text("AMOUNT", "10.00", holds="amount"), Text("CURRENCY", "EUR", holds="currency")),
        "money",
        message="money %1 %2",
        help="An exact amount. Different currencies are unequal, and ordering them is an error.",
    ),
    BlockType(
        "usher_currency",
        "currency of",
        "Ticket",
        (Value("MONEY", ("money",), required=True),),
        "text",
        message="currency of %1",
        help="The currency's code, such as EUR.",
    ),
)

_TIMES = (
    BlockType(
        "usher_now",
        "now",
        "Time",
        (),
        "datetime",
        needs_pass=True,
        varies=True,
        changed_by="nothing",
        message="now",
        help="The backend's clock when the pass began. It stands still during the pass.",
    ),
    BlockType(
        "usher_entered_plus",
        "entered this status plus",
        "Time",
        (_SECONDS,),
        "datetime",
        needs_pass=True,
        changed_by="nothing",
        message="the time it entered this status + %1",
        wording="the stay's start + {SECONDS}",
        help="A deadline, this many seconds into the stay. A negative number counts as 0.",
    ),
    BlockType(
        "usher_is_due",
        "has come",
        "Time",
        (_TIME,),
        "boolean",
        needs_pass=True,
        changed_by="nothing",
        message="%1 has come",
        help="True from this time on. A missing or invalid date never comes.",
    ),
    BlockType(
        "usher_duration",
        "duration",
        "Time",
        (Value("AMOUNT", ("number",), required=True), Choice("UNIT", tuple(SECONDS_IN))),
        "number",
        message="%1 %2",
        help="A length of time, as a number of seconds.",
    ),
    BlockType(
        "usher_date_plus",
        "date plus",
        "Time",
        (_TIME, _SECONDS),
        "datetime",
        message="date %1 + %2",
        wording="{TIME} + {SECONDS}",
        help="The date this many seconds later, or earlier if negative. "
        "A missing date stays missing, and others stay between the years 1000 and 9000.",
    ),
    BlockType(
        "usher_seconds_between",
        "seconds between",
        "Time",
        (Value("FROM", ("datetime",), required=True), Value("TO", ("datetime",), required=True)),
        "number",
        message="seconds from %1 to %2",
        help="The time between two dates; negative if the second is earlier.",
    ),
    BlockType(
        "usher_date",
        "date from text",
        "Time",
        (Value("TEXT", ("text",), required=True, holds="date"),),
        "datetime",
        message="date from text %1",
        help="Reads a date with its offset, such as 2030-01-31T09:00:00+01:00. "
        "Any other text gives a missing date.",
    ),
)

HANDLER = (*_DECISIONS, *_DATA, *_TIMES)
