"""Scenarios and findings as lines for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from handlers.simulation.scenarios.model import (
    CallRow,
    Exploration,
    Finding,
    Possible,
    Scenario,
    Survey,
)


def of_handler(found: Exploration) -> Iterator[str]:
    yield f"{found.queue} has {_count(found.scenarios, 'scenario')}."
    for chapter in found.outline:
        yield from ("", chapter.title) if chapter.title else ("",)
        for n in (n for group in chapter.groups for n in group.scenarios):
            each = found.scenarios[n]
            rounds = max(each.path.values(), default=0)
            yield f"{n + 1:3}. {each.name}" + f" (a block runs {rounds} times)" * (rounds > 1)
    yield from ("", "Endings")
    for row in found.endings:
        yield f"  It {row.summary}: {', '.join(str(n + 1) for n in row.scenarios)}"
        yield from (f"    {line}" for line in possible_in_words(row.possible))
    if found.calls:
        yield from ("", "Calls")
    for call in found.calls:
        yield f"  {call.operation}: {limits_in_words(call)}"
        if call.on_error:
            yield f"    A declared error: {call.on_error}."
        yield f"    A failure: {call.on_failure}."
    yield from _cuts(found.cuts)


def of_type(found: Survey) -> Iterator[str]:
    yield f"{found.type} has {_count(found.scenarios, 'journey')}."
    for n, each in enumerate(found.scenarios, 1):
        yield from ("", f"{n:3}. {each.name}")
        yield from (f"       {leg.status}: {leg.words}" for leg in each.legs)
    if found.outcomes:
        yield from (
            "",
            f"It reaches {_count(found.outcomes, 'outcome')}: {', '.join(found.outcomes)}.",
        )
    yield ""
    yield from of_findings(found)
    yield from _cuts(found.cuts)


def of_findings(found: Survey) -> Iterator[str]:
    if not found.findings:
        yield f"{found.type}: the checks found nothing."
    for each in found.findings:
        if each.acknowledged:
            yield f"{found.type}: acknowledged: {each.message} {each.acknowledged}"
        elif each.check == "mistake":
            yield f"{found.type}: mistake: {each.message}"
        else:
            yield f"{found.type}: warning: {each.message}"
            yield from _evidence(each)


def limits_in_words(call: CallRow) -> str:
    waits = []
    for wait, run in groupby(call.retries):
        times = len(list(run))
        words = wait if isinstance(wait, str) else f"{wait:g} s"
        waits.append(f"{words} \N{MULTIPLICATION SIGN}{times}" if times > 1 else words)
    retries = f"retries after {', '.join(waits)}" if waits else "no retry"
    key = "no idempotency key"
    if call.key:
        parts = f"and the block's key ({call.block_key})" if call.block_key else "alone"
        key = f"its idempotency key is made of the {call.key} {parts}"
    return f"times out at {call.timeout:g} s; {retries}; {key}"


def story_in_words(scenario: Scenario) -> list[str]:
    """What a scenario supposes and does. An effect that the pass never commits says so."""
    committed = len(scenario.committed)
    return [
        fact.words + " (not committed)" * (n >= committed and fact.kind == "effect")
        for n, fact in enumerate(scenario.story)
        if fact.words
    ]


def possible_in_words(possible: Possible) -> list[str]:
    return [
        f"{name} is {' or '.join(value or 'null' for value in values)}"
        for name, values in possible.items()
    ]


def _evidence(finding: Finding) -> Iterator[str]:
    yield from (f"    {leg.status}: {leg.words}" for leg in finding.shown_by)
    entry = {"check": finding.check, "about": finding.about, "reason": "…"}
    written = msgspec.json.format(msgspec.json.encode(entry).decode(), indent=0)
    yield f'  If it is meant, add {written} to "usher.acknowledged" in a workspace.'


def _cuts(cuts: Sequence[str]) -> Iterator[str]:
    if cuts:
        yield from ("", "The search was cut, so there are more:", *(f"  {cut}" for cut in cuts))


def _count(items: Sequence[object], noun: str) -> str:
    return f"{len(items):,} {noun}{'s' * (len(items) != 1)}"
