"""Follows a waiting ticket through its next passes, under two versions side by side.

A *way* is one course that the stay could take: an answer to each question, and for each wait what
ends it. Both versions get the same answers and events. Each carries its own memory, inbox, children
and clock. A way ends when either version moves the ticket, since no action is really run, and so
nothing is known of the ticket after it. It also ends at an error, which needs a person.

While both wait, their passes are compared in order, whatever their clocks say. When one ends the
way, the other is first brought up to that time, since it may well have ended sooner.

The first way takes the likeliest answers, and lets each wait run out. Ways that leave it once come
next, then those that leave it twice, and so on.
"""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

import msgspec

from blocks.contract import CANCEL
from blocks.tasks import ASSIGNEE
from codegen import Compiled
from codegen.tree import walk
from handlers.record import (
    CHILDREN,
    PEOPLE,
    Acted,
    Called,
    CheckedDeadline,
    Inputs,
    Looked,
    Reply,
    Step,
)
from handlers.runtime.call_notes import digest
from handlers.runtime.memory import find
from handlers.simulation.carrying import carried_by, with_assignee
from handlers.simulation.replay.answers import Option, Question
from handlers.simulation.replay.decisions import Decision, differences, ending_in_words
from handlers.simulation.replay.guesses import Guesses
from handlers.simulation.replay.reruns import ReplayedPass, ReplayHandler
from handlers.simulation.replay.thresholds import Thresholds

MAX_PASSES = 25
"""On one way."""
MAX_STEPS = 400
"""The passes on all of a ticket's ways together."""
MAX_KINDS = 200
"""With so many kinds of ticket known, one of a new kind takes the ways of all the others."""

FIRST_LEAP, LAST_LEAP = timedelta(hours=1), timedelta(days=400)
"""Blocks that work with `now` name no time to go to, so a polling ticket's clock leaps ahead."""

Cut = Literal["passes", "ways", "shared", "clock"]
"""What left something out: `MAX_PASSES`; `MAX_STEPS` or the time; `Ahead.thorough`; or a leap."""

Turn = str
"""Where a way leaves the likeliest course: the pass, and the answer or the event."""

Leads = dict[str, set[tuple[Turn, ...]]]
"""For each kind of ticket, the ways that reached a changed block or met a difference, and their
beginnings. Tickets are of one kind if their likeliest ways go alike."""


class Ahead(msgspec.Struct):
    """Asks for a case to be followed through its next passes."""

    latest: list[Acted | Called] = []
    """The answers in the ticket's last passes, newest first."""
    thorough: bool = True
    """If not, and the `Leads` of its kind are known, it takes only those."""


class Times(msgspec.Struct, frozen=True):
    """When something comes about under each version."""

    of: Literal["due", "pass"]
    """The ticket's due time, or the pass that differs."""
    start: datetime
    old: datetime
    new: datetime

    @classmethod
    def of_due(cls, start: datetime, old: Decision, new: Decision) -> "Times | None":
        if old.due_at and new.due_at and old.due_at != new.due_at:
            return cls("due", start, old.due_at, new.due_at)
        return None


class Parting(NamedTuple):
    """A pass in which the versions decide differently."""

    old: ReplayedPass
    new: ReplayedPass
    later: bool
    """It is not the ticket's next pass."""
    differences: list[str]
    """They are empty if a version stopped at something that cannot be supposed."""
    story: tuple[Option, ...]
    """The answers and events that led to it."""
    times: Times | None


@dataclass
class Followed:
    partings: dict[tuple[str | None, frozenset[int]], Parting] = field(default_factory=dict)
    """The first for each new ending and set of changed blocks."""
    reached: set[int] = field(default_factory=set)
    differed: set[int] = field(default_factory=set)
    """The changed blocks that were reached in a pass that differs."""
    cuts: set[Cut] = field(default_factory=set)
    read_secret: bool = False
    leads: Leads = field(default_factory=dict)
    """What this ticket has shown of its kind."""


class _Side(NamedTuple):
    """The ticket under one version, between two passes."""

    context: dict[str, Any]
    now: datetime
    unknown: dict[str, Question]
    """As `ReplayedPass.unknown`."""
    children: frozenset[tuple[str, str]] = frozenset()
    """The types and keys of the children that it has spawned on this way."""

    def after(self, run: ReplayedPass, inputs: Inputs) -> "_Side":
        assert run.record
        carried = carried_by(run.record, run.committed, inputs, self.children)
        return _Side(carried.applied_to(self.context), self.now, run.unknown, carried.children)

    def woken_by(self, event: str, id: int) -> "_Side":
        if event == PEOPLE:
            name = "" if find(self.context, f"{ASSIGNEE}.name") else "somebody"
            return self._replace(context=with_assignee(self.context, name))
        if event == CHILDREN:
            ended = {"ended": find(self.context, "children.spawned") or 0}
            change: Any = {"children": self.context.get("children", {}) | ended}
        else:
            arrived = {"id": id, "name": event, "payload": {}, "at": self.now.isoformat()}
            change = {"events": [*self.context.get("events", ()), arrived]}
        return self._replace(context=self.context | change)


@dataclass(frozen=True)
class _Way:
    """A way, just before one of its passes."""

    sides: tuple[_Side, ...]
    """Under the active version, and under the draft."""
    answers: dict[Question, Option]
    number: int = 1
    story: tuple[Option, ...] = ()
    turns: tuple[Turn, ...] = ()
    idle: bool = False
    """Its last pass left the ticket as it found it."""
    retried: bool = False
    """A call has failed on it, and is to be tried again. It forks no further: a retry leads to the
    same answers as a first try, and matters only as one more pass from the top."""


class Follower:
    """Follows the tickets of one job, and learns which ways matter for each kind of ticket."""

    def __init__(self, active: ReplayHandler, draft: ReplayHandler, leads: Leads) -> None:
        self.active, self.draft = active, draft
        both = active.compiled, draft.compiled
        self.thresholds = Thresholds(both)
        self.cancellable = any(each.analysis.workspace.on_cancel for each in both)
        self.watches_clock = any(map(_watches_clock, both))
        self._listed_fields = [
            each.name
            for each in draft.type.context
            if each.values or each.type == "boolean"
            if any(f'"{each.name}"' in handler.python for handler in both)
        ]
        self._leads = dict(leads)

    async def follow(self, inputs: Inputs, ahead: Ahead, deadline: float) -> Followed:
        search = _Search(self, inputs, ahead.latest, deadline)
        await search.walk(search.ways.popleft())
        listed = [find(inputs.context, name) for name in self._listed_fields]
        kind = digest([listed, search.course])
        leads = None if ahead.thorough else self._leads.get(kind)
        if leads is None and len(self._leads) >= MAX_KINDS:
            leads = set().union(*self._leads.values())
        while search.ways:
            way = search.ways.popleft()
            if leads is None or way.turns in leads:
                await search.walk(way)
            else:
                search.found.cuts.add("shared")
        if leads is None:
            search.found.leads = {kind: self._leads.get(kind, set()) | search.leads}
            self._leads |= search.found.leads
        return search.found


class _Search:
    """The ways of one ticket."""

    def __init__(
        self, follower: Follower, inputs: Inputs, latest: Sequence[Acted | Called], deadline: float
    ) -> None:
        self._follower, self._inputs, self._deadline = follower, inputs, deadline
        self._guesses = Guesses(follower.draft.type, inputs, latest, follower.thresholds)
        self._seen: set[bytes] = set()
        self.found = Followed()
        side = _Side(inputs.context, inputs.now, {})
        self.ways = deque([_Way((side, side), {})])
        self.course: list[Any] = []
        """The outline of each pass so far."""
        self.leads: set[tuple[Turn, ...]] = set()

    async def walk(self, way: _Way | None) -> None:
        """Follows a way to its end, and queues the ways that leave it."""
        while way:
            if len(self.course) >= MAX_STEPS or time.monotonic() > self._deadline:
                self.found.cuts.add("ways")
                return self.ways.clear()
            if way.number > MAX_PASSES:
                return self.found.cuts.add("passes")
            way = await self._step(way)
        return None

    async def _step(self, way: _Way) -> _Way | None:
        """Makes a way's next pass under both versions."""
        guesses, follower = self._guesses, self._follower
        first, seed = self._inputs, self._inputs.seed + way.number - 1
        inputs = [
            Inputs(s.context, first.settings, s.now, seed, first.calendars) for s in way.sides
        ]
        guesses.begin(way.answers)
        old = await follower.active.replay(inputs[0], guesses, unknown=way.sides[0].unknown)
        new = await follower.draft.replay(
            inputs[1], guesses, old.secrets, unknown=way.sides[1].unknown
        )
        for before, question, others in () if way.retried else guesses.forks:
            for option in others:
                turn = f"{way.number} {question.time} {option.words} {option.value}"
                answers = before | {question: option}
                self.ways.append(replace(way, answers=answers, turns=(*way.turns, turn)))
        if _waits(old) != _waits(new):
            way, (old, new) = await self._catch_up(way, [old, new], inputs)
        told = {(o.words, o.recorded): o for o in (*way.story, *guesses.supposed.values())}
        story = tuple(told.values())
        self._note(way, old, new, story)
        if not (_waits(old) and _waits(new)):
            return None
        sides = tuple(map(_Side.after, way.sides, (old, new), inputs))
        # An action is asked anew in each pass, and so is a call that is to be tried again.
        retries = [q for q, option in guesses.supposed.items() if _is_retried(option)]
        answers = {
            question: option
            for question, option in guesses.supposed.items()
            if question.kind != "action" and question not in retries
        }
        idle = all(a.context == b.context for a, b in zip(sides, way.sides, strict=True))
        retried = way.retried or bool(retries)
        after = _Way(sides, answers, way.number + 1, story, way.turns, idle, retried)
        onward = [each for each in self._wakes(after, (old, new), way.idle) if self._is_new(each)]
        likeliest = onward.pop(0) if onward and onward[0].turns == way.turns else None
        self.ways += () if retried else onward
        return likeliest

    async def _catch_up(
        self, way: _Way, runs: list[ReplayedPass], inputs: list[Inputs]
    ) -> tuple[_Way, list[ReplayedPass]]:
        """Runs the version that still waits alone, on the same answers, up to the other's time."""
        n = int(_waits(runs[1]))
        handler = (self._follower.active, self._follower.draft)[n]
        sides, given, until = list(way.sides), inputs[n], way.sides[1 - n].now
        for _ in range(MAX_PASSES):
            record = runs[n].record
            if not (_waits(runs[n]) and record and record.due_at and record.due_at <= until):
                break
            side, now = sides[n].after(runs[n], given), record.due_at
            if side.context == sides[n].context:
                now = max(now, min([until, *_deadlines_ahead(record.steps)]))
            sides[n] = side._replace(now=max(now, side.now))
            given = Inputs(side.context, given.settings, sides[n].now, given.seed + 1)
            self._guesses.begin(dict(self._guesses.supposed))
            may_read, reached = runs[0].secrets if n else None, runs[n].reached
            runs[n] = await handler.replay(given, self._guesses, may_read, unknown=side.unknown)
            runs[n].reached |= reached
        else:
            self.found.cuts.add("passes")
        return replace(way, sides=tuple(sides)), runs

    def _note(
        self, way: _Way, old: ReplayedPass, new: ReplayedPass, story: tuple[Option, ...]
    ) -> None:
        found, reached = self.found, frozenset(old.reached | new.reached)
        known = len(found.reached), len(found.partings)
        before, after = (ending_in_words(r.decision) if r.decision else None for r in (old, new))
        self.course.append((before, after, sorted(reached), *(each.words for each in story)))
        found.reached |= reached
        found.read_secret |= bool(old.secrets)
        differing, ending = [], after if after != before else ""
        then, now = (side.now for side in way.sides)
        times = Times("pass", self._inputs.now, then, now) if then != now else None
        if old.decision and new.decision:
            # Once the clocks have parted, which is reported, each later due time differs too.
            due_at = (old if times else new).decision
            assert due_at
            decision = msgspec.structs.replace(new.decision, due_at=due_at.due_at)
            differing = differences(old.decision, decision)
            if times and before == after and new.decision.ending == "moved":
                differing.insert(0, f"be {after} {'later' if now > then else 'sooner'}")
                ending = after
            times = times or Times.of_due(self._inputs.now, old.decision, new.decision)
        if differing or not (before and after):
            found.differed |= reached
            parting = Parting(old, new, way.number > 1, differing, story, times)
            # Any action can be refused, which says nothing more of blocks that are known to differ.
            told = any(blocks == reached for _, blocks in found.partings)
            if not (told and (_fails_on_refusal(old) or _fails_on_refusal(new))):
                found.partings.setdefault((ending, reached), parting)
        if known != (len(found.reached), len(found.partings)):
            self.leads.update(way.turns[: n + 1] for n in range(len(way.turns)))

    def _wakes(self, way: _Way, runs: Sequence[ReplayedPass], was_idle: bool) -> Iterator[_Way]:
        """The way at its next pass, for each thing that could bring that about."""
        records = [run.record for run in runs if run.record]
        steps = [step for record in records for step in record.steps]
        awaited = list(dict.fromkeys(name for record in records for name in record.awaiting))
        if PEOPLE in awaited and not any(e.assignee is not None for r in runs for e in r.committed):
            awaited.remove(PEOPLE)  # Who has the task makes no difference to these passes.
        times = [record.due_at for record in records]
        soonest = min(filter(None, times), default=None)
        if way.idle and was_idle:
            # The ticket only polls. Nothing is new until a deadline that it checks has come.
            ahead = _deadlines_ahead(steps)
            if soonest and self._follower.watches_clock:
                self.found.cuts.add("clock")
                now = max(side.now for side in way.sides)
                if (gone := now - self._inputs.now) < LAST_LEAP:
                    ahead.append(now + max(gone, FIRST_LEAP))
            soonest = min(ahead, default=None)
        if soonest:
            sides = tuple(
                side._replace(now=max(side.now, soonest, due_at or soonest))
                for side, due_at in zip(way.sides, times, strict=True)
            )
            missed = (Option(_wake_in_words(name, comes=False), None) for name in awaited)
            yield replace(way, sides=sides, story=(*way.story, *missed))
        absent = (s.event for s in steps if isinstance(s, Looked) and s.found is None)
        events = dict.fromkeys((*awaited, *absent, *[CANCEL] * self._follower.cancellable))
        for n, event in enumerate(events):
            words = _wake_in_words(event, comes=True)
            likeliest = n == 0 and not soonest and event in awaited
            yield replace(
                way,
                sides=tuple(side.woken_by(event, -way.number) for side in way.sides),
                story=(*way.story, Option(words, None)),
                turns=way.turns if likeliest else (*way.turns, f"{way.number} {words}"),
            )

    def _is_new(self, way: _Way) -> bool:
        """Whether no other way has brought the ticket to the same state."""
        values = [option.value for option in way.answers.values()]
        states = [(side.context, side.now) for side in way.sides]
        state = msgspec.json.encode((states, values, way.retried))
        is_new = state not in self._seen
        self._seen.add(state)
        return is_new


def _deadlines_ahead(steps: Sequence[Step]) -> list[datetime]:
    checked = (step for step in steps if isinstance(step, CheckedDeadline))
    return [step.at for step in checked if step.at and not step.due]


def _watches_clock(handler: Compiled) -> bool:
    """Whether a pass may decide by `now`. As a first value or in a defer, it decides nothing."""
    nodes = list(handler.analysis.workspace.nodes())
    settled = (
        each for each in nodes if (each.spec.keeps_result and each.spec.passes_on) or each.spec.ends
    )
    return any(each.spec.reads_clock for each in {*nodes} - {*walk(settled, stacks=False)})


def _waits(run: ReplayedPass) -> bool:
    return run.record is not None and run.record.ending in ("deferred", "waiting")


def _fails_on_refusal(run: ReplayedPass) -> bool:
    if not (run.record and run.record.error_code):
        return False
    codes = (step.answer.code for step in run.record.steps if isinstance(step, Acted))
    return run.record.error_code in codes


def _is_retried(option: Option) -> bool:
    reply = option.value
    return isinstance(reply, Reply) and reply.result == "failed" and not reply.permanent


def _wake_in_words(event: str, *, comes: bool) -> str:
    if event == PEOPLE:
        return "the task is claimed or released" if comes else "nobody acts in time"
    if event == CHILDREN:
        return "its children end" if comes else "its children do not end in time"
    return f"{event} arrives" if comes else f"{event} does not arrive in time"
