"""Whether each queue has what it needs to run: a handler, a worker and a key that will do."""

from dataclasses import dataclass
from datetime import datetime

from blocks.contract import Status
from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.models import HandlerKey, Queue, Version, Worker


@dataclass(frozen=True)
class QueueState:
    type: TicketType
    status: Status
    version: Version | None
    paused: bool
    workers: list[Worker]
    """The live workers that serve this queue, and whose key still reaches it."""
    keys: list[HandlerKey]
    """The keys that those workers use or, with no worker, every key that reaches the queue."""

    @property
    def name(self) -> str:
        return self.type.queue(self.status.name)

    @property
    def is_task(self) -> bool:
        return self.status.name in self.type.tasks

    @property
    def missing(self) -> list[str]:
        """The capabilities that the handler needs, and that even the best of the keys lacks."""
        needed = set(self.version.capabilities if self.version else ())
        gaps = [sorted(needed - set(key.capabilities)) for key in self.keys]
        return min(gaps, key=len, default=[])


def queue_states(now: datetime) -> dict[str, QueueState]:
    """The state of every queue, by its name. It takes three queries."""
    rows = Queue.objects.select_related("active").defer("active__workspace").in_bulk()
    keys = [
        key
        for key in HandlerKey.objects.filter(revoked=False)
        if isinstance(key, HandlerKey) and key.is_usable
    ]
    live = list(Worker.objects.filter(live_until__gt=now).order_by("name"))
    states = {}
    for ticket_type in registry.types():
        for status in ticket_type.statuses.values():
            if status.final:
                continue
            name = ticket_type.queue(status.name)
            row = rows.get(name) or Queue(name)
            usable = {key.pk: key for key in keys if name in key.queues}
            workers = [each for each in live if name in each.queues and each.key_id in usable]
            in_use = [usable[pk] for pk in sorted({each.key_id for each in workers})]
            states[name] = QueueState(
                ticket_type, status, row.active, row.paused, workers, in_use or [*usable.values()]
            )
    return states
