"""Faults that show only when a type's handlers are seen together."""

from collections.abc import Iterator

from handlers.record import PEOPLE, awaited_in_words
from handlers.simulation.scenarios.journeys import StatusMap
from handlers.simulation.scenarios.model import Fact, Finding, Leg, Scenario

_RECEDING = 'a deadline that never comes, since each pass counts it from "now" again'


def findings(statuses: StatusMap) -> list[Finding]:
    """Runs every check. Each reports a thing once, however many scenarios show it."""
    checks = (_dead_ends, _unreachable, _endless_waits, _untaken_events, _circles, _unkeyed_calls)
    found: dict[tuple[str, str], Finding] = {}
    for check in checks:
        for each in check(statuses):
            found.setdefault((each.check, each.about), each)
    return list(found.values())


def _passes(statuses: StatusMap) -> Iterator[tuple[Scenario, Leg]]:
    for status in statuses.moves:
        yield from statuses.passes(status)


def _way(statuses: StatusMap, status: str, *then: Leg) -> list[Leg]:
    """A shortest journey to a status, followed by more legs."""
    return [*statuses.ways.get(status, ()), *then]


def _staying(statuses: StatusMap, status: str) -> Leg:
    """What happens in a status if nothing moves the ticket on."""
    stays = (leg for scenario, leg in statuses.passes(status) if not scenario.target)
    return next(stays, Leg(status, "it stays, with no handler"))


def _dead_ends(statuses: StatusMap) -> Iterator[Finding]:
    for status, moves in statuses.moves.items():
        if status not in statuses.finished and all(leg.target == status for leg in moves):
            message = f"Nothing can leave {status}: no handler moves a ticket on, and nobody may."
            yield Finding(
                "dead_end", status, message, _way(statuses, status, _staying(statuses, status))
            )


def _unreachable(statuses: StatusMap) -> Iterator[Finding]:
    for status in statuses.type.statuses:
        if status.name in statuses.finished and status.name not in statuses.ways:
            actions = [each for each in statuses.type.actions if each.target == status.name]
            sources = [name for each in actions for name in each.sources if name in statuses.ways]
            nearest = sources[0] if sources else statuses.first
            names = " or ".join(each.name for each in actions)
            cause = (
                f"no ticket gets as far as a call of {names}" if names else "no action leads there"
            )
            message = f"{status.name} cannot be reached: {cause}."
            instead = (leg for _, leg in statuses.passes(nearest))
            shown = _way(statuses, nearest, next(instead, _staying(statuses, nearest)))
            yield Finding("unreachable", status.name, message, shown)


def _endless_waits(statuses: StatusMap) -> Iterator[Finding]:
    for scenario, leg in _passes(statuses):
        # A task cannot be forgotten as a wait for an event can: it stays in people's inboxes.
        never_due = scenario.endless or (scenario.receding and scenario.awaiting)
        endless = never_due and PEOPLE not in scenario.awaiting
        if endless and leg.status not in statuses.finished:
            what = " or ".join(map(awaited_in_words, scenario.awaiting))
            how = "no deadline" if scenario.endless else _RECEDING
            message = f"In {leg.status}, a ticket can wait for {what} with {how}."
            yield Finding("no_deadline", leg.status, message, _way(statuses, leg.status, leg))


def _untaken_events(statuses: StatusMap) -> Iterator[Finding]:
    taken = {
        supposed.which
        for scenario, _ in _passes(statuses)
        for supposed in scenario.given
        if supposed.answer == "arrived"
    }
    for event in statuses.type.events:
        if event.name not in taken:
            status = next((s for s in statuses.ways if s in event.statuses), statuses.first)
            arrives = Leg(status, f"{event.name} arrives, and stays in the inbox")
            shown = _way(statuses, status, arrives, _staying(statuses, status))
            yield Finding("untaken_event", event.name, f"No handler takes {event.name}.", shown)


def _circles(statuses: StatusMap) -> Iterator[Finding]:
    quick: dict[str, dict[str, Leg]] = {status: {} for status in statuses.moves}
    for scenario, leg in _passes(statuses):
        if scenario.target and not scenario.waited:
            quick[leg.status].setdefault(scenario.target, leg)
        # A pass that changes nothing is followed by one that does the same.
        if scenario.at_once and not any(map(_is_change, scenario.story)):
            message = f"In {leg.status}, a pass can change nothing and be due again at once."
            yield Finding("circle", leg.status, message, _way(statuses, leg.status, leg))
    for start in quick:
        ways: dict[str, list[Leg]] = {}
        for way in (pending := [[leg] for leg in quick[start].values()]):
            if (end := way[-1].target or "") not in ways:
                ways[end] = way
                pending += ([*way, leg] for leg in quick[end].values())
        if circle := ways.get(start):
            names = [leg.status for leg in circle]
            message = (
                f"Handlers can move a ticket round {' → '.join([*names, start])} with no wait."
            )
            yield Finding(
                "circle", ", ".join(sorted(names)), message, _way(statuses, start, *circle)
            )


def _is_change(fact: Fact) -> bool:
    """Whether a fact changes something, so that the next pass may go another way."""
    if fact.supposition is None:
        return True  # It is an effect.
    if fact.supposes("event", "arrived") or fact.kind == "call":
        # With no key, the next pass finds the result noted, and takes or calls nothing.
        return fact.supposition.key != ""
    return fact.supposes("action", "ok")


def _unkeyed_calls(statuses: StatusMap) -> Iterator[Finding]:
    unsafe = {each.name for each in statuses.type.operations if each.changes and not each.key}
    for scenario, leg in _passes(statuses):
        for fact in scenario.story:
            if fact.supposes("call", "retry") and fact.about in unsafe:
                message = (
                    f"{fact.about} changes something and is retried, but declares no idempotency"
                    " key, so it may be done twice."
                )
                yield Finding("unkeyed_retry", fact.about, message, _way(statuses, leg.status, leg))
