"""One transaction of actions.

A batch locks its tickets and then their subjects, admits each request, has the actions called, and
writes all their changes together. `holdings` has what is locked, and `performing` one action.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from blocks.contract import split_queue
from handlers import tracing
from tickets.declaring.actions import DeclaredAction
from tickets.engine import calls, isolation, wakes, watchdog
from tickets.engine.actors import Actor
from tickets.engine.admission import Request, admit
from tickets.engine.holdings import Holdings
from tickets.engine.performing import Done, Outcome, Performer
from tickets.errors import TicketError
from tickets.models import Ticket


@dataclass
class Job:
    """What the transactions of one `perform` share."""

    actor: Actor
    waits_for_locks: bool
    last_start: float
    """No action begins after this time, on the monotonic clock."""
    spoilers: dict[int, TicketError] = field(default_factory=dict)
    """The tickets whose action cost an earlier transaction. It is not called again."""
    together: bool = True
    """Actions share their reads and writes, until one of those fails."""


class Batch:
    """Requests that are performed in one transaction. Making it locks their tickets."""

    def __init__(self, requests: Sequence[Request], job: Job, watch: watchdog.Watch) -> None:
        self.requests, self.job, self.actor = requests, job, job.actor
        ids = {request.ticket for request in requests}
        self.held = Holdings(ids, watch, wait=job.waits_for_locks)
        self.tickets, self.changes = self.held.tickets, self.held.changes
        missing = () if job.waits_for_locks else ids - self.tickets.keys()
        self.passed_over = Ticket.objects.in_bulk(missing) if missing else {}
        """The tickets that another transaction has locked, as they were last committed."""
        queues = self.actor.key.queues if self.actor.key else ()
        self.keys_types = {split_queue(queue)[0] for queue in queues}

    def run(self) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        admitted: dict[str, dict[int, tuple[Request, DeclaredAction]]] = defaultdict(dict)
        for request in self.requests:
            try:
                action = self._admit(request)
                admitted[self.tickets[request.ticket].type][request.ticket] = (request, action)
            except TicketError as error:
                outcomes[request.ticket] = error
        held, performer = self.held, Performer(self.held, self.actor)
        call = performer.call_traced if tracing.ON else performer.call
        for type_name, of_type in sorted(admitted.items()):
            to_come = partial(self._to_come, of_type, outcomes)
            together = self.job.together and len(of_type) > 1
            with held.around_type(type_name, of_type, to_come, together=together):
                for pk, (request, action) in of_type.items():
                    excuse = self._admit_again(request) or self._excuse(pk)
                    outcomes[pk] = excuse or call(request, action, held.subjects.get(pk))
        self._keep_answers(outcomes)
        self.changes.save()
        wakes.tell_parents(performer.mover.ended)
        return [outcomes[request.ticket] for request in self.requests]

    def _to_come(self, tickets: Iterable[int], outcomes: Mapping[int, Outcome]) -> list[int]:
        """Those of these tickets whose action will be called after the one that is under way."""
        _, *later = (pk for pk in tickets if pk not in outcomes)
        return [pk for pk in later if pk not in self.job.spoilers]

    def _excuse(self, pk: int) -> TicketError | None:
        """Why an admitted request's action is not called in this transaction, if it is not."""
        if pk in self.job.spoilers:
            return self.job.spoilers[pk]
        if self.held.subjects.is_passed_over(pk):
            return isolation.PassedOver()
        if time.monotonic() > self.job.last_start:
            # A batch that was split after a failed write has used up its time with nothing to show,
            # and would do so again if the same tickets met in the next.
            self.changes.wake(self.tickets[pk], alone=len(self.requests) == 1)
            return isolation.OutOfTime()
        return None

    def _admit_again(self, request: Request) -> TicketError | None:
        """Why a request is no longer admitted, if an earlier action has changed its ticket."""
        if self.held.outdated:
            self.held.read_again(self.tickets[request.ticket])
            try:
                self._admit(request)
            except TicketError as error:
                return error
        return None

    def _keep_answers(self, outcomes: Mapping[int, Outcome]) -> None:
        """Keep the answers of outside calls that came with an action that did not succeed.

        The pass's report has them too. But if the action was slow, its lease may have ended, and
        the next pass could begin before that report arrives.
        """
        for request in self.requests:
            notes = request.effects and request.effects.stay_memory
            if not notes or isinstance(outcomes[request.ticket], Done):
                continue
            ticket = self.tickets.get(request.ticket)
            if ticket and self.held.outdated:
                self.held.read_again(ticket)
            if not (ticket and request.lease and ticket.lease == request.lease):
                continue
            if values := calls.keep(ticket, notes, {}):
                self.changes.update(ticket, **values)

    def _admit(self, request: Request) -> DeclaredAction:
        ticket = self.tickets.get(request.ticket) or self.passed_over.get(request.ticket)
        action = admit(request, ticket, self.actor, self.keys_types, self.changes.now)
        if request.ticket in self.passed_over:
            raise isolation.PassedOver
        return action
