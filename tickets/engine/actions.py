"""Actions: the one way in which a ticket moves, for handlers and for people.

`batch` has the transaction. Here it is begun, and begun again without a ticket that spoilt it.
"""

import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import connection

from handlers.record import Answer
from tickets.declaring import conf
from tickets.engine import isolation, watchdog
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.engine.batch import Batch, Job
from tickets.engine.bulk import FailedTogether
from tickets.engine.performing import Done, Outcome, Spoiled, failed
from tickets.engine.transactions import id_of, is_outage, write
from tickets.errors import Refused, Stale, TicketError
from tickets.models import Ticket

logger = logging.getLogger(__name__)

WORKERS_PATIENCE_SECONDS = 0.5
"""How long a worker's batch comes back for locked rows. Most locks are those of a short edit."""


def act(
    ticket: Ticket | int,
    action: str,
    *,
    by: Any,
    arguments: Mapping[str, Any] | None = None,
    stay: int | None = None,
) -> str:
    """Call an action, and return the ticket's status afterwards.

    `by` is a user, who needs the action's permission, or a name for the application's own code.
    With `stay`, the call is stale unless the ticket is still in that stay. Raises `Refused`,
    `Stale`, `Forbidden`, `BadArguments` or another `TicketError`, and then nothing has changed.
    """
    ticket_id = id_of(ticket)
    [outcome] = perform([Request(ticket_id, action, arguments or {}, stay=stay)], Actor.of(by))
    if isinstance(outcome, TicketError):
        raise outcome
    return outcome.status


def perform(
    requests: Sequence[Request], actor: Actor, *, for_passes: bool = False
) -> list[Outcome]:
    """Run a batch of actions, and return an outcome for each request, in order. One request's
    failure does not change the outcome of another.

    `for_passes` says that a worker is waiting, which has other tickets to get on with.
    """
    if len({request.ticket for request in requests}) < len(requests):
        raise TicketError("bad_request", "A batch holds at most one action for each ticket.")
    job = Job(
        actor,
        waits_for_locks=len(requests) == 1 and not for_passes,
        last_start=watchdog.last_start() if for_passes else math.inf,
    )

    def write_batch(some: Sequence[Request]) -> list[Outcome]:
        def work(watch: watchdog.Watch) -> list[Outcome]:
            return write(lambda: Batch(some, job, watch).run())

        while True:
            try:
                return watchdog.run(work, leave_behind=for_passes)
            except FailedTogether as error:
                _log_repeat(error.cause)
                job.together = False
            except watchdog.Overran as error:
                if connection.in_atomic_block:
                    raise  # The step that was cut off is that of an action which has called `act`.
                if error.ticket == watchdog.SHARED:
                    job.together = False
                    continue
                detail = f"It ran for more than {watchdog.limit():g} s, and nothing of it was kept."
                job.spoilers[error.ticket] = TicketError(isolation.ACTION_TIMEOUT, detail)
            except Spoiled as error:
                job.spoilers[error.request.ticket] = failed(error.request, error.cause)
                if len(requests) == 1 and is_outage(error.cause):
                    raise error.cause from None

    patience = conf.value(conf.LOCK_TIMEOUT)
    if for_passes:
        patience = min(patience, WORKERS_PATIENCE_SECONDS)
    outcomes = isolation.write_each(requests, write_batch, failed, patience)
    if for_passes:
        # A traceback leads to the frames that hold its error, and through them to the whole batch,
        # which would wait for the collector. Nobody raises a pass's error again.
        for outcome in outcomes:
            if isinstance(outcome, TicketError):
                outcome.__traceback__ = None
    return outcomes


def _log_repeat(cause: Exception) -> None:
    again = "A batch is done again, one action at a time."
    if isinstance(cause, Refused):  # That is no bug, so nobody needs to know where it arose.
        logger.warning("%s A shared function refused with %r.", again, cause.code)
    else:
        logger.warning(again, exc_info=cause)


def answer_for(outcome: Outcome) -> Answer:
    """An action's outcome, as its pass is told it."""
    match outcome:
        case Done():
            return Answer("ok", moved_to=outcome.status if outcome.moved else None)
        case Refused():
            return Answer("refused", outcome.code, outcome.detail)
        case Stale():
            return Answer("stale", outcome.code, outcome.detail)
    return Answer("error", outcome.code, outcome.detail)
