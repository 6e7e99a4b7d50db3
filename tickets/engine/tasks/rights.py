"""Who may see a task, claim it and act on it.

Each right is one condition for the database. The engine tests it on a locked ticket, and lists
filter by it, so the two cannot disagree.
"""

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import Exists, OuterRef, Q, QuerySet

from tickets.declaring import registry, rules
from tickets.declaring.tasks import DeclaredTask
from tickets.declaring.types import DeclaredAction, TicketType
from tickets.engine.actors import Actor
from tickets.errors import Forbidden
from tickets.models import Move, Offer, Step, Task, Ticket

LEAD = "tickets.assign_task"

NOBODY = Q(pk__in=())
ANYONE = Q(pk__isnull=False)


def is_held() -> Q:
    """For `Task`: it has an assignee, who is active, and who has not left the groups through which
    they got it. Nothing is written when an assignment lapses, so a bulk update of users counts."""
    assignee = active_users().filter(pk=OuterRef("assignee"))
    if not hasattr(assignee.model, "groups"):
        return Q(Exists(assignee))
    offers = Offer.objects.filter(task=OuterRef("pk"))
    groups = Offer.objects.filter(task=OuterRef(OuterRef("pk"))).values("group")
    still_member = Exists(assignee.filter(groups__name__in=groups))
    return Exists(assignee) & (Q(by_offer=False) | ~Exists(offers) | still_member)


def active_users() -> QuerySet[Any]:
    users = get_user_model()._default_manager.order_by()
    has_column = any(field.name == "is_active" for field in users.model._meta.concrete_fields)
    return users.filter(is_active=True) if has_column else users


class Rights:
    """One user's rights. Conditions on a rule suit `Ticket` and `Task` alike, since a task's key is
    its ticket's id. The others are for `Task.objects.open()`."""

    def __init__(self, user: Any, *, about: Ticket | None = None) -> None:
        """With `about`, the conditions are smaller, and hold for that ticket alone."""
        self.user, self.about = user, about

    def holds(self) -> Q:
        return Q(assignee=self.user.pk) & is_held() if self.user.is_active else NOBODY

    def is_offered(self) -> Q:
        if not (self.user.is_active and hasattr(self.user, "groups")):
            return NOBODY
        groups = self.user.groups.values("name")
        return Q(Exists(Offer.objects.filter(task=OuterRef("pk"), group__in=groups)))

    def may_act(self, *, holding: bool = False) -> Q:
        """The user may call one of the task's actions now or, with `holding`, once they have it."""
        found = NOBODY
        for ticket_type, task, in_status in _declared_tasks(self.about):
            awaited = ticket_type.task_actions(task.status)
            actions = (each for each in awaited if self._has(each.permission))
            # Several actions often share one rule.
            distinct = dict.fromkeys(action.rule for action in actions)
            if None in distinct:
                found |= in_status
            elif distinct:
                fits = (self.fits(rule, ticket_type, holding=holding) for rule in distinct)
                found |= in_status & reduce(or_, fits)
        return found

    def is_open_to(self) -> Q:
        """The user may claim the task whenever nobody has it."""
        has_offers = Exists(Offer.objects.filter(task=OuterRef("pk")))
        return self.may_act(holding=True) & (self.is_offered() | (~has_offers & self.may_act()))

    def may_claim(self) -> Q:
        return self.is_open_to() & ~is_held()

    def leads(self) -> Q:
        if not self._has(LEAD):
            return NOBODY
        led = (
            in_status & self.fits(task.leads, ticket_type)
            for ticket_type, task, in_status in _declared_tasks(self.about)
        )
        return reduce(or_, led, NOBODY)

    def may_see(self) -> Q:
        offered = self.is_offered() & self.may_act(holding=True)
        return self.holds() | offered | self.may_act() | self.leads()

    def visible(self) -> QuerySet[Task]:
        return Task.objects.open().filter(self.may_see())

    def fits(self, rule: rules.Rule | None, of: TicketType, *, holding: bool = False) -> Q:
        """The user fits the rule on this ticket. Each part is an EXISTS, which is never NULL, so
        negating it is sound."""
        match rule:
            case None:
                return ANYONE
            case rules.Both() | rules.Either():
                first, second = (
                    self.fits(each, of, holding=holding) for each in (rule.first, rule.second)
                )
                return first & second if isinstance(rule, rules.Both) else first | second
            case rules.Not():
                return ~self.fits(rule.rule, of, holding=holding)
            case rules.Assignee():
                return ANYONE if holding else _with_task(self.holds())
            case rules.Offered():
                free = self.is_offered() & ~is_held()
                return ANYONE if holding else _with_task(self.holds() | free)
            case rules.Person():
                return _with_subject(of, Q(**{rule.path: self.user.pk}))
            case rules.Where():
                return _with_subject(of, rule.function(self.user))
            case rules.Made():
                return self._made(registry.names(of.name).every("action", *rule.actions))
        raise TypeError(f"{rule!r} is not a rule.")

    def unmet(self, rule: rules.Rule, ticket: Ticket, *, holding: bool = False) -> str:
        """Why the user does not fit the rule, as "only for …" or "not for …"; or empty."""
        fits = self.fits(rule, registry.get(ticket.type), holding=holding)
        if Ticket.objects.filter(fits, pk=ticket.pk).exists():
            return ""
        if isinstance(rule, rules.Both):
            parts = (
                self.unmet(each, ticket, holding=holding) for each in (rule.first, rule.second)
            )
            return next(filter(None, parts), f"only for {rule.who}")
        return f"not for {rule.rule.who}" if isinstance(rule, rules.Not) else f"only for {rule.who}"

    def objection(self, action: DeclaredAction, ticket: Ticket) -> Forbidden | None:
        """The error with which the action's rule keeps the user from this ticket, if it does."""
        if action.rule is not None and (why := self.unmet(action.rule, ticket)):
            return Forbidden("not_allowed", f"“{action.label}” is {why}.")
        return None

    def may_call(self, action: DeclaredAction, ticket: Ticket) -> bool:
        """The user has the action's permission, and fits its rule on this ticket."""
        return self._has(action.permission) and self.objection(action, ticket) is None

    def _has(self, permission: str | None) -> bool:
        return bool(permission and self.user.is_active and self.user.has_perm(permission))

    def _made(self, actions: Any) -> Q:
        steps = Step.objects.filter(ticket=OuterRef("pk"), action__in=actions)
        # A move from before its type had rules has no step, and is known only by the user's name.
        has_step = Step.objects.filter(
            ticket=OuterRef("ticket"), stay=OuterRef("stay") - 1, action=OuterRef("action")
        )
        name = Actor.of(self.user).name
        moves = Move.objects.filter(ticket=OuterRef("pk"), action__in=actions, actor=name)
        by_name = moves.filter(~Exists(has_step))
        return Q(Exists(steps.filter(user=self.user.pk))) | Q(Exists(by_name))


def _with_task(condition: Q) -> Q:
    return Q(Exists(Task.objects.open().filter(condition, pk=OuterRef("pk"))))


def _with_subject(ticket_type: TicketType, condition: Q) -> Q:
    assert ticket_type.subjects is not None
    subjects = ticket_type.subjects.model._base_manager
    return Q(Exists(subjects.filter(condition, ticket=OuterRef("pk"))))


def _declared_tasks(about: Ticket | None) -> Iterator[tuple[TicketType, DeclaredTask, Q]]:
    """Each with the condition for the rows of `Task` that are in its status."""
    for ticket_type in registry.types():
        for status, task in ticket_type.tasks.items():
            names = registry.names(ticket_type.name).every("status", status)
            if about and not (about.type == ticket_type.name and about.status in names):
                continue
            yield ticket_type, task, Q(ticket__type=ticket_type.name, ticket__status__in=names)
