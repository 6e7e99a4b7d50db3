"""A ticket's ways through its statuses: scenarios and people's actions, chained."""

from collections import deque
from collections.abc import Iterator, Mapping

from blocks.contract import TicketType
from handlers.simulation.scenarios.model import ActionStep, Exploration, Journey, Leg, Scenario

MAX_JOURNEYS = 500


class StatusMap:
    """A type's statuses, and the moves that its handlers and people can make between them."""

    def __init__(self, ticket_type: TicketType, handlers: Mapping[str, Exploration]) -> None:
        self.type, self._handlers = ticket_type, handlers
        self.first = ticket_type.statuses[0].name
        self.finished = {s.name for s in ticket_type.statuses if s.final or s.resting}
        self.moves = {
            status.name: list(self._moves(status.name)) for status in ticket_type.statuses
        }
        """For each status, the moves out of it, each shown by its simplest scenario."""
        self.ways: dict[str, list[Leg]] = {self.first: []}
        """For each status that a ticket can reach, a shortest journey to it."""
        for status in (reached := [self.first]):
            for leg in self.moves[status]:
                if leg.target and leg.target not in self.ways:
                    self.ways[leg.target] = [*self.ways[status], leg]
                    reached.append(leg.target)

    def passes(self, status: str) -> list[tuple[Scenario, Leg]]:
        """The scenarios of a status's handler, simplest first, each with the leg that it makes."""
        found = enumerate(self._handlers[status].scenarios if status in self._handlers else ())
        legs = [
            (each, Leg(status, each.name, each.steps, each.target, each.outcome, n))
            for n, each in found
        ]
        return sorted(legs, key=lambda pair: (pair[0].is_mishap, len(pair[0].story)))

    def journeys(self) -> tuple[list[Journey], list[str]]:
        """The journeys, business paths first, and a sentence if there were too many to list."""
        found, cuts = self._shortest_journeys()
        places = {status.name: n for n, status in enumerate(self.type.statuses)}

        def rank(journey: Journey) -> tuple[bool, bool, int]:
            is_upset = any(map(self._is_upset, journey.legs))
            return is_upset, journey.target not in self.finished, places[journey.target]

        return sorted(found, key=rank), cuts

    def _is_upset(self, leg: Leg) -> bool:
        """Whether a move comes of a cancel or a failed call, which can befall any business path."""
        if leg.scenario is None:
            return False
        story = self._handlers[leg.status].scenarios[leg.scenario].story
        said = {(each.kind, each.answer) for fact in story if (each := fact.supposition)}
        return not said.isdisjoint({("cancel", "arrived"), ("call", "failed")})

    def _shortest_journeys(self) -> tuple[list[Journey], list[str]]:
        found: list[Journey] = []
        pending: deque[list[Leg]] = deque([leg] for leg in self.moves[self.first])
        while pending and len(found) < MAX_JOURNEYS and len(pending) < 100 * MAX_JOURNEYS:
            legs = pending.popleft()
            target = legs[-1].target or ""
            again = any(leg.status == target for leg in legs)
            if again or target in self.finished or not self.moves[target]:
                found.append(_journey(legs, again))
            if not again:
                pending += ([*legs, leg] for leg in self.moves[target])
        if not pending:
            return found, []
        # The list was cut. Add the shortest journey to each ending that it lacks.
        listed = {(each.legs[-1].status, each.steps[-1]) for each in found}
        for status, way in self.ways.items():
            for leg in self.moves[status]:
                if leg.target in self.finished and (status, leg.steps[-1]) not in listed:
                    found.append(_journey([*way, leg], again=False))
        return found, ["There are more ways through the statuses. Each ending has its shortest."]

    def _moves(self, status: str) -> Iterator[Leg]:
        made = set()
        for scenario, leg in self.passes(status):
            if scenario.target and scenario.steps[-1] not in made:
                made.add(scenario.steps[-1])
                yield leg
        for action in self.type.actions:
            if action.for_people and action.target and status in action.sources:
                words = f"a person or the application calls {action.name}"
                steps = [ActionStep(action.name, "ok")]
                words += f": it moves to {action.target}"
                yield Leg(status, words, steps, action.target, action.outcome)


def _journey(legs: list[Leg], again: bool) -> Journey:
    last = legs[-1]
    statuses = " → ".join([*(leg.status for leg in legs), last.target or ""])
    how = f"by {last.steps[-1].action}" + (f", as {last.outcome}" if last.outcome else "")
    name = f"{statuses}{' again' * again}, {how}"
    steps = [step for leg in legs for step in leg.steps]
    return Journey(name, steps, "moved", last.target or "", last.outcome, legs)
