"""The part of a long process's pass that makes outside calls, and retries them.

A call is made only if the stay has no result for it. `call_notes` says how results are kept.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NoReturn

import msgspec

from blocks.contract import Operation, TicketType
from blocks.renames import renamed
from handlers.record import (
    ARGUMENTS_CHANGED,
    KEY_CHANGED,
    MAX_MEMORY_BYTES,
    POSTPONED,
    Called,
    CallNote,
    Ending,
    Inputs,
    Port,
    Record,
    Reply,
)
from handlers.runtime import call_notes
from handlers.runtime.effects import EffectsPass
from handlers.runtime.errors import RunError
from handlers.runtime.memory import declared_part, key_text, note_name
from handlers.runtime.meter import METER, weigh
from handlers.runtime.passes import MAX_ARGUMENT_BYTES, MAX_DETAIL, MAX_NAME
from handlers.runtime.protocol import Handled, LastCall
from handlers.runtime.values import Key, date_plus, storable, to_date, to_json

MAX_CALLS = 25
MAX_RESULT_BYTES = MAX_MEMORY_BYTES
MAX_FREE_429S = 10
"""How often a call may be answered 429 before that uses up its retries. There is a limit so that a
service which never relents still leads to the handler's "failed" branch."""
IN_LINE_AT_MOST = timedelta(hours=1)
"""The defer of a ticket that waits in a line. The backend cuts it short when the turn comes."""


class CallFailed(RunError):
    """A call failed or gave a declared error, and its block has no branch for that."""


class CallingPass(EffectsPass):
    def __init__(
        self, inputs: Inputs, port: Port, defaults: Mapping[str, float], ticket_type: TicketType
    ) -> None:
        super().__init__(inputs, port, defaults, ticket_type)
        self._calls = 0
        self._attempted: dict[str, CallNote] = {}
        self._first_values: dict[str, Any] = {}
        self._reused: list[str] = []
        self._stopping_call = ""
        self._line = ""

    @abstractmethod
    def _pause(self, ending: Ending, until: datetime | None, *awaited: str) -> NoReturn: ...

    @property
    def last_call(self) -> LastCall:
        note = self._notes.get(self._latest_notes.get("call", ""))
        if not note:
            return LastCall()
        result, code = note["result"], note["code"]
        return LastCall(note["operation"], result, code, code if result == "error" else "")

    async def call(
        self,
        operation: str,
        arguments: dict[str, Any] | None = None,
        key: Key = "",
        handles: Sequence[Handled] = (),
    ) -> None:
        declared, name = self._operation(operation), note_name("call", operation, key)
        note: Any = self._notes.get(name) or {"operation": operation, "attempts": 0, "code": ""}
        if "result" in note:
            self._check_arguments(declared, name, note, arguments or {})
        else:
            if declared.changes and not note["attempts"]:
                self._check_no_twin(declared)
            if "retry_at" in note:
                self.wait_until(to_date(note["retry_at"]))
            note = await self._finish_call(declared, name, note, arguments or {}, key_text(key))
        self._latest_notes["call"] = name
        if note["result"] == "ok":
            self._latest_notes[note_name("call", operation)] = name
            self._secrets.learn(note["value"], declared.result)
        elif note["result"] not in handles:
            how = "gave the error" if note["result"] == "error" else "failed with"
            tries = f" after {note['attempts']} attempts" if note["attempts"] > 1 else ""
            detail = f": {note['detail']}" if note["detail"] else "."
            self._stopping_call = name
            raise CallFailed(note["code"], f'"{operation}" {how} {note["code"]}{tries}{detail}')

    def begin_failure(self) -> None:
        METER.get().depth = 0
        self._onces.clear()
        self._stopping_call = ""

    def _operation(self, name: str) -> Operation:
        return next(each for each in self._type.operations if each.name == name)

    def _check_arguments(
        self, operation: Operation, name: str, note: CallNote, arguments: dict[str, Any]
    ) -> None:
        """Make sure that a result is not used in silence for arguments that it was not given for.

        If an earlier pass has committed with the result, the handler has acted on it and must go
        the same way, so the record only warns. Otherwise the pass stops, and staff decide.
        """
        if "asked" not in note:  # An older release made the call.
            return
        plain = self._without_secrets(operation, arguments)
        if note["asked"] == call_notes.digest(plain):
            if note.get("unconfirmed"):
                self._notes.put(name, call_notes.accepted(note))
        elif note.get("unconfirmed"):
            self._stopping_call = name
            how = {"ok": "succeeded", "error": "gave an error"}.get(note["result"], "failed")
            shown = storable(msgspec.json.encode(plain).decode(), MAX_NAME)
            raise RunError(
                ARGUMENTS_CHANGED,
                f'"{operation.name}" {how} in an earlier pass, with other arguments than it has'
                f" now ({shown}). So it is not made again, and its result is not used.",
            )
        elif operation.name not in self._reused:
            self._reused.append(operation.name)

    def _check_no_twin(self, operation: Operation) -> None:
        """Stop before a new call if a failed pass made one that this pass has not come to.

        A key may be made of something that the failed pass lost, such as its memory. Every pass
        would then make the call anew, each under a key that the other system has not seen.
        """
        for name, note in self._notes.starting_with(call_notes.CALL).items():
            if note.get("unconfirmed") and note["operation"] == operation.name:
                self._stopping_call = name
                raise RunError(
                    KEY_CHANGED,
                    f'An earlier pass called "{operation.name}" with another key, and then failed.'
                    " It is not called with the new key, which could do the same thing twice.",
                )

    def _without_secrets(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        """Arguments as they are compared. A short secret could be guessed from a digest of it."""
        try:
            plain = to_json(arguments) if weigh(arguments) <= MAX_ARGUMENT_BYTES else None
        except RunError:
            plain = None  # No call was ever made with these.
        self._secrets.learn(plain, operation.arguments)
        hidden = self._secrets.hide_fields(plain, operation.arguments)
        return renamed(hidden, operation.arguments, first=True, flat=True)

    async def _finish_call(
        self, operation: Operation, name: str, before: Any, arguments: dict[str, Any], key: str
    ) -> Any:
        """Make the next attempt, and return the call's note if that gives it a result. Otherwise
        the pass ends here."""
        asked = call_notes.digest(self._without_secrets(operation, arguments))
        attempt = before["attempts"] + 1
        reply = await self._attempt_call(operation, arguments, key, attempt)
        if reply.postponed:
            if reply.code != POSTPONED:
                raise RunError(reply.code, f'"{operation.name}" was not tried: {reply.detail}')
            self._wait_for_turn(reply.line)
        note = {part: value for part, value in before.items() if part != "retry_at"}
        note |= {"attempts": attempt, "code": reply.code}
        if reply.line and note.get("throttled", 0) < MAX_FREE_429S:
            note |= {part: note.get(part, 0) + 1 for part in ("throttled", "excused")}
            self._keep(name, note)
            self._wait_for_turn(reply.line)
        if retry_at := self._retry_time(operation, reply, attempt - note.get("excused", 0)):
            self._keep(name, note | {"retry_at": retry_at.isoformat()})
            self._pause("deferred", retry_at)
        detail = self._secrets.hide(reply.detail)
        note |= {"result": reply.result, "value": reply.value, "detail": detail, "asked": asked}
        self._keep(name, note)
        return note

    async def _attempt_call(
        self, operation: Operation, arguments: dict[str, Any], key: str, attempt: int
    ) -> Reply:
        """Makes one attempt at a call, and adds it to the record."""
        if self._calls >= MAX_CALLS:
            # The answers so far are noted, so the next pass goes on from here.
            self._pause("deferred", self.now)
        self._notes.require_room()
        self._calls += 1
        plain = self._outgoing(arguments) if arguments else {}
        meter = METER.get()
        try:
            reply = await self._port.call(operation.name, plain, key)
        except Exception as error:
            reply = Reply("failed", None, "internal_error", f"{type(error).__name__}: {error}")
        meter.clock = None
        reply = self._fit_to_keep(operation, reply)
        self._steps.append(Called(operation.name, reply, plain, attempt))
        return reply

    def _fit_to_keep(self, operation: Operation, reply: Reply) -> Reply:
        """The reply with only its declared fields, and no secret in its detail. Nothing here may
        raise, or the call would have been made and not noted."""
        ok = reply.result == "ok"
        try:
            value = declared_part(reply.value, operation.result) if ok else None
        except RunError as error:
            return Reply("failed", None, "bad_answer", error.message, permanent=True)
        self._secrets.learn(value, operation.result)
        if len(msgspec.json.encode(value)) > MAX_RESULT_BYTES:
            detail = f"Its declared fields may take {MAX_RESULT_BYTES:,} bytes."
            return Reply("failed", None, "result_too_large", detail, permanent=True)
        code = "" if ok else storable(reply.code or reply.result, MAX_NAME)
        detail = storable(self._secrets.hide(reply.detail), MAX_DETAIL)
        return msgspec.structs.replace(reply, value=value, code=code, detail=detail)

    def _retry_time(self, operation: Operation, reply: Reply, failures: int) -> datetime | None:
        """When to make the next attempt, or None if there is to be none."""
        if reply.result != "failed" or reply.permanent or failures > len(operation.retries):
            return None
        wait = operation.retries[failures - 1]
        seconds = (self.setting(wait) if isinstance(wait, str) else wait) * (1 + reply.jitter)
        seconds = reply.elapsed + max(0, seconds, reply.retry_after or 0)
        return date_plus(self.now, seconds) or self.now

    def _keep(self, name: str, note: Any) -> None:
        self._attempted[name] = note
        self._first_values = self._notes.starting_with(call_notes.FIRST_VALUE)
        self._notes.put(name, note, past_limit=True)

    def _wait_for_turn(self, line: str) -> NoReturn:
        """End the pass, to wait in a line or, with none, for the next pass."""
        self._line = line
        self._pause("deferred", self.now + IN_LINE_AT_MOST if line else self.now)

    def record(
        self, ending: Ending, due_at: datetime | None = None, error: RunError | None = None
    ) -> Record:
        record = super().record(ending, due_at, error)
        record.line, record.reused, record.call = self._line, self._reused, self._stopping_call
        if ending != "moved":  # A move clears the stay's notes.
            record.calls, record.first_values = self._attempted, self._first_values
        return record
