"""What a batch has decided to write, gathered so that it costs a few statements."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from datetime import datetime
from functools import partial
from typing import Any, Literal

from django.db.models import F, Model

from blocks.contract import queue_name
from handlers import tracing
from handlers.wire import Hint
from handlers.xmpp import publisher
from tickets.declaring import registry
from tickets.engine import due, incidents, lanes, signals, sql
from tickets.engine.transactions import after_commit
from tickets.models import Move, Ticket

Event = Literal["ticket.changed", "ticket.moved"]

_MOVE_COLUMNS = [field.attname for field in Move._meta.concrete_fields if not field.primary_key]


class Changes:
    """One transaction's rows to write and hints to send. Its owner must call `save`."""

    def __init__(self, now: datetime, *, announces: bool = True) -> None:
        self.now = now
        self._announces = announces
        """Whether subscribers are told of the moves."""
        # Rows that get the same values are one group.
        self._updates: dict[Hashable, tuple[type[Model], dict[str, Any], list[Any]]] = {}
        self._inserts: dict[type[Model], list[Model]] = defaultdict(list)
        self._deletes: dict[type[Model], list[Any]] = defaultdict(list)
        self._once_saved: dict[Callable[[list[Any]], None], list[Any]] = {}
        self._hints: dict[tuple[Event, str], list[int]] = defaultdict(list)
        self._soonest: dict[str, datetime] = {}
        self._moves: list[tuple[Ticket, Move]] = []
        self._troubles: dict[str, incidents.Example] = {}
        # By queue: the lanes that a ticket has entered, and those in which one has changed.
        self._lanes_entered: dict[str, set[str]] = defaultdict(set)
        self._lanes_changed: dict[str, set[str]] = defaultdict(set)

    def update(self, row: Model, /, **values: Any) -> None:
        """Set fields of a locked row. Set each field of a row at most once."""
        # With the values' types, since 0 equals False. That would not tell (0,) from (False,).
        given = tuple(values.values())
        types = tuple(map(type, given))
        key: Hashable = object() if tuple in types else (type(row), tuple(values), types, given)
        try:
            group = self._updates.get(key)
        except TypeError:  # A list or a dict cannot be hashed, so its row is a group alone.
            key, group = object(), None
        if group is None:
            group = self._updates[key] = (type(row), values, [])
        group[2].append(row.pk)
        if isinstance(row, Ticket) and row.is_laned and ("due_at" in values or "paused" in values):
            self._lanes_changed[row.queue].add(row.lane)
            if "status" in values and values.get("due_at"):
                self._lanes_entered[queue_name(row.type, values["status"])].add(row.lane)

    def insert(self, row: Model) -> None:
        self._inserts[type(row)].append(row)

    def delete(self, model: type[Model], pk: Any) -> None:
        """Delete a row, if it is there, before any is inserted."""
        self._deletes[model].append(pk)

    def once_saved(self, function: Callable[[list[Any]], None], item: Any) -> None:
        """Have `function` called with all its items, when the rows are written."""
        self._once_saved.setdefault(function, []).append(item)

    def move(self, ticket: Ticket, move: Move) -> None:
        """Add a row of history. The caller updates the ticket itself."""
        self._moves.append((ticket, move))
        if ticket.is_laned and ticket.due_at and not move.source:
            self._lanes_entered[ticket.queue].add(ticket.lane)

    def wake(self, ticket: Ticket, **values: Any) -> None:
        """Make a locked ticket due, and update it with these values besides."""
        # It may be resting, but has nothing left for a handler to read, or no handler.
        if ticket.erased_at or registry.is_stop(ticket.type, ticket.status):
            if values:
                self.update(ticket, **values)
            return
        # Beside an expression, a value that is this row's alone would take a statement of its own.
        if own := {n: values.pop(n) for n, each in list(values.items()) if isinstance(each, dict)}:
            self.update(ticket, **own)
        values["wake_count"] = F("wake_count") + 1
        next_due = due.after_wake(self.now, due_at=ticket.due_at, leased=bool(ticket.lease))
        if next_due.case is due.Case.WOKEN:
            values["due_at"] = next_due.at
        # If several wakes lead to one pass, the pass joins the trace of the first.
        if tracing.ON and (ticket.lease or not ticket.trace):
            values["trace"] = tracing.current()
        self.update(ticket, **values)
        self.hint_due(ticket.queue, ticket.pk, self.now)

    def hint_due(self, queue: str, ticket: int, at: datetime) -> None:
        """Tell the queue's workers, after the commit, when this ticket is due."""
        self._hints["ticket.changed", queue].append(ticket)
        if queue not in self._soonest or at < self._soonest[queue]:
            self._soonest[queue] = at

    def hint_left(self, queue: str, ticket: int) -> None:
        """Tell the queue's workers, after the commit, that this ticket has moved away."""
        self._hints["ticket.moved", queue].append(ticket)

    def set_trouble(self, ticket: Ticket, cause: str, example: str = "") -> str:
        """Open or close incidents, after the commit, as a ticket's trouble becomes `cause`.
        Returns `cause`, which the caller must store in the ticket."""
        if cause != ticket.trouble:
            self._troubles.setdefault(ticket.trouble, incidents.Example())
            self._troubles[cause] = incidents.Example(example, ticket.pk)
        return cause

    def write_rows(self) -> None:
        """Write the rows so far. More may follow, and the hints for all wait for `save`."""
        by_columns: dict[Any, list[tuple[dict[str, Any], list[Any]]]] = defaultdict(list)
        for model, values, pks in self._updates.values():
            by_columns[model, frozenset(values)].append((values, pks))
        for (model, _), groups in by_columns.items():
            sql.update_groups(model, groups)
        for model, pks in self._deletes.items():
            model._base_manager.filter(pk__in=pks).delete()
        for model, rows in self._inserts.items():
            model._base_manager.bulk_create(rows)
        if self._moves:
            sql.insert(
                Move, [{n: getattr(move, n) for n in _MOVE_COLUMNS} for _, move in self._moves]
            )
            if self._announces:
                signals.moved.send(None, moves=self._moves)
        for function, items in self._once_saved.items():
            function(items)
        for done in (self._updates, self._deletes, self._inserts, self._moves, self._once_saved):
            done.clear()

    def save(self) -> None:
        self.write_rows()
        # Lanes come before hints, so that a worker which hears a hint finds the lane in its turn.
        for queue, names in self._lanes_changed.items():
            after_commit(partial(lanes.renew, queue, names))
        for queue, names in self._lanes_entered.items():
            after_commit(partial(lanes.enter, queue, names))
        if self._hints:
            hints = [hint for event, queue in self._hints for hint in self._hints_on(event, queue)]
            after_commit(lambda: publisher.publish(hints))
        if self._troubles:
            after_commit(lambda: incidents.follow(self._troubles))

    def _hints_on(self, event: Event, queue: str) -> list[Hint]:
        """One hint for each of the queue's names, since a worker may have been given any."""
        due_at = self._soonest[queue] if event == "ticket.changed" else self.now
        due_in = max(0.0, (due_at - self.now).total_seconds())
        tickets = tuple(self._hints[event, queue])
        return [Hint(event, name, tickets, due_in) for name in registry.queue_names(queue)]
