"""A list's search and filters, as conditions for the database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from tickets.declaring import registry
from tickets.declaring.arguments import is_whole
from tickets.declaring.types import TicketType
from tickets.errors import TicketError
from tickets.models import Move, Offer
from tickets.models.search import has_part
from tickets.worklist.people import named

MAX_SEARCH = 200
MAX_WORDS = 8

_NONE = Q(pk__in=())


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
            return _NONE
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
        found = _NONE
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
    if not lookups or ticket_type.subjects is None:
        return found
    parts = reduce(or_, (Q(has_part(lookup, word)) for lookup in lookups))
    subjects = ticket_type.subjects.model._base_manager
    return found | Q(Exists(subjects.filter(parts, ticket=OuterRef("ticket"))))
