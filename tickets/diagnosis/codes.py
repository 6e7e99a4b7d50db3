"""The diagnosis codes, as SQL. A ticket's code is the first that fits."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from django.db.models import Case, Q, Value, When
from django.utils import timezone

from tickets.declaring import registry
from tickets.diagnosis.queues import QueueState, queue_states
from tickets.engine.lines import IN_LINE

LABELS = {
    "finished": "Finished",
    "paused": "Paused",
    "no_handler": "No handler",
    "running": "Running",
    "missing_capability": "Missing capability",
    "no_worker": "No worker",
    "processing_error": "Processing error",
    "due": "Due",
    "waiting_for_turn": "Waiting for its turn",
    "refused": "Refused",
    "deferred": "Deferred",
    "waiting_for_event": "Waiting for an event",
    "waiting_for_person": "Waiting for a person",
}

STRANDED = ("stranded", "Nobody can act")
"""The style and label of a task on which nobody is able to act. It can go with any code."""


def badges(code: str, type_name: str, status: str, is_stranded: bool) -> list[tuple[str, str]]:
    if not is_stranded:
        return [badge(code, type_name, status)]
    return (
        [STRANDED] if code == "waiting_for_person" else [badge(code, type_name, status), STRANDED]
    )


def badge(code: str, type_name: str, status: str) -> tuple[str, str]:
    """A code's style and label. A ticket that has failed counts as finished, but is not well."""
    if code == "finished" and registry.is_stop(type_name, status):
        return "attention", "Stopped"
    return code, LABELS[code]


class Codes:
    """The codes at this moment. `path` leads from the queried model to its ticket: `ticket__`."""

    def __init__(self, path: str = "") -> None:
        self.now = timezone.now()
        self.queues = queue_states(self.now)
        self._path = path
        self._conditions = self._build()

    def expression(self) -> Case:
        """A ticket's code, for `annotate`. If none fits, its status is no longer declared."""
        whens = (When(condition, then=Value(code)) for code, condition in self._conditions.items())
        return Case(*whens, default=Value("no_handler"))

    def having(self, code: str) -> Q:
        """Tickets with this code, for `filter`. Unlike `expression`, it can use an index."""
        earlier = Q()
        for each, condition in self._conditions.items():
            if each == code:
                return condition & earlier
            earlier &= ~condition
        raise ValueError(f"There is no diagnosis code {code!r}.")

    def _build(self) -> dict[str, Q]:
        field, queues = self._field, self._queues
        finished = self._statuses(
            (ticket_type.name, status.name)
            for ticket_type in registry.types()
            for status in ticket_type.statuses.values()
            if status.final
        )
        # A resting ticket is due only while it has an event to deal with.
        finished |= queues(lambda queue: queue.status.resting) & field(due_at__isnull=True)
        handled = queues(lambda queue: queue.version)
        # Repeating "not paused" lets the due index, which leaves paused tickets out, serve.
        has_time = field(paused=False, due_at__isnull=False)
        timed = handled & has_time
        # A task's handler only reminds and escalates: while it waits, the ticket waits for people.
        own_wait = queues(lambda queue: queue.version and not queue.is_task)
        return {
            "finished": finished,
            "paused": field(paused=True) | queues(lambda queue: queue.paused),
            "no_handler": queues(lambda queue: queue.status.handled and not queue.version),
            "running": timed & field(due_at__gt=self.now) & ~field(lease=""),
            "missing_capability": queues(lambda queue: queue.missing),
            "no_worker": queues(lambda queue: queue.version and not queue.workers),
            "processing_error": handled & field(last_ending="processing_error"),
            "due": timed & field(due_at__lte=self.now),
            "waiting_for_turn": timed & field(last_ending=IN_LINE),
            "refused": timed & field(last_ending="refused"),
            "deferred": own_wait & has_time & ~field(last_ending="waiting"),
            "waiting_for_event": own_wait & field(last_ending="waiting"),
            "waiting_for_person": queues(lambda queue: not queue.version or queue.is_task),
        }

    def _field(self, **lookups: Any) -> Q:
        return Q(**{self._path + name: value for name, value in lookups.items()})

    def _queues(self, test: Callable[[QueueState], object]) -> Q:
        chosen = filter(test, self.queues.values())
        return self._statuses((queue.type.name, queue.status.name) for queue in chosen)

    def _statuses(self, pairs: Iterable[tuple[str, str]]) -> Q:
        statuses = defaultdict(list)
        for type_name, status in pairs:
            statuses[type_name].append(status)
        condition = self._field(pk__in=[])
        for type_name, names in statuses.items():
            condition |= self._field(type=type_name, status__in=names)
        return condition
