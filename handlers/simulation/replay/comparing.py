"""Compares a draft with the active version, by running both on the same inputs and answers."""

import ast
import asyncio
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from codegen import Compiled
from handlers.record import Acted, Called, Inputs
from handlers.runtime.protocol import READING, TELLING
from handlers.simulation.replay.answers import KnownAnswers, Option, Question
from handlers.simulation.replay.coverage import Versions
from handlers.simulation.replay.decisions import (
    comparable_json,
    differences,
    ending_in_words,
    how_asked,
)
from handlers.simulation.replay.following import Ahead, Cut, Follower, Leads, Parting, Times
from handlers.simulation.replay.reruns import ReplayedPass, ReplayHandler

MAX_BRANCHES = 200
MAX_LATER = 5
"""The most changes that following one ticket reports."""
SECONDS = 3

Verdict = Literal["changed", "depends", "unknown"]


class Case(Struct):
    """What both versions are run on: a recorded pass, or a waiting ticket, which has no steps."""

    inputs: Inputs
    steps: list[Acted | Called] = []
    ahead: Ahead | None = None
    """For a waiting ticket."""


class Change(Struct, frozen=True):
    """How a draft treats a case differently. Its words hold no ticket's data, so that a report can
    group many tickets under one change."""

    verdict: Verdict
    before: str
    """Completes "Tickets that were …". It is empty if the active version's ending is not known."""
    after: str
    """Completes "… would now …"."""
    remark: str = ""
    later: bool = False
    """It comes after a waiting ticket's next pass."""
    times: Times | None = None
    """This case's own, if the versions differ in them."""

    @property
    def general(self) -> "Change":
        """What it has in common with other cases' changes."""
        return replace(self, times=None)


class Compared(Struct, omit_defaults=True):
    """The result for one case. Blocks are given as positions in `Versions.blocks`."""

    change: Change | None = None
    """In the case's own pass. It is None if both versions decide the same there."""
    read_secret: bool = False
    later: list[Change] = []
    """In the passes after it, if the case was followed ahead."""
    reached: set[int] = set()
    """The changed blocks that some pass reached."""
    differed: set[int] = set()
    """Those of them that were reached in a pass whose decision differs, or might."""
    cuts: set[Cut] = set()
    leads: Leads = {}
    """For the jobs that come after this one."""


def compare(
    draft: Compiled, active: Compiled | None, cases: Sequence[Case], leads: Leads | None = None
) -> list[Compared]:
    """Compares the cases in order, and returns the results of as many as `SECONDS` allow. The first
    case is always compared."""
    pair = _Pair(Versions(draft, active), leads or {})

    async def each() -> list[Compared]:
        deadline, results = time.monotonic() + SECONDS, []
        for case in cases:
            results.append(await pair.compare(case, deadline + SECONDS))
            if time.monotonic() > deadline:
                break
        return results

    return asyncio.run(each())


class _Pair:
    """The two versions that are compared. A queue may have no active version."""

    def __init__(self, versions: Versions, leads: Leads) -> None:
        draft = ReplayHandler(versions.draft, versions.signs["draft"])
        active = None
        if versions.active:
            active = ReplayHandler(versions.active, versions.signs["active"])
        self._active, self._draft = active, draft
        self._same_logic = active is not None and _logic(active) == _logic(draft)
        differs = versions.blocks or not self._same_logic
        self._follower = Follower(active, draft, leads) if active and differs else None

    async def compare(self, case: Case, deadline: float) -> Compared:
        result = await self._one_pass(case, deadline)
        if not (case.ahead and self._follower):
            return result
        followed = await self._follower.follow(case.inputs, case.ahead, deadline)
        result.leads = followed.leads
        result.reached |= followed.reached
        result.read_secret |= followed.read_secret
        if self._same_logic:
            return result
        result.differed |= followed.differed
        result.cuts = followed.cuts
        firsts: dict[Change, Change] = {}
        for change in map(_change_ahead, followed.partings.values()):
            firsts.setdefault(change.general, change)
        changes = list(firsts.values())
        result.later = [each for each in changes if each.later][:MAX_LATER]
        if result.change is None or result.change.verdict == "unknown":
            # What stopped the one pass has been supposed here.
            shown = (each for each in changes if not each.later and each.verdict != "unknown")
            result.change = next(shown, result.change)
        return result

    async def _one_pass(self, case: Case, deadline: float) -> Compared:
        """Runs both versions on a case. Where both stop at the same unrecorded question, it runs
        them again for each possible answer."""
        answers = KnownAnswers(self._draft.type, case.steps)
        if self._active is None:
            new = await self._draft.replay(case.inputs, answers)
            after = f"be {ending_in_words(new.decision)}" if new.decision else stop_in_words(new)
            change = Change("changed", "without a handler", after)
            return Compared(change, bool(new.secrets), [], new.reached, new.reached)
        result = Compared()
        ends: list[tuple[dict[Question, Option], Change | None]] = []
        branches: list[dict[Question, Option]] = [{}]
        for answers.supposed in branches:
            old = await self._active.replay(case.inputs, answers)
            new = await self._draft.replay(case.inputs, answers, old.secrets)
            result.read_secret |= bool(old.secrets)
            result.reached |= (reached := old.reached | new.reached)
            if not (old.stopped_by and new.stopped_by and _stop_together(old, new)):
                ends.append((answers.supposed, _change(old, new, case.inputs.now)))
                result.differed |= reached if ends[-1][1] else set()
                continue
            if self._same_logic:
                continue
            question, options = new.stopped_by.question, new.stopped_by.options
            room = len(branches) + len(options) <= MAX_BRANCHES and time.monotonic() < deadline
            if options and room:
                branches += (answers.supposed | {question: option} for option in options)
            else:
                why = "has too many ways to follow" if options else "was never recorded"
                remark = f"It depends on {question.words}, which {why}."
                ends.append(({}, Change("unknown", "", "perhaps be treated differently", remark)))
                result.differed |= reached
        result.change = _overall(ends)
        return result


def _overall(ends: list[tuple[dict[Question, Option], Change | None]]) -> Change | None:
    """One change for a case, from the result under each set of supposed answers."""
    changes = [(supposed, change) for supposed, change in ends if change]
    if not changes:
        return None
    supposed, change = min(changes, key=lambda each: each[1].verdict == "unknown")
    if not supposed or all(other and other.general == change.general for _, other in ends):
        return change
    condition = " and ".join(dict.fromkeys(option.words for option in supposed.values()))
    after = f"{change.after} if {condition}"
    if len(changes) == len(ends) and all(each.verdict == "changed" for _, each in changes):
        verdict, remark = change.verdict, "Every other answer brings a change too."
    else:
        verdict = "unknown" if change.verdict == "unknown" else "depends"
        remark = f"It depends on {next(iter(supposed)).words}."
    return Change(
        verdict, change.before, after, f"{change.remark} {remark}".strip(), times=change.times
    )


def _change_ahead(parting: Parting) -> Change:
    """The change in a pass that is still to come, with all that was taken as given on the way."""
    old, new, later, found, story, times = parting
    verdict: Verdict
    if old.decision and found:
        before, after, remarks = ending_in_words(old.decision), listed(found), []
        verdict = "depends" if story else "changed"
    else:
        before, after, verdict = "", "perhaps be treated differently", "unknown"
        stop = new.stopped_by or old.stopped_by
        assert stop
        remarks = [f"It depends on {stop.question.words}, which was never recorded."]
    for title, recorded in (("As last recorded", True), ("Supposed", False)):
        if said := [each.words for each in story if each.words and each.recorded == recorded]:
            remarks.append(f"{title}: {listed(said)}.")
    return Change(verdict, before, after, " ".join(remarks), later, times)


def _stop_together(old: ReplayedPass, new: ReplayedPass) -> bool:
    assert old.stopped_by and new.stopped_by
    return old.stopped_by.question == new.stopped_by.question and comparable_json(
        old.asked
    ) == comparable_json(new.asked)


def _change(old: ReplayedPass, new: ReplayedPass, now: datetime) -> Change | None:
    before = ending_in_words(old.decision) if old.decision else ""
    if old.decision and new.decision:
        found = differences(old.decision, new.decision)
        if (
            not found
            and (old.notes or new.notes)
            and comparable_json(old.notes) != comparable_json(new.notes)
        ):
            found = ["note something else for the later passes of the stay"]
        times = Times.of_due(now, old.decision, new.decision)
        return Change("changed", before, listed(found), times=times) if found else None
    verdict: Verdict = "changed" if _parted(old, new) else "unknown"
    remarks = []
    if new.stopped_by:
        remarks.append("That was never recorded, so the result is unknown.")
    if old.stopped_by:
        remarks.append(f"The active version would {stop_in_words(old)}, with an unknown result.")
    after = f"be {ending_in_words(new.decision)}" if new.decision else stop_in_words(new, old)
    return Change(verdict, before, after, " ".join(remarks))


def _parted(old: ReplayedPass, new: ReplayedPass) -> bool:
    """Whether two runs ask for different things, whatever a stopped one would go on to do."""
    shorter, longer = sorted((old, new), key=lambda run: len(run.asked))
    shared = longer.asked if shorter.decision else longer.asked[: len(shorter.asked)]
    return comparable_json(shorter.asked) != comparable_json(shared)


def stop_in_words(run: ReplayedPass, other: ReplayedPass | None = None) -> str:
    """Where a replay stopped, in words that complete "It would …". `other` is the run of the other
    version, against which the words say what is new."""
    assert run.stopped_by
    question = run.stopped_by.question
    if question.is_read:
        return f"read {question.words}"
    words = f"ask for {question.name}"
    if other and (like := [ask for ask in other.asked if ask.name == question.name]):
        if comparable_json(run.asked[-1]) not in map(comparable_json, like):
            nth = sum(ask.name == question.name for ask in run.asked)
            words += f" with {how_asked(like[:nth][-1], run.asked[-1])}"
        elif question.time > 1:
            words += " again"
        elif comparable_json(run.asked) != comparable_json(other.asked[: len(run.asked)]):
            words += " at another point"
    if question.kind == "action" and (target := run.stopped_by.options[0].value.moved_to):
        words += f" (a move to {target})"
    return words


def listed(phrases: Sequence[str]) -> str:
    *most, last = phrases
    return f"{', '.join(most)} and {last}" if most else last


def _logic(handler: ReplayHandler) -> list[str]:
    """The parts of a handler's Python that can affect a decision. Reasons and logs are left out, as
    are imports and annotations, which a log line may change."""

    def lines(node: ast.AST) -> Iterator[str]:
        for name, value in ast.iter_fields(node):
            yield f"{name}("
            for each in value if isinstance(value, list) else [value]:
                if not isinstance(each, ast.AST):
                    yield repr(each)
                elif name != "annotation" and not _only_tells(each):
                    yield type(each).__name__
                    yield from lines(each)
            yield ")"

    try:
        return list(lines(ast.parse(handler.compiled.python)))
    except RecursionError:
        return [handler.digest]


def _only_tells(node: ast.AST) -> bool:
    """Whether a statement can change nothing but the pass's reason and log."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("ticket"), name)) as told) if name in TELLING:
            # An author's function among the arguments could do anything.
            calls = (each for each in ast.walk(told) if isinstance(each, ast.Call))
            return all(_only_reads(call.func) for call in calls if call is not told)
    return isinstance(node, ast.Pass | ast.Import | ast.ImportFrom)


def _only_reads(function: ast.expr) -> bool:
    match function:
        case ast.Attribute(ast.Name("ticket"), name):
            return name in READING
        case ast.Attribute(ast.Name("ops"), name):
            return name in ("text_of", "join")
    return False
