"""One task in full.

Of a task that they have done, and can no longer see, a user keeps the title, the ticket's present
status and the story up to their own last step. Its fields may have been changed by later steps, and
are left out. An erasure takes the steps, and so the rest.
"""

from dataclasses import dataclass, field
from typing import Any

from tickets.declaring.actions import DeclaredAction
from tickets.diagnosis.task_facts import TaskFacts
from tickets.engine.tasks.assignment import no_task
from tickets.engine.tasks.rights import Rights, can_go_back
from tickets.models import Task
from tickets.worklist import items
from tickets.worklist.items import Item, whether
from tickets.worklist.story import Entry, story
from tickets.worklist.values import Value, shown


@dataclass(frozen=True)
class Detail:
    item: Item
    story: list[Entry]
    fields: list[Value] = field(default_factory=list)
    actions: list[DeclaredAction] = field(default_factory=list)
    """Those that the user may call now."""
    after_claim: list[DeclaredAction] = field(default_factory=list)
    """Those that the user could call too, after claiming the task."""
    may_release: bool = False
    may_assign: bool = False


def detail(user: Any, ticket_id: int) -> Detail:
    """Raises the same `TicketError`, `not_found`, whether there is no such task or the user may
    not see it."""
    rights = Rights(user)
    if 0 < ticket_id < 2**63:
        rows = rights.visible().filter(pk=ticket_id)
        for item in items.of_tasks(user, rows, rights.is_open_to(), 1):
            if found := _open(rights, item):
                return found
        own = items.steps_of(user).filter(ticket=ticket_id).order_by("-pk")
        for item in items.of_steps(list(own[:1])):
            return Detail(item, story(item))
    raise no_task(ticket_id)


def _open(rights: Rights, item: Item) -> Detail | None:
    """None if the ticket has moved since `item` was read."""
    declared = item.type.task_actions(item.status) if item.subject is not None else []
    actions = [each for each in declared if rights.user.has_perm(each.permission)]
    asked = {
        f"may_{index}_{holding}": whether(rights.fits(action.rule, item.type, holding=holding))
        for index, action in enumerate(actions)
        for holding in (False, True)
    }
    row = Task.objects.open().filter(pk=item.id, stay=item.ticket.stay)
    asked |= {"may_give": whether(rights.may_give()), "can_go_back": whether(can_go_back())}
    answers: Any = row.values(leads=whether(rights.leads()), **asked).first()
    if answers is None:
        return None
    now = [each for index, each in enumerate(actions) if answers[f"may_{index}_False"]]
    held = [each for index, each in enumerate(actions) if answers[f"may_{index}_True"]]
    may_assign = answers["may_give"]
    if answers["leads"] and (facts := TaskFacts(item.ticket, item.type)).is_stranded:
        item = items.with_cause(item, facts)
    return Detail(
        item,
        story(item, for_lead=answers["leads"]),
        shown(item),
        actions=now,
        after_claim=[each for each in held if item.may_claim and each not in now],
        may_release=bool(may_assign and item.assignee and answers["can_go_back"]),
        may_assign=may_assign,
    )
