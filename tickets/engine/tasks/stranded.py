"""Open tasks on which nobody at all is able to act, in one query for all those of a status.

`Rights` gives its conditions for one user. Here that user is a column, so the database tries the
same conditions on each likely person until one fits. Nothing is stored, so a bulk update of users
counts at once. What only Python can answer, a `Where` rule or another backend's permission, counts
as met: a task that is found is surely stranded, and `people.able_to_act` may know of more.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import BooleanField, F, Func, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.expressions import ExpressionWrapper, RawSQL
from django.db.models.fields import TextField
from django.db.models.functions import Cast, Concat, Left
from django.db.models.lookups import In

from tickets.declaring import registry, rules
from tickets.declaring.types import TicketType
from tickets.engine.actors import MAX_NAME
from tickets.engine.tasks.people import might_have
from tickets.engine.tasks.planning import many_tasks
from tickets.engine.tasks.rights import ANYONE, NOBODY, Rights, active_users
from tickets.models import Offer, Task, Ticket

MAX_FOUND = 10_000
MAX_TRIED = 200
"""Where a rule names nobody, this many users with the permission are tried on each task."""


def stranded(ticket_type: TicketType, status: str, among: Iterable[int] | None = None) -> list[int]:
    """The ids of such tickets in a task's status, up to `MAX_FOUND`."""
    names = registry.names(ticket_type.name).every("status", status)
    tasks = Task.objects.open().filter(ticket__type=ticket_type.name, ticket__status__in=names)
    if among is not None:
        tasks = tasks.filter(pk__in=list(among))
    actions = ticket_type.task_actions(status)
    for permission in sorted({each.permission for each in actions if each.permission}):
        permitted = active_users().filter(might_have(permission))
        named = [_named(a.rule, ticket_type) for a in actions if a.permission == permission]
        if None in named:
            ids = list(permitted.values_list("pk", flat=True)[: MAX_TRIED + 1])
            if len(ids) > MAX_TRIED:
                return []
            likely = [active_users().filter(pk__in=ids).values(who=F("pk"))] if ids else []
        else:
            likely = list({k: v for each in named if each for k, v in each.items()}.values())
        if likely:
            rights = _RightsOfAnyone(permission, Ticket(type=ticket_type.name, status=status))
            has_it = Q(In(rights.user.pk, Subquery(permitted.values("pk"))))
            # Whoever has it can either act, or does not keep it from those to whom it is open.
            able = rights.may_act() | rights.is_open_to()
            tasks = tasks.filter(_Nobody(likely, has_it & able))
    with many_tasks():
        return list(tasks.values_list("pk", flat=True)[:MAX_FOUND])


def stranded_among(tickets: Iterable[Ticket | None]) -> set[int]:
    """It asks the database only about those that are in a task's status."""
    ids = defaultdict(list)
    for ticket in filter(None, tickets):
        if (of := registry.find(ticket.type)) and ticket.status in of.tasks:
            ids[ticket.type, ticket.status].append(ticket.pk)
    found = (stranded(registry.get(name), status, some) for (name, status), some in ids.items())
    return {pk for some in found for pk in some}


def _named(rule: rules.Rule | None, of: TicketType) -> dict[object, QuerySet[Any]] | None:
    """Subqueries on a task whose column `who` has all who fit the rule, or would after a claim.
    None if it could be anyone."""
    match rule:
        case rules.Both():
            return _named(rule.first, of) or _named(rule.second, of)
        case rules.Either():
            first, second = _named(rule.first, of), _named(rule.second, of)
            return first | second if first and second else None
        case rules.Assignee() | rules.Offered():
            own = Task.objects.filter(pk=OuterRef("pk")).values(who=F("assignee"))
            if not hasattr(get_user_model(), "groups"):
                return {Task: own}
            groups = Offer.objects.filter(task=OuterRef(OuterRef("pk"))).values("group")
            members = active_users().filter(groups__name__in=groups)
            return {Task: own, Offer: members.values(who=F("pk"))}
        case rules.Person():
            assert of.subjects is not None
            rows = of.subjects.model._base_manager.filter(ticket=OuterRef("pk")).order_by()
            return {rule.path: rows.values(who=F(rule.path))}
    return None


class _Nobody(Func):
    """The condition holds of none of the people in these subqueries."""

    output_field = BooleanField()

    def __init__(self, people: list[QuerySet[Any]], condition: Q) -> None:
        super().__init__(*map(Subquery, people), ExpressionWrapper(condition, BooleanField()))

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        compiled = [compiler.compile(each) for each in self.get_source_expressions()]
        *people, condition = (sql for sql, _ in compiled)
        rows = " UNION ALL ".join(f"SELECT * FROM {each} usher_some" for each in people)
        # As a CASE it is tried person by person. The planner would turn plain conditions into joins
        # that start from all users.
        fits = f"CASE WHEN {condition} THEN 1 ELSE 0 END = 1"
        sql = f"NOT EXISTS (SELECT 1 FROM ({rows}) usher_person WHERE {fits})"
        return sql, tuple(param for _, params in compiled for param in params)


class _Person:
    """What `Rights` reads of a user, for whichever one `_Nobody` is trying."""

    is_active = True

    def __init__(self, permission: str) -> None:
        model: Any = get_user_model()
        self.pk = RawSQL("usher_person.who", (), output_field=model._meta.pk)
        self.has_perm = permission.__eq__
        if hasattr(model, "groups"):
            field = model._meta.get_field("groups")
            self.groups = field.related_model.objects.filter(
                **{field.related_query_name(): self.pk}
            )


class _RightsOfAnyone(Rights):
    def __init__(self, permission: str, about: Ticket) -> None:
        super().__init__(_Person(permission), about=about)

    def fits(self, rule: rules.Rule | None, of: TicketType, **how: bool) -> Q:
        if isinstance(rule, rules.Where):
            return NOBODY if how.get("doubt") else ANYONE
        return super().fits(rule, of, **how)

    def _name_in_history(self) -> Any:
        users = self._as_stored()
        name = Cast(Subquery(users.values(users.model.USERNAME_FIELD)), TextField())
        return Left(Concat(Value("user:"), name, output_field=TextField()), MAX_NAME)
