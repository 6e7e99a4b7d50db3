"""A replay in words. `usher replay --json` prints a `Report`, so keys may only be added."""

from collections.abc import Iterator
from typing import Literal, get_args

from msgspec import Struct

from codegen import Compiled
from handlers.simulation import MAX_PASSES, MAX_STEPS, ChangedBlock, Verdict, Versions
from tickets.diagnosis import words
from tickets.simulation.replay.replays import Group, Part, Replay, active_in

_CUTS = {
    "passes": f"Cut short for {{}}: a way was still going on after {MAX_PASSES} passes.",
    "ways": f"Cut short for {{}}: not every way fits in {MAX_STEPS} passes, or in the time.",
    "shared": "Cut short for {}: only the ways that mattered for similar tickets were followed.",
    "clock": 'Cut short for {}: the blocks work with "now", and only some later times were tried.',
}
_HOW_FAR = (
    "Waiting tickets are followed as far as their next move, and no further: a replay runs no"
    " action. Their contexts and the settings are taken to stay as they are."
)


class Finding(Struct):
    source: Literal["passes", "waiting"]
    verdict: Verdict
    summary: str
    tickets: list[int]
    later: bool = False
    """It comes after the waiting tickets' next pass."""

    @property
    def title(self) -> str:
        if self.source == "passes":
            return "Recent passes"
        return "Waiting tickets, at a later pass" if self.later else "Tickets waiting now"


class Report(Struct):
    queue: str
    active: int | None
    passes: int
    waiting: int
    summary: str
    changes: list[Finding]
    notes: list[str]
    not_reached: list[ChangedBlock]
    """The changed blocks that no replayed pass reached."""
    no_difference: list[ChangedBlock]
    """Those that were reached, but only in passes that both versions decide alike."""
    cut_short: bool
    """A bound left out some passes, tickets or ways, as `notes` says."""

    def block_lists(self) -> Iterator[tuple[str, str, list[ChangedBlock]]]:
        """Each list of blocks that is not empty, after its title and what it means. A block that
        came or went together with another in the list is left out, as a part of that one."""
        for title, meaning, blocks in (
            (
                "Not tested: changed blocks that no replayed pass reached",
                "This replay says nothing about them.",
                self.not_reached,
            ),
            (
                "Changed blocks that were reached, with no different decision",
                "The versions agree on the values that were replayed, and may differ on others.",
                self.no_difference,
            ),
        ):
            ids = {(each.version, each.id) for each in blocks}
            if outer := [each for each in blocks if (each.version, each.within) not in ids]:
                yield title, meaning, outer


def report(queue: str, replay: Replay, draft: Compiled) -> Report:
    blocks = list(enumerate(Versions(draft, active_in(replay, queue)).blocks))
    not_reached = [block for n, block in blocks if n not in replay.reached]
    agreed = [block for n, block in blocks if n in replay.reached and n not in replay.differed]
    changes = [
        Finding(
            part.source,
            group.change.verdict,
            _sentence(part, group),
            sorted(group.tickets),
            group.change.later,
        )
        for part in replay.parts
        for group in sorted(part.groups, key=_order)
    ]
    passes, waiting = (part.done - part.skipped for part in replay.parts)
    ran = (
        f"{_count(passes, 'recent pass', 'recent passes')} and {_count(waiting, 'waiting ticket')}"
    )
    beside = f"Compared with v{replay.active}" if replay.active else "With no version that runs"
    if changes:
        tickets = _count(len({pk for each in changes for pk in each.tickets}), "ticket")
        how = "would" if all(each.verdict == "changed" for each in changes) else "would or might"
        summary = f"{beside}, on {ran}: {tickets} {how} be treated differently."
    elif passes or waiting:
        summary = f"{beside}, on {ran}: no decision changes{' for these' * bool(blocks)}."
    else:
        summary = "There is nothing to replay: no recent pass, and no ticket waiting."
    notes = [note for part in replay.parts for note in _notes(part)]
    if waiting and blocks and replay.active:
        notes.append(_HOW_FAR)
    summary += _of_blocks(not_reached, "not reached, and so not tested")
    summary += _of_blocks(agreed, "reached, but only with values on which both versions agree")
    if cut_short := any(part.limited or part.cuts for part in replay.parts):
        summary += " The replay was cut short, as its notes say."
    return Report(
        queue,
        replay.active,
        passes,
        waiting,
        summary,
        changes,
        notes,
        not_reached,
        agreed,
        cut_short,
    )


def _of_blocks(blocks: list[ChangedBlock], what: str) -> str:
    counted = _count(len(blocks), "changed block was", "changed blocks were")
    return f" {counted} {what}." if blocks else ""


def _order(group: Group) -> tuple[bool, int, int]:
    """Among equals the first that was found comes first, and that is the likeliest."""
    change = group.change
    return change.later, get_args(Verdict).index(change.verdict), -len(group.tickets)


def _sentence(part: Part, group: Group) -> str:
    change, count = group.change, len(group.tickets)
    were = "would have been" if part.source == "waiting" else "was" if count == 1 else "were"
    before = f" that {were} {change.before}" if change.before else ""
    passes = f", in {group.cases:,} passes" if group.cases > count else ""
    said = f"{_count(count, 'ticket')}{before} would now {change.after}{passes}."
    return " ".join(filter(None, (said, _times(group), change.remark)))


def _times(group: Group) -> str:
    if not (times := group.change.times):
        return ""
    old, new = (
        f"after {words.span(times.start, at)}" if at > times.start else "at once"
        for at in (times.old, times.new)
    )
    if old == new:
        old, new = (f"at {at:%Y-%m-%d %H:%M:%S} UTC" for at in (times.old, times.new))
    what = "is due" if times.of == "due" else "gets there"
    return f"Ticket {group.first} {what} {old} in the active version, and {new} in the draft."


def _notes(part: Part) -> Iterator[str]:
    passes = part.source == "passes"
    nouns = ("pass", "passes") if passes else ("waiting ticket", "waiting tickets")
    if part.limited:
        which = "latest" if passes else "oldest"
        yield f"The limit left out all but the {which} {_count(part.total, *nouns)}."
    if part.skipped:
        why = "in which no block ran" if passes else "whose context cannot be read"
        yield f"Left out: {_count(part.skipped, *nouns)} {why}."
    for cut, count in sorted(part.cuts.items()):
        yield _CUTS[cut].format(_count(count, *nouns))
    if part.read_secret:
        yield (
            f"For {_count(part.read_secret, *nouns)}, the blocks read a secret, and got the word"
            " that hides it. What depends on its real value is not compared."
        )


def _count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
