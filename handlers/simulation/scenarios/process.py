"""`SymbolicLongPass`: the blocks of long processes, when nothing outside is known yet.

It stands for any pass of a stay. Whether a call is answered now or was noted by an earlier pass,
the same blocks follow, so both are one scenario.
"""

from collections.abc import Collection, Sequence
from typing import Any, NoReturn

from blocks.contract import CANCEL, Field, TicketType
from codegen.diagnostics import printable
from handlers.record import CHILDREN
from handlers.runtime.meter import METER
from handlers.runtime.process import MAX_CALLS, CallFailed
from handlers.runtime.protocol import LastCall, LongPassProtocol
from handlers.simulation.scenarios.choices import Cut
from handlers.simulation.scenarios.passes import SymbolicPass
from handlers.simulation.scenarios.unknowns import Unknown, World

RETRY, FAILED, ERROR = "retry", "failed", "error "
ARRIVED, NOT_YET = "arrived ", "not yet"
KEYED = " (key "
_SOME_ONCE = "(once)"


class SymbolicLongPass(SymbolicPass, LongPassProtocol):
    def __init__(
        self, world: World, ticket_type: TicketType, status: str, in_onces: Collection[str]
    ) -> None:
        """`in_onces` has the events and operations that a skipped once may have answered."""
        super().__init__(world, ticket_type, status)
        self._in_onces = in_onces
        self._resting = any(each.resting for each in ticket_type.statuses if each.name == status)
        self.arrived = ""
        self._last_call = LastCall()
        self._noted: dict[tuple[str, str], Any] = {}
        self._latest: dict[tuple[str, str], str] = {}
        """For each event and operation, the key of the one whose fields are read."""
        self._absent: dict[tuple[str, str], str] = {}
        self._memory: dict[str, Any] = {}
        self._onces: list[str] = []
        self._calls = 0

    def _keyed(self, key: Any) -> str:
        if isinstance(key, float) and key.is_integer():
            key = int(key)
        return "" if type(key) is str and not key else f"{KEYED}{self._world.words(key)})"

    def wait_until(self, time: Any) -> None:
        if not self.is_due(time):
            self.defer_until(time)

    def wait_for(self, *events: str, key: Any = "", deadline: Any = None) -> bool:
        keyed, names = self._keyed(key), " or ".join(sorted(events))
        note = ("event", names + keyed)
        if note not in self._noted:
            there = () if note in self._absent else events
            options = {ARRIVED + each: f"{each}{keyed} has arrived" for each in there}
            neither = f"neither {' nor '.join(events)}{keyed} has arrived"
            options[NOT_YET] = neither if len(events) > 1 else f"{names}{keyed} has not arrived"
            answer = self._choices.choose("event", f"event {names}{keyed}", options, names)
            if answer == NOT_YET:
                self._time_out(deadline, names, *events)
            self._noted[note] = answer.removeprefix(ARRIVED) if answer != NOT_YET else ""
        # A wait for either of two events takes one of its own, with its own payload.
        among = f" (of {names})" * (len(events) > 1)
        self.arrived = self._took(self._noted[note], among + keyed)
        return bool(self.arrived)

    def take(self, event: str, key: Any = "") -> bool:
        name = event + (keyed := self._keyed(key))
        note = ("event", name)
        if note not in self._noted and note not in self._absent:
            options = {ARRIVED + event: f"{name} has arrived", NOT_YET: f"{name} has not arrived"}
            if self._choices.choose("event", f"event {name}", options, event) == NOT_YET:
                self._absent[note] = event
            else:
                self._noted[note] = event
        return bool(self._took(self._noted.get(note, ""), keyed))

    def _took(self, event: str, keyed: str) -> str:
        if event:
            self.notes["waited"] = True
            self._answered("event", event, keyed)
        return event

    def wait_for_children(self, key: Any = "", deadline: Any = None) -> bool:
        keyed = self._keyed(key)
        if (note := ("children", keyed)) not in self._noted:
            yes, no = f"all children have ended{keyed}", f"some children are open{keyed}"
            if not (ended := self._choices.whether("children", yes, no)):
                self._time_out(deadline, "its children", CHILDREN)
            self._noted[note] = ended
            self.notes["waited"] = self.notes.get("waited") or ended
        return self._noted[note]

    def _time_out(self, deadline: Any, what: str, *awaited: str) -> None:
        """Returns only if the deadline has come."""
        if deadline is None:
            self._wait(f"waits for {what}, with no deadline", awaited, endless=True)
        if not self.is_due(deadline, noted=True):
            self._wait(f"waits for {what} until {self._world.words(deadline)}", awaited)

    def _wait(self, summary: str, awaited: Sequence[str], endless: bool = False) -> NoReturn:
        every = list(dict.fromkeys((*self._absent.values(), *awaited)))
        self.notes |= {"awaiting": every, "endless": endless}
        self._end("waiting", summary)

    def run_out(self) -> NoReturn:
        if self._resting:
            self._wait("rests until an event comes", (), endless=True)
        super().run_out()

    def begin_cancel(self) -> bool:
        options = {NOT_YET: "", ARRIVED + CANCEL: "a cancel has arrived"}
        cancelled = self._choices.choose("event", "on cancel", options, CANCEL) != NOT_YET
        self.notes["waited"] = cancelled
        return cancelled

    def end_cancel(self) -> None:
        self._choices.does("the cancel is turned down", CANCEL)

    @property
    def last_call(self) -> LastCall:
        return self._last_call

    async def call(
        self, operation: str, arguments: Any = None, key: Any = "", handles: Sequence[str] = ()
    ) -> None:
        name = operation + (keyed := self._keyed(key))
        if (note := ("call", name)) not in self._noted:
            self._noted[note] = self._call(operation, name)
        self._last_call = last = self._noted[note]
        if last.result == "ok":
            self._answered("call", operation, keyed)
        elif last.result not in handles:
            raise CallFailed("call_failed", f"{operation} is not handled")

    def _call(self, operation: str, name: str) -> LastCall:
        self._calls += 1
        if self._calls > MAX_CALLS:
            raise Cut(f"Paths were followed through {MAX_CALLS} calls, the most for a pass.")
        declared = next(each for each in self._type.operations if each.name == operation)
        options = {"ok": f"{name} answers"}
        options |= {ERROR + code: f"{name} gives the error {code}" for code in declared.errors}
        if declared.retries:
            options[RETRY] = f"{name} fails, with a retry left"
        options[FAILED] = f"{name} fails for good"
        answer = self._choices.choose("call", f"call {name}", options, operation)
        if answer == RETRY:
            self._end("deferred", f"is deferred, to try {operation} again")
        if answer == FAILED:
            return LastCall(operation, FAILED, self._world.unknown(f"the failure of {name}"))
        if answer == "ok":
            return LastCall(operation, "ok")
        code = answer.removeprefix(ERROR)
        return LastCall(operation, "error", code, code)

    def begin_failure(self) -> None:
        METER.get().depth = 0
        self._onces.clear()

    def _answered(self, kind: str, name: str, keyed: str) -> None:
        self._latest[kind, name] = keyed
        for declared in self._fields_of(kind, name):
            self._read(kind, name, declared.name)

    def _fields_of(self, kind: str, name: str) -> Sequence[Field]:
        if kind == "event":
            return next((each.fields for each in self._type.events if each.name == name), ())
        return next((each.result for each in self._type.operations if each.name == name), ())

    def _read(self, kind: str, owner: str, name: str) -> Any:
        if (keyed := self._latest.get((kind, owner))) is None:
            return None
        declared = next(each for each in self._fields_of(kind, owner) if each.name == name)
        if keyed.startswith(_SOME_ONCE):
            declared = Field(name, declared.type, values=declared.values, optional=True)
            keyed = keyed.removeprefix(_SOME_ONCE)
        shown = f"{owner}.{name}"
        # The context may have a field of the same name, which is another value.
        source = "answer" if kind == "call" else kind
        return self._world.read(f"{source} {shown}{keyed}", declared, shown)

    def payload(self, event: str, name: str) -> Any:
        return self._read("event", event, name)

    def result(self, operation: str, name: str) -> Any:
        return self._read("call", operation, name)

    def begin_once(self, name: str, key: Any = "") -> bool:
        once = f"once {self._world.words(name)}{self._keyed(key)}"
        if ("once", once) not in self._noted and self._choices.whether(
            "once", f"{once} has not run", f"{once} has run before"
        ):
            self._onces.append(once)
            return True
        self._noted["once", once] = True
        after = f"{_SOME_ONCE} {self._world.fresh(f'after {once}').words}"
        for kind, declared in (("event", self._type.events), ("call", self._type.operations)):
            for each in declared:
                if each.name in self._in_onces:
                    self._answered(kind, each.name, after)
        if any(each.name in self._in_onces for each in self._type.operations):
            parts = (self._world.fresh(f"the last call's {part}") for part in LastCall._fields)
            self._last_call = LastCall(*parts)
        return False

    def end_once(self, variables: dict[str, Any] | None = None) -> None:
        self._noted["once", self._onces.pop()] = True

    def kept(self, name: str, otherwise: Any) -> Unknown:
        return self._world.derived(
            self._world.fresh(f"the kept {printable(name)}").words, otherwise
        )

    def first_value(self, name: str, value: Any, key: Any = "") -> Unknown:
        words = f"first value {self._world.words(name)}{self._keyed(key)}"
        return self._world.unknown(words, in_stay=True)

    def remember(self, name: str, value: Any) -> None:
        self._choices.does(f"remembers {self._world.words(name)}", "")
        # In a once, an earlier pass may have done it, and then this one does not.
        simple = not self._onces and isinstance(value, str | int | float | None)
        self._memory[name] = value if simple else self._world.fresh(f"the new {printable(name)}")

    def recall(self, name: str, default: Any = None) -> Any:
        world = self._world
        if name not in self._memory:
            words = f"the remembered {world.words(name)}"
        elif isinstance(value := self._memory[name], Unknown):
            words = value.words
        else:
            return default if value is None else value
        otherwise = "" if default is None else f" (or else {world.words(default)})"
        return world.derived(words + otherwise, default)

    def progress(self, percent: Any, text: Any = "") -> None:
        self._choices.does("shows progress", "")

    def send(self, message: str, fields: Any = None) -> None:
        self._choices.does(f"sends {message}", message)

    def spawn(self, type_name: str, key: Any, inputs: Any = None) -> None:
        self._choices.does(f"spawns {type_name}", type_name)
        self._noted.pop(("children", ""), None)
