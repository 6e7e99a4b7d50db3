"""A replay, a chunk at a time. All its state is one value, which a page can hold between calls."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from codegen import Compiled, CompileError
from handlers.record import Instant
from handlers.simulation import Change, CompareJob, Cut, Leads, simulate
from handlers.wire import Id
from tickets.models import Version
from tickets.simulation.calendars import compile_published
from tickets.simulation.replay import cases

DEFAULT_LIMIT = 10_000
CHUNK = 1000
THOROUGH = 20
"""So many waiting tickets are followed on all their ways. The rest share work with their kind."""

Count = Annotated[int, Meta(ge=0, lt=2**31)]


class Group(Struct):
    change: Change
    tickets: set[Id] = set()
    cases: Count = 0
    first: int = 0
    """The ticket whose times `change` has."""


class Part(Struct):
    source: Literal["passes", "waiting"]
    total: Count
    limited: bool
    """There are more than `total`."""
    done: Count = 0
    skipped: Count = 0
    read_secret: Count = 0
    after: tuple[Instant, Id] | None = None
    groups: list[Group] = []
    cuts: dict[Cut, Count] = {}
    """For how many cases each bound left something out."""


class Replay(Struct):
    active: Count | None
    """The number of the version that the draft is compared with."""
    since: Instant | None
    parts: tuple[Part, Part]
    reached: set[Count] = set()
    differed: set[Count] = set()
    leads: Leads = {}
    """These three are as in `Compared`, for all cases together."""

    @property
    def done(self) -> int:
        return sum(part.done for part in self.parts)

    @property
    def total(self) -> int:
        return sum(part.total for part in self.parts)


def begin(queue: str, limit: int = DEFAULT_LIMIT, since: datetime | None = None) -> Replay:
    """Count the cases to replay. An active version that no longer compiles can run no pass, so the
    draft is then compared with no version."""
    active = Version.objects.active().filter(queue=queue).first()
    try:
        if active:
            compile_published(active.workspace, queue)
    except CompileError:
        active = None
    passes = cases.count_passes(queue, since, limit + 1)
    waiting = cases.count_waiting(queue, limit + 1)
    parts = (
        Part("passes", min(passes, limit), passes > limit),
        Part("waiting", min(waiting, limit), waiting > limit),
    )
    return Replay(active.number if active else None, since, parts)


def advance(replay: Replay, queue: str, draft: Compiled, *, apart: bool = True) -> None:
    """Replay the next chunk of cases, if any are left, and add the results to `replay`."""
    part = next((each for each in replay.parts if each.done < each.total), None)
    if part is None:
        return
    size = min(CHUNK, part.total - part.done)
    if part.source == "passes":
        rows = cases.passes(queue, replay.since, part.after, size)
    else:
        rows = cases.waiting(queue, part.after, size)
    if not rows:  # They have moved on, or been deleted, since they were counted.
        part.total = part.done
        return
    for n, row in enumerate(rows, part.done):
        if row.case and row.case.ahead:
            row.case.ahead.thorough = n < THOROUGH
    runnable = [row.case for row in rows if row.case]
    job = CompareJob(draft, active_in(replay, queue), runnable, replay.leads)
    results = iter(simulate(job, apart=apart))
    groups = {group.change.general: group for group in part.groups}
    for row in rows:
        if row.case is None:
            part.skipped += 1
        elif (result := next(results, None)) is None:
            break  # The job's time was up. The next chunk starts here.
        else:
            part.read_secret += result.read_secret
            replay.leads |= result.leads
            replay.reached |= result.reached
            replay.differed |= result.differed
            part.cuts |= {cut: part.cuts.get(cut, 0) + 1 for cut in result.cuts}
            for change in filter(None, (result.change, *result.later)):
                group = groups.setdefault(change.general, Group(change, first=row.ticket))
                group.tickets.add(row.ticket)
                group.cases += 1
        part.done, part.after = part.done + 1, row.place
    part.groups = list(groups.values())


def active_in(replay: Replay, queue: str) -> Compiled | None:
    """The version that was active when the replay began."""
    versions = Version.objects.filter(queue=queue, number=replay.active or 0)
    workspace = versions.values_list("workspace", flat=True).first()
    return compile_published(workspace, queue) if workspace else None
