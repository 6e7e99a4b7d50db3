"""Short ways to write the blocks for tasks."""

from tests.codegen.build import block
from tests.codegen.long import entered_plus

DAY = 86400
WAIT = block("usher_wait_people")
LINK = block("usher_task_link")


def offer(group):
    return block("usher_offer", GROUP=group)


def assign(person):
    return block("usher_assign", PERSON=person)


def set_due(days):
    return block("usher_set_due", TIME=entered_plus(days * DAY))


def remind(days, text=(), key=()):
    return block("usher_remind", TIME=entered_plus(days * DAY), TEXT=text, KEY=key)


def escalate(days, group=(), person=()):
    return block("usher_escalate", TIME=entered_plus(days * DAY), GROUP=group, PERSON=person)


def assignee(part="username"):
    return block("usher_assignee", {"PART": part})


def made_by(step, part="username"):
    return block("usher_made_by", {"PART": part, "STEP": step})
