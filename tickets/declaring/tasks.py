"""What a ticket type says of a status that waits for people."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from tickets.declaring.rules import Rule

Groups = str | Iterable[str] | Callable[[Any], str | Iterable[str]]
Due = timedelta | Callable[[Any, datetime], datetime | None] | None


@dataclass(frozen=True)
class DeclaredTask:
    """The arguments of `TicketType.task`."""

    status: str
    actions: tuple[str, ...]
    title: str | Callable[[Any], str]
    shows: tuple[str, ...]
    search: tuple[str, ...]
    offer: Groups
    assign: Callable[[Any], Any] | None
    due: Due
    leads: Rule | None
