"""What is kept of an action's declaration, and how an app explains its refusals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from blocks import contract
from tickets.declaring.rules import Rule

if TYPE_CHECKING:
    from django.forms import BaseForm


@dataclass(frozen=True)
class Explanation:
    """Why an action is refused, and what to do about it, in words for support staff."""

    why: str
    """A clause that can follow "because": "the order is on hold"."""
    next_step: str = ""
    action: str = ""
    """The action that `next_step` recommends, if any. The advice then has its forecast."""


@dataclass(frozen=True)
class DeclaredAction:
    """An action's part of the contract, with the parts that stay in the backend."""

    spec: contract.Action
    function: Callable[[Any, Any], None]
    """It takes the subject and a `Call`."""
    permission: str | None
    for_orphans: bool = False
    """It is one of the engine's own, for a ticket whose subject is gone."""
    reopens: bool = False
    """It has no target of its own, but takes the ticket back to the status that it came from."""
    rule: Rule | None = None
    """Which of the users who have the permission may call it on a ticket."""
    form: type[BaseForm] | None = None
    """The developer's own form, through which every user's call goes."""
    own_label: str = ""

    @property
    def label(self) -> str:
        """That of its button."""
        return (
            str(self.own_label) or self.spec.name.replace("-", " ").replace("_", " ").capitalize()
        )
