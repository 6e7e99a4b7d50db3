"""Why nobody is able to act on a task, and what cures that."""

from collections.abc import Iterator

from django.apps import apps

from tickets.declaring import rules
from tickets.diagnosis import words
from tickets.diagnosis.task_facts import MOST_NAMED, TaskFacts
from tickets.engine.tasks import people
from tickets.engine.tasks.rights import active_users


def cause(task: TaskFacts) -> str:
    assert task.row
    said = [of_assignee(task)] if task.row.assignee else []
    if not task.holder:
        said += [_of_group(task, name) for name in task.groups[:MOST_NAMED]]
    said = said or ["It is assigned to nobody, and offered to no group."]
    return " ".join(dict.fromkeys([*said, *_of_persons(task), *_of_permissions(task)]))


def cure(task: TaskFacts) -> str:
    """Reassigning is advised only if the engine would accept someone."""
    mend = "have that cause mended, in the users and groups or in its data."
    found = people.assignable(task.ticket, limit=MOST_NAMED)
    if found.users:
        return f"A lead can reassign it to {names(found, 'or')}. Or {mend}"
    if not found.complete:
        return f"A lead can look for someone to reassign it to. Or {mend}"
    ways_out = [
        f"“{each.label}”"
        for each in task.type.actions.values()
        if each.permission and each.spec.target and each.rule is None
        if task.ticket.status in each.spec.sources and each not in task.actions
    ]
    leave = f" Or someone who may can choose {words.listed(ways_out, 'or')}." if ways_out else ""
    return f"There is nobody to reassign it to, so {mend}{leave}"


def names(found: people.People, last: str) -> str:
    others = [] if found.complete else ["maybe others"]
    return words.listed([*(str(each.get_username()) for each in found.users), *others], last)


def of_assignee(task: TaskFacts) -> str:
    user = task.row.assignee if task.row else None
    assert user
    if user.is_active and not task.holder:
        return f"Its assignee, {user.get_username()}, has left {words.listed(task.groups)}."
    return f"Its assignee, {user.get_username()}, {people.obstacle(user, task.ticket)}."


def _of_group(task: TaskFacts, name: str) -> str:
    users = active_users()
    if not hasattr(users.model, "groups"):
        return "This project's users have no groups."
    if not apps.get_model("auth", "Group").objects.filter(name=name).exists():
        return f"There is no group {name}."
    members = list(users.filter(groups__name=name).order_by("pk")[: MOST_NAMED + 1])
    if not members:
        return f"The group {name} has no active member."
    if len(members) == 1:
        [only] = members
        why = people.obstacle(only, task.ticket)
        return f"The only member of {name}, {only.get_username()}, {why}."
    each = [
        f"{user.get_username()} {people.obstacle(user, task.ticket)}"
        for user in members[:MOST_NAMED]
    ]
    return f"In {name}, {'; '.join(each)}{'; and so on' * (len(members) > MOST_NAMED)}."


def _of_persons(task: TaskFacts) -> Iterator[str]:
    """Those whom a rule finds through the subject, such as a manager."""
    for rule in dict.fromkeys(each for a in task.actions for each in _required(a.rule)):
        assert task.type.subjects is not None
        rows = task.type.subjects.model._base_manager.filter(ticket=task.ticket.pk)
        users = active_users().model._default_manager.filter(pk__in=rows.values(rule.path))
        if (user := users.order_by("pk").first()) is None:
            yield f"Nobody is {rule.who}."
        elif task.row and user != task.row.assignee:
            who = rule.who[0].upper() + rule.who[1:]
            yield f"{who}, {user.get_username()}, {people.obstacle(user, task.ticket)}."


def _required(rule: rules.Rule | None) -> Iterator[rules.Person]:
    if isinstance(rule, rules.Both | rules.Either):
        yield from _required(rule.first)
        yield from _required(rule.second)
    elif isinstance(rule, rules.Person):
        yield rule


def _of_permissions(task: TaskFacts) -> Iterator[str]:
    needed = _permissions(task)
    if not any(active_users().filter(people.might_have(each)).exists() for each in needed):
        yield f"No active user has the permission {words.listed(needed, 'or')}."


def _permissions(task: TaskFacts) -> list[str]:
    return sorted({each.permission for each in task.actions if each.permission})
