"""The blocks for a status that waits for people. docs/task-blocks.md has their rules.

What they read is in the context, under `ticket.people`, so it is recorded and replayed as any field
is. Only these blocks offer those fields.
"""

from collections.abc import Iterable
from functools import partial

from blocks.contract import Action, Field, TicketType
from blocks.model import BlockType, Choice, Pick, Value

PREFIX = "ticket.people."
LINK = f"{PREFIX}link"
ASSIGNEE = f"{PREFIX}assignee"
CREATION = "create"
"""The step that made the ticket."""
PARTS = {"username": "name", "mail address": "mail"}
"""What a block can read of a person, with its key in the context."""

_MADE = f"{PREFIX}made."


def step_key(step: str) -> str:
    """A dot would go deeper into the context, and no action's name has a colon."""
    return step.replace(".", ":")


def maker(step: str) -> str:
    """The path of the person who last made a step."""
    return _MADE + step_key(step)


def in_blocks_words(path: str) -> str:
    """A context field as the block that reads it is worded. For most, that is the path."""
    if path == LINK:
        return "the link to the task"
    person, _, key = path.rpartition(".")
    for part in (part for part in PARTS if PARTS[part] == key):
        if person == ASSIGNEE:
            return f"the assignee's {part}"
        if person.startswith(_MADE):
            return f"the {part} of who made {person.removeprefix(_MADE).replace(':', '.')}"
    return path


def people_fields(actions: Iterable[Action], *, has_tasks: bool) -> list[Field]:
    """The context fields of a type with tasks or rules, given the actions that users may call."""

    def person(who: str, path: str, was: Iterable[str] = ()) -> list[Field]:
        return [
            Field(
                f"{path}.{key}", help=f"The {part} of {who}.", was=[f"{old}.{key}" for old in was]
            )
            for part, key in PARTS.items()
        ]

    fields = [Field(LINK, help="The task's page in the inbox."), *person("its assignee", ASSIGNEE)]
    fields = fields if has_tasks else []
    for step, was in ({CREATION: ()} | {each.name: each.was or () for each in actions}).items():
        fields += person(f"whoever last made {step}", maker(step), [maker(old) for old in was])
    return fields


def steps(ticket_type: TicketType) -> list[str]:
    """The steps whose makers a handler can read."""
    made = (each.name for each in ticket_type.context if each.name.startswith(_MADE))
    keys = (name.removeprefix(_MADE).partition(".")[0] for name in made)
    return list(dict.fromkeys(key.replace(":", ".") for key in keys))


_TIME = Value("TIME", ("datetime",), required=True)
_KEY = Value("KEY", ("text", "number", "datetime"), optional=True)
_PART = Choice("PART", tuple(PARTS))

_block = partial(BlockType, category="People", needs_pass=True, long=True)
_change = partial(_block, needs="own_task", effect="task")

TASKS = (
    _change(
        "usher_offer",
        "offer",
        parts=(Value("GROUP", ("text", "list"), required=True),),
        message="offer the task to the group %1",
        help="Offers the task to this group, or list of groups, and to no others. Whoever has it "
        "keeps it. A stay does this once for each value.",
    ),
    _change(
        "usher_assign",
        "assign",
        parts=(Value("PERSON", ("text",), required=True),),
        message="assign the task to the user %1",
        help="Gives the task to the user of this username. A stay does this once for each name, "
        "so people can hand the task on.",
    ),
    _change(
        "usher_set_due",
        "set the due time",
        parts=(_TIME,),
        message="the task is due at %1",
        help="Sets the time by which inboxes sort the task. A stay does this once for each time.",
    ),
    _change(
        "usher_remind",
        "remind",
        parts=(_TIME, Value("TEXT", ("text",), optional=True), _KEY),
        keeps_result=True,
        timer=True,
        message="remind at %1\nsaying %2 key %3",
        wording="remind at {TIME}[, saying {TEXT}]",
        help="At this time, mails the assignee, or with none those who may claim the task. It goes "
        "once in a stay for each key. The pass goes on below, whether or not the time has come.",
    ),
    _change(
        "usher_escalate",
        "escalate",
        parts=(
            _TIME,
            Value("GROUP", ("text", "list"), optional=True),
            Value("PERSON", ("text",), optional=True),
            _KEY,
        ),
        keeps_result=True,
        timer=True,
        one_needed=("GROUP", "PERSON"),
        message="escalate at %1\nto the group %2 or the user %3 key %4",
        wording="escalate at {TIME}[ to the group {GROUP}][ to the user {PERSON}]",
        help="At this time, takes the task from whoever has it, gives it to the group or the user, "
        "and mails them. It happens once in a stay for each key. The pass goes on below.",
    ),
    _block(
        "usher_wait_people",
        "wait for people",
        needs="own_task",
        ends=True,
        waits=True,
        message="wait for people",
        wording="waits for people",
        help="Ends the pass. The ticket is due again when the task changes, or at the soonest time "
        "above that has not come, such as a reminder's.",
    ),
    _block(
        "usher_assignee",
        "assignee",
        parts=(_PART,),
        output="text",
        needs="own_task",
        changed_by="task",
        message="the assignee's %1",
        help="Who has the task, or empty text if nobody has.",
    ),
    _block(
        "usher_made_by",
        "who made a step",
        parts=(_PART, Pick("STEP", "steps")),
        output="text",
        changed_by="nothing",
        message="the %1 of who made %2",
        help="The user who last called this action on the ticket, or created it. It is empty text "
        "if no user has.",
    ),
    _block(
        "usher_task_link",
        "link to the task",
        output="text",
        needs="tasks",
        changed_by="nothing",
        message="the link to the task",
        help="The address of the ticket's page in the inbox, for a mail.",
    ),
)
