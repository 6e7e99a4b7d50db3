"""Real handlers on the real engine, in the test's own process, on a clock that skips."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from os.path import isfile
from pathlib import Path
from typing import Any, NamedTuple

import time_machine
from django.utils import timezone

from codegen.diagnostics import refuse
from handlers.outside import Failure
from tickets.declaring import registry
from tickets.diagnosis import Diagnosis, diagnose
from tickets.engine.actors import Actor
from tickets.engine.tasks.assignment import OpenTask
from tickets.engine.tasks.people import MAX_ASKED, able_to_act
from tickets.errors import require_known
from tickets.models import Task, Ticket
from tickets.publishing import service
from tickets.publishing.obstacles import as_error
from tickets.simulation import forecast
from tickets.testing.fakes import Fake, OutsideCall, SentMessage
from tickets.testing.worker import InProcessWorker
from tickets.worklist import Worklist

START = datetime(2030, 1, 7, 9, tzinfo=UTC)


class Clock:
    """The time as Django and the handlers see it in a test. It stands still until it is moved."""

    def __init__(self, traveller: Any) -> None:
        self._traveller = traveller

    @property
    def now(self) -> datetime:
        return timezone.now()

    def advance(self, **duration: float) -> None:
        """Move the clock on by `timedelta(**duration)`, and run no pass, as if no worker ran."""
        self._traveller.shift(timedelta(**duration))

    def move_to(self, at: datetime) -> None:
        self._traveller.shift(at - self.now)


@contextmanager
def stopped_clock() -> Iterator[Clock]:
    with time_machine.travel(START, tick=False) as traveller:
        yield Clock(traveller)


class Waiting(NamedTuple):
    assignee: Any
    groups: list[str]
    due_at: datetime | None


class Kit:
    """What the fixture `usher` gives a test: a worker, a clock, and ways to look at tickets."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._worker = InProcessWorker()

    @property
    def calls(self) -> list[OutsideCall]:
        """Each attempt at an operation, faked or real, oldest first. Deliveries are in `sent`."""
        return self._worker.caller.calls

    @property
    def sent(self) -> list[SentMessage]:
        """Each webhook and mail that was accepted, once, oldest first."""
        return self._worker.caller.sent

    def fake(
        self,
        operation: str,
        result: dict[str, Any] | Callable[[OutsideCall], Any] | None = None,
        *,
        error: str | None = None,
        failure: str | Failure | None = None,
        times: int | None = None,
    ) -> None:
        """Answer an operation with a result, a declared error, or a failure that is retried.

        `result` may be a function of the call, which may raise `DeclaredError` or `Failure`.
        Fakes with `times` answer that many attempts each, in the order given. After them, the
        latest fake without `times` answers.
        """
        fake = Fake(result, error, failure, math.inf if times is None else times)
        self._worker.caller.add(operation, fake)

    def run(self, *queues: str) -> None:
        """Make passes, in these queues or in all, until nothing is due."""
        # A final status has no passes, but a test may run whichever status its ticket is in.
        declared = [each.queue(status) for each in registry.types() for status in each.statuses]
        for queue in map(registry.present_queue, queues):
            if queue not in declared:
                # By spelling alone, "loan:lent" is no nearer to one status than to another.
                ending = f":{queue}".lower()
                alike = [each for each in declared if f":{each}".lower().endswith(ending)]
                require_known("queue", [queue], alike or declared)
        self._worker.drain(*queues)

    def skip(self, **duration: float) -> None:
        """Let this much time pass, and make each pass at the moment when it is due."""
        end = self.clock.now + timedelta(**duration)
        self.run()
        while self.clock.now < end:
            waits = [each for each in self._worker.schedule().values() if each]
            soonest = timedelta(seconds=min(waits)) if waits else end - self.clock.now
            self.clock.move_to(min(end, self.clock.now + soonest))
            self.run()

    def publish(self, path: str | Path) -> None:
        """Use this file, of JSON or Python, instead of the handler that its app ships."""
        if not isfile(path):
            raise refuse(f"There is no file {Path(path).absolute()}.")
        [found] = service.publish([service.Submission(Path(path))], service.KIT, author="test")
        if found.obstacles:
            error = as_error(found.obstacles[0])
            error.add_note(f"{path} was not published.")
            raise error

    def ticket(self, of: Any) -> Ticket:
        """Read a ticket afresh. `of` is the ticket or its subject, here and below."""
        return Ticket.objects.get(pk=of.pk if isinstance(of, Ticket) else of.ticket_id)

    def statuses(self, of: Any) -> list[str]:
        """Every status that the ticket has been in, oldest first."""
        return list(self.ticket(of).moves.order_by("stay").values_list("target", flat=True))

    def task(self, of: Any) -> Waiting | None:
        """Whom the ticket waits for, or None if it is no task just now."""
        ticket = self.ticket(of)
        if not Task.objects.open().filter(pk=ticket.pk).exists():
            return None
        task = OpenTask(ticket, Actor("test"), self.clock.now)
        return Waiting(task.holder, task.groups, task.row.due_at)

    def able(self, of: Any) -> list[Any]:
        """The users who can act on the ticket, at once or after claiming it, by username."""
        return able_to_act(self.ticket(of), limit=MAX_ASKED).users

    def inbox(self, user: Any) -> list[Ticket]:
        """The tickets whose tasks the user has or may claim, the soonest due first."""
        # Read afresh, since a user object keeps the permissions that it has once been asked for.
        worklist = Worklist(user._meta.base_manager.get(pk=user.pk))
        page = worklist.page("open", limit=Task.objects.count() + 1)
        return [item.ticket for item in page.items]

    def why(self, of: Any) -> Diagnosis:
        """The ticket's diagnosis, as the desk and `usher why` give it."""
        return forecast.advised(diagnose(self.ticket(of).pk), by="test")
