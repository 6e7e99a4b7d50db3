"""How other tickets bear on one: its descendants, its deliveries, and the delivery ahead of it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from tickets.diagnosis import suspects
from tickets.diagnosis.facts import Facts
from tickets.diagnosis.outlook import Outlook, Verdict
from tickets.diagnosis.verdicts import judge
from tickets.models import Ticket

Relation = Literal["descendant", "delivery", "earlier_delivery"]
MaySee = Callable[[Ticket], bool]


class Lead(Struct, frozen=True):
    """Another ticket that explains this one, with its own diagnosis."""

    relation: Relation
    ticket: int
    type: str
    status: str
    code: str
    summary: str
    next_step: str


class _Relative(NamedTuple):
    relation: Relation
    facts: Facts
    verdict: Verdict


def with_relatives(facts: Facts, own: Verdict, may_see: MaySee) -> tuple[Verdict, list[Lead]]:
    """The ticket's verdict, with that of each relative that it waits for or that is stuck."""
    verdict, leads = own, []
    for relative in _that_matter(facts):
        other, theirs = relative.facts, relative.verdict
        who, stuck = _who(facts, relative), theirs.outlook is Outlook.STUCK
        state = "needs attention" if stuck else "is unfinished"
        if not may_see(other.ticket):
            advice = "Ask somebody who may see all tickets." if stuck else ""
            said = f"{who}, which you may not see, {state}."
            verdict = verdict.plus(Verdict(said, advice, theirs.outlook))
            continue
        pk = other.ticket.pk
        advice = f"See to ticket {pk}." if stuck else ""
        if theirs.outlook is Outlook.OPEN:
            advice = f"If it takes too long, see ticket {pk}."
        said = f"{who}, ticket {pk}, {state}: {theirs.summary[0].lower()}{theirs.summary[1:]}"
        verdict = verdict.plus(Verdict(said, advice, theirs.outlook))
        about = (other.ticket.type, other.ticket.status, other.code)
        leads.append(Lead(relative.relation, pk, *about, theirs.summary, theirs.next_step))
    return verdict, leads


def _who(facts: Facts, relative: _Relative) -> str:
    if relative.relation == "earlier_delivery":
        return "The first in line"
    if relative.relation == "delivery":
        row = relative.facts.delivery
        own = row and row.sender_id == facts.ticket.pk
        return "One of its deliveries" if own else "A delivery of one of its descendants"
    is_child = relative.facts.ticket.parent_id == facts.ticket.pk
    return "Its child" if is_child else "Its descendant"


def _that_matter(facts: Facts) -> Iterator[_Relative]:
    if facts.delivery_ahead:
        yield from _judged(facts, "earlier_delivery", [facts.delivery_ahead])
    if facts.ticket.children and (found := _from_below(facts)):
        yield found
    yield from _stuck(_judged(facts, "delivery", suspects.deliveries(facts.ticket)))


def _from_below(facts: Facts) -> _Relative | None:
    """A descendant that is stuck or, for a ticket that waits for them, the least certain one."""
    ticket, seen = facts.ticket, []
    if ids := suspects.descendants(ticket, facts.codes):
        for each in _judged(facts, "descendant", ids[: suspects.MOST_DIAGNOSED]):
            if each.verdict.outlook is Outlook.STUCK:
                return each
            seen.append(each)
        unsent = suspects.deliveries_below(ticket, facts.codes)
        if found := next(_stuck(_judged(facts, "delivery", unsent)), None):
            return found
    if facts.type and facts.code != "finished":
        ended = (
            suspects.last_finished_run(ticket, facts.schedule.child)
            if facts.schedule
            else suspects.stopped_below(ticket) or suspects.resting_children(ticket)
        )
        if found := next(_stuck(_judged(facts, "descendant", ended)), None):
            return found
    if not facts.waits_for_children or not seen:
        return None
    worst = max(seen, key=lambda each: each.verdict.outlook)
    if len(ids) > len(seen):  # Nothing can be promised for those that were not diagnosed.
        return worst._replace(verdict=worst.verdict._replace(outlook=Outlook.OPEN))
    return worst


def _judged(facts: Facts, relation: Relation, ids: Iterable[int]) -> Iterator[_Relative]:
    for pk in ids:
        other = Facts.of(pk, facts.codes)
        yield _Relative(relation, other, judge(other))


def _stuck(relatives: Iterable[_Relative]) -> Iterator[_Relative]:
    return (each for each in relatives if each.verdict.outlook is Outlook.STUCK)
