"""`SymbolicLongPass`: the blocks of long processes, while a handler's scenarios are listed."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, NoReturn

from blocks.contract import CANCEL, Field, TicketType
from handlers.record import CHILDREN, PEOPLE
from handlers.runtime.calls import MAX_CALLS, CallFailed
from handlers.runtime.meter import METER
from handlers.runtime.protocol import LastCall, LongPassProtocol
from handlers.simulation.scenarios import terms
from handlers.simulation.scenarios.answers import answers_to
from handlers.simulation.scenarios.choices import SearchCut
from handlers.simulation.scenarios.passes import recedes
from handlers.simulation.scenarios.questions import Answer, Identity, Question
from handlers.simulation.scenarios.tasks import SymbolicTaskPass
from handlers.simulation.scenarios.terms import Term, keyed, term
from handlers.simulation.scenarios.unknowns import Unknown, World

_ABSENT = Answer("absent")


class _Origin(NamedTuple):
    """Which of a stay's events of one name, or answers of one operation, the blocks are reading.
    Two that differ here have independent fields."""

    key: Term | None = None
    among: Term | None = None
    """The events of the wait that took it, if that wait was for more than one."""
    once: Term | None = None
    """The skipped "once" block in which an earlier pass may have got it, or may not."""


class SymbolicLongPass(SymbolicTaskPass, LongPassProtocol):
    """A symbolic pass that stands for any pass of a stay, the first or a later one.

    Whether a call is answered now or was noted by an earlier pass, the same blocks follow, so both
    are one scenario. `LongPassProtocol` says what each method does.
    """

    def __init__(
        self, world: World, ticket_type: TicketType, status: str, in_onces: Collection[str]
    ) -> None:
        """`in_onces` names the events and operations that a "once" block may take or call."""
        super().__init__(world, ticket_type, status)
        self._in_onces = in_onces
        self._resting = any(each.resting for each in ticket_type.statuses if each.name == status)
        self.arrived = ""
        self._last_call = LastCall()
        self._noted: dict[Identity, Any] = {}
        """The result of each wait, call and "once" that has one, as a real pass would note it."""
        self._origins: dict[tuple[str, str], _Origin] = {}
        """For each event and operation, by kind and name, the one whose fields blocks now read."""
        self._absent: dict[Identity, str] = {}
        """The events that `take` looked for and did not find."""
        self._memory: dict[str, Any] = {}
        self._open_onces: list[Question] = []
        self._calls = 0

    def wait_until(self, time: Any) -> None:
        if not self.is_due(time):
            self._note_if_receding(time)
            self.defer_until(time)

    def _note_if_receding(self, time: Any) -> None:
        if isinstance(time, Unknown) and recedes(time.term.tree):
            self.details["receding"] = self._choices.block

    def wait_for(self, *events: str, key: Any = "", deadline: Any = None) -> bool:
        among = term("either", *sorted(events)) if len(events) > 1 else None
        question = Question("event", among or terms.name(events[0]), self._key(key), events)
        if (asked := question.identity) not in self._noted:
            there = () if asked in self._absent else dict.fromkeys(events)
            answers = [*(Answer("arrived", each) for each in there), _ABSENT]
            answer = self._choices.choose(question, answers, " or ".join(sorted(events)))
            if answer == _ABSENT:
                self._time_out(deadline, question.about.words, *events)
            else:
                self._world.does("take", terms.name(answer.which), key=question.key)
            self._noted[asked] = answer.which
        self.arrived = self._took(self._noted[asked], _Origin(question.key, among))
        return bool(self.arrived)

    def take(self, event: str, key: Any = "") -> bool:
        question = Question("event", terms.name(event), self._key(key))
        if (asked := question.identity) not in self._noted and asked not in self._absent:
            answers = [Answer("arrived", event), _ABSENT]
            if self._choices.choose(question, answers, event) == _ABSENT:
                self._absent[asked] = event
            else:
                self._world.does("take", question.about, key=question.key)
                self._noted[asked] = event
        return bool(self._took(self._noted.get(asked, ""), _Origin(question.key)))

    def _took(self, event: str, origin: _Origin) -> str:
        """Makes the payload of a taken event readable. `event` is empty if none was taken."""
        if event:
            self.details["waited"] = True
            self._set_origin("event", event, origin)
        return event

    def wait_for_children(self, key: Any = "", deadline: Any = None) -> bool:
        question = Question("children", key=self._key(key))
        if question.identity not in self._noted:
            if not (ended := self._choices.whether(question)):
                self._time_out(deadline, "its children", CHILDREN)
            self._noted[question.identity] = ended
            self.details["waited"] = self.details.get("waited") or ended
        return self._noted[question.identity]

    def wait_for_people(self) -> NoReturn:
        if not self._ahead:
            self._wait("waits for people", [PEOPLE])
        times = list(self._ahead) if self._ahead[1:] else self._ahead[0]
        self._wait(f"waits for people until {self._ahead_in_words()}", [PEOPLE], times)

    def _time_out(self, deadline: Any, what: str, *awaited: str) -> None:
        """Returns if the deadline has come, and otherwise ends the pass as `waiting`."""
        if deadline is None:
            self._wait(f"waits for {what}, with no deadline", awaited)
        if not self.is_due(deadline, noted=True):
            self._note_if_receding(deadline)
            until = self._world.term_of(deadline).words
            self._wait(f"waits for {what} until {until}", awaited, deadline)

    def _wait(self, summary: str, awaited: Sequence[str], deadline: Any = None) -> NoReturn:
        every = list(dict.fromkeys((*self._absent.values(), *awaited)))
        self.details |= {"awaiting": every, "endless": deadline is None}
        events = term("either", *sorted(every)) if len(every) > 1 else terms.name("".join(every))
        self._world.does("wait", events, None if deadline is None else {"until": deadline})
        self._end("waiting", summary)

    def run_out(self) -> NoReturn:
        if self._resting:
            self.details["ran_out"] = True
            self._wait("rests until an event comes", ())
        super().run_out()

    def begin_cancel(self) -> bool:
        answers = [_ABSENT, Answer("arrived", CANCEL)]
        cancelled = self._choices.choose(Question("cancel"), answers, CANCEL) != _ABSENT
        self.details["waited"] = cancelled
        return cancelled

    def end_cancel(self) -> None:
        self._choices.note_effect("the cancel is turned down", CANCEL)
        self._world.does("turn_down")

    @property
    def last_call(self) -> LastCall:
        return self._last_call

    async def call(
        self, operation: str, arguments: Any = None, key: Any = "", handles: Sequence[str] = ()
    ) -> None:
        question = Question("call", terms.name(operation), self._key(key))
        if question.identity not in self._noted:
            self._world.does("call", question.about, arguments, question.key)
            self._noted[question.identity] = self._call(operation, question)
        self._last_call = last = self._noted[question.identity]
        if last.result == "ok":
            self._set_origin("call", operation, _Origin(question.key))
        elif last.result not in handles:
            raise CallFailed("call_failed", f"{operation} is not handled")

    def _call(self, operation: str, question: Question) -> LastCall:
        self._calls += 1
        if self._calls > MAX_CALLS:
            raise SearchCut(f"Paths were followed through {MAX_CALLS} calls, the most for a pass.")
        declared = next(each for each in self._type.operations if each.name == operation)
        result, code = self._choices.choose(question, answers_to(declared), operation)
        if result == "retry":
            self._end("deferred", f"is deferred, to try {operation} again")
        if result == "failed":
            failure = term("failure", keyed(question.about, question.key))
            return LastCall(operation, result, self._world.unknown(failure))
        return LastCall(operation, result, code, code)

    def begin_failure(self) -> None:
        METER.get().depth = 0
        self._open_onces.clear()

    def _set_origin(self, kind: str, name: str, origin: _Origin) -> None:
        self._origins[kind, name] = origin
        # Reading each field now lists its possible values from this block on.
        for declared in self._fields_of(kind, name):
            self._read(kind, name, declared.name)

    def _fields_of(self, kind: str, name: str) -> Sequence[Field]:
        if kind == "event":
            return next((each.fields for each in self._type.events if each.name == name), ())
        return next((each.result for each in self._type.operations if each.name == name), ())

    def _read(self, kind: str, owner: str, name: str) -> Any:
        """A field of the event or operation `owner`, or None if nothing has given it one yet."""
        if (origin := self._origins.get((kind, owner))) is None:
            return None
        declared = next(each for each in self._fields_of(kind, owner) if each.name == name)
        value = term("result" if kind == "call" else "payload", owner, name)
        if origin.among:
            value = term("among", value, origin.among)
        if origin.once:
            declared = Field(name, declared.type, values=declared.values, optional=True)
            value = term("from_once", value, origin.once)
        return self._world.read(keyed(value, origin.key), declared, f"{owner}.{name}")

    def payload(self, event: str, name: str) -> Any:
        return self._read("event", event, name)

    def result(self, operation: str, name: str) -> Any:
        return self._read("call", operation, name)

    def begin_once(self, name: str, key: Any = "") -> bool:
        world = self._world
        question = Question("once", world.term_of(name), self._key(key))
        if question.identity not in self._noted and self._choices.whether(question):
            self._open_onces.append(question)
            return True
        self._noted[question.identity] = True
        # The pass that ran the block may have taken events and made calls, with any results.
        once = world.fresh(term("after_once", keyed(question.about, question.key))).term
        for kind, declared in (("event", self._type.events), ("call", self._type.operations)):
            for each in declared:
                if each.name in self._in_onces:
                    self._set_origin(kind, each.name, _Origin(once=once))
        if any(each.name in self._in_onces for each in self._type.operations):
            parts = ("operation", "result", "code", "error")
            self._last_call = LastCall(*(world.fresh(term("last_call", part)) for part in parts))
        return False

    def end_once(self, variables: dict[str, Any] | None = None) -> None:
        once, world = self._open_onces.pop(), self._world
        self._noted[once.identity] = True
        # The variables' names are left out, so that renaming one breaks no pin.
        kept = sorted(map(world.whole, (variables or {}).values()), key=lambda each: each.identity)
        world.does("once", once.about, {"values": term("list", *kept)} if kept else None, once.key)

    def kept(self, name: str, otherwise: Any) -> Unknown:
        return self._world.derived(self._world.fresh(term("kept", name)).term, otherwise)

    def first_value(self, name: str, value: Any, key: Any = "") -> Unknown:
        about, own_key = self._world.term_of(name), self._key(key)
        self._world.does("first_value", about, {"value": value}, own_key)
        return self._world.unknown(term("first_value", keyed(about, own_key)), in_stay=True)

    def remember(self, name: str, value: Any) -> None:
        self._choices.note_effect(f"remembers {self._world.term_of(name).words}", "")
        self._world.does("remember", self._world.term_of(name), {"value": value})
        # Inside a "once" block, an earlier pass may have stored its own value, which then stays.
        certain = not self._open_onces and isinstance(value, str | int | float | None)
        self._memory[name] = value if certain else self._world.fresh(term("newly_remembered", name))

    def recall(self, name: str, default: Any = None) -> Any:
        world = self._world
        if name not in self._memory:
            recalled = term("remembered", world.term_of(name))
        elif isinstance(value := self._memory[name], Unknown):
            recalled = value.term
        else:
            return default if value is None else value
        if default is not None:
            recalled = term("or_else", recalled, world.term_of(default))
        return world.derived(recalled, default)

    def progress(self, percent: Any, text: Any = "") -> None:
        self._choices.note_effect("shows progress", "")
        self._world.does("progress", values={"percent": percent, "text": text})

    def attach(self, reference: Any) -> None:
        self._choices.note_effect("attaches a reference", "")
        self._world.does("attach", self._world.whole(reference))

    def send(self, message: str, fields: Any = None) -> None:
        self._choices.note_effect(f"sends {message}", message)
        self._world.does("send", terms.name(message), fields)

    def spawn(self, type_name: str, key: Any, inputs: Any = None) -> None:
        self._choices.note_effect(f"spawns {type_name}", type_name)
        self._world.does("spawn", terms.name(type_name), inputs, self._world.whole(key))
        # A wait for children that has no key is open again once there are more children.
        self._noted.pop(Question("children").identity, None)
