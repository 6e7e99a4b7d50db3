"""Claim a batch of tickets, make a pass on each, and report."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta

from msgspec.structs import replace

from blocks.contract import DEFERRED_RECHECK, Operation
from handlers import runtime, tracing, wire
from handlers.outside.calls import Allowance, Caller
from handlers.outside.gates import Window
from handlers.record import Answer, Inputs, Record
from handlers.timetables import Timetable, editions
from handlers.worker import versions
from handlers.worker.api import ApiError, HandlerApi
from handlers.worker.bundling import Bundler, Unsendable, pack
from handlers.worker.logs import log_pass, one_line
from handlers.worker.port import CallContext, WorkerPort
from handlers.worker.sending import Sender
from handlers.worker.turns import BatchTurns

logger = logging.getLogger("usher.worker")

KEPT_VERSIONS = 256
"""How many compiled handlers a process keeps. The least recently used one goes first."""
CALLING_SHARE = 0.8
"""The share of a lease that outside calls may take. The rest is for acting and reporting."""
ACTING_SHARE = 0.9
"""The share after which a pass that has made a call goes straight to its report."""


@dataclass(frozen=True)
class _Failure:
    """Why a pass could not be made, or its record could not be sent."""

    code: str
    message: str

    def record(self, claim: wire.Claim) -> Record:
        """The record of a pass that ended in this failure, due again after the usual wait."""
        wait = claim.settings.get(DEFERRED_RECHECK.name, DEFERRED_RECHECK.default)
        return Record(
            "processing_error",
            due_at=claim.now + timedelta(seconds=max(0, wait)),
            error_code=self.code,
            error=one_line(self.message),
        )


@dataclass(frozen=True)
class _Version:
    """A published version, ready to run: its handler, or why it has none, and its operations."""

    handler: runtime.Handler | _Failure
    operations: dict[str, Operation] = field(default_factory=dict)
    installation: str = ""
    calendars: dict[str, Timetable] = field(default_factory=dict)
    """Those that it reads, in the editions of one claim."""


class Runner:
    """Claims and runs batches. It keeps compiled handlers, so make one for each process."""

    def __init__(self, api: HandlerApi, worker_name: str, caller: Caller | None = None) -> None:
        self._api = api
        self._name = worker_name
        self._versions: dict[tuple[int, str], _Version] = {}
        self._editions: dict[int, Timetable] = {}
        self._caller = caller or Caller()
        self.running: Counter[str] = Counter()
        """For each queue, the number of passes that have begun and not ended."""

    async def run_batch(
        self,
        queue: str,
        on_claim: Callable[[wire.Claim], None] = lambda claim: None,
        on_call: Callable[[], None] = lambda: None,
        limit: int = wire.MAX_BATCH,
    ) -> bool:
        """Run one batch, and say whether more tickets may be due.

        It raises `ApiError` when the claim fails. `on_claim` is called before the passes begin,
        and `on_call` before each outside call.
        """
        asked_at = asyncio.get_running_loop().time()  # The lease begins no sooner.
        began = time.time()  # Tests freeze this clock, which makes their retry times exact.
        claim = await self._api.claim(wire.ClaimRequest(queue, limit, wire.RELEASE))
        on_claim(claim)
        if claim.tickets:
            version = await self._with_calendars(await self._version(claim), claim)
            window = Window(asked_at, asked_at + claim.lease_seconds * CALLING_SHARE)
            async with self._caller.in_use(), asyncio.TaskGroup() as tasks:
                outside = CallContext(
                    self._caller,
                    version.operations,
                    version.installation,
                    Allowance(window, BatchTurns(self._api, claim, tasks)),
                    asked_at + claim.lease_seconds * ACTING_SHARE,
                    on_call,
                    # Bounded, since the wall clock may be set forward or back meanwhile.
                    lambda: min(max(time.time() - began, 0), claim.lease_seconds),
                )
                batch = _Batch(self._api, self._name, claim, version, outside, tasks)
                for ticket in claim.tickets:
                    self.running[queue] += 1
                    tasks.create_task(self._make_counted_pass(queue, batch, ticket))
        return claim.more

    async def _make_counted_pass(self, queue: str, batch: "_Batch", ticket: wire.Leased) -> None:
        try:
            await (batch.make_traced_pass if tracing.ON else batch.make_pass)(ticket)
        finally:
            self.running[queue] -= 1

    async def _version(self, claim: wire.Claim) -> _Version:
        """The version that a claim names, fetched and compiled unless it is kept."""
        key = (claim.version, claim.contract)
        version = self._versions.pop(key, None)
        if version is None:
            try:
                fetched = await self._api.version(claim.version)
                handler, operations = versions.load(fetched)
            except ApiError as error:
                message = f"The handler of {claim.queue} could not be fetched. {error.detail}"
                return _Version(_Failure(error.code, message))
            except versions.Declined as error:
                # A failure is not kept. During a rolling deploy, the contract may have come from a
                # web process of an older release than the claim did.
                return _Version(_Failure("compile_error", str(error)))
            version = _Version(handler, operations, fetched.installation)
        self._versions[key] = version
        if len(self._versions) > KEPT_VERSIONS:
            del self._versions[next(iter(self._versions))]
        return version

    async def _with_calendars(self, version: _Version, claim: wire.Claim) -> _Version:
        if isinstance(version.handler, _Failure) or not version.handler.type.calendars:
            return version
        read = {each.name for each in version.handler.type.calendars}
        named = {name: each for name, each in editions(claim.settings).items() if name in read}
        for name, edition in named.items():
            try:
                if edition not in self._editions:  # Only a deploy makes one, so all are kept.
                    self._editions[edition] = await self._api.calendar(edition)
            except ApiError as error:
                message = f"The calendar {name} could not be fetched. {error.detail}"
                return _Version(_Failure(error.code, message))
        calendars = {name: self._editions[edition] for name, edition in named.items()}
        return _Version(version.handler, version.operations, version.installation, calendars)


class _Batch:
    """The passes of one claim, which share their requests for actions and reports."""

    def __init__(
        self,
        api: HandlerApi,
        worker: str,
        claim: wire.Claim,
        version: _Version,
        outside: CallContext,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._worker, self._claim = worker, claim
        self._handler, self._calendars = version.handler, version.calendars
        self._outside = outside
        calls = outside.under_way
        digest = "" if isinstance(version.handler, _Failure) else version.handler.digest
        sender = Sender(api, worker, claim, digest)
        self._actions: Bundler[asyncio.Future[Answer]] = Bundler(tasks, sender.send_actions, calls)
        self._reports: Bundler[bool] = Bundler(tasks, sender.send_reports, calls)

    async def make_pass(self, ticket: wire.Leased) -> Record:
        record, packed = self._pack(ticket, await self._run(ticket))
        self._reports.add(packed, bool(record.calls))
        log_pass(self._claim.queue, ticket.id, record)
        return record

    async def make_traced_pass(self, ticket: wire.Leased) -> None:
        queue = self._claim.queue
        with tracing.within(ticket.trace), tracing.span(f"pass {queue}", "CONSUMER") as span:
            ticket.trace = tracing.current()  # Its actions and its report are now its children.
            record = await self.make_pass(ticket)
            span.note(queue=queue, ticket=ticket.id, stay=ticket.stay, worker=self._worker)
            span.note(ending=record.ending, code=record.error_code)
            if record.ending == "processing_error":
                span.fail()

    async def _run(self, ticket: wire.Leased) -> Record:
        claim = self._claim
        if isinstance(self._handler, _Failure):
            return self._handler.record(claim)
        inputs = Inputs(ticket.context, claim.settings, claim.now, ticket.seed, self._calendars)
        port = WorkerPort(ticket, self._actions, self._outside)
        try:
            return await runtime.run_pass(self._handler, inputs, port)
        except Exception as error:
            logger.exception("The runtime failed on ticket %d", ticket.id)
            return _Failure("internal", f"{type(error).__name__}: {error}").record(claim)

    def _pack(self, ticket: wire.Leased, record: Record) -> tuple[Record, bytes]:
        """Encode a pass's report, and return it with the record that it holds.

        A record that cannot be sent is replaced by the record of an error that says why.
        """
        sent = record
        if record.effects:
            sent = replace(record, effects=wire.guarded(record.effects))
        report = wire.Report(
            ticket.id, ticket.stay, ticket.seed, ticket.context, sent, ticket.trace
        )
        try:
            return record, pack(report)
        except Unsendable as error:
            message = f"The pass ended as {record.ending}, but its record cannot be sent: {error}."
            report.record = _Failure("bad_record", message).record(self._claim)
            report.record.calls, report.record.first_values = record.calls, record.first_values
        try:
            return report.record, pack(report)
        except Unsendable:
            report.context = {}
            return report.record, pack(report)
