"""Who may see a task, claim it and act on it.

Each right is one condition for the database. The engine tests it on a locked ticket, and lists
filter by it, so the two cannot disagree.
"""

import logging
from collections.abc import Iterator
from contextlib import nullcontext
from functools import reduce
from operator import or_
from typing import Any

from django.contrib.auth import get_user_model
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from tickets.declaring import registry, rules
from tickets.declaring.actions import DeclaredAction
from tickets.declaring.tasks import DeclaredTask
from tickets.declaring.types import TicketType
from tickets.engine.actors import Actor
from tickets.engine.transactions import is_not_the_apps_fault
from tickets.errors import Forbidden
from tickets.models import Move, Note, Offer, Step, Task, Ticket

logger = logging.getLogger(__name__)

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


def can_go_back() -> Q:
    """For `Task`: it would be open to someone after a release."""
    return Q(by_offer=True) | Q(Exists(Offer.objects.filter(task=OuterRef("pk"))))


def is_declared(about: Ticket | None = None) -> Q:
    """For `Task`: its ticket's status is declared as a task. Until `migrate`, a row may be left
    from when it was."""
    return reduce(or_, (in_status for *_, in_status in _declared_tasks(about)), NOBODY)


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
        self._wheres: dict[tuple[rules.Rule, str], Q | Exception] = {}

    @property
    def in_doubt(self) -> bool:
        """A `Where` has failed in the conditions made so far."""
        return any(isinstance(each, Exception) for each in self._wheres.values())

    def holds(self) -> Q:
        return Q(assignee=self.user.pk) & is_held() if self.user.is_active else NOBODY

    def is_offered(self) -> Q:
        if not (self.user.is_active and hasattr(self.user, "groups")):
            return NOBODY
        groups = self.user.groups.values("name")
        return Q(Exists(Offer.objects.filter(task=OuterRef("pk"), group__in=groups)))

    def may_act(self, *, holding: bool = False, nobodys: bool = False) -> Q:
        """The user may call one of the task's actions now or, with `holding`, once they have it.
        `nobodys` is for a task that nobody has or is offered, and makes a far smaller query."""
        found = NOBODY
        for ticket_type, task, in_status in _declared_tasks(self.about):
            awaited = ticket_type.task_actions(task.status)
            actions = (each for each in awaited if self._has(each.permission))
            # Several actions often share one rule.
            distinct = dict.fromkeys(action.rule for action in actions)
            if None in distinct:
                found |= in_status
            elif distinct:
                fits = (
                    self.fits(rule, ticket_type, holding=holding, nobodys=nobodys)
                    for rule in distinct
                )
                found |= in_status & reduce(or_, fits)
        return found & Q(Exists(self._as_stored()))

    def is_open_to(self) -> Q:
        """The user may claim the task whenever nobody has it."""
        has_offers = Exists(Offer.objects.filter(task=OuterRef("pk")))
        return self.may_act(holding=True) & (
            self.is_offered() | (~has_offers & self.may_act(nobodys=True))
        )

    def may_claim(self) -> Q:
        """Of the tasks that nobody has. For the others, see `asking.keeps`."""
        return self.is_open_to() & ~is_held()

    def leads(self) -> Q:
        if not self._has(LEAD):
            return NOBODY
        led = (
            in_status & self.fits(task.leads, ticket_type)
            for ticket_type, task, in_status in _declared_tasks(self.about)
        )
        return reduce(or_, led, NOBODY) & Q(Exists(self._as_stored()))

    def may_give(self) -> Q:
        """The user may assign the task, or release one that `can_go_back`."""
        return self.holds() | self.leads()

    def may_see(self) -> Q:
        offered = self.is_offered() & self.may_act(holding=True)
        return (self.holds() & is_declared(self.about)) | offered | self.may_act() | self.leads()

    def visible(self) -> QuerySet[Task]:
        return Task.objects.open().filter(self.may_see())

    def fits(
        self,
        rule: rules.Rule | None,
        of: TicketType,
        *,
        holding: bool = False,
        nobodys: bool = False,
        doubt: bool = False,
    ) -> Q:
        """The user fits the rule on this ticket. Each part is an EXISTS, which is never NULL, so
        negating it is sound. A part whose function fails counts as `doubt`, which each `~` turns
        round, so that a failure never lets anyone in."""
        match rule:
            case None:
                return ANYONE
            case rules.Both() | rules.Either():
                first, second = (
                    self.fits(each, of, holding=holding, nobodys=nobodys, doubt=doubt)
                    for each in (rule.first, rule.second)
                )
                return first & second if isinstance(rule, rules.Both) else first | second
            case rules.Not():
                return ~self.fits(rule.rule, of, holding=holding, nobodys=nobodys, doubt=not doubt)
            case rules.Assignee() | rules.Offered() if holding or nobodys:
                return ANYONE if holding else NOBODY
            case rules.Assignee():
                return _with_task(self.holds())
            case rules.Offered():
                return _with_task(self.holds() | (self.is_offered() & ~is_held()))
            case rules.Person():
                return _with_subject(of, Q(**{rule.path: self.user.pk}))
            case rules.Where():
                found = self._where(rule, of)
                return found if isinstance(found, Q) else ANYONE if doubt else NOBODY
            case rules.Made():
                return self._made(rule, of)
        raise TypeError(f"{rule!r} is not a rule.")

    def unmet(self, rule: rules.Rule, ticket: Ticket, *, holding: bool = False) -> str:
        """Why the user does not fit the rule, as "only for …" or "not for …"; or empty."""
        of = registry.get(ticket.type)
        if Ticket.objects.filter(self.fits(rule, of, holding=holding), pk=ticket.pk).exists():
            return ""
        if isinstance(rule, rules.Both):
            parts = (
                self.unmet(each, ticket, holding=holding) for each in (rule.first, rule.second)
            )
            return next(filter(None, parts), f"only for {rule.who}")
        why = f"not for {rule.rule.who}" if isinstance(rule, rules.Not) else f"only for {rule.who}"
        for leaf in rule.leaves():
            if isinstance(error := self._wheres.get((leaf, of.name)), Exception):
                return f"{why}, and checking that failed with {type(error).__name__}"
        return why

    def objection(self, action: DeclaredAction, ticket: Ticket) -> Forbidden | None:
        """The error with which the action's rule keeps the user from this ticket, if it does."""
        if action.rule is None:
            return None
        if not (self.user.is_active and self._as_stored().exists()):
            return Forbidden("not_allowed", "Your account is not active.")
        if why := self.unmet(action.rule, ticket):
            return Forbidden("not_allowed", f"“{action.label}” is {why}.")
        return None

    def may_call(self, action: DeclaredAction, ticket: Ticket) -> bool:
        """The user has the action's permission, and fits its rule on this ticket."""
        return self._has(action.permission) and self.objection(action, ticket) is None

    def _has(self, permission: str | None) -> bool:
        return bool(permission and self.user.is_active and self.user.has_perm(permission))

    def _as_stored(self) -> QuerySet[Any]:
        """The user's row, if it is active. The object may date from before a wait for a lock."""
        return active_users().filter(pk=self.user.pk)

    def _where(self, rule: rules.Where, of: TicketType) -> Q | Exception:
        if (key := (rule, of.name)) not in self._wheres:
            try:
                # A query of the function's that fails must not end the caller's transaction.
                with transaction.atomic() if connection.in_atomic_block else nullcontext():
                    condition = rule.function(self.user)
                    if not getattr(condition, "conditional", False):
                        raise TypeError(f"It returned a {type(condition).__name__}, and not a Q.")
                    # Some mistakes show only in the database, where they would fail a whole list.
                    self._sample(of).filter(found := _with_subject(of, condition)).exists()
                self._wheres[key] = found
            except Exception as error:
                if is_not_the_apps_fault(error):
                    raise
                logger.exception(
                    "The rule %r of %s failed for user %s", rule.label, of.name, self.user.pk
                )
                self._wheres[key] = error
        return self._wheres[key]

    def _name_in_history(self) -> Any:
        return Actor.of(self.user).name

    def _sample(self, of: TicketType) -> QuerySet[Ticket]:
        """One ticket to try a condition on: the one in question, or else any that is a task."""
        if self.about:
            return Ticket.objects.filter(pk=self.about.pk)
        statuses = registry.names(of.name).every("status", *of.tasks)
        waiting = Ticket.objects.filter(type=of.name, status__in=statuses).order_by()
        return Ticket.objects.filter(pk__in=waiting.values("pk")[:1])

    def _made(self, rule: rules.Made, of: TicketType) -> Q:
        names = registry.names(of.name)
        made = Q(ticket=OuterRef("pk"), action__in=names.every("action", *rule.actions))
        found = Q(Exists(Step.objects.filter(made, user=self.user.pk)))
        # What was done before its type had rules has no step, and is known only by the user's name.
        by_name = made & Q(actor=self._name_in_history())
        step = Step.objects.filter(ticket=OuterRef("ticket"), action=OuterRef("action"))
        moves = Move.objects.filter(by_name, ~Exists(step.filter(stay=OuterRef("stay") - 1)))
        notes = Note.objects.filter(by_name, ~Exists(step.filter(at=OuterRef("at"))))
        declared = (of.actions.get(names.of("action", name)) for name in rule.actions)
        if any(each and not each.spec.target for each in declared):
            found |= Q(Exists(notes))
        return found | Q(Exists(moves))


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
