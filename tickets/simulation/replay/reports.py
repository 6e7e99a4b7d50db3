"""A replay in words. `usher replay --json` prints a `Report`, so keys may only be added."""

from collections.abc import Iterator
from typing import Literal, get_args

from msgspec import Struct

from handlers.simulation import Verdict
from tickets.simulation.replay.replays import Group, Part, Replay

TITLES = {"passes": "Recent passes", "waiting": "Tickets waiting now"}


class Finding(Struct):
    source: Literal["passes", "waiting"]
    verdict: Verdict
    summary: str
    tickets: list[int]


class Report(Struct):
    queue: str
    active: int | None
    passes: int
    waiting: int
    summary: str
    changes: list[Finding]
    notes: list[str]


def report(queue: str, replay: Replay) -> Report:
    changes = [
        Finding(part.source, group.change.verdict, _sentence(part, group), sorted(group.tickets))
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
        summary = f"{beside}, on {ran}: no decision changes."
    else:
        summary = "There is nothing to replay: no recent pass, and no ticket waiting."
    notes = [note for part in replay.parts for note in _notes(part)]
    return Report(queue, replay.active, passes, waiting, summary, changes, notes)


def _order(group: Group) -> tuple[int, int, str]:
    return get_args(Verdict).index(group.change.verdict), -len(group.tickets), group.change.after


def _sentence(part: Part, group: Group) -> str:
    change, count = group.change, len(group.tickets)
    were = "would have been" if part.source == "waiting" else "was" if count == 1 else "were"
    before = f" that {were} {change.before}" if change.before else ""
    passes = f", in {group.cases:,} passes" if group.cases > count else ""
    said = f"{_count(count, 'ticket')}{before} would now {change.after}{passes}."
    return f"{said} {change.remark}".strip()


def _notes(part: Part) -> Iterator[str]:
    passes = part.source == "passes"
    nouns = ("pass", "passes") if passes else ("waiting ticket", "waiting tickets")
    if part.limited:
        which = "latest" if passes else "oldest"
        yield f"The limit left out all but the {which} {_count(part.total, *nouns)}."
    if part.skipped:
        why = "in which no block ran" if passes else "whose context cannot be read"
        yield f"Left out: {_count(part.skipped, *nouns)} {why}."
    if part.read_secret:
        yield (
            f"For {_count(part.read_secret, *nouns)}, the blocks read a secret, and got the word"
            " that hides it. What depends on its real value is not compared."
        )


def _count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
