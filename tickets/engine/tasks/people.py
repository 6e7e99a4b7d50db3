"""Who is able to act on one ticket, and to whom its task could be given.

`Rights` decides about each person. A permission can come from any backend and a rule from any
function, so it must be asked user by user. Here the users are only narrowed to those worth asking,
and at most `MAX_ASKED` of them are.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.contrib.auth import get_backends, get_user_model
from django.contrib.auth.backends import BaseBackend, ModelBackend
from django.db.models import Q, QuerySet

from tickets.declaring import registry, rules
from tickets.declaring.actions import DeclaredAction
from tickets.engine import orphans
from tickets.engine.tasks.asking import Ask, alone, could_act, keeps
from tickets.engine.tasks.rights import ANYONE, NOBODY, Rights, active_users, is_held
from tickets.engine.transactions import as_stored
from tickets.engine.users import matching
from tickets.errors import Refused
from tickets.models import Offer, Task, Ticket

MAX_ASKED = 60


class People(NamedTuple):
    users: list[Any]
    """By username."""
    complete: bool
    """There are no others. So only with this does an empty list mean nobody."""


def able_to_act(ticket: Ticket | int, *, limit: int = 20) -> People:
    """Those who may call an action that the ticket waits for, at once or after claiming its task.
    In a status that is no task, these are all of its actions that have a permission."""
    ticket = as_stored(ticket)
    task = Task.objects.open().filter(pk=ticket.pk)
    actions, has_task = _awaited(ticket), task.exists()
    held = task.filter(is_held()).first()
    is_taken = keeps(held and held.assignee, ticket)

    def at_once_or_by_claim(rights: Rights) -> Q:
        return rights.may_act() if is_taken else rights.may_act() | rights.is_open_to()

    def is_able(user: Any) -> bool:
        if has_task:
            return alone(user, at_once_or_by_claim, ticket)
        rights = Rights(user, about=ticket)
        return any(rights.may_call(action, ticket) for action in actions)

    return _ask(_candidates(ticket, actions, holding=False), is_able, limit)


def assignable(ticket: Ticket | int, *, search: str = "", limit: int = 20) -> People:
    """Those to whom `assign` would give the ticket's task, with `search` in their names."""
    ticket = as_stored(ticket)
    users = _candidates(ticket, _awaited(ticket), holding=True).filter(matching(search))
    return _ask(users, lambda user: alone(user, could_act, ticket), limit)


def members_able(
    ticket: Ticket, groups: list[str], *, limit: int = MAX_ASKED, ask: Ask = alone
) -> People:
    """The members of these groups who could act on the ticket's task once they had it."""
    if not hasattr(get_user_model(), "groups"):
        return People([], complete=True)
    members = active_users().filter(groups__name__in=groups).values("pk")
    users = _candidates(ticket, _awaited(ticket), holding=True).filter(pk__in=members)
    return _ask(users, lambda user: ask(user, could_act, ticket), limit)


def obstacle(user: Any, ticket: Ticket, *, you: bool = False) -> str:
    """What keeps a user from acting on the ticket's task, in words that follow their name or
    "you"."""
    is_, lacks, them = ("are", "lack", "you") if you else ("is", "lacks", "them")
    if not user.is_active:
        return f"{is_} deactivated"
    status = registry.names(ticket.type).of("status", ticket.status)
    actions = registry.get(ticket.type).task_actions(status)
    permitted = [each for each in actions if user.has_perm(each.permission)]
    if not permitted:
        needed = sorted({each.permission or "" for each in actions})
        return f"{lacks} the permission {' or '.join(needed)}"
    rights, reasons = Rights(user, about=ticket), []
    for action in permitted:
        rule = action.rule
        if rule is None or not (why := rights.unmet(rule, ticket, holding=True)):
            return f"could act only if it were assigned to {them}"
        reasons.append(f"“{action.label}” is {why}")
    return f"{is_} ruled out, as {reasons[0]}"


def cannot_act(name: str, user: Any, ticket: Ticket) -> Refused:
    return Refused(
        "cannot_act", f"{name} could not act on this task: {name} {obstacle(user, ticket)}."
    )


def _ask(users: QuerySet[Any], is_able: Callable[[Any], bool], limit: int) -> People:
    found: list[Any] = []
    for asked, user in enumerate(users.order_by(users.model.USERNAME_FIELD)[: MAX_ASKED + 1]):
        if asked == MAX_ASKED or len(found) == limit:
            return People(found, complete=False)
        if is_able(user):
            found.append(user)
    return People(found, complete=True)


def _awaited(ticket: Ticket) -> list[DeclaredAction]:
    if (ticket_type := registry.find(ticket.type)) is None or ticket.erased_at:
        return []
    if orphans.is_orphan(ticket):
        return []
    if ticket.status in ticket_type.tasks:
        return ticket_type.task_actions(ticket.status)
    actions = ticket_type.actions.values()
    return [each for each in actions if each.permission and ticket.status in each.spec.sources]


def _candidates(
    ticket: Ticket, actions: Iterable[DeclaredAction], *, holding: bool
) -> QuerySet[Any]:
    kinds = dict.fromkeys((action.permission or "", action.rule) for action in actions)
    each = (might_have(name) & _might_fit(rule, ticket, holding) for name, rule in kinds)
    return active_users().filter(reduce(or_, each, NOBODY))


def might_have(permission: str) -> Q:
    """For users. The database knows who has a permission only while Django's own code decides."""
    from django.contrib.auth.models import PermissionsMixin

    def decides_as(backend: Any, plain: type) -> bool:
        asked = ("has_perm", "get_all_permissions", "get_user_permissions", "get_group_permissions")
        return all(getattr(type(backend), name, None) is getattr(plain, name) for name in asked)

    granting = (each for each in get_backends() if hasattr(each, "has_perm"))
    if (
        getattr(get_user_model(), "has_perm", None) is not PermissionsMixin.has_perm
        or permission.count(".") != 1
        or not all(decides_as(b, ModelBackend) or decides_as(b, BaseBackend) for b in granting)
    ):
        return ANYONE
    backend: Any = ModelBackend()
    return Q(pk__in=backend.with_perm(permission, is_active=None).values("pk"))


def _might_fit(rule: rules.Rule | None, ticket: Ticket, holding: bool) -> Q:
    """For users: true of all who fit the rule or would after a claim, and maybe of others."""
    match rule:
        case rules.Both() | rules.Either():
            first, second = (
                _might_fit(each, ticket, holding) for each in (rule.first, rule.second)
            )
            return first & second if isinstance(rule, rules.Both) else first | second
        case rules.Assignee() | rules.Offered() if not holding:
            found = Q(pk__in=Task.objects.filter(pk=ticket.pk).values("assignee"))
            if hasattr(get_user_model(), "groups"):
                groups = Offer.objects.filter(task=ticket.pk).values("group")
                found |= Q(pk__in=active_users().filter(groups__name__in=groups).values("pk"))
            return found
        case rules.Person():
            subjects = registry.get(ticket.type).subjects
            assert subjects is not None
            rows = subjects.model._base_manager.filter(ticket=ticket.pk)
            return Q(pk__in=rows.values(rule.path))
    return ANYONE
