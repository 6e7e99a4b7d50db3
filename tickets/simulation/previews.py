"""What the active handlers would decide for some tickets as they are now, grouped by decision."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from codegen import Compiled, CompileError, compile_workspace
from handlers.simulation import PreviewJob, simulate
from tickets.declaring import registry
from tickets.models import Ticket, Version
from tickets.simulation.replay import cases

EXAMPLES = 5


class Outlook(Struct):
    """The tickets of one status that would all decide the same."""

    status: str
    decision: str
    """Completes "They would …"."""
    count: int = 0
    examples: list[int] = []
    """The ids of the first few tickets."""
    first_due_at: datetime | None = None
    last_due_at: datetime | None = None


class Preview:
    """Give it tickets of one type, a chunk at a time. It keeps only a summary. The blocks run in
    this process, so it is for commands alone."""

    def __init__(self) -> None:
        self.read_secret = 0
        """How many passes read a secret, and were given the word that hides it."""
        self._outlooks: dict[tuple[str, str], Outlook] = {}
        self._handlers: dict[str, Compiled | str] = {}

    @property
    def outlooks(self) -> list[Outlook]:
        return sorted(self._outlooks.values(), key=lambda each: (each.status, -each.count))

    def add(self, tickets: Sequence[Ticket]) -> dict[int, str]:
        """Count these tickets in, and return each one's decision by its id."""
        by_queue: dict[str, list[Ticket]] = defaultdict(list)
        for ticket in tickets:
            by_queue[ticket.queue].append(ticket)
        decisions = {}
        for queue, alike in by_queue.items():
            for ticket, (decision, due_at) in zip(alike, self._decide(queue, alike), strict=True):
                decisions[ticket.pk] = decision
                self._count(ticket, decision, due_at)
        return decisions

    def _decide(self, queue: str, tickets: list[Ticket]) -> list[tuple[str, datetime | None]]:
        if queue not in self._handlers:
            self._handlers[queue] = _active_handler(queue)
        if isinstance(handler := self._handlers[queue], str):
            return [(handler, None)] * len(tickets)
        rows = cases.as_they_are(tickets)
        job = PreviewJob(handler, [row.case.inputs for row in rows if row.case])
        results = simulate(job, apart=False)
        self.read_secret += sum(each.read_secret for each in results)
        decided = ((each.words, each.due_at) for each in results)
        broken = "be stopped by an error (their context cannot be read)", None
        return [next(decided) if row.case else broken for row in rows]

    def _count(self, ticket: Ticket, decision: str, due_at: datetime | None) -> None:
        key = ticket.status, decision
        outlook = self._outlooks.get(key) or self._outlooks.setdefault(key, Outlook(*key))
        outlook.count += 1
        if len(outlook.examples) < EXAMPLES:
            outlook.examples.append(ticket.pk)
        if due_at:
            outlook.first_due_at = min(due_at, outlook.first_due_at or due_at)
            outlook.last_due_at = max(due_at, outlook.last_due_at or due_at)


def _active_handler(queue: str) -> Compiled | str:
    """The queue's handler, or else what becomes of its tickets without one."""
    if not (active := Version.objects.active().filter(queue=queue).first()):
        return "stay as they are, since the status has no handler"
    try:
        return compile_workspace(active.workspace, registry.contract())
    except CompileError:
        return "be stopped by an error (their handler does not compile)"
