"""All that generated Python may use on `ticket`, its one argument.

Two families of classes implement it, and mypy holds each of them to it:

- `Pass` and `LongPass` make a real pass, on a worker or in a trial or a replay.
- `SymbolicPass` and `SymbolicLongPass`, in `handlers.simulation.scenarios`, list the scenarios.
  There a value from outside is a stand-in for any value, so most values here are typed `Any`.

A method for a new block belongs here. If it can be made of the other methods, give it a body, and
both families inherit it:

    def snooze(self, hours: Any) -> NoReturn:
        self.defer(hours * 3600)

Such a body may compare a value, test it, and use `+ - * /` on it. For anything else, such as
formatting, it calls `compute`. Only a method that asks the outside world something new, or has a
new kind of effect, is abstract here and written once in each family.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, NoReturn, Protocol, TypeVar

from handlers.runtime.variables import Groups, Variables

Method = TypeVar("Method", bound=Callable[..., Any])
Unit = Literal["days", "hours", "minutes"]
Part = Literal["name", "mail"]
Handled = Literal["error", "failed"]

READING: set[str] = set()
"""The names of the methods that are marked `only_reads`."""
TELLING: set[str] = set()
"""The names of the methods that are marked `only_tells`."""


def only_reads(method: Method) -> Method:
    """Marks a method that returns a value and changes nothing. See `only_tells`."""
    READING.add(method.__name__)
    return method


def only_tells(method: Method) -> Method:
    """Marks a method that only writes the pass's reason or log.

    A replay knows that two versions decide alike if they differ only in such calls, and in the
    `only_reads` calls among their arguments. Leaving a mark out is safe: a replay then runs both
    versions further, and may report "unknown" where it could have reported no change.
    """
    TELLING.add(method.__name__)
    return method


class LastCall(NamedTuple):
    """How the pass's latest outside call ended. Before the first call, every part is empty."""

    operation: str | Any = ""
    result: str | Any = ""
    """One of "ok", "error" and "failed"."""
    code: str | Any = ""
    """The code of the declared error or of the failure."""
    error: str | Any = ""
    """The code again if it is a declared error, and otherwise empty."""


class PassProtocol(Protocol):
    """What any handler may use. A method that ends the pass does not return."""

    now: Any
    """The backend's clock at the claim. It stands still during the pass."""
    refusal: Any
    """The code with which the latest action was refused, or empty if it was not refused."""

    @property
    @abstractmethod
    def random(self) -> Any:
        """The pass's source of chance, which gives the same numbers again in a replay."""

    @only_reads
    @abstractmethod
    def field(self, path: str) -> Any:
        """The value of a context field, named by its dotted path."""

    @only_reads
    @abstractmethod
    def date(self, path: str) -> Any:
        """A context field as a `datetime`, or None if the field is missing or invalid."""

    @only_reads
    @abstractmethod
    def money(self, path: str) -> Any:
        """A context field as `Money`, or None if the field is null."""

    @only_reads
    @abstractmethod
    def setting(self, name: str) -> Any:
        """The number that one of the ticket type's settings holds."""

    @abstractmethod
    def entered_plus(self, seconds: Any) -> Any:
        """The time at which the ticket entered its status, plus some seconds."""

    @abstractmethod
    def is_due(self, time: Any) -> bool:
        """Whether a time has come. A missing or invalid time never comes."""

    @only_reads
    @abstractmethod
    def working_after(self, amount: Any, unit: Unit, time: Any, calendar: str) -> Any:
        """The time so many working "days", "hours" or "minutes" later. A missing one gives None."""

    @only_reads
    @abstractmethod
    def is_working_time(self, time: Any, calendar: str) -> bool:
        """Whether a time is in a calendar's working hours. A missing or invalid time is not."""

    @abstractmethod
    def compute(self, name: str, function: Callable[..., Any], *values: Any) -> Any:
        """`function(*values)`, for a function with no effects that a method's body needs.

        If a scenario does not know one of the values, it calls the result `name(values)` and does
        not run the function. Pinned examples store `name`, so it must never change.
        """

    @only_tells
    @abstractmethod
    def reason(self, text: str) -> None:
        """Sets what the pass says that it means to do. The latest reason is recorded."""

    @only_tells
    @abstractmethod
    def log(self, value: object) -> None:
        """Adds a line to the log in the pass's record."""

    @abstractmethod
    async def attempt(self, action: str, arguments: dict[str, Any] | None = None) -> None:
        """Calls an action. Returns if it is refused, or succeeds without moving the ticket."""

    @abstractmethod
    async def require(self, action: str, arguments: dict[str, Any] | None = None) -> None:
        """Calls an action, as `attempt` does, except that a refusal ends the pass in an error."""

    @abstractmethod
    def defer(self, seconds: Any) -> NoReturn:
        """Ends the pass. The ticket is due again after this many seconds."""

    @abstractmethod
    def defer_until(self, time: Any) -> NoReturn:
        """Ends the pass. The ticket is due again at this time."""


class LongPassProtocol(PassProtocol, Protocol):
    """What a handler with the blocks of long processes may use as well.

    A `key` tells apart the uses of one event, operation or name in a stay: each key has a result
    of its own. docs/long-processes.md has the rules as authors see them.
    """

    _variables: Variables
    arrived: str
    """The event that ended the latest `wait_for`, or empty if its deadline did."""

    @property
    @abstractmethod
    def last_call(self) -> LastCall:
        """How the latest outside call ended."""

    @abstractmethod
    def wait_until(self, time: Any) -> None:
        """Returns if the time has come, and otherwise defers the ticket until then."""

    @abstractmethod
    def wait_for(self, *events: str, key: Any = "", deadline: Any = None) -> bool:
        """Returns True if one of the events has arrived, or else False if the deadline has come.
        Until either happens, it ends the pass as `waiting`."""

    @abstractmethod
    def take(self, event: str, *, key: Any = "") -> bool:
        """Takes an event from the inbox without waiting. Returns whether this stay has taken it."""

    @only_reads
    @abstractmethod
    def payload(self, event: str, name: str) -> Any:
        """A field of the latest event of this name that was taken, or None if none was."""

    @abstractmethod
    def wait_for_children(self, *, key: Any = "", deadline: Any = None) -> bool:
        """Returns True if all children have ended, or else False if the deadline has come.
        Until either happens, it ends the pass as `waiting`."""

    @abstractmethod
    async def call(
        self,
        operation: str,
        arguments: dict[str, Any] | None = None,
        *,
        key: Any = "",
        handles: Sequence[Handled] = (),
    ) -> None:
        """Makes an outside call, and defers the ticket for each retry.

        Returns once the call has succeeded, or has a result that is in `handles`: "error" or
        "failed". Any other result raises `CallFailed`.
        """

    @only_reads
    @abstractmethod
    def result(self, operation: str, name: str) -> Any:
        """A field of the operation's latest successful answer, or None if there is none."""

    @abstractmethod
    def begin_failure(self) -> None:
        """Starts "on failure". The failure has left every function and "once" around the call."""

    @abstractmethod
    def begin_cancel(self) -> bool:
        """Whether a cancel is in the inbox, and so "on cancel" must run."""

    @abstractmethod
    def end_cancel(self) -> None:
        """Turns the cancel down, since "on cancel" has run to its end without moving the ticket."""

    @abstractmethod
    def begin_once(self, name: str, *, key: Any = "") -> bool:
        """Whether a "once" block must run, because no pass of this stay has finished it."""

    @abstractmethod
    def end_once(self, variables: dict[str, Any] | None = None) -> None:
        """Finishes the innermost "once" block, and keeps the variables that it set."""

    @abstractmethod
    def kept(self, name: str, otherwise: Any) -> Any:
        """A variable that was kept by the "once" block that the pass has just skipped.

        The result is `otherwise` if the version that ran the block did not keep this variable.
        """

    def group_variables(self, using: Any, renamed: dict[str, str], groups: Groups) -> None:
        """Declares groups of the variables that the function `using` mentions. `renamed` has the
        author's name for each Python name that differs from it."""
        self._variables = Variables(using, renamed, groups)

    def values_of(self, group: str) -> dict[str, Any]:
        """The variables of a group, for `end_once`."""
        return self._variables.values(group)

    def restore(self, group: str) -> None:
        """Sets each variable of a group to what `kept` gives for it."""
        self._variables.restore(group, self.kept)

    @abstractmethod
    def first_value(self, name: str, value: Any, *, key: Any = "") -> Any:
        """The value that was given under this name when a pass of this stay first got here."""

    @abstractmethod
    def remember(self, name: str, value: Any) -> None:
        """Stores a value in the ticket's memory. None forgets the name."""

    @only_reads
    @abstractmethod
    def recall(self, name: str, *, default: Any = None) -> Any:
        """A value from the ticket's memory, or `default` if the name holds nothing."""

    @abstractmethod
    def progress(self, percent: Any, *, text: Any = "") -> None:
        """Sets the percentage and the line of text that the ticket shows."""

    @abstractmethod
    def attach(self, reference: Any) -> None:
        """Gives the ticket a reference, by which it is found once the pass's effects commit."""

    @abstractmethod
    def send(self, message: str, fields: dict[str, Any] | None = None) -> None:
        """Queues a webhook or a mail, which is delivered once the pass's effects commit."""

    @abstractmethod
    def spawn(self, type_name: str, key: Any, inputs: dict[str, Any] | None = None) -> None:
        """Queues a child ticket. A parent has at most one child for each type and key."""

    @abstractmethod
    def offer(self, group: Any) -> None:
        """Offers the task to a group or a list of groups, unless this stay has done just that."""

    @abstractmethod
    def assign(self, person: Any) -> None:
        """Gives the task to the user of this name, unless this stay has done just that."""

    @abstractmethod
    def set_due(self, time: Any) -> None:
        """Sets the task's due time, unless this stay has done just that."""

    @abstractmethod
    def remind(self, time: Any, *, text: Any = None, key: Any = "") -> None:
        """Has the task's people mailed if the time has come, and otherwise is due by then."""

    @abstractmethod
    def escalate(self, time: Any, *, group: Any = None, person: Any = None, key: Any = "") -> None:
        """Gives the task to others if the time has come, and otherwise is due by then."""

    @abstractmethod
    def wait_for_people(self) -> NoReturn:
        """Ends the pass as `waiting`, until the soonest time that it found not to have come."""

    @abstractmethod
    def assignee(self, part: Part) -> Any:
        """The "name" or "mail" of whoever has the task. After an assignment or an escalation it
        defers by no time, so that the next pass reads what came of that."""

    @only_reads
    @abstractmethod
    def made_by(self, step: str, part: Part) -> Any:
        """The "name" or "mail" of the user who last made a step."""

    @abstractmethod
    def task_link(self) -> Any:
        """The address of the ticket's page in the inbox."""
