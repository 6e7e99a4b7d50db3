"""The system check of tasks and rules, which name things that may be declared after them."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.contrib.auth import get_user_model
from django.core import checks
from django.core.exceptions import FieldDoesNotExist, FieldError

from blocks.tasks import CREATION
from tickets.declaring import registry, rules
from tickets.declaring.tasks import DeclaredTask
from tickets.declaring.types import TicketType


@checks.register()
def check_tasks(**_: Any) -> list[checks.CheckMessage]:
    return [
        checks.Error(f"In ticket type {each.name!r}, {mistake}.", id="tickets.E006")
        for each in registry.types()
        for mistake in _mistakes(each)
    ]


def _mistakes(of: TicketType) -> Iterator[str]:
    for status, task in of.tasks.items():
        yield from (f"the task {status} {what}" for what in _of_task(of, task))
        for what in _of_rule(of, task.leads, [status]):
            yield f"leads= of the task {status} {what}"
    for name, action in of.actions.items():
        for what in _of_rule(of, action.rule, action.spec.sources):
            yield f"only= of {name!r} {what}"


def _of_task(of: TicketType, task: DeclaredTask) -> Iterator[str]:
    unknown = [name for name in task.actions if name not in of.actions]
    yield from (f"waits for the action {name!r}, which is not declared" for name in unknown)
    if not unknown:
        awaited = [each.spec.name for each in of.task_actions(task.status)]
        for name in (name for name in task.actions if name not in awaited):
            yield f"waits for {name!r}, which needs a permission and that status as a source"
        if not (task.actions or awaited):
            yield "has no action for people. Give a permission to an action from that status"
    for name in task.shows:
        if not _has_attribute(of, name):
            yield f"shows {name!r}, which is no attribute of its subject and no input"
    for lookup in task.search:
        if not _is_searchable(of, lookup):
            yield f"searches {lookup!r}, which leads to no column of its subject and to no input"
    if not (task.assign is None or callable(task.assign)):
        yield "needs a function of the subject for assign="
    if not (task.due is None or callable(task.due) or isinstance(task.due, timedelta)):
        yield "needs a timedelta or a function for due="
    if task.offer and not hasattr(get_user_model(), "groups"):
        yield "is offered to groups, but the user model has none"


def _of_rule(of: TicketType, rule: rules.Rule | None, statuses: Any) -> Iterator[str]:
    for leaf in dict.fromkeys(rule.leaves() if rule is not None else ()):
        kind = type(leaf).__name__
        match leaf:
            case rules.Assignee() | rules.Offered():
                for status in (each for each in statuses if each not in of.tasks):
                    yield f"has {kind}(), but {status} is not declared as a task"
            case rules.Person() | rules.Where() if of.subjects is None:
                yield f"has {kind}(), which needs a type with subjects"
            case rules.Person() if not _leads_to_user(of, leaf.path):
                yield f"has Person({leaf.path!r}), which does not lead from the subject to a user"
            case rules.Made():
                names = registry.names(of.name)
                for name in leaf.actions:
                    if name != CREATION and names.of("action", name) not in of.actions:
                        yield f"has Made({name!r}), but no action has that name"


def _has_attribute(of: TicketType, path: str) -> bool:
    name = re.split(r"__|\.", path)[0]
    if of.subjects is None:
        return any(each.name == name for each in of.inputs)
    return hasattr(of.subjects.model, name) or name in of.subjects.query.annotations


def _is_searchable(of: TicketType, lookup: str) -> bool:
    if of.subjects is None:
        return _has_attribute(of, lookup)
    try:
        of.subjects.filter(**{f"{lookup}__icontains": "word"})
    except FieldError:
        return False
    return True


def _leads_to_user(of: TicketType, path: str) -> bool:
    assert of.subjects is not None
    model = of.subjects.model
    for name in path.split("__"):
        try:
            model = model._meta.get_field(name).related_model
        except FieldDoesNotExist:
            return False
        if model is None:
            return False
    return issubclass(model._meta.concrete_model, get_user_model())
