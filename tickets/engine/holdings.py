"""What a batch holds: its locked tickets and subjects, and the changes that wait to be written.

An action that makes a query has the changes so far written first, so that it finds what it would if
the actions were called one after another.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from django.db.models import Model
from django.utils import timezone

from handlers import tracing
from tickets.declaring import registry
from tickets.engine import isolation, subjects, watchdog
from tickets.engine.bulk import UPDATES_TICKETS, Bulk
from tickets.engine.changes import Changes
from tickets.engine.gathering import Gathering, at_once
from tickets.engine.transactions import lock_tickets
from tickets.models import Ticket


class Holdings:
    """Making it locks the tickets. Without `wait`, it leaves out those that others have locked."""

    def __init__(self, ids: Collection[int], watch: watchdog.Watch, *, wait: bool) -> None:
        self.tickets = lock_tickets(ids, wait=wait)
        self.unmoved = dict(self.tickets)
        """Those for which no move waits to be written. A message from any other needs a query,
        which puts it behind the webhook of that move."""
        self.watch, self._wait = watch, wait
        # The clock is read after locking, so that a lease that ran out meanwhile is stale.
        self.changes = Changes(timezone.now())
        self.subjects = subjects.Locked(self.changes.now)
        self.guard = isolation.Guard()
        self.outdated = False
        """An action has changed tickets, as by a call of `act`, and may have moved one of these."""
        self.just_outdated = False
        """The action that is under way has, and so may have changed its own ticket."""
        self._trace = tracing.current()
        self.bulk: Bulk
        """That of the type whose turn it is."""

    @contextmanager
    def around_type(
        self,
        type_name: str,
        tickets: Collection[int],
        to_come: Callable[[], list[int]],
        *,
        together: bool,
    ) -> Iterator[None]:
        """Lock the subjects of these tickets for their actions, and then write all that is left.
        `to_come` gives those whose turn is after that of the action under way."""
        ticket_type = registry.get(type_name)
        self.subjects.lock(ticket_type, tickets, wait=self._wait)

        def others() -> list[Model]:
            if ticket_type.subjects is None:
                return [self.tickets[pk] for pk in to_come()]
            return self.subjects.as_locked(to_come())

        gathering = Gathering(lambda: {} if self.outdated else self.unmoved)
        self.bulk = Bulk(
            self.guard, self.watch, self.subjects, others, gathering, together=together
        )
        try:
            with self.guard.around_batch(self.catch_up, self._note_query):
                yield
            self.catch_up()
        finally:
            del self.bulk  # It refers back here, so the rows would wait for the collector.

    def catch_up(self) -> None:
        """Write what the actions so far have left to be written."""
        self.bulk.save()
        # These writes, and the webhooks of these moves, are no part of the action under way.
        with self.watch.paused():
            self.subjects.save()
            with at_once(), tracing.within(self._trace):
                self.changes.write_rows()

    def read_again(self, ticket: Ticket) -> None:
        """The clock too, or the ticket's next move would be dated before its last."""
        ticket.refresh_from_db()
        self.changes.now = timezone.now()
        self.just_outdated = False

    def _note_query(self, statement: str) -> None:
        self.bulk.note_query(statement)
        if statement.startswith(UPDATES_TICKETS):
            # A subject may have been read with its ticket.
            self.outdated = self.just_outdated = self.subjects.outdated = True
        self.subjects.note_query(statement)
