"""`SymbolicPass`: what a handler can see and do, when nothing outside is known yet."""

from collections.abc import Callable
from typing import Any, NoReturn

from blocks.contract import TicketType
from codegen.diagnostics import printable
from handlers.record import Ending
from handlers.runtime.passes import MAX_ACTIONS, Ended
from handlers.runtime.protocol import PassProtocol
from handlers.runtime.values import to_date
from handlers.simulation.scenarios.choices import Cut
from handlers.simulation.scenarios.model import ActionStep
from handlers.simulation.scenarios.operations import Operations
from handlers.simulation.scenarios.unknowns import Unknown, World

PAUSED = "paused"
"""The engine's own refusal, which any action can get."""


class SymbolicPass(PassProtocol):
    """It has the methods of `Pass`. A property test holds the two to the same paths."""

    def __init__(self, world: World, ticket_type: TicketType, status: str) -> None:
        self._world, self._choices, self._type = world, world.choices, ticket_type
        self._fields = {each.name: each for each in ticket_type.context}
        self._known = {"ticket.type": ticket_type.name, "ticket.status": status}
        self.now = world.unknown("now", plain=True)
        self.refusal: Any = ""
        # What the scenario will say.
        self.steps: list[ActionStep] = []
        self.notes: dict[str, Any] = {}
        self.summary = ""

    def field(self, path: str) -> Any:
        return self._known.get(path) or self._world.read(path, self._fields[path])

    date = money = field

    def setting(self, name: str) -> Unknown:
        return self._world.unknown(name, plain=True)

    @property
    def random(self) -> Unknown:
        return self._world.fresh("chance")

    def entered_plus(self, seconds: Any) -> Unknown:
        words = f"(the stay's start + {self._seconds(seconds)})"
        offset = max(seconds, 0) if type(seconds) in (int, float) else None
        return self._world.unknown(words, plain=True, in_stay=True, offset=offset)

    def is_due(self, time: Any, *, noted: bool = False) -> bool:
        """With `noted`, an earlier pass may have found it due, before outside data moved it."""
        world = self._world
        if world.is_known(time) and to_date(time) is None:
            return False
        words = world.words(time)
        says = (f"{words} has come", f"{words} has not come")
        if (offset := getattr(time, "offset", None)) is None:
            due = world.ask("deadline", *says, binding=not noted)
        else:
            due = world.compare(world.unknown("the stay's age", plain=True), ">=", offset, says)
        if due and getattr(time, "in_stay", False) and offset != 0:
            self.notes["waited"] = True
        return due

    def compute(self, name: str, function: Callable[..., Any], *values: Any) -> Any:
        return Operations(self._world).apply(name, function, *values)

    def reason(self, text: str) -> None:
        self.notes["reason"] = printable(text)

    def log(self, value: object) -> None:
        pass

    async def attempt(self, action: str, arguments: dict[str, Any] | None = None) -> None:
        if len(self.steps) >= MAX_ACTIONS:
            raise Cut(f"Paths were followed through {MAX_ACTIONS} actions, the most for a pass.")
        declared = self._type.action(action)
        assert declared is not None
        codes = f" ({' or '.join(declared.refusals)})" if declared.refusals else ""
        options = {
            "ok": f"{action} succeeds",
            "refused": f"{action} is refused{codes}",
            "stale": f"{action} is stale",
            "error": f"{action} fails",
        }
        result: Any = self._choices.choose("action", action, options, action)
        self.steps.append(ActionStep(action, result))
        self.refusal = ""
        if result == "refused":
            times = sum(step == self.steps[-1] for step in self.steps)
            words = f"refusal {times} of {action}" if times > 1 else f"the refusal of {action}"
            self.refusal = self._world.unknown(words, (*declared.refusals, PAUSED), plain=True)
        elif result == "stale":
            self._end("stale", "stops, and changes nothing")
        elif result == "error":
            self._end("processing_error", "ends in an error")
        elif declared.target:
            self.notes |= {"target": declared.target, "outcome": declared.outcome}
            outcome = f", with the outcome {declared.outcome}" if declared.outcome else ""
            self._end("moved", f"moves to {declared.target}{outcome}")

    async def require(self, action: str, arguments: dict[str, Any] | None = None) -> None:
        await self.attempt(action, arguments)
        if self.steps[-1].result == "refused":
            self._end("processing_error", "ends in an error")

    def defer(self, seconds: Any) -> NoReturn:
        self.notes["at_once"] = type(seconds) in (int, float) and seconds <= 0
        self._end("deferred", f"is deferred by {self._seconds(seconds)}")

    def defer_until(self, time: Any) -> NoReturn:
        self.notes["at_once"] = time is self.now or getattr(time, "offset", None) == 0
        self._end("deferred", f"is deferred until {self._world.words(time)}")

    def run_out(self) -> NoReturn:
        self._end("deferred", "runs off the end, and is deferred")

    def _seconds(self, seconds: Any) -> str:
        return self._world.words(seconds) + " s" * (type(seconds) in (int, float))

    def _end(self, ending: Ending, summary: str) -> NoReturn:
        self.summary = summary
        raise Ended(ending)
