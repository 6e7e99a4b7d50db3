"""Lines: how all workers together keep to a service's limits, and who goes next.

1. Before it calls a service that has limits or is paused, a worker asks for a turn: `exchange`.
2. If there is none, the pass ends, and its report puts the ticket in the service's line: `join`.
   The ticket then holds no lease, and makes no pass. Lanes take turns in a line: `_new_places`.
3. When `flow` has an opening, the first ticket in line is made due for that time: `_call_next`.
   The opening is kept for it, so its next pass gets the turn.

The state is in the database, so it needs no broker, and has the backend's one clock. A line's lock
is taken before tickets' locks, and then never waits for those, so it cannot deadlock with a batch.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial

import msgspec
from django.db.models import Exists, F, Max, Min, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from blocks.contract import split_queue
from handlers.outside.deliveries import DELIVER
from handlers.wire import MAX_BATCH, CallEnded, Turn, Turns, TurnWanted, line_name, split_line
from tickets.declaring import registry, renames
from tickets.engine import due
from tickets.engine.changes import Changes
from tickets.engine.flow import Flow
from tickets.engine.transactions import after_commit, write
from tickets.errors import Forbidden
from tickets.models import Line, Queue, Ticket, Waiter

IN_LINE = "in_line"
"""The `last_ending` of a ticket whose pass ended to wait for a turn."""
KEEP_OPENING = timedelta(seconds=10)
"""How long an opening is kept for a ticket that does not come, say for want of a worker."""
LOOK_AGAIN = timedelta(seconds=30)
"""How often to look at a line that only something else can move, such as a queue's resumption."""

_STILL_WAITING = Q(ticket__stay=F("stay"), ticket__last_ending=IN_LINE)


def waiting(line: str) -> QuerySet[Waiter]:
    """The places of the tickets that are waiting in a line."""
    return Waiter.objects.filter(_STILL_WAITING, line=line)


def ahead_of(place: Waiter) -> Q:
    """A condition on the places of a line: they come before this one."""
    return Q(round__lte=place.round) & (Q(round__lt=place.round) | Q(pk__lt=place.pk))


def _next_in_line(line: str) -> QuerySet[Waiter]:
    """The places that the next openings go to. A ticket under a lease will ask or report by
    itself."""
    running = Queue.objects.running_names()
    if renames.any_status():  # A place keeps the name that its queue had when it was taken.
        running = registry.queue_names(*running)
    places = waiting(line).filter(
        turn_at=None,
        ticket__paused=False,
        ticket__lease="",
        queue__in=running,
    )
    return places.order_by("round", "id")


def flow_of(line: Line) -> Flow:
    return msgspec.convert(line.flow, Flow)


def held_up() -> list[str]:
    """The lines at which even a worker that knows of no limit must ask for a turn."""
    lines = Line.objects.filter(Q(slowed=True) | Q(advance_at__isnull=False))
    return list(lines.values_list("name", flat=True))


def may_use(queue: str, line: str) -> bool:
    """Whether a handler of this queue can call what the line is for."""
    ticket_type = registry.find(split_queue(queue)[0])
    return any(
        line == line_name("service", operation.http.service)
        if operation.http
        else operation.name == DELIVER and split_line(line)[0] == "destination"
        for operation in (ticket_type.operations if ticket_type else ())
    )


def exchange(request: Turns) -> list[Turn]:
    """Note the calls that have ended, and give turns. There is an answer for each message."""
    by_line: dict[str, list[TurnWanted | CallEnded]] = defaultdict(list)
    for message in request.messages:
        by_line[message.line].append(message)
    if unknown := [line for line in by_line if not may_use(request.queue, line)]:
        raise Forbidden("wrong_queue", f"{request.queue} makes no call to {unknown[0]}.")

    def work() -> dict[str, Turn]:
        given: dict[str, Turn] = {}
        for name in sorted(by_line):
            line = _Locked(name)
            line.note_ends([each for each in by_line[name] if isinstance(each, CallEnded)])
            wanted = [each for each in by_line[name] if isinstance(each, TurnWanted)]
            given |= line.give_turns(wanted, request.lease)
            line.advance()
        return given

    given = write(work)
    return [given.get(message.call, Turn()) for message in request.messages]


def join(tickets: Mapping[Ticket, str], now: datetime) -> None:
    """Put locked tickets in the named lines. One that is in its line keeps its place."""
    for name in sorted(set(tickets.values())):
        joining = [ticket for ticket, line in tickets.items() if line == name]
        places = Waiter.objects.filter(ticket__in=joining)
        places.exclude(line=name, ticket__stay=F("stay")).delete()
        Waiter.objects.bulk_create(
            _new_places(name, joining, now),
            update_conflicts=True,
            unique_fields=("ticket",),
            update_fields=("turn_at",),
        )
        # An opening may have come since the turn was refused, with nobody yet in line to get it.
        after_commit(partial(_advance, name))


def _new_places(line: str, tickets: Sequence[Ticket], now: datetime) -> list[Waiter]:
    """Each ticket goes in the round after its lane's last, or else in the round now under way."""
    in_line = Waiter.objects.filter(line=line)
    present = _next_in_line(line).values_list("round", flat=True).first()
    if present is None:
        present = in_line.aggregate(last=Max("round", default=0))["last"]
    last_of_lane = in_line.filter(lane=OuterRef("lane")).order_by("-round").values("round")[:1]
    one_of_each = Ticket.objects.filter(pk__in={each.lane: each.pk for each in tickets}.values())
    last = dict(one_of_each.values_list("lane", Subquery(last_of_lane)))
    places = []
    for each in tickets:
        last[each.lane] = present if last[each.lane] is None else max(present, last[each.lane] + 1)
        place = Waiter(ticket=each, stay=each.stay, queue=each.queue, line=line, joined_at=now)
        place.lane, place.round = each.lane, last[each.lane]
        places.append(place)
    return places


def paused_line(ticket: Ticket) -> str | None:
    """The line in which a ticket waits, if its service is paused."""
    place = Waiter.objects.filter(_STILL_WAITING, ticket=ticket).values("line")
    line = Line.objects.filter(name__in=place).first()
    return line.name if line and flow_of(line).is_paused(timezone.now()) else None


def end_pause(name: str) -> None:
    """Let calls resume, gently, before the time that the service asked for."""
    line = _Locked(name)
    line.flow.paused_until = line.now
    line.forget_openings()
    line.advance()


def reconcile() -> datetime | None:
    """Advance the lines that no call has moved: a worker died in a call, a ticket did not come for
    its turn, or a crash followed `join`. Returns when a line next needs this."""
    overlooked = Q(advance_at=None) & Exists(Waiter.objects.filter(line=OuterRef("name")))
    lines = Line.objects.filter(Q(advance_at__lte=timezone.now()) | overlooked)
    for name in lines.values_list("name", flat=True):
        _advance(name)
    return Line.objects.aggregate(soonest=Min("advance_at"))["soonest"]


def _advance(name: str) -> None:
    write(lambda: _Locked(name).advance())


class _Locked:
    """One line under its lock. `advance` must come last, as it saves the line."""

    def __init__(self, name: str) -> None:
        self.line = Line.objects.select_for_update().get_or_create(name=name)[0]
        self.now = timezone.now()
        self.flow = flow_of(self.line)
        self.flow.catch_up(self.now, has_line=self.line.advance_at is not None)
        self.waiting = waiting(name)
        self.holding_openings = self.waiting.filter(turn_at__gt=self.now - KEEP_OPENING)
        self.next_in_line = _next_in_line(name)

    def forget_openings(self) -> None:
        """Take back the openings that are still to come, so that `advance` works them out anew."""
        Waiter.objects.filter(line=self.line.name, turn_at__gt=self.now).update(turn_at=None)

    def note_ends(self, ended: Sequence[CallEnded]) -> None:
        for each in ended:
            if each.pause:
                self.flow.pause(self.now, each.call, each.retry_after)
            else:
                self.flow.end(self.now, each.call)

    def give_turns(self, wanted: Sequence[TurnWanted], lease: str) -> dict[str, Turn]:
        """The turns that are given, by the id of the call.

        A ticket for which an opening is kept goes first, and then one that came too late for its
        own. Any other gets a turn only if nobody is in line.
        """
        if not wanted:
            return {}
        if self.flow.limits != wanted[-1].limits:
            self.flow.limits = wanted[-1].limits
            self.forget_openings()
        # A pass that has lost its lease must begin no call: another pass may be making it.
        leased = Ticket.objects.filter(
            pk__in=[each.ticket for each in wanted], lease=lease, due_at__gt=self.now
        )
        asking = set(leased.values_list("pk", flat=True))
        holding = set(self.holding_openings.values_list("ticket", flat=True))
        were_called = self.waiting.filter(ticket__in=asking, turn_at__isnull=False)
        called = set(were_called.values_list("ticket", flat=True))
        has_line = self.next_in_line.exists()
        free = self.flow.openings(self.now, len(wanted) + len(holding)).count(self.now)
        given, gone = {}, []
        for each in sorted(wanted, key=lambda w: (w.ticket not in holding, w.ticket not in called)):
            room = free if each.ticket in holding else free - len(holding)
            if each.ticket in asking and room > 0 and (each.ticket in called or not has_line):
                self.flow.begin(self.now, each.call, each.timeout)
                free -= 1
                holding.discard(each.ticket)
                gone.append(each.ticket)
                tell_end = bool(self.flow.limits.concurrency or self.flow.pace)
                given[each.call] = Turn(given=True, tell_end=tell_end)
        Waiter.objects.filter(ticket__in=gone).delete()
        return given

    def advance(self) -> None:
        """Give each known opening to the next ticket in line, and save the line."""
        line, now = self.line, self.now
        kept = [at for at in self.holding_openings.values_list("turn_at", flat=True) if at]
        openings = self.flow.openings(now, len(kept) + MAX_BATCH)[len(kept) :]
        kept += self._call_next(openings)
        lapses = [*(at + KEEP_OPENING for at in kept), *self.flow.running.values()]
        line.advance_at = min(lapses, default=now + LOOK_AGAIN) if self.waiting.exists() else None
        line.flow, line.slowed = msgspec.to_builtins(self.flow), bool(self.flow.pace)
        line.save()

    def _call_next(self, openings: list[datetime]) -> list[datetime]:
        """Make the first tickets in line due at these times. Returns the times that were taken."""
        called = list(_with_tickets_locked(self.next_in_line)[: len(openings)])
        changes = Changes(self.now)
        for waiter, opening in zip(called, openings, strict=False):
            due_at = due.at_turn(opening, due_at=waiter.ticket.due_at).at
            changes.update(waiter, turn_at=opening)
            changes.update(waiter.ticket, due_at=due_at)
            changes.hint_due(waiter.queue, waiter.ticket_id, due_at or opening)
        changes.save()
        # Places that tickets have left are deleted as the line gets to them, so that a turn
        # costs no walk along the rest of the line.
        places = Waiter.objects.filter(line=self.line.name)
        if len(called) == len(openings):
            reached = Q(ahead_of(called[-1]), turn_at=None) if called else Q()
            places = places.filter(Q(turn_at__isnull=False) | reached)
        if left := [each.pk for each in _with_tickets_locked(places.exclude(_STILL_WAITING))]:
            Waiter.objects.filter(pk__in=left).delete()
        return openings[: len(called)]


def _with_tickets_locked(places: QuerySet[Waiter]) -> QuerySet[Waiter]:
    """A ticket's lock guards its place too. One that someone else has locked is passed over."""
    return places.select_related("ticket").select_for_update(
        of=("ticket",), no_key=True, skip_locked=True
    )
