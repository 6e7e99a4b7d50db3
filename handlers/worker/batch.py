"""Claim a batch of tickets, make a pass on each, and report."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from blocks.contract import DEFERRED_RECHECK
from codegen import CompileError
from handlers import runtime, wire
from handlers.record import Answer, Inputs, Record
from handlers.worker.api import ApiError, HandlerApi
from handlers.worker.logs import log_pass, one_line
from handlers.worker.parcels import Parcels, Unsendable, pack

logger = logging.getLogger("usher.worker")

KEPT_VERSIONS = 256


@dataclass(frozen=True)
class _Failure:
    """Why a pass could not be made or told."""

    code: str
    message: str

    def record(self, claim: wire.Claim) -> Record:
        wait = claim.settings.get(DEFERRED_RECHECK.name, DEFERRED_RECHECK.default)
        return Record(
            "processing_error",
            due_at=claim.now + timedelta(seconds=max(0, wait)),
            error_code=self.code,
            error=one_line(self.message),
        )


class Runner:
    """Runs batches. It keeps compiled handlers, so make one for each process."""

    def __init__(self, api: HandlerApi, worker_name: str) -> None:
        self._api = api
        self._name = worker_name
        self._handlers: dict[tuple[int, str], runtime.Handler | _Failure] = {}

    async def run_batch(
        self, queue: str, on_claim: Callable[[wire.Claim], None] = lambda claim: None
    ) -> bool:
        """Run one batch, and say whether more tickets may be due.

        It raises `ApiError` when the claim fails. `on_claim` is called before the passes begin.
        """
        claim = await self._api.claim(wire.ClaimRequest(queue))
        on_claim(claim)
        if claim.tickets:
            handler = await self._handler(claim)
            async with asyncio.TaskGroup() as tasks:
                batch = _Batch(self._api, self._name, claim, handler, tasks)
                for ticket in claim.tickets:
                    tasks.create_task(batch.make_pass(ticket))
        return claim.more

    async def _handler(self, claim: wire.Claim) -> runtime.Handler | _Failure:
        key = (claim.version, claim.contract)
        handler = self._handlers.pop(key, None)
        if handler is None:
            try:
                handler = _compile(await self._api.version(claim.version))
            except ApiError as error:
                message = f"Version {claim.version} could not be fetched. {error.detail}"
                if error.code == "bad_answer":
                    message += " This worker may be too old for the backend."
                return _Failure(error.code, message)
        self._handlers[key] = handler
        if len(self._handlers) > KEPT_VERSIONS:
            del self._handlers[next(iter(self._handlers))]
        return handler


def _compile(version: wire.Version) -> runtime.Handler | _Failure:
    try:
        return runtime.load(version.workspace, version.contract)
    except Exception as error:
        if not isinstance(error, CompileError):
            logger.exception("The compiler failed on version %d", version.id)
        return _Failure(
            "compile_error",
            f"Version {version.id} of {version.name} does not compile here. This worker may be too"
            f" old for it, or the ticket type has changed since it was published. {error}",
        )


class _Batch:
    """The passes of one claim."""

    def __init__(
        self,
        api: HandlerApi,
        worker: str,
        claim: wire.Claim,
        handler: runtime.Handler | _Failure,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._api, self._worker, self._claim, self._handler = api, worker, claim, handler
        self._actions: Parcels[asyncio.Future[Answer]] = Parcels(tasks, self._send_actions)
        self._reports: Parcels[None] = Parcels(tasks, self._send_reports)

    async def make_pass(self, ticket: wire.Leased) -> None:
        record, packed = self._pack(ticket, await self._run(ticket))
        self._reports.add(packed, None)
        log_pass(self._claim.queue, ticket.id, record)

    async def _run(self, ticket: wire.Leased) -> Record:
        claim = self._claim
        if isinstance(self._handler, _Failure):
            return self._handler.record(claim)
        inputs = Inputs(ticket.context, claim.settings, claim.now, ticket.seed)
        try:
            return await runtime.run_pass(self._handler, inputs, _Port(ticket.id, self._actions))
        except Exception as error:
            logger.exception("The runtime failed on ticket %d", ticket.id)
            return _Failure("internal", f"{type(error).__name__}: {error}").record(claim)

    def _pack(self, ticket: wire.Leased, record: Record) -> tuple[Record, bytes]:
        """The report of a pass or, where that cannot be sent, of why it cannot."""
        report = wire.Report(ticket.id, ticket.stay, ticket.seed, ticket.context, record)
        try:
            return record, pack(report)
        except Unsendable as error:
            message = f"The pass ended as {record.ending}, but its record cannot be sent: {error}."
            report.record = _Failure("bad_record", message).record(self._claim)
        try:
            return report.record, pack(report)
        except Unsendable:
            report.context = {}
            return report.record, pack(report)

    async def _send_actions(
        self, actions: list[Any], futures: list[asyncio.Future[Answer]]
    ) -> None:
        answers = await self._api.act(wire.Actions(self._claim.lease, actions))
        for future, answer in zip(futures, answers, strict=True):
            if not future.done():  # A pass that ran out of time waits no longer.
                future.set_result(answer)

    async def _send_reports(self, reports: list[Any], _: list[None]) -> None:
        claim = self._claim
        request = wire.Reports(
            queue=claim.queue,
            lease=claim.lease,
            version=claim.version,
            now=claim.now,
            settings=claim.settings,
            worker=self._worker,
            digest="" if isinstance(self._handler, _Failure) else self._handler.digest,
            reports=reports,
        )
        try:
            await self._api.report(request)
        except ApiError as error:
            logger.warning(
                "%s: reporting %d passes failed (%s); tickets still leased are due when that ends",
                claim.queue,
                len(reports),
                one_line(error),
            )


@dataclass(slots=True)
class _Port:
    ticket: int
    actions: Parcels[asyncio.Future[Answer]]

    async def act(self, action: str, arguments: dict[str, Any]) -> Answer:
        try:
            packed = pack(wire.ActionRequest(self.ticket, action, arguments))
        except Unsendable as error:
            return Answer("error", "bad_arguments", f"The action cannot be sent: {error}.")
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self.actions.add(packed, answer)
        return await answer
