"""A list's search and filters, as conditions for the database."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Exists, JSONField, OuterRef, Q, TextField, Value
from django.db.models.fields.json import KeyTextTransform, KeyTransform
from django.db.models.functions import Cast, Replace
from django.utils import timezone

from blocks.renames import names_of
from tickets.declaring import registry
from tickets.declaring.arguments import is_whole
from tickets.declaring.types import TicketType
from tickets.engine.tasks.rights import NOBODY
from tickets.engine.users import named
from tickets.errors import TicketError
from tickets.models import Move, Offer
from tickets.models.search import has_part

MAX_SEARCH = 200
MAX_WORDS = 8


@dataclass(frozen=True)
class Narrowing:
    """Whatever is left empty lets every task through. The last three fit only open tasks."""

    search: str = ""
    """Each word is the ticket's id, or is in its key or in one of its task's `search` lookups."""
    type: str = ""
    status: str = ""
    group: str = ""
    overdue: bool | None = None
    person: str = ""
    """The assignee's username, also if the assignment has lapsed."""

    def of_tasks(self) -> Q:
        found = self._shared(lambda names: Q(ticket__status__in=names))
        if self.group:
            found &= Q(Exists(Offer.objects.filter(task=OuterRef("pk"), group=self.group)))
        if self.overdue is not None:
            late = Q(due_at__lt=timezone.now())
            found &= late if self.overdue else ~late
        if self.person:
            found &= Q(assignee__in=named([self.person]))
        return found

    def of_steps(self) -> Q:
        """The status is the one in which the step was made."""
        if self.group or self.overdue or self.person:
            return NOBODY
        stay = Move.objects.filter(ticket=OuterRef("ticket"), stay=OuterRef("stay"))
        return self._shared(lambda names: Q(Exists(stay.filter(target__in=names))))

    def _shared(self, in_status: Callable[[Sequence[str]], Q]) -> Q:
        if "\0" in "".join((self.search, self.type, self.status, self.group, self.person)):
            raise TicketError("bad_request", "A search or a filter holds no NUL character.")
        words = list(dict.fromkeys(self.search.split()))
        if len(self.search) > MAX_SEARCH or len(words) > MAX_WORDS:
            detail = f"Search for {MAX_WORDS} words at most, of {MAX_SEARCH} characters in all."
            raise TicketError("bad_request", detail)
        if not (words or self.type or self.status):
            return Q()
        found = NOBODY
        for each in registry.types():
            if not each.tasks or self.type not in ("", each.name):
                continue
            names = registry.names(each.name)
            wanted = [
                s for s in each.tasks if not self.status or s == names.of("status", self.status)
            ]
            # Tasks often share their lookups, and the subject is then read once.
            for lookups in dict.fromkeys(each.tasks[status].search for status in wanted):
                statuses = [status for status in wanted if each.tasks[status].search == lookups]
                fits = Q(*(_has(each, lookups, word) for word in words), ticket__type=each.name)
                if len(statuses) < len(each.tasks):
                    fits &= in_status(names.every("status", *statuses))
                found |= fits
        return found


def _has(ticket_type: TicketType, lookups: Sequence[str], word: str) -> Q:
    found = Q(has_part("ticket__key", word))
    if is_whole(number := word.removeprefix("#")) and number.isdigit():
        found |= Q(ticket=int(number))
    if not lookups:
        return found
    if ticket_type.subjects is None:
        inputs = (each for lookup in lookups for each in _input(ticket_type, lookup))
        return reduce(or_, (Q(has_part(each, word)) for each in inputs), found)
    parts = reduce(or_, (Q(has_part(lookup, word)) for lookup in lookups))
    return found | Q(Exists(ticket_type.subjects.filter(parts, ticket=OuterRef("ticket"))))


def _input(ticket_type: TicketType, lookup: str) -> Iterator[KeyTextTransform]:
    """An input's text, under each name by which it may be stored."""
    first, *deeper = re.split(r"__|\.", lookup)
    # One NUL in any ticket's inputs would make PostgreSQL refuse the whole query.
    text = Replace("ticket__inputs", Value(r"\u0000"), Value(r"\u0020"), output_field=TextField())
    for name in (n for each in ticket_type.inputs if each.name == first for n in names_of(each)):
        *outer, last = name, *deeper
        holder: Any = Cast(text, JSONField())
        for key in outer:
            holder = KeyTransform(key, holder)
        yield KeyTextTransform(last, holder)
