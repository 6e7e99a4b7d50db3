"""`SymbolicPass`: the `ticket` that a handler is given while its scenarios are listed."""

from collections.abc import Callable
from typing import Any, NoReturn

from blocks.contract import TicketType
from codegen.diagnostics import printable
from handlers.record import Ending
from handlers.runtime.passes import MAX_ACTIONS, PassEnded
from handlers.runtime.protocol import PassProtocol
from handlers.runtime.values import to_date
from handlers.simulation.scenarios import phrases
from handlers.simulation.scenarios.answers import refusals_of
from handlers.simulation.scenarios.choices import SearchCut
from handlers.simulation.scenarios.model import ActionStep
from handlers.simulation.scenarios.operations import Operations
from handlers.simulation.scenarios.questions import Answer, Question
from handlers.simulation.scenarios.terms import Term, Tree, name, term
from handlers.simulation.scenarios.unknowns import Unknown, World

_ENTERED = term("field", "ticket.status_entered_at")


class SymbolicPass(PassProtocol):
    """A pass that knows nothing of the outside: it reads unknowns, and asks how each action goes.

    `PassProtocol` says what each method does. A property test checks that every path of a real pass
    is one that this class finds.
    """

    def __init__(self, world: World, ticket_type: TicketType, status: str) -> None:
        self._world, self._choices, self._type = world, world.choices, ticket_type
        self._fields = {each.name: each for each in ticket_type.context}
        self._known = {"ticket.type": ticket_type.name, "ticket.status": status}
        self.now = world.unknown(term("now"), plain=True)
        self.refusal: Any = ""
        self.steps: list[ActionStep] = []
        self.summary = ""
        """The ending in words."""
        self.details: dict[str, Any] = {}
        """The optional fields of this run's `Scenario`, by name."""

    def field(self, path: str) -> Any:
        known = self._known.get(path)
        return known or self._world.read(term("field", path), self._fields[path], path)

    date = money = field

    def setting(self, name: str) -> Unknown:
        return self._world.unknown(term("setting", name), plain=True)

    @property
    def random(self) -> Unknown:
        return self._world.fresh(term("chance"))

    def entered_plus(self, seconds: Any) -> Unknown:
        time = term("stay_start_plus", self._seconds(seconds))
        offset = max(seconds, 0) if type(seconds) in (int, float) else None
        return self._world.unknown(time, plain=True, in_stay=True, offset=offset)

    def is_due(self, time: Any, *, noted: bool = False) -> bool:
        """`noted` is for a wait's deadline. An earlier pass may have noted that it had come, before
        outside data moved it, so it can be due even if this pass has just found it not to be."""
        world = self._world
        if world.is_known(time) and to_date(time) is None:
            return False
        question = Question("deadline", world.term_of(time))
        if recedes(question.about.tree):
            return self._choices.choose(question, sure=Answer("no")).said == "yes"
        if (offset := getattr(time, "offset", None)) is not None:
            due = world.compare(world.unknown(term("stay_age"), plain=True), ">=", offset, question)
        elif (comes_at := getattr(time, "comes_at", None)) and not noted:
            due = world.compare(comes_at[0], ">=", comes_at[1], question)
        else:
            due = world.ask(question, binding=not noted)
        if due and getattr(time, "in_stay", False) and offset != 0:
            self.details["waited"] = True
        return due

    def working_after(self, amount: Any, unit: str, time: Any, calendar: str) -> Unknown | None:
        world = self._world
        if world.is_known(time) and to_date(time) is None:
            return None
        start, is_number = world.term_of(time), type(amount) in (int, float)
        reached = world.unknown(term("working_after", world.term_of(amount), unit, start, calendar))
        from_stay = getattr(time, "in_stay", False) or start.identity == _ENTERED.identity
        reached.in_stay = from_stay and not (is_number and amount <= 0)
        if is_number:  # So that four days have not come unless two have.
            age = world.unknown(term("working_age", unit, start, calendar), plain=True)
            reached.comes_at = age, amount
        return reached

    def is_working_time(self, time: Any, calendar: str) -> bool:
        world = self._world
        if world.is_known(time) and to_date(time) is None:
            return False
        return world.ask(Question("condition", term("working_time", world.term_of(time), calendar)))

    def compute(self, name: str, function: Callable[..., Any], *values: Any) -> Any:
        return Operations(self._world).apply(name, function, *values)

    def reason(self, text: str) -> None:
        self.details["reason"] = printable(text)

    def log(self, value: object) -> None:
        pass

    async def attempt(self, action: str, arguments: dict[str, Any] | None = None) -> None:
        if len(self.steps) >= MAX_ACTIONS:
            raise SearchCut(
                f"Paths were followed through {MAX_ACTIONS} actions, the most for a pass."
            )
        declared = self._type.action(action)
        assert declared is not None
        question = Question("action", name(action), names=refusals_of(declared))
        self._world.does("action", question.about, arguments)
        result: Any = self._choices.choose(question, about=action).said
        self.steps.append(ActionStep(action, result))
        self.refusal = ""
        if result == "refused":
            times = sum(step == self.steps[-1] for step in self.steps)
            code = term("later_refusal", action, times) if times > 1 else term("refusal", action)
            self.refusal = self._world.unknown(code, refusals_of(declared), plain=True)
        elif result == "stale":
            self._end("stale", "stops, as the action came too late")
        elif result == "error":
            self._end("processing_error", phrases.IN_ERROR)
        elif declared.target:
            self.details |= {"target": declared.target, "outcome": declared.outcome}
            outcome = f", with the outcome {declared.outcome}" if declared.outcome else ""
            self._end("moved", f"moves to {declared.target}{outcome}")

    async def require(self, action: str, arguments: dict[str, Any] | None = None) -> None:
        await self.attempt(action, arguments)
        if self.steps[-1].result == "refused":
            self._end("processing_error", phrases.IN_ERROR)

    def defer(self, seconds: Any) -> NoReturn:
        self.details["at_once"] = type(seconds) in (int, float) and seconds <= 0
        self._world.does("defer", values={"by": term("seconds", self._world.whole(seconds))})
        self._end("deferred", f"is deferred by {self._seconds(seconds).words}")

    def defer_until(self, time: Any) -> NoReturn:
        self.details["at_once"] = time is self.now or getattr(time, "offset", None) == 0
        self._world.does("defer", values={"until": time})
        self._end("deferred", f"is deferred until {self._world.term_of(time).words}")

    def run_out(self) -> NoReturn:
        """Ends a pass whose handler has run off its end."""
        self.details["ran_out"] = True
        self._end("deferred", "runs off the end, and is deferred")

    def _seconds(self, seconds: Any) -> Term:
        amount = self._world.term_of(seconds)
        return term("seconds", amount) if type(seconds) in (int, float) else amount

    def _end(self, ending: Ending, summary: str) -> NoReturn:
        self.summary = summary
        raise PassEnded(ending)


def recedes(time: Tree) -> bool:
    """Whether a time lies ahead of whichever pass works it out."""
    match time:
        case {"+": [start, seconds]}:
            return _is_positive(seconds) and (start == term("now").tree or recedes(start))
    return False


def _is_positive(amount: Tree) -> bool:
    """A setting that is used as a length of time is taken to be above 0."""
    match amount:
        case {"*": [left, right]} | {"+": [left, right]} | {"/": [left, right]}:
            return _is_positive(left) and _is_positive(right)
        case {"setting": _}:
            return True
    return isinstance(amount, int | float) and amount > 0
