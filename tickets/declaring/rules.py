"""Rules that say who may call an action on one ticket. Combine them with `&`, `|` and `~`.

They are plain data. `tickets.engine.tasks.rights` turns each into one condition for the database,
which both admits an action and filters a list.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from django.db.models import Q

__all__ = ["Assignee", "Made", "Offered", "Person", "Rule", "Where"]


class Rule:
    @property
    def who(self) -> str:
        """The people whom it admits, in words that can follow "only for"."""
        raise NotImplementedError

    def leaves(self) -> Iterator[Rule]:
        yield self

    def __and__(self, other: Rule) -> Rule:
        return Both(self, other) if isinstance(other, Rule) else NotImplemented

    def __or__(self, other: Rule) -> Rule:
        return Either(self, other) if isinstance(other, Rule) else NotImplemented

    def __invert__(self) -> Rule:
        return Not(self)

    def __bool__(self) -> bool:
        # `a and b` would silently be `b`, and so let in those whom `a` keeps out.
        raise TypeError("Combine rules with &, | and ~, and not with and, or and not.")


@dataclass(frozen=True)
class Assignee(Rule):
    """The user has the task. A task that is only offered must be claimed first."""

    @property
    def who(self) -> str:
        return "the person who has the task"


@dataclass(frozen=True)
class Offered(Rule):
    """The user has the task, or nobody has and it is offered to one of the user's groups."""

    @property
    def who(self) -> str:
        return "the person who has the task or, while nobody has it, those to whom it is offered"


@dataclass(frozen=True)
class Person(Rule):
    """The user is at this lookup from the subject, such as `claimant__employee__manager`."""

    path: str
    label: str = ""
    """As in "the claimant's manager"."""

    @property
    def who(self) -> str:
        return self.label or "the " + "'s ".join(self.path.split("__")).replace("_", " ")


@dataclass(frozen=True, init=False)
class Made(Rule):
    """The user has called one of these actions on the ticket, in any stay. `create` stands for
    creating it. So `~Made("approve")` is four eyes."""

    actions: tuple[str, ...]

    def __init__(self, action: str, *others: str) -> None:
        object.__setattr__(self, "actions", (action, *others))

    @property
    def who(self) -> str:
        return "someone who made the step " + " or ".join(f"“{each}”" for each in self.actions)


@dataclass(frozen=True)
class Where(Rule):
    """The subject fits the condition that `function(user)` returns."""

    function: Callable[[Any], Q]
    label: str
    """As in "someone whose limit covers the amount"."""

    @property
    def who(self) -> str:
        return self.label


@dataclass(frozen=True)
class _Pair(Rule):
    first: Rule
    second: Rule

    def leaves(self) -> Iterator[Rule]:
        yield from self.first.leaves()
        yield from self.second.leaves()


class Both(_Pair):
    @property
    def who(self) -> str:
        return f"{self.first.who}, who must also be {self.second.who}"


class Either(_Pair):
    @property
    def who(self) -> str:
        return f"{self.first.who}, or {self.second.who}"


@dataclass(frozen=True)
class Not(Rule):
    rule: Rule

    def leaves(self) -> Iterator[Rule]:
        return self.rule.leaves()

    @property
    def who(self) -> str:
        return f"anyone but {self.rule.who}"
