"""`Pass`: the `ticket` of a real pass. `protocol` says what each of its public methods does."""

from collections.abc import Awaitable, Callable, Mapping
from copy import deepcopy
from datetime import datetime
from random import Random
from typing import Any, NoReturn

import msgspec

from blocks.contract import DEFERRED_RECHECK
from handlers.record import Acted, Answer, CheckedDeadline, Ending, Inputs, Port, Record, Step
from handlers.runtime import calendars
from handlers.runtime.errors import RunError
from handlers.runtime.meter import METER, charged, spend, weigh
from handlers.runtime.ops import text_of
from handlers.runtime.protocol import PassProtocol, Unit
from handlers.runtime.values import (
    LATEST,
    Date,
    Money,
    date_plus,
    storable,
    to_date,
    to_json,
    to_money,
    to_seconds,
)

# These limits keep a pass's record small, so that a full batch of records fits in one request.
MAX_ACTIONS = 25
MAX_DEADLINES = 100
MAX_ARGUMENT_BYTES = 8192
MAX_LOG_LINES = 50
MAX_LOG_CHARACTERS = 4000
MAX_NAME = 200
MAX_DETAIL = 300
MAX_ERROR = 600

_LOG_CUT = "(the rest of the log was dropped)"
MISSING = object()
"""What `_find` gives for a path that the context lacks, as opposed to one that is null."""


class PassEnded(BaseException):
    """Raised to stop the handler, however deep in its functions, once the pass has an ending."""

    def __init__(self, ending: Ending, due_at: datetime | None = None) -> None:
        self.ending = ending
        self.due_at = due_at


class Pass(PassProtocol):
    """The `ticket` of `async def handle(ticket: Pass)`: one run of a handler on one ticket.

    It reads `inputs`, acts through `port`, and gathers the record of what happened. A worker makes
    it. docs/python-api.md lists what a handler may use.
    """

    now: Date
    refusal: str | Any

    def __init__(self, inputs: Inputs, port: Port, defaults: Mapping[str, float]) -> None:
        self.now = inputs.now
        self.refusal = ""
        self._inputs = inputs
        self._port = port
        self._defaults = defaults
        self._reason = ""
        self._steps: list[Step] = []
        self._actions = 0
        self._deadlines = 0
        self._argument_bytes = 0
        self._log: list[str] = []
        self._log_room = MAX_LOG_CHARACTERS
        self._random: Random | None = None

    def _find(self, path: str) -> Any:
        value: Any = self._inputs.context
        for name in path.split("."):
            if not isinstance(value, dict):
                return None if value is None else MISSING
            value = value.get(name, MISSING)
        return value

    def field(self, path: str) -> Any:
        value = self._find(path)
        if value is MISSING:
            raise RunError("bad_context", f"The context has no {path}.")
        if isinstance(value, list | dict):
            # The inputs are recorded after the pass, so a handler changes only its own copy.
            spend(weigh(value) // 16)
            return deepcopy(value)
        return value

    def date(self, path: str) -> Date:
        return to_date(self._find(path))

    def money(self, path: str) -> Money | Any:
        value = self.field(path)
        money = to_money(value)
        if money is None and value is not None:
            raise RunError("bad_context", f"In the context, {path} is not money.")
        return money

    def setting(self, name: str) -> float:
        value = self._inputs.settings.get(name)
        if value is None:
            value = self._defaults[name]
        # A setting travels as a float, but an author who prints 3 does not expect 3.0.
        return int(value) if value % 1 == 0 else value

    @property
    def random(self) -> Random:
        if self._random is None:
            self._random = Random(self._inputs.seed)
        return self._random

    @property
    def has_used_chance(self) -> bool:
        """Whether another seed could have sent it another way. Generated Python never asks."""
        return self._random is not None

    def entered_plus(self, seconds: float) -> Date:
        return date_plus(self._find("ticket.status_entered_at"), max(to_seconds(seconds), 0))

    def is_due(self, time: datetime | None) -> bool:
        if self._deadlines >= MAX_DEADLINES:
            raise RunError("too_many_steps", f"A pass may check {MAX_DEADLINES} deadlines at most.")
        self._deadlines += 1
        at = to_date(time)
        due = at is not None and at <= self.now
        self._steps.append(CheckedDeadline(at, due))
        return due

    def working_after(
        self, amount: float, unit: Unit, time: datetime | None, calendar: str
    ) -> Date:
        return self._in_calendar(calendar, calendars.working_after, amount, unit, time)

    def is_working_time(self, time: datetime | None, calendar: str) -> bool:
        return self._in_calendar(calendar, calendars.is_working_time, time)

    def _in_calendar(self, name: str, function: Callable[..., Any], *values: Any) -> Any:
        if (timetable := self._inputs.calendars.get(name)) is None:
            raise RunError("bad_calendar", f"The pass was not given the calendar {name}.")
        return function(timetable, *values)

    def compute(self, name: str, function: Callable[..., Any], *values: Any) -> Any:
        return charged(function(*values))

    def reason(self, text: str) -> None:
        self._reason = text

    def log(self, value: object) -> None:
        line = text_of(value)
        if self._log_room > 0 and len(self._log) < MAX_LOG_LINES:
            self._log.append(storable(line, max(self._log_room, 80)))
            self._log_room -= len(line)
        elif self._log[-1] is not _LOG_CUT:
            self._log.append(_LOG_CUT)

    async def attempt(self, action: str, arguments: dict[str, Any] | None = None) -> None:
        if self._actions >= MAX_ACTIONS:
            raise RunError("too_many_actions", f"A pass may call {MAX_ACTIONS} actions at most.")
        arguments = self._outgoing(arguments) if arguments else {}
        self._actions += 1
        meter = METER.get()
        try:
            answer = await self._act(action, arguments)
        except Exception as error:
            answer = Answer("error", "internal_error", f"{type(error).__name__}: {error}")
        meter.clock = None  # Other passes ran during the await, and their time is not this one's.
        if answer.code or answer.detail:
            code, detail = storable(answer.code, MAX_NAME), storable(answer.detail, MAX_DETAIL)
            answer = Answer(answer.result, code, detail, answer.moved_to)
        self._steps.append(Acted(action, answer, arguments))

        self.refusal = (answer.code or "refused") if answer.result == "refused" else ""
        if answer.result == "stale":
            raise PassEnded("stale")
        if answer.result == "error":
            code = answer.code or "error"
            raise RunError(code, f'"{action}" failed: {answer.detail or code}')
        if answer.result == "ok" and answer.moved_to:
            raise PassEnded("moved")

    def _act(self, action: str, arguments: dict[str, Any]) -> Awaitable[Answer]:
        return self._port.act(action, arguments)

    async def require(self, action: str, arguments: dict[str, Any] | None = None) -> None:
        await self.attempt(action, arguments)
        if self.refusal:
            raise RunError(self.refusal, f'"{action}" was refused: {self.refusal}.')

    def _outgoing(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments of an action or a call as plain JSON, charged to the pass's limit."""
        if weigh(arguments) <= MAX_ARGUMENT_BYTES:
            plain = to_json(arguments)
            self._argument_bytes += len(msgspec.json.encode(plain))
            if self._argument_bytes <= MAX_ARGUMENT_BYTES:
                return plain
        message = f"The arguments of a pass's actions may take {MAX_ARGUMENT_BYTES:,} bytes in all."
        raise RunError("too_large", message)

    def defer(self, seconds: float) -> NoReturn:
        raise PassEnded("deferred", date_plus(self.now, max(to_seconds(seconds), 0)))

    def defer_until(self, time: datetime | None) -> NoReturn:
        at = to_date(time)
        raise PassEnded("deferred", at and max(at, self.now))

    def run_out(self) -> Record:
        """The record of a pass whose handler ran off its end. Generated Python never calls this."""
        return self.record("deferred")

    def record(
        self, ending: Ending, due_at: datetime | None = None, error: RunError | None = None
    ) -> Record:
        """The record of the finished pass. Generated Python never calls this.

        If a deferred or failed pass has no `due_at`, its ticket is due after the recheck setting.
        """
        if due_at is None and ending in ("deferred", "processing_error"):
            seconds = self._inputs.settings.get(DEFERRED_RECHECK.name)
            if not isinstance(seconds, int | float) or seconds != seconds:
                seconds = DEFERRED_RECHECK.default
            due_at = date_plus(self.now, max(seconds, 0)) or LATEST
        reason = storable(self._reason, MAX_NAME)
        record = Record(ending, reason, self._steps, due_at, log=self._log)
        if error:
            record.error_code = storable(error.code, MAX_NAME)
            record.error = storable(error.message, MAX_ERROR)
            record.block = storable(error.block, MAX_NAME)
        return record
