"""Who would get a task from a block that names people. The desk asks ahead of an escalation."""

from typing import Any, NamedTuple

from tickets.engine.tasks import people
from tickets.engine.tasks.asking import Ask, alone, could_act
from tickets.engine.users import user_called
from tickets.errors import Refused
from tickets.models import Ticket


class Escalation(NamedTuple):
    """With neither a user nor groups, it fails."""

    user: Any
    groups: list[str]
    told: people.People
    why: str
    """What is wrong with those who were named and do not get it."""


def of_escalation(ticket: Ticket, groups: list[str], name: str, ask: Ask = alone) -> Escalation:
    """The user gets it if they can act. Otherwise the groups do, if a member can."""
    why = []
    if name or not groups:
        try:
            user = able_user(ticket, name, ask)
        except Refused as error:
            why.append(error.detail)
        else:
            return Escalation(user, groups, people.People([user], complete=True), "")
    members = people.People([], complete=True)
    if groups:
        members = people.members_able(ticket, groups, ask=ask)
        if members.complete and not members.users:
            why.append(f"Nobody in {' or '.join(groups)} could act on this task.")
            groups = []
    return Escalation(None, groups, members, " ".join(why))


def able_user(ticket: Ticket, name: str, ask: Ask) -> Any:
    """The user of this name. Raises `Refused` unless they could act once they had the task."""
    if not name:
        raise Refused("cannot_act", "The block named nobody.")
    if (user := user_called(name)) is None:
        raise Refused("cannot_act", f"There is no user {name}.")
    if not user.is_active:
        raise Refused("cannot_act", f"{name} is deactivated.")
    if not ask(user, could_act, ticket):
        raise people.cannot_act(name, user, ticket)
    return user
